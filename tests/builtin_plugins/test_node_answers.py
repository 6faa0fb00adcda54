from fumarole import Nodes
from fumarole.engine.working_copy import WorkingCopy
from fumarole.offline.scenario import load_scenario
from fumarole_shared.node_answers import NodeAnswers


def test_answers_stay_current_while_the_list_of_forgotten_nodes_stays_short(cluster):
    cluster.nodes(3)
    table = WorkingCopy(load_scenario(cluster.manifests, None).snapshot).table
    nodes, full = Nodes(table, table.all_rows), [0]
    answers = NodeAnswers(range(3), lambda shape, row: "full" if row in full else None)
    for turn in range(200):
        assert answers.problems("pod", nodes)["full"].nonzero()[0].tolist() == full
        answers.forget([full.pop(), turn % 3])
        full.append(turn % 3)
        assert len(answers._forgotten) < 100
