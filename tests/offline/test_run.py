import io
from pathlib import Path

import pytest

import fumarole
from fumarole import hookimpl

DRF = Path(__file__).parents[2] / "docs/examples/drf"
DEPENDENT = """
    apiVersion: batch.volcano.sh/v1alpha1
    kind: Job
    metadata: {name: a}
    spec:
      minAvailable: 1
      tasks:
      - {name: first, replicas: 1, template: &pod {spec: {containers: [{name: c, resources: {requests: {cpu: 1}}}]}}}
      - {name: second, replicas: 1, dependsOn: {name: [first]}, template: *pod}
"""


def test_a_volcano_jobs_pods_are_first_bound_in_the_cycle_after_it_is_admitted():
    first, whole = fumarole.schedule(DRF, cycles=1), fumarole.schedule(DRF)
    assert (len(first.bindings), len(first.pending), {job.phase for job in first.jobs}) == (0, 10, {"Inqueue"})
    assert {binding.cycle for binding in whole.bindings} == {2}


def test_a_task_is_created_once_the_one_that_it_depends_on_runs(cluster):
    cluster.node("n")
    cluster.add(DEPENDENT)
    assert [(one.pod, one.cycle) for one in cluster.schedule().result.bindings] == [
        ("default/a-first-0", 2),
        ("default/a-second-0", 3),
    ]


def test_a_pod_that_is_bound_and_then_evicted_is_reported_as_a_possible_loop(cluster):
    class LowFirst:
        @hookimpl
        def job_order_fn(self, job):
            return job.priority

    cluster.node("n", cpu=1)
    cluster.job("low", cpu=1, priority=1)
    cluster.job("high", cpu=1, priority=9)
    (warning,) = cluster.schedule(tiers=[[LowFirst, "priority"]], actions="allocate, preempt").result.warnings
    assert warning.startswith("possible eviction loop: default/low-0 was bound and then evicted by preempt")


def test_phases_that_go_round_in_circles_end_the_run(cluster):
    class Fickle:
        def __init__(self, session):
            self.session = session

        @hookimpl
        def on_session_close(self):
            for job in self.session.jobs:
                if job.phase == "Running":
                    self.session.set_condition(job, "Unschedulable", "Whim")

    cluster.node("n")
    cluster.job("a", cpu=1, on="n")
    (warning,) = cluster.schedule(Fickle).result.warnings
    assert "the phase of default/a goes round in a loop" in warning


def test_a_misspelt_option_is_refused():
    with pytest.raises(TypeError, match="unknown option 'node'"):
        fumarole.schedule(DRF, node="1:cpu=1")


def test_an_open_file_is_not_read_line_by_line():
    with pytest.raises(TypeError, match="paths, YAML text or data, not StringIO"):
        fumarole.schedule(io.StringIO("apiVersion: v1\nkind: Node\n"))
