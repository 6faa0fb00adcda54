import random

import pytest

from fumarole.engine.working_copy import WorkingCopy
from fumarole.model.kinds import RESOURCE_QUOTA, Kind
from fumarole.offline.scenario import load_scenario


def figures(state):
    return (
        {name: (node.used, node.releasing, sorted(t.key for t in node.tasks)) for name, node in state.nodes.items()},
        {name: (queue.allocated, sorted(queue.jobs)) for name, queue in state.queues.items()},
        {key: (job.allocated, job.counts, sorted(t.key for t in job.tasks)) for key, job in state.jobs.items()},
        {key: (task.job and task.job.key, task.node and task.node.name) for key, task in state.tasks.items()},
        (sorted(state.stranded), state.releasing),
    )


@pytest.mark.parametrize("seed", range(20))
def test_objects_may_come_and_go_in_any_order(cluster, seed):
    cluster.nodes(2)
    cluster.queue("q")
    cluster.job("a", pods=3, cpu=1, on=["node-1", "node-2", None], queue="q")
    cluster.job("b", pods=2, cpu=2, on="node-1", terminating=True)
    snapshot = load_scenario(cluster.manifests, None).snapshot
    state, chance = WorkingCopy(), random.Random(seed)
    objects = [
        *((state.put_node, state.remove_node, node, node.name) for node in snapshot.nodes),
        *((state.put_queue, state.remove_queue, queue, queue.name) for queue in snapshot.queues),
        *((state.put_group, state.remove_group, group, group.key) for group in snapshot.groups),
        *((state.put_pod, state.remove_pod, pod, pod.key) for pod in snapshot.pods),
    ]
    for put, remove, value, name in chance.choices(objects, k=40):
        put(value)
        if chance.random() < 0.4:
            remove(name)
    for put, _, value, _ in chance.sample(objects, len(objects)):
        put(value)
    assert figures(state) == figures(WorkingCopy(snapshot))


def test_the_quotas_are_counted_anew_only_when_one_has_changed():
    state = WorkingCopy()
    book = state.quotas
    state.objects.put(Kind("v1/Service"), "default/s", {})
    assert state.quotas is book
    state.objects.put(RESOURCE_QUOTA, "default/q", {})
    assert state.quotas is not book
