"""Whether and where the pods of some nodes fit on the others."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Unpack

import attrs

from fumarole.config.sources import Source
from fumarole.engine.causes import unbarred
from fumarole.engine.cycle import Cycle
from fumarole.engine.loading.policy import own_plugin
from fumarole.engine.observers import Observer
from fumarole.engine.placement.survey import most_common, worded
from fumarole.engine.reasons import Reasons
from fumarole.engine.working_copy import WorkingCopy
from fumarole.markers import cached, hookimpl
from fumarole.model.pod_spec import Taint
from fumarole.model.snapshot import StaticNode, Status, belongs_to_its_node
from fumarole.model.state import Job, Task
from fumarole.offline.run import Run, open_on
from fumarole.offline.scenario import Options, Scenario, Sources, load_scenario
from fumarole.planning.copies import is_adopted, recreated, restarted, with_others_adopted, without_queues
from fumarole.planning.mobility import Mobility, running_pods
from fumarole.planning.node_sets import chosen_nodes
from fumarole.planning.result import DrainPlan, Move, StrandedPod
from fumarole.planning.room import STEPS
from fumarole.planning.seating import Arrangement, Seating
from fumarole.wording import listed, plural

_CLOSER = "plan drain"
_CORDON = Taint("node.kubernetes.io/unschedulable")
_ASSUMPTIONS = (
    "Nothing ends or arrives meanwhile. The moved pods go before those that wait, and evict nobody.",
    "Daemon pods and static pods go with their node.",
)


def plan_drain(
    pattern: str | Sequence[str] = (),
    manifests: Sources = (),
    config: Source | None = None,
    *,
    selector: str | None = None,
    **options: Unpack[Options],
) -> DrainPlan:
    """Find where the pods of some nodes can go, as `fumarole plan drain` does. It changes nothing.

    `pattern` is a node's name, a pattern such as `l4-*`, or several. `selector` is one of labels, such as `pool=l4`.
    """
    patterns = [pattern] if isinstance(pattern, str) else pattern
    return plan_drain_in(patterns, selector, load_scenario(manifests, config, **options))


def plan_drain_in(
    patterns: Sequence[str], selector: str | None, scenario: Scenario, observers: Sequence[Observer] = ()
) -> DrainPlan:
    nodes = chosen_nodes(scenario.snapshot.nodes, patterns, selector)
    with scenario.services:
        drain = _Drain(scenario, set(nodes), observers)
        destinations = drain.destinations()
    moves = [Move(pod, drain.origins[pod], node) for pod, node in sorted(destinations.items())]
    stranded = [StrandedPod(pod, drain.origins[pod], reason) for pod, reason in sorted(drain.stranded.items())]
    return DrainPlan(
        summary=_summary(nodes, len(moves), len(stranded)),
        nodes=nodes,
        possible=not stranded,
        moves=moves,
        stranded=stranded,
        breaks=list(drain.broken_by(destinations)),
        config=scenario.policy.config._place,
        assumptions=_ASSUMPTIONS,
        warnings=list(map(str, scenario.findings)),
    )


@attrs.frozen
class _Drained:
    nodes: Collection[str]


class _Closer:
    """A cordon alone would let back a pod that tolerates it, and any pod where no plugin heeds it."""

    def __init__(self, args: _Drained) -> None:
        self._nodes = args.nodes

    @hookimpl
    def job_likeness(self) -> None:
        return None

    @hookimpl
    @cached(by=lambda task: None, reads="static")
    def predicate_fn(self, shape: None, node: StaticNode) -> str | None:
        return "the node is being drained" if node.name in self._nodes else None


class _Drain:
    def __init__(self, scenario: Scenario, nodes: Collection[str], observers: Sequence[Observer]) -> None:
        self._scenario, self._nodes, self._observers = scenario, nodes, observers
        adopted = with_others_adopted(scenario)
        cluster = WorkingCopy(adopted.snapshot)
        self._mobility = Mobility(open_on(adopted, cluster), scenario.snapshot)
        tasks = [task for name in sorted(nodes) for task in cluster.nodes[name].tasks if not belongs_to_its_node(task)]
        self.origins = {task.key: task.node_name or "" for task in tasks}
        self.stranded = {task.key: reason for task in tasks if (reason := self._mobility.why_fixed(task.key))}
        self._foreign = {task.key for task in tasks if is_adopted(task)}
        self._by_job: dict[Job, list[Task]] = {}
        for task in tasks:
            if task.job:
                self._by_job.setdefault(task.job, []).append(task)

    def destinations(self) -> dict[str, str]:
        """The scheduler's own choices, unless it leaves pods over that another packing has room for."""
        self._strand_the_unsuited()
        self._strand_their_gangs()
        runs = self._restarted({})
        if self._left_over(runs) and (packing := self._packing()):
            runs = min(runs, self._restarted(packing), key=lambda one: len(self._left_over(one)))
        reasons = {run: Reasons(run.cluster, run.last) for run in set(runs.values())}
        self.stranded |= {task.key: reasons[runs[task.key]].of_task(task).text for task in self._left_over(runs)}
        self._strand_their_gangs()
        found = {pod: runs[pod].cluster.tasks[pod].node_name or "" for pod in self._leaving()}
        self._keep_to_the_budgets(found)
        return {pod: found[pod] for pod in self._leaving()}

    def broken_by(self, moved: Collection[str]) -> Iterator[str]:
        for job, tasks in self._by_job.items():
            leaving = [task for task in tasks if task.key in moved]
            if leaving and len(leaving) < len(running_pods(job)) and not job.can_spare(leaving):
                yield job.title

    def _leaving(self) -> list[str]:
        return [pod for pod in self.origins if pod not in self.stranded]

    def _restarted(self, kept: Arrangement) -> Mapping[str, Run]:
        return restarted(self._emptied(), set(self._leaving()), kept, self._observers)

    def _left_over(self, runs: Mapping[str, Run]) -> list[Task]:
        return [task for pod in self._leaving() if (task := runs[pod].cluster.tasks[pod]).node is None]

    def _with_all_waiting(self) -> Scenario:
        return recreated(with_others_adopted(self._emptied()), set(self._leaving()), {})

    def _emptied(self) -> Scenario:
        """With the nodes cordoned, and no job waiting but the gangs that leave them."""
        snapshot, policy = self._scenario.snapshot, self._scenario.policy
        closing = own_plugin(_CLOSER, _Closer, policy, _Drained(self._nodes))
        leaving = set(self._leaving())
        short = {
            job.key
            for job, tasks in self._by_job.items()
            if not job.has_minimum and any(task.key in leaving for task in tasks)
        }
        return attrs.evolve(
            self._scenario, policy=attrs.evolve(policy, plugins=(closing, *policy.plugins))
        ).with_snapshot(
            nodes=[_cordoned(node) if node.name in self._nodes else node for node in snapshot.nodes],
            groups=[
                attrs.evolve(group, planned=()) if group.planned and group.key not in short else group
                for group in snapshot.groups
            ],
            pods=[pod for pod in snapshot.pods if pod.status is not Status.PENDING or pod.group in short],
        )

    def _strand_the_unsuited(self) -> None:
        """They would otherwise add to their queue's share, at the cost of pods that can move."""
        emptied, leaving = self._with_all_waiting(), self._leaving()
        for scenario, is_foreign in ((emptied, False), (without_queues(emptied), True)):
            if pods := [pod for pod in leaving if (pod in self._foreign) is is_foreign]:
                cycle = open_on(scenario, WorkingCopy(scenario.snapshot))
                self.stranded |= {pod: why for pod in pods if (why := _why_unsuited(cycle, cycle.cluster.tasks[pod]))}

    def _strand_their_gangs(self) -> None:
        """Moving the rest of a gang that loses its minimum anyway would gain nothing."""
        for job, tasks in self._by_job.items():
            stuck = [task for task in tasks if task.key in self.stranded]
            if stuck and not job.can_spare(stuck):
                reason = f"its gang needs {stuck[0].key}, which cannot move"
                self.stranded = {task.key: reason for task in tasks} | self.stranded

    def _packing(self) -> Arrangement:
        emptied, found = self._with_all_waiting(), dict[str, str]()
        cluster = WorkingCopy(emptied.snapshot)
        pods = [cluster.tasks[pod] for pod in self._leaving()]

        def keep(nodes: Arrangement, moves: Arrangement) -> float:
            found.update(nodes)
            return -1

        seating = Seating(emptied, cluster, pods, self._mobility, STEPS + len(pods))
        if seating.bounds.fewest_moves(pods) == 0:
            seating.search(0, keep, in_chains=False, steps=seating.steps_left)
        return found

    def _keep_to_the_budgets(self, destinations: Mapping[str, str]) -> None:
        gone: list[str] = []
        for job, tasks in self._by_job.items():
            movable = [task for task in tasks if task.key in destinations]
            alone = all(job.can_spare([task]) for task in movable)
            for pods in [[task.key] for task in movable] if alone else [[task.key for task in movable]]:
                if reason := self._mobility.over_budget([*gone, *pods]):
                    self.stranded |= {
                        pod: f"{reason} at a time; later it would fit {destinations[pod]}" for pod in pods
                    }
                else:
                    gone += pods


def _cordoned(node: StaticNode) -> StaticNode:
    return attrs.evolve(node, unschedulable=True, taints=tuple(dict.fromkeys((*node.taints, _CORDON))))


def _why_unsuited(cycle: Cycle, task: Task) -> str | None:
    suits, sieve = unbarred(cycle, task)
    if suits.any():
        return None
    elsewhere = tuple(one for one in sieve.counted() if one[1].plugin != _CLOSER)
    why = cycle.tiers.pre_predicate_fn(task) or most_common(worded(elsewhere))
    return f"no other node suits it: {why}" if why else "there is no other node"


def _summary(nodes: Sequence[str], moves: int, stranded: int) -> str:
    named = nodes[0] if len(nodes) == 1 else f"The {len(nodes):,} nodes ({listed(nodes, 2)})"
    if stranded and not moves:
        return f"{named} cannot be drained: {plural(stranded, 'pod')} cannot move."
    if stranded:
        return f"{named} cannot be drained: {plural(stranded, 'pod')} cannot move, and {moves:,} can."
    return f"{named} can be drained: {plural(moves, 'pod')} would move." if moves else f"{named} can be drained as is."
