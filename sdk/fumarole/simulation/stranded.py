"""The free GPUs on nodes that have no room for any of the pods that wait for such a GPU."""

from collections.abc import Iterable
from functools import lru_cache
from operator import attrgetter

import numpy as np

from fumarole.engine.placement.board import needs
from fumarole.engine.tallies import KeyedTally
from fumarole.engine.working_copy import WorkingCopy
from fumarole.model.node_table import Floats
from fumarole.model.resources import Resources, gpu_names
from fumarole.model.state import Job

_SPEC = attrgetter("spec")


class Stranded:
    def __init__(self) -> None:
        self._pending: KeyedTally[Resources] | None = None
        self._requests: frozenset[Resources] = frozenset()
        self.amounts: dict[str, float] = {}

    def __getstate__(self) -> dict[str, object]:
        """A copy of the cluster has other jobs."""
        return {**vars(self), "_pending": None}

    def count(self, cluster: WorkingCopy, changed: Iterable[Job], *, room_changed: bool) -> dict[str, float]:
        """`changed` has every job that came, changed or went since the last count."""
        if self._pending is None:
            self._pending, changed = KeyedTally(_pending_requests), cluster.jobs.values()
        self._pending.update(changed, cluster.jobs)
        requests, self._requests = self._requests, frozenset(self._pending.sums)
        if room_changed or requests != self._requests:
            idle = cluster.table.columns("idle")
            self.amounts = {
                gpu: _stranded(idle, gpu, *least)
                for gpu in gpu_names(cluster.table.total)
                if (least := _needs(self._requests, gpu))
            }
        return self.amounts


def _pending_requests(job: Job) -> list[tuple[Resources, float]]:
    return [(spec.request, 1) for spec in dict.fromkeys(map(_SPEC, job.pending_tasks))] if job.counts.pending else []


@lru_cache(maxsize=256)
def _needs(requests: frozenset[Resources], gpu: str) -> tuple[list[str], Floats] | None:
    """The resources that the requests for that GPU name, and the least that each request needs of each."""
    wanting = [dict(needs(request)) for request in requests if request.raw[gpu]]
    names = sorted({name for least in wanting for name in least})
    return (names, np.array([[[one.get(name, -np.inf)] for one in wanting] for name in names])) if wanting else None


def _stranded(idle: dict[str, Floats], gpu: str, names: list[str], least: Floats) -> float:
    rows = (idle[gpu] > 0).nonzero()[0]
    if not len(rows):
        return 0.0
    free = np.array([idle[name][rows] for name in names])
    usable = (free[:, None, :] >= least).all(axis=0).any(axis=0)
    return float(idle[gpu][rows[~usable]].sum())
