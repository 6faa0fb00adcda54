import pytest

import fumarole
from fumarole.testing import assert_contract

COOLDOWN = "volcano.sh/cooldown-time"
GANG = {"name": "gang", "enablePreemptable": False}
CONFIG = {
    "actions": "allocate, preempt",
    "tiers": [{"plugins": [{"name": "priority"}, GANG, {"name": "cdp"}, {"name": "predicates"}]}],
}


@pytest.fixture
def contested(cluster):
    cluster.node("n", cpu=1)
    cluster.job("urgent", cpu=1, priority=10)
    return cluster


@pytest.mark.parametrize("where", ["labels", "annotations"])
def test_a_pod_is_spared_until_its_cooldown_ends_and_cdp_wakes_for_that(contested, where):
    contested.job("low", cpu=1, on="n", running_for="4m", **{where: {COOLDOWN: "10m"}})
    outcome = contested.schedule(config=CONFIG)
    outcome.assert_waits("urgent", because="cdp permitted too few victims")
    assert outcome.wake_at == contested.now + 360
    contested.advance("6m")
    contested.schedule(config=CONFIG).assert_evicted("low")


def test_the_label_beats_the_annotation_even_if_it_is_malformed(contested):
    contested.job("low", cpu=1, on="n", running_for="1m", labels={COOLDOWN: "600"}, annotations={COOLDOWN: "10m"})
    outcome = contested.schedule(config=CONFIG)
    outcome.assert_evicted("low")
    assert "'600' is not a duration" in outcome.result.warnings[0]


def test_check_names_a_pod_that_does_not_say_when_it_started(contested):
    metadata = {"name": "undated", "labels": {COOLDOWN: "10m"}}
    spec = {"schedulerName": "volcano", "nodeName": "n", "containers": [{"name": "main", "image": "app"}]}
    contested.add({"kind": "Pod", "metadata": metadata, "spec": spec, "status": {"phase": "Running"}})
    assert "cooldown-without-start" in {one.code for one in fumarole.check(contested.manifests, CONFIG)}


def test_check_notices_that_nothing_evicts():
    assert [one.code for one in fumarole.check((), CONFIG | {"actions": "allocate"})] == ["idle-plugin"]


@pytest.mark.filterwarnings("error")
def test_it_keeps_the_contract():
    assert_contract("cdp", annotations={COOLDOWN: ["1s", "1h", "100h"]}, clusters=range(8))
