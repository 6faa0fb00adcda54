from collections.abc import Sequence

from fumarole import Task, cached, hookimpl

_CRITICAL_CLASSES = ("system-cluster-critical", "system-node-critical")


class Conformance:
    """Keeps Kubernetes' own pods from being evicted."""

    @hookimpl
    def job_likeness(self) -> None:
        """It goes by the basics alone."""

    @hookimpl
    @cached(reads="own")
    def preemptable(self, candidates: Sequence[Task]) -> list[Task]:
        return [
            victim
            for victim in candidates
            if victim.namespace != "kube-system" and victim.spec.priority_class not in _CRITICAL_CLASSES
        ]

    @hookimpl
    @cached(reads="own")
    def reclaimable(self, candidates: Sequence[Task]) -> list[Task]:
        return self.preemptable(candidates)

    @hookimpl
    @cached
    def gang_victims(self, candidates: Sequence[Task]) -> list[Task]:
        return self.preemptable(candidates)

    @hookimpl
    def evictable(self, candidates: Sequence[Task]) -> list[Task]:
        return self.preemptable(candidates)
