"""A job's subgroups that have tasks to place, in the order in which they get their turns."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

import attrs

from fumarole import Act, Heap, Job, Subgroup
from fumarole.actions.turns import Worklist


@attrs.define(eq=False, repr=False)
class Worksheet:
    """Iterating pops: first the subgroups that the job needs for its policies' minimums, then the others."""

    worklists: dict[Subgroup, Worklist]
    _required: frozenset[Subgroup]
    _heaps: tuple[Heap[Subgroup], Heap[Subgroup]]

    @classmethod
    def of(cls, act: Act, job: Job, *, asks_queue: bool = True) -> Worksheet:
        worklists = {one: left for one in job.subgroups if (left := Worklist.of(act, one, asks_queue=asks_queue))}
        required = frozenset(_required(act, job))
        first, later = ([one for one in worklists if (one in required) is wanted] for wanted in (True, False))
        return cls(worklists, required, (act.subgroup_heap(first), act.subgroup_heap(later)))

    def __bool__(self) -> bool:
        return any(self._heaps)

    def __iter__(self) -> Iterator[Subgroup]:
        while self:
            yield (self._heaps[0] or self._heaps[1]).pop()

    def copy(self) -> Worksheet:
        """The two share their worklists, which are replaced and never changed."""
        return Worksheet(self.worklists.copy(), self._required, (self._heaps[0].copy(), self._heaps[1].copy()))

    def put_back(self, subgroup: Subgroup, left: Worklist) -> None:
        self.worklists[subgroup] = left
        if left:
            self._heaps[subgroup not in self._required].push(subgroup)


def _required(act: Act, job: Job) -> Iterator[Subgroup]:
    ready = {subgroup: act.subgroup_ready(subgroup) for subgroup in job.subgroups if subgroup.policy}
    counted = Counter(subgroup.policy for subgroup in ready if ready[subgroup])
    for subgroup in act.subgroup_heap([subgroup for subgroup in ready if not ready[subgroup]]):
        if subgroup.policy and counted[subgroup.policy] < subgroup.policy.min_subgroups:
            counted[subgroup.policy] += 1
            yield subgroup
