import pytest

from fumarole import InputError
from fumarole_nodeorder.arguments import SCORERS
from tests.scores import half_used_node, scores

ZONE = "topology.kubernetes.io/zone"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
WEB = {"matchLabels": {"app": "web"}}


def only(cluster, scorer):
    return list(scores(cluster, "nodeorder", {f"{name}.weight": int(name == scorer) for name in SCORERS}).values())


@pytest.mark.parametrize(
    ("scorer", "gpus", "score"),
    [("leastrequested", 0, 43), ("mostrequested", 0, 56), ("balancedresource", 0, 81), ("balancedresource", 1, 78)],
)
def test_usage_scores_round_down_at_each_step(cluster, scorer, gpus, score):
    assert only(half_used_node(cluster, gpu=gpus), scorer) == [score]


def test_a_container_without_requests_counts_100m_and_200mi_but_is_not_balanced(cluster):
    cluster.node("n", cpu=1, memory="1000Mi")
    cluster.job("new")
    assert (only(cluster, "mostrequested"), only(cluster, "balancedresource")) == ([15], [0])


def test_a_resource_that_a_node_lacks_is_left_out(cluster):
    cluster.node("n", cpu=4, memory=0)
    cluster.job("new", cpu=1)
    assert (only(cluster, "leastrequested"), only(cluster, "balancedresource")) == ([75], [100])


@pytest.mark.parametrize(("mebibytes", "score"), [(500, 23), (10, 0), (5000, 100)])
def test_an_image_counts_by_its_size_and_by_how_many_nodes_hold_it(cluster, mebibytes, score):
    cluster.nodes(2, "holds", status={"images": [{"names": ["model:latest"], "sizeBytes": mebibytes * 2**20}]})
    cluster.nodes(2, "lacks")
    cluster.job("new", spec={"containers": [{"name": "c", "image": "model"}]})
    assert only(cluster, "imagelocality") == [score, score, 0, 0]


def test_preferred_node_affinity_is_scaled_to_the_best_node(cluster):
    for zone in "abc":
        cluster.node(zone, labels={ZONE: zone})
    terms = [
        {"weight": weight, "preference": {"matchExpressions": [{"key": ZONE, "operator": "In", "values": [zone]}]}}
        for zone, weight in (("a", 30), ("b", 80))
    ]
    cluster.job("new", cpu=1, spec={"affinity": {"nodeAffinity": {PREFERRED: terms}}})
    assert only(cluster, "nodeaffinity") == [37, 100, 0]


def test_each_untolerated_soft_taint_costs(cluster):
    for count in (0, 1, 3):
        cluster.node(f"n{count}", taints=[f"t{number}:PreferNoSchedule" for number in range(count)])
    cluster.job("new", cpu=1)
    assert only(cluster, "tainttoleration") == [100, 67, 0]


def test_pod_affinity_counts_the_pods_own_terms_and_its_neighbours(cluster):
    def prefers(kind, weight, selector):
        term = {"weight": weight, "podAffinityTerm": {"labelSelector": selector, "topologyKey": ZONE}}
        return {"affinity": {kind: {PREFERRED: [term]}}}

    for zone in "abc":
        cluster.node(zone, labels={ZONE: zone})
    cluster.job("shy", on="a", spec=prefers("podAntiAffinity", 50, WEB))
    cluster.job("cache", on="c", labels={"app": "cache"})
    cluster.job("new", labels={"app": "web"}, spec=prefers("podAffinity", 100, {"matchLabels": {"app": "cache"}}))
    assert only(cluster, "podaffinity") == [0, 33, 100]


@pytest.fixture
def three_and_one(cluster):
    for zone in "ab":
        cluster.node(zone, labels={ZONE: zone})
    cluster.job("old", pods=4, labels={"app": "web"}, on=list("aaab"))
    return cluster


def test_soft_spread_prefers_the_emptier_domain(three_and_one):
    constraint = {"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "ScheduleAnyway", "labelSelector": WEB}
    three_and_one.node("unlabelled")
    three_and_one.job("new", labels={"app": "web"}, spec={"topologySpreadConstraints": [constraint]})
    assert only(three_and_one, "podtopologyspread") == [25, 100, 0]


def test_a_service_spreads_its_pods_by_default(three_and_one):
    three_and_one.job("new", labels={"app": "web"})
    assert only(three_and_one, "podtopologyspread") == [0, 0]
    three_and_one.add(
        {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}, "spec": {"selector": {"app": "web"}}}
    )
    assert only(three_and_one, "podtopologyspread") == [64, 100]


@pytest.mark.parametrize(
    ("arguments", "score"),
    [
        ({}, 43 + 81 + 300),
        ({"nodeorder.weight": 10}, 10 * (43 + 81)),
        ({"nodeorder.leastrequested.weight": 2}, 2 * 43 + 81),
        ({"nodeorder.mostrequested.weight": 2}, 43 + 81),
        ({"nodeorder.mostrequested.enable": True, "nodeorder.leastrequested.enable": False}, 56 + 81),
        ({"nodeorder.balancedresource.enable": False, "tainttoleration.weight": 1}, 43 + 100),
    ],
)
def test_any_of_the_guides_arguments_selects_the_guides_scorers_and_defaults(cluster, arguments, score):
    assert scores(half_used_node(cluster), "nodeorder", arguments) == {"n": score}


def test_naming_one_scorer_both_ways_is_an_error(cluster):
    with pytest.raises(InputError, match="leastrequested is set both as"):
        cluster.schedule("nodeorder", arguments={"leastrequested.weight": 1, "nodeorder.leastrequested.enable": True})
