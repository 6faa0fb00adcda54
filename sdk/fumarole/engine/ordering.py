"""The order rule: each plugin's key in turn, then Volcano's tie-breakers."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property
from operator import attrgetter
from typing import Any, Generic, TypeVar

from fumarole.engine.heaps import Heap, SettledHeap
from fumarole.engine.hooks import Hook
from fumarole.model.state import Job, Queue, Task

_Item = TypeVar("_Item")
_NUMBERS = frozenset([int, bool])


class Order(Generic[_Item]):
    def __init__(self, hooks: Sequence[Hook], tie_breaker: Callable[[_Item], tuple[Any, ...]]) -> None:
        self._hooks = hooks
        self._tie_breaker = tie_breaker
        self._settled = all(hook.cached for hook in hooks)

    def plugin_key(self, *arguments: object) -> tuple[Any, ...]:
        parts: tuple[Any, ...] = ()
        for hook in self._hooks:
            try:
                key = hook.call(*arguments)
            except Exception as error:
                raise hook.raised(error, *arguments) from error
            if type(key) not in _NUMBERS:
                if key is None:
                    parts += (True, 0)
                    continue
                if type(key) is not float:
                    key = _Blamed(key, hook, arguments)
                elif key != key:
                    raise hook.answered(key, "Return a key that can be compared", *arguments)
            parts += (False, key)
        return parts

    def key(self, item: _Item) -> tuple[Any, ...]:
        return self.plugin_key(item) + self._tie_breaker(item)

    def heap(self, items: Collection[_Item], *, live: bool = False) -> Heap[_Item]:
        """`live` is for actions that evict, which changes keys of items other than the one last popped."""
        settled = self._settled and not live and len(items) > 1
        return SettledHeap(items, self.key) if settled else Heap(items, self.key)


class _Blamed:
    """A key that is not a plain number, so that comparing it can fail; if it does, its plugin is named."""

    __slots__ = ("_arguments", "_hook", "_key")

    def __init__(self, key: Any, hook: Hook, arguments: tuple[object, ...]) -> None:
        self._key, self._hook, self._arguments = key, hook, arguments
        if isinstance(key, float | tuple) and any(part != part for part in (key if isinstance(key, tuple) else [key])):
            raise hook.answered(key, "Return a key that can be compared", *arguments)

    def _compare(self, test: Callable[[Any, Any], Any], other: Any) -> bool:
        try:
            return bool(test(self._key, other._key if type(other) is _Blamed else other))
        except Exception as error:
            raise self._hook.raised(error, *self._arguments) from error

    def __eq__(self, other: object) -> bool:
        return self._compare(lambda a, b: a == b, other)

    def __lt__(self, other: object) -> bool:
        return self._compare(lambda a, b: a < b, other)

    def __gt__(self, other: object) -> bool:
        return self._compare(lambda a, b: b < a, other)


def _index_then_age(task: Task) -> tuple[Any, ...]:
    stem, _, last = task.name.rpartition("-")
    has_index = "-" in stem and last.isascii() and last.isdigit()
    return not has_index, int(last) if has_index else 0, task.created, task.serial, task.uid, task.key


class Orders:
    def __init__(self, hooks: Mapping[str, Sequence[Hook]]) -> None:
        self.queues: Order[Queue] = Order(hooks["queue_order_fn"], attrgetter("created", "serial", "name"))
        self.jobs: Order[Job] = Order(hooks["job_order_fn"], attrgetter("created", "serial", "key"))
        self.tasks: Order[Task] = Order(hooks["task_order_fn"], _index_then_age)
        self.victim_queues: Order[Queue] = Order(hooks["victim_queue_order_fn"], lambda _: ())

    def victims(self, victims: Iterable[Task], claimant_queue: Queue) -> Heap[Task]:
        return Heap(victims, lambda victim: _VictimKey(self, victim, claimant_queue))


class _VictimKey:
    """Smaller is evicted first. Which orders apply depends on what the two victims share."""

    def __init__(self, orders: Orders, victim: Task, claimant_queue: Queue) -> None:
        assert victim.job
        self._orders, self._job, self._claimant_queue = orders, victim.job, claimant_queue
        self._task_key = orders.tasks.key(victim)

    @cached_property
    def _job_key(self) -> tuple[Any, ...]:
        return self._orders.jobs.plugin_key(self._job)

    @cached_property
    def _queue_keys(self) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
        queue = self._job.queue
        return self._orders.victim_queues.plugin_key(queue, self._claimant_queue), self._orders.queues.key(queue)

    def __lt__(self, other: _VictimKey) -> bool:
        if self._job is other._job:
            return other._task_key < self._task_key
        if self._job.queue is other._job.queue:
            return (other._job_key, other._task_key) < (self._job_key, self._task_key)
        (loses, served), (other_loses, other_served) = self._queue_keys, other._queue_keys
        return other_served < served if loses == other_loses else loses < other_loses
