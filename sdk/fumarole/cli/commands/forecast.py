from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from functools import cache
from typing import TYPE_CHECKING, Unpack

import click

from fumarole.cli import options
from fumarole.cli.output import show, tell_configs, warn
from fumarole.offline.scenario import Options
from fumarole.report.terminal.progress import progress_bar

if TYPE_CHECKING:
    from rich.console import RenderableType


@click.command()
@click.argument("name", required=False, metavar="[[KIND/][NAMESPACE/]NAME]")
@options.config
@options.filenames
@options.history
@options.scenario_options
@options.allow_calls
@options.output
@options.everything
def forecast(
    name: str | None,
    config: str | None,
    filenames: Sequence[str],
    history: str | None,
    columns: Sequence[str],
    output: str,
    everything: bool,
    **inputs: Unpack[Options],
) -> None:
    """Say when each waiting job starts, and after which jobs.

    A job runs for its fumarole.io/estimate, or else for as long as similar jobs in the history did.
    """
    from fumarole.forecasting.question import load_question
    from fumarole.forecasting.run import forecast_scenario
    from fumarole.offline.subjects import find_job

    scenario, past = load_question(filenames, config, history, columns, **inputs)
    options.require_cluster("forecast", scenario.snapshot, filenames, inputs)
    jobs = None if name is None else [find_job(name, scenario).key]
    with ExitStack() as bars:
        bar = cache(lambda draws: bars.enter_context(progress_bar(draws, "draws")))
        result = forecast_scenario(scenario, past, jobs, lambda done, draws: bar(draws)(done, ""))

    def tables() -> Iterable[RenderableType]:
        from fumarole.report.terminal.forecast import forecast_tables

        return forecast_tables(result, name, everything=everything)

    tell_configs(scenario.policy.config)
    warn(result.warnings)
    show(output, result.to_dict, tables)
