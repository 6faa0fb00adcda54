import pytest

import fumarole
from fumarole import hookimpl
from fumarole.testing import Cluster, assert_contract

AFFINITY, ANTI_AFFINITY, ORDER = (
    f"volcano.sh/task-topology-{name}" for name in ("affinity", "anti-affinity", "task-order")
)
TIERS = [["gang", "predicates", "task-topology"]]
PS_AND_WORKERS = {"ps": {"pods": 2}, "worker": {"pods": 4}}
TOGETHER_BUT_PS_APART = {AFFINITY: "ps,worker", ANTI_AFFINITY: "ps"}


def test_each_parameter_server_gets_a_node_with_its_share_of_workers(cluster):
    cluster.nodes(3, cpu=8)
    cluster.job("tf", cpu=1, roles=PS_AND_WORKERS, annotations=TOGETHER_BUT_PS_APART)
    placements = cluster.schedule(tiers=TIERS).placements
    on = {node: {pod for pod in placements if placements[pod] == node} for node in placements.values()}
    assert on == {
        "node-1": {"tf-ps-0", "tf-worker-0", "tf-worker-2"},
        "node-2": {"tf-ps-1", "tf-worker-1", "tf-worker-3"},
    }


def test_the_score_counts_who_is_there_and_who_would_fit(cluster):
    cluster.node("home", cpu=3)
    cluster.node("small", cpu=1)
    cluster.job("mpi", cpu=1, roles={"rank": {"pods": 4, "on": ["home"]}}, annotations={AFFINITY: "rank"})
    seen = []

    class Watcher:
        @hookimpl
        def best_node_fn(self, scores):
            seen.append(scores.tolist())

    cluster.schedule("task-topology", Watcher, tiers=TIERS, arguments={"task-topology.weight": 2})
    assert seen[0] == [2 * 75, 2 * 25]


def test_the_task_order_goes_first_and_roles_in_no_group_last(cluster):
    cluster.node("n")
    annotations = {AFFINITY: "ps,worker", ORDER: "worker,ps"}
    cluster.job("tf", cpu=1, roles={"chief": {}, "ps": {}, "worker": {}}, annotations=annotations)
    cluster.schedule(tiers=TIERS).assert_order("tf-worker-0", "tf-ps-0", "tf-chief-0")


def test_unlike_in_volcano_a_placement_that_is_undone_no_longer_attracts(cluster):
    class SmallNodeFirst:
        def __init__(self, session):
            self.nodes = session.nodes

        @hookimpl
        def job_domains_fn(self):
            return [[self.nodes["a-small"]], self.nodes]

    cluster.node("a-small", cpu=2)
    cluster.node("b-large", cpu=3)
    cluster.job("mpi", cpu=1, roles={"rank": {"pods": 3}}, annotations={AFFINITY: "rank"})
    cluster.schedule(SmallNodeFirst, tiers=TIERS).assert_placed("mpi", on="b-large")


@pytest.mark.parametrize(("text", "problem"), [("ps, worker", "' worker', which is not"), ("ps,ps", "'ps' twice")])
def test_a_bad_annotation_is_a_warning_and_the_job_runs_without(cluster, text, problem):
    cluster.node("n")
    cluster.job("tf", cpu=1, roles=PS_AND_WORKERS, annotations={AFFINITY: text})
    outcome = cluster.schedule(tiers=TIERS)
    outcome.assert_placed("tf")
    assert problem in outcome.result.warnings[0]


def test_check_reads_the_annotations_of_a_job_whose_pods_are_yet_to_come():
    job = f"""
    apiVersion: batch.volcano.sh/v1alpha1
    kind: Job
    metadata: {{name: tf, annotations: {{{AFFINITY}: "ps,wroker"}}}}
    spec:
      minAvailable: 1
      tasks: [{{name: ps, replicas: 1, template: {{spec: {{containers: [{{name: main, image: app}}]}}}}}}]
    """
    plugins = [{"name": "predicates"}, {"name": "task-topology", "arguments": {"task-topology.weight": -1}}]
    found = fumarole.check([job], {"actions": "enqueue, allocate, backfill", "tiers": [{"plugins": plugins}]})
    assert {one.code for one in found} == {"bad-task-topology", "negative-weight"}


@pytest.mark.filterwarnings("error")
def test_it_keeps_the_contract():
    def add_jobs(cluster: Cluster, random):
        for name in ("tf", "torch"):
            annotations = random.choice([TOGETHER_BUT_PS_APART, {AFFINITY: "worker", ORDER: "worker,ps"}])
            cpu, least = random.choice([1, 2]), random.choice([2, 6])
            cluster.job(name, cpu=cpu, min_available=least, roles=PS_AND_WORKERS, annotations=annotations, priority=50)

    assert_contract("task-topology", prepare=add_jobs, clusters=range(8))
