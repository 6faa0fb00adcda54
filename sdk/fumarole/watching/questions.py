"""What readers can ask of a generation. Each answer is that of the offline command."""

import time
from collections.abc import Callable, Collection, Sequence
from typing import Any

import attrs

from fumarole.collector import collector_paused
from fumarole.engine.loading.catalog import Extras
from fumarole.explanation.explain import explain_scenario
from fumarole.findings import Finding, InputError
from fumarole.forecasting.history import PastJobs
from fumarole.forecasting.question import can_forecast
from fumarole.forecasting.result import Forecast
from fumarole.forecasting.run import forecast_scenario
from fumarole.lint.run import examine
from fumarole.offline.scenario import Scenario
from fumarole.offline.sides import Side
from fumarole.report.html.cluster_view import cluster_view
from fumarole.watching.generation import Generation

_SECONDS_TO_FORECAST = 60


@attrs.frozen
class ReaderQuestions:
    scheduler_names: Sequence[str]
    plugins: Extras
    history: Callable[[], PastJobs | None]

    def cluster(self, generation: Generation) -> dict[str, Any]:
        with collector_paused():
            return cluster_view(generation.result, causes=generation.causes)

    def findings(self, generation: Generation) -> dict[str, Any]:
        found = examine(
            generation.picture.documents(),
            Side(generation.policy.config),
            now=generation.picture.time,
            scheduler_names=self.scheduler_names,
            plugins=self.plugins,
            skip_unknown_plugins=True,
        )
        return {"findings": list(map(attrs.asdict, found))}

    def forecast(self, generation: Generation) -> dict[str, Any]:
        scenario, history = generation.scenario(), self.history()
        knows_run_times = can_forecast(scenario, history)
        if not (generation.waiting and knows_run_times):
            return {"jobs": [], "knowsRunTimes": knows_run_times}
        return _forecast(scenario, history, None).to_dict()

    def job(self, name: str, generation: Generation) -> dict[str, Any]:
        """`explain` has no forecast for a job that is due to start, or where no run time is known."""
        scenario, history = generation.scenario(), self.history()
        found = explain_scenario(f"job/{name}", scenario, cycles=None, replays=None, history=history)
        if found.forecast is None and any(pod.job == found.job for pod in generation.result.pending):
            found = attrs.evolve(found, forecast=next(iter(_forecast(scenario, history, [found.job or ""]).jobs), None))
        return found.to_dict()


def _forecast(scenario: Scenario, history: PastJobs | None, jobs: Collection[str] | None) -> Forecast:
    deadline = time.thread_time() + _SECONDS_TO_FORECAST

    def keep_to_time(done: int, draws: int) -> None:
        if time.thread_time() > deadline:
            message = f"a forecast takes over {_SECONDS_TO_FORECAST} s here"
            raise InputError(Finding("too-large", message, "Run fumarole forecast for it"))

    return forecast_scenario(scenario, history, jobs, keep_to_time)
