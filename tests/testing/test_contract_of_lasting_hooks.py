"""A `lasting` answer depends only on the arguments, the shape and the node, however the plugin gets at more."""

import json
from copy import deepcopy
from datetime import UTC, datetime
from types import SimpleNamespace

import attrs
import pytest

from fumarole import Kind, Selector, cached, hookimpl
from fumarole.testing import Cluster, assert_contract

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
START, DAY = Cluster().now, 86400


@attrs.frozen
class Spec:
    nodes: list[str]
    selector: Selector
    until: datetime


@attrs.frozen
class Hold:
    spec: Spec


@attrs.define
class Memory:
    cycles: int = 0
    failed: dict[str, int] = attrs.Factory(dict)


class Prices:
    version = 1

    def of(self, node):
        return 1.0

    def __getitem__(self, node):
        return 1.0


HOLDS, PRICES = Kind("example.com/v1/Hold", Hold), Kind("v1/ConfigMap", only="kube-system/prices")


def when(given):
    return datetime.fromtimestamp(given.session.now, UTC)


def reservations(given):
    return given.session.objects("Reservation")


def names(given):
    return [node.name for node in given.session.nodes]


class Base:
    kinds = ("example.com/v1/Reservation", HOLDS, PRICES)

    def __init__(self, session, memory: Memory, service: Prices):
        self.given = SimpleNamespace(session=session, memory=memory, service=service)
        self.start()

    def start(self): ...


# Each gives the names of the nodes to keep pods off.
AVOIDED = {
    "session.now": [
        lambda g: names(g) if when(g).hour == 15 else (),
        lambda g: names(g) if (when(g).weekday(), when(g).hour) == (6, 3) else (),
        lambda g: names(g) if START + 21 * DAY < g.session.now < START + 24 * DAY else (),
        lambda g: names(g) if when(g).year > 2028 else (),
    ],
    "session.objects": [
        lambda g: names(g) if reservations(g) else (),
        lambda g: {one["spec"]["nodeName"] for one in reservations(g)},
        lambda g: {name for one in reservations(g) for name in one.get("spec", {}).get("nodes", [])},
        lambda g: {one["metadata"]["name"] for one in reservations(g) if one["status"]["phase"] == "Active"},
        lambda g: {
            one["spec"]["node"] for one in reservations(g) if datetime.fromisoformat(one["spec"]["until"]) > when(g)
        },
        lambda g: {name for hold in g.session.objects(HOLDS) if hold.spec.until > when(g) for name in hold.spec.nodes},
        lambda g: {
            n.name for n in g.session.nodes for h in g.session.objects(HOLDS) if h.spec.selector.matches(n.labels)
        },
        lambda g: {name for one in g.session.objects(PRICES) for name, text in one["data"].items() if float(text) > 5},
        lambda g: json.loads((g.session.objects(PRICES).get(PRICES.only) or {"data": {"dear": "[]"}})["data"]["dear"]),
    ],
    "the jobs": [
        lambda g: names(g) if any(job.labels.get("drain") == "all" for job in g.session.jobs) else (),
        lambda g: names(g) if len(g.session.jobs) == 1 else (),
    ],
    "the queues": [
        lambda g: names(g)[: g.session.queues["default"].weight],
        lambda g: {queue.annotations.get("keeps") for queue in g.session.queues},
    ],
    "its memory": [
        lambda g: {name for name, times in g.memory.failed.items() if times >= 3},
        lambda g: names(g) if deepcopy(g.memory).cycles > 50 else (),
    ],
    "its service": [
        lambda g: [name for name in names(g) if g.service.of(name) > 2],
        lambda g: [name for name in names(g) if 2 * g.service[name] > 3],
    ],
}
CASES = [pytest.param(source, one, id=f"{source}-{at}") for source in AVOIDED for at, one in enumerate(AVOIDED[source])]


@pytest.mark.parametrize(("source", "avoided"), CASES)
def test_what_the_constructor_copied_is_caught(source, avoided):
    class Copies(Base):
        def start(self):
            self.avoided = set(avoided(self.given))

        @hookimpl
        @cached(by=lambda task: None, reads="static", lasting=True)
        def predicate_fn(self, node):
            return "avoided" if node.name in self.avoided else None

    with pytest.raises(AssertionError, match=f"'cached'.*predicate_fn .* It depends on {source}. Remove lasting=True"):
        assert_contract(Copies)


@pytest.mark.parametrize(("source", "avoided"), CASES)
def test_what_the_hook_reads_is_caught_on_any_cluster(source, avoided):
    class Reads(Base):
        @hookimpl
        @cached(by=lambda task: None, reads="resources", lasting=True)
        def batch_node_order_fn(self, nodes):
            return [len(avoided(self.given))] * len(nodes)

    with pytest.raises(AssertionError, match=f"'cached'.*batch_node_order_fn .*{source}.* Remove lasting=True"):
        assert_contract(Reads, clusters=[1])


@pytest.mark.parametrize(("source", "avoided"), CASES)
def test_it_may_be_in_the_shape_or_serve_another_hook(source, avoided):
    class Honest(Base):
        def start(self):
            self.avoided = frozenset(avoided(self.given))

        def shape(self, task):
            return self.avoided

        @hookimpl
        @cached(by=shape, reads="static", lasting=True)
        def predicate_fn(self, shape, node):
            return "avoided" if node.name in shape else None

        @hookimpl
        @cached(by=lambda task: None, reads="static", lasting=True)
        def node_order_fn(self, node):
            return node.allocatable["cpu"] / self.given.session.total["cpu"]

    assert_contract(Honest, clusters=range(2))


def test_a_hook_may_read_a_service_whose_version_is_in_its_shape():
    class Versioned(Base):
        def version(self, task):
            return self.given.service.version

        @hookimpl
        @cached(by=version, reads="static", lasting=True)
        def node_order_fn(self, node):
            return self.given.service.of(node.name)

    assert_contract(Versioned, clusters=range(5))


def test_answers_may_be_worked_out_ahead_for_the_pods_that_wait():
    class Ahead(Base):
        def start(self):
            self.cores = {task.request: task.request["cpu"] for job in self.given.session.jobs for task in job.tasks}

        @hookimpl
        @cached(by=lambda task: task.request, reads="static", lasting=True)
        def node_order_fn(self, shape, node):
            return self.cores[shape] / node.allocatable["cpu"]

    assert_contract(Ahead, clusters=range(5))


KEYS = {
    "session.now": lambda g: when(g).hour == 15,
    "session.objects": lambda g: bool(reservations(g)),
    "the jobs": lambda g: len(g.session.jobs),
    "the queues": lambda g: sum(queue.weight for queue in g.session.queues),
    "its memory": lambda g: g.memory.cycles > 50,
}


@pytest.mark.parametrize("source", KEYS)
def test_an_order_key_cannot_last_if_it_rests_on_more_than_its_job_or_task(source):
    class Copies(Base):
        def start(self):
            self.key = KEYS[source](self.given)

        @hookimpl
        @cached(lasting=True)
        def job_order_fn(self):
            return self.key

    class Reads(Base):
        @hookimpl
        @cached(lasting=True)
        def task_order_fn(self):
            return KEYS[source](self.given)

    for plugin in (Copies, Reads):
        with pytest.raises(AssertionError, match=r"'cached'.*_order_fn .* Remove lasting=True"):
            assert_contract(plugin)


def test_a_lasting_order_key_may_read_its_job_and_the_size_of_the_cluster():
    class Honest(Base):
        def start(self):
            self.others = len(self.given.session.jobs), len(self.given.session.queues)

        @hookimpl
        @cached(lasting=True)
        def job_order_fn(self, job):
            return job.priority, job.queue.weight, job.allocated.share_of(self.given.session.total)

    assert_contract(Honest, clusters=range(3))
