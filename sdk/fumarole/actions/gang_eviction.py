"""gangpreempt and gangreclaim: victims are added a bundle at a time, until a dry run places the whole job."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import accumulate, chain, islice
from operator import attrgetter

from fumarole import Act, Does, Domain, Job, Queue, Reason, Resources, Session, Statement, Status, Subgroup, Task
from fumarole.actions.bundles import Bundle
from fumarole.actions.eviction_arguments import GangArguments
from fumarole.actions.making_room import claimants_by_queue
from fumarole.actions.stock import Served, Stock
from fumarole.actions.turns import Worklist
from fumarole.actions.worksheet import Worksheet

_PREEMPTABLE = "volcano.sh/preemptable"
_BUNDLES_FOR_A_POD = 8
"""So many are tried before all are put in order and offered to the tiers."""
_TRUE = ("1", "t", "T", "true", "TRUE", "True")


class _GangEviction(ABC):
    does = Does(evicts=True, asks=("gang_victims", "job_starving"))
    _orders_by_need = False

    def __init__(self, args: GangArguments) -> None:
        self._args = args
        self._failure: str | None = None
        """Why the latest dry run did not work."""
        self._stocks: dict[tuple[bytes, int], Stock] = {}
        """For the queue that is being served: by a domain's nodes and the claimant's priority."""
        self._served: list[Served] = []
        self._needs: dict[Resources, Resources] = {}
        """Equal needs are made one object, which a bundle recognises at a glance."""

    @abstractmethod
    def _serves(self, queue: Queue) -> bool: ...

    @abstractmethod
    def _may_claim(self, demand: Sequence[Task]) -> bool: ...

    @abstractmethod
    def _is_candidate(self, task: Task, owner: Job, claimant: Job) -> bool:
        """Of the claimant, only its queue and priority may count."""

    @abstractmethod
    def _in_order(self, bundles: list[Bundle], claimant: Task, need: Resources) -> list[Bundle]: ...

    def execute(self, session: Session, act: Act) -> None:
        self._session, self._act = session, act
        starving = claimants_by_queue(act)
        for queue in act.queue_heap(starving, live=True):
            self._stocks.clear()
            if starving[queue] and self._serves(queue):
                for job in act.worth_a_turn(starving[queue]):
                    self._serve(job)

    def _serve(self, job: Job) -> None:
        act, sheet = self._act, Worksheet.of(self._act, job)
        is_ready = act.job_ready(job)
        subgroups = islice(sheet.copy(), 1 if is_ready else None)
        demand = [task for subgroup in subgroups for task in sheet.worklists[subgroup].tasks.copy()]
        if not (demand and self._may_claim(demand)):
            return
        domains = (one for nodes in act.domains(job) for one in chain(*act.domain_levels(job, nodes, evicting=True)))
        failures = []
        for domain in islice(domains, self._args.most_domains):
            if (failure := self._clear(domain, sheet, demand, is_ready)) is None:
                return
            act.tried(job, domain.name, f"fails: {failure}")
            failures.append(Reason(f"in {domain.name}, {failure}", code=failure.code))
        if failures:
            act.wait(job, failures[0])
            act.wait(demand[0], failures[0])

    def _clear(self, domain: Domain, sheet: Worksheet, demand: Sequence[Task], is_ready: bool) -> Reason | None:
        """Evict for the job in this domain, or say why that would not help."""
        claimant, need = demand[0], Resources.sum(task.request for task in demand)
        job, need = _job_of(claimant), self._needs.setdefault(need, need)
        stock, in_order = self._stock(domain, job), partial(self._in_order, claimant=claimant, need=need)
        evict = partial(self._evict_until_it_fits, claimant, need, stock.room, domain, sheet, is_ready)
        first = stock.first(_BUNDLES_FOR_A_POD * len(demand), in_order, need if self._orders_by_need else None)
        is_permitted = first and self._act.first_gang_victims(job, _tasks_of(first))
        if is_permitted and evict(list(filter(self._may_go, first))):
            return None
        offered = in_order(stock.all())
        bundles = self._permitted(job, domain, offered)
        if not bundles:
            text = "none of its possible victims may go" if offered else "there is no pod that it may evict"
            return Reason(text, code="victims-spared" if offered else "no-victims")
        if not any(map(need.fits_in, accumulate((bundle.freed for bundle in bundles), initial=stock.room))):
            self._tell(job, domain, bundles, "too little, even with all the others")
            return Reason(
                "it would lack room even if every pod that it may evict were gone", code="too-little-to-evict"
            )
        if evict(bundles):
            return None
        self._tell(job, domain, bundles, "did not help")
        return Reason(f"evicting did not help ({self._failure})", code="no-eviction-helps")

    def _evict_until_it_fits(
        self,
        claimant: Task,
        need: Resources,
        room: Resources,
        domain: Domain,
        sheet: Worksheet,
        is_ready: bool,
        bundles: list[Bundle],
    ) -> bool:
        act, job = self._act, _job_of(claimant)
        with act.statement() as attempt:
            for taken, bundle in enumerate(bundles, 1):
                for victim in bundle.tasks:
                    attempt.evict(victim, claimant)
                    room += victim.request
                if need.fits_in(room) and self._dry_run(job, domain, sheet.copy(), is_ready):
                    self._tell(job, domain, bundles[taken:], "not needed")
                    self._tell(job, domain, bundles[:taken], "evicted")
                    act.tried(job, domain.name, "chosen")
                    if attempt.commit():
                        self._served.append((job, _tasks_of(bundles[:taken])))
                    return True
        return False

    def _stock(self, domain: Domain, claimant: Job) -> Stock:
        key = domain.nodes.rows.tobytes(), claimant.priority
        if key not in self._stocks:
            self._stocks[key] = Stock(domain.nodes, self._candidates(domain, claimant), self._served)
        self._stocks[key].catch_up()
        return self._stocks[key]

    def _candidates(self, domain: Domain, claimant: Job) -> Iterator[Task]:
        for task in (task for node in domain.nodes for task in node.tasks if task.preemptable):
            if (job := task.job) and self._is_candidate(task, job, claimant) and _is_preemptable(job):
                yield task

    def _permitted(self, job: Job, domain: Domain, bundles: list[Bundle]) -> list[Bundle]:
        candidates = _tasks_of(bundles)
        permitted = self._act.gang_victims(job, candidates)
        if len(permitted) == len(candidates) and self._args.breaks_gangs:
            return bundles
        return list(self._cut_down(job, domain, bundles, set(permitted)))

    def _cut_down(self, job: Job, domain: Domain, bundles: list[Bundle], permitted: set[Task]) -> Iterator[Bundle]:
        """A safe bundle shrinks to what is permitted. Any other goes whole or not at all."""
        for bundle in bundles:
            if not self._may_go(bundle):
                self._tell(job, domain, [bundle], "spared, since allowWholeBundle is off")
            elif permitted.issuperset(bundle.tasks):
                yield bundle
            elif bundle.is_safe and (tasks := [task for task in bundle.tasks if task in permitted]):
                yield Bundle(bundle.job, tasks, is_safe=True)
            else:
                self._tell(job, domain, [bundle], "spared by the tiers")

    def _may_go(self, bundle: Bundle) -> bool:
        return bundle.is_safe or self._args.breaks_gangs

    def _dry_run(self, job: Job, domain: Domain, sheet: Worksheet, is_ready: bool) -> bool:
        act = self._act
        with act.statement() as trial:
            for subgroup in sheet:
                places = chain(*act.domain_levels(subgroup, domain, evicting=True))
                self._failure = act.reason(job)
                if not any(self._pipeline_all(subgroup, sheet.worklists[subgroup], place) for place in places):
                    return False
                if is_ready or act.job_pipelined(job):
                    break
            is_enough = act.job_pipelined(job)
            self._failure = act.reason(job)
            return is_enough and trial.commit()

    def _pipeline_all(self, subgroup: Subgroup, worklist: Worklist, place: Domain) -> bool:
        act = self._act
        with act.statement() as trial:
            for task in worklist.tasks.copy():
                if not self._pipeline(trial, task, place):
                    self._failure = f"{task.name} is refused: {act.reason(task)}"
                    self._session.state_changed()  # These words name a pod, so they will not do for alike jobs.
                    return False
            is_enough = act.subgroup_ready(subgroup) or act.subgroup_pipelined(subgroup)
            self._failure = act.reason(subgroup.job)
            return is_enough and trial.commit()

    def _pipeline(self, trial: Statement, task: Task, place: Domain) -> bool:
        act = self._act
        if not (act.allocatable(task) and act.pre_predicate(task)):
            return False
        node = act.best_node(task, within=place.nodes, lenient=True)
        return node is not None and trial.pipeline(task, node)

    def _tell(self, job: Job, domain: Domain, bundles: Sequence[Bundle], outcome: str) -> None:
        for bundle in reversed(bundles):
            self._act.tried(job, f"{bundle.description} in {domain.name}", outcome)


class GangPreempt(_GangEviction):
    """Evicts jobs of lower priority in a starving job's own queue, by the bundle, until all of the job has room."""

    heeds = ("PodGroup.spec.priorityClassName",)

    def _serves(self, queue: Queue) -> bool:
        return True

    def _may_claim(self, demand: Sequence[Task]) -> bool:
        return True

    def _is_candidate(self, task: Task, owner: Job, claimant: Job) -> bool:
        is_lesser = owner.queue is claimant.queue and owner.priority < claimant.priority
        return is_lesser and task.status in (Status.RUNNING, Status.BOUND)

    def _in_order(self, bundles: list[Bundle], claimant: Task, need: Resources) -> list[Bundle]:
        served = {job: turn for turn, job in enumerate(self._act.job_heap({bundle.job: None for bundle in bundles}))}
        return _safe_first(sorted(bundles, key=lambda bundle: served[bundle.job], reverse=True))


class GangReclaim(_GangEviction):
    """Evicts other queues' jobs for a starving job, by the bundle, until all of the job has room."""

    does = Does(evicts=True, asks=("gang_victims", "job_starving", "preemptive"))
    _orders_by_need = True

    def _serves(self, queue: Queue) -> bool:
        return not self._act.overused(queue)

    def _may_claim(self, demand: Sequence[Task]) -> bool:
        return self._act.preemptive(*demand)

    def _is_candidate(self, task: Task, owner: Job, claimant: Job) -> bool:
        return owner.queue is not claimant.queue and owner.queue.reclaimable and task.status is Status.RUNNING

    def _in_order(self, bundles: list[Bundle], claimant: Task, need: Resources) -> list[Bundle]:
        one_of_each = {bundle.job.queue: bundle.tasks[0] for bundle in bundles}.values()
        loses = {_job_of(task).queue: turn for turn, task in enumerate(self._act.victim_heap(one_of_each, claimant))}
        return _safe_first(
            sorted(bundles, key=lambda one: (loses[one.job.queue], -one.gain_for_cost(need), one.job.key))
        )


def _tasks_of(bundles: list[Bundle]) -> list[Task]:
    return [task for bundle in bundles for task in bundle.tasks]


def _safe_first(bundles: list[Bundle]) -> list[Bundle]:
    return sorted(bundles, key=attrgetter("is_safe"), reverse=True)


def _is_preemptable(job: Job) -> bool:
    return job.annotations.get(_PREEMPTABLE, job.labels.get(_PREEMPTABLE, "true")) in _TRUE


def _job_of(task: Task) -> Job:
    assert task.job
    return task.job
