"""An explanation in a terminal."""

import re

from rich.console import Console

import fumarole
from fumarole.engine.placement.survey import Survey
from fumarole.report.terminal.explain import explain_tables
from tests.explanation.asking import ask, printed
from tests.explanation.scenes import GPU


def test_a_remedy_that_evicts_many_is_told_in_a_few_lines(cluster):
    cluster.node("n1", cpu=100)
    cluster.job("old", cpu=1, pods=100, min_available=0, on="n1")
    cluster.job("a", cpu=100, priority=1)

    found = ask(cluster, "a")

    assert max(len(remedy.evicts) for remedy in found.remedies) == 100
    assert "and 97 more" in printed(found)
    assert printed(found).count("default/old-") + repr(found.remedies).count("default/old-") < 30


def test_on_a_narrow_screen_columns_move_closer_before_a_name_is_broken(pools):
    screen = Console(width=76, record=True)

    screen.print(*explain_tables(fumarole.explain("queue/default", pools)))

    assert re.search(rf"Resource +allocated deserved requested +cap.*\n(.*\n)+ +{GPU} ", screen.export_text())


def test_nodes_that_lack_the_same_share_a_row_however_the_engine_words_it(cluster, monkeypatch):
    monkeypatch.setattr(Survey, "lack", lambda self, node: f"only {node.future_idle} is left")
    cluster.nodes(3, cpu=8, memory="8Gi")
    cluster.job("five", cpu=5, on="node-1")
    cluster.job("six", cpu=6, on="node-2")
    cluster.job("cache", memory="8Gi", on="node-3")
    cluster.job("a", cpu=4, memory="1Gi")

    found = ask(cluster, "a", replays=0)

    assert re.search(r"node-1 and node-2 +lacks cpu \(asks 4\)\s+node-3 +only ", printed(found))
    assert printed(found, everything=True).count(" is left") == 3
