"""What Kubernetes and the controllers do between two cycles, for drivers that stand in for them."""

from collections.abc import Sequence

import attrs

from fumarole.engine.refusals import Refusal
from fumarole.engine.working_copy import WorkingCopy
from fumarole.manifests.claim_controllers import release_claims, with_claims
from fumarole.manifests.requests import schedulable
from fumarole.model.copies import successor
from fumarole.model.pod_spec import PodSpec
from fumarole.model.resources import Resources
from fumarole.model.snapshot import Dependency, Phase, Pod, Status
from fumarole.model.state import Job, Task


def create_planned_pods(cluster: WorkingCopy, job: Job, *, unopposed: bool = False) -> list[Task]:
    """Create the pods that are due, as far as the API server lets them in, or all of them if `unopposed`."""
    if not job.planned:
        return []
    quotas, refused, created = cluster.quotas, set[PodSpec](), dict[Pod, Task]()
    for pod in due_pods(job):
        if pod.spec in refused or (not unopposed and quotas.refusal(pod)):
            refused.add(pod.spec)
        else:
            created[pod] = cluster.put_pod(pod)
    if created:
        job.planned = tuple(pod for pod in job.planned if pod not in created)
        if job.min_resources is None and job.min_quota:
            # Only now would its PodGroup have been made.
            job.min_resources = schedulable(Resources(job.min_quota))
            cluster.set_phase(job, Phase.PENDING)
    return list(created.values())


def due_pods(job: Job) -> list[Pod]:
    """The planned pods that its controller tries to create: once it is admitted, and the roles before them run."""
    if job.phase is Phase.PENDING:
        return [pod for pod in job.planned if pod._is_due]
    held_back = {role for role, dependency in job.depends_on.items() if not _is_met(job, dependency)}
    return [pod for pod in job.planned if pod.role not in held_back]


def kept_out(cluster: WorkingCopy, job: Job) -> Refusal | None:
    """The API server's refusal of a pod, if the job is too few without it, or waits for nothing else."""
    if not (job.planned or job.namespace in cluster.quotas.accounts):
        return None
    short = {role for role, least, counts in job.minimums if counts.ready + counts.pipelined + counts.pending < least}
    # A dump does not tell the pods that most controllers have yet to create. They would be like those that wait.
    unborn: Sequence[Pod] = due_pods(job) if job.planned else job.pending_tasks
    missed = (pod for pod in unborn if not job.counts.pending or None in short or pod.role in short)
    reason = next(filter(None, map(cluster.quotas.refusal, missed)), None)
    return Refusal(None, None, reason) if reason else None


def let_go(cluster: WorkingCopy, task: Task) -> None:
    """A terminating pod is gone. One that was being moved is created again, and its room elsewhere kept.

    If a quota has come in its way since the move, it is planned instead, for its controller keeps trying.
    """
    is_refused = task.promised and cluster.quotas.refusal_of_successor(task)
    cluster.remove_pod(task.key)
    release_claims(task, cluster.objects)
    if task.promised and task.job:
        pod = with_claims(successor(task, task.name), cluster.objects)
        if is_refused:
            task.job.planned = (*task.job.planned, attrs.evolve(pod, is_due=True, promised=False, nominated=None))
        else:
            cluster.put_pod(pod)


def _is_met(job: Job, dependency: Dependency) -> bool:
    def runs(role: str) -> bool:
        pods = [pod for pod in (*job.tasks, *job.planned) if pod.role == role]
        running = sum(pod.status in (Status.RUNNING, Status.SUCCEEDED) for pod in pods)
        return running >= job.min_task_member.get(role, len(pods))

    return sum(map(runs, dependency.roles)) >= dependency.needs
