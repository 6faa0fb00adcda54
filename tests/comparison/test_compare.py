import pytest

import fumarole
from fumarole.comparison.result import Fate
from fumarole.testing import Cluster
from tests.conformance.recorded import cases
from tests.lint.helpers import config, entry

SPREAD = config(["predicates", "nodeorder"])
PACK = config(["predicates", entry("binpack", {"binpack.resources": "nvidia.com/gpu"})])


def scattered():
    return cases("core")["report-gpus-scattered"]["objects"]


def test_packing_lets_the_large_pod_run_and_strands_no_gpu():
    comparison = fumarole.compare(scattered(), {"spread": SPREAD, "pack": PACK})
    spread, pack = comparison.configs
    large = next(pod for pod in comparison.pods if pod.job == "default/whole-node")

    assert (spread.config, spread.waiting, spread.gpus_in_use, spread.gpus_stranded) == ("spread", 1, 8, 8)
    assert (pack.config, pack.waiting, pack.gpus_in_use, pack.gpus_stranded) == ("pack", 0, 16, 0)
    assert pack.changes == {"runs": 1, "moves": 4, "pipelined": 0, "waits": 0, "evicted": 0}
    assert list(large.fates) == [Fate("waits"), Fate("runs", "n2")]
    assert "lack nvidia.com/gpu" in large.fates[0].reason
    assert [(queue.queue, queue.share) for queue in comparison.queues] == [("default", [0.5, 1.0])]


@pytest.mark.parametrize("name", ["mixed-7", "mixed-9", "guide-resource-strategy-job"])
def test_each_side_is_what_schedule_gives(name):
    case = cases("core")[name]
    configs = [case["config"], "preset:default", case["config"]]
    comparison = fumarole.compare(case["objects"], configs, now=0)

    assert list(comparison.results.values()) == [fumarole.schedule(case["objects"], one, now=0) for one in configs]
    assert not any(comparison.configs[2].changes.values())


def test_a_victim_is_compared_with_the_pod_left_running():
    cluster = Cluster()
    cluster.node("n", cpu=4)
    cluster.job("low", cpu=4, on="n", priority=1)
    cluster.job("high", cpu=4, priority=9)
    configs = [config(["priority"], actions=actions) for actions in ("allocate", "allocate, preempt")]

    def fates(**options):
        return {pod.pod: list(pod.fates) for pod in fumarole.compare(cluster.manifests, configs, **options).pods}

    assert fates() == {
        "default/low-0": [Fate("runs", "n"), Fate("evicted", "n")],
        "default/high-0": [Fate("waits"), Fate("runs", "n")],
    }
    assert fates(cycles=1)["default/high-0"] == [Fate("waits"), Fate("pipelined", "n")]


@pytest.mark.parametrize(
    ("waiting", "stranded"),
    [
        pytest.param([], 0, id="nothing waits"),
        pytest.param([{"gpu": 4}], 3, id="too few GPUs are left"),
        pytest.param([{"gpu": 1, "cpu": 4}], 3, id="too little cpu is left"),
        pytest.param([{"gpu": 16}], 0, id="the node is too small in any case"),
        pytest.param([{"cpu": 4}], 0, id="the pod needs no GPU"),
        pytest.param([{"gpu": 4}, {"gpu": 1, "queue": "closed"}], 0, id="another waiting pod has room"),
    ],
)
def test_stranded_gpus(waiting, stranded):
    cluster = Cluster()
    cluster.node("n", cpu=8, gpu=4)
    cluster.queue("closed", state="Closed")
    cluster.job("running", cpu=6, gpu=1, on="n")
    for number, job in enumerate(waiting):
        cluster.job(f"job-{number}", **job)

    assert fumarole.compare(cluster.manifests, ["preset:default"] * 2).configs[0].gpus_stranded == stranded


def test_configurations_get_names_of_their_own():
    comparison = fumarole.compare(scattered(), ["preset:helm", "preset:helm", PACK])

    assert list(comparison.results) == ["preset:helm", "preset:helm (2)", "config 3"]


def test_a_warning_stands_once_or_says_whose_it_is():
    cluster = Cluster()
    cluster.job("a", cpu=1, queue="absent")
    shared, own = fumarole.compare(cluster.manifests, {"a": SPREAD, "b": config(["gang"], colour=1)}).warnings

    assert shared.startswith("<manifests>: PodGroup")
    assert own.startswith("b: <config>:5: 'colour'")


def test_the_errors_of_all_configurations_are_raised_together():
    with pytest.raises(fumarole.InputError) as raised:
        fumarole.compare(scattered(), [config(["xgpu"]), config(["gangs"])])

    assert [finding.code for finding in raised.value.findings] == ["vendor-plugin", "unknown-plugin"]


@pytest.mark.parametrize("configs", ["preset:helm", ["preset:helm"]])
def test_one_configuration_is_not_enough(configs):
    with pytest.raises(ValueError, match="two or more"):
        fumarole.compare(scattered(), configs)
