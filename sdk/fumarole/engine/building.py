"""Builds a cycle's plugins and actions, with what their constructors ask for."""

from typing import Any

from fumarole.engine.cycle import Cycle
from fumarole.engine.hooks import Hook
from fumarole.engine.loading.policy import Entry
from fumarole.engine.panel import Panel
from fumarole.engine.services import Services
from fumarole.engine.session import Session
from fumarole.engine.switchboard import Switchboard, inactive_wires
from fumarole.errors import FAULTS
from fumarole.hookspecs import WIRING
from fumarole.model.store import Objects, Store


class Factory:
    """It lasts from cycle to cycle."""

    def __init__(self, services: Services) -> None:
        self._services, self._store = services, Store()
        self._objects: dict[int, Objects] = {}

    def session(self, cycle: Cycle, entry: Entry) -> Session:
        """The entries that read no objects share one."""
        if cycle.cluster.objects is not self._store:
            self._store, self._objects = cycle.cluster.objects, {}
        key = id(entry.kinds)
        if key not in cycle.sessions:
            objects = self._objects.get(key) or self._objects.setdefault(key, Objects(self._store, entry.kinds))
            cycle.sessions[key] = Session(cycle, objects)
        session: Session = cycle.sessions[key]
        return session

    def build(self, cycle: Cycle, entry: Entry) -> Any:
        blueprint, given = entry.blueprint, entry.given.copy()
        if "session" in given:
            given["session"] = self.session(cycle, entry)
        if blueprint.memory:
            given["memory"] = cycle.memory.get(entry.settings.name)
        if blueprint.service:
            given["service"] = self._services.of(entry, cycle.observed)
        if cycle.observers:
            return cycle.observed(Hook.of(entry.settings, "__init__", lambda given: blueprint.cls(**given))).ask(given)
        try:
            return blueprint.cls(**given)
        except FAULTS as error:
            raise Hook.of(entry.settings, "__init__", blueprint.cls).raised(error) from error

    def panel(self, cycle: Cycle, earlier: Panel | None) -> Panel:
        """Build the plugins, and point the earlier cycle's panel at them if it has the same hooks."""
        plugins = [self.build(cycle, entry) for entry in cycle.policy.plugins]
        inactive = inactive_wires(cycle.policy, plugins)
        if earlier and earlier.switchboard.inactive == inactive:
            panel = earlier
            panel.switchboard.connect(plugins)
        else:
            panel = Panel(Switchboard(cycle.policy, plugins, inactive, is_observed=bool(cycle.observers)))
        for name in WIRING if cycle.observers else ():
            for hook in panel.switchboard[name]:
                cycle.observed(hook)
        return panel
