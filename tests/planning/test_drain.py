import pytest

import fumarole
from tests.explanation.asking import PLACING, configuration
from tests.planning.moving import CONFIG, budget, carried_out, foreign, owned, owner, pods_in


@pytest.fixture
def pools(cluster):
    cluster.nodes(2, "old", labels={"pool": "old"})
    cluster.nodes(2, "new", labels={"pool": "new"})
    return cluster


def drain(objects, pattern="old-*", **options):
    found = fumarole.plan_drain(pattern, objects, CONFIG, **options)
    assert not {move.to for move in found.moves} & set(found.nodes)
    assert found.possible == (not found.stranded)
    carried_out(found, objects)
    return found


def reasons(found):
    return {one.pod.removeprefix("default/"): one.reason for one in found.stranded}


def test_each_pod_gets_a_node_elsewhere_and_daemons_go_with_theirs(pools):
    pools.job("a", cpu=6, on=["old-1", "old-2"])
    pools.add(foreign("agent", "old-1", 1, owner("DaemonSet", "agent")))
    pools.add(foreign("web-1", "old-2", 1, owner("ReplicaSet", "web")))

    found = drain(owned(pools))

    assert [move.pod for move in found.moves] == ["default/a-0", "default/a-1", "default/web-1"]
    assert (found.to_dict()["stranded"], found.breaks) == ([], [])


@pytest.mark.parametrize(
    ("patterns", "selector", "nodes"),
    [
        ("old-1", None, ["old-1"]),
        (["old-1", "new-?"], None, ["new-1", "new-2", "old-1"]),
        ((), "pool=old", ["old-1", "old-2"]),
        ((), "pool==old, kubernetes.io/hostname!=old-1", ["old-2"]),
        ("*-2", "pool in (old, other),!spot", ["old-2"]),
        ((), "pool notin (old),pool", ["new-1", "new-2"]),
    ],
)
def test_nodes_are_named_by_patterns_and_labels(pools, patterns, selector, nodes):
    assert drain(owned(pools), patterns, selector=selector).nodes == nodes


@pytest.mark.parametrize(
    ("patterns", "selector", "message"),
    [
        ((), None, "no nodes are named"),
        ("old-3", None, "no node matches 'old-3'. Did you mean 'old-"),
        ("old", None, "write -l pool=old"),
        ((), "pool=odl", "They have pool=new and pool=old"),
        ((), "pol=old", "Did you mean 'pool'"),
        ((), "pool:old", "'pool:old' is not a label selector"),
        ((), "", "'' is not a label selector"),
    ],
)
def test_what_names_no_node_gets_advice(pools, patterns, selector, message):
    with pytest.raises(fumarole.InputError, match=message):
        drain(owned(pools), patterns, selector=selector)


def test_a_pod_that_cannot_move_says_why(pools):
    pools.job("bare", cpu=1, on="old-1")
    pools.job("tied", cpu=1, on="old-1", spec={"nodeSelector": {"pool": "old"}})
    pools.job("large", cpu=8, on="old-2")
    pools.job("other", cpu=1, on=["new-1", "new-2"])

    assert reasons(drain(owned(pools, bare=["bare"]))) == {
        "bare-0": "it has no controller, so nothing would recreate it",
        "tied-0": "no other node suits it: 2 refused by predicates (node selector pool=old does not match)",
        "large-0": "0/4 nodes fit: 2 lack cpu (asks 8, most free 7), "
        "2 refused by plan drain (the node is being drained)",
    }


def test_a_gang_moves_only_if_it_keeps_its_minimum_and_a_service_as_far_as_it_can(cluster):
    cluster.nodes(2, "old", cpu=8, gpu=2)
    cluster.node("new", cpu=8, gpu=1)
    cluster.job("gang", gpu=1, on=["old-1", "old-2"])
    cluster.job("service", cpu=5, on=["old-1", "old-2"], min_available=1)

    found = drain(owned(cluster))

    assert [move.pod for move in found.moves] == ["default/service-0"]
    assert reasons(found).keys() == {"gang-0", "gang-1", "service-1"}


def test_a_gang_stays_with_a_pod_that_cannot_move(pools):
    roles = {"head": {"on": "old-1", "spec": {"nodeSelector": {"pool": "old"}}}, "worker": {"on": "old-2"}}
    pools.job("gang", cpu=1, roles=roles)

    assert reasons(drain(owned(pools)))["gang-worker-0"] == "its gang needs default/gang-head-0, which cannot move"


def test_a_gang_that_is_partly_elsewhere_is_named(pools):
    pools.job("gang", cpu=1, on=["old-1", "new-1"])

    found = drain(owned(pools))

    assert (len(found.moves), found.breaks) == (1, ["default/gang"])


@pytest.mark.parametrize(("allowed", "moved"), [(0, 0), (1, 1), (3, 3)])
def test_no_more_pods_move_than_their_budget_allows(pools, allowed, moved):
    pools.job("web", cpu=1, pods=3, on="old-1", min_available=1, labels={"app": "web"})

    found = drain([*owned(pools), budget("web", {"app": "web"}, maxUnavailable=allowed)])

    assert (len(found.moves), len(found.stranded)) == (moved, 3 - moved)
    assert all("PodDisruptionBudget default/web" in one.reason for one in found.stranded)


@pytest.mark.parametrize(
    ("kind", "waiting", "spec", "status", "moved"),
    [
        ("StatefulSet", 0, {"maxUnavailable": 1}, {}, 0),
        ("StatefulSet", 0, {"maxUnavailable": 2}, {}, 1),
        ("StatefulSet", 0, {"minAvailable": "75%"}, {}, 0),
        ("StatefulSet", 1, {"maxUnavailable": 2}, {}, 0),
        ("ReplicaSet", 0, {"maxUnavailable": 2}, {}, 1),
        ("ReplicaSet", 1, {"maxUnavailable": 2}, {}, 1),
        ("ReplicaSet", 0, {"maxUnavailable": 1}, {"disruptionsAllowed": 1}, 1),
    ],
)
def test_a_terminating_pod_is_unavailable_to_its_budget_but_only_once(pools, kind, waiting, spec, status, moved):
    pools.job("web", cpu=1, pods=4 + waiting, on="old-1", min_available=1, labels={"app": "web"})
    objects = [*owned(pools, kind=kind), budget("web", {"app": "web"}, **spec) | {"status": status}]
    pods = pods_in(objects)
    pods["default/web-3"]["metadata"]["deletionTimestamp"] = "2025-01-01T00:00:00Z"
    if waiting:
        pods["default/web-4"]["status"] = {"phase": "Pending"}
        del pods["default/web-4"]["spec"]["nodeName"]

    assert len(fumarole.plan_drain("old-1", objects, CONFIG).moves) == moved


def test_pods_are_packed_where_the_schedulers_own_choices_would_leave_one_over(pools):
    pools.job("small", cpu=4, pods=2, on="old-1", min_available=1)
    pools.job("large", cpu=8, on="old-2")

    assert drain(owned(pools)).possible


def test_pods_that_wait_do_not_take_the_room(pools):
    pools.job("a", cpu=8, on=["old-1", "old-2"])
    pools.job("urgent", cpu=8, priority=100, spec={"nodeSelector": {"pool": "new"}})

    assert fumarole.plan_drain("old-*", owned(pools), CONFIG).possible


def test_draining_every_node_strands_every_pod(pools):
    pools.job("a", cpu=1, on="old-1")

    assert reasons(drain(owned(pools), "*")) == {"a-0": "there is no other node"}


@pytest.mark.parametrize("plugin", ["proportion", "capacity", "nodegroup"])
def test_no_rule_of_queues_holds_for_the_pods_of_another_scheduler(cluster, plugin):
    cluster.node("old")
    cluster.node("new", labels={"volcano.sh/nodegroup-name": "batch"})
    cluster.queue("all", guarantee={"cpu": 16}, deserved={"cpu": 16})
    cluster.add(foreign("web-1", "old", 1, owner("ReplicaSet", "web")))

    found = fumarole.plan_drain("old", cluster.manifests, configuration(PLACING, ["predicates", plugin]))

    assert [(move.pod, move.to) for move in found.moves] == [("default/web-1", "new")]


def test_they_are_packed_along_with_the_others(pools):
    pools.job("small", cpu=4, pods=2, on="old-1", min_available=1)
    pools.add(foreign("large", "old-2", 8, owner("ReplicaSet", "large")))
    pools.add(foreign("tied", "old-2", 0, owner("ReplicaSet", "tied"), nodeSelector={"pool": "old"}))

    assert reasons(drain(owned(pools))).keys() == {"tied"}


@pytest.mark.parametrize(("policy", "possible"), [("Ignore", False), ("Honor", True)])
def test_a_drained_node_still_counts_in_a_spread(cluster, policy, possible):
    spread = {"maxSkew": 1, "topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "DoNotSchedule"}
    spread |= {"labelSelector": {"matchLabels": {"app": "web"}}, "nodeTaintsPolicy": policy}
    spec = {"topologySpreadConstraints": [spread]}
    cluster.job("web", cpu=1, on=cluster.nodes(3), min_available=1, labels={"app": "web"}, spec=spec)

    assert fumarole.plan_drain("node-1", owned(cluster), CONFIG).possible is possible


def test_and_towards_what_the_guarantees_leave_to_other_queues(pools):
    pools.queue("idle", guarantee={"cpu": 16})
    pools.job("a", cpu=8, on="old-1")

    assert drain(owned(pools)).possible


def test_a_stranded_pod_still_keeps_others_out_of_its_zone(pools):
    term = {"labelSelector": {"matchLabels": {"app": "db"}}, "topologyKey": "pool"}
    spec = {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}}
    pools.job("a", cpu=1, on="old-1", spec=spec)
    pools.job("db", cpu=1, on="new-1", labels={"app": "db"})

    found = drain(owned(pools, bare=["db"]), ["old-*", "new-1"])

    assert "anti-affinity" in reasons(found)["a-0"]


def test_no_pod_goes_back_although_it_tolerates_the_cordon(pools):
    pools.job("a", cpu=1, on="old-1", spec={"tolerations": [{"operator": "Exists"}]})
    pools.job("busy", cpu=4, on=["new-1", "new-2"])

    assert drain(owned(pools)).possible


def test_a_gang_below_its_minimum_restarts_with_its_waiting_pods(pools):
    pools.job("gang", cpu=1, roles={"placed": {"on": "old-1"}, "waiting": {}})

    assert fumarole.plan_drain("old-*", owned(pools), CONFIG).possible


@pytest.mark.parametrize(("hard", "possible"), [(4, True), (3, False)])
def test_a_pod_stays_that_its_quota_would_not_let_be_created_again(pools, hard, possible):
    pools.job("a", cpu=2, on=["old-1", "new-1"], min_available=1)
    spec = {"hard": {"requests.cpu": hard}}
    quota = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "team"}, "spec": spec}

    found = drain([*owned(pools), quota])

    assert found.possible is possible
    assert all("ResourceQuota default/team" in one.reason for one in found.stranded)
