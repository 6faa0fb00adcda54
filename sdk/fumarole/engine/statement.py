"""Tentative changes to the cluster, which are kept or undone together."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from types import TracebackType
from typing import Self

from fumarole.engine.binding import bind_all
from fumarole.engine.cycle import Cycle
from fumarole.engine.decisions import Evict
from fumarole.engine.questions import Questions
from fumarole.engine.steps import Step, Steps, undo, undo_silently
from fumarole.engine.victims import all_permitted, all_replaceable
from fumarole.errors import PluginError
from fumarole.model.copies import successor
from fumarole.model.nodes import Domain
from fumarole.model.snapshot import EVICTABLE, Pod, Status
from fumarole.model.state import Job, Node, Subgroup, Task

_TAKING_ROOM = (Status.ALLOCATED, Status.PIPELINED)
# An enum's members are slow to look up, and these are needed for every pod.
_PENDING, _ALLOCATED, _EVICTED = Status.PENDING, Status.ALLOCATED, Status.EVICTED


class Statement:
    """Each change shows at once, to plugins too. Leaving the `with` block undoes them unless they were kept.

    A statement opened inside another hands its changes to that one when it is committed or held. `place` and the
    methods called `try_...` ask every plugin first, and change nothing if they return False. The others leave the
    asking to the action.
    """

    __slots__ = ("_ask", "_cycle", "_steps")

    def __init__(self, cycle: Cycle, ask: Questions) -> None:
        self._cycle, self._ask, self._steps = cycle, ask, Steps(None)

    def __enter__(self) -> Self:
        steps, outer = self._steps, self._cycle.steps
        steps.outer, steps.supposes, self._cycle.steps = outer, outer is not None and outer.supposes, steps
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        try:
            if self._steps.taken and (error is None or _is_the_actions_own(error)):
                self.discard()
        finally:
            # After their own failure the plugins are in no state to be told, but the cluster must be put back.
            undo_silently(self._cycle.cluster, self._steps.taken)
            self._cycle.steps = self._steps.outer

    # Plain steps

    def allocate(self, task: Task, node: Node) -> bool:
        """Put a pending task on a node: for binding if there is room now, else pipelined into room being freed.

        Returns False if a plugin's `post_predicate_fn` refuses.
        """
        if task.spec.best_effort or task.request.fits_in(node.ledger.idle):
            return self._put_on(task, node, _ALLOCATED)
        return self.pipeline(task, node)

    def pipeline(self, task: Task, node: Node) -> bool:
        """Give a pending task the room that a node will have, without binding it in this cycle. False as above."""
        if not task.request.fits_in(node.ledger.future_idle):
            raise ValueError(f"pod {task.key} does not fit node {node.name}; ask act.best_node for one that it does")
        return self._put_on(task, node, Status.PIPELINED)

    def unpipeline(self, task: Task) -> None:
        """Make a pipelined task pending again."""
        self._take_off(task, (Status.PIPELINED,), Status.PENDING)

    def evict(self, victim: Task, claimant: Task | None = None) -> None:
        """Evict a running pod. Its room counts as `future_idle` from now on. A protected one is refused."""
        if refusal := self._cycle.tiers.protected(victim):
            raise ValueError(f"pod {victim.key} is protected by {refusal}")
        self._take_off(victim, EVICTABLE, Status.EVICTED, claimant)

    def assume_finished(self, task: Task) -> None:
        """See what would be possible once a task is done. The statement can then only be discarded."""
        self._suppose()
        self._take_off(task, (*EVICTABLE, Status.BINDING, Status.ALLOCATED, Status.RELEASING), Status.SUCCEEDED)

    def choose_domain(self, subject: Job | Subgroup, domain: Domain) -> None:
        """Say which domain its pods were placed in, so that plugins can keep later ones near."""
        self._innermost()
        self._steps.chosen.append((subject, domain))

    # Guarded steps

    def try_allocate(self, task: Task, node: Node) -> bool:
        """`allocate`, if the task's queue may have it and the node has room and passes every predicate."""
        if not isinstance(node, Node):
            raise TypeError(f"try_allocate takes a Node, such as session.nodes[name], not {node!r}")
        return self._ask._may_be_placed(task) and self._ask._may_take(task, node) and self.allocate(task, node)

    def place(
        self, job: Job, *, within: Iterable[Node] | None = None, avoid: Iterable[Node] = (), planned: bool = False
    ) -> bool:
        """Give as many of the job's pending tasks as possible their best node, under every plugin's checks.

        Returns whether that placed any and made the job ready. With `planned`, pods that are yet to be created count
        too, and a statement that placed any can only be discarded.
        """
        return self._fit(job, within, avoid, job.planned if planned else (), Statement.allocate, self._ask.job_ready)

    def try_pipeline(self, job: Job, *, within: Iterable[Node] | None = None, avoid: Iterable[Node] = ()) -> bool:
        """`place` for room that is being freed. Returns whether the tiers let the job keep what it found.

        Once committed, that room is kept from every other pod in later cycles, until the job is bound into it.
        """
        return self._fit(job, within, avoid, (), Statement._promise, self._ask.job_pipelined)

    def try_evict(self, victims: Iterable[Task], claimant: Task | None = None) -> bool:
        """Evict all these pods, if `act.permitted` has them all."""
        victims = _distinct(victims, "try_evict")
        if allowed := all_permitted(self._cycle, victims, claimant, on_behalf_of=claimant):
            for victim in victims:
                self._take_off(victim, EVICTABLE, Status.EVICTED, claimant)
        return allowed

    def try_move(
        self,
        tasks: Iterable[Task],
        claimant: Task | None = None,
        *,
        within: Iterable[Node] | None = None,
        avoid: Iterable[Node] = (),
    ) -> bool:
        """Evict these running pods, if all are `evictable` and a replacement for each has room on another node.

        Their ResourceQuotas must let the replacements be created. Once committed, that room is kept for them, and the
        claimant's if it has been pipelined.
        """
        tasks = _distinct(tasks, "try_move")
        if not all_permitted(self._cycle, tasks, None, on_behalf_of=claimant):
            return False
        if not all_replaceable(self._cycle, tasks, on_behalf_of=claimant):
            return False
        within = None if within is None else list(within)
        avoid = [*avoid, *(task.node for task in tasks if task.node)]
        with self._inner() as attempt:
            for task in tasks:
                attempt._take_off(task, EVICTABLE, Status.EVICTED, claimant)
            moved = all(attempt._find_room_elsewhere(task, within, avoid) for task in tasks)
            if moved:
                attempt._steps.hand_over()
        return moved

    # The end

    def commit(self) -> bool:
        """Bind what was allocated and evict the victims. If a plugin's `pre_bind` refuses, discard and return False."""
        if not self._is_outermost():
            return True
        cycle, steps = self._cycle, self._steps
        if not bind_all(cycle, [step.task for step in steps.taken if step.now is _ALLOCATED]):
            self.discard()
            return False
        notes = cycle.notes
        for step in steps.taken:
            if step.now is _EVICTED and (node := step.node):
                task, claimant, named_by = step.task, step.claimant, notes.named_by.get(step.task, {})
                eviction = Evict(task, node, notes.action, claimant, notes.asked, steps.promises.get(task), named_by)
                cycle.decisions.evictions.append(eviction)
        if notes.asked == "gang_victims":
            cycle.nominees += [step.task for step in steps.taken if step.now is Status.PIPELINED]
        # A task that has been unpipelined since is owed nothing.
        for task, node in steps.promises.items():
            if task.node is node or task.status is Status.EVICTED:
                cycle.promises[task] = node
        self._keep()
        return True

    def hold(self) -> None:
        """Keep the room for the rest of the cycle, but bind and evict nothing."""
        if self._is_outermost():
            self._keep()

    def discard(self) -> None:
        """Undo everything now, last change first."""
        cycle, steps = self._innermost(), self._steps
        while steps.taken:
            step = steps.taken.pop()
            undo(cycle.cluster, step)
            if step.node:
                tell = cycle.tiers.on_deallocate if step.now in _TAKING_ROOM else cycle.tiers.on_allocate
                tell(step.task, step.node)
        steps.supposes, steps.promises, steps.chosen = steps.outer is not None and steps.outer.supposes, {}, []

    def _suppose(self) -> None:
        self._innermost()
        self._steps.supposes = True

    def _inner(self) -> Self:
        self._innermost()
        return type(self)(self._cycle, self._ask)

    def _innermost(self) -> Cycle:
        if self._cycle.steps is not self._steps:
            raise RuntimeError("only the innermost open statement can be used: `with act.statement() as attempt:`")
        return self._cycle

    def _is_outermost(self) -> bool:
        """If not, its changes go to the statement around it."""
        self._innermost()
        if self._steps.outer:
            self._steps.hand_over()
        elif self._steps.supposes:
            raise RuntimeError("a statement that assumed a task finished, or placed planned pods, cannot be kept")
        return self._steps.outer is None

    def _keep(self) -> None:
        self._cycle.kept += self._steps.taken
        self._cycle.progress += len(self._steps.taken)
        for subject, domain in self._steps.chosen:
            self._cycle.chosen.setdefault(subject, {})[domain.name] = domain
        self._steps.taken, self._steps.promises, self._steps.chosen = [], {}, []

    def _put_on(self, task: Task, node: Node, status: Status) -> bool:
        cycle = self._innermost()
        if task.status is not _PENDING:
            raise ValueError(f"pod {task.key} is {task.status}, not Pending")
        if refusal := cycle.tiers.post_predicate_fn(task, node):
            return self._ask._passes(task, refusal)
        self._steps.taken.append(Step(task, node, task.status, status))
        if not self._steps.supposes:
            cycle.notes.last_tried[task] = status
        cycle.cluster.move(task, status, node)
        cycle.tiers.on_allocate(task, node)
        return True

    def _take_off(self, task: Task, allowed: tuple[Status, ...], status: Status, claimant: Task | None = None) -> None:
        cycle, node = self._innermost(), task.node
        if task.status not in allowed or node is None:
            raise ValueError(f"pod {task.key} is {task.status}, not {' or '.join(allowed)} on a node")
        self._steps.taken.append(Step(task, node, task.status, status, claimant))
        cycle.cluster.move(task, status, node if status is Status.EVICTED else None)
        cycle.tiers.on_deallocate(task, node)

    def _make_up(self, pod: Pod) -> Task:
        task = self._innermost().cluster.put_pod(pod)
        self._steps.taken.append(Step(task, None, None, Status.PENDING))
        return task

    def _stand_in_for(self, task: Task) -> Task:
        pod = successor(task, f"{task.name} (moved)")
        pod.promised, pod.nominated = False, None
        stand_in = self._make_up(pod)
        self._cycle.stand_ins.add(stand_in)
        return stand_in

    def _promise(self, task: Task, node: Node) -> bool:
        # What requests nothing needs no room kept, and would be promised a node that is full.
        if promised := not task.spec.best_effort and self.pipeline(task, node):
            self._steps.promises[task] = node
        return promised

    def _fit(
        self,
        job: Job,
        within: Iterable[Node] | None,
        avoid: Iterable[Node],
        planned: Iterable[Pod],
        put: Callable[[Statement, Task, Node], bool],
        is_enough: Callable[[Job], bool],
    ) -> bool:
        ask = self._ask
        for domain in ask._places(job, ask.domains(job, within=within, avoid=avoid)):
            with self._inner() as attempt:
                for pod in planned:
                    attempt._suppose()
                    attempt._make_up(pod)
                placed = [attempt._fit_subgroup(one, domain, put) for one in ask.subgroup_heap(job.subgroups)]
                if any(placed) and is_enough(job):
                    attempt.choose_domain(job, domain)
                    attempt._steps.hand_over()
                    return True
        return False

    def _fit_subgroup(self, subgroup: Subgroup, within: Domain, put: Callable[[Statement, Task, Node], bool]) -> bool:
        ask = self._ask
        for domain in ask._places(subgroup, [within]) if subgroup.policy else [within]:
            with self._inner() as attempt:
                placed = False
                for task in ask.task_heap(ask.pending_tasks(subgroup)):
                    if ask._may_be_placed(task) and (node := ask.best_node(task, within=domain.nodes)):
                        placed |= put(attempt, task, node)
                if placed and (subgroup.policy is None or ask.subgroup_pipelined(subgroup)):
                    attempt.choose_domain(subgroup, domain)
                    attempt._steps.hand_over()
                    return True
        return False

    def _find_room_elsewhere(self, task: Task, within: Iterable[Node] | None, avoid: Iterable[Node]) -> bool:
        assert task.job
        assert task.subgroup
        ask, stand_in = self._ask, self._stand_in_for(task)
        domains = ask.domains(task.job, within=within, avoid=avoid) if ask._may_be_placed(stand_in) else ()
        for domain in ask._places(task.subgroup, ask._places(task.job, domains)):
            node = ask.best_node(stand_in, within=domain.nodes)
            if node and stand_in.request.fits_in(node.future_idle) and self.pipeline(stand_in, node):
                self._steps.promises[task] = node
                return True
        return False


def _distinct(tasks: Iterable[Task], step: str) -> list[Task]:
    """In a list of their own, since `node.tasks` would shrink on the way."""
    if isinstance(tasks, str) or not isinstance(tasks, Iterable):
        raise TypeError(f"{step} takes several tasks, such as [task] or job.tasks, not one {type(tasks).__name__}")
    distinct = list(dict.fromkeys(tasks))
    for task in distinct:
        if not isinstance(task, Task):
            raise TypeError(f"{step} takes tasks, not {task!r}")
    return distinct


def _is_the_actions_own(error: BaseException) -> bool:
    """The action may catch it and go on, so the plugins must hear of the undoing."""
    return isinstance(error, Exception) and not isinstance(error, PluginError)
