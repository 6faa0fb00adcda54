"""The fewest moves that let a waiting job run."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Unpack

import attrs

from fumarole.config.sources import Source
from fumarole.engine.observers import Observer
from fumarole.engine.reasons import Reasons
from fumarole.engine.working_copy import WorkingCopy
from fumarole.findings import check_count
from fumarole.model.snapshot import Phase, Pod, Status, belongs_to_its_node
from fumarole.model.state import Job, Task
from fumarole.offline.run import Run, default_replays, open_on, replay
from fumarole.offline.scenario import Options, Scenario, Sources, load_scenario
from fumarole.offline.shortage import ON_NODES, Shortage
from fumarole.offline.subjects import Subject, find_job, find_subject
from fumarole.planning.copies import relocated, restarted, with_others_adopted
from fumarole.planning.mobility import Mobility
from fumarole.planning.result import Move, RoomPlan
from fumarole.planning.seating import Arrangement, Seating
from fumarole.wording import listed, plural

STEPS = 6_000
ASSUMPTIONS = (
    "Nothing ends or arrives meanwhile. Moved pods restart, all at once, and each is steered to its new node.",
    "A gang moves whole, or gives up only pods beyond its minimum.",
)


def plan_room(
    name: str, manifests: Sources = (), config: Source | None = None, *, steps: int = STEPS, **options: Unpack[Options]
) -> RoomPlan:
    """Find the fewest moves that let a job or pod run, as `fumarole plan room` does. It changes nothing.

    The inputs are those of `explain`. `steps` bounds the search: each tries one pod on one node.
    """
    check_count("steps", steps, 1)
    return plan_room_in(name, load_scenario(manifests, config, **options), steps)


def plan_room_in(name: str, scenario: Scenario, steps: int, observers: Sequence[Observer] = ()) -> RoomPlan:
    with scenario.services:
        subject = find_subject(name, scenario)
        subject = subject if subject.job else find_job(name, scenario)
        base = replay(scenario, observers)
        job = base.cluster.jobs.get(subject.job or "")
        title = job.title if job and subject.kind == "job" else subject.key
        plan = partial(
            RoomPlan,
            job=subject.job or "",
            config=scenario.policy.config._place,
            assumptions=ASSUMPTIONS,
            warnings=base.result().warnings,
        )
        if job is None:
            return plan(summary=f"No move helps {title}: its PodGroup or its queue does not exist.", possible=False)
        wanted = _wanted_pods(job, subject)
        # An operator may create the pods only once their group is admitted.
        if not wanted and (job.tasks or job.phase is not Phase.PENDING):
            return plan(summary=f"{title} does not wait, so nothing has to move.", possible=True)
        shortage = Shortage.of(base, job)
        if not wanted or shortage.cause not in ON_NODES:
            why = Reasons(base.cluster, base.last).of_job(job)
            told = why.text if why else shortage.refusal or "no action admits it"
            return plan(summary=f"No move helps {title}: {told}.", possible=False, cause=shortage.cause)
        search = RoomSearch(base, subject, steps)
        search.run()
    found = plan(
        summary=_summary(search, title, len(wanted) * job.has_minimum),
        possible=search.after is not None,
        complete=search.is_complete,
        cause=shortage.cause,
    )
    if search.after is None:
        return attrs.evolve(found, in_the_way=search.fixed_among(shortage) | search.in_the_way)
    bound = {task.key: task for task in _bound(search.after)}
    return attrs.evolve(
        found,
        moves=search.moves,
        placements={pod: task.node_name or "" for pod, task in bound.items() if task.group == job.key},
        displaces=[task.key for task in _bound(base) if task.key not in bound and task.job is not job],
    )


class RoomSearch:
    """It looks on the engine's checks, and believes only what a replay confirms."""

    def __init__(self, base: Run, subject: Subject, steps: int) -> None:
        self._base, self._subject, self._steps = base, subject, steps
        self._scenario, self._adopted = base.scenario, with_others_adopted(base.scenario)
        self._mobility = Mobility(open_on(self._adopted, WorkingCopy(self._adopted.snapshot)), base.scenario.snapshot)
        self._job = base.cluster.jobs[subject.job or ""]
        self._is_growing = self._job.has_minimum
        self._origins = {pod.key: pod.node_name for pod in self._adopted.snapshot.pods if pod.node_name}
        self._evicted_anyway = _evicted(base)
        self._seen: set[frozenset[tuple[str, str]]] = set()
        self.rivals: set[str] = set()
        """The pods of other jobs that took the room in a replay."""
        self._replays_left = 0
        self._best: Arrangement = {}
        self._was_refuted = False
        self.after: Run | None = None
        """The replay with the moves made, if any work."""
        self.is_complete = True
        self.in_the_way: dict[str, str] = {}

    @property
    def moves(self) -> list[Move]:
        return [Move(pod, self._origins[pod], node) for pod, node in sorted(self._best.items())]

    def run(self) -> None:
        """Where waiting pods of other jobs come first and take the room, there has to be room for them too."""
        rivals: set[str] | None = None
        while rivals != self.rivals and self._steps > 0:
            rivals = set(self.rivals)
            self._replays_left = default_replays(self._scenario.snapshot)
            self._search(rivals)
        # The scheduler may fail where there is room, and then succeed after moves that make none.
        self.is_complete &= rivals == self.rivals and not (self._was_refuted and self.after is None)

    def fixed_among(self, shortage: Shortage) -> dict[str, str]:
        """The pods that hold what is lacking and may not be moved, daemons aside."""
        tasks = (task for node in (shortage.pool.nodes if shortage.pool else ()) for task in node.tasks)
        holding = (task for task in tasks if any(task.request[name] for name in shortage.resources))
        others = (task.key for task in holding if task.job is not self._job and not belongs_to_its_node(task))
        return {pod: reason for pod in others if pod in self._origins and (reason := self._mobility.why_fixed(pod))}

    def _search(self, rivals: set[str]) -> None:
        cluster = WorkingCopy(self._adopted.snapshot)
        for job in cluster.jobs.values():
            for pod in job.planned if job.key == self._job.key else (p for p in job.planned if p.key in rivals):
                cluster.put_pod(pod)
        own = _wanted_pods(cluster.jobs[self._job.key], self._subject, is_growing=self._is_growing)
        pods = [cluster.tasks[key] for key in dict.fromkeys([*(pod.key for pod in own), *sorted(rivals)])]
        seating = Seating(self._adopted, cluster, pods, self._mobility, self._steps)
        least = seating.bounds.fewest_moves(pods)
        if not least and self._note_rivals(self._base) - rivals:
            return  # It has room until they have had their turn.
        least = max(1, least)
        judge = partial(self._judge, least)
        # A quick look for any plan comes first, since ruling out every shorter one may take more steps than there are.
        if least <= self._most_moves() and least < math.inf:
            seating.search(self._most_moves(), judge, in_chains=False, steps=self._steps // 2)
        while least <= self._most_moves() and least < math.inf:
            seating.search(least, partial(self._judge_at, least), in_chains=True, steps=self._steps)
            if least > self._most_moves():
                break
            if seating.steps_left <= 0 or self._replays_left <= 0:
                self.is_complete = False
                break
            least = least + 1 if seating.wanted_more_moves else math.inf
        self._steps, self.in_the_way = seating.steps_left, seating.in_the_way | self.in_the_way

    def _most_moves(self) -> float:
        return len(self._best) - 1 if self.after else math.inf

    def _judge(self, least: float, nodes: Arrangement, moves: Arrangement) -> float:
        if (distinct := frozenset(moves.items())) not in self._seen:
            self._seen.add(distinct)
            self._replays_left -= 1
            if after := self._confirmed(moves):
                self._best, self.after = moves, after
        return self._most_moves() if self._replays_left > 0 and least <= self._most_moves() else -1

    def _judge_at(self, most: float, nodes: Arrangement, moves: Arrangement) -> float:
        return min(most, self._judge(most, nodes, moves))

    def _confirmed(self, moves: Arrangement) -> Run | None:
        after = replay(relocated(self._scenario, moves))
        if _wanted_pods(after.cluster.jobs[self._job.key], self._subject, is_growing=self._is_growing):
            self._was_refuted |= not self._note_rivals(after)
            return None
        return after if _evicted(after) <= self._evicted_anyway and self._would_restart(moves) else None

    def _note_rivals(self, run: Run) -> set[str]:
        rivals = {task.key for task in _bound(run) if task.group != self._job.key} - _evicted(run)
        self.rivals |= rivals
        return rivals

    def _would_restart(self, moves: Arrangement) -> bool:
        """A moved pod has to be scheduled again, which its queue may no longer allow."""
        runs = restarted(self._scenario, moves, moves)
        astray = [task for pod, node in moves.items() if (task := runs[pod].cluster.tasks[pod]).node_name != node]
        for task in astray:
            refusals = (notes.refusals.get(task) for notes in runs[task.key].last.notes)
            if refusal := next((one for one in refusals if one and one.hook == "allocatable"), None):
                self._mobility.fix(task.key, f"it would not be scheduled again: {refusal}")
        return not astray


def _wanted_pods(job: Job, subject: Subject, *, is_growing: bool | None = None) -> list[Pod]:
    """Those that it lacks for its minimum. If it has that, all that wait, or the one that is named."""
    waiting = list({pod.key: pod for pod in (*job.planned, *job.tasks)}.values())
    waiting = sorted((pod for pod in waiting if pod.status is Status.PENDING), key=lambda pod: -pod.priority)
    wanted = {pod.key: pod for pod in waiting if pod.key == subject.key and subject.kind == "pod"}
    if (job.has_minimum if is_growing is None else is_growing) and subject.kind == "job":
        return waiting
    wanted |= {task.key: task for task in _lacking_in_subgroups(job)}
    for role, least, counts in reversed(job.minimums):
        of_role = [pod for pod in waiting if role in (None, pod.role)]
        lacking = max(least, role is None) - counts.ready - sum(pod.key in wanted for pod in of_role)
        wanted |= {pod.key: pod for pod in [pod for pod in of_role if pod.key not in wanted][: max(0, lacking)]}
    return list(wanted.values())


def _lacking_in_subgroups(job: Job) -> Iterator[Task]:
    """For as many as each policy demands, of the subgroups that lack the fewest."""
    for policy in job.subgroup_policies:
        gaps = []
        for subgroup in (one for one in job.subgroups if one.policy is policy):
            waiting = [task for task in subgroup.tasks if task.status is Status.PENDING]
            if (lacking := max(0, subgroup.size - subgroup.counts.ready)) <= len(waiting):
                gaps.append(waiting[:lacking])
        for gap in sorted(gaps, key=len)[: policy.min_subgroups]:
            yield from gap


def _bound(run: Run) -> list[Task]:
    return [made.task for decisions in run.cycles for made in decisions.binds]


def _evicted(run: Run) -> set[str]:
    return {eviction.task.key for decisions in run.cycles for eviction in decisions.evictions}


def _summary(search: RoomSearch, title: str, more_pods: int) -> str:
    goal = f"{title} run {plural(more_pods, 'more pod')}" if more_pods else f"{title} run"
    if search.after:
        doubt = "" if search.is_complete else " Fewer moves might do, since the search was cut short."
        return f"Moving {plural(len(search.moves), 'pod')} lets {goal}.{doubt}"
    if not search.is_complete:
        return f"No moves that let {goal} were found, though the search could not rule them out."
    if search.rivals:
        return f"No moves let {goal}: {listed(sorted(search.rivals), 2)} would be placed first, and take the room."
    return f"No moves let {goal}: the pods that may be moved cannot free enough of the nodes that suit it."
