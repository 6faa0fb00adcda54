"""Finding the line of a value, by reading again only the text that leads to it."""

from __future__ import annotations

import json
import re
from typing import NamedTuple

Key = str | int
Path = tuple[Key, ...]
"""The number of a document, then the keys that lead to a value in it."""

_JSON_GAP = re.compile(r"[\s,:]*")


class Place(NamedTuple):
    line: int
    block_line: int | None = None
    """The line of the `|`, if the value is such a block."""


class Source:
    """Where values came from. This base stands for data in memory, which has no lines."""

    def __init__(self, name: str) -> None:
        self.name = name

    def find(self, path: Path) -> Place | None:
        """The place of the value at `path`, or of its nearest ancestor that is written out."""
        return None


class RowSource(Source):
    """A table. Each of its documents is numbered by its line."""

    def find(self, path: Path) -> Place:
        return Place(int(path[0]))


class ListedRows(Source):
    """One List, put together from objects that each have a line of their own."""

    def __init__(self, name: str, lines: list[int]) -> None:
        super().__init__(name)
        self._lines = lines

    def find(self, path: Path) -> Place | None:
        return Place(self._lines[int(path[2])]) if path[1:2] == ("items",) and path[2:] else None


class JsonSource(Source):
    def __init__(self, name: str, text: str, starts: list[int]) -> None:
        """`starts` has the offset of each document."""
        super().__init__(name)
        self.text, self.starts = text, starts
        self._seen: dict[int, dict[Key, tuple[int, int]]] = {}

    def find(self, path: Path) -> Place:
        written_at = value_at = self.starts[int(path[0])]
        for key in path[1:]:
            entry = self._entry(value_at, key)
            if entry is None:
                break
            written_at, value_at = entry
        return Place(self.text.count("\n", 0, written_at) + 1)

    def _entry(self, start: int, wanted: Key) -> tuple[int, int] | None:
        """The offsets of an entry and of its value. The scan of a collection resumes where it last stopped."""
        text, decode = self.text, json.JSONDecoder().raw_decode
        if text[start] not in "{[":
            return None
        entries = self._seen.setdefault(start, {})
        if wanted in entries:
            return entries[wanted]
        offset = decode(text, next(reversed(entries.values()))[1])[1] if entries else start + 1
        while text[offset := skip_json_gap(text, offset)] not in "}]":
            key: Key = len(entries)
            value_at = offset
            if text[start] == "{":
                key, key_end = decode(text, offset)
                value_at = skip_json_gap(text, key_end)
            entries.setdefault(key, (offset, value_at))
            if key == wanted:
                return entries[key]
            offset = decode(text, value_at)[1]
        return None


def skip_json_gap(text: str, offset: int) -> int:
    gap = _JSON_GAP.match(text, offset)
    return gap.end() if gap else offset
