"""The nodes as NumPy columns."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from operator import attrgetter, itemgetter
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from fumarole.model.read_only import ReadOnlyDict
from fumarole.model.resources import Resources
from fumarole.model.state import Ledger, Node

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Rows = NDArray[np.intp]

FEW_ROWS = 8
"""Up to here a loop beats NumPy, whose cost for each call dominates on a few rows."""
_ALLOCATABLE = attrgetter("allocatable")
_MOST_CHANGES = 50_000
_PLACES_THAT_PAY_FOR_A_SWAP, _PLACES_THAT_PAY_FOR_A_ROW = 1024, 16


class NodeTable:
    """One row for each node, by name. Changes are only logged, and written to the columns when those are read."""

    def __init__(self, nodes: Iterable[Node]) -> None:
        self.nodes = sorted(nodes, key=attrgetter("name"))
        for row, node in enumerate(self.nodes):
            node.row = row
        self.size = len(self.nodes)
        self.by_name = {node.name: node for node in self.nodes}
        self.all_rows = _read_only(np.arange(self.size))
        self.changes: list[int] = []
        """The row of every change. A cache remembers how far it has read."""
        self.cuts = 0
        """How often that log has begun anew, after which such a cache has to as well."""
        self.total = Resources.sum(size * count for size, count in Counter(map(_ALLOCATABLE, self.nodes)).items())
        self._sums: dict[str, _SumMatrix] = {}
        self._distinct: DistinctLedgers | None = None
        self._labels: dict[str, NDArray[np.object_]] = {}
        self._domains: dict[str, Rows] = {}

    def cut_long_log(self) -> None:
        """Between two cycles."""
        if len(self.changes) > _MOST_CHANGES + 20 * self.size:
            self.changes, self.cuts, self._sums, self._distinct = [], self.cuts + 1, {}, None

    def changed_since(self, seen: int) -> list[int]:
        rows = self.changes[seen:]
        return rows if len(rows) < 2 else list(set(rows))

    def columns(self, name: str) -> dict[str, Floats]:
        """One of the ledger's sums, in raw units: a read-only column for each resource."""
        matrix = self._sums.get(name)
        if matrix is None:
            matrix = self._sums[name] = _SumMatrix(self, name, self.nodes)
        elif matrix.seen != len(self.changes) and name != "allocatable":
            matrix.rewrite(self.changed_since(matrix.seen))
            matrix.seen = len(self.changes)
        return matrix

    def distinct(self) -> DistinctLedgers:
        """It holds until the next change."""
        if self._distinct is None:
            self._distinct = DistinctLedgers(self)
        self._distinct.catch_up()
        return self._distinct

    def label(self, key: str) -> NDArray[np.object_]:
        if key not in self._labels:
            self._labels[key] = _read_only(_objects([node.labels.get(key) for node in self.nodes]))
        return self._labels[key]

    def domains(self, key: str) -> Rows:
        if key not in self._domains:
            numbers: dict[str | None, int] = {None: -1}
            column = [numbers.setdefault(node.labels.get(key), len(numbers) - 1) for node in self.nodes]
            self._domains[key] = _read_only(np.array(column, dtype=np.intp))
        return self._domains[key]

    @cached_property
    def objects(self) -> NDArray[np.object_]:
        return _objects(self.nodes)


@attrs.define(eq=False, repr=False)
class _Twins:
    """The nodes that share a ledger."""

    ledger: Ledger
    place: int
    rows: dict[int, None]


class DistinctLedgers:
    """Each ledger that some node has, once. Their *places* have no gaps, so their columns are read without a copy."""

    def __init__(self, table: NodeTable) -> None:
        self.table, self._seen = table, len(table.changes)
        self.places = np.empty(table.size, dtype=np.intp)
        """That of each node's ledger."""
        self.examples = np.empty(table.size + 1, dtype=np.intp)
        """For each place, the row of one node. One is to spare, since a node joins its new twins before it leaves."""
        self._by_place: list[_Twins] = []
        self._by_ledger: dict[Ledger, _Twins] = {}
        self._sums: dict[str, _SumMatrix] = {}
        self._stale: set[int] = set()
        self.places[:] = [self._join(row, node.ledger) for row, node in enumerate(table.nodes)]
        self.size = len(self._by_place)

    def columns(self, name: str) -> dict[str, Floats]:
        """As those of the table, but by place. What lies beyond the last place means nothing."""
        if name not in self._sums:
            self._sums[name] = _SumMatrix(self.table, name, self._by_place)
        return self._sums[name]

    def catch_up(self) -> None:
        table = self.table
        for row in table.changed_since(self._seen):
            left, ledger = self._by_place[self.places.item(row)], table.nodes[row].ledger
            if ledger is not left.ledger:
                self.places[row] = self._join(row, ledger)
                self._leave(row, left)
        self._seen, self.size = len(table.changes), len(self._by_place)
        if self._stale:
            stale = [place for place in self._stale if place < self.size]
            self._stale.clear()
            for matrix in self._sums.values():
                matrix.rewrite(stale)

    def move_forward(self, wanted: Mask) -> None:
        """Swap a few of the wanted ledgers with others that stand before them, and mark their new places in `wanted`.

        The ledgers without room are mostly those of last time. Once they stand last, no column needs to be copied.
        """
        most, count = self.size // _PLACES_THAT_PAY_FOR_A_SWAP, np.count_nonzero(wanted)
        if not (most and len(behind := count + wanted[count:].nonzero()[0][:most])):
            return
        for late, early in zip(behind.tolist(), (~wanted).nonzero()[0][: len(behind)].tolist(), strict=True):
            one, other = self._by_place[late], self._by_place[early]
            if len(one.rows) + len(other.rows) <= self.size // _PLACES_THAT_PAY_FOR_A_ROW:
                self._put(one, early)
                self._put(other, late)
                wanted[early], wanted[late] = True, False
        self.catch_up()

    def _put(self, twins: _Twins, place: int) -> None:
        self._by_place[place], twins.place = twins, place
        for row in twins.rows:
            self.places[row] = place
        self.examples[place] = row
        self._stale.add(place)

    def _join(self, row: int, ledger: Ledger) -> int:
        twins = self._by_ledger.get(ledger)
        if twins is None:
            twins = self._by_ledger[ledger] = _Twins(ledger, len(self._by_place), {})
            self._by_place.append(twins)
            self.examples[twins.place] = row
            self._stale.add(twins.place)
        twins.rows[row] = None
        return twins.place

    def _leave(self, row: int, twins: _Twins) -> None:
        del twins.rows[row]
        place = twins.place
        if twins.rows:
            if self.examples.item(place) == row:
                # The last is the least likely to leave next, since ties go to the first.
                self.examples[place] = next(reversed(twins.rows))
            return
        del self._by_ledger[twins.ledger]
        if (last := self._by_place.pop()) is not twins:
            self._put(last, place)


class _SumMatrix(ReadOnlyDict[Floats]):
    """One of the ledger's sums: a read-only column for each resource, out of one matrix."""

    def __init__(self, table: NodeTable, name: str, owners: Sequence[Node | _Twins]) -> None:
        self._owners, self._size, self._raw = owners, table.size, attrgetter(f"{name}.raw")
        self.seen = len(table.changes)
        self._lay_out(["cpu", "memory", *table.total])

    def __missing__(self, resource: str) -> Floats:
        """No node has it, but a pod may hold some all the same, as when a device plugin has gone."""
        self._lay_out([*self, resource])
        return self[resource]

    def _lay_out(self, resources: list[str]) -> None:
        resources = list(dict.fromkeys(resources))
        self._amounts, self._matrix = itemgetter(*resources), np.empty((len(resources), self._size))
        self._by_owner = self._matrix.T
        self._write(self._owners, slice(len(self._owners)))
        dict.update(self, zip(resources, _read_only(self._matrix.view()), strict=True))

    def rewrite(self, rows: list[int]) -> None:
        if len(rows) <= FEW_ROWS:
            for row in rows:
                self._by_owner[row] = self._amounts(self._raw(self._owners[row].ledger))
        else:
            self._write([self._owners[row] for row in rows], rows)

    def _write(self, owners: Sequence[Node | _Twins], rows: list[int] | slice) -> None:
        distinct: dict[Ledger, int] = {}
        picks = [distinct.setdefault(owner.ledger, len(distinct)) for owner in owners]
        if picks:
            self._matrix[:, rows] = np.array([self._amounts(self._raw(ledger)) for ledger in distinct]).T[:, picks]


def _objects(items: list[Any]) -> NDArray[np.object_]:
    return np.fromiter(items, dtype=object, count=len(items))


def _read_only(array: NDArray[Any]) -> NDArray[Any]:
    array.flags.writeable = False
    return array
