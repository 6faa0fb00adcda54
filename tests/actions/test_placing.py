"""enqueue, allocate and backfill. The recorded cases hold many more."""


def test_a_refused_job_does_not_block_those_behind_it(cluster):
    cluster.node("n", cpu=4)
    cluster.job("large", cpu=5)
    cluster.job("small", cpu=1)
    outcome = cluster.schedule()
    assert (outcome.job("large").phase, outcome.started) == ("Pending", ["small"])


def test_a_job_without_min_resources_is_admitted_unasked(cluster):
    cluster.node("n", cpu=4)
    cluster.job("large", cpu=5, group_spec={"minResources": None})
    assert cluster.schedule().job("large").phase == "Inqueue"


def test_without_enqueue_allocate_admits_every_job(cluster):
    cluster.node("n", cpu=4)
    cluster.job("large", cpu=5)
    assert cluster.schedule(actions="allocate").job("large").phase == "Inqueue"


def test_a_gang_gets_its_minimum_in_one_turn_and_then_one_pod_a_turn(cluster):
    cluster.node("n")
    cluster.job("a", pods=3, cpu=1, min_available=2)
    cluster.job("b", pods=3, cpu=1, min_available=2)
    assert list(cluster.schedule().placements) == ["a-0", "a-1", "b-0", "b-1", "a-2", "b-2"]


def test_a_gang_that_waits_for_terminating_pods_keeps_its_room(cluster):
    cluster.node("n", cpu=2)
    cluster.job("leaving", cpu=1, on="n", terminating=True)
    cluster.job("gang", pods=2, cpu=1)
    cluster.job("later", cpu=1)
    first_cycle = cluster.schedule(tiers=[["gang"]], cycles=1)
    assert (first_cycle.placements, first_cycle.pipelined) == ({}, {"gang-1": "n"})
    assert cluster.schedule(tiers=[["gang"]]).started == ["gang"]


def test_a_gang_needs_each_roles_minimum(cluster):
    cluster.node("n", cpu=4)
    roles = {"ps": {"cpu": 5}, "worker": {"cpu": 1, "pods": 3}}
    cluster.job("a", roles=roles, min_available=2, group_spec={"minTaskMember": {"ps": 1, "worker": 1}})
    assert cluster.schedule(tiers=[["gang"]]).placements == {}


def test_backfill_binds_no_more_pods_than_a_node_may_run_even_without_predicates(cluster):
    cluster.node("n", resources={"pods": 2})
    cluster.job("a", pods=3, min_available=1)
    outcome = cluster.schedule(tiers=[["gang"]])
    assert list(outcome.placements) == ["a-0", "a-1"]
    outcome.assert_waits("a-2", because="node n has no room for another pod")
