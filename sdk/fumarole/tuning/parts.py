"""The jobs that a search sees, and those that it is judged on."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import attrs

from fumarole.findings import bad_option
from fumarole.model.units import format_duration
from fumarole.simulation.traces.jobs import Trace
from fumarole.simulation.world import World
from fumarole.wording import plural


class Parts(NamedTuple):
    searched: Trace
    held_out: Trace


def split(world: World, holdout: float) -> Parts:
    """By arrival, as a configuration is chosen on the past and used in the future. The jobs keep their times."""
    if not 0 < holdout < 1:
        raise bad_option(f"--holdout must lie between 0 and 1, not {holdout:g}")
    jobs = [job for job in world.trace.jobs if job.submit / world.compress_arrivals <= world.until]
    if len(jobs) < 2:
        raise bad_option("tuning takes at least two jobs: one to search on, one to be judged on")
    edge = min(max(1, len(jobs) - round(len(jobs) * holdout)), len(jobs) - 1)
    return Parts(*(attrs.evolve(world.trace, jobs=part, count=len(part)) for part in (jobs[:edge], jobs[edge:])))


def assumptions(world: World) -> Iterator[str]:
    yield "each part is played alone, from the cluster as it was given"
    yield f"a cycle runs every {format_duration(world.period)}" if world.period else "a cycle follows every event"
    if world.checkpoint is None:
        yield "an evicted job loses all its work"
    else:
        yield f"an evicted job loses up to {format_duration(world.checkpoint)} of work"
    if world.residents is not None:
        yield "the cluster's own jobs end by their estimates"
    elif staying := world.count_endless_jobs():
        yield f"the cluster keeps its own {plural(staying, 'batch job')} for ever; --drop-jobs starts without"
    if world.until < math.inf:
        yield f"runs stop at {format_duration(world.until)}"
