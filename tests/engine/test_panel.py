"""Hooks and order keys outlast a cycle, and plugins do not."""

import random
import weakref
from collections import Counter

import attrs
import pytest

from fumarole import Resources, StaticNode, Status, active_if, cached, hookimpl
from fumarole.collector import collector_paused
from fumarole.engine.act import Act
from fumarole.engine.observers import Observer
from fumarole.engine.scheduler import Scheduler
from fumarole.engine.working_copy import WorkingCopy
from fumarole.model import node_table
from fumarole.model.copies import POD_FIELDS
from fumarole.model.snapshot import Pod
from fumarole.offline.scenario import load_scenario
from fumarole.testing import random_cluster
from tests.engine.acting import scheduler_for


def bound_at(scheduler, state, times):
    """Whatever is bound is pending again in the next cycle."""
    found = []
    for now in times:
        binds = scheduler.run_cycle(state, now).binds
        found.append([f"{made.task.name}@{made.node.name}" for made in binds])
        for made in binds:
            state.move(made.task, Status.PENDING, None)
    return found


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


def ordering(asked, *, lasting):
    class Orders:
        def __init__(self, session):
            self.sign = 1 if session.total["cpu"] < 2 else -1

        @hookimpl
        def job_likeness(self): ...

        @hookimpl
        @cached(lasting=lasting)
        def job_order_fn(self, job):
            asked["job"] += 1
            return self.sign * job.tasks[0].request["cpu"]

        @hookimpl
        @cached(lasting=lasting)
        def task_order_fn(self, task):
            asked["task"] += 1
            return self.sign * int(task.name[-1])

    return Orders


@pytest.mark.parametrize(("lasting", "cycles_asked"), [(True, 0), (False, 2)])
def test_a_lasting_order_is_not_asked_again_about_jobs_that_go_on_waiting(cluster, lasting, cycles_asked):
    asked = Counter()
    cluster.node("n", cpu=1)
    cluster.job("a", cpu=2, pods=3)
    cluster.job("b", cpu=3)
    scheduler, state = scheduler_for(cluster, "allocate", gang=None, orders=ordering(asked, lasting=lasting))
    bound_at(scheduler, state, [0, 1])
    before = asked.copy()
    bound_at(scheduler, state, [2, 3])
    assert asked - before == Counter(job=2 * cycles_asked, task=3 * cycles_asked)


def test_a_lasting_order_ends_with_a_change_of_nodes(cluster):
    cluster.node("n", cpu=1)
    cluster.job("small", cpu=2)
    cluster.job("large", cpu=3, pods=2, min_available=1)
    scheduler, state = scheduler_for(cluster, "allocate", orders=ordering(Counter(), lasting=True))
    assert bound_at(scheduler, state, [0, 1]) == [[], []]
    state.put_node(StaticNode("new", Resources({"cpu": 3, "memory": "1Ti", "pods": 9})))
    assert bound_at(scheduler, state, [2]) == [["large-1@new"]]


def test_a_lasting_order_ends_when_its_hook_is_left_out(cluster):
    class Reverses:
        def __init__(self, session):
            self.is_early = session.now < 2

        @hookimpl
        def job_likeness(self): ...

        @hookimpl
        def pre_predicate_fn(self, task):
            return "not yet" if self.is_early else None

        @hookimpl
        @active_if(lambda self: self.is_early)
        @cached(lasting=True)
        def job_order_fn(self, job):
            return -job.tasks[0].request["cpu"]

    cluster.node("n", cpu=2)
    cluster.job("first", cpu=1)
    cluster.job("second", cpu=2)
    assert bound_at(*scheduler_for(cluster, "allocate", reverses=Reverses), range(3)) == [[], [], ["first-0@n"]]


def test_a_job_that_is_like_no_other_gets_a_new_key_when_a_pod_is_edited(cluster):
    class UrgentPodsFirst:
        @hookimpl
        def job_likeness(self, job):
            return job

        @hookimpl
        @cached(lasting=True)
        def job_order_fn(self, job):
            return "urgent" not in job.tasks[0].labels

    cluster.node("n", cpu=1)
    cluster.job("running", cpu=1, on="n")
    cluster.job("first", cpu=1)
    cluster.job("second", cpu=1)
    scheduler, state = scheduler_for(cluster, "allocate", urgent=UrgentPodsFirst)
    assert bound_at(scheduler, state, [0, 1]) == [[], []]
    state.remove_pod("default/running-0")
    state.put_pod(attrs.evolve(Pod(*POD_FIELDS(state.tasks["default/second-0"])), labels={"urgent": ""}))
    assert bound_at(scheduler, state, [2]) == [["second-0@n"]]


@pytest.mark.parametrize(
    ("listed", "last_pod"),
    [("gang-0 gang-1", "placed"), ("gang-0 other-0", "placed"), ("apart-0 apart-1", "enlarged")],
)
def test_pods_are_put_in_order_anew_once_one_has_changed(cluster, listed, last_pod):
    class PlacedAndLargeFirst:
        @hookimpl
        def job_likeness(self): ...

        @hookimpl
        @cached(lasting=True)
        def task_order_fn(self, task):
            return task.node is None, -task.request["cpu"]

    cluster.node("n")
    cluster.job("gang", cpu=1, pods=2)
    cluster.job("other", cpu=1)
    cluster.job("apart", cpu=1, pods=2, status={"nominatedNodeName": "n"})
    cluster.job("large", cpu=2)
    scheduler, state = scheduler_for(cluster, "allocate", orders=PlacedAndLargeFirst)
    act, (first, last) = Act(scheduler.open(state, 0)), (state.tasks[f"default/{name}"] for name in listed.split())
    act.heaps_by_queue()
    assert list(act.task_heap([first, last])) == [first, last]
    if last_pod == "placed":
        state.move(last, Status.ALLOCATED, state.nodes["n"])
    else:
        state.respecify(last, state.tasks["default/large-0"].spec)
        act.heaps_by_queue()
    assert list(act.task_heap([first, last])) == [last, first]


def test_the_key_of_a_job_that_holds_room_does_not_last(cluster):
    cluster.node("n", cpu=3)
    cluster.job("grows", cpu=1, pods=4, min_available=1)
    cluster.job("other", cpu=1, pods=4, min_available=1)
    scheduler, state = scheduler_for(cluster, "allocate", drf=None)
    assert [made.task.name for made in scheduler.run_cycle(state, 0).binds] == ["grows-0", "other-0", "grows-1"]
    scheduler.run_cycle(state, 1)
    state.remove_pod("default/grows-0")
    assert [made.task.name for made in scheduler.run_cycle(state, 2).binds] == ["grows-2"]


@pytest.mark.parametrize("seed", range(4))
def test_a_worn_node_table_is_replaced_and_nothing_else_changes(seed, monkeypatch):
    described = random_cluster(seed)
    scenario = load_scenario(described.manifests, "preset:cce", now=described.now)

    def play():
        scheduler, state = Scheduler(scenario.policy), WorkingCopy(scenario.snapshot)
        chance, tables, binds = random.Random(1), set(), []
        for _ in range(15):
            binds += [(made.task.key, made.node.name) for made in scheduler.run_cycle(state, described.now).binds]
            tables.add(state.table)
            for task in state.tasks.values():
                if task.job and task.node and chance.random() < 0.3:
                    state.move(task, Status.PENDING, None)
        return binds, len(tables)

    binds, tables = play()
    monkeypatch.setattr(node_table, "_MOST_CHANGES", 3 - 20 * len(scenario.snapshot.nodes))
    binds_when_worn, tables_when_worn = play()
    assert (binds_when_worn, tables) == (binds, 1)
    assert tables_when_worn > 1
