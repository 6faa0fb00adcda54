import json

import pytest
import yaml
from click.testing import CliRunner

from fumarole.cli import main

HOSTILE = "[bold red]x[/]\x1b[2J"


@pytest.fixture
def explain(cluster, tmp_path):
    def run(*arguments):
        (tmp_path / "cluster.yaml").write_text(yaml.safe_dump_all(cluster.manifests))
        return CliRunner().invoke(main, ["explain", *arguments, "-f", str(tmp_path / "cluster.yaml")])

    return run


def test_json_and_yaml_hold_the_same_data(cluster, explain):
    cluster.node("n1", cpu=1)
    cluster.job("a", pods=2, cpu=1)

    data = json.loads(explain("a", "-o", "json").stdout)

    assert data == yaml.safe_load(explain("a", "-o", "yaml").stdout)
    change = data["remedies"][0]["changes"][0]
    assert {"target", "name", "field", "value", "text"} <= change.keys()
    assert data["search"]["complete"] is True


def test_an_unknown_name_is_bad_input(cluster, explain):
    cluster.job("train", cpu=1)

    done = explain("trian")

    assert (done.exit_code, done.stdout) == (2, "")
    assert "Did you mean 'train'?" in done.stderr


@pytest.mark.parametrize("name", ["a-0", "a", "default"])
def test_markup_and_escapes_stay_text(cluster, explain, name):
    cluster.node(f"n{HOSTILE}", taints=[f"k={HOSTILE}:NoSchedule"])
    cluster.job("a", cpu=1)

    shown = explain(name).stdout

    assert "\x1b" not in shown
    assert "x[/]\\x1b[2J" in shown


@pytest.mark.parametrize("name", ["small-0", "large", "default"])
def test_the_output_stays_short_on_a_large_cluster(cluster, explain, name):
    for number in range(120):
        cluster.node(f"n{number}", cpu=2 + number / 100)
    for number in range(40):
        cluster.job(f"waits{number}", cpu=4)
    cluster.job("small", cpu=1)
    cluster.job("large", cpu=4)

    assert 5 < len(explain(name, "--replays", "4").stdout.splitlines()) < 40


def test_all_lists_every_node(cluster, explain):
    names = cluster.nodes(12)
    cluster.job("a", cpu=1)

    assert "and 7 more nodes; --all lists them" in explain("a-0").stdout
    assert set(names) <= set(explain("a-0", "--all").stdout.split())
