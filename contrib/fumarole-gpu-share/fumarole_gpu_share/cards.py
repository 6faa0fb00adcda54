"""What is free on each card of each node. Amounts are in the resource's raw units, in which they add up exactly."""

import numpy as np

from fumarole import Floats, Node, Nodes, Session, Status, Task

ANNOTATION = "fumarole.io/gpu-cards"
"""The cards that a pod was given, by index: `0,1`."""


class Cards:
    """A node's row is worked out from its pods when it is first needed, and again after they change."""

    def __init__(self, session: Session, resource: str, size: float) -> None:
        self._session, self._resource, self.size = session, resource, size
        self._counts = (session.nodes.allocatable.raw[resource] // size).astype(int)
        width = max(1, self._counts.max(initial=0))
        self._free: Floats = size * (np.arange(width) < self._counts[:, None]).astype(float)
        self._stale = session.nodes.requested.raw[resource] > 0
        self._chosen: dict[Task, list[int]] = {}
        self._victims: dict[Node, list[Task]] = {}

    def free(self, nodes: Nodes) -> Floats:
        """Nodes by cards. A card that a node does not have has nothing free."""
        for node in nodes[self._stale[nodes.rows]]:
            free = self._read(node)
            self._free[node.row, : len(free)] = free
            self._stale[node.row] = False
        return self._free[nodes.rows]

    def free_without(self, task: Task, node: Node) -> list[float]:
        """One node's cards, as they stood before the task came."""
        return self._read(node, skip=task)

    def split(self, amount: float) -> tuple[int, float]:
        """How many cards a request takes, and how much of each."""
        return int(-(-amount // self.size)), min(amount, self.size)

    def chosen(self, task: Task) -> list[int] | None:
        return self._chosen.get(task)

    def take(self, task: Task, node: Node, cards: list[int]) -> None:
        self._chosen[task] = cards
        self.touch(node)

    def release(self, task: Task, node: Node) -> None:
        if task.status is Status.PENDING:
            self._chosen.pop(task, None)
        elif task.status is Status.EVICTED:
            # A victim leaves `node.tasks` at once, but its cards only when it has terminated.
            self._victims.setdefault(node, []).append(task)
        self.touch(node)

    def touch(self, node: Node) -> None:
        self._stale[node.row] = True

    def _read(self, node: Node, skip: Task | None = None) -> list[float]:
        free = [self.size] * int(self._counts[node.row])
        unknown = []
        leaving = {victim: None for victim in self._victims.get(node, ()) if victim.status is Status.EVICTED}
        for task in (*node.tasks, *leaving):
            if task is skip or not (amount := task.request.raw[self._resource]):
                continue
            cards = self._chosen.get(task) or self._recorded(task, amount, len(free))
            if cards is None:
                unknown.append(amount)
            for card in cards or ():
                free[card] -= min(amount, self.size)
        # Another scheduler placed these. Their cards can only be guessed: largest first, each where it fits best.
        for amount in sorted(unknown, reverse=True):
            count, share = self.split(amount)
            for card in tightest(free, share)[:count]:
                free[card] -= share
        return [max(0.0, room) for room in free]

    def _recorded(self, task: Task, amount: float, present: int) -> list[int] | None:
        if (text := task.annotations.get(ANNOTATION)) is None:
            return None
        cards = [int(index) if index.strip().isdecimal() else present for index in text.split(",")]
        if max(cards) < present and len(set(cards)) == len(cards) == self.split(amount)[0]:
            return cards
        self._session.warn(f"pod {task.key}: {ANNOTATION} is {text!r}, which does not match its request and node")
        return None


def tightest(free: list[float], share: float) -> list[int]:
    """The cards that have room for `share`, fullest first, and then the others, emptiest first."""
    return sorted(range(len(free)), key=lambda card: (free[card] < share, abs(free[card] - share)))
