"""A run that is only a means to an answer logs nothing."""

from fumarole.offline.scenario import load_scenario
from tests.lint.helpers import config, entry


def test_a_policy_that_logs_nothing_is_not_copied():
    scenario = load_scenario((), config(["gang"]))

    assert scenario.policy.silenced() is scenario.policy is scenario.silenced().policy


def test_a_silenced_plugin_writes_no_line(capsys):
    policy = load_scenario((), config(["gang", entry("binpack", logLevel=4)])).policy

    policy.silenced().plugins[1].log.info("hushed")
    policy.plugins[1].log.info("aloud")

    written = "".join(capsys.readouterr())
    assert ("hushed" in written, "aloud" in written) == (False, True)
