"""Sums over all jobs that cost only what changed since the last cycle."""

from collections.abc import Callable, Iterable

from fumarole.engine.cluster import Cluster
from fumarole.model.resources import RawAmounts, Resources
from fumarole.model.state import Job

Measure = Callable[[Job], Resources | None]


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
