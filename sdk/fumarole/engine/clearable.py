"""The room that each node would have without some jobs' pods, as columns."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import chain
from operator import attrgetter

import numpy as np

from fumarole.engine.rooms import Rooms
from fumarole.model.exact import LARGE
from fumarole.model.node_table import Mask, NodeTable
from fumarole.model.pod_spec import PodSpec
from fumarole.model.resources import Resources
from fumarole.model.snapshot import EVICTABLE
from fumarole.model.state import Job, Ledger, Node, Task

_MOST_SUMS = 1024
_TASKS = attrgetter("tasks")


class Clearable:
    """It rules out the nodes where no eviction could make room, before any victim is looked at."""

    def __init__(self, table: NodeTable, jobs: Iterable[Job]) -> None:
        self._table, self._jobs = table, set(jobs)
        self._spared: set[Job] = set()
        self._rooms = Rooms(table.size)
        self._seen = len(table.changes)
        self._sum = lru_cache(_MOST_SUMS)(_room_without)
        """Many nodes stand alike, and hold alike pods."""

    def spare(self, jobs: Iterable[Job]) -> set[int]:
        """Returns the rows of the nodes that this concerns."""
        self._jobs |= (released := self._spared)
        self._spared = self._jobs.intersection(jobs)
        self._jobs -= self._spared
        rows = {task.node.row for job in released ^ self._spared for task in job.tasks if task.node}
        self._recount(rows)
        return rows

    def among(self, tasks: Iterable[Task]) -> list[Task]:
        jobs = self._jobs
        return [task for task in tasks if task.job in jobs and task.status in EVICTABLE and task.preemptable]

    def room_without(self, node: Node, tasks: Iterable[Task]) -> Resources:
        return self._sum(node.ledger, *[task.spec for task in tasks])

    def could_fit(self, request: Resources) -> Mask:
        if self._rooms.columns:
            self._recount(self._table.changed_since(self._seen))
        self._seen = len(self._table.changes)
        return self._rooms.fitting(request, self._count)

    def _count(self, resources: list[str]) -> None:
        placed = self.among(chain.from_iterable(map(_TASKS, self._jobs)))
        numbers: dict[PodSpec, int] = {}
        specs = np.array([numbers.setdefault(task.spec, len(numbers)) for task in placed if task.node], dtype=np.intp)
        rows = np.array([task.node.row for task in placed if task.node], dtype=np.intp)
        free, rounded = self._table.columns("future_idle"), np.zeros(self._table.size, dtype=bool)
        for name in resources:
            held = np.bincount(rows, np.array([spec.request.raw[name] for spec in numbers])[specs], self._table.size)
            self._rooms.columns[name] = free[name] + held
            rounded |= (held > 0) & (np.abs(free[name]) + held >= LARGE)
        self._recount(rounded.nonzero()[0].tolist())

    def _recount(self, rows: Iterable[int]) -> None:
        if self._rooms.columns:
            for row in rows:
                node = self._table.nodes[row]
                self._rooms.put(row, self.room_without(node, self.among(node.tasks)))


def _room_without(ledger: Ledger, *specs: PodSpec) -> Resources:
    return Resources.sum([ledger.future_idle, *[spec.request for spec in specs]])
