"""Picks the reader for a trace."""

import csv
import io
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import partial

from fumarole.findings import Finding
from fumarole.simulation.traces import native, openb, swf
from fumarole.simulation.traces.jobs import Trace, TraceJob, survey
from fumarole.simulation.traces.source import TraceText
from fumarole.simulation.traces.table import find_header

TraceSource = str | os.PathLike[str] | Iterable[Mapping[str, object]]
"""A path, CSV text of several lines, or the rows themselves."""


def read_trace(
    source: TraceSource, offered: Collection[str] = (), *, gpu_fractions: bool = False
) -> tuple[Trace, list[Finding]]:
    """`offered` names the cluster's resources. Raises InputError for the first bad row."""
    text = TraceText.of(source if isinstance(source, str | os.PathLike) else _as_csv(list(source)))
    return survey(_reader(text, tuple(offered), gpu_fractions), text.name), list(text.warnings.values())


def _reader(text: TraceText, offered: Collection[str], gpu_fractions: bool) -> Callable[[], Iterator[TraceJob]]:
    if text.name.lower().endswith((".swf", ".swf.gz")):
        return partial(swf.read_jobs, text)
    header = find_header(text, {*native.REQUIRED, *openb.POD_COLUMNS})
    if "cpu_milli" in header.columns and "submit" not in header.columns:
        return partial(openb.read_jobs, text, header, gpu_fractions)
    return partial(native.read_jobs, text, header, offered)


def _as_csv(rows: list[Mapping[str, object]]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, dict.fromkeys(column for row in rows for column in row) or native.REQUIRED)
    writer.writeheader()
    # A data frame's empty cell is NaN, the one value that differs from itself.
    writer.writerows({column: cell for column, cell in row.items() if cell == cell} for row in rows)
    return text.getvalue()
