import pytest

from tests.scores import GPU, half_used_node, scores

PLUGIN = "resource-strategy-fit"
TYPE, WEIGHTS = "volcano.sh/resource-strategy-scoring-type", "volcano.sh/resource-strategy-weight"
PACK_GPUS = {"resources": {"cpu": {}, "memory": {}, GPU: {"type": "MostAllocated", "weight": 2}}}


def test_by_default_cpu_and_memory_are_spread(cluster):
    assert scores(half_used_node(cluster), PLUGIN) == {"n": 437.5}


@pytest.mark.parametrize(
    ("annotations", "score"),
    [
        ({}, (0.625 + 0.25 + 2 * 0.25) / 4),
        ({TYPE: "MostAllocated", WEIGHTS: f'{{"{GPU}": 5, "cpu": 1}}'}, (5 * 0.25 + 0.375) / 6),
        ({TYPE: "MostAllocated"}, (0.375 + 0.75 + 2 * 0.25) / 4),
        ({WEIGHTS: f'{{"{GPU}": 5, "cpu": 1}}'}, (5 * 0.25 + 0.625) / 6),
    ],
    ids=["neither", "both", "the type alone keeps the weights", "the weights alone keep the types"],
)
def test_a_pods_annotations_override_the_configuration(cluster, annotations, score):
    half_used_node(cluster, gpu=1, annotations=annotations)
    assert scores(cluster, PLUGIN, PACK_GPUS) == {"n": pytest.approx(1000 * score)}


@pytest.mark.parametrize("annotations", [{TYPE: "Fullest"}, {WEIGHTS: "{cpu: 1}"}, {WEIGHTS: '{"cpu": 1.5}'}])
def test_a_malformed_annotation_is_a_warning_and_the_configuration_holds(cluster, annotations):
    assert scores(half_used_node(cluster, annotations=annotations), PLUGIN) == {"n": 437.5}
    (warning,) = cluster.schedule(PLUGIN).result.warnings
    assert warning.startswith(f"pod default/new-0: {next(iter(annotations))} is")


@pytest.mark.parametrize(
    ("keys", "score"),
    [
        (["nvidia.com/*"], 250),
        ([f"{GPU}/*"], 250),
        (["nvidia.com/g/*"], 0),
        (["nvidia*gpu-a100"], 0),
        ([f"{GPU}*", "nvidia.com/*"], 250),
        ([f"{GPU}-a100", f"{GPU}-a100*"], 250),
    ],
)
def test_an_exact_name_wins_and_then_the_longest_wildcard(cluster, keys, score):
    cluster.node("n", resources={f"{GPU}-a100": 4})
    cluster.job("new", resources={f"{GPU}-a100": 1})
    resources = {key: {"type": "LeastAllocated" if at else "MostAllocated"} for at, key in enumerate(keys)}
    assert scores(cluster, PLUGIN, {"resources": resources}) == {"n": score}


def test_sra_steers_ordinary_pods_away_from_scarce_resources(cluster):
    cluster.node("plain")
    cluster.node("t4", resources={"x.io/t4": 1})
    cluster.node("a10", resources={"x.io/a10": 1})
    cluster.job("new", cpu=1)
    sra = {"enable": True, "resources": "x.io/t4, x.io/a10", "weight": 2, "resourceWeight": {"x.io/a10": 3}}
    assert scores(cluster, PLUGIN, {"resourceStrategyFitWeight": 0, "sra": sra}) == {"plain": 200, "t4": 150, "a10": 50}


@pytest.mark.parametrize(
    ("asks", "fits"),
    [
        ({"cpu": 2}, True),
        ({"cpu": 3}, False),
        ({"memory": "4G"}, True),
        ({"memory": "4Gi"}, False),
        ({"cpu": 9, "gpu": 1}, True),
    ],
)
def test_proportional_keeps_cpu_and_memory_for_idle_gpus(cluster, asks, fits):
    cluster.node("n", cpu=10, memory="20G", gpu=2)
    cluster.job("new", **asks)
    proportional = {"enable": True, "resources": GPU, "resourceProportion": {f"{GPU}.cpu": 4, f"{GPU}.memory": 8}}
    assert bool(scores(cluster, PLUGIN, {"proportional": proportional})) is fits
