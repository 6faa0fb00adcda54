"""A node's Numatopology, as its agent reports it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import attrs

from fumarole import Kind, Resources, argument
from fumarole_numa_aware.cpus import Cpus, cpu_number, format_cpus, parse_cpus

NO_POLICY = ("", "none")
_MOST_CELLS = 1024  # As in Linux.


@attrs.frozen(eq=False)
class Layout:
    """Where a machine's CPUs lie. Machines that are alike share one."""

    cells: Mapping[int, Cpus]
    """Each cell's CPUs, the lowest cell first."""
    taking_order: tuple[int, ...]
    """The CPUs that are not reserved, by socket, then core, then number."""
    unreserved: Cpus
    digest: str


@lru_cache(maxsize=256)
def _layout(places: tuple[tuple[int, int, int, int], ...], reserved: int) -> Layout:
    """`places` has each CPU's socket, core, number and cell, sorted."""
    cells: dict[int, Cpus] = {}
    for _, _, cpu, cell in places:
        if not 0 <= cell < _MOST_CELLS:
            raise ValueError(f"CPU {cpu} is in cell {cell}, which is not from 0 to {_MOST_CELLS - 1}")
        cells[cell] = cells.get(cell, 0) | 1 << cpu
    order = tuple(cpu for _, _, cpu, _ in places[reserved:])
    return Layout(dict(sorted(cells.items())), order, sum(1 << cpu for cpu in order), _digest(places, reserved))


def _digest(*values: object) -> str:
    from hashlib import blake2s  # It loads OpenSSL.

    return blake2s(repr(values).encode(), digest_size=6).hexdigest()


@attrs.frozen
class _Place:
    numa: int = 0
    socket: int = 0
    core: int = 0


@attrs.frozen
class _Policies:
    cpu: str = argument("CPUManagerPolicy", default="")
    topology: str = argument("TopologyManagerPolicy", default="")


@attrs.frozen
class _Supply:
    allocatable: str = attrs.field(default="", validator=lambda _, __, text: parse_cpus(text))


@attrs.frozen
class _Supplies:
    cpu: _Supply = _Supply()


@attrs.frozen
class _Spec:
    policies: _Policies = _Policies()
    cpu_detail: Mapping[Any, _Place] = attrs.Factory(dict)
    numares: _Supplies = _Supplies()
    res_reserved: Resources = attrs.Factory(Resources)

    def layout(self) -> Layout:
        by_cpu = {cpu_number(str(key)): place for key, place in self.cpu_detail.items()}
        places = sorted((place.socket, place.core, cpu, place.numa) for cpu, place in by_cpu.items())
        return _layout(tuple(places), max(0, math.ceil(self.res_reserved["cpu"])))


@attrs.frozen
class _Metadata:
    name: str
    resource_version: Any = None


@attrs.define(eq=False)
class Topology:
    metadata: _Metadata
    spec: _Spec = attrs.Factory(_Spec)
    policy: str | None = attrs.field(init=False)
    """The policy by which the kubelet aligns CPUs. None if it does not."""
    layout: Layout = attrs.field(init=False)
    allocatable: Cpus = attrs.field(init=False)
    """Those that are not pinned to a container, reserved ones included."""
    revision: str = attrs.field(init=False)
    """It differs after each update."""

    def __attrs_post_init__(self) -> None:
        spec, policies = self.spec, self.spec.policies
        self.policy = policies.topology if policies.cpu == "static" and policies.topology not in NO_POLICY else None
        self.layout, self.allocatable = spec.layout(), parse_cpus(spec.numares.cpu.allocatable)
        self.revision = _digest(self.metadata, policies, spec.numares, self.layout.digest)
        if self.policy and (strays := self.allocatable & ~sum(self.layout.cells.values())):
            raise ValueError(f"allocatable has CPUs that cpuDetail lacks: {format_cpus(strays):.40}")


TOPOLOGIES = Kind("nodeinfo.volcano.sh/v1alpha1/Numatopology", Topology)
