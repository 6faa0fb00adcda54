"""The experiment of Weng et al., "Beware of Fragmentation" (USENIX ATC 2023), with contrib/fumarole-gpu-share.

The trace's pods are shuffled, topped up by resampling to 130% of the GPUs, and placed one by one. None ever leaves.
"""

import argparse
import csv
import random
import statistics
import sys
import time
from collections import Counter
from pathlib import Path

from fumarole.testing import Cluster

PUBLISHED = {"best-fit": 93.08, "fgd": 95.39, "headroom": None}
TOLERANCE, MOST_SECONDS, LOAD = 0.5, 30, 1.3


def read(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def thousandths(pod):
    return int(pod["num_gpu"]) * int(pod["gpu_milli"])


def amounts(row):
    return {"cpu": f"{row['cpu_milli']}m", "memory": f"{row['memory_mib']}Mi"}


def arrivals(pods, capacity, chance):
    line = chance.sample(pods, len(pods))
    asked = sum(map(thousandths, line))
    while (asked := asked + thousandths(extra := chance.choice(pods))) <= LOAD * capacity:
        line.append(extra)
    return line


def build(nodes, pods, capacity, seed):
    chance, cluster = random.Random(seed), Cluster()
    for number, pod in enumerate(arrivals(pods, capacity, chance)):
        cluster.job(f"job-{number:05}", gpu=f"{thousandths(pod)}m" if thousandths(pod) else None, **amounts(pod))
    # Ties go to the first name, so the names are dealt at random, as in the authors' simulator.
    for number, node in enumerate(chance.sample(nodes, len(nodes))):
        cluster.node(f"node-{number:04}", gpu=node["gpu"], **amounts(node))
    return cluster


def allocated(outcome):
    """Thousandths of a GPU, counted card by card from the annotations."""
    assert outcome.started == sorted(outcome.started), "pods were not placed in order of arrival"
    on_card = Counter()
    for pod in map(outcome.pod, outcome.placements):
        if gpu := pod.request.raw["nvidia.com/gpu"]:
            for card in map(int, pod.annotations["fumarole.io/gpu-cards"].split(",")):
                assert card < pod.node.allocatable["nvidia.com/gpu"], f"{pod} is on a card that does not exist"
                on_card[pod.node_name, card] += min(gpu, 1000)
    assert max(on_card.values()) <= 1000, "a card is overbooked"
    return on_card.total()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--openb", type=Path, required=True, help="the folder of the trace's CSV files")
    parser.add_argument("--seeds", type=int, nargs="+", default=range(10))
    parser.add_argument("--strategies", nargs="+", choices=PUBLISHED, default=list(PUBLISHED))
    options = parser.parse_args()
    nodes, pods = (read(options.openb / f"openb_{name}.csv") for name in ("node_list_gpu_node", "pod_list_default"))
    capacity = 1000 * sum(int(node["gpu"]) for node in nodes)

    runs = {strategy: [] for strategy in options.strategies}
    for seed in options.seeds:
        cluster = build(nodes, pods, capacity, seed)
        for strategy, results in runs.items():
            started = time.process_time()
            plugin = {"name": "gpu-share", "arguments": {"gpu-share.strategy": strategy}}
            outcome = cluster.schedule(tiers=[[plugin]], actions="allocate", cycles=1)
            percent, seconds = 100 * allocated(outcome) / capacity, time.process_time() - started
            results.append((percent, seconds))
            print(f"seed {seed:3} {strategy:9} {percent:.2f}%  {seconds:4.1f} s of CPU", flush=True)

    missed = False
    for strategy, results in runs.items():
        percents, seconds = zip(*results, strict=True)
        mean, published = statistics.mean(percents), PUBLISHED[strategy]
        line = f"{strategy:9} mean {mean:.2f}% ({min(percents):.2f} to {max(percents):.2f})"
        print(f"{line}, slowest run {max(seconds):.1f} s" + (f", published {published}%" if published else ""))
        missed |= max(seconds) > MOST_SECONDS or abs(mean - (published or mean)) > TOLERANCE
    if missed:
        sys.exit(f"a mean is over {TOLERANCE} points from the published one, or a run took over {MOST_SECONDS} s")


if __name__ == "__main__":
    main()
