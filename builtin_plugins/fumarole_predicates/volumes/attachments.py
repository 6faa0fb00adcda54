"""How many volumes a node can attach. Volcano counts them twice: roughly as a resource, and exactly as a check."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator
from functools import lru_cache
from hashlib import sha1
from typing import Any

import numpy as np

from fumarole import Node, Nodes, NoRoom, Objects, Resources, Session, Task
from fumarole_predicates.volumes.objects import (
    ATTACHMENTS,
    CLAIMS,
    CLASSES,
    CSI_NODES,
    VOLUMES,
    Claim,
    claim_keys,
)
from fumarole_shared.queue_accounts import ATTACHABLE
from fumarole_shared.refusals import Refusals

_ALWAYS_IGNORED = ("rancher.io/local-path", "hostpath.csi.k8s.io")
_UNLIMITED = 2**31 - 1
_LONGEST_NAME = 62

Attached = tuple[str, str]
"""A driver, and what tells one of its volumes from the others."""


def resource_of(driver: str) -> str:
    if len(ATTACHABLE + driver) > _LONGEST_NAME:
        driver = driver[:23] + sha1(driver.encode(), usedforsecurity=False).hexdigest()[:16]
    return ATTACHABLE + driver


def counted_driver(claim: Claim, objects: Callable[[Any], Any], ignored: Collection[str]) -> str | None:
    """The driver of whose resource the claim takes one."""
    if volume := objects(VOLUMES).get(claim.spec.volume_name):
        driver = volume.spec.csi.driver
    elif made_by := objects(CLASSES).get(claim.storage_class):
        driver = made_by.parameters.get("csi.storage.k8s.io/csi-driver-name") or made_by.provisioner
    else:
        driver = None
    return None if not driver or driver in _ALWAYS_IGNORED or driver in ignored else str(driver)


def requested(task: Task, objects: Objects, ignored: Collection[str]) -> Resources | None:
    claims, drivers = objects(CLAIMS), []
    for key in claim_keys(task):
        if (claim := claims.get(key)) is None:
            return None
        if driver := counted_driver(claim, objects, ignored):
            drivers.append(driver)
    return _counted(*drivers) if drivers else None


@lru_cache(maxsize=256)
def _counted(*drivers: str) -> Resources:
    return Resources(Counter(map(resource_of, drivers)))


def offered(node_name: str, objects: Objects) -> Resources | None:
    limits = objects(CSI_NODES).get(node_name) or {}
    return Resources({resource_of(name): _UNLIMITED if most is None else most for name, most in limits.items()})


class Attachments:
    """The distinct CSI volumes on each node."""

    def __init__(self, session: Session) -> None:
        self._claims, self._volumes = session.objects(CLAIMS), session.objects(VOLUMES)
        self._classes = session.objects(CLASSES)
        nodes, limits = session.nodes, session.objects(CSI_NODES)
        self._limits = defaultdict[str, np.ndarray](lambda: np.full(len(nodes), np.inf))
        self._counts = defaultdict[str, np.ndarray](lambda: np.zeros(len(nodes)))
        self._users = defaultdict[Attached, Counter[int]](Counter)
        """How many pods use the volume, by their node's row."""
        self._lingering: set[tuple[Attached, int]] = set()
        """Attached whether or not a pod uses them."""
        for name, driver, volume_name in session.objects(ATTACHMENTS):
            volume = self._volumes.get(volume_name)
            if name in nodes and volume and volume.spec.csi.driver:
                self._lingering.add(((driver, volume.spec.csi.volume_handle), nodes[name].row))
        for (driver, _), row in self._lingering:
            self._counts[driver][row] += 1
        for node in nodes:
            for driver, most in (limits.get(node.name) or {}).items():
                self._limits[driver][node.row] = np.inf if most is None else most
            for task in node.tasks:
                if task.volumes:
                    self.shift(task, node, +1)

    def shift(self, task: Task, node: Node, sign: int) -> None:
        for attached in set(self._attached(task)):
            users = self._users[attached]
            was_used = users[node.row] > 0
            users[node.row] += sign
            if (attached, node.row) not in self._lingering:
                self._counts[attached[0]][node.row] += (users[node.row] > 0) - was_used

    def refusals(self, task: Task, nodes: Nodes) -> Refusals:
        wanted = sorted(set(self._attached(task)))
        for driver in dict.fromkeys(driver for driver, _ in wanted if driver in self._limits):
            new = np.zeros(len(self._limits[driver]))
            for attached in wanted:
                if attached[0] == driver:
                    new += 1
                    new[[row for row, count in self._users.get(attached, Counter()).items() if count]] -= 1
            full = (new > 0) & (self._counts[driver] + new > self._limits[driver])
            text = f"the node can attach no more volumes of {driver}"
            yield NoRoom(text, code="attachment-limit", cause="capacity"), full[nodes.rows]

    def _attached(self, task: Task) -> Iterator[Attached]:
        for key in claim_keys(task):
            claim = self._claims.get(key)
            if claim and (volume := self._volumes.get(claim.spec.volume_name)):
                if (csi := volume.spec.csi).driver:
                    yield csi.driver, csi.volume_handle
            elif claim and (made_by := self._classes.get(claim.storage_class)):
                yield made_by.provisioner, f"for claim {key}"
