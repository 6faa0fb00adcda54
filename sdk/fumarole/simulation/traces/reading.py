"""Reads a trace, in whichever way it is given."""

import os
from collections.abc import Iterable, Mapping, Sequence

from fumarole.documents.tables.source import TraceText
from fumarole.findings import Finding
from fumarole.model.snapshot import StaticNode
from fumarole.simulation.traces.frames import DataFrame, as_csv
from fumarole.simulation.traces.jobs import Trace

TraceSource = str | os.PathLike[str] | DataFrame | Iterable[Mapping[str, object]]
"""A path, CSV text of several lines, a data frame, or the rows themselves."""
Columns = Mapping[str, str | None] | Sequence[str]
"""For our name of a column, the trace's: a mapping, or each as `OURS=THEIRS`."""


def open_trace(source: TraceSource | TraceText) -> TraceText:
    if isinstance(source, TraceText):
        return source
    return TraceText.of(source if isinstance(source, str | os.PathLike) else as_csv(source))


def read_trace(
    source: TraceSource | TraceText,
    nodes: Sequence[StaticNode] = (),
    *,
    columns: Columns = (),
    gpu_fractions: bool = False,
) -> tuple[Trace, list[Finding]]:
    """`nodes` are those that it will be played on. Raises InputError for the first bad row."""
    from fumarole.simulation.traces.columns import parse_columns
    from fumarole.simulation.traces.formats import read_any  # Made-up jobs need none of the readers.

    renamed, text = parse_columns(columns), open_trace(source)
    return read_any(text, nodes, renamed, gpu_fractions), list(text.warnings.values())
