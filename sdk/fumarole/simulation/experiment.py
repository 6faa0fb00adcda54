"""Reads all that `simulate` is given, into runs that can be sent to other processes."""

import os
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, Unpack

import attrs

from fumarole.collector import collector_paused
from fumarole.config.sources import Source
from fumarole.engine.loading.catalog import Catalog, Extras
from fumarole.engine.loading.policy import Policy, resolve, unlisted
from fumarole.findings import Finding, InputError, bad_option
from fumarole.model.snapshot import Snapshot, StaticNode
from fumarole.offline.scenario import Sources, load_policy, load_snapshot, read_inputs
from fumarole.offline.sides import Configs, Side
from fumarole.simulation.course import new_world, warn_of_staying, with_own_jobs, with_revisions
from fumarole.simulation.job_source import JobSource
from fumarole.simulation.node_changes import node_failures
from fumarole.simulation.options import SimulationOptions, common_options
from fumarole.simulation.orders import read_orders
from fumarole.simulation.queue_fields import with_queues
from fumarole.simulation.start import first_moment, on_the_second
from fumarole.simulation.traces.jobs import Trace
from fumarole.simulation.values import several
from fumarole.simulation.variants import NODES, Baseline, Grid, Variant, checked_grid, targets, variants
from fumarole.simulation.world import World


@attrs.frozen
class Trial:
    """One run. It holds a configuration and not a policy, whose plugins might not survive pickling."""

    variant: Variant
    seed: int | None
    world: World
    plugins: Extras
    allow_calls: bool = False
    warnings: Sequence[str] = ()

    def policy(self) -> Policy:
        return resolve(self.variant.config, Catalog(self.plugins), skip_unknown_plugins=True)


@attrs.frozen
class Experiment:
    trials: Sequence[Trial]
    warnings: Sequence[str]


def load_experiment(
    manifests: Sources,
    configs: Configs,
    grid: Grid,
    seeds: Sequence[int],
    **options: Unpack[SimulationOptions],
) -> Experiment:
    """Raises InputError for any error, and under `strict` for any warning."""
    grid, stage = checked_grid(grid), Stage(manifests, configs, seeds, options)
    most_nodes = max(stage.node_counts(grid), default=None)
    baselines = [stage.baseline(source, most_nodes) for source in stage.sides]
    trials = [stage.trial(variant, seed) for variant in variants(baselines, grid) for seed in stage.traces]
    return Experiment(trials, stage.warnings())


class Stage:
    """The input of a simulation, read once. Every side plays the same jobs, from the same moment."""

    def __init__(self, manifests: Sources, configs: Configs, seeds: Sequence[int], options: SimulationOptions) -> None:
        self._options, self.common_options = options, common_options(options)
        with collector_paused():
            named = dict(configs if isinstance(configs, Mapping) else _named(configs))
            self.documents, sides = read_inputs(manifests, named.values(), **self.common_options)
            self.sides = dict(zip(named, sides, strict=True))
            self._jobs = JobSource(options, seeds, self.documents)
            if replay := self._jobs.replay:
                self.documents = replay.documents(needs_config=any(side.config is None for side in sides))
            self._policies = {name: self._policy(side) for name, side in self.sides.items()}
        self._kinds = {kind for policy in self._policies.values() for kind in policy.kinds}
        self._findings = [finding for policy in self._policies.values() for finding in policy.findings]
        self._starts: dict[object, tuple[Snapshot, list[Finding]]] = {}
        self._worlds: dict[object, World] = {}
        self._now = options.get("now")
        self.traces = self._read_traces()
        self._orders = read_orders(options.get("apply", ()), options.get("delete", ()))

    def node_counts(self, grid: Mapping[str, Sequence[Any]]) -> Sequence[int]:
        if NODES not in grid or any(targets(policy, NODES) for policy in self._policies.values()):
            return ()
        if not self._options.get("nodes"):
            fix = "Say which nodes, as in --nodes 0:like=NODE"
            raise bad_option("--sweep: nodes is the number in --nodes, which is not given", fix)
        for count in grid[NODES]:
            if type(count) is not int or count < 0:
                raise bad_option(f"--sweep: nodes: {count!r} is not a whole number from 0 up")
        return grid[NODES]

    def baseline(self, source: str, nodes: int | None = None) -> Baseline:
        return Baseline(source, self._policies[source], self._world(self.sides[source], nodes))

    def varied_node(self, source: str) -> StaticNode:
        """One of those that the last `--nodes` adds."""
        return self._start(self.sides[source], 1)[0].nodes[-1]

    def trial(self, variant: Variant, seed: int | None) -> Trial:
        world = with_queues(self._world(self.sides[variant.source], variant.nodes), variant.queues)
        plugins, allow_calls = self.common_options["plugins"], self._options.get("allow_calls", False)
        return Trial(variant, seed, attrs.evolve(world, trace=self.traces[seed]), plugins, allow_calls)

    def warnings(self) -> list[str]:
        """About the trials that were made so far. Under `strict` it raises them."""
        if self._findings and self._options.get("strict"):
            raise InputError(*dict.fromkeys(self._findings))
        return list(dict.fromkeys(map(str, [*unlisted(*self._policies.values()), *self._findings])))

    def _policy(self, side: Side) -> Policy:
        policy = load_policy(side, self.documents, **self.common_options)
        policy.refuse_errors()
        return policy

    def _read_traces(self) -> dict[int | None, Trace]:
        clusters = [self._start(side, None)[0] for side in self.sides.values()]
        traces = self._jobs.traces(clusters)
        if None in traces and (origin := traces[None].origin) is not None and not clusters[0].knows_time:
            # The trace could not be read without the nodes, and only now is it known when the run starts.
            self._now, self._starts = first_moment(clusters[0], origin), {}
        return traces

    def _start(self, side: Side, count: int | None) -> tuple[Snapshot, list[Finding]]:
        """`count` takes the place of the number in the last `--nodes`."""
        if (key := (*side.manifests, count)) not in self._starts:
            nodes = list(several(self._options.get("nodes", ())))
            if count is not None:
                nodes[-1] = f"{count}:{nodes[-1].partition(':')[2]}"
            given = self.common_options | {"nodes": nodes, "now": self._now}
            with collector_paused():
                snapshot, findings = load_snapshot(side.on(self.documents), self._kinds, **given)
            snapshot = on_the_second(snapshot)
            self._starts[key], self._now = (snapshot, findings), snapshot.now
        return self._starts[key]

    def _world(self, side: Side, count: int | None) -> World:
        if (key := (*side.manifests, count)) in self._worlds:
            return self._worlds[key]
        (snapshot, about_manifests), options, findings = self._start(side, count), self._options, self._findings
        findings += [*about_manifests, *self._jobs.findings]
        world = new_world(snapshot, next(iter(self.traces.values())), self._orders, findings, options)
        world = with_own_jobs(world, drop=options.get("drop_jobs", False), end=options.get("end_jobs", False))
        if replay := self._jobs.replay:
            world = attrs.evolve(world, recorded=list(replay.revisions(snapshot, world.compress_arrivals, side)))
        else:
            findings += warn_of_staying(world)
        with collector_paused():
            load = partial(load_snapshot, **self.common_options | {"nodes": (), "now": snapshot.now})
            world = with_revisions(world, self._orders, side.on(self.documents), self._kinds, load, findings)
        findings += world.trace.doubts(world.every_node)
        failures = node_failures(world.every_node, several(options.get("fail_nodes", ())))
        self._worlds[key] = attrs.evolve(world, node_changes=[*world.node_changes, *failures])
        return self._worlds[key]


def _named(configs: Sequence[Source | None]) -> Iterator[tuple[str, Source | None]]:
    for number, config in enumerate(configs, 1):
        if config is None:
            yield "default", None
        else:
            is_file = not isinstance(config, Mapping) and "\n" not in os.fspath(config)
            yield str(config) if is_file else f"config-{number}", config
