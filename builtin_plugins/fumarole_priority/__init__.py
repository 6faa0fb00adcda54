from collections.abc import Sequence

from fumarole import Job, Subgroup, Task, cached, hookimpl

Standing = tuple[Job | None, int, int]


def _standing(task: Task) -> Standing:
    """Which job it is matters only if that job has pods to lose."""
    assert task.job
    return task.job if task.job.counts.ready else None, task.job.priority, task.priority


class Priority:
    """Serves higher priorities first, and lets them preempt lower ones."""

    heeds = ("PodGroup.spec.priorityClassName",)

    @hookimpl
    def job_likeness(self) -> None:
        """It goes by the basics alone."""

    @hookimpl
    @cached(reads="own", lasting=True)
    def job_order_fn(self, job: Job) -> int:
        return -job.priority

    @hookimpl
    @cached(reads="own", lasting=True)
    def task_order_fn(self, task: Task) -> int:
        return -task.priority

    @hookimpl
    @cached(reads="own")
    def subgroup_order_fn(self, subgroup: Subgroup) -> int:
        return -max([0, *(task.priority for task in subgroup.tasks)])

    @hookimpl
    @cached
    def gang_victims(self, job: Job, candidates: Sequence[Task]) -> list[Task]:
        """Between queues, priority has no say."""
        return [
            task
            for task in candidates
            if task.job and (task.job.queue is not job.queue or task.job.priority < job.priority)
        ]

    @hookimpl
    def job_starving(self, job: Job) -> bool:
        return job.counts.ready + job.counts.pipelined < len(job.tasks)

    @hookimpl
    @cached(by=_standing, reads="own")
    def preemptable(self, shape: Standing, candidates: Sequence[Task]) -> list[Task]:
        own_job, job_priority, task_priority = shape
        return [
            victim
            for victim in candidates
            if victim.job
            and (victim.priority < task_priority if victim.job is own_job else victim.job.priority < job_priority)
        ]
