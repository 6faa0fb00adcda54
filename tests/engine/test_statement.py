from contextlib import suppress
from itertools import count

import pytest

from fumarole import PluginError, Status, hookimpl
from tests.engine.acting import recorder, run_as_action, state_of

VOLCANO_JOB = """
    apiVersion: batch.volcano.sh/v1alpha1
    kind: Job
    metadata: {name: planned}
    spec:
      tasks:
      - {name: w, replicas: 2, template: {spec: {containers: [{name: c, resources: {requests: {cpu: 1}}}]}}}
"""


@pytest.fixture
def cluster(cluster):
    cluster.node("n", cpu=4)
    cluster.job("old", cpu=2, on="n")
    cluster.job("new", pods=2, cpu=2, min_available=1)
    return cluster


def parts(session):
    return session.nodes["n"], session.jobs["default/old"].tasks[0], *session.jobs["default/new"].tasks


def test_plugins_hear_of_the_undoing_when_an_action_leaves_by_an_exception_that_it_catches(cluster):
    events = []

    def execute(session, act):
        node, _, first, second = parts(session)
        with suppress(ValueError), act.statement() as attempt:
            attempt.allocate(first, node)
            attempt.allocate(second, node)

    run_as_action(cluster, execute, recorder(events))
    assert events == ["+new-0@n", "-new-0@n"]


def test_leaving_the_block_undoes_everything_in_reverse(cluster):
    events = []

    def execute(session, act):
        node, old, first, second = parts(session)
        before = state_of(session)
        with act.statement() as attempt:
            attempt.allocate(first, node)
            attempt.evict(old, second)
            attempt.pipeline(second, node)
            assert state_of(session) != before
        assert state_of(session) == before

    outcome = run_as_action(cluster, execute, recorder(events))
    assert events == ["+new-0@n", "-old-0@n", "+new-1@n", "-new-1@n", "+old-0@n", "-new-0@n"]
    assert (outcome.placements, outcome.evicted, outcome.pipelined) == ({}, [], {})


def test_an_eviction_frees_future_room_only(cluster):
    def execute(session, act):
        node, old, first, second = parts(session)
        with act.statement() as attempt:
            attempt.allocate(first, node)
            attempt.evict(old, second)
            assert (node.idle["cpu"], node.future_idle["cpu"], node.tasks) == (0, 2, [first])
            assert not old.job.allocated
            attempt.allocate(second, node)
            attempt.commit()

    outcome = run_as_action(cluster, execute)
    assert (outcome.placements, outcome.evicted, outcome.pipelined) == ({"new-0": "n"}, ["old-0"], {"new-1": "n"})


@pytest.mark.parametrize(("outer_commits", "placed"), [(True, {"new-0": "n"}), (False, {})])
def test_an_inner_commit_depends_on_the_outer_one(cluster, outer_commits, placed):
    def execute(session, act):
        node, _, first, _ = parts(session)
        with act.statement() as outer:
            with act.statement() as inner:
                inner.allocate(first, node)
                inner.commit()
            if outer_commits:
                outer.commit()

    assert run_as_action(cluster, execute).placements == placed


def test_what_is_held_keeps_its_room_for_the_cycle_and_no_longer(cluster):
    def execute(session, act):
        node, old, first, _ = parts(session)
        with act.statement() as attempt:
            attempt.allocate(first, node)
            attempt.evict(old)
            attempt.hold()
        assert node.idle["cpu"] == 0

    outcome = run_as_action(cluster, execute)
    assert (outcome.placements, outcome.evicted) == ({}, [])
    assert (outcome.pod("new-0").status, outcome.pod("old-0").status) == (Status.PENDING, Status.RUNNING)


def test_place_takes_as_many_pods_as_fit(cluster):
    def execute(session, act):
        with act.statement() as attempt:
            assert attempt.place(act.waiting_jobs()[0])
            attempt.commit()

    assert run_as_action(cluster, execute).placements == {"new-0": "n"}


def test_place_changes_nothing_if_the_gang_does_not_fit(cluster):
    cluster.job("gang", pods=2, cpu=2)

    def execute(session, act):
        with act.statement() as attempt:
            assert not attempt.place(session.jobs["default/gang"])
            attempt.commit()

    assert run_as_action(cluster, execute).placements == {}


@pytest.mark.parametrize(("limit", "node"), [("within", "spare"), ("avoid", "n")])
def test_place_can_be_limited_to_or_kept_off_nodes(cluster, limit, node):
    cluster.node("spare", cpu=2)

    def execute(session, act):
        with act.statement() as attempt:
            attempt.place(session.jobs["default/new"], **{limit: [session.nodes["spare"]]})
            attempt.commit()

    assert run_as_action(cluster, execute).placements == {"new-0": node}


def test_planned_pods_can_be_tried_but_not_kept(cluster):
    cluster.add(VOLCANO_JOB)

    def execute(session, act):
        before = state_of(session)
        with act.statement() as attempt:
            assert not attempt.place(session.jobs["default/planned"])
            assert attempt.place(session.jobs["default/planned"], planned=True)
            assert session.nodes["n"].idle["cpu"] == 0
            with pytest.raises(RuntimeError, match="cannot be kept"):
                attempt.commit()
        assert state_of(session) == before

    run_as_action(cluster, execute)


def test_a_statement_that_assumed_a_task_finished_cannot_be_committed(cluster):
    def execute(session, act):
        node, old, *_ = parts(session)
        with act.statement() as outer:
            with act.statement() as inner:
                inner.assume_finished(old)
                assert node.idle["cpu"] == 4
                inner.commit()
            outer.commit()

    with pytest.raises(PluginError, match="assumed a task finished"):
        run_as_action(cluster, execute)


def test_a_refusal_is_noted_unless_an_open_statement_supposes(cluster):
    numbers = count()

    class Refuses:
        @hookimpl
        def pre_predicate_fn(self, task):
            return f"refusal {next(numbers)}"

    def execute(session, act):
        _, old, new, _ = parts(session)

        def is_noted():
            before = act.reason(new)
            act.pre_predicate(new)
            return act.reason(new) != before

        with act.statement() as outer:
            outer.assume_finished(old)
            with act.statement(), act.statement() as inner:
                inner.discard()
                assert not is_noted()
            outer.discard()
            assert is_noted()
            with suppress(ValueError), act.statement() as inner:
                inner.assume_finished(new)
            assert is_noted()

    run_as_action(cluster, execute, Refuses)


def test_a_protected_pod_cannot_be_evicted_even_by_an_action_that_never_asks(cluster):
    class Shield:
        @hookimpl
        def protected(self):
            return "it is precious"

    def execute(session, act):
        with act.statement() as attempt:
            attempt.evict(parts(session)[1])

    with pytest.raises(PluginError, match="protected by shield: it is precious"):
        run_as_action(cluster, execute, Shield)


def test_an_action_cannot_overfill_a_node(cluster):
    def execute(session, act):
        node, _, first, second = parts(session)
        with act.statement() as attempt:
            attempt.allocate(first, node)
            attempt.allocate(second, node)

    with pytest.raises(PluginError, match="pod default/new-1 does not fit node n"):
        run_as_action(cluster, execute)


def test_annotations_are_asked_for_at_the_commit_and_reach_the_pod(cluster):
    class Notes:
        @hookimpl
        def bind_annotations(self, node):
            return {"chosen": node.name}

    outcome = cluster.schedule(Notes)
    assert outcome.pod("new-0").annotations["chosen"] == "n"
    assert "chosen" not in outcome.pod("new-1").annotations


def test_unpipelining_a_task_ends_its_promise(cluster):
    def execute(session, act):
        node, _, first, _ = parts(session)
        with act.statement() as attempt:
            assert attempt.try_pipeline(first.job)
            attempt.unpipeline(first)
            attempt.commit()
        with act.statement() as attempt:
            attempt.pipeline(first, node)
            attempt.hold()

    assert not run_as_action(cluster, execute).pod("new-0").promised
