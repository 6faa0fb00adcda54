"""A queue's guarantee lowers what the others can have, even while it is idle."""

import pytest

from tests.explanation.asking import PLACING, ask, notes

CODE = "cap-lowered-by-guarantee"


@pytest.mark.parametrize("actions", [PLACING, "allocate"])
@pytest.mark.parametrize("plugin", ["proportion", "capacity"])
def test_the_queues_whose_guarantees_lower_a_cap_are_named(cluster, plugin, actions):
    cluster.node("n1", cpu=10)
    cluster.queue("small", guarantee={"cpu": 1}, deserved={"cpu": 1})
    cluster.queue("large", guarantee={"cpu": 5}, deserved={"cpu": 5})
    cluster.queue("other", guarantee={"memory": "1Gi"}, deserved={"memory": "1Gi"})
    cluster.job("a", cpu=6)

    assert notes(ask(cluster, "a", actions, ["gang", plugin], replays=0))[CODE] == (
        "Queue default can have 4 cpu, and not 10, because of what is guaranteed to large (5) and small (1). "
        "A guarantee counts even while it is not used."
    )


def test_in_a_tree_it_may_be_the_guarantee_of_a_parents_sibling(cluster):
    cluster.node("n1", cpu=32)
    for name, parent, limits in [
        ("org", "root", {"capability": {"cpu": 10}}),
        ("ours", "org", {}),
        ("team", "ours", {}),
        ("theirs", "org", {"guarantee": {"cpu": 6}}),
        ("cousin", "theirs", {"guarantee": {"cpu": 2}}),
    ]:
        cluster.queue(name, parent=parent, **limits)
    cluster.job("a", cpu=6, queue="team")

    found = ask(cluster, "a", PLACING, ["gang", {"name": "capacity", "enableHierarchy": True}], replays=0)

    assert "team can have 4 cpu, and not 10, because of what is guaranteed to theirs (6)." in notes(found)[CODE]


@pytest.mark.parametrize(("limits", "cpu"), [({"capability": {"cpu": 3}}, 4), ({"capability": {"cpu": 5}}, 6)])
def test_nothing_is_said_if_the_queue_would_refuse_the_job_anyway(cluster, limits, cpu):
    cluster.node("n1", cpu=10)
    cluster.queue("idle", guarantee={"cpu": 6}, deserved={"cpu": 6})
    cluster.queue("team", **limits)
    cluster.job("a", cpu=cpu, queue="team")

    found = ask(cluster, "a", PLACING, ["gang", "proportion"], replays=0)

    assert (found.cause, CODE in notes(found)) == ("quota", False)
