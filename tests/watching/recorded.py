"""A cluster that is being recorded, and what happens in it."""

import json
from contextlib import ExitStack

import pytest

import fumarole
from fumarole.config.sources import load_config
from fumarole.kube.logbook import Logbook
from fumarole.watching.recording.recorder import ClusterRecorder
from fumarole.watching.recording.tape import Tape
from tests.live.objects import GANGS, gang, group, node, pod
from tests.watching.pretend import START, Pretend

PREEMPTING = GANGS.replace("backfill", "preempt")


class Session:
    """A cluster that is being recorded. What a test does counts from the time that it last named."""

    def __init__(self, path):
        self.cluster, self.path, self.config = Pretend(), path, GANGS
        self._recorder, self._open = None, ExitStack()

    def __getattr__(self, name):
        return getattr(self.cluster, name)

    def at(self, seconds):
        if self._recorder:
            self._recorder.note(self.cluster.batch(), load_config(self.config))
        self.cluster.now = START + seconds
        return self

    def start(self):
        self._recorder = ClusterRecorder(self._open.enter_context(Tape(self.path)), ["fumarole"], 1, Logbook())
        self._recorder.note(self.cluster.batch(everything=True), load_config(self.config))

    def kill(self):
        self.at(self.cluster.now - START)
        self._recorder = None
        self._open.close()

    def stop(self):
        if self._recorder:
            self._recorder.note(self.cluster.batch(), load_config(self.config), is_last=True)
        self.kill()

    def lines(self, *events):
        lines = map(json.loads, self.path.read_text().splitlines()[1:])
        return [line for line in lines if line["event"] in events or not events]

    def replay(self, *manifests, **options):
        self.stop()
        return fumarole.simulate(manifests, trace=self.path, **options)


@pytest.fixture
def session(tmp_path):
    session = Session(tmp_path / "history.jsonl")
    yield session
    session.kill()


def times(result):
    return {job.job.partition("/")[2]: (job.submitted, job.observed, job.started, job.finished) for job in result.jobs}


def two_gangs_in_a_row(session):
    session.create(node("n1", 2))
    session.start()
    session.at(5).create(*gang("a", 2))
    session.at(5.5).create(*gang("b", 2))
    session.at(6).bind("n1", "a-0", "a-1")
    session.at(66).finish("a-0", "a-1")
    session.at(67).bind("n1", "b-0", "b-1")
    session.at(97).finish("b-0", "b-1")
    return session


def volcano_job(name, *tasks, **spec):
    def task(role, replicas, cpu):
        return {"name": role, "replicas": replicas, "template": {"spec": pod("", cpu=cpu)["spec"]}}

    uid = "12345678-0000-0000-0000-000000000000"
    owner = {"apiVersion": "batch.volcano.sh/v1alpha1", "kind": "Job", "name": name, "uid": uid, "controller": True}
    its_group = group(f"{name}-{uid}", sum(task[1] for task in tasks), minResources={"cpu": "5"})
    its_group["metadata"]["ownerReferences"] = [owner]
    job = {"kind": "Job", "metadata": {"name": name, "uid": uid}, "spec": {"tasks": [task(*t) for t in tasks], **spec}}
    return job, its_group
