from random import Random

import pytest

import fumarole
from fumarole.planning.goals import parse_goal
from fumarole.testing import Cluster
from tests.claims import local_class, volume
from tests.simulation.playing import job
from tests.topology import hypernode

SPREADING = {"actions": "allocate", "tiers": [{"plugins": [{"name": "gang"}, {"name": "nodeorder"}]}]}


def plan(cluster, trace, goal, config=None, **options):
    return fumarole.plan_nodes(cluster.manifests, config, like="n", goal=goal, trace=trace, now=cluster.now, **options)


def burst(count, stem="j", **columns):
    return [job(f"{stem}{number}", 0, 100, **columns) for number in range(count)]


def fewest_by_hand(trace, config, is_met):
    """Writes the nodes into the manifests, and simulates every number afresh."""
    for count in range(sum(row["pods"] for row in trace) + 1):
        cluster = Cluster()
        cluster.node("n", cpu=4)
        cluster.nodes(count, cpu=4)
        summary = fumarole.simulate(cluster.manifests, config, trace=trace, now=cluster.now).summary
        if summary.finished == summary.jobs and is_met(summary):
            return count
    return None


def seeded_trace(seed):
    random = Random(seed)
    sizes = [{"cpu": random.randint(1, 4), "pods": random.choice([1, 1, 1, 2])} for _ in range(10)]
    return [job(f"j{at}", random.randint(0, 100), random.randint(20, 300), **size) for at, size in enumerate(sizes)]


@pytest.mark.parametrize("seed", range(1, 7))
def test_it_matches_an_exhaustive_search(cluster, seed):
    cluster.node("n", cpu=4)
    trace, bound, config = seeded_trace(seed), 20 * seed, SPREADING if seed % 2 else None

    found = plan(cluster, trace, f"wait.p95<={bound}s", config)

    assert (found.limit, found.complete) == (None, True)
    assert found.nodes == fewest_by_hand(trace, config, lambda summary: summary.wait.p95 <= bound)


class Lucky:
    """A filter under which exactly two nodes, or six and more, are any use."""

    def __init__(self, session):
        self.count = len(session.nodes)

    @fumarole.hookimpl
    def predicate_fn(self, task, node):
        return None if self.count == 3 or self.count > 6 else "unlucky"


def test_a_smaller_number_that_bisection_passes_over_is_found(cluster, monkeypatch):
    cluster.node("n", cpu=4)
    config = {"actions": "allocate", "tiers": [{"plugins": [{"name": "lucky"}]}]}
    question = (cluster, burst(10), "wait.max<=0", config)
    assert plan(*question, plugins={"lucky": Lucky}).nodes == 2

    monkeypatch.setattr("fumarole.planning.nodes._SPARE_EFFORT", 0)
    hasty = plan(*question, plugins={"lucky": Lucky})

    assert (hasty.nodes, hasty.complete) == (6, False)
    assert "--exhaustive" in hasty.assumptions[-1]
    assert plan(*question, plugins={"lucky": Lucky}, exhaustive=True).nodes == 2


def test_a_quota_that_forbids_the_goal_is_named_after_one_run(cluster, monkeypatch):
    monkeypatch.setattr("fumarole.planning.nodes._SPARE_EFFORT", 0)
    cluster.node("n", cpu=1)
    cluster.queue("team", capability={"cpu": 2})

    found = plan(cluster, burst(5, queue="team"), "wait.p95<=10s")

    assert (found.nodes, found.limit, len(found.tried)) == (None, "quota", 1)
    assert found.summary.endswith("3 jobs of queue team still wait for quota (queue team has the capability cpu 2).")


def test_a_namespaces_quota_is_named_too(cluster):
    cluster.node("n", cpu=1)
    cluster.add({"kind": "ResourceQuota", "metadata": {"name": "q"}, "spec": {"hard": {"requests.cpu": 1}}})

    cluster.queue("default", capability={"cpu": 100})

    detail = plan(cluster, burst(2), "wait.max<=10s").holdups[0].detail

    assert detail.endswith("requests.cpu 1 needed + 1 used is more than the 1 that ResourceQuota default/q allows")


def test_only_the_limit_that_is_reached_is_named(cluster):
    cluster.node("n", cpu=1)
    cluster.queue("team", capability={"cpu": 1, "memory": "1Ti"})
    cluster.add({"kind": "ResourceQuota", "metadata": {"name": "q"}, "spec": {"hard": {"requests.cpu": 100}}})

    found = plan(cluster, burst(2, queue="team"), "wait.max<=10s")

    assert found.holdups[0].detail == "queue team has the capability cpu 1"


def test_a_wait_that_ends_has_its_reason_too(cluster):
    cluster.node("n", cpu=4)
    cluster.add(local_class(), volume("only", node="n"))

    (holdup,) = plan(cluster, burst(2, volume_claims="local:1Gi"), "wait.max<=10s").holdups

    assert "finds no free volume" in holdup.detail


def test_a_wait_for_the_next_cycle_is_put_down_to_the_period(cluster):
    cluster.node("n", cpu=4)

    found = plan(cluster, [job("a", 0, 9), job("b", 1, 9)], "wait.max<=10s", period=60)

    assert found.holdups[0].detail == "a cycle runs only every 1m"


def test_a_figure_with_nothing_to_measure_does_not_fall_short(cluster):
    cluster.node("n", cpu=4)

    assert plan(cluster, burst(2), "stranded_gpus<=10%").summary.endswith("nothing to measure for stranded_gpus.")


def test_nodes_are_added_for_what_another_queue_is_guaranteed(cluster):
    cluster.node("n", cpu=1)
    cluster.queue("idle", guarantee={"cpu": 10})

    assert plan(cluster, burst(3), "wait.max<=10s").nodes == 12


def test_the_copies_can_have_another_size(cluster):
    cluster.node("n", cpu=1)
    cluster.queue("idle", guarantee={"cpu": 10})

    found = fumarole.plan_nodes(cluster.manifests, like="n,cpu=2", goal="wait.max<=10s", trace=burst(3))

    assert (found.nodes, found.assumptions[0].endswith("daemon pods of n.")) == (6, True)


@pytest.mark.parametrize("is_applied", [False, True])
def test_nodes_are_added_for_the_share_of_a_large_pod_that_waits_in_the_input(cluster, is_applied):
    cluster.node("n", cpu=1)
    other = Cluster() if is_applied else cluster
    other.queue("other", weight=3)
    other.job("giant", queue="other", cpu=50)
    trace = [job(name, 5, 100) for name in "abc"]

    # The queue default gets a quarter of the nodes.
    assert plan(cluster, trace, "wait.max<=10s", apply=[(other.manifests, 1)] * is_applied).nodes == 11


def test_nodes_are_added_for_jobs_that_overlap_only_because_they_run_slowly(cluster):
    cluster.node("n", cpu=1)
    trace = [job(f"j{at}", 110 * at, 100, pods=2) for at in range(3)]

    assert plan(cluster, trace, "wait.max<=10s", speed="kubernetes.io/hostname=0.1").nodes == 5


def test_a_copy_of_a_node_that_an_autoscaler_is_removing_takes_pods(cluster):
    cluster.node(
        "n", cpu=1, taints=["ToBeDeletedByClusterAutoscaler=17:NoSchedule", "karpenter.sh/disrupted:NoSchedule"]
    )

    assert plan(cluster, burst(2), "wait.max<=10s").nodes == 2


def test_it_says_what_it_assumes_of_hypernodes_and_of_the_inputs_waiting_jobs(cluster):
    cluster.node("n", cpu=1)
    cluster.add(hypernode("rack", 1, nodes=["n"]))
    cluster.job("own", pods=3, cpu=1)

    assert plan(cluster, burst(1), "wait.max<=1h").assumptions[1:3] == [
        "They join the HyperNodes that select n by its labels, but none that go by its name.",
        "The input's waiting jobs (1) may take them, but count for no goal.",
    ]


def test_leave_for_one_queues_jobs_not_to_finish_is_none_for_anothers(cluster):
    cluster.node("n", cpu=2)
    trace = [job("a", 0, 9, queue="a"), job("b", 0, 9, queue="b"), job("wide", 0, 9, queue="b", cpu=2, pods=3)]

    assert plan(cluster, trace, ["queue.a.unfinished<=1", "queue.b.wait.max<=1h"]).nodes == 2


def test_in_a_shrunk_cluster_the_copies_are_shrunk_too(cluster):
    cluster.node("n", cpu=1)

    assert plan(cluster, burst(3), "wait.max<=10s", shrink_cluster=2).nodes == 5


def test_nodes_that_do_not_suit_the_waiting_jobs_are_no_answer(cluster):
    cluster.node("n", cpu=1)
    cluster.node("special", cpu=1, labels={"pool": "x"})

    found = plan(cluster, burst(3, node_selector="pool=x"), "wait.max<=10s")

    assert (found.nodes, found.limit) == (None, "capacity")
    assert found.holdups[0].detail.startswith("the added nodes do not suit it; ")
    assert "node selector pool=x does not match" in found.holdups[0].detail


def test_a_job_that_never_starts_does_not_make_a_goal_look_met(cluster):
    cluster.node("n", cpu=2)
    gang, giant = job("gang", 0, 10, cpu=2, pods=3), job("giant", 0, 10, cpu=3)

    assert plan(cluster, [*burst(1), gang], "wait.p50<=1h").nodes == 2
    hopeless = plan(cluster, [*burst(1), giant], "wait.p50<=1h")
    assert (hopeless.nodes, hopeless.limit, hopeless.holdups[0].example) == (None, "constraint", "default/giant")
    assert plan(cluster, [*burst(1), giant], ["wait.p50<=1h", "unfinished<=1"]).nodes == 0


def test_a_job_that_waits_when_the_run_is_cut_counts_with_its_wait_so_far(cluster):
    cluster.node("n", cpu=1)

    assert plan(cluster, burst(3), "wait.max<=30s", until=60).nodes == 2
    assert plan(cluster, burst(3), "wait.max<=30s", until=20).nodes == 0
    assert plan(cluster, [*burst(1), job("giant", 0, 9, cpu=3)], "wait.max<=30s", until=20).limit == "constraint"


def test_a_queues_goal_is_about_its_jobs_alone(cluster):
    cluster.node("n", cpu=1)
    cluster.queue("a.b")
    cluster.queue("other")
    trace = [*burst(3, queue="a.b"), job("giant", 0, 10, cpu=9, queue="other")]

    # The giant never runs, but its queue deserves half of the cluster.
    assert plan(cluster, trace, "queue.a.b.wait.max<1m").nodes == 5


def test_all_goals_must_hold_at_once(cluster):
    cluster.node("n", cpu=1)
    trace = [job("long", 0, 1000), *burst(3)]

    assert plan(cluster, trace, ["wait.max<=100", "utilization>=40%"]).nodes == 2
    torn = plan(cluster, trace, ["wait.max<=100", "utilization>=90%"])
    assert torn.nodes is None
    assert torn.summary.endswith("with 2 more, utilization falls short, and not because jobs wait.")


def test_a_made_up_node_can_be_copied_and_made_up_jobs_stay_the_same():
    options = {"nodes": "1:cpu=8,memory=8Gi", "generate": "jobs=15,load=3", "seed": 2, "now": 0}

    found = fumarole.plan_nodes(like="node-1", goal="wait.max<=1s", **options)

    waits = [one.figures["wait.max"] for one in found.tried]
    assert found.nodes > 0
    assert waits[0] == fumarole.simulate(**options).summary.wait.max


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        (" wait.p95 <= 1h30m ", ("wait.p95", None, 5400)),
        ("queue.llm.whole_wait.mean<90", ("whole_wait.mean", "llm", 90)),
        ("utilization>=75%", ("utilization", None, 0.75)),
        ("slowdown.p95<=2.5", ("slowdown.p95", None, 2.5)),
    ],
)
def test_a_goal_is_read(text, parts):
    goal = parse_goal(text)
    assert (goal.figure, goal.queue, goal.bound) == parts


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"goal": "wait.p95"}, "in quotes"),
        ({"goal": "wait.p95=1h"}, "one of <= < >= >"),
        ({"goal": "wiat.p95<=1h"}, "Did you mean 'wait.p95'"),
        ({"goal": "wait.p95<=soon"}, "'soon' is not a duration"),
        ({"goal": "wait.p95>=1h"}, "Did you mean 'wait.p95<=1h'"),
        ({"goal": "utilization>=80"}, "not a part, such as 0.8 or 80%"),
        ({"goal": "evictions<=nan"}, "not a number"),
        ({"goal": "queue.defualt.wait.max<=1h"}, "Did you mean 'default'"),
        ({"goal": "queue.default.wait.p96<=1h"}, "there is no figure 'wait.p96'"),
        ({"goal": "queue.default.makespan<=1h"}, "a queue has no makespan"),
        ({"goal": []}, "needs a goal"),
        ({"like": "m"}, "^--like: the input has no node 'm'"),
        ({"until": 1}, "none of its jobs arrives before --until"),
    ],
)
def test_a_question_that_cannot_be_read_gets_a_message(cluster, options, message):
    cluster.node("n")
    question = {"like": "n", "goal": "wait.max<=1", **options}

    with pytest.raises(fumarole.InputError, match=message):
        fumarole.plan_nodes(cluster.manifests, trace=[job("a", 5, 1)], **question)
