import itertools
import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from fumarole import cached, hookimpl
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


def profile(plugin, clock):
    cluster = Cluster()
    cluster.nodes(4, cpu=1)
    cluster.job("low", cpu=1, on="node-1")
    cluster.job("a", pods=3, cpu=1)
    cluster.job("late", cpu=1)
    config = {"actions": "allocate, preempt", "tiers": [{"plugins": [{"name": "mine"}, {"name": "gang"}]}]}
    profiler = Profiler(clock)
    play(load_scenario(cluster.manifests, config, plugins={"mine": plugin}), cycles=1, observers=[profiler])
    return profiler


@pytest.mark.parametrize(
    ("declare", "calls", "advised"), [(lambda f: f, 10, True), (cached(by=lambda task: 0, reads="static"), 4, False)]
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
