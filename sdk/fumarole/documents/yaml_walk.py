"""YAML to plain data, straight from libyaml's events.

PyYAML's own loader first builds a node for every value, which takes most of its time and memory.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import yaml
from yaml import AliasEvent, MappingEndEvent, MappingStartEvent, ScalarEvent, SequenceEndEvent, SequenceStartEvent

from fumarole.documents.sources import Path
from fumarole.documents.yaml_source import Span

MAX_DEPTH = 100
MAX_ALIASED_VALUES = 5_000_000

_TAG = "tag:yaml.org,2002:"
_TYPED = {f"{_TAG}{name}" for name in ("null", "bool", "int", "float")}
# Kubernetes wants text in these places, so an unquoted 1.10, 007 or "no" must keep its spelling.
_TEXT_COLLECTIONS = frozenset(["labels", "annotations", "matchLabels", "nodeSelector", "selector", "values"])
_TEXT_KEYS = frozenset(["name", "namespace", "queue", "parent", "nodeName", "priorityClassName", "value"])
_NO_KEY: Any = object()
_IN_LIST: Any = object()
_MERGE: Any = object()


class Malformed(Exception):
    """Text that cannot be read. `line` counts from 1."""

    def __init__(self, code: str, line: int, message: str, fix: str = "") -> None:
        super().__init__(code, line, message, fix)
        self.code, self.line, self.message, self.fix = code, line, message, fix


def walk(text: str) -> tuple[list[Any], dict[Path, Span]]:
    """The documents of `text`, and the spans of those and of their `items`. Raises Malformed or YAMLError."""
    loader = yaml.CSafeLoader(text)
    next_event: Callable[[], Any] = loader.get_event
    plain, anchors = _PlainScalars(loader), _Anchors()
    keys: dict[str, str] = {}
    documents: list[Any] = []
    spans: dict[Path, Span] = {}
    stack: list[tuple[Any, Any, Any, Any]] = []
    collection: Any = documents
    key = _IN_LIST
    key_event: Any = None

    while (event := next_event()) is not None:
        kind = type(event)
        if kind is ScalarEvent:
            value = event.value
            if key is _NO_KEY:
                key_event = event
                key = keys.get(value) or _new_key(event, keys)
                if event.anchor:
                    anchors.define(event.anchor, value)
                continue
            if event.implicit[0]:
                value = plain[value]
                if type(value) is not str and value is not None and _wants_text(key, stack):
                    value = value if json.dumps(value) == event.value else event.value
            elif event.tag in _TYPED:
                value = plain.convert(event.tag, value)
            if event.anchor:
                anchors.define(event.anchor, value)
            if not stack:
                spans[len(documents),] = _span(event, event)
        elif kind is MappingStartEvent or kind is SequenceStartEvent:
            if key is _NO_KEY:
                raise Malformed("invalid-syntax", _line(event), "a key must be text, not a map or a list")
            if len(stack) >= MAX_DEPTH:
                raise too_deep(_line(event))
            stack.append((collection, key, key_event, event))
            collection, key = ({}, _NO_KEY) if kind is MappingStartEvent else ([], _IN_LIST)
            continue
        elif kind is MappingEndEvent or kind is SequenceEndEvent:
            value = collection
            if anchors.merging and kind is MappingEndEvent and _MERGE in value:
                value = value.pop(_MERGE) | value
            collection, key, key_event, start = stack.pop()
            if start.anchor:
                anchors.define(start.anchor, value)
            if not stack:
                spans[len(documents),] = _span(start, event)
            elif key is _IN_LIST and len(stack) == 2 and stack[1][1] == "items":
                spans[len(documents), "items", len(collection)] = _span(start, event)
        elif kind is AliasEvent:
            value = anchors.expand(event, len(stack))
            if key is _NO_KEY:
                if isinstance(value, dict | list):
                    raise Malformed("invalid-syntax", _line(event), "a key must be text, not a map or a list")
                key, key_event = value if isinstance(value, str) else json.dumps(value), event
                continue
            if not stack:
                spans[len(documents),] = _span(event, event)
        else:
            continue

        if key is _IN_LIST:
            collection.append(value)
            continue
        if key is _MERGE:
            anchors.merging = True
            value = collection.get(_MERGE, {}) | _merged(value, key_event)
        elif key in collection and collection[key] != value:
            fix = "Is a --- missing between two objects?" if len(stack) == 1 and "kind" in collection else "Keep one."
            raise Malformed(
                "duplicate-key", _line(key_event), f"the key {key!r} is given twice, with different values", fix
            )
        collection[key] = value
        key = _NO_KEY
    return documents, spans


class _PlainScalars(dict[str, Any]):
    """The value of each unquoted scalar met so far."""

    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __missing__(self, text: str) -> Any:
        tag = self._loader.resolve(yaml.ScalarNode, text, (True, False))
        # Go's YAML has no base 60, so 12:30 is text to Kubernetes and Volcano.
        value = self[text] = self.convert(tag, text) if tag in _TYPED and ":" not in text else text
        return value

    def convert(self, tag: str, text: str) -> Any:
        """The value that `text` has under `tag`. What is no such value, or too long for a number, stays text."""
        with suppress(ValueError, LookupError):
            if len(text) <= 100:
                return self._loader.yaml_constructors[tag](self._loader, yaml.ScalarNode(tag, text))
        return text


class _Anchors:
    """Anchored values. Aliases share them, and what they would come to if written out is kept within limits."""

    def __init__(self) -> None:
        self.merging = False
        self._values: dict[str, Any] = {}
        self._extents: dict[int, tuple[int, int, object]] = {}
        self._expanded = 0

    def define(self, name: str, value: Any) -> None:
        self._values[name] = value

    def expand(self, alias: Any, depth: int) -> Any:
        if alias.anchor not in self._values:
            message = f"the alias *{alias.anchor} has no complete anchor before it"
            raise Malformed("invalid-syntax", _line(alias), message, "Quote a value that starts with *.")
        value = self._values[alias.anchor]
        size, height = self._extent(value)
        self._expanded += size
        if self._expanded > MAX_ALIASED_VALUES:
            raise Malformed("too-large", _line(alias), f"aliases expand to more than {MAX_ALIASED_VALUES:,} values")
        if depth + height > MAX_DEPTH:
            raise too_deep(_line(alias))
        return value

    def _extent(self, value: Any) -> tuple[int, int]:
        """How many values it holds, with long text counted as many, and how deep they nest."""
        if not isinstance(value, dict | list):
            return 1 + (len(value) // 64 if isinstance(value, str) else 0), 0
        if id(value) not in self._extents:
            parts = [*map(self._extent, [*value, *value.values()] if isinstance(value, dict) else value)]
            size, height = sum(size for size, _ in parts), max((height for _, height in parts), default=0)
            # Holding the value keeps its id from being used again.
            self._extents[id(value)] = size + 1, height + 1, value
        return self._extents[id(value)][:2]


def _new_key(event: Any, keys: dict[str, str]) -> Any:
    """Equal keys share one string, which saves much of a dump's memory."""
    text = event.value
    if text == "<<":
        return _MERGE if event.implicit[0] else text
    if event.implicit[0] and text.startswith(("\xa0", "-\xa0")):
        raise Malformed("invalid-syntax", _line(event), "a no-break space cannot indent YAML")
    return keys.setdefault(text, text)


def _merged(value: Any, event: Any) -> dict[str, Any]:
    """What `<<: value` adds to a map. Of several maps the first wins."""
    merged: dict[str, Any] = {}
    for part in reversed(value) if isinstance(value, list) else [value]:
        if not isinstance(part, dict):
            raise Malformed("invalid-syntax", _line(event), "<< takes a map or a list of maps")
        merged |= part
    return merged


def _wants_text(key: Any, stack: list[tuple[Any, Any, Any, Any]]) -> bool:
    return key in _TEXT_KEYS or (bool(stack) and stack[-1][1] in _TEXT_COLLECTIONS)


def _span(start: Any, end: Any) -> Span:
    return Span(start.start_mark.index, end.end_mark.index, start.start_mark.line, start.start_mark.column)


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


def too_deep(line: int) -> Malformed:
    return Malformed("too-large", line, f"maps and lists nest more than {MAX_DEPTH} deep")
