import pytest

from fumarole import Resources, cached, hookimpl
from fumarole.engine.clearable import Clearable
from tests.claims import device_class, holding, resource_claim, resource_slice, using
from tests.engine.acting import scheduler_for

PREEMPT = {"actions": "allocate, preempt", "cycles": 1}


def voter(asked, form):
    class Undeclared:
        @hookimpl
        def preemptable(self, task, candidates):
            asked.append(candidates[0].name)

    class Declared:
        @hookimpl
        @cached(by=lambda task: task.labels["team"], reads="cluster")
        def preemptable(self, shape, candidates):
            asked.append(shape)

    class Impartial:
        @hookimpl
        def preemptable(self, candidates):
            asked.append(candidates[0].name)

    return {"undeclared": Undeclared, "declared": Declared, "without the task": Impartial}[form]


@pytest.mark.parametrize(("form", "claimants"), [("undeclared", 6), ("declared", 2), ("without the task", 1)])
def test_a_backlog_is_put_to_the_tiers_once_for_each_kind_of_claimant_that_they_can_tell_apart(
    cluster, form, claimants
):
    asked = []
    cluster.job("old", pods=3, cpu=1, on=cluster.nodes(3, cpu=1))
    for number in range(6):
        cluster.job(f"new{number}", cpu=1, labels={"team": "ab"[number % 2]})
    outcome = cluster.schedule(tiers=[[voter(asked, form), "priority"]], **PREEMPT)
    assert len(asked) == 3 * claimants
    outcome.assert_waits("new5", because="on the 3 nodes that could be cleared for it, priority permitted too few")


def test_a_device_that_is_held_is_not_put_down_to_too_little_to_evict(cluster):
    cluster.node("n", cpu=4)
    cluster.add(device_class(), resource_slice("n", 1), resource_claim("held", status=holding("n", "gpu-0")))
    cluster.add(resource_claim("new"))
    cluster.job("low", cpu=1, priority=1, spec=using("held"), on="n")
    cluster.job("high", cpu=1, priority=9, spec=using("new"))
    outcome = cluster.schedule(tiers=[["priority", "predicates"]], **PREEMPT)
    outcome.assert_waits("high", because="preempt: each node is refused for a reason that no eviction lifts")


def test_an_eviction_makes_the_tiers_be_asked_again(cluster):
    cluster.node("n", cpu=3)
    cluster.job("old", pods=3, cpu=1, min_available=2, on="n")
    cluster.job("too-large", cpu=2)
    cluster.job("first", cpu=1)
    cluster.job("second", cpu=1)
    assert cluster.schedule(tiers=[["gang"]], **PREEMPT).pipelined == {"first-0": "n"}


def test_nodes_that_could_not_be_cleared_are_never_put_to_the_tiers(cluster):
    asked = []
    cluster.node("large", cpu=2)
    cluster.job("old", pods=4, cpu=1, on=[*cluster.nodes(3, cpu=1), "large"])
    cluster.job("new", cpu=2)
    cluster.schedule(tiers=[[voter(asked, "undeclared"), "priority"]], **PREEMPT)
    assert asked == ["old-3"]


def test_a_node_could_be_cleared_by_what_each_of_its_own_evictable_pods_holds(cluster):
    for name, cpu in {"a": 1, "b": 2, "c": 3}.items():
        cluster.node(name, cpu=cpu)
        cluster.job(name, cpu=cpu, on=name, annotations={"volcano.sh/preemptable": str(name != "c").lower()})
    _, state = scheduler_for(cluster)
    assert Clearable(state.table, state.jobs.values()).could_fit(Resources({"cpu": 2})).tolist() == [False, True, False]
