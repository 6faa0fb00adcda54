"""The runs of a sweep, and their ranking."""

import math
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import attrs

from fumarole.findings import Finding, InputError, did_you_mean
from fumarole.simulation.result import FORMAT_VERSION, Simulation, Summary, plain

METRICS: Mapping[str, Callable[[Summary], float | None]] = {
    "wait.mean": lambda summary: summary.wait.mean,
    "wait.p50": lambda summary: summary.wait.p50,
    "wait.p95": lambda summary: summary.wait.p95,
    "wait.p99": lambda summary: summary.wait.p99,
    "wait.max": lambda summary: summary.wait.max,
    "completion.mean": lambda summary: summary.completion.mean,
    "completion.p95": lambda summary: summary.completion.p95,
    "slowdown.mean": lambda summary: summary.slowdown.mean,
    "slowdown.p95": lambda summary: summary.slowdown.p95,
    "makespan": lambda summary: summary.makespan,
    "utilization": lambda summary: max(summary.utilization.values(), default=None),
    "fairness.queues": lambda summary: summary.fairness["queues"],
    "fairness.users": lambda summary: summary.fairness["users"],
    "stranded_gpus": lambda summary: summary.stranded_gpus,
    "evictions": lambda summary: summary.evictions,
    "unfinished": lambda summary: summary.jobs - summary.finished,
}
_MORE_IS_BETTER = ("utilization", "fairness.queues", "fairness.users")


@attrs.frozen
class SweepRun:
    name: str
    config: str
    arguments: Mapping[str, Any]
    seed: int | None
    result: Simulation
    """Without its job records."""


@attrs.frozen
class Standing:
    """One configuration, over all its seeds."""

    name: str
    runs: int
    metrics: Mapping[str, float | None]
    """The mean of each."""
    standard_error: float | None
    """That of the metric that is ranked by. It takes two seeds."""


@attrs.frozen(repr=False)
class Sweep:
    """The result of several runs."""

    ranking: Sequence[Standing]
    """The best first."""
    rank_by: str
    runs: Sequence[SweepRun]
    """Those that finished, in the order asked for."""
    planned: int
    warnings: Sequence[str]

    @property
    def interrupted(self) -> bool:
        return len(self.runs) < self.planned

    def to_dict(self) -> dict[str, Any]:
        """The data of `fumarole simulate -o json`, given several runs."""
        runs = [
            {"name": run.name, "config": run.config, "arguments": dict(run.arguments), "seed": run.seed}
            | run.result.figures()
            for run in self.runs
        ]
        return {
            "format": FORMAT_VERSION,
            "rank_by": self.rank_by,
            "ranking": plain(self.ranking),
            "runs": runs,
            "warnings": list(self.warnings),
            "interrupted": self.interrupted,
        }

    def __repr__(self) -> str:
        return f"<Sweep: {len(self.runs)} of {self.planned} runs, ranked by {self.rank_by}>"


def check_metric(name: str) -> None:
    if name not in METRICS:
        fix = did_you_mean(name, METRICS) or f"Choose from {', '.join(METRICS)}"
        raise InputError(Finding("bad-option", f"--rank-by: there is no figure {name!r}", fix))


def rank(runs: Iterable[SweepRun], by: str, *, to_the_end: bool) -> list[Standing]:
    """A job that never ends adds nothing to a mean, so runs that went `to_the_end` rank first by how many they left."""
    summaries = defaultdict(list)
    for run in runs:
        summaries[run.name].append(run.result.summary)

    def key(standing: Standing) -> tuple[float, float]:
        value = standing.metrics[by]
        left = (standing.metrics["unfinished"] or 0) if to_the_end else 0
        return left, math.inf if value is None else -value if by in _MORE_IS_BETTER else value

    return sorted((_standing(name, found, by) for name, found in summaries.items()), key=key)


def _standing(name: str, summaries: Sequence[Summary], by: str) -> Standing:
    values = {metric: [v for one in summaries if (v := read(one)) is not None] for metric, read in METRICS.items()}
    means = {metric: round(statistics.fmean(found), 6) if found else None for metric, found in values.items()}
    ranked = values[by]
    error = round(statistics.stdev(ranked) / math.sqrt(len(ranked)), 6) if len(ranked) > 1 else None
    return Standing(name, len(summaries), means, error)
