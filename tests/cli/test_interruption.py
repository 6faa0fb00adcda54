"""Ctrl-C has a status of its own, so that a script does not take it for a finding."""

import json

import pytest
from click.testing import CliRunner

from fumarole.cli import main
from tests.lint.helpers import config

PLUGIN = """
from fumarole import hookimpl

class Interrupted:
    def __init__(self):
        raise KeyboardInterrupt

    @hookimpl
    def job_valid(self): ...
"""


@pytest.mark.parametrize(
    "command",
    [
        "check",
        "schedule",
        "explain a",
        "forecast",
        "compare -c preset:helm",
        "plan room a",
        "plan drain n1",
        "plan nodes --like n1 --goal wait.max<=0 --generate jobs=3",
        "simulate --generate jobs=3",
    ],
)
def test_ctrl_c_ends_a_command_with_status_130(cluster, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cluster.node("n1")
    cluster.job("a", cpu=1, estimate="1h")
    (tmp_path / "interrupted.py").write_text(PLUGIN)
    (tmp_path / "tiers.yaml").write_text(config(["interrupted"]))
    inputs = ["-f", "-", "-c", "tiers.yaml", "--plugin", "interrupted.py"]

    done = CliRunner().invoke(main, [*command.split(), *inputs], json.dumps(cluster.manifests))

    assert (done.exit_code, done.stdout, done.stderr.split()[-1]) == (130, "", "Aborted!")
