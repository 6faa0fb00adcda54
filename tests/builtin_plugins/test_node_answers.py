from fumarole import Nodes
from fumarole.engine.working_copy import WorkingCopy
from fumarole.offline.scenario import load_scenario
from fumarole_shared.alike import Alike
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


def test_only_the_first_of_any_number_of_shapes_is_asked_about_each_of_the_alike_nodes(cluster):
    cluster.nodes(20)
    table = WorkingCopy(load_scenario(cluster.manifests, None).snapshot).table
    nodes, asked, alike = Nodes(table, table.all_rows), [], Alike(20, lambda row: row % 2)
    answers = NodeAnswers(range(20), lambda shape, row: asked.append(shape) or row % 2 or None)
    for shape in range(1500):
        assert answers.problems(shape, nodes, lambda shape: alike)[1].tolist() == [False, True] * 10
    assert len(asked) == 20 + 2 * 1499
    assert len(answers._answers) < 1100
