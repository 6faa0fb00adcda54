"""A job's possible victims in two bundles: those that its gang can spare, and the rest."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from operator import attrgetter

import attrs

from fumarole import Counts, Job, Resources, Subgroup, Task


@attrs.define(eq=False)
class Bundle:
    job: Job
    tasks: list[Task]
    is_safe: bool
    _latest_gain: tuple[Resources | None, float] = attrs.field(init=False, default=(None, 0.0))

    @cached_property
    def freed(self) -> Resources:
        return Resources.sum(task.request for task in self.tasks)

    @cached_property
    def description(self) -> str:
        pods = "1 pod" if len(self.tasks) == 1 else f"{len(self.tasks)} pods"
        return f"{pods} that {self.job.key} {'can spare' if self.is_safe else 'needs'}"

    def gain_for_cost(self, need: Resources) -> float:
        """How much of `need` it frees, against the size of the job that it breaks."""
        if self.is_safe:
            return float("inf")
        if self._latest_gain[0] is not need:
            self._latest_gain = need, self._gain_for_cost(need)
        return self._latest_gain[1]

    def _gain_for_cost(self, need: Resources) -> float:
        freed, whole = self.freed.raw, Resources.sum(task.request for task in self.job.tasks).raw
        names = sorted(
            (name for name, amount in need.raw.items() if amount), key=lambda n: (n not in ("cpu", "memory"), n)
        )
        gain = sum(min(freed[name], need.raw[name]) / need.raw[name] for name in names)
        return gain / sum(whole[name] / need.raw[name] for name in names)


def bundles_of(job: Job, candidates: Iterable[Task]) -> Iterator[Bundle]:
    in_order = sorted(candidates, key=attrgetter("priority", "uid", "name"))
    safe = dict.fromkeys(in_order if job.counts.ready < job.min_member else _surplus(job, in_order))
    bundles = Bundle(job, list(safe), True), Bundle(job, [task for task in in_order if task not in safe], False)
    return (bundle for bundle in bundles if bundle.tasks)


def _surplus(job: Job, candidates: Iterable[Task]) -> Iterator[Task]:
    spare = {role: (_placed(counts) if role else counts.ready) - least for role, least, counts in job.minimums}
    whole: set[Subgroup] = {one for one in job.subgroups if one.policy and _placed(one.counts) >= one.size}
    spare_subgroups = Counter(one.policy for one in whole)
    spare_subgroups.subtract({policy: policy.min_subgroups for policy in job.subgroup_policies})
    for task in candidates:
        roles, subgroup = spare.keys() & {None, task.role}, task.subgroup if whole else None
        breaks = subgroup if subgroup in whole else None
        if all(spare[role] > 0 for role in roles) and (breaks is None or spare_subgroups[breaks.policy] > 0):
            spare.update({role: spare[role] - 1 for role in roles})
            if breaks:
                whole.remove(breaks)
                spare_subgroups[breaks.policy] -= 1
            yield task


def _placed(counts: Counts) -> int:
    return counts.ready + counts.pending_best_effort
