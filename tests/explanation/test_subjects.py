import pytest

from fumarole import InputError
from tests.explanation.asking import ask


@pytest.fixture(autouse=True)
def _jobs(cluster):
    cluster.node("n1")
    cluster.queue("research")
    cluster.job("train", cpu=1)
    cluster.job("research", cpu=1)
    cluster.job("eval", cpu=1, namespace="queue")
    cluster.add({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "bare"}, "spec": BARE})


BARE = {"schedulerName": "volcano", "containers": [{"name": "main", "image": "app"}]}


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("train", "Job default/train "),
        ("default/train", "Job default/train "),
        ("train-0", "Pod default/train-0 "),
        ("pod/default/train-0", "Pod default/train-0 "),
        ("job/research", "Job default/research "),
        ("queue/research", "Queue research "),
        ("queue.scheduling.volcano.sh/research", "Queue research "),
        ("queue/eval", "Job queue/eval "),
        ("default", "Queue default "),
        ("bare", "Pod default/bare "),
    ],
)
def test_a_name_needs_only_as_much_as_tells_it_apart(cluster, name, start):
    assert ask(cluster, name).summary.startswith(start)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("trian", "there is no pod, job, queue or node 'trian'. Did you mean 'train'?"),
        ("prod/train", "Did you mean 'default/train'?"),
        ("queue/reserch", "there is no queue 'reserch'. Did you mean 'research'?"),
        ("research", "'research' names 2 things. Choose one: job/default/research, queue/research"),
        ("zzz", "unless --scheduler-name names that scheduler"),
        ("", "there is no pod, job, queue or node ''"),
    ],
)
def test_any_other_name_gets_advice(cluster, name, message):
    with pytest.raises(InputError) as refused:
        ask(cluster, name)
    assert message in str(refused.value)


def workload(version, kind, name, **spec):
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": spec}


def dumped(name, group, owner, **spec):
    """A PodGroup and its pod, as a controller leaves them in a cluster."""
    metadata = {"ownerReferences": [{"kind": owner[0], "name": owner[1], "controller": True}]}
    annotations = {"scheduling.k8s.io/group-name": group}
    yield {**workload("scheduling.volcano.sh/v1beta1", "PodGroup", group), "metadata": {"name": group, **metadata}}
    yield {
        **workload("v1", "Pod", name, **BARE, **spec),
        "metadata": {"name": name, "annotations": annotations, **metadata},
    }


UID = "0b6f3c1e-5a44-4a6e-9d0c-2f6c1c7a9e1"


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("front", "Job default/front runs"),
        ("deployment/front", "Job default/front runs"),
        ("Deployment/default/front", "Job default/front runs"),
        ("deployment.apps/front", "Job default/front runs"),
        ("podgroup-front", "Job default/front runs"),
        ("sums", "Job default/sums runs"),
        ("job/sums", "Job default/sums runs"),
        ("nightly", "Job default/nightly runs"),
        ("chat", "Job default/chat waits"),
        ("n1", "Node n1 "),
    ],
)
def test_a_workload_goes_by_its_own_name(cluster, name, start):
    sizes = {"cores": 1, "memory": "1g"}
    cluster.add(
        workload("apps/v1", "Deployment", "front", template={"spec": BARE}),
        workload("sparkoperator.k8s.io/v1beta2", "SparkApplication", "sums", batchScheduler="volcano", driver=sizes),
        *dumped("nightly-0", f"nightly-{UID}0", ("Job", "nightly")),
        *dumped("chat-old", f"podgroup-{UID}1", ("ReplicaSet", "chat-67b5cb58cb"), nodeName="n1"),
        *dumped("chat-new", f"podgroup-{UID}2", ("ReplicaSet", "chat-5c9d7f6b84"), nodeSelector={"no": "such"}),
    )

    assert ask(cluster, name, replays=0).summary.startswith(start)
