"""The actions that evict by the bundle try the first few before all, and that changes nothing."""

import random

import pytest

from fumarole import cached, hookimpl
from fumarole.actions import gang_eviction
from fumarole.offline.run import play
from fumarole.offline.scenario import load_scenario
from fumarole.testing import Cluster, assert_contract


def crowded(seed):
    chance, cluster = random.Random(seed), Cluster()
    queues = ["a", "b", "c"][: 1 + seed % 3]
    for queue in queues:
        cluster.queue(queue, deserved={"cpu": chance.randint(10, 70)})
    for node in range(12):
        cluster.node(f"n{node}", cpu=8)
        for job, pods in enumerate(chance.choice([[1] * 8, [2, 2, 4], [3, 1, 2, 2]])):
            namespace = "kube-system" if chance.random() < 0.03 else "default"
            size = {"pods": pods, "min_available": chance.randint(1, pods), "priority": chance.randint(0, 2)}
            queue = chance.choice(queues[-2:])
            cluster.job(f"old{node}x{job}", cpu=1, queue=queue, namespace=namespace, on=f"n{node}", **size)
    for job in range(14):
        size = {"pods": chance.choice([1, 1, 2]), "cpu": chance.choice([1, 1, 2, 3]), "priority": chance.randint(2, 3)}
        cluster.job(f"new{job}", queue=chance.choice(queues[:2]), **size)
    first = ["priority", "gang", "conformance", *chance.choice([[], ["capacity"]])]
    actions = chance.sample(["gangpreempt", "gangreclaim"], 2)
    config = {
        "actions": ", ".join(["allocate", *actions]),
        "configurations": [{"name": one, "arguments": {"allowWholeBundle": chance.random() < 0.8}} for one in actions],
        "tiers": [{"plugins": [{"name": name} for name in tier]} for tier in (first, ["drf", "predicates"])],
    }
    return load_scenario(cluster.manifests, config, now=cluster.now)


@pytest.mark.parametrize("seed", range(24))
def test_decisions_and_reasons_are_those_of_asking_about_all(seed, monkeypatch):
    monkeypatch.setattr(gang_eviction, "_BUNDLES_FOR_A_POD", 1 + seed % 4)
    scenario = crowded(seed)
    fast, plain = (play(scenario, cycles=1, caching=caching).result() for caching in (True, False))
    assert fast == plain


def offering(offered, *, declare):
    class Counts:
        @hookimpl
        @declare
        def gang_victims(self, candidates):
            offered.append(len(candidates))
            return candidates

    return Counts


@pytest.mark.parametrize(("declare", "most"), [(cached, 8), (lambda method: method, 40)])
def test_only_a_plugin_that_allows_it_is_offered_the_first_few(cluster, declare, most):
    offered = []
    cluster.node("n", cpu=40)
    for index in range(40):
        cluster.job(f"old{index}", cpu=1, priority=1, on="n")
    for index in range(3):
        cluster.job(f"urgent{index}", cpu=1, priority=9)
    plugin = offering(offered, declare=declare)
    outcome = cluster.schedule(plugin, tiers=[["priority", "gang", plugin]], actions="allocate, gangpreempt", cycles=1)
    assert (len(outcome.evicted), len(offered), max(offered)) == (3, 3, most)


def test_a_tier_that_spares_the_first_few_still_decides_about_the_rest(cluster):
    class SparesLatest:
        @hookimpl
        @cached
        def gang_victims(self, candidates):
            return [task for task in candidates if task.name == "old0-0"]

    cluster.node("n", cpu=20)
    for index in range(20):
        cluster.job(f"old{index}", cpu=1, priority=1, on="n")
    cluster.job("urgent", cpu=1, priority=9)
    tiers = [[SparesLatest], ["priority", "gang"]]
    assert cluster.schedule(SparesLatest, tiers=tiers, actions="allocate, gangpreempt", cycles=1).evicted == ["old0-0"]


def test_the_contract_test_catches_an_answer_that_depends_on_the_pods_behind():
    class SparesLast:
        @hookimpl
        @cached
        def gang_victims(self, candidates):
            return candidates[:-1]

    with pytest.raises(AssertionError, match=r"'cached'.*when more pods follow"):
        assert_contract(SparesLast)
