"""Sums over all jobs that cost only what changed since the last look."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable
from typing import Generic, TypeVar

from fumarole.model.exact import LARGE, exact
from fumarole.model.resources import Resources
from fumarole.model.state import Job

Key = TypeVar("Key", bound=Hashable)
_Part = TypeVar("_Part")


class Tally(ABC, Generic[_Part]):
    """Remembers what each job contributed, so that it can be taken out again."""

    def __init__(self, measure: Callable[[Job], _Part | None]) -> None:
        self._measure = measure
        self._parts: dict[Job, _Part] = {}

    def update(self, changed: Iterable[Job], current: dict[str, Job]) -> None:
        parts, measure = self._parts, self._measure
        for job in changed:
            was, now = parts.pop(job, None), measure(job) if current.get(job.key) is job else None
            if now is not None:
                parts[job] = now
            if was is None or now is None or was != now:
                if was is not None:
                    self._add(job, was, -1)
                if now is not None:
                    self._add(job, now, 1)

    @abstractmethod
    def _add(self, job: Job, part: _Part, sign: int) -> None: ...


class QueueTally(Tally[Resources]):
    def __init__(self, measure: Callable[[Job], Resources | None]) -> None:
        super().__init__(measure)
        self._totals: dict[str, dict[str, float]] = {}
        self._sums: dict[str, Resources] = {}
        self._stale: dict[str, None] = {}

    def _add(self, job: Job, part: Resources, sign: int) -> None:
        totals = self._totals.get(job.queue_name) or self._totals.setdefault(job.queue_name, {})
        self._stale[job.queue_name] = None
        for name, amount in part.raw.items():
            total = totals.get(name, 0.0) + amount * sign
            totals[name] = total if -LARGE < total < LARGE else exact(total)

    def sums(self) -> dict[str, Resources]:
        for queue in self._stale:
            self._sums[queue] = Resources.from_raw(
                {name: total for name, total in self._totals[queue].items() if total}
            )
        self._stale.clear()
        return self._sums


class KeyedTally(Tally[list[tuple[Key, float]]]):
    def __init__(self, measure: Callable[[Job], Iterable[tuple[Key, float]]]) -> None:
        super().__init__(lambda job: [(key, exact(amount)) for key, amount in measure(job)])
        self.sums: dict[Key, float] = {}

    def _add(self, job: Job, part: list[tuple[Key, float]], sign: int) -> None:
        for key, amount in part:
            if total := self.sums.pop(key, 0) + sign * amount:
                self.sums[key] = exact(total)
