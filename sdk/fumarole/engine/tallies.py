"""Sums over all jobs that cost only what changed since the last cycle."""

from collections.abc import Callable, Hashable, Iterable
from typing import Generic, TypeVar

from fumarole.engine.cluster import Cluster
from fumarole.model.resources import RawAmounts, Resources
from fumarole.model.state import Job

Measure = Callable[[Job], Resources | None]
Key = TypeVar("Key", bound=Hashable)


class Tally:
    """One measure of jobs, summed by queue."""

    def __init__(self, measure: Measure) -> None:
        self._measure = measure
        self._parts: dict[Job, Resources] = {}
        self._sums: dict[str, RawAmounts] = {}

    def update(self, cluster: Cluster, jobs: Iterable[Job]) -> None:
        parts, measure = self._parts, self._measure
        for job in jobs:
            old = parts.pop(job, None)
            new = measure(job) if cluster.jobs.get(job.key) is job else None
            if new is not None:
                parts[job] = new
            if new is not old:
                total = self._sums.get(job.queue_name) or self._sums.setdefault(job.queue_name, RawAmounts())
                for name, amount in old.raw.items() if old is not None else ():
                    total[name] -= amount
                for name, amount in new.raw.items() if new is not None else ():
                    total[name] += amount

    def sums(self) -> dict[str, Resources]:
        return {
            queue: Resources.from_raw({name: amount for name, amount in total.items() if amount})
            for queue, total in self._sums.items()
        }


class KeyedTally(Generic[Key]):
    """The amounts that a measure of jobs gives, summed under the keys that it gives them."""

    def __init__(self, measure: Callable[[Job], Iterable[tuple[Key, float]]]) -> None:
        self._measure = measure
        self._parts: dict[Job, list[tuple[Key, float]]] = {}
        self.sums: dict[Key, float] = {}

    def update(self, cluster: Cluster, jobs: Iterable[Job]) -> None:
        for job in jobs:
            for key, amount in self._parts.pop(job, ()):
                self._add(key, -amount)
            if cluster.jobs.get(job.key) is job:
                self._parts[job] = list(self._measure(job))
                for key, amount in self._parts[job]:
                    self._add(key, amount)

    def _add(self, key: Key, amount: float) -> None:
        if total := self.sums.pop(key, 0) + amount:
            self.sums[key] = total
