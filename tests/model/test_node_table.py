from random import Random

import numpy as np
import pytest

from fumarole import Ledger, Node, Resources
from fumarole.model import node_table
from fumarole.model.node_table import NodeTable
from fumarole.model.nodes import Examples


@pytest.mark.parametrize("kinds", [3, 30, 300])
def test_the_distinct_ledgers_follow_the_nodes(kinds, monkeypatch):
    monkeypatch.setattr(node_table, "_PLACES_THAT_PAY_FOR_A_SWAP", 3)
    monkeypatch.setattr(node_table, "_PLACES_THAT_PAY_FOR_A_ROW", 4)
    random, size = Random(kinds), Resources({"cpu": 1000})
    ledgers = [Ledger(size, Resources({"cpu": cores})) for cores in range(kinds)]
    table = NodeTable(Node(f"n{at}", size, {}) for at in range(20))
    for node in table.nodes:
        node.ledger = random.choice(ledgers)
    for _ in range(200):
        distinct = table.distinct()
        least = random.randrange(kinds)
        distinct.move_forward(wanted := distinct.columns("used")["cpu"][: distinct.size] >= 1000 * least)
        examples = Examples(distinct, slice(distinct.size))
        assert wanted.tolist() == [ledger.used["cpu"] >= least for ledger in examples]
        assert len(examples) == len({node.ledger for node in table.nodes})
        assert [list(examples)[place] for place in distinct.places] == [node.ledger for node in table.nodes]
        assert examples.used["cpu"].tolist() == [ledger.used["cpu"] for ledger in examples]
        for node in random.choices(table.nodes, k=random.choice([1, 2, 40])):
            node.ledger = random.choice(ledgers)
            table.changes.append(node.row)


def test_in_a_large_cluster_the_wanted_ledgers_come_to_stand_first():
    size = Resources({"cpu": 3000})
    table = NodeTable(Node(f"n{at}", size, {}) for at in range(2100))
    for node in table.nodes:
        node.ledger = Ledger(size, Resources({"cpu": node.row}))
    distinct = table.distinct()
    for _ in range(6):
        distinct.move_forward(wanted := distinct.columns("used")["cpu"] % 200_000 > 0)
    assert np.flatnonzero(~wanted).tolist() == list(range(2089, 2100))
