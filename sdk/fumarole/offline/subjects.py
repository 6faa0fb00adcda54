"""Finds the pod, job, queue or node that a name stands for."""

from collections.abc import Iterator
from typing import Literal, NamedTuple, get_args

from fumarole.findings import Finding, InputError, did_you_mean
from fumarole.manifests.owners import Owners
from fumarole.model.snapshot import Snapshot
from fumarole.offline.run import replay
from fumarole.offline.scenario import Scenario
from fumarole.wording import listed

SubjectKind = Literal["pod", "job", "queue", "node"]
_MOST_LISTED = 5
_OTHER_WORDS = {"podgroup": "job", "pg": "job", "vcjob": "job", "deploy": "deployment", "sts": "statefulset"}


class Subject(NamedTuple):
    kind: SubjectKind
    key: str
    job: str | None = None

    def __str__(self) -> str:
        return f"{self.kind}/{self.key}"


class _Name(NamedTuple):
    """What a user may call a subject: its own kind and key, or those of its workload."""

    kind: str
    key: str

    def __str__(self) -> str:
        return f"{self.kind}/{self.key}"


_Names = dict[_Name, list[Subject]]


def find_subject(name: str, scenario: Scenario) -> Subject:
    """`name` is `[KIND/][NAMESPACE/]NAME`. Raises InputError unless it names one thing.

    A workload stands for its job. Of several, as in a rollout, it is the first that waits.
    """
    own = {_Name(subject.kind, subject.key): [subject] for subject in _subjects(scenario.snapshot)}
    found = _matching(name, own)
    if not found:
        others = _workloads(scenario.snapshot) | _nodes(scenario.snapshot)
        found = _matching(name, others)
        if not found:
            raise _unknown(name, own | others)
    if len({tuple(subjects) for subjects in found.values()}) > 1:
        choices = ", ".join(map(str, list(found)[:_MOST_LISTED])) + ", ..." * (len(found) > _MOST_LISTED)
        raise InputError(Finding("ambiguous-name", f"{name!r} names {len(found)} things", f"Choose one: {choices}"))
    subjects = next(iter(found.values()))
    return subjects[0] if len(subjects) == 1 else _first_waiting(subjects, scenario)


def find_job(name: str, scenario: Scenario) -> Subject:
    """The job that is named, or that of the pod that is."""
    subject = find_subject(name, scenario)
    if subject.job is None:
        message = f"{subject} is not a job, nor a pod of one"
        raise InputError(Finding("unknown-name", message, "Name a job, a workload or one of its pods."))
    return Subject("job", subject.job, subject.job)


def _subjects(snapshot: Snapshot) -> Iterator[Subject]:
    for pod in (*snapshot.pods, *(pod for group in snapshot.groups for pod in group.planned)):
        yield Subject("pod", pod.key, pod.group)
    yield from (Subject("job", group.key, group.key) for group in snapshot.groups)
    yield from (Subject("queue", queue.name) for queue in snapshot.queues)


def _nodes(snapshot: Snapshot) -> _Names:
    return {_Name("node", node.name): [Subject("node", node.name)] for node in snapshot.nodes}


def _workloads(snapshot: Snapshot) -> _Names:
    owners, first_pods = Owners(snapshot), {pod.group: pod for pod in reversed(snapshot.pods)}
    names: _Names = {}
    for group in snapshot.groups:
        pod = first_pods.get(group.key) or next(iter(group.planned), None)
        line = [group.owner, *(identity[1:] for identity in (owners.of(pod) if pod else ()))]
        for kind, name in dict.fromkeys(filter(None, line)):
            jobs = names.setdefault(_Name(kind.lower(), f"{group.namespace}/{name}"), [])
            jobs.append(Subject("job", group.key, group.key))
    return names


def _matching(name: str, names: _Names) -> _Names:
    found = {one: subjects for one, subjects in names.items() if name in (one.key, _bare(one.key))}
    if not found:
        kind, rest = _split(name)
        of_kind = _of_kind(kind, names)
        found = {one: subjects for one, subjects in of_kind.items() if rest in (one.key, _bare(one.key))}
    # A bare pod's job has the pod's name, and nothing more to tell.
    own_jobs = {one.key for one, [first, *_] in found.items() if first.kind == "pod" and first.job == one.key}
    return {one: subjects for one, subjects in found.items() if one.kind != "job" or one.key not in own_jobs}


def _split(name: str) -> tuple[str, str]:
    """A kind may have its API group, as `kubectl get -o name` prints it."""
    dotted, _, rest = name.partition("/")
    kind = dotted.partition(".")[0].lower()
    return _OTHER_WORDS.get(kind, kind), rest


def _of_kind(kind: str, names: _Names) -> _Names:
    return {one: subjects for one, subjects in names.items() if kind in (one.kind, subjects[0].kind)}


def _bare(key: str) -> str:
    return key.rpartition("/")[2]


def _first_waiting(jobs: list[Subject], scenario: Scenario) -> Subject:
    after = replay(scenario).cluster.jobs
    waiting = (one for one in jobs if (job := after.get(one.key)) is None or job.counts.pending or job.planned)
    return next(waiting, jobs[0])


def _unknown(name: str, names: _Names) -> InputError:
    kind, rest = _split(name)
    if rest and (_of_kind(kind, names) or kind in get_args(SubjectKind)):
        name, names = rest, _of_kind(kind, names)
    else:
        kind = "pod, job, queue or node"
    return InputError(Finding("unknown-name", f"there is no {kind} {name!r}", _advice(name, names)))


def _advice(name: str, names: _Names) -> str:
    """Namespaces are left out of the comparison: a shared one would make any two short names look alike."""
    if elsewhere := [one.key for one in names if _bare(one.key) == _bare(name)]:
        return f"Did you mean {elsewhere[0]!r}?"
    nearest = did_you_mean(_bare(name), (_bare(one.key) for one in names))
    jobs = [one.key for one in names if one.kind == "job"]
    known = f"The jobs are {listed(jobs)}. " if jobs else ""
    return (
        nearest or f"{known}A pending pod of another scheduler is left out unless --scheduler-name names that scheduler"
    )
