"""Runs the trials of an experiment side by side."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, as_completed
from contextlib import contextmanager, suppress
from functools import partial

import attrs

from fumarole.simulation.experiment import Experiment, Trial
from fumarole.simulation.ranking import Sweep, SweepRun, caveats, check_metric, deciding_metric, rank
from fumarole.simulation.result import Simulation
from fumarole.simulation.simulator import Simulator

Keep = Callable[[int, Simulation], object]
Play = Callable[[Sequence[Trial], Keep], None]
"""Plays trials, and hands over each result, with its trial's place, as it comes in."""


def run_trial(trial: Trial) -> Simulation:
    """A thousand runs' job records would not fit in the process that gathers them."""
    return attrs.evolve(Simulator._of(trial).run(), jobs=(), setbacks=())


@contextmanager
def players(workers: int | None, executor: Executor | str | None, most: int) -> Iterator[Play]:
    """Where trials are played, `most` at a time. `executor` may be a Dask scheduler's address."""
    from fumarole.simulation.executors import dask_cluster, processes, usable_cores

    workers = min(workers or usable_cores(), most)
    if isinstance(executor, str):
        with dask_cluster(executor) as cluster:
            yield partial(_play_elsewhere, cluster)
    elif executor:
        yield partial(_play_elsewhere, executor)
    elif workers > 1:
        # A process pool whose workers are ended fails its futures itself, and must not find them cancelled.
        with processes(workers) as pool:
            yield lambda trials, keep: _gather([pool.submit(run_trial, trial) for trial in trials], keep)
    else:
        yield play_here


def play_here(trials: Sequence[Trial], keep: Keep) -> None:
    for index, trial in enumerate(trials):
        keep(index, run_trial(trial))


def _play_elsewhere(executor: Executor, trials: Sequence[Trial], keep: Keep) -> None:
    futures = [executor.submit(run_trial, trial) for trial in _portable(trials)]
    try:
        _gather(futures, keep)
    finally:
        for future in futures:
            future.cancel()


def _gather(futures: Sequence[Future[Simulation]], keep: Keep) -> None:
    places = {future: index for index, future in enumerate(futures)}
    for future in as_completed(futures):
        keep(places[future], future.result())


class Sweeper:
    """Keeps each result as it comes in, so that `result` is good however `run` ends."""

    def __init__(self, experiment: Experiment, rank_by: str) -> None:
        check_metric(rank_by)
        self._experiment, self._rank_by = experiment, rank_by
        self._results: dict[int, Simulation] = {}

    def run(
        self,
        workers: int | None = None,
        executor: Executor | str | None = None,
        after_run: Callable[[], object] = lambda: None,
    ) -> None:
        """Ctrl-C makes it return early."""
        trials = self._experiment.trials

        def keep(index: int, result: Simulation) -> None:
            self._results[index] = result
            after_run()

        with suppress(KeyboardInterrupt), players(workers, executor, len(trials)) as play:
            play(trials, keep)

    def result(self) -> Sweep:
        trials = self._experiment.trials
        runs = [
            SweepRun(trial.variant.name, trial.variant.source, trial.variant.arguments, trial.seed, result)
            for index, trial in enumerate(trials)
            if (result := self._results.get(index))
        ]
        warnings = [*self._experiment.warnings, *(f"{run.name}: {w}" for run in runs for w in run.result.warnings)]
        if len(runs) < len(trials):
            warnings.append(f"only {len(runs):,} of {len(trials):,} runs finished; the ranking covers those")
        by = deciding_metric(self._rank_by, runs)
        ranking = rank(runs, by, to_the_end=trials[0].world.until == math.inf)
        return Sweep(ranking, by, runs, len(trials), list(dict.fromkeys([*warnings, *caveats(ranking)])))


def _portable(trials: Sequence[Trial]) -> list[Trial]:
    """Another machine does not have the trace's file."""
    if not trials or trials[0].seed is not None:
        return list(trials)
    traces = {id(trial.world.trace): trial.world.trace for trial in trials}
    held = {key: trace.in_memory() for key, trace in traces.items()}
    return [attrs.evolve(one, world=attrs.evolve(one.world, trace=held[id(one.world.trace)])) for one in trials]
