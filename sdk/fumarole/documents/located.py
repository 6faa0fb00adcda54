"""A value and where it came from."""

from __future__ import annotations

from typing import Any

from fumarole.documents.sources import Key, Source
from fumarole.findings import Finding, InputError, Severity


class Located:
    """Plain JSON-like data, with its file and line. The line is looked up only when someone asks for it."""

    __slots__ = ("_outer", "_path", "_source", "value")

    def __init__(self, value: Any, source: Source, path: tuple[Key, ...], outer: Located | None = None) -> None:
        self.value = value
        self._source = source
        self._path = path
        self._outer = outer

    @classmethod
    def of(cls, value: Any, name: str) -> Located:
        """Data that no file holds. `name` stands for the file in messages."""
        return cls(value, Source(name), ())

    @property
    def file(self) -> str:
        return self._source.name

    @property
    def line(self) -> int | None:
        """Counted from 1. For an entry of a map it is the line of the key."""
        place = self._source.find(self._path or (0,))
        if place is None:
            return None
        return self._outer._line_within(place.line) if self._outer else place.line

    def __getitem__(self, key: Key) -> Located:
        """An entry of a map or list. An absent one has the value None and the line of its parent."""
        value = self.value
        if isinstance(value, dict):
            child = value.get(key)
        elif isinstance(value, list) and isinstance(key, int) and -len(value) <= key < len(value):
            key %= len(value)
            child = value[key]
        else:
            child = None
        return Located(child, self._source, (*self._path, key), self._outer)

    # No index is out of range, so Python's fallback iteration would never end.
    __iter__ = None

    def holding(self, value: Any) -> Located:
        """Another value at the same place."""
        return Located(value, self._source, self._path, self._outer)

    def embedded(self) -> Located:
        """The YAML document that this string holds, or a list of its objects. Lines are those of the outer file."""
        from fumarole.documents.syntax import Malformed, parse_source

        if not isinstance(self.value, str):
            raise self.error("wrong-type", "expected text that holds YAML")
        try:
            source, values = parse_source(self.value, self.file)
        except Malformed as error:
            line = self._line_within(error.line)
            raise InputError(Finding(error.code, error.message, error.fix, "error", self.file, line)) from None
        if sum(isinstance(value, dict) and "kind" in value for value in values) > 1:
            return Located(values, source, (), self)
        # Of a configuration, Volcano reads only the first document.
        first = next((index for index, value in enumerate(values) if value is not None), None)
        return self.holding(None) if first is None else Located(values[first], source, (first,), self)

    def finding(self, code: str, message: str, fix: str = "", severity: Severity = "warning") -> Finding:
        return Finding(code, message, fix, severity, self.file, self.line)

    def error(self, code: str, message: str, fix: str = "") -> InputError:
        return InputError(self.finding(code, message, fix, "error"))

    def _line_within(self, line: int) -> int | None:
        """The file's line for a line of this string. Only a `|` block keeps its lines apart."""
        place = self._source.find(self._path)
        if place is None:
            return None
        line = place.line if place.block_line is None else place.block_line + line
        return self._outer._line_within(line) if self._outer else line

    def __repr__(self) -> str:
        return f"<Located {self.file} {'.'.join(map(str, self._path))}>"


class Amendment(Located):
    """A document that is meant to replace objects of those before it."""

    __slots__ = ()

    @classmethod
    def like(cls, document: Located) -> Amendment:
        return cls(document.value, document._source, document._path, document._outer)
