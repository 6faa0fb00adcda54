"""The traps of a plugin that is there to spare pods from eviction."""

from collections.abc import Iterator

from fumarole import Config, Finding, Settings

_VOTERS = {
    "preempt": ("enablePreemptable", ("cdp", "conformance", "drf", "gang", "pdb", "priority")),
    "reclaim": ("enableReclaimable", ("capacity", "cdp", "conformance", "gang", "pdb", "proportion")),
}
"""For each evicting action, the flag of its vote and the plugins that name victims in it."""


def shield_traps(settings: Settings, config: Config) -> Iterator[Finding]:
    name = settings.name
    if not any(map(config.runs, _VOTERS)):
        message = f"{name} does nothing, because neither preempt nor reclaim is among the actions"
        yield settings.finding("plugin-without-action", message, f"Remove {name}, or add one of them")
    for action, (flag, voters) in _VOTERS.items():
        others = [other for other in config.plugins if other.name in voters and other[flag]]
        elsewhere = [other for other in others if other.tier != settings.tier]
        if elsewhere and settings[flag] and config.runs(action):
            names = " and ".join(other.name for other in elsewhere)
            message = f"{action} can evict a pod that {name} spares, on the word of {names} in another tier"
            fix = f"Put them in one tier, or set {flag}: false on {names}"
            yield settings.finding("spared-pod-evictable", message, fix)
