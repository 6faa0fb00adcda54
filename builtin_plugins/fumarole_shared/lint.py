"""Traps that more than one plugin can fall into, for their `lint` hooks."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from fumarole import Config, Finding, Settings

Implementers = Mapping[str, Sequence[Settings]]

_EXPECTED = {int: "a number", float: "a number", str: "text", bool: "true or false"}


def quota_findings(settings: Settings, config: Config, implementers: Implementers) -> Iterator[Finding]:
    """For a plugin that holds queues to their shares."""
    name, reclaiming = settings.name, implementers["reclaimable"]
    earlier = [other for other in reclaiming if other.tier < settings.tier]
    if config.runs("reclaim") and settings in reclaiming and earlier:
        message = (
            f"whenever an earlier tier ({_names(earlier)}) finds victims for reclaim, Volcano does not ask {name}, "
            "so it may take pods from queues that are within their share"
        )
        fix = f"List {name} in that tier, so that a victim needs the consent of each"
        yield settings.finding("quota-not-asked", message, fix)
    first = next((other for other in config.plugins if other.name in ("proportion", "capacity")), settings)
    if first.name != name:
        message = f"{first.name} and {name} each work out what a queue deserves, and Volcano holds it to both"
        yield settings.finding("two-quota-plugins", message, "Keep proportion for weights, or capacity for amounts")
    yield from skipped_votes(settings, config, implementers)


def skipped_votes(settings: Settings, config: Config, implementers: Implementers) -> Iterator[Finding]:
    """For a plugin that never abstains at enqueue."""
    voters = implementers["job_enqueueable"]
    later = [other for other in voters if other.tier > settings.tier]
    if config.runs("enqueue") and settings in voters and later:
        message = (
            f"{settings.name} decides on every job at enqueue, so Volcano never asks later tiers ({_names(later)}) "
            "and admits jobs that they would refuse"
        )
        yield settings.finding(
            "enqueue-vote-skipped", message, f"List {settings.name} in one tier with {_names(later)}"
        )


def fatal_arguments(settings: Settings, shapes: Mapping[str, Any]) -> Iterator[Finding]:
    """For the arguments that Volcano decodes strictly. A shape is a type, or a map of shapes; `*` is any key."""

    def faults(value: Any, shape: Any, path: tuple[str, ...]) -> Iterator[Finding]:
        if isinstance(shape, Mapping) and isinstance(value, dict):
            for key in value:
                if inner := shape.get(str(key).lower(), shape.get("*")):
                    yield from faults(value[key], inner, (*path, key))
        elif value is not None and type(value) not in ((int, float) if shape in (int, float) else (shape,)):
            expected = "a map" if isinstance(shape, Mapping) else _EXPECTED[shape]
            message = (
                f"{'.'.join(map(str, path))} is {value!r:.60}, not {expected}, which makes Volcano's scheduler exit"
            )
            unquoted = ", without quotes" if isinstance(value, str) and shape in (int, float, bool) else ""
            fix = f"Write it as {expected}{unquoted}"
            yield settings.finding("crashes-volcano", message, fix, key=path, severity="error")

    for key, shape in shapes.items():
        yield from faults(settings.arguments.get(key), shape, (key,))


def _names(entries: Iterable[Settings]) -> str:
    return ", ".join(dict.fromkeys(entry.name for entry in entries))
