"""Finding the line of a value in YAML."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import yaml

from fumarole.documents.sources import Key, Path, Place, Source


class Span(NamedTuple):
    """Where a map or list stands in a YAML text. Lines and columns count from 0."""

    start: int
    end: int
    line: int
    column: int


class YamlSource(Source):
    def __init__(self, name: str, text: str, spans: dict[Path, Span]) -> None:
        """`spans` has each document, and each item of a List: a look-up in a large dump parses one object."""
        super().__init__(name)
        self.text, self.spans = text, spans

    def find(self, path: Path) -> Place:
        known = 3 if path[:3] in self.spans else 1
        span = self.spans[path[:known]]
        first = span.line + 1
        place = Place(first)
        # A span may not parse on its own, as when it needs a %TAG directive. Its first line is near enough then.
        with suppress(yaml.YAMLError):
            next_event: Callable[[], Any] = yaml.CBaseLoader(
                " " * span.column + self.text[span.start : span.end]
            ).get_event
            next_event(), next_event()
            event = next_event()
            for key in path[known:]:
                entry = next((entry for entry in _entries(event, next_event) if entry[0] == key), None)
                if entry is None:
                    return Place(place.line)
                _, line, event = entry
                is_block = isinstance(event, yaml.ScalarEvent) and event.style == "|"
                place = Place(first + line, first + event.start_mark.line if is_block else None)
        return place


def _entries(start: Any, next_event: Callable[[], Any]) -> Iterator[tuple[Key | None, int, Any]]:
    """The key, the line and the value's first event, for each entry of the collection that `start` opens."""
    if not isinstance(start, yaml.CollectionStartEvent):
        return
    index = 0
    while not isinstance(event := next_event(), yaml.CollectionEndEvent):
        line = event.start_mark.line
        key: Key | None = index
        if isinstance(start, yaml.MappingStartEvent):
            key, event = getattr(event, "value", None), next_event()
        yield key, line, event
        depth = int(isinstance(event, yaml.CollectionStartEvent))
        while depth:
            event = next_event()
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        index += 1
