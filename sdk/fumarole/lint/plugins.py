"""Builds the plugins on the cluster as it stands, and asks them what they have to say."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

import attrs

from fumarole.config.schema import Settings
from fumarole.engine.cycle import Cycle
from fumarole.engine.hooks import Hook
from fumarole.engine.loading.policy import Policy
from fumarole.engine.observers import Observer
from fumarole.engine.scheduler import Scheduler
from fumarole.engine.services import Services
from fumarole.engine.working_copy import WorkingCopy
from fumarole.findings import Finding
from fumarole.hookspecs import WIRING
from fumarole.model.snapshot import Snapshot
from fumarole.wording import listed

Implementers = Mapping[str, Sequence[Settings]]
"""For each hook, the entries that take part in it, in order."""

_MOST_WARNINGS = 10


def open_cycle(policy: Policy, snapshot: Snapshot, services: Services, observers: Sequence[Observer] = ()) -> Cycle:
    """Errors in the configuration are set aside, so that what remains of it is checked in the same run."""
    usable = attrs.evolve(policy.silenced(), findings=())
    scheduler = Scheduler(usable, services, observers=observers, never_calls_out=True)
    return scheduler.open(WorkingCopy(snapshot), snapshot.now)


def implementers_of(cycle: Cycle) -> Implementers:
    return {
        name: list(dict.fromkeys(settings for hook in cycle.tiers.hooks[name] for settings in _entries(cycle, hook)))
        for name in WIRING
    }


def names_of(entries: Sequence[Settings]) -> str:
    return listed((entry.name for entry in entries), most=len(entries))


def plugin_findings(cycle: Cycle, implementers: Implementers) -> Iterator[Finding]:
    config = cycle.policy.config
    for hook in cycle.tiers.hooks["lint"]:
        for settings in _entries(cycle, hook):
            yield from hook.findings(settings, config, implementers)
    for warning in islice(cycle.decisions.warnings, _MOST_WARNINGS):
        yield config.source["tiers"].finding("plugin-warning", warning, "Correct the object that it names")


def _entries(cycle: Cycle, hook: Hook) -> Iterator[Settings]:
    for entry in cycle.policy.plugins:
        is_there = (entry.settings.name, entry.settings.tier) == (hook.plugin, hook.tier)
        if is_there and any(one.method == hook.method for one in entry.implementations):
            yield entry.settings
