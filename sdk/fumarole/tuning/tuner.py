"""Sets a search up, and judges what it found."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import suppress

import attrs

from fumarole.findings import bad_option
from fumarole.offline.sides import Side
from fumarole.simulation.experiment import Stage, Trial
from fumarole.simulation.queue_fields import MOST_WEIGHT, QueueField
from fumarole.simulation.ranking import METRICS, Standing, SweepRun, cost_of, rank
from fumarole.simulation.result import Simulation
from fumarole.simulation.sweeps import Play, play_here, players
from fumarole.simulation.traces.jobs import Trace
from fumarole.simulation.variants import Variant
from fumarole.tuning.parts import assumptions, split
from fumarole.tuning.picker import Picker
from fumarole.tuning.proposals import Reviewer, config_text, manifests_of
from fumarole.tuning.result import TracePart, TunedValue, Tuning
from fumarole.tuning.search import Candidate, Changes, Exploration, cost_beside, round_size
from fumarole.tuning.space import Dimension, Wanted, dimensions
from fumarole.wording import listed

Progress = Callable[[int, str], object]
"""Takes how many trials are done, and a note."""


class Tuner:
    def __init__(self, stage: Stage, by: str, wanted: Wanted, trials: int, holdout: float, seed: int) -> None:
        [(source, self._side)], [self._trace_seed] = stage.sides.items(), stage.traces
        self._stage, self._by, self._trials, self._seed = stage, by, trials, seed
        self._baseline = stage.baseline(source)
        self._original, world = self._baseline.variant({}), self._baseline.world
        self._parts, self.warnings = split(world, holdout), stage.warnings()
        self.config = self._original.config
        busy = {job.queue for job in self._parts.searched.jobs} | {group.queue_name for group in world.snapshot.groups}
        queues = [queue.name for queue in world.snapshot.queues if queue.name in busy]
        self._is_default = not wanted
        self._space = list(self._without_traps(dimensions(self._baseline, wanted, queues)))
        self._reviewer = Reviewer(self._original, self._side, stage.documents, stage.common_options)
        self._objections: list[str] = []
        self._search: Exploration | None = None
        self._searched: Simulation | None = None
        self._before: Simulation | None = None
        self._after: Simulation | None = None
        """The held-out jobs under the original, and under the best."""

    def run(self, workers: int | None, executor: Executor | str | None, progress: Progress = lambda *_: None) -> Tuning:
        """Ctrl-C stops the workers, and the best so far is judged here. A second one leaves it unjudged."""
        try:
            with players(workers, executor, round_size(self._trials)) as play:
                self._explore(play, progress)
                self._judge(play, progress)
        except KeyboardInterrupt:
            with suppress(KeyboardInterrupt):
                self._judge(play_here, progress)
            return self._result(interrupted=True)
        return self._result(interrupted=False)

    def _without_traps(self, space: Sequence[Dimension]) -> Iterator[Dimension]:
        """Without the values of arguments that `check` would warn of in any cluster."""
        reviewer = Reviewer(self._original, Side(), (), self._stage.common_options | {"nodes": ()})
        for one in space:
            values = list(one.values)
            for value in () if QueueField.named(one.key) else one.values:
                if value != one.current and (codes := reviewer.objections(self._baseline.variant({one.key: value}))):
                    values.remove(value)
                    if not self._is_default:
                        self.warnings.append(f"{one.key}={value} is not tried, since check would find {listed(codes)}")
            if any(value != one.current for value in values):
                yield attrs.evolve(one, values=values)

    def _trial(self, changes: Changes, part: Trace | None = None) -> Trial:
        trial = self._stage.trial(self._baseline.variant(changes), self._trace_seed)
        return attrs.evolve(trial, world=attrs.evolve(trial.world, trace=part or self._parts.searched))

    def _explore(self, play: Play, progress: Progress) -> None:
        progress(0, "playing the configuration as it is")
        weights = [one.key for one in self._space if self._is_default and QueueField.named(one.key)]
        trials = [self._trial({}, self._parts.held_out), self._trial({}), *map(self._trial, _lopsided(weights))]
        self._before, self._searched, *probes = _results(play, trials)
        if (cost := cost_of(self._searched.summary, self._by)) == math.inf:
            fix = "See what `fumarole simulate` makes of them"
            raise bad_option(f"--rank-by: in these jobs there is no {self._by} to measure", fix)
        if all(probe.figures() == self._searched.figures() for probe in probes):
            self._space = [one for one in self._space if one.key not in weights]
        if not self._space:
            self.warnings.append("there is nothing to search: no argument to tune, and no weight that matters")
            return
        original = Candidate(cost, self._original, self._searched)
        search = self._search = Exploration(original, self._by, self._trial, self._is_sound, play)
        picker = Picker(self._space, self._trials, self._seed)
        search.explore(picker, lambda: progress(search.tried, f"best {self._by}: {abs(search.best.cost):,.6g}"))
        progress(search.tried, "taking back changes that gain nothing")
        search.simplify(list(search.best.variant.arguments))

    def _is_sound(self, variant: Variant) -> bool:
        self._objections += (codes := self._reviewer.objections(variant))
        return not codes

    def _judge(self, play: Play, progress: Progress) -> None:
        if self._search and (changes := self._search.best.variant.arguments):
            progress(self._search.tried, "judging the best on the held-out jobs")
            [self._after] = _results(play, [self._trial(changes, self._parts.held_out)])

    def _result(self, *, interrupted: bool) -> Tuning:
        best = self._search.best if self._search else None
        found, before = best.variant if best else self._original, self._before
        after = self._after if found.arguments else before
        is_no_gain = before and after and cost_beside(after, before, self._by) >= cost_of(before.summary, self._by)
        chosen = self._original if is_no_gain else found
        is_changed = bool(chosen.arguments)
        standing = self._standing(before, after) if before and after and is_changed else None
        warnings = [*self.warnings, *(warning for run in (self._searched, before) if run for warning in run.warnings)]
        if self._objections:
            warnings.append(f"better values were passed over, since check would find {listed(self._objections)}")
        return Tuning(
            config=config_text(chosen.config),
            manifests=manifests_of(chosen, self._side),
            before=self._figure(before),
            after=self._figure(after if is_changed else before),
            rank_by=self._by,
            changes=[
                TunedValue(one.key, one.current, chosen.arguments[one.key])
                for one in self._space
                if one.key in chosen.arguments
            ],
            margin=standing.margin if standing else None,
            within_noise=standing.within_noise if standing else None,
            searched=self._part(self._parts.searched, self._searched, best.result if best else self._searched),
            held_out=self._part(self._parts.held_out, before, after),
            space={one.key: one.values for one in self._space},
            trials=self._search.tried if self._search else 0,
            seed=self._seed,
            started_from=self._original.config.source.file,
            assumptions=list(assumptions(self._baseline.world)),
            warnings=list(dict.fromkeys(warnings)),
            interrupted=interrupted,
        )

    def _standing(self, before: Simulation, after: Simulation) -> Standing:
        """That of the original, behind the one rival that it met on these jobs."""
        runs = [SweepRun(name, name, {}, None, result) for name, result in (("after", after), ("before", before))]
        return rank(runs, self._by, to_the_end=False)[1]

    def _part(self, trace: Trace, before: Simulation | None, best: Simulation | None) -> TracePart:
        return TracePart(trace.count, next(iter(trace.jobs)).key, self._figure(before), self._figure(best))

    def _figure(self, result: Simulation | None) -> float | None:
        return METRICS[self._by](result.summary) if result else None


def _lopsided(weights: Sequence[str]) -> list[Changes]:
    """If neither order of steep weights changes a figure, no plugin reads them, or no two queues ever compete."""
    orders = (weights, weights[::-1]) if len(weights) > 1 else ()
    return [{key: min(8**place, MOST_WEIGHT) for place, key in enumerate(order)} for order in orders]


def _results(play: Play, trials: Sequence[Trial]) -> list[Simulation]:
    results: dict[int, Simulation] = {}
    play(trials, results.__setitem__)
    return [results[index] for index in range(len(trials))]
