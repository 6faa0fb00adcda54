"""A simulation's figures as text, in the rows that the terminal and the report both show."""

import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from fumarole.simulation.ranking import Standing, Sweep
from fumarole.simulation.result import Figures, JobRecord, Simulation, Spread
from fumarole.wording import plural

_UNITS = (("d", 86400), ("h", 3600), ("m", 60), ("s", 1))
_NONE = "-"
_MOST_GROUPS = 8
_TITLES = {
    "unfinished": "Unfinished",
    "wait.mean": "Mean wait",
    "wait.p95": "p95 wait",
    "slowdown.mean": "Slowdown",
    "makespan": "Makespan",
    "utilization": "Utilization",
    "fairness.users": "Fairness",
    "stranded_gpus": "Stranded GPUs",
    "evictions": "Evictions",
}


class Rows(NamedTuple):
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    words: int = 1
    """How many columns, from the left, hold words. The others hold figures."""


def span(seconds: float | None) -> str:
    """A time in its two largest units: `3h12m`."""
    if seconds is None:
        return _NONE
    if seconds < 59.95:
        return f"{round(seconds, 1):g}s"
    step = 1 if seconds < 3600 else 60 if seconds < 86400 else 3600
    rest, parts = round(seconds / step) * step, []
    for unit, size in _UNITS:
        count, rest = divmod(rest, size)
        parts.append(f"{count}{unit}" if count else "")
    return "".join(parts)


def ratio(value: float | None) -> str:
    return _NONE if value is None else f"{value:,.2f}"


def share(value: float | None) -> str:
    return _NONE if value is None else f"{value:.1%}"


def headline(result: Simulation) -> str:
    summary = result.summary
    counted = f"{summary.finished:,} of " if summary.finished < summary.jobs else ""
    took = "" if summary.makespan is None else f" in {span(summary.makespan)}"
    return f"{counted}{plural(summary.jobs, 'job')} finished{took}"


def sweep_headline(sweep: Sweep) -> str:
    counted = f"{len(sweep.runs):,} of " if sweep.interrupted else ""
    seeds = {run.seed for run in sweep.runs}
    means = f"; means over {len(seeds)} seeds, ± the standard error" if len(seeds) > 1 else ""
    return f"{counted}{plural(sweep.planned, 'run')}, ranked by {sweep.rank_by}{means}"


def spreads(figures: Figures) -> Rows:
    def cells(spread: Spread) -> tuple[float | None, ...]:
        return spread.mean, spread.p50, spread.p95, spread.p99, spread.max

    rows = [
        ["Wait", *map(span, cells(figures.wait))],
        ["Completion", *map(span, cells(figures.completion))],
        ["Slowdown", *map(ratio, cells(figures.slowdown))],
    ]
    return Rows(("", "Mean", "p50", "p95", "p99", "Max"), rows)


def facts(result: Simulation) -> list[tuple[str, str]]:
    """Only those that say something about this run."""
    summary = result.summary
    used = [f"{name} {share(part)}" for name, part in summary.utilization.items() if part]
    groups = {"queues": result.queues, "users": result.users}
    fairness = [f"{ratio(summary.fairness[kind])} among {kind}" for kind in groups if len(groups[kind]) > 1]
    lost = [f"{amount / 3600:,.1f} {name} hours" for name, amount in summary.lost_work.items() if _is_counted(name)]
    setbacks = [plural(summary.evictions, "eviction"), plural(summary.restarts, "restart")]
    found = {
        "Utilization": ", ".join(used),
        "Stranded GPUs": "" if summary.stranded_gpus is None else share(summary.stranded_gpus),
        "Fairness": ", ".join(fairness),
        "Setbacks": ", ".join(setbacks) if summary.evictions or summary.restarts else "",
        "Lost work": ", ".join(lost),
    }
    return [(label, text) for label, text in found.items() if text]


def _is_counted(resource: str) -> bool:
    return resource == "cpu" or "/" in resource


def groups(title: str, figures: Mapping[str, Figures], resource: str | None) -> Rows:
    """Those who waited longest come first. A count that is 0 for all gets no column."""
    headers = (title, "Jobs", "Unfinished", "Mean wait", "p95 wait", "p95 completion", "Slowdown", "Evictions")
    rows = [
        [
            name,
            f"{one.jobs:,}",
            f"{one.jobs - one.finished:,}",
            span(one.wait.mean),
            span(one.wait.p95),
            span(one.completion.p95),
            ratio(one.slowdown.mean),
            f"{one.evictions:,}",
            *([share(one.utilization[resource])] if resource else []),
        ]
        for name, one in sorted(figures.items(), key=lambda item: (-item[1].never_started, -(item[1].wait.mean or 0)))
    ]
    titles = (*headers, resource) if resource else headers
    kept = [at for at in range(len(titles)) if not at or any(row[at] != "0" for row in rows)]
    return Rows([titles[at] for at in kept], [[row[at] for at in kept] for row in rows])


def unfinished(jobs: Sequence[JobRecord]) -> Rows:
    """One row for each kind of cause, shown with its first job's numbers."""
    alike: dict[str, list[JobRecord]] = defaultdict(list)
    for record in jobs:
        if record.reason:
            alike[re.sub(r"\S*\d\S*", "", record.reason)].append(record)
    rows = [
        [first.job + (f" and {len(others):,} like it" if others else ""), first.reason or ""]
        for first, *others in sorted(alike.values(), key=len, reverse=True)
    ]
    return Rows(("Unfinished", "Why"), rows, words=2)


def ranking(sweep: Sweep) -> Rows:
    """A figure that is nothing in every run gets no column."""
    standings, by = sweep.ranking, sweep.rank_by
    shown = [name for name in _TITLES if name != by and any(standing.metrics[name] for standing in standings)]

    def row(place: int, standing: Standing) -> list[str]:
        error = "" if standing.standard_error is None else f" ± {_metric(by, standing.standard_error)}"
        others = (_metric(name, standing.metrics[name]) for name in shown)
        return [str(place), standing.name, _metric(by, standing.metrics[by]) + error, *others]

    headers = ("#", "Configuration", *(_title(name) for name in (by, *shown)))
    return Rows(headers, [row(place, standing) for place, standing in enumerate(standings, 1)], words=2)


def waits_by(kind: Literal["queues", "users"], sweep: Sweep) -> Rows:
    """Who gains and who loses: the mean wait of the queues or users with the most jobs. One alone gets no rows."""
    jobs: Counter[str] = Counter()
    waits: dict[tuple[str, str], list[float]] = defaultdict(list)
    for run in sweep.runs:
        for name, figures in getattr(run.result, kind).items():
            jobs[name] += figures.jobs
            if figures.wait.mean is not None:
                waits[run.name, name].append(figures.wait.mean)
    names = sorted(name for name, _ in jobs.most_common(_MOST_GROUPS))
    rows = [
        [one.name, *(span(statistics.fmean(found) if (found := waits[one.name, name]) else None) for name in names)]
        for one in sweep.ranking
    ]
    return Rows((f"Mean wait of {kind}", *names), rows if len(names) > 1 else [])


def _title(metric: str) -> str:
    figure, _, statistic = metric.partition(".")
    return _TITLES.get(metric, f"{statistic} {figure}")


def _metric(name: str, value: float | None) -> str:
    if name.startswith(("wait", "completion", "makespan")):
        return span(value)
    if name in ("utilization", "stranded_gpus"):
        return share(value)
    if name in ("evictions", "unfinished"):
        return f"{value:,.1f}".removesuffix(".0")
    return ratio(value)
