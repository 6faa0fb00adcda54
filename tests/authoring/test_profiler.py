import itertools
import json
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from fumarole import Does, cached, hookimpl
from fumarole.authoring.profiler import Profiler
from fumarole.cli import main
from fumarole.offline.run import play
from fumarole.offline.scenario import load_scenario
from fumarole.testing import Cluster

EXAMPLE = Path(__file__).parents[2] / "docs/examples/avoid-spot"


class Clock:
    """It moves only when a hook says that it worked."""

    now = 0.0

    def __call__(self):
        return self.now


def profile(plugin, clock, observed=True):
    cluster = Cluster()
    cluster.nodes(4, cpu=1)
    cluster.job("low", cpu=1, on="node-1")
    cluster.job("a", pods=3, cpu=1)
    cluster.job("late", cpu=1)
    config = {"actions": "allocate, preempt", "tiers": [{"plugins": [{"name": "mine"}, {"name": "gang"}]}]}
    profiler = Profiler(clock)
    play(load_scenario(cluster.manifests, config, plugins={"mine": plugin}), cycles=1, observers=[profiler] * observed)
    return profiler


@pytest.mark.parametrize(
    ("declare", "calls", "advised"),
    [(lambda f: f, 10, True), (cached, 1, False), (cached(by=lambda task: 0, reads="static"), 4, False)],
)
def test_a_dominant_hook_is_pointed_out_unless_it_is_cached(declare, calls, advised):
    clock = Clock()

    class Slow:
        @hookimpl
        @declare
        def node_order_fn(self):
            clock.now += 1

        @hookimpl
        def job_order_fn(self):
            clock.now += 0.001

    profiler = profile(Slow, clock)
    dearest = profiler.costs[0]
    assert (dearest.plugin, dearest.hook, dearest.calls) == ("mine", "node_order_fn", calls)
    assert dearest.seconds == pytest.approx(calls)
    assert [advice.partition(",")[0] for advice in profiler.advice()] == [
        "node_order_fn of mine is not cached"
    ] * advised


def test_a_victim_hook_is_pointed_out_only_if_it_takes_the_claimant():
    clock = Clock()

    def work(self):
        clock.now += 1

    takes_it = type("Slow", (), {"preemptable": hookimpl(lambda self, task: work(self))})
    assert 'reads="cluster"' in profile(takes_it, clock).advice()[0]
    profiler = profile(type("Slow", (), {"preemptable": hookimpl(work)}), clock)
    assert (profiler.costs[0].hook, profiler.advice()) == ("preemptable", [])


def test_time_goes_to_the_hook_that_spent_it_and_not_to_its_action():
    clock = Clock()

    class Lazy:
        def __init__(self):
            clock.now += 2

        @hookimpl
        def job_domains_fn(self):
            clock.now += 5
            yield []

    profiler = profile(Lazy, clock)
    spent = {(cost.plugin, cost.hook): cost.seconds / cost.calls for cost in profiler.costs if cost.seconds}
    assert spent == {("mine", "job_domains_fn"): 5, ("mine", "__init__"): 2}
    assert (profiler.seconds, profiler.advice()) == (clock.now, [])


def seconds_per_call(profiler):
    return {(cost.plugin, cost.hook, cost.method): cost.seconds / cost.calls for cost in profiler.costs if cost.seconds}


def test_the_hooks_around_a_bind_and_a_services_start_have_their_rows():
    clock = Clock()

    def work(seconds):
        clock.now += seconds

    class Feed:
        def __enter__(self):
            work(7)

        def __exit__(self, *failure): ...

    class Mine:
        def __init__(self, service: Feed): ...

        post_predicate_fn = hookimpl(lambda self: work(1))
        pre_bind = hookimpl(lambda self: work(2))
        added_request = staticmethod(hookimpl(lambda: work(3)))
        added_allocatable = staticmethod(hookimpl(lambda: work(4)))

    spent = {hook: seconds for (_, hook, _), seconds in seconds_per_call(profile(Mine, clock)).items()}
    assert spent == {"post_predicate_fn": 1, "pre_bind": 2, "added_request": 3, "added_allocatable": 4, "service": 7}


def test_a_move_shows_evictable_and_the_step_that_keeps_its_room(cluster):
    class Drain:
        does = Does(evicts=True)

        def execute(self, session, act):
            with act.statement() as attempt:
                attempt.try_move(list(session.nodes["node-1"].tasks))
                attempt.commit()

    cluster.nodes(2)
    cluster.job("a", cpu=1, on="node-1")
    config, profiler = {"actions": "drain", "tiers": [{"plugins": [{"name": "gang"}]}]}, Profiler()
    play(load_scenario(cluster.manifests, config, plugins={"drain": Drain}), observers=[profiler])
    calls = {(cost.plugin, cost.hook): cost.calls for cost in profiler.costs}
    assert (calls["gang", "evictable"], calls["kept-room", "execute"]) == (1, 1)


def test_by_and_normalize_are_charged_to_their_plugin_and_called_no_more_often():
    clock = Clock()

    class Shapes:
        def size(self, task):
            clock.now += 3

        def scale(self, scores):
            clock.now += 5
            return scores

        @hookimpl
        @cached(by=size, reads="static")
        def predicate_fn(self): ...

        @hookimpl
        @cached(by=size, reads="static", normalize=scale)
        def node_order_fn(self, node):
            return int(node.name[-1])

    spent = seconds_per_call(profile(Shapes, clock))
    assert spent == {("mine", "by", "size"): 3, ("mine", "normalize", "scale"): 5}
    profiled, clock.now = clock.now, 0
    profile(Shapes, clock, observed=False)
    assert clock.now == profiled


def test_the_cost_of_measuring_is_not_put_on_the_action():
    class Idle:
        @hookimpl
        def predicate_fn(self): ...

    # Here only reading the clock takes any time.
    profiler = profile(Idle, itertools.count().__next__)
    (action,) = (cost for cost in profiler.costs if (cost.plugin, cost.hook) == ("allocate", "execute"))
    assert action.seconds == pytest.approx(1, abs=0.5)


def test_the_profile_goes_to_stderr_and_leaves_the_results_alone():
    command = ["schedule", "-f", str(EXAMPLE / "cluster.yaml"), "-o", "json"]
    plain, profiled = (CliRunner().invoke(main, command + flag) for flag in ([], ["--profile"]))
    assert json.loads(profiled.stdout)["bindings"] == json.loads(plain.stdout)["bindings"] != []
    assert profiled.stderr.split()[:6] == ["Plugin", "Hook", "Cached", "Calls", "ms", "Share"]


SIMULATE = ["simulate", "--nodes", "2:cpu=8,memory=8Gi", "--generate", "jobs=40,load=2", "-o", "json"]


def test_a_simulation_is_profiled_over_all_its_cycles():
    plain, profiled = (CliRunner().invoke(main, SIMULATE + flag) for flag in ([], ["--profile"]))
    assert json.loads(profiled.stdout)["jobs"] == json.loads(plain.stdout)["jobs"]
    calls = next(line.split()[2] for line in profiled.stderr.splitlines() if line.split()[:2] == ["gang", "__init__"])
    assert int(calls) >= 40


def test_a_sweep_is_not():
    done = CliRunner().invoke(main, [*SIMULATE, "--seed", "1,2", "--profile"])
    assert (done.exit_code, "a single run" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("jobs", "plugin", "told"), [(50, "avoid_spot", True), (49, "avoid_spot", False), (50, "drf", False)]
)
def test_a_backlog_points_out_the_plugins_without_job_likeness(cluster, tmp_path, jobs, plugin, told):
    for number in range(jobs):
        cluster.job(f"job-{number}", cpu=1)
    config = {"actions": "allocate", "tiers": [{"plugins": [{"name": "gang"}, {"name": plugin}]}]}
    (tmp_path / "all.yaml").write_text(yaml.safe_dump_all([config, *cluster.manifests]))
    own = ["--plugin", f"{EXAMPLE}/avoid_spot.py"]
    done = CliRunner().invoke(main, ["schedule", "-f", f"{tmp_path}/all.yaml", *own, "--profile", "-o", "json"])
    advice = "Each of 50 waiting jobs is tried in every cycle, for want of job_likeness in avoid_spot."
    assert (advice in done.stderr, "for want of" in done.stderr) == (told, told)
