"""Alike waiting jobs are refused once, and that changes neither decisions nor reasons."""

import random
from collections import Counter

import pytest

import fumarole
from fumarole import PluginError, cached, hookimpl
from fumarole.model.pod_spec import DeviceClaim, VolumeClaim
from fumarole.offline.run import play
from fumarole.offline.scenario import load_scenario
from fumarole.testing import Cluster
from tests.builtin_plugins.deviceshare import gpus
from tests.engine.acting import run_as_action, scheduler_for

ONCE = {"tiers": [["gang"]], "actions": "allocate", "cycles": 1}
QUOTAS = (["overcommit", "proportion"], ["proportion", "overcommit"], ["capacity"], [])


def counting(asked, *, likens=True):
    class Counts:
        @hookimpl
        def pre_predicate_fn(self, task):
            asked[task.job.name] += 1

    class Likens(Counts):
        @hookimpl
        def job_likeness(self, job):
            return job.labels.get("team")

    return Likens if likens else Counts


def full(cluster, jobs):
    cluster.node("n1", cpu=2)
    cluster.job("running", cpu=2, on="n1")
    for name, options in jobs.items():
        cluster.job(name, **{"cpu": 1} | options)


def test_one_job_of_each_kind_is_tried_and_all_get_the_reason(cluster):
    asked, kinds = Counter(), {"a": {}, "b": {"cpu": 2}, "c": {"labels": {"team": "x"}}, "d": {"priority": 3}}
    full(cluster, {f"{kind}{index}": options for index in range(5) for kind, options in kinds.items()})
    outcome = cluster.schedule(counting(asked), **ONCE)
    assert asked == {"a0": 1, "b0": 1, "c0": 1, "d0": 1}
    assert {outcome.waiting[f"b{index}-0"] for index in range(5)} == {
        "0/1 nodes fit: 1 lacks cpu (asks 2, most free 0)"
    }


@pytest.mark.parametrize(
    "difference",
    [
        {"namespace": "other"},
        {"queue": "other"},
        {"group_spec": {"minResources": {"cpu": 2}}},
        {"group_spec": {"minMember": 0}},
        {"annotations": {"volcano.sh/preemptable": "false"}},
        {"status": {"nominatedNodeName": "n1"}},
    ],
    ids=str,
)
def test_a_job_that_differs_in_a_basic_has_its_own_turn(cluster, difference):
    asked = Counter()
    cluster.queue("other")
    full(cluster, {"first": {}, "alike": {}, "different": difference})
    cluster.schedule(counting(asked), **ONCE)
    assert asked.keys() == {"first", "different"}


@pytest.mark.parametrize(
    ("plugin", "difference"),
    [
        ("numa-aware", {"annotations": {"volcano.sh/numa-topology-policy": "restricted"}}),
        ("sla", {"annotations": {"sla-waiting-time": "1h"}}),
        ("task-topology", {"annotations": {"volcano.sh/task-topology-affinity": "none,such"}}),
        ("tdm", {"annotations": {"volcano.sh/revocable-zone": "*"}}),
        ("tdm", {"labels": {"volcano.sh/preemptable": "true"}}),
    ],
    ids=str,
)
def test_so_has_one_that_differs_in_what_a_plugin_reads(cluster, plugin, difference):
    asked = Counter()
    full(cluster, {"first": {}, "alike": {"annotations": {"unread": "x"}}, "different": difference})
    cluster.schedule(counting(asked), **ONCE | {"tiers": [["gang", plugin]]})
    assert asked.keys() == {"first", "different"}


@pytest.mark.parametrize(
    "difference",
    [
        {"annotations": {"nvidia.com/use-gputype": "A100"}},
        {"annotations": {"nvidia.com/nouse-gputype": "A100"}},
        {"annotations": {"volcano.sh/vgpu-mode": "mig"}},
        {"annotations": gpus.SPREAD},
        {"labels": gpus.ALONE},
    ],
    ids=str,
)
def test_so_has_one_that_wants_other_cards(cluster, difference):
    asked = Counter()
    full(cluster, {"first": {}, "alike": {"labels": {"unread": "x"}}, "different": difference})
    sharing = {"name": "deviceshare", "arguments": gpus.arguments(GPUExclusiveRules=[gpus.ALONE])}
    cluster.schedule(counting(asked), **ONCE | {"tiers": [["gang", sharing]]})
    assert asked.keys() == {"first", "different"}


def test_gangs_are_alike_if_their_roles_are_but_not_if_the_pods_of_a_role_differ(cluster):
    asked = Counter()
    roles = {"ps": {}, "worker": {"pods": 2, "annotations": {"volcano.sh/revocable-zone": "*"}}}
    full(cluster, {name: {"roles": roles} for name in ("first", "alike", "mixed", "mixed-too")})
    scheduler, state = scheduler_for(cluster, "allocate", gang=None, tdm=None, counts=counting(asked))
    state.tasks["default/mixed-worker-0"].annotations = state.tasks["default/mixed-too-worker-1"].annotations = {}
    scheduler.run_cycle(state, 0)
    assert asked.keys() == {"first", "mixed", "mixed-too"}


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("priority", 5),
        ("nominated", "n1"),
        ("volumes", (VolumeClaim("v", "data"),)),
        ("devices", (DeviceClaim("d", "gpu"),)),
    ],
)
def test_so_has_a_gang_that_differs_only_in_its_last_pod(cluster, field, value):
    asked = Counter()
    full(cluster, {name: {"pods": 2} for name in ("first", "alike", "different")})
    scheduler, state = scheduler_for(cluster, "allocate", gang=None, counts=counting(asked))
    setattr(state.tasks["default/different-1"], field, value)
    scheduler.run_cycle(state, 0)
    assert asked.keys() == {"first", "different"}


def test_a_queue_has_no_heap_once_all_its_jobs_have_moved_on(cluster):
    def execute(session, act):
        (heap,) = act.heaps_by_queue(admitted=False).values()
        assert act.enqueue(heap.pop())
        assert act.heaps_by_queue(admitted=False) == {}

    full(cluster, {"a": {}})
    run_as_action(cluster, execute)


def test_an_action_that_evicts_asks_about_one_job_of_each_kind_and_still_finds_each_invalid_one(cluster):
    asked = Counter()

    class Judge:
        @hookimpl
        def job_likeness(self, job):
            return job.label("is")

        @hookimpl
        def job_valid(self, job):
            return "it is invalid" if job.label("is") == "invalid" else None

        @hookimpl
        def job_starving(self, job):
            asked[job.label("is")] += 1
            return False

    full(cluster, {f"{kind}{index}": {"labels": {"is": kind}} for kind in ("invalid", "valid") for index in range(3)})
    waiting = cluster.schedule(Judge, tiers=[["judge"]], actions="enqueue, preempt", cycles=1).waiting
    assert asked == {"valid": 1}
    assert all("it is invalid" in waiting[f"invalid{index}-0"] for index in range(3))


@pytest.mark.parametrize(("declare", "live"), [(cached, True), (lambda hook: hook, False)], ids=["live", "uncached"])
def test_a_heap_of_waiting_jobs_sees_keys_change_where_they_may(cluster, declare, live):
    class ServedLast:
        @hookimpl
        def job_likeness(self): ...

        @hookimpl
        @declare
        def job_order_fn(self, job):
            return job.counts.ready

    def execute(session, act):
        heap = act.job_heap(act.waiting_jobs(), live=live)
        with act.statement() as attempt:
            attempt.allocate(session.jobs["default/b"].tasks[0], session.nodes[0])
            order.extend(job.name for job in heap)

    order = []
    cluster.node("n", cpu=1)
    for name in "abc":
        cluster.job(name, cpu=1)
    run_as_action(cluster, execute, ServedLast)
    assert order == ["a", "c", "b"]


def test_where_may_leave_a_queue_without_jobs(cluster):
    def execute(session, act):
        picked = act.waiting_by_queue(admit=True, where=lambda job: job.queue_name == "other")
        names = {queue.name: [job.name for job in jobs] for queue, jobs in picked.items()}
        assert names == {"default": [], "other": ["c", "d"]}

    cluster.queue("other")
    full(cluster, {"a": {}, "b": {}, "c": {"queue": "other"}, "d": {"queue": "other"}})
    run_as_action(cluster, execute)


def test_all_jobs_are_sorted_anew_when_a_plugin_tells_them_apart_by_something_else(cluster):
    class ByLabel:
        def __init__(self, session):
            self.label = "night" if session.now >= 2 else "day"

        @hookimpl(specname="job_likeness")
        def which_label(self):
            return self.label

        @hookimpl
        def job_likeness(self, job):
            return self.label in job.labels

        @hookimpl
        def pre_predicate_fn(self, task):
            return None if self.label in task.job.labels else "not now"

    cluster.node("n")
    cluster.job("never", cpu=1)
    cluster.job("nightly", cpu=1, labels={"night": ""})
    scheduler, state = scheduler_for(cluster, by_label=ByLabel)
    bound = [[made.task.name for made in scheduler.run_cycle(state, now).binds] for now in range(3)]
    assert bound == [[], [], ["nightly-0"]]


def test_one_plugin_that_does_not_say_how_it_tells_jobs_apart_gives_each_its_turn(cluster):
    asked = Counter()
    full(cluster, {f"a{index}": {} for index in range(5)})
    cluster.schedule(counting(asked, likens=False), **ONCE)
    assert len(asked) == 5


def test_a_kind_is_tried_again_after_a_change_but_only_from_its_place_in_line(cluster):
    asked = Counter()
    cluster.node("n1", cpu=1)
    for name, cpu in {"big0": 2, "big1": 2, "small": 1, "big2": 2, "big3": 2}.items():
        cluster.job(name, cpu=cpu)
    waiting = cluster.schedule(counting(asked), **ONCE).waiting
    assert list(asked) == ["big0", "small", "big2"]
    assert [waiting[f"big{index}-0"][-2] for index in range(4)] == list("1100")


def test_a_likeness_that_cannot_be_hashed_names_its_plugin(cluster):
    class Listy:
        @hookimpl
        def job_likeness(self, job):
            return []

    full(cluster, {"a": {}})
    with pytest.raises(PluginError, match=r"listy.*hashable"):
        cluster.schedule(Listy)


def backlog(seed):
    chance, cluster = random.Random(seed), Cluster()
    queues = [f"q{index}" for index in range(chance.randint(1, 3))]
    for queue in queues:
        cluster.queue(queue, weight=chance.randint(1, 3), deserved={"cpu": chance.randint(2, 12)})
    for index in range(4):
        name, taints = f"n{index}", ["special:NoSchedule"] * (index == 3)
        cluster.node(name, cpu=8, taints=taints, labels={"zone": "ab"[index % 2]})
        if pods := chance.randint(0, 4):
            size = {"pods": pods, "min_available": chance.randint(1, pods), "priority": chance.randint(0, 1)}
            cluster.job(f"old{index}", cpu=2, queue=chance.choice(queues), on=name, **size)
    kinds = [
        {
            "pods": (pods := chance.choice([1, 1, 3])),
            "min_available": chance.choice([1, pods]),
            "cpu": chance.choice([0, 1, 3, 5]),
            "queue": chance.choice(queues),
            "priority": chance.randint(0, 2),
            "spec": chance.choice([{}, {}, {"nodeSelector": {"zone": "a"}}]),
        }
        for _ in range(4)
    ]
    for index in range(24):
        cluster.job(f"job{chance.randrange(100)}x{index}", **chance.choice(kinds))
    first = [{"name": "priority"}, {"name": "gang", "enablePreemptable": chance.random() < 0.5}]
    second = [{"name": name} for name in ("drf", "predicates", *chance.choice(QUOTAS), "nodeorder")]
    evicting = ["preempt", "reclaim"] if seed % 2 else ["gangpreempt", "gangreclaim"]
    actions = ["enqueue"] * chance.randint(0, 1) + ["allocate"] + chance.sample(evicting, seed % 3)
    config = {"actions": ", ".join([*actions, "backfill"]), "tiers": [{"plugins": first}, {"plugins": second}]}
    return load_scenario(cluster.manifests, config, now=cluster.now)


def all_that_is_said(run):
    conditions = {job.key: of_job for job, of_job in run.last.conditions.items()}
    tried = {task.key: status for task, status in run.last.last_tried.items()}
    return run.result().to_dict() | {"seconds": None}, conditions, tried, {job.key for job in run.last.active}


@pytest.mark.parametrize("seed", range(40))
def test_a_backlog_gets_the_decisions_and_reasons_that_it_would_job_by_job(seed):
    scenario = backlog(seed)
    for cycles in (1, 4):
        fast, plain = (play(scenario, cycles=cycles, caching=caching) for caching in (True, False))
        assert all_that_is_said(fast) == all_that_is_said(plain)


def test_a_standing_backlog_costs_a_simulation_by_its_kinds_of_job():
    asked = Counter()
    config = {"actions": "allocate", "tiers": [{"plugins": [{"name": "gang"}, {"name": "counts"}]}]}
    trace = [{"name": f"j{index}", "submit": 0, "duration": 10, "cpu": 1} for index in range(100)]
    result = fumarole.simulate((), config, trace=trace, nodes="1:cpu=1", plugins={"counts": counting(asked)})
    assert result.summary.finished == 100
    assert asked.total() <= 2 * result.cycles


def test_explain_follows_a_job_that_is_like_an_earlier_one(cluster):
    full(cluster, {"first": {}, "second": {}})
    first, second = (
        str(fumarole.explain(name, cluster.manifests, "preset:default", now=cluster.now, replays=0).to_dict())
        for name in ("first", "second")
    )
    assert second == first.replace("first", "second")


@pytest.mark.parametrize(("selector", "tried"), [({"app": "web"}, 1), ({"name": "a0"}, 3)])
def test_gangs_differ_only_by_the_labels_that_a_service_selects_on(cluster, selector, tried):
    asked = Counter()
    full(cluster, {f"a{index}": {"pods": 2, "labels": {"name": f"a{index}"}} for index in range(3)})
    cluster.add({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "s"}, "spec": {"selector": selector}})
    cluster.schedule(counting(asked), **ONCE | {"tiers": [["gang", "predicates", "nodeorder"]]})
    assert len(asked) == tried


def test_jobs_that_mount_the_same_claim_are_alike(cluster):
    asked = Counter()
    for name in ("data", "other"):
        cluster.add({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": name}, "spec": {}})

    def volume(claim):
        return {"spec": {"volumes": [{"name": "v", "persistentVolumeClaim": {"claimName": claim}}]}}

    full(cluster, {"a0": volume("data"), "a1": volume("data"), "b0": volume("other")})
    cluster.schedule(counting(asked), **ONCE)
    assert list(asked) == ["a0", "b0"]
