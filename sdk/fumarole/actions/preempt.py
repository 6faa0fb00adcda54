from collections.abc import Iterator
from functools import partial
from operator import attrgetter

from fumarole import Act, Does, Job, Node, Nodes, Session, Statement, Status, Task, VictimPool
from fumarole.actions.eviction_arguments import PreemptArguments
from fumarole.actions.making_room import heap_of_claimants, make_room_for, may_evict


class Preempt:
    """Evicts pods of a starving job's own queue: first other jobs' pods, then its own. The claimants are pipelined."""

    does = Does(evicts=True, asks=("preemptable", "job_starving"))

    def __init__(self, args: PreemptArguments, session: Session) -> None:
        self._session = session
        self._make_room = self._cheapest_node if args.search else self._first_node

    def execute(self, session: Session, act: Act) -> None:
        self._act = act
        starving = {queue: jobs for queue, jobs in act.waiting_by_queue(where=self._is_served).items() if jobs}
        for queue in act.queue_heap(starving, live=True):
            self._between_jobs(starving[queue], act.victim_pool(queue.jobs.values()))
            for job in act.worth_a_turn(sorted(starving[queue], key=attrgetter("key"))):
                self._inside(job)

    def _is_served(self, job: Job) -> bool:
        is_starving = self._act.job_starving(job)
        if is_starving and job.has_topology:
            self._act.wait(job, "it passes over a job that has a networkTopology, which is for gangpreempt")
        return is_starving and not job.has_topology

    def _between_jobs(self, starving: list[Job], pool: VictimPool) -> None:
        act = self._act
        tasks = {job: act.task_heap(act.pending_tasks(job)) for job in starving if job.counts.pending > 1}
        jobs = heap_of_claimants(act, starving)
        for job in act.worth_a_turn(jobs):
            left = tasks.get(job) or act.task_heap(act.pending_tasks(job))
            remaining = make_room_for(act, job, left, partial(self._for_task, pool, False))
            if remaining:
                tasks[job] = remaining
                jobs.push(job)

    def _inside(self, job: Job) -> None:
        """Each eviction is kept at once, even for a gang that will never be whole."""
        act = self._act
        tasks = act.task_heap(act.pending_tasks(job))
        pool = act.victim_pool([job])
        for task in tasks:
            if not any(self._for_task(pool, True, task, domain) for domain in act.domains(job)):
                break

    def _for_task(self, pool: VictimPool, own_job: bool, task: Task, domain: Nodes | None) -> bool:
        if not (may_evict(self._act, task) and self._act.pre_predicate(task)):
            return False
        if self._has_its_room(task):
            self._act.wait(task, f"room has been made for it on {task.nominated}")
            return False
        # While the queue is full, a node's free room alone is of no use.
        must_evict = not self._act.allocatable(task)
        return self._make_room(task, pool.preemptable(task, within=domain, own_job=own_job, must_evict=must_evict))

    def _has_its_room(self, task: Task) -> bool:
        """Such a task is left to allocate. Pipelined again, it would never be bound."""
        nodes = self._session.nodes
        if not (task.nominated and task.nominated in nodes):
            return False
        node = nodes[task.nominated]
        if self._is_feasible(task, node):
            return True
        # A terminating victim still takes its pod slot and its ports.
        leaving = [other for other in node.tasks if other.status is Status.RELEASING and other.priority < task.priority]
        return bool(leaving) and self._act.best_node(task, within=nodes[node.row : node.row + 1], lenient=True) is node

    def _is_feasible(self, task: Task, node: Node) -> bool:
        return bool(self._act.feasible_nodes(task, within=self._session.nodes[node.row : node.row + 1]))

    def _satisfied(self, task: Task, node: Node) -> bool:
        return task.request.fits_in(node.future_idle) and self._act.allocatable(task)

    def _first_node(self, task: Task, options: Iterator[tuple[Node, list[Task]]]) -> bool:
        for node, victims in options:
            order = self._act.victim_heap(victims, task)
            with self._act.statement() as attempt:
                while not (satisfied := self._satisfied(task, node)) and order:
                    attempt.evict(order.pop(), task)
                if satisfied and attempt.pipeline(task, node):
                    return attempt.commit()
        return False

    def _cheapest_node(self, task: Task, options: Iterator[tuple[Node, list[Task]]]) -> bool:
        """`enableTopologyAwarePreemption`: a dry run on every node, in the manner of kube-scheduler."""
        workable = [(node, needed) for node, victims in options if (needed := self._needed(task, node, victims))]
        if not workable:
            return False
        node, victims = min(workable, key=lambda option: (self._cost(option[1]), option[0].name))
        with self._act.statement() as attempt:
            _evict(attempt, victims, task)
            return attempt.pipeline(task, node) and attempt.commit()

    def _needed(self, task: Task, node: Node, victims: list[Task]) -> list[Task]:
        """Victims are taken in order until the task can run; then each that it can do without is put back."""
        taken: list[Task] = []
        for victim in self._act.victim_heap(victims, task):
            taken.insert(0, victim)
            if self._runs_without(task, node, taken):
                break
        else:
            return []
        for victim in taken.copy():
            if self._runs_without(task, node, fewer := [other for other in taken if other is not victim]):
                taken = fewer
        return taken

    def _runs_without(self, task: Task, node: Node, victims: list[Task]) -> bool:
        with self._act.statement() as trial:
            _evict(trial, victims, task)
            return self._satisfied(task, node) and self._is_feasible(task, node) and trial.pipeline(task, node)

    def _cost(self, victims: list[Task]) -> tuple[float, ...]:
        top = max(victim.priority for victim in victims)
        first_start = min(victim.started or self._session.now for victim in victims if victim.priority == top)
        return victims[0].priority, sum(victim.priority + 2**31 for victim in victims), len(victims), -first_start


def _evict(attempt: Statement, victims: list[Task], claimant: Task) -> None:
    for victim in victims:
        attempt.evict(victim, claimant)
