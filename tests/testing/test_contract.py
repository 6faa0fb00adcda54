"""The contract test catches a plugin that breaks each of its rules, and passes that plugin's honest twin."""

import itertools
import random
import time
from collections import Counter
from functools import cmp_to_key

import pytest

from fumarole import Resources, cached, hookimpl
from fumarole.testing import Cluster, assert_contract
from tests.testing.verdicts import assert_breaks, warnings_of

any_task = {"by": lambda task: None}


class CountsPods:
    """Honest, and the base of several that are not."""

    def __init__(self, session):
        self.session = session
        self.pods = Counter({node.name: len(node.tasks) for node in session.nodes})

    @hookimpl
    def node_order_fn(self, node):
        return -self.pods[node.name]

    @hookimpl
    def on_allocate(self, node):
        self.pods[node.name] += 1

    @hookimpl
    def on_deallocate(self, node):
        self.pods[node.name] -= 1


def test_state_that_follows_the_events_may_be_cached_by_node():
    class Honest(CountsPods):
        @hookimpl
        @cached(**any_task, reads="node")
        def node_order_fn(self, node):
            return -self.pods[node.name]

    assert_contract(Honest, clusters=range(5))
    assert_contract(CountsPods, clusters=range(5))


def test_chance_is_caught():
    class Lottery:
        def __init__(self):
            self.salt = random.random()

        @hookimpl
        def job_order_fn(self, job):
            return self.salt * len(job.tasks)

    assert_breaks(Lottery, "deterministic", r"in one run job_order_fn\(job .*; in another")


def test_the_wall_clock_is_caught():
    class Stamps:
        @hookimpl
        def bind_annotations(self):
            return {"at": str(time.perf_counter_ns())}

    assert_breaks(Stamps, "deterministic", "in one run bind_annotations")


def test_an_action_that_decides_by_chance_is_caught():
    turns = itertools.count()

    class Moody:
        def execute(self, session, act):
            for job in act.waiting_jobs()[next(turns) % 2 :]:
                with act.statement() as attempt:
                    attempt.place(job)
                    attempt.commit()

    assert_breaks(Moody, "deterministic", "one run decided", actions=["enqueue", Moody])


def test_a_hook_that_changes_its_answer_by_being_asked_is_caught():
    class Tickets:
        def __init__(self):
            self.tickets = itertools.count()

        @hookimpl
        def job_order_fn(self):
            return next(self.tickets)

    assert_breaks(Tickets, "deterministic", r"job_order_fn for job \S+ gave \d+, and asked again")


def test_a_static_hook_that_reads_pods_through_self_is_caught():
    class Leaky(CountsPods):
        @hookimpl
        @cached(**any_task, reads="static")
        def node_order_fn(self, node):
            return -self.pods[node.name]

    assert_breaks(Leaky, "cached", 'node_order_fn for pod .* and node .* more than reads="static"')


@pytest.mark.parametrize("reads", ["resources", "node"])
def test_a_hook_that_reads_other_nodes_is_caught(reads):
    class Leaky(CountsPods):
        @hookimpl
        @cached(**any_task, reads=reads)
        def predicate_fn(self):
            return "odd" if self.pods.total() % 2 else None

    assert_breaks(Leaky, "cached", f'predicate_fn .* more than reads="{reads}"')


def test_a_task_smuggled_past_the_shape_is_caught():
    class Smuggler:
        @hookimpl
        def pre_predicate_fn(self, task):
            self.task = task

        @hookimpl
        @cached(**any_task, reads="static")
        def node_order_fn(self, node):
            return self.task.request["cpu"] * node.allocatable["cpu"]

    assert_breaks(Smuggler, "cached", "node_order_fn")


@pytest.mark.parametrize("declare", [lambda method: method, cached(**any_task, reads="cluster")])
def test_a_claimant_smuggled_into_a_victim_hook_is_caught(declare):
    class Smuggler:
        @hookimpl
        def pre_predicate_fn(self, task):
            self.claimant = task

        @hookimpl
        @declare
        def preemptable(self, candidates):
            return [victim for victim in candidates if victim.priority < self.claimant.priority]

    assert_breaks(Smuggler, "cached", "preemptable for pod .* but the engine may reuse")


@pytest.mark.parametrize("as_key", [float, cmp_to_key(lambda a, b: a - b)])
def test_an_own_key_that_reads_other_jobs_is_caught(as_key):
    class Leaky:
        @hookimpl
        @cached(reads="own")
        def job_order_fn(self, job):
            return as_key(job.queue.allocated["cpu"])

    assert_breaks(Leaky, "cached", "job_order_fn for job .* only when the item.s own tasks do")


def test_a_likeness_that_leaves_out_what_the_plugin_reads_is_caught():
    class ByLabel:
        @hookimpl
        def job_likeness(self): ...

        @hookimpl
        def pre_predicate_fn(self, task):
            return "not now" if task.labels.get("tier") == "dev" else None

    with pytest.raises(AssertionError, match=r"'likeness'.*refused once"):
        assert_contract(ByLabel, labels={"tier": ["prod", "dev"]})


def test_a_victim_hook_that_reads_more_than_its_candidates_own_jobs_is_caught():
    class ByQueue:
        @hookimpl
        @cached(reads="own")
        def reclaimable(self, candidates):
            return [one for one in candidates if one.job.queue.allocated["pods"] % 2]

    with pytest.raises(AssertionError, match=r"'cached'.*reads=\"own\""):
        assert_contract(ByQueue)


def test_a_by_method_may_put_the_plugins_state_into_the_shape():
    class Parity:
        placed = 0

        def parity(self, task):
            return self.placed % 2

        @hookimpl
        @cached(by=parity, reads="static")
        def node_order_fn(self, node):
            return node.allocatable["cpu"] * (self.placed % 2)

        @hookimpl
        @cached(by=parity, reads="cluster")
        def preemptable(self, shape, candidates):
            return candidates[shape:]

        @hookimpl
        def on_allocate(self):
            self.placed += 1

        @hookimpl
        def on_deallocate(self):
            self.placed -= 1

    assert warnings_of(Parity) == []


def test_a_lasting_answer_that_reads_the_clock_is_caught():
    class Aging(CountsPods):
        @hookimpl
        @cached(**any_task, reads="static", lasting=True)
        def node_order_fn(self):
            return self.session.now % 1000

    assert_breaks(Aging, "cached", "node_order_fn .* in an earlier cycle. Remove lasting=True")


def test_a_none_that_does_not_last_is_caught():
    class Hasty:
        def __init__(self, session):
            self.at_first = session.nodes.requested["pods"]

        @hookimpl
        @cached(**any_task, reads="node")
        def batch_predicate_fn(self, nodes):
            busier = nodes.requested["pods"] > self.at_first[nodes.rows]
            return {"one new pod is enough": busier} if busier.any() else None

    assert_breaks(Hasty, "cached", "batch_predicate_fn .* returned None, which holds for the rest of the cycle")


def test_a_cached_batch_that_compares_nodes_is_caught():
    class Relative:
        @hookimpl
        @cached(**any_task, reads="static")
        def batch_node_order_fn(self, nodes):
            return nodes.allocatable["cpu"] / nodes.allocatable["cpu"].max()

    assert_breaks(Relative, "cached", "batch_node_order_fn .* on its own. Use normalize=")


@pytest.mark.parametrize(
    ("tally", "measure"),
    [("sum_by_queue", lambda job: job.queue.allocated), ("tally", lambda job: [("all", job.queue.allocated["cpu"])])],
)
def test_a_measure_that_reads_beyond_its_job_is_caught(tally, measure):
    class Sums(CountsPods):
        def __init__(self, session):
            super().__init__(session)
            getattr(session, tally)(measure)

    assert_breaks(Sums, "cached", "<lambda> for job .* but the engine still counts")


@pytest.mark.parametrize("declare", [lambda method: method, cached(**any_task, reads="resources")])
def test_scores_whose_forms_differ_are_caught(declare):
    class Units:
        @hookimpl
        @declare
        def node_order_fn(self, node):
            return node.idle["cpu"]

        @hookimpl
        @declare
        def batch_node_order_fn(self, nodes):
            return nodes.idle.raw["cpu"]

    assert_breaks(Units, "forms", "node_order_fn for .* but batch_node_order_fn gave")


def test_checks_whose_forms_differ_are_caught():
    class OffByOne:
        @hookimpl
        def predicate_fn(self, node):
            return "small" if node.allocatable["cpu"] <= 4 else None

        @hookimpl
        def batch_predicate_fn(self, nodes):
            return {"small": nodes.allocatable["cpu"] < 4}

    assert_breaks(OffByOne, "forms", "predicate_fn for .* gave 'small', but batch_predicate_fn gave None")


def test_a_missing_undo_is_caught():
    class Forgets(CountsPods):
        @hookimpl
        def on_deallocate(self): ...

    assert_breaks(Forgets, "undo", "node_order_fn for .* once a statement had been discarded")


def test_an_undo_that_only_a_check_shows_is_caught():
    class Budget:
        spent = 0

        @hookimpl
        def pre_predicate_fn(self):
            return "spent" if self.spent > 2 else None

        @hookimpl
        def on_allocate(self):
            self.spent += 1

    assert_breaks(Budget, "undo", "pre_predicate_fn for pod")


@pytest.mark.parametrize(
    ("write", "part"),
    [
        (lambda task, node: task.labels.update(seen="yes"), r"<pod \S+>\.labels"),
        (lambda task, node: setattr(task.job, "priority", 12), r"<job \S+>\.priority"),
        (lambda task, node: node.tasks.append(task), r"<node \S+>\.tasks"),
        (lambda task, node: setattr(task.job, "allocated", node.idle), r"<job \S+>\.allocated"),
    ],
)
def test_a_write_to_the_model_is_caught(write, part):
    class Scribbles:
        @hookimpl
        def on_allocate(self, task, node):
            write(task, node)

    assert_breaks(Scribbles, "read-only", f"on_allocate changed {part}")


def test_a_constructor_that_sorts_the_model_in_place_is_caught():
    class Sorts(CountsPods):
        def __init__(self, session):
            super().__init__(session)
            for job in session.jobs:
                job.tasks.sort(key=lambda task: task.name, reverse=True)

    assert_breaks(Sorts, "read-only", r"__init__ changed <job \S+>\.tasks")


def test_an_action_that_splits_a_gang_is_caught():
    class OneOfEach:
        def execute(self, session, act):
            for job in act.waiting_jobs():
                with act.statement() as attempt:
                    if node := act.best_node(job.pending_tasks[0]):
                        attempt.allocate(job.pending_tasks[0], node)
                    attempt.commit()

    assert_breaks(OneOfEach, "invariant", "one-of-each bound pod .* is not ready", actions=["enqueue", OneOfEach])


def test_an_action_that_ignores_predicates_is_caught():
    class FirstFit:
        def execute(self, session, act):
            for job in act.waiting_jobs():
                with act.statement() as attempt:
                    for task in job.pending_tasks:
                        if roomy := [node for node in session.nodes if task.request.fits_in(node.available)]:
                            attempt.allocate(task, roomy[0])
                    if act.job_ready(job):
                        attempt.commit()

    assert_breaks(FirstFit, "invariant", "first-fit bound pod .* predicates refuses", actions=["enqueue", FirstFit])


def test_an_action_that_cooks_the_books_is_caught():
    class Cooks:
        def execute(self, session, act):
            for job in session.jobs:
                job.allocated += Resources({"cpu": 1})

    assert_breaks(Cooks, "invariant", r"<job \S+> counts cpu", actions=[Cooks])


def test_a_cluster_of_ones_own_can_be_examined():
    class Scribbles:
        @hookimpl
        def job_enqueued(self, job):
            job.labels["seen"] = "yes"

    cluster = Cluster()
    cluster.node("n")
    cluster.job("a", cpu=1)
    with pytest.raises(AssertionError, match=r"on clusters\[0\]: job_enqueued changed <job default/a>.labels"):
        assert_contract(Scribbles, clusters=[cluster])


@pytest.mark.parametrize("clusters", [3, []])
def test_a_count_or_no_clusters_at_all_cannot_pass(clusters):
    with pytest.raises(TypeError, match=r"one or more seeds or clusters, as in range\(200\)"):
        assert_contract("gang", clusters=clusters)
