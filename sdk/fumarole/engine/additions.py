"""Adds to pods' requests and nodes' allocatable what plugins work out from other objects."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from copy import copy
from functools import cache, partial
from typing import Any, TypeVar

import attrs

from fumarole.engine.cycle import Cycle
from fumarole.engine.hooks import Hook, bind
from fumarole.engine.tiers import Tiers
from fumarole.engine.working_copy import Additions, WorkingCopy
from fumarole.hookspecs import WIRING
from fumarole.model.kinds import AnyKind
from fumarole.model.pod_spec import PodSpec
from fumarole.model.resources import Resources
from fumarole.model.state import Node, Task
from fumarole.model.store import Objects

_Subject = TypeVar("_Subject", Node, Task)


def make_additions(cycle: Cycle) -> None:
    """Only what is new is asked about, and after a change of objects whatever the hooks read objects for."""
    cluster, read = cycle.cluster, list[AnyKind]()
    occasion = cycle.policy, cluster.objects, cluster.objects.version
    if cluster.adds_nothing == occasion:
        return
    hooks = list(_hooks(cycle, read))
    read.clear()  # What a condition reads counts for no pod or node.
    if not hooks and cluster.additions is None:
        cluster.adds_nothing = occasion
        return
    cluster.adds_nothing = None
    additions = _due(cluster, basis=(cycle.policy, [(hook.plugin, hook.method) for hook in hooks]))
    tiers = Tiers({name: [hook for hook in hooks if hook.name == name] for name in WIRING})
    add_to_node = partial(_add_to_node, cluster, tiers)
    add_to_task = partial(_add_to_task, cluster, tiers, cache(_enlarged))
    additions.reading_nodes.update(_revise(add_to_node, additions.new_nodes, cluster.nodes, read))
    additions.reading_tasks.update(_revise(add_to_task, additions.new_tasks, cluster.tasks, read))
    additions.read.update({kind.bare: cluster.objects.changes[kind.bare] for kind in set(read)})
    additions.new_nodes, additions.new_tasks = set(), set()
    cluster.additions = additions if hooks else None


def _due(cluster: WorkingCopy, basis: object) -> Additions:
    """The cluster's record, in which all that has to be asked about counts as new."""
    known = cluster.additions
    if known is None or known.basis != basis:
        return Additions(basis, new_nodes=set(cluster.nodes), new_tasks=set(cluster.tasks))
    if any(cluster.objects.changes[kind] != then for kind, then in known.read.items()):
        known.new_nodes |= known.reading_nodes
        known.new_tasks |= known.reading_tasks
        known.reading_nodes, known.reading_tasks = set(), set()
    return known


def _revise(
    add: Callable[[_Subject], None], due: Iterable[str], among: Mapping[str, _Subject], read: list[AnyKind]
) -> Iterator[str]:
    """Yields those for which objects were read."""
    for key in sorted(among.keys() & due):
        earlier = len(read)
        add(among[key])
        if len(read) > earlier:
            yield key


def _hooks(cycle: Cycle, read: list[AnyKind]) -> Iterator[Hook]:
    """Each kind that they ask for is added to `read`."""

    def given(call: Callable[..., Any], args: object, objects: Objects) -> Callable[..., Any]:
        return lambda subject: call(args, subject, objects)

    # A plugin that is listed twice adds once.
    for entry in {entry.settings.name: entry for entry in cycle.policy.plugins if entry.of_class}.values():
        objects = Objects(cycle.cluster.objects, entry.kinds, read.append)
        for implementation in entry.of_class:
            hook = bind(entry.blueprint.cls, implementation, entry.settings)
            if implementation.condition is None or hook.holds(implementation.condition, objects):
                hook.call = given(hook.call, entry.args, objects)
                yield cycle.observed(hook)


def _add_to_node(cluster: WorkingCopy, tiers: Tiers, node: Node) -> None:
    written = node.static.as_written or node.static
    added = tiers.added_allocatable(written)
    if (added or node.as_written) and (allocatable := written.allocatable + added) != node.allocatable:
        cluster.put_node(attrs.evolve(written, allocatable=allocatable, as_written=written) if added else written)


def _add_to_task(cluster: WorkingCopy, tiers: Tiers, enlarged: Callable[..., PodSpec], task: Task) -> None:
    """`enlarged` is cached: pods that shared a spec still must, or the engine's caches would miss for each of them."""
    written = _as_written(task)
    added = tiers.added_request(written)
    spec = enlarged(written.spec, added) if added else written.spec
    if spec is not task.spec and spec.request != task.request:
        cluster.respecify(task, spec)


def _enlarged(spec: PodSpec, added: Resources) -> PodSpec:
    return attrs.evolve(spec, request=spec.request + added, as_written=spec)


def _as_written(task: Task) -> Task:
    if task.spec.as_written is None:
        return task
    twin = copy(task)
    twin.spec, twin.request = task.spec.as_written, task.spec.as_written.request
    return twin
