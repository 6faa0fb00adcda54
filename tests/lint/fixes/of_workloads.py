"""Fixes of jobs, pods and their labels and annotations."""

from tests import load, numa
from tests.lint.fixes.parts import (
    ALIGNED,
    EVICTING,
    GUARANTEED,
    LAB,
    ONE,
    QUEUE_LABEL,
    QUEUE_NAME,
    Fix,
    asking,
    binds,
    deployment,
    gangs,
    in_queue,
    pytorch,
    task,
    tier,
    volcano_job,
)
from tests.lint.helpers import config
from tests.lint.scenes import job, node, queue
from tests.manifests.builders import GPU, manifest, pod, pod_group

FIXES = [
    Fix("never-fits-nodes", gangs(), [*ONE, asking({"limits": {"nvidia.com/gpus": 1}})], binds("p")),
    Fix("invalid-job", gangs(), [*ONE, *job("j", pods=2, cpu=1, min_available=3)], binds("j-0", "j-1"), alternative=1),
    Fix(
        "depends-on-stalls",
        gangs(),
        [
            *ONE,
            volcano_job(
                task("a", 4, minAvailable=2), task("b", 2, minAvailable=1, dependsOn={"name": ["a"]}), minAvailable=3
            ),
        ],
        lambda s: len(s.bound) == 6,
    ),
    Fix(
        "min-member-zero",
        gangs(),
        [*ONE, *job("old", cpu=4, on="a"), *job("j", pods=2, cpu=4, min_available=0)],
        binds(),
    ),
    Fix(
        "unreserved-resource",
        gangs("proportion"),
        [*ONE, volcano_job(task(limits={GPU: 1}))],
        lambda s: s.group.min_resources[GPU] == 1,
    ),
    Fix(
        "unreserved-resource",
        gangs("proportion"),
        [*ONE, *job("j", pods=2, cpu=1, gpu=1, group_spec={"minResources": {"cpu": 2}})],
        lambda s: s.group.min_resources[GPU] == 2,
    ),
    Fix("missing-queue", gangs(), [*ONE, *queue("research"), volcano_job(queue="reserch")], binds("j-w-0")),
    Fix("other-scheduler", gangs(), [*ONE, pod(schedulerName="default-scheduler")], binds("p")),
    Fix("unread-kind", gangs(), [*ONE, deployment() | {"kind": "Deployments"}], binds("d-0")),
    Fix(
        "unknown-field",
        gangs(),
        [*ONE, volcano_job(task(replicas=3), minAvailible=2)],
        lambda s: s.group.min_member == 2,
    ),
    Fix(
        "unknown-field",
        tier("proportion"),
        [manifest("scheduling.volcano.sh/v1beta1", "Queue", "q", guarantee={"cpu": 2}, deserved={"cpu": 2})],
        lambda s: s.loaded.snapshot.queues[-1].guarantee["cpu"] == 2,
    ),
    Fix("request-without-limit", gangs(), [*ONE, asking({"requests": {GPU: 1}})], binds("p"), already=True),
    Fix(
        "millibytes",
        gangs(),
        [*ONE, asking({"requests": {"memory": "512m"}})],
        lambda s: s.loaded.snapshot.pods[0].spec.request["memory"] == 2**29,
        by_field=True,
    ),
    Fix(
        "node-without-pods",
        gangs(),
        [manifest("v1", "Node", "a", status={"allocatable": {"cpu": 8}}), *job("j", cpu=1)],
        binds("j-0"),
    ),
    Fix("misplaced-label", gangs(), [*LAB, pytorch({"labels": {QUEUE_LABEL: "lab"}})], in_queue("lab")),
    Fix("misplaced-label", gangs(), [*LAB, volcano_job(metadata={"labels": {QUEUE_LABEL: "lab"}})], in_queue("lab")),
    Fix("misplaced-label", gangs(), [*LAB, deployment({"labels": {QUEUE_NAME: "lab"}})], in_queue("lab")),
    Fix("misplaced-label", gangs(), [*LAB, pod(metadata={"labels": {QUEUE_LABEL: "lab"}})], in_queue("lab")),
    Fix(
        "misplaced-label",
        gangs(),
        [*ONE, deployment({"labels": {"scheduling.volcano.sh/group-min-member": "2"}}, replicas=2)],
        lambda s: s.group.min_member == 2,
    ),
    Fix(
        "misplaced-label",
        gangs(),
        [
            *ONE,
            pod_group("g", minMember=2),
            deployment(of_pods={"labels": {"scheduling.k8s.io/group-name": "g"}}, replicas=2),
        ],
        lambda s: {one.group for one in s.loaded.snapshot.pods} == {"default/g"},
    ),
    Fix(
        "misplaced-label",
        config(["sla"], ["predicates", "gang"]),
        [*ONE, volcano_job(metadata={"labels": {"sla-waiting-time": "1m"}})],
        lambda s: s.group.annotations.get("sla-waiting-time") == "1m",
    ),
    Fix(
        "misplaced-annotation",
        gangs(),
        [*LAB, deployment(of_pods={"annotations": {QUEUE_LABEL: "lab"}})],
        in_queue("lab"),
    ),
    Fix(
        "misplaced-annotation",
        gangs(),
        [*LAB, volcano_job(task(metadata={"annotations": {QUEUE_NAME: "lab"}}))],
        in_queue("lab"),
    ),
    Fix(
        "misplaced-annotation",
        gangs("numa-aware"),
        [
            *ALIGNED,
            volcano_job(
                {"name": "w", "replicas": 1, "template": {"spec": GUARANTEED}},
                metadata={"annotations": numa.asking("single-numa-node")},
            ),
        ],
        lambda s: s.nodes == {"j-w-0": "b"},
    ),
    Fix(
        "misplaced-annotation",
        gangs("priority", actions=EVICTING),
        [*ONE, deployment({"annotations": {load.PREEMPTABLE: "false"}})],
        lambda s: not s.loaded.snapshot.pods[0].preemptable,
    ),
    Fix(
        "misplaced-annotation",
        gangs(),
        [*ONE, pod(metadata={"annotations": {"volcano.sh/preemptible": "false"}})],
        lambda s: not s.loaded.snapshot.pods[0].preemptable,
    ),
    Fix(
        "misplaced-annotation",
        gangs("nodegroup"),
        [
            *node("a", annotations={"volcano.sh/nodegroup-name": "g"}),
            *job("j", cpu=1, queue="q"),
            *queue("q", affinity={"nodeGroupAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": ["g"]}}),
        ],
        binds("j-0"),
    ),
]
