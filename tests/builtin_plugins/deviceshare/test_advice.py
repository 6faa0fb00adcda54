"""What `check` and `explain` say."""

import pytest

import fumarole
from tests.builtin_plugins.deviceshare import gpus
from tests.lint.helpers import codes, config, entry, line_of, only


def configured(switch="VGPUEnable", **arguments):
    return config(["predicates", entry("deviceshare", gpus.arguments(switch, **arguments))])


def remedies(cluster, name, **arguments):
    found = fumarole.explain(name, cluster.manifests, gpus.config(**arguments))
    return [change for remedy in found.remedies for change in remedy.changes]


def proposed(cluster, name, **arguments):
    return [change.value for change in remedies(cluster, name, **arguments) if change.field == "arguments"]


@pytest.mark.parametrize(
    ("code", "line", "text"),
    [
        ("idle-plugin", "name: deviceshare", config(["predicates", "deviceshare"])),
        ("cards-not-assigned", "name: deviceshare", config([entry("deviceshare", gpus.arguments())])),
        ("two-gpu-schemes", "GPUSharingEnable", configured(GPUSharingEnable=True)),
        ("ascend-not-provided", "AscendHAMiVNPUEnable", configured("AscendHAMiVNPUEnable")),
        ("unknown-policy", "SchedulePolicy", configured(SchedulePolicy="Binpack", ScheduleWeight=1)),
        ("policy-without-weight", "SchedulePolicy", configured(SchedulePolicy="binpack")),
        ("weight-without-policy", "ScheduleWeight", configured(ScheduleWeight=1)),
        ("spread-scores-nothing", "ScheduleWeight", configured(SchedulePolicy="spread", ScheduleWeight=1)),
        ("not-for-this-scheme", "SchedulePolicy", configured("GPUSharingEnable", SchedulePolicy="binpack")),
        ("not-for-this-scheme", "NodeLockEnable", configured("GPUNumberEnable", NodeLockEnable=True)),
    ],
    ids=lambda value: value if len(value) < 30 else "",
)
def test_a_trap_in_the_entry_gets_one_finding_at_its_line(code, line, text):
    finding = only(text)
    assert (finding.code, line in line_of(finding, text), "Volcano" in finding.message) == (code, True, True)


@pytest.mark.parametrize(
    "arguments", [{}, {"SchedulePolicy": "spread"}, {"SchedulePolicy": "binpack", "ScheduleWeight": 1}]
)
def test_a_sound_cluster_gets_no_finding(cluster, arguments):
    cluster.add(gpus.config_map())
    cluster.node("plain")
    gpus.node(cluster, "n", mode="mig")
    gpus.running(cluster, "old", "n", "n-0[whole-0],NVIDIA,10000,0:")
    gpus.job(cluster, "a", memory=1000, annotations={"nvidia.com/use-gputype": "A100,H100"})
    assert codes(configured(**arguments), cluster.manifests) == []


@pytest.mark.parametrize(
    ("code", "words", "node", "job"),
    [
        ("no-usable-cards", "it has no annotation", {"register": None}, {}),
        ("no-usable-cards", "has 3 fields", {"register": "a,1,2:"}, {}),
        ("no-usable-cards", f"no {gpus.CORES}", {"resources": {gpus.CORES: 0}}, {}),
        ("unhealthy-card-used", "node n", {"register": "a,1,9,NVIDIA,false,hami-core:"}, {}),
        ("mig-falls-back", "matches NVIDIA-A100", {"mode": "mig"}, {}),
        ("unnamed-resource", gpus.PERCENTAGE, {"resources": {gpus.PERCENTAGE: 100}}, {"percentage": 50}),
        ("card-not-recorded", "default/a-0 (like 1 more)", {}, {"on": "n", "pods": 2}),
        ("never-fits-cards", "default/a-0", {}, {"memory": 10001}),
        ("never-fits-cards", "default/a-0", {}, {"annotations": {"volcano.sh/vgpu-mode": "mig"}}),
        ("gpu-type-misread", "trims no space", {}, {"annotations": {"nvidia.com/use-gputype": "A100, T4"}}),
        (
            "gpu-type-misread",
            "ignores its nvidia.com/nouse-gputype",
            {},
            {"annotations": {"nvidia.com/use-gputype": "A", "nvidia.com/nouse-gputype": "A10"}},
        ),
    ],
)
def test_a_trap_in_the_cluster_gets_one_finding(cluster, code, words, node, job):
    gpus.node(cluster, "n", **node)
    gpus.job(cluster, "a", **job)
    finding = only(configured(), cluster.manifests, ignore="idle-setting")
    assert (finding.code, words in finding.message) == (code, True)


def test_a_percentage_that_no_node_advertises_is_found_before_the_pod_exists(cluster):
    cluster.add(gpus.config_map())
    gpus.node(cluster, "n")
    task = {"name": "w", "replicas": 1, "template": {"spec": gpus.containers(gpus.limits(percentage=50))}}
    spec = {"minAvailable": 1, "tasks": [task]}
    cluster.add({"apiVersion": "batch.volcano.sh/v1alpha1", "kind": "Job", "metadata": {"name": "a"}, "spec": spec})
    assert "percentage-not-advertised" in codes(configured(), cluster.manifests)


def test_an_older_scheme_needs_both_of_a_nodes_keys(cluster):
    cluster.node("n", resources={gpus.GPU_NUMBER: 4})
    assert "needs both" in only(configured("GPUNumberEnable"), cluster.manifests).message


def test_packing_is_offered_where_small_slices_have_spoilt_every_card(cluster):
    gpus.node(cluster, "n", cards=2)
    gpus.job(cluster, "small", pods=2, memory=3000)
    gpus.job(cluster, "large", memory=9000)
    assert proposed(cluster, "large", SchedulePolicy="spread") == [
        {"deviceshare.SchedulePolicy": "binpack", "deviceshare.ScheduleWeight": 1}
    ]
    smaller = [change for change in remedies(cluster, "large", SchedulePolicy="spread") if change.field == "requests"]
    assert [change.value for change in smaller] == [{gpus.MEMORY: "7000"}]


def test_a_weight_is_offered_where_packing_within_nodes_is_not_enough(cluster):
    gpus.node(cluster, "a")
    gpus.node(cluster, "b")
    gpus.running(cluster, "old", "b", "b-0,NVIDIA,3000,0:")
    gpus.job(cluster, "small", memory=3000)
    gpus.job(cluster, "large", memory=9000)
    assert proposed(cluster, "large", SchedulePolicy="binpack") == [{"deviceshare.ScheduleWeight": 1}]


def test_spreading_is_offered_to_a_pod_that_needs_some_of_every_card(cluster):
    gpus.node(cluster, "n", cards=2)
    gpus.job(cluster, "small", pods=2, memory=5000)
    gpus.job(cluster, "wide", cards=2, memory=5000)
    assert proposed(cluster, "wide") == [{"deviceshare.SchedulePolicy": "spread"}]


def test_dropping_the_rule_in_the_way_is_offered(cluster):
    gpus.node(cluster, "n")
    gpus.job(cluster, "a", pods=2, min_available=1, memory=1000, labels=gpus.ALONE)
    rules = [{"team": "x"}, gpus.ALONE]
    assert proposed(cluster, "a-1", GPUExclusiveRules=rules) == [{"deviceshare.GPUExclusiveRules": rules[:1]}]


@pytest.mark.parametrize(("cards", "cause"), [(1, "capacity"), (2, "fragmentation")])
def test_a_pod_that_named_no_memory_is_a_holder_of_its_whole_card(cluster, cards, cause):
    gpus.node(cluster, "n", cards)
    gpus.running(cluster, "whole", "n", "n-0,NVIDIA,10000,0:")
    if cards > 1:
        gpus.running(cluster, "part", "n", "n-1,NVIDIA,1000,0:", memory=1000)
    gpus.job(cluster, "new")

    answer = fumarole.explain("new", cluster.manifests, gpus.config(), replays=0)

    assert answer.cause == cause
    assert "default/whole" in [holder.job for holder in answer.holders]


def test_no_hope_is_put_in_evicting_more_where_no_card_is_large_enough(cluster):
    gpus.node(cluster, "n")
    gpus.running(cluster, "low", "n", "n-0,NVIDIA,1000,0:", memory=1000, priority=1)
    gpus.job(cluster, "new", memory=20000, priority=9)

    outcome = gpus.schedule(cluster, actions="allocate, preempt")

    outcome.assert_waits("new", because="cleared for it, deviceshare still refused it")
