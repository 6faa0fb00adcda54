"""What a pod requests, and what it counts for against a quota."""

from collections.abc import Callable, Mapping

from fumarole.manifests.fields import Fields
from fumarole.model.pod_spec import nominal_request
from fumarole.model.resources import NOTHING, Resources

ONE_POD = Resources({"pods": 1})
_STANDARD = ("cpu", "memory", "ephemeral-storage")


def is_schedulable(name: str) -> bool:
    """Whether Volcano counts a resource of this name. It drops those that only a quota knows."""
    if "/" in name:
        return not name.startswith(("count/", "requests."))
    return name in _STANDARD or name == "pods" or name.startswith(("hugepages-", "attachable-volumes-"))


def schedulable(amounts: Resources) -> Resources:
    return amounts if all(map(is_schedulable, amounts.raw)) else _only(amounts, is_schedulable)


def container_request(container: Fields) -> Resources:
    """Its requests, where a missing one takes its limit, as the API server has it."""
    resources = container.section("resources")
    return _overlaid(resources.resources("limits"), resources.resources("requests"))


def written_request(container: Fields) -> Resources:
    """Its requests alone, as a controller sees them in a template."""
    return container.section("resources").resources("requests")


def is_sidecar(init_container: Fields) -> bool:
    return init_container.text("restartPolicy") == "Always"


def pod_request(
    spec: Fields, resized: Callable[[Fields], Resources], *, pod_level: bool
) -> tuple[Resources, Resources]:
    """The pod's request, and its nominal cpu and memory. `resized` gives the request of one container."""
    request = _peak(spec, resized)
    nominal = _peak(spec, lambda container: nominal_request(resized(container)))
    whole = NOTHING
    if pod_level:
        # The pod's limit stands in for a missing request only if no container asks for that resource.
        limits = _only(spec.section("resources").resources("limits"), lambda name: name not in request)
        whole = _only(_overlaid(limits, written_request(spec)), _is_pod_level)
    overhead = spec.resources("overhead")
    return (
        _overlaid(_overlaid(request, whole) + overhead, ONE_POD),
        _only(_overlaid(nominal, whole) + overhead, ("cpu", "memory").__contains__),
    )


def resized_requests(status: Fields) -> Callable[[Fields], Resources]:
    """Under in-place resize a container counts with the larger of what it asks and what it has."""
    reported = {
        entry.text("name"): written_request(entry).at_least(entry.resources("allocatedResources"))
        for key in ("containerStatuses", "initContainerStatuses")
        for entry in status.sections(key)
        if entry.has("resources")
    }
    infeasible = bool(reported) and is_resize_infeasible(status)

    def request(container: Fields) -> Resources:
        asked, held = container_request(container), reported.get(container.text("name"))
        return asked if held is None else held if infeasible else asked.at_least(held)

    return request


def is_resize_infeasible(status: Fields) -> bool:
    return any(
        condition.text("type") == "PodResizePending" and condition.text("reason") == "Infeasible"
        for condition in status.sections("conditions")
    )


def quota_usage(spec: Fields, request_of: Callable[[Fields], Resources]) -> Resources:
    """One pod's part of a PodGroup's `minResources`, under the names that a ResourceQuota knows."""

    def total(amounts_of: Callable[[Fields], Resources]) -> Mapping[str, float]:
        whole = _only(amounts_of(spec), _is_pod_level)
        return _overlaid(_peak(spec, amounts_of), whole) + spec.resources("overhead")

    limits = total(lambda container: container.section("resources").resources("limits"))
    usage: dict[str, float] = {"pods": 1, "count/pods": 1}
    for name, amount in total(request_of).items():
        usage[name] = usage[f"requests.{name}"] = amount
    usage |= {f"limits.{name}": limits[name] for name in _STANDARD if name in limits}
    return Resources(usage)


def containers_total(template: Fields, pods: int, request_of: Callable[[Fields], Resources]) -> Resources:
    """What other operators reserve for some pods: the sum of their containers, without the init containers."""
    one = Resources.sum(map(request_of, template.section("spec").sections("containers")))
    return one * pods if pods else NOTHING


def _peak(spec: Fields, amounts_of: Callable[[Fields], Resources]) -> Resources:
    """The most that the containers need at once: init containers run one by one, beside the sidecars before them."""
    sidecars = starting = NOTHING
    for container in spec.sections("initContainers"):
        if is_sidecar(container):
            sidecars += amounts_of(container)
        else:
            starting = starting.at_least(sidecars + amounts_of(container))
    running = Resources.sum([*map(amounts_of, spec.sections("containers")), sidecars])
    return running.at_least(starting) if starting else running


def _is_pod_level(name: str) -> bool:
    return name in ("cpu", "memory") or name.startswith("hugepages-")


def _overlaid(base: Resources, top: Resources) -> Resources:
    return Resources.from_raw(base.raw | top.raw) if base.raw and top.raw else top or base


def _only(amounts: Resources, keep: Callable[[str], bool]) -> Resources:
    return Resources.from_raw({name: amount for name, amount in amounts.raw.items() if keep(name)})
