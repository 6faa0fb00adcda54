"""One cycle's answers about resource claims."""

from collections.abc import Collection, Hashable, Sequence
from functools import cached_property, partial
from typing import Any

import attrs

from fumarole import DeviceClaim, Node, Nodes, Reason, Session, Status, Task, Write
from fumarole_predicates.arguments import Arguments
from fumarole_predicates.devices.allocations import allocation_of
from fumarole_predicates.devices.objects import CLASSES, SLICES, Slice
from fumarole_predicates.devices.pools import Pools
from fumarole_predicates.devices.search import Choice, Search, Unmet
from fumarole_predicates.devices.selectors import NO_LIBRARY, Endings, can_evaluate, likeness, reads
from fumarole_shared.alike import Alike
from fumarole_shared.node_answers import NodeAnswers
from fumarole_shared.node_index import NodeIndex
from fumarole_shared.records import reaches, worded
from fumarole_shared.refusals import Refusals
from fumarole_shared.resource_claims import (
    RESOURCE_CLAIMS,
    Allocation,
    DeviceId,
    ResourceClaim,
    Wish,
    claim_keys,
)

_FINALIZER = "resource.kubernetes.io/delete-protection"
_MOST_USERS = 256
_STEPS_A_SECOND = 1000
"""The search is bounded in steps and not by the clock, so that the same input gets the same answer."""


@attrs.define
class _Assumed:
    written: dict[str, Any]
    allocation: Allocation
    slices: set[Slice]
    users: set[Task] = attrs.Factory(set)


class Allocator:
    """What is assumed for a placed pod holds for later pods, until all that share the claim are taken off."""

    def __init__(self, args: Arguments, session: Session, index: NodeIndex) -> None:
        self._session, self._index, self._most_steps = session, index, max(1, args.device_timeout) * _STEPS_A_SECOND
        self._claims, self._classes = session.objects(RESOURCE_CLAIMS), session.objects(CLASSES)
        self._assumed: dict[str, _Assumed] = {}
        self._usable: set[Task] = set()
        self._alike: dict[Endings, Alike] = {}

    def unusable(self, task: Task) -> Reason | None:
        """Why the pod can run on no node at all."""
        if task in self._usable:
            return None
        for entry in task.devices:
            if fault := self._fault(entry, task):
                text = f"resource claim {entry.claim or entry.name} {fault}"
                return Reason(text, code="claim-not-ready", cause="constraint")
        self._usable.add(task)
        return None

    def refusals(self, task: Task, nodes: Nodes) -> Refusals:
        if self.unusable(task):
            return
        waiting = []
        for claim in self.claims_of(task):
            if not (allocation := self._allocation(claim)):
                waiting.append(claim)
            elif allocation.reach is not None:
                yield _elsewhere(claim, allocation), ~self._index.matching(allocation.reach)[nodes.rows]
        if waiting:
            for unmet, refused in self._answers.problems(_wishes(waiting), nodes, self._alike_for).items():
                yield _reason(unmet, waiting), refused

    def assume(self, task: Task, node: Node) -> None:
        if task.status not in (Status.ALLOCATED, Status.PIPELINED) or self.unusable(task):
            return
        claims = self.claims_of(task)
        waiting = [claim for claim in claims if not self._allocation(claim)]
        found = self._search(_wishes(waiting), node.row, self._in_use) if waiting else []
        if not isinstance(found, Unmet):
            for at, claim in enumerate(waiting):
                self._take(claim, [choice for choice in found if choice.claim == at])
        for claim in claims:
            if assumed := self._assumed.get(claim.metadata.key):
                assumed.users.add(task)

    def drop(self, task: Task) -> None:
        for key in claim_keys(task):
            if assumed := self._assumed.get(key):
                assumed.users.discard(task)
                if not assumed.users:
                    self._in_use.difference_update(self._assumed.pop(key).allocation.in_use)
                    self._forget_around(assumed)

    def before_bind(self, task: Task, node: Node) -> list[Write] | str:
        """An allocation and its first user are one write, which stays: the controller frees both when the pod goes."""
        if refusal := self.unusable(task):
            return refusal
        writes = []
        for claim in self.claims_of(task):
            metadata, allocation = claim.metadata, self._allocation(claim)
            if allocation is None:
                text = f"resource claim {metadata.name} has no devices on node {node.name}"
                return Reason(text, code="no-device", cause="capacity")
            if not reaches(allocation.reach, node):
                return _elsewhere(claim, allocation)
            status: dict[str, Any] = {}
            if claim.status.allocation is None:
                status["allocation"] = self._assumed[metadata.key].written
                if _FINALIZER not in metadata.finalizers:
                    protected = {"metadata": {"finalizers": [*metadata.finalizers, _FINALIZER]}}
                    writes.append(Write(RESOURCE_CLAIMS, metadata.key, protected, keep=True))
            if not claim.is_reserved_for(task):
                if len(claim.status.reserved_for) >= _MOST_USERS:
                    text = f"resource claim {metadata.name} has {_MOST_USERS} pods already, which is all that it may"
                    return Reason(text, code="claim-not-ready", cause="constraint")
                user = {"resource": "pods", "name": task.name, "uid": task.uid}
                status["reservedFor"] = [*claim.status.reserved_for, user]
            if status:
                writes.append(Write(RESOURCE_CLAIMS, metadata.key, {"status": status}, keep="allocation" in status))
        return writes

    def pool_faults(self) -> set[str]:
        return {fault for node in self._session.nodes if (fault := self._pools.on(node.row).fault)}

    def claims_of(self, task: Task) -> list[ResourceClaim]:
        return [claim for key in claim_keys(task) if (claim := self._claims.get(key))]

    @cached_property
    def _pools(self) -> Pools:
        return Pools(self._session.objects(SLICES), self._session.nodes, self._index)

    @cached_property
    def _answers(self) -> NodeAnswers[tuple[Wish, ...], Unmet]:
        return NodeAnswers(map(self._pools.slices_on, range(len(self._session.nodes))), self._unmet)

    @cached_property
    def _in_use(self) -> set[DeviceId]:
        return {
            device for claim in self._claims if claim.status.allocation for device in claim.status.allocation.in_use
        }

    def _allocation(self, claim: ResourceClaim) -> Allocation | None:
        assumed = self._assumed.get(claim.metadata.key)
        return assumed.allocation if assumed else claim.status.allocation

    def _search(self, wishes: tuple[Wish, ...], row: int, in_use: Collection[DeviceId]) -> list[Choice] | Unmet:
        return Search(wishes, self._pools.on(row), in_use, self._selectors_of, self._most_steps).run()

    def _unmet(self, wishes: tuple[Wish, ...], row: int) -> Unmet | None:
        if not isinstance(found := self._search(wishes, row, self._in_use), Unmet):
            return None
        if found.is_error:
            return found
        when_empty = self._search(wishes, row, ()) if self._in_use else found
        return when_empty._replace(is_for_good=True) if isinstance(when_empty, Unmet) else found

    def _alike_for(self, wishes: tuple[Wish, ...]) -> Alike:
        asks = (ask for wish in wishes for ask in wish.asks)
        selected = reads(*(one for ask in asks for one in self._selectors_of(ask.device_class_name) + ask.selectors))
        matched = (one.match_attribute for wish in wishes for one in wish.constraints)
        endings = tuple(sorted({*selected, *(name.rpartition("/")[2] for name in matched if name)}))
        if endings not in self._alike:
            self._alike[endings] = Alike(len(self._session.nodes), partial(self._state, endings))
        return self._alike[endings]

    def _state(self, endings: Endings, row: int) -> Hashable:
        """All that a search reads of a node."""
        devices, fault = self._pools.on(row)
        return fault, *[(likeness(device, endings), device.id in self._in_use) for device in devices]

    def _selectors_of(self, class_name: str) -> tuple[str, ...]:
        return self._classes[class_name].spec.selectors

    def _take(self, claim: ResourceClaim, choices: list[Choice]) -> None:
        written = allocation_of(claim.spec.devices, choices, self._classes.__getitem__)
        slices = {device.slice for choice in choices for device in choice.devices}
        assumed = self._assumed[claim.metadata.key] = _Assumed(written, Allocation.read(written), slices)
        self._in_use.update(assumed.allocation.in_use)
        self._forget_around(assumed)

    def _forget_around(self, assumed: _Assumed) -> None:
        for rows in map(self._pools.rows_of, assumed.slices):
            self._answers.forget(rows)
            for alike in self._alike.values():
                alike.forget(rows)

    def _fault(self, entry: DeviceClaim, task: Task) -> str | None:
        if entry.claim is None:
            return f"has not been made from the template {entry.template}, which may not exist"
        claim = self._claims.get(f"{task.namespace}/{entry.claim}")
        if claim is None:
            return "does not exist"
        if claim.metadata.deletion_timestamp:
            return "is being deleted"
        if entry.template and not claim.metadata.is_owned_by(task):
            return "was not made for this pod"
        if self._allocation(claim):
            return None
        for ask in claim.spec.devices.asks:
            if not (found := self._classes.get(ask.device_class_name)):
                return f"names the device class {ask.device_class_name}, which does not exist"
            if (found.spec.selectors or ask.selectors) and not can_evaluate():
                self._session.warn(NO_LIBRARY)
                return f"cannot be met here, since {NO_LIBRARY}"
        return None


def _wishes(claims: Sequence[ResourceClaim]) -> tuple[Wish, ...]:
    return tuple(claim.spec.devices for claim in claims)


def _reason(unmet: Unmet, claims: Sequence[ResourceClaim]) -> Reason:
    text = f"resource claim {claims[unmet.claim].metadata.name} {unmet.text}"
    if unmet.is_error:
        return Reason(text, code="selector-fails", cause="constraint")
    asks = (ask for request in claims[unmet.claim].spec.devices.requests for ask in request.alternatives)
    classes = dict.fromkeys(f"deviceclass/{ask.device_class_name}" for ask in asks)
    return Reason(text, code="no-device", cause="constraint" if unmet.is_for_good else "capacity", resources=classes)


def _elsewhere(claim: ResourceClaim, allocation: Allocation) -> Reason:
    text = f"the devices of resource claim {claim.metadata.name} are only in {worded(allocation.reach or ())}"
    return Reason(text, code="devices-elsewhere", cause="constraint")
