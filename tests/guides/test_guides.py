"""The examples of Volcano's five plugin guides, restated with the same keys and figures."""

import json
from collections import Counter
from textwrap import dedent, indent

import pytest
import yaml

import fumarole

GPU, CUSTOM = "nvidia.com/gpu", "example.com/custom-resource"
LEAST, MOST = "LeastAllocated", "MostAllocated"
THREE_NODES = "3:cpu=8,memory=16Gi"
GPU_NODES = f"2:cpu=32,memory=128Gi,{GPU}=8,{GPU}-a100=8,{CUSTOM}=8,example.com/custom=8"


def config_map(*tiers, actions="enqueue, allocate, backfill"):
    entries = [[{"name": plugin} if isinstance(plugin, str) else plugin for plugin in tier] for tier in tiers]
    text = yaml.safe_dump({"actions": actions, "tiers": [{"plugins": tier} for tier in entries]})
    head = "kind: ConfigMap\napiVersion: v1\nmetadata: {name: volcano-scheduler-configmap, namespace: volcano-system}"
    return f"{head}\ndata:\n  volcano-scheduler.conf: |\n{indent(text, '    ')}"


def template(requests, annotations=None, **spec):
    container = {"name": "main", "image": "app", **({"resources": {"requests": requests}} if requests else {})}
    return {"metadata": {"annotations": annotations or {}}, "spec": {"containers": [container], **spec}}


def job(name, tasks, **spec):
    listed = [{"name": role, "replicas": replicas, "template": pod} for role, (replicas, pod) in tasks.items()]
    spec = {"schedulerName": "volcano", "tasks": listed, **spec}
    return {"apiVersion": "batch.volcano.sh/v1alpha1", "kind": "Job", "metadata": {"name": name}, "spec": spec}


def workers(name, replicas, requests, **spec):
    return job(name, {"worker": (replicas, template(requests))}, **spec)


def per_job(result):
    return Counter(binding.job.removeprefix("default/") for binding in result.bindings)


def per_node(result):
    return sorted(Counter(result.placements.values()).values())


class TestDrf:
    def test_the_two_jobs_interleave_to_four_and_four(self):
        jobs = [
            workers("cpu-heavy-job", 5, {"cpu": "2", "memory": "500Mi"}, minAvailable=1, queue="default"),
            workers("mem-heavy-job", 5, {"cpu": "500m", "memory": "4Gi"}, minAvailable=1, queue="default"),
        ]
        result = fumarole.schedule(jobs, config_map(["priority", "gang", "drf"]), nodes="1:cpu=10,memory=20Gi")
        assert [binding.job for binding in result.bindings] == ["default/cpu-heavy-job", "default/mem-heavy-job"] * 4


class TestProportion:
    UNINDENTED = dedent("""
        kind: ConfigMap
        apiVersion: v1
        metadata:
        name: volcano-scheduler-configmap
        namespace: volcano-system
        data:
        volcano-scheduler.conf: |
        actions: "enqueue, allocate, backfill"
        tiers:
        - plugins: [{name: priority}, {name: proportion}, {name: gang}]
    """)

    def schedule(self, cpus=9, **options):
        queues = [
            {
                "apiVersion": "scheduling.volcano.sh/v1beta1",
                "kind": "Queue",
                "metadata": {"name": f"team-{team}-queue"},
                "spec": {"weight": weight, "capability": {"cpu": "10", "memory": "20Gi"}},
            }
            for team, weight in (("a", 2), ("b", 1))
        ]
        jobs = [workers(f"job-team-{team}", 10, {"cpu": "1"}, queue=f"team-{team}-queue") for team in "ab"]
        return fumarole.schedule(queues + jobs, self.UNINDENTED, nodes=f"1:cpu={cpus},memory=64Gi", **options)

    def test_the_config_map_that_lost_its_indentation_is_read_as_meant_with_one_warning(self):
        (warning,) = self.schedule().warnings
        assert "not indented" in warning

    def test_as_printed_nothing_runs_and_the_reason_names_the_way_out(self):
        result = self.schedule()
        assert (len(result.bindings), len(result.pending)) == (0, 20)
        for pod in result.pending:
            assert "cpu 10 needed is more than the 9" in pod.reason
            assert "gang of all 10 pods; set one, or pass --default-min-available 1" in pod.reason

    def test_with_a_minimum_of_one_it_gives_six_and_three(self):
        assert per_job(self.schedule(default_min_available=1)) == {"job-team-a": 6, "job-team-b": 3}


class TestNodeOrder:
    SIX_PODS = workers("web", 6, {"cpu": "1", "memory": "2Gi"})

    def schedule(self, arguments):
        config = config_map(["priority", "gang"], ["predicates", {"name": "nodeorder", "arguments": arguments}])
        return fumarole.schedule(self.SIX_PODS, config, nodes=THREE_NODES, strict=True)

    def test_tiers_without_actions_are_read_as_meant_with_one_warning(self):
        switches = ("leastrequested", "nodeaffinity", "podaffinity", "balancedresource", "imagelocality")
        arguments = {f"nodeorder.{scorer}.enable": True for scorer in switches}
        arguments |= {"nodeorder.weight": 10, "nodeorder.mostrequested.enable": False}
        config = {"tiers": [{"plugins": [{"name": "predicates"}, {"name": "nodeorder", "arguments": arguments}]}]}
        result = fumarole.schedule(self.SIX_PODS, config, nodes=THREE_NODES)
        assert per_node(result) == [2, 2, 2]
        assert ["there are no actions" in warning for warning in result.warnings] == [True]

    def test_the_spreading_configuration_spreads(self):
        arguments = {"leastrequested.enable": True, "leastrequested.weight": 2, "balancedresource.enable": True}
        assert per_node(self.schedule({f"nodeorder.{key}": value for key, value in arguments.items()})) == [2, 2, 2]

    def test_the_consolidating_configuration_consolidates(self):
        arguments = {"mostrequested.enable": True, "mostrequested.weight": 2, "leastrequested.enable": False}
        assert per_node(self.schedule({f"nodeorder.{key}": value for key, value in arguments.items()})) == [6]

    def test_the_affinity_job_joins_the_cache(self, cluster):
        term = {"labelSelector": {"matchLabels": {"app": "cache"}}, "topologyKey": "kubernetes.io/hostname"}
        preferred = {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "podAffinityTerm": term}]}
        cluster.nodes(3)
        cluster.job("cache", cpu=1, labels={"app": "cache"}, on="node-2")
        cluster.add(
            job("affinity-job", {"worker": (2, template({}, affinity={"podAffinity": preferred}))}, minAvailable=2)
        )
        assert cluster.schedule().nodes_of("affinity-job") == ["node-2", "node-2"]


class TestBinpack:
    GPU_PODS = workers("train", 4, {"cpu": "1", "memory": "4Gi", GPU: "1"})

    def schedule(self, arguments, **entry):
        config = config_map(["gang"], ["predicates", "nodeorder", {"name": "binpack", "arguments": arguments, **entry}])
        return fumarole.schedule(self.GPU_PODS, config, nodes=GPU_NODES)

    def test_the_guides_defaults_are_the_cce_preset(self):
        arguments = {"binpack.weight": 1, "binpack.cpu": 1, "binpack.memory": 1, "binpack.resources": GPU}
        as_listed = self.schedule(arguments | {f"binpack.resources.{GPU}": 2})
        as_preset = fumarole.schedule(self.GPU_PODS, "preset:cce", nodes=GPU_NODES)
        assert as_listed.placements == as_preset.placements
        assert as_preset.placements != fumarole.schedule(self.GPU_PODS, "preset:helm", nodes=GPU_NODES).placements

    def test_a_higher_weight_outweighs_nodeorder(self):
        assert per_node(self.schedule({"binpack.weight": 1})) == [2, 2]
        assert per_node(self.schedule({"binpack.weight": 10})) == [4]

    def test_it_can_be_switched_off(self):
        assert per_node(self.schedule({"binpack.weight": 10}, enabled=False)) == [2, 2]

    @pytest.mark.parametrize("arguments", [{"binpack.resources": 10}, {"binpack.weight": -1}, {"binpack.cpu": "10"}])
    def test_a_mistyped_or_negative_value_is_a_finding(self, arguments):
        assert [warning for warning in self.schedule(arguments).warnings if next(iter(arguments)) in warning]


def strategies(weight, resources, **more):
    listed = {name: {"type": kind, "weight": share} for name, (kind, share) in resources.items()}
    plugin = {
        "name": "resource-strategy-fit",
        "arguments": {"resourceStrategyFitWeight": weight, "resources": listed, **more},
    }
    return config_map(
        ["priority", "gang", "conformance"],
        ["drf", "predicates", plugin],
        actions="reclaim, allocate, backfill, preempt",
    )


def overriding(kind, weights):
    return {
        "volcano.sh/resource-strategy-scoring-type": kind,
        "volcano.sh/resource-strategy-weight": json.dumps(weights),
    }


class TestResourceStrategyFit:
    BASIC = {"cpu": (LEAST, 1), "memory": (LEAST, 1), GPU: (MOST, 2)}  # noqa: RUF012

    @pytest.mark.parametrize(
        ("weight", "resources", "packed", "spread"),
        [
            (10, BASIC, GPU, "cpu"),
            (20, {**BASIC, GPU: (MOST, 5), f"{GPU}/*": (MOST, 3)}, f"{GPU}-a100", "memory"),
            (15, {"cpu": (LEAST, 3), "memory": (MOST, 1), CUSTOM: (LEAST, 2)}, "memory", CUSTOM),
            (20, {GPU: (MOST, 5), "cpu": (LEAST, 1)}, GPU, "cpu"),
            (10, {"cpu": (LEAST, 2), "memory": (LEAST, 1)}, None, "memory"),
            (15, {"cpu": (LEAST, 3), "memory": (LEAST, 2), GPU: (MOST, 5)}, GPU, "cpu"),
        ],
        ids=["basic", "gpu-optimized", "mixed strategy", "gpu workloads", "load balancing", "mixed workloads"],
    )
    def test_each_configuration_packs_and_spreads_what_it_says(self, weight, resources, packed, spread):
        def pods_per_node(resource):
            pods = workers("a", 4, {resource: "1Gi" if resource == "memory" else "1"})
            return per_node(fumarole.schedule(pods, strategies(weight, resources), nodes=GPU_NODES))

        assert pods_per_node(spread) == [2, 2]
        assert packed is None or pods_per_node(packed) == [4]

    @pytest.mark.parametrize(
        ("requests", "annotations", "node"),
        [
            ({GPU: 1, "cpu": "2", "memory": "4Gi"}, overriding(MOST, {GPU: 5, "cpu": 1}), "busy"),
            (
                {"cpu": "1", "memory": "2Gi", "example.com/custom": "1"},
                overriding(LEAST, {"cpu": 3, "memory": 2, "example.com/custom": 5}),
                "free",
            ),
        ],
        ids=["gpu-workload", "custom-resource-pod"],
    )
    def test_a_pods_annotations_choose_its_strategy(self, cluster, requests, annotations, node):
        for name in ("busy", "free"):
            cluster.node(name, gpu=4, resources={"example.com/custom": 4})
        cluster.job("old", cpu=4, memory="16Gi", on="busy")
        pod = template(requests, annotations, schedulerName="volcano")
        pod["metadata"]["name"] = "new"
        opposite = LEAST if node == "busy" else MOST
        config = strategies(10, {"cpu": (opposite, 1), "memory": (opposite, 1)})
        result = fumarole.schedule([*cluster.manifests, {"apiVersion": "v1", "kind": "Pod", **pod}], config)
        assert result.placements == {"default/new": node}
        assert ["limit" in warning for warning in result.warnings] == [True]

    def test_the_jobs_follow_their_templates_annotations(self):
        request, helpers = {"cpu": "2", "memory": "4Gi"}, {"env": [], "svc": []}
        basic = {"worker": (2, template(request, overriding(LEAST, {"cpu": 2, "memory": 1})))}
        mixed = {
            "gpu-task": (1, template({GPU: 1, "cpu": "1", "memory": "2Gi"}, overriding(MOST, {GPU: 5, "cpu": 1}))),
            "cpu-task": (2, template(request, overriding(LEAST, {"cpu": 3, "memory": 2}))),
        }
        for name, tasks, expected in (("resource-strategy-job", basic, [1, 1]), ("mixed-strategy-job", mixed, [1, 2])):
            manifest = job(name, tasks, minAvailable=sum(expected), plugins=helpers)
            assert per_node(fumarole.schedule(manifest, strategies(10, self.BASIC), nodes=GPU_NODES)) == expected

    @pytest.mark.parametrize(("more", "logs_scores"), [({}, False), ({"logLevel": 4}, True)])
    def test_it_logs_its_configuration_once_and_its_scores_on_request(self, capsys, more, logs_scores):
        fumarole.schedule(workers("a", 1, {"cpu": 8}), strategies(10, self.BASIC, **more), nodes=GPU_NODES, strict=True)
        logged = capsys.readouterr().err
        line = (
            "Initialize resource-strategy-fit plugin with configuration: {resourceStrategyFitWeight: 10, resources: {"
        )
        assert logged.count(line) == 1
        assert ("750.0" in logged) is logs_scores
