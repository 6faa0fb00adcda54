"""Warnings about manifests, folded so that a dump of any size gives a few lines."""

from collections.abc import Collection

import attrs

from fumarole.findings import Finding, did_you_mean
from fumarole.manifests.field_names import POD_SPEC_FOR_SCHEDULING
from fumarole.manifests.fields import Fields

_MAX_TOPICS = 10
IN_POD_SPEC = dict.fromkeys(POD_SPEC_FOR_SCHEDULING, "Put it in the pod's spec, beside containers.")
_ELSEWHERE_CALLED = {"minMember": "minAvailable", "minAvailable": "minMember"}


def field_meant(key: str, known: Collection[str]) -> str:
    """The fix for a field that is misspelt, or has the name that another kind gives it."""
    other = _ELSEWHERE_CALLED.get(key, "")
    return did_you_mean(other if other in known else key, known)


@attrs.define(eq=False, repr=False)
class _Folded:
    at: Fields
    keys: tuple[str | int, ...]
    message: str
    fix: str
    count: int = 0


class Warnings:
    """Keeps the first warning of each code and topic, and counts the others."""

    def __init__(self) -> None:
        self._by_code: dict[str, dict[str, _Folded]] = {}

    def add(self, code: str, at: Fields, message: str, *keys: str | int, fix: str = "", topic: str = "") -> None:
        topics = self._by_code.setdefault(code, {})
        if topic not in topics and len(topics) >= _MAX_TOPICS:
            topic = next(reversed(topics))
        if topic not in topics:
            topics[topic] = _Folded(at, keys, message, fix)
        topics[topic].count += 1

    def check_keys(self, at: Fields, known: Collection[str]) -> None:
        """Warn of fields that look misspelt or misplaced. Others may belong to a newer version of the API."""
        for key in at.data:
            if key not in known and (fix := field_meant(key, known) or IN_POD_SPEC.get(key)):
                self.add_stray(at, key, fix)

    def add_stray(self, at: Fields, key: str, fix: str) -> None:
        self.add("unknown-field", at, "there is no such field, so it is ignored", key, fix=fix, topic=key)

    def take(self) -> list[Finding]:
        """The warnings since the last call."""
        by_code, self._by_code = self._by_code, {}
        return [
            first.at.finding(code, first.message + _others(first.count - 1), *first.keys, fix=first.fix)
            for code, topics in by_code.items()
            for first in topics.values()
        ]


def _others(count: int) -> str:
    return f" (and {count:,} more like it)" if count else ""
