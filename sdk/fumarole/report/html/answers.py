"""What a report tells about waiting jobs. An explanation takes many runs, so a large backlog gets only a few."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import zip_longest
from typing import Any

from fumarole.answers import Cause
from fumarole.engine.causes import Causes
from fumarole.errors import PluginError
from fumarole.explanation.explain import explain_inquiry
from fumarole.explanation.inquiry import Inquiry
from fumarole.offline.result import Result
from fumarole.offline.run import Run, default_replays, replay
from fumarole.offline.scenario import Scenario
from fumarole.offline.subjects import Subject
from fumarole.report.waiting import by_reason, podless_jobs, waiting_jobs

_OBJECTS_REPLAYED = 300_000
_MOST_RUNS = 300
_RUNS_TO_EXPLAIN = 3
_SHOWN = ("summary", "cause", "holders", "remedies", "search", "notes")
_Explanation = dict[str, Any]


def answers(result: Result, part: float = 1) -> tuple[dict[str, Cause], dict[str, _Explanation]]:
    """By job, the cause of every wait, and the explanations that a `part` of the usual cost allows."""
    known = {job.job for job in result.jobs}
    jobs = [job for job in _most_telling_first(result) if job in known]
    if result._origin is None or not jobs:
        return {}, {}
    scenario, cycles = result._origin.scenario, result._origin.cycles
    scenario = scenario.silenced()
    found: dict[str, Cause] = {}
    explained: dict[str, _Explanation] = {}
    # A plugin that fails only in a replay need not cost the whole report.
    with suppress(PluginError), scenario.services:
        found.update(_causes(replay(scenario, cycles=cycles), jobs))
        explained.update(_explanations(scenario, cycles, jobs, part))
    return found, explained


def _most_telling_first(result: Result) -> Iterator[str]:
    """One job for each kind of reason, then a second for each, and so on."""
    for turn in zip_longest(*by_reason([*waiting_jobs(result), *podless_jobs(result)])):
        yield from (job.job for job in turn if job)


def _causes(run: Run, keys: list[str]) -> Iterator[tuple[str, Cause]]:
    finder, jobs = Causes(), run.cluster.jobs
    for key in keys:
        yield key, finder.of(run.final_cycle, jobs[key], run.last) if key in jobs else "constraint"


def _explanations(
    scenario: Scenario, cycles: int | None, jobs: list[str], part: float
) -> Iterator[tuple[str, _Explanation]]:
    """The cost goes by size and not by the clock, so that the same input always gets the same report."""
    snapshot = scenario.snapshot
    size = 1 + len(snapshot.nodes) + len(snapshot.pods) + sum(len(group.planned) for group in snapshot.groups)
    runs = int(part * min(_MOST_RUNS, _OBJECTS_REPLAYED / size))
    for job in jobs:
        if (runs := runs - _RUNS_TO_EXPLAIN) <= 0:
            return
        replays = min(runs, default_replays(snapshot))
        answer = explain_inquiry(Inquiry.open(Subject("job", job, job), scenario, cycles, ()), cycles, replays)
        runs -= answer.search.replays if answer.search else 0
        yield job, {key: value for key, value in answer.to_dict().items() if key in _SHOWN} | {"gist": answer._gist}
