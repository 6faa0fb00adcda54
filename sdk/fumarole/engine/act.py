"""What an action can do. The built-in actions use nothing else."""

from collections.abc import Iterable, Iterator, Sequence

from fumarole.engine.binding import bind_all
from fumarole.engine.questions import Questions
from fumarole.engine.statement import Statement
from fumarole.engine.victims import VictimPool, for_gang, named_victims, permits_first, permitted
from fumarole.model.snapshot import Status
from fumarole.model.state import Job, Task


class Act(Questions):
    """The tiers' combined answers, and statements. Each refusal met on the way becomes the reason why a pod waits."""

    def permitted(self, victims: Iterable[Task], claimant: Task | None = None) -> list[Task]:
        """Those of any set of pods that may be evicted together; never one that is protected or not preemptable.

        For a claimant, the tiers are asked `preemptable` about its own queue's pods and `reclaimable` about others.
        Without one, every plugin must find them `evictable`.
        """
        return permitted(self._cycle, victims, claimant).victims

    def gang_victims(self, job: Job, candidates: Iterable[Task]) -> list[Task]:
        """Those that the tiers permit for a whole job, of pods in the order of their eviction."""
        return for_gang(self._cycle, job, candidates).victims

    def first_gang_victims(self, job: Job, first: Sequence[Task]) -> bool:
        """Whether `gang_victims` would permit all these pods, whichever came behind them. False if that is not certain.

        True also says that jobs and queues keep their order for as long as their own pods stay as they are.
        """
        return permits_first(self._cycle, job, first)

    def victim_pool(self, jobs: Iterable[Job]) -> VictimPool:
        """The pods that evictions may draw on. Keep it for as long as the same jobs are fair game."""
        self._cycle.notes.looks_for_victims()
        return VictimPool(self._cycle, jobs)

    def victim_tasks(self, tasks: Iterable[Task]) -> Iterator[Task]:
        """Those of these running pods that the tiers want evicted. Ask once: plugins may count it as their turn.

        Evict each as it comes. A pod that is protected by then is passed over.
        """
        return named_victims(self._cycle, tasks)

    def statement(self) -> Statement:
        return Statement(self._cycle, self)

    def bind(self, job: Job) -> None:
        """Bind those of the job's tasks that earlier statements allocated and held."""
        if self._cycle.steps:
            raise RuntimeError("act.bind cannot be undone, so it must be called outside any statement")
        held = self.task_heap([task for task in job.tasks if task.status is Status.ALLOCATED])
        bind_all(self._cycle, held, stops_at_full_node=True)
