"""What the evicting actions did, or why they did nothing."""

from collections.abc import Iterator

from fumarole.engine.decisions import ActionNotes, Evict
from fumarole.explanation.inquiry import Inquiry
from fumarole.explanation.recorder import Round, Visit
from fumarole.explanation.result import Claim
from fumarole.explanation.votes import ballot
from fumarole.markers import UNDECLARED, makes_room
from fumarole.model.snapshot import Status
from fumarole.model.state import Job, Queue
from fumarole.wording import listed, plural


def claims(inquiry: Inquiry) -> Iterator[Claim]:
    own = inquiry.evictions.get(inquiry.pod.key) if inquiry.pod else None
    made_room = (eviction for eviction in inquiry.gained if eviction.claimant is inquiry.pod)
    for eviction in filter(None, (own, next(made_room, None))):
        yield _carried_out(inquiry, eviction)
    if inquiry.state != "waiting" or inquiry.job is None:
        return
    for visit, notes in inquiry.last_cycle:
        if notes.evicts:
            yield _fruitless(inquiry, inquiry.job, visit, notes)
    policy = inquiry.run.scenario.policy
    for action, does in policy.catalog.declared_actions().items():
        if makes_room(does) and not policy.config.runs(action):
            yield Claim(action, "not among the actions")


def deciding_round(inquiry: Inquiry, eviction: Evict) -> Round | None:
    """None if the action asked no tier, or the claimant was not followed."""
    visits = (visit for visit in inquiry.record.visits if visit.action == eviction.action)
    rounds = [asked for visit in visits for asked in visit.rounds if asked.claimant is eviction.claimant]
    return next((asked for asked in reversed(rounds) if eviction.task in asked.candidates), None)


def _carried_out(inquiry: Inquiry, eviction: Evict) -> Claim:
    claimant, asked = eviction.claimant, deciding_round(inquiry, eviction)
    victims = [
        one.task
        for one in inquiry.evictions.values()
        if (one.claimant, one.node, one.action) == (claimant, eviction.node, eviction.action)
    ]
    verb = "moved" if eviction.destination else "evicted"
    outcome = f"{verb} {listed(victim.name for victim in victims)} from {eviction.node.name}"
    ballots = [ballot(inquiry.run.scenario.policy, asked, victims)] if asked else []
    if eviction.named_by:
        outcome += f"; {eviction.task.name} was named by {eviction.grounds}"
    if claimant is None:
        return Claim(eviction.action, outcome, None, ballots)
    return Claim(eviction.action, f"{outcome} for {claimant.name}", claimant.key, ballots)


def _fruitless(inquiry: Inquiry, job: Job, visit: Visit, notes: ActionNotes) -> Claim:
    protected = {task.key: f"{hook.plugin}: {reason}" for task, (hook, reason) in visit.protected.items()}
    if job not in notes.no_room:
        return Claim(visit.action, _why_untried(inquiry, job, visit, notes), protected=protected)
    claimant, refusal = notes.no_room[job]
    # Preempt's last try, on the job's own pods, is not what anyone hoped for.
    rounds = [asked for asked in visit.rounds if asked.claimant is claimant and asked.candidates[0].job is not job]
    outcome = f"made no room for {claimant.name}: {refusal}"
    if not rounds and not protected and (why := _why_no_candidates(inquiry, job, notes.asked)):
        outcome += f"; {why}"
    if visit.trial and visit.trial.placed:
        outcome += f"; so the room that it had found for {plural(len(visit.trial.placed), 'other pod')} was given up"
    ballots = [ballot(inquiry.run.scenario.policy, asked, ()) for asked in rounds]
    return Claim(visit.action, outcome, claimant.key, ballots, protected)


def _why_untried(inquiry: Inquiry, job: Job, visit: Visit, notes: ActionNotes) -> str:
    whole = notes.refusals.get(job)
    if inquiry.is_unadmitted:
        return "the job was not admitted, and only admitted jobs may evict"
    if not job.counts.pending:
        return "the job has no pending pod to make room for"
    if whole and whole.hook == "job_valid":
        return f"it passes over a job that {whole.plugin} finds invalid"
    promised = sum(task.job is job for task in inquiry.run.last.pipelined)
    if plugin := visit.unconvinced:
        pods = f"{job.counts.ready} running" + (f" and {promised} promised room," if promised else "")
        return f"{plugin} does not find the job starving, with {pods} of a minimum of {job.min_member}"
    if not visit.starving and (notes.does is UNDECLARED or "job_starving" in notes.does.asks):
        return "no plugin says which jobs are starving, so none is"
    own = (notes.refusals[task] for task in job.tasks if task in notes.refusals)
    if refusal := next(own, None) or notes.refusals.get(job.queue) or whole:
        return f"refused by {refusal}" if refusal.hook else refusal.reason
    if promised:
        return "promised the job room, and had no reason to go on"
    return "it tried none of the job's pods"


def _why_no_candidates(inquiry: Inquiry, job: Job, asked: str | None) -> str | None:
    def running(queue: Queue) -> list[bool]:
        others = (other for other in queue.jobs.values() if other is not job)
        return [task.preemptable for other in others for task in other.tasks if task.status is Status.RUNNING]

    if asked == "preemptable":
        if not (preemptable := running(job.queue)):
            return f"it takes only from the job's own queue, and no other job of {job.queue_name} is running"
        return None if all(preemptable) else f"{preemptable.count(False)} of the queue's pods are not preemptable"
    if asked == "reclaimable":
        lenders = [queue for queue in inquiry.run.cluster.queues.values() if queue is not job.queue and running(queue)]
        if closed := [queue.name for queue in lenders if not queue.reclaimable]:
            return f"reclaimable is false on {listed(closed)}"
        return None if lenders else "it takes only from other queues, and none of them runs a pod"
    return None
