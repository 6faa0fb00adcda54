"""Tells which format a trace has, and hands it to that one's reader."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from fumarole.documents.tables.source import TraceText
from fumarole.documents.tables.table import Header, find_header
from fumarole.model.snapshot import StaticNode
from fumarole.simulation.traces import helios, native, openb, sacct, swf
from fumarole.simulation.traces.columns import REQUIRED, Dialect, JobTable
from fumarole.simulation.traces.jobs import Trace, TraceJob
from fumarole.simulation.traces.recorded_jobs import read_recorded_jobs
from fumarole.simulation.traces.recording import is_recording
from fumarole.simulation.traces.survey import survey


def read_any(text: TraceText, nodes: Sequence[StaticNode], renamed: Mapping[str, str], gpu_fractions: bool) -> Trace:
    if not is_recording(text):
        return survey(_reader(text, nodes, renamed, gpu_fractions), text)
    if renamed:
        raise text.error(None, "--column does not apply to a recording")
    return read_recorded_jobs(text)


def _reader(
    text: TraceText, nodes: Sequence[StaticNode], renamed: Mapping[str, str], gpu_fractions: bool
) -> Callable[[], Iterator[TraceJob]]:
    if text.name.lower().endswith((".swf", ".swf.gz")):
        read = partial(swf.read_jobs, text)
    else:
        wanted = {*REQUIRED, *openb.POD_COLUMNS, *helios.JOB_COLUMNS, *sacct.IDS, *filter(None, renamed.values())}
        header = find_header(text, wanted)
        if "cpu_milli" not in header.columns or "submit" in (*header.columns, *renamed):
            return partial(native.read_jobs, JobTable(text, header, renamed, _dialect(text, header, renamed)), nodes)
        read = partial(openb.read_jobs, text, header, gpu_fractions)
    if renamed:
        raise text.error(None, "--column does not apply to an SWF log or an openb pod list")
    return read


def _dialect(text: TraceText, header: Header, renamed: Mapping[str, str]) -> Dialect | None:
    columns = set(header.columns)
    if columns.issuperset(REQUIRED):
        return None
    if columns.issuperset(helios.JOB_COLUMNS):
        return helios.JOBS
    if len(columns) == 1 and header.titles[0].startswith(("JobID ", "JobIDRaw ")):
        raise text.error(header.line, "this is sacct's table for people, which cuts cells short", sacct.HOW)
    if columns.isdisjoint(sacct.IDS):
        return None
    is_described = columns.union(renamed).issuperset(REQUIRED)
    return sacct.JOBS if header.delimiter == "|" or not (is_described or columns.isdisjoint(sacct.RUN_TIMES)) else None
