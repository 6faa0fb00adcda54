"""Gives jobs their turns, except those whose turn is known to come to nothing.

That is known once a job of the same cohort has had such a turn, and for as long as nothing changes.
"""

from __future__ import annotations

import heapq
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from typing import Any, Self

from fumarole.engine.cohorts import Cohort
from fumarole.engine.cycle import Cycle
from fumarole.engine.heaps import Heap, SettledHeap, entries_of
from fumarole.engine.ordering import JOB_AGE
from fumarole.model.state import Job, Queue, Task

_Key = tuple[Any, ...]
_Place = tuple[_Key, _Key, list[Job], int]
"""A cohort's order key, the age of the job that is next in it, its jobs, and that job's index."""


class JobLine(Heap[Job]):
    """A heap of cohorts, so that a backlog costs by its kinds of job and not by their number.

    A turn lasts from `pop` until the line is next used.
    """

    __slots__ = ("_cycle", "_progress", "_refused", "_turn")

    def __init__(self, cycle: Cycle, cohorts: Iterable[Cohort]) -> None:
        self._cycle, self._key, self._progress = cycle, cycle.tiers.job_order_fn, cycle.progress
        self._entries = [(one.key or self._key_of(one), JOB_AGE(one.jobs[0]), one.jobs.copy(), 0) for one in cohorts]
        heapq.heapify(self._entries)
        self._turn: _Place | None = None
        self._refused: list[_Place] = []

    def __bool__(self) -> bool:
        if self._turn:
            self._end_turn(self._turn)
        return bool(self._entries)

    def __len__(self) -> int:
        return sum(len(jobs) - at for _, _, jobs, at in self._entries) if self else 0

    def __iter__(self) -> Iterator[Job]:
        while self:
            yield self.pop()

    def copy(self) -> Self:
        raise TypeError("a heap from heaps_by_queue cannot be copied; use act.job_heap")

    def pop(self) -> Job:
        if self._turn:
            self._end_turn(self._turn)
        turn: _Place = heapq.heappop(self._entries)
        self._turn, self._progress = turn, self._cycle.progress
        return turn[2][turn[3]]

    def push(self, item: Job) -> None:
        if self._turn:
            self._progress = -1  # A job that comes back has not been refused.
            self._end_turn(self._turn)
        self._enter(self._key(item), [item], 0)

    def _key_of(self, cohort: Cohort) -> _Key:
        key: _Key = self._key(cohort.jobs[0])
        if self._cycle.orders.jobs.lasts:
            cohort.key = key
        return key

    def _end_turn(self, turn: _Place) -> None:
        key, age, jobs, at = turn
        self._turn = None
        if self._progress == self._cycle.progress and not self._cycle.steps:
            if at + 1 < len(jobs):
                self._refused.append(turn)
            if self._refused and not self._entries:
                self._cycle.notes.passed_over += [jobs[at:] for _, _, jobs, at in self._refused]
                self._refused.clear()
            return
        self._enter(key, jobs, at + 1)
        # Those that stood before the job that changed something have missed their chance; the others have not.
        while self._refused:
            their_key, _, jobs, at = self._refused.pop()
            after = bisect_left(jobs, age, at + 1, key=JOB_AGE) if their_key == key else len(jobs)
            self._cycle.notes.passed_over.append(jobs[at:after])
            self._enter(their_key, jobs, after)

    def _enter(self, key: _Key, jobs: list[Job], at: int) -> None:
        if at < len(jobs):
            heapq.heappush(self._entries, (key, JOB_AGE(jobs[at]), jobs, at))


class QueueLine(SettledHeap[Queue]):
    """A queue whose turn has changed nothing goes back to its place, and is not asked for its key again."""

    __slots__ = ("_cycle", "_progress", "_turn")

    def __init__(self, cycle: Cycle, queues: Iterable[Queue]) -> None:
        super().__init__(queues, cycle.orders.queues.key)
        self._cycle, self._progress = cycle, -1
        self._turn: _Key = ()

    def copy(self) -> Self:
        twin = super().copy()
        twin._cycle, twin._progress, twin._turn = self._cycle, self._progress, self._turn
        return twin

    def pop(self) -> Queue:
        self._turn, self._progress = heapq.heappop(self._entries), -1 if self._cycle.steps else self._cycle.progress
        first: Queue = self._turn[-1]
        return first

    def push(self, item: Queue) -> None:
        is_unchanged = self._progress == self._cycle.progress and not self._cycle.steps and self._turn[-1] is item
        heapq.heappush(self._entries, self._turn if is_unchanged else (*self._key(item), item))


def cohorts_by_queue(cycle: Cycle, admitted: bool) -> Mapping[Queue, Collection[Cohort]] | None:
    """None where even a turn that comes to nothing could change who is next."""
    if (cohorts := cycle.cohorts()) is None:
        return None
    by_queue = cohorts.admitted if admitted else cohorts.unadmitted
    if by_queue and not cycle.orders.are_own:
        return None
    return by_queue if len(by_queue) < 2 or cycle.orders.queues.is_own else None


def entries_by_cohort(cycle: Cycle, jobs: Collection[Job]) -> list[_Key] | None:
    """Those of a `SettledHeap` of waiting jobs, for which the plugins are asked about one job of each cohort."""
    if len(jobs) < 2 or not (cycle.orders.jobs.is_own and (cohorts := cycle.cohorts())):
        return None
    keys, entries = dict[Cohort, _Key](), list[_Key]()
    for job in jobs:
        if (cohort := cohorts.by_job.get(job)) is None:
            return None
        if cohort not in keys:
            keys[cohort] = cohort.key or cycle.tiers.job_order_fn(job)
        entries.append((*keys[cohort], *JOB_AGE(job), job))
    heapq.heapify(entries)
    return entries


def task_line(cycle: Cycle, tasks: Collection[Task]) -> Heap[Task]:
    """A gang that waits is not put in order again in each cycle."""
    order, cohorts = cycle.orders.tasks, cycle.cluster.cohorts
    if len(tasks) < 2 or not (cohorts and order.lasts):
        return order.heap(tasks)
    listed = list(tasks)
    job = listed[0].job
    cohort = cohorts.by_job.get(job) if job and job.counts.pending == len(job.tasks) else None
    if cohort is None or cohort.is_of_one_job:
        return order.heap(listed)
    if cohort.task_order is None or cohort.task_order[0] != listed:
        if any(task.job is not job for task in listed):
            return order.heap(listed)
        cohort.task_order = listed, entries_of(listed, order.key)
    return SettledHeap.of_entries(cohort.task_order[1], order.key)


def worth_a_turn(cycle: Cycle, jobs: Iterable[Job]) -> Iterator[Job]:
    """For an order that a `JobLine` cannot keep. Each job is looked at, but only in passing."""
    refused: dict[Hashable, Job] = {}
    passed_over: defaultdict[Job, list[Job]] = defaultdict(list)
    cohorts = cycle.cohorts()

    def catch_up() -> None:
        while passed_over:
            cycle.notes.repeat(*passed_over.popitem())

    for job in jobs:
        kind = (cohorts.by_job.get(job, job), _history(cycle, job)) if cohorts else job
        if first := refused.get(kind):
            passed_over[first].append(job)
            continue
        catch_up()
        progress = cycle.progress
        yield job
        if cohorts and progress == cycle.progress and not cycle.steps:
            refused[kind] = job
        else:
            refused.clear()
            cycle.cohorts()
    catch_up()


def _history(cycle: Cycle, job: Job) -> Hashable:
    """What earlier turns have left behind, which a later one builds on."""
    refusals, hopeless = cycle.notes.refusals, cycle.decisions.hopeless
    history: list[Hashable] = [refusals.get(job)]
    for task in job.tasks:
        history += refusals.get(task), id(hopeless(task))
    return tuple(history)
