"""What a job that waits at the end of a run is short of, and where."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import attrs

from fumarole.answers import Cause, NoRoom
from fumarole.engine.causes import Causes, all_waiting, deciding_refusal, first_waiting, unbarred
from fumarole.engine.placement.sieve import Counted, Sieve
from fumarole.engine.refusals import Refusal
from fumarole.engine.taken import Taken
from fumarole.model.nodes import Columns, Mask, Nodes
from fumarole.model.resources import EPSILON, Resources
from fumarole.model.snapshot import Status, belongs_to_its_node
from fumarole.model.state import Job, Task
from fumarole.offline.run import Run, replay
from fumarole.offline.scenario import Scenario

ON_NODES: tuple[Cause, ...] = ("capacity", "fragmentation")


@attrs.frozen
class SuitedNodes:
    """The nodes that suit a pod, of which its job lacks `needed`."""

    task: Task
    needed: int
    wanted: Resources
    """With what its other pods ask that have only these nodes to go to."""
    nodes: Nodes
    suits: Mask
    sieve: Sieve
    """What the predicates say of every node."""
    slots_when_empty: float
    held: Taken
    """The room that other waiting jobs keep in every cycle."""

    @property
    def room(self) -> Columns:
        return self.held.out_of(self.nodes.future_idle, self.nodes, self.wanted)

    def occupants(self, among: Mask) -> list[Task]:
        """The pods that stay on those of the nodes, daemons aside, and the pods for which room is held there."""
        present = (
            task for node in self.nodes if among[node.row] for task in node.tasks if not belongs_to_its_node(task)
        )
        held = (task for task, node in self.held.pods.items() if among[node.row] and self.suits[node.row])
        return [*(task for task in present if task.status is not Status.RELEASING), *held]

    @property
    def slots(self) -> int:
        return int(min(self.room.slots(self.task.request).sum(), self.needed))

    @property
    def free(self) -> Resources:
        columns = self.room.raw
        return Resources.from_raw({name: float(columns[name].clip(min=0).sum()) for name in self.wanted})

    @property
    def roomy(self) -> Mask:
        """Which of all nodes suit the pod and have room for it."""
        roomy = self.suits.copy()
        roomy[self.nodes.rows] = self.room.slots(self.task.request) > 0
        return roomy

    def objections(self) -> Counted:
        """What plugins hold against those, with the number of nodes."""
        return self.sieve.counted(self.roomy)

    def lacking(self) -> list[str]:
        """The resources that keep pods out: those that fall short in all, if any do. A device comes first."""
        request, free, columns = self.task.request.raw, self.free.raw, self.room
        asked = [name for name in request if request[name]]
        slots = {name: columns.slots(Resources.from_raw({name: request[name]})) for name in asked}
        short = [name for name, amount in self.wanted.raw.items() if free[name] + EPSILON < amount]
        short = short or [name for name in asked if slots[name].sum() < self.needed]
        if not short and self.slots < self.needed:
            # Each would do alone, but they are free on different nodes.
            short = [name for name in asked if slots[name].min() < min(slots[name].max(), self.needed)]
        return sorted(short, key=lambda name: ("/" not in name, float(slots[name].sum()) if name in slots else 0))


@attrs.frozen
class Shortage:
    cause: Cause
    refusal: Refusal | None
    """The one that decided."""
    pool: SuitedNodes | None
    """None for a job without pods."""
    resources: Sequence[str]
    """The scarcest first."""

    @classmethod
    def of(cls, run: Run, job: Job, refused: Task | None = None, kept_out: Refusal | None = None) -> Shortage:
        """`kept_out` is the API server's refusal of the very pod that is asked about."""
        cycle = run.final_cycle
        held = {task: node for task, node in run.last.held.items() if task.job is not job}
        causes = Causes(held)
        cause = (kept_out and kept_out.data.cause) or causes.of(cycle, job, run.last)
        task, refusal = (None, kept_out) if kept_out else deciding_refusal(run.cluster, run.last, job) or (None, None)
        pool = None
        if task := task or refused or first_waiting(job):
            _, demand = causes.tightest(cycle, job, task)
            task = next(one for one in (task, *all_waiting(job)) if one.spec is demand.spec)
            its, slots, (_, sieve) = demand.pool, demand.slots_when_empty, unbarred(cycle, task)
            pool = SuitedNodes(task, demand.pods, demand.amounts, its.nodes, its.suits, sieve, slots, its.held)
        if cause in ON_NODES and is_too_large_anyway(run.scenario, job):
            cause = "constraint"
        named = refusal.resources if refusal else []
        if pool and cause in ON_NODES:
            return cls(cause, refusal, pool, pool.lacking() or devices_first(named or pool.task.request.present()))
        return cls(cause, refusal, pool, named)


def devices_first(resources: Iterable[str]) -> list[str]:
    return sorted(resources, key=lambda name: "/" not in name)


def is_too_large_anyway(scenario: Scenario, job: Job) -> bool:
    """Whether it finds too few nodes even when it has them to itself, but for the pods that each node brings."""
    snapshot, waiting = scenario.snapshot, (*job.pending_tasks, *job.planned)
    if any(not (term.anti or term.weight) for pod in waiting for term in pod.spec.affinity):
        return False
    alone = scenario.with_snapshot(
        groups=[group for group in snapshot.groups if group.key == job.key],
        pods=[pod for pod in snapshot.pods if pod.group == job.key or (pod.node_name and belongs_to_its_node(pod))],
    )
    after = replay(alone)
    same = after.cluster.jobs[job.key]
    if same.counts.ready > job.counts.ready or any(pod.volumes or pod.devices for pod in waiting):
        return False  # Claims and devices stay taken, although their pods are gone.
    _, refusal = deciding_refusal(after.cluster, after.last, same) or (None, None)
    if refusal and any(one.data.cause in ("policy", "quota") for one in refusal.parts):
        return False  # Those nodes suit it.
    if refusal and any(one.data.cause in ON_NODES and not isinstance(one.reason, NoRoom) for one in refusal.parts):
        return False  # So does any room that no eviction frees, such as pinned CPUs.
    is_about_nodes = refusal is not None and (refusal.data.code == "no-node" or refusal.is_for_want_of_a_domain)
    return is_about_nodes and any(task.status is Status.PENDING for task in same.tasks)
