"""One cycle's answers about volumes."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from fumarole import Node, Nodes, Reason, Session, Status, Task, VolumeClaim, Wait, Write
from fumarole_predicates.arguments import Arguments
from fumarole_predicates.volumes.attachments import Attachments, counted_driver, resource_of
from fumarole_predicates.volumes.bound import Reach, is_placed
from fumarole_predicates.volumes.delayed import Delayed
from fumarole_predicates.volumes.objects import (
    CLAIMS,
    CLASSES,
    NO_PROVISIONER,
    VOLUMES,
    Claim,
    Volume,
    claim_keys,
)
from fumarole_shared.node_index import NodeIndex, among
from fumarole_shared.refusals import Refusals

Placed = tuple[tuple[str, bool], ...]
"""Claims by key, each with whether it is ephemeral."""


class _Mounts(NamedTuple):
    placed: Placed
    is_plain: bool
    """As with most pods, all its claims are sound and bound, and leave nothing to decide."""


class Storage:
    def __init__(self, args: Arguments, session: Session, index: NodeIndex) -> None:
        self._args, self._session = args, session
        self._claims, self._volumes = session.objects(CLAIMS), session.objects(VOLUMES)
        self._reach, self._delayed = Reach(index), Delayed(session, index)
        self._known: dict[Task, _Mounts] = {}
        self._by_volumes: dict[tuple[str, tuple[VolumeClaim, ...]], _Mounts] = {}
        self._attachments: Attachments | None = None

    def unusable(self, task: Task) -> Reason | None:
        """Why the pod can run on no node at all."""
        refusal = None if self._is_plain(task) else self._unready_claim(task)
        if refusal or not task.spec.as_written:
            return refusal
        for claim in self.claims_of(task):
            if driver := self.absent_driver(claim, task):
                return _no_driver(claim, driver)
        return None

    def claims_of(self, task: Task) -> list[Claim]:
        return [claim for key in claim_keys(task) if (claim := self._claims.get(key))]

    def absent_driver(self, claim: Claim, task: Task) -> str | None:
        """The claim's driver, if that counts as a resource which no node has."""
        driver = counted_driver(claim, self._session.objects, self._args.ignored_provisioners)
        is_absent = driver and resource_of(driver) in task.request and resource_of(driver) not in self._session.total
        return driver if is_absent else None

    def placed_claims(self, task: Task) -> Placed:
        """Those whose volume is not everywhere. Pods that have none are all of one shape."""
        return self._mounts(task).placed

    def over_limits(self, task: Task, nodes: Nodes) -> Refusals:
        self._attachments = self._attachments or Attachments(self._session)
        return self._attachments.refusals(task, nodes)

    def outside_zones(self, placed: Placed, nodes: Nodes) -> Refusals:
        for claim, volume in self._pairs(key for key, is_ephemeral in placed if not is_ephemeral):
            yield from ((reason, among(nodes, mask)) for reason, mask in self._reach.by_labels(claim, volume))

    def out_of_reach(self, placed: Placed, nodes: Nodes) -> Refusals:
        for claim, volume in self._pairs(key for key, _ in placed):
            yield from ((reason, among(nodes, mask)) for reason, mask in self._reach.by_affinity(claim, volume))

    def without_volume(self, task: Task, nodes: Nodes) -> Refusals:
        return () if self._is_plain(task) else self._delayed.refusals(self._delayed.of(task), nodes)

    def arrive(self, task: Task, node: Node) -> None:
        if self._attachments:
            self._attachments.shift(task, node, +1)
        # As in Volcano, a pipelined pod is promised no volume.
        if task.status is Status.ALLOCATED and self._args.volume_binding and not self._is_plain(task):
            self._delayed.assume(task, node)

    def leave(self, task: Task, node: Node) -> None:
        if self._attachments:
            self._attachments.shift(task, node, -1)
        self._delayed.drop(task)

    def before_bind(self, task: Task, node: Node) -> list[Write | Wait] | str:
        """A bind that waits is asked about again, and then goes by what has become of its claims."""
        if task.status is Status.ALLOCATED and self._is_plain(task):
            return []
        steps: list[Write | Wait] = []
        for key in dict.fromkeys(claim_keys(task)):
            claim, name = self._claims.get(key), key.partition("/")[2]
            if claim is None:
                return _not_ready(name, "does not exist")
            writes = self._delayed.writes(claim, node) if self._delayed.is_delayed(claim) else []
            if isinstance(writes, str):
                return writes
            volume = self._volumes.get(claim.spec.volume_name)
            if not (claim.is_bound and volume):
                steps += [*writes, Wait(f"volume claim {name} to be bound", self._args.volume_timeout)]
            elif refusal := self._reach.refusal_of(node, claim, volume):
                return refusal
        return steps

    def _unready_claim(self, task: Task) -> Reason | None:
        args = self._args
        for entry, key in zip(task.volumes, claim_keys(task), strict=True):
            if not (args.volume_binding or (args.volume_zone and entry.claim is not None)):
                continue
            claim = self._claims.get(key)
            if fault := self._fault(claim, entry, task) if claim else "does not exist":
                return _not_ready(entry.claim_of(task.name), fault)
        return None

    def _is_plain(self, task: Task) -> bool:
        return self._mounts(task).is_plain

    def _mounts(self, task: Task) -> _Mounts:
        mounts = self._known.get(task)
        if mounts is None:
            mounts = self._known[task] = self._by_volumes.get((task.namespace, task.volumes)) or self._look_up(task)
        return mounts

    def _look_up(self, task: Task) -> _Mounts:
        placed, is_plain = [], True
        for entry, key in zip(task.volumes, claim_keys(task), strict=True):
            claim = self._claims.get(key)
            volume = claim and self._volumes.get(claim.spec.volume_name)
            is_plain &= bool(claim and volume and not self._fault(claim, entry, task))
            if volume and is_placed(volume):
                placed.append((key, entry.claim is None))
        mounts = _Mounts(tuple(placed), is_plain)
        if all(entry.claim is not None for entry in task.volumes):
            self._by_volumes[task.namespace, task.volumes] = mounts
        return mounts

    def _pairs(self, keys: Iterable[str]) -> Iterator[tuple[Claim, Volume]]:
        for claim in filter(None, map(self._claims.get, keys)):
            if volume := self._volumes.get(claim.spec.volume_name):
                yield claim, volume

    def _fault(self, claim: Claim, entry: VolumeClaim, task: Task) -> str | None:
        volume_name, binding = claim.spec.volume_name, self._args.volume_binding
        if binding and claim.status.phase == "Lost":
            return f"has lost its volume {volume_name}"
        if binding and claim.metadata.deletion_timestamp:
            return "is being deleted"
        if entry.claim is None and not claim.metadata.is_owned_by(task):
            return "was not made for this pod"
        if volume_name and volume_name not in self._volumes:
            return f"names the volume {volume_name}, which does not exist"
        if volume_name:
            return None if claim.is_bound or not binding else f"is not yet bound to its volume {volume_name}"
        if self._delayed.is_delayed(claim):
            return None
        if not claim.storage_class:
            return "is not bound, and has no storage class to provision it"
        if claim.storage_class not in self._session.objects(CLASSES):
            return f"is not bound, and its storage class {claim.storage_class} does not exist"
        return f"is not bound yet, and its storage class {claim.storage_class} binds without waiting for a pod"


def _not_ready(name: str, fault: str) -> Reason:
    return Reason(f"volume claim {name} {fault}", code="claim-not-ready", cause="constraint")


def _no_driver(claim: Claim, driver: str) -> Reason:
    text = f"volume claim {claim.metadata.name} needs the CSI driver {driver}, which no node's CSINode lists"
    if driver == NO_PROVISIONER:
        text += ": Volcano takes that provisioner for a driver, unless told to ignore it"
    return Reason(text, code="no-csi-driver", cause="constraint", resources=[resource_of(driver)])
