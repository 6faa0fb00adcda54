"""The caches that a cycle uses, and which of them serve a task."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from itertools import repeat
from operator import attrgetter, call
from typing import Any

import attrs
import numpy as np

from fumarole.engine.placement.board import Board, Room
from fumarole.engine.placement.columns import Column
from fumarole.engine.placement.lineup import Lineup
from fumarole.engine.placement.node_hooks import NodeHook
from fumarole.errors import FAULTS
from fumarole.model.node_table import NodeTable
from fumarole.model.nodes import Floats
from fumarole.model.pod_spec import PodSpec
from fumarole.model.state import Task

_MOST_BYTES = 64 * 2**20
_BYTES_BESIDE_ARRAY = 2_000
_MOST_LASTING = 256
_LASTING_NAME = attrgetter("lasting_name")


@attrs.frozen(eq=False, repr=False)
class PlanColumns:
    """The columns that matter to a shape. Tasks that differ only in their request share them."""

    static_scores: Floats | None
    static_total: Floats | None
    """The static scores, with -inf where a static check refuses."""
    moving: list[Column]
    """The hooks that read the whole node."""
    normalizing: list[Column]


@attrs.define(eq=False, repr=False)
class Plan:
    """All that is cached for tasks of one shape."""

    key: tuple[Any, ...]
    """The request, and the value of each `by`."""
    columns: PlanColumns
    boards: dict[tuple[Room, bool], Board]


class Plans:
    def __init__(
        self,
        table: NodeTable,
        hooks: Sequence[NodeHook],
        lineup: Lineup,
        *,
        exact: bool,
        lasting: dict[Hashable, Any] | None,
    ) -> None:
        """Unless `exact`, a static score that is the same on every node is left out: it cannot change a choice.

        Without `lasting`, nothing is reused at all.
        """
        self._table, self._hooks, self._lineup, self._exact, self._lasting = table, hooks, lineup, exact, lasting
        self._shapers = [by for at in lineup.shapers if (by := hooks[at].by)]
        self._most_entries = max(256, _MOST_BYTES // (8 * table.size + _BYTES_BESIDE_ARRAY))
        self._room_to_keep = _MOST_LASTING
        self._plans: dict[Hashable, Plan] = {}
        self._latest: dict[PodSpec, tuple[Hashable, Plan]] = {}
        """Pods of one spec mostly have the very same shapes, which are quicker to compare than to hash."""
        self._shared: dict[Hashable, PlanColumns] = {}
        self._boards: dict[Hashable, Board] = {}
        self._columns: dict[tuple[int, Hashable], Column] = {}
        self._flat: dict[Column, bool] = {}

    def of(self, task: Task) -> Plan:
        try:
            key = (task.request, *map(call, self._shapers, repeat(task)))
            if (latest := self._latest.get(task.spec)) and latest[0] == key:
                return latest[1]
            plan = self._plans.get(key)
        except FAULTS:
            # Going through them one by one finds whose `by` is at fault.
            for form in (form for hook in self._hooks for form in (hook.scalar, hook.batch) if form and form.by):
                form.shape_of(task)
            raise
        if self._lasting is None or plan is None:
            entries = len(self._plans) + len(self._boards) + len(self._columns)
            if self._lasting is None or entries > self._most_entries:
                for cache in (self._plans, self._latest, self._shared, self._boards, self._columns, self._flat):
                    cache.clear()
            plan = self._plans[key] = Plan(key, self._columns_for(key), {})
        else:
            self._latest[task.spec] = key, plan
        return plan

    def column(self, at: int, key: tuple[Any, ...]) -> Column:
        """That of the hook at this place in the lineup."""
        shape = key[self._lineup.slots[at]]
        column = self._columns.get((at, shape))
        if column is None:
            hook = self._hooks[at]
            name = (hook.lasting_name, shape) if hook.lasting_name and hook.reads == "static" else None
            column = self._columns[at, shape] = Column(self._table, hook, shape, self._recall(name))
            self._keep(name, column.answers)
        return column

    def board(self, plan: Plan, room: Room, checked: bool) -> Board:
        board = plan.boards.get((room, checked))
        if board is None:
            lineup, key = self._lineup, plan.key
            places = lineup.on_boards if checked else lineup.scores_on_boards
            shapes = [key[lineup.slots[at]] for at in places]
            name = (lineup, room, len(places), key[0], *shapes)
            board = self._boards.get(name)
            if board is None:
                hooks = [self._hooks[at] for at in places]
                lasting_name = name if all(map(_LASTING_NAME, hooks)) else None
                earlier = self._recall(lasting_name)
                board = self._boards[name] = Board(self._table, key[0], room, hooks, shapes, earlier)
                if earlier is None:
                    self._keep(lasting_name, board.scores)
            plan.boards[room, checked] = board
        return board

    def _recall(self, name: Hashable | None) -> Any:
        return self._lasting.get(name) if self._lasting and name else None

    def _keep(self, name: Hashable | None, answers: object) -> None:
        if self._lasting is not None and name is not None and self._room_to_keep:
            # A cycle of all-new shapes would only fill and empty it, again and again.
            self._room_to_keep -= 1
            if len(self._lasting) >= _MOST_LASTING:
                self._lasting.clear()
            self._lasting[name] = answers

    def _columns_for(self, key: tuple[Any, ...]) -> PlanColumns:
        shapes = tuple([key[slot] for slot in self._lineup.column_slots])
        shared = self._shared.get(shapes)
        if shared is None:
            shared = self._shared[shapes] = self._gather(key)
        return shared

    def _gather(self, key: tuple[Any, ...]) -> PlanColumns:
        """A lasting column that is of no concern to a shape never will be, so later cycles do not even recall it."""
        lineup = self._lineup
        name = (lineup, self._exact, *[key[slot] for slot in lineup.lasting_slots])
        places = self._recall(name)
        if places is None:
            idle = [at for at in lineup.lasting_columns if self._is_idle(self.column(at, key))]
            self._keep(name, places := [at for at in lineup.in_columns if at not in idle])
        checks, scores, moving, normalizing = [], [], [], []
        for at in places:
            column = self.column(at, key)
            if self._is_idle(column):
                continue
            hook = column.hook
            if hook.normalizes:
                normalizing.append(column)
            elif column.moves:
                moving.append(column)
            elif hook.is_check:
                checks.append(column.values)
            else:
                scores.append(column.values)
        static_scores = summed(scores)
        return PlanColumns(static_scores, summed([static_scores, *checks]), moving, normalizing)

    def _is_idle(self, column: Column) -> bool:
        return not column.moves and (column.values is None or self._is_flat(column))

    def _is_flat(self, column: Column) -> bool:
        if self._exact or column.hook.is_check or column.values is None:
            return False
        if column not in self._flat:
            self._flat[column] = not np.count_nonzero(column.values != column.values[0])
        return self._flat[column]


def summed(parts: Iterable[Floats | None]) -> Floats | None:
    total = None
    for part in parts:
        if part is not None:
            total = part if total is None else total + part
    return total
