"""What a plugin was asked and what it answered, in a form that two runs can be compared in."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from itertools import zip_longest
from typing import Any, NamedTuple

import attrs
import numpy as np

from fumarole.answers import NoRoom, Permit, Proposal, Reason
from fumarole.engine.hooks import Hook
from fumarole.engine.observers import Observer
from fumarole.engine.placement.views import real
from fumarole.hookspecs import WIRING
from fumarole.model.kinds import Kind
from fumarole.model.nodes import Domain, Nodes
from fumarole.model.resources import Resources
from fumarole.model.snapshot import StaticNode
from fumarole.model.state import Job, Queue, Subgroup, Task
from fumarole.model.writes import Wait, Write
from fumarole.testing.contract.breach import Breach, alike


class _Opaque(str):
    __slots__ = ()


def plain(value: Any) -> Any:
    """Objects go by their names. Of one that cannot be compared across runs, only the type is kept."""
    value = real(value)  # Or this would count as the hook's reading.
    if isinstance(value, Reason):
        return _with_data(value)
    if value is None or isinstance(value, str | int | float | Permit):
        return value
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, StaticNode):
        return f"node {value.name}"
    if isinstance(value, Task | Job | Subgroup | Queue | Nodes):
        return repr(value).strip("<>")
    if isinstance(value, Write | Wait | Proposal):
        return type(value).__name__, *plain(attrs.astuple(value, recurse=False))
    if isinstance(value, Domain):
        return value.name, sorted(node.name for node in value.nodes), plain(value.refusal)
    if isinstance(value, Kind):
        return str(value)
    if isinstance(value, Resources):
        return sorted(value.raw.items())
    if isinstance(value, Mapping):
        return [(plain(key), plain(item)) for key, item in value.items()]
    if isinstance(value, list | tuple):
        return tuple(map(plain, value))
    if isinstance(value, set | frozenset):
        return tuple(sorted(map(plain, value), key=repr))
    return _Opaque(f"a {type(value).__name__}")


def _with_data(reason: Reason) -> str:
    holders = sorted(map(str, map(plain, reason.holders)))
    data = {"code": reason.code, "cause": reason.cause, "resources": " ".join(reason.resources)}
    parts = [f"{name}={value}" for name, value in (data | {"holders": " and ".join(holders)}).items() if value]
    parts += ["NoRoom"] if isinstance(reason, NoRoom) else []
    return f"{reason} ({', '.join(parts)})" if parts else str(reason)


def is_opaque(form: Any) -> bool:
    """Whether `plain` had to leave something out."""
    return any(map(is_opaque, form)) if isinstance(form, list | tuple) else isinstance(form, _Opaque)


class Call(NamedTuple):
    method: str
    arguments: tuple[Any, ...]
    answer: Any

    def __str__(self) -> str:
        return f"{self.method}({', '.join(map(str, self.arguments))}) gave {self.answer!r:.200}"


class Transcript(Observer):
    def __init__(self, plugin: str) -> None:
        self._plugin = plugin
        self.calls: list[Call] = []

    def wrap(self, hook: Hook) -> Callable[..., Any]:
        call = hook.call
        if hook.plugin != self._plugin or hook.name not in WIRING:
            return call

        def recorded(*arguments: Any) -> Any:
            answer = call(*arguments)
            if isinstance(answer, Iterator):
                answer = list(answer)
            self.calls.append(Call(hook.method, plain(arguments), plain(answer)))
            return answer

        return recorded

    def compare(self, other: "Transcript") -> None:
        for first, second in zip_longest(self.calls, other.calls, fillvalue="nothing more was asked"):
            if not alike(first, second):
                raise Breach("deterministic", f"in one run {first}; in another on the same input {second}")

    def answers(self) -> dict[str, set[str]]:
        """The distinct answers of each method."""
        distinct = defaultdict(set)
        for call in self.calls:
            distinct[call.method].add(repr(call.answer))
        return distinct
