"""A move is a delete and a create, and a ResourceQuota may refuse the second."""

import json

import pytest

from fumarole import Does, Simulator
from tests.manifests.admission.cases import limit_range, quota
from tests.simulation.playing import tiers


class Vacate:
    does = Does(evicts=True, asks=("evictable",))

    def execute(self, session, act):
        for task in [task for task in session.nodes["old"].tasks if task.status == "Running"]:
            with act.statement() as attempt:
                if attempt.try_move([task]):
                    attempt.commit()


@pytest.fixture
def cluster(cluster):
    cluster.node("old")
    cluster.node("new")
    cluster.job("a", cpu=1, pods=2, min_available=1, on="old")
    return cluster


@pytest.mark.parametrize(
    ("objects", "moved"),
    [
        ([quota({"cpu": 2})], 2),
        ([quota({"cpu": 1})], 0),
        ([quota({"pods": 1})], 0),
        ([quota({"pods": 1}, scopes=["BestEffort"])], 2),
        ([quota({"limits.memory": "1Ti"})], 0),
        ([quota({"limits.memory": "1Ti"}), limit_range({"type": "Container", "default": {"memory": "1Gi"}})], 2),
    ],
)
def test_only_pods_that_would_be_created_again_are_moved(cluster, objects, moved):
    cluster.add(*objects)

    first, last = (cluster.schedule(actions=["allocate", Vacate], cycles=cycles) for cycles in (1, None))

    assert len(first.evicted) == moved
    assert list(last.placements.values()) == ["new"] * moved


def test_a_quota_that_is_lowered_during_a_move_keeps_the_new_pod_out_until_it_is_raised(cluster, tmp_path):
    for cpu in (1, 2):
        (tmp_path / f"{cpu}.json").write_text(json.dumps(quota({"cpu": cpu})))
    simulator = Simulator(
        [*cluster.manifests, quota({"cpu": 2})],
        tiers("gang", actions="allocate, vacate"),
        plugins={"vacate": Vacate},
        trace=[{"name": "late", "namespace": "other", "submit": 200, "duration": 1, "cpu": 1}],
        apply=[f"{tmp_path}/1.json@10", f"{tmp_path}/2.json@100"],
    )

    with simulator:
        result = simulator.run()

    assert sorted(pod.resumed for pod in result.displaced) == [30, 100]
