"""The waiting jobs, in groups that no plugin can tell apart. They last from cycle to cycle."""

from __future__ import annotations

from bisect import bisect_left, insort
from collections.abc import Callable, Hashable, Iterable, Sequence
from operator import attrgetter
from typing import Any

import attrs

from fumarole.engine.hooks import Hook
from fumarole.engine.ordering import JOB_AGE, in_usual_order
from fumarole.model.snapshot import Phase
from fumarole.model.state import Job, Queue, Task

_OF_JOB = attrgetter("queue", "namespace", "priority", "min_member", "min_resources")
_OF_TASK = attrgetter("spec", "role", "priority", "preemptable", "nominated", "devices", "volumes")
_UNADMITTED = Phase.PENDING


@attrs.define(eq=False, repr=False)
class Cohort:
    likeness: tuple[Phase, Hashable]
    jobs: list[Job]
    """Oldest first."""
    next: Cohort | None = None
    """Where the last job went whose phase changed."""
    key: tuple[Any, ...] | None = None
    """Its jobs' order key, if that lasts."""
    task_order: tuple[list[Task], list[Any]] | None = None
    """Some pods of one of its jobs, and the entries of their heap, if their keys last."""

    @property
    def is_of_one_job(self) -> bool:
        """Such a job stays in its cohort while its pods come and go."""
        return isinstance(self.likeness[1], Job)


class Cohorts:
    """A job that holds room, has been promised some, or has a topology or claims of its own, is alone in its cohort."""

    def __init__(self, basis: object) -> None:
        self.basis = basis
        """All that the likenesses rest on, beside the jobs."""
        self.by_likeness: dict[Hashable, Cohort] = {}
        self.by_job: dict[Job, Cohort] = {}
        self.admitted: dict[Queue, dict[Cohort, None]] = {}
        """By queue, as is the next. No queue is listed without a cohort."""
        self.unadmitted: dict[Queue, dict[Cohort, None]] = {}
        self._basis_of_order: object = None

    def order_by(self, basis: object) -> None:
        """`basis` is all that lasting order keys rest on, beside the jobs."""
        if basis != self._basis_of_order:
            self._basis_of_order = basis
            for cohort in self.by_likeness.values():
                cohort.key = cohort.task_order = None

    def update(
        self,
        changed: Iterable[Job],
        current: dict[str, Job],
        hooks: Sequence[Hook],
        is_apart: Callable[[Job], bool] | None,
    ) -> None:
        """`hooks` are the `job_likeness` of the plugins that add to it."""
        for job in changed:
            was, now, counts = self.by_job.get(job), None, job.counts
            if (counts.pending or counts.pipelined or job.phase is _UNADMITTED) and current.get(job.key) is job:
                now = self._cohort((job.phase, job if is_apart and is_apart(job) else _likeness(job, hooks)))
            if was is not now:
                if was:
                    self._leave(job, was)
                if now:
                    self._join(job, now)
            elif now and len(now.jobs) == 1:
                now.key = None  # A plugin may give the job itself as its likeness, which hides a change of its pods.

    def rephase(self, job: Job) -> bool:
        """For a job of which only the phase has changed. Returns False if that takes an `update`."""
        was = self.by_job.get(job)
        if was is None or not job.counts.pending:
            return False
        if not (was.next and was.next.jobs and was.next.likeness[0] is job.phase):
            was.next = self._cohort((job.phase, was.likeness[1]))
        if was.next is not was:
            self._leave(job, was)
            self._join(job, was.next)
        return True

    def _cohort(self, likeness: tuple[Phase, Hashable]) -> Cohort:
        return self.by_likeness.get(likeness) or self.by_likeness.setdefault(likeness, Cohort(likeness, []))

    def _join(self, job: Job, cohort: Cohort) -> None:
        self.by_job[job], jobs = cohort, cohort.jobs
        if not jobs:
            self._by_queue(cohort).setdefault(job.queue, {})[cohort] = None
        if jobs and JOB_AGE(job) < JOB_AGE(jobs[-1]):
            insort(jobs, job, key=JOB_AGE)
        else:
            jobs.append(job)

    def _leave(self, job: Job, cohort: Cohort) -> None:
        jobs = cohort.jobs
        del self.by_job[job]
        del jobs[0 if jobs[0] is job else jobs.index(job, bisect_left(jobs, JOB_AGE(job), key=JOB_AGE))]
        if not jobs:
            cohort.task_order = None  # Caches may hold the cohort long after its pods have gone.
            by_queue = self._by_queue(cohort)
            del self.by_likeness[cohort.likeness], by_queue[job.queue][cohort]
            if not by_queue[job.queue]:
                del by_queue[job.queue]

    def _by_queue(self, cohort: Cohort) -> dict[Queue, dict[Cohort, None]]:
        return self.unadmitted if cohort.likeness[0] is _UNADMITTED else self.admitted


def _likeness(job: Job, hooks: Sequence[Hook]) -> Hashable:
    if job.counts.pending < len(job.tasks) or job.topology or job.subgroup_policies:
        return job
    parts: list[Hashable] = [_OF_JOB(job), *job.min_task_member.items()]
    tasks = job.tasks
    if len(tasks) > 1:
        parts.append(len(tasks))
        tasks = tasks[:1] if len(set(map(_OF_TASK, tasks))) == 1 else in_usual_order(tasks)
    for task in tasks:
        if task.nominated or task.devices:
            return job
        parts.append((task.spec, task.role, task.priority, task.preemptable))
        for volume in task.volumes:
            if volume.claim is None or volume.template:
                return job
            parts.append(volume.claim)
    for hook in hooks:
        parts.append(hook.ask_for_key(job))
    return tuple(parts)
