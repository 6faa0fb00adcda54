"""Which plugins have said that their checks of a node will answer otherwise in time."""

from collections.abc import Callable
from typing import Any

from fumarole.engine.decisions import Decisions
from fumarole.engine.hooks import Hook
from fumarole.engine.observers import Observer

_TELLING = ("__init__", "predicate_fn", "batch_predicate_fn")


class Waking(Observer):
    """A cycle keeps only the earliest time that `session.wake_at` was given, and not by whom."""

    def __init__(self) -> None:
        self.plugins: set[str] = set()

    def cycle_starts(self, number: int, decisions: Decisions) -> None:
        self._decisions = decisions

    def wrap(self, hook: Hook) -> Callable[..., Any]:
        call, plugin, decisions, plugins = hook.call, hook.plugin, self._decisions, self.plugins

        def noted(*arguments: Any) -> Any:
            decisions.wake_at = None  # Nobody waits for it in a cycle that is only looked at.
            answer = call(*arguments)
            if decisions.wake_at is not None:
                plugins.add(plugin)
            return answer

        return noted if hook.name in _TELLING else call
