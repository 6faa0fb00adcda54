"""Points out behaviour of Volcano's that few expect, where it had a part in the outcome."""

from collections import Counter
from collections.abc import Iterator

from fumarole.engine.outcome import Evict
from fumarole.explanation.claims import deciding_round
from fumarole.explanation.inquiry import Inquiry
from fumarole.explanation.recorder import Round
from fumarole.explanation.result import Note
from fumarole.explanation.votes import votes
from fumarole.explanation.words import listed
from fumarole.model.resources import NOTHING, Resources
from fumarole.model.snapshot import Phase
from fumarole.model.state import Job, Task
from fumarole.report.text import plural


def surprises(inquiry: Inquiry) -> list[Note]:
    """At most one of each kind."""
    notes = [note for eviction in _evictions(inquiry) for note in _of_eviction(inquiry, eviction)]
    if job := inquiry.job:
        notes += _of_job(inquiry, job)
        if inquiry.state == "waiting":
            notes += [*_of_placing(inquiry, job), *_of_claims(inquiry, job)]
    first: dict[str, Note] = {}
    for note in notes:
        first.setdefault(note.code, note)
    return list(first.values())


def _evictions(inquiry: Inquiry) -> list[Evict]:
    return [*(eviction for eviction in inquiry.lost if inquiry.concerns(eviction.task)), *inquiry.gained]


def _of_eviction(inquiry: Inquiry, eviction: Evict) -> Iterator[Note]:
    victim, claimant = eviction.task, eviction.claimant
    if claimant is None:
        return
    if asked := deciding_round(inquiry, eviction):
        yield from _of_votes(inquiry, asked, victim)
        lacking = claimant.request.beyond(asked.free)
        if lacking and not any(victim.request[name] for name in lacking):
            yield Note(
                "needless-victim",
                f"{victim.name} frees no {listed(lacking)}, which is all that {claimant.name} lacked on "
                f"{asked.node.name}. Victims are taken in order, whether or not they help.",
            )
    if victim.group == claimant.group:
        yield Note(
            "own-pod-evicted",
            f"{victim.name} is evicted for a pod of its own job. Preempt tries that after it has tried other jobs, "
            "and keeps each such eviction whether or not the job can then run.",
        )
    turn = inquiry.turn_of(claimant)
    verdict = next((one for one in turn.verdicts if one.node == eviction.node.name), None) if turn else None
    if verdict and verdict.plugin and claimant.node is not eviction.node:
        yield Note(
            "evicted-in-vain",
            f"{victim.name} is evicted in vain: {verdict.plugin} still refuses {claimant.name} on {verdict.node} "
            f"({verdict.reason}). After evicting, {eviction.action} does not check the node again.",
        )
    job = victim.job
    if job and job is not claimant.job and 0 < job.counts.ready < job.min_member:
        yield Note(
            "gang-broken",
            f"{job.key} is left with {job.counts.ready} of the {job.min_member} pods that it needs, and those keep "
            f"their nodes. {eviction.action.capitalize()} evicts pod by pod and stops once there is room: it never "
            "takes a whole gang.",
        )


def _of_votes(inquiry: Inquiry, asked: Round, victim: Task) -> Iterator[Note]:
    cast = list(votes(inquiry.run.scenario.policy, asked.answers[-1].hook.name, asked.answers))
    tier = asked.answers[-1].hook.tier + 1
    sparing = [vote for vote in cast if vote.permits is not None and victim.key not in vote.permits]
    if earlier := [vote.plugin for vote in sparing if vote.tier < tier]:
        yield Note(
            "spared-by-earlier-tier",
            f"{listed(earlier)} spared {victim.name}, but a tier that permits no victim is no veto: the question "
            f"went on to tier {tier}, which permitted it.",
        )
    if same := [vote.plugin for vote in sparing if vote.tier == tier]:
        yield Note(
            "spared-in-same-tier",
            f"{listed(same)} spared {victim.name}, but once the plugins of tier {tier} agreed on no victim, the "
            f"next of them, {asked.answers[-1].hook.plugin}, started afresh.",
        )
    if unheard := [vote.plugin for vote in cast if vote.vote == "not asked" and vote.tier > tier]:
        deciders = listed(vote.plugin for vote in cast if vote.tier == tier and vote.permits)
        yield Note(
            "later-tier-not-asked",
            f"Tier {tier} ({deciders}) permitted victims, so {listed(unheard)} in a later tier had no say."
            + _within_share(inquiry, asked, victim),
        )


def _within_share(inquiry: Inquiry, asked: Round, victim: Task) -> str:
    if victim.job is None or asked.answers[-1].hook.name != "reclaimable":
        return ""
    queue, reports = victim.job.queue_name, inquiry.run.outcomes[asked.cycle - 1].reports
    held, deserved = asked.held[queue], reports.get(queue, {}).get("deserved")
    if deserved is None or any(held[name] > deserved[name] for name in held.present()):
        return ""
    return f" Queue {queue} held {held}, no more than it deserves."


def _of_job(inquiry: Inquiry, job: Job) -> Iterator[Note]:
    counts = job.counts
    if counts.pending_best_effort and counts.ready < job.min_member and any(p.key in inquiry.bound for p in job.tasks):
        yield Note(
            "best-effort-counts-as-placed",
            f"The job was bound with {counts.ready} of the {job.min_member} pods that it needs, because a pending pod "
            f"that requests nothing counts as placed, and it has {counts.pending_best_effort}.",
        )
    if job.phase is Phase.COMPLETED and not job.min_member and counts.pending:
        yield Note(
            "completed-without-running",
            "The job's phase is Completed although it has not run: with minMember 0, no pods are enough.",
        )


def _of_placing(inquiry: Inquiry, job: Job) -> Iterator[Note]:
    whole, blocker, trial = inquiry.refusal_of(job), inquiry.blocker, inquiry.trial
    if whole and whole.hook == "job_valid" and (late := [p.role for p in job.planned if p.role in job.depends_on]):
        yield Note(
            "depends-on-stalls",
            f"The pods of {listed(late)} are not created until others run (dependsOn), yet they count towards the "
            "minimum that must exist before any is placed. The job will never start.",
        )
    if job.gang_by_default and 1 < job.min_member > job.counts.ready:
        yield Note(
            "gang-by-default",
            f"The Job sets no minAvailable, so it is a gang of all {job.min_member} pods. Set one, or pass "
            "--default-min-available 1.",
        )
    if blocker is None or (refusal := inquiry.refusal_of(blocker)) is None:
        return
    reserved = job.min_resources
    unreserved = [name for name in blocker.request.present() if reserved is not None and not reserved[name]]
    if scarce := [name for name in unreserved if name in refusal.reason and (reserved or NOTHING).present()]:
        yield Note(
            "not-in-min-resources",
            f"The job was admitted without a look at {listed(scarce)}, which is not in its minResources. Volcano's "
            "controller leaves out a resource that is given only as a limit.",
        )
    if turn := inquiry.turn_of(blocker):
        total = Resources.sum(turn.free)
        short = [name for name in blocker.request.present() if all(f[name] < blocker.request[name] for f in turn.free)]
        if short and turn.free and blocker.request.fits_in(total):
            name = short[0]
            most = max(turn.free, key=lambda free: free[name])
            yield Note(
                "room-scattered",
                f"The cluster had {name} {total.show(name)} free, enough for {blocker.name}, but scattered over "
                f"{plural(sum(free[name] > 0 for free in turn.free), 'node')} with at most {most.show(name)} on one. "
                "Placed pods are never moved to make room.",
            )
            if trial and any(task.request != blocker.request for task in trial.placed):
                placed = listed(f"{task.name} on {node.name}" for task, node in trial.placed.items())
                yield Note(
                    "task-order",
                    f"A job's pods are placed one by one in task order, and no other arrangement is tried. "
                    f"Before {blocker.name} came {placed}.",
                )


def _of_claims(inquiry: Inquiry, job: Job) -> Iterator[Note]:
    last = inquiry.run.outcomes[-1]
    promised = [task for task in last.pipelined if task.job is job]
    if promised and inquiry.is_stuck:
        yield Note(
            "room-held-in-vain",
            f"Room is held for {listed(task.name for task in promised)} in every cycle, although the job cannot "
            "start. Preempt's second pass keeps each pod's claim without asking whether the gang is whole.",
        )
    for visit, notes in inquiry.last_cycle:
        if not inquiry.evicts(notes) or inquiry.is_unadmitted:
            continue
        trial = visit.trial
        enough = (trial.ready if trial else job.counts.ready) >= job.min_member
        short = [role for role, least in job.min_task_member.items() if job.role_counts[role].ready < least]
        if short and enough and visit.starving and not visit.starving[-1].value:
            yield Note(
                "starving-ignores-roles",
                f"{visit.action.capitalize()} stops once the job has {job.min_member} pods of any task, although "
                f"{listed(short)} is below its own minimum: only the total counts for starving.",
            )
        if visit.action != "reclaim" or job not in notes.failed_claims:
            continue
        if trial and trial.room_for:
            task, node = trial.room_for
            yield Note(
                "reclaim-needs-a-victim",
                f"After the evictions for {listed(one.name for one in trial.placed)}, {node.name} had room for "
                f"{task.name} too. But reclaim passes over a node on which it has nothing left to evict, so the gang "
                "was not whole and all was undone.",
            )
        yield from _drained(inquiry, job)


def _drained(inquiry: Inquiry, job: Job) -> Iterator[Note]:
    for outcome in inquiry.run.outcomes:
        served = {one.claimant.job for one in outcome.evictions if one.action == "reclaim" and one.claimant}
        queues = Counter(other.queue_name for other in served if other and other.queue is not job.queue)
        failed = any(notes.action == "reclaim" and job in notes.failed_claims for notes in outcome.notes)
        for queue, jobs in sorted(queues.items()):
            if jobs > 1 and failed:
                yield Note(
                    "reclaim-drains-a-queue",
                    f"Reclaim made room for {jobs} jobs of queue {queue} and none for this one. It serves all of one "
                    "queue's jobs before it looks at the next queue, whatever their shares become.",
                )
