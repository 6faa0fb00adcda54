import pytest


def deserved(cluster):
    queues = cluster.schedule(tiers=[["proportion"]], cycles=1).result.queues
    return [queue.deserved["cpu"] for queue in queues if queue.deserved is not None]


def three_queues(cluster, requests, **first):
    cluster.node("n", cpu=12)
    for name, pods in zip("abc", requests, strict=True):
        cluster.queue(name, **(first if name == "a" else {}))
        cluster.job(name, pods=pods, cpu=1, min_available=1, queue=name)
    return cluster


@pytest.mark.parametrize(
    ("requests", "first", "shares"),
    [
        ((10, 10, 10), {"weight": 2}, [6, 3, 3]),
        ((3, 10, 10), {"weight": 2}, [3, 4.5, 4.5]),
        ((10, 10, 10), {"capability": {"cpu": 2}}, [2, 5, 5]),
        ((10, 10, 10), {"capability": {"cpu": 0}}, [4, 4, 4]),
        ((1, 10, 10), {"guarantee": {"cpu": 4}, "deserved": {"cpu": 4}}, [4, 4, 4]),
    ],
)
def test_what_a_queue_cannot_use_goes_to_the_others(cluster, requests, first, shares):
    assert deserved(three_queues(cluster, requests, **first)) == pytest.approx(shares, abs=0.001)


def test_each_pod_of_a_gang_counts_with_its_own_request(cluster):
    cluster.node("n", cpu=12)
    cluster.job("a", roles={"ps": {"pods": 1, "cpu": 1}, "worker": {"pods": 2, "cpu": 3}})
    assert deserved(cluster) == [7]


def test_a_guarantee_is_deserved_even_if_no_pod_asks_for_its_resource(cluster):
    cluster.node("n", cpu=12, gpu=8)
    cluster.queue("a", guarantee={"nvidia.com/gpu": 2}, deserved={"nvidia.com/gpu": 2})
    cluster.job("a", cpu=1, queue="a")
    queues = cluster.schedule(tiers=[["proportion"]], cycles=1).result.queues
    assert [queue.deserved["nvidia.com/gpu"] for queue in queues if queue.deserved is not None] == [2]


def test_weights_are_divided_first_which_can_cost_a_queue_its_last_pod(cluster):
    cluster.node("n", cpu=90)
    for name, weight in (("a", 7), ("b", 3)):
        cluster.queue(name, weight=weight)
        cluster.job(name, pods=90, cpu=1, min_available=1, queue=name)
    outcome = cluster.schedule(tiers=[["proportion"]])
    assert (len(outcome.nodes_of("a")), len(outcome.nodes_of("b"))) == (62, 27)
    outcome.assert_waits("a-62", because="cpu 1 asked + 62 held is more than the 62.999 that queue a deserves")


def test_a_queue_of_higher_priority_is_served_first_and_then_the_one_furthest_from_its_share(cluster):
    three_queues(cluster, (2, 2, 2), priority=1)
    assert list(cluster.schedule().placements) == ["a-0", "a-1", "b-0", "c-0", "b-1", "c-1"]


def test_a_closed_queue_admits_nothing(cluster):
    cluster.strict = False
    three_queues(cluster, (1, 1, 1), state="Closed")
    cluster.schedule().assert_waits("a", because="queue a is Closed")


@pytest.mark.parametrize(("minimum", "phase"), [(1, "Inqueue"), (4, "Pending")])
def test_what_a_job_holds_beyond_its_minimum_does_not_keep_others_out(cluster, minimum, phase):
    cluster.node("n", cpu=4)
    cluster.job("old", pods=4, cpu=1, min_available=minimum, on="n")
    cluster.job("new", cpu=2)
    assert cluster.schedule(tiers=[["proportion"]]).job("new").phase == phase


def test_admitted_jobs_reserve_their_minimum(cluster):
    cluster.node("n", cpu=4)
    cluster.job("first", cpu=3)
    cluster.job("second", cpu=2)
    cluster.schedule(tiers=[["proportion"]], actions="enqueue").assert_waits("second", because="2 needed + 3 admitted")
