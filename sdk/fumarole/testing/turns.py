"""How the nodes stood when a pod's turn came, as text for a failed assertion."""

from collections.abc import Collection, Iterator

from fumarole.engine.observers import Observer
from fumarole.engine.placement.survey import Survey, Verdict
from fumarole.model.state import Node

_MOST_NODES = 12


class Turns(Observer):
    """Keeps the last turn of each of `pods`."""

    watches_nodes = True

    def __init__(self, pods: Collection[str]) -> None:
        self._pods = pods
        self._last: dict[str, tuple[str | None, list[Verdict]]] = {}

    def node_chosen(self, survey: Survey, node: Node | None) -> None:
        if survey.task.key in self._pods:
            self._last[survey.task.key] = (node.name if node else None, survey.verdicts())

    def lines(self, pod: str, expected: Collection[str]) -> Iterator[str]:
        """The best nodes first. The chosen and the `expected` ones are never left out."""
        chosen, verdicts = self._last.get(pod, (None, []))
        ranked = sorted(verdicts, key=lambda verdict: (not verdict.feasible, verdict.later, -verdict.score))
        shown = [v for rank, v in enumerate(ranked) if rank < _MOST_NODES or v.node == chosen or v.node in expected]
        width = max((len(verdict.node) for verdict in shown), default=0)
        for verdict in shown:
            yield f"  {'*' if verdict.node == chosen else ' '} {verdict.node:{width}}  {_standing(verdict)}"
        if len(shown) < len(ranked):
            yield f"    and {len(ranked) - len(shown)} more"


def _standing(verdict: Verdict) -> str:
    if not verdict.feasible:
        return f"refused by {verdict.plugin}: {verdict.reason}" if verdict.plugin else str(verdict.reason)
    parts = " + ".join(f"{plugin} {score:g}" for plugin, score in verdict.scores.items())
    later = ", once terminating pods are gone" if verdict.later else ""
    return f"scores {verdict.score:g}{f' = {parts}' if parts else ''}{later}"
