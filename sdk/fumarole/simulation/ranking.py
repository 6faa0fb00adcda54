"""The runs of a sweep, and their ranking."""

import math
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, get_args

import attrs

from fumarole.answers import Cause
from fumarole.findings import bad_option, did_you_mean
from fumarole.plain import plain
from fumarole.simulation.noise import margin_over_seeds, margin_over_slices
from fumarole.simulation.result import FORMAT_VERSION, Figures, Simulation, Summary


def lost_part(figures: Figures) -> float:
    """Of all the work done, in the resource where it is largest."""
    useful = figures.useful_work
    return max((lost / (lost + useful.get(name, 0)) for name, lost in figures.lost_work.items() if lost), default=0)


def _waited_for(cause: Cause) -> Callable[[Summary], float]:
    return lambda summary: summary.waited.get(cause, 0)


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
    "delay.mean": lambda summary: summary.delay.mean,
    "delay.p95": lambda summary: summary.delay.p95,
    "whole_wait.mean": lambda summary: summary.whole_wait.mean,
    "whole_wait.p95": lambda summary: summary.whole_wait.p95,
    **{f"waited.{cause}": _waited_for(cause) for cause in get_args(Cause)},
    "useful_utilization": lambda summary: max(summary.useful_utilization.values(), default=None),
    "lost_work": lost_part,
    "displaced": lambda summary: sum(summary.displaced.values()),
}
MORE_IS_BETTER = ("utilization", "useful_utilization", "fairness.queues", "fairness.users")
_DIGITS = 6


class _Unchosen(str):
    """A default that can be told from the same text given on purpose."""


WAIT_OR_DELAY: str = _Unchosen("wait.mean")


@attrs.frozen
class SweepRun:
    name: str
    config: str
    arguments: Mapping[str, Any]
    seed: int | None
    result: Simulation
    """Without its jobs' records and events."""


@attrs.frozen
class Standing:
    """One configuration, over all its seeds."""

    name: str
    runs: int
    metrics: Mapping[str, float | None]
    """The mean of each."""
    standard_error: float | None
    """That of the metric that is ranked by. It takes two seeds."""
    gap: float | None = None
    """How much worse than the best it is in that metric. None for the best, and where unfinished jobs decide."""
    margin: float | None = None
    """The largest gap that noise would explain."""
    within_noise: bool | None = None
    """None where that cannot be told."""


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
        raise bad_option(f"--rank-by: there is no figure {name!r}", fix)


def is_time(name: str) -> bool:
    return name.startswith(("wait", "whole_wait", "delay", "completion", "makespan"))


def cost_of(summary: Summary, by: str) -> float:
    """The figure, such that less is better. Having none is worst."""
    return _as_cost(METRICS[by](summary), by)


def _as_cost(value: float | None, by: str) -> float:
    return math.inf if value is None else -value if by in MORE_IS_BETTER else value


def deciding_metric(asked: str, runs: Iterable[SweepRun]) -> str:
    """The first wait alone would reward a policy that starts every job at once and then evicts it."""
    if asked is not WAIT_OR_DELAY:
        return asked
    return "delay.mean" if any(has_other_delays(run.result.summary) for run in runs) else "wait.mean"


def has_other_delays(figures: Figures) -> bool:
    """Whether any job was restarted or slowed, so that its first wait is not all its delay."""
    pairs = zip(attrs.astuple(figures.wait), attrs.astuple(figures.delay), strict=True)
    return bool(figures.restarts) or not all(math.isclose(wait or 0, delay or 0, abs_tol=1e-4) for wait, delay in pairs)


def rank(runs: Iterable[SweepRun], by: str, *, to_the_end: bool) -> list[Standing]:
    """A job that never ends adds nothing to a mean, so runs that went `to_the_end` rank first by how many they left."""
    results: dict[str, dict[int | None, Simulation]] = defaultdict(dict)
    for run in runs:
        results[run.name][run.seed] = run.result

    def left(standing: Standing) -> float:
        return (standing.metrics["unfinished"] or 0) if to_the_end else 0

    def key(standing: Standing) -> tuple[float, float]:
        return left(standing), _as_cost(standing.metrics[by], by)

    ranking = sorted((_standing(name, [*found.values()], by) for name, found in results.items()), key=key)
    for place, standing in enumerate(ranking[1:], 1):
        if left(standing) == left(ranking[0]):
            ranking[place] = _with_gap(standing, results[standing.name], results[ranking[0].name], by, len(ranking) - 1)
    return ranking


def caveats(ranking: Sequence[Standing]) -> Iterator[str]:
    """The cluster's own pods have no waits, so evicting them costs a policy nothing in any figure of time."""
    displaced = {standing.name: standing.metrics["displaced"] or 0 for standing in ranking}
    if ranking and (gentlest := min(displaced, key=displaced.__getitem__)) != (best := ranking[0].name):
        counts = f"{displaced[best]:,.6g} against {displaced[gentlest]:,.6g}"
        yield f"{best} ranks first, but displaces more of the cluster's own pods than {gentlest}: {counts}"


def _standing(name: str, results: Sequence[Simulation], by: str) -> Standing:
    summaries = [result.summary for result in results]
    values = {metric: [v for one in summaries if (v := read(one)) is not None] for metric, read in METRICS.items()}
    means = {metric: round(statistics.fmean(found), _DIGITS) if found else None for metric, found in values.items()}
    ranked = values[by]
    error = round(statistics.stdev(ranked) / math.sqrt(len(ranked)), _DIGITS) if len(ranked) > 1 else None
    return Standing(name, len(summaries), means, error)


def _with_gap(
    standing: Standing,
    own: Mapping[int | None, Simulation],
    best: Mapping[int | None, Simulation],
    by: str,
    rivals: int,
) -> Standing:
    """Runs are compared in pairs that played the same jobs, which takes the workload's own luck out of the gap."""
    pairs, read = [(own[seed], best[seed]) for seed in own if seed in best], METRICS[by]
    differences = _differences((read(one.summary), read(other.summary)) for one, other in pairs)
    if not differences:
        return standing
    gap = round(statistics.fmean(differences) * (-1 if by in MORE_IS_BETTER else 1), _DIGITS) + 0.0
    if len(pairs) > 1:
        margin = margin_over_seeds(differences, rivals)
    else:
        slices = zip(*(result._slices.get(by, ()) for result in pairs[0]), strict=False)
        margin = margin_over_slices(_differences(slices), rivals)
    if margin is None:
        return attrs.evolve(standing, gap=gap, within_noise=None if gap else True)
    return attrs.evolve(standing, gap=gap, margin=round(margin, _DIGITS), within_noise=gap <= margin)


def _differences(pairs: Iterable[Sequence[float | None]]) -> list[float]:
    return [one - other for one, other in pairs if one is not None and other is not None]
