import subprocess
import sys

import attrs
import pytest

from fumarole import InputError, argument, hookimpl
from fumarole.testing import Cluster

PREEMPT = {"actions": "enqueue, allocate, preempt", "tiers": [["priority"], ["gang", "predicates"]]}


@attrs.frozen
class Wanted:
    node: str = argument(default="node-1")


class OnlyOn:
    def __init__(self, args: Wanted):
        self.args = args

    @hookimpl
    def predicate_fn(self, node):
        return None if node.name == self.args.node else "not wanted"


def seen(cluster):
    sessions = []

    class Looks:
        kinds = ("v1/Service",)

        def __init__(self, session):
            sessions.append(session)

        @hookimpl
        def pre_predicate_fn(self):
            return "only looking"

    cluster.schedule(Looks, cycles=1)
    return sessions[0]


@pytest.fixture
def cluster():
    return Cluster()


def test_a_job_is_a_gang_unless_told_otherwise(cluster):
    cluster.node("n", cpu=4)
    cluster.job("gang", pods=3, cpu=2)
    cluster.job("elastic", pods=3, cpu=2, min_available=1)
    outcome = cluster.schedule()
    assert outcome.placements == {"elastic-0": "n", "elastic-1": "n"}
    assert list(outcome.waiting) == ["gang-0", "gang-1", "gang-2", "elastic-2"]


def test_plugins_see_all_that_was_described(cluster):
    cluster.node("n", gpu=4, labels={"rack": "a"}, taints=["gpu=true"], resources={"example.com/fpga": 1})
    cluster.queue("research", weight=3, guarantee={"cpu": 2})
    roles = {"ps": {"cpu": 1, "on": "n", "labels": {"b": "2"}}, "worker": {"pods": 2, "gpu": 1, "ports": [80]}}
    cluster.job("a", queue="research", priority=7, estimate="2h", running_for=60, labels={"a": "1"}, roles=roles)
    cluster.add({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}})
    session = seen(cluster)
    node, job = session.nodes["n"], session.jobs["default/a"]
    ps, worker, _ = job.tasks
    assert (node.allocatable["nvidia.com/gpu"], node.allocatable["example.com/fpga"], node.tasks) == (4, 1, [ps])
    assert (node.labels["rack"], node.taints[0].effect) == ("a", "NoSchedule")
    assert (job.queue.weight, job.queue.guarantee["cpu"]) == (3, 2)
    assert (job.priority, job.estimate, job.min_member, job.created) == (7, 7200, 3, cluster.now - 60)
    assert job.min_resources == {"cpu": 1, "nvidia.com/gpu": 2}
    assert (ps.name, ps.started, ps.labels, ps.priority) == ("a-ps-0", cluster.now - 60, {"a": "1", "b": "2"}, 7)
    assert (worker.role, worker.node, len(worker.spec.host_ports)) == ("worker", None, 1)
    assert session.objects("Service")[0]["metadata"]["name"] == "web"


def test_jobs_are_as_old_as_the_order_they_were_added_in(cluster):
    cluster.node("n")
    cluster.job("z", cpu=1)
    cluster.job("a", cpu=1)
    cluster.job("old", cpu=1, age="1h")
    assert cluster.schedule().started == ["old", "z", "a"]


@pytest.mark.parametrize(
    ("plugins", "setup"),
    [
        ([OnlyOn], {"arguments": {"node": "node-2"}}),
        ([{"name": OnlyOn, "arguments": {"node": "node-2"}}], {}),
        ([], {"tiers": [["gang"], [{"name": OnlyOn, "arguments": {"node": "node-2"}}]]}),
        ([OnlyOn], {"config": "actions: allocate\ntiers:\n- plugins: [{name: only-on, arguments: {node: node-2}}]"}),
    ],
)
def test_a_plugin_can_be_configured_in_several_ways(cluster, plugins, setup):
    cluster.nodes(2)
    cluster.job("a", cpu=1)
    assert cluster.schedule(*plugins, **setup).nodes_of("a") == ["node-2"]


def test_arguments_reach_a_plugin_that_the_configuration_lists(cluster):
    cluster.nodes(2)
    cluster.job("a", pods=2, cpu=1)
    assert cluster.schedule().nodes_of("a") == ["node-1", "node-2"]
    packing = {"leastrequested.weight": 0, "mostrequested.weight": 5}
    assert cluster.schedule("nodeorder", arguments=packing).nodes_of("a") == ["node-1", "node-1"]


def test_an_outside_action_runs_among_the_actions(cluster):
    class LastNode:
        def execute(self, session, act):
            for job in act.waiting_jobs():
                with act.statement() as attempt:
                    attempt.place(job, within=session.nodes[-1:])
                    attempt.commit()

    cluster.nodes(3)
    cluster.job("a", cpu=1)
    assert cluster.schedule(actions=["enqueue", LastNode]).nodes_of("a") == ["node-3"]
    with pytest.raises(TypeError, match="last-node is an action"):
        cluster.schedule(LastNode)


def test_slips_in_a_test_are_not_passed_over(cluster):
    cluster.job("a")
    with pytest.raises(TypeError, match=r"unknown option 'cpus'; there are cpu, .*, min_available"):
        cluster.job("b", cpus=1)
    with pytest.raises(TypeError, match="unknown option 'label'"):
        cluster.node("n", label={})
    with pytest.raises(TypeError, match="each tier is a list"):
        cluster.schedule(tiers=["gang", "predicates"])
    with pytest.raises(ValueError, match="already a job default/a"):
        cluster.job("a")
    with pytest.raises(ValueError, match="names 2 nodes"):
        cluster.job("c", pods=1, on=["x", "y"])
    with pytest.raises(LookupError, match="no job or pod default/b"):
        cluster.finish("b")
    with pytest.raises(InputError, match="Did you mean 'node'"):
        cluster.schedule(OnlyOn, arguments={"nod": "x"})
    cluster.strict = False
    assert "no argument 'nod'" in cluster.schedule(OnlyOn, arguments={"nod": "x"}).result.warnings[0]


def test_run_keeps_its_decisions_and_schedule_does_not(cluster):
    cluster.node("n", cpu=2)
    cluster.job("first", cpu=2)
    cluster.job("second", cpu=2)
    assert cluster.schedule().started == cluster.run().started == ["first"]
    start = cluster.now
    cluster.advance("1h")
    outcome = cluster.run()
    assert (outcome.started, outcome.pod("first-0").started, outcome.job("second").created) == ([], start, start)
    cluster.finish("first")
    assert cluster.run().started == ["second"]


def test_victims_stay_gone_and_the_pods_of_a_workload_stay_placed(cluster):
    cluster.node("n", cpu=2)
    cluster.job("low", cpu=2, on="n")
    cluster.add("""
        {kind: PriorityClass, metadata: {name: high}, value: 9}
        ---
        kind: Job
        metadata: {name: high}
        spec:
          priorityClassName: high
          tasks: [{name: w, replicas: 1, template: {spec: {containers: [{resources: {requests: {cpu: 2}}}]}}}]
    """)
    outcome = cluster.run(**PREEMPT)
    assert (outcome.evicted, outcome.placements) == (["low-0"], {"high-w-0": "n"})
    assert [task.name for task in seen(cluster).nodes["n"].tasks] == ["high-w-0"]
    cluster.finish("high-w-0")
    assert seen(cluster).nodes["n"].tasks == []


def test_memory_and_the_clock_carry_on_from_run_to_run(cluster):
    @attrs.define
    class FirstSeen:
        at: float | None = None

    class Embargo:
        def __init__(self, session, memory: FirstSeen):
            memory.at = memory.at or session.now
            self.over = session.now >= memory.at + 60
            session.wake_at(memory.at + 60)

        @hookimpl
        def pre_predicate_fn(self):
            return None if self.over else "too early"

    cluster.node("n")
    cluster.job("a", cpu=1)
    outcome = cluster.run(Embargo)
    assert (outcome.started, outcome.wake_at) == ([], cluster.now + 60)
    assert cluster.memory == {"embargo": FirstSeen(cluster.now)}
    cluster.advance(60)
    assert cluster.run(Embargo).started == ["a"]


@pytest.mark.parametrize(("module", "spared"), [("fumarole.testing", "pytest"), ("pytest_fumarole", "fumarole")])
def test_the_kit_and_pytest_do_not_load_each_other(module, spared):
    subprocess.run([sys.executable, "-c", f"import sys, {module}; assert {spared!r} not in sys.modules"], check=True)
