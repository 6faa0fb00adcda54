"""Points out behaviour of Volcano's that few expect, where it had a part in the outcome."""

from fumarole.explanation.inquiry import Inquiry
from fumarole.explanation.result import Note
from fumarole.explanation.surprises.evictions import of_eviction, of_unheard
from fumarole.explanation.surprises.guarantees import of_guarantee, of_others_guarantees
from fumarole.explanation.surprises.waiting import of_claims, of_job, of_placing


def surprises(inquiry: Inquiry) -> list[Note]:
    """At most one of each kind."""
    evictions = [*(eviction for eviction in inquiry.lost if inquiry.concerns(eviction.task)), *inquiry.gained]
    notes = [note for eviction in evictions for note in of_eviction(inquiry, eviction)]
    notes += of_unheard(inquiry, evictions[0]) if evictions else ()
    if job := inquiry.job:
        notes += of_job(inquiry, job)
        if inquiry.state == "waiting":
            for noticed in (of_placing, of_guarantee, of_others_guarantees, of_claims):
                notes += noticed(inquiry, job)
    first: dict[str, Note] = {}
    for note in notes:
        first.setdefault(note.code, note)
    return list(first.values())
