"""Which of the five causes a job's wait has, from the refusals that a cycle met."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from fumarole.answers import Cause
from fumarole.engine.cohorts import Cohort
from fumarole.engine.cycle import Cycle
from fumarole.engine.decisions import Decisions
from fumarole.engine.domains import as_domain, as_levels
from fumarole.engine.minimum import Minimum
from fumarole.engine.placement.sieve import Sieve, bars
from fumarole.engine.refusals import Refusal
from fumarole.engine.rules import first_reason
from fumarole.engine.surroundings import kept_out
from fumarole.engine.taken import Taken
from fumarole.engine.working_copy import WorkingCopy
from fumarole.model.capability import is_limit
from fumarole.model.copies import POD_FIELDS
from fumarole.model.node_table import NodeTable
from fumarole.model.nodes import Columns, Mask, Nodes
from fumarole.model.pod_spec import PodSpec
from fumarole.model.resources import EPSILON, Resources
from fumarole.model.snapshot import EVICTABLE, Phase, Pod, Status
from fumarole.model.state import Job, Node, Task

_UNLESS_IT_SAYS: dict[str | None, Cause] = {
    "job_enqueueable": "quota",
    "overused": "quota",
    "allocatable": "quota",
    "job_valid": "constraint",
}
_MOST_SPECS = 4096
STAYING = (*EVICTABLE, Status.BINDING)
"""Of pods that keep their node when the cycle closes."""
_UNADMITTED, _PENDING = Phase.PENDING, Status.PENDING


class _Pool(dict[str, float]):
    """The nodes that a kind of pod could have if they were empty, and what they have free of each resource."""

    def __init__(self, table: NodeTable, suits: Mask, held: Taken) -> None:
        self.nodes, self.suits, self.held, self.version = Nodes(table, suits.nonzero()[0]), suits, held, (-1, -1)

    def includes(self, other: _Pool) -> bool:
        return not (other.suits & ~self.suits).any()

    def when_empty(self, resources: Resources, *staying: Taken) -> Columns:
        room = self.nodes.allocatable
        for taken in staying:
            room = taken.out_of(room, self.nodes, resources)
        return room

    def could_hold(self, amounts: Resources, *staying: Taken) -> bool:
        room = self.when_empty(amounts, *staying).raw
        return all(room[name].clip(min=0).sum() + EPSILON >= amount for name, amount in amounts.raw.items())

    def room(self, resources: Iterable[str]) -> Columns:
        return self.held.out_of(self.nodes.future_idle, self.nodes, resources)

    def __missing__(self, resource: str) -> float:
        self[resource] = free = float(np.add.reduce(np.maximum(self.room((resource,)).raw[resource], 0)))
        return free


class Demand(NamedTuple):
    """The pods of one spec that a job lacks."""

    spec: PodSpec
    pods: int
    amounts: Resources
    """With those of its other pods that have only these nodes to go to."""
    pool: _Pool
    slots_when_empty: float
    fits_when_empty: bool


class Causes:
    """Ask after a cycle's last action and before it closes, and of a cohort about its first job."""

    def __init__(self, held: Mapping[Task, Node] | None = None) -> None:
        """To ask about a cycle that has closed, give the room that it `held` for other jobs, which is free again."""
        self._held = held or {}
        self._cycle: Cycle | None = None
        self._table: NodeTable | None = None
        self._daemons: Taken | None = None
        self._cohorts: Mapping[Job, Cohort] = {}
        self._pools: dict[bytes, _Pool] = {}
        self._known: dict[tuple[Hashable, PodSpec], tuple[_Pool, float]] = {}
        """By a job's likeness, or else the job, and a pod's spec."""
        self._demands: dict[Hashable, Sequence[Demand]] = {}
        self._totals: dict[Hashable, Resources] = {}
        self._too_wide: dict[Hashable, bool] = {}
        self._version, self._objects_changed, self._known_until = (0, 0), 0, math.inf

    def of(self, cycle: Cycle, job: Job, decisions: Decisions | None = None) -> Cause:
        """`decisions` are those of an earlier cycle on the same cluster, where `cycle` was opened only to ask."""
        if job.counts.pipelined and not job.has_minimum and _has_room_coming(job):
            return "capacity"
        if not (found := deciding_refusal(cycle.cluster, decisions or cycle.decisions, job)):
            return "capacity" if job.counts.pipelined else "policy"
        task, refusal = found
        data = refusal.data
        if task and data.code == "no-node":
            return self.tightest(cycle, job, task)[0] or self._with_room_enough(cycle, job, task, refusal)
        if data.code == "no-domain" and not data.cause and (pending := task or first_waiting(job)):
            lack = self.tightest(cycle, job, pending)[0]
            return "constraint" if self._is_too_wide(cycle, job) else lack or "fragmentation"
        # A share of a cluster that is full is no more than the cluster.
        if data.is_share and (pending := task or first_waiting(job)) and not self._is_capped(cycle, job, pending):
            lack = self.tightest(cycle, job, pending)[0]
            return lack if lack and (job.counts.pending or lack == "constraint") else "quota"
        return data.cause or _UNLESS_IT_SAYS.get(refusal.hook, "policy")

    def tightest(self, cycle: Cycle, job: Job, task: Task) -> tuple[Cause | None, Demand]:
        """The job's pods for which the nodes have too little, and how so. If there are none, those like `task`."""
        demands = self._demands_of(cycle, job, task)
        for demand in demands:
            if not demand.fits_when_empty:
                return "constraint", demand
        for demand in demands:
            if (free := demand.pool).version != self._version:
                free.clear()
                free.version = self._version
            for name, amount in demand.amounts.raw.items():
                if free[name] + EPSILON < amount:
                    return "capacity", demand
        return None, demands[0]

    def is_close_call(self, cycle: Cycle, job: Job) -> bool:
        """Whether empty nodes might be too few although the sums allow it: its pods are unlike, or keep apart."""
        pods = (*job.tasks, *job.planned)
        specs = {pod.spec for pod in pods}
        apart = {term.topology_key for spec in specs for term in spec.affinity if term.anti and not term.weight}
        may_clash = apart or any(spec.host_ports or any(one.hard for one in spec.spread) for spec in specs)
        if not ((may_clash or len(specs) > 1) and (task := first_waiting(job))):
            return False
        largest = reduce(Resources.at_least, (spec.request for spec in specs))
        for demand in self._demands_of(cycle, job, task):
            assert self._daemons is not None
            slots = demand.pool.when_empty(largest, self._daemons).slots(largest)
            domains = (len(np.unique(demand.pool.nodes.domains(key)[slots > 0])) for key in apart)
            if min((np.count_nonzero(slots) if may_clash else slots.sum(), *domains)) < len(pods):
                return True
        return False

    def _is_capped(self, cycle: Cycle, job: Job, task: Task) -> bool:
        if not (most := job.queue.capability.raw):
            return False
        needed = task.request
        if job.min_member > 1:
            if (key := self._key(cycle, job, task)) not in self._totals:
                self._totals[key] = Minimum.of(job, all_waiting(job)).least.at_least(needed)
            needed = self._totals[key]
        held = job.queue.allocated.raw
        for name, limit in most.items():
            if is_limit(name, limit) and needed.raw[name] > max(0, limit - held[name]):
                return True
        return False

    def _is_too_wide(self, cycle: Cycle, job: Job) -> bool:
        """Whether the job is offered no domain even to clear for itself."""
        key = self._cohorts.get(job) or job
        if key not in self._too_wide:
            hook, answer = cycle.tiers.domain_levels_fn(job, as_domain(cycle.cluster.table, None), True) or (None, None)
            levels = as_levels(hook, answer, job) if hook and not isinstance(answer, str) else []
            self._too_wide[key] = bool(levels) and all(domain.refusal for level in levels for domain in level)
        return self._too_wide[key]

    def _with_room_enough(self, cycle: Cycle, job: Job, task: Task, refusal: Refusal) -> Cause:
        """It is in pieces, unless it is plugins that turn the pod away from it."""
        if said := [cause for part in refusal.parts if (cause := part.data.cause) and cause != "constraint"]:
            demand = self._demands_of(cycle, job, task)[0]
            if demand.pool.room(task.request).slots(task.request).sum() >= demand.pods:
                return max(said, key=Counter(said).__getitem__)
        return "fragmentation"

    def _key(self, cycle: Cycle, job: Job, task: Task) -> Hashable:
        """The same for as long as a job lacks the same pods."""
        if cycle is not self._cycle:
            self._catch_up(cycle)
        cohort, counts = self._cohorts.get(job), job.counts
        if cohort and not cohort.is_of_one_job and not job.planned:
            return cohort, task.spec
        return job, task.spec, job.min_member - counts.ready - counts.pipelined, counts.pending, len(job.planned)

    def _demands_of(self, cycle: Cycle, job: Job, task: Task) -> Sequence[Demand]:
        """That for pods like `task` comes first."""
        key = self._key(cycle, job, task)
        if demands := self._demands.get(key):
            return demands
        cohort = self._cohorts.get(job)
        likeness, waiting = cohort.likeness[1] if cohort else job, all_waiting(job) if job.min_member > 1 else [task]
        # An affinity is met by other pods, which may be the job's own.
        others = (one for one in waiting if not (one.spec.affinity or one.spec is task.spec))
        kinds = {one.spec: one for one in (task, *others)}
        pools = {spec: self._known.get((likeness, spec)) or self._pool_of(cycle, one) for spec, one in kinds.items()}
        demands = list(self._shared_out(job, waiting, pools))
        # A check that bars every node may only have failed to say `NoRoom`.
        if not task.spec.affinity and (cohort or all(demand.fits_when_empty for demand in demands)):
            self._known.update(((likeness, spec), found) for spec, found in pools.items())
            self._demands[key] = demands
            self._heed_wake(cycle)
        return demands

    def _shared_out(
        self, job: Job, waiting: Sequence[Task], pools: Mapping[PodSpec, tuple[_Pool, float]]
    ) -> Iterator[Demand]:
        """For the first spec, and for each other that the job cannot do without."""
        assert self._daemons is not None
        assert self._table is not None
        # The room that its own pods have would not come free for it.
        placed = job.tasks if job.counts.ready and not job.has_minimum else ()
        own = Taken(self._table, {task: task.node for task in placed if task.node and task.status in STAYING})
        minimum = Minimum.of(job, waiting) if len(waiting) > 1 else None
        fewest, together = minimum.fewest() if minimum else Counter(), dict[int, Resources]()
        for at, (spec, (pool, slots)) in enumerate(pools.items()):
            if not (pods := max(fewest[spec], int(at == 0))):
                continue
            amounts, fits = spec.request * pods, slots >= pods
            if fits and own.pods:
                fits = pool.when_empty(spec.request, self._daemons, own).slots(spec.request).sum() >= pods
            if minimum and len(pools) > 1:
                if id(pool) not in together:
                    together[id(pool)] = minimum.least_by({one: None for one in pools if pool.includes(pools[one][0])})
                amounts = amounts.at_least(together[id(pool)])
                fits = fits and pool.could_hold(amounts, self._daemons, own)
            yield Demand(spec, pods, amounts, pool, slots, fits)

    def _pool_of(self, cycle: Cycle, task: Task) -> tuple[_Pool, float]:
        """With the number of such pods that it could hold beside its daemons."""
        table = cycle.cluster.table
        if self._daemons is None:
            self._daemons = Taken.by_daemons(table)
        (suits, _), nodes = unbarred(cycle, task), Nodes(table, table.all_rows)
        slots = np.where(suits, self._daemons.out_of(nodes.allocatable, nodes, task.request).slots(task.request), 0)
        # Nodes that are too small stay in only if all are, so that an answer can say by how much.
        suits = slots > 0 if slots.any() else suits
        pool = self._pools.setdefault(suits.tobytes(), _Pool(table, suits, Taken(table, self._held)))
        return pool, float(slots.sum())

    def _catch_up(self, cycle: Cycle) -> None:
        """Which nodes suit a pod can change with the nodes, the objects, and at a time that a plugin has named."""
        table, objects_changed, cohorts = cycle.cluster.table, cycle.cluster.objects.version, cycle.cohorts()
        self._cycle, self._cohorts = cycle, cohorts.by_job if cohorts else {}
        self._version = table.cuts, len(table.changes)
        most = _MOST_SPECS + 4 * len(cycle.cluster.waiting)
        if table is not self._table or len(self._pools) + len(self._known) > most:
            self._table, self._daemons, self._pools, self._known = table, None, {}, {}
        if objects_changed != self._objects_changed or cycle.now >= self._known_until:
            self._known, self._objects_changed, self._known_until = {}, objects_changed, math.inf
        if not self._known or len(self._demands) + len(self._too_wide) > most:
            self._demands, self._too_wide = {}, {}
        if len(self._totals) > 2 * len(cycle.cluster.waiting):
            self._totals = {}
        self._heed_wake(cycle)

    def _heed_wake(self, cycle: Cycle) -> None:
        if cycle.decisions.wake_at is not None:
            self._known_until = min(self._known_until, cycle.decisions.wake_at)


def deciding_refusal(cluster: WorkingCopy, decisions: Decisions, job: Job) -> tuple[Task | None, Refusal] | None:
    """The API server's, or the first that an admitting or placing action met, and the pod that it was about."""
    if refusal := kept_out(cluster, job):
        return None, refusal
    is_admitted = job.phase is not _UNADMITTED
    for notes in decisions.notes:
        refusals = notes.refusals
        if notes.evicts or not refusals or (is_admitted and notes.does.admits and not notes.does.places):
            continue
        asked = notes.asked_for(job)
        for task in asked.tasks if is_admitted else ():
            if task in refusals:
                return task, refusals[task]
        if refusal := refusals.get(asked) or refusals.get(job.queue):
            return None, refusal
    return None


def _has_room_coming(job: Job) -> bool:
    """Whatever was refused before, it now only waits for terminating pods to go."""
    lacking = Minimum.of(job, job.pending_tasks)
    return not (lacking.missing or any(lacking.missing_by_role.values()))


def first_waiting(job: Job) -> Task | None:
    for task in job.tasks if job.counts.pending else ():
        if task.status is _PENDING:
            return task
    return _as_task(job.planned[0], job) if job.planned else None


def all_waiting(job: Job) -> list[Task]:
    return [*job.pending_tasks, *(_as_task(pod, job) for pod in job.planned)]


def _as_task(planned: Pod, job: Job) -> Task:
    """One that the cluster does not hold."""
    task = Task(*POD_FIELDS(planned))
    task.job = job
    return task


def unbarred(cycle: Cycle, task: Task) -> tuple[Mask, Sieve]:
    """The nodes that no check would refuse if they were empty, and what the predicates say of each as it is."""
    table = cycle.cluster.table
    refusals = filter(None, (first_reason([hook], task) for hook in cycle.tiers.hooks["pre_predicate_fn"]))
    return cycle.placer.suiting(task, np.full(table.size, not any(bars(one.reason) for one in refusals)))
