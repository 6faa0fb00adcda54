"""Sizes such as `memory: 512m`, which Kubernetes reads as thousandths of a byte."""

import re
from collections.abc import Collection, Iterator
from typing import Any

from fumarole.lint.places import Places

_SIZE = re.compile(r"((requests|limits)\.)?(memory|(ephemeral-)?storage|hugepages-.+)")
# A longer number is the API server's own way to write a fraction, as 107374182400m is for 0.1Gi.
_MILLIBYTES = re.compile(r"\s*([1-9]\d{0,6}(\.\d+)?)m\s*")
# Not just any map: to Spark's and Flink's operators, `memory: 512m` does mean 512Mi.
_RESOURCE_LISTS = ("requests", "limits", "overhead", "minResources")
_LISTS_OF_KIND = {
    "Node": ("allocatable", "capacity"),
    "Queue": ("capability", "deserved", "resource"),
    "ResourceQuota": ("hard",),
    "LimitRange": ("min", "max", "default", "defaultRequest"),
    "RuntimeClass": ("podFixed",),
    "PersistentVolume": ("capacity",),
    "SparkApplication": ("resources",),
}
_Path = tuple[str | int, ...]


def check_millibytes(places: Places) -> None:
    for item in places.items.besides():
        kind = item.kind.name
        # Only a node's status is written by people. Another's repeats its spec.
        parts = {key: part for key, part in item.fields.data.items() if key != "status" or kind == "Node"}
        for path, amounts in _maps_under((*_RESOURCE_LISTS, *_LISTS_OF_KIND.get(kind, ())), parts):
            for name, amount in amounts.items():
                if (slip := _MILLIBYTES.fullmatch(str(amount))) and _SIZE.fullmatch(str(name)):
                    message = f"m stands for thousandths, so {slip[1]}m is {float(slip[1]) / 1000:g} bytes"
                    fix = f"Set it to {slip[1]}Mi"
                    places.about("millibytes", item, (*path, name), message, fix, topic=f"{kind} {slip[1]}")


def _maps_under(keys: Collection[str], manifest: dict[str, Any]) -> Iterator[tuple[_Path, dict[str, Any]]]:
    unseen: list[tuple[_Path, Any]] = [((), manifest)]
    for path, value in unseen:
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            if key in keys and isinstance(child, dict):
                yield (*path, key), child
            elif isinstance(child, dict | list) and key != "managedFields":
                unseen.append(((*path, key), child))
