"""The nodes that `--nodes 3:cpu=8,memory=32Gi` and `--nodes 8:like=h100-000` add."""

import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import attrs

from fumarole.findings import Finding, InputError, did_you_mean
from fumarole.manifests.fields import as_integer
from fumarole.manifests.requests import is_schedulable
from fumarole.model.resources import Resources
from fumarole.model.snapshot import EVICTABLE, Pod, StaticNode, belongs_to_its_node
from fumarole.model.units import parse_quantity
from fumarole.wording import listed

MAX_NODES = 100_000
_HOSTNAME = "kubernetes.io/hostname"
_OF_ITS_STATE = (
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "ToBeDeletedByClusterAutoscaler",
    "DeletionCandidateOfClusterAutoscaler",
    "karpenter.sh/disrupt",
)
"""The taints of a node that is cordoned, unready, under pressure or on its way out, which a new one is not."""


class _Batch(NamedTuple):
    size: int
    pattern: StaticNode
    model: str | None


def made_up_nodes(
    specs: Sequence[str], taken: Collection[str], known: Mapping[str, StaticNode], option: str = "--nodes"
) -> dict[StaticNode, str | None]:
    """Nodes called `node-1` and so on, padded to sort in order, and passing over the names in `taken`.

    With each comes the name of the `known` node that it copies, if any.
    """
    batches: list[_Batch] = []
    for spec in specs:
        # An earlier spec's nodes can be copied too, under the names that they have without the later ones.
        earlier = _named(batches, taken, option) if "like" in spec else {}
        batch = _parse(spec, {node.name: node for node in earlier} | dict(known), option)
        originals = {node.name: model for node, model in earlier.items()}
        batches.append(batch._replace(model=originals.get(batch.model or "", batch.model)))
    return _named(batches, taken, option)


def _named(batches: Sequence[_Batch], taken: Collection[str], option: str) -> dict[StaticNode, str | None]:
    total = sum(batch.size for batch in batches)
    if total > MAX_NODES:
        raise InputError(Finding("too-large", f"{option} asks for {total:,} nodes, above the limit of {MAX_NODES:,}"))
    names = (name for number in itertools.count(1) if (name := f"node-{number:0{len(str(total))}}") not in taken)
    return {
        attrs.evolve(pattern, name=name, labels={**pattern.labels, _HOSTNAME: name}): model
        for size, pattern, model in batches
        for name in itertools.islice(names, size)
    }


def plain_node(name: str, allocatable: Resources) -> StaticNode:
    return StaticNode(name, allocatable, plain_labels(name))


def plain_labels(name: str) -> dict[str, str]:
    return {_HOSTNAME: name, "kubernetes.io/os": "linux"}


def daemon_pods(copies: Mapping[StaticNode, str | None], pods: Iterable[Pod]) -> Iterator[Pod]:
    """For each copy, a pod like each that a DaemonSet or the kubelet runs on its model."""
    daemons: dict[str | None, list[Pod]] = {model: [] for model in copies.values() if model}
    for pod in pods if daemons else ():
        if pod.node_name in daemons and belongs_to_its_node(pod) and pod.status in EVICTABLE:
            daemons[pod.node_name].append(pod)
    for node, model in copies.items():
        for pod in daemons.get(model, ()):
            name, uid = f"{pod.name.removesuffix(f'-{model}')}-{node.name}", f"{pod.uid}-{node.name}"
            yield attrs.evolve(pod, name=name, uid=uid, node_name=node.name, volumes=(), devices=())


def _parse(spec: str, known: Mapping[str, StaticNode], option: str) -> _Batch:
    try:
        written, _, entries = spec.partition(":")
        count = as_integer(written.strip())
        if count is None or count < 0 or not entries:
            raise ValueError("expected a number of nodes, a colon and their resources")
        amounts = dict(map(_entry, entries.split(",")))
    except ValueError as error:
        fix = "Write it like 3:cpu=8,memory=32Gi,nvidia.com/gpu=4, or 3:like=NODE"
        raise InputError(Finding("bad-nodes", f"{option} {spec!r}: {error}", fix)) from None
    if (model := amounts.pop("like", None)) is None:
        return _Batch(count, plain_node("", Resources({"pods": "110"} | amounts)), None)
    if model not in known:
        fix = did_you_mean(model, known) or (f"There are {listed(known)}" if known else "Add it with -f")
        raise InputError(Finding("bad-nodes", f"{option} {spec!r}: the input has no node {model!r}", fix))
    return _Batch(count, _like(known[model], Resources(amounts)), model)


def _like(model: StaticNode, amounts: Resources) -> StaticNode:
    return attrs.evolve(
        model,
        allocatable=Resources.from_raw({**model.allocatable.raw, **amounts.raw}),
        capacity=Resources.from_raw({**model.capacity.raw, **amounts.raw}),
        taints=tuple(taint for taint in model.taints if not taint.key.startswith(_OF_ITS_STATE)),
        unschedulable=False,
        ready=True,
        images={},
    )


def _entry(entry: str) -> tuple[str, str]:
    name, equals, value = map(str.strip, entry.partition("="))
    if not equals:
        raise ValueError(f"expected RESOURCE=QUANTITY, not {entry!r}")
    if name != "like":
        if not is_schedulable(name):
            raise ValueError(f"Kubernetes knows no resource {name!r}")
        if not 0 <= parse_quantity(value) < 2**63:
            raise ValueError(f"{value} is out of range")
    return name, value
