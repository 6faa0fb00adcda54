import random

import pytest

from fumarole import PluginError, Resources, StaticNode, Status, cached, hookimpl
from fumarole.engine.placement import placer
from fumarole.engine.scheduler import Scheduler
from fumarole.engine.working_copy import WorkingCopy
from fumarole.offline.scenario import load_scenario
from fumarole.testing import random_cluster


def asked_in_each_cycle(cluster, reads, lasting, between=lambda state: None):
    """One job runs in each of three cycles, and is gone before the next."""
    asked = []

    class Counts:
        @hookimpl
        @cached(by=lambda task: None, reads=reads, lasting=lasting)
        def node_order_fn(self, shape, node):
            asked[-1] += 1

    cluster.nodes(20)
    cluster.job("a", cpu=1)
    config = {"actions": "allocate", "tiers": [{"plugins": [{"name": "counts"}]}]}
    scenario = load_scenario(cluster.manifests, config, plugins={"counts": Counts})
    scheduler, state = Scheduler(scenario.policy), WorkingCopy(scenario.snapshot)
    for _ in range(3):
        asked.append(0)
        (bind,) = scheduler.run_cycle(state, 0).binds
        state.move(bind.task, Status.PENDING, None)
        between(state)
    return asked


@pytest.mark.parametrize(
    ("reads", "lasting", "asked"),
    [("static", False, [20, 20, 20]), ("static", True, [20, 0, 0]), ("resources", False, [1, 1, 1])],
)
def test_only_a_lasting_answer_is_reused_in_later_cycles(cluster, reads, lasting, asked):
    assert asked_in_each_cycle(cluster, reads, lasting) == asked


def test_a_lasting_score_is_remembered_for_nodes_that_stand_as_another_did(cluster):
    assert asked_in_each_cycle(cluster, "resources", True)[-1] == 0


def test_nothing_lasts_beyond_a_change_of_nodes(cluster):
    def edit(state):
        state.put_node(StaticNode("new", Resources({"cpu": 1})))

    assert asked_in_each_cycle(cluster, "static", True, edit) == [20, 21, 21]


def test_too_many_lasting_answers_are_forgotten(cluster, monkeypatch):
    monkeypatch.setattr(placer, "_MOST_LASTING", 1)
    assert asked_in_each_cycle(cluster, "static", True) == [20, 20, 20]


def test_an_answer_about_a_whole_node_cannot_last(cluster):
    with pytest.raises(PluginError, match="Remove lasting="):
        asked_in_each_cycle(cluster, "node", True)


@pytest.mark.parametrize("seed", range(12))
def test_over_many_cycles_the_decisions_are_those_without_caches(seed):
    described = random_cluster(seed)
    scenario = load_scenario(described.manifests, "preset:cce", now=described.now)

    def decisions(caching):
        scheduler, state, chance = (
            Scheduler(scenario.policy, caching=caching),
            WorkingCopy(scenario.snapshot),
            random.Random(1),
        )
        for _ in range(15):
            yield [(bind.task.key, bind.node.name) for bind in scheduler.run_cycle(state, described.now).binds]
            for task in state.tasks.values():
                if task.job and task.node and chance.random() < 0.3:
                    state.move(task, Status.PENDING, None)

    assert list(decisions(caching=True)) == list(decisions(caching=False))
