"""What people pass from a script or a notebook."""

import json
import re
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

import fumarole
from fumarole import InputError, hookimpl
from fumarole.offline.scenario import load_scenario
from fumarole.testing import Cluster
from tests.simulation.playing import job, tiers

ONE_JOB = {"nodes": "1:cpu=1", "trace": [job("a", 0, 1)]}
TEXT = "actions: allocate\ntiers:\n- plugins:\n  - name: gang\n"
HELM_VALUES = {"basic": {"image": "x"}, "nameOverride": "v", "custom": {"scheduler_config_override": TEXT}}
NEW_YEAR = datetime(2026, 1, 1, tzinfo=UTC)


class Mine:
    @hookimpl
    def job_order_fn(self, job):
        return job.serial


def run_names(configs=(), **options):
    return [run.name for run in fumarole.sweep((), configs, workers=1, **ONE_JOB, **options).runs]


@pytest.mark.parametrize(
    "configs",
    [
        {"mine": tiers("gang"), "stock": "preset:helm"},
        {"mine": tiers("gang"), "stock": tiers("priority")},
        {"mine": TEXT, "stock": None},
        {"mine": HELM_VALUES, "stock": "preset:helm"},
        {"mine": "preset:cce", "stock": "preset:helm"},
        {"mine": tiers("gang")},
    ],
)
def test_a_mapping_names_the_configurations_of_a_sweep(configs):
    assert run_names(configs) == list(configs)


@pytest.mark.parametrize(
    "config",
    [
        tiers("gang"),
        {"kind": "ConfigMap", "data": {"volcano-scheduler.conf": TEXT}},
        HELM_VALUES,
        {"custom": HELM_VALUES["custom"]},
        {"scheduler": tiers("gang"), "replicas": 1},
    ],
)
def test_a_mapping_that_is_itself_a_configuration_stays_one(config):
    assert run_names(config) == ["config-1"]


@pytest.mark.parametrize(("other", "message"), [("typo", "No such file"), ({"plugins": []}, "no scheduler config")])
def test_a_named_configuration_that_is_none_is_not_passed_over(other, message):
    with pytest.raises(InputError, match=message):
        run_names({"mine": tiers("gang"), "other": other})


@pytest.mark.parametrize("values", [np.arange(2), list(np.arange(2)), range(2), pd.Series([0, 1]), iter([0, 1])])
def test_a_sweep_takes_its_values_from_any_series(values):
    sweep = fumarole.sweep(
        (), ["preset:helm", "preset:cce"], arguments={"binpack.weight": values}, workers=1, **ONE_JOB
    )
    assert json.dumps([run.arguments["binpack.weight"] for run in sweep.runs]) == "[0, 1, 0, 1]"


def test_a_seed_of_numpys_is_the_same_seed():
    generated = {"nodes": "1:cpu=8,memory=8Gi", "generate": "jobs=3"}
    assert fumarole.simulate(seed=np.int64(4), **generated) == fumarole.simulate(seed=4, **generated)
    assert json.dumps([run.seed for run in fumarole.sweep(seeds=np.arange(2), workers=1, **generated).runs]) == "[0, 1]"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"arguments": {"binpack.weight": 5}}, "binpack.weight needs a list of values, not 5"),
        ({"arguments": {"binpack.weight": "15"}}, "binpack.weight needs a list of values, not '15'"),
        ({"arguments": {"binpack.weight": np.arange(0)}}, "there are no values for binpack.weight"),
        ({"seeds": 3}, "seeds needs a list of values"),
    ],
)
def test_a_sweep_over_what_is_no_list_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        run_names("preset:helm", **options)


@pytest.mark.parametrize(
    "now",
    [
        "2026-01-01T00:00:00Z",
        "2026-01-01 01:00+01:00",
        date(2026, 1, 1),
        datetime(2026, 1, 1),
        pd.Timestamp(NEW_YEAR),
        np.datetime64("2026-01-01T00:00:00.000000000"),
        np.int64(NEW_YEAR.timestamp()),
    ],
)
def test_now_may_be_any_kind_of_time(now):
    assert load_scenario((), None, now=now).snapshot.now == Cluster(now=now).now == NEW_YEAR.timestamp()


@pytest.mark.parametrize("span", [timedelta(minutes=1), pd.Timedelta("1min"), np.timedelta64(60 * 10**9, "ns")])
def test_an_option_that_is_a_time_may_be_a_time_span(span):
    assert fumarole.simulate(trace=[job("a", 1, 1)], nodes="1:cpu=1", period=span).jobs[0].started == 60


FUNCTIONS = {
    "schedule": fumarole.schedule,
    "check": fumarole.check,
    "explain": lambda **options: fumarole.explain("default", **options),
    "compare": lambda **options: fumarole.compare((), ["preset:helm", "preset:cce"], **options),
    "simulate": lambda **options: fumarole.simulate(**ONE_JOB, **options),
    "sweep": lambda **options: fumarole.sweep(workers=1, **ONE_JOB, **options),
}


@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"now": "yesterday"}, "now: 'yesterday' is not a time"),
        ({"now": "9999-12-31T23:59:59-10:00"}, "now: '9999-12-31T23:59:59-10:00' is not a time"),
        ({"now": float("nan")}, "now: nan is not a time"),
        ({"plugins": {"mine": Mine()}}, "an instance of Mine.*Write plugins={'mine': Mine}"),
        ({"plugins": [Mine()]}, "an instance of Mine"),
        ({"plugins": Mine}, "the class Mine needs the name"),
        ({"plugins": {"mine": None}}, "None is neither a class nor a Python file"),
        ({"plugins": "absent.py"}, "absent.py: there is no such Python file"),
    ],
)
def test_every_function_names_a_time_or_a_plugin_that_it_cannot_take(function, options, message):
    try:
        said = "\n".join(map(str, FUNCTIONS[function](**options).findings))
    except InputError as error:
        said = str(error)
    assert re.search(message, said)


def test_a_test_cluster_refuses_an_instance_of_a_plugin():
    with pytest.raises(TypeError, match="not as a Mine object"):
        Cluster().schedule(Mine())
