"""The actions that evict by the bundle try the first few before all, and that changes nothing."""

import random

import pytest

import fumarole
from fumarole import cached, hookimpl
from fumarole.actions import gang_eviction
from fumarole.actions.stock import Stock
from fumarole.engine.working_copy import WorkingCopy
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


@pytest.fixture
def one_at_a_time(monkeypatch):
    monkeypatch.setattr(gang_eviction, "_BUNDLES_FOR_A_POD", 1)


def evicted_both_ways(cluster, action, *names, **plugins):
    config = {"actions": f"allocate, {action}", "tiers": [{"plugins": [{"name": name} for name in (*plugins, *names)]}]}
    scenario = load_scenario(cluster.manifests, config, now=cluster.now, plugins=plugins)
    runs = (play(scenario, cycles=1, caching=caching) for caching in (True, False))
    fast, plain = ([eviction.task.name for eviction in run.last.evictions] for run in runs)
    assert fast == plain
    return fast


@pytest.mark.usefixtures("one_at_a_time")
def test_an_order_that_shifts_with_every_eviction_is_asked_anew(cluster):
    class Alternates:
        def __init__(self):
            self.sign = 1

        @hookimpl
        def job_order_fn(self, job):
            return self.sign * job.serial if job.counts.ready else 0

        @hookimpl
        def on_deallocate(self):
            self.sign *= -1

    cluster.node("n", cpu=6)
    for index in range(6):
        cluster.job(f"old{index}", cpu=1, priority=1, on="n")
    for index in range(2):
        cluster.job(f"urgent{index}", cpu=1, priority=9)
    assert evicted_both_ways(cluster, "gangpreempt", "gang", alternates=Alternates) == ["old5-0", "old0-0"]


@pytest.mark.usefixtures("one_at_a_time")
def test_each_need_has_its_own_order_of_victims(cluster):
    cluster.queue("owner")
    cluster.node("n", cpu=14)
    for name, cpu in {"large0": 6, "large1": 6, "small0": 1, "small1": 1}.items():
        cluster.job(name, cpu=cpu, on="n")
    cluster.job("first", cpu=6, queue="owner")
    cluster.job("second", cpu=1, queue="owner")
    assert evicted_both_ways(cluster, "gangreclaim", "gang") == ["large0-0", "small0-0"]


def test_a_job_is_ranked_anew_once_it_has_lost_pods_or_claimed_room(cluster):
    cluster.node("n", cpu=20)
    for index in range(6):
        cluster.job(f"job{index}", pods=2, min_available=0, cpu=1, on="n")
    state = WorkingCopy(load_scenario(cluster.manifests, None).snapshot)
    jobs, served = list(state.jobs.values()), []
    stock = Stock(list(state.nodes.values()), state.tasks.values(), served)
    ranks = {job: rank for rank, job in enumerate(jobs)}

    def first_three():
        stock.catch_up()
        first = stock.first(3, lambda bundles: sorted(bundles, key=lambda bundle: ranks[bundle.job]), None)
        return [(bundle.job.name, len(bundle.tasks)) for bundle in first]

    assert first_three() == [("job0", 2), ("job1", 2), ("job2", 2)]
    served.append((jobs[5], jobs[1].tasks[:1]))
    ranks[jobs[5]], ranks[jobs[1]] = -1, 2.5
    assert first_three() == [("job5", 2), ("job0", 2), ("job2", 2), ("job1", 1), ("job3", 2)]


def test_an_explanation_weighs_every_bundle(cluster, monkeypatch):
    cluster.node("n", cpu=4)
    for index in range(4):
        cluster.job(f"old{index}", cpu=1, priority=1, on="n")
    cluster.job("urgent", cpu=1, priority=9)
    config = {"actions": "allocate, gangpreempt", "tiers": [{"plugins": [{"name": "gang"}]}]}

    def explained(count):
        monkeypatch.setattr(gang_eviction, "_BUNDLES_FOR_A_POD", count)
        return fumarole.explain("urgent", cluster.manifests, config, now=cluster.now, replays=0).to_dict()

    assert explained(1) == explained(100)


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
