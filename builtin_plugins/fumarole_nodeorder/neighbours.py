"""The scorers that depend on pods on other nodes, and on which nodes are candidates."""

import math
from functools import cached_property, reduce

import numpy as np

from fumarole import Floats, Kind, Nodes, Selector, Session, SpreadConstraint, Task
from fumarole_shared.node_index import among
from fumarole_shared.population import Population, SelectorIndex
from fumarole_shared.spread import SpreadCounts

_HOST = "kubernetes.io/hostname"
_DEFAULT_SKEWS = {_HOST: 3, "topology.kubernetes.io/zone": 5}
SERVICES = Kind("v1/Service")
OWNER_KINDS = ("apps/v1/ReplicaSet", "apps/v1/StatefulSet", "v1/ReplicationController")
OWNERS = tuple(kind.rpartition("/")[2] for kind in OWNER_KINDS)


def pod_affinity(population: Population, task: Task, nodes: Nodes) -> Floats | None:
    own = [term for term in population.terms_of(task) if term.weight] if task.spec.affinity else []
    pulls = [(term, population.selected_by((term,), term.topology_key)) for term in own] + population.selecting(task)
    if not pulls:
        return None
    weighted = [(-t.weight if t.anti else t.weight) * census.around() for t, census in pulls if t.weight]
    if not weighted:
        return None
    raw: Floats = among(nodes, reduce(np.add, weighted))
    lowest = raw.min()
    span = raw.max() - lowest
    return np.trunc(100 * ((raw - lowest) / span)) if span else np.zeros(len(raw))


def is_owned(task: Task) -> bool:
    """By a controller whose pods are spread."""
    return task.owner is not None and task.owner[0] in OWNERS


class TopologySpread:
    def __init__(self, session: Session, counts: SpreadCounts) -> None:
        self._session, self._counts = session, counts
        self._has_services = len(session.objects(SERVICES)) > 0

    def scores(self, task: Task, nodes: Nodes) -> Floats | None:
        if task.spec.spread:
            constraints = [constraint for constraint in task.spec.spread if not constraint.hard]
            required_keys = tuple(constraint.topology_key for constraint in constraints)
        else:
            constraints = self._defaults(task) if self._has_services or is_owned(task) else []
            required_keys = ()
        if not constraints:
            return None
        labelled = [nodes.domains(key) >= 0 for key in required_keys if not self._counts.is_on_every_node(key)]
        if not labelled:
            return self._emptiness(task, constraints, required_keys, nodes)
        scores, scored = np.zeros(len(nodes)), reduce(np.logical_and, labelled)
        scores[scored] = self._emptiness(task, constraints, required_keys, nodes[scored])
        return scores

    def _emptiness(
        self, task: Task, constraints: list[SpreadConstraint], keys: tuple[str, ...], nodes: Nodes
    ) -> Floats:
        crowding = reduce(np.add, [self._crowding(task, constraint, keys, nodes) for constraint in constraints])
        raw: Floats = np.floor(crowding + 0.5)
        most = raw.max(initial=0.0)
        return np.floor(100 * (most + raw.min() - raw) / most) if most else np.full(len(nodes), 100.0)

    def _crowding(self, task: Task, constraint: SpreadConstraint, keys: tuple[str, ...], nodes: Nodes) -> Floats:
        domains, is_host = nodes.domains(constraint.topology_key), constraint.topology_key == _HOST
        size = len(nodes) if is_host else np.count_nonzero(np.bincount(domains + 1))
        by_domain = self._counts.of(task, constraint, None if is_host else keys).counts() * math.log(size + 2)
        by_domain += constraint.max_skew - 1
        by_domain[-1] = 0.0
        return by_domain.take(domains)

    def _defaults(self, task: Task) -> list[SpreadConstraint]:
        """A pod without constraints is spread from the other pods of its Services and its controller."""
        selector = self._owners.get((task.namespace, *task.owner), Selector()) if task.owner else Selector()
        for namespace, service in self._services.near(task.labels):
            if namespace == task.namespace and service.matches(task.labels):
                selector &= service
        if not selector.requirements:
            return []
        return [SpreadConstraint(selector, key, skew, hard=False) for key, skew in _DEFAULT_SKEWS.items()]

    @cached_property
    def _services(self) -> SelectorIndex[tuple[str, Selector]]:
        index: SelectorIndex[tuple[str, Selector]] = SelectorIndex()
        for service in self._session.objects(SERVICES):
            if labels := (service.get("spec") or {}).get("selector"):
                selector = Selector.of(labels)
                index.add((service["metadata"].get("namespace") or "default", selector), [selector])
        return index

    @cached_property
    def _owners(self) -> dict[tuple[str, ...], Selector]:
        owners: dict[tuple[str, ...], Selector] = {}
        for kind in OWNERS:
            read = Selector.of if kind == "ReplicationController" else Selector.parse
            for owner in self._session.objects(kind):
                metadata, selector = owner["metadata"], (owner.get("spec") or {}).get("selector") or {}
                owners[metadata.get("namespace") or "default", kind, metadata["name"]] = read(selector)
        return owners
