"""Fumarole's own CSV: one job a row."""

from collections.abc import Collection, Iterator

from fumarole.findings import did_you_mean
from fumarole.manifests.requests import is_schedulable
from fumarole.simulation.traces.jobs import MOST_PODS, TraceJob, pod_spec
from fumarole.simulation.traces.source import TraceText
from fumarole.simulation.traces.table import Header, Row, rows

REQUIRED = ("name", "submit", "duration")
_COLUMNS = (*REQUIRED, "namespace", "pods", "min_available", "queue", "priority", "user", "estimate")
_LEAST_LIKELY_MEMORY = 2**20


def read_jobs(text: TraceText, header: Header, offered: Collection[str]) -> Iterator[TraceJob]:
    """`offered` names the cluster's resources, whose letter case holds."""
    spellings = {name.lower(): name for name in offered}
    resources = {}
    for column in header.columns:
        if column and column not in _COLUMNS:
            if is_schedulable(column):
                resources[column] = spellings.get(column, column)
            else:
                meant = next((f"Did you mean {name!r}?" for name in offered if name.endswith(f"/{column[:3]}")), "")
                fix = did_you_mean(column, (*_COLUMNS, "cpu", "memory")) or meant
                text.warn(f"column {column}", header.line, f"the column {column!r} is ignored", fix)
    for row in rows(text, header, REQUIRED):
        yield _job(row, resources)


def _job(row: Row, resources: dict[str, str]) -> TraceJob:
    cells = row.cells
    namespace, _, name = row.required("name").rpartition("/")
    pods = row.whole("pods", 1, 1, MOST_PODS)
    spec = pod_spec(tuple([(resources[column], row.quantity(column)) for column in resources if column in cells]))
    if 0 < spec.request.raw["memory"] < _LEAST_LIKELY_MEMORY:
        row.text.warn("bytes", row.line, f"memory {cells['memory']} is less than 1Mi", "A bare number counts bytes")
    return TraceJob(
        name,
        row.seconds("submit"),
        row.seconds("duration"),
        spec,
        pods,
        row.whole("min_available", pods, 1, pods),
        namespace or cells.get("namespace", "default"),
        cells.get("queue", "default"),
        row.whole("priority", 0, -(2**31), 2**31 - 1),
        cells.get("user"),
        row.seconds("estimate") if "estimate" in cells else None,
        row.line,
    )
