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
