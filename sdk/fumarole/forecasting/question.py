"""The input of a forecast. `explain` reads it too, and imports the simulator only if there is something to forecast."""

from __future__ import annotations

from typing import TYPE_CHECKING, Unpack

from fumarole.config.sources import Source
from fumarole.findings import InputError, bad_option
from fumarole.offline.scenario import Options, Scenario, Sources, load_scenario
from fumarole.simulation.residents import residents

if TYPE_CHECKING:
    from fumarole.forecasting.history import PastJobs
    from fumarole.simulation.traces.reading import Columns, TraceSource


def load_question(
    manifests: Sources, config: Source | None, history: TraceSource | None, columns: Columns, **options: Unpack[Options]
) -> tuple[Scenario, PastJobs | None]:
    if history is None:
        if columns:
            raise bad_option("--column is for --history")
        return load_scenario(manifests, config, **options), None
    from fumarole.forecasting.history import read_history

    past = read_history(history, columns)
    if past.warnings and options.get("strict"):
        raise InputError(*past.warnings)
    return load_scenario(manifests, config, **options), past


def can_forecast(scenario: Scenario, history: PastJobs | None) -> bool:
    """Whether there is anything to tell run times from."""
    return history is not None or any(job.estimate is not None for job in residents(scenario.snapshot).values())
