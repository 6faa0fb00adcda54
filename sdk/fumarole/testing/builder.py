"""The part of a test's cluster that is written down: its manifests."""

from collections.abc import Iterator, Mapping
from textwrap import dedent
from typing import Any, Unpack

from fumarole.config.sources import Source
from fumarole.manifests.reader import ESTIMATE
from fumarole.model.resources import Resources
from fumarole.model.units import format_duration
from fumarole.testing import manifests
from fumarole.testing.manifests import VOLCANO, NodeOptions, Object, PodOptions, Quantities, Span, manifest, seconds


class Builder:
    now: float
    """The clock, in seconds since the epoch."""

    def __init__(self, now: float) -> None:
        self.now = now
        self._objects: dict[tuple[str, str, str], Object] = {}
        self._added: list[Source] = []

    @property
    def manifests(self) -> list[Source]:
        """All that was described, as `fumarole.schedule` takes it."""
        return [*self._objects.values(), *self._added]

    def add(self, *sources: Source) -> None:
        """Add any objects at all, as paths, YAML text or data."""
        self._added += (dedent(source) if isinstance(source, str) else source for source in sources)

    def node(self, name: str, **options: Unpack[NodeOptions]) -> None:
        """Add or replace a node. It has 8 cpus, 32Gi and room for 110 pods unless told otherwise."""
        self._put(manifests.node(name, options))

    def nodes(self, count: int, prefix: str = "node", **options: Unpack[NodeOptions]) -> list[str]:
        """Add nodes that are all alike, and return their names: `node-1`, `node-2` and so on."""
        names = [f"{prefix}-{number:0{len(str(count))}}" for number in range(1, count + 1)]
        for name in names:
            self.node(name, **options)
        return names

    def queue(
        self,
        name: str,
        *,
        guarantee: Quantities | None = None,
        state: str = "Open",
        labels: Mapping[str, str] | None = None,
        annotations: Mapping[str, str] | None = None,
        **spec: Any,
    ) -> None:
        """Add or replace a queue. Other keywords are its spec: `weight`, `capability`, `deserved`, `parent`."""
        if guarantee:
            spec["guarantee"] = {"resource": dict(guarantee)}
        metadata = {"labels": dict(labels or {}), "annotations": dict(annotations or {})}
        self._put(manifest(VOLCANO, "Queue", name, metadata, spec=spec, status={"state": state}))

    def job(
        self,
        name: str,
        *,
        namespace: str = "default",
        queue: str = "default",
        min_available: int | None = None,
        priority: int | None = None,
        age: Span | None = None,
        estimate: Span | None = None,
        roles: Mapping[str, PodOptions] | None = None,
        group_spec: Mapping[str, Any] | None = None,
        **options: Unpack[PodOptions],
    ) -> None:
        """Add a PodGroup and its pods, `NAME-0` and so on. They are a gang unless `min_available` is lower.

        Amounts are for each pod, and a pod without any is best-effort. Labels and annotations go on group and pods.
        With `roles`, the pods are `NAME-ROLE-0`, and each role's options stand in for the job's. Without `age`, a job
        is younger than those that were added before it. `group_spec` holds further fields of the PodGroup's spec.
        """
        manifests.refuse_unknown(options, PodOptions, self.job.__kwdefaults__ or ())
        if ("PodGroup", namespace, name) in self._objects:
            raise ValueError(f"there is already a job {namespace}/{name}")
        shared = {"namespace": namespace}
        if age is not None or "running_for" in options:
            waited = seconds(options["running_for"] if age is None else age)
            shared["creationTimestamp"] = manifests.timestamp(self.now - waited)
        ranked = {} if priority is None else {"priorityClassName": self._priority_class(priority)}
        pods: list[Object] = []
        requests: list[Resources] = []
        for role, own in _each_role(options, roles):
            own["spec"] = {**ranked, **own.get("spec", {})}
            replicas = manifests.pods(name, role, own, shared, self.now)
            pods += replicas
            requests += [Resources(manifests.amounts(own))] * len(replicas)
        least = len(pods) if min_available is None else min_available
        spec = {"queue": queue, "minMember": least, "minResources": Resources.sum(requests[:least]).quantities()}
        annotations = {} if estimate is None else {ESTIMATE: format_duration(seconds(estimate))}
        metadata = {
            **shared,
            "labels": {**options.get("labels", {})},
            "annotations": {**annotations, **options.get("annotations", {})},
        }
        status = {"phase": _phase(sum("nodeName" in pod["spec"] for pod in pods), least)}
        spec = {**spec, **ranked, **(group_spec or {})}
        self._put(manifest(VOLCANO, "PodGroup", name, metadata, spec=spec, status=status), *pods)

    def _priority_class(self, value: int) -> str:
        name = f"priority-{value}"
        self._put(manifest("scheduling.k8s.io/v1", "PriorityClass", name, {}, value=value))
        return name

    def _put(self, *objects: Object) -> None:
        for item in objects:
            self._objects[item["kind"], item["metadata"].get("namespace", ""), item["metadata"]["name"]] = item


def _each_role(shared: PodOptions, roles: Mapping[str, PodOptions] | None) -> Iterator[tuple[str, PodOptions]]:
    for role, own in (roles or {"": PodOptions()}).items():
        merged = shared | own
        merged["labels"] = {**shared.get("labels", {}), **own.get("labels", {})}
        merged["annotations"] = {**shared.get("annotations", {}), **own.get("annotations", {})}
        yield role, merged


def _phase(running: int, least: int) -> str:
    if not running:
        return "Pending"
    return "Running" if running >= least else "Inqueue"
