import json

import pytest
import yaml
from click.testing import CliRunner

import fumarole
from fumarole.cli import main
from fumarole.comparison.result import Fate
from fumarole.testing import Cluster
from tests.lint.helpers import config

QUOTAS = config(["priority", "predicates", "proportion"])


def queue(name="team", **spec):
    return {"kind": "Queue", "metadata": {"name": name}, "spec": spec}


def cluster():
    cluster = Cluster()
    cluster.node("n1", cpu=4)
    cluster.queue("team", weight=2, capability={"cpu": "4", "memory": "1Gi"})
    cluster.job("train", pods=2, cpu=2, queue="team")
    return [*cluster.manifests, QUOTAS]


def test_a_quota_that_is_cut_stops_the_job_and_the_difference_is_shown():
    cut = queue(weight=2, capability={"cpu": 1, "memory": "1024Mi"}, parent="root", reclaimable=True)

    comparison = fumarole.compare(cluster(), [cut], fail_on="evictions,waiting")

    assert [(side.config, side.bound, side.waiting) for side in comparison.configs] == [
        ("current", 2, 0),
        ("config 1", 0, 2),
    ]
    assert comparison.to_dict()["objects"] == [
        {"kind": "Queue", "name": "team", "present": [True, True], "fields": {"spec.capability.cpu": ["4", 1]}}
    ]
    (failure,) = comparison.failures
    assert failure.startswith("config 1 leaves 2 pods of default/train waiting that current runs: not admitted")
    assert fumarole.compare(cluster(), [cut, None], fail_on=["waiting"]).failures == []


def test_a_field_that_a_side_leaves_out_is_shown_to_change():
    (changed,) = fumarole.compare(cluster(), [queue(capability={"cpu": 4})]).objects

    assert changed.fields == {"spec.weight": [2, 1], "spec.capability.memory": ["1Gi", None]}


def test_sides_may_have_different_nodes_queues_and_pods():
    more = Cluster()
    more.node("n2", cpu=12)
    more.queue("guests")
    more.job("visit", cpu=8, queue="guests")
    more.job("resident", cpu=1, queue="guests", on="n2")

    added = {"kind": "List", "items": more.manifests}
    grown = fumarole.compare(cluster(), {"now": None, "grown": added}, fail_on="waiting")
    shrunk = fumarole.compare(cluster(), {"grown": added, "now": None}, fail_on="waiting")

    fates = {pod.pod: list(pod.fates) for pod in grown.pods}
    assert fates["default/visit-0"] == fates["default/resident-0"] == [Fate("absent"), Fate("runs", "n2")]
    assert {queue.queue: queue.share for queue in grown.queues} == {"team": [1, 0.25], "guests": [0, 0.5625]}
    assert ("Node", "n2", [False, True]) in [(one.kind, one.name, one.present) for one in grown.objects]
    assert (grown.configs[1].changes["runs"], shrunk.configs[1].changes["absent"], shrunk.failures) == (2, 2, [])


def test_more_evictions_fail_and_as_many_do_not():
    full = Cluster()
    full.node("n", cpu=4)
    full.job("low", cpu=4, on="n", priority=1)
    full.job("high", cpu=4, priority=9)
    calm, rough = (config(["priority"], actions=actions) for actions in ("allocate", "allocate, preempt"))

    def failures(**sides):
        return fumarole.compare(full.manifests, sides, fail_on="evictions").failures

    assert failures(a=calm, b=calm, c=rough) == ["c evicts 1 pod, against 0 under a: default/low-0"]
    assert failures(a=rough, b=rough, c=calm) == []


@pytest.mark.parametrize(
    ("cpu", "fail_on", "status", "said"),
    [
        (1, "evictions,waiting", 1, "failed: quota.yaml leaves 2 pods of default/train waiting"),
        (1, "evictions", 0, ""),
        (8, "waiting", 0, ""),
        (1, "eviction", 2, "Did you mean 'evictions'?"),
    ],
)
def test_the_command_fails_a_ci_job_and_says_why(cpu, fail_on, status, said, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cluster.json").write_text(json.dumps(cluster()[:-1]))
    (tmp_path / "quota.yaml").write_text(yaml.safe_dump(queue(weight=2, capability={"cpu": cpu, "memory": "1Gi"})))

    run = CliRunner().invoke(main, ["compare", "-f", "cluster.json", "-c", "quota.yaml", "--fail-on", fail_on])

    assert (run.exit_code, said in run.stderr, bool(run.stderr)) == (status, True, bool(said))
    assert status == 2 or f"Queue team: capability.cpu 4 {cpu}" in " ".join(run.stdout.split())


@pytest.mark.parametrize(("tried", "bound"), [(config(["gang"]), 3), (QUOTAS, 2)], ids=["other", "alike"])
def test_a_single_configuration_is_compared_with_the_inputs_own(tried, bound):
    more = Cluster()
    more.node("n2", cpu=4)
    more.job("beyond-the-quota", cpu=1, queue="team")

    comparison = fumarole.compare([*cluster(), *more.manifests], [tried])

    assert [(side.config, side.bound, side.borrowed_from) for side in comparison.configs] == [
        ("current", 2, "<manifests>"),
        ("config 1", bound, None),
    ]


def test_a_file_is_not_compared_with_itself(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cluster.json").write_text(json.dumps(cluster()[:-1]))
    (tmp_path / "tiers.yaml").write_text(QUOTAS)

    with pytest.raises(ValueError, match="two or more"):
        fumarole.compare(tmp_path, ["tiers.yaml"])
