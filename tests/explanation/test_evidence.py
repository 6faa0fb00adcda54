import pytest

from fumarole import PERMIT, hookimpl
from tests.explanation.asking import PLACING, PREEMPTING, RECLAIMING, ask


def outcomes(explanation):
    return {claim.action: claim.outcome for claim in explanation.claims}


def test_nodes_are_shown_as_they_stood_at_the_pods_turn(cluster):
    cluster.node("full", cpu=1)
    cluster.node("good", cpu=4)
    cluster.node("tainted", taints=["gpu=true:NoSchedule"])
    cluster.job("first", cpu=2)
    cluster.job("second", cpu=2)

    data = ask(cluster, "first-0", PLACING, ["predicates", "binpack"]).to_dict()

    assert (data["pod"], data["node"]) == ("default/first-0", "good")
    assert data["summary"] == "Pod default/first-0 goes to good, the only node that fits."
    assert data["nodes"] == [
        {"node": "full", "feasible": False, "reason": "lacks cpu (asks 2, free 1)"},
        {"node": "good", "feasible": True, "score": 50.0, "scores": {"binpack": 50.0}},
        {
            "node": "tainted",
            "feasible": False,
            "plugin": "predicates",
            "reason": "taint gpu=true:NoSchedule is not tolerated",
        },
    ]


def test_a_tie_is_called_a_tie(cluster):
    cluster.nodes(3)
    cluster.job("a", cpu=1)

    assert "the first by name of 3 nodes that score 0.00; Volcano picks" in ask(cluster, "a-0").summary


def test_a_pod_that_fits_is_told_which_sibling_does_not(cluster):
    cluster.node("n1", cpu=4)
    cluster.job("a", roles={"head": {"cpu": 1}, "worker": {"cpu": 4}})

    found = ask(cluster, "a-head-0", replays=0)

    assert "its sibling a-worker-0 finds no node: 1 lacks cpu (asks 4, most free 3)" in found.summary
    assert [node.feasible for node in found.nodes] == [True]
    assert (found.blocker.pod, found.blocker.nodes[0].reason) == ("default/a-worker-0", "lacks cpu (asks 4, free 3)")


def test_enqueue_votes_are_those_that_were_cast_and_no_plugin_is_asked_again(cluster):
    class Once:
        def __init__(self):
            self.asked = 0

        @hookimpl
        def job_enqueueable(self, job):
            self.asked += 1
            return f"asked {self.asked} times" if job.name == "a" else PERMIT

    cluster.node("n1")
    cluster.job("a", cpu=1)
    tiers = [{"name": "overcommit", "enableJobEnqueued": False}, "once"], ["proportion"]

    found = ask(cluster, "a", PLACING, *tiers, plugins={"once": Once}, replays=0)

    assert [(vote.plugin, vote.tier, vote.vote, vote.reason) for vote in found.admission] == [
        ("overcommit", 1, "off", None),
        ("once", 1, "reject", "asked 1 times"),
        ("proportion", 2, "not asked", None),
    ]


def test_a_claimant_is_told_who_went_for_it(cluster):
    cluster.node("n1", cpu=2)
    cluster.job("low", pods=2, min_available=1, cpu=1, on="n1")
    cluster.job("high", cpu=1, priority=9)

    bound, promised = ask(cluster, "high-0", PREEMPTING), ask(cluster, "high-0", PREEMPTING, cycles=1)

    assert bound.summary == "Pod default/high-0 goes to n1, for which preempt evicts default/low-0."
    assert (promised.state, promised.node) == ("pipelined", "n1")
    (ballot,) = bound.claims[0].ballots
    assert [(vote.plugin, len(vote.permits)) for vote in ballot.votes] == [("priority", 2), ("gang", 1)]


class TestWhyNothingWasEvicted:
    @pytest.fixture(autouse=True)
    def _full(self, cluster):
        cluster.node("n1", cpu=2)
        cluster.queue("other", reclaimable=False)
        cluster.job("low", pods=2, min_available=1, cpu=1, on="n1", queue="other")

    def test_the_action_is_not_configured(self, cluster):
        cluster.job("a", cpu=1)
        absent = ["preempt", "reclaim", "gangpreempt", "gangreclaim"]
        assert outcomes(ask(cluster, "a", replays=0)) == dict.fromkeys(absent, "not among the actions")

    def test_the_pods_are_in_another_queue(self, cluster):
        cluster.job("a", cpu=1, priority=9)
        assert "no other job of default is running" in outcomes(ask(cluster, "a", PREEMPTING, replays=0))["preempt"]

    def test_the_jobs_own_pods_are_not_taken_for_the_obstacle(self, cluster):
        cluster.node("n2", cpu=1)
        cluster.job("a", pods=2, min_available=1, cpu=1, on=["n2"])
        found = ask(cluster, "a", PREEMPTING, ["priority"], replays=0)
        assert "stopped by" not in found.summary
        assert "no other job of default is running" in outcomes(found)["preempt"]

    def test_their_queue_does_not_lend(self, cluster):
        cluster.job("a", cpu=1)
        assert "reclaimable is false on other" in outcomes(ask(cluster, "a", RECLAIMING, replays=0))["reclaim"]

    def test_the_job_has_its_minimum(self, cluster):
        cluster.node("n2", cpu=1)
        cluster.job("a", pods=2, min_available=1, cpu=1, priority=9, queue="other")
        found = ask(cluster, "a", PREEMPTING, replays=0)
        assert found.summary.startswith("Job default/a runs 1 of its 2 pods, and the rest wait")
        assert outcomes(found)["preempt"] == "gang does not find the job starving, with 1 running of a minimum of 1"

    def test_no_plugin_knows_starving(self, cluster):
        cluster.job("a", cpu=1, queue="other")
        found = ask(cluster, "a", PREEMPTING, ["conformance"], replays=0)
        assert outcomes(found)["preempt"] == "no plugin says which jobs are starving, so none is"

    def test_the_pod_may_not_evict(self, cluster):
        cluster.job("a", cpu=1, queue="other", priority=9, spec={"preemptionPolicy": "Never"})
        assert outcomes(ask(cluster, "a", PREEMPTING, replays=0))["preempt"] == "its preemptionPolicy is Never"

    @pytest.mark.parametrize("action", ["preempt", "gangpreempt"])
    @pytest.mark.parametrize("asked", ["a", "b", "c"])
    def test_the_victims_are_protected(self, cluster, action, asked):
        class Shield:
            @hookimpl
            def protected(self, task):
                return "it is saving a checkpoint"

        for name in "abc":
            cluster.job(name, cpu=1, queue="other", priority=9)
        plugins = ["priority", "gang", "shield"]
        found = ask(cluster, asked, f"allocate, {action}", plugins, plugins={"shield": Shield}, replays=0)
        assert found.summary.endswith(f" {action} is stopped by shield.")
        assert found.claims[0].protected["default/low-0"] == "shield: it is saving a checkpoint"


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ({"on": "n1"}, "was already running on n1, and stays"),
        ({"on": "n1", "terminating": True}, "was terminating, and is gone"),
        ({"on": "n1", "status": {"phase": "Succeeded"}}, "is Succeeded, and needs no node"),
        ({"queue": "nowhere"}, "waits because queue nowhere does not exist"),
        ({"spec": {"schedulingGates": [{"name": "hold"}]}}, "waits because it is behind the scheduling gate hold"),
    ],
)
def test_a_pod_that_had_no_turn(cluster, options, told):
    cluster.node("n1")
    cluster.job("a", cpu=1, **options)

    found = ask(cluster, "a-0")

    assert found.summary == f"Pod default/a-0 {told}."
    assert not found.nodes


def test_a_queue_shows_all_that_plugins_reported(cluster):
    cluster.node("n1", cpu=8)
    cluster.queue("small", weight=1)
    cluster.queue("large", weight=3)
    for queue in ("small", "large"):
        cluster.job(f"in-{queue}", pods=8, min_available=1, cpu=1, queue=queue)

    found = ask(cluster, "small", PLACING, ["gang", "proportion"])

    assert found.summary == "Queue small holds cpu 2 of the 2 that it deserves, and has pods waiting in 1 of its 1 job."
    small = next(queue for queue in found.queues if queue.queue == "small")
    amounts = {label: amount["cpu"] for label, amount in small.amounts.items()}
    assert (amounts, small.waiting) == ({"allocated": 2, "deserved": 2, "requested": 8, "cap": 8}, 6)
    assert list(found.waiting) == ["default/in-small"]


def test_a_tree_of_queues_sums_what_is_held_below(cluster):
    cluster.node("n1", cpu=16)
    cluster.queue("eng", deserved={"cpu": 6}, capability={"cpu": 8})
    for queue in ("dev", "prod"):
        cluster.queue(queue, parent="eng", deserved={"cpu": 3})
        cluster.job(f"in-{queue}", pods=4, cpu=1, queue=queue)

    found = ask(cluster, "eng", PLACING, ["gang", {"name": "capacity", "enableHierarchy": True}])

    assert [(queue.queue, queue.depth) for queue in found.queues] == [("root", 0), ("eng", 1), ("dev", 2), ("prod", 2)]
    eng = found.queues[1].amounts
    assert [eng[label]["cpu"] for label in ("allocated", "deserved", "borrowed", "cap")] == [8, 6, 2, 8]


def test_parents_that_go_in_a_circle_do_not_hang_it(cluster):
    cluster.queue("a", parent="b")
    cluster.queue("b", parent="a")

    assert ask(cluster, "a").summary == "Queue a has no jobs."
