"""Runs cycles until nothing changes, standing in for the kubelets and controllers in between."""

import time
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Unpack

import attrs

from fumarole.collector import collector_paused
from fumarole.config.sources import Source
from fumarole.engine.cycle import Cycle
from fumarole.engine.decisions import Decisions
from fumarole.engine.observers import Observer
from fumarole.engine.scheduler import Scheduler
from fumarole.engine.surroundings import create_planned_pods, let_go
from fumarole.engine.working_copy import WorkingCopy
from fumarole.model.snapshot import Phase, Snapshot, Status
from fumarole.offline.result import Origin, Result
from fumarole.offline.scenario import Options, Scenario, Sources, load_scenario
from fumarole.offline.summary import summarize

_FEWEST_REPLAYS, _MOST_REPLAYS = 12, 120
_OBJECTS_REPLAYED = 60_000
_MOVING = (Status.BOUND, Status.RELEASING)


def schedule(
    manifests: Sources = (), config: Source | None = None, *, cycles: int | None = None, **options: Unpack[Options]
) -> Result:
    """Decide where pending pods go, as `fumarole schedule` does.

    `manifests` and `config` take paths, YAML text or the data itself; `config` also `preset:NAME`. `plugins` takes
    Python files, or classes by name. Raises InputError for bad input and PluginError if a plugin fails.
    """
    return play(load_scenario(manifests, config, **options), cycles=cycles).result()


@attrs.frozen(slots=False, eq=False, repr=False)
class Run:
    scenario: Scenario
    cluster: WorkingCopy
    """As the last cycle left it."""
    cycles: Sequence[Decisions]
    """What each decided."""
    loops: bool
    """Whether it was stopped because it went round in circles."""
    seconds: float
    memory: Mapping[str, Any] = attrs.Factory(dict)
    """What each plugin remembered at the end."""
    most_cycles: int | None = None

    @property
    def last(self) -> Decisions:
        return self.cycles[-1]

    @cached_property
    def final_cycle(self) -> Cycle:
        """The plugins, built once more on the cluster as the run left it. The scenario's services must be open."""
        return open_on(self.scenario, self.cluster, self.memory)

    def result(self) -> Result:
        with collector_paused():
            seconds = {"load": self.scenario.load_seconds, "schedule": self.seconds}
            result = summarize(self.cluster, self.cycles, self.scenario.findings, seconds, loops=self.loops)
        return attrs.evolve(result, origin=Origin(self.scenario, self.most_cycles))


def play(
    scenario: Scenario,
    *,
    cycles: int | None = None,
    observers: Sequence[Observer] = (),
    caching: bool = True,
    memory: Mapping[str, Any] | None = None,
) -> Run:
    """Every call starts afresh, or from a copy of `memory`, so that a run can be replayed exactly."""
    if cycles is not None and cycles < 1:
        raise ValueError("cycles must be at least 1")
    started = time.perf_counter()
    with collector_paused():
        cluster = WorkingCopy(scenario.snapshot)
        with Scheduler(scenario.policy, scenario.services, observers=observers, caching=caching) as scheduler:
            scheduler.memory.update(memory or {})
            decided, loops = _until_settled(scheduler, cluster, scenario.snapshot.now, cycles)
        return Run(scenario, cluster, decided, loops, time.perf_counter() - started, scheduler.memory, cycles)


def default_replays(snapshot: Snapshot) -> int:
    """By size and not by the clock, so that the same input always gets the same answer."""
    size = 1 + len(snapshot.nodes) + len(snapshot.pods) + sum(len(group.planned) for group in snapshot.groups)
    return max(_FEWEST_REPLAYS, min(_MOST_REPLAYS, _OBJECTS_REPLAYED // size))


def replay(scenario: Scenario, observers: Sequence[Observer] = (), cycles: int | None = None) -> Run:
    """A run that is only a means to an answer, so that plugins do not log."""
    return play(scenario.silenced(), cycles=cycles, observers=observers)


def open_on(scenario: Scenario, cluster: WorkingCopy, memory: Mapping[str, Any] | None = None) -> Cycle:
    """A cycle in which no action runs, to ask the plugins something."""
    scheduler = Scheduler(scenario.policy.silenced(), scenario.services)
    scheduler.memory.update(memory or {})
    cluster.quotas.publish()
    return scheduler.open(cluster, scenario.snapshot.now)


def _until_settled(
    scheduler: Scheduler, cluster: WorkingCopy, now: float, most: int | None
) -> tuple[list[Decisions], bool]:
    """What each cycle decided, and whether the phases went round in a loop."""
    decided: list[Decisions] = []
    phases_seen: set[tuple[Phase, ...]] = set()
    while True:
        cluster.quotas.publish()
        decided.append(scheduler.run_cycle(cluster, now))
        if len(decided) == most:
            return decided, False
        if _let_pods_settle(cluster, decided):
            phases_seen.clear()
        elif not decided[-1].phases:
            return decided, False
        elif (phases := tuple(job.phase for job in cluster.jobs.values())) in phases_seen:
            return decided, True
        else:
            phases_seen.add(phases)


def _let_pods_settle(cluster: WorkingCopy, decided: Sequence[Decisions]) -> bool:
    """Bound pods start, victims and terminating pods go, and planned ones appear. Returns whether any did."""
    moving = [task for task in cluster.tasks.values() if task.status in _MOVING]
    moved_before = {made.task.key for earlier in decided[:-1] for made in earlier.evictions if made.destination}
    for task in moving:
        if task.status is Status.BOUND:
            cluster.move(task, Status.RUNNING, task.node)
        elif task.promised and task.key in moved_before:
            # An action that moved pods to and fro would never let the run end.
            cluster.remove_pod(task.key)
        else:
            let_go(cluster, task)
    created = [task for job in cluster.jobs.values() for task in create_planned_pods(cluster, job)]
    # Room that was promised without an eviction is taken in the next cycle.
    earlier = decided[-2].pipelined if len(decided) > 1 else {}
    is_promised_anew = any(task not in earlier for task in cluster.promised)
    return bool(moving or created or is_promised_anew)
