"""The nodes that `--nodes 3:cpu=8,memory=32Gi` adds."""

import itertools
from collections.abc import Collection, Sequence

from fumarole.findings import Finding, InputError
from fumarole.manifests.fields import as_integer
from fumarole.manifests.requests import is_schedulable
from fumarole.model.resources import Resources
from fumarole.model.snapshot import StaticNode
from fumarole.model.units import parse_quantity

MAX_NODES = 100_000


def made_up_nodes(specs: Sequence[str], taken: Collection[str] = ()) -> list[StaticNode]:
    """Nodes called `node-1` and so on, padded to sort in order, and passing over the names in `taken`."""
    shapes = [_parse(spec) for spec in specs]
    total = sum(count for count, _ in shapes)
    if total > MAX_NODES:
        raise InputError(Finding("too-large", f"--nodes asks for {total:,} nodes, above the limit of {MAX_NODES:,}"))
    names = (name for number in itertools.count(1) if (name := f"node-{number:0{len(str(total))}}") not in taken)
    return [
        StaticNode(name, allocatable, {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux"})
        for count, allocatable in shapes
        for name in itertools.islice(names, count)
    ]


def _parse(spec: str) -> tuple[int, Resources]:
    try:
        written, _, amounts = spec.partition(":")
        count = as_integer(written.strip())
        if count is None or count < 0 or not amounts:
            raise ValueError("expected a number of nodes, a colon and their resources")
        return count, Resources({"pods": "110"} | dict(map(_amount, amounts.split(","))))
    except ValueError as error:
        fix = "Write it like 3:cpu=8,memory=32Gi,nvidia.com/gpu=4"
        raise InputError(Finding("bad-nodes", f"--nodes {spec!r}: {error}", fix)) from None


def _amount(entry: str) -> tuple[str, str]:
    name, equals, quantity = map(str.strip, entry.partition("="))
    if not equals:
        raise ValueError(f"expected RESOURCE=QUANTITY, not {entry!r}")
    if not is_schedulable(name):
        raise ValueError(f"Kubernetes knows no resource {name!r}")
    if not 0 <= parse_quantity(quantity) < 2**63:
        raise ValueError(f"{quantity} is out of range")
    return name, quantity
