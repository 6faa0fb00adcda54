"""A set of nodes, both as objects and as columns."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import reduce
from typing import Any, overload

import attrs
import numpy as np
from numpy.typing import NDArray

from fumarole.model.node_table import DistinctLedgers, Floats, Mask, NodeTable, Rows
from fumarole.model.resources import EPSILON, Resources, raw_per_unit
from fumarole.model.state import Node

__all__ = ["Floats", "Mask", "Nodes", "Rows"]

_SUBSETS = (np.ndarray, slice)


class Columns:
    """An amount of each resource on each node: `columns["cpu"]` in cores, `columns.raw["cpu"]` in millicores."""

    __slots__ = ("raw",)

    def __init__(self, raw: dict[str, Floats] | _Picked) -> None:
        self.raw = raw

    def __getitem__(self, resource: str) -> Floats:
        return self.raw[resource] / raw_per_unit(resource)

    def slots(self, request: Resources) -> Floats:
        """How many pods with this request each node's amounts would hold: `nodes.idle.slots(task.request)`."""
        each = [(self.raw[name] + EPSILON) / amount for name, amount in request.raw.items() if amount]
        if not each:
            return np.full(len(self.raw["cpu"]), np.inf)
        slots: Floats = np.floor(np.maximum(reduce(np.minimum, each), 0.0))
        return slots


class _Picked:
    __slots__ = ("_columns", "_rows")

    def __init__(self, columns: dict[str, Floats], rows: Rows | slice) -> None:
        self._columns, self._rows = columns, rows

    def __getitem__(self, resource: str) -> Floats:
        column, rows = self._columns[resource], self._rows
        return column[rows] if isinstance(rows, slice) else column.take(rows)


class _Sum:
    """One of the sums of `Ledger`, as columns."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, nodes: Nodes, owner: type) -> Columns:
        if nodes is None:
            return self
        if nodes._reads == "static" and self._name != "allocatable":
            raise AttributeError(f'a hook with reads="static" cannot see {self._name}; declare reads="resources"')
        return Columns(nodes._raw(self._name))


class Nodes:
    """Nodes in order of name. Iterate over them, or read a column: `nodes.idle["cpu"]`, `nodes.label("zone")`.

    Index with a position or name for one node, and with a boolean array for a subset. Arrays must not be written to.
    """

    __slots__ = ("_listed", "_reads", "_rows", "_scores", "_table")

    def __init__(self, table: NodeTable, rows: Rows | None, reads: str = "node", scores: Floats | None = None) -> None:
        self._table, self._rows, self._reads, self._scores = table, rows, reads, scores
        self._listed: list[Node] | None = None

    @property
    def rows(self) -> Rows:
        """Each node's place in `session.nodes`: the index into an array that covers the whole cluster."""
        if self._rows is None:
            # Most hooks find a task irrelevant without a look at its candidates, so those are listed on demand.
            assert self._scores is not None
            self._rows = (self._scores > -np.inf).nonzero()[0]
        return self._rows

    allocatable = _Sum()
    used = _Sum()
    releasing = _Sum()
    pipelined = _Sum()
    requested = _Sum()
    nominal = _Sum()
    idle = _Sum()
    future_idle = _Sum()
    available = _Sum()

    def label(self, key: str) -> NDArray[np.object_]:
        """Each node's value of a label, or None. `nodes.label("spot") == "true"` is a boolean array."""
        return self._identifying(self._table.label(key))

    def domains(self, key: str) -> Rows:
        """A label's values as numbers from 0 that hold across the cluster; -1 for a node without the label."""
        return self._identifying(self._table.domains(key))

    def group_by(self, key: str) -> dict[str, Nodes]:
        """The nodes that have each value of a label."""
        groups: dict[str, list[int]] = {}
        for value, row in zip(self.label(key).tolist(), self.rows.tolist(), strict=True):
            if value is not None:
                groups.setdefault(value, []).append(row)
        return {value: Nodes(self._table, np.array(rows), self._reads) for value, rows in groups.items()}

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[Node]:
        # Whole nodes can be listed once: a ledger is replaced, but its node stays.
        if self._listed is None or self._reads != "node":
            self._listed = self._views(self.rows)
        return iter(self._listed)

    def __contains__(self, node: Node | str) -> bool:
        found = self._table.by_name.get(node if isinstance(node, str) else node.name)
        return found is not None and (self.rows is self._table.all_rows or found.row in self.rows)

    @overload
    def __getitem__(self, index: int | np.integer | str) -> Node: ...
    @overload
    def __getitem__(self, index: Mask | slice) -> Nodes: ...
    def __getitem__(self, index: int | np.integer | str | Mask | slice) -> Node | Nodes:
        if isinstance(index, _SUBSETS):
            return Nodes(self._table, self.rows[index], self._reads)
        if isinstance(index, str) and index not in self:
            raise KeyError(index)
        row = self._table.by_name[index].row if isinstance(index, str) else self.rows[index]
        node: Node = self._views(np.array([row]))[0]
        return node

    def __repr__(self) -> str:
        return f"<{len(self)} nodes>"

    def _raw(self, name: str) -> dict[str, Floats] | _Picked:
        columns, rows = self._table.columns(name), self.rows
        return columns if rows is self._table.all_rows else _Picked(columns, rows)

    def _views(self, rows: Rows) -> list[Any]:
        """As much of each node as the hook declared that it reads."""
        nodes: list[Node] = self._table.nodes if rows is self._table.all_rows else self._table.objects[rows].tolist()
        if self._reads == "node":
            return nodes
        return [node.static for node in nodes] if self._reads == "static" else [node.ledger for node in nodes]

    def _identifying(self, column: NDArray[Any]) -> NDArray[Any]:
        if self._reads == "resources":
            raise AttributeError('a hook with reads="resources" cannot see labels; declare reads="node"')
        return column if self.rows is self._table.all_rows else column.take(self.rows)


class Examples(Nodes):
    """One node for each of some distinct ledgers, in the order of their places."""

    __slots__ = ("_distinct", "_places")

    def __init__(self, distinct: DistinctLedgers, places: Rows | slice) -> None:
        super().__init__(distinct.table, distinct.examples[places], "resources")
        self._distinct, self._places = distinct, places

    def _raw(self, name: str) -> _Picked:
        return _Picked(self._distinct.columns(name), self._places)


@attrs.frozen
class Domain:
    """Nodes that lie close together, such as those of a HyperNode. Domains are told apart by name."""

    name: str
    nodes: Nodes = attrs.field(eq=False, repr=False)
    refusal: str | None = attrs.field(default=None, eq=False, kw_only=True)
    """Why it is not worth a try. It is then only shown in explanations."""


def mask_of(table: NodeTable, nodes: Iterable[Node]) -> Mask:
    mask = np.zeros(table.size, dtype=bool)
    mask[nodes.rows if isinstance(nodes, Nodes) else [node.row for node in nodes]] = True
    return mask
