import pytest


def test_higher_priorities_go_first_among_jobs_and_within_one(cluster):
    cluster.node("n")
    cluster.job("low", cpu=1, priority=1)
    roles = {"a": {}, "b": {"annotations": {"volcano.sh/task-priority": "99"}}}
    cluster.job("high", cpu=1, priority=9, roles=roles)
    assert list(cluster.schedule(tiers=[["priority"]]).placements) == ["high-b-0", "high-a-0", "low-0"]


@pytest.mark.parametrize(("priority", "evicted"), [(6, ["old-0"]), (5, [])])
def test_only_a_strictly_higher_priority_preempts(cluster, priority, evicted):
    cluster.node("n", cpu=1)
    cluster.job("old", cpu=1, priority=5, on="n")
    cluster.job("new", cpu=1, priority=priority)
    assert cluster.schedule(tiers=[["priority"]], actions="allocate, preempt").evicted == evicted
