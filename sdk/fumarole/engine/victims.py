"""Finds the nodes on which evictions could make room, ruling out the rest before any victim is looked at."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from fumarole.engine import rules
from fumarole.engine.hooks import Refusal
from fumarole.engine.nodes import Floats, Mask, Nodes, mask_of
from fumarole.engine.placement.board import needs
from fumarole.engine.placement.survey import most_common, refusal_counts
from fumarole.engine.statement import EVICTABLE
from fumarole.model.resources import Resources
from fumarole.model.state import Job, Node, Task

if TYPE_CHECKING:
    from fumarole.engine.cycle import Cycle


class VictimPool:
    """The running, preemptable pods of some jobs."""

    def __init__(self, cycle: Cycle, jobs: Iterable[Job]) -> None:
        self._cycle, self._table = cycle, cycle.cluster.table
        self._jobs = set(jobs)
        self._evictable: dict[str, Floats] = {}
        """For each resource asked about so far, what the pool's pods hold of it on each node."""
        self._seen = len(self._table.changes)
        self._sparing: dict[str, None] = {}
        self._was_asked = False

    def candidates(self, node: Node) -> list[Task]:
        """The pool's pods on one node, by name."""
        return sorted(self._among(node.tasks), key=lambda task: task.key)

    def nodes_for(self, task: Task, *, within: Nodes | None = None, by_score: bool = False) -> Iterator[Node]:
        """The nodes that no predicate rules out for good, and on which the task would fit if the whole pool went.

        They come by name or by falling score, except that the task's nominated node is first. Stop at the first that
        works: running out of nodes is recorded as the reason why the task waits.
        """
        cycle, table = self._cycle, self._table
        allowed = np.ones(table.size, dtype=bool) if within is None else mask_of(table, within)
        if task in cycle.hopeless:
            allowed &= ~cycle.hopeless[task]
        sieve = cycle.placer.sieve(task, allowed)
        allowed &= ~sieve.hopeless
        possible = allowed & self._could_fit(task.request)
        count = int(np.count_nonzero(possible))
        self._sparing.clear()
        self._was_asked = False
        nominated = table.by_name.get(task.nominated or "")
        if nominated and possible[nominated.row] and task.request.fits_in(nominated.future_idle):
            possible[nominated.row] = False
            yield nominated
        if possible.any():
            yield from cycle.placer.ranked(task, allowed, possible) if by_score else table.objects[possible]
        if count:
            reason = f"on the {count} node{'s' * (count > 1)} that could be cleared for it, {self._obstacle(task)}"
        elif allowed.any() or not sieve.refusals:
            reason = "no node would have room even if every pod that it may evict were gone"
        else:
            reason = f"no eviction could help: {most_common(refusal_counts(sieve))}"
        refusal = cycle.notes.refusals[task] = Refusal(None, None, reason)
        if task.job:
            cycle.notes.failed_claims.setdefault(task.job, (task, refusal))

    def preemptable(self, task: Task, node: Node, candidates: Sequence[Task]) -> list[Task] | None:
        """The victims that the tiers permit, or None if evicting them all would not make room on the node."""
        return self._permitted("preemptable", task, node, candidates)

    def reclaimable(self, task: Task, node: Node, candidates: Sequence[Task]) -> list[Task] | None:
        """The same for victims from other queues."""
        return self._permitted("reclaimable", task, node, candidates)

    def _obstacle(self, task: Task) -> str:
        refusal = self._cycle.notes.refusals.get(task)
        if refusal and refusal.hook == "allocatable":
            return f"{refusal.plugin} still refused it ({refusal.reason})"
        if self._sparing:
            return f"{' and '.join(self._sparing)} permitted too few victims"
        return "evicting did not help" if self._was_asked else "there was room but no pod to evict"

    def _permitted(self, hook: str, task: Task, node: Node, candidates: Sequence[Task]) -> list[Task] | None:
        hooks, self._was_asked = self._cycle.hooks, True
        if hooks["protected"]:
            candidates = [victim for victim in candidates if not self._is_protected(victim)]
        victims, sparing = rules.victims(hooks[hook], task, tuple(candidates)) if candidates else ([], [])
        self._sparing.update(dict.fromkeys(sparing if hooks[hook] else [f"the lack of any plugin with {hook}"]))
        room = Resources.sum([node.future_idle, *(victim.request for victim in victims)])
        return victims if task.request.fits_in(room) else None

    def _is_protected(self, victim: Task) -> bool:
        refusal = rules.first_reason(self._cycle.hooks["protected"], victim)
        if refusal:
            self._sparing[str(refusal.plugin)] = None
        return refusal is not None

    def _among(self, tasks: Iterable[Task]) -> list[Task]:
        jobs = self._jobs
        return [task for task in tasks if task.job in jobs and task.status in EVICTABLE and task.preemptable]

    def _could_fit(self, request: Resources) -> Mask:
        table = self._table
        for row in table.changed_since(self._seen):
            held = Resources.sum([task.request for task in self._among(table.nodes[row].tasks)]).raw
            for name, column in self._evictable.items():
                column[row] = held[name]
        self._seen = len(table.changes)
        least = needs(request)
        if missing := [name for name, _ in least if name not in self._evictable]:
            self._count(missing)
        free = table.columns("future_idle")
        fits = np.ones(table.size, dtype=bool)
        for name, amount in least:
            fits &= free[name] + self._evictable[name] >= amount
        return fits

    def _count(self, resources: list[str]) -> None:
        placed = [
            (task.node.row, task.request.raw) for job in self._jobs for task in self._among(job.tasks) if task.node
        ]
        rows = np.array([row for row, _ in placed], dtype=np.intp)
        for name in resources:
            amounts = [raw[name] for _, raw in placed]
            self._evictable[name] = np.bincount(rows, amounts, self._table.size).astype(float)
