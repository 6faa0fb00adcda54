import pytest

from tests.scores import GPU, half_used_node, scores

WITH_GPU = {"binpack.cpu": 5, "binpack.resources": GPU, f"binpack.resources.{GPU}": 2}


@pytest.mark.parametrize(
    ("arguments", "gpus", "score"),
    [
        ({}, 0, 56.25),
        ({}, 1, 56.25),
        (WITH_GPU, 1, 39.0625),
        ({"binpack.weight": 10}, 0, 562.5),
        ({"binpack.weight": 0}, 0, 0),
        ({"binpack.weight": -1}, 0, -56.25),
        ({"binpack.memory": 0}, 0, 37.5),
        ({"binpack.memory": -3}, 0, 56.25),
    ],
)
def test_the_score_is_the_weighted_mean_of_how_full_the_node_would_be(cluster, arguments, gpus, score):
    assert scores(half_used_node(cluster, gpu=gpus), "binpack", arguments) == {"n": score}


def test_a_node_that_has_room_only_later_scores_nothing(cluster):
    cluster.node("n", cpu=2)
    cluster.job("old", cpu=2, on="n", terminating=True)
    cluster.job("new", cpu=1, memory="1Gi")
    assert scores(cluster, "binpack") == {"n": 0}


def test_pods_can_be_scored_like_any_resource(cluster):
    cluster.node("n", resources={"pods": 4})
    cluster.job("old", on="n")
    cluster.job("new")
    assert scores(cluster, "binpack", {"binpack.resources": "pods"}) == {"n": 50}
