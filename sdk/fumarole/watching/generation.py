"""The cluster of one moment as the offline commands read it, and what a run on it says."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import attrs

from fumarole.answers import Cause
from fumarole.collector import collector_paused
from fumarole.engine.causes import Causes
from fumarole.engine.decisions import Decisions
from fumarole.engine.loading.policy import Policy
from fumarole.engine.services import Services
from fumarole.engine.working_copy import WorkingCopy
from fumarole.model.snapshot import Phase, Status
from fumarole.offline.result import Result, Waiting
from fumarole.offline.run import Run, replay
from fumarole.offline.scenario import Scenario
from fumarole.offline.summary import summarize
from fumarole.watching.agreement.expectations import Expectation, expectations_of
from fumarole.watching.picture import Picture


@attrs.frozen
class Generation:
    """It never changes, so several threads may work from it."""

    number: int
    picture: Picture
    _scenario: Scenario
    result: Result
    """The cluster as it is: what the run would bind still waits, and what it would evict still runs."""
    causes: Mapping[str, Cause]
    """By job, without those that are due to start."""
    waiting: Mapping[tuple[str, Cause | None], int]
    """How many jobs wait, by queue and cause."""
    jobs: frozenset[str]
    """Their keys and titles."""
    expectations: Sequence[Expectation]

    @classmethod
    def of(cls, number: int, picture: Picture, policy: Policy, scheduler_names: Sequence[str]) -> "Generation":
        """Raises PluginError, or InputError."""
        scenario = picture.scenario(policy, scheduler_names)
        with collector_paused(), scenario.services:
            run = replay(scenario)
            result = _as_it_is(run)
            causes = dict(_causes(run))
        queues = {job.job: job.queue for job in result.jobs}
        jobs = {pod.job for pod in result.pending if pod.job} | causes.keys()
        waiting = Counter((queues.get(key, ""), causes.get(key)) for key in jobs)
        names = frozenset(name for group in scenario.snapshot.groups for name in (group.key, group.title))
        return cls(number, picture, scenario, result, causes, waiting, names, list(expectations_of(run, causes)))

    @property
    def policy(self) -> Policy:
        return self._scenario.policy

    def scenario(self) -> Scenario:
        """With a store and services of its own, which change as they are used."""
        own = self._scenario.with_snapshot(objects=self._scenario.snapshot.objects.copy())
        return attrs.evolve(own, services=Services(), policy=own.policy.silenced())


def _causes(run: Run) -> Iterator[tuple[str, Cause]]:
    cluster, causes = run.cluster, Causes()
    for job in cluster.jobs.values():
        if job.counts.pending or job.phase is Phase.PENDING:
            yield job.key, causes.of(run.final_cycle, job, run.last)
    jobless = (task.group for task in cluster.tasks.values() if task.status is Status.PENDING and not task.job)
    unfinished = (key for key, group in cluster.stranded.items() if group.phase is Phase.PENDING)
    yield from ((key, "constraint") for key in (*unfinished, *jobless) if key)


def _as_it_is(run: Run) -> Result:
    foreseen, snapshot = run.result(), run.scenario.snapshot
    if not (foreseen.bindings or foreseen.evictions or foreseen.pipelined or run.cycles[0].phases):
        return foreseen
    still = summarize(WorkingCopy(snapshot), [Decisions(reports=run.last.reports)], (), {}, loops=False)
    reasons = {pod.pod: pod for pod in foreseen.pending} | dict(_due(foreseen))
    pending = [reasons.get(pod.pod, pod) for pod in still.pending]
    present = {"pending": pending, "jobs": still.jobs, "queues": still.queues, "nodes": still.nodes}
    return attrs.evolve(foreseen, bindings=[], pipelined=[], evictions=[], **present)  # type: ignore[arg-type]


def _due(result: Result) -> Iterator[tuple[str, Waiting]]:
    """They rank last as a reason for their job, whose other pods may have a real one."""
    evicting = {one.claimant for one in result.evictions}
    for pod, job, node, is_next in (
        *((one.pod, one.job, one.node, False) for one in result.pipelined),
        *((one.pod, one.job, one.node, one.cycle == 1) for one in result.bindings),
    ):
        when = "in the next cycle" if is_next else "once others are evicted" if pod in evicting else "shortly"
        yield pod, Waiting(pod, job, f"it is due to start {when}, on {node} or a node as good", "due", 2**16)
