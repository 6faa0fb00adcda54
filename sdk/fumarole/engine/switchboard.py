"""A policy's hooks, which last from cycle to cycle and are pointed at each cycle's plugins."""

from collections.abc import Sequence

from fumarole.engine.hooks import Hook, bind, is_direct, point
from fumarole.engine.loading.policy import Policy, Wire
from fumarole.errors import FAULTS


class Switchboard(dict[str, list[Hook]]):
    """Each hook's implementations in tier order. They are bound when they are first asked for: most never are."""

    __slots__ = ("_direct", "_indirect", "_is_observed", "_plugins", "_policy", "inactive")

    def __init__(self, policy: Policy, plugins: Sequence[object], inactive: list[Wire], *, is_observed: bool) -> None:
        """An observer may replace any part of a hook, and does so again in each cycle."""
        self._policy, self._plugins, self.inactive, self._is_observed = policy, plugins, inactive, is_observed
        self._direct: list[tuple[Hook, int, str]] = []
        """Those that need only a new `call`, each with its plugin's place and its method."""
        self._indirect: list[tuple[Hook, Wire]] = []

    def __missing__(self, name: str) -> list[Hook]:
        hooks = []
        for wire in self._policy.wiring[name]:
            if wire not in self.inactive and not wire.implementation.is_only_a_promise:
                hooks.append(hook := bind(self._plugins[wire.plugin], wire.implementation, wire.settings))
                if is_direct(hook) and not self._is_observed:
                    self._direct.append((hook, wire.plugin, hook.method))
                else:
                    self._indirect.append((hook, wire))
        return self.setdefault(name, hooks)

    def connect(self, plugins: Sequence[object]) -> None:
        self._plugins = plugins
        for hook, at, method in self._direct:
            hook.call = getattr(plugins[at], method)
        for hook, wire in self._indirect:
            point(hook, plugins[wire.plugin], wire.implementation)


def inactive_wires(policy: Policy, plugins: Sequence[object]) -> list[Wire]:
    """Those that `@active_if` leaves out."""
    inactive = []
    for wire, condition in policy.conditions:
        try:
            if not condition(plugins[wire.plugin]):
                inactive.append(wire)
        except FAULTS as error:
            raise bind(plugins[wire.plugin], wire.implementation, wire.settings).raised(error) from error
    return inactive
