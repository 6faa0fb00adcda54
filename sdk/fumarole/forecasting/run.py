"""Plays the present forward many times, and sums up when each waiting job starts."""

import math
from collections.abc import Callable, Collection, Iterator
from datetime import UTC, datetime
from typing import Unpack

from fumarole.collector import collecting_seldom
from fumarole.config.sources import Source
from fumarole.forecasting.draws import Draws
from fumarole.forecasting.history import PastJobs
from fumarole.forecasting.present import at_present, stale_since, waiting_pods
from fumarole.forecasting.question import load_question
from fumarole.forecasting.result import Forecast
from fumarole.forecasting.run_times import RunTimes
from fumarole.offline.scenario import Options, Scenario, Sources
from fumarole.offline.subjects import find_job
from fumarole.simulation.playback import Playback
from fumarole.simulation.traces.reading import Columns, TraceSource

_DRAWS = {20: 195, 40: 95, 80: 45, 1000: 25, math.inf: 15}
"""For up to so many pods and jobs, by which a draw costs. With each, every percentile that is given is one draw."""


def forecast(
    manifests: Sources = (),
    config: Source | None = None,
    *,
    name: str | None = None,
    history: TraceSource | None = None,
    columns: Columns = (),
    **options: Unpack[Options],
) -> Forecast:
    """Say when each waiting job starts, or the one that is named, as `fumarole forecast` does.

    `manifests` and `config` are as for `schedule`, and `history` and `columns` as `trace` and `columns` for `simulate`.
    Raises InputError for bad input and PluginError if a plugin fails.
    """
    scenario, past = load_question(manifests, config, history, columns, **options)
    return forecast_scenario(scenario, past, None if name is None else [find_job(name, scenario).key])


def forecast_scenario(
    scenario: Scenario,
    history: PastJobs | None,
    jobs: Collection[str] | None = None,
    progress: Callable[[int, int], object] = lambda done, draws: None,
) -> Forecast:
    """`jobs` are keys. Those that do not wait are left out, and the others' times are as in a forecast for all."""
    with scenario.services, collecting_seldom():
        present = at_present(scenario.snapshot)
        waiting, run_times = waiting_pods(present.cluster), RunTimes(present, history)
        asked = [key for key in waiting if jobs is None or key in jobs]
        count = _count_draws(present) if run_times.are_drawn else 1
        draws = Draws(scenario, present, run_times, asked)
        for done, ending in enumerate(run_times.draws(count) if asked else ()):
            progress(done, count)
            draws.play(ending)
    rows = [draws.forecast_for(key, waiting[key]) for key in asked]
    warnings = [*scenario.findings, *(history.warnings if history else ()), *draws.warnings]
    if history and run_times.unknown and not run_times.are_drawn:
        warnings.append(f"no job of {history.name} is like those of the cluster in user, name, queue or size")
    return Forecast(
        sorted(rows, key=lambda row: (row.start is None, row.start, row.title)),
        present.world.snapshot.now,
        scenario.policy.config._place,
        list(_assumptions(scenario, present, run_times, count)),
        list(map(str, warnings)),
        {key: run_times.title(key) for row in rows for key in row.after},
    )


def _count_draws(present: Playback) -> int:
    size = len(present.cluster.tasks) + len(present.cluster.jobs)
    return next(count for most, count in _DRAWS.items() if size <= most)


def _assumptions(scenario: Scenario, present: Playback, run_times: RunTimes, draws: int) -> Iterator[str]:
    now = f"{datetime.fromtimestamp(present.world.snapshot.now, UTC):%Y-%m-%dT%H:%M:%SZ}"
    yield f"Now is {now}{', the latest timestamp of the input' if stale_since(scenario.snapshot) else ''}."
    yield "No job arrives, no node comes or goes, and services and daemons never end."
    yield from run_times.assumptions()
    if draws > 1:
        yield f"The start is the median of {draws} draws, and the range holds the middle 80% of them."
