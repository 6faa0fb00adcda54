"""Which of a job's roles attract and repel each other, as its annotations say."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from itertools import permutations

import attrs

AFFINITY = "volcano.sh/task-topology-affinity"
ANTI_AFFINITY = "volcano.sh/task-topology-anti-affinity"
TASK_ORDER = "volcano.sh/task-topology-task-order"
ANNOTATIONS = (AFFINITY, ANTI_AFFINITY, TASK_ORDER)

_STRENGTHS = {(ANTI_AFFINITY, True): 4, (AFFINITY, False): 3, (AFFINITY, True): 2, (ANTI_AFFINITY, False): 1}
"""By annotation, and by whether the role is alone in its group."""


@attrs.frozen
class Relations:
    attracts: Collection[tuple[str, str]]
    repels: Collection[tuple[str, str]]
    ranks: Mapping[str, tuple[int, int]]
    """For each role that is in some group; smaller goes first."""

    @classmethod
    def read(cls, annotations: Mapping[str, str], roles: Collection[str]) -> Relations:
        """Raises ValueError if the annotations name a role that is not among `roles`, or repeat one in a group."""
        pairs: dict[str, set[tuple[str, str]]] = {AFFINITY: set(), ANTI_AFFINITY: set()}
        strengths: dict[str, int] = {}
        for key, related in pairs.items():
            for text in annotations.get(key, "").split(";"):
                group = _group(key, text, roles)
                related.update(permutations(group, 2) if len(group) > 1 else [(group[0], group[0])])
                for role in filter(None, group):
                    strengths[role] = max(strengths.get(role, 0), _STRENGTHS[key, len(group) == 1])
        order = _group(TASK_ORDER, annotations.get(TASK_ORDER, ""), roles)
        places = {role: place for place, role in enumerate(order)}
        ranks = {role: (places.get(role, len(order)), -strength) for role, strength in strengths.items()}
        return cls(pairs[AFFINITY], pairs[ANTI_AFFINITY], ranks)

    def repulsion(self, role: str, others: Mapping[str, int]) -> int:
        return sum(count for other, count in others.items() if (role, other) in self.repels)

    def attraction(self, role: str, others: Mapping[str, int]) -> int:
        """The pods among `others`, counted by role, that attract the role, less those that repel it."""
        drawn = sum(count for other, count in others.items() if (role, other) in self.attracts)
        return drawn - self.repulsion(role, others)


def _group(key: str, text: str, roles: Collection[str]) -> list[str]:
    group = text.split(",")
    for role in filter(None, group):
        if role not in roles:
            raise ValueError(f"{key} names {role!r}, which is not one of its tasks ({', '.join(sorted(roles))})")
        if group.count(role) > 1:
            raise ValueError(f"{key} names {role!r} twice in one group")
    return group
