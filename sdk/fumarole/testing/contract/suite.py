"""Runs a plugin on many clusters: twice plainly, and once under audit."""

import warnings
from collections.abc import Iterable, Iterator
from random import Random
from typing import Any, Unpack, cast

import attrs

from fumarole.engine.decisions import Decisions
from fumarole.engine.loading.policy import Policy
from fumarole.engine.observers import Observer
from fumarole.engine.scheduler import Scheduler
from fumarole.engine.services import Services
from fumarole.engine.surroundings import create_planned_pods, let_go
from fumarole.engine.working_copy import WorkingCopy
from fumarole.errors import PluginError
from fumarole.model.snapshot import Snapshot, Status
from fumarole.testing.cluster import Cluster
from fumarole.testing.configuration import Names, Plugin, Setup, policy_for, services_for
from fumarole.testing.contract.activity import Activity
from fumarole.testing.contract.audit import Audit
from fumarole.testing.contract.breach import Breach
from fumarole.testing.contract.guard import Guard
from fumarole.testing.contract.invariants import check_cluster
from fumarole.testing.contract.lasting import LastingTrial
from fumarole.testing.contract.likeness import check_likeness
from fumarole.testing.contract.memory import check_memory
from fumarole.testing.contract.temptations import CONFIG, add_temptations
from fumarole.testing.contract.transcript import Transcript
from fumarole.testing.manifests import refuse_unknown
from fumarole.testing.random_clusters import Variety, random_cluster

_EVERY_ACTION = "enqueue, allocate, preempt, reclaim, backfill"
_PAUSES = (1, 600, 3600)
"""The seconds that pass after each cycle."""


class ContractOptions(Setup, Variety, total=False):
    pass


def assert_contract(
    plugin: Plugin, *, clusters: Iterable[int | Cluster] = range(20), **options: Unpack[ContractOptions]
) -> None:
    """Raise AssertionError if a plugin, or an action that is among `actions`, breaks a rule on any of `clusters`.

    A number stands for the random cluster of that seed. Unless `config` or `actions` is given, enqueue, allocate,
    preempt, reclaim and backfill run, and shuffle for a plugin that names victims.
    It warns of each hook, and of an action, that never did anything.
    """
    __tracebackhide__ = True
    refuse_unknown(options, ContractOptions)
    if isinstance(clusters, int | Cluster) or not (clusters := list(clusters)):
        raise TypeError("clusters are one or more seeds or clusters, as in range(200), [7] or [cluster]")
    setup = cast(Setup, {key: value for key, value in options.items() if key in Setup.__annotations__})
    variety = cast(Variety, {key: value for key, value in options.items() if key not in setup})
    if "config" not in setup:
        setup.setdefault("actions", _EVERY_ACTION)
    name, policy = Names().entry(plugin)["name"], policy_for([plugin], setup, ())
    own = (one for entry in policy.plugins if entry.settings.name == name for one in entry.implementations)
    if not options.keys() & {"config", "actions"} and any(one.hook == "victim_tasks" for one in own):
        setup["actions"] = f"{_EVERY_ACTION}, shuffle"
        policy = policy_for([plugin], setup, ())
    if (is_action := policy.config.runs(name)) and "config" not in setup:
        setup["config"] = CONFIG
        policy = policy_for([plugin], setup, ())
    suite = _Suite(name, policy, services_for(setup), Activity(name, policy))
    with suite.services:
        for at, given in enumerate(clusters):
            if isinstance(given, int):
                cluster, seed, where = random_cluster(given, **variety), given, f"the random cluster of seed {given}"
                if is_action:
                    add_temptations(cluster, seed)
            else:
                cluster, seed, where = given, at, f"clusters[{at}]"
            try:
                suite.examine(cluster, seed)
            except Breach as breach:
                raise AssertionError(f"{name} breaks the rule {breach.rule!r} on {where}: {breach.problem}") from None
            except PluginError as error:
                error.add_note(f"This was on {where}")
                raise
    for warning in suite.activity.warnings():
        warnings.warn(warning, stacklevel=2)


@attrs.frozen
class _Suite:
    name: str
    policy: Policy
    services: Services
    activity: Activity

    def examine(self, cluster: Cluster, seed: int) -> None:
        snapshot = cluster._scenario(self.policy).snapshot
        audited, memory = WorkingCopy(snapshot), cluster.memory
        audit = Audit(self.name, audited, Guard(audited, self.policy.kinds), self.activity, Random(seed))
        for decisions, memory in self._cycles(audited, snapshot.now, cluster.memory, audit):
            check_cluster(audited, decisions.binds)
            if self.name in memory:
                check_memory(memory[self.name])
        self._compare_two_runs(snapshot, cluster.memory)
        if any(wire.settings.name == self.name for wire in self.policy.wiring["job_likeness"]):
            check_likeness(self.policy, self.services, snapshot, cluster.memory, seed)
        LastingTrial(self.name, self.policy, self.services, snapshot, seed).run(cluster.memory, memory)

    def _compare_two_runs(self, snapshot: Snapshot, memory: dict[str, Any]) -> None:
        # Both copies stay alive, so that their objects differ in address, and a set of them in order.
        copies, transcripts = [WorkingCopy(snapshot) for _ in range(2)], [Transcript(self.name) for _ in range(2)]
        first, second = (
            [_worded(decisions) for decisions, _ in self._cycles(copy, snapshot.now, memory, transcript)]
            for copy, transcript in zip(copies, transcripts, strict=True)
        )
        transcripts[0].compare(transcripts[1])
        for one, other in zip(first, second, strict=True):
            if one != other:
                raise Breach("deterministic", f"one run decided {one}; another on the same input decided {other}")
        self.activity.note_run(transcripts[0])

    def _cycles(
        self, cluster: WorkingCopy, now: float, memory: dict[str, Any], observer: Observer
    ) -> Iterator[tuple[Decisions, dict[str, Any]]]:
        """Between cycles the clock moves, pods start and go, and the first job that runs comes to its end."""
        scheduler = Scheduler(self.policy, self.services, observers=[observer])
        scheduler.memory.update(memory)
        for pause in _PAUSES:
            cluster.quotas.publish()
            yield scheduler.run_cycle(cluster, now), scheduler.memory
            now += pause
            ending = next((job for job in cluster.jobs.values() if job.allocated), None) if pause > 1 else None
            for task in list(cluster.tasks.values()):
                if ending and task.job is ending:
                    cluster.remove_pod(task.key)
                elif task.status is Status.RELEASING:
                    let_go(cluster, task)
                elif task.status is Status.BOUND:
                    cluster.move(task, Status.RUNNING, task.node)
            if ending:
                cluster.remove_group(ending.key)
            for job in cluster.jobs.values():
                create_planned_pods(cluster, job)


def _worded(decisions: Decisions) -> list[str]:
    return [
        *(f"{made.task.key} on {made.node.name}" for made in decisions.binds),
        *(f"evict {made.task.key}" for made in decisions.evictions),
        *(f"{task.key} next on {node.name}" for task, node in decisions.pipelined.items()),
    ]
