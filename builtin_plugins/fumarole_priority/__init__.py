from collections.abc import Sequence

from fumarole import Job, Task, cached, hookimpl


class Priority:
    """Serves higher priorities first, and lets them preempt lower ones."""

    @hookimpl
    @cached(reads="own")
    def job_order_fn(self, job: Job) -> int:
        return -job.priority

    @hookimpl
    @cached(reads="own")
    def task_order_fn(self, task: Task) -> int:
        return -task.priority

    @hookimpl
    def job_starving(self, job: Job) -> bool:
        return job.counts.ready + job.counts.pipelined < len(job.tasks)

    @hookimpl
    def preemptable(self, task: Task, candidates: Sequence[Task]) -> list[Task]:
        return [victim for victim in candidates if _outranks(task, victim)]


def _outranks(task: Task, victim: Task) -> bool:
    if task.job and victim.job and task.job is not victim.job:
        return task.job.priority > victim.job.priority
    return task.priority > victim.priority
