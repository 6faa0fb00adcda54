"""Which cards a vGPU pod gets, and why it gets none."""

import re
from collections import defaultdict
from random import Random

import pytest

import fumarole
from fumarole import Does
from tests.builtin_plugins.deviceshare import gpus


def obstacle(cluster, name, **arguments):
    found = fumarole.explain(name, cluster.manifests, gpus.config(**arguments), replays=0)
    return next(one for one in found.obstacles if one.plugin == "deviceshare")


@pytest.mark.parametrize(("policy", "card"), [("", "n-3"), ("Binpack", "n-3"), ("binpack", "n-1"), ("spread", "n-2")])
def test_the_policy_orders_a_nodes_cards(cluster, policy, card):
    gpus.node(cluster, "n", cards=4)
    gpus.running(cluster, "old", "n", "n-0,NVIDIA,1000,0:n-1,NVIDIA,5000,0:n-3,NVIDIA,5000,0:")
    gpus.job(cluster, "new", memory=1000)
    assert gpus.cards(gpus.schedule(cluster, SchedulePolicy=policy)) == {"new-0": [card]}


def test_the_bind_tells_the_device_plugin_each_containers_slices(cluster):
    gpus.node(cluster, "n", cards=2)
    spec = gpus.containers(gpus.limits(2, 3000, 25), {"cpu": 1}, gpus.limits(None, 1000))
    cluster.job("a", spec=spec | gpus.containers(gpus.limits(2), key="initContainers"))
    (made,) = gpus.schedule(cluster, SchedulePolicy="binpack").result.bindings
    held, now = "n-0,NVIDIA,3000,25:n-1,NVIDIA,3000,25:;n-0,NVIDIA,1000,0:", str(int(cluster.now))
    assert {key.removeprefix("volcano.sh/"): value for key, value in made.annotations.items()} == {
        "vgpu-node": "n",
        "vgpu-ids-new": held,
        "devices-to-allocate": held,
        "bind-phase": "allocating",
        "vgpu-time": now,
        "bind-time": now,
    }


@pytest.mark.parametrize(
    ("ask", "held"),
    [
        ({}, "n-0,NVIDIA,10000,0:"),
        ({"memory": 0}, "n-0,NVIDIA,10000,0:"),
        ({"memory": 9000, "percentage": 33}, "n-0,NVIDIA,3300,0:"),
        ({"cards": 0, "cores": 10}, ""),
        ({"cards": None, "cores": 10}, None),
    ],
)
def test_an_ask_is_read_from_the_limits(cluster, ask, held):
    cluster.add(gpus.config_map())
    gpus.node(cluster, "n", resources={gpus.PERCENTAGE: 100})
    gpus.job(cluster, "a", **ask)
    assert gpus.slices(gpus.schedule(cluster)) == {"a-0": held}


@pytest.mark.parametrize(
    ("held", "ask", "code", "cause", "resource", "words"),
    [
        (
            "n-0,,7000,0:n-1,,6500,0:",
            {"memory": 4000},
            "card-memory",
            "fragmentation",
            gpus.MEMORY,
            "1, .* 3500 memory",
        ),
        ("", {"memory": 12000}, "card-memory", "constraint", gpus.MEMORY, "card 0, .* 10000 memory in all"),
        ("n-1,,7000,0:", {"cards": 2, "memory": 4000}, "card-memory", "fragmentation", gpus.MEMORY, "only 1 of the 2"),
        (
            "n-0,,1,90:n-1,,1,80:",
            {"memory": 1, "cores": 30},
            "card-cores",
            "fragmentation",
            gpus.CORES,
            "1, .* 20 cores",
        ),
        ("n-0,,1,0:n-1,,1,0:", {"memory": 1, "cores": 100}, "card-cores", "fragmentation", gpus.CORES, "a card alone"),
        ("n-0,,1,100:n-1,,1,100:", {"memory": 1}, "card-cores", "fragmentation", None, "no core free"),
        ("n-0,,1,0:n-1,,1,0:" * 2, {"memory": 1}, "card-slots", "capacity", gpus.NUMBER, "none of its 2 slots"),
        ("", {"cards": 3}, "too-few-cards", "constraint", gpus.NUMBER, "needs 3 cards, and the node has 2"),
        ("", {"annotations": {"nvidia.com/use-gputype": "T4"}}, "card-type", "constraint", gpus.NUMBER, "NVIDIA-A100"),
        ("", {"annotations": {"volcano.sh/vgpu-mode": "mig"}}, "card-mode", "constraint", gpus.NUMBER, "'hami-core'"),
    ],
)
def test_a_refusal_names_the_nearest_card_and_what_it_lacks(cluster, held, ask, code, cause, resource, words):
    gpus.node(cluster, "n", cards=2, slots=2)
    gpus.running(cluster, "old", "n", held)
    gpus.job(cluster, "new", **ask)
    found = obstacle(cluster, "new")
    assert (found.code, found.cause, list(found.resources or ())) == (code, cause, [resource] if resource else [])
    assert re.search(words, found.reason)


@pytest.mark.parametrize(
    ("wanted", "unwanted", "card"),
    [("a10", None, "n-1"), ("T4,V100", "T4", "n-0"), (None, "l4,a100", "n-0"), ("T4, L4", None, "n-0")],
)
def test_types_match_by_any_part_in_any_case(cluster, wanted, unwanted, card):
    gpus.node(cluster, "n", cards=3, types=("T4", "A100", "L4"))
    written = {"nvidia.com/use-gputype": wanted, "nvidia.com/nouse-gputype": unwanted}
    gpus.job(cluster, "a", annotations={key: text for key, text in written.items() if text})
    assert gpus.cards(gpus.schedule(cluster)) == {"a-0": [card]}


def test_a_group_that_spreads_takes_a_card_for_each_pod(cluster):
    gpus.node(cluster, "n", cards=2)
    gpus.job(cluster, "a", pods=3, min_available=1, memory=1000, annotations=gpus.SPREAD)
    gpus.job(cluster, "b", memory=1000, annotations=gpus.SPREAD)
    assert gpus.cards(gpus.schedule(cluster)) == {"a-0": ["n-1"], "a-1": ["n-0"], "b-0": ["n-1"]}
    assert obstacle(cluster, "a-2").code == "card-spread"


def test_only_pods_under_the_same_rule_keep_apart(cluster):
    gpus.node(cluster, "n", cards=2)
    gpus.running(cluster, "old", "n", "n-1,NVIDIA,1000,0:", labels={"team": "a", "tier": "prod"})
    for name, labels in {"same": {"team": "a", "tier": "prod"}, "half": {"team": "a"}, "other": {"team": "b"}}.items():
        gpus.job(cluster, name, memory=1000, labels=labels)
    outcome = gpus.schedule(cluster, GPUExclusiveRules=[{"team": "a", "tier": "prod"}, {"team": "b"}])
    assert gpus.cards(outcome) == {"same-0": ["n-0"], "half-0": ["n-1"], "other-0": ["n-1"]}


@pytest.mark.parametrize(("policy", "weight", "node"), [("binpack", 2, "b"), ("binpack", 0, "a"), ("spread", 2, "a")])
def test_only_binpack_with_a_weight_scores_nodes(cluster, policy, weight, node):
    gpus.node(cluster, "a")
    gpus.node(cluster, "b")
    gpus.running(cluster, "old", "b", "b-0,NVIDIA,2860,0:")
    gpus.job(cluster, "new", memory=3000)
    outcome = gpus.schedule(cluster, SchedulePolicy=policy, ScheduleWeight=weight)
    assert outcome.nodes_of("new") == [node]
    assert ("deviceshare 118" in outcome.explain("new")) == (node == "b")


def test_a_slice_belongs_to_the_card_with_the_longest_id_in_it(cluster):
    gpus.node(cluster, "n", cards=11)
    gpus.running(cluster, "old", "n", "GPU-n-10,NVIDIA,9000,0:elsewhere,NVIDIA,9000,0:")
    gpus.job(cluster, "new", memory=500)
    assert gpus.cards(gpus.schedule(cluster, SchedulePolicy="binpack")) == {"new-0": ["n-10"]}


@pytest.mark.parametrize(
    ("old", "card"), [({"terminating": True}, "n-1"), ({"status": {"phase": "Succeeded"}}, "n-1"), ({}, "n-0")]
)
def test_a_pod_of_any_scheduler_holds_its_slices_until_it_begins_to_go(cluster, old, card):
    gpus.node(cluster, "n", cards=2)
    gpus.running(cluster, "old", "n", "n-1,NVIDIA,10000,0:", spec={"schedulerName": "other"}, **old)
    gpus.job(cluster, "new")
    cluster.strict = False
    assert gpus.cards(gpus.schedule(cluster, cycles=1)) == {"new-0": [card]}


def test_a_pod_that_fits_the_totals_is_told_why_nothing_is_evicted_for_it(cluster):
    gpus.node(cluster, "n", cpu=4)
    gpus.running(cluster, "low", "n", "n-0,NVIDIA,6000,0:", memory=6000, cpu=1, priority=1)
    gpus.job(cluster, "new", memory=5000, cpu=1, priority=9)
    outcome = gpus.schedule(cluster, actions="allocate, preempt")
    outcome.assert_waits("new", because="evicting stops once the totals fit, and deviceshare still refused it")


def test_evictions_that_free_no_card_are_undone_and_the_next_node_is_tried(cluster):
    for name, victims in (("a", "1000"), ("b", "9000")):
        gpus.node(cluster, name, cpu=2)
        gpus.running(cluster, f"low-{name}", name, f"{name}-0,NVIDIA,{victims},0:", cpu=1, priority=1)
        gpus.running(cluster, f"top-{name}", name, f"{name}-0,NVIDIA,{10000 - int(victims)},0:", cpu=1, priority=99)
    gpus.job(cluster, "new", memory=5000, cpu=1, priority=9)
    outcome = gpus.schedule(cluster, actions="allocate, preempt", cycles=1)
    assert (outcome.evicted, outcome.pipelined) == (["low-b-0"], {"new-0": "b"})
    assert gpus.cards(gpus.schedule(cluster, actions="allocate, preempt")) == {"new-0": ["b-0"]}


def test_a_look_ahead_leaves_a_placed_pod_its_very_card(cluster):
    class LookAhead:
        does = Does(places=True)

        def execute(self, session, act):
            (first,), (second,) = (session.jobs[f"default/{name}"].tasks for name in ("first", "second"))
            with act.statement() as attempt:
                attempt.allocate(first, session.nodes["n"])
                attempt.allocate(second, session.nodes["n"])
                with act.statement() as supposing:
                    supposing.assume_finished(first)
                attempt.commit()

    gpus.node(cluster, "n", cards=2, types=("A100", "T4"))
    gpus.job(cluster, "first", memory=1000)
    gpus.job(cluster, "second", memory=5000, annotations={"nvidia.com/use-gputype": "T4"})
    config = gpus.config(SchedulePolicy="binpack")
    assert gpus.cards(cluster.schedule(config=config, actions=[LookAhead], cycles=1))["first-0"] == ["n-0"]


@pytest.mark.parametrize("seed", range(25))
def test_no_card_is_ever_overfilled_or_shared_against_a_rule(cluster, seed):
    random = Random(seed)
    gpus.random_vgpu(cluster, random)
    gpus.job(cluster, "modest", memory=1000, priority=50)
    policy = {"SchedulePolicy": random.choice(["", "binpack", "spread"]), "ScheduleWeight": 3}
    outcome = gpus.schedule(cluster, actions="allocate, preempt", GPUExclusiveRules=[gpus.ALONE], **policy)
    on_cards = defaultdict(list)
    for name in {*outcome.placements, "on-g1-0", "on-g2-0", "on-g3-0"} - set(outcome.evicted):
        pod = outcome.pod(name)
        for card, instance, memory, cores in re.findall(
            r"(g\d-\d)(.*?),NVIDIA,(\d+),(\d+)", pod.annotations[gpus.SLICES]
        ):
            assert card.startswith(pod.node_name)
            on_cards[card].append((pod, instance, int(memory), int(cores)))
    assert outcome.placements
    for pods, instances, memory, cores in (zip(*held, strict=True) for held in on_cards.values()):
        assert (len(pods) <= 3, sum(memory) <= 10000, sum(cores) <= 100) == (True, True, True)
        spreading = [pod.group for pod in set(pods) if gpus.SPREAD.items() <= pod.annotations.items()]
        assert len(spreading) == len(set(spreading))
        if any(instances):
            assert len(set(instances)) == len(instances)
            assert len({instance.partition("-")[0] for instance in instances}) == 1
        else:
            assert sum("alone" in pod.labels for pod in set(pods)) <= 1


def causes(cluster, annotations=(), **ask):
    """Why a new job waits: in a simulation, and by `explain`."""
    columns = gpus.limits(**ask) | {f"annotation:{key}": text for key, text in dict(annotations).items()}
    trace = [{"name": "new", "submit": 0, "duration": 1, **columns}, {"name": "later", "submit": 100, "duration": 1}]
    waited = fumarole.simulate(cluster.manifests, gpus.config(), trace=trace, period=0).jobs[0].waited
    gpus.job(cluster, "new", annotations=dict(annotations), **ask)
    return list(waited), fumarole.explain("new", cluster.manifests, gpus.config(), replays=0).cause


@pytest.mark.parametrize("held", ["", "n-0,,1,0:n-1,,1,0:"], ids=["empty", "full"])
@pytest.mark.parametrize(
    "ask",
    [
        {"annotations": {"nvidia.com/use-gputype": "T4"}},
        {"annotations": {"volcano.sh/vgpu-mode": "mig"}},
        {"cards": 3},
        {"memory": 12000},
        {"cores": 120},
    ],
    ids=str,
)
def test_cards_that_would_not_do_even_if_empty_are_a_constraint(cluster, ask, held):
    gpus.node(cluster, "n", cards=2, slots=1)
    gpus.running(cluster, "old", "n", held)
    assert causes(cluster, **ask) == (["constraint"], "constraint")


def test_a_node_suits_a_pod_whose_only_large_card_is_taken(cluster):
    gpus.node(cluster, "n", register="n-0,1,10000,NVIDIA-A100,true,hami-core:n-1,1,4000,NVIDIA-T4,true,hami-core:")
    gpus.running(cluster, "old", "n", "n-0,,1,0:")
    assert causes(cluster, memory=8000) == (["capacity"], "capacity")
    assert "card 0, the nearest, is taken" in obstacle(cluster, "new").reason


def test_a_simulation_frees_slices_as_jobs_end(cluster):
    gpus.node(cluster, "n", cards=2)
    trace = [{"name": f"j{at}", "submit": 0, "duration": 100, **gpus.limits(1, 6000)} for at in range(5)]
    for lock in (False, True):
        played = fumarole.simulate(cluster.manifests, gpus.config(NodeLockEnable=lock), trace=trace, period=0)
        assert sorted(job.started for job in played.jobs) == [0, 0, 100, 100, 200]
