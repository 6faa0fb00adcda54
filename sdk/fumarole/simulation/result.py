"""What a simulation found. Times are seconds on the trace's clock."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import attrs

from fumarole.answers import Cause
from fumarole.plain import plain
from fumarole.simulation.events import DisplacedPod, JobEvent, all_events
from fumarole.simulation.rows import row

FORMAT_VERSION = 1


@row
@attrs.define
class JobRecord:
    job: str
    queue: str
    user: str | None
    pods: int
    submitted: float
    duration: float
    started: float | None = None
    """When its minimum of pods first ran."""
    finished: float | None = None
    evictions: int = 0
    """How many of its pods the scheduler evicted."""
    restarts: int = 0
    """How often it lost its progress, to an eviction or a node failure."""
    reason: str | None = None
    """Why it did not finish."""
    waited: Mapping[Cause, float] = attrs.Factory(dict)
    """Its whole wait, after evictions too, by cause."""
    lost: float = 0.0
    """The seconds for which it ran in vain: work that a restart threw away, and the restarts' costs."""
    delay: float = 0.0
    """Its time in the cluster less the work that it has done: waits, lost time, and running slowly."""
    observed: float | None = None
    """For a job of a recording, when it really started."""


@attrs.frozen
class Spread:
    """All are None where there is no job to measure."""

    mean: float | None = None
    p50: float | None = None
    p95: float | None = None
    p99: float | None = None
    max: float | None = None


@attrs.frozen
class Figures:
    """About a set of jobs."""

    jobs: int
    finished: int
    never_started: int
    wait: Spread
    """From submission to the first start, of the jobs that started."""
    completion: Spread
    """From submission to the end, of the jobs that finished."""
    slowdown: Spread
    """Completion time over duration. A duration counts as at least ten seconds, and a slowdown as at least 1."""
    utilization: Mapping[str, float]
    """The part of each of the cluster's resources that pods held, over the whole run."""
    evictions: int
    restarts: int
    lost_work: Mapping[str, float]
    """What restarts threw away: core-seconds, byte-seconds, GPU-seconds."""
    whole_wait: Spread
    """Before the first start and after each restart, of the jobs that started."""
    delay: Spread
    """Time in the cluster less the work done, of the jobs that started."""
    waited: Mapping[Cause, float]
    """The sum of all jobs' waits, by cause."""
    never_started_waited: Mapping[Cause, float]
    """The part of `waited` that is of jobs that never started."""
    useful_work: Mapping[str, float]
    """The work that the jobs did and kept, in the units of `lost_work`."""
    useful_utilization: Mapping[str, float]
    """The part of each of the cluster's resources that did `useful_work`."""
    displaced: Mapping[str, int]
    """How many of the cluster's own pods lost their node and then `resumed`, are still `pending`, or are `gone`."""


@attrs.frozen
class Summary(Figures):
    makespan: float | None
    """From the first submission to the last finish."""
    fairness: Mapping[str, float | None]
    """Jain's index of the mean slowdowns of `queues` and of `users`: 1 if all are alike."""
    stranded_gpus: float | None
    """The part of all GPU time that was free, and on a node without room for any pod that waited for a GPU."""


@attrs.frozen
class Timeline:
    """Means over even steps. Each series has one value fewer than `times`, which holds the steps' edges."""

    times: Sequence[float]
    utilization: Mapping[str, Sequence[float]]
    queue_shares: Mapping[str, Sequence[float]]
    """The part that each queue held of `resource`."""
    resource: str | None
    """The resource that was used most."""
    waiting_jobs: Sequence[float]

    def columns(self) -> dict[str, Sequence[float]]:
        """Flat and of equal length, with a value for each step: for a DataFrame or a plot."""
        return {
            "start": self.times[:-1],
            "end": self.times[1:],
            "waiting_jobs": self.waiting_jobs,
            **{f"utilization.{resource}": values for resource, values in self.utilization.items()},
            **{f"queue_shares.{queue}": values for queue, values in self.queue_shares.items()},
        }


@attrs.frozen
class Cut:
    """Where a run was stopped although more was to happen."""

    time: float
    unsubmitted: int
    """The jobs of the trace that were still to come."""


@attrs.frozen(repr=False)
class Simulation:
    """The result of one run."""

    jobs: Sequence[JobRecord]
    """In order of arrival."""
    summary: Summary
    queues: Mapping[str, Figures]
    users: Mapping[str, Figures]
    timeline: Timeline
    wait_percentiles: Sequence[float]
    """From the 0th to the 100th; empty if no job started."""
    warnings: Sequence[str]
    cycles: int
    interrupted: bool
    seconds: float = attrs.field(eq=False)
    """How long it took to compute."""
    displaced: Sequence[DisplacedPod] = ()
    _setbacks: Sequence[JobEvent] = ()
    """The events that `jobs` and `displaced` do not imply."""
    _slices: Mapping[str, Sequence[float | None]] = attrs.Factory(dict)
    """Each mean over consecutive slices of the jobs, by which a ranking judges noise. Empty if they are too few."""
    _peaks: Timeline | None = None
    """As `timeline`, with each step's highest utilization and backlog in place of their means."""
    _cut: Cut | None = None
    _likeness: Mapping[str, str] = attrs.Factory(dict)
    """By job: equal for those that did not finish for the same kind of reason."""

    @cached_property
    def events(self) -> Sequence[JobEvent]:
        """In order of time."""
        lives = ((one.job, one.submitted, one.started, one.finished) for one in self.jobs)
        return all_events(lives, self._setbacks, self.displaced)

    def to_dict(self) -> dict[str, Any]:
        """The data of `fumarole simulate -o json`."""
        names = [field.name for field in attrs.fields(JobRecord)]
        return {
            "format": FORMAT_VERSION,
            "jobs": [{name: plain(getattr(record, name)) for name in names} for record in self.jobs],
            **self.figures(),
            "timeline": plain(self.timeline),
            "wait_percentiles": plain(self.wait_percentiles),
            "displaced": plain(self.displaced),
            "warnings": list(self.warnings),
            "cycles": self.cycles,
            "interrupted": self.interrupted,
            "seconds": self.seconds,
        }

    def figures(self) -> dict[str, Any]:
        return {
            "summary": plain(self.summary),
            "queues": [{"queue": name, **plain(figures)} for name, figures in self.queues.items()],
            "users": [{"user": name, **plain(figures)} for name, figures in self.users.items()],
        }

    def __repr__(self) -> str:
        return f"<Simulation: {self.summary.finished} of {self.summary.jobs} jobs finished>"
