"""Whatever goes wrong with the output, nothing is lost, and users' text stays text."""

import json
import os
import resource
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from fumarole.cli import main
from fumarole.testing import Cluster
from tests.lint.helpers import config

SCHEDULE = ("schedule", "-f", "inputs/cluster.json")
COMPARE = ("compare", "-f", "inputs", "-c", "preset:helm", "-c", "tiers.yaml")
SIMULATE = ("simulate", "--nodes", "1:cpu=1", "--trace", "jobs.csv")


def save(cluster):
    Path("inputs/cluster.json").write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": cluster.manifests}))


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("inputs").mkdir()
    cluster = Cluster()
    cluster.node("n")
    cluster.job("naïve", cpu=1)
    save(cluster)
    Path("tiers.yaml").write_text(config(["gang"]))
    Path("jobs.csv").write_text("name,submit,duration,cpu\na,0,1,1\n")


def run(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def spawn(*arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    return subprocess.run([sys.executable, "-m", "fumarole", *arguments], text=True, check=False, **options)


@pytest.mark.parametrize(
    ("command", "report"),
    [
        (SCHEDULE, "inputs/../inputs/cluster.json"),
        (SCHEDULE, "soft.html"),
        (SCHEDULE, "hard.html"),
        ((*SCHEDULE, "--plugin", "jobs.csv"), "jobs.csv"),
        ((*SCHEDULE, "--kubeconfig", "tiers.yaml"), "tiers.yaml"),
        (COMPARE, "tiers.yaml"),
        (COMPARE, "inputs/cluster.json"),
        (SIMULATE, "jobs.csv"),
        ((*SIMULATE, "--apply", "tiers.yaml@1h"), "tiers.yaml"),
    ],
)
def test_a_report_never_replaces_an_input(command, report):
    Path("soft.html").symlink_to("inputs/cluster.json")
    Path("hard.html").hardlink_to("inputs/cluster.json")
    before = Path(report).read_bytes()
    done = run(*command, "--report", report)

    assert (done.exit_code, done.stdout, Path(report).read_bytes()) == (2, "", before)
    assert f"error: {report}: the report would replace this file, which is an input" in done.stderr


def test_nor_the_file_that_is_standard_input():
    with Path("inputs/cluster.json").open() as file:
        done = spawn("schedule", "-f", "-", "--report", "inputs/cluster.json", stdin=file)
    assert (done.returncode, "is an input (-f)" in done.stderr) == (2, True)


@pytest.mark.parametrize("command", [SCHEDULE, COMPARE, SIMULATE])
def test_a_report_replaces_an_older_one_behind_its_link_and_says_what_was_run(command):
    old = Path("inputs/report.html")
    old.write_text("old")
    old.chmod(0o640)
    Path("latest.html").symlink_to(old)

    assert run(*command, "--all", "--report", "latest.html").exit_code == 0
    assert f"<pre>fumarole {' '.join(command)} --all --report latest.html</pre>" in old.read_text(encoding="utf-8")
    assert (old.stat().st_mode & 0o777, Path("latest.html").is_symlink()) == (0o640, True)


def test_a_write_that_fails_leaves_the_old_report():
    Path("inputs/report.html").write_text("old")

    def allow_small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    done = spawn(*SCHEDULE, "--report", "inputs/report.html", preexec_fn=allow_small_files, env=environment)

    assert done.returncode == 2
    assert done.stderr == "error: inputs/report.html: the report cannot be written: File too large\n"
    assert sorted(path.name for path in Path("inputs").iterdir()) == ["cluster.json", "report.html"]
    assert Path("inputs/report.html").read_text() == "old"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("command", [SCHEDULE, ("--version",)])
def test_a_full_disk_is_one_line_and_status_2(command):
    with Path("/dev/full").open("w") as full:
        done = spawn(*command, stdout=full)
    assert (done.returncode, done.stderr) == (2, "error: the output cannot be written: No space left on device\n")


@pytest.mark.parametrize("command", [SCHEDULE, (*COMPARE, "-o", "json"), (*SIMULATE, "-f", "odd.yaml")])
def test_a_closed_pipe_costs_neither_the_report_nor_the_status(command):
    Path("odd.yaml").write_text("this: deserves a warning")
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "w") as pipe:
        done = spawn(*command, "--report", "page.html", stdout=pipe, stderr=pipe)
    assert (done.returncode, Path("page.html").exists()) == (0, True)


@pytest.mark.parametrize("command", [("schedule", "-f", "-"), ("simulate", "--nodes", "1:cpu=1", "--trace", "-")])
def test_a_stdin_that_cannot_be_read_is_one_line_and_status_2(command):
    closed = spawn(*command, preexec_fn=lambda: os.close(0))
    with Path(os.devnull).open("w") as for_writing:
        unreadable = spawn(*command, stdin=for_writing)
    assert (closed.returncode, closed.stderr) == (2, "error: <stdin>: it is closed\n")
    assert (unreadable.returncode, unreadable.stderr) == (2, "error: <stdin>: Bad file descriptor\n")


@pytest.mark.parametrize("command", [SCHEDULE, SIMULATE])
def test_a_closed_stderr_costs_only_the_messages(command):
    Path("odd.yaml").write_text("this: deserves a warning")
    done = spawn(*command, "-f", "odd.yaml", "-o", "json", preexec_fn=lambda: os.close(2))
    assert (done.returncode, len(json.loads(done.stdout)["warnings"])) == (0, 1)


@pytest.mark.parametrize("option", ["--plugin", "--report"])
def test_a_path_that_cannot_be_looked_at_is_one_line_and_status_2(option):
    done = run(*SIMULATE, option, f"{'x' * 300}/file.py")
    assert (done.exit_code, done.stderr.count("\n"), done.stderr.endswith(": File name too long\n")) == (2, 1, True)


@pytest.mark.parametrize(
    ("command", "warning"),
    [
        (
            (*SCHEDULE, "-c", "tiers.yaml", "-c", "preset:helm"),
            "only the last -c counts here, so tiers.yaml is not read",
        ),
        ((*SIMULATE, "--trace", "./jobs.csv"), "only the last --trace counts here, so jobs.csv is not read"),
        (("schedule", "-f", ""), "-f is empty, which stands for the current folder"),
        ((*SIMULATE, "-c", ""), "-c is empty, which stands for the current folder"),
    ],
)
def test_no_input_is_dropped_or_guessed_without_a_word(command, warning):
    done = run(*command)
    assert (done.exit_code, done.stderr.splitlines()[0]) == (0, f"warning: {warning}")


def test_a_terminal_that_lacks_a_letter_gets_its_escape():
    done = CliRunner(charset="cp1251").invoke(main, SCHEDULE, catch_exceptions=False)
    assert r"default/na\xefve" in done.stdout


@pytest.mark.parametrize("newline", ["\n", "\u2028"])
@pytest.mark.parametrize("command", [SCHEDULE, COMPARE, ("check", "-f", "inputs"), ("explain", "a", "-f", "inputs")])
def test_a_newline_in_a_value_starts_no_line(command, newline):
    forged = f"x{newline}error: forged"
    cluster = Cluster()
    cluster.node(forged)
    cluster.job("a", cpu=1, spec={"nodeSelector": {"pool": forged}})
    cluster.job(forged, cpu=1, queue=forged)
    save(cluster)
    printed = run(*command).output

    assert f"x{ascii(newline)[1:-1]}error:" in printed
    assert f"x{newline}" not in printed


def test_half_a_surrogate_pair_is_written_in_every_format():
    cluster = Cluster()
    cluster.node("n\ud800")
    save(cluster)

    assert yaml.safe_load(run(*SCHEDULE, "-o", "yaml").stdout)["nodes"][0]["node"] == r"n\ud800"
    assert json.loads(run(*SCHEDULE, "-o", "json").stdout)["nodes"][0]["node"] == "n\ud800"
    assert r"n\ud800" in run(*SCHEDULE).stdout


@pytest.mark.parametrize(
    ("node", "outage"),
    [
        ({"spec": {"unschedulable": True}}, "cordoned"),
        ({"taints": ["node.kubernetes.io/not-ready:NoSchedule"]}, "NotReady"),
        ({"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}}, "NotReady"),
        (
            {"spec": {"unschedulable": True}, "status": {"conditions": [{"type": "Ready", "status": False}]}},
            "cordoned, NotReady",
        ),
    ],
)
def test_a_node_out_of_service_is_marked_and_its_gpus_are_not_free(node, outage):
    cluster = Cluster()
    cluster.node("out", gpu=8, **node)
    cluster.node("well", gpu=8, status={"conditions": [{"type": "Ready", "status": "True"}]})
    save(cluster)

    assert f"out ({outage})" in run(*SCHEDULE).stdout
    assert f"1 {outage}: out" in run(*SCHEDULE, "--nodes", "20:like=out").stdout
    assert [one.get("outage") for one in json.loads(run(*SCHEDULE, "-o", "json").stdout)["nodes"]] == [outage, None]
    assert [side["free_gpu_nodes"] for side in json.loads(run(*COMPARE, "-o", "json").stdout)["configs"]] == [1, 1]
