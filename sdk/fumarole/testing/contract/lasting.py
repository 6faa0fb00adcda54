"""Asks a plugin's `lasting` hooks in cycles that differ in all that they may not depend on."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from contextlib import suppress
from random import Random
from types import MethodType
from typing import Any

import attrs

from fumarole.engine.hooks import Hook
from fumarole.engine.loading.policy import Policy
from fumarole.engine.observers import Observer
from fumarole.engine.scheduler import Scheduler
from fumarole.engine.services import Services
from fumarole.engine.working_copy import WorkingCopy
from fumarole.errors import PluginError
from fumarole.model.nodes import Nodes
from fumarole.model.resources import Resources
from fumarole.model.snapshot import QueueSpec, Snapshot
from fumarole.model.state import Job, Task
from fumarole.model.store import Store
from fumarole.model.units import format_duration
from fumarole.testing.contract.anything import Anything, Guesser
from fumarole.testing.contract.breach import Breach
from fumarole.testing.contract.examiner import Fact, ask_about_nodes, neutral
from fumarole.testing.contract.spy import spy_on
from fumarole.testing.contract.transcript import plain

_TIME, _OBJECTS, _JOBS, _QUEUES = "session.now", "session.objects", "the jobs", "the queues"
_MEMORY, _SERVICE = "its memory", "its service"
_IN_SESSION = {
    "now": _TIME,
    "wake_at": _TIME,
    "objects": _OBJECTS,
    "queues": _QUEUES,
    **dict.fromkeys(("jobs", "active_jobs", "tasks_with_affinity", "tally", "sum_by_queue"), _JOBS),
}
_FAILED = "an error"
_GUESSES = 24
_HOUR, _YEAR = 3600, 365 * 86400
_FIX = "Remove lasting=True"


@attrs.frozen
class _World:
    """The nodes are the same in each."""

    text: str
    cluster: WorkingCopy
    now: float
    memory: Mapping[str, Any]
    made_up: Mapping[str, Anything] = attrs.Factory(dict)
    """By source, what the plugin gets in place of it."""
    edited: Collection[str] = ()
    """The jobs that were edited, or whose queue was. They may have other order keys."""


class LastingTrial(Observer):
    """A hook fails if it reads a source that changes between cycles, or answers otherwise once one has changed.

    Only the sources that the plugin is seen to read are changed. A `by` method may put one into the shape, and then
    the hook may read it too.
    """

    def __init__(self, plugin: str, policy: Policy, services: Services, snapshot: Snapshot, seed: int) -> None:
        own = tuple(entry for entry in policy.plugins if entry.settings.name == plugin)
        self._policy = attrs.evolve(policy, plugins=own, actions=()).silenced()
        self._services, self._snapshot, self._seed, self._random = services, snapshot, seed, Random(seed)
        self._made_up: Mapping[str, Anything] = {}
        self._read: dict[str, None] = {}
        self._answering: str | None = None
        self._known: dict[Hashable, Fact] = {}
        self._shapes: dict[tuple[int, str, str], Hashable] = {}
        self._suspicions: dict[tuple[str, str], str] = {}
        """By method and source, as is the next."""
        self._in_shape: set[tuple[str, str]] = set()

    def run(self, memory: Mapping[str, Any], later_memory: Mapping[str, Any]) -> None:
        if not any(one.cached and one.cached.lasting for entry in self._policy.plugins for one in entry.of_instance):
            return
        usual = _World("", WorkingCopy(self._snapshot), self._snapshot.now, memory)
        self._ask_in(usual, "")
        for source in list(self._read):
            for world in self._worlds(source, usual, later_memory):
                self._ask_in(world, source)
        for case, problem in self._suspicions.items():
            if case not in self._in_shape:
                raise Breach("cached", f"{problem}. {_FIX}")

    def wrap(self, hook: Hook) -> Callable[..., Any]:
        build = hook.call
        return (lambda parameters: build(self._spied_on(parameters))) if hook.name == "__init__" else build

    def _spied_on(self, parameters: Mapping[str, Any]) -> dict[str, Any]:
        given, made_up = dict(parameters), self._made_up
        if "session" in given:
            replaced = {"objects": made_up[_OBJECTS]} if _OBJECTS in made_up else {}
            given["session"] = spy_on(given["session"], lambda name: self._notice(_IN_SESSION.get(name)), **replaced)
        if "memory" in given:
            given["memory"] = spy_on(made_up.get(_MEMORY, given["memory"]), lambda _: self._notice(_MEMORY))
        if "service" in given:
            given["service"] = spy_on(made_up.get(_SERVICE, given["service"]), lambda _: self._notice(_SERVICE))
        return given

    def _notice(self, source: str | None) -> None:
        if source:
            self._read[source] = None
        if source and (method := self._answering):
            self._suspicions.setdefault((method, source), f"{method} reads {source}, which a later cycle may change")

    def _ask_in(self, world: _World, source: str) -> None:
        """A plugin that cannot be built in a world shows nothing by that."""
        scheduler, self._made_up = Scheduler(self._policy, self._services, observers=[self]), world.made_up
        scheduler.memory.update(world.memory)
        pending = [task for job in world.cluster.jobs.values() for task in job.pending_tasks]
        with suppress(PluginError):
            hooks = scheduler.open(world.cluster, world.now).tiers.hooks
            for hook in (*hooks["predicate_fn"], *hooks["node_order_fn"]):
                if hook.cached and hook.cached.lasting:
                    for shape, task in {self._shape(hook, task, source): task for task in pending}.items():
                        self._compare(self._on_nodes(hook, shape, task, world), world, source)
            jobs = [job for job in world.cluster.jobs.values() if job.key not in world.edited]
            tasks = [task for task in pending if task.group not in world.edited]
            for name, items in (("job_order_fn", jobs), ("task_order_fn", tasks)):
                for hook in hooks[name]:
                    if hook.cached and hook.cached.lasting:
                        self._compare(self._keys(hook, items), world, source)

    def _shape(self, hook: Hook, task: Task, source: str) -> Hashable:
        shape = hook.shape_of(task)
        first = self._shapes.setdefault((hook.tier, hook.method, task.key), shape)
        if isinstance(hook.by, MethodType) and hash(first) != hash(shape):
            self._in_shape.add((hook.method, source))
        return shape

    def _on_nodes(self, hook: Hook, shape: Hashable, task: Task, world: _World) -> Iterator[Fact]:
        table = world.cluster.table
        nodes = Nodes(table, table.all_rows)
        answers = self._answers(hook, len(nodes), lambda: ask_about_nodes(hook, shape, nodes) or neutral(hook, nodes))
        for node, answer in zip(nodes, answers, strict=True):
            yield Fact(hook, (task, node), answer, (shape, node.name))

    def _keys(self, hook: Hook, items: Collection[Job | Task]) -> Iterator[Fact]:
        keys = self._answers(hook, len(items), lambda: [plain(hook.ask(item)) for item in items])
        for item, key in zip(items, keys, strict=True):
            yield Fact(hook, (item,), key, item.key)

    def _answers(self, hook: Hook, count: int, ask: Callable[[], list[Any]]) -> list[Any]:
        self._answering = hook.method
        try:
            return ask()
        except PluginError:
            return [_FAILED] * count
        finally:
            self._answering = None

    def _compare(self, facts: Iterable[Fact], world: _World, source: str) -> None:
        for fact in facts:
            key = (fact.hook.tier, fact.hook.method, fact.given)
            first = self._known.get(key, fact) if fact.answer is _FAILED else self._known.setdefault(key, fact)
            if first.differs_from(fact):
                problem = f"{fact.question()} gives {first.said}, but {fact.said} {world.text}. It depends on {source}"
                if not world.made_up:
                    raise Breach("cached", f"{problem}. {_FIX}")
                # A made-up value may belie a shape that holds its version.
                self._suspicions.setdefault((fact.hook.method, source), problem)

    def _worlds(self, source: str, usual: _World, later_memory: Mapping[str, Any]) -> Iterator[_World]:
        if source == _TIME:
            for span in self._spans():
                text = f"{format_duration(abs(span))} {'later' if span > 0 else 'earlier'}"
                yield attrs.evolve(usual, text=text, now=usual.now + span)
            return
        for text, snapshot in self._snapshots(source):
            yield attrs.evolve(usual, text=text, cluster=WorkingCopy(snapshot), edited=self._edited_jobs(snapshot))
        if source == _MEMORY:
            yield attrs.evolve(usual, text="with the memory of a later cycle", memory=later_memory)
        for _ in range(_GUESSES if source in (_OBJECTS, _MEMORY, _SERVICE) else 0):
            yield attrs.evolve(usual, text="with made-up data", made_up={source: self._anything()})

    def _spans(self) -> Iterator[int]:
        """Steps of 25 hours reach each hour of the day on one cluster, and each of the week on seven."""
        for step in range(24):
            yield (24 * (self._seed % 7) + step) * 25 * _HOUR + self._random.randrange(1, 60) * 60
        for years in (-1, 1, 10):
            yield years * self._random.randrange(_YEAR // 2, _YEAR)

    def _snapshots(self, source: str) -> Iterator[tuple[str, Snapshot]]:
        """Pods stay on their nodes, whose ledgers a hook may read."""
        snapshot, random = self._snapshot, self._random
        waiting = {pod.group for pod in snapshot.pods if not pod.node_name}
        alone = [group for group in snapshot.groups if group.key in waiting][:1]
        if source == _OBJECTS:
            yield "without objects", attrs.evolve(snapshot, objects=Store())
        if source in (_JOBS, _QUEUES):
            yield "without the other jobs", attrs.evolve(snapshot, groups=alone)
        if source == _JOBS:
            groups = [self._edited(group, min_member=group.min_member + 1) for group in snapshot.groups]
            yield "once the jobs are edited", attrs.evolve(snapshot, groups=groups)
        if source == _QUEUES:
            amounts = dict.fromkeys(("capability", "guarantee", "deserved"), Resources({"cpu": random.randint(1, 9)}))
            queues = [
                self._edited(queue, weight=queue.weight + 1, reclaimable=not queue.reclaimable, **amounts)
                for queue in snapshot.queues
            ]
            queues.append(QueueSpec("another", state="Closed"))
            yield "once the queues are edited", attrs.evolve(snapshot, queues=queues)
            own = {queue.name: queue for queue in snapshot.queues for group in alone if group.queue_name == queue.name}
            queues = [own.get(queue.name, queue) for queue in queues]
            yield "once the other queues are edited", attrs.evolve(snapshot, queues=queues)

    def _edited_jobs(self, snapshot: Snapshot) -> set[str]:
        usual = set(map(id, (*self._snapshot.groups, *self._snapshot.queues)))
        queues = {queue.name for queue in snapshot.queues if id(queue) not in usual}
        return {group.key for group in snapshot.groups if id(group) not in usual or group.queue_name in queues}

    def _edited(self, item: Any, **changes: Any) -> Any:
        changes |= {"labels": self._anything(), "annotations": self._anything()}
        return attrs.evolve(item, priority=item.priority + 1, created=item.created - _HOUR, **changes)

    def _anything(self) -> Anything:
        nodes, pods = self._snapshot.nodes, self._snapshot.pods
        maps = (*(node.labels for node in nodes), *(pod.labels for pod in pods))
        labels = (text for one in maps for text in (*one, *one.values()))
        words = {*labels, *(pod.namespace for pod in pods), *(queue.name for queue in self._snapshot.queues)}
        return Anything(Guesser(self._random, [node.name for node in nodes], sorted(words)))
