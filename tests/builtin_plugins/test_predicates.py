import pytest

from tests.scores import scores, verdicts

ZONE, HOST = "topology.kubernetes.io/zone", "kubernetes.io/hostname"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
WEB = {"matchLabels": {"app": "web"}}


def feasible(cluster, arguments=None):
    return "".join(scores(cluster, "predicates", arguments))


def affinity(kind, key=ZONE, **term):
    return {"affinity": {kind: {REQUIRED: [{"labelSelector": WEB, "topologyKey": key, **term}]}}}


def spread(**more):
    constraint = {"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": WEB}
    return {"topologySpreadConstraints": [constraint | more]}


@pytest.fixture
def zones(cluster):
    """a and b share a zone, c has its own, and d has none."""
    for name, zone in zip("abc", "112", strict=True):
        cluster.node(name, labels={ZONE: zone})
    cluster.node("d")
    return cluster


@pytest.mark.parametrize(
    ("tolerations", "nodes"),
    [
        ([], "c"),
        ([{"key": "gpu", "value": "true"}], "ac"),
        ([{"key": "gpu", "value": "false"}], "c"),
        ([{"key": "gpu", "operator": "Exists", "effect": "NoExecute"}], "c"),
        ([{"operator": "Exists"}], "abc"),
    ],
)
def test_taints_and_cordons_repel_unless_tolerated(cluster, tolerations, nodes):
    cluster.node("a", taints=["gpu=true:NoSchedule"])
    cluster.node("b", spec={"unschedulable": True})
    cluster.node("c", taints=["soft:PreferNoSchedule"])
    cluster.job("new", spec={"tolerations": tolerations})
    assert feasible(cluster) == nodes


@pytest.mark.parametrize(
    ("terms", "nodes"),
    [
        ([{"matchExpressions": [{"key": ZONE, "operator": "NotIn", "values": ["1"]}]}], "cd"),
        ([{"matchExpressions": [{"key": ZONE, "operator": "Gt", "values": ["1"]}]}], "c"),
        ([{"matchFields": [{"key": "metadata.name", "operator": "In", "values": [name]}]} for name in "ad"], "ad"),
        ([{}], ""),
    ],
)
def test_one_term_of_a_node_affinity_must_match(zones, terms, nodes):
    zones.job("new", spec={"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}}})
    assert feasible(zones) == nodes


def test_a_check_can_be_switched_off(zones):
    zones.job("new", spec={"nodeSelector": {ZONE: "2"}})
    assert (feasible(zones), feasible(zones, {"predicate.NodeAffinityEnable": False})) == ("c", "abcd")


def test_a_host_port_is_taken_once_on_each_node(cluster):
    cluster.nodes(2)
    cluster.job("web", pods=3, cpu=1, ports=[80], min_available=1)
    outcome = cluster.schedule(tiers=[["predicates"]])
    assert outcome.placements == {"web-0": "node-1", "web-1": "node-2"}
    outcome.assert_waits("web-2", because="host port 80/TCP is taken")


def test_a_node_runs_no_more_pods_than_it_may(cluster):
    cluster.node("a", resources={"pods": 1})
    cluster.node("b", resources={"pods": 2})
    cluster.job("old", pods=2, on=["a", "b"])
    cluster.job("new")
    assert feasible(cluster) == "b"


@pytest.mark.parametrize(
    ("old", "new", "nodes"),
    [
        ({}, {"spec": affinity("podAffinity")}, "ab"),
        ({}, {"spec": affinity("podAntiAffinity")}, "cd"),
        ({"spec": affinity("podAntiAffinity")}, {"labels": {"app": "web"}}, "cd"),
        ({"namespace": "other"}, {"spec": affinity("podAffinity")}, ""),
        ({"namespace": "other"}, {"spec": affinity("podAffinity", namespaces=["other"])}, "ab"),
        ({"namespace": "other"}, {"spec": affinity("podAffinity", namespaceSelector={})}, "ab"),
        ({"namespace": "other"}, {"spec": affinity("podAffinity"), "labels": {"app": "web"}}, "abc"),
        ({}, {"spec": spread(), "labels": {"app": "web"}}, "c"),
        ({}, {"spec": spread()}, "abc"),
        ({}, {"spec": spread(maxSkew=2), "labels": {"app": "web"}}, "abc"),
        ({"terminating": True}, {"spec": spread(), "labels": {"app": "web"}}, "abc"),
        ({}, {"spec": spread() | {"nodeSelector": {ZONE: "1"}}, "labels": {"app": "web"}}, "ab"),
        ({}, {"spec": spread(minDomains=2) | {"nodeSelector": {ZONE: "1"}}, "labels": {"app": "web"}}, ""),
    ],
)
def test_affinity_and_spread_look_at_the_whole_domain(zones, old, new, nodes):
    zones.job("old", labels={"app": "web"}, on="a", **old)
    zones.job("new", **new)
    assert feasible(zones) == nodes


def test_counts_follow_placements_and_their_undoing(zones):
    zones.job("too-large", pods=5, cpu=1, labels={"app": "web"}, spec=affinity("podAntiAffinity", HOST))
    zones.job("web", pods=4, cpu=1, labels={"app": "web"}, spec=spread())
    assert list(zones.schedule(tiers=[["gang", "predicates"]], cycles=1).placements.values()) == list("acac")


@pytest.mark.parametrize("count", [3, 40])
def test_each_node_is_refused_for_its_own_first_taint_however_many_kinds_there_are(cluster, count):
    for at in range(count):
        cluster.node(f"n{at}", taints=["shared:NoSchedule", f"own{at}:NoExecute", "last:NoSchedule"])
    cluster.job("new", cpu=1, spec={"tolerations": [{"key": key, "operator": "Exists"} for key in ("shared", "own1")]})
    refused = {one.node: one.reason for one in verdicts(cluster, "predicates")}
    expected = {f"n{at}": f"taint own{at}:NoExecute is not tolerated" for at in range(count)}
    assert refused == expected | {"n1": "taint last:NoSchedule is not tolerated"}


def listening(ip="0.0.0.0", protocol="TCP"):
    port = {"containerPort": 80, "hostPort": 80, "hostIP": ip, "protocol": protocol}
    return {"containers": [{"name": "main", "ports": [port], "resources": {"requests": {"cpu": 1}}}]}


@pytest.mark.parametrize(
    ("wanted", "nodes"),
    [
        (listening(), "cd"),
        (listening("10.0.0.1"), "cd"),
        (listening("10.0.0.2"), "bcd"),
        (listening(protocol="UDP"), "abd"),
    ],
)
def test_host_ports_clash_only_on_the_same_protocol_and_address(zones, wanted, nodes):
    for node, held in zip("abc", (listening(), listening("10.0.0.1"), listening(protocol="UDP")), strict=True):
        zones.job(f"on-{node}", on=node, spec=held)
    zones.job("new", spec=wanted)
    assert feasible(zones) == nodes


def test_a_gang_that_fails_gives_its_host_ports_back(cluster):
    cluster.nodes(2)
    cluster.job("gang", pods=3, cpu=1, ports=[80])
    cluster.job("pair", pods=2, cpu=2, ports=[80])
    assert cluster.schedule(cycles=1).placements == {"pair-0": "node-1", "pair-1": "node-2"}


def test_pods_that_spread_together_each_count_only_on_the_nodes_that_they_may_use(cluster):
    for name, zone, disk in (("a", "1", "ssd"), ("b", "1", "hdd"), ("c", "2", "ssd"), ("d", "2", "hdd")):
        cluster.node(name, labels={ZONE: zone, "disk": disk})
    cluster.job("old", on=["a", "d"], cpu=1, labels={"app": "web"})
    for disk in ("ssd", "hdd"):
        cluster.job(disk, cpu=1, labels={"app": "web"}, spec=spread() | {"nodeSelector": {"disk": disk}})
    assert cluster.schedule(tiers=[["predicates"]]).placements == {"ssd-0": "c", "hdd-0": "b"}


def test_a_node_that_lacks_one_key_to_spread_over_counts_for_no_other(cluster):
    cluster.node("a", labels={ZONE: "1", "rack": "1"})
    cluster.node("b", labels={ZONE: "2"})
    cluster.job("old", on="a", labels={"app": "web"})
    both = [*spread()["topologySpreadConstraints"], *spread(topologyKey="rack")["topologySpreadConstraints"]]
    cluster.job("new", cpu=1, labels={"app": "web"}, spec={"topologySpreadConstraints": both})
    assert feasible(cluster) == "a"


def test_a_few_pods_keep_apart_among_very_many_nodes(cluster):
    names = [f"n{at:03}" for at in range(600)]
    for name in names:
        cluster.node(name, labels={HOST: name})
    cluster.job("web", pods=5, cpu=1, labels={"app": "web"}, spec=affinity("podAntiAffinity", HOST))
    assert cluster.schedule(tiers=[["predicates"]]).nodes_of("web") == names[:5]
