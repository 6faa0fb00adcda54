"""The counts behind topology spread constraints."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from fumarole import AffinityTerm, Floats, Mask, Nodes, Selector, SpreadConstraint, Task, Toleration
from fumarole_shared.node_index import NodeIndex, Numbers
from fumarole_shared.population import Census, Population
from fumarole_shared.records import Terms

_MOST_REMEMBERED = 256


class _Policies(NamedTuple):
    """What a node must meet for its pods to count."""

    keys: tuple[str, ...] = ()
    selector: Selector = Selector()
    required: Terms | None = None
    tolerations: tuple[Toleration, ...] | None = None


class _Scope:
    """The nodes that count, in the domains of one topology key."""

    def __init__(self, domains: Numbers, sizes: Numbers, included: Mask) -> None:
        """`sizes` has the number of nodes in each domain, and last of those in none, which are never included."""
        self.domains, self.included = domains, included
        left_out = _sizes(domains[~included], len(sizes))
        self.is_whole = not np.count_nonzero(left_out[:-1])
        self.eligible: Mask = sizes > left_out
        """By domain, as a census counts."""


def _sizes(domains: Numbers, slots: int) -> Numbers:
    return np.bincount(domains % slots, minlength=slots)


class Spread:
    """How some pods lie over the domains of one constraint."""

    def __init__(self, scope: _Scope, census: Census) -> None:
        """Unless the scope is whole, the census is by node, so that all scopes can share it."""
        self._scope, self._census = scope, census

    def beyond(self, max_skew: int, min_domains: int) -> Mask:
        """The cluster's nodes whose domain has more than `max_skew` pods above the emptiest eligible one.

        That counts as empty if there are fewer such domains than `min_domains`.
        """
        counts = self.counts()
        eligible = counts[self._scope.eligible]
        fewest = 0.0 if len(eligible) < min_domains else eligible.item(eligible.argmin()) if len(eligible) else np.inf
        is_crowded: Mask = counts > fewest + max_skew
        return is_crowded.take(self._scope.domains)

    def counts(self) -> Floats:
        """By domain, as a census counts."""
        scope, counts = self._scope, self._census.counts()
        if scope.is_whole:
            return counts
        rows = (scope.included & (counts[:-1] > 0)).nonzero()[0]
        return np.bincount(scope.domains[rows], counts[rows], len(scope.eligible)).astype(float, copy=False)


class SpreadCounts:
    def __init__(self, nodes: Nodes, index: NodeIndex, population: Population) -> None:
        self._nodes, self._index, self._population = nodes, index, population
        self._spreads: dict[Hashable, Spread] = {}
        self._scopes: dict[tuple[str, _Policies], _Scope] = {}
        self._sizes: dict[str, Numbers] = {}

    def of(self, task: Task, constraint: SpreadConstraint, keys: tuple[str, ...] | None) -> Spread:
        """The pods that the constraint counts, on the nodes that have all `keys` and that its policies include.

        With `keys` None, every node is included.
        """
        question = (constraint, task.spec, task.namespace, keys)
        spread = self._spreads.get(question)
        if spread is None:
            if len(self._spreads) >= _MOST_REMEMBERED:
                self._spreads, self._scopes = {}, {}
            key, selector = constraint.topology_key, constraint.selector
            scope = self._scope(key, _Policies() if keys is None else _policies(task, constraint, keys))
            # An empty selector counts no pod here.
            selector = selector if selector and selector.requirements else None
            term = AffinityTerm(selector, "", namespaces=frozenset([task.namespace]))
            census = self._population.selected_by((term,), key if scope.is_whole else None, terminating=False)
            spread = self._spreads[question] = Spread(scope, census)
        return spread

    def is_on_every_node(self, key: str) -> bool:
        return not self._domain_sizes(key).item(-1)

    def _domain_sizes(self, key: str) -> Numbers:
        if key not in self._sizes:
            domains = self._nodes.domains(key)
            self._sizes[key] = _sizes(domains, domains.max(initial=-1) + 2)
        return self._sizes[key]

    def _scope(self, key: str, policies: _Policies) -> _Scope:
        if (key, policies) not in self._scopes:
            included = self._index.selected(policies.selector, policies.required)
            for needed in {key, *policies.keys}:
                if not self.is_on_every_node(needed):
                    included = included & (self._nodes.domains(needed) >= 0)
            if policies.tolerations is not None:
                included = included & (self._index.repelling.count(policies.tolerations) == 0)
            self._scopes[key, policies] = _Scope(self._nodes.domains(key), self._domain_sizes(key), included)
        return self._scopes[key, policies]


def _policies(task: Task, constraint: SpreadConstraint, keys: tuple[str, ...]) -> _Policies:
    spec = task.spec
    selector, required = (spec.node_selector, spec.required_nodes) if constraint.honors_affinity else (Selector(), None)
    return _Policies(keys, selector, required, spec.tolerations if constraint.honors_taints else None)
