"""What an action, and a statement's guarded steps, can ask of the tiers about jobs, tasks and nodes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, TypeVar

from fumarole.engine.cycle import Cycle
from fumarole.engine.domains import ANYWHERE, as_domain, domain_ceilings, domain_levels, job_domains
from fumarole.engine.heaps import Heap, SettledHeap
from fumarole.engine.lines import JobLine, QueueLine, cohorts_by_queue, entries_by_cohort, task_line, worth_a_turn
from fumarole.engine.ordering import KeptKeys, Order
from fumarole.engine.placement.survey import Survey
from fumarole.engine.refusals import Refusal
from fumarole.model.nodes import Domain, Floats, Mask, Nodes, mask_of
from fumarole.model.resources import Resources
from fumarole.model.snapshot import Phase, Status
from fumarole.model.state import Job, Node, Queue, Subgroup, Task

_Item = TypeVar("_Item")
_UNADMITTED = Phase.PENDING


class Questions:
    """Each refusal met on the way becomes the reason why a pod waits."""

    def __init__(self, cycle: Cycle) -> None:
        self._cycle, self._tiers, self._orders = cycle, cycle.tiers, cycle.orders
        self._refusals = cycle.notes.refusals
        self._too_large: dict[tuple[Resources, int], dict[object, Refusal]] = {}
        """By a request and the count of changes, then by what the static checks say: why it fits nowhere."""
        self._kept_keys: dict[Order[Any], KeptKeys] = {}

    # Jobs and tasks

    def waiting_jobs(self) -> list[Job]:
        """The admitted, valid jobs that have pending pods, in job order across all queues.

        If no action admits jobs, all are admitted first.
        """
        by_queue = self.waiting_by_queue(admit=True)
        return list(self.job_heap([job for jobs in by_queue.values() for job in jobs]))

    def waiting_by_queue(
        self, *, admit: bool = False, where: Callable[[Job], object] | None = None
    ) -> dict[Queue, list[Job]]:
        """The same jobs, unordered. Without `admit`, none is admitted for want of an action that would.

        `where` picks among the jobs, and is asked about one for all that are alike. It may leave a queue with none.
        """
        if admit:
            self._admit_without_vote()
        cohorts, picks = self._cycle.cohorts(), dict[object, object]()
        alike = cohorts.by_job if cohorts else {}
        grouped: defaultdict[Queue, list[Job]] = defaultdict(list)
        for job in self._cycle.cluster.waiting:
            if (kind := alike.get(job, job)) not in picks:
                if not ((job.counts.pending or job.counts.pipelined) and job.phase is not _UNADMITTED):
                    continue
                if not self._valid(job):
                    continue
                picks[kind] = where is None or where(job)
            picked = grouped[job.queue]
            if picks[kind]:
                picked.append(job)
        return dict(grouped)

    def unadmitted_by_queue(self) -> dict[Queue, list[Job]]:
        """The jobs in phase Pending."""
        grouped: dict[Queue, list[Job]] = {}
        for job in self._cycle.cluster.waiting:
            if job.phase is _UNADMITTED:
                grouped.setdefault(job.queue, []).append(job)
        return grouped

    def heaps_by_queue(
        self, *, admitted: bool = True, where: Callable[[Job], object] | None = None
    ) -> dict[Queue, Heap[Job]]:
        """For each queue, `job_heap` of its waiting jobs, or its unadmitted ones, for an action that does not evict.

        Once a job's turn has changed nothing, the jobs like it are passed over until something does change, and get
        its refusals. `where` picks among the jobs, and is asked about one for all that are alike. A turn lasts until
        the heap is next used. Go on to another queue only after a turn that changed something, or the last one.
        If no action admits jobs and this one places them, all are admitted first.
        """
        cycle = self._cycle
        if admitted and cycle.notes.does.places:
            self._admit_without_vote()
        if (cohorts := cohorts_by_queue(cycle, admitted)) is None:
            by_queue = self.waiting_by_queue() if admitted else self.unadmitted_by_queue()
            picked = {queue: list(filter(where, jobs)) for queue, jobs in by_queue.items()}
            return {queue: self.job_heap(jobs) for queue, jobs in picked.items() if jobs}
        if not admitted and where is None:
            return {queue: JobLine(cycle, all_of_queue) for queue, all_of_queue in cohorts.items()}
        lines: dict[Queue, Heap[Job]] = {}
        for queue, all_of_queue in cohorts.items():
            if some := [cohort for cohort in all_of_queue if self._is_in_line(cohort.jobs, admitted, where)]:
                lines[queue] = JobLine(cycle, some)
        return lines

    def worth_a_turn(self, jobs: Iterable[Job]) -> Iterator[Job]:
        """These jobs without those that `heaps_by_queue` would pass over. A turn is one round of the loop."""
        return worth_a_turn(self._cycle, jobs)

    def pending_tasks(self, job: Job | Subgroup) -> list[Task]:
        """The pending tasks of a job or subgroup, without those behind a scheduling gate."""
        if not job.counts.pending:
            return []
        pending = Status.PENDING
        return [task for task in job.tasks if task.status is pending and not task.spec.gates]

    # Order. An action that evicts passes `live`, since an eviction changes the keys of what is inside a heap.

    def queue_heap(self, queues: Collection[Queue], *, live: bool = False) -> Heap[Queue]:
        order = self._orders.queues
        if not live and len(queues) > 1 and self._cycle.caches and order.is_own:
            return QueueLine(self._cycle, queues)
        return self._heap(order, queues, live=live)

    def job_heap(self, jobs: Collection[Job], *, live: bool = False) -> Heap[Job]:
        if not live and (entries := entries_by_cohort(self._cycle, jobs)):
            return SettledHeap.of_entries(entries, self._orders.jobs.key)
        return self._heap(self._orders.jobs, jobs, live=live)

    def task_heap(self, tasks: Collection[Task]) -> Heap[Task]:
        return task_line(self._cycle, tasks)

    def subgroup_heap(self, subgroups: Collection[Subgroup]) -> Heap[Subgroup]:
        return self._orders.subgroups.heap(subgroups)

    def victim_heap(self, victims: Iterable[Task], claimant: Task) -> Heap[Task]:
        return self._orders.victims(victims, _queue_of(claimant))

    # The tiers' answers

    def enqueue(self, job: Job) -> bool:
        """Put the job to the vote, and admit it if it passes."""
        refusal = None if job.min_resources is None else self._tiers.job_enqueueable(job)
        if self._passes(job, refusal):
            self._tiers.job_enqueued(job)
            self._admit(job)
        return refusal is None

    def overused(self, queue: Queue) -> bool:
        return not self._passes(queue, self._tiers.overused(queue))

    def allocatable(self, task: Task) -> bool:
        return self._passes(task, self._tiers.allocatable(_queue_of(task), task))

    def preemptive(self, task: Task, *others: Task) -> bool:
        return self._passes(task, self._tiers.preemptive(_queue_of(task), (task, *others)))

    def pre_predicate(self, task: Task) -> bool:
        return self._passes(task, self._tiers.pre_predicate_fn(task))

    def job_ready(self, job: Job) -> bool:
        return self._passes(job, self._tiers.job_ready(job))

    def job_pipelined(self, job: Job) -> bool:
        return self._passes(job, self._tiers.job_pipelined(job), clear=False)

    def subgroup_ready(self, subgroup: Subgroup) -> bool:
        job = subgroup.job
        if not job.subgroup_policies:
            return self.job_ready(job)
        return self._passes(job, self._tiers.subgroup_ready(subgroup), clear=False)

    def subgroup_pipelined(self, subgroup: Subgroup) -> bool:
        job = subgroup.job
        if not job.subgroup_policies:
            return self.job_pipelined(job)
        return self._passes(job, self._tiers.subgroup_pipelined(subgroup), clear=False)

    def job_starving(self, job: Job) -> bool:
        self._cycle.notes.looks_for_victims()
        return self._tiers.job_starving(job)

    def wait(self, subject: Task | Job, reason: str) -> None:
        """Give the action's own reason why a task or job waits."""
        self._refusals[subject] = Refusal(self._cycle.notes.action, None, reason)

    def reason(self, subject: Task | Job) -> str | None:
        """The last refusal that this action has met for a task or job."""
        refusal = self._refusals.get(subject)
        return None if refusal is None else refusal.inside or str(refusal)

    def tried(self, job: Job, what: str, outcome: str) -> None:
        """Tell `explain` of something that was weighed for the job, and what came of it."""
        self._cycle.tried(job, what, outcome)

    # Nodes

    def domains(
        self, job: Job, *, within: Iterable[Node] | None = None, avoid: Iterable[Node] = ()
    ) -> Iterable[Nodes | None]:
        """The node sets to try the job in, cut down to `within` and without `avoid`. None stands for all nodes."""
        if within is None and not avoid and not self._tiers.hooks["job_domains_fn"]:
            return ANYWHERE
        return job_domains(self._cycle, job, within, avoid)

    def domain_levels(
        self, subject: Job | Subgroup, within: Domain | Nodes | None = None, *, evicting: bool = False
    ) -> list[list[Domain]]:
        """The domains inside `within` that plugins allow a job or subgroup, best level first. By default, `within`."""
        return domain_levels(self._cycle, subject, as_domain(self._cycle.cluster.table, within), evicting)

    def domain_score(self, subgroup: Subgroup, domain: Domain, *, tied: bool = False) -> float:
        return self._tiers.domain_order_fn(subgroup, domain, tied)

    def domain_ceilings(self, job: Job, domains: Sequence[Domain]) -> Floats | None:
        """The most that the job can score in each. None if the plugins cannot tell, or the job is being explained."""
        return domain_ceilings(self._cycle, job, domains)

    def feasible_nodes(self, task: Task, *, within: Nodes | None = None) -> Nodes:
        """The nodes that pass every predicate and have room for the task, now or once terminating pods are gone."""
        survey = Survey(self._cycle.placer, task, self._mask(within), not task.spec.best_effort)
        return Nodes(self._cycle.cluster.table, survey.sieve().feasible.nonzero()[0])

    def best_node(self, task: Task, *, within: Nodes | None = None, lenient: bool = False) -> Node | None:
        """The feasible node with the best score. The task's nominated node comes first, then those with room now.

        With `lenient`, for an action that evicts, a `NoRoom` refuses no node and a nomination counts for nothing.
        """
        cycle, fit = self._cycle, not task.spec.best_effort
        placer = cycle.placer
        table = placer.table
        mask = None if within is None or len(within) == table.size else self._mask(within)
        watchers = cycle.node_watchers and [observer for observer in cycle.node_watchers if observer.follows(task)]
        # In a backlog, many pods in a row ask for the same, and nothing changes in between.
        asked = (task.request, len(table.changes))
        known = self._too_large.get(asked) if self._too_large and mask is None and not (watchers or lenient) else None
        if known and (refusal := known.get(placer.static_answers(task))):
            self._refusals[task] = refusal
            return None
        node = placer.best_leniently(task, mask) if lenient else placer.best(task, mask, fit=fit)
        if (node is None or watchers) and not self._cycle.supposing:
            survey = Survey(placer, task, mask, fit)
            for observer in watchers:
                observer.node_chosen(survey, node)
            if node is None:
                # Preempt passes over the nodes that were hopeless here, whatever a plugin says of them by then.
                sieve = survey.sieve(ruled_out_too=cycle.policy.may_evict or lenient)
                self._refusals[task] = survey.refusal(sieve)
                if sieve.refusals:
                    cycle.notes.hopeless[task] = sieve.hopeless
                elif mask is None and table.size:
                    self._too_large.setdefault(asked, {})[placer.static_answers(task)] = self._refusals[task]
        return node

    def _heap(self, order: Order[_Item], items: Collection[_Item], *, live: bool) -> Heap[_Item]:
        if len(items) > 1 and self._cycle.caches and order not in self._kept_keys:
            self._kept_keys[order] = KeptKeys(order.key, self._cycle.cluster.shifted)
        return order.heap(items, live=live, kept=self._kept_keys.get(order))

    def _admit(self, job: Job) -> None:
        self._cycle.set_phase(job, Phase.INQUEUE)
        for kept in self._kept_keys.values():
            kept.drop(job)  # A key may go by the phase.

    def _admit_without_vote(self) -> None:
        cycle = self._cycle
        if cycle.policy.admits:
            return
        if cohorts := cycle.cohorts():
            waiting = [job for cohort in chain(*cohorts.unadmitted.values()) for job in cohort.jobs]
        else:
            waiting = [job for job in cycle.cluster.waiting if job.phase is _UNADMITTED]
        for job in waiting:
            self._admit(job)

    def _is_in_line(self, alike: list[Job], admitted: bool, where: Callable[[Job], object] | None) -> object:
        if admitted and not self._valid(alike[0]):
            self._cycle.notes.passed_over.append(alike.copy())
            return False
        return where is None or where(alike[0])

    def _valid(self, job: Job) -> bool:
        return self._passes(job, self._tiers.job_valid(job), clear=False)

    def _passes(self, subject: Task | Job | Queue, refusal: Refusal | None, *, clear: bool = True) -> bool:
        if refusal:
            self._cycle.refused(subject, refusal)
        elif clear and subject in self._refusals and not self._cycle.supposing:
            del self._refusals[subject]
        return refusal is None

    def _may_take(self, task: Task, node: Node) -> bool:
        """Whether the node has room for the task, now or once terminating pods are gone, and passes its predicates."""
        cycle = self._cycle
        survey = Survey(cycle.placer, task, cycle.cluster.table.all_rows == node.row, not task.spec.best_effort)
        sieve = survey.sieve()
        return self._passes(task, None if sieve.feasible[node.row] else survey.refusal_of(node, sieve))

    def _may_be_placed(self, task: Task) -> bool:
        return not task.spec.gates and (task.spec.best_effort or self.allocatable(task)) and self.pre_predicate(task)

    def _places(self, subject: Job | Subgroup, withins: Iterable[Domain | Nodes | None]) -> Iterator[Domain]:
        """For a step that takes the first domain that works."""
        table = self._cycle.cluster.table
        for within in withins:
            yield from chain(*self.domain_levels(subject, within)) if subject.topology else [as_domain(table, within)]

    def _mask(self, nodes: Nodes | None) -> Mask | None:
        return None if nodes is None else mask_of(self._cycle.cluster.table, nodes)


def _queue_of(task: Task) -> Queue:
    assert task.job
    return task.job.queue
