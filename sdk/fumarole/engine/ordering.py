"""The order of queues, jobs, tasks and victims: the plugins' keys, then Volcano's tie-breakers."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property, partial
from operator import attrgetter
from typing import Any, Generic, TypeVar

from fumarole.engine.heaps import Heap, Keys, SettledHeap, Stack
from fumarole.engine.tiers import Tiers
from fumarole.model.state import Job, Queue, Subgroup, Task

_Item = TypeVar("_Item")
_Key = tuple[Any, ...]
_SUBGROUP_PLACE = attrgetter("index", "name")
_QUEUE_AGE = attrgetter("created", "serial", "name")
JOB_AGE: Callable[[Job], _Key] = attrgetter("created", "serial", "key")


class Order(Generic[_Item]):
    """Its hooks are bound only once there are two things to compare."""

    def __init__(self, tiers: Tiers, hook: str, tie_breaker: Callable[[_Item], _Key]) -> None:
        self._tiers, self._hook, self._tie_breaker = tiers, hook, tie_breaker

    @cached_property
    def is_own(self) -> bool:
        """Whether a key changes only with its item's own tasks."""
        return all(hook.cached for hook in self._tiers.hooks[self._hook])

    @cached_property
    def lasts(self) -> bool:
        """Whether that is so from cycle to cycle too."""
        return all(hook.cached and hook.cached.lasting for hook in self._tiers.hooks[self._hook])

    def key(self, item: _Item) -> _Key:
        of_plugins: _Key = getattr(self._tiers, self._hook)(item)
        return of_plugins + self._tie_breaker(item)

    def heap(self, items: Collection[_Item], *, live: bool = False, kept: KeptKeys | None = None) -> Heap[_Item]:
        """`live` is for actions that evict, which changes keys of items other than the one last popped."""
        if len(items) < 2 or not self.is_own:
            return Heap(items, self.key)
        return (Heap if live else SettledHeap)(items, kept.of if kept else self.key)


class KeptKeys:
    """The own keys of jobs or of queues, each kept until its tasks shift."""

    def __init__(self, key: Callable[[Any], _Key], shifted: Sequence[Job]) -> None:
        self._keys, self._shifted, self._seen = Keys(key), shifted, len(shifted)

    def of(self, item: object) -> _Key:
        if self._seen != len(self._shifted):
            for job in set(self._shifted[self._seen :]) if self._keys else ():
                self.drop(job)
            self._seen = len(self._shifted)
        key: _Key = self._keys[item]
        return key

    def drop(self, job: Job) -> None:
        self._keys.pop(job, None)
        self._keys.pop(job.queue, None)


def _index_then_age(task: Task) -> _Key:
    """A pod without an index comes last."""
    stem, _, last = task.name.rpartition("-")
    has_index = "-" in stem and last.isascii() and last.isdigit()
    return not has_index, int(last) if has_index else 0, task.created, task.serial, task.uid, task.key


def in_usual_order(tasks: list[Task]) -> list[Task]:
    """As they are placed when no plugin has a preference."""
    return tasks if len(tasks) < 2 else sorted(tasks, key=_index_then_age)


class Orders:
    def __init__(self, tiers: Tiers) -> None:
        self.tiers = tiers
        self.queues: Order[Queue] = Order(tiers, "queue_order_fn", _QUEUE_AGE)
        self.jobs: Order[Job] = Order(tiers, "job_order_fn", JOB_AGE)
        self.tasks: Order[Task] = Order(tiers, "task_order_fn", _index_then_age)
        self.subgroups: Order[Subgroup] = Order(tiers, "subgroup_order_fn", _SUBGROUP_PLACE)

    @property
    def are_own(self) -> bool:
        return self.jobs.is_own and self.tasks.is_own

    def victims(self, victims: Iterable[Task], claimant_queue: Queue) -> Heap[Task]:
        victims = list(victims)
        task_key: Callable[[Task], _Key] = self.tasks.key
        if self.tasks.is_own:
            if len({victim.job for victim in victims}) == 1:
                return Stack(sorted(victims, key=task_key), partial(_VictimKey, self, task_key, claimant_queue))
            task_key = Keys(task_key).__getitem__
        return Heap(victims, partial(_VictimKey, self, task_key, claimant_queue))


class _VictimKey:
    """Smaller is evicted first. Which orders apply depends on what the two victims share."""

    __slots__ = ("_claimant_queue", "_job", "_job_key", "_orders", "_queue_keys", "_task_key")

    def __init__(self, orders: Orders, task_key: Callable[[Task], _Key], claimant_queue: Queue, victim: Task) -> None:
        assert victim.job
        self._orders, self._job, self._claimant_queue = orders, victim.job, claimant_queue
        self._task_key = task_key(victim)
        self._job_key: _Key | None = None
        self._queue_keys: tuple[_Key, _Key] | None = None

    def _among_jobs(self) -> _Key:
        if self._job_key is None:
            self._job_key = (self._orders.tiers.job_order_fn(self._job), self._task_key)
        return self._job_key

    def _among_queues(self) -> tuple[_Key, _Key]:
        if self._queue_keys is None:
            orders, queue = self._orders, self._job.queue
            self._queue_keys = orders.tiers.victim_queue_order_fn(queue, self._claimant_queue), orders.queues.key(queue)
        return self._queue_keys

    def __lt__(self, other: _VictimKey) -> bool:
        if self._job is other._job:
            return other._task_key < self._task_key
        if self._job.queue is other._job.queue:
            return other._among_jobs() < self._among_jobs()
        (loses, served), (other_loses, other_served) = self._among_queues(), other._among_queues()
        return other_served < served if loses == other_loses else loses < other_loses
