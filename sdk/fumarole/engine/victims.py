"""Which pods may be evicted, and on which nodes that would make room for a task."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from operator import attrgetter

import numpy as np

from fumarole.answers import Reason
from fumarole.engine.clearable import Clearable
from fumarole.engine.cycle import Cycle
from fumarole.engine.placement.sieve import Sieve
from fumarole.engine.placement.survey import most_common, worded
from fumarole.engine.refusals import Refusal
from fumarole.engine.rules import Permitted
from fumarole.engine.rulings import Ruling, Rulings
from fumarole.model.nodes import Mask, Nodes, mask_of
from fumarole.model.snapshot import EVICTABLE, Status
from fumarole.model.state import Job, Node, Task
from fumarole.wording import listed, plural

Options = Iterator[tuple[Node, list[Task]]]
_BY_NAME = attrgetter("key")
_MOST_KINDS_OF_CLAIMANT = 256


class VictimPool:
    """The running, preemptable pods of some jobs.

    Both methods yield each node that no predicate rules out for good and whose permitted victims would make room,
    with those victims. Stop at the first that works: running out of nodes is recorded as the reason why the task waits.
    """

    def __init__(self, cycle: Cycle, jobs: Iterable[Job]) -> None:
        self._cycle, self._table = cycle, cycle.cluster.table
        self._clearable = Clearable(self._table, jobs)
        self._everywhere = np.ones(self._table.size, dtype=bool)
        self._rulings: dict[Hashable, Rulings] = {}
        # A victim hook may put its candidates in order, and must then get the same order as before.
        self._only_hooks_rule = cycle.orders.are_own and not cycle.tiers.hooks["protected"]

    def spare(self, jobs: Iterable[Job]) -> None:
        """Leave these jobs alone, in place of any that were spared before. It is much cheaper than a new pool."""
        rows = self._clearable.spare(jobs)
        for rulings in self._rulings.values():
            rulings.forget(rows)

    def preemptable(
        self, task: Task, *, within: Nodes | None = None, own_job: bool = False, must_evict: bool = False
    ) -> Options:
        """Best score first. Victims are of the task's own job or of the others; with `must_evict`, at least one."""
        job, needs_something = task.job, not task.spec.best_effort

        def is_candidate(victim: Task) -> bool:
            return (victim.job is job) == own_job and (needs_something or victim.spec.best_effort)

        likeness = (own_job, job if job and job.counts.ready else None, needs_something)
        return self._options("preemptable", task, within, is_candidate, likeness, "victims" if must_evict else None)

    def reclaimable(self, task: Task, *, within: Nodes | None = None) -> Options:
        """By name. As in Volcano, only running pods are candidates, and a node without any is passed over."""
        return self._options("reclaimable", task, within, _is_running, (), "candidates")

    def _options(
        self,
        hook: str,
        task: Task,
        within: Nodes | None,
        is_candidate: Callable[[Task], bool],
        likeness: Hashable,
        required: str | None,
    ) -> Options:
        """`likeness` is all that `is_candidate` depends on. `required` names a field that a node's ruling must have."""
        cycle = self._cycle
        cycle.notes.asked = hook
        allowed = self._everywhere.copy() if within is None else mask_of(self._table, within)
        if (hopeless := cycle.decisions.hopeless(task)) is not None:
            allowed &= ~hopeless
        sieve = cycle.placer.sieve(task, allowed)
        allowed &= ~sieve.hopeless
        possible = allowed & self._clearable.could_fit(task.request)
        rulings, offered = self._rulings_for(hook, task, likeness), list[Ruling]()
        hopeful = rulings.may_offer(possible, task.request, required)
        for node in self._in_order(task, allowed, hopeful, by_score=hook == "preemptable"):
            ruling = self._ask(hook, task, node, is_candidate)
            if task.request.fits_in(ruling.room) and (required is None or getattr(ruling, required)):
                offered.append(ruling)  # It is not worth keeping, since the node is about to change.
                yield node, ruling.victims.copy()
            else:
                rulings.keep(node.row, ruling)
        if count := int(np.count_nonzero(possible)):
            had_room = bool(rulings.may_offer(possible, task.request, None).any())
            sparing = rulings.sparing(possible).union(*(ruling.sparing for ruling in offered))
            obstacle = self._obstacle(hook, task, sparing, had_room=had_room, was_offered=bool(offered))
            text = f"on the {plural(count, 'node')} that could be cleared for it, {obstacle}"
            cycle.notes.made_no_room(task, Refusal(None, None, Reason(text, code=obstacle.code)))
        else:
            cycle.notes.made_no_room(task, self._why_none_can_be_cleared(sieve, allowed, hopeless))

    def _why_none_can_be_cleared(self, sieve: Sieve, allowed: Mask, hopeless: Mask | None) -> Refusal:
        """`hopeless` are the nodes that an earlier action found refused for good."""
        if allowed.any() or not (sieve.refusals or (hopeless is not None and hopeless.any())):
            text = "no node would have room even if every pod that it may evict were gone"
            return Refusal(None, None, Reason(text, code="too-little-to-evict"))
        if not sieve.refusals:
            text = "each node is refused for a reason that no eviction lifts"
            return Refusal(None, None, Reason(text, code="no-eviction-helps"))
        counts = sieve.counted()
        reason = Reason(f"no eviction could help: {most_common(worded(counts))}", code="no-eviction-helps")
        return Refusal(None, None, reason, tuple(refusal for _, refusal in counts))

    def _rulings_for(self, name: str, task: Task, likeness: Hashable) -> Rulings:
        """They are shared by the claimants that no plugin can tell apart."""
        cluster, hooks = self._cycle.cluster, [hook for hook in self._cycle.tiers.hooks[name] if hook.takes_subject]
        if not (self._cycle.caches and all(hook.cached for hook in hooks)):
            return Rulings(cluster)
        kind: tuple[Hashable, ...] = (name, likeness, *[hook.shape_of(task) for hook in hooks])
        if self._cycle.observers:
            kind += tuple(one for one in (task, task.job) if one and self._cycle.is_followed(one))
        if kind not in self._rulings:
            if len(self._rulings) == _MOST_KINDS_OF_CLAIMANT:
                del self._rulings[next(iter(self._rulings))]
            self._rulings[kind] = Rulings(cluster)
        self._rulings[kind].catch_up()
        return self._rulings[kind]

    def _in_order(self, task: Task, allowed: Mask, wanted: Mask, *, by_score: bool) -> Iterator[Node]:
        if not np.count_nonzero(wanted):
            return iter(())
        if by_score:
            return self._cycle.placer.ranked(task, allowed, wanted)
        return map(self._table.nodes.__getitem__, wanted.nonzero()[0])

    def _ask(self, hook: str, task: Task, node: Node, is_candidate: Callable[[Task], bool]) -> Ruling:
        candidates = sorted(filter(is_candidate, self._clearable.among(node.tasks)), key=_BY_NAME)
        victims, sparing, asked = _ask_tiers(self._cycle, hook, candidates, task)
        room = self._clearable.room_without(node, victims)
        return Ruling(candidates, victims, sparing, room, asked if self._only_hooks_rule else None)

    def _obstacle(self, hook: str, task: Task, sparing: set[str], *, had_room: bool, was_offered: bool) -> Reason:
        refusal = self._cycle.notes.refusals.get(task)
        if had_room and refusal and refusal.hook in ("allocatable", "post_predicate_fn"):
            lacks_room = refusal.hook == "post_predicate_fn" and refusal.data.cause in ("capacity", "fragmentation")
            stop = "evicting stops once the totals fit, and " if lacks_room else ""
            return Reason(f"{stop}{refusal.plugin} still refused it ({refusal.reason})", code="still-refused")
        if sparing:
            return Reason(f"{' and '.join(sorted(sparing))} permitted too few victims", code="victims-spared")
        if not was_offered:
            text = "there was room but no pod to evict" if had_room else "it was offered no pod to evict"
            return Reason(text, code="no-victims")
        if self._cycle.tiers.hooks[hook]:
            return Reason("evicting did not help", code="no-eviction-helps")
        return Reason(f"no plugin answers {hook}", code="no-victims")


def permitted(cycle: Cycle, victims: Iterable[Task], claimant: Task | None) -> Permitted:
    cycle.notes.looks_for_victims()
    candidates = _candidates(victims)
    if claimant is None:
        return _ask_tiers(cycle, "evictable", candidates, None)
    assert claimant.job
    queue, found = claimant.job.queue, Permitted([], [])
    own = [task for task in candidates if task.job and task.job.queue is queue]
    lent = [task for task in candidates if task.job and task.job.queue is not queue and task.job.queue.reclaimable]
    for hook, some in (("preemptable", own), ("reclaimable", lent)):
        if some:
            victims, sparing, _ = _ask_tiers(cycle, hook, some, claimant)
            found = Permitted(found.victims + victims, found.sparing + sparing)
    return found


def for_gang(cycle: Cycle, job: Job, victims: Iterable[Task]) -> Permitted:
    cycle.notes.looks_for_victims()
    return _ask_tiers(cycle, "gang_victims", _candidates(victims), job)


def permits_first(cycle: Cycle, job: Job, first: Sequence[Task]) -> bool:
    """A plugin that spares any might leave its tier with none of these, and yet with others, which then stand."""
    is_explained = cycle.node_watchers or cycle.is_followed(job)
    is_declared = all(hook.cached for hook in cycle.tiers.hooks["gang_victims"])
    if is_explained or not (cycle.caches and is_declared and cycle.orders.jobs.is_own and cycle.orders.queues.is_own):
        return False
    victims, sparing, _ = for_gang(cycle, job, first)
    return not sparing and len(victims) == len(first)


def _candidates(tasks: Iterable[Task]) -> list[Task]:
    return [
        task
        for task in dict.fromkeys(tasks)
        if task.job and task.node and task.status in EVICTABLE and task.preemptable
    ]


def all_permitted(cycle: Cycle, victims: Collection[Task], claimant: Task | None, *, on_behalf_of: Task | None) -> bool:
    """If not, that is why no room was made for `on_behalf_of`."""
    found = permitted(cycle, victims, claimant)
    spared = [victim.name for victim in victims if victim not in found.victims]
    if spared:
        who, whom = sorted(set(found.sparing)), listed(spared)
        _note_spared(cycle, on_behalf_of, f"{listed(who)} spared {whom}" if who else f"{whom} may not be evicted")
    return not spared


def all_replaceable(cycle: Cycle, tasks: Iterable[Task], *, on_behalf_of: Task | None) -> bool:
    """Whether their ResourceQuotas would let them be created again. If not, that is noted as in `all_permitted`."""
    for task in tasks:
        if refusal := cycle.cluster.quotas.refusal_of_successor(task, cycle.stand_ins):
            _note_spared(cycle, on_behalf_of, f"{task.name} would not be created again: {refusal}")
            return False
    return True


def _note_spared(cycle: Cycle, claimant: Task | None, text: str) -> None:
    if claimant and not cycle.supposing:
        cycle.notes.made_no_room(claimant, Refusal(None, None, Reason(text, code="victims-spared")))


def named_victims(cycle: Cycle, tasks: Iterable[Task]) -> Iterator[Task]:
    tiers, notes = cycle.tiers, cycle.notes
    notes.asked = "victim_tasks"
    running = sorted({task for task in tasks if task.job and task.node and task.status in EVICTABLE}, key=_BY_NAME)
    protected = set(filter(tiers.protected, running))
    named = tiers.victim_tasks(tuple(task for task in running if task not in protected), protected)
    notes.named_by |= named
    # One eviction can make a plugin protect the next pod.
    return (task for task in named if task.status in EVICTABLE and not tiers.protected(task))


def _ask_tiers(cycle: Cycle, hook: str, candidates: list[Task], claimant: Task | Job | None) -> Permitted:
    """They are not asked about a protected pod."""
    tiers, cycle.notes.asked = cycle.tiers, hook
    shields: dict[Task, Refusal] = {}
    if tiers.hooks["protected"]:
        shields = {one: shield for one in candidates if (shield := tiers.protected(one))}
    exposed = tuple([victim for victim in candidates if victim not in shields] if shields else candidates)
    if not exposed:
        answer = Permitted([], [])
    elif claimant is None:
        answer = tiers.evictable(exposed)
    elif isinstance(claimant, Job):
        answer = tiers.gang_victims(claimant, exposed)
    else:
        answer = (tiers.preemptable if hook == "preemptable" else tiers.reclaimable)(claimant, exposed)
    answer.sparing[:0] = [str(shield.plugin) for shield in shields.values()]
    return answer


def _is_running(task: Task) -> bool:
    return task.status is Status.RUNNING
