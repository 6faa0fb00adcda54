"""Says why nodes do or do not suit a task: in one line, or node by node."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import attrs
import numpy as np

from fumarole.answers import Reason
from fumarole.engine.placement.board import fitting, needs
from fumarole.engine.placement.placer import Placer
from fumarole.engine.placement.sieve import Counted, Sieve, bars
from fumarole.engine.refusals import Refusal
from fumarole.model.nodes import Mask, Nodes
from fumarole.model.resources import Resources
from fumarole.model.state import Node, Task

NO_NODES = "the cluster has no nodes"
_MOST_REASONS = 4
_OUTSIDE = "outside the job's domain"


@attrs.define(repr=False)
class Verdict:
    """One node, as it stands for one task."""

    node: str
    feasible: bool = False
    plugin: str | None = None
    """Who refused it; None if it lacks room."""
    reason: str | None = None
    scores: dict[str, float] = attrs.Factory(dict)
    later: bool = False
    """It has room only once terminating pods are gone, so any node with room now is preferred."""

    @property
    def score(self) -> float:
        return sum(self.scores.values())


class _Shortage(NamedTuple):
    """Amounts are raw."""

    resource: str
    nodes: int
    asked: float
    most_free: float

    def __str__(self) -> str:
        name = self.resource
        asked, most = (Resources.from_raw({name: amount}).show(name) for amount in (self.asked, self.most_free))
        return f"{self.nodes} {'lacks' if self.nodes == 1 else 'lack'} {name} (asks {asked}, most free {most})"


class Survey:
    """The search for one task's node. It reads the cluster as it stands when a method is called."""

    def __init__(self, placer: Placer, task: Task, within: Mask | None, fit: bool) -> None:
        self._placer, self.task, self._within, self._fit = placer, task, within, fit
        self._ruled_out = placer.ruled_out(task) if placer.table.size else None
        self._suiting = _both(within, self._ruled_out.feasible) if self._ruled_out else within
        """The nodes of the domain that are not ruled out; None for all nodes."""

    def sieve(self, *, ruled_out_too: bool = True) -> Sieve:
        """Of the nodes that have room."""
        table, among = self._placer.table, self._within if ruled_out_too else self._suiting
        roomy = fitting(table, self.task.request, "future_idle") if self._fit else np.ones(table.size, dtype=bool)
        return self._placer.sieve(self.task, _both(among, roomy))

    def refusal(self, sieve: Sieve) -> Refusal:
        """For a task that fits nowhere: `0/2 nodes fit: 2 lack nvidia.com/gpu (asks 8, most free 4)`.

        What else is wrong with a node is beside the point if the task could never go there, as to another pool.
        Such nodes are told last, however many they are.
        """
        size = self._placer.table.size
        if not size:
            return Refusal(None, "predicate_fn", Reason(NO_NODES, code="no-node"))
        outside = 0 if self._within is None else size - int(np.count_nonzero(self._within))
        shortages = tuple(self._shortages())
        ruled_out = self._ruled_out.counted(self._within) if self._ruled_out else ()
        if sieve.refusals and (others := sieve.counted(self._suiting)):
            return _no_node(size, outside, shortages, ruled_out + others)
        return _no_room(size, outside, shortages, ruled_out)

    def refusal_of(self, node: Node, sieve: Sieve) -> Refusal:
        """For a task that was tried on that node alone."""
        parts = tuple(refusal for _, refusal in sieve.counted())
        why = f"is refused by {parts[0].plugin} ({parts[0].reason})" if parts else self.lack(node)
        reason = Reason(f"node {node.name} {why}", code="no-node", resources=() if parts else self.lacking(node))
        return Refusal(None, "predicate_fn", reason, parts)

    def verdicts(self) -> list[Verdict]:
        table, sieve = self._placer.table, self.sieve()
        verdicts = [
            Verdict(node.name, reason=self.lack(node) if self.is_within(node) else _OUTSIDE) for node in table.nodes
        ]
        for plugin, refused, reasons in [*(self._ruled_out.refusals if self._ruled_out else ()), *sieve.refusals]:
            for row in _both(self._within, refused).nonzero()[0]:
                verdicts[row].plugin, verdicts[row].reason = plugin, str(reasons[row])
        now = fitting(table, self.task.request, "available") if self._fit else sieve.feasible
        for later, group in ((False, sieve.feasible & now), (True, sieve.feasible & ~now)):
            nodes = Nodes(table, group.nonzero()[0])
            scores = {plugin: row.tolist() for plugin, row in self._placer.scores_by_plugin(self.task, nodes).items()}
            for at, node in enumerate(nodes):
                own = {plugin: row[at] for plugin, row in scores.items()}
                verdicts[node.row] = Verdict(node.name, feasible=True, scores=own, later=later)
        return verdicts

    def is_within(self, node: Node) -> bool:
        """Whether it lies in the domain that is tried."""
        return self._within is None or bool(self._within[node.row])

    def _shortages(self) -> Iterator[_Shortage]:
        if not self._fit:
            return
        free, request, among = self._placer.table.columns("future_idle"), self.task.request, self._suiting
        for name, least in needs(request):
            column = free[name] if among is None else free[name][among]
            if count := int(np.count_nonzero(is_short := column < least)):
                short = column[is_short] if count < len(column) else column
                yield _Shortage(name, count, request.raw[name], max(0.0, float(np.maximum.reduce(short))))

    def lacking(self, node: Node) -> list[str]:
        return [name for name, least in needs(self.task.request) if node.future_idle.raw[name] < least]

    def lack(self, node: Node) -> str:
        request, free, short = self.task.request, node.future_idle, self.lacking(node)
        return "lacks " + ", ".join(f"{name} (asks {request.show(name)}, free {free.show(name)})" for name in short)


def _both(some: Mask | None, others: Mask) -> Mask:
    return others if some is None else some & others


def _no_node(size: int, outside: int, shortages: Sequence[_Shortage], counts: Counted) -> Refusal:
    causes = [(one.nodes, str(one)) for one in shortages] + worded([one for one in counts if not _is_for_good(one[1])])
    unsuited = worded([one for one in counts if _is_for_good(one[1])])
    inside = most_common(causes, unsuited)
    gist = most_common(causes, [*unsuited, (outside, f"{outside} {_OUTSIDE}")]) if outside else inside
    reason = Reason(f"0/{size} nodes fit: {gist}", code="no-node", resources=[one.resource for one in shortages])
    return Refusal(None, "predicate_fn", reason, tuple(refusal for _, refusal in counts), gist, inside)


# A backlog is refused in the same words, cycle after cycle.
_no_room = lru_cache(maxsize=1024)(_no_node)


def worded(counts: Iterable[tuple[int, Refusal]]) -> list[tuple[int, str]]:
    return [(count, f"{count} refused by {refusal.plugin} ({refusal.reason})") for count, refusal in counts]


def _is_for_good(refusal: Refusal) -> bool:
    return refusal.data.cause == "constraint" and bars(refusal.reason)


def most_common(*groups: list[tuple[int, str]]) -> str:
    texts = [text for causes in groups for _, text in sorted(causes, key=lambda cause: -cause[0])]
    if len(texts) > _MOST_REASONS + 1:
        texts[_MOST_REASONS:] = [f"{len(texts) - _MOST_REASONS} other reasons"]
    return ", ".join(texts)
