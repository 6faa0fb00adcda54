"""Hooks outlast a cycle, and plugins do not."""

import random
import weakref
from collections import Counter

import pytest

from fumarole import Nodes, Status, active_if, cached, hookimpl
from fumarole.collector import collector_paused
from fumarole.engine.observers import Observer
from fumarole.engine.scheduler import Scheduler
from fumarole.engine.working_copy import WorkingCopy
from fumarole.model import node_table
from fumarole.offline.scenario import load_scenario
from fumarole.testing import random_cluster
from tests.engine.acting import bound_at, scheduler_for


class OfTheHour:
    def __init__(self, session):
        self.favourite = f"n{session.now % 2}"


class Plain(OfTheHour):
    @hookimpl
    def node_order_fn(self, task, node):
        return node.name == self.favourite


class FewerParameters(OfTheHour):
    @hookimpl
    def node_order_fn(self, node):
        return node.name == self.favourite


class ShapedByMethod(OfTheHour):
    def shape(self, task):
        return self.favourite

    @hookimpl
    @cached(by=shape, reads="static", lasting=True)
    def node_order_fn(self, shape, node):
        return node.name == shape


class ShapedTwice(OfTheHour):
    def shape(self, task):
        return self.favourite

    def same_shape(self, task):
        return self.favourite

    @hookimpl
    @cached(by=shape, reads="node")
    def node_order_fn(self, shape, node):
        return node.name == shape

    @hookimpl
    @cached(by=same_shape, reads="node")
    def batch_node_order_fn(self, shape, nodes):
        return [node.name == shape for node in nodes]


class NormalizedByMethod(OfTheHour):
    def normalize(self, scores):
        return scores if self.favourite == "n1" else -scores

    @hookimpl
    @cached(by=lambda task: None, reads="static", lasting=True, normalize=normalize)
    def node_order_fn(self, shape, node):
        return node.name == "n1"


class Bare(OfTheHour):
    @hookimpl
    @cached
    def node_order_fn(self, task, node):
        return node.name == self.favourite


class OnBoards(OfTheHour):
    @hookimpl
    @cached(by=lambda task: None, reads="resources")
    def node_order_fn(self, shape, node):
        return node.allocatable["cpu"] * (1 if self.favourite == "n1" else -1)


class PartlyLasting(OnBoards):
    @hookimpl
    @cached(by=lambda task: None, reads="resources", lasting=True)
    def predicate_fn(self, shape, node): ...


class NowAndThen(OfTheHour):
    @hookimpl
    @active_if(lambda self: self.favourite == "n1")
    def node_order_fn(self, task, node):
        return node.name == "n1"


class InTurns(NowAndThen):
    @hookimpl
    @active_if(lambda self: self.favourite == "n0")
    def predicate_fn(self, task, node):
        return None if node.name == "n0" else "not now"


@pytest.mark.parametrize(
    "plugin",
    [
        Plain,
        FewerParameters,
        ShapedByMethod,
        ShapedTwice,
        NormalizedByMethod,
        Bare,
        OnBoards,
        PartlyLasting,
        NowAndThen,
        InTurns,
    ],
)
def test_each_cycle_is_answered_by_its_own_plugin(cluster, plugin):
    cluster.node("n0", cpu=1)
    cluster.node("n1", cpu=2)
    cluster.job("a", cpu="500m", pods=2)
    bound = bound_at(*scheduler_for(cluster, hourly=plugin), range(4))
    assert bound == [["a-0@n0", "a-1@n0"], ["a-0@n1", "a-1@n1"]] * 2


def test_a_bare_hook_that_could_not_be_reused_gets_another_chance_in_the_next_cycle(cluster):
    asked = Counter()

    class FailsOnceOnAFullNode:
        def __init__(self, session):
            self.now = session.now

        @hookimpl
        @cached
        def node_order_fn(self, task, node):
            asked[self.now] += 1
            return 1 / (node.idle["cpu"] + self.now)

    cluster.nodes(20)
    cluster.node("full", cpu=1)
    cluster.job("running", cpu=1, on="full")
    cluster.job("a", cpu=1)
    bound_at(*scheduler_for(cluster, fails=FailsOnceOnAFullNode), range(2))
    assert asked[1] < 20 <= asked[0]


def test_an_observer_sees_each_call_once_in_every_cycle(cluster):
    calls = []

    class Counting(Observer):
        def wrap(self, hook):
            call, by = hook.call, hook.by
            hook.by = by and (lambda task: calls.append("by") or by(task))
            return lambda *arguments: calls.append(hook.name) or call(*arguments)

    class Checks:
        @hookimpl
        def pre_predicate_fn(self, task): ...

        @hookimpl
        @cached(by=lambda task: None, reads="static")
        def predicate_fn(self, shape, node): ...

    cluster.node("n")
    cluster.job("a", cpu=1)
    scheduler, state = scheduler_for(cluster, checks=Checks)
    bound_at(Scheduler(scheduler.policy, observers=[Counting()]), state, range(3))
    assert calls.count("pre_predicate_fn") == calls.count("by") == 3


def test_a_cycle_that_is_left_open_keeps_its_plugins(cluster):
    class Says(OfTheHour):
        @hookimpl
        def job_valid(self, job):
            return self.favourite

    cluster.job("a", cpu=1)
    scheduler, state = scheduler_for(cluster, says=Says)
    scheduler.run_cycle(state, 0)
    cycles = [scheduler.open(state, now) for now in range(2)]
    assert [cycle.tiers.job_valid(state.jobs["default/a"]).reason for cycle in cycles] == ["n0", "n1"]


def test_a_plugin_is_freed_without_the_collector_once_the_next_cycle_begins(cluster):
    built = []

    class Noted(NormalizedByMethod):
        def __init__(self, session):
            super().__init__(session)
            self.session = session
            built.append(weakref.ref(self))

    cluster.node("n0")
    cluster.job("a", cpu=1)
    scheduler, state = scheduler_for(cluster, noted=Noted)
    with collector_paused():
        bound_at(scheduler, state, range(3))
        assert [one() is None for one in built] == [True, True, False]
        del scheduler
        assert built[-1]() is None


@pytest.mark.parametrize("seed", range(4))
def test_a_long_log_of_changes_is_cut_and_nothing_else_changes(seed, monkeypatch):
    described = random_cluster(seed)
    scenario = load_scenario(described.manifests, "preset:cce", now=described.now)

    def play():
        scheduler, state = Scheduler(scenario.policy), WorkingCopy(scenario.snapshot)
        chance, binds = random.Random(1), []
        kept = Nodes(state.table, state.table.all_rows)
        for _ in range(15):
            binds += [(made.task.key, made.node.name) for made in scheduler.run_cycle(state, described.now).binds]
            binds.append(kept.idle["cpu"].tolist())
            for task in state.tasks.values():
                if task.job and task.node and chance.random() < 0.3:
                    state.move(task, Status.PENDING, None)
        return binds, state.table.cuts

    binds, cuts = play()
    monkeypatch.setattr(node_table, "_MOST_CHANGES", 3 - 20 * len(scenario.snapshot.nodes))
    binds_with_cuts, more_cuts = play()
    assert (binds_with_cuts, cuts) == (binds, 0)
    assert more_cuts > 1
