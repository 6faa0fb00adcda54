from concurrent.futures import ThreadPoolExecutor

import pytest

import fumarole
from fumarole import InputError, hookimpl
from tests.simulation.playing import job, tiers

GPU = "nvidia.com/gpu"
JOBS = [
    job(f"{name}{n}", 0, length, queue=name, **{GPU: 1}) for name, length in (("a.b", 10), ("c", 50)) for n in range(6)
]
GIVEN = {"trace": JOBS, "nodes": f"1:cpu=4,{GPU}=4", "period": 0}


def queue(name, **spec):
    return {"kind": "Queue", "metadata": {"name": name}, "spec": spec}


def queues(**spec):
    return [queue("a.b", **spec), queue("c")]


def summaries(manifests, configs, **options):
    return [run.result.summary for run in fumarole.sweep(manifests, configs, workers=1, **GIVEN | options).runs]


@pytest.mark.parametrize(
    ("plugin", "field", "values", "as_spec"),
    [
        ("proportion", "weight", [1, 3], lambda value: {"weight": value}),
        ("proportion", "priority", [0, 1], lambda value: {"priority": value}),
        ("proportion", f"capability.{GPU}", [1, "2"], lambda value: {"capability": {GPU: value}}),
        ("proportion", "guarantee.cpu", [0, "3000m"], lambda value: {"guarantee": {"resource": {"cpu": value}}}),
        ("capacity", "deserved.cpu", [0, 3], lambda value: {"deserved": {"cpu": value}}),
    ],
)
def test_a_swept_queue_is_as_if_it_had_been_written_so(plugin, field, values, as_spec):
    config = tiers(plugin)
    others = [queue("c", deserved={"cpu": 1})]
    edited = [fumarole.simulate([queue("a.b", **as_spec(value)), *others], config, **GIVEN).summary for value in values]

    assert summaries([queue("a.b"), *others], config, arguments={f"queue.a.b.{field}": values}) == edited
    if field != "priority":
        assert edited[0] != edited[1]


def test_null_lifts_a_limit_and_a_queue_that_only_the_trace_names_can_be_swept():
    config, key = tiers("proportion"), "queue.a.b.capability.cpu"
    lifted = summaries(queues(capability={"cpu": 1}), config, arguments={key: [1, None]})

    assert lifted == summaries((), config, arguments={key: [1, None]})
    assert lifted[1] == fumarole.simulate(queues(), config, **GIVEN).summary != lifted[0]
    assert fumarole.sweep(arguments={key: [None]}, **GIVEN).ranking[0].name == f"default {key}=null"


def test_a_plugin_that_reads_queues_as_objects_sees_the_swept_value():
    seen = set()

    class Reads:
        kinds = ("scheduling.volcano.sh/v1beta1/Queue",)

        def __init__(self, session):
            self.session = session

        @hookimpl
        def on_session_close(self):
            seen.update(one["spec"]["weight"] for one in self.session.objects("Queue"))

    summaries(queue("c"), tiers("reads"), arguments={"queue.c.weight": [2, 7]}, plugins={"reads": Reads})

    assert seen == {2, 7}


def test_the_number_of_nodes_is_swept_also_on_another_executor():
    node = {"kind": "Node", "metadata": {"name": "n"}, "status": {"allocatable": {"cpu": 4, GPU: 4, "pods": 9}}}
    afresh = [fumarole.simulate(node, **GIVEN | {"nodes": f"{count}:like=n"}).summary for count in (0, 2)]

    with ThreadPoolExecutor(1) as executor:
        assert summaries(node, (), nodes="5:like=n", arguments={"nodes": [0, 2]}, executor=executor) == afresh
    assert afresh[0].wait.max > afresh[1].wait.max == 0


def test_each_side_has_its_own_manifests_and_a_side_without_a_queue_runs_once():
    base, capped = [*queues(), tiers("proportion")], queue("c", capability={"cpu": 1})
    sides = {"now": None, "capped": capped, "more": queue("d")}

    sweep = fumarole.sweep(base, sides, arguments={"queue.d.weight": [1, 2]}, workers=1, **GIVEN)

    assert [run.name for run in sweep.runs] == ["now", "capped", "more queue.d.weight=1", "more queue.d.weight=2"]
    assert [run.result.summary.makespan for run in sweep.runs[:2]] == [100, 300]
    assert sweep.runs[1].result.summary == fumarole.simulate(base, capped, **GIVEN).summary
    assert sweep.warnings == []


def test_sides_with_different_nodes_play_the_same_generated_jobs():
    def node(cpu):
        size = {"cpu": cpu, "memory": f"{cpu}Gi", "pods": 99}
        return {"kind": "Node", "metadata": {"name": "n"}, "status": {"allocatable": size}}

    small, large = (
        run.result.summary for run in fumarole.sweep((), [node(8), node(64)], generate="jobs=30,load=2", workers=1).runs
    )

    assert small.useful_work == pytest.approx(large.useful_work)
    assert small.wait.mean > large.wait.mean


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("queue.ab.weight", 1, "there is no queue 'ab'. Did you mean 'a.b'"),
        ("queue.nobody.weight", 1, "There are a.b, c, default and root"),
        ("queue.c.capability.gpu", 1, "no node or queue has the resource 'gpu'. Did you mean 'nvidia.com/gpu'"),
        ("queue.c.capability.nvidia.com/gpus", 1, "Did you mean 'nvidia.com/gpu'"),
        ("queue.c.capability", 1, "'queue.c.capability' is not a field of a queue"),
        ("queue.c.weight", 0, "queue.c.weight: 0 is not a whole number from 1"),
        ("queue.c.weight", 1.5, "1.5 is not a whole number"),
        ("queue.c.deserved.cpu", "lots", "'lots' is not a quantity"),
        ("queue.c.deserved.cpu", -1, "out of range"),
        ("nodes", -1, "nodes: -1 is not a whole number"),
    ],
)
def test_a_bad_name_or_value_is_refused(key, value, message):
    with pytest.raises(InputError, match=message):
        summaries(queues(), (), arguments={key: [value]})
