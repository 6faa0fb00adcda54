"""A Sweep in words, for both the terminal and the page."""

import heapq
import statistics
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import Literal

from fumarole.answers import Cause
from fumarole.report.figures import (
    ABOUT_QUOTA,
    NONE,
    WHAT_HELPS,
    Rows,
    figure_text,
    main_cause,
    share,
    waited_by_started,
    without_blanks,
)
from fumarole.simulation.noise import LEAST_JOBS, RISK, SLICES
from fumarole.simulation.ranking import Standing, Sweep, has_other_delays
from fumarole.wording import listed, plural, span

_MOST_GROUPS = 8
_TITLES = {
    "unfinished": "Unfinished",
    "displaced": "Displaced pods",
    "delay.mean": "Mean delay",
    "wait.mean": "Mean wait",
    "lost_work": "Lost work",
    "wait.p95": "p95 wait",
    "slowdown.mean": "Slowdown",
    "makespan": "Makespan",
    "utilization": "Utilization",
    "fairness.users": "Fairness",
    "stranded_gpus": "Stranded GPUs",
    "evictions": "Evictions",
}
"""The columns of a ranking. A narrow screen loses the last."""
_VERDICTS = {True: "noise", False: "real", None: "?"}


def headline(sweep: Sweep) -> str:
    counted = f"{len(sweep.runs):,} of " if sweep.interrupted else ""
    seeds = {run.seed for run in sweep.runs}
    means = f"; means over {len(seeds)} seeds, ± the standard error" if len(seeds) > 1 else ""
    return f"{counted}{plural(sweep.planned, 'run')}, ranked by {sweep.rank_by}{means}"


def ranking(sweep: Sweep) -> Rows:
    """A figure that is nothing in every run gets no column, nor does a delay that is only the wait."""
    standings, by = sweep.ranking, sweep.rank_by
    hidden = {by} if any(has_other_delays(run.result.summary) for run in sweep.runs) else {by, "delay.mean"}
    shown = [name for name in _TITLES if name not in hidden and any(one.metrics[name] for one in standings)]

    def row(place: int, standing: Standing) -> list[str]:
        error = "" if standing.standard_error is None else f" ± {figure_text(by, standing.standard_error)}"
        verdict = "" if standing.gap is None else _VERDICTS[standing.within_noise] if standing.gap else "none"
        others = (figure_text(name, standing.metrics[name]) for name in shown)
        return [str(place), standing.name, figure_text(by, standing.metrics[by]) + error, verdict, *others]

    headers = ("#", "Configuration", _title(by), "Gap", *map(_title, shown))
    rows = [row(place, standing) for place, standing in enumerate(standings, 1)]
    return without_blanks(Rows(headers, rows, words=2, note=" ".join(_about_noise(sweep))), "")


def _about_noise(sweep: Sweep) -> Iterator[str]:
    rivals, seeds = list(enumerate(sweep.ranking[1:], 2)), len({run.seed for run in sweep.runs})
    for place, one in [(place, one) for place, one in rivals if one.gap and one.margin is not None][:1]:
        gap, margin = figure_text(sweep.rank_by, one.gap), figure_text(sweep.rank_by, one.margin)
        pairs = f"{seeds} seeds" if seeds > 1 else f"{SLICES} slices of the jobs"
        yield f"#{place} is {gap} behind #1, and noise explains up to {margin} ({1 - RISK:.0%}, paired over {pairs})."
    if any(one.gap and one.within_noise is None for _, one in rivals):
        needs = "more seeds" if seeds > 1 else f"several seeds, or a mean over at least {LEAST_JOBS} jobs"
        yield f"Cannot tell whether a gap marked ? is noise: that takes {needs}."
    unfinished = [one.metrics["unfinished"] or 0 for one in sweep.ranking]
    if any(one.gap is None and unfinished[place - 1] > unfinished[0] for place, one in rivals):
        yield "Fewer unfinished jobs rank first, whatever the figure."


def reservations(sweep: Sweep) -> Iterator[str]:
    """What speaks against taking the ranking at face value."""
    if cuts := [run.result._cut for run in sweep.runs if run.result._cut]:
        runs = f"{len(cuts):,} of {len(sweep.runs):,} runs" if len(cuts) < len(sweep.runs) else "Every run"
        verb = "were" if 1 < len(cuts) < len(sweep.runs) else "was"
        yield f"{runs} {verb} cut at {span(cuts[0].time)}. The figures cover only what came before."
    if leaving := [f"#{place}" for place, one in enumerate(sweep.ranking, 1) if one.metrics["unfinished"]]:
        yield f"Jobs did not finish under {listed(leaving)}. Those that never started count in no mean or percentile."
    for _, group in groupby(enumerate(sweep.ranking, 1), key=lambda placed: _deciding(placed[1], sweep)):
        if len(tied := [f"#{place}" for place, _ in group]) > 1:
            yield f"{listed(tied)} tie, so their order means nothing."


def _deciding(standing: Standing, sweep: Sweep) -> tuple[float | None, ...]:
    is_cut = any(run.result._cut for run in sweep.runs)
    return None if is_cut else standing.metrics["unfinished"], standing.metrics[sweep.rank_by]


def verdict(sweep: Sweep) -> str:
    """Whether the first is really the best."""
    if len(sweep.ranking) < 2:
        return ""
    best, *rivals = sweep.ranking
    if tied := [one.name for one in rivals if _deciding(one, sweep) == _deciding(best, sweep)]:
        return f"No clear winner: {listed([best.name, *tied])} tie."
    if close := [one.name for one in rivals if one.within_noise]:
        return f"No clear winner: {best.name} ranks first, but its lead over {listed(close)} is within noise."
    if any(one.gap and one.within_noise is None for one in rivals):
        return f"{best.name} ranks first, but it cannot be told whether that is noise."
    if all(one.gap for one in rivals):
        return f"{best.name} ranks first, by more than noise."
    return f"{best.name} ranks first."


def causes(sweep: Sweep) -> Rows:
    """Each cause's share of the waits of the jobs that started, over all seeds."""
    started: dict[str, dict[Cause, float]] = defaultdict(lambda: dict.fromkeys(WHAT_HELPS, 0.0))
    never: dict[str, dict[Cause, float]] = defaultdict(lambda: defaultdict(float))
    for run in sweep.runs:
        for cause, seconds in waited_by_started(run.result.summary).items():
            started[run.name][cause] += seconds
        for cause, seconds in run.result.summary.never_started_waited.items():
            never[run.name][cause] += seconds

    def row(name: str, runs: int) -> list[str]:
        total = sum(started[name].values())
        parts = (share(seconds / total if seconds else None) for seconds in started[name].values())
        return [name, *parts, main_cause({cause: one / runs for cause, one in never[name].items()}, with_total=True)]

    rows = (
        [row(one.name, one.runs) for one in sweep.ranking]
        if any(run.result.summary.waited for run in sweep.runs)
        else []
    )
    note = ABOUT_QUOTA if any(one.metrics["waited.quota"] for one in sweep.ranking) else ""
    return without_blanks(Rows(("Waited for", *WHAT_HELPS, "Never started"), rows, note=note), NONE)


def waits_by(kind: Literal["queues", "users"], sweep: Sweep) -> Rows:
    """Who gains and who loses: the mean wait of the queues or users that waited most. One alone gets no rows."""
    totals: dict[str, float] = defaultdict(float)
    waits: dict[tuple[str, str], list[float]] = defaultdict(list)
    for run in sweep.runs:
        for name, figures in getattr(run.result, kind).items():
            totals[name] += figures.jobs * (figures.wait.mean or 0)
            if figures.wait.mean is not None:
                waits[run.name, name].append(figures.wait.mean)
    names = sorted(heapq.nlargest(_MOST_GROUPS, totals, key=totals.__getitem__))
    rows = [
        [one.name, *(span(statistics.fmean(found) if (found := waits[one.name, name]) else None) for name in names)]
        for one in sweep.ranking
    ]
    note = f"These {len(names)} of the {len(totals):,} {kind} waited most in all." if len(names) < len(totals) else ""
    return Rows((f"Mean wait of {kind}", *names), rows if len(names) > 1 else [], note=note)


def _title(metric: str) -> str:
    figure, _, statistic = metric.replace("_", " ").partition(".")
    title = f"waited for {statistic}" if figure == "waited" else f"{statistic} {figure}".strip()
    return _TITLES.get(metric, title if statistic[1:].isdigit() else title.capitalize())
