"""Who holds what a waiting job lacks."""

import pytest

import fumarole
from tests.explanation.asking import PLACING, SHARING, ask, explained, holders, notes, offers
from tests.explanation.scenes import GPU, stale
from tests.planning.moving import foreign, owner


def test_an_admitted_group_without_pods_holds_the_quota(cluster):
    cluster.node("n1", cpu=32)
    cluster.queue("ray", capability={"cpu": 8})
    cluster.add(stale("ray-done-pg", 7, "ray"))
    cluster.job("fresh", pods=2, cpu=2, queue="ray")

    found = explained(cluster.manifests, "fresh")

    assert (found.cause, holders(found)) == ("quota", [("default/ray-done-pg", "admitted", {"cpu": "7"})])
    assert "7 cpu is set aside for default/ray-done-pg" in found.summary
    first, second, *_ = offers(found)
    assert first.startswith("delete PodGroup default/ray-done-pg")
    assert second == "raise queue ray's capability for cpu from 8 to 11"


def test_no_more_stale_groups_are_deleted_than_need_be(cluster):
    cluster.node("n1", cpu=10)
    cluster.add(stale("small", 1), stale("large", 6), stale("medium", 4))
    cluster.job("fresh", cpu=8)

    found = explained(cluster.manifests, "fresh", plugins=["gang", "overcommit"])

    assert [job for job, *_ in holders(found)] == ["default/large", "default/medium", "default/small"]
    assert [change.name for change in found.remedies[0].changes] == ["default/large", "default/medium"]


def test_a_quota_is_held_by_the_jobs_within_it_most_first(cluster):
    cluster.node("n1", cpu=32)
    cluster.queue("team", capability={"cpu": 6})
    cluster.job("less", cpu=1, on="n1", queue="team")
    cluster.job("more", cpu=2, pods=2, on="n1", queue="team")
    cluster.job("elsewhere", cpu=9, on="n1")
    cluster.job("a", cpu=2, queue="team")

    found = explained(cluster.manifests, "a")

    assert found.cause == "quota"
    assert holders(found) == [("default/more", "running", {"cpu": "4"}), ("default/less", "running", {"cpu": "1"})]


@pytest.mark.parametrize("actions", [PLACING, "allocate"])
def test_nobody_holds_what_a_closed_queue_refuses(cluster, actions):
    cluster.node("n1")
    cluster.queue("team", state="Closed")
    cluster.job("old", cpu=2, on="n1", queue="team")
    cluster.job("a", cpu=1, queue="team")

    found = ask(cluster, "a", actions, SHARING, replays=0)

    assert (found.cause, found.holders) == ("quota", [])


def test_a_namespaces_quota_is_held_by_whatever_runs_in_it(cluster):
    cluster.node("n1", cpu=32)
    quota = {"spec": {"hard": {"cpu": 6}}, "status": {"hard": {"cpu": 6}, "used": {"cpu": 5}}}
    cluster.add({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "cap"}, **quota})
    cluster.job("old", cpu=2, on="n1")
    cluster.job("elsewhere", cpu=9, on="n1", namespace="other")
    cluster.add(foreign("web", "n1", 3))
    cluster.job("a", cpu=2)

    found = ask(cluster, "a", PLACING, ["gang", "resourcequota"], replays=0)

    assert found.cause == "quota"
    assert holders(found) == [("default/web", "foreign", {"cpu": "3"}), ("default/old", "running", {"cpu": "2"})]


def test_a_parents_limit_is_held_by_its_children_and_a_guarantee_does_not_help(cluster):
    cluster.node("n1", cpu=32)
    cluster.queue("dept", parent="root", capability={"cpu": 9}, deserved={"cpu": 9}, guarantee={"cpu": 9})
    for name in "abc":
        limits = {"capability": {"cpu": 5}, "deserved": {"cpu": 3}, "guarantee": {"cpu": 2}}
        cluster.queue(name, parent="dept", reclaimable=False, **limits)
    cluster.job("one", cpu=4, on="n1", queue="a")
    cluster.job("two", cpu=4, on="n1", queue="b")
    cluster.job("three", cpu=2, queue="c")

    found = explained(cluster.manifests, "three", plugins=["gang", {"name": "capacity", "enableHierarchy": True}])

    assert [job for job, *_ in holders(found)] == ["default/one", "default/two"]
    note = notes(found)["guarantee-unmet"]
    assert note.startswith("Queue c has none of its guarantee of 2 cpu.")
    assert note.endswith("held by a and b; no action reclaims; reclaimable is false on a and b.")


def test_another_schedulers_pods_are_named_by_their_owner(cluster):
    cluster.node("n1")
    web = owner("ReplicaSet", "web-6d4f8b7c9d")
    cluster.add(foreign("web-1", "n1", 3, web), foreign("web-2", "n1", 3, web), foreign("lone", "n1", 1))
    cluster.job("train", cpu=4)

    found = explained(cluster.manifests, "train")

    assert found.cause == "capacity"
    assert holders(found) == [("default/web", "foreign", {"cpu": "6"}), ("default/lone", "foreign", {"cpu": "1"})]
    assert found.summary == (
        "Job default/train waits because the only node that suits it has 1 cpu free, and it needs 4; "
        "another scheduler's pods hold 7 cpu (default/web and default/lone)."
    )


def test_a_node_says_who_is_on_it_and_why_it_takes_no_waiting_job(pools):
    full, other = (fumarole.explain(name, pools) for name in ("h100-1", "node/a100-2"))

    assert full.summary.startswith(
        f"Node h100-1 runs 1 pod and has 170 of 190 cpu, 32Gi of 32Gi memory and 7 of 8 {GPU}"
    )
    assert holders(full) == [("default/nb-1", "running", {GPU: "1", "cpu": "20", "pods": "1"})]
    assert full.waiting == {"default/big": f"lacks {GPU} (asks 8, free 7)"}
    assert other.waiting == {"default/big": "predicates: node selector pool=h100 does not match"}


def apart_from(app, key="kubernetes.io/hostname"):
    term = {"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": key}
    return {"spec": {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}}}


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [({"ports": [80]}, {"ports": [80]}), ({}, apart_from("web")), (apart_from("a"), {})],
    ids=["host-port", "its-anti-affinity", "their-anti-affinity"],
)
def test_room_that_a_pod_may_not_use_is_held_by_the_pod_that_it_clashes_with(cluster, theirs, ours):
    cluster.node("roomy")
    cluster.node("full")
    cluster.node("other-pool", taints=["other:NoSchedule"])
    cluster.job("web", on="roomy", labels={"app": "web"}, **theirs)
    cluster.job("far", on="other-pool", labels={"app": "web"}, **theirs)
    cluster.job("bystander", cpu=4, on="roomy")
    cluster.job("filler", cpu=8, on="full")
    cluster.job("a", cpu=1, labels={"app": "a"}, **ours)

    found = ask(cluster, "a", replays=0)

    assert holders(found) == [("default/web", "running", {"pods": "1"}), ("default/filler", "running", {"cpu": "8"})]
    assert found.summary.endswith("; default/web-0 is in its way.")


def test_a_pod_on_a_node_that_does_not_suit_may_close_a_whole_zone(cluster):
    cluster.node("n1", labels={"zone": "a"})
    cluster.node("other-pool", labels={"zone": "a"}, taints=["other:NoSchedule"])
    cluster.job("web", on="other-pool", labels={"app": "web"})
    cluster.job("bystander", cpu=4, on="n1")
    cluster.job("a", cpu=1, **apart_from("web", "zone"))

    assert holders(ask(cluster, "a", replays=0)) == [("default/web", "running", {"pods": "1"})]


@pytest.mark.parametrize(("address", "clashing"), [("10.0.0.1", ["first"]), ("0.0.0.0", ["first", "second"])])
def test_a_port_is_held_only_on_the_addresses_that_are_asked_for(cluster, address, clashing):
    def listening(address):
        return {"containers": [{"name": "main", "ports": [{"containerPort": 80, "hostPort": 80, "hostIP": address}]}]}

    cluster.node("n1")
    cluster.job("first", on="n1", spec=listening("10.0.0.1"))
    cluster.job("second", on="n1", spec=listening("10.0.0.2"))
    cluster.job("a", spec=listening(address))

    assert [one.job for one in ask(cluster, "a", replays=0).holders] == [f"default/{name}" for name in clashing]


def test_a_sibling_whose_placement_was_undone_holds_no_port(cluster):
    cluster.nodes(2)
    cluster.job("web", ports=[80], on="node-1")
    cluster.job("a", cpu=1, pods=2, ports=[80])

    found = ask(cluster, "a", replays=0)

    assert [one.holders for one in found.obstacles if one.code == "host-port"] == [["default/web-0"]]
