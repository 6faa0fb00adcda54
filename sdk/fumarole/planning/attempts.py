"""One simulation with some nodes added, held against the goals."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import attrs

from fumarole.answers import Cause
from fumarole.findings import bad_option
from fumarole.model.lineage import lineage
from fumarole.planning.goals import UNFINISHED, Goal
from fumarole.simulation.experiment import Trial
from fumarole.simulation.figures import spreads_of
from fumarole.simulation.playback import Playback
from fumarole.simulation.ranking import is_time
from fumarole.simulation.result import JobRecord
from fumarole.simulation.simulator import Simulator


@attrs.frozen
class NodeAttempt:
    nodes: int
    met: bool
    figures: Mapping[str, float | None]
    """Those that the goals name."""
    stuck: int
    """The jobs that would never finish, and so keep every goal from being met."""


@attrs.frozen
class Holdup:
    """The jobs of one queue that miss a goal for one cause."""

    cause: Cause
    queue: str
    jobs: int
    example: str
    """The one that waited longest."""
    detail: str


class GoalVerdict:
    def __init__(
        self, nodes: int, trial: Trial, goals: Sequence[Goal], after_cycle: Callable[[Playback], object]
    ) -> None:
        simulator = Simulator._of(trial)
        self._result = simulator._run(trial.world.until, after_cycle)
        self._cut_at = simulator.now if simulator.now >= trial.world.until else None
        cluster, self._waits = simulator._playback.cluster, simulator._playback.controller.waits
        self._queues, self._quotas = dict(cluster.queues), cluster.quotas.accounts
        # Without a goal of its own on how many jobs may be left, none may.
        is_allowed = any(goal.figure == UNFINISHED for goal in goals)
        self._stuck = [] if is_allowed else [job for job in self._jobs_of(goals) if self._is_stuck(job)]
        figures = {goal.name: self._value(goal) for goal in goals}
        self.missed = [goal for goal in goals if not goal.is_met_by(figures[goal.name])]
        self.attempt = NodeAttempt(nodes, not self._stuck and not self.missed, figures, len(self._stuck))
        self.has_enough = not self._stuck and not any(goal.is_eased_by_nodes for goal in self.missed)
        """Whether the goals that more nodes help with are met."""
        self.warnings = self._result.warnings
        self.holdups = self._holdups(least=2 * trial.world.period)
        """The most jobs first."""

    def _jobs_of(self, goals: Iterable[Goal]) -> list[JobRecord]:
        queues = {goal.queue for goal in goals}
        return [job for job in self._result.jobs if None in queues or job.queue in queues]

    def _is_stuck(self, job: JobRecord) -> bool:
        return job.finished is None and (self._cut_at is None or self._waits.cause_of(job.job) == "constraint")

    def _value(self, goal: Goal) -> float | None:
        """A job that still waits when the run is cut counts as if it started then, unless that flatters the figure."""
        if not (jobs := self._jobs_of([goal])):
            raise bad_option(f"--goal {goal.text!r}: none of its jobs arrives before --until")
        figures = self._result.summary if goal.queue is None else self._result.queues[goal.queue]
        values = [goal.value_in(figures)]
        if (cut := self._cut_at) is not None:
            closed = [
                attrs.evolve(job, started=cut, finished=cut + job.duration) if job.started is None else job
                for job in jobs
            ]
            values.append(goal.value_in(attrs.evolve(figures, **spreads_of(closed))))
        return max((value for value in values if value is not None), default=None)

    def _holdups(self, least: float) -> list[Holdup]:
        """A wait of up to `least` is only for the next cycles."""
        alike: dict[tuple[Cause, str], list[JobRecord]] = defaultdict(list)
        for job in self._stuck:
            alike[self._waits.cause_of(job.job) or "policy", job.queue].append(job)
        for job in () if self._stuck else self._too_late(least):
            cause = self._waits.cause_of(job.job) or max(job.waited, key=job.waited.__getitem__)
            alike[cause, job.queue].append(job)
        ranked = sorted(alike.items(), key=lambda group: (-len(group[1]), -sum(map(_wait, group[1]))))
        return [self._holdup(cause, queue, jobs) for (cause, queue), jobs in ranked]

    def _too_late(self, least: float) -> list[JobRecord]:
        """For the first goal that waiting accounts for, those that waited beyond its bound, or else at all."""
        for goal in self.missed:
            jobs = self._jobs_of([goal])
            if goal.figure == UNFINISHED:
                return [job for job in jobs if self._waits.cause_of(job.job)]
            if not goal.is_eased_by_nodes:
                continue
            for limit in (goal.bound, least) if is_time(goal.figure) else (least,):
                if late := [job for job in jobs if _wait(job) > limit]:
                    return late
        return []

    def _holdup(self, cause: Cause, queue: str, jobs: Sequence[JobRecord]) -> Holdup:
        worst, detail = max(jobs, key=_wait), ""
        if self._waits.cause_of(worst.job) or self._stuck:
            detail = worst.reason or ""
        elif cause == "quota":
            detail = "; ".join(self._limits_on(worst))
        elif cause in ("capacity", "fragmentation"):
            detail = "the added nodes do not suit it"
        return Holdup(cause, queue, len(jobs), worst.job, detail)

    def _limits_on(self, job: JobRecord) -> Iterator[str]:
        for queue in lineage(self._queues, job.queue):
            if queue.capability:
                yield f"queue {queue.name} has the capability {queue.capability}"
        for quota in self._quotas.get(job.job.partition("/")[0], ()):
            yield f"ResourceQuota {quota.key} applies"


def _wait(job: JobRecord) -> float:
    return sum(job.waited.values())
