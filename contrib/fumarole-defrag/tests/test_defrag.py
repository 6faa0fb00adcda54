import random
from collections import Counter

import pytest

import fumarole
from fumarole import hookimpl
from fumarole.testing import Cluster, assert_contract

GPU = "nvidia.com/gpu"
MOVABLE = {"fumarole.io/movable": "true"}
PARTS_OF_TWO = {"subGroupPolicy": [{"name": "part", "subGroupSize": 2, "matchLabelKeys": ["part"]}]}
TIERS = [["priority", "gang", "conformance", "pdb"], ["predicates", "proportion", "nodeorder"]]


def setup(actions="enqueue, allocate, defrag", tiers=TIERS, **arguments):
    arguments = {key.replace("_", "-"): value for key, value in arguments.items()}
    config = {"actions": actions, "tiers": [{"plugins": [{"name": name} for name in tier]} for tier in tiers]}
    return config | ({"configurations": [{"name": "defrag", "arguments": arguments}]} if arguments else {})


def schedule(cluster, *plugins, **options):
    return cluster.schedule(*plugins, config=setup(**options))


def small(cluster, name, on, gpu=1, **options):
    cluster.job(name, gpu=gpu, on=on, **{"annotations": MOVABLE, **options})


def budget(**spec):
    selector = {"matchLabels": {"app": "web"}}
    return {
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": {"name": "web"},
        "spec": {"selector": selector, **spec},
        "status": {"disruptionsAllowed": spec["maxUnavailable"]},
    }


@pytest.fixture
def cluster():
    """node-2 has room to spare, but can never be cleared."""
    cluster = Cluster()
    cluster.nodes(2, gpu=8)
    cluster.job("fixed", gpu=1, on="node-2")
    return cluster


@pytest.mark.parametrize(
    "actions",
    [
        "defrag, enqueue, allocate",
        "enqueue, defrag, allocate",
        "defrag, allocate",
        "enqueue, allocate, defrag, preempt, reclaim",
        "enqueue, allocate, preempt, reclaim, backfill, defrag",
    ],
)
def test_a_small_pod_makes_way_wherever_the_action_is_listed(cluster, actions):
    small(cluster, "notebook", "node-1")
    cluster.job("large", gpu=8)
    assert schedule(cluster, actions=actions).placements == {"large-0": "node-1", "notebook-0": "node-2"}


def test_explain_offers_the_action(cluster):
    small(cluster, "notebook", "node-1")
    cluster.job("large", gpu=8)
    remedies = fumarole.explain("large", cluster.manifests).remedies
    assert "add defrag to the actions" in [change.text for remedy in remedies for change in remedy.changes]


def quota(hard):
    return {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "team"}, "spec": {"hard": hard}}


@pytest.mark.parametrize(("hard", "is_offered"), [(1, False), (2, True)])
def test_explain_does_not_offer_it_where_a_quota_would_keep_the_moved_pod_out(cluster, hard, is_offered):
    small(cluster, "notebook", "node-1")
    cluster.job("large", gpu=8, namespace="other")
    cluster.add(quota({f"requests.{GPU}": hard}))
    remedies = fumarole.explain("other/large", cluster.manifests).remedies
    assert any("defrag" in change.text for remedy in remedies for change in remedy.changes) is is_offered


class TestWhatIsMoved:
    def test_the_node_that_takes_the_fewest_moves_is_cleared(self, cluster):
        cluster.node("node-3", gpu=8)
        small(cluster, "two", "node-1", pods=2, min_available=1)
        small(cluster, "one", "node-3", gpu=3)
        cluster.job("large", gpu=8)
        schedule(cluster).assert_evicted("one")

    def test_a_job_is_tried_although_one_like_it_had_too_low_a_priority(self, cluster):
        small(cluster, "notebook", "node-1", priority=5)
        for name, priority in (("humble", "1"), ("urgent", "9")):
            cluster.job(name, gpu=8, annotations={"volcano.sh/task-priority": priority})
        assert "urgent" in schedule(cluster, tiers=[["gang", "predicates"]]).started

    def test_the_smallest_pod_that_is_enough_goes(self, cluster):
        cluster.job("more", gpu=3, on="node-2")
        for size in (1, 2, 3):
            small(cluster, f"size-{size}", "node-1", gpu=size)
        cluster.job("large", gpu=4, spec={"nodeSelector": {"kubernetes.io/hostname": "node-1"}})
        schedule(cluster, max_size=0.9).assert_evicted("size-2")

    def test_a_pod_with_nowhere_to_go_is_passed_over(self, cluster):
        cluster.job("more", gpu=3, on="node-2")
        small(cluster, "tied", "node-1", gpu=2, spec={"nodeSelector": {"kubernetes.io/hostname": "node-1"}})
        small(cluster, "free", "node-1", pods=2, min_available=1)
        cluster.job("large", gpu=6)
        schedule(cluster).assert_evicted("free")

    def test_the_search_goes_on_past_many_nodes_that_cannot_be_cleared(self, cluster):
        for node in cluster.nodes(40, "near", gpu=8):
            small(cluster, f"on-{node}", node, namespace="kube-system")
        small(cluster, "notebook", "node-1", gpu=2)
        cluster.job("large", gpu=8)
        schedule(cluster).assert_evicted("notebook-0")

    def test_no_pod_goes_to_a_node_that_the_gang_needs_next(self, cluster):
        cluster.node("node-3", gpu=8)
        cluster.job("more", gpu=1, cpu=6, on="node-2")
        small(cluster, "a", "node-1", cpu=1)
        small(cluster, "b", "node-3", cpu=1)
        cluster.job("large", pods=2, gpu=8)
        outcome = schedule(cluster)
        outcome.assert_placed("large")
        assert outcome.nodes_of("a") == outcome.nodes_of("b") == ["node-2"]

    def test_a_gangs_small_pod_does_not_take_the_cleared_node(self, cluster):
        cluster.job("more", cpu=6, on="node-2")
        small(cluster, "notebook", "node-1")
        cluster.job("large", roles={"launcher": {"gpu": 1, "cpu": 1}, "worker": {"gpu": 8}})
        assert schedule(cluster).nodes_of("large") == ["node-2", "node-1"]

    @pytest.mark.parametrize(
        ("owner", "said", "moves"),
        [
            ("ReplicaSet", None, True),
            ("ReplicaSet", "false", False),
            (None, None, False),
            (None, "true", True),
            ("DaemonSet", None, False),
            ("DaemonSet", "true", False),
        ],
    )
    def test_only_a_pod_that_will_come_back_is_moved(self, cluster, owner, said, moves):
        small(cluster, "pod", "node-1", annotations={"fumarole.io/movable": said} if said else {})
        if owner:
            cluster.manifests[-1]["metadata"]["ownerReferences"] = [{"kind": owner, "name": "it", "controller": True}]
        cluster.job("large", gpu=8)
        assert schedule(cluster).evicted == ["pod-0"] * moves

    def test_a_pod_that_owns_others_stays(self, cluster):
        small(cluster, "driver", "node-1")
        cluster.job("executor", cpu=1, on="node-2")
        cluster.manifests[-1]["metadata"]["ownerReferences"] = [{"kind": "Pod", "name": "driver-0", "controller": True}]
        cluster.job("large", gpu=8)
        schedule(cluster).assert_evicted()

    def test_an_annotation_that_is_neither_true_nor_false_is_pointed_out(self, cluster):
        small(cluster, "pod", "node-1", annotations={"fumarole.io/movable": "yes"})
        cluster.job("large", gpu=8)
        outcome = schedule(cluster)
        outcome.assert_evicted()
        assert 'of pod default/pod-0 is neither "true" nor "false"' in str(outcome.result.warnings)

    @pytest.mark.parametrize(
        "options",
        [
            {"gpu": 5},
            {"priority": 10},
            {"namespace": "kube-system"},
            {"labels": {"protected": "yes"}},
            {"annotations": {**MOVABLE, "volcano.sh/preemptable": "false"}},
            {"annotations": {**MOVABLE, "cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}},
            {"annotations": {**MOVABLE, "karpenter.sh/do-not-disrupt": "true"}},
            {"spec": {"nodeSelector": {"kubernetes.io/hostname": "node-1"}}},
        ],
        ids=str,
    )
    def test_some_pods_stay(self, cluster, options):
        class Shield:
            @hookimpl
            def protected(self, task):
                return task.labels.get("protected")

        small(cluster, "pod", "node-1", **options)
        cluster.job("large", gpu=8)
        outcome = schedule(cluster, Shield)
        outcome.assert_evicted()
        outcome.assert_waits("large", because="; defrag: no move of small, restartable pods would make room")

    @pytest.mark.parametrize("tiers", [TIERS, [["predicates"]]], ids=["gang", "no gang"])
    @pytest.mark.parametrize(
        ("options", "moved"),
        [
            ({"min_available": 1}, ["pair-a-0"]),
            ({}, ["pair-a-0", "pair-b-0"]),
            ({"min_available": 1, "group_spec": {"minTaskMember": {"a": 1}}}, ["pair-a-0", "pair-b-0"]),
            ({"min_available": 1, "labels": {"part": "0"}, "group_spec": PARTS_OF_TWO}, ["pair-a-0", "pair-b-0"]),
        ],
    )
    def test_a_gang_that_cannot_spare_a_pod_moves_whole(self, cluster, tiers, options, moved):
        cluster.node("node-3", gpu=1)
        small(cluster, "pair", (), roles={"a": {"on": "node-1"}, "b": {"on": "node-3"}}, **options)
        cluster.job("large", gpu=8)
        outcome = schedule(cluster, tiers=tiers)
        outcome.assert_evicted(*moved)
        outcome.assert_placed("large")

    @pytest.mark.parametrize(("allowed", "moves"), [(0, 0), (1, 0), (2, 2)])
    def test_a_budget_holds_across_the_moves_for_one_gang(self, cluster, allowed, moves):
        cluster.node("node-3", gpu=8)
        cluster.add(budget(maxUnavailable=allowed))
        for node in ("node-1", "node-3"):
            small(cluster, f"on-{node}", node, labels={"app": "web"})
        cluster.job("large", pods=2, gpu=8)
        assert len(schedule(cluster).evicted) == moves

    def test_a_budget_with_an_empty_selector_covers_its_whole_namespace(self, cluster):
        cluster.add(budget(maxUnavailable=0, selector={}))
        small(cluster, "notebook", "node-1")
        cluster.job("large", gpu=8)
        schedule(cluster).assert_evicted()

    def test_a_budget_holds_across_cycles(self, cluster):
        cluster.node("node-3", gpu=8)
        cluster.add(budget(maxUnavailable=1))
        for node in ("node-1", "node-3"):
            small(cluster, f"on-{node}", node, labels={"app": "web"})
            cluster.job(f"large-{node}", gpu=8)
        assert len(cluster.run(config=setup(), cycles=1).evicted) == 1
        assert cluster.run(config=setup(), cycles=1).evicted == []


class TestWhenNothingIsMoved:
    @pytest.mark.parametrize(
        ("options", "because"),
        [
            ({"gpu": 8, "pods": 2}, "all nodes together have too little nvidia.com/gpu free"),
            ({"gpu": 8, "queue": "capped"}, "its queue refuses it"),
            ({"gpu": 8, "spec": {"preemptionPolicy": "Never"}}, "its preemptionPolicy is Never"),
            ({"gpu": 8, "spec": {"nodeSelector": {"pool": "other"}}}, "no move of small"),
            ({"gpu": 8}, "making room would take more than max-moves"),
            ({"gpu": 2}, "the job fits without a move"),
        ],
    )
    def test_the_job_is_told_why(self, cluster, options, because):
        cluster.queue("capped", capability={GPU: 4})
        small(cluster, "two", "node-1", pods=2, min_available=1)
        cluster.job("large", **options)
        tiers = TIERS if "queue" in options else [["gang", "predicates"]]
        outcome = schedule(cluster, actions="defrag", tiers=tiers, max_moves=1)
        outcome.assert_evicted()
        outcome.assert_waits("large", because=f"; defrag: {because}")

    def test_nothing_moves_for_half_a_gang(self, cluster):
        cluster.nodes(2, "tiny", gpu=4)
        small(cluster, "notebook", "node-1")
        cluster.job("large", pods=2, gpu=8)
        schedule(cluster).assert_evicted()

    @pytest.mark.parametrize(("most", "moves"), [(3, 0), (4, 4)])
    def test_the_moves_for_all_of_a_gangs_pods_count_together(self, cluster, most, moves):
        cluster.node("node-3", gpu=8)
        small(cluster, "four", ["node-1", "node-3"] * 2, min_available=1)
        cluster.job("large", pods=2, gpu=8)
        assert len(schedule(cluster, max_moves=most).evicted) == moves

    def test_no_move_takes_the_room_of_an_earlier_job_that_fits(self, cluster):
        cluster.node("node-3", gpu=1)
        small(cluster, "notebook", "node-1", gpu=2)
        cluster.job("first", gpu=7, priority=10)
        cluster.job("large", gpu=7)
        outcome = schedule(cluster, actions="defrag, allocate", tiers=[["priority", "gang", "predicates"]])
        outcome.assert_evicted()
        outcome.assert_placed("first")

    def test_a_failed_search_is_repeated_only_after_a_while(self, cluster):
        cluster.job("more", gpu=6, on="node-2")
        cluster.nodes(6, "tiny", gpu=1)
        small(cluster, "notebook", "node-1", gpu=2)
        cluster.job("large", gpu=8)
        cluster.run(config=setup()).assert_waits("large", because="no move")
        cluster.advance("10s")
        cluster.finish("more")
        outcome = cluster.run(config=setup())
        outcome.assert_waits("large", because="no move")
        assert outcome.wake_at == cluster.now + 50
        cluster.advance("50s")
        cluster.run(config=setup()).assert_placed("large")

    def test_a_job_is_not_moved_again_within_the_cooldown(self):
        cluster = Cluster()
        cluster.nodes(2, gpu=8)
        small(cluster, "notebook", "node-1")
        for node in ("node-1", "node-2"):
            cluster.job(f"for-{node}", gpu=8, spec={"nodeSelector": {"kubernetes.io/hostname": node}})
            if node == "node-1":
                cluster.run(config=setup()).assert_evicted("notebook-0")
                cluster.finish("for-node-1")
        outcome = cluster.run(config=setup())
        outcome.assert_evicted()
        assert outcome.wake_at == cluster.now + 1800
        cluster.advance("30m")
        cluster.run(config=setup()).assert_placed("for-node-2")

    def test_a_job_that_lost_the_room_made_for_it_waits_out_the_cooldown(self, cluster):
        cluster.node("node-3", gpu=8)
        small(cluster, "a", "node-1")
        small(cluster, "b", "node-3", pods=2, min_available=1)
        cluster.job("large", gpu=8)
        cluster.run(config=setup(), cycles=1).assert_evicted("a-0")
        cluster.node("node-1", gpu=8, spec={"unschedulable": True})
        cluster.advance("1m")
        cluster.run(config=setup()).assert_waits("large", because="cooldown is not over")
        cluster.advance("29m")
        cluster.run(config=setup()).assert_placed("large")


def row(name, submit, duration, gpu, **more):
    return {"name": name, "submit": submit, "duration": duration, "cpu": gpu, GPU: gpu, **more}


def simulate(trace, nodes=2, **options):
    result = fumarole.simulate((), setup(**options), trace=trace, nodes=f"{nodes}:cpu=16,{GPU}=8", grace="30s")
    return result, {record.job.removeprefix("default/"): record for record in result.jobs}


class TestOverTime:
    SCATTERED = (row("a", 0, 7200, 1), row("b", 0, 7200, 1), row("large", 600, 600, 8))

    def test_the_large_job_starts_earlier_and_the_moved_one_finishes(self):
        _, without = simulate(self.SCATTERED, actions="enqueue, allocate")
        _, jobs = simulate(self.SCATTERED)
        assert without["large"].started >= 7200
        assert 630 <= jobs["large"].started <= 635
        assert sorted(jobs[name].restarts for name in "ab") == [0, 1]
        assert all(job.finished for job in jobs.values())

    @pytest.mark.parametrize("actions", ["enqueue, allocate, defrag", "defrag, enqueue, allocate"])
    def test_the_room_is_kept_from_older_and_more_urgent_jobs_through_the_grace_period(self, actions):
        older = row("older", 300, 600, 4, pods=4)
        urgent = row("urgent", 615, 600, 7, priority=100)
        _, jobs = simulate(
            [*self.SCATTERED[:2], older, self.SCATTERED[2], urgent], actions=actions, tiers=[TIERS[0], ["nodeorder"]]
        )
        assert jobs["large"].started <= 635
        assert min(jobs["older"].started, jobs["urgent"].started) >= jobs["large"].finished

    @pytest.mark.parametrize("seed", range(6))
    def test_a_random_workload_finishes_without_a_loop(self, seed):
        chance = random.Random(seed)
        sizes = [(1, 1)] * 6 + [(2, 1), (1, 3), (4, 1), (8, 1), (8, 2), (4, 3)]
        trace = [
            row(f"job-{number}", number * 200, chance.randint(300, 4000), gpu, pods=pods)
            for number, (gpu, pods) in enumerate(chance.choices(sizes, k=80))
        ]
        actions = ["enqueue, allocate, defrag", "defrag, allocate", "enqueue, allocate, defrag, preempt"][seed % 3]
        result, jobs = simulate(trace, nodes=6, actions=actions, cooldown="1000h")
        assert result.warnings == []
        assert all(job.finished for job in jobs.values())
        assert Counter(job.restarts for job in jobs.values()).keys() == {0, 1}
        result, jobs = simulate(trace, nodes=6, actions=actions, cooldown="1s")
        assert result.warnings == []
        assert all(job.finished for job in jobs.values())


@pytest.mark.parametrize("actions", ["enqueue, allocate, defrag, backfill", "defrag, allocate, preempt, reclaim"])
def test_it_keeps_the_contract(actions):
    def scatter(cluster, chance):
        pool = {"nodeSelector": {"pool": "scattered"}}
        for node in cluster.nodes(4, "scattered", gpu=8, labels={"pool": "scattered"}):
            small(cluster, f"on-{node}", node, gpu=chance.randint(1, 3), spec=pool)
        cluster.job("large", pods=chance.randint(1, 2), gpu=8, spec=pool)

    assert_contract("defrag", actions=actions, annotations={"fumarole.io/movable": ["true"]}, prepare=scatter)
