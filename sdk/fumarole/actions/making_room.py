"""What preempt and reclaim share: a starving job gets room for one task after another, and keeps all or nothing."""

from collections.abc import Callable

from fumarole import Act, Heap, Job, Nodes, Queue, Task


def claimants_by_queue(act: Act) -> dict[Queue, Heap[Job]]:
    """The starving jobs. A queue in which only others wait is listed too, since it shapes the heap of queues."""
    return {queue: heap_of_claimants(act, jobs) for queue, jobs in act.waiting_by_queue(where=act.job_starving).items()}


def heap_of_claimants(act: Act, jobs: list[Job]) -> Heap[Job]:
    """An eviction can change the key of a job that waits in it only if that job has pods to lose."""
    return act.job_heap(jobs, live=any(job.counts.ready for job in jobs))


def make_room_for(
    act: Act, job: Job, tasks: Heap[Task], for_task: Callable[[Task, Nodes | None], bool]
) -> Heap[Task] | None:
    """Returns the job's remaining tasks if it keeps its room, and the last task that was tried got some."""
    for domain in act.domains(job):
        remaining, succeeded = tasks.copy(), False
        with act.statement() as attempt:
            while remaining and act.job_starving(job):
                succeeded = for_task(remaining.pop(), domain)
            if act.job_pipelined(job):
                attempt.commit()
                if succeeded or domain is None:
                    return remaining if succeeded else None
    return None


def may_evict(act: Act, task: Task) -> bool:
    if not task.spec.may_evict:
        act.wait(task, "its preemptionPolicy is Never")
    return task.spec.may_evict
