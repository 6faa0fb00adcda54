import pytest


@pytest.mark.parametrize(
    ("victim", "is_evicted"),
    [
        ({}, True),
        ({"namespace": "kube-system"}, False),
        ({"spec": {"priorityClassName": "system-node-critical"}}, False),
    ],
)
@pytest.mark.parametrize(("action", "queue"), [("preempt", "default"), ("reclaim", "other")])
def test_kubernetes_own_pods_are_spared(cluster, victim, is_evicted, action, queue):
    cluster.node("n", cpu=1)
    cluster.queue("other")
    cluster.job("old", cpu=1, queue=queue, on="n", **victim)
    cluster.job("new", cpu=1, priority=9)
    outcome = cluster.schedule(tiers=[["priority", "conformance"]], actions=f"allocate, {action}")
    assert bool(outcome.evicted) is is_evicted
