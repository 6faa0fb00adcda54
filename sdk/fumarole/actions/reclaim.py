from collections.abc import Iterator
from functools import partial

from fumarole import Act, Does, Heap, Job, Nodes, Queue, Session, Task, VictimPool
from fumarole.actions.arguments import PlacingArguments
from fumarole.actions.making_room import claimants_by_queue, make_room_for, may_evict


class Reclaim:
    """Evicts other queues' pods for starving jobs. The claimants are pipelined, and bound in a later cycle."""

    does = Does(evicts=True, asks=("reclaimable", "job_starving"))

    def __init__(self, args: PlacingArguments) -> None: ...

    def execute(self, session: Session, act: Act) -> None:
        starving = claimants_by_queue(act)
        if not (unserved := {queue for queue in starving if starving[queue]}):
            return
        queues = act.queue_heap(starving, live=True)
        pool = act.victim_pool(job for queue in session.queues if queue.reclaimable for job in queue.jobs.values())
        for queue in queues:
            if queue in unserved and not act.overused(queue):
                pool.spare(queue.jobs.values())
                for job in act.worth_a_turn(_one_by_one(starving[queue], queue, queues)):
                    make_room_for(act, job, act.task_heap(act.pending_tasks(job)), partial(_for_task, act, pool))
            unserved.discard(queue)
            if not unserved:
                break


def _one_by_one(jobs: Heap[Job], queue: Queue, queues: Heap[Queue]) -> Iterator[Job]:
    for job in jobs:
        yield job
        if jobs:
            # This copy will find no work, but pushing it reshuffles the heap as it does in Volcano.
            queues.push(queue)


def _for_task(act: Act, pool: VictimPool, task: Task, domain: Nodes | None) -> bool:
    if not (may_evict(act, task) and act.preemptive(task) and act.pre_predicate(task)):
        return False
    for node, victims in pool.reclaimable(task, within=domain):
        order = act.victim_heap(victims, task)
        with act.statement() as attempt:
            while not task.request.fits_in(node.future_idle):
                attempt.evict(order.pop(), task)
            if attempt.pipeline(task, node):
                return attempt.commit()
    return False
