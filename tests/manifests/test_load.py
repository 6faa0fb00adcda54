import time

import pytest

from fumarole import Kind
from fumarole.manifests.snapshot_headers import SNAPSHOT_FORMAT
from fumarole.model.pod_spec import Taint
from fumarole.model.resources import Resources
from fumarole.model.snapshot import Phase
from tests.manifests.builders import (
    GPU,
    NOW,
    container,
    in_group,
    loaded,
    manifest,
    names,
    node,
    others,
    owned_by,
    pod,
    pod_group,
    priority_class,
    queue,
    refusal,
    snapshot,
    warning,
)


def dump(**header):
    return {"apiVersion": "v1", "kind": "List", "fumarole": {"format": SNAPSHOT_FORMAT, **header}, "items": []}


def test_lists_are_flattened_and_typed_lists_name_their_items():
    pods = {"apiVersion": "v1", "kind": "PodList", "items": [{key: pod("a")[key] for key in ("metadata", "spec")}]}
    result = snapshot({"kind": "List", "items": [pods, None, pod("b")]}, [node()], {"kind": "List", "items": None})
    assert (names(result.pods), names(result.nodes)) == (["a", "b"], ["n"])


def test_the_clock_is_the_given_one_else_the_snapshots_else_the_present():
    taken = dump(time="1970-01-01T01:00:00+00:30")
    assert (snapshot(taken, now=5).now, snapshot(taken, now=None).now) == (5, 1800)
    before = time.time()
    assert before <= snapshot(now=None).now <= time.time()


def test_a_snapshot_of_a_newer_format_is_refused():
    assert refusal(dump(format=SNAPSHOT_FORMAT + 1)).code == "newer-format"


def test_default_and_root_exist_and_are_the_oldest_queues():
    default, root, team = snapshot(queue("team"), queue("default", weight=3)).queues
    assert (default.weight, default.created, root.created, root.parent, root.reclaimable) == (3, 0, 0, None, False)
    assert (team.parent, team.state, team.weight, team.created) == ("root", "Open", 1, NOW)


def test_a_queue():
    annotations = {"volcano.sh/hierarchy": "eng/ml", "volcano.sh/hierarchy-weights": "2/3"}
    spec = {"weight": "2", "capability": {GPU: 8}, "guarantee": {"resource": {"cpu": 1}}, "reclaimable": False}
    read = snapshot(queue("ml", {"annotations": annotations}, **spec)).queues[-1]
    assert (read.weight, read.capability[GPU], read.guarantee["cpu"], read.reclaimable) == (2, 8, 1, False)
    assert list(read.annotations.values()) == ["root/eng/ml", "1/2/3"]


def test_a_node():
    metadata = {"labels": {"gen": 3, "spot": True}, "annotations": {"volcano.sh/oversubscription-cpu": "1500"}}
    written = node("n", metadata, taints=[{"key": "gpu", "value": True, "effect": "NoExecute"}], unschedulable=True)
    written["status"] = {"capacity": {"cpu": 8, "pods": 9}, "images": [{"names": ["a", "b"], "sizeBytes": 2**33}]}
    (read,) = snapshot(written).nodes
    assert (read.allocatable, read.labels) == (Resources({"cpu": 9.5, "pods": 9}), {"gen": "3", "spot": "true"})
    assert (read.taints, read.unschedulable) == ((Taint("gpu", "true", "NoExecute"),), True)
    assert read.images == {"a": 2**33, "b": 2**33}


def test_a_pod_group_keeps_the_names_that_only_a_quota_reads_apart():
    resources = {"cpu": 2, "requests.cpu": 3, f"requests.{GPU}": 1, "count/pods": 1}
    metadata = {"annotations": {"fumarole.io/estimate": "1h"}}
    full, bare = snapshot(
        priority_class("high", 9),
        pod_group("a", metadata, {"phase": "Inqueue"}, minMember=2, minResources=resources, priorityClassName="high"),
        pod_group("b"),
    ).groups
    assert (full.min_resources, dict(full.min_quota)) == (Resources({"cpu": 2}), resources)
    assert (full.min_member, full.priority, full.phase, full.estimate) == (2, 9, Phase.INQUEUE, 3600)
    assert (bare.min_resources, bare.queue_name, bare.phase) == (None, "default", Phase.PENDING)


def test_what_has_no_timestamp_is_youngest_and_then_goes_by_input_order():
    pods = snapshot(
        *map(pod, "kjihgfedcba"), pod("dated", {"creationTimestamp": "2099-01-01T00:00:00Z", "uid": "0"})
    ).pods
    assert names(sorted(pods, key=lambda each: (each.created, each.serial))) == ["dated", *"kjihgfedcba"]
    assert names(sorted(pods, key=lambda each: each.uid))[1:] == [*"kjihgfedcba"]


def test_bare_pods_get_one_group_for_each_controller():
    annotations = {"scheduling.volcano.sh/group-min-member": "2", "volcano.sh/a": "b", "other": "c"}
    metadata = owned_by("ReplicaSet", "web", uid="u1") | {"annotations": {"scheduling.volcano.sh/queue-name": "q"}}
    result = snapshot(
        queue("q"),
        manifest("apps/v1", "ReplicaSet", "web", {"annotations": annotations}),
        *(pod(name, metadata, containers=[container(limits={"cpu": 2})]) for name in "ab"),
        pod("alone"),
    )
    assert [each.group for each in result.pods] == ["default/podgroup-u1"] * 2 + ["default/podgroup-alone"]
    web, alone = result.groups
    assert (web.min_member, web.queue_name, web.annotations) == (2, "q", {"volcano.sh/a": "b"})
    assert (web.min_resources, web.min_quota["limits.cpu"]) == (Resources({"cpu": 4, "pods": 2}), 4)
    assert (alone.min_member, alone.queue_name) == (1, "default")


def test_only_pods_that_matter_are_kept():
    other, done = {"schedulerName": "default-scheduler"}, {"status": {"phase": "Succeeded"}, "nodeName": "n"}
    result = snapshot(
        node(),
        pod_group("job"),
        pod("theirs-waiting", {"uid": "u"}, **other),
        pod("theirs-running", nodeName="n", **other),
        pod("done", **done),
        pod("done-in-job", in_group("job"), **done),
    )
    assert [(each.name, each.group) for each in result.pods] == [
        ("theirs-running", None),
        ("done-in-job", "default/job"),
    ]


def test_other_objects_are_kept_by_kind_but_never_a_secret():
    result = snapshot(
        manifest("v1", "Service", "web", {"labels": {"tier": 1}}, selector={"gen": 2}),
        manifest("v1", "Secret", "token"),
        manifest("example.com/v1", "Budget", "b"),
        pod("p", {"namespace": "ml"}),
        kinds=[Kind("example.com/v1/Budget")],
    )
    objects = others(result)
    assert list(objects) == ["Service", "Budget", "Namespace"]
    (service,) = objects["Service"]
    assert (service["metadata"]["namespace"], service["metadata"]["labels"]) == ("default", {"tier": "1"})
    assert service["spec"]["selector"] == {"gen": "2"}
    assert objects["Namespace"][0]["metadata"]["labels"] == {"kubernetes.io/metadata.name": "ml"}


def test_a_kind_of_the_same_name_in_another_group_is_not_mistaken():
    result, warnings = loaded(manifest("rabbitmq.com/v1", "Queue", "mail"), manifest("longhorn.io/v1", "Node", "disk"))
    assert (names(result.queues), result.nodes) == (["default", "root"], [])
    assert [finding.code for finding in warnings] == ["unread-kind"] * 2


@pytest.mark.parametrize(
    "type",
    [
        "v1 ServiceAccount",
        "rbac.authorization.k8s.io/v1 Role",
        "monitoring.coreos.com/v1 PodMonitor",
        "policy/v1 PodDisruptionBudget",
    ],
)
def test_a_kind_that_plainly_has_no_pods_is_no_cause_for_a_warning(type):
    assert list(others(snapshot(manifest(*type.split(), "x")))) == type.split()[1:]


def test_a_later_object_replaces_an_earlier_one():
    result, (finding,) = loaded(queue("q", weight=1), queue("q", weight=5), node(), node())
    assert (result.queues[-1].weight, len(result.nodes), finding.code) == (5, 1, "duplicate-object")


@pytest.mark.parametrize(
    ("manifests", "code", "words"),
    [
        ([queue("research"), pod_group("g", queue="reserch")], "missing-queue", "Did you mean 'research'?"),
        ([pod(f"p{n}", in_group(f"g{n}")) for n in range(2000)], "missing-pod-group", "(and 1,999 more like it)"),
        ([pod(nodeName="gone")], "missing-node", "'gone'"),
        ([pod(schedulerName=None)], "other-scheduler", "Set schedulerName: volcano"),
        ([manifest("argoproj.io/v1alpha1", "Workflow", "c")], "unread-kind", "Workflow.argoproj.io"),
        ([manifest("v1", "node", "n")], "unread-kind", "Did you mean 'Node'?"),
        ([manifest("v1", "Queue", "q")], "unread-kind", "If Queue.scheduling.volcano.sh is meant"),
        ([manifest("v1", "Node", "n")], "node-without-pods", "nothing fits"),
        ([{"replicaCount": 1}], "not-an-object", "no kind"),
        ([pod_group("g", minMembers=2)], "unknown-field", "'minMember'"),
        ([pod_group("g", networkTopology={"mode": "hard"})], "not-modelled", "networkTopology"),
        ([pod_group("g", {"annotations": {"fumarole.io/estimate": "1 day"}})], "bad-annotation", "not a duration"),
        ([queue("q", guarantee={"cpu": 1})], "unknown-field", "guarantee.resource"),
        ([queue("q", capability={"Memory": "1Gi"})], "unknown-resource", "'memory'"),
        (
            [pod("p", {"annotations": {"scheduling.volcano.sh/group-min-member": "2"}})],
            "misplaced-annotation",
            "on a pod",
        ),
    ],
)
def test_what_may_surprise_is_one_warning(manifests, code, words):
    finding = warning(*manifests)
    assert finding.code == code
    assert words in str(finding)


def test_a_job_without_its_queue_and_a_pod_without_its_group_stay():
    result, _ = loaded(pod_group("g", queue="gone"), pod("p", in_group("gone")))
    assert (result.groups[0].queue_name, result.pods[0].group) == ("gone", "default/gone")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("just some words", "in.yaml:1: expected a Kubernetes object, not 'just some words'"),
        ("kind: List\nitems: 3", "in.yaml:2: List: items: expected a list, not 3"),
        ("kind: Pod\nmetadata: {}", "in.yaml:2: Pod: metadata: the object has no name"),
        (
            "kind: Pod\nmetadata:\n  name: a-{{ .Release.Name }}",
            "in.yaml:3: Pod a-{{ .Release.Name }}: metadata.name: this is a template",
        ),
        (
            "kind: Queue\nmetadata:\n  name: q\n  creationTimestamp: today",
            "in.yaml:4: Queue q: metadata.creationTimestamp: 'today' is not a time",
        ),
        (
            "kind: Service\nmetadata: {name: s}\nspec: {selector: web}",
            "in.yaml:3: Service s: spec.selector: expected a map",
        ),
    ],
)
def test_a_bad_object_is_named_with_its_line(text, words):
    assert str(refusal(text)).startswith(words)


def test_a_very_long_value_is_cut_short_in_a_message():
    assert len(str(warning(pod_group("g" * 5000, queue="q" * 5000)))) < 1000


def test_generate_name_gives_each_object_a_name_of_its_own():
    assert names(snapshot(*[pod(None, {"generateName": "run-"})] * 2).pods) == ["run-1", "run-2"]


def test_made_up_nodes_sort_in_order_and_take_no_name_twice():
    nodes = snapshot(node("node-02"), nodes=[f"9:cpu=8,memory=32Gi,{GPU}=4", "1: cpu=1, pods=5"]).nodes[1:]
    assert names(nodes) == ["node-01", *(f"node-{number:02}" for number in range(3, 12))]
    assert nodes[0].allocatable == Resources({"cpu": 8, "memory": "32Gi", GPU: 4, "pods": 110})
    assert (nodes[-1].allocatable["pods"], nodes[-1].labels["kubernetes.io/hostname"]) == (5, "node-11")


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("cpu=8", "a number of nodes"),
        ("2:cpu", "RESOURCE=QUANTITY"),
        ("2:gpu=1", "no resource 'gpu'"),
        ("2:memory=4GB", "write 4Gi"),
        ("2:cpu=-1", "out of range"),
        ("9999999:cpu=1", "limit"),
    ],
)
def test_a_bad_nodes_spec_is_refused(spec, words):
    assert words in refusal(nodes=[spec]).message
