import json
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

EXAMPLES = Path(__file__).parents[2] / "docs/examples"
POD = "apiVersion: v1\nkind: Pod\nmetadata: {name: p}\nspec:\n  schedulerName: volcano\n  containers:\n  - name: c\n"


def fumarole(*arguments, stdin=None):
    command = [sys.executable, "-m", "fumarole", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, input=stdin)


def test_json_has_the_fixed_keys_and_yaml_says_the_same():
    data, as_yaml = (fumarole("schedule", "-f", EXAMPLES / "gpus", "-o", output).stdout for output in ("json", "yaml"))
    data = json.loads(data)
    assert data["bindings"][0] == {
        "pod": "default/notebooks-worker-0",
        "node": "n1",
        "job": "default/notebooks",
        "queue": "prod",
        "cycle": 2,
    }
    assert data["pending"][0]["reason"] == "0/2 nodes fit: 2 lack nvidia.com/gpu (asks 8, most free 6)"
    assert data["queues"][1]["deserved"] == {"cpu": "8", "memory": "32Gi", "nvidia.com/gpu": "4", "pods": "4"}
    assert data.pop("seconds").keys() == {"load", "schedule"}
    assert yaml.safe_load(as_yaml).items() > data.items()


@pytest.mark.parametrize(("flags", "status"), [([], 0), (["--fail-on-pending"], 1)])
def test_pending_pods_are_a_result_unless_asked_otherwise(flags, status):
    assert fumarole("schedule", "-f", EXAMPLES / "gpus", *flags).returncode == status


def test_manifests_can_come_from_stdin_and_nodes_can_be_made_up():
    done = fumarole("schedule", "-f", "-", "--nodes", "1:cpu=1", stdin=POD)
    assert (done.stdout.splitlines()[0], done.stderr) == ("1 pod bound in 3 cycles", "")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "bad.yaml: "),
        ("a: [1,\nb: }", "bad.yaml:2: "),
        (POD + "    resources: {requests: {memory: 4GB}}\n", "bad.yaml:8: "),
    ],
)
def test_bad_input_exits_with_2_and_names_the_place(tmp_path, content, message):
    if content:
        (tmp_path / "bad.yaml").write_text(content)
    done = fumarole("schedule", "-f", tmp_path / "bad.yaml")
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith(f"error: {tmp_path}/{message}")


def test_a_plugin_that_fails_exits_with_3_and_shows_its_own_frames_only(tmp_path):
    plugin = tmp_path / "avoid_spot.py"
    plugin.write_text((EXAMPLES / "avoid-spot/avoid_spot.py").read_text().replace("len(job.tasks)", "job.nope"))
    other = POD.replace("name: p", "name: q")
    done = fumarole("schedule", "-f", EXAMPLES / "avoid-spot", "-f", "-", "--plugin", plugin, stdin=other)
    assert done.returncode == 3
    assert done.stderr.startswith("error: plugin avoid_spot, job_order_fn: raised for job default/")
    assert (done.stderr.count("File "), done.stderr.count(str(plugin))) == (1, 1)


def test_a_misspelt_command_gets_the_nearest_one():
    done = fumarole("shedule")
    assert done.returncode == 2
    assert "Did you mean 'schedule'?" in done.stderr
