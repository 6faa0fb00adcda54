"""Start-up against importing NumPy, and reading a large YAML dump against PyYAML's C loader."""

import argparse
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


def command_seconds(runs, *arguments):
    return best_of(runs, lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True))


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
    parser.add_argument("--pods", type=int, default=10_000)
    options = parser.parse_args()
    numpy = command_seconds(options.runs, "-c", "import numpy")
    print(f"import numpy: {numpy:.3f} s")
    commands = {"--help": ["--help"]} | {f"the {name} example": ["schedule", "-f", EXAMPLES / name] for name in GUIDES}
    for name, arguments in commands.items():
        seconds = command_seconds(options.runs, "-m", "fumarole", *arguments)
        print(f"{name}: {seconds:.3f} s, {seconds / numpy:.1f} times as long", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        dump = Path(scratch, "dump.yaml")
        dump.write_text(yaml.dump(dumped_pods(options.pods), Dumper=PlainDumper))
        theirs = best_of(1, lambda: yaml.load(dump.read_bytes(), yaml.CSafeLoader))
        ours = best_of(2, lambda: load_scenario(dump, None))
        size = f"{options.pods:,} pods in {dump.stat().st_size / 1e6:.0f} MB of YAML"
    print(f"{size}: {ours:.2f} s with the model built; CSafeLoader {theirs:.2f} s, {theirs / ours:.1f} times as long")


if __name__ == "__main__":
    main()
