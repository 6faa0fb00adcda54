"""Turns job records and meters into the figures of a result."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from itertools import islice
from typing import Any, Literal, get_args

import attrs
import numpy as np

from fumarole.answers import Cause
from fumarole.model.nodes import Floats
from fumarole.model.resources import Resources, gpu_names
from fumarole.simulation.events import DisplacedPod, fate_of
from fumarole.simulation.meters import Gauge, Meters
from fumarole.simulation.noise import sliced
from fumarole.simulation.playback import MOST_PLUGIN_WARNINGS, Playback
from fumarole.simulation.result import Cut, Figures, JobRecord, Simulation, Spread, Summary, Timeline
from fumarole.simulation.tenants import Register
from fumarole.simulation.usage import CAPACITY, STRANDED, WAITING

Grouping = Literal["queue", "user"]
_SHORTEST_DURATION = 10.0
"""Without a floor, the shortest jobs would decide the mean slowdown."""
_DIGITS = 6


@attrs.frozen
class _Portion:
    """What a run measured of one queue, of one user, or of all."""

    records: list[JobRecord] = attrs.Factory(list)
    lost: list[Resources] = attrs.Factory(list)
    useful: list[Resources] = attrs.Factory(list)
    displaced: list[DisplacedPod] = attrs.Factory(list)


def simulation_of(playback: Playback, seconds: float, *, interrupted: bool) -> Simulation:
    """As far as the run has got. It can go on afterwards."""
    controller, meters = playback.controller, deepcopy(playback.usage.meters)
    meters.advance(playback.paused_at)
    register = controller.register_until(playback.now)
    likeness = dict.fromkeys(controller.looping, "eviction loop")
    for key, why in playback.why_unfinished().items():
        record = register.records[controller.register.tenants[key].row]
        record.reason, likeness[record.job] = why.text, why.likeness
    records, displaced = register.records, controller.kubelets.displaced.copy()
    whole = _Portion(records, [*register.lost_work.values()], [*register.useful_work.values()], displaced)
    queues, users = _portions("queue", register, displaced), _portions("user", register, displaced)
    return Simulation(
        jobs=records,
        summary=_summary(whole, {"queues": _fairness(queues), "users": _fairness(users)}, meters),
        queues=_figures(queues, _queue_gauges(meters), meters),
        users=_figures(users, meters.users, meters),
        timeline=(timeline := timeline_of(meters)),
        wait_percentiles=wait_curve(records),
        warnings=list(_warnings(playback)),
        cycles=playback.cycles,
        interrupted=interrupted,
        seconds=seconds,
        displaced=displaced,
        setbacks=register.setbacks,
        slices=_slice_means(records),
        peaks=_peaks(timeline, meters),
        cut=_cut(playback, interrupted),
        likeness=likeness,
    )


def _cut(playback: Playback, interrupted: bool) -> Cut | None:
    if playback.is_over(math.inf) or not (interrupted or playback.paused_at == playback.now):
        return None
    return Cut(playback.now, playback.world.trace.count - len(playback.controller.register.records))


def _warnings(playback: Playback) -> Iterator[str]:
    yield from islice(playback.plugin_warnings, MOST_PLUGIN_WARNINGS)
    if len(playback.plugin_warnings) > MOST_PLUGIN_WARNINGS:
        yield "plugins gave more warnings"
    yield from playback.warnings
    if looping := playback.controller.looping:
        others = f" and {len(looping) - 1:,} more" if len(looping) > 1 else ""
        yield f"eviction loop: gave up on {looping[0]}{others}, which would have been evicted for ever"
    if lost := sum(not pod.moved for pod in playback.controller.kubelets.displaced):
        verb = "was" if lost == 1 else "were"
        yield f"of the cluster's own pods, which are not recreated, {lost:,} {verb} evicted or lost"


def _portions(by: Grouping, register: Register, displaced: Sequence[DisplacedPod]) -> dict[str, _Portion]:
    """Of those that have a job of the trace, by name."""
    portions: dict[str | None, _Portion] = defaultdict(_Portion)
    for record in register.records:
        portions[getattr(record, by)].records.append(record)
    for pod in displaced:
        portions[getattr(pod, by)].displaced.append(pod)
    for (queue, user), amount in register.lost_work.items():
        portions[user if by == "user" else queue].lost.append(amount)
    for (queue, user), amount in register.useful_work.items():
        portions[user if by == "user" else queue].useful.append(amount)
    return {name: portions[name] for name in sorted(filter(None, portions)) if portions[name].records}


def _summary(whole: _Portion, fairness: Mapping[str, float | None], meters: Meters) -> Summary:
    end = max((record.finished for record in whole.records if record.finished is not None), default=None)
    capacity = meters.charted[CAPACITY].areas(meters.latest)
    gpu_time = sum(capacity[name] for name in gpu_names(capacity))
    stranded = sum(meters.charted[STRANDED].areas(meters.latest).values())
    return Summary(
        **_fields(whole, _queue_gauges(meters).values(), meters),
        makespan=None if end is None else end - meters.start,
        fairness=fairness,
        stranded_gpus=round(stranded / gpu_time, _DIGITS) if gpu_time else None,
    )


def _figures(portions: Mapping[str, _Portion], gauges: Mapping[Any, Gauge], meters: Meters) -> dict[str, Figures]:
    return {name: Figures(**_fields(one, [gauges.get(name, Gauge())], meters)) for name, one in portions.items()}


def wait_curve(records: Sequence[JobRecord]) -> list[float]:
    waits = _waits(records)
    return _rounded(np.percentile(waits, range(101))) if len(waits) else []


def timeline_of(meters: Meters) -> Timeline:
    gauges = _queue_gauges(meters)
    overall = _utilization(gauges.values(), meters)
    shares = {resource: {queue: _share(meters, queue, resource) for queue in gauges} for resource in overall}
    busiest = max(overall, key=overall.__getitem__, default=None)
    nothing = np.zeros(len(meters.edges()) - 1)
    return Timeline(
        times=meters.edges(),
        utilization={resource: _rounded(sum(shares[resource].values(), nothing)) for resource in overall},
        queue_shares={q: _rounded(shares[busiest][q]) for q in sorted(filter(None, gauges))} if busiest else {},
        resource=busiest,
        waiting_jobs=_rounded(meters.means(WAITING, "jobs")),
    )


def _peaks(means: Timeline, meters: Meters) -> Timeline:
    def utilization(resource: str) -> list[float]:
        """Where nodes came or went within a step, its mean capacity has to do."""
        held, capacity = np.array(meters.peaks.of(resource)), np.array(meters.means(CAPACITY, resource))
        peaks = np.divide(held, capacity, out=np.zeros_like(held), where=capacity > 0)
        return _rounded(np.maximum(peaks.clip(max=1), means.utilization[resource]))

    used = {resource: utilization(resource) for resource in means.utilization}
    return attrs.evolve(means, utilization=used, queue_shares={}, waiting_jobs=meters.peaks.of("jobs"))


def _fields(portion: _Portion, gauges: Iterable[Gauge], meters: Meters) -> dict[str, Any]:
    records, useful, held = portion.records, Resources.sum(portion.useful), _utilization(gauges, meters)
    never_started = [record for record in records if record.started is None]
    return {
        "jobs": len(records),
        "finished": sum(record.finished is not None for record in records),
        "never_started": len(never_started),
        **spreads_of(records),
        "utilization": held,
        "evictions": sum(record.evictions for record in records),
        "restarts": sum(record.restarts for record in records),
        "lost_work": _amounts(Resources.sum(portion.lost)),
        "waited": _waited(records),
        "never_started_waited": _waited(never_started),
        "useful_work": _amounts(useful),
        # A job that runs faster than 1 does more work than it holds room for.
        "useful_utilization": {name: min(part, held[name]) for name, part in _parts_of_cluster(useful, meters).items()},
        "displaced": dict(sorted(Counter(map(fate_of, portion.displaced)).items())),
    }


def spreads_of(records: Sequence[JobRecord]) -> dict[str, Any]:
    return {name: _spread(measure(records)) for name, measure in _MEASURES.items()}


def _amounts(work: Resources) -> dict[str, float]:
    return {name: round(work[name], _DIGITS) for name in work.present()}


def _waited(records: Iterable[JobRecord]) -> dict[Cause, float]:
    totals: dict[Cause, float] = dict.fromkeys(get_args(Cause), 0.0)
    for record in records:
        for cause, seconds in record.waited.items():
            totals[cause] += seconds
    return {cause: round(seconds, _DIGITS) for cause, seconds in totals.items() if seconds}


def _slice_means(records: Sequence[JobRecord]) -> dict[str, list[float | None]]:
    slices = sliced(records)
    return {
        f"{name}.mean": [float(np.mean(values)) if len(values) else None for values in map(measure, slices)]
        for name, measure in _MEASURES.items()
        if slices
    }


def _waits(records: Sequence[JobRecord]) -> Floats:
    return np.fromiter((one.started - one.submitted for one in records if one.started is not None), float)


def _whole_waits(records: Sequence[JobRecord]) -> Floats:
    return np.fromiter((sum(one.waited.values()) for one in records if one.started is not None), float)


def _delays(records: Sequence[JobRecord]) -> Floats:
    return np.fromiter((one.delay for one in records if one.started is not None), float)


def _completions(records: Sequence[JobRecord]) -> Floats:
    return np.fromiter((one.finished - one.submitted for one in records if one.finished is not None), float)


def _slowdowns(records: Sequence[JobRecord]) -> Floats:
    durations = np.fromiter((one.duration for one in records if one.finished is not None), float)
    slowdowns: Floats = _completions(records) / durations.clip(min=_SHORTEST_DURATION)
    return slowdowns.clip(min=1)


_MEASURES: Mapping[str, Callable[[Sequence[JobRecord]], Floats]] = {
    "wait": _waits,
    "whole_wait": _whole_waits,
    "delay": _delays,
    "completion": _completions,
    "slowdown": _slowdowns,
}


def _spread(values: Floats) -> Spread:
    return Spread(*_rounded([np.mean(values), *np.percentile(values, [50, 95, 99, 100])])) if len(values) else Spread()


def _fairness(portions: Mapping[str, _Portion]) -> float | None:
    """A group none of whose jobs finished has no slowdown, and is left out."""
    means = np.array([np.mean(found) for one in portions.values() if len(found := _slowdowns(one.records))])
    return round(float(means.sum() ** 2 / (len(means) * (means**2).sum())), _DIGITS) if len(means) else None


def _queue_gauges(meters: Meters) -> dict[str | None, Gauge]:
    return {key[1]: gauge for key, gauge in meters.charted.items() if isinstance(key, tuple)}


def _utilization(gauges: Iterable[Gauge], meters: Meters) -> dict[str, float]:
    return _parts_of_cluster(Resources.sum(Resources.from_raw(gauge.areas(meters.latest)) for gauge in gauges), meters)


def _parts_of_cluster(work: Resources, meters: Meters) -> dict[str, float]:
    capacity = Resources.from_raw(meters.charted[CAPACITY].areas(meters.latest))
    return {name: round(work.raw[name] / capacity.raw[name], _DIGITS) for name in sorted(capacity.present())}


def _share(meters: Meters, queue: str | None, resource: str) -> Any:
    held, capacity = np.array(meters.means(("queue", queue), resource)), np.array(meters.means(CAPACITY, resource))
    return np.divide(held, capacity, out=np.zeros_like(held), where=capacity > 0)


def _rounded(values: Iterable[Any]) -> list[float]:
    return [round(float(value), _DIGITS) + 0.0 for value in values]
