"""What is recorded, and how the file is kept."""

import gc
from types import FunctionType, ModuleType

import pytest

import fumarole
from fumarole import InputError
from fumarole.forecasting.history import read_history
from fumarole.simulation.traces.recorded_jobs import read_recorded_jobs
from fumarole.watching.recording.tape import Tape
from tests.live.objects import GANGS, gang, group, node, pod, priority_class, queue
from tests.watching import recorded
from tests.watching.pretend import START
from tests.watching.recorded import PREEMPTING, times, two_gangs_in_a_row, volcano_job

session = recorded.session


def test_statuses_that_keep_changing_are_not_recorded(session):
    session.create(node("n1"), queue("team"), *gang("old", 1, on="n1"))
    session.patch("Node", "n1", {"metadata": {"annotations": {"handshake": "0"}}})
    session.start()
    before = session.lines()
    session.at(1).patch("Node", "n1", {"metadata": {"annotations": {"handshake": "1"}}, "status": {"images": []}})
    session.patch("Queue", "team", {"status": {"running": 7, "state": "Open"}})
    session.patch("PodGroup", "old", {"status": {"running": 1}})
    session.patch("Pod", "old-0", {"status": {"conditions": [{"type": "Ready", "status": "True"}]}})
    assert session.at(2).lines() == before


def test_a_volcano_job_has_its_name_and_its_pods_before_it_is_admitted(session):
    session.create(node("n1", 4))
    session.start()
    session.at(1).create(*volcano_job("train", ("master", 1, 1), ("worker", 2, 2), runningEstimate="1m"))
    (job,) = session.at(9).replay().jobs
    assert (job.job, job.pods, job.started, job.observed) == ("default/train", 3, None, None)
    assert "not admitted" in job.reason
    (job,) = session.replay(nodes="1:cpu=4").jobs
    assert (job.started, job.duration) == (2, 60)


def test_plain_pods_are_a_job_with_or_without_the_group_that_volcano_makes(session):
    session.create(node("n1"))
    session.start()
    session.at(1).create(pod("alone"), pod("adopted"))
    name = f"podgroup-{(uid := session.get('Pod', 'adopted')['metadata']['uid'])}"
    made = group(name)
    made["metadata"]["ownerReferences"] = [{"kind": "Pod", "name": "adopted", "uid": uid, "controller": True}]
    session.at(2).create(made)
    session.patch("Pod", "adopted", {"metadata": {"annotations": {"scheduling.k8s.io/group-name": name}}})
    session.at(3).bind("n1", "alone", "adopted")
    session.at(13).finish("alone", "adopted")
    assert times(session.replay(strict=True)) == {"alone": (1, 3, 3, 13), "adopted": (1, 3, 3, 13)}


def test_a_job_has_the_most_pods_that_it_had_at_once(session):
    session.create(node("n1", 8))
    session.start()
    session.at(1).create(group("spark"), pod("driver", "spark"))
    session.bind("n1", "driver")
    for index in range(3):
        session.at(10 + index / 10).create(pod(f"executor-{index}", "spark", cpu=2))
    session.at(20).at(30).delete("Pod", "executor-0")
    session.at(31).create(pod("executor-3", "spark", cpu=2))
    assert [job.pods for job in session.at(40).replay().jobs] == [4]
    assert len(session.lines("changed")) == 1


def test_a_name_that_is_used_again_is_another_job(session):
    session.create(node("n1"), *gang("a-2", 1))
    session.start()
    for start in (10, 20):
        session.at(start).create(*gang("a", 1))
        session.bind("n1", "a-0")
        session.at(start + 5).delete("Pod", "a-0")
        session.delete("PodGroup", "a")
    assert times(session.replay()).keys() == {"a", "a-2", "a-3"}


def test_only_jobs_that_were_seen_to_end_are_history(session):
    two_gangs_in_a_row(session).create(*gang("runs", 1), *gang("waits", 2))
    session.at(98).bind("n1", "runs-0")
    result = session.at(120).replay()
    history = read_history(session.path)
    assert (history.count, history.warnings) == (2, [])
    assert len(result.warnings) == 2
    assert "still ran" in result.warnings[0]


def test_the_tail_of_a_long_recording_is_a_history_of_the_jobs_that_came_within_it(session):
    session.create(node("n1"), priority_class("high", 10))
    session.start()
    session.at(1).create(*gang("early", 1))
    session.bind("n1", "early-0")
    size = session.at(2).path.stat().st_size
    session.create(*gang("late", 1, priorityClassName="high"))
    session.bind("n1", "late-0")
    session.at(12).finish("early-0", "late-0")
    session.stop()
    with Tape(session.path) as tape:
        tail = tape.latest_jobs(tape.size - size + 9)
    assert [(job.name, job.duration) for job in read_recorded_jobs(tail).jobs] == [("late", 10)]


def test_it_holds_no_more_than_a_snapshot(session):
    session.config = f"{GANGS}metrics: {{elasticsearch.password: hunter2}}\n"
    session.create(node("n1"))
    session.start()
    job, its_group = volcano_job("train", ("worker", 1, 1), plugins={"ssh": ["--ssh-private-key=hunter2"]})
    pods = [pod("own"), pod("foreign", scheduler="other", on="n1"), job["spec"]["tasks"][0]["template"]]
    for one in pods:
        one["spec"]["containers"][0] |= {"env": [{"name": "KEY", "value": "hunter2"}], "args": ["hunter2"]}
        one.setdefault("metadata", {})["annotations"] = {"api-token": "hunter2"}
    session.at(1).create(job, its_group, *pods[:2])
    session.stop()
    assert len(session.lines("submitted")) == 2
    assert "foreign" in session.path.read_text()
    assert "hunter2" not in session.path.read_text()


def test_a_malformed_object_is_left_out_and_the_rest_replays(session):
    session.create(node("n1"), queue("bad", weight="heavy"))
    session.start()
    session.at(1).create(group("bad", minResources={"cpu": "-1"}), pod("bad-0", "bad"), *gang("good", 1))
    assert times(session.at(2).replay()).keys() == {"good"}


def test_after_a_restart_no_job_is_there_twice_and_what_happened_meanwhile_is_marked(session):
    session.create(node("n1", 8), node("n2"), *gang("old", 1, on="n1"))
    session.start()
    session.at(1).create(*(one for name in ("done", "stays", "ends", "vanishes", "waits") for one in gang(name, 1)))
    session.at(2).bind("n1", "done-0", "stays-0", "ends-0", "vanishes-0")
    session.at(10).finish("done-0")
    session.kill()
    before = len(session.lines())
    session.at(20).finish("ends-0")
    session.delete("Pod", "vanishes-0")
    session.delete("PodGroup", "vanishes")
    session.delete("Node", "n2")
    session.at(30).bind("n1", "waits-0")
    session.create(*gang("brief", 1))
    session.at(32).bind("n1", "brief-0")
    session.at(35).finish("brief-0")
    session.at(100).start()
    marks = {
        (line["event"], line.get("job") or line.get("key")): (
            line["time"] - START,
            *filter(line.get, ("unseen", "orLater")),
        )
        for line in session.lines()[before:]
    }
    assert marks == {
        ("watching", None): (100,),
        ("deleted", "n2"): (100,),
        ("ended", "default/ends"): (20, "unseen"),
        ("ended", "default/vanishes"): (10, "unseen", "orLater"),
        ("started", "default/waits"): (30,),
        ("submitted", "default/brief"): (30,),
        ("assembled", "default/brief"): (30,),
        ("started", "default/brief"): (32,),
        ("ended", "default/brief"): (35, "unseen"),
    }
    assert len(session.replay().jobs) == 6
    assert read_history(session.path).count == 3


def test_a_kill_at_any_byte_costs_at_most_the_last_line(session):
    two_gangs_in_a_row(session).stop()
    whole = session.path.read_bytes()
    ends = [at + 1 for at, byte in enumerate(whole) if byte == ord("\n")]
    for size in sorted({5, 30, *(end + step for end in ends[:-1] for step in (-1, 0, 9))}):
        session.path.write_bytes(whole[:size])
        session.at(200).start()
        session.stop()
        assert session.path.read_bytes().startswith(whole[: max(end for end in (0, *ends) if end <= size + 1)])
        if size >= ends[0] - 1:
            told = sorted((line["job"], line["event"]) for line in session.lines("submitted", "started", "ended"))
            assert told == [(f"default/{job}", event) for job in "ab" for event in ("ended", "started", "submitted")]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("name,submit,duration\na,0,1\n", "not a recording"),
        ('{"kind": "List"}', "not a recording"),
        ("\n", "not a recording"),
        ('{"fumarole":"recording","format":2,"time":0}\n{"cut', "format 2; the newest known is 1. Upgrade"),
        ('{"fumarole":"recording","format":1,"time":0}\nnonsense\n{"cut', "jsonl:2: expected a JSON object"),
    ],
)
def test_any_other_file_is_neither_added_to_nor_replayed(session, content, words):
    session.path.write_text(content)
    for use in (session.start, lambda: fumarole.simulate(trace=session.path)):
        with pytest.raises(InputError, match=words):
            use()
    assert session.path.read_text() == content


def test_a_place_that_cannot_be_recorded_to_is_refused(session, tmp_path):
    session.start()
    refusals = {session.path: "another process", tmp_path: "plain file", tmp_path / "no/a.jsonl": "No such file"}
    for path, words in refusals.items():
        with pytest.raises(InputError, match=words):
            Tape(path)


def test_a_change_of_the_configuration_is_recorded_and_warned_of(session):
    two_gangs_in_a_row(session).config = PREEMPTING
    assert "configuration changes here" in session.replay().warnings[0]
    assert session.replay(config=PREEMPTING).warnings == []


def test_the_recorder_forgets_the_jobs_that_have_gone(session):
    def reachable():
        seen, due = set(), [vars(session._recorder)]
        while due:
            if id(one := due.pop()) not in seen and not isinstance(one, type | ModuleType | FunctionType):
                seen.add(id(one))
                due += gc.get_referents(one)
        return len(seen)

    session.create(node("n1"))
    session.start()
    counts = []
    for index in range(60):
        session.at(10 * index).create(*gang(f"j{index}", 2), pod(f"p{index}", scheduler="other", on="n1"))
        session.at(10 * index + 1).bind("n1", f"j{index}-0", f"j{index}-1")
        session.at(10 * index + 2).delete("Pod", f"j{index}-0", f"j{index}-1", f"p{index}")
        session.delete("PodGroup", f"j{index}")
        session.at(10 * index + 3)
        counts += [reachable()] if index in (9, 59) else []
    assert len(session.lines("ended")) == 60
    assert counts[1] < counts[0] + 20
