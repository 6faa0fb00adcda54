import pytest

from fumarole import DeviceClaim, VolumeClaim
from fumarole.findings import InputError
from fumarole.manifests import pod_specs
from fumarole.manifests.reader import Reader
from fumarole.model.pod_spec import HostPort, SpreadConstraint
from fumarole.model.resources import Resources
from fumarole.model.selectors import Selector
from fumarole.model.snapshot import Status
from tests.manifests.builders import GPU, container, node, pod, priority_class, refusal, snapshot, warning

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def read(*classes, **fields):
    return Reader(classes).pod(pod(**fields))


def cpus(amount, **fields):
    return container({"cpu": amount}, **fields)


def test_a_missing_request_takes_its_limit():
    spec = read(containers=[container({"cpu": "500m"}, {"cpu": 2, GPU: 1})]).spec
    assert spec.request == Resources({"cpu": "500m", GPU: 1, "pods": 1})


@pytest.mark.parametrize(
    ("fields", "cpu"),
    [
        ({"containers": [cpus(1), cpus(2)]}, 3),
        ({"containers": [cpus(1)], "initContainers": [cpus(4), cpus(2)]}, 4),
        ({"containers": [cpus(1)], "initContainers": [cpus(2, restartPolicy="Always"), cpus(4)]}, 6),
        ({"containers": [cpus(3)], "initContainers": [cpus(4), cpus(2, restartPolicy="Always")]}, 5),
        ({"containers": [cpus(1)], "overhead": {"cpu": "250m"}}, 1.25),
        ({"containers": [cpus(1)], "resources": {"requests": {"cpu": 4}}, "overhead": {"cpu": 1}}, 5),
        ({"containers": [cpus(1)], "resources": {"limits": {"cpu": 4}}}, 1),
        ({"resources": {"limits": {"cpu": 4}}}, 4),
    ],
)
def test_a_pod_requests_the_most_that_it_needs_at_once(fields, cpu):
    assert read(**fields).spec.request["cpu"] == cpu


def test_pod_level_resources_leave_the_plain_spec_at_hand():
    spec = read(containers=[cpus(1)], resources={"requests": {"cpu": 4}}).spec
    assert (spec.nominal["cpu"], spec.without_pod_level.request["cpu"]) == (4, 1)


@pytest.mark.parametrize(("asked", "reason", "cpu"), [(1, "Deferred", 2), (4, "Deferred", 4), (4, "Infeasible", 2)])
def test_a_container_being_resized_counts_with_the_larger_size(asked, reason, cpu):
    reader = Reader()
    status = {
        "containerStatuses": [{"name": "main", "resources": {"requests": {"cpu": 2}}}],
        "conditions": [{"type": "PodResizePending", "reason": reason}],
    }
    assert reader.pod(pod(containers=[cpus(asked)])).spec.request["cpu"] == asked
    assert reader.pod(pod(containers=[cpus(asked)], status=status)).spec.request["cpu"] == cpu


def test_scores_count_a_default_for_each_container_that_names_no_amount():
    spec = read(containers=[container(), cpus(0)]).spec
    assert (spec.nominal, spec.best_effort) == (Resources({"cpu": "100m", "memory": "400Mi"}), True)


def test_alike_pods_share_a_spec_however_they_are_spelt():
    first, second, third = snapshot(
        node(),
        pod("a", containers=[cpus(1, env=[{"name": "RANK", "value": "0"}])]),
        pod("b", containers=[cpus("1000m", name="other")], nodeName="n"),
        pod("c", containers=[cpus(1)], nodeSelector={"disk": "ssd"}),
    ).pods
    assert first.spec is second.spec is not third.spec
    assert first.spec.request is third.spec.request


def test_a_long_lived_reader_forgets_old_specs(monkeypatch):
    monkeypatch.setattr(pod_specs, "_TABLE_SIZE", 5)
    reader = Reader()
    first, *_ = [reader.pod(pod(containers=[cpus(amount)])).spec for amount in range(20)]
    again = reader.pod(pod(containers=[cpus(0)])).spec
    assert again is not first
    assert again.request == first.request


def test_a_bad_object_does_not_spoil_the_reader():
    reader = Reader()
    with pytest.raises(InputError, match=r"Pod bad: spec\.containers\[0\]\.resources\.requests\.cpu"):
        reader.pod(pod("bad", containers=[cpus("lots")]))
    assert reader.pod(pod(containers=[cpus(1)])).spec.request["cpu"] == 1


@pytest.mark.parametrize(
    ("fields", "priority"),
    [
        ({}, 5),
        ({"priorityClassName": "high"}, 100),
        ({"priorityClassName": "system-node-critical"}, 2_000_001_000),
        ({"priorityClassName": "high", "priority": 7}, 7),
        ({"priority": 7, "metadata": {"annotations": {"volcano.sh/task-priority": "-9"}}}, -9),
        ({"priority": 7, "metadata": {"annotations": {"volcano.sh/task-priority": "9999999999"}}}, 7),
        ({"priority": 7, "metadata": {"annotations": {"volcano.sh/task-priority": ""}}}, 7),
    ],
)
def test_priority(fields, priority):
    classes = priority_class("high", 100), priority_class("usual", 5, globalDefault=True)
    assert read(*classes, **fields).priority == priority


def test_a_pod_or_its_class_can_forgo_eviction():
    polite = priority_class("polite", 9, preemptionPolicy="Never")
    asked = [{}, {"preemptionPolicy": "Never"}, {"priorityClassName": "polite"}]
    assert [read(polite, **fields).spec.may_evict for fields in asked] == [True, False, False]


@pytest.mark.parametrize(("value", "expected"), [("true", True), (False, False), ("maybe", False)])
def test_preemptable(value, expected):
    assert read(metadata={"labels": {"volcano.sh/preemptable": value}}).preemptable is expected


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({}, Status.PENDING),
        ({"nodeName": "n"}, Status.BOUND),
        ({"nodeName": "n", "status": {"phase": "Running"}}, Status.RUNNING),
        ({"nodeName": "n", "metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}}, Status.RELEASING),
        ({"status": {"phase": "Failed"}, "metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}}, Status.FAILED),
    ],
)
def test_status(fields, status):
    assert read(**fields).status is status


def test_a_pod_started_when_it_was_scheduled():
    status = {"startTime": "1970-01-01T00:01:00Z"}
    scheduled = {"type": "PodScheduled", "status": "True", "lastTransitionTime": "1970-01-01T00:00:30Z"}
    assert read(nodeName="n", status=status).started == 60
    assert read(nodeName="n", status=status | {"conditions": [scheduled]}).started == 30


def test_match_label_keys_narrow_a_selector_by_each_pods_own_labels():
    term = {
        "labelSelector": {},
        "topologyKey": "zone",
        "matchLabelKeys": ["rev", "absent"],
        "mismatchLabelKeys": ["team"],
    }
    affinity = {"podAntiAffinity": {PREFERRED: [{"weight": 9, "podAffinityTerm": term}]}}
    pods = snapshot(*(pod(f"p{rev}", {"labels": {"rev": rev, "team": "a"}}, affinity=affinity) for rev in (1, 2))).pods
    assert [(str(term.selector), term.anti, term.weight) for each in pods for term in each.spec.affinity] == [
        ("rev=1, team NotIn (a)", True, 9),
        ("rev=2, team NotIn (a)", True, 9),
    ]


def test_required_node_affinity_without_terms_matches_nothing_and_none_asks_nothing():
    assert read(affinity={"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": []}}}).spec.required_nodes == ()
    assert read(affinity={"nodeAffinity": {}}).spec.required_nodes is None


def test_spread():
    entry = {"maxSkew": 2, "topologyKey": "zone", "whenUnsatisfiable": "ScheduleAnyway", "nodeTaintsPolicy": "Honor"}
    assert read(topologySpreadConstraints=[entry | {"labelSelector": {"matchLabels": {"gen": 3}}}]).spec.spread == (
        SpreadConstraint(Selector.of({"gen": "3"}), "zone", max_skew=2, hard=False, honors_taints=True),
    )


def test_on_the_host_network_every_port_is_a_host_port():
    containers = [container(ports=[{"containerPort": 80}, {"containerPort": 53, "hostPort": 53, "protocol": "UDP"}])]
    assert read(containers=containers).spec.host_ports == (HostPort(53, "UDP"),)
    assert read(containers=containers, hostNetwork=True).spec.host_ports == (HostPort(80), HostPort(53, "UDP"))


@pytest.mark.parametrize(
    ("fields", "code", "words"),
    [
        ({"containers": [container({GPU: 1})]}, "request-without-limit", "read as meant"),
        ({"containers": [container({"gpu": 1})]}, "unknown-resource", "nvidia.com/gpu"),
        ({"containers": [{"resources": {"request": {"cpu": 1}}}]}, "unknown-field", "'requests'"),
        ({"containers": [{"resources": {"cpu": 1}}]}, "unknown-field", "under requests"),
        ({"containers": []}, "no-containers", "asks for nothing"),
        ({"nodeselector": {"a": "b"}}, "unknown-field", "'nodeSelector'"),
        ({"containers": [{"nodeSelector": {"a": "b"}}]}, "unknown-field", "beside containers"),
        ({"priorityClassName": "high"}, "missing-priority-class", "'high'"),
        ({"volumes": [{"name": "data", "persistentVolumeClaim": {}}]}, "claim-not-modelled", "volume claim data"),
        ({"resourceClaims": [{"name": "gpu"}]}, "claim-not-modelled", "resource claim gpu"),
    ],
)
def test_what_may_surprise_is_a_warning(fields, code, words):
    finding = warning(pod(**fields))
    assert finding.code == code
    assert words in str(finding)


@pytest.mark.parametrize("slip", [{"nodeselector": {"a": "b"}}, {"containers": [{"resource": {}}]}])
def test_a_slip_is_found_behind_a_pod_that_is_otherwise_alike(slip):
    plain = {"containers": [{}]}
    assert warning(pod("sound", **plain), pod("faulty", **plain | slip)).code == "unknown-field"


@pytest.mark.parametrize("level", ["job", "task", "template"])
def test_a_selector_above_the_pods_spec_is_a_warning(level):
    template = {"spec": {"containers": [container({"cpu": 1})]}}
    task = {"name": "w", "replicas": 1, "template": template}
    job = {"tasks": [task]}
    {"job": job, "task": task, "template": template}[level]["nodeSelector"] = {"a": "b"}

    finding = warning(
        {"apiVersion": "batch.volcano.sh/v1alpha1", "kind": "Job", "metadata": {"name": "j"}, "spec": job}
    )

    assert (finding.code, finding.fix) == ("unknown-field", "Put it in the pod's spec, beside containers.")


@pytest.mark.parametrize(
    ("line", "code", "words"),
    [
        ("containers: [{resources: {limits: {memory: 4GB}}}]", "bad-quantity", "no unit 'GB'; write 4Gi"),
        ("containers: [{resources: {limits: {cpu: -1}}}]", "bad-quantity", "negative"),
        ("containers: [{resources: {limits: {cpu: true}}}]", "bad-quantity", "limits.cpu"),
        ("containers: [{resources: {limits: {cpu: '{{ .Values.cpu }}'}}}]", "unrendered-template", "render"),
        ("containers: {name: main}", "wrong-type", "spec.containers: expected a list, not a map"),
        ("tolerations: [spot]", "wrong-type", "spec.tolerations[0]: expected a map, not 'spot'"),
        ("tolerations: [{operator: exists}]", "bad-value", "Did you mean 'Exists'?"),
        ("nodeSelector: {zone: [a, b]}", "wrong-type", "spec.nodeSelector.zone: expected text, not a list"),
        ("priority: high", "wrong-type", "a whole number"),
        ("topologySpreadConstraints: [{topologyKey: z, labelSelector: {app: a}}]", "bad-value", "only matchLabels"),
    ],
)
def test_a_bad_field_is_named_with_its_line(line, code, words):
    finding = refusal(f"kind: Pod\nmetadata: {{name: p, namespace: ml}}\nspec:\n  schedulerName: volcano\n  {line}\n")
    assert finding.code == code
    assert str(finding).startswith("in.yaml:5: Pod ml/p: spec.")
    assert words in str(finding)


def sized(requests=None, limits=None):
    return {"name": "c", "image": "i", "resources": {"requests": requests, "limits": limits}}


WHOLE = {"cpu": 1, "memory": "1Gi"}


@pytest.mark.parametrize(
    ("fields", "qos"),
    [
        ({"containers": [sized(limits=WHOLE)]}, "Guaranteed"),
        ({"containers": [sized(WHOLE, WHOLE)], "initContainers": [sized()]}, "Burstable"),
        ({"containers": [sized(WHOLE, {"cpu": 2, "memory": "1Gi"})]}, "Burstable"),
        ({"containers": [sized(limits={"cpu": 1})]}, "Burstable"),
        ({"containers": [sized({"cpu": 0}, {"nvidia.com/gpu": 1})]}, "BestEffort"),
        ({"containers": [sized()], "resources": {"limits": WHOLE}}, "Guaranteed"),
    ],
)
def test_the_qos_class_is_kubernetes(fields, qos):
    assert Reader().pod(pod(**fields)).spec.qos == qos


def test_containers_keep_their_order_requests_and_limits():
    spec = (
        Reader()
        .pod(pod(containers=[sized({"cpu": 1}, {"memory": 5}), sized({"cpu": 2})], initContainers=[sized({"cpu": 3})]))
        .spec
    )
    assert [(dict(one.requests), dict(one.limits)) for one in spec.containers] == [
        ({"cpu": 1, "memory": 5}, {"memory": 5}),
        ({"cpu": 2}, {}),
    ]
    assert [one.requests["cpu"] for one in spec.init_containers] == [3]


def test_claims_are_values_of_the_pod_and_leave_its_spec_shared():
    def claiming(claim):
        volumes = [
            {"name": "data", "persistentVolumeClaim": {"claimName": claim}},
            {"name": "scratch", "ephemeral": {"volumeClaimTemplate": {"spec": {}}}},
            {"name": "plain", "emptyDir": {}},
        ]
        devices = [{"name": "gpu", "resourceClaimTemplateName": "one"}, {"name": "nic", "resourceClaimName": "net"}]
        status = {"resourceClaimStatuses": [{"name": "gpu", "resourceClaimName": f"{claim}-gpu"}]}
        return reader.pod(pod(volumes=volumes, resourceClaims=devices) | {"status": status})

    reader = Reader()
    first, second = claiming("a"), claiming("b")
    assert first.spec is second.spec
    assert second.volumes == (VolumeClaim("data", "b"), VolumeClaim("scratch", None, {"spec": {}}))
    assert second.devices == (DeviceClaim("gpu", "b-gpu", "one"), DeviceClaim("nic", "net"))


@pytest.mark.parametrize(("status", "cpus"), [({"capacity": {"cpu": 8}}, 8), ({}, 7)])
def test_a_nodes_capacity_is_its_allocatable_unless_it_says_more(status, cpus):
    written = {"metadata": {"name": "n"}, "status": {"allocatable": {"cpu": 7}, **status}}
    assert Reader().node(written).capacity["cpu"] == cpus
