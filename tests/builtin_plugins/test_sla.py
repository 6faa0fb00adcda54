import pytest

import fumarole
from fumarole.testing import assert_contract

WAIT = "volcano.sh/sla-waiting-time"
AHEAD = [["sla"], ["gang", "predicates", "proportion"]]


def findings(cluster, *tiers):
    config = {"actions": "enqueue, allocate", "tiers": [{"plugins": [{"name": name} for name in t]} for t in tiers]}
    return [(one.code, one.message) for one in fumarole.check(cluster.manifests, config, now=cluster.now)]


def test_the_earliest_deadline_goes_first_and_jobs_without_one_last(cluster):
    cluster.node("n")
    cluster.job("patient", cpu=1, age="3h")
    cluster.job("old", cpu=1, age="2h", annotations={WAIT: "4h"})
    cluster.job("young", cpu=1, age="1m", annotations={"sla-waiting-time": "1h"})
    cluster.schedule(tiers=AHEAD).assert_order("young", "old", "patient")


def test_an_overdue_gang_keeps_the_room_that_it_finds_and_sla_wakes_for_that(cluster):
    cluster.node("n", cpu=4)
    cluster.job("running", cpu=2, on="n")
    cluster.job("large", pods=2, cpu=2, age="10m", annotations={WAIT: "1h"})
    cluster.job("small", cpu=1)
    early = cluster.schedule(tiers=AHEAD)
    early.assert_placed("small")
    assert early.wake_at == cluster.now + 50 * 60
    cluster.advance("50m")
    late = cluster.schedule(tiers=AHEAD)
    assert not late.placements
    assert late.job("large").phase == "Inqueue"
    assert late.wake_at is None


def test_a_bad_annotation_is_a_warning_and_the_argument_holds(cluster):
    cluster.node("n", cpu=1)
    cluster.job("large", cpu=2, age="0s", annotations={WAIT: "1d"})
    outcome = cluster.schedule("sla", arguments={"sla-waiting-time": "5m"})
    assert outcome.wake_at == cluster.now + 300
    assert "'1d' is not a positive duration" in outcome.result.warnings[0]


@pytest.mark.parametrize("value", ["0s", "-1h", 60])
def test_an_argument_that_is_no_positive_duration_is_a_warning(cluster, value):
    with pytest.raises(fumarole.InputError, match="so its default holds"):
        cluster.schedule("sla", arguments={"sla-waiting-time": value})


def test_check_says_whom_sla_cannot_override(cluster):
    assert not findings(cluster, *AHEAD)
    ((code, message),) = findings(cluster, ["gang", "sla"], ["predicates", "proportion"])
    assert (code, "not gang" in message) == ("sla-cannot-override", True)
    ((code, message),) = findings(cluster, ["sla", "proportion"], ["gang", "predicates"])
    assert (code, "not proportion" in message) == ("sla-cannot-override", True)


def test_check_notices_that_no_job_has_a_waiting_time(cluster):
    cluster.node("n")
    cluster.job("a", cpu=1)
    assert findings(cluster, *AHEAD) == [("idle-plugin", "no job has a waiting time, so sla does nothing")]


@pytest.mark.filterwarnings("error")
def test_it_keeps_the_contract():
    assert_contract("sla", arguments={"sla-waiting-time": "1h"}, annotations={WAIT: ["1s", "3h"]}, clusters=range(6))
