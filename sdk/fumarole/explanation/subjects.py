"""Finds the pod, job or queue that a name stands for."""

from collections.abc import Iterator
from typing import NamedTuple, get_args

from fumarole.explanation.result import Kind
from fumarole.findings import Finding, InputError, did_you_mean
from fumarole.model.snapshot import Snapshot
from fumarole.wording import listed

_MOST_LISTED = 5


class Subject(NamedTuple):
    kind: Kind
    key: str
    job: str | None = None

    def __str__(self) -> str:
        return f"{self.kind}/{self.key}"


def find_subject(name: str, snapshot: Snapshot) -> Subject:
    """`name` is `[KIND/][NAMESPACE/]NAME`. Raises InputError unless it names one thing."""
    everything = list(_subjects(snapshot))
    kind, _, rest = name.partition("/")
    found = _named(name, everything)
    if not found and rest and kind in get_args(Kind):
        name, everything = rest, [subject for subject in everything if subject.kind == kind]
        found = _named(name, everything)
    else:
        kind = "pod, job or queue"
    # A bare pod's job has the pod's name, and nothing more to tell.
    own_jobs = {subject.job for subject in found if subject.kind == "pod" and subject.job == subject.key}
    found = [subject for subject in found if subject.kind != "job" or subject.key not in own_jobs]
    if len(found) == 1:
        return found[0]
    if found:
        choices = ", ".join(map(str, found[:_MOST_LISTED])) + ", ..." * (len(found) > _MOST_LISTED)
        raise InputError(Finding("ambiguous-name", f"{name!r} names {len(found)} things", f"Choose one: {choices}"))
    raise InputError(Finding("unknown-name", f"there is no {kind} {name!r}", _advice(name, everything)))


def _subjects(snapshot: Snapshot) -> Iterator[Subject]:
    for pod in (*snapshot.pods, *(pod for group in snapshot.groups for pod in group.planned)):
        yield Subject("pod", pod.key, pod.group)
    yield from (Subject("job", group.key, group.key) for group in snapshot.groups)
    yield from (Subject("queue", queue.name) for queue in snapshot.queues)


def _named(name: str, subjects: list[Subject]) -> list[Subject]:
    return [subject for subject in subjects if name in (subject.key, _bare(subject.key))]


def _bare(key: str) -> str:
    return key.rpartition("/")[2]


def _advice(name: str, subjects: list[Subject]) -> str:
    """Namespaces are left out of the comparison: a shared one would make any two short names look alike."""
    if elsewhere := _named(_bare(name), subjects):
        return f"Did you mean {elsewhere[0].key!r}?"
    nearest = did_you_mean(_bare(name), (_bare(subject.key) for subject in subjects))
    jobs = [subject.key for subject in subjects if subject.kind == "job"]
    known = f"The jobs are {listed(jobs)}. " if jobs else ""
    return (
        nearest or f"{known}A pending pod of another scheduler is left out unless --scheduler-name names that scheduler"
    )
