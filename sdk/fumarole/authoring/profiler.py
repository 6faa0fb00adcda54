"""Where a run's time goes, by plugin and hook."""

import time
from collections.abc import Callable
from functools import cached_property
from operator import attrgetter
from types import GeneratorType
from typing import Any

import attrs

from fumarole.engine.decisions import Decisions
from fumarole.engine.hooks import Hook
from fumarole.engine.loading.policy import Policy
from fumarole.engine.observers import Observer
from fumarole.hookspecs import OWN_KEY_HOOKS, VICTIM_HOOKS
from fumarole.wording import listed

_DOMINANT_SHARE = 0.25
_NEGLIGIBLE_SECONDS = 0.01
_TRIAL_CALLS = 200
_MANY_JOBS = 50
_NODE_ADVICE = "If it depends only on the task and the node, put @cached under @hookimpl. If not, write its batch form"
_BATCH_ADVICE = "Declare what it reads with @cached(by=..., reads=...), if it reads no other nodes"
_ORDER_ADVICE = "If its key depends only on the item's own tasks, put @cached under @hookimpl"
_VICTIM_ADVICE = 'Declare what it reads of the claimant with @cached(by=..., reads="cluster")'
_ADVICE = {
    **dict.fromkeys(("predicate_fn", "node_order_fn"), _NODE_ADVICE),
    **dict.fromkeys(("batch_predicate_fn", "batch_node_order_fn"), _BATCH_ADVICE),
    **dict.fromkeys(OWN_KEY_HOOKS, _ORDER_ADVICE),
    **dict.fromkeys(VICTIM_HOOKS, _VICTIM_ADVICE),
}


@attrs.define
class Cost:
    plugin: str
    hook: str
    method: str
    cached: str | None
    advice: str | None = None
    """How its answers could be reused, if they are not."""
    calls: int = 0
    seconds: float = 0.0
    """Without the hooks that it called. So an action's is the engine's own work."""


class Profiler(Observer):
    def __init__(self, clock: Callable[[], float] = time.perf_counter) -> None:
        self._clock = clock
        self._costs: dict[tuple[str, str], Cost] = {}
        self._counted = 0.0
        self._helpers: dict[tuple[str, Callable[..., Any]], Callable[..., Any]] = {}

    def cycle_starts(self, number: int, decisions: Decisions) -> None:
        self._helpers.clear()

    def wrap(self, hook: Hook) -> Callable[..., Any]:
        if hook.by:
            hook.by = self._helper(hook, "by", hook.by)
        if hook.normalize:
            hook.normalize = self._helper(hook, "normalize", hook.normalize)
        fresh = Cost(hook.plugin, hook.name, hook.method, hook.cached.reads if hook.cached else None, _advice(hook))
        return self._timed(hook.call, self._costs.setdefault((hook.plugin, hook.method), fresh), self._overhead)

    def _helper(self, hook: Hook, role: str, function: Callable[..., Any]) -> Callable[..., Any]:
        """The engine calls these itself. Hooks that share one still do, or it would be called for each of them."""
        if isinstance(function, attrgetter):
            return function
        if (hook.plugin, function) not in self._helpers:
            name = getattr(function, "__name__", "<lambda>")
            fresh = Cost(hook.plugin, role, f"of {hook.method}" if name == "<lambda>" else name, None)
            cost = self._costs.setdefault((hook.plugin, f"{role} {fresh.method}"), fresh)
            self._helpers[hook.plugin, function] = self._timed(function, cost, self._overhead)
        return self._helpers[hook.plugin, function]

    @cached_property
    def _overhead(self) -> float:
        """What timing a call costs its caller. Left in, it would make the action look dearer than a small hook."""

        def trial() -> float:
            cost = Cost("", "", "", None)
            timed, started = self._timed(max, cost, 0.0), self._clock()
            for _ in range(_TRIAL_CALLS):
                timed(0, 0)
            return (self._clock() - started - cost.seconds) / _TRIAL_CALLS

        return min(trial() for _ in range(5))

    def _timed(self, call: Callable[..., Any], cost: Cost, overhead: float) -> Callable[..., Any]:
        clock = self._clock

        def timed(*arguments: object) -> Any:
            counted, started = self._counted, clock()
            answer = call(*arguments)
            if type(answer) is GeneratorType:
                answer = list(answer)
            elapsed = clock() - started
            cost.calls += 1
            cost.seconds += elapsed - (self._counted - counted)
            self._counted = counted + elapsed + overhead
            return answer

        return timed

    @property
    def seconds(self) -> float:
        return sum(cost.seconds for cost in self._costs.values())

    @property
    def costs(self) -> list[Cost]:
        """The dearest first."""
        return sorted((cost for cost in self._costs.values() if cost.calls), key=lambda cost: -cost.seconds)

    def share(self, cost: Cost) -> float:
        return cost.seconds / self.seconds if self.seconds else 0.0

    def advice(self) -> list[str]:
        """About each hook that could be cached, is not, and takes a large part of the time spent in plugins.

        Actions are left out of that total: much of their time goes into asking such a hook.
        """
        in_plugins = sum(cost.seconds for cost in self.costs if cost.hook != "execute")
        return [
            f"{cost.method} of {cost.plugin} is not cached, and takes {cost.seconds / in_plugins:.0%} of the time "
            f"spent in plugins, in {cost.calls:,} calls. {cost.advice}."
            for cost in self.costs
            if cost.advice and cost.seconds >= max(_DOMINANT_SHARE * in_plugins, _NEGLIGIBLE_SECONDS)
        ]


def likeness_advice(policy: Policy, waiting: int) -> list[str]:
    """What a missing `job_likeness` costs is spread over all rows of a profile, so that none of them shows it."""
    if policy.likens_jobs or waiting < _MANY_JOBS:
        return []
    having = {wire.settings.name for wire in policy.wiring["job_likeness"]}
    lacking = listed(sorted({entry.settings.name for entry in policy.plugins} - having))
    return [f"Each of {waiting:,} waiting jobs is tried in every cycle, for want of job_likeness in {lacking}."]


def _advice(hook: Hook) -> str | None:
    is_reused = hook.cached or (hook.name in VICTIM_HOOKS and not hook.takes_subject)
    return None if is_reused else _ADVICE.get(hook.name)
