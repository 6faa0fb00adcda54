"""Builds a world from the options: its settings, the jobs that it starts without or ends, and what changes when."""

import math
from collections.abc import Collection, Iterator, Sequence

import attrs

from fumarole.documents import Located
from fumarole.findings import Finding, bad_option, did_you_mean
from fumarole.model.kinds import AnyKind
from fumarole.model.snapshot import QueueSpec, Snapshot
from fumarole.model.units import format_duration
from fumarole.simulation.node_changes import node_additions, shrunk
from fumarole.simulation.options import SimulationOptions
from fumarole.simulation.orders import Order, coming_queues
from fumarole.simulation.progress import SpeedRecipe
from fumarole.simulation.rereading import Load, Rereading
from fumarole.simulation.residents import residents, warn_of_endless, without
from fumarole.simulation.revisions import Revision
from fumarole.simulation.traces.jobs import Trace
from fumarole.simulation.values import factor, seconds, several
from fumarole.simulation.world import World

_LEAST_PERIOD = 0.001


def new_world(
    whole: Snapshot, trace: Trace, orders: Sequence[Order], findings: list[Finding], options: SimulationOptions
) -> World:
    snapshot = shrunk(whole, factor("--shrink-cluster", options.get("shrink_cluster", 1), least=1))
    additions = node_additions(whole, snapshot.nodes, several(options.get("add_nodes", ())))
    if not snapshot.nodes and not additions and not orders:
        fix = "Add them with -f, or make some up: --nodes 3:cpu=8,memory=32Gi"
        raise bad_option("there are no nodes", fix)
    given, usual = options.get("period"), trace.rhythm.period if trace.rhythm else 1.0
    if 0 < (period := usual if given is None else seconds("--period", given)) < _LEAST_PERIOD:
        raise bad_option("--period must be 0, or at least 1ms")
    coming = coming_queues(orders)
    until, checkpoint, speed = options.get("until"), options.get("checkpoint"), options.get("speed")
    return World(
        snapshot=_with_missing_queues(snapshot, [name for name in trace.queues if name not in coming], findings),
        trace=trace,
        node_changes=additions,
        period=period,
        grace=seconds("--grace", options.get("grace", 30)),
        until=math.inf if until is None else seconds("--until", until),
        compress_arrivals=factor("--compress-arrivals", options.get("compress_arrivals", 1), least=0.001),
        checkpoint=None if checkpoint is None else seconds("--checkpoint", checkpoint),
        restart_cost=seconds("--restart-cost", options.get("restart_cost", 0)),
        speed=speed if speed is None or callable(speed) else SpeedRecipe.parse(str(speed)),
    )


def with_own_jobs(world: World, *, drop: bool, end: bool) -> World:
    if not (drop or end):
        return world
    jobs = residents(world.snapshot).values()
    dropped = {job.key: job for job in jobs if drop and job.is_batch and not (end and job.estimate is not None)}
    staying = [job for job in jobs if job.key not in dropped]
    return attrs.evolve(world, snapshot=without(world.snapshot, dropped.values()), residents=staying if end else None)


def warn_of_staying(world: World) -> Iterator[Finding]:
    """A trace with dates is a cluster's past, which is seldom meant to be played on top of its present."""
    if world.trace.origin is not None and (count := world.count_endless_jobs()):
        message = f"the input's own batch jobs ({count:,}) hold their room for the whole run"
        yield Finding("endless-jobs", message, "Start without them with --drop-jobs, or end them with --end-jobs")


def with_revisions(
    world: World,
    orders: Sequence[Order],
    documents: Sequence[Located],
    kinds: Collection[AnyKind],
    load: Load,
    findings: list[Finding],
) -> World:
    """The world's `node_changes` are those of `--add-nodes`."""
    revisions: list[Revision] = []
    if orders:
        reading = Rereading(documents, world.snapshot, kinds, load)
        additions = sorted(world.node_changes, key=lambda addition: addition.time)
        for order in orders:
            if order.time > world.until:
                raise bad_option(
                    f"{order.option}: it has no effect, since the run ends at {format_duration(world.until)}"
                )
            while additions and additions[0].time <= order.time:
                reading.add_nodes(additions.pop(0).nodes)
            revisions.append(_follow(reading, order, ends_jobs=world.residents is not None))
            if clash := {node.name for one in additions for node in one.nodes}.intersection(revisions[-1].nodes):
                raise bad_option(f"{order.option}: --add-nodes adds a node called {min(clash)} later")
        findings += reading.findings
    findings += warn_of_endless([*(world.residents or ()), *(job for one in revisions for job in one.residents)])
    return attrs.evolve(world, revisions=revisions)


def _with_missing_queues(snapshot: Snapshot, named: Sequence[str], findings: list[Finding]) -> Snapshot:
    """A missing queue is created. Beside queues that were written out it may be a slip, and gets a warning."""
    known = {queue.name for queue in snapshot.queues}
    missing = [name for name in named if name not in known]
    if missing and known - {"default", "root"}:
        others = f" and {len(missing) - 1:,} more" if len(missing) > 1 else ""
        message = f"the cluster lacks the trace's queue {missing[0]!r}{others}; weight 1 and no limits are assumed"
        findings.append(Finding("missing-queue", message, did_you_mean(missing[0], known)))
    added = [QueueSpec(name, created=snapshot.now) for name in missing]
    return attrs.evolve(snapshot, queues=[*snapshot.queues, *added])


def _follow(reading: Rereading, order: Order, *, ends_jobs: bool) -> Revision:
    if not ends_jobs:
        return reading.follow(order)
    before, revision = residents(reading.snapshot), reading.follow(order)
    after = residents(reading.snapshot)
    changed = [job for key, job in after.items() if before.get(key) != job or key in revision.groups]
    gone = [attrs.evolve(job, is_batch=False, estimate=None) for key, job in before.items() if key not in after]
    return attrs.evolve(revision, residents=[*changed, *gone])
