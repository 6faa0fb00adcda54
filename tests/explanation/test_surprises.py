import re
from pathlib import Path

import pytest

from fumarole import explanation, hookimpl
from tests.explanation.asking import PLACING, PREEMPTING, RECLAIMING, ask, notes


def permitting(*names):
    class Permits:
        @hookimpl
        def preemptable(self, candidates):
            return [victim for victim in candidates if victim.name in names]

    return Permits


def volcano_job(*tasks, **spec):
    return {"apiVersion": "batch.volcano.sh/v1alpha1", "kind": "Job", "metadata": {"name": "a"}} | {
        "spec": {"tasks": list(tasks), **spec}
    }


def task(name, resources, replicas=1, **more):
    containers = [{"name": "main", "image": "app", "resources": resources}]
    return {"name": name, "replicas": replicas, "template": {"spec": {"containers": containers}}, **more}


@pytest.fixture
def contested(cluster):
    cluster.node("n1", cpu=2)
    cluster.job("low", pods=2, min_available=1, cpu=1, on="n1")
    cluster.job("high", cpu=1, priority=9)
    return cluster


def test_an_ordinary_eviction_is_no_surprise(contested):
    assert not ask(contested, "high", PREEMPTING, ["priority", "gang"], ["conformance"]).notes


def test_a_tier_that_spares_everyone_is_no_veto(contested):
    found = ask(contested, "low-1", PREEMPTING, ["priority", "none"], ["conformance"], plugins={"none": permitting()})

    assert notes(found)["spared-by-earlier-tier"].startswith("none spared low-1")
    assert found.claims[0].ballots[0].tier == 2


def test_a_plugin_starts_afresh_after_two_that_disagree(contested):
    plugins = {"first": permitting("low-0"), "second": permitting("low-1")}

    found = ask(contested, "low-1", PREEMPTING, ["first", "second", "priority"], plugins=plugins)

    assert "first spared low-1" in notes(found)["spared-in-same-tier"]
    assert "priority, started afresh" in notes(found)["spared-in-same-tier"]


def test_a_job_evicts_its_own_pod(cluster):
    cluster.node("n1", cpu=1)
    cluster.job("a", cpu=1, roles={"old": {"on": "n1"}, "new": {"spec": {"priority": 9}}})

    assert "own-pod-evicted" in notes(ask(cluster, "a-old-0", PREEMPTING, ["priority"]))


def test_a_pod_is_evicted_although_the_port_stays_taken(cluster):
    cluster.node("n1", cpu=2)
    cluster.job("server", cpu=1, on="n1", ports=[80], priority=99)
    cluster.job("low", cpu=1, on="n1")
    cluster.job("high", cpu=1, ports=[80], priority=9)

    found = ask(cluster, "low-0", PREEMPTING, ["priority", "predicates"])

    assert "still refuses high-0 on n1 (host port 80/TCP is taken)" in notes(found)["evicted-in-vain"]


def test_a_victim_frees_nothing_that_was_lacking(cluster):
    cluster.node("n1", cpu=8, gpu=1)
    cluster.job("trainer", cpu=1, gpu=1, on="n1", priority=2)
    cluster.job("web", cpu=1, on="n1", priority=1)
    cluster.job("high", cpu=1, gpu=1, priority=9)

    assert "web-0 frees no nvidia.com/gpu" in notes(ask(cluster, "web-0", PREEMPTING, ["priority"]))["needless-victim"]
    assert not ask(cluster, "trainer-0", PREEMPTING, ["priority"]).notes


def test_a_gang_is_bound_without_its_best_effort_pod(cluster):
    cluster.node("n1")
    cluster.job("a", roles={"work": {"cpu": 1}, "idle": {"spec": {"nodeSelector": {"disk": "none"}}}})

    assert "bound with 1 of the 2 pods" in notes(ask(cluster, "a", replays=0))["best-effort-counts-as-placed"]


def test_a_job_that_lacks_only_a_role_does_not_starve(cluster):
    cluster.node("n1", cpu=3)
    cluster.job("low", cpu=1, on="n1")
    roles = {"worker": {"pods": 2, "on": "n1"}, "head": {}}
    cluster.job("a", cpu=1, priority=9, min_available=2, roles=roles, group_spec={"minTaskMember": {"head": 1}})

    assert "head is below its own" in notes(ask(cluster, "a", PREEMPTING, replays=0))["starving-ignores-roles"]


def test_reclaim_serves_one_queue_to_the_end(cluster):
    cluster.node("n1", cpu=2)
    for queue in ("first", "second", "lender"):
        cluster.queue(queue)
    cluster.job("low", pods=2, min_available=0, cpu=1, on="n1", queue="lender")
    for name, queue in (("a", "first"), ("b", "first"), ("c", "second")):
        cluster.job(name, cpu=1, queue=queue)

    found = ask(cluster, "c", RECLAIMING, ["gang"], replays=0)

    assert "2 jobs of queue first and none for this one" in notes(found)["reclaim-drains-a-queue"]


def test_a_promise_that_no_cycle_keeps_counts_as_waiting(cluster):
    cluster.node("n1", cpu=4)
    cluster.queue("lender")
    cluster.job("low", cpu=1, on="n1", queue="lender")
    cluster.job("a", cpu=1)

    found = ask(cluster, "a", "enqueue, reclaim", ["gang"])

    assert found.state == "waiting"
    assert "Room is held for a-0" in notes(found)["room-held-in-vain"]
    assert found.remedies[0].changes[0].text == "add allocate to the actions, before reclaim"


def test_a_job_with_no_minimum_completes_without_running(cluster):
    cluster.node("n1", cpu=1)
    cluster.job("a", cpu=2, min_available=0)

    assert "completed-without-running" in notes(ask(cluster, "a", replays=0))


def test_a_gpu_limit_alone_is_not_reserved_at_enqueue(cluster):
    cluster.node("n1")
    cluster.add(volcano_job(task("w", {"requests": {"cpu": 1}, "limits": {"nvidia.com/gpu": 1}})))

    found = ask(cluster, "a", PLACING, ["gang", "overcommit"], replays=0)

    assert "without a look at nvidia.com/gpu" in notes(found)["not-in-min-resources"]


def test_depends_on_stalls_a_gang_of_all_pods(cluster):
    small = {"requests": {"cpu": 1}}
    cluster.node("n1")
    cluster.add(volcano_job(task("head", small), task("worker", small, dependsOn={"name": ["head"]})))

    found = ask(cluster, "a")

    assert notes(found).keys() == {"depends-on-stalls", "gang-by-default"}
    assert (found.remedies[0].changes[0].value, found.remedies[0].running) == (1, 2)


def test_the_manual_lists_every_code():
    source = "".join(file.read_text() for file in Path(explanation.__file__).parent.rglob("*.py"))
    table = (Path(__file__).parents[2] / "docs/explain.md").read_text().partition("## Surprises")[2].partition("##")[0]

    assert set(re.findall(r"(?m)^\| `(.+?)`", table)) == set(re.findall(r'Note\(\s*"(.+?)"', source))
