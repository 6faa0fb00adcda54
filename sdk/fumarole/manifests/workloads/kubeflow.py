"""The jobs of Kubeflow's training operator, and of its MPI operator."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from fumarole.manifests.reader import QUEUE_NAME, ROLE, true_condition
from fumarole.manifests.requests import container_request, containers_total, written_request
from fumarole.manifests.workloads import Dependency, Fields, Gang, Role, Workload, amended
from fumarole.manifests.workloads.templates import extended, is_managed_elsewhere, own_container, with_ports
from fumarole.model.resources import Resources

_PREFIX = "training.kubeflow.org"
_INDEX = f"{_PREFIX}/replica-index"


class _Framework(NamedTuple):
    replica_specs: str
    controller: str
    container: str
    ports: dict[str, int]
    masters: tuple[str, ...]
    """Their pods are labelled as the master. Without them, the first worker is if `worker` is among these."""


_PYTORCH = _Framework("pytorchReplicaSpecs", "pytorchjob", "pytorch", {"pytorchjob-port": 23456}, ("master", "worker"))
_TF = _Framework("tfReplicaSpecs", "tfjob", "tensorflow", {"tfjob-port": 2222}, ("chief", "master", "worker"))
_XGBOOST = _Framework("xgbReplicaSpecs", "xgboostjob", "xgboost", {"xgboostjob-port": 9999}, ("master",))
_PADDLE = _Framework("paddleReplicaSpecs", "paddlejob", "paddle", {"master": 36543}, ("master",))
_JAX = _Framework("jaxReplicaSpecs", "jaxjob", "jax", {"jaxjob-port": 6666}, ("worker",))
_MPI = _Framework("mpiReplicaSpecs", "mpijob", "mpi", {}, ("launcher",))


def read_pytorch_job(job: Workload) -> Iterator[Gang]:
    return _training_job(job, _PYTORCH)


def read_tf_job(job: Workload) -> Iterator[Gang]:
    return _training_job(job, _TF)


def read_xgboost_job(job: Workload) -> Iterator[Gang]:
    return _training_job(job, _XGBOOST)


def read_paddle_job(job: Workload) -> Iterator[Gang]:
    return _training_job(job, _PADDLE)


def read_jax_job(job: Workload) -> Iterator[Gang]:
    return _training_job(job, _JAX)


def read_mpi_job(job: Workload) -> Iterator[Gang]:
    """Two operators serve this kind: the training operator `v1`, and the MPI operator `v2beta1`."""
    return _training_job(job, _MPI) if job.api_version.endswith("/v1") else _mpi_operator_job(job)


def _training_job(job: Workload, framework: _Framework) -> Iterator[Gang]:
    if _is_idle(job, "kubeflow.org/training-operator"):
        return
    replica_specs, policy = _replica_specs(job, framework.replica_specs), _policy(job)
    by_role = {key.lower(): replica_specs.section(key) for key in replica_specs.data}
    roles = [_training_role(job, framework, name, by_role) for name in by_role]
    min_member = policy.count("minAvailable", sum(role.replicas for role in roles))
    if QUEUE_NAME in job.metadata.labels("annotations") and not policy.has("queue"):
        job.warn(job.metadata, f"its operator does not read {QUEUE_NAME}; set runPolicy.schedulingPolicy.queue")
    elastic, workers = job.spec.section("elasticPolicy"), sum(role.replicas for role in roles if role.name == "worker")
    if elastic.count("minReplicas", workers) < workers and not policy.has("minAvailable"):
        job.warn(elastic, "minReplicas does not lower the gang's minimum; set runPolicy.schedulingPolicy.minAvailable")
    if elastic.has("metrics"):
        job.warn(elastic, "scaling by metrics is not modelled")
    yield Gang(
        job.name,
        roles,
        min_member=min_member,
        min_resources=_min_resources(job, policy, roles, min_member),
        queue=policy.text("queue"),
        priority_class=policy.text("priorityClass"),
        annotations=job.metadata.labels("annotations"),
        waits_for_admission=True,
    )


def _training_role(job: Workload, framework: _Framework, name: str, by_role: dict[str, Fields]) -> Role:
    template = by_role[name].section("template")
    labels = _labels(job, f"{framework.controller}-controller") | {f"{_PREFIX}/replica-type": name}
    scheduler = template.section("spec").text("schedulerName", job.scheduler_name)
    template = amended(template, labels=labels, annotations={ROLE: name}, spec={"schedulerName": scheduler})
    template = with_ports(template, framework.container, framework.ports)
    if framework is _PYTORCH and name == "worker" and "master" in by_role:
        amounts = {"cpu": "50m", "memory": "10Mi"}, {"cpu": "100m", "memory": "20Mi"}
        template = extended(template, initContainers=[own_container(job, "init-pytorch", *amounts)])
    if name == "launcher":
        delivery = {"cpu": "100m", "memory": "512Mi", "ephemeral-storage": "5Gi"}
        template = extended(template, initContainers=[own_container(job, "kubectl-delivery", delivery)])
    is_master = name == next((one for one in framework.masters if one in by_role), None)
    return Role(
        name,
        template,
        by_role[name].count("replicas", 0 if framework is _MPI and name == "worker" else 1),
        _pod_name(job, name),
        index_keys=[] if name == "launcher" else [_INDEX],
        labels_of=(lambda index: {} if index else {f"{_PREFIX}/job-role": "master"}) if is_master else None,
    )


def _mpi_operator_job(job: Workload) -> Iterator[Gang]:
    if _is_idle(job, "kubeflow.org/mpi-operator"):
        return
    replica_specs, policy = _replica_specs(job, "mpiReplicaSpecs"), _policy(job)
    launcher, workers = _mpi_roles(job, replica_specs)
    min_member = policy.count("minAvailable", workers.replicas + 1)
    min_resources = policy.resources("minResources") if policy.has("minResources") else None
    if min_resources is None and min_member:
        first, second = _by_priority(job, [launcher, workers])
        counted = second.replicas if min_member >= first.replicas + second.replicas else min_member - 1
        min_resources = containers_total(first.template, first.replicas, container_request)
        min_resources += containers_total(second.template, counted, container_request)
    yield Gang(
        job.name,
        [launcher, workers],
        min_member=min_member,
        min_resources=min_resources,
        queue=policy.text("queue") or job.metadata.labels("annotations").get(QUEUE_NAME, ""),
        priority_class=policy.text("priorityClass") or _priority_class(launcher) or _priority_class(workers),
    )


def _mpi_roles(job: Workload, replica_specs: Fields) -> tuple[Role, Role]:
    def template(key: str, labels: dict[str, str]) -> Fields:
        labels = _labels(job, "mpi-operator") | {f"{_PREFIX}/job-role": key.lower()} | labels
        written = replica_specs.section(key).section("template")
        return amended(written, labels=labels, spec={"schedulerName": job.scheduler_name})

    if not replica_specs.has("Launcher"):
        raise replica_specs.error("Launcher is missing", code="missing-field")
    for key in (key for key in replica_specs.data if key not in ("Launcher", "Worker")):
        job.warn(replica_specs.section(key), "it is ignored, since its operator reads only Launcher and Worker")
    workers, first = replica_specs.section("Worker").count("replicas"), int(job.spec.flag("runLauncherAsWorker"))
    waits = job.spec.choice("launcherCreationPolicy", "AtStartup", "WaitForWorkersReady") != "AtStartup"
    launcher = Role(
        "launcher",
        template("Launcher", {_INDEX: "0"} if first else {}),
        1,
        _pod_name(job, "launcher"),
        after=Dependency(("worker",), 1) if waits and workers else None,
    )
    worker = Role(
        "worker",
        template("Worker", {}),
        workers,
        _pod_name(job, "worker"),
        labels_of=lambda index: {_INDEX: str(first + index)},
    )
    return launcher, worker


def _is_idle(job: Workload, operator: str) -> bool:
    run_policy = job.spec.section("runPolicy")
    if run_policy.flag("suspend") or true_condition(job.status, "Succeeded", "Failed"):
        return True
    return is_managed_elsewhere(job, run_policy, operator)


def _policy(job: Workload) -> Fields:
    if job.spec.has("schedulingPolicy"):
        job.warn(job.spec.section("schedulingPolicy"), "its operator reads this only under runPolicy")
    return job.spec.section("runPolicy").section("schedulingPolicy")


def _replica_specs(job: Workload, key: str) -> Fields:
    if not job.spec.section(key):
        raise job.spec.error(f"{key} is missing", code="missing-field")
    return job.spec.section(key)


def _labels(job: Workload, operator: str) -> dict[str, str]:
    return {f"{_PREFIX}/operator-name": operator, f"{_PREFIX}/job-name": job.name}


def _pod_name(job: Workload, role: str) -> Callable[[int], str]:
    return lambda index: f"{job.name}-launcher" if role == "launcher" else f"{job.name}-{role}-{index}"


def _min_resources(job: Workload, policy: Fields, roles: list[Role], wanted: int) -> Resources:
    if policy.has("minResources"):
        return policy.resources("minResources")
    parts = []
    for role in _by_priority(job, roles):
        parts.append(containers_total(role.template, min(wanted, role.replicas), _requests_or_limits))
        wanted -= min(wanted, role.replicas)
    return Resources.sum(parts)


def _requests_or_limits(container: Fields) -> Resources:
    """The training operator looks at limits only for a container with no requests at all."""
    return written_request(container) or container_request(container)


def _by_priority(job: Workload, roles: list[Role]) -> list[Role]:
    return sorted(roles, key=lambda role: -job.rank(_priority_class(role)))


def _priority_class(role: Role) -> str:
    return role.template.section("spec").text("priorityClassName")
