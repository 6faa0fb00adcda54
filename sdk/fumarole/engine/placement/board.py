"""For one shape of task: the fit, and all checks and scores that read only resources, as one array."""

from __future__ import annotations

import math
from collections.abc import Sequence
from operator import attrgetter
from typing import Literal

import numpy as np

from fumarole.engine.placement.node_hooks import NodeHook
from fumarole.errors import FAULTS
from fumarole.model.node_table import FEW_ROWS, DistinctLedgers, NodeTable
from fumarole.model.nodes import Examples, Floats, Mask, Nodes
from fumarole.model.resources import EPSILON, Resources
from fumarole.model.state import Ledger

Room = Literal["available", "future_idle"] | None
"""The sum of a node's ledger that a request must fit in, if any."""

_MOST_LOOKUPS = 128
_MOST_REMEMBERED = 2_000
_REFUSED = -math.inf


def needs(request: Resources) -> list[tuple[str, float]]:
    """The least that a node must have free of each resource, for `Resources.fits_in` to hold."""
    return [(name, amount - EPSILON) for name, amount in ({"cpu": 0.0, "memory": 0.0} | request.raw).items()]


def fitting(table: NodeTable | DistinctLedgers, request: Resources, room: str) -> Mask:
    free, size = table.columns(room), table.size
    (name, least), *others = needs(request)
    fits = free[name][:size] >= least
    for name, least in others:
        fits &= free[name][:size] >= least
    return fits


class Board:
    """A placement changes one node, so only the nodes that changed since the last look are scored again."""

    def __init__(
        self, table: NodeTable, request: Resources, room: Room, hooks: Sequence[NodeHook], shapes: Sequence[object]
    ) -> None:
        self._table, self._request, self._room = table, request, room
        self._most_lookups = _MOST_LOOKUPS + table.size // 20
        self._free = attrgetter(room) if room else None
        self._checks: list[tuple[NodeHook, object]] = []
        self._scores: list[tuple[NodeHook, object]] = []
        self._has_scalar_forms = True
        for hook, shape in zip(hooks, shapes, strict=True):
            (self._checks if hook.is_check else self._scores).append((hook, shape))
            self._has_scalar_forms &= hook.scalar is not None
        self._values = np.empty(table.size)
        self._by_ledger: dict[Ledger, float] = {}
        self._seen = len(table.changes)
        self._score_all()

    def current(self) -> Floats:
        """Each node's score, or -inf where the task cannot go."""
        changes = self._table.changes
        seen, self._seen = self._seen, len(changes)
        behind = self._seen - seen
        if behind == 1 and (score := self._by_ledger.get(self._table.nodes[changes[seen]].ledger)) is not None:
            self._values[changes[seen]] = score
        elif behind:
            # Any more than this would only be counted.
            self._catch_up(changes[seen : seen + self._most_lookups + 1])
        return self._values

    def _catch_up(self, rows: list[int]) -> None:
        if len(rows) > self._most_lookups:
            self._score_all()
            return
        nodes, values, known = self._table.nodes, self._values, self._by_ledger
        unknown = set()
        for row in set(rows):
            score = known.get(nodes[row].ledger)
            if score is None:
                unknown.add(row)
            else:
                values[row] = score
        if unknown:
            self._learn(unknown)

    def _learn(self, rows: set[int]) -> None:
        nodes, values, known = self._table.nodes, self._values, self._by_ledger
        if len(known) > _MOST_REMEMBERED:
            known.clear()
        if self._has_scalar_forms and len(rows) <= FEW_ROWS:
            for row in rows:
                ledger = nodes[row].ledger
                values[row] = known[ledger] = self._score_one(ledger)
        else:
            listed = list(rows)
            scores = self._score_some(listed).tolist()
            known.update(zip([nodes[row].ledger for row in listed], scores, strict=True))

    def _score_one(self, ledger: Ledger) -> float:
        if self._free and not self._request.fits_in(self._free(ledger)):
            return _REFUSED
        for hook, shape in self._checks:
            assert hook.scalar
            if (reason := hook.scalar.ask(shape, ledger)) is not None:
                hook.scalar.refusal(reason)
                return _REFUSED
        total = 0.0
        for hook, shape in self._scores:
            assert hook.scalar
            try:
                score = hook.scalar.call(shape, ledger)
            except FAULTS as error:
                raise hook.scalar.raised(error) from error
            total += score if type(score) is float and score - score == 0 else hook.number(score, shape, ledger)
        return total

    def _score_all(self) -> None:
        distinct = self._table.distinct()
        distinct.move_forward(wanted := self._fitting(distinct))
        # No place is out of bounds, and this mode spares both the check and a buffer.
        self._by_place(distinct, wanted).take(distinct.places, out=self._values, mode="wrap")

    def _score_some(self, listed: list[int]) -> Floats:
        distinct, rows = self._table.distinct(), np.array(listed)
        places, wanted = distinct.places.take(rows), np.zeros(distinct.size, dtype=bool)
        wanted[places] = True
        self._values[rows] = scores = self._by_place(distinct, wanted & self._fitting(distinct)).take(places)
        return scores

    def _fitting(self, distinct: DistinctLedgers) -> Mask:
        return fitting(distinct, self._request, self._room) if self._room else np.ones(distinct.size, dtype=bool)

    def _by_place(self, distinct: DistinctLedgers, wanted: Mask) -> Floats:
        """The score of each ledger that is wanted, and -inf for the others, on which a hook might divide by 0."""
        count = np.count_nonzero(wanted)
        if count and count == distinct.size:
            return self._total(Examples(distinct, slice(count)))
        scores = np.empty(distinct.size)
        scores.fill(_REFUSED)
        if count:
            places = wanted.nonzero()[0] if np.count_nonzero(wanted[count:]) else slice(count)
            scores[places] = self._total(Examples(distinct, places))
        return scores

    def _total(self, nodes: Nodes) -> Floats:
        total = np.zeros(len(nodes))
        for hook, shape in self._scores:
            if (answer := hook.ask(shape, nodes)) is not None:
                total += hook.as_scores(answer, shape, nodes)
        for hook, shape in self._checks:
            if (answer := hook.ask(shape, nodes)) is not None:
                total[hook.as_refused(answer, shape, nodes).mask] = _REFUSED
        return total
