"""Which running pods may be moved, and which have to go with them."""

from collections import Counter
from collections.abc import Collection, Sequence
from functools import cached_property

from fumarole.engine.cycle import Cycle
from fumarole.engine.victims import permitted
from fumarole.model.budgets import DisruptionBudget
from fumarole.model.kinds import Kind
from fumarole.model.snapshot import EVICTABLE, Pod, Snapshot, Status, belongs_to_its_node
from fumarole.model.state import Job, Task
from fumarole.wording import listed, plural

BUDGETS = Kind("policy/v1/PodDisruptionBudget", DisruptionBudget.read)
_KEEP_IN_PLACE = {
    "fumarole.io/movable": "false",
    "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
    "karpenter.sh/do-not-disrupt": "true",
}


def is_pinned(task: Task) -> str | None:
    """Why the pod may not be moved, as far as its own manifest and its job's tell."""
    if task.owner is None:
        return "it has no controller, so nothing would recreate it"
    if belongs_to_its_node(task):
        return "it belongs to its node"
    if task.job is None:
        return "its PodGroup or its queue does not exist"
    if task.status not in EVICTABLE:
        return f"its status is {task.status}"
    if not task.preemptable:
        return "it is marked as not preemptable"
    for key, value in _KEEP_IN_PLACE.items():
        if task.annotations.get(key, task.job.annotations.get(key)) == value:
            return f"it is annotated {key}: {value}"
    return None


def running_pods(job: Job) -> list[Task]:
    return [task for task in job.tasks if task.status in EVICTABLE]


class Mobility:
    """It asks a cycle of its own, in which nothing is moved, and speaks of that cycle's pods by key."""

    def __init__(self, cycle: Cycle, present: Snapshot) -> None:
        """The `present` still has the terminating pods, which the cycle is without."""
        self._cycle, self._tasks = cycle, cycle.cluster.tasks
        self._terminating = [pod for pod in present.pods if pod.status is Status.RELEASING]
        self._why_fixed: dict[str, str | None] = {
            f"{task.namespace}/{task.owner[1]}": "the pods that it owns would be deleted with it"
            for task in self._tasks.values()
            if task.owner and task.owner[0] == "Pod"
        }
        self._permitted_together: dict[Job, set[Task]] = {}
        self._allowed: dict[DisruptionBudget, int] = {}
        self._budgets: dict[str, list[DisruptionBudget]] = {}
        for key, budget in cycle.cluster.objects.objects(BUDGETS).items():
            self._budgets.setdefault(key.partition("/")[0], []).append(budget)

    def why_fixed(self, pod: str) -> str | None:
        if pod not in self._why_fixed:
            self._why_fixed[pod] = (
                is_pinned(task := self._tasks[pod]) or self._over_quota(task) or self._why_spared(task)
            )
        return self._why_fixed[pod]

    def fix(self, pod: str, reason: str) -> None:
        self._why_fixed[pod] = reason

    def over_budget(self, pods: Collection[str]) -> str | None:
        """Why they may not all go at once."""
        for pod in pods:
            if len(budgets := self._drawn_by(self._tasks[pod])) > 1:
                return f"the API server evicts no pod under several budgets ({listed(one.key for one in budgets)})"
        drawn = Counter(budget for pod in pods for budget in self._drawn_by(self._tasks[pod]))
        for budget, count in drawn.items():
            if budget not in self._allowed:
                self._allowed[budget] = self._left_of(budget)
            if count > (allowed := self._allowed[budget]):
                return f"PodDisruptionBudget {budget.key} lets {plural(allowed, 'pod') if allowed > 0 else 'no pod'} go"
        return None

    def leaving_with(self, pod: str, gone: Collection[str]) -> list[str]:
        """The pod alone, if its job can spare it as well as those that have `gone`. Else all the rest of the job."""
        job = self._tasks[pod].job
        assert job
        leaving = [task for key in (pod, *gone) if (task := self._tasks[key]).job is job]
        return [pod] if job.can_spare(leaving) else [task.key for task in running_pods(job) if task.key not in gone]

    def why_not_together(self, pods: Sequence[str], gone: Collection[str]) -> str | None:
        fixed = next((pod for pod in pods if self.why_fixed(pod)), None)
        if fixed and len(pods) > 1:
            return f"its gang would have to move whole, and {fixed} cannot: {self.why_fixed(fixed)}"
        return self.why_fixed(fixed) if fixed else self.over_budget([*gone, *pods])

    def _over_quota(self, task: Task) -> str | None:
        reason = self._cycle.cluster.quotas.refusal_of_successor(task)
        return reason and f"it would not be created again: {reason}"

    def _why_spared(self, task: Task) -> str | None:
        cycle, job = self._cycle, task.job
        assert job
        if shield := cycle.tiers.protected(task):
            return f"it is protected by {shield}"
        alone = permitted(cycle, [task], None)
        if alone.victims or self.over_budget([task.key]):
            return self.over_budget([task.key])
        # A plugin may let a pod go only with its gang.
        if job not in self._permitted_together:
            self._permitted_together[job] = set(permitted(cycle, running_pods(job), None).victims)
        return None if task in self._permitted_together[job] else f"{listed(alone.sparing)} spares it"

    def _left_of(self, budget: DisruptionBudget) -> int:
        namespace = budget.key.partition("/")[0]
        pods: list[Pod] = [*self._by_namespace[namespace]]
        if budget.allowed is None:  # A status has counted them, and knows better which have been replaced.
            pods += (pod for pod in self._terminating if pod.namespace == namespace)
        return budget.left_among(pods)

    def _drawn_by(self, task: Task) -> list[DisruptionBudget]:
        budgets = self._budgets.get(task.namespace, ())
        return [budget for budget in budgets if budget.covers(task) and task.name not in budget.disrupted]

    @cached_property
    def _by_namespace(self) -> dict[str, list[Task]]:
        pods: dict[str, list[Task]] = {namespace: [] for namespace in self._budgets}
        for task in self._tasks.values():
            if task.node_name is None or task.node is not None:
                pods.get(task.namespace, []).append(task)
        return pods
