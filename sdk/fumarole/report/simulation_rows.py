"""A Simulation in words, for both the terminal and the page."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence

from fumarole.report.figures import (
    ABOUT_QUOTA,
    NONE,
    WHAT_HELPS,
    Rows,
    main_cause,
    ratio,
    share,
    waited_by_started,
    without_blanks,
)
from fumarole.simulation.events import DisplacedPod, fate_of
from fumarole.simulation.ranking import has_other_delays, lost_part
from fumarole.simulation.result import Figures, JobRecord, Simulation, Spread
from fumarole.wording import listed, plural, span

_FATES = {"resumed": "ran again elsewhere", "pending": "still waiting for a node", "gone": "not created again"}


def headline(result: Simulation) -> str:
    summary = result.summary
    counted = f"{summary.finished:,} of " if summary.finished < summary.jobs else ""
    took = "" if summary.makespan is None else f" in {span(summary.makespan)}"
    return f"{counted}{plural(summary.jobs, 'job')} finished{took}"


def cut_short(result: Simulation) -> Iterator[str]:
    if cut := result._cut:
        counts = {"unfinished": result.summary.jobs - result.summary.finished, "still to come": cut.unsubmitted}
        left = listed(f"{plural(count, 'job')} {state}" for state, count in counts.items() if count)
        yield f"The run was cut at {span(cut.time)}, with {left}. The figures cover only what came before."


def spreads(figures: Figures) -> Rows:
    def cells(spread: Spread) -> tuple[float | None, ...]:
        return spread.mean, spread.p50, spread.p95, spread.p99, spread.max

    setbacks = {"Whole wait": figures.whole_wait, "Delay": figures.delay} if has_other_delays(figures) else {}
    rows = [
        ["Wait", *map(span, cells(figures.wait))],
        *([label, *map(span, cells(spread))] for label, spread in setbacks.items()),
        ["Completion", *map(span, cells(figures.completion))],
        ["Slowdown", *map(ratio, cells(figures.slowdown))],
    ]
    return Rows(("", "Mean", "p50", "p95", "p99", "Max"), rows)


def causes(figures: Figures) -> Rows:
    """The largest first. A job that can never start waits for the whole run, and is kept out of the shares."""
    never, started = figures.never_started_waited, waited_by_started(figures)
    parts = {cause: started.get(cause, 0) / (sum(started.values()) or 1) for cause in figures.waited}
    order = sorted(parts, key=lambda cause: (-parts[cause], -never.get(cause, 0)))
    rows = [
        [cause, WHAT_HELPS[cause], span(started.get(cause)), share(parts[cause] or None), span(never.get(cause))]
        for cause in order
    ]
    headers = ("Waited for", "What would help", "Jobs that started", "Share", "Never started")
    note, bars = ABOUT_QUOTA if "quota" in parts else "", [parts[cause] for cause in order if started]
    return without_blanks(Rows(headers, rows, words=2, note=note, bars=bars), NONE)


def facts(result: Simulation) -> list[tuple[str, str]]:
    """Only those that say something about this run."""
    summary = result.summary
    used = [f"{name} {share(part)}" for name, part in summary.utilization.items() if part]
    groups = {"queues": result.queues, "users": result.users}
    fairness = [f"{ratio(summary.fairness[kind])} among {kind}" for kind in groups if len(groups[kind]) > 1]
    useful = [f"{name} {share(part)}" for name, part in summary.useful_utilization.items() if summary.utilization[name]]
    lost = [f"{amount / 3600:,.1f} {name} hours" for name, amount in summary.lost_work.items() if _is_counted(name)]
    setbacks = [plural(summary.evictions, "eviction"), plural(summary.restarts, "restart")]
    found = {
        "Utilization": ", ".join(used),
        "Useful work": ", ".join(useful) if summary.lost_work else "",
        "Lost work": ", ".join(lost),
        "Stranded GPUs": "" if summary.stranded_gpus is None else share(summary.stranded_gpus),
        "Fairness": ", ".join(fairness),
        "Setbacks": ", ".join(setbacks) if summary.evictions or summary.restarts else "",
    }
    return [(label, text) for label, text in found.items() if text]


def _is_counted(resource: str) -> bool:
    return resource == "cpu" or "/" in resource


def groups(title: str, figures: Mapping[str, Figures], resource: str | None) -> Rows:
    """Those who waited longest come first. A count that is 0 for all gets no column."""
    shows_delay = any(map(has_other_delays, figures.values()))
    columns: dict[str, Callable[[Figures], str]] = {
        "Jobs": lambda one: f"{one.jobs:,}",
        "Unfinished": lambda one: f"{one.jobs - one.finished:,}",
        "Mean wait": lambda one: span(one.wait.mean),
        "p95 wait": lambda one: span(one.wait.p95),
        "Mean delay": lambda one: span(one.delay.mean if shows_delay else None),
        "Waited for": lambda one: main_cause(waited_by_started(one) or one.waited),
        "p95 completion": lambda one: span(one.completion.p95),
        "Slowdown": lambda one: ratio(one.slowdown.mean),
        "Evictions": lambda one: f"{one.evictions:,}",
        "Lost work": lambda one: share(lost_part(one) or None),
        resource or "": lambda one: share(one.utilization[resource] if resource else None),
    }
    order = sorted(figures, key=lambda name: (-figures[name].never_started, -(figures[name].delay.mean or 0)))
    rows = [[name, *(cell(figures[name]) for cell in columns.values())] for name in order]
    return without_blanks(Rows((title, *columns), rows), "0", NONE)


def displaced(pods: Sequence[DisplacedPod]) -> Rows:
    """One row for the pods of a queue that fared alike."""
    alike: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for pod in pods:
        alike[pod.queue or NONE, pod.by, _FATES[fate_of(pod)]].append(pod.pod)
    rows = [
        [first + (f" and {len(others):,} more" if others else ""), *likeness]
        for likeness, (first, *others) in sorted(alike.items(), key=lambda item: -len(item[1]))
    ]
    return Rows(("The cluster's own pods", "Queue", "Displaced by", "Then"), rows, words=4)


def unfinished(result: Simulation) -> Rows:
    """One row for each kind of cause, shown with its first job's numbers."""
    alike: dict[str, list[JobRecord]] = defaultdict(list)
    for record in result.jobs:
        if record.reason:
            alike[result._likeness.get(record.job, record.reason)].append(record)
    rows = [
        [first.job + (f" and {len(others):,} like it" if others else ""), first.reason or ""]
        for first, *others in sorted(alike.values(), key=len, reverse=True)
    ]
    return Rows(("Unfinished", "Why"), rows, words=2)
