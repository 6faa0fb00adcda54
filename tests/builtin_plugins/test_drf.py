import pytest

from fumarole import InputError

HIERARCHICAL = {"name": "drf", "enableHierarchy": True}


def test_the_papers_example_gives_three_and_two(cluster):
    cluster.node("n", cpu=9, memory="18G")
    cluster.job("a", pods=9, cpu=1, memory="4G", min_available=1)
    cluster.job("b", pods=9, cpu=3, memory="1G", min_available=1)
    outcome = cluster.schedule(tiers=[["drf"]])
    assert (len(outcome.nodes_of("a")), len(outcome.nodes_of("b"))) == (3, 2)


def test_a_job_may_preempt_until_the_shares_are_equal(cluster):
    cluster.node("n", cpu=4)
    cluster.job("old", pods=4, cpu=1, min_available=1, on="n")
    cluster.job("new", pods=4, cpu=1, min_available=1)
    starving = {"name": "priority", "enablePreemptable": False}
    outcome = cluster.schedule(tiers=[[starving, "drf"]], actions="allocate, preempt", cycles=1)
    assert len([pod for pod in outcome.evicted if pod.startswith("old")]) == 2


def test_each_victim_counts_against_the_next(cluster):
    """The claimant would hold 3/4. Without one pod the old job still has as much, but not without three."""
    cluster.node("n", cpu=4)
    cluster.job("old", pods=4, cpu=1, min_available=1, on="n")
    cluster.job("new", cpu=3)
    starving = {"name": "priority", "enablePreemptable": False}
    cluster.schedule(tiers=[[starving, "drf"]], actions="allocate, preempt").assert_waits(
        "new", because="drf permitted"
    )


def tree(cluster, **paths):
    for name, (path, weights) in paths.items():
        cluster.queue(name, annotations={"volcano.sh/hierarchy": path, "volcano.sh/hierarchy-weights": weights})


def test_a_hierarchy_shares_level_by_level(cluster):
    cluster.node("n", cpu=12)
    tree(cluster, sci=("root/sci", "1/1"), dev=("root/eng/dev", "1/1/1"), prod=("root/eng/prod", "1/1/2"))
    for name in ("sci", "dev", "prod"):
        cluster.job(name, pods=12, cpu=1, min_available=1, queue=name)
    outcome = cluster.schedule(tiers=[[HIERARCHICAL]])
    assert len(outcome.nodes_of("sci")) < len(outcome.nodes_of("dev")) + len(outcome.nodes_of("prod")) + 2
    assert len(outcome.nodes_of("sci")) > len(outcome.nodes_of("prod")) > len(outcome.nodes_of("dev"))


def test_a_hierarchy_reclaims_only_while_the_claimant_stays_behind(cluster):
    cluster.node("n", cpu=5)
    tree(cluster, a=("root/a", "1/1"), b=("root/b", "1/1"))
    cluster.job("old", pods=5, cpu=1, min_available=1, queue="a", on="n")
    cluster.job("new", pods=5, cpu=1, min_available=1, queue="b")
    outcome = cluster.schedule(tiers=[["priority", HIERARCHICAL]], actions="allocate, reclaim", cycles=1)
    assert outcome.evicted == ["old-4", "old-3"]


def test_a_hierarchy_in_proportions_tier_is_refused_as_volcano_refuses_it(cluster):
    with pytest.raises(InputError, match="hierarchical drf and proportion in one tier"):
        cluster.schedule(tiers=[[HIERARCHICAL, "proportion"]])
    assert not cluster.schedule(tiers=[[HIERARCHICAL], ["proportion"]]).result.warnings
