"""Each cause of a wait, who is behind it, and the remedy that goes with it."""

import re

import attrs
import pytest
import yaml
from rich.console import Console

import fumarole
from fumarole import hookimpl
from fumarole.report.terminal.explain import explain_tables
from fumarole.report.terminal.screen import console
from tests.explanation.asking import PLACING, ask, configuration, notes, offers
from tests.explanation.editing import schedule_with
from tests.planning.moving import foreign, owned, owner

GPU = "nvidia.com/gpu"
SHARING = ["priority", "gang", "predicates", "proportion"]


def explained(objects, name, actions=PLACING, plugins=SHARING, **options):
    """Every remedy is made in the manifests, and has to do what it says."""
    config = configuration(actions, plugins)
    found = fumarole.explain(name, objects, config, **options)
    for remedy in found.remedies:
        jobs = schedule_with(remedy.changes, objects, yaml.safe_dump(config)).jobs
        assert next(job.running for job in jobs if job.job == found.job) == remedy.running, remedy
    return found


def holders(found):
    return [(one["job"], one["state"], one["holds"]) for one in found.to_dict()["holders"]]


def printed(found, **options):
    screen = console()
    with screen.capture() as captured:
        for part in explain_tables(found, **options):
            screen.print(part)
    return captured.get()


def stale(name, cpu, queue="default", **metadata):
    return {
        "apiVersion": "scheduling.volcano.sh/v1beta1",
        "kind": "PodGroup",
        "metadata": {"name": name, **metadata},
        "spec": {"minMember": 3, "queue": queue, "minResources": {"cpu": cpu}},
        "status": {"phase": "Inqueue"},
    }


def volcano_job(name, replicas, cpu, **spec):
    template = {"spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": cpu}}}], **spec}}
    spec = {"minAvailable": replicas, "tasks": [{"name": "w", "replicas": replicas, "template": template}]}
    return {"apiVersion": "batch.volcano.sh/v1alpha1", "kind": "Job", "metadata": {"name": name}, "spec": spec}


def test_what_does_not_wait_has_no_cause(cluster):
    cluster.node("n1")
    cluster.job("a", cpu=1)

    data = ask(cluster, "a").to_dict()

    assert (data["cause"], data["holders"], data["forecast"]) == (None, [], None)


def test_an_admitted_group_without_pods_holds_the_quota(cluster):
    cluster.node("n1", cpu=32)
    cluster.queue("ray", capability={"cpu": 8})
    cluster.add(stale("ray-done-pg", 7, "ray"))
    cluster.job("fresh", pods=2, cpu=2, queue="ray")

    found = explained(cluster.manifests, "fresh")

    assert (found.cause, holders(found)) == ("quota", [("default/ray-done-pg", "admitted", {"cpu": "7"})])
    assert "7 cpu is set aside for default/ray-done-pg" in found.summary
    first, second, *_ = offers(found)
    assert first.startswith("delete PodGroup default/ray-done-pg")
    assert second == "raise queue ray's capability for cpu from 8 to 11"


def test_no_more_stale_groups_are_deleted_than_need_be(cluster):
    cluster.node("n1", cpu=10)
    cluster.add(stale("small", 1), stale("large", 6), stale("medium", 4))
    cluster.job("fresh", cpu=8)

    found = explained(cluster.manifests, "fresh", plugins=["gang", "overcommit"])

    assert [job for job, *_ in holders(found)] == ["default/large", "default/medium", "default/small"]
    assert [change.name for change in found.remedies[0].changes] == ["default/large", "default/medium"]


def test_a_quota_is_held_by_the_jobs_within_it_most_first(cluster):
    cluster.node("n1", cpu=32)
    cluster.queue("team", capability={"cpu": 6})
    cluster.job("less", cpu=1, on="n1", queue="team")
    cluster.job("more", cpu=2, pods=2, on="n1", queue="team")
    cluster.job("elsewhere", cpu=9, on="n1")
    cluster.job("a", cpu=2, queue="team")

    found = explained(cluster.manifests, "a")

    assert found.cause == "quota"
    assert holders(found) == [("default/more", "running", {"cpu": "4"}), ("default/less", "running", {"cpu": "1"})]


@pytest.mark.parametrize("actions", [PLACING, "allocate"])
def test_nobody_holds_what_a_closed_queue_refuses(cluster, actions):
    cluster.node("n1")
    cluster.queue("team", state="Closed")
    cluster.job("old", cpu=2, on="n1", queue="team")
    cluster.job("a", cpu=1, queue="team")

    found = ask(cluster, "a", actions, SHARING, replays=0)

    assert (found.cause, found.holders) == ("quota", [])


def test_a_namespaces_quota_is_held_by_whatever_runs_in_it(cluster):
    cluster.node("n1", cpu=32)
    quota = {"spec": {"hard": {"cpu": 6}}, "status": {"hard": {"cpu": 6}, "used": {"cpu": 5}}}
    cluster.add({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "cap"}, **quota})
    cluster.job("old", cpu=2, on="n1")
    cluster.job("elsewhere", cpu=9, on="n1", namespace="other")
    cluster.add(foreign("web", "n1", 3))
    cluster.job("a", cpu=2)

    found = ask(cluster, "a", PLACING, ["gang", "resourcequota"], replays=0)

    assert found.cause == "quota"
    assert holders(found) == [("default/web", "foreign", {"cpu": "3"}), ("default/old", "running", {"cpu": "2"})]


def test_a_parents_limit_is_held_by_its_children_and_a_guarantee_does_not_help(cluster):
    cluster.node("n1", cpu=32)
    cluster.queue("dept", parent="root", capability={"cpu": 9}, deserved={"cpu": 9}, guarantee={"cpu": 9})
    for name in "abc":
        limits = {"capability": {"cpu": 5}, "deserved": {"cpu": 3}, "guarantee": {"cpu": 2}}
        cluster.queue(name, parent="dept", reclaimable=False, **limits)
    cluster.job("one", cpu=4, on="n1", queue="a")
    cluster.job("two", cpu=4, on="n1", queue="b")
    cluster.job("three", cpu=2, queue="c")

    found = explained(cluster.manifests, "three", plugins=["gang", {"name": "capacity", "enableHierarchy": True}])

    assert [job for job, *_ in holders(found)] == ["default/one", "default/two"]
    note = notes(found)["guarantee-unmet"]
    assert note.startswith("Queue c has none of its guarantee of 2 cpu.")
    assert note.endswith("held by a and b; no action reclaims; reclaimable is false on a and b.")


def test_another_schedulers_pods_are_named_by_their_owner(cluster):
    cluster.node("n1")
    web = owner("ReplicaSet", "web-6d4f8b7c9d")
    cluster.add(foreign("web-1", "n1", 3, web), foreign("web-2", "n1", 3, web), foreign("lone", "n1", 1))
    cluster.job("train", cpu=4)

    found = explained(cluster.manifests, "train")

    assert found.cause == "capacity"
    assert holders(found) == [("default/web", "foreign", {"cpu": "6"}), ("default/lone", "foreign", {"cpu": "1"})]
    assert found.summary == (
        "Job default/train waits because the only node that suits it has 1 cpu free, and it needs 4; "
        "another scheduler's pods hold 7 cpu (default/web and default/lone)."
    )


@pytest.fixture
def pools(cluster):
    cluster.nodes(2, "h100", cpu=190, gpu=8, labels={"pool": "h100"})
    cluster.nodes(3, "a100", cpu=94, gpu=8, labels={"pool": "a100"})
    h100 = {"nodeSelector": {"pool": "h100"}}
    cluster.job("nb-1", cpu=20, gpu=1, on="h100-1", spec=h100)
    cluster.job("nb-2", cpu=20, gpu=1, on="h100-2", spec=h100)
    cluster.job("other-pool", gpu=4, on="a100-1")
    cluster.job("big", cpu=160, gpu=8, spec=h100)
    return owned(cluster)


def test_scattered_room_is_that_of_the_nodes_that_suit_the_job(pools):
    found = explained(pools, "big")

    assert found.summary == (
        f"Job default/big waits because the 2 nodes that suit it have 14 {GPU} free, but scattered: a pod asks 8, and "
        "no node has more than 7; moving 1 pod would make room."
    )
    assert found.cause == "fragmentation"
    assert holders(found) == [("default/nb-1", "running", {GPU: "1"}), ("default/nb-2", "running", {GPU: "1"})]
    assert next(iter(offers(found))) == "move default/nb-1-0 from h100-1 to h100-2"


def test_nothing_is_said_of_what_other_pools_lack(pools):
    found = fumarole.explain("big", pools, replays=0)

    assert {node.node: node.suits for node in found.nodes if node.plugin} == {f"a100-{at}": False for at in (1, 2, 3)}
    assert "a100" not in printed(found)
    assert "a100" in printed(found, everything=True)
    assert "cpu" not in str(found.to_dict()["obstacles"]) + fumarole.schedule(pools).pending[0].reason


@pytest.mark.parametrize(("holder", "lacks"), [({"cpu": 8}, "cpu"), ({"gpu": 4}, GPU)])
def test_nor_of_nodes_that_are_too_small_for_the_pod(cluster, holder, lacks):
    cluster.node("large", cpu=8, gpu=8)
    cluster.nodes(3, "small", cpu=8, gpu=4)
    cluster.job("in-the-way", on="large", **holder)
    cluster.job("elsewhere", cpu=1, gpu=1, on="small-1")
    cluster.job("a", cpu=2, gpu=8)

    found = ask(cluster, "a", replays=0)

    assert "the only node that suits it has" in found.summary
    assert found.cause == "capacity"
    assert [(one.job, *one.holds) for one in found.holders] == [("default/in-the-way", lacks)]
    assert [node.node for node in found.nodes if node.suits is False] == ["small-1", "small-2", "small-3"]


def test_nor_of_nodes_that_a_plain_predicate_rules_out(pools):
    class OnlyFast:
        @hookimpl
        def predicate_fn(self, task, node):
            return None if node.labels["pool"] == "h100" else "too slow"

    config = configuration(PLACING, ["gang", "only-fast"])

    found = fumarole.explain("big", pools, config, plugins={"only-fast": OnlyFast}, replays=0)

    assert (found.cause, [job for job, *_ in holders(found)]) == ("fragmentation", ["default/nb-1", "default/nb-2"])
    assert {node.reason for node in found.nodes if node.suits is False} == {"too slow"}


@pytest.mark.parametrize("pods", [1, 2])
def test_of_resources_that_are_free_on_different_nodes_only_those_that_bind_are_named(cluster, pods):
    cluster.nodes(3, cpu=4, memory="4Gi")
    cluster.job("cache", cpu=1, memory="4Gi", on="node-1")
    cluster.job("busy", cpu=3, pods=2, on=["node-2", "node-3"])
    cluster.job("a", cpu=2, memory="1Gi", pods=pods)

    found = ask(cluster, "a", replays=0)

    assert found.summary.endswith("have 5 cpu free, but not where there is enough memory.")
    assert all("pods" not in one.holds for one in found.holders)


APART = {"labelSelector": {"matchLabels": {"app": "a"}}, "topologyKey": "kubernetes.io/hostname"}


@pytest.mark.parametrize(
    "job",
    [
        {"spec": {"nodeSelector": {"pool": "memory-optimised"}}},
        {"cpu": 9},
        {"cpu": 5, "pods": 3},
        {"cpu": 8},
        {"pods": 3, "ports": [80]},
        {
            "pods": 3,
            "spec": {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [APART]}}},
        },
        {"queue": "nowhere"},
        {"min_available": 2},
    ],
    ids=["selector", "too-large", "too-many", "daemons", "ports", "anti-affinity", "no-queue", "invalid"],
)
def test_a_job_that_empty_nodes_would_not_take_has_a_constraint(cluster, job):
    for name in cluster.nodes(2):
        cluster.add(foreign(f"agent-{name}", name, "100m", owner("DaemonSet", "agent")))
    cluster.job("busy", cpu=1, on="node-1")
    cluster.job("a", **{"cpu": 1, "labels": {"app": "a"}} | job)

    found = ask(cluster, "a", replays=0)

    assert (found.cause, found.holders) == ("constraint", [])
    assert "not-in-min-resources" not in notes(found)


def test_so_has_one_that_is_not_even_admitted(cluster):
    cluster.nodes(2)
    cluster.add(volcano_job("a", 3, 6))

    found = ask(cluster, "a", PLACING, SHARING, replays=0)

    assert found.cause == "constraint"
    assert found.summary.endswith("even when empty, the nodes that suit it hold only 2 of the 3 pods that it needs.")


def test_a_plugins_own_refusal_is_policy(cluster):
    cluster.node("n1")
    cluster.job("a", cpu=1)

    class Frozen:
        @hookimpl
        def job_ready(self, job):
            return "not this week"

    found = ask(cluster, "a", PLACING, ["frozen"], plugins={"frozen": Frozen}, replays=0)

    assert (found.cause, found.holders) == ("policy", [])


def test_a_switch_of_the_plugin_that_refuses_is_tried(cluster):
    @attrs.frozen
    class Arguments:
        closed: bool = True

    class Door:
        def __init__(self, args: Arguments):
            self._args = args

        @hookimpl
        def predicate_fn(self):
            return "the door is closed" if self._args.closed else None

    cluster.node("n1")
    cluster.job("a", cpu=1)

    found = fumarole.explain("a", cluster.manifests, configuration(PLACING, ["door"]), plugins={"door": Door})

    assert list(offers(found)) == ["set closed: false in the arguments of door"]


def test_a_strict_nodegroup_offers_to_be_lenient(cluster):
    cluster.node("grouped", labels={"volcano.sh/nodegroup-name": "fast"})
    cluster.node("plain")
    cluster.job("anywhere", cpu=1)

    found = explained(cluster.manifests, "anywhere", plugins=[*SHARING, "nodegroup"])

    assert list(offers(found)) == ["set strict: false in the arguments of nodegroup"]


def test_the_first_sentence_blames_the_plugin_that_the_best_remedy_is_about(cluster):
    cluster.node("n1", cpu=20)
    cluster.queue("a", deserved={"cpu": 10})
    cluster.queue("b", deserved={"cpu": 10})
    cluster.job("big", cpu=1, pods=12, on="n1", queue="a")
    cluster.job("mid", cpu=1, pods=8, on="n1", queue="b")
    cluster.job("late", cpu=1, pods=2, queue="b")
    setup = "allocate, preempt, reclaim", ["priority", "conformance", "capacity", "gang", "predicates"]

    found, unsearched = explained(cluster.manifests, "late", *setup), ask(cluster, "late", *setup, replays=0)

    assert found.summary.endswith("has 0 cpu free, and it needs 2; reclaim is stopped by gang.")
    assert next(iter(offers(found))) == "set enableReclaimable: false on gang"
    assert unsearched.summary.endswith("preempt is stopped by priority; reclaim is stopped by capacity and gang.")


def test_a_node_says_who_is_on_it_and_why_it_takes_no_waiting_job(pools):
    full, other = (fumarole.explain(name, pools) for name in ("h100-1", "node/a100-2"))

    assert full.summary.startswith(
        f"Node h100-1 runs 1 pod and has 170 of 190 cpu, 32Gi of 32Gi memory and 7 of 8 {GPU}"
    )
    assert holders(full) == [("default/nb-1", "running", {GPU: "1", "cpu": "20", "pods": "1"})]
    assert full.waiting == {"default/big": f"lacks {GPU} (asks 8, free 7)"}
    assert other.waiting == {"default/big": "predicates: node selector pool=h100 does not match"}


def test_with_estimates_it_says_when_the_job_starts(cluster):
    cluster.node("n1")
    cluster.job("old", cpu=8, on="n1", running_for="20m", estimate="1h")
    cluster.job("a", cpu=8)

    found = ask(cluster, "a", replays=0)

    forecast = found.to_dict()["forecast"]
    assert (forecast["start"], forecast["after"], forecast["reason"]) == (2400, ["default/old"], None)
    assert "In 40m, after default/old." in printed(found)


def test_a_node_that_is_added_brings_its_daemon_pods(cluster):
    cluster.node("n1", cpu=8)
    cluster.job("old", cpu=6, on="n1")
    cluster.job("new", cpu=4, pods=2)
    objects = [*cluster.manifests, foreign("agent", "n1", 1, owner("DaemonSet", "agent"))]

    changes = [remedy.changes[0] for remedy in explained(objects, "new").remedies]

    assert [change.value["count"] for change in changes if change.field == "add"] == [2]


def test_a_request_that_is_lowered_twice_is_told_once(cluster):
    cluster.nodes(2, cpu=8)
    cluster.add(volcano_job("big", 1, 30))

    found = explained(cluster.manifests, "big", plugins=[*SHARING, "overcommit"])

    told = [[change.text for change in remedy.changes] for remedy in found.remedies]
    assert ["ask for at most cpu 8 a pod", "let minResources fall to cpu 8"] in told


def test_a_remedy_that_evicts_many_is_told_in_a_few_lines(cluster):
    cluster.node("n1", cpu=100)
    cluster.job("old", cpu=1, pods=100, min_available=0, on="n1")
    cluster.job("a", cpu=100, priority=1)

    found = ask(cluster, "a")

    assert max(len(remedy.evicts) for remedy in found.remedies) == 100
    assert "and 97 more" in printed(found)
    assert printed(found).count("default/old-") + repr(found.remedies).count("default/old-") < 30


def test_on_a_narrow_screen_columns_move_closer_before_a_name_is_broken(pools):
    screen = Console(width=76, record=True)

    screen.print(*explain_tables(fumarole.explain("queue/default", pools)))

    assert re.search(rf"Resource +allocated deserved requested +cap.*\n(.*\n)+ +{GPU} ", screen.export_text())
