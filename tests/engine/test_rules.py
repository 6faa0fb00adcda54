"""How plugins' answers combine. In the examples, a list is a tier."""

from collections import defaultdict

import pytest

from fumarole import PERMIT
from fumarole.config.schema import FLAGS
from fumarole.engine import rules
from fumarole.engine.hooks import Hook
from fumarole.engine.tiers import Tiers
from fumarole.hookspecs import NODE_HOOKS, WIRING


def hooks(*tiers, asked=None):
    def hook(tier, position, answer):
        def call(*_):
            if asked is not None:
                asked.append(answer)
            return answer

        return Hook(f"plugin-{tier}-{position}", tier, "hook", "hook", call, None)

    return [hook(t, p, answer) for t, answers in enumerate(tiers) for p, answer in enumerate(answers)]


def test_the_first_reason_wins_whatever_its_tier():
    refusal = rules.first_reason(hooks([None], [None, "first"], ["second"]), "job")
    assert (refusal.plugin, refusal.reason) == ("plugin-1-1", "first")
    assert rules.first_reason(hooks([None], [None]), "job") is None


@pytest.mark.parametrize(
    ("tiers", "reason"),
    [
        ([], None),
        ([[None], [None]], None),
        ([[None], ["no"]], "no"),
        ([[PERMIT], ["no"]], None),
        ([[PERMIT, None], ["no"]], None),
        ([[PERMIT, "no"]], "no"),
        ([["no", PERMIT]], "no"),
    ],
)
def test_a_permit_ends_the_vote_with_its_tier_and_a_rejection_at_once(tiers, reason):
    refusal = rules.vote(hooks(*tiers), "job")
    assert (refusal and refusal.reason) == reason


def test_plugins_after_a_rejection_are_not_asked():
    asked = []
    rules.vote(hooks(["no", PERMIT], asked=asked), "job")
    assert asked == ["no"]


@pytest.mark.parametrize(
    ("tiers", "starving"),
    [([], False), ([[True, True]], True), ([[True, False]], False), ([[], [True], [False]], True)],
)
def test_starving_takes_all_of_the_first_tier_that_answers(tiers, starving):
    assert rules.all_of_first_tier(hooks(*tiers), "job") is starving


@pytest.mark.parametrize(
    ("tiers", "victims"),
    [
        ([["ab", "bc"], [""]], "b"),
        ([["ba", "abc"]], "ba"),
        ([["a", None]], "a"),
        ([["a"], ["c"]], "a"),
        ([[None], ["c"]], "c"),
        ([["a", "", "b"], ["c"]], "c"),
        ([["a", "b", "c"]], "c"),
        ([["a", "b"], ["d"]], "d"),
        ([["a", ""]], ""),
        ([], ""),
    ],
)
def test_victims_are_intersected_in_a_tier_and_an_empty_list_is_no_veto(tiers, victims):
    lists = [[None if names is None else list(names) for names in tier] for tier in tiers]
    assert rules.victims(hooks(*lists), "task", tuple("abcd"))[0] == list(victims)


def test_every_hook_but_those_for_many_nodes_is_asked_through_the_facade_by_its_rule():
    for_many_nodes = {*NODE_HOOKS, "best_node_fn"}
    asked = {name for name, wiring in WIRING.items() if wiring.rule != "all"} - for_many_nodes
    assert Tiers.__annotations__.keys() == asked
    assert all(getattr(Tiers(defaultdict(list)), name).__func__ is rules.RULES[WIRING[name].rule] for name in asked)


def test_every_flag_of_a_hook_is_one_that_volcano_has():
    assert {wiring.flag for wiring in WIRING.values() if wiring.flag} <= FLAGS.keys()
