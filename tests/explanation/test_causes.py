"""The cause of a wait, and what the first sentence says of the nodes."""

from functools import partial

import pytest

import fumarole
from fumarole import hookimpl
from fumarole.engine.causes import Causes
from fumarole.offline.run import play
from fumarole.offline.scenario import load_scenario
from tests.claims import device_class, holding, resource_claim, resource_slice, using
from tests.engine.acting import scheduler_for
from tests.explanation.asking import PLACING, SHARING, ask, configuration, explained, holders, notes, offers, printed
from tests.explanation.scenes import GPU, stale, volcano_job
from tests.planning.moving import foreign, owner


def test_what_does_not_wait_has_no_cause(cluster):
    cluster.node("n1")
    cluster.job("a", cpu=1)

    data = ask(cluster, "a").to_dict()

    assert (data["cause"], data["holders"], data["forecast"]) == (None, [], None)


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


def test_room_for_one_more_pod_is_such_a_resource(cluster):
    cluster.node("crowded", resources={"pods": 1})
    cluster.node("busy")
    cluster.job("old", cpu=7, pods=2, on=["crowded", "busy"])
    cluster.job("filler", cpu=1, on="busy")
    cluster.job("a", cpu=1)

    assert ask(cluster, "a", replays=0).summary.endswith("have 1 cpu free, but not where there is enough pods.")


def test_a_share_of_one_resource_is_not_put_down_to_the_lack_of_another(cluster):
    cluster.node("n1", gpu=1)
    cluster.job("old", cpu=1, gpu=1, on="n1")
    cluster.add(stale("idle", 8))
    cluster.job("a", cpu=1, gpu=1, group_spec={"minResources": {"cpu": 1}})

    found = ask(cluster, "a", PLACING, ["gang", "overcommit"], replays=0)

    assert f"has 0 {GPU} free, and it needs 1, and overcommit does not admit it: cpu" in found.summary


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
    assert not {"not-in-min-resources", "room-scattered"} & {*notes(found)}


@pytest.mark.parametrize(("gang", "cause"), [(1, "fragmentation"), (2, "quota")])
def test_daemons_are_not_blamed_for_the_room_that_they_take(cluster, gang, cause):
    for name in cluster.nodes(2):
        cluster.add(foreign(f"agent-{name}", name, 3, owner("DaemonSet", "agent")))
    cluster.job("busy", cpu=3, on=["node-1", "node-2"])

    found = fumarole.explain("a", [*cluster.manifests, volcano_job("a", gang, 4)], replays=0)

    assert (found.cause, holders(found)) == (cause, [("default/busy", "running", {"cpu": "6"})])
    assert "another scheduler" not in found.summary


def test_a_node_that_its_daemons_leave_too_small_does_not_suit_the_pod(cluster):
    cluster.nodes(2)
    cluster.add(foreign("agent", "node-1", "100m", owner("DaemonSet", "agent")))
    cluster.job("busy", cpu=1, on="node-2")
    cluster.job("a", cpu=8)

    found = ask(cluster, "a", replays=0)

    assert (found.cause, holders(found)) == ("capacity", [("default/busy", "running", {"cpu": "1"})])


def test_a_daemon_that_is_going_leaves_its_node_large_enough(cluster):
    cluster.node("n1")
    going = foreign("agent", "n1", "100m", owner("DaemonSet", "agent"))
    going["metadata"]["deletionTimestamp"] = "2025-01-01T00:00:00Z"
    cluster.add(going)
    cluster.job("busy", cpu=1, on="n1")
    cluster.job("a", cpu=8)

    run = play(load_scenario(cluster.manifests, configuration(PLACING, ["gang"])), cycles=1)

    assert Causes().of(run.final_cycle, run.cluster.jobs["default/a"], run.last) == "capacity"


@pytest.mark.parametrize("second_tier", [["gang"], ["gang", "proportion"]])
def test_room_that_is_held_for_an_overdue_gang_is_not_free(cluster, second_tier):
    cluster.node("n1")
    cluster.job("old", cpu=3, on="n1")
    cluster.job("overdue", cpu=4, pods=2, age="2h", annotations={"volcano.sh/sla-waiting-time": "1h"})
    cluster.job("a", cpu=2)

    found = ask(cluster, "a", PLACING, ["sla"], second_tier, replays=0)

    assert found.cause == "capacity"
    assert holders(found) == [("default/overdue", "admitted", {"cpu": "4"}), ("default/old", "running", {"cpu": "3"})]
    assert "the only node that suits it has 1 cpu free, and it needs 2" in found.summary


def test_a_policy_that_would_refuse_the_empty_node_too_makes_no_constraint(cluster):
    class Later:
        @hookimpl
        def predicate_fn(self):
            return fumarole.NoRoom("kept for the night", cause="policy")

    cluster.node("n1")
    cluster.job("old", cpu=8, on="n1")
    cluster.job("a", cpu=1)

    assert ask(cluster, "a", PLACING, ["later"], plugins={"later": Later}, replays=0).cause == "capacity"


@pytest.mark.parametrize(("pods", "cause"), [(2, "fragmentation"), (3, "constraint")])
def test_that_no_domain_is_large_enough_takes_no_replay_which_a_simulation_could_not_afford(cluster, pods, cause):
    for rack in "ab":
        members = [{"type": "Node", "selector": {"exactMatch": {"name": name}}} for name in cluster.nodes(2, rack)]
        hypernode = {"apiVersion": "topology.volcano.sh/v1alpha1", "kind": "HyperNode", "metadata": {"name": rack}}
        cluster.add(hypernode | {"spec": {"tier": 1, "members": members}})
    cluster.job("busy", cpu=1, on=["a-1", "b-1"])
    cluster.job("a", cpu=8, pods=pods, group_spec={"networkTopology": {"mode": "hard", "highestTierAllowed": 1}})

    run = play(load_scenario(cluster.manifests, configuration(PLACING, ["gang", "network-topology-aware"])))

    assert Causes().of(run.final_cycle, run.cluster.jobs["default/a"], run.last) == cause


def test_a_domain_that_grows_large_enough_is_no_longer_a_constraint(cluster):
    cluster.nodes(2)
    cluster.node("apart")
    members = [{"type": "Node", "selector": {"regexMatch": {"pattern": "^node-"}}}]
    rack = {"apiVersion": "topology.volcano.sh/v1alpha1", "kind": "HyperNode", "metadata": {"name": "rack"}}
    cluster.add(rack | {"spec": {"tier": 1, "members": members}})
    cluster.job("busy", cpu=1, on="node-1")
    cluster.job("a", cpu=8, pods=2, group_spec={"networkTopology": {"mode": "hard", "highestTierAllowed": 1}})
    scheduler, state = scheduler_for(cluster, "allocate", **dict.fromkeys(["gang", "network-topology-aware"]))
    late, causes, found = state.nodes["node-2"].static, Causes(), []

    for change in (partial(state.remove_node, "node-2"), partial(state.put_node, late)):
        change()
        scheduler.run_cycle(state, 0, review=lambda cycle: found.append(causes.of(cycle, state.jobs["default/a"])))

    assert found == ["constraint", "fragmentation"]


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


def test_with_estimates_it_says_when_the_job_starts(cluster):
    cluster.node("n1")
    cluster.job("old", cpu=8, on="n1", running_for="20m", estimate="1h")
    cluster.job("a", cpu=8)

    found = ask(cluster, "a", replays=0)

    forecast = found.to_dict()["forecast"]
    assert (forecast["start"], forecast["after"], forecast["reason"]) == (2400, ["default/old"], None)
    assert "In 40m, after default/old." in printed(found)


def test_lack_of_room_does_not_hide_that_a_later_plugin_would_never_have_the_pod_there(cluster):
    class Never:
        @hookimpl
        def predicate_fn(self, task):
            return "not for new pods" if task.name.startswith("new") else None

    cluster.node("n", resources={"cpu": 4, "pods": 1})
    cluster.job("old", cpu=1, on="n")
    cluster.job("new", cpu=1)

    found = ask(cluster, "new", PLACING, ["predicates", "never"], plugins={"never": Never}, replays=0)

    assert found.summary.endswith("; no node suits it: never: not for new pods.")
    assert (found.cause, found.holders) == ("constraint", [])
    assert [(node.plugin, node.suits) for node in found.nodes] == [("never", False)]


def gang_of(least, **roles):
    """Each role has its replicas, cpu and GPUs, and perhaps more of its pods' spec."""

    def task(name, replicas, cpu, gpu, spec=()):
        container = {"name": "main", "resources": {"requests": {"cpu": cpu, GPU: gpu}, "limits": {GPU: gpu}}}
        return {"name": name, "replicas": replicas, "template": {"spec": {"containers": [container], **dict(spec)}}}

    job = volcano_job("gang", 1, 1)
    return job | {"spec": {"minAvailable": least, "tasks": [task(name, *parts) for name, parts in roles.items()]}}


@pytest.mark.parametrize("plugins", [["gang", "predicates"], SHARING])
@pytest.mark.parametrize(
    ("gang", "cause", "said"),
    [
        (gang_of(2, master=(1, 2, 8), worker=(1, 1, 8)), "capacity", f"have 8 {GPU} free, and it needs 16"),
        (gang_of(3, head=(1, 1, 0), worker=(2, 1, 8)), "capacity", f"have 8 {GPU} free, and it needs 16"),
        (gang_of(3, head=(1, 1, 0), worker=(4, 1, 8)), "capacity", f"have 8 {GPU} free, and it needs 16"),
        (gang_of(3, head=(1, 0, 0), worker=(2, 1, 8)), "capacity", f"have 8 {GPU} free, and it needs 16"),
        (gang_of(3, master=(1, 2, 4), worker=(4, 1, 4)), "capacity", f"have 8 {GPU} free, and it needs 12"),
        (gang_of(3, master=(1, 2, 8), worker=(2, 1, 8)), "constraint", ""),
        (gang_of(4, head=(1, 1, 0), worker=(3, 1, 8)), "constraint", "hold only 2 of the 3 pods"),
    ],
)
def test_a_gang_of_unlike_pods_needs_what_they_ask_together(cluster, plugins, gang, cause, said):
    cluster.nodes(2, "n", cpu=16, gpu=8)
    cluster.job("old", cpu=1, gpu=8, on="n-1")
    objects, config = [*cluster.manifests, gang], configuration("allocate, backfill", plugins)

    found = fumarole.explain("gang", objects, config, replays=0)
    run = play(load_scenario(objects, config))

    assert found.cause == Causes().of(run.final_cycle, run.cluster.jobs["default/gang"], run.last) == cause
    assert said in found.summary
    assert holders(found) == [("default/old", "running", {GPU: "8"})] * (cause == "capacity")


def test_pods_that_have_other_nodes_to_go_to_take_nothing_from_these(cluster):
    cluster.nodes(2, "n", cpu=8, gpu=1)
    cluster.node("plain", cpu=8)
    cluster.job("a", cpu=4, on="n-1")
    cluster.job("b", cpu=4, on="n-2")
    gang = gang_of(2, head=(1, 8, 0), worker=(1, 8, 1))

    assert explained([*cluster.manifests, gang], "gang", plugins=["gang", "predicates"]).cause == "fragmentation"


def test_a_capability_is_held_against_all_kinds_of_pod(cluster):
    cluster.node("n1", cpu=16, gpu=8)
    cluster.queue("default", capability={GPU: 7})
    cluster.job("old", gpu=2, on="n1")
    gang = gang_of(2, master=(1, 2, 4), worker=(1, 1, 4))

    assert explained([*cluster.manifests, gang], "gang", "allocate").cause == "quota"


@pytest.mark.parametrize(("name", "who"), [("gang", "its pod"), ("gang-open-0", "its sibling")])
def test_a_gang_that_waits_for_a_gated_pod_names_the_gate(cluster, name, who):
    cluster.node("n1")
    cluster.job("gang", cpu=1, roles={"open": {}, "gated": {"spec": {"schedulingGates": [{"name": "data"}]}}})

    assert f"{who} gang-gated-0 is behind the scheduling gate data" in ask(cluster, name, replays=0).summary


@pytest.mark.parametrize("name", ["gang", "gang-open-0", "gang-gated-0"])
def test_a_gang_that_is_promised_room_in_part_is_explained_although_no_pod_was_refused(cluster, name):
    cluster.node("n1")
    cluster.job("gang", cpu=1, roles={"open": {}, "gated": {"spec": {"schedulingGates": [{"name": "data"}]}}})

    assert "lift the scheduling gate data" in offers(fumarole.explain(name, cluster.manifests))


@pytest.mark.parametrize("name", ["new", "new-0"])
@pytest.mark.parametrize(("cpu", "is_named"), [(4, False), (5, True)])
def test_a_terminating_pod_is_named_where_its_room_is_needed(cluster, name, cpu, is_named):
    cluster.node("n1")
    cluster.job("old", cpu=4, on="n1", terminating=True)
    cluster.job("new", cpu=cpu)

    assert ("n1 once default/old-0 has terminated" in ask(cluster, name).summary) is is_named


@pytest.mark.parametrize(("wanted", "devices", "is_named"), [("new", 1, True), ("new", 2, False), ("held", 1, False)])
def test_a_terminating_pod_is_named_where_its_device_is_needed(cluster, wanted, devices, is_named):
    cluster.node("n1")
    status = holding("n1", f"gpu-{devices - 1}") | {
        "reservedFor": [{"resource": "pods", "name": "old-0", "uid": "default/old-0"}]
    }
    cluster.add(device_class(), resource_slice("n1", devices), resource_claim("held", status=status))
    cluster.add(resource_claim("new"))
    cluster.job("old", cpu=1, on="n1", terminating=True, spec=using("held"))
    cluster.job("new", cpu=1, spec=using(wanted))

    summary = fumarole.explain("new", cluster.manifests).summary

    assert summary == f"Job default/new runs with 1 pod on n1{' once default/old-0 has terminated' * is_named}."
