"""Problems that Volcano's users have reported, as Volcano's own code decided them."""

import pytest

from tests.conformance.recorded import cases
from tests.explanation.asking import ask_recorded, notes, offers
from tests.explanation.editing import schedule_with


def votes_on(ballot):
    return [(vote.plugin, vote.tier, vote.vote) for vote in ballot.votes]


def test_an_earlier_tier_takes_victims_from_a_queue_within_its_share():
    found = ask_recorded("report-conformance-above-quota", "c-w-3")

    (ballot,) = found.claims[0].ballots
    assert votes_on(ballot) == [("conformance", 1, "permit"), ("proportion", 2, "not asked")]
    assert (ballot.tier, ballot.evicted) == (1, ["default/c-w-3"])
    told = notes(found)["later-tier-not-asked"]
    assert "proportion in a later tier had no say. Queue c held cpu 4, no more than it deserves" in told
    assert "proportion would spare c-w-3, and default/b-w-" in told


def test_reclaim_passes_over_the_node_that_it_has_just_emptied():
    found = ask_recorded("report-reclaim-skips-emptied-node", "job/prod")

    assert "there was room but no pod to evict" in found.claims[0].outcome
    assert "After the evictions for prod-w-0, n1 had room for prod-w-1 too" in notes(found)["reclaim-needs-a-victim"]


def test_a_job_that_enqueue_refuses_never_reaches_preempt():
    found = ask_recorded("report-enqueue-blocks-preemption", "urgent")

    assert found.summary == (
        "Job default/urgent waits because proportion does not admit it: "
        "cpu 1 needed + 4 held is more than the 4 that queue team can have."
    )
    assert (found.claims[0].action, found.claims[0].outcome) == (
        "preempt",
        "the job was not admitted, and only admitted jobs may evict",
    )


def test_gang_spares_the_victims_that_priority_permits():
    found = ask_recorded("report-gang-blocks-preemption", "urgent")

    assert found.summary.endswith("preempt is stopped by gang.")
    (ballot,) = found.claims[0].ballots
    assert votes_on(ballot) == [("priority", 1, "permit"), ("gang", 1, "reject"), ("conformance", 1, "not asked")]
    assert ballot.tier is None
    assert "urgent-w-0 and urgent-w-1" in notes(found)["room-held-in-vain"]
    assert offers(found)["set enablePreemptable: false on gang"].breaks == ["default/low"]


def test_preempt_leaves_half_a_gang_running():
    found = ask_recorded("report-half-a-gang-evicted", "low")

    assert found.summary == "Job default/low loses 1 of its 3 pods to preempt, to make room for default/urgent."
    assert ("gang", 1, "off") in votes_on(found.claims[0].ballots[0])
    assert "left with 2 of the 3 pods that it needs" in notes(found)["gang-broken"]


def test_scores_scatter_the_free_gpus():
    waiting = ask_recorded("report-gpus-scattered", "whole-node", replays=0)
    small = ask_recorded("report-gpus-scattered", "small1-w-0")

    assert "nvidia.com/gpu 8 free, enough for whole-node-w-0, but scattered over 2" in notes(waiting)["room-scattered"]
    assert small.summary.endswith("and nodeorder makes the most difference.")


def test_task_order_leaves_no_node_for_the_largest_pod():
    found = ask_recorded("report-task-order-defeats-gang", "mixed", replays=0)

    assert found.pod == "default/mixed-r6-0"
    assert "came mixed-r2-0 on n1, mixed-r3-0 on n1 and mixed-r5-0 on n2" in notes(found)["task-order"]


@pytest.mark.parametrize(
    ("case", "job", "change", "evicted"),
    [
        ("report-enqueue-blocks-preemption", "urgent", "set enableJobEnqueued: false on proportion", 1),
        ("report-enqueue-blocks-preemption", "urgent", "raise queue team's capability for cpu from 4 to 5", 0),
        ("report-gang-blocks-preemption", "urgent", "set enablePreemptable: false on gang", 1),
        (
            "report-gpus-scattered",
            "whole-node",
            "set binpack.resources: nvidia.com/gpu and binpack.resources.nvidia.com/gpu: 3 in the arguments of binpack",
            0,
        ),
        (
            "report-task-order-defeats-gang",
            "mixed",
            "give the pods of task r6 priority 1, so that they are placed first",
            0,
        ),
    ],
)
def test_the_offered_change_works_in_the_users_own_files(case, job, change, evicted):
    remedy = offers(ask_recorded(case, job))[change]

    result = schedule_with(remedy.changes, cases()[case]["objects"], cases()[case]["config"])

    assert not result.pending
    assert not result.pipelined
    assert [eviction.pod for eviction in result.evictions] == remedy.evicts
    assert len(remedy.evicts) == evicted
