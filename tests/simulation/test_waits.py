from collections import Counter

import pytest

import fumarole
from fumarole import hookimpl
from fumarole.testing import Cluster
from tests.planning.moving import foreign, owner
from tests.simulation.playing import job, play, tiers

FITTING = tiers("gang", "predicates", "nodeorder")


def waited(result, name):
    return next(record.waited for record in result.jobs if record.job == f"default/{name}")


def test_a_full_cluster_is_capacity():
    assert waited(play(job("a", 0, 30), job("b", 10, 5)), "b") == {"capacity": 20}


def test_room_in_pieces_is_fragmentation_until_one_node_is_free():
    jobs = job("a", 0, 30), job("b", 0, 50), job("wide", 10, 5, cpu=2)
    assert waited(play(*jobs, config=FITTING, nodes="2:cpu=2,memory=1Gi"), "wide") == {"fragmentation": 20}


def test_a_gang_counts_the_room_for_all_its_pods():
    jobs = job("a", 0, 30, cpu=2), job("gang", 10, 5, pods=3)
    assert waited(play(*jobs, nodes="2:cpu=2"), "gang") == {"capacity": 20}


@pytest.mark.parametrize("too_large", [{"cpu": 2}, {"pods": 3}])
def test_a_job_that_empty_nodes_could_not_hold_waits_for_a_constraint(too_large):
    result = play(job("large", 0, 5, **too_large), job("other", 10, 30), nodes="2:cpu=1")
    assert waited(result, "large") == {"constraint": 40}


def test_nor_does_the_room_count_that_its_own_pods_have():
    config = tiers("predicates", actions="allocate")
    result = play(job("large", 0, 5, pods=3), job("other", 30, 10, cpu=2), config=config, nodes="2:cpu=1")
    assert waited(result, "large") == {"constraint": 30}


def test_what_daemons_hold_is_no_room_of_an_empty_node_until_they_are_deleted():
    cluster = Cluster()
    for name in cluster.nodes(2, cpu=2):
        cluster.add(foreign(f"agent-{name}", name, "500m", owner("DaemonSet", "agent")))
    jobs = job("a", 0, 50, pods=2), job("whole", 10, 5, cpu=2)

    result = play(*jobs, config=FITTING, manifests=cluster.manifests, nodes=(), delete="DaemonSet/default/agent@30")

    assert waited(result, "whole") == {"constraint": 20, "fragmentation": 20}


def test_a_node_that_comes_later_is_not_taken_to_have_the_daemons_of_another():
    cluster = Cluster()
    cluster.node("own", cpu=2)
    cluster.add(foreign("agent", "own", "500m", owner("DaemonSet", "agent")))
    jobs = job("first", 0, 20, cpu=2), job("second", 10, 5, cpu=2)

    result = play(*jobs, config=FITTING, manifests=cluster.manifests, nodes=(), add_nodes="1:cpu=2,memory=1Gi@30")

    assert waited(result, "second") == {"constraint": 20, "capacity": 20}


def test_room_on_nodes_that_do_not_suit_the_job_does_not_count():
    cluster = Cluster()
    cluster.node("tainted", cpu=8, taints=["reserved:NoSchedule"])
    result = play(job("a", 0, 30), job("b", 10, 5), config=FITTING, manifests=cluster.manifests)
    assert waited(result, "b") == {"capacity": 20}


def test_the_nodes_that_suit_one_job_are_not_taken_to_suit_another_with_like_pods():
    class Picky:
        @hookimpl
        def job_likeness(self, job):
            return job.name == "picky"

        @hookimpl
        def predicate_fn(self, task, node):
            return "not here" if task.job.name == "picky" and node.name == "node-2" else None

    jobs = job("a", 0, 30, cpu=2), job("b", 0, 30, cpu=2), job("any", 5, 5, cpu=2), job("picky", 10, 5, cpu=2)
    result = play(*jobs, config=tiers("picky"), plugins={"picky": Picky}, nodes="2:cpu=3")
    assert (waited(result, "any"), waited(result, "picky")) == ({"fragmentation": 25}, {"capacity": 25})


def test_a_plain_predicate_is_not_asked_about_a_waiting_job_in_every_cycle():
    asked = Counter()

    class Plain:
        @hookimpl
        def predicate_fn(self, task, node):
            asked[task.job.name] += 1

    jobs = [job(f"j{index}", 0, 10) for index in range(20)]
    result = play(*jobs, config=tiers("plain"), plugins={"plain": Plain})
    assert waited(result, "j19") == {"capacity": 190}
    assert asked["j19"] == 2


def test_a_plain_predicate_that_bars_every_node_is_asked_again():
    class NotBesideA:
        @hookimpl
        def predicate_fn(self, task, node):
            return "a is here" if any(other.job.name == "a" for other in node.tasks) else None

    jobs = job("b", 0, 50), job("a", 0, 20), job("c", 5, 5, cpu=2)
    result = play(*jobs, config=tiers("picky"), plugins={"picky": NotBesideA}, nodes="1:cpu=2")
    assert waited(result, "c") == {"constraint": 15, "capacity": 30}


def test_nodes_that_suit_a_job_only_later_end_its_wait_for_a_constraint():
    class Opens:
        def __init__(self, session):
            self.is_early = session.now < 20
            if self.is_early:
                session.wake_at(20)

        @hookimpl
        def job_likeness(self, job): ...

        @hookimpl
        def predicate_fn(self, task, node):
            return "shut" if self.is_early and task.request["cpu"] == 2 else None

    jobs = job("a", 0, 50), job("b", 5, 5, cpu=2)
    result = play(*jobs, config=tiers("opens"), plugins={"opens": Opens}, nodes="1:cpu=2", now=0)
    assert waited(result, "b") == {"constraint": 15, "capacity": 30}


def test_a_full_node_is_capacity_also_if_a_policy_refuses_it_for_being_busy():
    assert waited(play(job("a", 0, 30), job("b", 10, 5), config=tiers("usage")), "b") == {"capacity": 20}


@pytest.mark.parametrize("actions", ["enqueue, allocate", "allocate"])
def test_a_wait_for_a_queue_is_quota_however_many_nodes_are_free(actions):
    cluster = Cluster()
    cluster.queue("team", capability={"cpu": 1})
    jobs = [job(f"j{index}", 0, 10, queue="team") for index in range(4)]
    result = play(
        *jobs, config=tiers("gang", "proportion", actions=actions), manifests=cluster.manifests, nodes="9:cpu=1"
    )
    assert [record.waited for record in result.jobs] == [{}, {"quota": 10}, {"quota": 20}, {"quota": 30}]


@pytest.mark.parametrize("preset", ["preset:helm", "preset:default"])
def test_a_share_of_a_full_cluster_is_capacity_but_a_capability_stays_quota(preset):
    cluster = Cluster()
    cluster.queue("capped", capability={"cpu": 2})
    for queue, cause in (("default", "capacity"), ("capped", "quota")):
        jobs = [job(name, 0, 10, cpu=2, queue=queue) for name in "ab"]
        assert list(waited(play(*jobs, config=preset, manifests=cluster.manifests, nodes="1:cpu=2"), "b")) == [cause]


def test_a_share_is_quota_while_the_nodes_have_room():
    cluster = Cluster()
    cluster.queue("guaranteed", guarantee={"cpu": 3})
    result = play(job("a", 0, 10), job("b", 0, 10), config="preset:helm", manifests=cluster.manifests, nodes="1:cpu=4")
    assert list(waited(result, "b")) == ["quota"]


def test_a_wait_is_split_where_its_cause_changes():
    class NotBefore:
        def __init__(self, session):
            self.is_early = session.now < 20
            session.wake_at(20)

        @hookimpl
        def pre_predicate_fn(self, task):
            return "too early" if self.is_early and task.job.name == "b" else None

    result = play(job("a", 0, 50), job("b", 5, 5), config=tiers("late"), plugins={"late": NotBefore}, now=0)
    assert waited(result, "b") == {"policy": 15, "capacity": 30}


def test_the_wait_after_an_eviction_counts():
    jobs = job("long", 0, 100), job("urgent", 20, 40, priority=9)
    result = play(*jobs, config=tiers("priority", actions="allocate, preempt"), grace=10)
    assert (waited(result, "long"), waited(result, "urgent")) == ({"policy": 10, "capacity": 40}, {"capacity": 10})


@pytest.mark.parametrize("action", ["preempt", "gangpreempt"])
@pytest.mark.parametrize("pods", [1, 2])
def test_waiting_for_victims_is_capacity_although_gang_and_the_queue_refuse_meanwhile(action, pods):
    jobs = job("long", 0, 100, pods=2), job("urgent", 20, 40, priority=9, pods=pods)
    gang = {"name": "gang", "enablePreemptable": False}
    config = tiers("priority", gang, "proportion", actions=f"allocate, {action}")
    result = play(*jobs, config=config, nodes="1:cpu=2", grace=10, period=1)
    assert waited(result, "urgent") == {"capacity": 10}


@pytest.mark.parametrize("seed", range(3))
def test_every_second_of_a_job_is_work_or_lost_or_waited(seed):
    config = tiers("priority", "gang", "predicates", "proportion", actions="allocate, preempt")
    config["tiers"][0]["plugins"][1]["enablePreemptable"] = False
    options = {"generate": "jobs=60,load=2,urgent=0.3", "nodes": "4:cpu=8,memory=8Gi", "checkpoint": "10m"}
    result = fumarole.simulate((), config, seed=seed, restart_cost=20, fail_nodes="node-2@2h+1h", **options)
    assert result.summary.restarts
    for one in result.jobs:
        assert one.duration + one.lost + sum(one.waited.values()) == pytest.approx(one.finished - one.submitted)
