"""`fumarole plan nodes`: the fewest copies of a node with which a workload meets its goals."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Any, Unpack

import attrs

from fumarole.answers import Cause
from fumarole.config.sources import Source
from fumarole.findings import InputError, bad_option
from fumarole.manifests.made_up_nodes import MAX_NODES
from fumarole.model.kinds import HYPER_NODE
from fumarole.model.resources import NOTHING, Resources
from fumarole.model.snapshot import Phase, Status
from fumarole.model.units import format_duration
from fumarole.offline.scenario import Sources
from fumarole.plain import plain
from fumarole.planning.attempts import GoalVerdict, Holdup, NodeAttempt
from fumarole.planning.goals import UNFINISHED, Goal, parse_goal
from fumarole.simulation.experiment import Stage
from fumarole.simulation.options import SimulationOptions
from fumarole.simulation.values import from_numpy, several
from fumarole.simulation.variants import Variant
from fumarole.simulation.world import World
from fumarole.wording import listed, plural

_SPARE_EFFORT = 5000
"""The jobs that may be played on top of the search, to check the numbers that it passed over."""
_Progress = Callable[[int, int], object]
"""Takes the number of nodes being tried, and how many jobs have ended in that run."""


@attrs.frozen(repr=False, kw_only=True)
class NodePlan:
    """How many nodes to add."""

    summary: str
    nodes: int | None
    """None if no number will do."""
    limit: Cause | None
    """What then forbids it."""
    holdups: Sequence[Holdup]
    """The jobs that then miss a goal, the most first."""
    complete: bool
    """False if some numbers were not played, of which one might by luck do better."""
    tried: Sequence[NodeAttempt]
    config: str
    assumptions: Sequence[str]
    warnings: Sequence[str]

    def to_dict(self) -> dict[str, Any]:
        """The data of `fumarole plan nodes -o json`."""
        data: dict[str, Any] = plain(self)
        return data

    def __repr__(self) -> str:
        return f"<NodePlan: {self.summary}>"


def plan_nodes(
    manifests: Sources = (),
    config: Source | None = None,
    *,
    like: str,
    goal: str | Sequence[str],
    seed: int | None = None,
    exhaustive: bool = False,
    **options: Unpack[SimulationOptions],
) -> NodePlan:
    """Find the fewest nodes `like` that one with which a workload meets each `goal`, as `fumarole plan nodes` does.

    The rest is as for `simulate`. Raises InputError for bad input and PluginError if a plugin fails.
    """
    return NodePlanner(manifests, config, like, goal, seed, options).plan(lambda nodes, done: None, exhaustive)


class NodePlanner:
    def __init__(
        self,
        manifests: Sources,
        config: Source | None,
        like: str,
        goals: str | Sequence[str],
        seed: int | None,
        options: SimulationOptions,
    ) -> None:
        self._like, self._goals = like, [parse_goal(text) for text in several(goals)]
        if not self._goals:
            raise bad_option("a plan needs a goal", "Give one like 'wait.p95<=1h'")
        self._stage = _stage(manifests, config, like, [] if seed is None else [from_numpy(seed)], options)
        [source], [(self._seed, trace)] = self._stage.sides, self._stage.traces.items()
        baseline = self._stage.baseline(source)
        self._variant, self._world = Variant(source, {}, baseline.policy.config), baseline.world
        for goal in self._goals:
            goal.check_queue(trace.queues)
        self.jobs, self.warnings, self.config = trace.count, self._stage.warnings(), baseline.policy.config
        self._size, self._shrinking = self._stage.varied_node(source).allocatable, options.get("shrink_cluster", 1)
        self._verdicts: dict[int, GoalVerdict] = {}

    def plan(self, progress: _Progress, exhaustive: bool) -> NodePlan:
        self._progress = progress
        ample, jobs_played = _ample(self._world, self._size, self._shrinking, {})
        while not (verdict := self._try(ample)).has_enough:
            more, _ = _ample(self._world, self._size, self._shrinking, verdict.overruns())
            if more <= ample:
                break
            ample = more
        enough = self._bisect(ample) if verdict.has_enough else None
        # A node more can by bad luck make waits longer, so bisection alone may pass over a smaller number.
        effort = jobs_played + len(self._world.snapshot.pods) // 10
        spare = ample if exhaustive else _SPARE_EFFORT // max(1, effort)
        if enough is not None or ample <= spare:
            for _ in range(spare):
                if not (untried := self._untried(ample)):
                    break
                self._try(min(untried, key=lambda nodes: abs(nodes - (enough or 0))))
        return self._plan(self._verdicts[ample if enough is None else enough], ample)

    def _try(self, nodes: int) -> GoalVerdict:
        if nodes not in self._verdicts:
            trial = self._stage.trial(attrs.evolve(self._variant, nodes=nodes), self._seed)
            self._verdicts[nodes] = GoalVerdict(
                nodes, trial, self._goals, lambda run: self._progress(nodes, run.jobs_done)
            )
        return self._verdicts[nodes]

    def _bisect(self, enough: int) -> int:
        """A number that is enough, while one fewer is not. It creeps up from 0, since most answers are small."""
        too_few = -1
        while enough - too_few > 1:
            nodes = min((too_few + enough) // 2, max(0, 4 * too_few + 3))
            too_few, enough = (too_few, nodes) if self._try(nodes).has_enough else (nodes, enough)
        return enough

    def _fewest(self) -> int | None:
        return min((nodes for nodes, verdict in self._verdicts.items() if verdict.attempt.met), default=None)

    def _untried(self, ample: int) -> list[int]:
        """Those that would be a better answer."""
        fewest = self._fewest()
        return [nodes for nodes in range(ample if fewest is None else fewest) if nodes not in self._verdicts]

    def _plan(self, nearest: GoalVerdict, ample: int) -> NodePlan:
        """`nearest` is the run that shows what is in the way, if no number will do."""
        nodes, config, untried = self._fewest(), self._variant.config, self._untried(ample)
        verdict = nearest if nodes is None else self._verdicts[nodes]
        holdups = verdict.holdups()
        return NodePlan(
            summary=_summary(verdict, holdups, self._like, self._goals),
            nodes=nodes,
            limit=next((one.cause for one in holdups), "constraint") if nodes is None else None,
            holdups=holdups,
            complete=not untried,
            tried=[self._verdicts[count].attempt for count in sorted(self._verdicts)],
            config=config._place,
            assumptions=list(self._assumptions(None if nodes is not None else ample, untried)),
            warnings=[*self.warnings, *verdict.warnings],
        )

    def _assumptions(self, ample: int | None, untried: Sequence[int]) -> Iterator[str]:
        world, model = self._world, self._like.partition(",")[0]
        yield f"The nodes are there from the start, with the labels, taints and daemon pods of {model}."
        if world.snapshot.objects.objects(HYPER_NODE):
            yield f"They join the HyperNodes that select {model} by its labels, but none that go by its name."
        if waiting := _count_waiting_jobs(world):
            yield f"The input's waiting jobs ({waiting:,}) may take them, but count for no goal."
        if held := world.count_endless_jobs():
            yield f"The input's batch jobs ({held:,}) never end; --drop-jobs or --end-jobs changes that."
        if world.until < math.inf:
            yield f"Each run stops at {format_duration(world.until)}, and a job that still waits counts as started."
        elif not any(goal.figure == UNFINISHED for goal in self._goals):
            yield "No goal is met while one of its jobs never finishes."
        if ample is not None:
            yield f"The search ends at {plural(ample, 'more node')}, which is at least one for each pod."
        if untried:
            yield f"Fewer nodes are taken to do no better; --exhaustive plays {plural(len(untried), 'more number')}."


def _stage(
    manifests: Sources, config: Source | None, like: str, seeds: Sequence[int], options: SimulationOptions
) -> Stage:
    """The number in the last `--nodes` is the one that is varied."""
    copies = f"0:like={like}"
    try:
        return Stage(manifests, [config], seeds, options | {"nodes": [*several(options.get("nodes", ())), copies]})
    except InputError as error:
        ours = (
            attrs.evolve(one, message=one.message.replace(f"--nodes {copies!r}", "--like")) for one in error.findings
        )
        raise InputError(*ours) from None


def _ample(world: World, size: Resources, shrinking: float, overruns: Mapping[str, float]) -> tuple[int, int]:
    """A node for each pod that there is at once if none waits, and the number of jobs that are played.

    A pod that is larger than the node counts several times: it cannot use the copies, but its queue's share takes them.
    So do guarantees, and what admission reserves. Of the copies too, only one in `shrinking` is kept.
    """
    snapshot, revisions = world.snapshot, (*world.recorded, *world.revisions)

    def nodes_for(amounts: Resources) -> int:
        return max(1, math.ceil(amounts.share_of(size)))

    changes, played = Counter[float](), 0
    for job in world.trace.jobs:
        if (arrival := job.submit / world.compress_arrivals) <= world.until:
            played, nodes = played + 1, job.pods * nodes_for(job.spec.request)
            if job.cast:
                nodes = max(nodes, nodes_for(job.total_request), nodes_for(job.cast.group.min_resources or NOTHING))
            changes[arrival] += nodes
            changes[arrival + job.duration + overruns.get(job.key, 0) + 2 * world.period] -= nodes
    peak = max(accumulate(changes[time] for time in sorted(changes)), default=0)

    groups = [*snapshot.groups, *(group for one in world.revisions for group in one.groups.values() if group)]
    pods = [*snapshot.pods, *(pod for one in world.revisions for pod in one.new_pods)]
    coming = [*(pod for pod in pods if pod.status is Status.PENDING), *(pod for one in groups for pod in one.planned)]
    queues = [*snapshot.queues, *(queue for one in revisions for queue in one.queues.values() if queue)]
    kept = [
        *(queue.guarantee for queue in queues),
        *(group.min_resources or NOTHING for group in groups if group.phase is not Phase.RUNNING),
    ]
    own = sum(nodes_for(pod.spec.request) for pod in coming) + math.ceil(Resources.sum(kept).share_of(size))
    return min(math.ceil(max(1, peak + own) * shrinking), MAX_NODES // 2), played


def _count_waiting_jobs(world: World) -> int:
    pending = {pod.group for pod in world.snapshot.pods if pod.status is Status.PENDING}
    return sum(bool(group.planned) or group.key in pending for group in world.snapshot.groups)


def _summary(verdict: GoalVerdict, holdups: Sequence[Holdup], like: str, goals: Sequence[Goal]) -> str:
    wanted, attempt = listed((goal.text for goal in goals), len(goals)), verdict.attempt
    if attempt.met:
        added = f"Add {plural(attempt.nodes, 'node')} like {like}" if attempt.nodes else "No node need be added"
        return f"{added} for {wanted}."
    opening = f"No number of nodes like {like} gives {wanted}"
    if not holdups:
        if unknown := [name for name, value in attempt.figures.items() if value is None]:
            return f"{opening}: there is nothing to measure for {listed(unknown)}."
        missed = listed(goal.name for goal in verdict.missed)
        return f"{opening}: with {attempt.nodes:,} more, {missed} falls short, and not because jobs wait."
    first = holdups[0]
    if attempt.stuck:
        fate = "never finishes, for" if first.jobs == 1 else "never finish, for"
    else:
        fate = "still waits for" if first.jobs == 1 else "still wait for"
    detail = f" ({first.detail})" if first.detail else ""
    return f"{opening}: {plural(first.jobs, 'job')} of queue {first.queue} {fate} {first.cause}{detail}."
