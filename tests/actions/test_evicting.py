"""preempt and reclaim. The recorded cases hold many more."""

import pytest

from fumarole import hookimpl

PREEMPT = {"tiers": [["priority"], ["gang", "predicates"]], "actions": "allocate, preempt"}
SEARCH = {**PREEMPT, "actions": ["allocate", {"name": "preempt", "arguments": {"enableTopologyAwarePreemption": True}}]}
RECLAIM = {"tiers": [["priority"], ["proportion"]], "actions": "allocate, reclaim"}


def test_a_claimant_is_pipelined_and_bound_in_the_next_cycle(cluster):
    cluster.node("n", cpu=2)
    cluster.job("low", pods=2, cpu=1, priority=1, on="n")
    cluster.job("high", cpu=1, priority=9)
    assert cluster.schedule(cycles=1, **PREEMPT).pipelined == {"high-0": "n"}
    result = cluster.schedule(**PREEMPT).result
    assert [(one.pod, one.claimant, one.cycle) for one in result.evictions] == [("default/low-1", "default/high-0", 1)]
    assert [(one.pod, one.cycle) for one in result.bindings] == [("default/high-0", 2)]


def test_nobody_is_evicted_for_a_gang_that_cannot_be_whole(cluster):
    cluster.node("n", cpu=2)
    cluster.job("low", pods=2, cpu=1, priority=1, on="n")
    cluster.job("high", pods=3, cpu=1, priority=9)
    assert cluster.schedule(**PREEMPT).evicted == []


@pytest.mark.parametrize(
    ("victim", "claimant"),
    [({"annotations": {"volcano.sh/preemptable": "false"}}, {}), ({}, {"spec": {"preemptionPolicy": "Never"}})],
)
def test_pods_can_opt_out_of_either_part(cluster, victim, claimant):
    cluster.node("n", cpu=1)
    cluster.job("low", cpu=1, priority=1, on="n", **victim)
    cluster.job("high", cpu=1, priority=9, **claimant)
    assert cluster.schedule(**PREEMPT).evicted == []


def test_a_protected_pod_is_spared_whatever_the_tiers_say(cluster):
    class Shield:
        @hookimpl
        def protected(self, task):
            return "it checkpoints" if task.name == "low-1" else None

    cluster.node("n", cpu=2)
    cluster.job("low", pods=2, cpu=1, priority=1, on="n")
    cluster.job("high", cpu=1, priority=9)
    assert cluster.schedule(Shield, **PREEMPT).evicted == ["low-0"]


@pytest.mark.parametrize(("setup", "evicted"), [(PREEMPT, ["mid-0"]), (SEARCH, ["low-0"])])
def test_the_search_takes_the_node_with_the_least_important_victims(cluster, setup, evicted):
    cluster.nodes(2, cpu=1)
    cluster.job("mid", cpu=1, priority=5, on="node-1")
    cluster.job("low", cpu=1, priority=1, on="node-2")
    cluster.job("high", cpu=1, priority=9)
    assert cluster.schedule(**setup).evicted == evicted


@pytest.mark.parametrize(("setup", "evicted"), [(PREEMPT, ["cpu-only-0", "gpu-0"]), (SEARCH, ["gpu-0"])])
def test_the_search_puts_back_victims_that_were_not_needed(cluster, setup, evicted):
    cluster.node("n", gpu=1)
    cluster.job("cpu-only", cpu=1, priority=1, on="n")
    cluster.job("gpu", gpu=1, priority=2, on="n")
    cluster.job("high", gpu=1, priority=9)
    assert cluster.schedule(**setup).evicted == evicted


@pytest.mark.parametrize(("reclaimable", "evicted"), [(True, ["greedy-1", "greedy-0"]), (False, [])])
def test_reclaim_takes_back_what_a_queue_holds_beyond_its_share(cluster, reclaimable, evicted):
    cluster.node("n", cpu=4)
    cluster.queue("other", reclaimable=reclaimable)
    cluster.job("greedy", pods=4, cpu=1, min_available=1, queue="other", on="n")
    cluster.job("fair", pods=3, cpu=1, min_available=1)
    assert cluster.schedule(**RECLAIM).evicted == evicted


def test_preempt_stays_within_a_queue(cluster):
    cluster.node("n", cpu=1)
    cluster.queue("other")
    cluster.job("low", cpu=1, priority=1, queue="other", on="n")
    cluster.job("high", cpu=1, priority=9)
    assert cluster.schedule(**PREEMPT).evicted == []


def test_with_preempt_ahead_of_allocate_a_claimant_is_still_bound(cluster):
    cluster.node("n", cpu=4)
    cluster.job("low", pods=2, cpu=2, min_available=1, priority=1, on="n")
    cluster.job("high", cpu=2, priority=9)
    outcome = cluster.schedule(tiers=PREEMPT["tiers"], actions="enqueue, preempt, allocate")
    assert (len(outcome.evicted), outcome.placements) == (1, {"high-0": "n"})


def test_reclaim_goes_by_name_whatever_the_claimant_was_nominated_to(cluster):
    cluster.node("n1", cpu=1)
    cluster.node("n2", cpu=2)
    cluster.queue("other")
    cluster.job("old", pods=2, cpu=1, queue="other", on=["n1", "n2"])
    cluster.job("new", cpu=1, status={"nominatedNodeName": "n2"})
    outcome = cluster.schedule(tiers=[["priority", "conformance"]], actions="enqueue, reclaim", cycles=1)
    assert outcome.pipelined == {"new-0": "n1"}


def test_a_queue_whose_share_falls_during_reclaim_moves_up_as_it_does_in_volcanos_heap(cluster):
    gpu = "nvidia.com/gpu"
    cluster.node("n", cpu=8, gpu=1)
    cluster.queue("a", priority=1, deserved={"cpu": 8, gpu: 0})
    cluster.queue("b", deserved={"cpu": 2, gpu: 1}, reclaimable=False)
    cluster.queue("c", deserved={"cpu": 4, gpu: 1})
    cluster.job("a-old", queue="a", gpu=1, min_available=0, on="n")
    cluster.job("b-old", queue="b", cpu=2, on="n")
    cluster.job("c-old", queue="c", pods=2, cpu=3, min_available=0, on="n")
    for name in ("a1", "a2"):
        cluster.job(name, queue="a", cpu=1)
    for name in "bc":
        cluster.job(f"{name}-new", queue=name, gpu=1)
    outcome = cluster.schedule(tiers=[["gang", "capacity"]], actions="allocate, reclaim", cycles=1)
    assert list(outcome.pipelined) == ["a1-0", "a2-0", "c-new-0"]
