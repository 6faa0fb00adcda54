from pathlib import Path

import pytest

import fumarole
from fumarole.manifests.loader import LoadOptions, load
from fumarole.manifests.objects import Deletion
from fumarole.model.kinds import VOLCANO_JOB
from fumarole.offline.scenario import read_sources
from tests.lint.fixes.by_field import followed, is_mechanical
from tests.manifests.admission.cases import GPU, REFUSED, TAKEN, box, group, job, pod, queue, task, thing
from tests.manifests.admission.predictions import beside_queues, checked, dumped, findings, refusals, scheduled
from tests.manifests.builders import node

HERE = Path(__file__).parent
MECHANICAL = [name for name, manifest in REFUSED.items() if is_mechanical(refusals(beside_queues(manifest))[0])]


def codes(manifests):
    return [one.code for one in findings(manifests)]


def test_a_guarantee_above_the_capability_is_reported_at_its_line():
    (found,) = fumarole.check(HERE / "queue-refused-by-webhook.yaml", "preset:helm")
    assert (found.code, found.line) == ("refused-object", 16)
    assert found.fix == (
        "Set spec.deserved.cpu to 4, spec.deserved.memory to 4Gi, spec.capability.cpu to 4 "
        "and spec.capability.memory to 4Gi."
    )


def test_a_jobs_volumes_are_on_its_pods():
    claim = thing("PersistentVolumeClaim", "dataset", spec={})
    snapshot, _ = checked([HERE / "job-volumes.yaml", claim])
    assert [[volume.claim for volume in one.volumes] for one in snapshot.groups[0].planned] == [["dataset"]]


@pytest.mark.parametrize("name", TAKEN | REFUSED)
def test_it_is_refused_as_in_a_cluster(name):
    assert bool(refusals(beside_queues((TAKEN | REFUSED)[name]))) == (name in REFUSED)


@pytest.mark.parametrize("name", MECHANICAL)
def test_following_the_fixes_ends_the_refusal(name):
    manifests = beside_queues(REFUSED[name])
    for finding in refusals(manifests):
        manifests = followed(manifests, finding)
    assert refusals(manifests) == []


def test_a_parent_that_is_raised_for_its_children_keeps_its_own_amounts_in_order():
    parent = queue("org", capability={"cpu": 2})
    manifests = [parent, *(queue(name, {"cpu": 2}, deserved={"cpu": 2}, parent="org") for name in "ab")]
    found = refusals(manifests)
    assert {one.message.partition(":")[0] for one in found} == {"Queue b"}
    fixed = followed(manifests, found[0])
    assert fixed[0]["spec"] == {"capability": {"cpu": 4}, "deserved": {"cpu": 4}, "guarantee": {"resource": {"cpu": 4}}}
    assert refusals(fixed) == []


def test_queues_may_be_written_in_any_order():
    assert codes([queue("a", deserved={GPU: 1}, parent="org"), queue("org", deserved={GPU: 1})]) == []


def test_the_built_in_queue_has_nothing_to_share_among_children():
    assert codes([queue(deserved={"cpu": 1}, parent="default")]) == ["refused-object"]


def test_a_circle_of_parents_is_refused():
    found = findings([queue("a", parent="b"), queue("b", parent="a"), job(queue="a")])
    assert [one.message.partition(":")[0] for one in found] == ["Queue a", "Queue b", "Job j"]


def test_what_is_in_a_dump_is_left_alone_until_it_is_edited():
    odd = dumped(queue("odd", {"cpu": 4}))
    edit = odd | {"spec": odd["spec"] | {"weight": 2}}
    assert codes([odd, dumped(job(queue="root"))]) == []
    assert codes([odd, dumped(edit, version="2")]) == []
    assert codes([odd, edit]) == codes([odd, queue("odd", {"cpu": 4})]) == ["refused-object"]


@pytest.mark.parametrize("stamp", [{}, {"resourceVersion": "0"}])
def test_what_a_side_brings_is_an_update(stamp):
    def found(change):
        side = change | {"metadata": change["metadata"] | stamp}
        return [one.message for one in fumarole.check([dumped(queue("lab")), dumped(job())], side)]

    assert found(job("j", task("w", 3))) == []
    assert ["but not its queue" in text for text in found(job(queue="lab"))] == [True]
    assert ["must cover its guarantee" in text for text in found(queue("lab", {"cpu": 1}))] == [True]


def test_a_job_that_was_deleted_may_come_back_in_any_form():
    documents = [
        *read_sources(dumped(job())),
        Deletion(VOLCANO_JOB, "default", "j"),
        *read_sources(job("j", task("x"))),
    ]
    assert load(documents, LoadOptions(is_checked=True)).findings == []


def test_the_job_that_a_cron_job_starts_is_held_to_the_same_rules():
    spec = {"schedule": "* * * * *", "jobTemplate": {"spec": job(queue="root")["spec"]}}
    (found,) = refusals([job() | {"kind": "CronJob", "spec": spec}])
    assert found.message.startswith("CronJob j: spec.jobTemplate.spec.queue: Volcano refuses the Job")


def test_a_closed_queue_stays_closed_when_it_is_applied_again():
    shut = dumped(queue("shut")) | {"status": {"state": "Closed"}}
    assert codes([shut, queue("shut", weight=2), group(queue="shut")]) == ["refused-object"]


def test_a_job_that_exists_may_only_be_scaled():
    assert codes([dumped(job()), job("j", task("w", 3), minAvailable=2)]) == []
    (found,) = findings([dumped(job()), job("j", task("w", 1, box({"cpu": 2})))])
    assert "but not the template of w" in found.message


def test_other_commands_warn_only_on_top_of_a_real_cluster_and_go_on():
    odd = [queue("odd", {"cpu": 4}), job(queue="odd")]
    assert scheduled(*odd, strict=True).placements
    result = scheduled(dumped(node()), *odd)
    assert result.placements
    assert "Volcano refuses the Queue" in result.warnings[0]


def test_a_namespaces_queue_has_no_effect_in_a_stock_install():
    namespace = thing("Namespace", "default", {"annotations": {"scheduling.volcano.sh/queue-name": "lab"}})
    assert codes([namespace, queue("lab"), pod("p")]) == ["misplaced-annotation"]
    assert codes([namespace, queue("lab"), job(queue="lab")]) == []


@pytest.mark.parametrize("spec", [{"priority": 5}, {"overhead": {"cpu": 1}}])
def test_a_field_that_only_a_class_may_set_is_read_as_meant(spec):
    snapshot, (found,) = checked([pod("p", **spec)])
    assert (found.code, len(snapshot.pods)) == ("refused-object", 1)


def test_a_pods_request_above_its_limit():
    manifests = [pod("p", box({"cpu": 2}, {"cpu": 1}))]
    (found,) = findings(manifests)
    assert (found.code, findings(followed(manifests, found))) == ("refused-object", [])
