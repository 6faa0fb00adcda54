"""A made-up workload that suits the cluster. The same recipe, cluster and seed always give the same jobs."""

from __future__ import annotations

import math
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate

import attrs
from attrs.validators import ge, gt, le

from fumarole.documents.tables.times import MOST_SECONDS, parse_seconds
from fumarole.findings import bad_option, did_you_mean
from fumarole.model.pod_spec import PodSpec
from fumarole.model.resources import Resources, gpu_names
from fumarole.model.snapshot import Snapshot
from fumarole.simulation.traces.jobs import MOST_PODS, Trace, TraceJob, pod_spec

_PARTS_OF_A_NODE = {1 / 8: 8, 1 / 4: 4, 1 / 2: 2, 1.0: 1}
"""The sizes of one-pod jobs, each with its odds."""
_USABLE = 0.9
"""The part of a node's cpu and memory that its pods ask for, where GPUs are what they come for."""
_URGENT_PRIORITY = 100


@attrs.frozen
class Recipe:
    jobs: int = attrs.field(default=1000, validator=ge(1))
    load: float = attrs.field(default=0.8, validator=[ge(0.001), le(1000)])
    """The work that arrives, as a multiple of what the cluster can do with its scarcest resource."""
    duration: float = attrs.field(default=3600.0, validator=[gt(0), le(MOST_SECONDS)])
    """The mean run time."""
    spread: float = attrs.field(default=1.0, validator=[ge(0), le(5)])
    """The standard deviation of the run time's logarithm."""
    gangs: float = attrs.field(default=0.1, validator=[ge(0), le(1)])
    """The share of jobs that take several whole nodes."""
    max_pods: int = attrs.field(default=8, validator=[ge(1), le(MOST_PODS)])
    users: int = attrs.field(default=5, validator=[ge(1), le(100_000)])
    urgent: float = attrs.field(default=0.0, validator=[ge(0), le(1)])
    """The share of jobs with a high priority."""

    @classmethod
    def parse(cls, spec: str) -> Recipe:
        """From `jobs=500,load=0.9,duration=30m`."""
        fields, values = attrs.fields_dict(cls), {}
        try:
            for entry in filter(str.strip, spec.split(",")):
                name, equals, written = map(str.strip, entry.partition("="))
                if not equals:
                    raise ValueError(f"{name!r} is not NAME=VALUE. Write it like jobs=500,load=0.9")
                if name not in fields:
                    advice = did_you_mean(name, fields) or f"There are {', '.join(fields)}"
                    raise ValueError(f"there is no setting {name!r}. {advice}")
                values[name] = _setting(name, written, type(getattr(cls(), name)))
            return cls(**values)  # type: ignore[arg-type]
        except ValueError as error:
            raise bad_option(f"--generate {spec}: {error}") from None


def _setting(name: str, written: str, kind: type[float]) -> float:
    try:
        return parse_seconds(written) if name == "duration" else kind(written)
    except ValueError:
        wanted = "a duration, such as 30m" if name == "duration" else "a whole number" if kind is int else "a number"
        raise ValueError(f"{name} must be {wanted}, not {written!r}") from None


@attrs.frozen
class _Size:
    spec: PodSpec
    pods: int
    odds: float


@attrs.frozen
class _GeneratedJobs:
    recipe: Recipe
    seed: int
    sizes: Sequence[_Size]
    mean_gap: float
    queues: Sequence[str]

    def __iter__(self) -> Iterator[TraceJob]:
        recipe, chance, clock = self.recipe, random.Random(self.seed), 0.0
        size_odds = list(accumulate(size.odds for size in self.sizes))
        user_odds = list(accumulate(1 / rank for rank in range(1, recipe.users + 1)))
        log_median = math.log(recipe.duration) - recipe.spread**2 / 2
        for number in range(1, recipe.jobs + 1):
            (size,) = chance.choices(self.sizes, cum_weights=size_odds)
            (user,) = chance.choices(range(recipe.users), cum_weights=user_odds)
            duration = max(1, round(chance.lognormvariate(log_median, recipe.spread)))
            yield TraceJob(
                f"job-{number}",
                round(clock, 3),
                duration,
                size.spec,
                size.pods,
                queue=self.queues[user % len(self.queues)],
                priority=_URGENT_PRIORITY if chance.random() < recipe.urgent else 0,
                user=f"user-{user + 1}",
                estimate=math.ceil(duration * chance.uniform(1, 3)),
            )
            clock += chance.expovariate(1 / self.mean_gap)


def generate(recipe: Recipe, cluster: Snapshot, seed: int) -> Trace:
    usable = [node.allocatable for node in cluster.nodes if node.allocatable.present() and not node.unschedulable]
    if not usable:
        raise bad_option("--generate sizes its jobs by the cluster's nodes, and there are none")
    shapes = Counter(usable)
    node = max(shapes, key=lambda shape: (bool(_devices(shape)), shapes[shape]))
    sizes = _sizes(recipe, node, shapes[node])
    mean_job = Resources.sum(size.spec.request * (size.pods * size.odds) for size in sizes)
    mean_gap = mean_job.share_of(Resources.sum(usable)) * recipe.duration / recipe.load
    queues = _leaf_queues(cluster)
    return Trace(_GeneratedJobs(recipe, seed, sizes, mean_gap, queues), recipe.jobs, tuple(queues))


def _sizes(recipe: Recipe, node: Resources, nodes: int) -> list[_Size]:
    """Their odds add up to 1. A gang twice as large is half as likely."""
    gangs = [2**power for power in range(1, min(recipe.max_pods, nodes).bit_length())]
    share = recipe.gangs if gangs else 0.0
    return [
        _Size(_part_of(node, part), 1, (1 - share) * odds / sum(_PARTS_OF_A_NODE.values()))
        for part, odds in _PARTS_OF_A_NODE.items()
    ] + [_Size(_part_of(node, 1.0), pods, share / pods / sum(1 / size for size in gangs)) for pods in gangs]


def _devices(node: Resources) -> list[str]:
    return gpu_names(node.present())


def _part_of(node: Resources, part: float) -> PodSpec:
    usable = part * (_USABLE if _devices(node) else 1)
    amounts = [("cpu", f"{int(node.raw['cpu'] * usable)}m"), ("memory", str(int(node["memory"] * usable)))]
    return pod_spec((*amounts, *((name, str(math.ceil(node[name] * part))) for name in _devices(node))))


def _leaf_queues(cluster: Snapshot) -> list[str]:
    """The open queues that the cluster itself defines, or else `default`."""
    others = {"default", "root", *(queue.parent for queue in cluster.queues)}
    return sorted(q.name for q in cluster.queues if q.name not in others and q.state == "Open") or ["default"]
