"""What a queue's own guarantee does not do for a waiting job, and what those of the others do to it."""

from collections.abc import Iterator

import attrs

from fumarole.explanation.inquiry import QUEUE_HOOKS, Inquiry
from fumarole.explanation.result import Note
from fumarole.model.lineage import lineage
from fumarole.model.resources import NOTHING, Resources
from fumarole.model.state import Job
from fumarole.wording import listed


def of_guarantee(inquiry: Inquiry, job: Job) -> Iterator[Note]:
    queue, held, owed = job.queue, job.queue.allocated, job.queue.guarantee
    short = inquiry.shortage.resources if inquiry.shortage else ()
    if (name := next((name for name in short if held[name] < owed[name]), None)) is None:
        return
    message = (
        f"Queue {queue.name} has {held.show(name) if held[name] else 'none'} of its guarantee of {owed.show(name)} "
        f"{name}. A guarantee lowers what each other queue can have, but keeps no room idle and takes none back."
    )
    others = (one for one in inquiry.run.cluster.queues.values() if one is not queue)
    if lenders := [one for one in others if one.allocated[name] > one.guarantee[name]]:
        facts = [f"More than their own guarantee is held by {listed(one.name for one in lenders)}"]
        if not any("reclaimable" in (notes.asked, *notes.does.asks) for _, notes in inquiry.last_cycle):
            facts.append("no action reclaims")
        if closed := [one.name for one in lenders if not one.reclaimable]:
            facts.append(f"reclaimable is false on {listed(closed)}")
        message += f" {'; '.join(facts)}."
    yield Note("guarantee-unmet", message)


def of_others_guarantees(inquiry: Inquiry, job: Job) -> Iterator[Note]:
    """It takes a replay without them to tell that they lower the cap, and that the refusal hangs on that."""
    scenario, queues = inquiry.run.scenario, inquiry.run.cluster.queues
    if (refusal := next((one for one in inquiry.obstacles if one.hook in QUEUE_HOOKS), None)) is None:
        return
    line = [queue.name for queue in lineage(queues, job.queue_name)]
    others = {name: queue for name, queue in queues.items() if name not in line and queue.guarantee}
    names = [name for name in refusal.resources if any(one.guarantee[name] for one in others.values())]
    if not names:
        return
    bare = [attrs.evolve(one, guarantee=NOTHING) if one.name in others else one for one in scenario.snapshot.queues]
    without = inquiry.again(scenario.with_snapshot(queues=bare), len(inquiry.run.cycles))
    if any(one.likeness == refusal.likeness for one in without.obstacles):
        return
    cap, higher = _cap(inquiry, job), _cap(without, job)
    for name in (name for name in names if cap[name] < higher[name]):
        owed = {key: one.guarantee for key, one in others.items() if one.guarantee[name]}
        # A parent's guarantee covers those of its children.
        tops = sorted((key for key in owed if others[key].parent not in owed), key=lambda key: -owed[key][name])
        yield Note(
            "cap-lowered-by-guarantee",
            f"Queue {job.queue_name} can have {cap.show(name)} {name}, and not {higher.show(name)}, because of what is "
            f"guaranteed to {listed(f'{key} ({owed[key].show(name)})' for key in tops)}. A guarantee counts even "
            "while it is not used.",
        )


def _cap(inquiry: Inquiry, job: Job) -> Resources:
    return inquiry.run.last.reports.get(job.queue_name, {}).get("cap", NOTHING)
