"""Which nodes look the same to a hook under a bare `@cached`."""

from __future__ import annotations

from collections.abc import Hashable

import numpy as np

from fumarole.engine.placement.paths import Paths
from fumarole.model.node_table import NodeTable, Rows
from fumarole.model.state import Ledger

_MOST_REMEMBERED = 20_000


class NodeClasses:
    """A number for each node, shared by all that agree on what the hook has read. It outlives cycles."""

    def __init__(self, table: NodeTable, paths: Paths) -> None:
        self._table, self.paths_known = table, paths.count
        self._readers = list(paths.changing.readers())
        self.move = bool(self._readers)
        self._reads_pods = "tasks" in paths.changing.children
        columns = [map(read, table.nodes) for read in paths.static.readers()]
        groups: dict[Hashable, int] = {}
        keys = zip(*columns, strict=True) if columns else [()] * table.size
        self._groups = [groups.setdefault(key, len(groups)) for key in keys]
        self._numbers: dict[Hashable, int] = {}
        self._by_ledger: dict[tuple[int, Ledger], int] = {}
        self._of = np.array([*map(self._number, range(table.size))] if self.move else self._groups, dtype=np.intp)
        self._seen = len(table.changes)

    @property
    def is_worn(self) -> bool:
        """Numbers are never given back, so a long run has to start afresh now and then."""
        return len(self._numbers) + len(self._by_ledger) > _MOST_REMEMBERED + 2 * self._table.size

    def current(self) -> Rows:
        table = self._table
        if self.move and self._seen != (now := len(table.changes)):
            for row in table.changed_since(self._seen):
                self._of[row] = self._number(row)
            self._seen = now
        return self._of

    def _number(self, row: int) -> int:
        node, group = self._table.nodes[row], self._groups[row]
        number = self._by_ledger.get((group, node.ledger))
        if number is None:
            key = (group, *[read(node) for read in self._readers])
            number = self._numbers.setdefault(key, len(self._numbers))
            if not self._reads_pods:
                self._by_ledger[group, node.ledger] = number
        return number
