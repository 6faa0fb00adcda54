from __future__ import annotations

import math
import re
import signal
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs
import click

from fumarole.cli import options, reporting, simulating
from fumarole.cli.output import INTERRUPTED, show, tell_configs, warn
from fumarole.collector import stop_collecting_what_exists
from fumarole.report.terminal.progress import progress_bar

if TYPE_CHECKING:
    from rich.console import RenderableType

    from fumarole.engine.observers import Observer
    from fumarole.simulation.experiment import Experiment
    from fumarole.simulation.ranking import Sweep
    from fumarole.simulation.result import Simulation
    from fumarole.simulation.sweeps import Sweeper

_MOST_SEEDS = 10_000


def _seeds(context: click.Context, parameter: click.Parameter, values: Sequence[str]) -> list[int]:
    seeds: list[int] = []
    for part in (part.strip() for value in values for part in value.split(",")):
        match = re.fullmatch(r"(\d{1,18})(?:-(\d{1,18}))?", part)
        named = range(int(match[1]), int(match[2] or match[1]) + 1) if match else ()
        if not 0 < len(named) <= _MOST_SEEDS:
            raise click.BadParameter(f"{part!r} is not a seed, such as 7, or a range of up to {_MOST_SEEDS:,}: 1-10")
        seeds += named
    return seeds


def _report(context: click.Context, parameter: click.Parameter, path: Path | None) -> Path | None:
    """A slip here should not surface only after a long run."""
    if path and not path.parent.is_dir():
        raise click.BadParameter(f"there is no folder {str(path.parent)!r}")
    return path


@click.command()
@options.configs("Configuration or preset:NAME, manifests to apply, or both. Repeat it to compare several.")
@options.filenames
@simulating.workload
@click.option(
    "--seed",
    "seeds",
    multiple=True,
    callback=_seeds,
    metavar="N",
    help="The seed of --generate. Several, as in 1,2,3 or 1-10, give a run each. Default: 1.",
)
@click.option(
    "--sweep",
    "sweeps",
    multiple=True,
    metavar="ARG=A,B",
    help="Try each value of an argument, queue.NAME.FIELD or nodes. Repeatable.",
)
@click.option(
    "--rank-by", metavar="FIGURE", help="What to rank several runs by, such as wait.p95. Default: delay.mean."
)
@simulating.model
@options.scenario_options
@options.allow_calls
@simulating.executors
@options.output
@click.option(
    "--report",
    type=click.Path(dir_okay=False, path_type=Path),
    callback=_report,
    metavar="FILE.html",
    help="Also write a page with charts.",
)
@options.everything
@options.profile
@reporting.spares_inputs
def simulate(
    configs: Sequence[str],
    filenames: Sequence[str],
    seeds: Sequence[int],
    sweeps: Sequence[str],
    rank_by: str | None,
    workers: int | None,
    dask: str | None,
    output: str,
    report: Path | None,
    everything: bool,
    profile: bool,
    **inputs: Any,
) -> None:
    """Play a workload over time.

    With several configurations, values of an argument or seeds, rank the runs.
    """
    from fumarole.simulation.experiment import load_experiment
    from fumarole.simulation.ranking import WAIT_OR_DELAY
    from fumarole.simulation.sweeps import Sweeper
    from fumarole.simulation.variants import parse_grid

    experiment = load_experiment(filenames, configs or [None], parse_grid(sweeps), seeds, **inputs)
    sweeper = Sweeper(experiment, WAIT_OR_DELAY if rank_by is None else rank_by)
    stop_collecting_what_exists()
    tell_configs(*(trial.variant.config for trial in experiment.trials))
    warn(experiment.warnings)

    def present(result: Simulation | Sweep) -> None:
        warn(result.warnings[len(experiment.warnings) :])
        _show(result, output, everything)
        if report:
            _write_report(result, experiment, report)

    result: Simulation | Sweep
    if len(experiment.trials) > 1 or sweeps or dask:
        if profile:
            raise click.UsageError("--profile measures a single run, not a sweep.")
        present(result := _run_all(sweeper, len(experiment.trials), workers, dask, present))
    elif profile:
        from fumarole.authoring.profiler import Profiler
        from fumarole.report.terminal.authoring import print_profile

        present(result := _run_one(experiment, profiler := Profiler()))
        print_profile(profiler, experiment.trials[0].policy(), round(max(result.timeline.waiting_jobs, default=0)))
    else:
        present(result := _run_one(experiment))
    if result.interrupted:
        raise SystemExit(INTERRUPTED)


def _run_one(experiment: Experiment, *observers: Observer) -> Simulation:
    from fumarole.simulation.simulator import Simulator
    from fumarole.wording import span

    trial = attrs.evolve(experiment.trials[0], warnings=experiment.warnings)
    simulator = Simulator._of(trial, observers=observers)
    with progress_bar(trial.world.trace.count, "jobs") as update, _on_interrupt(simulator._interrupt):
        return simulator._run(math.inf, lambda run: update(run.jobs_done, f"at {span(run.now)}"))


def _run_all(
    sweeper: Sweeper, runs: int, workers: int | None, dask: str | None, present: Callable[[Sweep], None]
) -> Sweep:
    finished = count(1)
    try:
        with progress_bar(runs, "runs") as update, simulating.living_workers():
            sweeper.run(workers, dask, lambda: update(next(finished), ""))
    except Exception:
        if (partial := sweeper.result()).runs:
            present(partial)
        raise
    return sweeper.result()


@contextmanager
def _on_interrupt(stop: Callable[[], None]) -> Iterator[None]:
    """The first Ctrl-C calls `stop`. A second one ends a plugin that hangs."""

    def first(*_: object) -> None:
        signal.signal(signal.SIGINT, earlier)
        stop()

    earlier = signal.signal(signal.SIGINT, first)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, earlier)


def _show(result: Simulation | Sweep, output: str, everything: bool) -> None:
    from fumarole.simulation.ranking import Sweep

    def tables() -> Iterable[RenderableType]:
        from fumarole.report.terminal.simulation import simulation_tables, sweep_tables

        if isinstance(result, Sweep):
            return sweep_tables(result, everything=everything)
        return simulation_tables(result, everything=everything)

    show(output, result.to_dict, tables)


def _write_report(result: Simulation | Sweep, experiment: Experiment, path: Path) -> None:
    from fumarole.documents.saving import save
    from fumarole.report.html.provenance import Provenance
    from fumarole.report.html.simulation import simulation_page, sweep_page
    from fumarole.simulation.ranking import Sweep

    configs = {trial.variant.name: trial.variant.config for trial in experiment.trials}
    run = Provenance(reporting.command_line(), configs)
    save(sweep_page(result, run) if isinstance(result, Sweep) else simulation_page(result, run), path)
