from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property, lru_cache
from operator import attrgetter
from typing import TYPE_CHECKING

import numpy as np

from fumarole import (
    Config,
    Finding,
    HostPort,
    Job,
    Ledger,
    Mask,
    Node,
    Nodes,
    NodeTerm,
    NoRoom,
    Objects,
    Proposal,
    Reason,
    Resources,
    Selector,
    Session,
    Settings,
    StaticNode,
    Taint,
    Task,
    Toleration,
    Wait,
    Write,
    active_if,
    cached,
    hookimpl,
)
from fumarole_predicates import neighbours
from fumarole_predicates.arguments import Arguments
from fumarole_predicates.devices import objects as devices
from fumarole_predicates.ports import Ports
from fumarole_predicates.volumes import objects as volumes
from fumarole_shared.likeness import by_labels, selected_keys
from fumarole_shared.node_index import NodeIndex, among
from fumarole_shared.population import Population
from fumarole_shared.records import worded
from fumarole_shared.refusals import ByNumber, merged
from fumarole_shared.resource_claims import RESOURCE_CLAIMS
from fumarole_shared.spread import SpreadCounts

if TYPE_CHECKING:  # Most of this package is about volumes and devices, and is imported once a cluster has some.
    from fumarole_predicates.devices.allocator import Allocator
    from fumarole_predicates.volumes.storage import Placed, Storage

_CORDON = Taint("node.kubernetes.io/unschedulable")
_FULL = NoRoom("the node runs as many pods as it may", code="too-many-pods", cause="capacity", resources=["pods"])
_CORDONED = Reason("the node is cordoned", code="cordoned", cause="constraint")
_for_any_task = cached(by=lambda task: None, reads="resources", lasting=True)


def _minds_cordons(task: Task) -> bool:
    tolerations = task.spec.tolerations
    return not (tolerations and any(toleration.tolerates(_CORDON) for toleration in tolerations))


class Predicates:
    """Kubernetes' rules for where a pod may run: selectors, taints, ports, neighbours, volumes and devices."""

    kinds = ("v1/Namespace", *volumes.KINDS, *devices.KINDS)

    def __init__(self, args: Arguments, session: Session) -> None:
        self.args, self._session, self._nodes = args, session, session.nodes
        self._ports: Ports | None = None
        self._selected_keys = selected_keys(session.tasks_with_affinity, required=True)
        self.has_volumes = len(session.objects(volumes.CLAIMS)) > 0
        self.has_devices = len(session.objects(RESOURCE_CLAIMS)) > 0

    def _binds_late(self) -> bool:
        return self.has_volumes and any(one.is_delayed for one in self._session.objects(volumes.CLASSES))

    @cached_property
    def _index(self) -> NodeIndex:
        return NodeIndex(self._nodes)

    @cached_property
    def _population(self) -> Population:
        return Population(self._session)

    @cached_property
    def _spread(self) -> SpreadCounts:
        return SpreadCounts(self._nodes, self._index, self._population)

    @cached_property
    def _storage(self) -> Storage:
        from fumarole_predicates.volumes.storage import Storage

        return Storage(self.args, self._session, self._index)

    @cached_property
    def _allocator(self) -> Allocator:
        from fumarole_predicates.devices.allocator import Allocator

        return Allocator(self.args, self._session, self._index)

    @cached_property
    def _taint_reasons(self) -> tuple[str, ...]:
        return tuple(map(_not_tolerated, self._index.repelling.all))

    def _placed_claims(self, task: Task) -> Placed:
        return self._storage.placed_claims(task) if task.volumes else ()

    @hookimpl(specname="job_likeness")
    def selected_keys(self) -> frozenset[str]:
        return self._selected_keys

    @hookimpl
    def job_likeness(self, job: Job) -> Hashable:
        return by_labels(job, self._selected_keys)

    @hookimpl
    def lint(self, settings: Settings, config: Config) -> Iterator[Finding]:
        from fumarole_predicates import lint

        yield from lint.findings(settings, config)
        waiting = [task for job in self._session.jobs for task in job.pending_tasks]
        if any(task.volumes for task in waiting):
            from fumarole_predicates.volumes import advice as volume_advice

            yield from volume_advice.findings(self._session, settings, self._storage)
        if any(task.devices for task in waiting) or len(self._session.objects(devices.SLICES)):
            from fumarole_predicates.devices import advice as device_advice

            yield from device_advice.findings(self._session, settings, self._allocator)

    @hookimpl
    def remedies(self, job: Job, reasons: Sequence[Reason]) -> Iterator[Proposal]:
        codes, waiting = {reason.code for reason in reasons}, job.pending_tasks
        if any(task.volumes for task in waiting):
            from fumarole_predicates.volumes import advice as volume_advice

            yield from volume_advice.remedies(self._session, self.args, self._storage, waiting, codes)
        if codes & {"no-device", "selector-fails"}:
            from fumarole_predicates.devices import advice as device_advice

            yield from device_advice.remedies(self._session, waiting)

    @staticmethod
    @hookimpl
    @active_if(lambda objects: len(objects(volumes.CLAIMS)))
    def added_request(args: Arguments, task: Task, objects: Objects) -> Resources | None:
        from fumarole_predicates.volumes import attachments

        return attachments.requested(task, objects, args.ignored_provisioners) if task.volumes else None

    @staticmethod
    @hookimpl
    @active_if(lambda objects: len(objects(volumes.CSI_NODES)))
    def added_allocatable(node: StaticNode, objects: Objects) -> Resources | None:
        from fumarole_predicates.volumes import attachments

        return attachments.offered(node.name, objects)

    @hookimpl
    def pre_predicate_fn(self, task: Task) -> str | None:
        refusal = self._storage.unusable(task) if task.volumes else None
        return refusal or (self._allocator.unusable(task) if task.devices else None)

    @hookimpl(specname="predicate_fn")
    @_for_any_task
    def pod_count(self, shape: None, node: Ledger) -> str | None:
        return _FULL if node.requested.raw["pods"] >= node.allocatable.raw["pods"] else None

    @hookimpl(specname="batch_predicate_fn")
    @_for_any_task
    def batch_pod_count(self, shape: None, nodes: Nodes) -> dict[str, Mask]:
        return {_FULL: nodes.requested.raw["pods"] >= nodes.allocatable.raw["pods"]}

    @hookimpl(specname="batch_predicate_fn")
    @cached(by=_minds_cordons, reads="static", lasting=True)
    def cordon(self, shape: bool, nodes: Nodes) -> dict[str, Mask] | None:
        return {_CORDONED: np.array([node.unschedulable for node in nodes], dtype=bool)} if shape else None

    @hookimpl(specname="batch_predicate_fn")
    @active_if(lambda self: self.args.node_affinity)
    @cached(by=attrgetter("spec.node_selector", "spec.required_nodes"), reads="static", lasting=True)
    def node_affinity(
        self, shape: tuple[Selector, tuple[NodeTerm, ...] | None], nodes: Nodes
    ) -> dict[str, Mask] | None:
        selector, required = shape
        if not selector.requirements and required is None:
            return None
        unmatched = ~among(nodes, self._index.selected(selector, required))
        return {_not_selected(selector, required): unmatched} if np.count_nonzero(unmatched) else {}

    @hookimpl(specname="batch_predicate_fn")
    @active_if(lambda self: self.args.taints)
    @cached(by=attrgetter("spec.tolerations"), reads="static", lasting=True)
    def taints(self, shape: tuple[Toleration, ...], nodes: Nodes) -> ByNumber | None:
        if not self._index.repelling:
            return None
        return self._taint_reasons, among(nodes, self._index.repelling.first(shape))

    @hookimpl(specname="batch_predicate_fn")
    @active_if(lambda self: self.args.ports)
    @cached(by=attrgetter("spec.host_ports"), reads="node")
    def host_ports(self, shape: tuple[HostPort, ...], nodes: Nodes) -> dict[str, Mask] | None:
        if not shape:
            return None
        self._ports = self._ports or Ports(self._nodes)
        return merged(self._ports.refusals(shape, nodes))

    @hookimpl(specname="batch_predicate_fn")
    @active_if(lambda self: self.args.pod_affinity)
    def pod_affinity(self, task: Task) -> dict[str, Mask] | None:
        if not self._population.may_concern(task):
            return None
        return neighbours.pod_affinity(self._population, task, self._session.nodes) or None

    @hookimpl(specname="batch_predicate_fn")
    @active_if(
        lambda self: self.has_volumes and self.args.volume_limits and len(self._session.objects(volumes.CSI_NODES))
    )
    def attachment_limits(self, task: Task, nodes: Nodes) -> dict[str, Mask] | None:
        if not task.volumes:
            return None
        return merged(self._storage.over_limits(task, nodes)) or None

    @hookimpl(specname="batch_predicate_fn")
    @active_if(lambda self: self.has_volumes and self.args.volume_zone)
    @cached(by=_placed_claims, reads="static")
    def volume_zones(self, shape: Placed, nodes: Nodes) -> dict[str, Mask] | None:
        return merged(self._storage.outside_zones(shape, nodes)) or None

    @hookimpl(specname="batch_predicate_fn")
    @active_if(lambda self: self.args.spread)
    def topology_spread(self, task: Task) -> dict[str, Mask] | None:
        return merged(neighbours.topology_spread(self._spread, task, self._session.nodes)) if task.spec.spread else None

    @hookimpl(specname="batch_predicate_fn")
    @active_if(lambda self: self.has_volumes and self.args.volume_binding)
    @cached(by=_placed_claims, reads="static")
    def bound_volumes(self, shape: Placed, nodes: Nodes) -> dict[str, Mask] | None:
        return merged(self._storage.out_of_reach(shape, nodes)) or None

    @hookimpl(specname="batch_predicate_fn")
    @active_if(lambda self: self.args.volume_binding and self._binds_late())
    def delayed_volumes(self, task: Task, nodes: Nodes) -> dict[str, Mask] | None:
        if not task.volumes:
            return None
        return merged(self._storage.without_volume(task, nodes)) or None

    @hookimpl(specname="batch_predicate_fn")
    @active_if(lambda self: self.has_devices)
    def resource_claims(self, task: Task, nodes: Nodes) -> dict[str, Mask] | None:
        if not task.devices:
            return None
        return merged(self._allocator.refusals(task, nodes)) or None

    @hookimpl
    def on_allocate(self, task: Task, node: Node) -> None:
        self._population.add(task, node)
        if self._ports:
            self._ports.shift(task, node, +1)
        if task.volumes:
            self._storage.arrive(task, node)
        if task.devices:
            self._allocator.assume(task, node)

    @hookimpl
    def on_deallocate(self, task: Task, node: Node) -> None:
        self._population.remove(task)
        if self._ports:
            self._ports.shift(task, node, -1)
        if task.volumes:
            self._storage.leave(task, node)
        if task.devices:
            self._allocator.drop(task)

    @hookimpl(specname="pre_bind")
    @active_if(lambda self: self.args.volume_binding)
    def bind_volumes(self, task: Task, node: Node) -> list[Write | Wait] | str | None:
        """Also in a cluster without claims, since a bind may wait for the one that has just gone."""
        return self._storage.before_bind(task, node) if task.volumes else None

    @hookimpl(specname="pre_bind")
    @active_if(lambda self: self.has_devices)
    def allocate_devices(self, task: Task, node: Node) -> list[Write] | str | None:
        return self._allocator.before_bind(task, node) if task.devices else None


@lru_cache(maxsize=1024)
def _not_tolerated(taint: Taint) -> Reason:
    return Reason(f"taint {taint} is not tolerated", code="taint", cause="constraint")


def _not_selected(selector: Selector, required: tuple[NodeTerm, ...] | None) -> Reason:
    asked = [f"node selector {selector}"] if selector.requirements else []
    if required is not None:
        asked.append(f"node affinity {worded(required) if required else ''}")
    return Reason(f"{' with '.join(asked)} does not match", code="not-selected", cause="constraint")
