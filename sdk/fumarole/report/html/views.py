"""A Result, arranged for the templates."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache, cached_property
from typing import NamedTuple

from fumarole.model.resources import Resources
from fumarole.offline.result import NodeSummary, Result
from fumarole.report.causes import Cause, causes, waiting_jobs

_MOST_RESOURCES = 5
_MOST_POOLS = 8
_STEPS = 4


class Cell(NamedTuple):
    """A node on the heat map. Each sequence has an item for each resource that is shown."""

    node: str
    levels: Sequence[int | None]
    """0 is idle, 1 to 4 are the quarters, and 5 is full. None if the node lacks the resource."""
    amounts: Sequence[str]


class View:
    def __init__(self, name: str, result: Result) -> None:
        self.name, self.result = name, result
        self.total = Resources.sum(node.allocatable for node in result.nodes)
        self.used = Resources.sum(node.used for node in result.nodes)
        self.nodes_in_use = sum(bool(node.used) for node in result.nodes)
        self.queues = [queue for queue in result.queues if queue.jobs]
        # Devices come first, GPUs ahead of the rest, since they are what a cluster runs out of.
        devices = sorted((name for name in self.total.present() if "/" in name), key=lambda n: ("gpu" not in n, n))
        self.resources = [*devices[: _MOST_RESOURCES - 2], *(name for name in ("cpu", "memory") if self.total[name])]
        self._use = cache(self._measure)

    @cached_property
    def pools(self) -> list[tuple[str, list[Cell]]]:
        """The nodes by size, with the rarer sizes together at the end."""
        size = cache(lambda amounts: ", ".join(f"{n} {amounts.show(n)}" for n in self.resources if amounts[n]))
        by_size: dict[str, list[NodeSummary]] = defaultdict(list)
        for node in self.result.nodes:
            by_size[size(node.allocatable)].append(node)
        pools = sorted(by_size.items(), key=lambda pool: -len(pool[1]))
        if len(pools) > _MOST_POOLS:
            rare = [node for _, nodes in pools[_MOST_POOLS - 1 :] for node in nodes]
            pools[_MOST_POOLS - 1 :] = [("other sizes", rare)]
        return [(name, [Cell(n.node, *self._use(n.used, n.allocatable)) for n in nodes]) for name, nodes in pools]

    @cached_property
    def histograms(self) -> list[Counter[int | None]]:
        """For each resource, the number of nodes at each level."""
        cells = [cell for _, pool in self.pools for cell in pool]
        return [Counter(cell.levels[at] for cell in cells) for at in range(len(self.resources))]

    @cached_property
    def causes(self) -> list[Cause]:
        return causes(waiting_jobs(self.result))

    @cached_property
    def placed(self) -> list[tuple[str, str, Counter[str]]]:
        """Each job that was given nodes, with its queue and its pods on each node."""
        nodes: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        for binding in self.result.bindings:
            nodes[binding.job, binding.queue][binding.node] += 1
        return [(job, queue, counts) for (job, queue), counts in nodes.items()]

    def _measure(self, used: Resources, whole: Resources) -> tuple[list[int | None], list[str]]:
        levels = [_level(used[name] / whole[name]) if whole[name] else None for name in self.resources]
        return levels, [f"{used.show(name)} / {whole.show(name)}" if whole[name] else "" for name in self.resources]


def _level(fraction: float) -> int:
    return _STEPS + 1 if fraction >= 1 else math.ceil(fraction * _STEPS)
