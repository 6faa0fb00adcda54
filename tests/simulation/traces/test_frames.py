import itertools
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest

import fumarole
from fumarole import InputError
from fumarole.documents.tables import source
from fumarole.simulation.traces.reading import read_trace
from tests.simulation.playing import job

COLUMNS = {
    "name": ["a", "b"],
    "submit": [datetime(2026, 1, 1), datetime(2026, 1, 1, 0, 1)],
    "duration": [timedelta(days=1, seconds=1.5), timedelta(0)],
    "estimate": [timedelta(hours=1), None],
    "pods": [2, None],
    "user": [7, None],
    "queue": ["ml", None],
    "tolerations": [["x", "y"], []],
    "label:spot": [True, None],
}
READ = [("a", 0, 86401.5, 3600, 2, "7", "ml", 2, {"spot": "true"}), ("b", 60, 0, None, 1, None, "default", 0, {})]


def jobs(frame):
    trace, warnings = read_trace(frame)
    assert warnings == []
    return [
        (j.name, j.submit, j.duration, j.estimate, j.pods, j.user, j.queue, len(j.spec.tolerations), j.labels)
        for j in trace.jobs
    ]


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame,
        lambda frame: frame.convert_dtypes(),
        lambda frame: frame.astype({"queue": "category", "user": "category"}),
        lambda frame: frame.set_index("name"),
        lambda frame: frame.set_index(["submit", "name"]),
        lambda frame: frame.assign(submit=frame.submit.dt.tz_localize("Asia/Tokyo")),
        lambda frame: frame.iloc[::-1],
        lambda frame: frame.convert_dtypes().to_dict("records"),
        lambda frame: pl.DataFrame(COLUMNS),
    ],
)
def test_a_data_frame_is_a_trace_whatever_its_types(change):
    assert jobs(change(pd.DataFrame(COLUMNS))) == READ


def test_rows_may_hold_numpys_values():
    row = {"name": "a", "submit": np.datetime64("2026-01-01T00:00"), "duration": np.timedelta64(2, "m")}
    assert jobs([row | {"pods": np.int8(3), "estimate": np.timedelta64("NaT", "s")}])[0][:5] == ("a", 0, 120, None, 3)


def test_a_data_frame_is_played_with_its_columns_renamed():
    frame = pd.DataFrame({"id": [1, 2], "at": [0, 0], "took": [5, 5], "cpu": [1, 1]})
    result = fumarole.simulate(
        trace=frame, columns={"name": "id", "submit": "at", "duration": "took"}, nodes="1:cpu=1", period=0
    )
    assert [(record.job, record.started) for record in result.jobs] == [("default/1", 0), ("default/2", 5)]


@pytest.mark.parametrize(
    ("trace", "message"),
    [
        (COLUMNS, "a dict is not a trace"),
        (7, "is not a trace"),
        (["jobs.csv"], "'jobs.csv' is not a row"),
        (pd.DataFrame(), "there are no jobs here"),
        (pd.DataFrame([[1, 2]], columns=["name", "name"]), "there are two columns name"),
    ],
)
def test_what_is_no_trace_is_refused(trace, message):
    with pytest.raises(InputError, match=message):
        read_trace(trace)


def test_rows_without_end_are_refused(monkeypatch):
    monkeypatch.setattr(source, "MAX_FILE_BYTES", 2**14)
    with pytest.raises(InputError, match="the trace goes on for more than"):
        read_trace(job(f"j{number}", number, 1) for number in itertools.count())


@pytest.mark.parametrize("form", [list, lambda rows: pd.DataFrame(rows, dtype=object)])
def test_a_lone_surrogate_is_refused_with_its_line(form):
    rows = [{"name": name, "submit": 0, "duration": 1, "cpu": 1} for name in ("a", "b\udce9")]
    with pytest.raises(InputError, match=r"<trace>:3: '\\udce9' is not a character"):
        fumarole.simulate(trace=form(rows), nodes="1:cpu=1")


def test_so_is_one_in_a_list_of_nodes():
    with pytest.raises(InputError, match=r"<manifests>:2: '\\udce9' is not a character"):
        fumarole.schedule("sn,cpu_milli,memory_mib,gpu\nn\udce9,1000,100,0\n")
