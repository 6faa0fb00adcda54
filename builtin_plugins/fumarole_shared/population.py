"""Counts of pods in each topology domain, kept current as tasks are placed and evicted."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import chain, repeat
from typing import Generic, NamedTuple, TypeVar

import attrs
import numpy as np

from fumarole import AffinityTerm, Floats, Node, Nodes, Reason, Requirement, Selector, Session, Status, Task

_Item = TypeVar("_Item")
_DOMAINS_FOR_EACH_POD = 256
"""A census with fewer pods than this allows keeps no array, or memory would grow with selectors times nodes."""


def _anchors(selectors: Iterable[Selector | None]) -> list[Requirement]:
    """The requirements that only pods with certain values of one label can meet."""
    return [one for selector in selectors if selector for one in selector.requirements if one.operator == "In"]


class SelectorIndex(Generic[_Item]):
    """Finds the items whose selectors might match some labels, without trying them all."""

    def __init__(self) -> None:
        self._anchored: dict[tuple[str, str], list[_Item]] = {}
        self._loose: list[_Item] = []

    def add(self, item: _Item, selectors: Iterable[Selector | None]) -> None:
        if not (anchors := _anchors(selectors)):
            self._loose.append(item)
            return
        # Many selectors may share a label such as `app`, and differ in another.
        anchor = min(anchors, key=lambda one: sum(len(self._anchored.get((one.key, v), ())) for v in one.values))
        for value in anchor.values:
            self._anchored.setdefault((anchor.key, value), []).append(item)

    def near(self, labels: Mapping[str, str]) -> list[_Item]:
        if not self._anchored:
            return self._loose
        items = self._loose.copy()
        for label in labels.items():
            items += self._anchored.get(label, ())
        return items


class Census:
    """How many of some pods are in each domain of one topology key. Without a key, each node is a domain."""

    __slots__ = ("_counts", "_domains", "_members", "_size", "reasons")

    def __init__(self, nodes: Nodes, key: str | None) -> None:
        self._domains = nodes.rows if key is None else nodes.domains(key)
        self._size = self._domains.max(initial=-1) + 2
        self._members: dict[Task, int] = {}
        self._counts: Floats | None = None
        self.reasons: dict[str, Reason] = {}
        """By their words, the refusals that name these pods."""

    def __len__(self) -> int:
        return len(self._members)

    @property
    def members(self) -> Collection[Task]:
        """A view, which shows later changes too."""
        return self._members.keys()

    def counts(self) -> Floats:
        """By domain. Nodes without the key are in domain -1, which is an extra last slot. It stays 0."""
        if self._counts is not None:
            return self._counts
        counts = np.zeros(self._size)
        if self._members:
            np.add.at(counts, list(self._members.values()), 1.0)
        if self._size <= _DOMAINS_FOR_EACH_POD * (len(self._members) + 1):
            self._counts = counts
        return counts

    def around(self) -> Floats:
        """For each node of the cluster, the count in its domain."""
        return self.counts().take(self._domains)

    def add(self, task: Task, node: Node) -> None:
        if task not in self._members and (domain := self._domains.item(node.row)) >= 0:
            self._members[task] = domain
            if self._counts is not None:
                self._counts[domain] += 1

    def remove(self, task: Task) -> None:
        domain = self._members.pop(task, None)
        if domain is not None and self._counts is not None:
            self._counts[domain] -= 1


class _Question(NamedTuple):
    terms: tuple[AffinityTerm, ...]
    counts_terminating: bool
    census: Census


class Population:
    """Nothing is counted until it is asked for.

    The plugin passes on all its allocate and deallocate events. It may put off making this until the first of them.
    """

    def __init__(self, session: Session) -> None:
        self._session = session
        self._censuses: dict[Hashable, Census] = {}
        self._questions: SelectorIndex[_Question] = SelectorIndex()
        self._is_asked = False
        self._by_label: dict[str, dict[str | None, dict[Task, None]]] = {}
        self._carriers: dict[AffinityTerm, Census] = {}
        self._carried: SelectorIndex[tuple[AffinityTerm, Census]] = SelectorIndex()
        self._terms: dict[Hashable, tuple[AffinityTerm, ...]] = {}
        for task in session.tasks_with_affinity:
            if task.node:
                self.add(task, task.node)

    def may_concern(self, task: Task) -> bool:
        """False if neither it nor any placed pod has an affinity, as in most clusters."""
        return bool(self._carriers or task.spec.affinity)

    def terms_of(self, task: Task) -> tuple[AffinityTerm, ...]:
        """Its affinity terms, with its own namespace filled in where they name none."""
        key = (task.spec, task.namespace)
        terms = self._terms.get(key)
        if terms is None:
            own = frozenset([task.namespace])
            terms = self._terms[key] = tuple(
                term if term.namespaces or term.namespace_selector else attrs.evolve(term, namespaces=own)
                for term in task.spec.affinity
            )
        return terms

    def selects(self, term: AffinityTerm, task: Task) -> bool:
        if term.selector is None or not term.selector.matches(task.labels):
            return False
        if task.namespace in term.namespaces:
            return True
        labels = {"kubernetes.io/metadata.name": task.namespace, **self._namespace_labels.get(task.namespace, {})}
        return term.namespace_selector is not None and term.namespace_selector.matches(labels)

    def selected_by(self, terms: tuple[AffinityTerm, ...], key: str | None, *, terminating: bool = True) -> Census:
        """The pods that all the terms select. It is kept current from now on."""
        census = self._censuses.get((terms, key, terminating))
        if census is None:
            census = self._censuses[terms, key, terminating] = Census(self._session.nodes, key)
            if all(selectors := [term.selector for term in terms]):
                self._count(_Question(terms, terminating, census), selectors)
        return census

    def selecting(self, task: Task) -> list[tuple[AffinityTerm, Census]]:
        """The terms of placed pods that select this task, each with the pods that carry it."""
        near = self._carried.near(task.labels)
        return [(term, census) for term, census in near if census and self.selects(term, task)] if near else []

    def add(self, task: Task, node: Node) -> None:
        if task.spec.affinity:
            for term in self.terms_of(task):
                carriers = self._carriers.get(term)
                if carriers is None:
                    carriers = self._carriers[term] = Census(self._session.nodes, term.topology_key)
                    self._carried.add((term, carriers), [term.selector])
                carriers.add(task, node)
        if not self._is_asked:
            return
        for key, by_value in self._by_label.items():
            by_value.setdefault(task.labels.get(key), {})[task] = None
        for question in self._questions.near(task.labels):
            if self._answers(question, task):
                question.census.add(task, node)

    def remove(self, task: Task) -> None:
        if task.spec.affinity:
            for term in self.terms_of(task):
                if term in self._carriers:
                    self._carriers[term].remove(task)
        if not self._is_asked:
            return
        for key, by_value in self._by_label.items():
            by_value[task.labels.get(key)].pop(task)
        for question in self._questions.near(task.labels):
            question.census.remove(task)

    def _count(self, question: _Question, selectors: list[Selector | None]) -> None:
        self._questions.add(question, selectors)
        self._is_asked = True
        choices = [self._labelled(anchor) for anchor in _anchors(selectors)]
        fewest = min(choices, key=lambda groups: sum(map(len, groups)), default=None)
        for task in self._placed() if fewest is None else chain(*fewest):
            if task.node and self._answers(question, task):
                question.census.add(task, task.node)

    def _answers(self, question: _Question, task: Task) -> bool:
        if task.status is Status.RELEASING and not question.counts_terminating:
            return False
        return all(map(self.selects, question.terms, repeat(task)))

    def _placed(self) -> Iterator[Task]:
        return (task for node in self._session.nodes for task in node.tasks)

    def _labelled(self, anchor: Requirement) -> list[Collection[Task]]:
        if anchor.key not in self._by_label:
            by_value = self._by_label[anchor.key] = {}
            for task in self._placed():
                by_value.setdefault(task.labels.get(anchor.key), {})[task] = None
        return [self._by_label[anchor.key].get(value, ()) for value in anchor.values]

    @cached_property
    def _namespace_labels(self) -> dict[str, Mapping[str, str]]:
        described = (namespace["metadata"] for namespace in self._session.objects("Namespace"))
        return {metadata["name"]: metadata.get("labels") or {} for metadata in described}
