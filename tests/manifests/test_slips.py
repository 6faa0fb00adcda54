"""A slip in a written object never changes the result without a word."""

import pytest

from tests.manifests.builders import loaded, manifest, refusal, template, warning

QUOTA = "apiVersion: v1\nkind: ResourceQuota\nmetadata: {name: q}\n"
RANGE = QUOTA.replace("ResourceQuota", "LimitRange")
CLASS = "apiVersion: storage.k8s.io/v1\nkind: StorageClass\nmetadata: {name: c}\n"
POD = template({"cpu": 1}, schedulerName="volcano")


@pytest.mark.parametrize(
    ("text", "fix"),
    [
        (QUOTA + "spec: {Hard: {cpu: 2}}", "Did you mean 'hard'?"),
        (QUOTA + "hard: {cpu: 2}", "Put it under spec."),
        (RANGE + "spec: {max: {cpu: 2}}", "Put it under spec.limits."),
        (RANGE + "spec: {limits: [{type: Pod, defaultRequests: {cpu: 2}}]}", "Did you mean 'defaultRequest'?"),
        (CLASS + "spec: {volumeBindingMode: WaitForFirstConsumer}", "This kind has its fields beside metadata."),
    ],
)
def test_a_stray_field_is_named_with_its_line_and_a_fix(text, fix):
    finding = warning(text)
    assert (finding.code, finding.file, finding.line, finding.fix) == ("unknown-field", "in.yaml", 4, fix)


@pytest.mark.parametrize(
    ("version", "kind", "spec", "words"),
    [
        ("apps/v1", "Deployment", {"replica": 3, "template": POD}, "'replicas'"),
        ("batch/v1", "Job", {"nodeSelector": {"a": "b"}, "template": POD}, "beside containers"),
        ("v1", "PersistentVolumeClaim", {"storageClass": "fast"}, "'storageClassName'"),
        ("kubeflow.org/v1", "TFJob", {"tfReplicaSpecs": {"PS": {"Replicas": 2, "template": POD}}}, "'replicas'"),
        ("ray.io/v1", "RayCluster", {"headGroupSpec": {"template": POD}, "workerGroupSpec": []}, "'workerGroupSpecs'"),
        (
            "kubeflow.org/v1",
            "TFJob",
            {"tfReplicaSpecs": {"PS": {"template": POD}}, "runPolicy": {"schedulingPolicy": {"minMember": 1}}},
            "'minAvailable'",
        ),
        (
            "jobset.x-k8s.io/v1alpha2",
            "JobSet",
            {"replicatedJobs": [{"name": "w", "parallelism": 3, "template": {"spec": {"template": POD}}}]},
            "Put it under spec.replicatedJobs.template.spec.",
        ),
    ],
)
def test_so_is_one_of_a_workload_or_claim_unless_it_is_dumped(version, kind, spec, words):
    def fixes(**metadata):
        findings = loaded(manifest(version, kind, "a", metadata, **spec))[1]
        return [words in finding.fix for finding in findings if finding.code == "unknown-field"]

    assert (fixes(), fixes(resourceVersion="1")) == ([True], [])


def test_a_gangs_minimum_under_the_name_that_another_kind_has_for_it_is_pointed_out():
    group = manifest("scheduling.volcano.sh/v1beta1", "PodGroup", "a", minAvailable=2)
    job = manifest("batch.volcano.sh/v1alpha1", "Job", "a", minMember=1, tasks=[{"replicas": 2, "template": POD}])

    assert (warning(group).fix, warning(job).fix) == ("Did you mean 'minMember'?", "Did you mean 'minAvailable'?")


def test_a_role_that_the_mpi_operator_does_not_know_is_pointed_out():
    roles = {"Launcher": {"template": POD}, "worker": {"replicas": 2, "template": POD}}

    finding = warning(manifest("kubeflow.org/v2beta1", "MPIJob", "a", mpiReplicaSpecs=roles))

    assert finding.message.endswith("worker: it is ignored, since its operator reads only Launcher and Worker")


def test_a_resource_that_an_unset_variable_left_empty_is_called_that():
    assert refusal(QUOTA.replace("ResourceQuota", "Node") + "status: {allocatable: {cpu: }}").message.endswith(
        "cpu: its quantity is missing"
    )


def test_a_field_that_resembles_none_may_be_of_a_newer_version():
    assert loaded(manifest("v1", "PersistentVolume", "v", iscsi={}, nfs={}, somethingNew=1))[1] == []


@pytest.mark.parametrize(
    ("text", "fix"),
    [
        (RANGE + "spec: {limits: [{type: container, max: {cpu: 2}}]}", "Did you mean 'Container'?"),
        (RANGE + "spec: {limits: [{max: {cpu: 2}}]}", "Add type: Container."),
        (CLASS + "volumeBindingMode: waitForFirstConsumer", "Did you mean 'WaitForFirstConsumer'?"),
    ],
)
def test_a_value_that_the_api_server_does_not_know_is_an_error(text, fix):
    finding = refusal(text)
    assert (finding.line, finding.fix) == (4, fix)


def test_a_limit_for_another_vendors_type_is_passed_over():
    assert loaded(RANGE + "spec: {limits: [{type: openshift.io/Image, max: {storage: 1Gi}}]}")[1] == []


def test_a_snapshot_that_lists_a_kind_without_its_version_is_an_error():
    finding = refusal("kind: List\nitems: []\nfumarole: {format: 2, listed: [Node]}")
    assert (finding.line, "'Node' is not apiVersion/Kind" in finding.message) == (3, True)


def test_a_claim_template_with_a_stray_dash_does_not_ask_for_nothing():
    written = manifest("resource.k8s.io/v1", "ResourceClaimTemplate", "t") | {"spec": [{"spec": {"devices": {}}}]}
    assert refusal(written).message == "ResourceClaimTemplate t: spec: expected a map, not a list"
