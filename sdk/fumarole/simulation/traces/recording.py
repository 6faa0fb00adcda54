"""The file that `fumarole watch --record` keeps: a header, then one event a line. docs/watch.md has the format."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any, NamedTuple

import attrs

from fumarole.documents import Located
from fumarole.documents.sources import RowSource
from fumarole.documents.tables.source import TraceText
from fumarole.documents.tables.times import MOST_SECONDS
from fumarole.findings import InputError
from fumarole.manifests.fields import Fields

RECORDING_FORMAT = 1
OPENING = '{"fumarole":"recording",'
"""How the header begins as it is written."""
_REPAIR = "Remove or repair the line"


class Line(NamedTuple):
    number: int
    time: float
    """Seconds since the epoch."""
    event: str
    fields: Fields


def is_recording(text: TraceText) -> bool:
    first = next(text.lines(), "")
    return (first.startswith("{") and '"fumarole"' in first) or text.name.lower().endswith((".jsonl", ".jsonl.gz"))


def origin_of(text: TraceText) -> float:
    """When the recording began. Raises InputError unless it is one, and of a known format."""
    header = _parsed(next(text.lines(), ""))
    if header.get("fumarole") != "recording":
        raise text.error(1, "this is not a recording", "A recording is made by fumarole watch --record")
    if type(number := header.get("format")) is int and number > RECORDING_FORMAT:
        message = f"this recording has format {number}; the newest known is {RECORDING_FORMAT}"
        (finding,) = text.error(1, message, "Upgrade Fumarole to read it").findings
        raise InputError(attrs.evolve(finding, code="newer-format"))
    if number != RECORDING_FORMAT or not _is_time(header.get("time")):
        raise text.error(1, "the recording's header needs a format and a time")
    return float(header["time"])


def lines_of(text: TraceText) -> Iterator[Line]:
    """In the order of writing, which after a gap is not that of time. A kill may have cut the last one short."""
    source = RowSource(text.name)
    for number, written in islice(enumerate(text.lines(), 1), 1, None):
        entry = _parsed(written)
        if _is_time(entry.get("time")) and isinstance(entry.get("event"), str):
            yield Line(number, entry["time"], entry["event"], Fields.of(Located(entry, source, (number,))))
        elif not written.endswith("\n"):
            text.warn("cut", number, "the last line is cut short, and is left out")
        elif written.strip():
            raise text.error(number, "expected a JSON object with a time and an event", _REPAIR)


@contextmanager
def blaming(text: TraceText, line: Line) -> Iterator[None]:
    """Makes an error in the line's fields one of the trace."""
    try:
        yield
    except InputError as error:
        raise text.error(line.number, error.findings[0].message, error.findings[0].fix or _REPAIR) from None


def _parsed(line: str) -> dict[str, Any]:
    try:
        value = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def _is_time(value: object) -> bool:
    return isinstance(value, int | float) and 0 <= value < MOST_SECONDS
