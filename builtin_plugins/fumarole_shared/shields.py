"""For the plugins that are there to spare pods from eviction."""

from collections.abc import Iterator

from fumarole import Config, Finding, Settings


def without_evictions(settings: Settings, config: Config) -> Iterator[Finding]:
    if not (config.runs("preempt") or config.runs("reclaim")):
        message = f"{settings.name} does nothing, because neither preempt nor reclaim is among the actions"
        yield settings.finding("idle-plugin", message, f"Remove {settings.name}, or add one of them")
