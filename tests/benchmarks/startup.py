"""Start-up against importing NumPy or another release, and reading a large YAML dump against PyYAML's C loader."""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml

from fumarole.offline.scenario import load_scenario
from tests.benchmarks.workloads import Cluster

EXAMPLES = Path(__file__).parents[2] / "docs/examples"
GUIDES = ("drf", "proportion", "nodeorder", "binpack", "resource-strategy-fit")


def best_of(runs, action):
    def seconds():
        started = time.perf_counter()
        action()
        return time.perf_counter() - started

    return min(seconds() for _ in range(runs))


def cpu_seconds(command):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def best_in_turns(runs, *commands):
    """In turns, so that a busy spell of the machine falls on all alike."""
    return [min(own) for own in zip(*(map(cpu_seconds, commands) for _ in range(runs)), strict=True)]


def starts(folder):
    """By name, the commands of the installation whose `fumarole` and `python` are in the folder."""
    gpus = ["-f", EXAMPLES / "gpus"]
    arguments = {
        "--help": ["--help"],
        "plugins": ["plugins"],
        "schedule": ["schedule", *gpus],
        "check": ["check", *gpus],
        "explain": ["explain", "train", *gpus],
        "simulate": ["simulate", "--nodes", "2:cpu=16,memory=64Gi", "--generate", "jobs=3"],
        **{f"the {name} example": ["schedule", "-f", EXAMPLES / name] for name in GUIDES},
    }
    function = [folder / "python", "-c", "import fumarole, sys; fumarole.schedule(sys.argv[1])", EXAMPLES / "gpus"]
    return {name: [folder / "fumarole", *own] for name, own in arguments.items()} | {"fumarole.schedule()": function}


def dumped_pods(count):
    """Pods with about as much as the API server and the kubelet add to each."""
    cluster = Cluster(1, None)
    nodes = [cluster.node(i) for i in range(count // 10)]
    for j, node in enumerate(nodes):
        cluster.job(f"job{j}", 10, cluster.shape(), on=[node] * 10)
    for i, pod in enumerate(manifest for manifest in cluster.objects if manifest["kind"] == "Pod"):
        born, volume = pod["metadata"]["creationTimestamp"], f"kube-api-access-{i:05x}"
        mount = {"name": volume, "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount", "readOnly": True}
        variables = [{"name": f"SETTING_{n}", "value": f"{i}-{n}"} for n in range(4)]
        pod["spec"]["containers"][0] |= {"volumeMounts": [mount], "env": variables, "imagePullPolicy": "IfNotPresent"}
        pod["spec"] |= {
            "dnsPolicy": "ClusterFirst",
            "restartPolicy": "Never",
            "tolerations": [
                {"key": f"node.kubernetes.io/{state}", "operator": "Exists", "effect": "NoExecute"}
                for state in ("not-ready", "unreachable")
            ],
            "volumes": [{"name": volume, "projected": {"sources": [{"serviceAccountToken": {"path": "token"}}]}}],
        }
        pod["status"] |= {
            "podIP": f"10.0.{i // 250}.{i % 250}",
            "startTime": born,
            "conditions": [
                {"type": kind, "status": "True", "lastProbeTime": None, "lastTransitionTime": born}
                for kind in ("Initialized", "Ready", "ContainersReady", "PodScheduled")
            ],
            "containerStatuses": [{"name": "main", "containerID": f"containerd://{i:064x}", "ready": True}],
        }
    return {"apiVersion": "v1", "kind": "List", "items": cluster.objects}


class PlainDumper(yaml.CSafeDumper):
    def ignore_aliases(self, data):
        return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=9, help="each command's figure is the best of this many")
    parser.add_argument("--pods", type=int, default=10_000, help="in the dump; 0 leaves it out")
    parser.add_argument(
        "--beside", type=Path, metavar="PATH", help="another release's fumarole command, in its virtual environment"
    )
    options = parser.parse_args()
    others = starts(options.beside.parent) if options.beside else {}
    for name, command in starts(Path(sys.executable).parent).items():
        ours, theirs = best_in_turns(options.runs, command, others.get(name, [sys.executable, "-c", "import numpy"]))
        other = "the other release" if others else "import numpy"
        print(f"{name}: {ours:.3f} s of CPU time, {ours / theirs:.2f} times {other} ({theirs:.3f} s)", flush=True)
    if not options.pods:
        return
    with tempfile.TemporaryDirectory() as scratch:
        dump = Path(scratch, "dump.yaml")
        dump.write_text(yaml.dump(dumped_pods(options.pods), Dumper=PlainDumper))
        theirs = best_of(1, lambda: yaml.load(dump.read_bytes(), yaml.CSafeLoader))
        ours = best_of(2, lambda: load_scenario(dump, None))
        size = f"{options.pods:,} pods in {dump.stat().st_size / 1e6:.0f} MB of YAML"
    print(f"{size}: {ours:.2f} s with the model built; CSafeLoader {theirs:.2f} s, {theirs / ours:.1f} times as long")


if __name__ == "__main__":
    main()
