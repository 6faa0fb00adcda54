"""Order keys under `@cached(lasting=True)` outlast a cycle, but not a change of what they rest on."""

from collections import Counter

import attrs
import pytest

from fumarole import Resources, StaticNode, Status, active_if, cached, hookimpl
from fumarole.engine.act import Act
from fumarole.model.copies import POD_FIELDS
from fumarole.model.snapshot import Pod
from tests.engine.acting import bound_at, scheduler_for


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
