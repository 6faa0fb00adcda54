"""docs/volcano.md says truly which of Volcano's plugins and actions are here."""

import re
from importlib import metadata
from pathlib import Path

import pytest

import fumarole
from fumarole.engine.loading.absent import VOLCANO_ONLY

PAGE = Path(__file__).parents[2] / "docs/volcano.md"
ROWS = re.findall(r"^\| \[?([\w-]+)\S* \| (plugin|action) \| (yes|no) \|", PAGE.read_text(), re.M)


def listed(role, answer):
    return {name for name, *rest in ROWS if rest == [role, answer]}


@pytest.mark.parametrize("role", ["plugin", "action"])
def test_the_table_lists_all_that_is_shipped_and_all_that_is_not(role):
    assert listed(role, "yes") == metadata.distribution("fumarole").entry_points.select(group=f"fumarole.{role}s").names
    assert listed(role, "no") == set(VOLCANO_ONLY[role])


@pytest.mark.parametrize("name", sorted(listed("plugin", "no")))
def test_a_missing_plugin_is_named_as_volcanos_and_can_be_skipped(name):
    config = {"actions": "allocate", "tiers": [{"plugins": [{"name": name}]}]}
    with pytest.raises(fumarole.InputError, match=f"{name} is Volcano's, and is not provided here.* --skip-unknown"):
        fumarole.schedule((), config)
    (warning,) = fumarole.schedule((), config, skip_unknown_plugins=True).warnings
    assert "it is skipped, so its policy does not apply" in warning


@pytest.mark.parametrize("name", sorted(listed("action", "no")))
def test_a_missing_action_is_named_as_volcanos_and_must_be_removed(name):
    with pytest.raises(fumarole.InputError, match=f"{name} is Volcano's, and is not provided here.* Remove it from"):
        fumarole.schedule((), {"actions": f"allocate, {name}", "tiers": []}, skip_unknown_plugins=True)
