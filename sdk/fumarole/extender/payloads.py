"""What Volcano sends when a session opens, as a Snapshot."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

from fumarole.findings import InputError
from fumarole.manifests.reader import Reader
from fumarole.model.snapshot import Pod, PodGroup, Snapshot, Status

Payload = Mapping[str, Any]
"""One of Volcano's own structures. Its keys are Go's field names, and any map or list in it may be null."""

STATUSES = {
    1: Status.PENDING,
    2: Status.ALLOCATED,
    4: Status.PIPELINED,
    8: Status.BINDING,
    16: Status.BOUND,
    32: Status.RUNNING,
    64: Status.RELEASING,
    128: Status.SUCCEEDED,
    256: Status.FAILED,
    512: Status.UNKNOWN,
}
_Value = TypeVar("_Value")


def task_key(task: Payload) -> str:
    return f"{task['Namespace']}/{task['Name']}"


def read_session(session: Payload, now: float, complain: Callable[[str], object]) -> Snapshot:
    """An object that cannot be read is left out, with a complaint."""
    reader = Reader(now=now)

    def each(read: Callable[[Payload], _Value], items: Iterable[Payload]) -> Iterator[_Value]:
        for item in items:
            try:
                yield read(item)
            except InputError as error:
                complain(f"{item['Name']} is left out: {error.findings[0].message}")

    # Volcano has resolved priority classes, which it does not send, and knows of binds that the pod does not show yet.
    def group(job: Payload) -> PodGroup:
        read = reader.pod_group(job["PodGroup"])
        read.priority = int(job["Priority"])
        return read

    def pod(task: Payload) -> Pod:
        read = reader.pod(task["Pod"])
        read.priority, read.status = int(task["Priority"]), STATUSES[task["Status"]]
        read.group, read.node_name = task["Job"] or None, task["NodeName"] or None
        if read.status is Status.BINDING:
            read.status = Status.BOUND
        return read

    nodes, jobs = _values(session, "Nodes"), _values(session, "Jobs")
    # A node lists other schedulers' pods too.
    tasks = {task_key(task): task for holder in (*nodes, *jobs) for task in _values(holder, "Tasks")}
    return Snapshot(
        nodes=list(each(lambda node: reader.node(node["Node"]), nodes)),
        queues=list(each(lambda queue: reader.queue(queue["Queue"]), _values(session, "Queues"))),
        groups=list(each(group, jobs)),
        pods=list(each(pod, tasks.values())),
        now=now,
    )


def _values(payload: Payload, key: str) -> list[Payload]:
    return list((payload[key] or {}).values())
