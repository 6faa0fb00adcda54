"""Ways to score a placement, by what it does to a node's free cards and cpu. Amounts are in raw units."""

from collections.abc import Callable, Mapping
from typing import NamedTuple, Protocol

import numpy as np

from fumarole import Floats

_TYPICAL = 0.95
"""The share of all pods that the mix covers. The many rare shapes would cost much time and change little."""


class Shape(NamedTuple):
    cpu: float
    gpu: float


class Move(NamedTuple):
    """A pod's possible placements on some nodes."""

    shape: Shape
    cpu: Floats
    """What each node has free."""
    free: Floats
    """What each card has free: nodes by cards."""
    before: Floats
    """For each node and option, what is free on the card or cards that the pod would take."""
    cards: int
    """How many it takes."""
    share: float
    """How much of each."""


class Strategy(Protocol):
    def scores(self, move: Move) -> Floats:
        """From 0 to 100, for each node and option."""


class BestFit:
    """The node with least cpu and GPU left, each as a share of the largest node's."""

    def __init__(self, largest: Shape) -> None:
        self._largest = largest

    def scores(self, move: Move) -> Floats:
        cpu = (move.cpu - move.shape.cpu) / max(1, self._largest.cpu)
        gpu = (move.free.sum(axis=1) - move.shape.gpu) / max(1, self._largest.gpu)
        by_node: Floats = np.floor(100 - 50 * (cpu + gpu))[:, None]
        return np.broadcast_to(by_node, move.before.shape)


class Mix:
    """The commonest shapes of pod that use a GPU, as columns, with each one's share of the pods."""

    def __init__(self, pods: Mapping[Shape, float], card: float) -> None:
        rows, covered, total = [], 0.0, sum(pods.values())
        for shape in sorted(pods, key=lambda shape: (-pods[shape], shape)):
            if covered >= _TYPICAL * total:
                break
            covered += pods[shape]
            if shape.gpu:
                rows.append((*shape, pods[shape]))
        self.card = card
        self.cpu, self.gpu, counts = np.array(rows).reshape(-1, 3).T
        self.weights = counts / max(1, covered)
        self.share = np.minimum(self.gpu, card)

    def reachable(self, free: Floats) -> Floats:
        """What is free on a card, for each shape that fits on it, else 0."""
        reachable: Floats = free[..., None] * (free[..., None] >= self.share)
        return reachable

    def slots(self, free: Floats) -> Floats:
        """How many shares of each shape fit on a card."""
        slots: Floats = np.floor(free[..., None] / self.share)
        return slots


def _summed(move: Move, of_card: Callable[[Floats], Floats]) -> Floats:
    """A figure summed over each node's cards: first as things stand, then after each option."""
    before = np.concatenate([np.zeros((len(move.free), 1)), move.before], axis=1)
    # Cards stand alike in few ways, so the figure is worked out once for each.
    amounts, which = np.unique(np.stack([before, (before - move.share).clip(min=0)]), return_inverse=True)
    was, now = of_card(amounts)[which]
    summed: Floats = of_card(move.free).sum(axis=1, keepdims=True) + move.cards * (now - was)
    return summed


def _cpu(move: Move) -> Floats:
    """Each node's free cpu, in the same order."""
    taken = move.shape.cpu * (np.arange(move.before.shape[1] + 1) > 0)
    cpu: Floats = (move.cpu[:, None] - taken)[..., None]
    return cpu


def _descent(move: Move, usable: Floats, mix: Mix) -> Floats:
    """Fragments are what is free but not usable. A placement that leaves their amount as it was scores 50."""
    expected = usable @ mix.weights
    fewer = (expected[:, 1:] - expected[:, :1] + move.shape.gpu) / mix.card
    # Rounding keeps the order of a floating-point sum from settling a tie.
    scores: Floats = (50 + 50 * np.tanh(fewer / 2)).round(9)
    return scores


class GradientDescent:
    """Weng et al.: a shape can use a node's free GPU if one such pod fits, except on cards with too little free."""

    def __init__(self, mix: Mix) -> None:
        self._mix = mix

    def scores(self, move: Move) -> Floats:
        mix = self._mix
        reachable = _summed(move, mix.reachable)
        usable = reachable * ((reachable >= mix.gpu) & (_cpu(move) >= mix.cpu))
        # Whole points, as in kube-scheduler. The ties that they make go to the same few nodes, which packs those.
        return np.floor(_descent(move, usable, mix))


class Headroom:
    """The same descent, but a shape can use free GPU only as far as there is cpu for all the pods that would fill it.

    So a node that is running short of cpu counts as fragmented before it is too late for its last cards.
    """

    def __init__(self, mix: Mix) -> None:
        self._mix = mix

    def scores(self, move: Move) -> Floats:
        mix = self._mix
        pods = np.floor(_summed(move, mix.slots) / (mix.gpu / mix.share))
        needed = pods * mix.cpu
        fed = np.divide(_cpu(move), needed, out=np.sign(pods), where=needed > 0).clip(0, 1)
        return _descent(move, _summed(move, mix.reachable) * fed, mix)
