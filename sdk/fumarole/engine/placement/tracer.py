"""Reuses the answers of a hook under a bare `@cached`, for all tasks and nodes that agree on what it has read."""

from __future__ import annotations

import math
from collections.abc import Hashable

import numpy as np

from fumarole.answers import NoRoom
from fumarole.engine.placement.node_classes import NodeClasses
from fumarole.engine.placement.node_hooks import NodeHook
from fumarole.engine.placement.paths import Paths, Reader
from fumarole.engine.placement.views import Footsteps
from fumarole.errors import FAULTS
from fumarole.model.node_table import NodeTable
from fumarole.model.state import Task

_MOST_BYTES = 16 * 2**20
_MOST_LOOKUPS = 64
_FREE_CALLS = 32
_PLAIN_CALLS_FOR_ONE = 10
"""About what a call through views costs."""

_Answer = tuple[float, bool, str | None]


class Learnt:
    """What is known of a hook on one table. It holds no answers, so it is true in every cycle."""

    def __init__(self, table: NodeTable) -> None:
        self.paths = Paths()
        self.classes = NodeClasses(table, self.paths)


class TracedColumn:
    """The answers for one shape of task, laid out as a `Column` has them."""

    __slots__ = ("by_class", "final", "matters", "reasons", "seen", "values")

    def __init__(self, size: int, is_check: bool) -> None:
        self.values = np.empty(size)
        self.final, self.reasons = np.empty(size * is_check, dtype=bool), np.empty(size * is_check, dtype=object)
        self.by_class: dict[int, _Answer] = {}
        self.seen: int | None = None
        self.matters = False
        """Whether any answer so far was a refusal, or a score other than 0."""


class _PathsGrewError(Exception):
    """A call has read something new, so the tasks and nodes that it was to stand for may differ after all."""


class Tracer:
    def __init__(self, hook: NodeHook, table: NodeTable, learnt: Learnt, free_calls: int = _FREE_CALLS) -> None:
        self._hook, self._table, self._learnt, self._paths = hook, table, learnt, learnt.paths
        self._classes: NodeClasses | None = None
        self._readers: list[Reader] = []
        self._columns: dict[Hashable, TracedColumn] = {}
        self._calls_left: float = free_calls
        """Calls through views may cost as much as the plain calls that they spare, but no more."""

    def for_next_cycle(self) -> Tracer:
        """A hook whose answers could not be reused gets another chance."""
        return Tracer(self._hook, self._table, self._learnt if self._paths.suffice else Learnt(self._table))

    def column(self, task: Task) -> TracedColumn | None:
        """None if the hook has to be asked as a plain one. That is also how a fault comes to light, in its turn."""
        paths = self._paths
        self._calls_left += self._table.size / _PLAIN_CALLS_FOR_ONE
        # A task that has a node is among that node's pods, which no path tells.
        while paths.suffice and task.node is None:
            try:
                return self._current(task)
            except _PathsGrewError:
                continue
            except FAULTS:
                paths.suffice = False
        return None

    def _current(self, task: Task) -> TracedColumn | None:
        classes, table = self._classes, self._table
        if classes is None or classes.paths_known != self._paths.count:
            classes = self._start_over()
        shape = tuple([read(task) for read in self._readers])
        column = self._columns.get(shape)
        if column is None:
            if len(self._columns) * (17 * table.size + 1_000) > _MOST_BYTES:
                self._columns.clear()
            column = self._columns[shape] = TracedColumn(table.size, self._hook.is_check)
        seen, now = column.seen, len(table.changes)
        if seen is None or (classes.move and now - seen > _MOST_LOOKUPS):
            if not self._fill(column, task, classes):
                return None
        elif classes.move and seen != now:
            numbers, known, is_check = classes.current(), column.by_class, self._hook.is_check
            for row in table.changes[seen:]:
                number = numbers.item(row)
                answer = known.get(number) or self._ask(column, task, number, row)
                if is_check:
                    column.values[row], column.final[row], column.reasons[row] = answer
                else:
                    column.values[row] = answer[0]
        column.seen = now
        return column

    def _start_over(self) -> NodeClasses:
        learnt, paths = self._learnt, self._paths
        if learnt.classes.paths_known != paths.count or learnt.classes.is_worn:
            learnt.classes = NodeClasses(self._table, paths)
        self._classes, self._readers, self._columns = learnt.classes, list(paths.task.readers()), {}
        return learnt.classes

    def _fill(self, column: TracedColumn, task: Task, classes: NodeClasses) -> bool:
        """Returns False, and does nothing, if that would take too many calls."""
        numbers, known = classes.current(), column.by_class
        members = np.full(numbers.max() + 1, -1)
        members[numbers] = self._table.all_rows
        present = (members >= 0).nonzero()[0]
        if len(present) - len(known) > self._calls_left:
            return False
        asked = zip(present.tolist(), members[present].tolist(), strict=True)
        answers = [known.get(number) or self._ask(column, task, number, row) for number, row in asked]
        members[present] = self._table.all_rows[: len(present)]
        places = members[numbers]
        arrays = (column.values, column.final, column.reasons) if self._hook.is_check else (column.values,)
        for array, parts in zip(arrays, zip(*answers, strict=True), strict=False):
            np.fromiter(parts, dtype=array.dtype, count=len(parts)).take(places, out=array, mode="wrap")
        return True

    def _ask(self, column: TracedColumn, task: Task, number: int, row: int) -> _Answer:
        hook, paths, node = self._hook, self._paths, self._table.nodes[row]
        count = paths.count
        said = Footsteps(paths).call(hook.either.call, task, node)
        self._calls_left -= 1
        if paths.count != count or not paths.suffice:
            raise _PathsGrewError
        answer: _Answer
        if not hook.is_check:
            answer = hook.number(said, task, node), False, None
        elif said is None:
            answer = 0.0, False, None
        else:
            hook.either.refusal(said)
            answer = -math.inf, not isinstance(said, NoRoom), said
        column.by_class[number] = answer
        column.matters = column.matters or answer[0] != 0
        return answer
