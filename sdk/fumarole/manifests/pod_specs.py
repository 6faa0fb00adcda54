"""One `PodSpec` for all the pods that are alike. The engine's caches key on its identity."""

from collections.abc import Hashable, Iterator, Mapping
from operator import attrgetter
from typing import Any, TypeVar

import attrs

from fumarole.findings import did_you_mean
from fumarole.manifests import constraints, field_names
from fumarole.manifests.fields import Fields
from fumarole.manifests.requests import (
    container_request,
    containers_of,
    is_extended,
    is_resize_infeasible,
    is_schedulable,
    pod_level_request,
    pod_limits,
    pod_request,
    qos_class,
    schedulable,
)
from fumarole.manifests.warnings import Warnings
from fumarole.model.pod_spec import Container, PodSpec
from fumarole.model.resources import Resources
from fumarole.model.selectors import Selector

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

_TABLE_SIZE = 50_000
_VALUES = attrgetter(*attrs.fields_dict(PodSpec))


class PodSpecs:
    """Builds specs and shares them. Its tables are bounded, so it can serve a scheduler that runs for months."""

    def __init__(self, warnings: Warnings) -> None:
        self._warnings = warnings
        self._by_spelling: dict[str, PodSpec] = {}
        self._by_value: dict[tuple[object, ...], PodSpec] = {}
        self._resources: dict[Resources, Resources] = {}

    def get(self, spec: Fields, status: Fields, labels: Mapping[str, str], may_evict: bool) -> PodSpec:
        """`may_evict` is what the pod's priority class says; the pod's own `preemptionPolicy` comes first."""
        try:
            spelling = _spelling(spec.data, status, labels, may_evict)
        except (AttributeError, TypeError, RecursionError):
            # Something has the wrong type, and the careful reading will say what.
            return self._build(spec, status, labels, may_evict)
        known = self._by_spelling.get(spelling)
        return known or _keep(self._by_spelling, spelling, self._build(spec, status, labels, may_evict))

    def shared(self, amounts: Resources) -> Resources:
        """The one object for these amounts, without the names that Volcano drops."""
        known = self._resources.get(amounts)
        if known is None:
            counted = schedulable(amounts)
            known = _keep(self._resources, amounts, amounts if counted is amounts else self.shared(counted))
        return known

    def _build(self, spec: Fields, status: Fields, labels: Mapping[str, str], may_evict: bool) -> PodSpec:
        containers = containers_of(spec)
        self._check(spec, containers)
        request, nominal = map(self.shared, pod_request(spec, status))
        policy = spec.choice("preemptionPolicy", "", "PreemptLowerPriority", "Never")
        ordinary, initial = (
            tuple(map(self._container, spec.sections(key))) for key in ("containers", "initContainers")
        )
        built = self._unique(
            PodSpec(
                request=request,
                nominal=nominal,
                node_selector=Selector.of(spec.labels("nodeSelector")),
                required_nodes=constraints.required_nodes(spec),
                preferred_nodes=constraints.preferred_nodes(spec),
                tolerations=tuple(constraints.tolerations(spec)),
                affinity=tuple(constraints.pod_affinity(spec, labels)),
                spread=tuple(constraints.spread(spec, labels)),
                host_ports=tuple(constraints.host_ports(spec)),
                images=tuple(container.text("image") for container in containers),
                priority_class=spec.text("priorityClassName"),
                may_evict=policy != "Never" if policy else may_evict,
                gates=tuple(gate.text("name") for gate in spec.sections("schedulingGates")),
                claims=tuple(_claims(spec)),
                containers=ordinary,
                init_containers=initial,
                qos=qos_class(spec, ordinary + initial),
                limits=pod_limits(spec),
                has_deadline=spec.has("activeDeadlineSeconds"),
            )
        )
        if not spec.section("resources"):
            return built
        request, nominal = map(self.shared, pod_level_request(spec, status))
        return self._unique(attrs.evolve(built, request=request, nominal=nominal, without_pod_level=built))

    def _container(self, container: Fields) -> Container:
        limits = container.section("resources").resources("limits")
        return Container(self.shared(container_request(container)), self.shared(limits))

    def _unique(self, spec: PodSpec) -> PodSpec:
        return _keep(self._by_value, _VALUES(spec), spec)

    def _check(self, spec: Fields, containers: list[Fields]) -> None:
        """Warn of what the API server would refuse or drop."""
        warnings, affinity = self._warnings, spec.section("affinity")
        if not spec.sections("containers"):
            warnings.add("no-containers", spec, "there are no containers, so the pod asks for nothing")
        warnings.check_keys(spec, field_names.POD_SPEC)
        warnings.check_keys(affinity, ("nodeAffinity", "podAffinity", "podAntiAffinity"))
        for kind in affinity.data:
            warnings.check_keys(affinity.section(kind), (constraints.REQUIRED, constraints.PREFERRED))
        for container in containers:
            resources = container.section("resources")
            warnings.check_keys(container, field_names.CONTAINER)
            for key in resources.data:
                if key not in ("requests", "limits", "claims"):
                    fix = did_you_mean(key, ("requests", "limits")) or "Put it under requests or limits."
                    warnings.add("unknown-field", resources, "there is no such field, so it is ignored", key, fix=fix)
            for name in container_request(container):
                if not is_schedulable(name):
                    message = f"Kubernetes knows no resource {name!r}, so it is ignored"
                    fix = did_you_mean(name, ("memory", "cpu")) if "gpu" not in name else "Write it as nvidia.com/gpu."
                    warnings.add("unknown-resource", resources, message, fix=fix, topic=name)
                elif is_extended(name) and name not in resources.resources("limits"):
                    message = f"{name} has a request but no limit, which Kubernetes refuses; it is read as meant"
                    fix = f"Give {name} the same amount under limits."
                    warnings.add("request-without-limit", resources, message, "requests", name, fix=fix)


def _spelling(spec: Mapping[str, Any], status: Fields, labels: Mapping[str, str], may_evict: bool) -> str:
    """All that `_build` reads, as it is written. Alike pods differ in much else: node, environment, token volume."""
    parts: list[object] = [may_evict]
    for key, value in spec.items():
        if key in field_names.POD_SPEC_FOR_SCHEDULING:
            parts += key, value
        elif key == "containers" or key == "initContainers":
            parts.append(key)
            for container in value:
                get = container.get
                parts += get("name"), get("image"), get("resources"), get("ports"), get("restartPolicy")
                if not field_names.CONTAINER.issuperset(container):
                    parts += container
        elif key == "volumes":
            parts += [v.get("name") for v in value if "persistentVolumeClaim" in v or "ephemeral" in v]
        elif key not in field_names.POD_SPEC:
            parts.append(key)  # It may deserve a warning.
    for key in ("containerStatuses", "initContainerStatuses"):
        for entry in status.data.get(key) or ():
            if "resources" in entry:
                parts += entry.get("name"), entry["resources"], entry.get("allocatedResources")
                parts.append(is_resize_infeasible(status))
    spelling = repr(parts)
    return spelling + repr(labels) if "atchLabelKeys" in spelling else spelling


def _claims(spec: Fields) -> Iterator[str]:
    for volume in spec.sections("volumes"):
        if volume.has("persistentVolumeClaim") or volume.has("ephemeral"):
            yield f"volume claim {volume.text('name')}"
    for claim in spec.sections("resourceClaims"):
        yield f"resource claim {claim.text('name')}"


def _keep(table: dict[K, V], key: K, value: V) -> V:
    if len(table) >= _TABLE_SIZE and key not in table:
        table.clear()
    return table.setdefault(key, value)
