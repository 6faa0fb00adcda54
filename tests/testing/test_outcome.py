import re

import pytest

from fumarole import hookimpl
from fumarole.testing import Cluster


class Likes:
    @hookimpl
    def node_order_fn(self, node):
        return float(node.labels.get("score", 0))


@pytest.fixture(scope="module")
def outcome():
    cluster = Cluster()
    cluster.node("best", cpu=2, labels={"score": "9"})
    cluster.node("good", cpu=2, labels={"score": "5"})
    cluster.node("small", cpu=1)
    cluster.node("tainted", cpu=2, taints=["gpu=true"])
    cluster.job("first", cpu=2)
    cluster.job("elastic", pods=2, cpu=2, min_available=1)
    cluster.job("huge", cpu=64, namespace="team")
    return cluster.schedule(Likes, tiers=[["gang", "predicates"]])


@pytest.fixture(scope="module")
def preempted():
    cluster = Cluster()
    cluster.nodes(2, cpu=2)
    cluster.job("low", cpu=2, on="node-1")
    cluster.job("high", cpu=2, on="node-2", priority=9)
    cluster.job("middle", cpu=2, priority=5)
    return cluster.schedule(actions="enqueue, allocate, preempt", tiers=[["priority"], ["gang"]], cycles=1)


def test_true_assertions_pass(outcome, preempted):
    outcome.assert_placed("first", on="best")
    outcome.assert_placed("default/elastic", pods=1, on=["good", "small"])
    outcome.assert_placed("elastic-0")
    outcome.assert_waits("elastic-1", because="lack cpu")
    outcome.assert_waits("team/huge")
    outcome.assert_order("first", "elastic")
    outcome.assert_evicted()
    preempted.assert_evicted("low")
    preempted.assert_evicted("low-0")
    assert preempted.pipelined == {"middle-0": "node-1"}
    assert outcome.conditions("team/huge") == {"Unschedulable": "NotEnoughResources"}


def test_a_pod_on_the_wrong_node_is_explained_node_by_node(outcome):
    with pytest.raises(AssertionError) as failure:
        outcome.assert_placed("first", on="good")
    assert str(failure.value).splitlines() == [
        "expected first on good",
        "first-0 went to best",
        "  * best     scores 9 = likes 9",
        "    good     scores 5 = likes 5",
        "    small    lacks cpu (asks 2, free 1)",
        "    tainted  refused by predicates: taint gpu=true:NoSchedule is not tolerated",
    ]


@pytest.mark.parametrize(
    ("assertion", "message"),
    [
        (lambda o: o.assert_placed("elastic"), "to be placed, but it has 1 of 2\nelastic-1 waits: 0/4 nodes fit"),
        (lambda o: o.assert_placed("elastic", pods=2), "to have 2 pods placed, but it has 1 of 2"),
        (lambda o: o.assert_waits("elastic"), "expected elastic to wait\nelastic-0 went to good"),
        (lambda o: o.assert_waits("team/huge", because="quota"), "because of 'quota'\nteam/huge-0 waits"),
        (lambda o: o.assert_order("elastic", "first"), "but it was first, elastic"),
        (lambda o: o.assert_order("team/huge", "first"), "but it was first\nteam/huge-0 waits"),
        (lambda o: o.assert_evicted("team/huge"), "expected team/huge to be evicted"),
    ],
)
def test_false_assertions_say_what_happened(outcome, assertion, message):
    with pytest.raises(AssertionError, match=re.escape(message)):
        assertion(outcome)


@pytest.mark.parametrize(
    ("assertion", "message"),
    [
        (lambda o: o.assert_evicted(), "low-0 was evicted from node-1 by preempt for middle-0"),
        (lambda o: o.assert_evicted("low", "high"), "high-0 was left running on node-2"),
        (lambda o: o.assert_placed("middle"), "middle-0 waits for room that is being freed on node-1"),
        (lambda o: o.assert_placed("high"), "high-0 was left running"),
        (lambda o: o.assert_waits("high"), "high-0 was left running"),
    ],
)
def test_false_assertions_about_running_pods_say_what_happened(preempted, assertion, message):
    with pytest.raises(AssertionError, match=re.escape(message)):
        assertion(preempted)


def test_a_misspelt_name_cannot_pass(outcome):
    with pytest.raises(LookupError, match="Did you mean 'first'"):
        outcome.assert_waits("frist")


def test_a_large_cluster_is_cut_short_but_keeps_the_expected_node():
    cluster = Cluster()
    cluster.nodes(40)
    cluster.job("a", cpu=1)
    with pytest.raises(AssertionError, match=r"node-12 .*\n +node-40 .*\n +and 27 more$"):
        cluster.schedule().assert_placed("a", on="node-40")
