"""Finding a scheduler configuration by its content, whatever it is wrapped in."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from fumarole.documents import Located
from fumarole.findings import Finding

_KEYS = ("actions", "tiers", "configurations", "metrics")
_ACTION = r"\b(?:enqueue|allocate|backfill|preempt|reclaim)\b"
_NAMES_AN_ACTION = re.compile(_ACTION)
# Text is parsed only if a line of it opens a configuration, so that a script or a manual that mentions one is not.
_OPENS_A_CONFIG = re.compile(
    r"""(?:^|[{,])[ \t]*["']?"""
    rf"""(?:tiers["']?:(?:\s|\#.{{0,300}}\n)*+[-\[][\s{{"']*plugins|actions["']?:[ \t"']*{_ACTION})""",
    re.MULTILINE,
)
# The bulk of a dump, where a configuration is never kept.
_SKIPPED_KINDS = frozenset(
    ["Pod", "Node", "PodGroup", "Job", "ReplicaSet", "Service", "Event", "Secret", "CustomResourceDefinition"]
)
# Both can hold stale copies, such as kubectl's last-applied-configuration.
_SKIPPED_KEYS = ("metadata", "status")
_MAX_DEPTH = 32


def find_config(documents: Sequence[Located]) -> tuple[Located | None, list[Finding]]:
    """The map that holds `actions` and `tiers`. Two different ones are an error."""
    found = [config for document in documents for config in configs_in(document)]
    if not found:
        return None, []
    config, *others = map(_without_wrapper, found)
    for other in others:
        if other.value != config.value:
            place = config.file if config.line is None else f"{config.file}:{config.line}"
            message = f"this scheduler configuration differs from the one at {place}"
            raise other.error("two-configs", message, "Pass the one to use with -c, in a file of its own.")
    if not _lost_its_indentation(found[0].value):
        return config, []
    warning = config["actions" if "actions" in config.value else "tiers"].finding(
        "lost-indentation",
        "the configuration is not indented under its ConfigMap key, so Volcano would not see it; it is read as meant",
        "Indent it below `volcano-scheduler.conf: |`, and that key below `data`.",
    )
    return config, [warning]


def configs_in(document: Located) -> Iterator[Located]:
    """Every configuration that a document is or holds."""
    value = document.value
    if isinstance(value, dict) and "kind" not in value and ("actions" in value or "tiers" in value):
        yield document
    else:
        yield from _search(document, 0)


def _search(at: Located, depth: int) -> Iterator[Located]:
    value = at.value
    if depth > _MAX_DEPTH or not _may_hold_config(value):
        return
    if isinstance(value, str):
        yield from _search(at.embedded(), depth + 8)
    elif isinstance(value, dict) and _is_config(value):
        yield at
    else:
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            if _may_hold_config(child) and key not in _SKIPPED_KEYS:
                yield from _search(at[key], depth + 1)


def _may_hold_config(value: object) -> bool:
    if isinstance(value, dict):
        kind = value.get("kind")
        return not isinstance(kind, str) or kind.removesuffix("List") not in _SKIPPED_KINDS
    if isinstance(value, str):
        return ("tiers" in value or "actions" in value) and _OPENS_A_CONFIG.search(value) is not None
    return isinstance(value, list)


def _is_config(entries: dict[str, Any]) -> bool:
    tiers, actions = entries.get("tiers"), entries.get("actions")
    if isinstance(tiers, list) and any(isinstance(tier, dict) and "plugins" in tier for tier in tiers):
        return True
    return isinstance(actions, str) and _NAMES_AN_ACTION.search(actions) is not None


def _lost_its_indentation(entries: dict[str, Any]) -> bool:
    return entries.get("kind") == "ConfigMap" or any(
        str(key).endswith(".conf") and not value for key, value in entries.items()
    )


def _without_wrapper(config: Located) -> Located:
    if not _lost_its_indentation(config.value):
        return config
    return config.holding({key: value for key, value in config.value.items() if key in _KEYS})
