import re
import sys
from pathlib import Path

import pytest

from tests.manifests.builders import manifest, names, pod, refusal, snapshot, template

MANUAL = (Path(__file__).parents[2] / "docs" / "inputs.md").read_text(encoding="utf-8")
SWEEP = manifest("example.com/v1", "Sweep", "lr", trials=2, template=template({"cpu": 1}, schedulerName="volcano"))


@pytest.fixture
def install(tmp_path, monkeypatch):
    def install(code, module="fumarole_sweep"):
        (tmp_path / f"{module}.py").write_text(code)
        info = tmp_path / f"{module}-1.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Name: {module}\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[fumarole.workloads]\nSweep.example.com = {module}:read_sweep\n")
        monkeypatch.syspath_prepend(tmp_path)

    yield install
    sys.modules.pop("fumarole_sweep", None)


def test_the_manuals_reader_adds_a_kind(install):
    install(re.search(r"```python\n(.*?)```", MANUAL, re.DOTALL)[1])
    result = snapshot(SWEEP)
    assert (names(result.pods), result.groups[0].key, result.groups[0].min_member) == (
        ["lr-0", "lr-1"],
        "default/lr",
        2,
    )
    bad = "apiVersion: example.com/v1\nkind: Sweep\nmetadata: {name: lr}\nspec:\n  trials: many"
    assert str(refusal(bad)) == "in.yaml:5: Sweep lr: spec.trials: expected a whole number, not 'many'"


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("import not_installed", "ModuleNotFoundError"),
        ("def read_sweep(sweep): raise KeyError('trials')", "KeyError: 'trials'"),
        ("def read_sweep(sweep): yield {}", "not a Gang"),
    ],
)
def test_a_broken_reader_is_named_and_breaks_only_its_own_kind(install, code, words):
    install(code)
    assert names(snapshot(pod(), manifest("apps/v1", "Deployment", "idle", replicas=0)).pods) == ["p"]
    message = refusal(SWEEP).message
    assert message.startswith("Sweep lr: the reader fumarole_sweep:read_sweep failed")
    assert words in message


def test_two_readers_of_one_kind_are_refused(install):
    install("")
    install("", "fumarole_rival")
    assert re.search(r"both fumarole_\w+:read_sweep and fumarole_\w+:read_sweep", refusal(SWEEP).message)
