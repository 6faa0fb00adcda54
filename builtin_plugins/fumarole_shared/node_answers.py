"""For a check whose answer on one node can change when a pod is placed on another."""

from collections.abc import Callable, Hashable, Iterable
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from fumarole import Mask, Nodes
from fumarole_shared.alike import Alike

_Shape = TypeVar("_Shape", bound=Hashable)
_Problem = TypeVar("_Problem", bound=Hashable)
_UNKNOWN, _FINE = -1, 0
_MOST_SHAPES = 1024
_MOST_FORGOTTEN_FOR_A_NODE = 16
_FEW = 8


class NodeAnswers(Generic[_Shape, _Problem]):
    """Keeps what `ask` says of each shape and node's row, until told to forget that node."""

    def __init__(self, likenesses: Iterable[Hashable], ask: Callable[[_Shape, int], _Problem | None]) -> None:
        """Of nodes with the same likeness only the first is asked about, so they must be forgotten together."""
        firsts: dict[Hashable, int] = {}
        self._first_alike = np.array([firsts.setdefault(one, row) for row, one in enumerate(likenesses)], np.intp)
        self._size, self._ask = len(self._first_alike), ask
        self._answers: dict[_Shape, tuple[NDArray[np.int32], int]] = {}
        self._forgotten: list[int] = []
        self._problems: list[_Problem | None] = [None]
        self._numbers: dict[_Problem | None, int] = {None: _FINE}

    def forget(self, rows: Iterable[int]) -> None:
        self._forgotten += rows
        if len(self._forgotten) > _MOST_FORGOTTEN_FOR_A_NODE * self._size:
            self._answers, self._forgotten = {}, []

    def problems(
        self, shape: _Shape, nodes: Nodes, alike: Callable[[_Shape], Alike] | None = None
    ) -> dict[_Problem, Mask]:
        """For each problem, those of `nodes` that have it.

        `alike` tells which nodes a shape cannot tell apart as they stand now. That pays from the second shape on.
        """
        if len(self._answers) > _MOST_SHAPES:
            del self._answers[next(iter(self._answers))]
        answers, seen = self._answers.get(shape) or (np.full(self._size, _UNKNOWN, np.int32), len(self._forgotten))
        self._answers[shape] = answers, len(self._forgotten)
        answers[self._forgotten[seen:]] = _UNKNOWN
        rows = self._first_alike[nodes.rows]
        is_due = np.zeros(self._size, dtype=bool)
        is_due[rows[answers[rows] == _UNKNOWN]] = True
        due = is_due.nonzero()[0]
        if alike and len(due) > _FEW and len(self._answers) > 1:
            examples, places = alike(shape).among(due)
            answers[due] = np.array([self._number(self._ask(shape, row)) for row in examples])[places]
        else:
            answers[due] = [self._number(self._ask(shape, row)) for row in due.tolist()]
        found = answers[rows]
        present = np.bincount(found).nonzero()[0].tolist()
        return {problem: found == number for number in present if (problem := self._problems[number]) is not None}

    def _number(self, problem: _Problem | None) -> int:
        if problem not in self._numbers:
            self._numbers[problem] = len(self._problems)
            self._problems.append(problem)
        return self._numbers[problem]
