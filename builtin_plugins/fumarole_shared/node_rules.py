"""The rules by which a pod's spec admits a node."""

from collections.abc import Iterable

from fumarole import NodeTerm, Selector, StaticNode, Taint, Toleration

REPELLING = ("NoSchedule", "NoExecute")


def untolerated(taints: Iterable[Taint], effects: tuple[str, ...], tolerations: tuple[Toleration, ...]) -> list[Taint]:
    return [
        taint
        for taint in taints
        if taint.effect in effects and not any(toleration.tolerates(taint) for toleration in tolerations)
    ]


def selects(selector: Selector, required: tuple[NodeTerm, ...] | None, node: StaticNode) -> bool:
    """Whether both the node selector and the required node affinity match."""
    if not selector.matches(node.labels):
        return False
    return required is None or any(term.matches(node.name, node.labels) for term in required)
