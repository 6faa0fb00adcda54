"""Splits each job's wait by its cause."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from copy import copy

import attrs

from fumarole.answers import Cause
from fumarole.engine.causes import STAYING, Causes
from fumarole.engine.cohorts import Cohort
from fumarole.engine.cycle import Cycle
from fumarole.engine.images import Image
from fumarole.engine.services import Services
from fumarole.model.copies import successor
from fumarole.model.node_table import NodeTable
from fumarole.model.snapshot import FINISHED, Pod, PodGroup
from fumarole.model.state import Job
from fumarole.offline.scenario import Scenario
from fumarole.offline.shortage import ON_NODES, is_too_large_anyway

Waited = Mapping[Cause, float]
_MOST_GANGS = 4096


class Waits:
    """The time from one cycle to the next has the cause that the earlier one found."""

    def __init__(self) -> None:
        self._open: dict[str, tuple[float, Cause | None, Waited]] = {}
        """By job: since when it has waited, for what, and how long before that. The dicts are never changed."""
        self._causes = Causes()
        self._of_cohorts: dict[Cohort, Cause] = {}
        self._too_large: dict[Hashable, bool] = {}
        self._table: NodeTable | None = None

    def __getstate__(self) -> dict[str, object]:
        return vars(Waits()) | {"_open": self._open.copy()}

    def __deepcopy__(self, memo: object) -> Waits:
        return copy(self)

    def begin(self, job: str, now: float, earlier: Waited, cause: Cause | None = None) -> None:
        """Without a cause, it has the one that the next cycle finds."""
        self._open[job] = now, cause, earlier

    def end(self, job: str, now: float) -> Waited:
        waited = self.so_far(job, now)
        del self._open[job]
        return waited

    def so_far(self, job: str, now: float) -> Waited:
        since, cause, earlier = self._open[job]
        cause = cause or "policy"  # It only waited for the next cycle.
        return {**earlier, cause: earlier.get(cause, 0.0) + now - since} if now > since else earlier

    def forget_nodes(self) -> None:
        """After their daemons have changed."""
        self._causes, self._too_large = Causes(), {}

    def cause_of(self, job: str) -> Cause | None:
        """What it waits for now, if it does."""
        return self._open[job][1] if job in self._open else None

    def blame(self, job: Job, cause: Cause, now: float) -> None:
        """For a job without pods, which no cycle looks at once it is admitted."""
        self._note([job], cause, now)

    def review(self, cycle: Cycle, now: float, services: Services) -> None:
        """At the end of a cycle. A cohort whose cause is what it was costs the same at any size."""
        self._note(cycle.cluster.stranded.values(), "constraint", now)
        if cycle.cluster.table is not self._table or len(self._too_large) > _MOST_GANGS + len(self._open):
            self._table, self._too_large = cycle.cluster.table, {}
        if (cohorts := cycle.cohorts()) is None:
            for job in cycle.cluster.waiting:
                if self._waits(job):
                    self._note([job], self._cause(cycle, job, job, services), now)
            return
        before, self._of_cohorts = self._of_cohorts, {}
        for cohort in cohorts.by_likeness.values():
            if len(cohort.jobs) > 1 or self._waits(cohort.jobs[0]):
                cause = self._of_cohorts[cohort] = self._cause(cycle, cohort.jobs[0], cohort, services)
                if before.get(cohort) != cause:
                    self._note(cohort.jobs, cause, now)
        for job in cycle.changed | cycle.cluster.changed:
            if (its_cohort := cohorts.by_job.get(job)) in self._of_cohorts:
                self._note([job], self._of_cohorts[its_cohort], now)

    def _cause(self, cycle: Cycle, job: Job, alike: Hashable, services: Services) -> Cause:
        """Only a gang that the sums leave in doubt gets the replay of `explain`, and once for all that are `alike`."""
        cause = self._causes.of(cycle, job)
        if job.min_member < 2 or cause not in ON_NODES:
            return cause
        if (too_large := self._too_large.get(key := (alike, job.counts.ready))) is None:
            is_close = self._causes.is_close_call(cycle, job)
            too_large = self._too_large[key] = is_close and is_too_large_anyway(_present(cycle, job, services), job)
        return "constraint" if too_large else cause

    def _waits(self, job: Job) -> bool:
        return job.key in self._open and not job.has_minimum

    def _note(self, jobs: Iterable[PodGroup], cause: Cause, now: float) -> None:
        for job in jobs:
            since, earlier_cause, waited = self._open.get(job.key, (now, cause, {}))
            if earlier_cause is None:
                self._open[job.key] = since, cause, waited
            elif earlier_cause != cause:
                self._open[job.key] = now, cause, self.so_far(job.key, now)


def _present(cycle: Cycle, job: Job, services: Services) -> Scenario:
    """The job's pods that do not run all wait, even if this cycle holds room for them or they have yet to go."""

    def settled(pod: Pod) -> Pod:
        stays = pod.group != job.key or pod.status in STAYING or pod.status in FINISHED
        return pod if stays else successor(attrs.evolve(pod, promised=False), pod.name)

    snapshot = Image.of(cycle.cluster).snapshot
    snapshot = attrs.evolve(snapshot, pods=list(map(settled, snapshot.pods)), now=cycle.now)
    return Scenario(cycle.policy, snapshot, (), services=services)
