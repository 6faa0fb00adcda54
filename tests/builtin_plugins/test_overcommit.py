import pytest


@pytest.mark.parametrize(("factor", "cpus", "phase"), [(1.2, 3, "Inqueue"), (1.2, 4, "Pending"), (2, 4, "Inqueue")])
def test_what_is_used_and_admitted_stays_within_a_multiple_of_the_cluster(cluster, factor, cpus, phase):
    cluster.node("n", cpu=10)
    cluster.job("running", cpu=4, on="n")
    cluster.job("admitted", cpu=5)
    cluster.job("new", cpu=cpus)
    overcommit = {"name": "overcommit", "arguments": {"overcommit-factor": factor}}
    assert cluster.schedule(tiers=[[overcommit]], actions="enqueue").job("new").phase == phase
