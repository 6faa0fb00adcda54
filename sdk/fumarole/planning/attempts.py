"""One simulation with some nodes added, held against the goals."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

import attrs

from fumarole.answers import Cause
from fumarole.engine.causes import all_waiting
from fumarole.engine.minimum import Minimum
from fumarole.engine.working_copy import WorkingCopy
from fumarole.findings import bad_option
from fumarole.model.capability import is_limit
from fumarole.model.lineage import lineage
from fumarole.model.resources import Resources
from fumarole.model.snapshot import Phase
from fumarole.model.units import format_duration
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
        self._trial, simulator = trial, Simulator._of(trial)
        self._result = simulator._run(trial.world.until, after_cycle)
        self._cut_at = simulator.now if simulator.now >= trial.world.until else None
        self._waits = simulator._playback.controller.waits
        # Without a goal of its own on how many jobs may be left, none may.
        allowed = {job.job for job in self._jobs_of(goal for goal in goals if goal.figure == UNFINISHED)}
        self._stuck = [job for job in self._jobs_of(goals) if job.job not in allowed and self._is_stuck(job)]
        figures = {goal.name: self._value(goal) for goal in goals}
        self.missed = [goal for goal in goals if not goal.is_met_by(figures[goal.name])]
        self.attempt = NodeAttempt(nodes, not self._stuck and not self.missed, figures, len(self._stuck))
        self.has_enough = not self._stuck and not any(goal.is_eased_by_nodes for goal in self.missed)
        """Whether the goals that more nodes help with are met."""
        self.warnings = self._result.warnings

    def overruns(self) -> dict[str, float]:
        """How much longer than its duration each job ran, through restarts or a low speed."""
        return {job.job: round(job.delay - _wait(job), 3) for job in self._result.jobs if job.delay}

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

    def holdups(self) -> list[Holdup]:
        """The most jobs first."""
        alike: dict[tuple[Cause, str], list[JobRecord]] = defaultdict(list)
        for job in self._stuck:
            alike[self._waits.cause_of(job.job) or "policy", job.queue].append(job)
        for job in () if self._stuck else self._too_late(least=2 * self._trial.world.period):
            cause = self._waits.cause_of(job.job) or max(job.waited, key=job.waited.__getitem__)
            alike[cause, job.queue].append(job)
        ranked = sorted(alike.items(), key=lambda group: (-len(group[1]), -sum(map(_wait, group[1]))))
        worst = {key: max(jobs, key=_wait) for key, jobs in ranked}
        reasons = self._reasons({job.job: cause for (cause, _), job in worst.items() if not self._has_reason(job)})
        return [
            Holdup(*key, len(jobs), worst[key].job, self._detail(key[0], worst[key], reasons)) for key, jobs in ranked
        ]

    def _too_late(self, least: float) -> list[JobRecord]:
        """For the first goal that waiting accounts for, those that waited beyond its bound, or else beyond `least`."""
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

    def _has_reason(self, job: JobRecord) -> bool:
        return bool(self._stuck or self._waits.cause_of(job.job))

    def _detail(self, cause: Cause, job: JobRecord, reasons: Mapping[str, str]) -> str:
        if self._has_reason(job):
            return job.reason or ""
        if cause in ("capacity", "fragmentation") and job.job in reasons:
            return f"the added nodes do not suit it; {reasons[job.job]}"
        if cause == "policy" and job.job not in reasons:
            return f"a cycle runs only every {format_duration(self._trial.world.period)}"
        return reasons.get(job.job, "")

    def _reasons(self, causes: Mapping[str, Cause]) -> dict[str, str]:
        """A run keeps no reason for a job that starts in the end, so it is played again up to that wait."""
        reasons: dict[str, str] = {}

        def listen(playback: Playback) -> None:
            cause_of = playback.controller.waits.cause_of
            if met := [job for job, cause in causes.items() if job not in reasons and cause_of(job) == cause]:
                why = playback.why_unfinished()
                for job in met:
                    capability = _capability_in_the_way(playback.cluster, job) if causes[job] == "quota" else ""
                    reasons[job] = capability or why[job].text
            if len(reasons) == len(causes):
                simulator._interrupt()

        if causes:
            simulator = Simulator._of(self._trial)
            simulator._run(self._trial.world.until, listen)
        return reasons


def _capability_in_the_way(cluster: WorkingCopy, key: str) -> str:
    """A plugin's refusal says what the queue can have, but not which field to raise."""
    job = cluster.jobs[key]
    admitted = (other for other in cluster.jobs.values() if other.phase is Phase.INQUEUE)
    starting = {job, *(other for other in admitted if other.queue_name == job.queue_name)}
    needed = Resources.sum(Minimum.of(one, all_waiting(one)).least for one in starting)
    for queue in lineage(cluster.queues, job.queue_name):
        wanted, limits = (queue.allocated + needed).raw, queue.capability.raw
        if passed := {name: most for name, most in limits.items() if is_limit(name, most) and wanted[name] > most}:
            return f"queue {queue.name} has the capability {Resources.from_raw(passed)}"
    return ""


def _wait(job: JobRecord) -> float:
    return sum(job.waited.values())
