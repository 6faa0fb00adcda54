"""Jobs that will never start, however long they wait, and jobs that Volcano counts wrongly."""

from collections.abc import Sequence

from fumarole.engine import rules
from fumarole.engine.cycle import Cycle
from fumarole.engine.surroundings import create_planned_pods
from fumarole.lint.empty_nodes import EmptyNodes
from fumarole.lint.gangs import Gang
from fumarole.lint.places import Places
from fumarole.model.resources import EPSILON, Resources
from fumarole.model.snapshot import Phase
from fumarole.model.state import Job


def check_jobs(cycle: Cycle, places: Places) -> None:
    """It admits the waiting jobs and creates their pods, so the cycle is of no use afterwards."""
    nodes = EmptyNodes(cycle)
    for job in [job for job in cycle.cluster.jobs.values() if job.counts.pending or job.planned]:
        faces_vote = job.phase is Phase.PENDING and cycle.policy.config.runs("enqueue")
        cycle.cluster.set_phase(job, Phase.INQUEUE)
        create_planned_pods(cycle.cluster, job)
        if not job.min_member:
            message = "minMember is 0, so Volcano forms no gang, and calls the group Completed until a pod is placed"
            places.about_job("min-member-zero", job, message, "Set minMember to the number of pods that it needs")
        if not _is_valid(cycle, job, places):
            continue
        gang = Gang.of(job, together=bool(cycle.hooks["job_ready"]))
        if cycle.cluster.nodes and (obstacle := nodes.obstacle(gang)):
            places.about_job("never-fits-nodes", job, *obstacle)
        if not _exceeds_queue(cycle, gang, faces_vote, places) and faces_vote and cycle.hooks["job_enqueueable"]:
            _check_reservation(gang, places)


def _is_valid(cycle: Cycle, job: Job, places: Places) -> bool:
    refusal = rules.first_reason(cycle.hooks["job_valid"], job)
    if refusal and job.planned and not job.counts.ready:
        roles = " and ".join(dict.fromkeys(pod.role for pod in job.planned))
        message = (
            f"the pods of {roles} are not created until others run, but count toward the job's minimum, "
            f"so Volcano never starts it ({refusal})"
        )
        fix = f"Lower the job's minAvailable to {len(job.tasks)} or less, or remove dependsOn"
        places.about_job("depends-on-stalls", job, message, fix)
    elif refusal:
        fix = "Lower its minimum, or add the missing pods"
        places.about_job("invalid-job", job, f"Volcano passes over this job ({refusal})", fix)
    return refusal is None


def _exceeds_queue(cycle: Cycle, gang: Gang, faces_vote: bool, places: Places) -> bool:
    """A quota plugin reports the most that a queue can ever have as `cap`."""
    job = gang.job
    cap = cycle.outcome.reports.get(job.queue_name, {}).get("cap")
    if cap is None:
        return False
    if not cycle.cluster.nodes:
        cap = Resources.from_raw({name: most for name, most in job.queue.capability.raw.items() if most})
    # What the whole cluster lacks is not the queue's doing.
    total = cycle.cluster.table.total
    limited = [name for name in cap if not cycle.cluster.nodes or cap.raw[name] < total.raw[name]]
    need = job.allocated + gang.least
    if cycle.hooks["allocatable"] and (name := _beyond(need, cap, limited)):
        problem, outcome = f"it needs at least {need.show(name)} {name} to start", "runs"
        fix = f"Raise that queue's capability or guarantee, or {gang.smaller}"
    elif faces_vote and job.min_resources and (name := _beyond(job.min_resources, cap, list(cap))):
        # An earlier tier may admit it unasked; and where its pods ask too much, the nodes have said so.
        if _beyond(need, total, [name] if cycle.cluster.nodes else []) or not rules.vote(
            cycle.hooks["job_enqueueable"], job
        ):
            return False
        problem, outcome = f"its minResources has {job.min_resources.show(name)} {name}", "admits"
        fix = "Lower its minResources, or raise that queue's capability"
    else:
        return False
    message = f"{problem}, but queue {job.queue_name} can have at most {cap.show(name)}, so Volcano never {outcome} it"
    places.about_job("never-fits-queue", job, message, fix)
    return True


def _beyond(need: Resources, limit: Resources, names: Sequence[str]) -> str | None:
    return next((name for name in names if name != "pods" and need.raw[name] > limit.raw[name] + EPSILON), None)


def _check_reservation(gang: Gang, places: Places) -> None:
    reserved = gang.job.min_resources
    if reserved is not None and (left_out := [name for name in gang.least.present() if not reserved[name]]):
        message = (
            f"its minResources leaves out {' and '.join(left_out)}, so Volcano's enqueue admits it "
            "however little of that is left for its queue"
        )
        fix = "Write it under requests as well as limits, or in minResources"
        places.about_job("unreserved-resource", gang.job, message, fix)
