"""How a recording replays."""

import gzip
import json
import pickle
from copy import deepcopy

import pytest
import yaml

import fumarole
from fumarole import InputError
from fumarole.forecasting.history import read_history
from fumarole.model.units import format_time
from fumarole.offline import shortage
from tests.live.objects import gang, group, node, pod, priority_class, queue
from tests.watching import recorded
from tests.watching.pretend import START
from tests.watching.recorded import PREEMPTING, times, two_gangs_in_a_row

session = recorded.session


def test_a_recording_replays_with_no_other_input(session):
    result = two_gangs_in_a_row(session).replay(strict=True)
    assert times(result) == {"a": (5, 6, 6, 66), "b": (5.5, 67, 67, 97)}
    assert [job["observed"] for job in result.to_dict()["jobs"]] == [6, 67]
    assert result.warnings == []


def test_a_job_keeps_its_roles_and_their_constraints(session):
    tainted = node("gpu", 4, pool="gpu", host="gpu") | {"spec": {"taints": [{"key": "gpu", "effect": "NoSchedule"}]}}
    session.create(node("a", 8, host="a"), node("b", 8, host="b"), tainted)
    session.start()
    apart = {"topologyKey": "host", "labelSelector": {"matchLabels": {"role": "ps"}}}
    affinity = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}}
    servers = [pod(f"ps-{index}", "train", affinity=affinity) for index in range(2)]
    for index, server in enumerate(servers):
        server["metadata"]["labels"] = {"role": "ps", "rank": str(index)}
    worker = pod("worker", "train", cpu=3, nodeSelector={"pool": "gpu"}, tolerations=[{"operator": "Exists"}])
    session.at(1).create(group("train", 3), *servers, worker)
    session.at(2).bind("a", "ps-0", "ps-1", "worker")
    session.at(12).stop()
    with fumarole.Simulator(trace=session.path) as simulator:
        result = simulator.run(until=5)
        placed = {
            (one.labels.get("rank"), one.request["cpu"], one.node.name) for one in simulator.jobs["default/train"].tasks
        }
    assert placed == {("0", 1, "a"), ("1", 1, "b"), (None, 3, "gpu")}
    assert result.summary.useful_work["cpu"] == pytest.approx(5 * 3)


@pytest.mark.parametrize(("volume_comes", "starts"), [(0, 50), (2, 1)])
def test_a_job_keeps_to_the_zone_of_a_volume_that_was_there_before_it(session, volume_comes, starts):
    def term(key, value):
        return {"nodeSelectorTerms": [{"matchExpressions": [{"key": key, "operator": "In", "values": [value]}]}]}

    spec = {"nodeAffinity": {"required": term("zone", "a")}}
    volume = {"kind": "PersistentVolume", "metadata": {"name": "disk"}, "spec": spec}
    volume["metadata"]["creationTimestamp"] = format_time(START + volume_comes)
    claim = {"kind": "PersistentVolumeClaim", "metadata": {"name": "data"}, "spec": {"volumeName": "disk"}}
    session.create(volume, claim, node("n1", zone="b", pool="gpu"), node("n2", zone="a", pool="cpu"))
    session.start()
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": term("pool", "gpu")}}
    mount = {"name": "data", "persistentVolumeClaim": {"claimName": "data"}}
    session.at(1).create(pod("train", affinity=affinity, volumes=[mount]))
    session.at(50).create(node("n3", zone="a", pool="gpu"))
    assert times(session.at(60).replay())["train"][2] == starts


def test_priorities_queues_and_the_configuration_hold_in_the_replay(session):
    session.config = PREEMPTING
    session.create(node("n1", 2), queue("team"))
    session.start()
    session.at(1).create(*gang("low", 2, 1, queue="team"))
    session.bind("n1", "low-0", "low-1")
    session.at(10).create(priority_class("high", 10), *gang("urgent", 1, queue="team", priorityClassName="high"))
    session.at(11).evict("low-1")
    session.at(41).delete("Pod", "low-1")
    session.bind("n1", "urgent-0")
    session.at(50).finish("urgent-0")
    session.at(100).finish("low-0")
    result = session.replay()
    assert [(job.queue, job.started, job.evictions) for job in result.jobs] == [("team", 1, 1), ("team", 41, 0)]
    assert read_history(session.path).count == 2


def test_what_ran_already_and_other_schedulers_pods_hold_their_nodes_until_they_really_went(session):
    session.create(node("n1", 3), *gang("old", 1, on="n1"), pod("daemon", scheduler="other", on="n1"))
    session.start()
    session.at(1).create(*gang("new", 1, cpu=3))
    session.at(10).create(pod("guest", scheduler="other"))
    session.at(11).bind("n1", "guest")
    session.at(20).finish("old-0")
    session.at(30).delete("Pod", "daemon")
    session.at(40).finish("guest")
    session.at(41).bind("n1", "new-0")
    session.at(50).finish("new-0")
    assert times(session.replay(strict=True)) == {"new": (1, 41, 41, 50)}


@pytest.mark.parametrize("ending", [["old-0"], ["old-0", "old-1"]])
def test_a_job_that_ran_already_is_said_never_to_end_only_if_it_was_not_seen_to(session, ending):
    session.create(node("n1", 3), *gang("old", 2, on="n1"))
    session.start()
    session.at(1).create(*gang("new", 1))
    session.at(20).finish(*ending)
    session.at(30).replay()
    plan = fumarole.plan_nodes(trace=session.path, like="n1", goal="wait.max<=1h")
    assert any("never end" in line for line in plan.assumptions) == (len(ending) == 1)


def test_nodes_and_queues_change_when_they_did(session):
    session.create(node("n1", 1), queue("team", capability={"cpu": "1"}))
    session.start()
    session.at(1).create(*gang("large", 1, cpu=2), *gang("capped", 2, queue="team"), *gang("lost", 1, queue="late"))
    session.at(10).create(node("n2", 8) | {"spec": {"unschedulable": True}})
    session.at(20).patch("Node", "n2", {"spec": {"unschedulable": False}})
    session.at(30).patch("Queue", "team", {"spec": {"capability": {"cpu": "2"}}})
    session.at(40).create(queue("late"))
    session.at(50).delete("Node", "n1", "n2")
    result = session.at(500).replay()
    assert {job.job: job.started for job in result.jobs} == {
        "default/large": 20,
        "default/capped": 30,
        "default/lost": 40,
    }
    assert [job.restarts for job in result.jobs] == [1, 1, 1]


def test_a_job_that_was_evicted_and_ran_again_needs_its_last_run_time(session):
    session.create(node("n1"))
    session.start()
    session.at(1).create(*gang("a", 1))
    session.bind("n1", "a-0")
    session.at(50).evict("a-0")
    session.at(60).delete("Pod", "a-0")
    session.at(61).create(pod("a-0", "a"))
    session.at(70).bind("n1", "a-0")
    session.at(170).finish("a-0")
    assert times(session.replay()) == {"a": (1, 1, 1, 101)}


def test_a_job_that_is_deleted_while_it_waits_leaves_the_replay_too(session):
    session.create(node("n1", 1))
    session.start()
    session.at(1).create(*gang("a", 1))
    session.bind("n1", "a-0")
    session.at(2).create(*gang("impatient", 1))
    session.at(20).delete("PodGroup", "impatient")
    session.at(60).finish("a-0")
    _, job = session.replay().jobs
    assert (job.started, job.observed, sum(job.waited.values())) == (None, None, 18)
    assert "deleted" in job.reason


def test_jobs_of_one_second_keep_the_order_that_the_cluster_gave_them(session):
    session.create(node("n1", 1), *gang("running", 1, on="n1"))
    session.start()
    session.at(1.1).create(*gang("b", 1))
    session.at(1.6).create(*gang("a", 1))
    session.at(10).finish("running-0")
    assert times(session.at(30).replay())["a"][2] == 10


def test_cycles_fall_when_the_real_ones_did(session):
    """On whole seconds, `small` would take the room before `large` has come."""
    session.create(node("n1", 2), priority_class("high", 10), *gang("old", 2, on="n1"))
    session.start()
    session.at(1).create(*gang("small", 1))
    session.at(10.9).finish("old-0", "old-1")
    session.at(11.2).create(*gang("large", 2, priorityClassName="high"))
    session.at(11.4).bind("n1", "large-0", "large-1")
    session.at(20).finish("large-0", "large-1")
    session.at(20.6).bind("n1", "small-0")
    session.at(30).finish("small-0")
    assert [(job.started, job.finished) for job in session.replay().jobs] == [(20.6, 30), (11.4, 20)]
    assert [job.started for job in session.replay(period=0).jobs] == [10.9, pytest.approx(20.3)]


@pytest.mark.parametrize(("taken", "first"), [(["n1"], "small"), (["n1", "n2"], "large")])
def test_a_cycle_has_seen_an_end_just_before_it_only_if_it_used_the_room(session, taken, first):
    session.create(node("n1", 1), node("n2", 1), priority_class("high", 10))
    session.start()
    session.at(1).create(*gang("a", 1), *gang("b", 1))
    session.at(2).bind("n1", "a-0")
    session.bind("n2", "b-0")
    session.at(3).create(*gang("small", 1), *gang("large", 2, priorityClassName="high"))
    session.at(10.2).finish("a-0")
    session.at(10.95).finish("b-0")
    for index, name in enumerate(taken):
        session.at(11).bind(name, f"{first}-{index}")
    session.at(30).stop()

    started = {name: row[2] for name, row in times(session.replay()).items()}

    assert started[first] == pytest.approx(11, abs=0.1)


@pytest.mark.parametrize(("bound", "started"), [(3, 3), (30, 1)])
def test_a_replay_waits_for_a_cycle_that_was_a_little_late_but_for_no_other(session, bound, started):
    session.create(node("n1"))
    session.start()
    session.at(1).create(*gang("a", 1))
    session.at(bound).bind("n1", "a-0")
    session.at(bound + 60).finish("a-0")
    assert times(session.replay())["a"] == (1, bound, started, started + 60)


def test_a_replay_has_the_period_of_the_recorded_scheduler(session):
    two_gangs_in_a_row(session).create(*gang("last", 1))
    session.at(200).stop()
    session.path.write_text(session.path.read_text().replace('"period":1', '"period":20'))
    assert times(session.replay())["last"][2] == 67 + 2 * 20


@pytest.mark.parametrize(("taken", "expected"), [("n1", "n1"), ("n2", "n2"), ("busy", "n1")])
def test_a_tie_between_nodes_falls_as_it_did_but_a_worse_node_is_not_taken(session, taken, expected):
    session.create(node("n1"), node("n2"), node("busy"), pod("daemon", cpu=2, scheduler="other", on="busy"))
    session.start()
    session.at(1).create(*gang("a", 1))
    session.bind(taken, "a-0")
    session.at(10).stop()
    with fumarole.Simulator(trace=session.path) as simulator:
        simulator.run(until=5)
        assert simulator.jobs["default/a"].tasks[0].node.name == expected


def test_pods_that_an_operator_creates_after_admission_come_as_late_in_the_replay(session):
    session.create(node("n1"))
    session.start()
    session.at(1).create(group("train"))
    session.at(2).admit("train")
    session.at(9).create(pod("train-0", "train"))
    session.at(20).bind("n1", "train-0")
    assert times(session.at(30).replay())["train"][:3] == (1, 20, 9)


def test_a_line_that_is_cut_short_is_left_out_of_a_replay(session):
    two_gangs_in_a_row(session).stop()
    session.path.write_bytes(session.path.read_bytes()[:-9])
    result = fumarole.simulate(trace=session.path)
    assert len(result.jobs) == 2
    assert "cut short" in result.warnings[0]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ({"event": "started", "job": "default/x"}, "never submitted"),
        ({"event": "submitted", "job": "default/x", "roles": [{"replicas": "many"}]}, r"roles\[0\].replicas"),
        ({"event": "put", "kind": "Node", "key": "n"}, "apiVersion/Kind"),
        ({"event": "put", "kind": "v1/Node", "key": "n", "object": {"metadata": 3}}, "expected a map"),
    ],
)
def test_a_faulty_line_is_named(session, line, words):
    two_gangs_in_a_row(session).stop()
    number = len(session.lines()) + 2
    session.path.write_text(session.path.read_text() + json.dumps({"time": START + 99, **line}) + "\n")
    with pytest.raises(InputError, match=f"jsonl:{number}: .*{words}"):
        session.replay()


@pytest.mark.parametrize(
    ("marker", "change", "words"),
    [
        ('"configured"', {"config": 3}, "expected a map"),
        ('"configured"', {"config": {"actions": "allocate", "tiers": [{"plugins": [{"name": "gnag"}]}]}}, "gnag"),
        ('"configured"', {"config": {"actions": "allocate", "tiers": [{"plugins": 3}]}}, "plugins"),
        ('"v1/Node"', {"object": node("n1", "plenty")}, "plenty"),
    ],
)
def test_so_is_a_fault_in_the_configuration_or_the_cluster_that_it_began_with(session, marker, change, words):
    session.config = PREEMPTING
    two_gangs_in_a_row(session).stop()
    lines = session.path.read_text().splitlines()
    at = next(at for at, line in enumerate(lines) if marker in line)
    lines[at] = json.dumps(json.loads(lines[at]) | change)
    session.path.write_text("\n".join([*lines, ""]))
    with pytest.raises(InputError, match=f"jsonl:{at + 1}: .*{words}"):
        session.replay(strict=True, nodes="1:cpu=1")


def test_it_is_read_packed_piped_and_as_an_editor_saves_it(session, tmp_path):
    expected = times(two_gangs_in_a_row(session).replay())
    lines = [json.dumps(json.loads(line), sort_keys=True) for line in session.path.read_text().splitlines()]
    (tmp_path / "packed.jsonl.gz").write_bytes(gzip.compress(session.path.read_bytes()))
    (tmp_path / "edited.txt").write_text("\r\n".join([*lines, "", ""]), encoding="utf-8-sig")
    for trace in (tmp_path / "packed.jsonl.gz", tmp_path / "edited.txt", session.path.read_text()):
        assert times(fumarole.simulate(trace=trace)) == expected


def test_the_input_goes_on_top_of_the_recorded_cluster_and_stays(session):
    session.create(queue("default"))
    two_gangs_in_a_row(session).patch("Queue", "default", {"spec": {"weight": 2}})
    assert times(session.replay(nodes="1:like=n1"))["b"][2] == 6
    assert session.replay(queue("default", capability={"cpu": "1"})).summary.finished == 0
    elsewhere = session.replay(node("other", 1))
    assert elsewhere.summary.finished == 0
    assert "without the recorded cluster" in elsewhere.warnings[0]


def test_a_recorded_edit_takes_back_neither_what_a_side_brings_nor_a_swept_value(session):
    session.create(queue("default"))
    two_gangs_in_a_row(session).patch("Queue", "default", {"spec": {"weight": 2}})
    session.stop()
    labelled = {"kind": "Node", "metadata": {"name": "n1", "labels": {"a": "b"}}}
    side = yaml.safe_dump_all([queue("default", capability={"cpu": "1"}), labelled])

    swept = fumarole.sweep(arguments={"queue.default.capability.cpu": [1, 2]}, trace=session.path, workers=1)

    assert [run.result.summary.finished for run in swept.runs] == [0, 2]
    assert session.replay(config=side).summary.finished == 0


def test_nodes_are_planned_and_a_configuration_is_tuned_on_a_recording_alone(session):
    two_gangs_in_a_row(session).stop()
    assert fumarole.plan_nodes(trace=session.path, like="n1", goal="wait.max<=5s").nodes == 1
    tuning = fumarole.tune(trace=session.path, trials=2, workers=1)
    assert ("proportion" in tuning.config, tuning.searched.jobs + tuning.held_out.jobs) == (True, 2)


def test_a_recording_can_be_pickled_and_forked(session):
    two_gangs_in_a_row(session).stop()
    simulator = pickle.loads(pickle.dumps(fumarole.Simulator(trace=session.path)))
    simulator.run(until=20)
    assert times(simulator.fork().run()) == times(session.replay())


def _with_port(size):
    pods = gang("wide", size)
    for one in pods[1:]:
        one["spec"]["containers"][0]["ports"] = [{"containerPort": 80, "hostPort": 80}]
    return pods


def _apart(size):
    term = {"topologyKey": "host", "labelSelector": {"matchLabels": {"app": "wide"}}}
    pods = gang("wide", size, affinity={"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}})
    for one in pods[1:]:
        one["metadata"]["labels"] = {"app": "wide"}
    return pods


def _unlike(*cpus):
    return [group("wide", len(cpus)), *(pod(f"wide-{at}", "wide", cpu=cpu) for at, cpu in enumerate(cpus))]


@pytest.mark.parametrize(
    ("objects", "cause", "replays"),
    [
        (_with_port(3), "constraint", 1),
        (_with_port(2), "capacity", 0),
        (_apart(3), "constraint", 1),
        (_apart(2), "capacity", 0),
        (_unlike(3, 3, 2), "constraint", 1),
        (_unlike(3, 3, 1), "capacity", 1),
        (_unlike(2, 1, 1), "capacity", 0),
    ],
)
def test_a_gang_whose_own_pods_are_in_each_others_way_waits_for_a_constraint(
    session, monkeypatch, objects, cause, replays
):
    played, replay = [], shortage.replay
    monkeypatch.setattr(shortage, "replay", lambda scenario: played.append(scenario) or replay(scenario))
    session.create(node("n1", 4, host="1"), node("n2", 4, host="2"))
    session.start()
    session.at(1).create(*gang("busy", 2, cpu=4))
    session.bind("n1", "busy-0")
    session.bind("n2", "busy-1")
    session.at(5).create(*deepcopy(objects))
    session.at(60).finish("busy-0", "busy-1")

    result = session.replay(until=50)

    assert (list(result.jobs[1].waited), len(played)) == ([cause], replays)
