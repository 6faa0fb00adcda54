"""What plugins do between the choice of a node and the bind."""

import json

import pytest

from fumarole import Kind, PluginError, Wait, Write, hookimpl
from tests.engine.acting import scheduler_for

SEATS = Kind("example.com/v1/Seat")


class Usher:
    """Gives each pod the first free seat."""

    kinds = (SEATS,)

    def __init__(self, session):
        self.seats = session.objects(SEATS)

    @hookimpl
    def pre_bind(self, task):
        free = [key for key, seat in self.seats.items() if "taken" not in seat]
        return [Write(SEATS, free[0], {"taken": task.name, "spec": {"free": None}})] if free else "no seat is free"


@pytest.fixture
def theatre(cluster):
    cluster.node("n")
    seat = {"apiVersion": "example.com/v1", "kind": "Seat", "spec": {"free": True, "row": 1}}
    cluster.add(*({**seat, "metadata": {"name": name}} for name in ("a", "b")))
    return cluster


def test_a_write_shows_at_once_in_later_runs_and_in_the_result(theatre):
    theatre.job("pair", pods=2, cpu=1)
    bindings = json.loads(json.dumps(theatre.run(Usher).result.to_dict()))["bindings"]
    assert [binding["writes"] for binding in bindings] == [
        [{"kind": "example.com/v1/Seat", "key": key, "patch": {"taken": pod, "spec": {"free": None}}}]
        for key, pod in (("a", "pair-0"), ("b", "pair-1"))
    ]
    theatre.job("late", cpu=1)
    theatre.run(Usher).assert_waits("late", because="usher: no seat is free")


def test_a_refusal_undoes_the_whole_gang_with_its_writes(theatre):
    theatre.job("three", pods=3, cpu=1)
    theatre.job("two", pods=2, cpu=4)
    outcome = theatre.schedule(Usher, actions="allocate", cycles=1)
    outcome.assert_waits("three", because="no seat is free")
    assert [made.writes[0].key for made in outcome.result.bindings] == ["a", "b"]


def test_a_patch_is_merged_and_a_failed_cycle_takes_it_back(theatre):
    class Clumsy(Usher):
        @hookimpl
        def on_session_close(self):
            raise RuntimeError(self.seats["a"]["spec"])

    theatre.job("one", cpu=1)
    scheduler, cluster = scheduler_for(theatre, gang=None, usher=Clumsy)
    before = cluster.objects.get(SEATS, "a")
    with pytest.raises(PluginError, match=r"\{'row': 1\}"):
        scheduler.run_cycle(cluster, 0)
    assert cluster.objects.get(SEATS, "a") is before


def test_a_write_can_create_and_delete(theatre):
    class Rebuilder(Usher):
        @hookimpl
        def pre_bind(self):
            return [Write(SEATS, "a", None), Write(SEATS, "hall/c", {"spec": {"row": 2}})]

    theatre.job("one", cpu=1)
    scheduler, cluster = scheduler_for(theatre, gang=None, usher=Rebuilder)
    scheduler.run_cycle(cluster, 0)
    assert list(cluster.objects.objects(SEATS)) == ["b", "hall/c"]
    assert cluster.objects.get(SEATS, "hall/c")["metadata"] == {"name": "c", "namespace": "hall"}


def test_a_plugin_that_said_wait_is_asked_again(theatre):
    answers = iter([[Wait("for the lights", 5)], [Write(SEATS, "a", {"lit": True})], "the show is off"])

    class Patient(Usher):
        @hookimpl
        def pre_bind(self):
            return next(answers)

    theatre.job("one", cpu=1)
    scheduler, cluster = scheduler_for(theatre, gang=None, usher=Patient)
    (made,) = scheduler.run_cycle(cluster, 0).binds
    assert made.waits == {"usher": Wait("for the lights", 5)}
    ready = scheduler.run_cycle(cluster, 1, [made]).resumed["default/one-0"]
    assert (ready.waits, [one.write.patch for one in ready.writes]) == ({}, [{"lit": True}])
    assert str(scheduler.run_cycle(cluster, 2, [made]).resumed["default/one-0"]) == "usher: the show is off"


@pytest.mark.parametrize(
    ("step", "fix"),
    [
        (Write("v1/Secret", "default/s", {}), "Add v1/Secret to the class's kinds"),
        (Write(SEATS, "a", {"when": object()}), "JSON data"),
        (Write(SEATS, "a", [1]), "JSON data"),
        ({"taken": True}, "Give only Wait with a timeout"),
    ],
)
def test_a_write_that_could_not_be_sent_is_the_plugins_fault(theatre, step, fix):
    theatre.job("one", cpu=1)
    with pytest.raises(PluginError, match=fix):
        theatre.schedule(type("Mine", (Usher,), {"pre_bind": hookimpl(lambda self: [step])}))


def test_a_write_that_is_not_in_a_list_is_told_so(theatre):
    theatre.job("one", cpu=1)
    with pytest.raises(PluginError, match="Put it in a list"):
        theatre.schedule(type("Mine", (Usher,), {"pre_bind": hookimpl(lambda self: Write(SEATS, "a", {}))}))


class NotOnFirst:
    @hookimpl
    def post_predicate_fn(self, node):
        return "its card is taken" if node.name == "node-1" else None


def test_a_refused_allocation_leaves_the_pod_pending(cluster):
    cluster.nodes(2)
    cluster.job("a", cpu=1)
    cluster.job("b")
    outcome = cluster.schedule(NotOnFirst)
    outcome.assert_waits("a", because="not-on-first: its card is taken")
    outcome.assert_waits("b", because="not-on-first: its card is taken")


@pytest.mark.parametrize(
    ("action", "queue"),
    [
        ("preempt", "default"),
        ({"name": "preempt", "arguments": {"enableTopologyAwarePreemption": True}}, "default"),
        ("reclaim", "other"),
    ],
)
def test_an_evicting_action_undoes_that_node_and_tries_the_next(cluster, action, queue):
    cluster.nodes(2, cpu=1)
    cluster.queue("other")
    cluster.job("low", queue=queue, cpu=1, on=["node-1", "node-2"], min_available=0)
    cluster.job("high", cpu=1, priority=9)
    outcome = cluster.schedule(tiers=[["priority", "gang", NotOnFirst]], actions=["allocate", action], cycles=1)
    assert (outcome.evicted, outcome.pipelined) == (["low-1"], {"high-0": "node-2"})
