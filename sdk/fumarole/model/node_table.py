"""The nodes as NumPy columns."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from operator import attrgetter, itemgetter
from typing import Any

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
        self._twins: _Twins | None = None
        self._labels: dict[str, NDArray[np.object_]] = {}
        self._domains: dict[str, Rows] = {}

    def cut_long_log(self) -> None:
        """Between two cycles."""
        if len(self.changes) > _MOST_CHANGES + 20 * self.size:
            self.changes, self.cuts, self._sums, self._twins = [], self.cuts + 1, {}, None

    def changed_since(self, seen: int) -> list[int]:
        rows = self.changes[seen:]
        return rows if len(rows) < 2 else list(set(rows))

    def columns(self, name: str) -> dict[str, Floats]:
        """One of the ledger's sums, in raw units: a read-only column for each resource."""
        matrix = self._sums.get(name)
        if matrix is None:
            matrix = self._sums[name] = _SumMatrix(self, name)
        elif matrix.seen != len(self.changes) and name != "allocatable":
            matrix.catch_up(self)
        return matrix

    def twins(self) -> Rows:
        """For each node, the row of the one node that stands for all with its ledger."""
        if self._twins is None:
            self._twins = _Twins(self)
        self._twins.catch_up(self)
        return self._twins.rows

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


class _SumMatrix(ReadOnlyDict[Floats]):
    """One of the ledger's sums: a read-only column for each resource, out of one matrix."""

    def __init__(self, table: NodeTable, name: str) -> None:
        self._table, self._raw = table, attrgetter(f"{name}.raw")
        self._lay_out(["cpu", "memory", *table.total])

    def __missing__(self, resource: str) -> Floats:
        """No node has it, but a pod may hold some all the same, as when a device plugin has gone."""
        self._lay_out([*self, resource])
        return self[resource]

    def _lay_out(self, resources: list[str]) -> None:
        table, resources = self._table, list(dict.fromkeys(resources))
        self._amounts, self._matrix = itemgetter(*resources), np.empty((len(resources), table.size))
        self._by_node = self._matrix.T
        self._write(table.nodes, slice(None))
        self.seen = len(table.changes)
        dict.update(self, zip(resources, _read_only(self._matrix.view()), strict=True))

    def catch_up(self, table: NodeTable) -> None:
        rows, self.seen = table.changed_since(self.seen), len(table.changes)
        if len(rows) <= FEW_ROWS:
            for row in rows:
                self._by_node[row] = self._amounts(self._raw(table.nodes[row].ledger))
        else:
            self._write([table.nodes[row] for row in rows], rows)

    def _write(self, nodes: list[Node], rows: list[int] | slice) -> None:
        distinct: dict[Ledger, int] = {}
        picks = [distinct.setdefault(node.ledger, len(distinct)) for node in nodes]
        if picks:
            self._matrix[:, rows] = np.array([self._amounts(self._raw(ledger)) for ledger in distinct]).T[:, picks]


class _Twins:
    def __init__(self, table: NodeTable) -> None:
        self._ledgers = [node.ledger for node in table.nodes]
        self._members: dict[Ledger, dict[int, None]] = {}
        for row, ledger in enumerate(self._ledgers):
            self._members.setdefault(ledger, {})[row] = None
        # The last stands for the rest, since ties go to the first.
        self.rows = np.array([next(reversed(self._members[ledger])) for ledger in self._ledgers], dtype=np.intp)
        self._seen = len(table.changes)

    def catch_up(self, table: NodeTable) -> None:
        for row in table.changed_since(self._seen):
            old, new = self._ledgers[row], table.nodes[row].ledger
            if new is old:
                continue
            left = self._members[old]
            del left[row]
            if not left:
                del self._members[old]
            elif self.rows[row] == row:
                self.rows[list(left)] = next(reversed(left))
            joined = self._members.setdefault(new, {})
            self.rows[row] = self.rows[next(reversed(joined))] if joined else row
            joined[row], self._ledgers[row] = None, new
        self._seen = len(table.changes)


def _objects(items: list[Any]) -> NDArray[np.object_]:
    return np.fromiter(items, dtype=object, count=len(items))


def _read_only(array: NDArray[Any]) -> NDArray[Any]:
    array.flags.writeable = False
    return array
