"""Chooses nodes for tasks."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from fumarole.engine.hooks import Hook
from fumarole.engine.placement.board import Room, fitting
from fumarole.engine.placement.lineup import Lineup
from fumarole.engine.placement.node_hooks import NodeHook, cut_to
from fumarole.engine.placement.plans import Plan, PlanColumns, Plans, summed
from fumarole.engine.placement.shortlist import Shortlist
from fumarole.engine.placement.sieve import Sieve, bars
from fumarole.engine.working_copy import WorkingCopy
from fumarole.model.nodes import Floats, Mask, Nodes, Rows
from fumarole.model.state import Node, Task

_REFUSED = -np.inf
_MOST_LASTING = 256
_Traced = Mapping[NodeHook, Floats | None]
"""What each hook under a bare `@cached` adds on every node, if anything. One that must be asked is left out."""
_NONE_TRACED: _Traced = {}


class Placer:
    """It lasts from cycle to cycle, until a node comes, goes or is edited."""

    def __init__(
        self,
        cluster: WorkingCopy,
        checks: Sequence[Hook],
        scores: Sequence[Hook],
        pickers: Sequence[Hook],
        caching: bool,
    ) -> None:
        self._cluster, self.table, self._pickers, self._caching = cluster, cluster.table, pickers, caching
        lineup = self._lineup = Lineup([*checks, *scores])
        self._undeclared_checks, self._undeclared_scores = lineup.undeclared_checks, lineup.undeclared_scores
        self._plans = Plans(self.table, lineup, exact=bool(pickers), caching=caching)
        traced = lineup.bare if caching and self.table.size else ()
        if traced:
            from fumarole.engine.placement.tracer import Learnt, Tracer
        self._tracers = {hook: Tracer(hook, self.table, Learnt(self.table)) for hook in traced}

    def start_cycle(self) -> None:
        self._plans.start_cycle()

    def end_cycle(self) -> None:
        """Forget all answers but those of `lasting` hooks."""
        self._plans.forget(keep=_MOST_LASTING)
        for hook, tracer in self._tracers.items():
            self._tracers[hook] = tracer.for_next_cycle()

    def best(self, task: Task, within: Mask | None, *, fit: bool) -> Node | None:
        """A node with room now beats one with room later, whatever their scores."""
        if not self.table.size:
            return None
        plan = self._plans.of(task)
        if not fit:
            return self._best(task, plan, None, within)
        nominated = self.table.by_name.get(task.nominated) if task.nominated else None
        is_allowed = nominated and (within is None or within[nominated.row])
        if nominated and is_allowed and self._best(task, plan, "future_idle", self.table.all_rows == nominated.row):
            return nominated
        node = self._best(task, plan, "available", within)
        return self._best(task, plan, "future_idle", within) if node is None and self._cluster.releasing else node

    def best_leniently(self, task: Task, within: Mask | None) -> Node | None:
        """Among the nodes that no check refuses for good."""
        roomy = fitting(self.table, task.request, "future_idle")
        if within is not None:
            roomy &= within
        roomy &= ~self.sieve(task, roomy).hopeless
        now = roomy & fitting(self.table, task.request, "idle")
        candidates = now if now.any() else roomy
        return next(self.ranked(task, candidates, candidates)) if candidates.any() else None

    def _best(self, task: Task, plan: Plan, room: Room, within: Mask | None) -> Node | None:
        table, columns = self.table, plan.columns
        totals = (plan.boards.get((room, True)) or self._plans.board(plan, room, True)).current()
        if columns.static_total is not None:
            totals = totals + columns.static_total
        for column in columns.moving:
            if (values := column.current()) is not None:
                totals = totals + values
        if within is not None:
            totals = np.where(within, totals, _REFUSED)
        ranking, checks, traced = totals, self._undeclared_checks, _NONE_TRACED
        if self._tracers:
            if refusals := self._traced(task, checks):
                checks, totals = [hook for hook in checks if hook not in refusals], _plus(totals, refusals.values())
            traced = self._traced(task, self._undeclared_scores)
            ranking = _plus(totals, traced.values())
        if (best := _highest(ranking)) is None:
            return None
        candidates = unchecked = Nodes(table, None, "node", totals)
        for hook in checks:
            if hook.batch or not self._may_put_off(columns, traced):
                if (answer := hook.ask(task, candidates)) is None:
                    continue
                refused = hook.as_refused(answer, task, candidates)
                if not np.count_nonzero(refused.mask):
                    continue
                if candidates is unchecked and len(refused.mask) == table.size:
                    totals, before = np.where(refused.mask, _REFUSED, totals), totals
                    ranking = totals if ranking is before else np.where(refused.mask, _REFUSED, ranking)
                    if (best := _highest(ranking)) is None:
                        return None
                    candidates = unchecked = Nodes(table, None, "node", totals)
                elif np.count_nonzero(mask := refused.cut_to(candidates).mask):
                    candidates, best = Nodes(table, candidates.rows.compress(~mask)), None
                    if not len(candidates):
                        return None
                continue
            if not isinstance(candidates, Shortlist) or candidates.is_listed:
                candidates = Shortlist(table, task, ranking if candidates is unchecked else _only(ranking, candidates))
            if not candidates.narrow(hook):
                return None
            best = candidates.best
        relative = self._relative_scores(task, columns, candidates, traced)
        if relative is not None and len(relative) == table.size:
            ranking, relative = totals + relative, None
            best = int(ranking.argmax()) if candidates is unchecked else None
        if relative is None and not self._pickers:
            return table.nodes[_top(ranking, candidates) if best is None else best]
        scores = ranking[candidates.rows] if relative is None else totals[candidates.rows] + relative
        return self._picked(task, candidates, scores) or table.nodes[candidates.rows[scores.argmax()]]

    def _may_put_off(self, columns: PlanColumns, traced: _Traced) -> bool:
        """Whether the best node might be found without a list of all candidates."""
        if not self._caching or self._pickers or columns.normalizing:
            return False
        return not [hook for hook in self._undeclared_scores if not hook.batch and hook not in traced]

    def _traced(self, task: Task, hooks: Sequence[NodeHook]) -> _Traced:
        traced = {}
        for hook in hooks:
            if hook in self._tracers and (column := self._tracers[hook].column(task)):
                traced[hook] = column.values if column.matters else None
        return traced

    def _relative_scores(self, task: Task, columns: PlanColumns, candidates: Nodes, traced: _Traced) -> Floats | None:
        """The scores that may depend on which nodes are candidates; None if there are none but those in `traced`.

        Those are added where a plain hook's would be, so that a bare `@cached` does not even change the rounding.
        The sum is for the candidates, or for the whole cluster if each part is.
        """
        parts: list[Floats | None] = []
        for column in columns.normalizing:
            if (values := column.current()) is not None:
                parts.append(column.hook.normalized(values[candidates.rows], task, candidates))
        for hook in self._undeclared_scores:
            if hook in traced:
                parts.append(traced[hook])
            elif (answer := hook.ask(task, candidates)) is not None:
                parts.append(hook.as_scores(answer, task, candidates))
        if len(parts) == len(traced):
            return None
        given = [part for part in parts if part is not None]
        is_whole = all(len(part) == self.table.size for part in given)
        return summed(given if is_whole else (cut_to(candidates, part) for part in given))

    def _picked(self, task: Task, candidates: Nodes, scores: Floats) -> Node | None:
        if len(scores) < 2:
            return None
        for hook in self._pickers:
            node = hook.ask(task, candidates, scores.copy())
            if isinstance(node, Node) and node in candidates:
                return node
            if node is not None:
                raise hook.answered(node, "Return one of `nodes`, or None", task)
        return None

    def ranked(self, task: Task, scored: Mask, wanted: Mask) -> Iterator[Node]:
        """The `wanted` nodes by falling score, when all of `scored` are scored together."""
        plan = self._plans.of(task)
        totals = self._plans.board(plan, None, False).current().copy()
        columns = plan.columns
        for values in (columns.static_scores, *(c.current() for c in columns.moving if not c.hook.is_check)):
            if values is not None:
                totals += values
        candidates, traced = Nodes(self.table, self._rows(scored)), self._traced(task, self._undeclared_scores)
        if (relative := self._relative_scores(task, columns, candidates, traced)) is None:
            totals = _plus(totals, traced.values())
        else:
            totals[candidates.rows] += cut_to(candidates, relative)
        rows = wanted.nonzero()[0]
        totals = totals[rows]
        # The first node usually works, so the others are sorted only on demand.
        yield self.table.nodes[rows[totals.argmax()]]
        yield from self.table.objects[rows[np.argsort(-totals, kind="stable")[1:]]]

    def sieve(self, task: Task, among: Mask) -> Sieve:
        sieve = Sieve.of(among)
        if not np.count_nonzero(among):
            return sieve
        plan, in_columns = self._plans.of(task), self._lineup.in_columns
        for hooks in self._lineup.checks_by_plugin:
            # A plugin's later checks still see the nodes that it found merely full.
            undecided = sieve.feasible
            for hook in hooks:
                if hook in in_columns and hook not in plan.columns.hooks:
                    continue
                if answers := self._answers(hook, task, plan, undecided):
                    refused, final, reasons = answers
                    sieve.refusals.append((hook.plugin, refused & sieve.feasible, reasons))
                    sieve.hopeless |= final & undecided
                    sieve.feasible, undecided = sieve.feasible & ~refused, undecided & ~final
        return sieve

    def suiting(self, task: Task, among: Mask) -> tuple[Mask, Sieve]:
        """The nodes that no check bars, and a sieve in which each of the others stands under the check that does.

        In `sieve`, as in Volcano, the first plugin that refuses a node hides the rest.
        """
        suits, sieve = among.copy(), Sieve.of(among)
        if not np.count_nonzero(among):
            return suits, sieve
        plan, in_columns = self._plans.of(task), self._lineup.in_columns
        for hook in chain.from_iterable(self._lineup.checks_by_plugin):
            is_relevant = hook not in in_columns or hook in plan.columns.hooks
            if is_relevant and (answers := self._answers(hook, task, plan, suits)):
                refused, final, reasons = answers
                sieve.hopeless |= final & suits
                barred = refused & suits
                barred[barred] = [bars(why) for why in reasons[barred]]
                sieve.refusals = [(plugin, earlier & ~barred, why) for plugin, earlier, why in sieve.refusals]
                sieve.refusals.append((hook.plugin, barred | (refused & sieve.feasible), reasons))
                sieve.feasible, suits = sieve.feasible & ~refused, suits & ~barred
        return suits, sieve

    def static_answers(self, task: Task) -> PlanColumns:
        """The same object for all tasks to which the hooks that read no pods say the same."""
        return self._plans.of(task).columns

    def ruled_out(self, task: Task) -> Sieve | None:
        """What the checks that read no pods make of all nodes, if they refuse any. It asks no plugin anything new."""
        return self._plans.ruled_out(self._plans.of(task).columns)

    def _answers(
        self, hook: NodeHook, task: Task, plan: Plan, among: Mask
    ) -> tuple[Mask, Mask, NDArray[np.object_]] | None:
        if hook in self._tracers and (traced := self._tracers[hook].column(task)):
            mask = (traced.values == _REFUSED) & among
            return mask, traced.final, traced.reasons
        if hook.reads:
            column = self._plans.column(hook, plan.key)
            values = column.current()
            return None if values is None else (values == _REFUSED, column.details().final, column.details().reasons)
        rows = self._rows(among)
        refused = hook.refused(task, Nodes(self.table, rows)) if len(rows) else None
        if refused is None:
            return None
        mask, final, reasons = np.zeros_like(among), np.zeros_like(among), np.empty(len(among), dtype=object)
        mask[rows] = refused.mask
        reasons[rows], final[rows] = refused.details()
        return mask, final, reasons

    def _rows(self, mask: Mask) -> Rows:
        return self.table.all_rows if np.count_nonzero(mask) == len(mask) else mask.nonzero()[0]

    def scores_by_plugin(self, task: Task, nodes: Nodes) -> dict[str, Floats]:
        """Worked out afresh, past every cache."""
        hooks = self._lineup.scores
        totals = {hook.plugin: np.zeros(len(nodes)) for hook in hooks}
        if not len(nodes):
            return totals
        for hook in hooks:
            subject = hook.by(task) if hook.reads else task
            if (scores := hook.scores(subject, Nodes(self.table, nodes.rows, hook.reads or "node"))) is not None:
                totals[hook.plugin] += hook.normalized(scores, task, nodes)
        return totals


def _plus(totals: Floats, parts: Iterable[Floats | None]) -> Floats:
    more = summed(parts)
    return totals if more is None else totals + more


def _only(ranking: Floats, candidates: Nodes) -> Floats:
    narrowed = np.full(len(ranking), _REFUSED)
    narrowed[candidates.rows] = ranking[candidates.rows]
    return narrowed


def _highest(ranking: Floats) -> int | None:
    row = int(ranking.argmax())
    return None if ranking.item(row) == _REFUSED else row


def _top(ranking: Floats, candidates: Nodes) -> int:
    return candidates.rows.item(ranking[candidates.rows].argmax())
