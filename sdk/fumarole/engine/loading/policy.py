"""A configuration with every name resolved to a class and every argument read."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import attrs

from fumarole.config.arguments import ArgumentReader
from fumarole.config.schema import Config, Settings
from fumarole.engine.hooks import bind
from fumarole.engine.loading.absent import absent
from fumarole.engine.loading.catalog import Catalog, Role
from fumarole.engine.loading.inspection import Blueprint, Implementation
from fumarole.errors import PluginError, describe
from fumarole.findings import Finding, InputError
from fumarole.hookspecs import WIRING
from fumarole.logs import plugin_logger, silent_logger


@attrs.frozen
class Entry:
    """One plugin or action, as configured."""

    settings: Settings
    blueprint: Blueprint
    args: Any
    log: Any
    implementations: tuple[Implementation, ...] = attrs.field(init=False)
    """Those that take part in a cycle, and that no flag switches off."""

    @implementations.default
    def _switched_on(self) -> tuple[Implementation, ...]:
        flags = ((one, WIRING[one.hook].flag) for one in self.blueprint.implementations if one.hook != "check_config")
        return tuple(one for one, flag in flags if flag is None or self.settings[flag])


@attrs.frozen
class Policy:
    config: Config
    plugins: tuple[Entry, ...]
    actions: tuple[Entry, ...]
    findings: tuple[Finding, ...]

    @property
    def kinds(self) -> set[str]:
        """The further kinds that its plugins and actions read, as `apiVersion/Kind`."""
        return {kind for entry in self.plugins + self.actions for kind in entry.blueprint.kinds}

    def silenced(self) -> Policy:
        """The same without logs, for a run that is only a means to an answer."""

        def quiet(entry: Entry) -> Entry:
            log = None if entry.log is None else silent_logger()
            return attrs.evolve(entry, log=log, settings=attrs.evolve(entry.settings, log_level=0))

        return attrs.evolve(self, plugins=tuple(map(quiet, self.plugins)), actions=tuple(map(quiet, self.actions)))

    def refuse_errors(self) -> None:
        if errors := [finding for finding in self.findings if finding.severity == "error"]:
            raise InputError(*errors)


def resolve(config: Config, catalog: Catalog, *, skip_unknown_plugins: bool = False) -> Policy:
    """Raises PluginError for a faulty plugin. Faults of the configuration, errors too, are left in `findings`."""
    reader = ArgumentReader()
    findings = reader.findings

    def entries(role: Role, listed: Iterable[Settings]) -> Iterator[Entry]:
        for settings in listed:
            offer = catalog.find(role, settings.name)
            if offer is None:
                findings.append(absent(role, settings, catalog, skipped=skip_unknown_plugins and role == "plugin"))
                continue
            blueprint = offer.load()
            try:
                args = reader.read(blueprint.args, settings)
            except InputError as error:
                findings.extend(error.findings)
                continue
            except Exception as error:
                raise PluginError(settings.name, "args", f"its class cannot be read: {describe(error)}") from error
            for check in blueprint.implementations:
                if check.hook == "check_config":
                    findings.extend(bind(blueprint.cls, check, settings).findings(args, settings, config))
            logs = "log" in blueprint.wants or settings.log_level
            yield Entry(settings, blueprint, args, plugin_logger(settings.name, settings.log_level) if logs else None)

    actions, plugins = tuple(entries("action", config.actions)), tuple(entries("plugin", config.plugins))
    return Policy(config, plugins, actions, tuple(dict.fromkeys((*config.findings, *findings))))
