"""Hierarchical dominant resource fairness, over the tree that queues' annotations describe."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import chain, repeat
from typing import NamedTuple

import attrs

from fumarole import Job, Queue, Resources


@attrs.define(eq=False, repr=False)
class _Branch:
    weight: float = 1.0
    children: dict[str, _Branch] = attrs.Factory(dict)
    jobs: list[Job] = attrs.Factory(list)


class _Standing(NamedTuple):
    allocated: Resources
    share: float
    saturated: bool


Standings = dict[_Branch, _Standing]


def _weight(text: str) -> float:
    try:
        return max(1.0, float(text))
    except ValueError:
        return 1.0


class Hierarchy:
    def __init__(self, queues: Iterable[Queue], total: Resources) -> None:
        self._total, self._root = total, _Branch()
        self._branches = [self._root]
        """Each comes after its parent."""
        self._paths = {
            queue: self._graft(queue) for queue in sorted(queues, key=lambda queue: queue.name) if queue.jobs
        }
        jobs = (job for queue in self._paths for job in queue.jobs.values())
        self._requests = {job: Resources.sum(task.request for task in job.tasks) for job in jobs}

    def _graft(self, queue: Queue) -> list[_Branch]:
        names = queue.annotations.get("volcano.sh/hierarchy", "").split("/")[1:]
        weights = queue.annotations.get("volcano.sh/hierarchy-weights", "").split("/")[1:]
        path = [self._root]
        for name, weight in zip(names, chain(weights, repeat("1")), strict=False):
            siblings = path[-1].children
            if name not in siblings:
                siblings[name] = _Branch(_weight(weight))
                self._branches.append(siblings[name])
            path.append(siblings[name])
        path[-1].jobs += queue.jobs.values()
        return path

    def standings(self, supposing: Mapping[Job, Resources]) -> Standings:
        """Every branch's standing, if the jobs in `supposing` held those amounts."""
        held = {job: supposing.get(job, job.allocated) for job in self._requests}
        in_use = Resources.sum(held.values()).raw
        standings: Standings = {}

        def of_job(job: Job) -> _Standing:
            asked = self._requests[job].raw
            saturated = any(
                amount > 0 and asked[name] and (amount >= asked[name] or in_use[name] >= self._total.raw[name])
                for name, amount in held[job].raw.items()
            )
            return _Standing(held[job], held[job].share_of(self._total), saturated)

        for branch in reversed(self._branches):
            parts = [*(standings[child] for child in branch.children.values()), *map(of_job, branch.jobs)]
            # Children that could still grow are scaled down to the one with the least.
            least = min([1.0, *(part.share for part in parts if part.share and not part.saturated)])
            allocated = Resources.sum(
                part.allocated if part.saturated else part.allocated * (least / part.share)
                for part in parts
                if part.share
            )
            standings[branch] = _Standing(allocated, allocated.share_of(self._total), all(p.saturated for p in parts))
        return standings

    def compare(self, standings: Standings, first: Queue, second: Queue) -> int:
        """Negative if `first` is served first. The two are compared level by level, as deep as both go."""
        for ours, theirs in zip(self._paths.get(first, ()), self._paths.get(second, ()), strict=False):
            left, right = ((standings[b].saturated, standings[b].share / b.weight) for b in (ours, theirs))
            if left != right:
                return -1 if left < right else 1
        return 0
