"""The CSV files that describe a published trace's cluster, as the Nodes and Queues that they stand for."""

import math
from collections.abc import Iterator
from datetime import UTC, date, datetime

from fumarole.documents import Located, NodeList
from fumarole.documents.sources import RowSource
from fumarole.documents.tables.source import TraceText
from fumarole.documents.tables.table import Header, Row, find_header, rows
from fumarole.documents.tables.times import MOST_SECONDS
from fumarole.findings import Finding
from fumarole.manifests.made_up_nodes import MAX_NODES, plain_labels
from fumarole.model.kinds import NODE, QUEUE, Manifest

GPU_MODEL = "nvidia.com/gpu.product"
_GPU = "nvidia.com/gpu"
_OPENB_COLUMNS = ("sn", "cpu_milli", "memory_mib", "gpu")
_HELIOS_COLUMNS = ("date", "total")
_HELIOS_NODE = {"cpu": "48", "memory": "376Gi"}
_GPUS_A_NODE = 8
_MOST = 2**40


def read_node_list(written: NodeList, name: str, now: float) -> tuple[list[Located], list[Finding]]:
    """Its objects as they are at `now`, each at the line of its row, and warnings."""
    text = TraceText.holding(name, written.text)
    header = find_header(text, (*_OPENB_COLUMNS, *_HELIOS_COLUMNS))
    if "sn" in header.columns:
        objects = _openb(text, header)
    elif "date" in header.columns:
        objects = _helios(text, header, now)
    else:
        fix = f"That needs the columns {', '.join(_OPENB_COLUMNS)}. Jobs go to simulate with --trace"
        raise text.error(header.line, "this is not a list of nodes", fix)
    source = RowSource(name)
    return [Located(manifest, source, (row.line,)) for row, manifest in objects], list(text.warnings.values())


def openb_size(row: Row) -> tuple[tuple[str, str], ...]:
    """The cpu and memory of a node or a pod."""
    milli, mebibytes = row.whole("cpu_milli", 0, 0, _MOST), row.whole("memory_mib", 0, 0, _MOST)
    return ("cpu", f"{milli}m"), ("memory", f"{mebibytes}Mi")


def _openb(text: TraceText, header: Header) -> Iterator[tuple[Row, Manifest]]:
    names = set()
    for row in rows(text, header, _OPENB_COLUMNS):
        if (name := row.required("sn")) in names:
            raise row.error(f"there are 2 nodes called {name}")
        if name.lower() == "total":
            raise row.error("this row is a sum, not a node", "Remove it")
        names.add(name)
        for column in ("cpu_milli", "memory_mib"):
            row.required(column)
        labels = {GPU_MODEL: row.cells["model"]} if "model" in row.cells else {}
        yield row, _node(name, dict(openb_size(row)), row.whole("gpu", 0, 0, _MOST), labels)


def _helios(text: TraceText, header: Header, now: float) -> Iterator[tuple[Row, Manifest]]:
    """A pool of nodes and a queue for each virtual cluster that has GPUs on that day, or on the nearest one listed."""
    days = {_day(row.date("date")): row for row in rows(text, header)}
    if not days:
        raise text.error(None, "there are no days here")
    wanted = _day(now)
    day = min(days, key=lambda day: (abs(day - wanted), day))
    row = days[day]
    if day != wanted:
        fix = f"Choose a day from {min(days)} to {max(days)} with --now"
        text.warn("day", row.line, f"{wanted} is not listed, so the sizes are those of {day}", fix)
    for pool, column in sorted(zip(header.titles, header.columns, strict=True)):
        gpus = 0 if column in ("", *_HELIOS_COLUMNS) else row.whole(column, 0, 0, MAX_NODES)
        count = math.ceil(gpus / _GPUS_A_NODE)
        for number, left in enumerate(range(gpus, 0, -_GPUS_A_NODE), 1):
            name = f"{pool.lower()}-{number:0{len(str(count))}}"
            yield row, _node(name, _HELIOS_NODE, min(_GPUS_A_NODE, left), {"pool": pool})
        if count:
            metadata, spec = {"name": pool.lower()}, {"weight": count}
            yield row, {"apiVersion": QUEUE.api_version, "kind": QUEUE.name, "metadata": metadata, "spec": spec}


def _day(time: float) -> date:
    return datetime.fromtimestamp(min(max(time, 0), MOST_SECONDS), UTC).date()


def _node(name: str, size: dict[str, str], gpus: int, labels: dict[str, str]) -> Manifest:
    return {
        "apiVersion": NODE.api_version,
        "kind": NODE.name,
        "metadata": {"name": name, "labels": plain_labels(name) | labels},
        "status": {"allocatable": {**size, "pods": "110", **({_GPU: str(gpus)} if gpus else {})}},
    }
