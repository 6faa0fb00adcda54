"""Claims that are bound only once their pod has a node: to a volume that is there, or to one that is made for it."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import attrs

from fumarole import Mask, Node, Nodes, Reason, Resources, Session, Task, Write
from fumarole_predicates.volumes.bound import elsewhere
from fumarole_predicates.volumes.objects import (
    CLAIMS,
    CLASSES,
    SELECTED_NODE,
    VOLUMES,
    Claim,
    ClaimSpec,
    Volume,
    claim_keys,
)
from fumarole_shared.node_answers import NodeAnswers
from fumarole_shared.node_index import NodeIndex
from fumarole_shared.records import Terms, worded
from fumarole_shared.refusals import Refusals

_CHOSEN = "pv.kubernetes.io/bound-by-controller"


class _Want(NamedTuple):
    """A claim without its name."""

    storage_class: str
    spec: ClaimSpec


@attrs.define
class _Assumed:
    claim: Claim
    volume: Volume | None
    """None if one is to be provisioned."""
    node: str
    users: set[Task] = attrs.Factory(set)


class Delayed:
    """What is assumed for a placed pod holds for later pods, until all that share the claim are taken off."""

    def __init__(self, session: Session, index: NodeIndex) -> None:
        self._nodes, self._index = session.nodes, index
        self._claims, self._volumes = session.objects(CLAIMS), session.objects(VOLUMES)
        self._classes = session.objects(CLASSES)
        self._assumed: dict[str, _Assumed] = {}
        self._reaches: dict[Terms | None, Mask] = {}

    def of(self, task: Task) -> list[Claim]:
        """Smallest first, which is the order in which they choose."""
        claims = filter(None, map(self._claims.get, dict.fromkeys(claim_keys(task))))
        return sorted(filter(self.is_delayed, claims), key=lambda claim: claim.spec.size)

    def is_delayed(self, claim: Claim) -> bool:
        made_by = None if claim.spec.volume_name else self._classes.get(claim.storage_class)
        return made_by is not None and made_by.is_delayed

    def refusals(self, claims: Sequence[Claim], nodes: Nodes) -> Refusals:
        choosing = []
        for claim in claims:
            name, unmade = claim.metadata.name, ~self._can_make(claim.storage_class)[nodes.rows]
            if selected := self._selected_node(claim):
                text = f"claim {name} is being provisioned for node {selected}"
                row = self._nodes[selected].row if selected in self._nodes else -1
                yield Reason(text, code="volume-elsewhere", cause="constraint"), nodes.rows != row
                yield self._no_volume(claim), unmade
            elif volume := self._reserved_volume(claim):
                outside = ~self._reach(volume.spec.node_affinity)[nodes.rows]
                # A volume that a pod has chosen is as good as bound. One that a person reserved can be passed over.
                is_chosen = claim.metadata.key in self._assumed or _CHOSEN in volume.metadata.annotations
                yield elsewhere(claim, volume, worded(volume.spec.node_affinity or ())), outside & (unmade | is_chosen)
            elif claim.storage_class in self._on_offer:
                choosing.append(claim)
            else:
                yield self._no_volume(claim), unmade
        if choosing:
            for at, refused in self._answers.problems(_wants(choosing), nodes).items():
                yield self._no_volume(choosing[at]), refused

    def assume(self, task: Task, node: Node) -> None:
        for claim in self.of(task):
            key = claim.metadata.key
            if key not in self._assumed:
                volume = self._volume_on(node, claim)
                if volume is None and not self._can_make(claim.storage_class)[node.row]:
                    continue
                self._assumed[key] = _Assumed(claim, volume, self._selected_node(claim) or node.name)
                self._toggle(volume)
            self._assumed[key].users.add(task)

    def drop(self, task: Task) -> None:
        for key in claim_keys(task):
            if assumed := self._assumed.get(key):
                assumed.users.discard(task)
                if not assumed.users:
                    self._toggle(self._assumed.pop(key).volume)

    def writes(self, claim: Claim, node: Node) -> list[Write] | str:
        """What is left to write for the claim, or why it will not be bound for this node."""
        metadata, assumed = claim.metadata, self._assumed.get(claim.metadata.key)
        volume = self._reserved_volume(claim)
        reach = self._reach(volume.spec.node_affinity) if volume else None
        if not (self._selected_node(claim) == node.name if reach is None else reach[node.row]):
            text = f"claim {metadata.name} is no longer to get a volume on node {node.name}"
            return Reason(text, code="no-volume", cause="constraint")
        if assumed is None:
            return []
        # As in Volcano, the write is made even if the object says so already, but only for the first of a cycle's pods.
        if volume is None:
            is_due = claim is assumed.claim or SELECTED_NODE not in metadata.annotations
            patch = {"metadata": {"annotations": {SELECTED_NODE: node.name}}}
            return [Write(CLAIMS, metadata.key, patch, keep=True)] if is_due else []
        current = self._volumes[volume.metadata.name]
        return [_binding(claim, current)] if current is volume or not current.spec.claim_ref else []

    @cached_property
    def _on_offer(self) -> dict[str, dict[Terms | None, list[Volume]]]:
        """The free volumes by class and reach, smallest first. One is out of its list while a claim has it."""
        found: dict[str, dict[Terms | None, list[Volume]]] = {}
        for volume in sorted((volume for volume in self._volumes if volume.is_free), key=_rank):
            found.setdefault(volume.storage_class, {}).setdefault(volume.spec.node_affinity, []).append(volume)
        return found

    @cached_property
    def _near(self) -> dict[tuple[str, int], list[list[Volume]]]:
        """The same lists, by class and the row of each node that they reach."""
        found: dict[tuple[str, int], list[list[Volume]]] = {}
        for storage_class, by_reach in self._on_offer.items():
            for reach, volumes in by_reach.items():
                for row in self._index.matching(reach).nonzero()[0].tolist():
                    found.setdefault((storage_class, row), []).append(volumes)
        return found

    @cached_property
    def _answers(self) -> NodeAnswers[tuple[_Want, ...], int]:
        """Nodes are alike if the same volumes reach them, and the same classes can make one there."""
        makers = [(name, self._can_make(name).tolist()) for name in self._on_offer if name in self._classes]
        likenesses = (
            tuple((can_make[row], *map(id, self._near.get((name, row), ()))) for name, can_make in makers)
            for row in range(len(self._nodes))
        )
        return NodeAnswers(likenesses, self._first_unmet)

    @cached_property
    def _reserved(self) -> dict[str, list[Volume]]:
        found: dict[str, list[Volume]] = {}
        for volume in self._volumes:
            if holder := volume.spec.claim_ref:
                found.setdefault(f"{holder.namespace}/{holder.name}", []).append(volume)
        return found

    def _selected_node(self, claim: Claim) -> str | None:
        assumed = self._assumed.get(claim.metadata.key)
        return assumed.node if assumed and not assumed.volume else claim.metadata.annotations.get(SELECTED_NODE)

    def _reserved_volume(self, claim: Claim) -> Volume | None:
        metadata = claim.metadata
        if assumed := self._assumed.get(metadata.key):
            return assumed.volume
        if SELECTED_NODE in metadata.annotations:
            return None
        reserved = (
            volume
            for volume in self._reserved.get(metadata.key, ())
            if volume.storage_class == claim.storage_class
            and volume.spec.claim_ref.uid in ("", metadata.uid)
            and volume.can_hold(claim.spec)
        )
        return min(reserved, key=_rank, default=None)

    def _volume_on(self, node: Node, claim: Claim) -> Volume | None:
        if self._selected_node(claim):
            return None
        if volume := self._reserved_volume(claim):
            return volume if self._reach(volume.spec.node_affinity)[node.row] else None
        return self._smallest(_Want(claim.storage_class, claim.spec), node.row)

    def _smallest(self, want: _Want, row: int, chosen: Sequence[Volume] = ()) -> Volume | None:
        def first_open(volumes: list[Volume]) -> Volume | None:
            for at in range(bisect_left(volumes, (want.spec.size, ""), key=_rank), len(volumes)):
                if volumes[at] not in chosen and volumes[at].suits(want.spec):
                    return volumes[at]
            return None

        firsts = map(first_open, self._near.get((want.storage_class, row), ()))
        return min(filter(None, firsts), key=_rank, default=None)

    def _first_unmet(self, wants: tuple[_Want, ...], row: int) -> int | None:
        chosen: list[Volume] = []
        for at, want in enumerate(wants):
            if volume := self._smallest(want, row, chosen):
                chosen.append(volume)
            elif not self._can_make(want.storage_class)[row]:
                return at
        return None

    def _toggle(self, volume: Volume | None) -> None:
        if volume and volume.is_free:
            volumes = self._on_offer[volume.storage_class][volume.spec.node_affinity]
            at = bisect_left(volumes, _rank(volume), key=_rank)
            if volumes[at : at + 1] == [volume]:
                del volumes[at]
            else:
                volumes.insert(at, volume)
            self._answers.forget(self._index.matching(volume.spec.node_affinity).nonzero()[0].tolist())

    def _can_make(self, storage_class: str) -> Mask:
        return self._reach(self._classes[storage_class].reach)

    def _reach(self, terms: Terms | None) -> Mask:
        if terms not in self._reaches:
            self._reaches[terms] = self._index.matching(terms)
        return self._reaches[terms]

    def _no_volume(self, claim: Claim) -> Reason:
        reach, size = self._classes[claim.storage_class].reach, Resources({"memory": claim.spec.size}).show("memory")
        making = f"makes them only in {worded(reach)}" if reach else "makes none"
        text = f"claim {claim.metadata.name} finds no free volume of {size}, and class {claim.storage_class} {making}"
        return Reason(text, code="no-volume", cause="constraint")


def _wants(claims: Sequence[Claim]) -> tuple[_Want, ...]:
    return tuple(_Want(claim.storage_class, claim.spec) for claim in claims)


def _rank(volume: Volume) -> tuple[float, str]:
    return volume.spec.capacity["storage"], volume.metadata.name


def _binding(claim: Claim, volume: Volume) -> Write:
    """Kubernetes' volume controller does the rest. It may have begun, so the write is not taken back."""
    metadata = claim.metadata
    known = {"uid": metadata.uid, "resourceVersion": metadata.resource_version}
    names = {"apiVersion": "v1", "kind": CLAIMS.name, "namespace": metadata.namespace, "name": metadata.name}
    patch: dict[str, Any] = {"spec": {"claimRef": names | {key: value for key, value in known.items() if value}}}
    if not volume.spec.claim_ref:
        patch["metadata"] = {"annotations": {_CHOSEN: "yes"}}
    return Write(VOLUMES, volume.metadata.name, patch, keep=True)
