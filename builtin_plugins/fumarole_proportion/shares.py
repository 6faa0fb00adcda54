"""Divides the cluster among queues by weight."""

from functools import lru_cache

from fumarole import Resources
from fumarole_shared.constants import TOLERANCE

Stake = tuple[int, Resources, Resources, Resources]
"""A queue's weight, guarantee, cap and request."""


@lru_cache(maxsize=8)  # Requests change only when pods come or go.
def divide(total: Resources, stakes: tuple[Stake, ...]) -> list[Resources]:
    """Hand out what remains by weight, round after round, until no queue can take more."""
    shares = [dict.fromkeys(total, 0.0) for _ in stakes]
    unsettled, remaining = list(zip(stakes, shares, strict=True)), dict(total.raw)
    while weights := sum([stake[0] for stake, _ in unsettled]):
        taken = dict.fromkeys(remaining, 0.0)
        # Dividing first rounds as Volcano does, which can cost a queue its last pod.
        unsettled = [(one, share) for one, share in unsettled if _grow(one, share, remaining, one[0] / weights, taken)]
        left = {name: max(0.0, amount - taken[name]) for name, amount in remaining.items()}
        if left == remaining or not any(amount >= TOLERANCE for name, amount in left.items() if name != "pods"):
            break
        remaining = left
    return [_as_resources(*share.items()) for share in shares]


def _grow(stake: Stake, share: dict[str, float], offer: dict[str, float], part: float, taken: dict[str, float]) -> bool:
    """Returns whether the share has grown, and the queue asks for more still."""
    _, guarantee, cap, request = stake
    least, most, asked, has_grown = guarantee.raw, cap.raw, request.raw, False
    for name, amount in offer.items():
        if not (least or name in asked):
            continue
        before = share[name]
        now = before + amount * part
        if now > (limit := asked[name]):
            now = limit
        if now > (limit := most[name]):
            now = limit
        if least and now < least[name]:
            now = least[name]
        if now != before:
            share[name], has_grown = now, True
            taken[name] += now - before
    if least:
        for name in least.keys() - share.keys():
            share[name], has_grown = least[name], has_grown or least[name] > 0
    return has_grown and any(share.get(name, 0.0) < amount - TOLERANCE for name, amount in asked.items())


@lru_cache(maxsize=4096)
def _as_resources(*amounts: tuple[str, float]) -> Resources:
    return Resources.from_raw(dict(amounts))
