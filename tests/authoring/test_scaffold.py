import json
import tomllib

import pytest
from click.testing import CliRunner

import fumarole
from fumarole.authoring.scaffold import new, requirement
from fumarole.cli import main


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("my-policy", "fumarole_my_policy:MyPolicy"),
        ("GPU_2", "fumarole_gpu_2:GPU2"),
        ("fumarole-racks", "fumarole_racks:Racks"),
        ("arguments", "fumarole_arguments:ArgumentsPlugin"),
        ("true", "fumarole_true:TruePlugin"),
    ],
)
def test_any_fair_name_gives_a_plugin_that_decides(tmp_path, name, target):
    pack = tmp_path / "packs" / name
    new(pack)
    assert tomllib.loads((pack / "pyproject.toml").read_text())["project"]["entry-points"] == {
        "fumarole.plugins": {name: target}
    }
    plugins = {name: pack / target.partition(":")[0] / "__init__.py"}
    result = fumarole.schedule(pack / "example/cluster.yaml", pack / "example/tiers.yaml", plugins=plugins, strict=True)
    assert result.placements == {"default/api": "steady"}
    assert fumarole.schedule(pack / "example/cluster.yaml").placements == {"default/api": "cheap"}


@pytest.mark.parametrize(
    ("name", "problem"),
    [
        ("two words", "cannot name a plugin"),
        ("9lives", "Start with a letter"),
        ("a" * 64, "at most 63"),
        ("binpack", "fumarole already has a plugin binpack"),
        ("shared", "a package fumarole_shared is already installed"),
    ],
)
def test_a_name_that_could_not_work_is_refused(tmp_path, name, problem):
    result = CliRunner().invoke(main, ["new", name])
    assert (result.exit_code, list(tmp_path.iterdir())) == (2, [])
    assert problem in result.stderr


@pytest.mark.parametrize(("path", "problem"), [("mine/README.md", "is not empty"), ("mine", "cannot write here")])
def test_nothing_is_overwritten(tmp_path, path, problem):
    (tmp_path / path).parent.mkdir(exist_ok=True)
    (tmp_path / path).write_text("precious")
    result = CliRunner().invoke(main, ["new", "mine"])
    assert (result.exit_code, (tmp_path / path).read_text()) == (2, "precious")
    assert problem in result.stderr


def test_a_fresh_repository_counts_as_empty(tmp_path):
    (tmp_path / "mine/.git").mkdir(parents=True)
    assert "fumarole_mine/__init__.py" in CliRunner().invoke(main, ["new", "mine"]).stdout


@pytest.mark.parametrize(
    ("origin", "expected"),
    [
        (None, "fumarole"),
        ({"url": "file:///src/fumarole", "dir_info": {"editable": True}}, "fumarole @ file:///src/fumarole"),
        (
            {"url": "https://example.com/f.git", "vcs_info": {"vcs": "git", "commit_id": "abc"}, "subdirectory": "f"},
            "fumarole @ git+https://example.com/f.git@abc#subdirectory=f",
        ),
    ],
)
def test_tox_takes_fumarole_from_where_this_copy_came_from(origin, expected):
    assert requirement(origin and json.dumps(origin)) == expected
