import numpy as np
import pytest

from fumarole import NoRoom, PluginError, cached, hookimpl
from tests.engine.acting import answering, scheduler_for

EVICTING = {"actions": "allocate, preempt"}


def test_a_score_that_reads_resources_may_divide_by_what_is_free(cluster):
    class Tightest:
        @hookimpl
        @cached(by=lambda task: task.request["cpu"], reads="resources")
        def batch_node_order_fn(self, shape, nodes):
            return [shape / node.idle["cpu"] for node in nodes]

    for size in range(4, 12):
        cluster.node(f"n{size}", cpu=size)
    cluster.job("full", cpu=4, on="n4")
    cluster.job("job", cpu=1)
    assert cluster.schedule(Tightest, tiers=[["gang"]]).nodes_of("job") == ["n5"]


def test_equal_nodes_go_by_name_not_by_input_order(cluster):
    for name in "cab":
        cluster.node(name)
    cluster.job("job", cpu=1)
    assert cluster.schedule().nodes_of("job") == ["a"]


def test_room_now_beats_a_better_score_later(cluster):
    class LikesBusy:
        @hookimpl
        def node_order_fn(self, node):
            return 1000 * (node.name == "busy")

    cluster.node("busy", cpu=2)
    cluster.node("free", cpu=2)
    cluster.job("leaving", cpu=2, on="busy", terminating=True)
    cluster.job("new", pods=2, cpu=2, min_available=1)
    outcome = cluster.schedule(tiers=[["gang", LikesBusy]], cycles=1)
    assert (outcome.placements, outcome.pipelined) == ({"new-0": "free"}, {"new-1": "busy"})


def test_a_nominated_node_is_taken_even_if_another_has_room_now(cluster):
    cluster.nodes(2, cpu=2)
    cluster.job("leaving", cpu=2, on="node-2", terminating=True)
    cluster.job("new", cpu=2, status={"nominatedNodeName": "node-2"})
    assert cluster.schedule(tiers=[["gang"]], cycles=1).pipelined == {"new-0": "node-2"}


def test_best_node_fn_overrides_the_scores(cluster):
    class Last:
        @hookimpl
        def best_node_fn(self, nodes):
            return nodes[-1]

    cluster.nodes(3)
    cluster.job("a", cpu=1)
    assert cluster.schedule(Last).nodes_of("a") == ["node-3"]


@pytest.mark.parametrize(
    "refuse",
    [
        lambda nodes: {"it is spot": nodes.label("spot") == "true"},
        lambda nodes: ["it is spot" if node.labels.get("spot") else None for node in nodes],
        lambda nodes: (("unused", "it is spot"), np.where(nodes.label("spot") == "true", 1, -1)),
    ],
)
def test_a_batch_predicate_gives_masks_or_an_answer_or_a_number_for_each_node(cluster, refuse):
    class OffSpot:
        @hookimpl
        def batch_predicate_fn(self, nodes):
            return refuse(nodes)

    cluster.node("a", labels={"spot": "true"})
    cluster.node("b", cpu=1)
    cluster.job("job", pods=2, cpu=1, min_available=1)
    outcome = cluster.schedule(OffSpot)
    assert outcome.placements == {"job-0": "b"}
    outcome.assert_waits("job-1", because="1 refused by off-spot (it is spot)")


def test_numbered_reasons_stay_as_they_were_given_whatever_is_given_later(cluster):
    class Reusing:
        numbers = np.zeros(2, dtype=int)

        @hookimpl
        @cached(by=lambda task: int(task.request["cpu"]), reads="static")
        def batch_predicate_fn(self, shape):
            self.numbers[:] = (0, -1) if shape == 2 else (-1, 1)
            return (f"first, for {shape}", f"second, for {shape}"), self.numbers

    cluster.nodes(2, cpu=3)
    for name, cpu in {"a": 2, "b": 1, "c": 2, "d": 3}.items():
        cluster.job(name, cpu=cpu)
    cluster.job("e", cpu=1, pods=3)
    outcome = cluster.schedule(tiers=[["gang", Reusing]], cycles=1)
    outcome.assert_waits("c-0", because="(first, for 2)")
    outcome.assert_waits("e-2", because="(second, for 1)")


@pytest.mark.parametrize(("number", "evicted"), [(0, []), (1, ["low-0"]), (-1, ["low-0"]), (-2, ["low-0"])])
def test_a_numbered_reason_says_whether_evictions_could_help(cluster, number, evicted):
    class Numbering:
        @hookimpl
        def batch_predicate_fn(self, nodes):
            return (("never", NoRoom("full"), "never at all"), np.where(nodes.rows == 0, number, 0))

    cluster.nodes(2, cpu=1)
    cluster.job("low", cpu=1, priority=1, on="node-1")
    cluster.job("high", cpu=1, priority=9)
    assert list(cluster.schedule(tiers=[["priority", Numbering]], cycles=1, **EVICTING).evicted) == evicted


@pytest.mark.parametrize(
    ("hook", "answer", "order"),
    [
        ("job_valid", lambda self: None, "3421"),
        ("predicate_fn", lambda self, node: "no" if node.name == "node-3" else None, "421"),
        ("batch_predicate_fn", lambda self, nodes: {"no": nodes.rows == 2}, "421"),
        ("node_order_fn", lambda self, node: 2.5 * (node.name == "node-1"), "3142"),
        ("best_node_fn", lambda self, nodes, scores: nodes[int(scores.argmin())], "1243"),
    ],
)
def test_a_batch_score_may_be_for_the_whole_cluster(cluster, hook, answer, order):
    class Whole:
        @hookimpl
        def batch_node_order_fn(self):
            return np.array([1, 2, 4, 3, 9])

    cluster.nodes(5, cpu=1)
    cluster.job("filler", cpu=1, on="node-5")
    cluster.job("job", pods=4, cpu=1, min_available=1)
    other = type("Other", (), {hook: hookimpl(answer)})
    placements = cluster.schedule(tiers=[["gang", Whole, other]]).placements
    assert "".join(placements[pod][-1] for pod in sorted(placements) if pod != "filler-0") == order


@pytest.mark.parametrize("is_first", [True, False])
@pytest.mark.parametrize(
    ("hook", "answer", "nodes"),
    [
        ("job_valid", lambda self: None, "134"),
        ("predicate_fn", lambda self, node: "no" if node.name == "node-3" else None, "14"),
        ("batch_predicate_fn", lambda self, nodes: {"no": nodes.rows == 2}, "14"),
        ("batch_predicate_fn", lambda self: {"no": np.arange(6) == 0}, "34"),
        ("node_order_fn", lambda self, node: float(node.row), "431"),
        ("node_order_fn", cached(lambda self, node: float(node.name[-1])), "431"),
        ("batch_node_order_fn", lambda self, nodes: nodes.rows == nodes.rows.max(), "431"),
        ("best_node_fn", lambda self, nodes: nodes[-1], "431"),
    ],
)
def test_a_batch_check_may_be_for_the_whole_cluster(cluster, hook, answer, nodes, is_first):
    class Whole:
        @hookimpl
        def batch_predicate_fn(self):
            return {"it is the second": np.arange(6) == 1, "it is the last": np.arange(6) == 5}

    cluster.nodes(6, cpu=1)
    cluster.job("filler", cpu=1, on="node-5")
    cluster.job("job", pods=4, cpu=1, min_available=1)
    other = type("Other", (), {hook: hookimpl(answer)})
    outcome = cluster.schedule(tiers=[["gang", *((Whole, other) if is_first else (other, Whole))]])
    assert "".join(node[-1] for pod, node in sorted(outcome.placements.items()) if pod != "filler-0") == nodes
    assert "it is the second" in outcome.waiting[f"job-{len(nodes)}"]


def test_a_cached_check_may_not_answer_for_the_whole_cluster(cluster):
    class Whole:
        @hookimpl
        @cached(by=lambda task: None, reads="resources")
        def batch_predicate_fn(self):
            return {"no": np.zeros(3, dtype=bool)}

    cluster.nodes(3, cpu=1)
    cluster.job("job", cpu=1)
    with pytest.raises(PluginError, match="one entry for each of the 1 nodes"):
        cluster.schedule(Whole)


def test_the_masks_of_one_answer_are_all_for_the_same_nodes(cluster):
    class Mixed:
        @hookimpl
        def batch_predicate_fn(self, nodes):
            return {"for all": np.zeros(3, dtype=bool), "for some": nodes.rows < 0}

    cluster.nodes(3, cpu=1)
    cluster.job("filler", cpu=1, on="node-1")
    cluster.job("job", cpu=1)
    with pytest.raises(PluginError, match="one entry for each of the 2 nodes"):
        cluster.schedule(Mixed)


def test_preempt_goes_by_a_score_for_the_whole_cluster(cluster):
    class Whole:
        @hookimpl
        def batch_node_order_fn(self):
            return np.array([9, 1, 3, 2])

    cluster.nodes(4, cpu=1)
    cluster.job("low", pods=3, cpu=1, priority=1, on=["node-2", "node-3", "node-4"])
    cluster.job("equal", cpu=1, priority=9, on="node-1")
    cluster.job("high", cpu=1, priority=9)
    other = type("Other", (), {"predicate_fn": hookimpl(lambda self, node: "no" if node.row == 0 else None)})
    assert cluster.schedule(tiers=[["priority", Whole, other]], cycles=1, **EVICTING).pipelined == {"high-0": "node-3"}


@pytest.mark.parametrize(
    ("plugins", "evicts"),
    [
        ([answering("Full", NoRoom("full"))], True),
        ([answering("Never", "never")], False),
        ([answering("Both", NoRoom("full"), "never")], False),
        ([answering("Full", NoRoom("full")), answering("Never", "never")], True),
    ],
    ids=["no room", "final", "final within one plugin", "the first plugin hides the second"],
)
def test_preempt_keeps_a_node_that_is_merely_full(cluster, plugins, evicts):
    cluster.node("n", cpu=1)
    cluster.job("low", cpu=1, priority=1, on="n")
    cluster.job("high", cpu=1, priority=9)
    assert cluster.schedule(tiers=[["priority", *plugins]], cycles=1, **EVICTING).evicted == ["low-0"] * evicts


@pytest.mark.parametrize("actions", ["allocate", "allocate, preempt"])
def test_domains_are_tried_in_turn_and_the_first_that_works_is_kept(cluster, actions):
    class OneRack:
        def __init__(self, session):
            self.racks = session.nodes.group_by("rack")

        @hookimpl
        def job_domains_fn(self):
            return self.racks.values()

    cluster.nodes(1, "a", cpu=1, labels={"rack": "a"})
    cluster.nodes(2, "b", cpu=1, labels={"rack": "b"})
    if "preempt" in actions:
        cluster.job("low", pods=3, cpu=1, priority=1, on=["a-1", "b-1", "b-2"])
    cluster.job("gang", pods=2, cpu=1, priority=9)
    outcome = cluster.schedule(tiers=[["priority", OneRack], ["gang"]], actions=actions)
    assert outcome.nodes_of("gang") == ["b-1", "b-2"]
    assert "low-0" not in outcome.evicted


def test_a_node_that_is_overdrawn_on_a_resource_that_no_node_lists_does_not_fit_a_request_of_zero(cluster):
    cluster.nodes(2)
    cluster.job("left-over", gpu=1, on="node-1")
    cluster.job("new", cpu=1, resources={"nvidia.com/gpu": 0})
    assert cluster.schedule(tiers=[["gang"]]).placements == {"new-0": "node-2"}


@pytest.mark.parametrize(
    ("cause", "resources", "suits"),
    [("constraint", ["cards"], False), ("constraint", [], True), ("capacity", ["cards"], True)],
)
def test_no_room_bars_a_node_only_as_a_constraint_on_resources(cluster, cause, resources, suits):
    cluster.node("n")
    cluster.job("a", cpu=1)
    scheduler, state = scheduler_for(cluster, cards=answering("cards", NoRoom("no", cause=cause, resources=resources)))
    suiting, sieve = scheduler.open(state, 0).placer.suiting(state.tasks["default/a-0"], np.array([True]))
    assert (suiting.tolist(), sieve.hopeless.tolist()) == ([suits], [False])
