"""What drivers publish, and the classes that select from it."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import attrs

from fumarole import Kind
from fumarole_shared.records import Section, Terms, node_terms
from fumarole_shared.resource_claims import RESOURCE_CLAIMS, DeviceId, expressions


@attrs.frozen(eq=False, repr=False)
class Slice:
    name: str
    driver: str
    pool: str
    generation: int
    pool_size: int
    """How many slices its pool has."""
    node_name: str | None
    node_selector: Section | None
    reach: Terms | None
    """Unless it is one node's."""
    devices: list["Device"] = attrs.Factory(list)


@attrs.frozen(eq=False, repr=False)
class Device:
    id: DeviceId
    slice: Slice
    attributes: Mapping[str, Section]
    capacity: Mapping[str, Section]

    @cached_property
    def verdicts(self) -> dict[str, bool | str]:
        """What each selector has said of it, for as long as its slice is unchanged."""
        return {}

    @cached_property
    def likenesses(self) -> dict[tuple[str, ...], str]:
        """By what a selector reads."""
        return {}

    def attribute(self, name: str) -> Section | None:
        """By `domain/name`. One that was published without a domain is in its driver's."""
        return self.attributes.get(name) or self.attributes.get(name.removeprefix(f"{self.slice.driver}/"))

    def __str__(self) -> str:
        return "/".join(self.id)


def _slice(manifest: Section) -> Slice:
    """Devices that only an alpha feature could allocate are passed over."""
    spec, selector = manifest["spec"], manifest["spec"].get("nodeSelector")
    driver, pool = str(spec["driver"]), spec["pool"]
    read = Slice(
        manifest["metadata"]["name"],
        driver,
        str(pool["name"]),
        int(pool.get("generation") or 0),
        int(pool["resourceSliceCount"]),
        str(spec["nodeName"]) if spec.get("nodeName") else None,
        selector,
        None if spec.get("allNodes") else node_terms(selector) or (),
    )
    if spec.get("sharedCounters"):
        return read
    for listed in spec.get("devices") or ():
        device = {**listed, **(listed.get("basic") or {})}  # v1beta1 has all but the name under `basic`.
        if not (device.get("consumesCounters") or device.get("bindingConditions")):
            identity = (driver, read.pool, str(device["name"]))
            read.devices.append(Device(identity, read, _values(device, "attributes"), _values(device, "capacity")))
    return read


def _values(device: Section, key: str) -> Any:
    values = device.get(key) or {}
    if not (isinstance(values, dict) and all(isinstance(value, dict) and value for value in values.values())):
        raise ValueError(f"each of the {key} of device {device['name']} must be a map, such as string: or value: ...")
    return values


@attrs.frozen(eq=False, repr=False)
class _ClassSpec:
    selectors: tuple[str, ...] = attrs.field(default=(), converter=expressions)
    config: tuple[Section, ...] = ()


@attrs.frozen(eq=False, repr=False)
class DeviceClass:
    spec: _ClassSpec = _ClassSpec()


SLICES = Kind("resource.k8s.io/v1/ResourceSlice", _slice, optional=True)
CLASSES = Kind("resource.k8s.io/v1/DeviceClass", DeviceClass, optional=True)
KINDS = (RESOURCE_CLAIMS, SLICES, CLASSES)
