import pytest

import fumarole
from fumarole import Write
from fumarole.engine.refusals import Refusal
from fumarole.engine.scheduler import Scheduler
from fumarole.engine.working_copy import WorkingCopy
from fumarole.offline.scenario import load_scenario
from fumarole_predicates.volumes.delayed import Delayed
from tests.claims import (
    DISK,
    NO_PROVISIONER,
    ZONE,
    bound,
    claim,
    csi_node,
    ephemeral,
    local_class,
    mounting,
    storage_class,
    thing,
    volume,
)

SELECTED = "volume.kubernetes.io/selected-node"
TIERS = {"tiers": [["priority", "gang"], ["predicates"]]}


@pytest.fixture
def zones(cluster):
    for name in ("a1", "a2", "b1"):
        cluster.node(name, labels={ZONE: name[0]})
    cluster.add(local_class())
    return cluster


def attachment(volume_name, node):
    spec = {"attacher": DISK, "nodeName": node, "source": {"persistentVolumeName": volume_name}}
    return thing("storage.k8s.io/v1", "VolumeAttachment", volume_name, spec=spec)


def findings(cluster):
    return {finding.code: finding.message for finding in fumarole.check(cluster.manifests)}


def advice(cluster, name):
    remedies = fumarole.explain(name, cluster.manifests).remedies
    return [" ".join(change.text for change in remedy.changes).strip() for remedy in remedies]


@pytest.mark.parametrize(
    "options", [{"zone": "b"}, {"labels": {ZONE: "b__c"}}, {"labels": {"failure-domain.beta.kubernetes.io/zone": "b"}}]
)
def test_a_pod_goes_where_its_volume_is(zones, options):
    zones.add(*bound("data", **options))
    zones.job("job", cpu=1, spec=mounting("data"))
    assert zones.schedule().nodes_of("job") == ["b1"]


def test_a_node_without_zone_labels_passes_the_labels_but_not_the_affinity(cluster):
    cluster.node("plain")
    cluster.add(*bound("labelled", labels={ZONE: "b"}), *bound("pinned", zone="b"))
    cluster.job("first", cpu=1, spec=mounting("labelled"))
    cluster.job("second", cpu=1, spec=mounting("pinned"))
    outcome = cluster.schedule()
    outcome.assert_placed("first")
    outcome.assert_waits("second", because=f"volume pv-pinned of claim pinned is only in {ZONE}=b")


def test_the_node_to_add_is_in_the_volumes_zone_and_has_its_driver(zones):
    zones.add(*bound("data", zone="b", csi=True), *(csi_node(name) for name in ("a1", "a2", "b1")))
    for name in ("a1", "b1"):
        zones.job(f"filler-{name}", cpu=8, on=name)
    zones.job("job", cpu=8, spec=mounting("data"))
    offered = advice(zones, "job")
    assert "copy the data of claim default/data to storage that the other nodes reach" in offered
    assert any(text.startswith("add 1 node like b1") for text in offered)


@pytest.mark.parametrize(
    ("objects", "words"),
    [
        ([], "does not exist"),
        ([claim("data", phase="Lost", volumeName="gone")], "has lost its volume gone"),
        ([claim("data", metadata={"deletionTimestamp": "2026-01-01T00:00:00Z"})], "is being deleted"),
        ([claim("data", volumeName="gone")], "names the volume gone, which does not exist"),
        ([claim("data", phase="Bound", volumeName="pv"), volume("pv")], "is not yet bound to its volume pv"),
        ([claim("data", "")], "is not bound, and has no storage class"),
        ([claim("data", "typo")], "is not bound, and its storage class typo does not exist"),
        ([claim("data", "now"), storage_class("now", delayed=False)], "is not bound yet"),
    ],
)
def test_a_claim_that_is_not_ready_holds_up_only_its_own_pod(zones, objects, words):
    zones.add(*bound("other"), *objects)
    zones.job(
        "job", min_available=1, cpu=1, roles={"ok": {"spec": mounting("other")}, "bad": {"spec": mounting("data")}}
    )
    zones.job("neighbour", cpu=1)
    outcome = zones.schedule()
    assert set(outcome.placements) == {"job-ok-0", "neighbour-0"}
    assert f"volume claim data {words}" in outcome.waiting["job-bad-0"]
    assert words in findings(zones)["claim-not-ready"]


def test_explain_says_that_the_missing_claim_is_all_that_lacks(zones):
    zones.add(*bound("other"))
    zones.job("job", cpu=1, spec=mounting("data"))
    assert advice(zones, "job") == ["create and bind claim default/data"]


def test_a_delayed_claim_gets_the_smallest_volume_that_suits_it(zones):
    wanted = {"selector": {"matchLabels": {"tier": "fast"}}}
    fast = {"node": "a2", "labels": {"tier": "fast"}}
    zones.add(claim("data", size="5Gi", **wanted), volume("small", "4Gi", **fast), volume("large", "9Gi", **fast))
    zones.add(volume("right", "7Gi", **fast), volume("slow", "5Gi", node="a1"))
    zones.add(
        volume("block", "5Gi", volumeMode="Block", **fast), volume("ro", "5Gi", accessModes=["ReadOnlyMany"], **fast)
    )
    zones.add(volume("held", "5Gi", claimRef={"namespace": "default", "name": "other"}, **fast))
    zones.job("job", cpu=1, spec=mounting("data"))
    result = zones.schedule().result
    assert (result.placements, result.volumes) == ({"default/job-0": "a2"}, {"default/data": {"volume": "right"}})
    (write,) = result.bindings[0].writes
    assert write.patch["metadata"] == {"annotations": {"pv.kubernetes.io/bound-by-controller": "yes"}}


def test_a_zonal_volume_that_one_pod_takes_is_gone_for_the_whole_zone(zones):
    zones.add(volume("only", zone="a"))
    zones.job("job", pods=2, min_available=1, cpu=8, spec=ephemeral())
    outcome = zones.schedule(cycles=1)
    assert outcome.result.volumes == {"default/job-0-scratch": {"volume": "only"}}
    assert "claim job-1-scratch finds no free volume of 1Gi, and class local makes none" in outcome.waiting["job-1"]


def test_a_gang_that_fails_gives_its_volumes_back(zones):
    zones.add(volume("only", node="a2"))
    zones.job("gang", pods=2, cpu=1, spec=ephemeral())
    zones.job("single", cpu=1, spec=ephemeral())
    assert zones.schedule(cycles=1).result.volumes == {"default/single-0-scratch": {"volume": "only"}}


def test_two_claims_of_a_pod_need_two_volumes(zones):
    zones.add(claim("big", size="8Gi"), claim("small"), volume("lone", node="a1"))
    zones.add(volume("first", "9Gi", node="b1"), volume("second", "2Gi", node="b1"))
    zones.job("job", cpu=1, spec=mounting("big", "small"))
    assert zones.schedule().result.volumes == {
        "default/big": {"volume": "first"},
        "default/small": {"volume": "second"},
    }


@pytest.mark.parametrize("later", [False, True])
def test_pods_that_share_a_claim_to_provision_go_to_its_node(zones, later):
    zones.add(storage_class("zonal", zones=["b"]), claim("data", "zonal"))
    zones.node("b2", labels={ZONE: "b"})
    zones.job("first", cpu=1, spec=mounting("data"))
    first = zones.run() if later else None
    zones.job("second", cpu=1, spec=mounting("data"))
    zones.job("large", cpu=7, spec=mounting("data"))
    outcome = zones.schedule()
    assert (first or outcome).result.volumes == {"default/data": {"node": "b1"}}
    assert outcome.nodes_of("second") == ["b1"]
    outcome.assert_waits("large", because="claim data is being provisioned for node b1")
    assert sum(bool(binding.writes) for binding in outcome.result.bindings) == 1


def test_a_finished_pods_ephemeral_volume_is_free_again(zones):
    zones.add(volume("only", node="a2"))
    for name in ("first", "second"):
        zones.job(name, cpu=1, spec=ephemeral())
    zones.run().assert_waits("second")
    zones.finish("first")
    assert zones.run().result.volumes == {"default/second-0-scratch": {"volume": "only"}}


def test_an_ephemeral_claim_of_another_owner_is_not_used(zones):
    zones.add(volume("pv"), claim("job-0-scratch"))
    zones.job("job", cpu=1, spec=ephemeral())
    zones.schedule().assert_waits("job", because="volume claim job-0-scratch was not made for this pod")


def test_attachments_count_as_a_resource_even_when_shared(cluster):
    cluster.node("n")
    cluster.add(csi_node("n", 2), *bound("data", csi=True))
    cluster.job("job", pods=3, min_available=1, spec=mounting("data"))
    outcome = cluster.schedule(**TIERS)
    assert len(outcome.placements) == 2
    assert f"lacks attachable-volumes-csi-{DISK}" in outcome.waiting["job-2"]


def test_a_volume_that_lingers_on_a_node_takes_up_its_limit(cluster):
    cluster.node("n")
    cluster.add(csi_node("n", 1), attachment("pv-old", "n"), *bound("old", csi=True), *bound("new", csi=True))
    cluster.job("job", cpu=1, spec=mounting("new"))
    cluster.schedule().assert_waits("job", because=f"the node can attach no more volumes of {DISK}")
    unlimited = {"name": "predicates", "arguments": {"predicate.NodeVolumeLimitsEnable": False}}
    cluster.schedule(unlimited).assert_placed("job")


def test_an_attached_volume_that_a_pod_uses_counts_once(cluster):
    cluster.node("n")
    cluster.add(csi_node("n", 2), attachment("pv-old", "n"), *bound("old", csi=True), *bound("new", csi=True))
    cluster.job("running", cpu=1, on="n", spec=mounting("old"))
    cluster.job("job", cpu=1, spec=mounting("new"))
    cluster.schedule().assert_placed("job")


@pytest.mark.parametrize(("zone", "is_refused"), [("a", False), ("b", True)])
def test_a_bind_that_waits_is_given_up_if_its_volume_is_made_out_of_reach(cluster, zone, is_refused):
    cluster.node("n", labels={ZONE: "a"})
    cluster.add(storage_class("disks"), claim("data", "disks"), volume("made", storage_class="other", zone=zone))
    cluster.job("job", cpu=1, spec=mounting("data"))
    scenario = load_scenario(cluster.manifests, None, now=cluster.now)
    scheduler, copy = Scheduler(scenario.policy), WorkingCopy(scenario.snapshot)
    waiting = scheduler.run_cycle(copy, cluster.now).binds
    done = {"metadata": {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}}, "spec": {"volumeName": "made"}}
    copy.objects.apply(Write("v1/PersistentVolumeClaim", "default/data", done))
    (outcome,) = scheduler.run_cycle(copy, cluster.now, waiting).resumed.values()
    assert isinstance(outcome, Refusal) == is_refused


def test_a_long_driver_name_is_shortened_alike_for_pod_and_node(cluster):
    driver, (data, pv), node = "x" * 50 + ".example.com", bound("data", csi=True), csi_node("n", 1)
    pv["spec"]["csi"]["driver"] = node["spec"]["drivers"][0]["name"] = driver
    cluster.node("n")
    cluster.add(data, pv, node)
    cluster.job("job", cpu=1, spec=mounting("data"))
    (name,) = [name for name in cluster.schedule().result.nodes[0].used if name.startswith("attachable")]
    assert len(name) == 62


def test_local_disks_never_run_unless_their_provisioner_is_ignored(cluster):
    cluster.node("n")
    cluster.add(storage_class("disks", NO_PROVISIONER), claim("data", "disks"), volume("pv", storage_class="disks"))
    cluster.job("job", cpu=1, spec=mounting("data"))
    cluster.schedule(**TIERS).assert_waits("job", because="Volcano takes that provisioner for a driver")
    cluster.schedule(tiers=[["proportion", "predicates"]]).assert_waits("job", because="no CSINode lists it")
    assert NO_PROVISIONER in findings(cluster)["no-csi-driver"]
    ignoring = {"name": "predicates", "arguments": {"volumebinding.ignoredProvisioners": [NO_PROVISIONER]}}
    cluster.schedule(ignoring).assert_placed("job")


def test_the_switches_turn_the_checks_off(zones):
    zones.add(*bound("data", zone="c", labels={ZONE: "c"}))
    zones.job("job", cpu=1, spec=mounting("data", "missing"))
    off = {"predicate.VolumeBindingEnable": False, "predicate.VolumeZoneEnable": False}
    zones.schedule({"name": "predicates", "arguments": off}).assert_placed("job")


def test_check_warns_of_a_claim_that_only_one_node_can_mount(zones):
    zones.add(*bound("data"))
    zones.job("job", pods=2, cpu=1, spec=mounting("data"))
    assert "2 pods of job default/job share the claim default/data" in findings(zones)["claim-not-shareable"]


def test_a_malformed_volume_is_left_out_and_stops_nobody_else(zones):
    zones.strict = False
    zones.add(claim("data"), volume("bad", nodeAffinity={"required": "a1"}), volume("good", "20Gi", node="b1"))
    zones.add(claim("chosen", metadata={"annotations": {SELECTED: "gone"}}))
    zones.job("job", cpu=1, spec=mounting("data"))
    zones.job("other", cpu=1, spec=mounting("chosen"))
    outcome = zones.schedule()
    assert outcome.placements == {"job-0": "b1"}
    assert "PersistentVolume bad: spec: a node selector needs a list of nodeSelectorTerms" in outcome.result.warnings[0]


@pytest.mark.parametrize("later", [False, True])
def test_pods_that_share_a_claim_follow_its_volume_though_the_class_could_make_another(zones, later):
    zones.add(storage_class("disks"), volume("pv", storage_class="disks", zone="a"), claim("data", "disks"))
    for name in ("a1", "a2"):
        zones.job(f"filler-{name}", cpu=4, on=name)
    zones.job("first", cpu=1, priority=1, spec=mounting("data") | {"nodeSelector": {ZONE: "a"}})
    if later:
        zones.run()
    zones.job("second", cpu=6, spec=mounting("data"))
    zones.schedule().assert_waits("second", because=f"volume pv of claim data is only in {ZONE}=a")


def test_an_ephemeral_claim_that_binds_at_once_gets_a_volume_to_itself(zones):
    zones.add(storage_class("static", delayed=False), volume("pv", storage_class="static", zone="b"))
    zones.job("first", cpu=1, spec=ephemeral("static"))
    assert zones.run().nodes_of("first") == ["b1"]
    zones.job("second", cpu=1, spec=ephemeral("static"))
    zones.schedule().assert_waits("second", because="is not bound yet")


def test_a_malformed_volume_is_passed_over_by_a_claim_that_binds_at_once(zones):
    zones.strict = False
    zones.add(volume("broken", "lots", storage_class=""), volume("pv", storage_class="", zone="b"), claim("data", ""))
    zones.job("job", cpu=1, spec=mounting("data"))
    assert zones.schedule().nodes_of("job") == ["b1"]


def test_nodes_that_the_same_volumes_reach_are_asked_about_once(cluster, monkeypatch):
    asked, ask = [], Delayed._first_unmet
    monkeypatch.setattr(Delayed, "_first_unmet", lambda *arguments: asked.append(1) or ask(*arguments))
    for number in range(20):
        cluster.node(f"n{number}")
    cluster.add(local_class(), *(volume(f"pv-{number}") for number in range(10)))
    cluster.job("job", pods=10, cpu=1, spec=ephemeral())
    cluster.schedule().assert_placed("job")
    assert len(asked) == 10


def test_an_evicted_pods_volume_does_not_count_however_late_the_limits_are_first_asked_about(cluster):
    cluster.node("n1", cpu=4)
    cluster.add(csi_node("n1", 2), attachment("pv-stuck", "n1"))
    cluster.add(volume("pv-stuck", csi=True), *bound("old", csi=True), *bound("new", csi=True))
    cluster.job("victim", cpu=4, on="n1", priority=0, spec=mounting("old"))
    cluster.job("plain", cpu=2, priority=2)
    cluster.job("mounting", cpu=2, priority=1, spec=mounting("new") | {"preemptionPolicy": "Never"})
    tiers = [{"plugins": [{"name": "priority"}]}, {"plugins": [{"name": "gang"}, {"name": "predicates"}]}]
    result = cluster.schedule(config={"actions": "enqueue, preempt, allocate", "tiers": tiers}, cycles=1).result
    assert len(result.pipelined) == 2


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ({"claimRef": "default/data"}, "spec.claimRef: 'default/data' is not a map"),
        ({"claimRef": {"name": ["data"]}}, "spec.claimRef.name: ['data'] is not text"),
        ({"claimRef": {"name": "data", "namespace": {"name": "default"}}}, "spec.claimRef.namespace: "),
        ({"csi": {"driver": {"name": "disk"}}}, "spec.csi.driver: "),
        ({"nodeAffinity": "zone-a"}, "nodeAffinity is not a map"),
    ],
)
def test_a_field_of_the_wrong_type_is_named_and_costs_only_its_volume(cluster, spec, words):
    cluster.node("n")
    cluster.job("a", cpu=1)
    faulty = volume("pv")
    faulty["spec"] |= spec

    result = fumarole.schedule([*cluster.manifests, faulty])

    assert len(result.bindings) == 1
    assert [words in warning for warning in result.warnings] == [True]
