"""The Spark operator's SparkApplication."""

import re
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction

from fumarole.manifests.workloads import Dependency, Fields, Gang, Role, Workload, amended
from fumarole.model.resources import NOTHING, Resources
from fumarole.model.units import parse_quantity

_JVM_SIZE = re.compile(r"(\d{1,12})(?:([kmgtp])b?|(b))?", re.ASCII | re.IGNORECASE)
_MIN_OVERHEAD_MIB = 384
_COPIED_TO_THE_POD = ("affinity", "tolerations", "hostNetwork", "priorityClassName", "initContainers")


def read_application(application: Workload) -> Iterator[Gang]:
    spec, name = application.spec, application.name
    if spec.flag("suspend") or application.status.section("applicationState").text("state") in ("COMPLETED", "FAILED"):
        return
    if spec.text("batchScheduler") != "volcano":
        application.warn(spec, "left out, since batchScheduler is not volcano")
        return
    driver, executor, options = spec.section("driver"), spec.section("executor"), spec.section("batchSchedulerOptions")
    executors = _executors(spec)
    roles = []
    reserved = _reserved(executor, "coreRequest", "cores", "coreLimit") * executors if executors else NOTHING
    if spec.text("mode") != "client":
        roles.append(Role("driver", _template(application, driver, "driver"), 1, lambda _: f"{name}-driver"))
        reserved += _reserved(driver, "cores", "coreLimit")
    after = Dependency(("driver",), 1) if roles else None
    template = _template(application, executor, "executor")
    yield Gang(
        f"spark-{name}-pg",
        [*roles, Role("executor", template, executors, lambda index: f"{name}-exec-{index + 1}", after=after)],
        min_member=1,
        min_resources=options.resources("resources") or reserved,
        queue=options.text("queue"),
        priority_class=options.text("priorityClassName"),
    )


def _executors(spec: Fields) -> int:
    executor, dynamic = spec.section("executor"), spec.section("dynamicAllocation")
    if not dynamic.flag("enabled"):
        return executor.count("instances", 1)
    return max(executor.count("instances"), dynamic.count("initialExecutors"), dynamic.count("minExecutors"))


def _reserved(pod: Fields, *cpu_keys: str) -> Resources:
    """One pod's part of minResources. The operator reads JVM sizes as quantities: 512m is half a byte, 1g nothing."""
    cpu = next((pod.text(key) for key in cpu_keys if pod.has(key)), "")
    written = [("cpu", cpu), ("memory", pod.text("memory")), ("memory", pod.text("memoryOverhead"))]
    reserved = NOTHING
    for resource, quantity in written:
        with suppress(ValueError):
            reserved += Resources({resource: quantity})
    return reserved


def _template(application: Workload, pod: Fields, role: str) -> Fields:
    """The pod that Spark builds from the `driver` or `executor` section."""
    spec, gpu = application.spec, pod.section("gpu")
    if pod.section("template"):
        application.warn(pod, "its pod template is not read, only the fields beside it")
    cpu_key = "coreRequest" if pod.has("coreRequest") else "cores"
    if pod.has(cpu_key):
        pod.parsed(cpu_key, parse_quantity, code="bad-quantity")
    amounts = {"cpu": pod.text(cpu_key, "1"), "memory": f"{_memory_mib(spec, pod)}Mi"}
    if gpu.text("name") and gpu.count("quantity"):
        amounts[gpu.text("name")] = gpu.text("quantity")
    container = {"image": pod.text("image") or spec.text("image"), "resources": {"limits": amounts}}
    return amended(
        pod.holding({}),
        labels={**pod.labels("labels"), "spark-role": role, "sparkoperator.k8s.io/app-name": application.name},
        annotations=pod.labels("annotations"),
        spec={key: pod.data.get(key) for key in _COPIED_TO_THE_POD}
        | {
            "schedulerName": application.scheduler_name,
            "nodeSelector": {**spec.labels("nodeSelector"), **pod.labels("nodeSelector")},
            "containers": [container, *(sidecar.data for sidecar in pod.sections("sidecars"))],
        },
    )


def _memory_mib(spec: Fields, pod: Fields) -> int:
    heap = pod.parsed("memory", _jvm_mib) if pod.has("memory") else 1024
    if pod.has("memoryOverhead"):
        return heap + pod.parsed("memoryOverhead", _jvm_mib)
    factor = Fraction("0.4" if spec.text("type") in ("Python", "R") else "0.1")
    if spec.has("memoryOverheadFactor"):
        factor = spec.parsed("memoryOverheadFactor", parse_quantity)
    return heap + max(_MIN_OVERHEAD_MIB, int(heap * factor))


def _jvm_mib(size: object) -> int:
    """A size such as `512m` or `4g`, in MiB, which is also what a bare number means."""
    match = _JVM_SIZE.fullmatch(str(size).strip())
    if not match:
        raise ValueError(f"{size!r} is not a JVM size, such as 512m or 4g")
    unit = (match[2] or match[3] or "m").lower()
    return (int(match[1]) << 10 * "bkmgtp".index(unit)) >> 20
