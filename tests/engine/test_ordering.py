import random
from functools import cmp_to_key

import pytest

from fumarole import PluginError, cached, hookimpl
from fumarole.engine.heaps import Heap, SettledHeap
from tests.engine.acting import run_as_action


def by_labels(*keys):
    return [
        type(
            f"By{key.title()}",
            (),
            {"job_order_fn": hookimpl(lambda self, job, /: job.labels.get(self.key)), "key": key},
        )
        for key in keys
    ]


@pytest.mark.parametrize("kind", [Heap, SettledHeap])
def test_a_heap_yields_the_smallest_first_and_meets_what_is_pushed(kind):
    numbers = random.Random(1).sample(range(100), 50)
    heap, popped = kind(numbers, lambda number: (number,)), []
    for number in heap:
        popped.append(number)
        if len(popped) == 10:
            heap.push(1000)
    assert popped == [*sorted(numbers), 1000]


def test_volcanos_heap_pops_its_root_unchecked_and_compares_the_rest_afresh():
    keys = {"a": 1, "b": 2, "c": 3, "d": 4}
    heap = Heap("abcd", keys.get)
    keys |= {"a": 9, "c": 0}
    assert list(heap) == ["a", "c", "b", "d"]


def test_the_first_plugin_whose_keys_differ_decides_and_none_sorts_last(cluster):
    cluster.node("n")
    cluster.job("unlabelled", cpu=1)
    cluster.job("second", cpu=1, labels={"x": "1", "y": "b"})
    cluster.job("third", cpu=1, labels={"x": "2", "y": "a"})
    cluster.job("first", cpu=1, labels={"x": "1", "y": "a"})
    assert cluster.schedule(tiers=[by_labels("x", "y")]).started == ["first", "second", "third", "unlabelled"]


def test_each_plugins_key_is_compared_whole(cluster):
    class Path:
        @hookimpl
        def job_order_fn(self, job):
            return tuple(map(int, job.labels["path"]))

    class Large:
        @hookimpl
        def job_order_fn(self):
            return 9

    cluster.node("n")
    cluster.job("longer", cpu=1, labels={"path": "12"})
    cluster.job("prefix", cpu=1, labels={"path": "1"})
    assert cluster.schedule(tiers=[[Path, Large]]).started == ["prefix", "longer"]


def test_a_comparison_function_can_stand_in_for_a_key(cluster):
    class Backwards:
        @hookimpl
        def job_order_fn(self, job):
            return cmp_to_key(lambda a, b: (a.name < b.name) - (a.name > b.name))(job)

    cluster.node("n")
    for name in "acb":
        cluster.job(name, cpu=1)
    assert cluster.schedule(Backwards).started == ["c", "b", "a"]


@pytest.mark.parametrize(("declare", "order"), [(lambda hook: hook, "abdc"), (cached(reads="own"), "abcd")])
def test_an_undeclared_key_is_asked_again_while_its_job_is_in_the_heap(cluster, declare, order):
    class LastBecomesUrgent:
        started = False

        @hookimpl
        @declare
        def job_order_fn(self, job):
            return not (self.started and job.name == "d")

        @hookimpl
        def on_allocate(self):
            self.started = True

    cluster.node("n")
    for name in "abcd":
        cluster.job(name, cpu=1)
    assert cluster.schedule(tiers=[[LastBecomesUrgent]]).started == list(order)


def test_victims_go_by_job_then_from_the_highest_index(cluster):
    cluster.node("n", cpu=4)
    cluster.job("mid", pods=2, cpu=1, priority=5, on="n")
    cluster.job("low", pods=2, cpu=1, priority=1, on="n")
    cluster.job("urgent", cpu=3, priority=9)
    assert cluster.schedule(tiers=[["priority"]], actions="allocate, preempt").evicted == ["low-1", "low-0", "mid-1"]


@pytest.mark.parametrize(("first_to_lose", "victim"), [(None, "late-0"), ("early", "early-0")])
def test_the_queue_served_last_loses_first_unless_a_plugin_says_otherwise(cluster, first_to_lose, victim):
    class Lends:
        @hookimpl
        def victim_queue_order_fn(self, queue):
            return queue.name != first_to_lose

    cluster.node("n", cpu=2)
    for name in ("early", "late"):
        cluster.queue(name)
        cluster.job(name, cpu=1, queue=name, on="n")
    cluster.job("claimant", cpu=1)
    outcome = cluster.schedule(tiers=[["priority", "conformance", Lends]], actions="allocate, reclaim")
    assert outcome.evicted == [victim]


def test_an_action_asks_for_a_jobs_own_key_again_only_after_its_pods_have_shifted(cluster):
    asked, orders = [], []

    class FewestFirst:
        @hookimpl
        @cached
        def job_order_fn(self, job):
            asked.append(job.name)
            return job.counts.ready

    def execute(session, act):
        def sort():
            orders.append("".join(job.name for job in act.job_heap(list(session.jobs))))

        sort()
        sort()
        with act.statement() as trial:
            trial.allocate(session.jobs["default/a"].tasks[0], session.nodes[0])
            sort()
        sort()

    cluster.node("n")
    for name in "abc":
        cluster.job(name, cpu=1)
    run_as_action(cluster, execute, tiers=[[FewestFirst]])
    assert (orders, "".join(asked)) == (["abc", "abc", "bca", "abc"], "abcaa")


def test_a_queues_own_key_is_asked_again_after_an_admission_but_not_after_a_refusal(cluster):
    asked = []

    class FewestAdmittedFirst:
        @hookimpl
        @cached
        def queue_order_fn(self, queue):
            asked.append(queue.name)
            return sum(job.phase == "Inqueue" for job in queue.jobs.values())

        @hookimpl
        def job_enqueueable(self, job):
            asked.append(job.name)
            return "not now" if job.name == "a1" else None

    for queue in "ab":
        cluster.queue(queue)
        for number in "123":
            cluster.job(queue + number, queue=queue, cpu=1)
    cluster.schedule(tiers=[[FewestAdmittedFirst]], actions="enqueue", cycles=1)
    assert asked[2:] == ["a1", "a2", "a", "b1", "b", "a3", "a", "b2", "b", "b3", "b"]


def test_a_queue_is_put_back_by_the_key_that_it_has_inside_a_statement_and_after_it(cluster):
    orders = []

    class EmptiestFirst:
        @hookimpl
        @cached
        def queue_order_fn(self, queue):
            return queue.allocated["cpu"]

    def execute(session, act):
        queues = act.queue_heap([session.queues["a"], session.queues["b"]])
        first = queues.pop()
        with act.statement() as trial:
            trial.allocate(session.jobs["default/job"].tasks[0], session.nodes[0])
            queues.push(first)
            orders.append([queue.name for queue in queues.copy()])
            second, first = queues.pop(), queues.pop()
        queues.push(first)
        queues.push(second)
        orders.append([queue.name for queue in queues])
        queues.push(first)
        orders.append([queue.name for queue in queues])

    cluster.node("n")
    cluster.queue("a")
    cluster.queue("b")
    cluster.job("job", queue="a", cpu=1)
    run_as_action(cluster, execute, tiers=[[EmptiestFirst]])
    assert orders == [["b", "a"], ["a", "b"], ["a"]]


def test_a_key_that_goes_by_the_phase_is_asked_again_once_the_job_is_admitted(cluster):
    orders = []

    class AdmittedFirst:
        @hookimpl
        @cached
        def job_order_fn(self, job):
            return job.phase == "Pending"

        @hookimpl
        def job_likeness(self): ...

    def execute(session, act):
        act.heaps_by_queue(admitted=False)
        orders.append([job.name for job in act.job_heap(list(session.jobs))])
        act.enqueue(session.jobs["default/b"])
        orders.append([job.name for job in act.job_heap(list(session.jobs))])

    cluster.job("a", cpu=1)
    cluster.job("b", cpu=1)
    run_as_action(cluster, execute, tiers=[[AdmittedFirst]])
    assert orders == [["a", "b"], ["b", "a"]]


def test_keys_that_cannot_be_compared_are_blamed_as_answers(cluster):
    class Mixed:
        @hookimpl
        def job_order_fn(self, job):
            return "first" if job.name == "a" else ("second",)

    cluster.node("n")
    cluster.job("a", cpu=1)
    cluster.job("b", cpu=1)
    with pytest.raises(PluginError, match=r"mixed, job_order_fn: returned .* cannot be compared with another key"):
        cluster.schedule(Mixed)
