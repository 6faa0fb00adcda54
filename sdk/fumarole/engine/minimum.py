"""The least that a job needs in order to start."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property

import attrs

from fumarole.model.pod_spec import PodSpec
from fumarole.model.resources import Resources
from fumarole.model.state import Job, Task


@attrs.frozen(slots=False)
class Minimum:
    job: Job
    tasks: Sequence[Task]
    """Those that wait."""
    missing: int
    """How many of them must be placed at once."""
    missing_by_role: Mapping[str, int]

    @classmethod
    def of(cls, job: Job, tasks: Sequence[Task], *, together: bool = True) -> Minimum:
        """Without `together`, no plugin enforces the job's minimum, and one pod is a start."""
        minimums = job.minimums if together else [(None, 1, job.counts)]
        # Volcano counts a pod that requests nothing as placed already.
        placed = Counter(role for task in tasks if task.best_effort for role in (None, task.role))
        lacking = {role: max(0, least - has.ready - has.pipelined - placed[role]) for role, least, has in minimums}
        return cls(job, tasks, lacking[None], {role: count for role, count in lacking.items() if role is not None})

    @cached_property
    def least(self) -> Resources:
        """For each resource, the least that any choice of those pods asks for."""
        return self.least_by(dict.fromkeys(task.spec for task in self.tasks if not task.best_effort))

    def least_by(self, specs: Collection[PodSpec]) -> Resources:
        """The same, if only the pods with these specs count."""

        def least(name: str) -> float:
            return self._least_sum(lambda task: task.request.raw[name] if task.spec in specs else 0)

        names = dict.fromkeys(name for spec in specs for name in spec.request)
        return Resources.from_raw({name: least(name) for name in names})

    def fewest(self) -> Counter[PodSpec]:
        """How many pods with each spec any choice has: what its roles lack without them, or else the whole job."""
        tasks = [task for task in self.tasks if not task.best_effort]
        roles, by_roles = Counter(task.role for task in tasks), Counter[PodSpec]()
        spare = {role: max(0, count - self.missing_by_role.get(role, 0)) for role, count in roles.items()}
        for (role, spec), count in Counter((task.role, task.spec) for task in tasks).items():
            by_roles[spec] += max(0, count - spare[role])
        to_spare = max(0, len(tasks) - self.missing)
        return by_roles | Counter({spec: n - to_spare for spec, n in Counter(task.spec for task in tasks).items()})

    @property
    def smaller(self) -> str:
        """Advice on how to ask for less."""
        if self.missing < 2:
            return "lower its requests"
        if self.job.gang_by_default:
            return f"set minAvailable: without it the Job is a gang of all {self.job.min_member} pods"
        return "lower its minimum or its requests"

    def _least_sum(self, amount_of: Callable[[Task], float]) -> float:
        by_role: dict[str, list[float]] = defaultdict(list)
        for task in self.tasks:
            if not task.best_effort:
                by_role[task.role].append(amount_of(task))
        needed, optional = [], []
        for role, amounts in by_role.items():
            amounts.sort()
            count = self.missing_by_role.get(role, 0)
            needed += amounts[:count]
            optional += amounts[count:]
        return sum(needed) + sum(sorted(optional)[: max(0, self.missing - len(needed))])
