"""A node check or score in its scalar and batch forms, behind one door."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Mapping
from itertools import repeat
from numbers import Real
from types import NoneType
from typing import Any, NamedTuple

import attrs
import numpy as np
from numpy.typing import NDArray

from fumarole.answers import NoRoom, Reason
from fumarole.engine.hooks import Hook
from fumarole.errors import FAULTS, PluginError
from fumarole.model.nodes import Floats, Mask, Nodes
from fumarole.model.state import Task

_MAPPINGS = (dict, Mapping)  # A dict is recognised much sooner by its own class.


class Details(NamedTuple):
    reasons: NDArray[np.object_]
    final: Mask
    """Where no eviction could help."""


class _Numbered(NamedTuple):
    by_number: Details
    """The last is for nodes that pass."""
    numbers: NDArray[np.signedinteger[Any]]

    def copy(self) -> _Numbered:
        return _Numbered(self.by_number, self.numbers.copy())


_Answer = Mapping[str, Mask] | NDArray[np.object_] | _Numbered


@attrs.define(eq=False, repr=False)
class Refused:
    """A check's answers on some nodes."""

    mask: Mask
    _answer: _Answer
    _details: Details | None = None

    def kept(self) -> Refused:
        """The same, whatever the plugin goes on to do with what it returned."""
        answer = self._answer
        if isinstance(answer, _MAPPINGS):
            return Refused(self.mask, {reason: refused.copy() for reason, refused in answer.items()})
        return Refused(self.mask, answer.copy())

    def cut_to(self, nodes: Nodes) -> Refused:
        """The answers may be for these nodes already, or masks of the whole cluster."""
        if len(self.mask) == len(nodes) or not isinstance(self._answer, _MAPPINGS):
            return self
        return Refused(self.mask[nodes.rows], {reason: mask[nodes.rows] for reason, mask in self._answer.items()})

    def details(self) -> Details:
        if self._details is None:
            self._details = _details_of(self._answer, len(self.mask))
        return self._details


def _details_of(answer: _Answer, size: int) -> Details:
    if isinstance(answer, _Numbered):
        (reasons, is_final), numbers = answer.by_number, np.maximum(answer.numbers, -1)
        return Details(reasons[numbers], is_final[numbers])
    if not isinstance(answer, _MAPPINGS):
        final = [reason is not None and not isinstance(reason, NoRoom) for reason in answer]
        return Details(answer.copy(), np.array(final, dtype=bool))
    reasons, is_final = np.empty(size, dtype=object), np.zeros(size, dtype=bool)
    for reason, refused in reversed(list(answer.items())):
        reasons[refused], is_final[refused] = reason, not isinstance(reason, NoRoom)
    return Details(reasons, is_final)


def cut_to(nodes: Nodes, scores: Floats) -> Floats:
    """The scores may be for these nodes already, or for the whole cluster."""
    return scores if len(scores) == len(nodes) else scores[nodes.rows]


def is_numbered(answer: object) -> bool:
    match answer:
        case tuple([tuple(), np.ndarray()]):
            return True
    return False


class NodeHook:
    """Its `subject` is the task, or for a hook with a `by` the task's shape."""

    def __init__(self, scalar: Hook | None, batch: Hook | None) -> None:
        either = batch or scalar
        assert either
        self.either, self.scalar, self.batch = either, scalar, batch
        self.plugin, self.is_check, declared = either.plugin, "predicate" in either.name, either.cached
        self.is_bare = bool(declared and not either.by)
        self.reads = declared.reads if declared and either.by else None
        """None unless it has a `by`."""
        self.normalizes = bool(declared and declared.normalize)
        self.lasts = all(form.cached and form.cached.lasting for form in (scalar, batch) if form)
        self._listed: tuple[object, Details] | None = None
        """The reasons that it last gave by number. They may be as many as the nodes, and are checked only once."""
        if scalar and batch and scalar.by != batch.by:
            self._keep_shapes_apart(scalar, batch)

    @property
    def by(self) -> Callable[[Task], Hashable]:
        """That of this cycle's plugin."""
        by = (self.batch or self.either).by
        assert by
        return by

    def _keep_shapes_apart(self, scalar: Hook, batch: Hook) -> None:
        """The two forms each wrote their own `by`, and nothing says that the two agree."""

        def both(task: Task) -> Hashable:
            return scalar.shape_of(task), batch.shape_of(task)

        self.scalar = attrs.evolve(scalar, by=both, call=lambda shapes, node: scalar.call(shapes[0], node))
        self.batch = attrs.evolve(batch, by=both, call=lambda shapes, nodes: batch.call(shapes[1], nodes))

    def refused(self, subject: object, nodes: Nodes) -> Refused | None:
        """None if the check is irrelevant to the task."""
        answer = self.ask(subject, nodes)
        return None if answer is None else self.as_refused(answer, subject, nodes).cut_to(nodes)

    def scores(self, subject: object, nodes: Nodes) -> Floats | None:
        """None if the score is irrelevant to the task."""
        answer = self.ask(subject, nodes)
        return None if answer is None else cut_to(nodes, self.as_scores(answer, subject, nodes))

    def normalized(self, scores: Floats, task: Task, nodes: Nodes) -> Floats:
        if not (normalize := self.either.normalize):
            return scores
        try:
            return self.as_scores(normalize(scores), task, nodes)
        except FAULTS as error:
            raise self.either.raised(error, task) from error

    def ask(self, subject: object, nodes: Nodes) -> Any:
        if self.batch:
            try:
                return self.batch.call(subject, nodes)
            except FAULTS as error:
                if isinstance(error, PluginError) and error.__cause__:  # A look at a `Shortlist` ran another's check.
                    raise
                raise self.batch.raised(error, subject) from error
        views, answers = list(nodes), list[Any]()
        try:
            answers.extend(map(self.either.call, repeat(subject), views))
        except FAULTS as error:
            raise self.either.raised(error, subject, views[len(answers)]) from error
        return answers

    def as_refused(self, answer: Any, subject: object, nodes: Nodes) -> Refused:
        if self.batch and isinstance(answer, _MAPPINGS):
            return self._as_masks(answer, subject, nodes)
        size = len(nodes)
        if self.batch and is_numbered(answer):
            return self._as_numbered(*answer, subject=subject, size=size)
        if isinstance(answer, list | tuple) and len(answer) == size:
            answer = np.fromiter(answer, dtype=object, count=size)
        if not (isinstance(answer, np.ndarray) and answer.dtype == object and answer.shape == (size,)):
            raise self.either.answered(
                answer, "Return {reason: boolean array of the nodes it refuses}, or None", subject
            )
        if (kinds := set(map(type, answer.flat))) <= {NoneType}:
            return Refused(np.zeros(size, dtype=bool), {})
        mask = answer.astype(bool) if kinds <= {NoneType, str, Reason, NoRoom} else None
        if mask is None or "" in answer[~mask].tolist():
            for reason, node in zip(answer, nodes, strict=True):
                if reason is not None:
                    self.either.refusal(reason, subject, node)
        return Refused(answer.astype(bool) if mask is None else mask, answer)

    def _as_masks(self, answer: Mapping[str, Mask], subject: object, nodes: Nodes) -> Refused:
        """Those of an uncached hook may cover the whole cluster, and its nodes then need not even be listed."""
        shape, mask = nodes._table.all_rows.shape, None
        if self.reads or (answer and getattr(next(iter(answer.values())), "shape", None) != shape):
            shape = nodes.rows.shape
        for reason, refused in answer.items():
            is_mask = isinstance(refused, np.ndarray) and refused.dtype.kind == "b" and refused.shape == shape
            if not (is_mask and isinstance(reason, str) and reason):
                fix = f"Map each reason to a boolean array with one entry for each of the {len(nodes)} nodes"
                raise self.either.answered({reason: refused}, fix, subject)
            mask = refused if mask is None else mask | refused
        return Refused(np.zeros(shape, dtype=bool) if mask is None else mask, answer)

    def _as_numbered(self, reasons: tuple[str, ...], numbers: NDArray[Any], *, subject: object, size: int) -> Refused:
        are_numbers = numbers.dtype.kind == "i" and numbers.shape == (size,)
        if not are_numbers or numbers.max(initial=-1) >= len(reasons):
            fix = f"Give each of the {size} nodes the place of one of the {len(reasons)} reasons, or -1"
            raise self.either.answered(numbers, fix, subject)
        if self._listed is None or self._listed[0] is not reasons:
            for reason in reasons:
                if not (isinstance(reason, str) and reason):
                    raise self.either.answered(reason, "Each reason must be a string that says why not", subject)
            self._listed = reasons, _details_of(np.array([*reasons, None], dtype=object), len(reasons) + 1)
        return Refused(numbers >= 0, _Numbered(self._listed[1], numbers))

    def as_scores(self, answer: Any, subject: object, nodes: Nodes) -> Floats:
        """An uncached hook may have scored the whole cluster, and its nodes then need not even be listed."""
        if type(answer) is np.ndarray and answer.dtype.kind in "fiub":
            scores = answer.astype(float, copy=False)
            if not self.reads and scores.shape == (table := nodes._table).all_rows.shape:
                nodes = Nodes(table, table.all_rows)
        elif isinstance(answer, list | tuple) and len(answer) == len(nodes):
            if not set(map(type, answer)) <= {float, int}:
                answer = [self.number(score, subject, node) for score, node in zip(answer, nodes, strict=True)]
            scores = np.array(answer, dtype=float)
        else:
            scores = None
        if scores is None or scores.shape != nodes.rows.shape:
            raise self.either.answered(
                answer, f"Return one number for each of the {len(nodes)} nodes, or None", subject
            )
        # Both stop at a NaN, and together they take less time than a sum.
        if len(scores) and not math.isfinite(scores.item(scores.argmax()) - scores.item(scores.argmin())):
            for score, node in zip(scores.tolist(), nodes, strict=True):
                self.number(score, subject, node)
        return scores

    def number(self, score: object, subject: object, node: object) -> float:
        if score is None:
            return 0.0
        if isinstance(score, Real | np.bool_) and math.isfinite(score):
            return float(score)
        raise self.either.answered(
            score, "Return a finite number. To keep a pod off a node, use predicate_fn", subject, node
        )
