"""A real API server with a stock Volcano's webhooks and controllers takes, changes and refuses what Fumarole says."""

import base64
import os
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path
from types import SimpleNamespace

import attrs
import pytest
import yaml

from fumarole.engine.surroundings import create_planned_pods
from fumarole.engine.working_copy import WorkingCopy
from fumarole.manifests.reader import Reader
from fumarole.model.resources import Resources
from fumarole.model.snapshot import Phase
from tests.lint.fixes.by_field import followed, is_mechanical
from tests.live.control_plane import (
    Refused,
    certify,
    eventually,
    free_port,
    running_control_plane,
    running_controllers,
)
from tests.live.kinds import KINDS
from tests.live.volcano import running
from tests.manifests.admission import cases
from tests.manifests.admission.predictions import beside_queues, checked, refusals

CONTROLLERS, WEBHOOKS, CRDS = map(os.environ.get, ("VC_CONTROLLER_MANAGER", "VC_WEBHOOK_MANAGER", "VOLCANO_CRDS"))
pytestmark = [
    pytest.mark.skipif(
        not (CONTROLLERS and WEBHOOKS and CRDS),
        reason="VC_CONTROLLER_MANAGER, VC_WEBHOOK_MANAGER and VOLCANO_CRDS do not name a stock Volcano",
    ),
    pytest.mark.xdist_group("live"),
]

# Those that a stock install has on, with their kind and operations.
STOCK = {
    "/jobs/mutate": ("Job", ["CREATE"]),
    "/jobs/validate": ("Job", ["CREATE", "UPDATE"]),
    "/queues/mutate": ("Queue", ["CREATE"]),
    "/queues/validate": ("Queue", ["CREATE", "UPDATE", "DELETE"]),
    "/podgroups/validate": ("PodGroup", ["CREATE"]),
    "/hypernodes/validate": ("HyperNode", ["CREATE", "UPDATE"]),
}
# Tolerations are added only for taints that some node has.
TAINTS = [{"key": f"node.kubernetes.io/{state}", "effect": "NoExecute"} for state in ("not-ready", "unreachable")]
TAINTS += [{"key": name, "effect": "NoSchedule"} for name in (cases.GPU, "example.com/fpga")]
ROOM = {"allocatable": {"pods": 9, cases.GPU: 1, "example.com/fpga": 1}}
NODE = cases.thing("Node", "n", spec={"taints": TAINTS}, status=ROOM)


def register(plane, path, port, certificate):
    kind, operations = STOCK[path]
    group, version = KINDS[kind][0].split("/")
    webhook = {
        "name": f"{kind.lower()}.volcano.sh",
        "clientConfig": {"url": f"https://127.0.0.1:{port}{path}", "caBundle": base64.b64encode(certificate).decode()},
        "rules": [
            {"apiGroups": [group], "apiVersions": [version], "operations": operations, "resources": [KINDS[kind][1]]}
        ],
        "admissionReviewVersions": ["v1"],
        "sideEffects": "NoneOnDryRun",
        "timeoutSeconds": 30,
    }
    resource = f"{'mutating' if path.endswith('mutate') else 'validating'}webhookconfigurations"
    body = {"metadata": {"name": f"volcano-admission-service{path.replace('/', '-')}"}, "webhooks": [webhook]}
    plane.request("POST", f"/apis/admissionregistration.k8s.io/v1/{resource}", body)


def answer(plane, manifest, *, for_real=False):
    """As `kubectl apply`: the object as it is stored, or else the refusal."""
    kind, metadata = manifest["kind"], manifest["metadata"]
    namespace, query = metadata.get("namespace", "default"), "" if for_real else "?dryRun=All"
    with suppress(Refused):
        metadata = metadata | {
            "resourceVersion": plane.get(kind, metadata["name"], namespace)["metadata"]["resourceVersion"]
        }
    method, name = ("PUT", metadata["name"]) if "resourceVersion" in metadata else ("POST", None)
    try:
        return plane.request(method, plane.path(kind, name, namespace) + query, manifest | {"metadata": metadata})
    except Refused as refusal:
        return refusal


def is_taken(plane, manifest, **options):
    said = answer(plane, manifest, **options)
    print(manifest["metadata"]["name"], said if isinstance(said, Refused) else "is taken")
    return not isinstance(said, Refused)


@pytest.fixture(scope="module")
def plane():
    crds = [yaml.load(path.read_text(), yaml.CSafeLoader) for path in sorted(Path(CRDS).glob("*.yaml"))]
    with ExitStack() as stack:
        flags = ["--enable-admission-plugins=ExtendedResourceToleration"]
        plane = stack.enter_context(running_control_plane(crds, flags))
        stack.enter_context(running_controllers(plane, "resourcequota", "deployment", "replicaset"))
        plane.create(cases.queue("root"), cases.queue("default"), *cases.CLASSES)  # The scheduler makes the first two.
        port, certificate = free_port(), certify(plane.folder, "webhooks")
        for path in STOCK:
            register(plane, path, port, certificate.read_bytes())
        home, kubeconfig = SimpleNamespace(folder=plane.folder), f"--kubeconfig={plane.kubeconfig}"
        flags = [f"--tls-cert-file={certificate}", f"--tls-private-key-file={certificate.with_suffix('.key')}"]
        flags += [f"--ca-cert-file={certificate}", f"--enabled-admission={','.join(STOCK)}"]
        flags += ["--listen-address=127.0.0.1", f"--port={port}", f"--webhook-url=https://127.0.0.1:{port}"]
        stack.enter_context(running(home, "webhooks", WEBHOOKS, kubeconfig, *flags))
        eventually(lambda: "denied" in str(answer(plane, cases.queue(parent="q"))))
        flags = ["--leader-elect=false", "--controllers=+job-controller,+pg-controller,+queue-controller"]
        stack.enter_context(running(home, "controllers", CONTROLLERS, kubeconfig, *flags))
        for queue in cases.QUEUES:
            name = queue["metadata"]["name"]
            eventually(lambda: is_taken(plane, queue, for_real=True))  # noqa: B023
            eventually(lambda: plane.get("Queue", name).get("status", {}).get("state") == "Open")  # noqa: B023
            plane.request("PATCH", f"{plane.path('Queue', name)}/status", {"status": queue.get("status", {})})
        # The webhooks have a cache of their own, in which this is the last change.
        eventually(lambda: not is_taken(plane, cases.queue(parent="busy")))
        yield plane


@pytest.mark.parametrize("name", cases.TAKEN | cases.REFUSED)
def test_volcano_refuses_the_same_and_takes_it_once_it_is_fixed(plane, name):
    manifests = beside_queues((cases.TAKEN | cases.REFUSED)[name])
    found = refusals(manifests)
    assert is_taken(plane, manifests[-1]) == (not found)
    if found and is_mechanical(found[0]) and " in Queue " not in found[0].fix:
        assert is_taken(plane, followed(manifests, found[0])[-1])


@pytest.mark.parametrize(
    "change", [{"replicas": 3}, {"minAvailable": 1}, {"name": "other"}, cases.task("w", 2, cases.box({"cpu": 2}))]
)
def test_the_same_edits_of_a_job_are_refused(plane, change):
    with suppress(Refused):
        plane.create(cases.job("edited", cases.task("w", 2), minAvailable=1))
    eventually(lambda: plane.get("Job", "edited").get("status", {}).get("state"))
    before, after = plane.get("Job", "edited"), plane.get("Job", "edited")
    after["spec"]["tasks"][0] |= change
    after["metadata"]["resourceVersion"] = before["metadata"]["resourceVersion"]
    assert is_taken(plane, after) == (not refusals([before, after]))


def predicted(manifests):
    """Once every job has been admitted."""
    snapshot, _ = checked([NODE, *cases.CLASSES, *cases.QUEUES, *manifests], tolerate_extended_resources=True)
    cluster = WorkingCopy(snapshot)
    for job in cluster.jobs.values():
        cluster.set_phase(job, Phase.INQUEUE)
        create_planned_pods(cluster, job)
    return cluster


def prepare(plane, namespace, manifests):
    """Creates the namespace's rules, and returns what else it has."""
    plane.create({"kind": "Namespace", "metadata": {"name": namespace}})
    rules = [one for one in manifests if one["kind"] in ("ResourceQuota", "LimitRange")]
    plane.create(*rules)
    for name in (one["metadata"]["name"] for one in rules if one["kind"] == "ResourceQuota"):
        eventually(lambda: plane.get("ResourceQuota", name, namespace)["status"].get("used"))  # noqa: B023
    return manifests[len(rules) :]


def listed(plane, kind, namespace):
    return plane.request("GET", plane.path(kind, None, namespace))["items"]


def essence(pod):
    spec = pod.spec
    return (
        *(spec.request, spec._limits, spec.containers, spec.init_containers, spec.qos),
        frozenset(spec.node_selector.requirements),
        frozenset(spec.tolerations),
        pod.priority,
        pod.preemptable,
        pod.role,
        frozenset(volume.claim for volume in pod.volumes),
    )


def assert_same_use(plane, namespace, cluster):
    for account in cluster.quotas.accounts.get(namespace, ()):
        status = plane.get("ResourceQuota", account.key.partition("/")[2], namespace)["status"]
        used = {name: amount for name, amount in Resources(status["used"]).items() if "storage" not in name}
        assert {name: account.used(name) / 1000 for name in used} == used


@pytest.mark.parametrize("namespace", cases.NAMESPACES)
def test_the_api_server_creates_the_same_pods(plane, namespace):
    manifests = cases.within(namespace, cases.NAMESPACES[namespace])
    for manifest in prepare(plane, namespace, manifests):
        assert is_taken(plane, manifest, for_real=True) != manifest["metadata"]["name"].startswith("no")
    cluster = predicted(manifests)
    stored = map(Reader().pod, listed(plane, "Pod", namespace))
    assert {pod.key: essence(pod) for pod in stored} == {key: essence(pod) for key, pod in cluster.tasks.items()}
    assert_same_use(plane, namespace, cluster)


def terms(group):
    fields = ("queue_name", "min_member", "min_task_member", "min_resources", "min_quota", "priority")
    policies = [attrs.evolve(one, topology=None) for one in group.subgroup_policies]
    return [getattr(group, field) for field in fields], policies, group.topology


@pytest.mark.parametrize("namespace", cases.WORKLOADS)
def test_the_controllers_make_the_same_groups_and_pods(plane, namespace):
    manifests = cases.within(namespace, cases.WORKLOADS[namespace])
    cluster = predicted([*manifests, cases.hypernode({"exactMatch": {"name": "n"}})])
    plane.create(*prepare(plane, namespace, manifests))
    reader = Reader(cases.CLASSES)

    eventually(lambda: len(listed(plane, "PodGroup", namespace)) == len(cluster.jobs))
    groups = [reader.pod_group(one) for one in listed(plane, "PodGroup", namespace)]
    assert {one.title: terms(one) for one in groups} == {job.title: terms(job) for job in cluster.jobs.values()}

    for group in groups:
        plane.patch("PodGroup", group.name, {"status": {"phase": "Inqueue"}}, namespace)
    eventually(lambda: len(listed(plane, "Pod", namespace)) >= len(cluster.tasks))
    if any(job.planned for job in cluster.jobs.values()):
        eventually(lambda: any("quota" in event["message"] for event in listed(plane, "Event", namespace)))
    pods = [reader.pod(one) for one in listed(plane, "Pod", namespace)]
    assert Counter(map(essence, pods)) == Counter(map(essence, cluster.tasks.values()))
    if namespace == "jobs":  # Elsewhere names are random, or it is chance which pods a quota lets in.
        assert {pod.key: pod.labels for pod in pods} == {key: task.labels for key, task in cluster.tasks.items()}
    assert_same_use(plane, namespace, cluster)
