"""Phrases that the explanations share."""

from collections.abc import Iterable

_MOST_NAMED = 3


def listed(names: Iterable[str], most: int = _MOST_NAMED) -> str:
    """`a, b and c`, or `a, b, c and 4 more`."""
    distinct = list(dict.fromkeys(names))
    if len(distinct) > most + 1:
        distinct[most:] = [f"{len(distinct) - most:,} more"]
    return " and ".join(filter(None, (", ".join(distinct[:-1]), *distinct[-1:])))
