"""The cluster as plugins see it during a cycle: the values of `snapshot`, linked up and with running totals.

Only the engine writes to these objects.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection
from operator import attrgetter

import attrs

from fumarole.model.resources import NOTHING, Resources
from fumarole.model.snapshot import Pod, PodGroup, QueueSpec, StaticNode, Status
from fumarole.model.topology import NetworkTopology, SubgroupPolicy


@attrs.define(eq=False, repr=False)
class Task(Pod):
    """One pod."""

    request: Resources = attrs.field(init=False)
    job: Job | None = attrs.field(init=False, default=None)
    """None for a pod of another scheduler, or one whose PodGroup or queue is missing."""
    node: Node | None = attrs.field(init=False, default=None)
    _subgroup: Subgroup | None = attrs.field(init=False, default=None)

    def __attrs_post_init__(self) -> None:
        self.key = f"{self.namespace}/{self.name}"
        self.request = self.spec.request

    @property
    def subgroup(self) -> Subgroup | None:
        """None only if it has no job."""
        return self._subgroup or (self.job.subgroups[0] if self.job else None)

    @property
    def best_effort(self) -> bool:
        """Whether it requests nothing. This is Volcano's meaning, not the QoS class."""
        return self.spec.best_effort

    def _served_by(self, now: float) -> Resources:
        if self.node is None or self.started is None or now <= self.started:
            return NOTHING
        return self.request * (now - self.started)

    def __repr__(self) -> str:
        return f"<pod {self.key}>"


@attrs.define
class Counts:
    """How many of a job's tasks, or of one role's, stand where."""

    ready: int = 0
    """Holding a node, or succeeded."""
    pipelined: int = 0
    pending: int = 0
    pending_best_effort: int = 0


@attrs.frozen(repr=False)
class Subgroup:
    """The pods of a job that one policy ties together, or those that none covers: as a rule, all of them."""

    job: Job
    name: str
    """`POLICY-VALUES`; empty for the pods that no policy covers."""
    policy: SubgroupPolicy | None = attrs.field(default=None, eq=False)
    index: int = attrs.field(default=0, eq=False)
    """Its first label value, if that is a number."""
    tasks: list[Task] = attrs.field(factory=list, eq=False)
    counts: Counts = attrs.field(factory=Counts, eq=False)

    @property
    def size(self) -> int:
        """The least pods that it needs."""
        if self.policy:
            return self.policy.size
        return 1 if self.job.subgroup_policies else self.job.min_member

    @property
    def topology(self) -> NetworkTopology | None:
        return self.policy.topology if self.policy else self.job.topology

    def __repr__(self) -> str:
        return f"<subgroup {self.name or 'default'} of {self.job.key}>"


@attrs.define(eq=False, repr=False)
class Job(PodGroup):
    """One PodGroup and its pods."""

    queue: Queue = attrs.field(init=False)
    tasks: list[Task] = attrs.field(init=False, factory=list)
    allocated: Resources = attrs.field(init=False, default=NOTHING)
    """The requests of its tasks that hold a node or are pipelined. A victim drops out at once."""
    counts: Counts = attrs.field(init=False, factory=Counts)
    role_counts: dict[str, Counts] = attrs.field(init=False, factory=dict)
    """The same for each role, kept only if the job has `min_task_member`."""
    minimums: list[tuple[str | None, int, Counts]] = attrs.field(init=False, factory=list)
    """What makes it a gang: a role, the least pods that it needs, and its counts. The whole job, role None, is first.

    As in Volcano, the roles' minimums hold only if they add up to no more than the job's.
    """
    _subgroups: dict[str, Subgroup] = attrs.field(init=False, factory=dict)

    @property
    def subgroups(self) -> list[Subgroup]:
        """Those that have a pod. Without policies there is one, which is the whole job."""
        if self.subgroup_policies:
            return [*self._subgroups.values()]
        return [Subgroup(self, "", None, 0, self.tasks, self.counts)]

    def short_of_subgroups(self, count: Callable[[Counts], int]) -> tuple[SubgroupPolicy, int] | None:
        """The first policy that has too few subgroups in which `count` reaches their size, and how many it has."""
        for policy in self.subgroup_policies:
            whole = sum(one.policy is policy and count(one.counts) >= policy.size for one in self._subgroups.values())
            if whole < policy.min_subgroups:
                return policy, whole
        return None

    def can_spare(self, tasks: Collection[Task]) -> bool:
        """Whether it keeps its minimum without these placed pods: in all, in their roles, and in their subgroups."""
        for role, least, counts in self.minimums:
            lost = sum(role in (None, task.role) for task in tasks)
            if lost and counts.ready - lost < least:
                return False
        lost_by = Counter(task.subgroup for task in tasks)
        return all(one.counts.ready - lost >= one.size for one, lost in lost_by.items() if one and one.policy)

    @property
    def pending_tasks(self) -> list[Task]:
        pending = Status.PENDING
        return [task for task in self.tasks if task.status is pending] if self.counts.pending else []

    @property
    def has_minimum(self) -> bool:
        """Whether enough of its pods hold a node, or have succeeded: in all, in each role, and in its subgroups."""
        for _, least, counts in self.minimums:
            if counts.ready < least:
                return False
        return not (self.subgroup_policies and self.short_of_subgroups(attrgetter("ready")))

    def attained(self, now: float) -> Resources:
        """Its service up to `session.now`: what its pods have held times the seconds, from before evictions too.

        `["nvidia.com/gpu"]` is GPU-seconds, and `["pods"]` over its number of pods is the time that it has run.
        """
        return Resources.sum([self.served, *[task._served_by(now) for task in self.tasks if task.node]])

    def label(self, key: str) -> str | None:
        """A label of its PodGroup, or else of the first of its pods that has it, planned ones included."""
        if key in self.labels:
            return self.labels[key]
        return next((pod.labels[key] for pod in (*self.tasks, *self.planned) if key in pod.labels), None)

    def __repr__(self) -> str:
        return f"<job {self.key}>"


@attrs.define(eq=False, repr=False)
class Queue(QueueSpec):
    jobs: dict[str, Job] = attrs.field(init=False, factory=dict)
    """Its own jobs by `namespace/name`, without those of queues below it."""
    allocated: Resources = attrs.field(init=False, default=NOTHING)
    """The sum of its jobs' `allocated`."""

    def __repr__(self) -> str:
        return f"<queue {self.name}>"


@attrs.frozen(eq=False)
class Ledger:
    """A node's resources at one moment. It never changes, and nodes that stand alike share one."""

    allocatable: Resources
    used: Resources = NOTHING
    """Held by pods. A victim counts until it is gone; a pipelined task does not count yet."""
    releasing: Resources = NOTHING
    """The part of `used` that victims and terminating pods will give back."""
    pipelined: Resources = NOTHING
    requested: Resources = NOTHING
    """The requests of `node.tasks`: with pipelined tasks, without this cycle's victims."""
    nominal: Resources = NOTHING
    """The same, summing each pod's `spec.nominal`."""
    idle: Resources = attrs.field(init=False)
    future_idle: Resources = attrs.field(init=False)
    """idle + releasing - pipelined."""
    available: Resources = attrs.field(init=False)
    """What a task can be bound to now: idle, and not promised to a pipelined task."""

    def __attrs_post_init__(self) -> None:
        idle = future_idle = available = self.allocatable - self.used
        if self.releasing.raw or self.pipelined.raw:
            future_idle = idle + self.releasing - self.pipelined
            available = future_idle - self.releasing.beyond(self.pipelined)
        object.__setattr__(self, "idle", idle)
        object.__setattr__(self, "future_idle", future_idle)
        object.__setattr__(self, "available", available)


@attrs.define(eq=False, repr=False)
class Node(StaticNode):
    """A node with its pods. `Ledger` explains the amounts."""

    tasks: list[Task] = attrs.field(init=False, factory=list)
    """Its unfinished pods. A pipelined task joins at once, and a victim leaves at once."""
    ledger: Ledger = attrs.field(init=False)
    static: StaticNode = attrs.field(init=False)
    row: int = attrs.field(init=False, default=-1)
    """Its place in `session.nodes`, which is sorted by name."""

    @property
    def used(self) -> Resources:
        return self.ledger.used

    @property
    def releasing(self) -> Resources:
        return self.ledger.releasing

    @property
    def pipelined(self) -> Resources:
        return self.ledger.pipelined

    @property
    def requested(self) -> Resources:
        return self.ledger.requested

    @property
    def nominal(self) -> Resources:
        return self.ledger.nominal

    @property
    def idle(self) -> Resources:
        return self.ledger.idle

    @property
    def future_idle(self) -> Resources:
        return self.ledger.future_idle

    @property
    def available(self) -> Resources:
        return self.ledger.available

    def __repr__(self) -> str:
        return f"<node {self.name}>"
