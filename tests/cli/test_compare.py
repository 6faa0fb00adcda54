import json
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from fumarole.cli import main
from fumarole.testing import Cluster
from tests.lint.helpers import config

BOTH = ("-c", "spread.yaml", "-c", "pack.yaml")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("spread.yaml").write_text(config(["predicates", "nodeorder"]))
    Path("pack.yaml").write_text(config(["predicates", "binpack"]))


def run(*arguments, name="job", **options):
    cluster = Cluster()
    cluster.nodes(2, cpu=32)
    for number in range(30):
        cluster.job(f"{name}-{number}", cpu=1, memory="1Gi")
    manifests = json.dumps(cluster.manifests)
    return CliRunner().invoke(main, [*arguments, "-f", "-"], manifests, catch_exceptions=False, **options)


def test_json_and_yaml_hold_the_same():
    data = json.loads(run("compare", *BOTH, "-o", "json").stdout)

    assert data == yaml.safe_load(run("compare", *BOTH, "-o", "yaml").stdout)
    assert {totals["config"]: totals["nodes_in_use"] for totals in data["configs"]} == {
        "spread.yaml": 2,
        "pack.yaml": 1,
    }
    assert data["pods"][0]["fates"] == [{"state": "runs", "node": "node-2"}, {"state": "runs", "node": "node-1"}]


def test_the_table_is_cut_short_unless_all_is_asked_for():
    short, long = run("compare", *BOTH).stdout, run("compare", *BOTH, "--all").stdout

    assert short.startswith("From spread.yaml to pack.yaml: 15 pods move\n")
    assert (short.count("default/job-"), long.count("default/job-")) == (12, 15)
    assert "and 3 more jobs" in short
    assert "GPU" not in short


def test_markup_and_escapes_in_a_name_stay_text():
    printed = run("compare", *BOTH, name="[red]\x1b[2J", color=True).stdout

    assert "[red]\\x1b[2J" in printed
    assert "\x1b[2J" not in printed


def test_one_configuration_is_bad_usage():
    assert run("compare", "-c", "pack.yaml").exit_code == 2


@pytest.mark.parametrize("command", [("compare", *BOTH), ("schedule", "-c", "pack.yaml")])
def test_a_report_is_written_beside_the_output(command):
    assert json.loads(run(*command, "-o", "json", "--report", "page.html").stdout)["queues"]
    assert "pack.yaml" in Path("page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("command", [("compare", *BOTH), ("schedule",)])
def test_a_report_that_cannot_be_written_loses_no_result(command):
    failed = run(*command, "--report", "absent/page.html")

    assert failed.exit_code == 2
    assert failed.stderr == "error: absent/page.html: the report cannot be written: No such file or directory\n"
    assert "default/job-" in failed.stdout
