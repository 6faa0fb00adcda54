import pytest

from fumarole.model.resources import Resources
from fumarole.model.snapshot import Dependency
from tests.manifests.builders import (
    GPU,
    container,
    in_group,
    manifest,
    names,
    node,
    owned_by,
    pod,
    pod_group,
    priority_class,
    queue,
    refusal,
    snapshot,
    template,
    warning,
)

QUEUED = {"annotations": {"scheduling.volcano.sh/queue-name": "q"}}


def gang(*manifests):
    """The one group, and the pods that exist before it is admitted."""
    result = snapshot(queue("q"), priority_class("high", 9), *manifests)
    (group,) = result.groups
    return group, result.pods


def replicas(count, *resources, **spec):
    return {"replicas": count, "template": template(*resources, **spec)}


def pytorch(metadata=None, status=None, **policy):
    master = replicas(None, {"cpu": 1}, {"memory": "1Gi"}, initContainers=[container({"cpu": 50})])
    worker = replicas(2, None, {"cpu": 10}, priorityClassName="high")
    specs = {"pytorchReplicaSpecs": {"Master": master, "Worker": worker}, "runPolicy": {"schedulingPolicy": policy}}
    return manifest("kubeflow.org/v1", "PyTorchJob", "t", metadata, status, **specs)


def mpi(version, metadata=None, workers=3, **policy):
    launcher = replicas(1, {"cpu": 1}, {"memory": "1Gi"}, schedulerName="other" if version == "v2beta1" else None)
    specs = {
        "Launcher": launcher,
        "Worker": replicas(workers, {"cpu": 10}, priorityClassName="high" if metadata else None),
    }
    return manifest(
        f"kubeflow.org/{version}",
        "MPIJob",
        "t",
        metadata,
        mpiReplicaSpecs=specs,
        runPolicy={"schedulingPolicy": policy},
    )


def ray(autoscaling=False, **group):
    workers = {"groupName": "gpu", "template": template({"cpu": 10}, {GPU: 1})} | group
    return {
        "enableInTreeAutoscaling": autoscaling,
        "headGroupSpec": {"template": template({"cpu": 1})},
        "workerGroupSpecs": [workers],
    }


def spark(**spec):
    sizes = {"driver": {"cores": 1, "memory": "512m"}, "executor": {"cores": 2, "instances": 2, "memory": "8g"}}
    return manifest(
        "sparkoperator.k8s.io/v1beta2", "SparkApplication", "t", **{"batchScheduler": "volcano"} | sizes | spec
    )


def leader_worker_set(metadata=None, leader=None, **spec):
    worker = template({"cpu": 10}, {GPU: 1}, schedulerName="volcano")
    templates = {"size": 3, "workerTemplate": worker, "leaderTemplate": leader}
    return manifest(
        "leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "t", metadata, leaderWorkerTemplate=templates, **spec
    )


def test_a_training_job_is_a_gang_of_all_its_replicas_created_once_admitted():
    group, pods = gang(pytorch())
    assert (group.name, group.min_member, group.min_task_member, group.priority, pods) == ("t", 3, {}, 0, [])
    assert names(group.planned) == ["t-master-0", "t-worker-0", "t-worker-1"]


def test_a_training_job_reserves_limits_only_where_there_are_no_requests_and_never_init_containers():
    assert gang(pytorch())[0].min_resources == Resources({"cpu": 21})


def test_a_training_job_follows_its_scheduling_policy():
    group, _ = gang(pytorch(minAvailable=1, queue="q", priorityClass="high"))
    assert (group.min_member, group.queue_name, group.priority, group.min_resources["cpu"]) == (1, "q", 9, 10)
    assert gang(pytorch(minResources={"cpu": 7}))[0].min_resources == Resources({"cpu": 7})


def test_a_training_job_does_not_read_the_queue_annotation():
    assert "runPolicy.schedulingPolicy.queue" in warning(priority_class("high", 9), pytorch(QUEUED)).message


def test_a_training_job_that_is_over_or_dumped_adds_nothing():
    assert snapshot(pytorch(status={"conditions": [{"type": "Succeeded", "status": "True"}]})).groups == []
    group, pods = gang(pytorch(), pod_group("t", minMember=2), pod("t-master-0", in_group("t")))
    assert (group.min_member, group.planned, names(pods)) == (2, (), ["t-master-0"])


def test_a_dumped_training_job_that_is_not_admitted_yet_still_plans_its_pods():
    group, _ = gang(pytorch(), pod_group("t", owned_by("PyTorchJob", "t"), minMember=3))
    assert len(group.planned) == 3


def test_tf_and_v1_mpi_jobs_are_training_jobs():
    tf = manifest("kubeflow.org/v1", "TFJob", "t", tfReplicaSpecs={"PS": replicas(1), "Chief": replicas(1)})
    assert names(gang(tf)[0].planned) == ["t-ps-0", "t-chief-0"]
    assert names(gang(mpi("v1", workers=None))[0].planned) == ["t-launcher", "t-worker-0"]


def test_the_mpi_operator_creates_pods_at_once_and_overwrites_their_scheduler():
    group, pods = gang(mpi("v2beta1", QUEUED))
    assert names(pods) == ["t-launcher", "t-worker-0", "t-worker-1", "t-worker-2"]
    assert (group.min_member, group.queue_name, group.priority) == (4, "q", 9)
    assert group.min_resources == Resources({"cpu": 31, "memory": "1Gi"})
    assert names(gang(mpi("v2beta1", workers=None))[1]) == ["t-launcher"]


def test_with_a_smaller_minimum_the_mpi_operator_counts_fewer_of_the_lower_role():
    assert gang(mpi("v2beta1", minAvailable=2))[0].min_resources["cpu"] == 1 + 10
    assert gang(mpi("v2beta1", QUEUED, minAvailable=3))[0].min_resources["cpu"] == 30 + 2


@pytest.mark.parametrize(
    ("spec", "workers", "min_member", "reserved"),
    [
        (ray(replicas=2), 2, 3, 2),
        (ray(replicas=2, numOfHosts=2), 4, 5, 4),
        (ray(replicas=5, maxReplicas=3), 3, 4, 5),
        (ray(replicas=0, minReplicas=2), 2, 3, 0),
        (ray(autoscaling=True, replicas=3, minReplicas=1), 3, 2, 1),
        (ray(replicas=2, suspend=True), 0, 1, 0),
    ],
)
def test_a_ray_cluster(spec, workers, min_member, reserved):
    group, pods = gang(manifest("ray.io/v1", "RayCluster", "t", **spec))
    assert names(pods) == ["t-head", *(f"t-gpu-worker-{index}" for index in range(workers))]
    assert (group.name, group.min_member) == ("ray-t-pg", min_member)
    assert (group.min_resources["cpu"], group.min_resources[GPU]) == (1 + 10 * reserved, reserved)


def test_a_ray_jobs_submitter_is_reserved_for_but_no_member():
    labels = {"volcano.sh/queue-name": "q", "ray.io/priority-class-name": "high"}
    group, pods = gang(manifest("ray.io/v1", "RayJob", "t", {"labels": labels}, rayClusterSpec=ray(replicas=1)))
    assert (group.min_member, group.queue_name, group.priority, len(pods)) == (2, "q", 9, 2)
    assert group.min_resources == Resources({"cpu": 11.5, "memory": "200Mi", GPU: 1})
    assert (names(group.planned), group.depends_on) == (
        ["t-submitter"],
        {"submittergroup": Dependency(("headgroup", "gpu"), 2)},
    )


def test_a_spark_application_has_a_minimum_of_one_and_its_driver_creates_the_executors():
    group, pods = gang(spark(batchSchedulerOptions={"queue": "q", "priorityClassName": "high"}))
    assert (group.name, group.min_member, group.queue_name, group.priority) == ("spark-t-pg", 1, "q", 9)
    assert (names(pods), names(group.planned)) == (["t-driver"], ["t-exec-1", "t-exec-2"])
    assert group.depends_on == {"executor": Dependency(("driver",), 1)}


@pytest.mark.parametrize(
    ("spec", "driver", "executor"),
    [
        ({}, 896, 8192 + 819),
        ({"type": "Python"}, 896, 8192 + 3276),
        ({"memoryOverheadFactor": "1"}, 1024, 16384),
        ({"driver": {}, "executor": {"memory": 2048, "memoryOverhead": "1gb"}}, 1408, 3072),
    ],
)
def test_spark_pods_ask_for_their_heap_and_its_overhead(spec, driver, executor):
    group, pods = gang(spark(**spec))
    assert [each.spec.request["memory"] / 2**20 for each in (pods[0], group.planned[0])] == [driver, executor]


def test_spark_reserves_jvm_sizes_as_if_they_were_quantities_and_no_gpus():
    executor = {"coreRequest": "500m", "cores": 2, "instances": 2, "memory": "8g", "gpu": {"name": GPU, "quantity": 1}}
    group, _ = gang(spark(executor=executor))
    assert group.min_resources == Resources({"cpu": 2, "memory": 1})
    assert (group.planned[0].spec.request["cpu"], group.planned[0].spec.request[GPU]) == (0.5, 1)
    assert gang(spark(batchSchedulerOptions={"resources": {"cpu": 9}}))[0].min_resources == Resources({"cpu": 9})


def test_spark_in_client_mode_has_only_executors_and_dynamic_allocation_can_raise_their_number():
    group, pods = gang(spark(mode="client", dynamicAllocation={"enabled": True, "minExecutors": 3}))
    assert (names(pods), group.min_resources["cpu"]) == (["t-exec-1", "t-exec-2", "t-exec-3"], 6)


def test_spark_must_ask_for_volcano_and_use_jvm_units():
    assert "batchScheduler" in warning(spark(batchScheduler=None)).message
    assert "spec.driver.memory: '4Gi' is not a JVM size" in refusal(spark(driver={"memory": "4Gi"})).message


def test_a_spark_pod_template_is_not_ignored_in_silence():
    assert "spec.driver: its pod template is not read" in warning(spark(driver={"template": template()})).message


def test_a_leader_worker_set_is_one_gang_for_each_replica():
    metadata = {"annotations": {**QUEUED["annotations"], "volcano.sh/a": "b"}}
    result = snapshot(queue("q"), leader_worker_set(metadata, replicas=2))
    assert names(result.pods) == ["t-0", "t-0-1", "t-0-2", "t-1", "t-1-1", "t-1-2"]
    assert [(group.name, group.min_member, group.queue_name) for group in result.groups] == [
        ("t-0", 3, "q"),
        ("t-1", 3, "q"),
    ]
    assert (result.groups[0].min_resources, result.groups[0].annotations) == (
        Resources({"cpu": 30}),
        {"volcano.sh/a": "b"},
    )


def test_workers_that_wait_for_their_leader_are_still_reserved_for():
    group, pods = gang(
        leader_worker_set(leader=template({"cpu": 1}, schedulerName="volcano"), startupPolicy="LeaderReady")
    )
    assert (group.min_member, group.min_resources["cpu"]) == (1, 21)
    assert (names(pods), names(group.planned)) == (["t-0"], ["t-0-1", "t-0-2"])


def test_a_dumped_leader_worker_set_is_told_by_its_pods_names():
    group, pods = gang(node(), leader_worker_set(), pod_group("t-0-rev"), pod("t-0", in_group("t-0-rev"), nodeName="n"))
    assert (group.name, names(pods)) == ("t-0-rev", ["t-0"])
