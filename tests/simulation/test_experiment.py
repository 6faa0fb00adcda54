from collections import Counter

import pytest

import fumarole
from fumarole import InputError
from fumarole.simulation.experiment import load_experiment
from tests.simulation.playing import job, play


def test_queues_that_the_cluster_lacks_are_created():
    result = play(job("a", 0, 1, queue="research"), config="preset:default")
    assert (result.queues["research"].finished, result.warnings) == (1, [])


def test_beside_queues_that_were_written_out_a_missing_one_gets_a_warning(cluster):
    cluster.queue("research")
    (warning,) = play(job("a", 0, 1, queue="reserch"), manifests=cluster.manifests).warnings
    assert warning.endswith("queue 'reserch'; weight 1 and no limits are assumed. Did you mean 'research'?")
    with pytest.raises(InputError, match="reserch"):
        play(job("a", 0, 1, queue="reserch"), manifests=cluster.manifests, strict=True)


def test_a_shrunk_cluster_keeps_its_mix_of_nodes_and_only_whole_jobs(cluster):
    for index in range(12):
        cluster.node(f"n{index:02}", cpu=2 if index % 3 else 8)
        cluster.job(f"on-n{index:02}", cpu=1, on=f"n{index:02}")
    cluster.job("everywhere", pods=12, cpu=1, on=[f"n{index:02}" for index in range(12)])
    experiment = load_experiment(cluster.manifests, [None], {}, [], trace=[job("a", 0, 1)], shrink_cluster=4)
    snapshot = experiment.trials[0].world.snapshot
    assert Counter(node.allocatable["cpu"] for node in snapshot.nodes) == {2: 2, 8: 1}
    assert {group.name for group in snapshot.groups} == {f"on-{node.name}" for node in snapshot.nodes}
    assert len(snapshot.pods) == 3


def test_the_result_does_not_depend_on_the_time_of_day():
    first, second = (
        fumarole.simulate(nodes="2:cpu=8,memory=8Gi", generate="jobs=20,load=2", now=now)
        for now in (1.7e9, 1.9e9 + 0.3)
    )
    assert first == second


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"trace": None}, "a simulation needs one workload"),
        ({"generate": ""}, "a simulation needs one workload"),
        ({"seed": 3}, "--seed is for --generate"),
        ({"nodes": ()}, "there are no nodes"),
        ({"period": "-1s"}, "--period: '-1s' is not a duration"),
        ({"period": "1us"}, "--period must be 0, or at least 1ms"),
        ({"grace": "nan"}, "--grace: 'nan' is not a duration"),
        ({"compress_arrivals": 0}, "--compress-arrivals must be a number from 0.001 up"),
        ({"shrink_cluster": 0.5}, "--shrink-cluster must be a number from 1 up"),
        ({"shrink_cluster": "2"}, "--shrink-cluster must be a number from 1 up, not '2'"),
        ({"fail_nodes": [("node-1", "1h")]}, "is neither text nor a list of texts"),
        ({"nodes": 2}, "2 is neither text nor a list of texts"),
        ({"speed": 2}, "--speed 2: '2' is not NAME=NUMBER"),
        ({"trace": None, "generate": {"jobs": 3}}, "is not NAME=VALUE. Write it like jobs=500"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(InputError, match=message):
        fumarole.simulate(**{"trace": [job("a", 0, 1)], "nodes": "1:cpu=1"} | options)


def test_a_misspelt_keyword_is_not_ignored():
    with pytest.raises(TypeError, match="unknown option 'peroid'"):
        play(job("a", 0, 1), peroid=1)
