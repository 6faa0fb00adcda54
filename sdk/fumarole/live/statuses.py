"""What the status of our pods, PodGroups and queues should say after a cycle."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, ClassVar, NamedTuple

import attrs

from fumarole.engine.decisions import Condition, Decisions
from fumarole.engine.reasons import Reasons
from fumarole.engine.working_copy import WorkingCopy
from fumarole.kube.feeds import Unseen
from fumarole.kube.kinds import timestamp, uid_of
from fumarole.kube.mirror import Mirror
from fumarole.live.setbacks import Aside
from fumarole.manifests.attainment import SERVED
from fumarole.model.kinds import POD, POD_GROUP, QUEUE, RESOURCE_CLAIM, VOLUME_CLAIM, AnyKind, Manifest
from fumarole.model.lineage import lineage
from fumarole.model.pod_spec import PodSpec
from fumarole.model.resources import NOTHING, Resources
from fumarole.model.snapshot import Phase, Pod, Status
from fumarole.model.state import Job, Task

_UNSCHEDULABLE, _SCHEDULED = "Unschedulable", "Scheduled"
_SCHEDULABLE = "Schedulable"
"""For a pod that had room, but whose gang had not. An autoscaler adds nodes only for the others."""
SCHEDULER_ERROR = "SchedulerError"
WAITING_TO_BIND = "WaitingToBind"
"""Not `Unschedulable`, for which an autoscaler would add a node."""


class Event(NamedTuple):
    type: str
    reason: str
    message: str


class StatusPatch(NamedTuple):
    status: Manifest
    """A patch of the status."""
    event: Event | None = None
    is_urgent: bool = False
    annotations: Mapping[str, str] | None = None


@attrs.frozen
class PodWaits:
    kind: ClassVar[AnyKind] = POD
    key: str
    uid: str
    message: str
    reason: str = _UNSCHEDULABLE
    nominated: str | None = None

    def change(self, pod: Manifest) -> StatusPatch | None:
        """None if there is nothing to write."""
        old = _conditions(pod).get("PodScheduled", {})
        is_nominated = pod["status"].get("nominatedNodeName") == self.nominated
        is_told = (old.get("reason"), old.get("message")) == (self.reason, self.message)
        if pod["spec"].get("nodeName") or uid_of(pod) != self.uid or (is_told and is_nominated):
            return None
        condition = {"type": "PodScheduled", "status": "False", "reason": self.reason, "message": self.message}
        condition["lastTransitionTime"] = old.get("lastTransitionTime") or timestamp()
        status = {"conditions": [condition], "nominatedNodeName": self.nominated}
        heading = ("Normal", self.reason) if self.reason == WAITING_TO_BIND else ("Warning", "FailedScheduling")
        return StatusPatch(status, Event(*heading, self.message), not is_nominated)


@attrs.frozen
class GroupServed:
    """All that is said of a PodGroup that is no job at present, as when its last pod has been evicted."""

    kind: ClassVar[AnyKind] = POD_GROUP
    key: str
    uid: str
    record: str | None

    def change(self, group: Manifest) -> StatusPatch | None:
        if not self.record or uid_of(group) != self.uid:
            return None
        is_recorded = group["metadata"].get("annotations", {}).get(SERVED) == self.record
        return None if is_recorded else StatusPatch({}, is_urgent=True, annotations={SERVED: self.record})


@attrs.frozen
class GroupStands(GroupServed):
    phase: Phase
    counts: Mapping[str, int]
    conditions: Mapping[str, Condition]
    is_binding: bool
    """Whether it has its minimum only with binds that are yet to be made."""

    @property
    def is_scheduled(self) -> bool:
        return _SCHEDULED in self.conditions

    def change(self, group: Manifest) -> StatusPatch | None:
        status, old = group.get("status") or {}, _conditions(group)
        outdated = {_SCHEDULED if _UNSCHEDULABLE in self.conditions else _UNSCHEDULABLE}
        outdated |= {_SCHEDULED} if self.is_binding else set()
        new = {type: condition for type, condition in old.items() if type not in outdated}
        event = None
        for type, condition in self.conditions.items():
            said = {"type": type, "status": "True", "reason": condition.reason, "message": condition.message}
            if any(old.get(type, {}).get(key, "") != text for key, text in said.items()):
                new[type] = said | {"lastTransitionTime": old.get(type, {}).get("lastTransitionTime") or timestamp()}
                severity = "Warning" if type == _UNSCHEDULABLE else "Normal"
                event = Event(severity, type, condition.message or condition.reason)
        moves = status.get("phase") != self.phase
        is_counted = all(status.get(name, 0) == count for name, count in self.counts.items())
        of_record = super().change(group)
        if uid_of(group) != self.uid or (new == old and is_counted and not moves):
            return of_record
        patch = {"phase": self.phase, **self.counts, "conditions": list(new.values())}
        return of_record._replace(status=patch, event=event) if of_record else StatusPatch(patch, event, moves)


@attrs.frozen
class QueueHolds:
    kind: ClassVar[AnyKind] = QUEUE
    key: str
    allocated: Resources

    def change(self, queue: Manifest) -> StatusPatch | None:
        old = (queue.get("status") or {}).get("allocated") or {}
        new = {"cpu": "0", "memory": "0", **self.allocated.quantities()}
        # Volcano's controller writes the same amounts back in other spellings.
        with suppress(ValueError):
            if Resources(old) == Resources(new):
                return None
        return StatusPatch({"allocated": dict.fromkeys(old) | new}, is_urgent=True)


Report = PodWaits | GroupServed | QueueHolds


def reports_of(mirror: Mirror, decisions: Decisions, unseen: Unseen, aside: Aside) -> Iterator[Report]:
    """For every group that may have changed, and then for every pod that waits."""
    reasons = _Reasons(mirror, decisions, unseen, aside)
    records = mirror.groups.accounts.unrecorded
    for key, record in records.items():
        if key not in mirror.cluster.jobs:
            yield GroupServed(key, uid_of(mirror.groups.manifests[key]), record)
    jobs_aside = (mirror.cluster.jobs[key] for key in aside.jobs.in_force())
    for job in dict.fromkeys([*decisions.active, *decisions.conditions, *jobs_aside]):
        if mirror.cluster.jobs.get(job.key) is job and (manifest := mirror.groups.manifests.get(job.key)):
            mirror.groups.propose(job.key, job.phase)
            tally = Counter(task.status for task in job.tasks)
            counts = {status.lower(): tally[status] for status in (Status.RUNNING, Status.SUCCEEDED, Status.FAILED)}
            conditions, unbound = reasons.conditions(job), tally[Status.BINDING]
            if is_binding := bool(unbound) and job.counts.ready - unbound < job.min_member:
                conditions.pop(_SCHEDULED, None)
            yield GroupStands(
                job.key, uid_of(manifest), records.get(job.key), job.phase, counts, conditions, is_binding
            )
    for key in mirror.unbound:
        task = mirror.cluster.tasks.get(key)
        if task is None and (fault := mirror.reading.faults.get((POD, key))):
            yield PodWaits(key, uid_of(mirror.pods[key]), f"it cannot be read: {fault}", SCHEDULER_ERROR)
        elif task and task.status is Status.PENDING and not task.spec.gates:
            if why := aside.why(task):
                yield PodWaits(key, task.uid, why, SCHEDULER_ERROR)
                continue
            yield PodWaits(key, task.uid, reasons.of_pod(key), _for_autoscalers(task, decisions), task.nominated)


def _for_autoscalers(task: Task, decisions: Decisions) -> str:
    if decisions.last_tried.get(task) is not Status.ALLOCATED:
        return _UNSCHEDULABLE
    refusals = (notes.refusals.get(task) for notes in decisions.notes)
    return SCHEDULER_ERROR if any(one and one.hook == "pre_bind" for one in refusals) else _SCHEDULABLE


def queue_reports(cluster: WorkingCopy, decisions: Decisions) -> Iterator[Report]:
    """A queue's figure includes the queues below it, and the `devices` that a plugin has reported for it."""
    totals = {name: decisions.reports.get(name, {}).get("devices", NOTHING) for name in cluster.queues}
    for queue in cluster.queues.values():
        for above in lineage(cluster.queues, queue.name) if queue.allocated else ():
            totals[above.name] += queue.allocated
    return (QueueHolds(name, total) for name, total in totals.items())


class _Reasons:
    """The engine's reasons, and those that only a live cluster has."""

    def __init__(self, mirror: Mirror, decisions: Decisions, unseen: Unseen, aside: Aside) -> None:
        self._mirror, self._decisions, self._engine = mirror, decisions, Reasons(mirror.cluster, decisions)
        self._unseen, self._aside = unseen, aside
        refused = (mirror.cluster.tasks[key] for key in sorted(aside.pods.in_force(), reverse=True))
        self._refused_in = {
            task.group: f"{task.name}, which {aside.why(task)}"
            for task in refused
            if task.status is Status.PENDING and task.job and _UNSCHEDULABLE in decisions.conditions.get(task.job, ())
        }

    def of_pod(self, key: str) -> str:
        task = self._mirror.cluster.tasks[key]
        if why := self._aside.why(task):
            return why
        if refused := self._refused_in.get(task.group):
            return f"its job lacks pod {refused}"
        if node := self._decisions.pipelined.get(task):
            return f"it goes to {node.name} once the pods that are leaving have gone"
        if fault := self._mirror.reading.faults.get((POD_GROUP, task.group or "")):
            return f"its PodGroup cannot be read: {fault}"
        text = self._engine.of_task(task).text
        for kind, claims in ((VOLUME_CLAIM, task.volumes), (RESOURCE_CLAIM, task.devices)):
            if claims and kind in self._unseen:
                text += f" ({self._unseen[kind]})"
        return text

    def conditions(self, job: Job) -> dict[str, Condition]:
        """Those that plugins set, with the reason added. A job without pods has no other place to say why it waits."""
        conditions = dict(self._decisions.conditions.get(job, {}))
        said, pending = conditions.get(_UNSCHEDULABLE), job.pending_tasks
        if failure := self._aside.jobs.why(job.key):
            if not job.has_minimum:
                conditions[_UNSCHEDULABLE] = Condition(_UNSCHEDULABLE, SCHEDULER_ERROR, failure)
        elif refused := self._refused_in.get(job.key):
            bound = f"{job.counts.ready} of its minimum of {job.min_member} pods are bound"
            conditions[_UNSCHEDULABLE] = Condition(_UNSCHEDULABLE, SCHEDULER_ERROR, f"{bound}; it lacks pod {refused}")
        elif said and pending:
            why = self.of_pod(min(task.key for task in pending))
            conditions[_UNSCHEDULABLE] = said._replace(message=f"{said.message}: {why}")
        elif not said and job.phase is Phase.PENDING and not job.tasks:
            why = self._engine.of_planned(Pod("", job.namespace, PodSpec(NOTHING), job.key)).text
            conditions[_UNSCHEDULABLE] = Condition(_UNSCHEDULABLE, "NotEnoughResources", why)
        return conditions


def _conditions(manifest: Manifest) -> dict[str, Any]:
    return {condition["type"]: condition for condition in (manifest.get("status") or {}).get("conditions") or ()}
