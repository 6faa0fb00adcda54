"""Kubeflow's PyTorchJob, TFJob and MPIJob."""

from collections.abc import Iterator

from fumarole.manifests.reader import QUEUE_NAME, true_condition
from fumarole.manifests.requests import container_request, containers_total, written_request
from fumarole.manifests.workloads import Fields, Gang, Role, Workload, amended
from fumarole.model.resources import Resources


def read_pytorch_job(job: Workload) -> Iterator[Gang]:
    return _training_job(job, "pytorchReplicaSpecs")


def read_tf_job(job: Workload) -> Iterator[Gang]:
    return _training_job(job, "tfReplicaSpecs")


def read_mpi_job(job: Workload) -> Iterator[Gang]:
    """Two operators serve this kind: the training operator `v1`, and the MPI operator `v2beta1`."""
    return _training_job(job, "mpiReplicaSpecs") if job.api_version.endswith("/v1") else _mpi_operator_job(job)


def _training_job(job: Workload, key: str) -> Iterator[Gang]:
    if _is_idle(job):
        return
    replica_specs, policy = _replica_specs(job, key), job.spec.section("runPolicy").section("schedulingPolicy")
    roles = [_role(job, replica_specs, name, 1, own_scheduler=True) for name in replica_specs.data]
    min_member = policy.count("minAvailable", sum(role.replicas for role in roles))
    if QUEUE_NAME in job.metadata.labels("annotations") and not policy.has("queue"):
        job.warn(job.metadata, f"its operator does not read {QUEUE_NAME}; set runPolicy.schedulingPolicy.queue")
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


def _mpi_operator_job(job: Workload) -> Iterator[Gang]:
    if _is_idle(job):
        return
    replica_specs = _replica_specs(job, "mpiReplicaSpecs")
    policy = job.spec.section("runPolicy").section("schedulingPolicy")
    launcher = _role(job, replica_specs, "Launcher", 1, own_scheduler=False)
    workers = _role(job, replica_specs, "Worker", 0, own_scheduler=False)
    min_member = policy.count("minAvailable", workers.replicas + 1)
    min_resources = policy.resources("minResources")
    if not policy.has("minResources"):
        first, second = _by_priority(job, [launcher, workers])
        counted = second.replicas if min_member >= first.replicas + second.replicas else max(0, min_member - 1)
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


def _is_idle(job: Workload) -> bool:
    return job.spec.section("runPolicy").flag("suspend") or bool(true_condition(job.status, "Succeeded", "Failed"))


def _replica_specs(job: Workload, key: str) -> Fields:
    if not job.spec.section(key):
        raise job.spec.error(f"{key} is missing", code="missing-field")
    return job.spec.section(key)


def _role(job: Workload, replica_specs: Fields, key: str, default_replicas: int, *, own_scheduler: bool) -> Role:
    """`own_scheduler` says whether the operator leaves a template's schedulerName alone."""
    name, replica_spec = key.lower(), replica_specs.section(key)
    template = replica_spec.section("template")
    scheduler = template.section("spec").text("schedulerName") if own_scheduler else ""
    labels = {"training.kubeflow.org/job-name": job.name, "training.kubeflow.org/replica-type": name}
    return Role(
        name,
        amended(template, labels=labels, spec={"schedulerName": scheduler or job.scheduler_name}),
        replica_spec.count("replicas", default_replicas),
        lambda index: f"{job.name}-launcher" if name == "launcher" else f"{job.name}-{name}-{index}",
        index_keys=["training.kubeflow.org/replica-index"],
    )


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
