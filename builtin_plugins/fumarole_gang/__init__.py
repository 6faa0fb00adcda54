from collections.abc import Callable, Iterator, Sequence

from fumarole import PERMIT, Config, Counts, Finding, Job, Permit, Session, Settings, Task, cached, hookimpl
from fumarole_gang.lint import unprotected_gangs


def _existing(counts: Counts) -> int:
    return counts.ready + counts.pipelined + counts.pending


def _placed(counts: Counts) -> int:
    """As in Volcano, a pending pod that requests nothing counts as placed."""
    return counts.ready + counts.pending_best_effort


def _promised(counts: Counts) -> int:
    return counts.ready + counts.pending_best_effort + counts.pipelined


def _too_few(have: int, needed: int, pod: str, state: str) -> str:
    if needed == 1:
        return f"the job needs one {pod}, and none {'exists' if state == 'exist' else state}"
    return f"{f'only {have}' if have else 'none'} of the {needed} {pod}s that the job needs {state}"


def _shortfall(job: Job, count: Callable[[Counts], int], state: str) -> str | None:
    if (have := count(job.counts)) < job.min_member:
        return _too_few(have, job.min_member, "pod", state)
    if job.min_task_member and job.min_member >= sum(job.min_task_member.values()):
        for role, minimum in job.min_task_member.items():
            if (have := count(job.role_counts[role])) < minimum:
                return _too_few(have, minimum, f"{role} pod", state)
    return None


class Gang:
    """Binds a job's pods only when its minimum can run, and evicts none that it needs for that minimum."""

    def __init__(self, session: Session) -> None:
        self._session = session

    @hookimpl
    def lint(self, settings: Settings, config: Config) -> Iterator[Finding]:
        return unprotected_gangs(settings, config, self._session)

    @hookimpl
    def job_valid(self, job: Job) -> str | None:
        return _shortfall(job, _existing, "exist")

    @hookimpl
    def job_ready(self, job: Job) -> str | None:
        return _shortfall(job, _placed, "can be bound now")

    @hookimpl
    def job_pipelined(self, job: Job) -> Permit | str:
        return _shortfall(job, _promised, "could be placed") or PERMIT

    @hookimpl
    def job_starving(self, job: Job) -> bool:
        return job.counts.ready + job.counts.pipelined < job.min_member

    @hookimpl
    @cached(reads="own")
    def job_order_fn(self, job: Job) -> bool:
        return _placed(job.counts) >= job.min_member

    @hookimpl
    def preemptable(self, candidates: Sequence[Task]) -> list[Task]:
        spare = {job: job.counts.ready - job.min_member for victim in candidates if (job := victim.job)}
        victims = []
        for victim in candidates:
            if victim.job and spare[victim.job] > 0:
                spare[victim.job] -= 1
                victims.append(victim)
        return victims

    @hookimpl
    def reclaimable(self, candidates: Sequence[Task]) -> list[Task]:
        return self.preemptable(candidates)

    @hookimpl
    def on_session_close(self) -> None:
        for job in self._session.active_jobs:
            if not job.tasks:
                continue
            if (missing := job.min_member - _placed(job.counts)) > 0:
                message = f"{missing}/{len(job.tasks)} tasks in gang unschedulable"
                self._session.set_condition(job, "Unschedulable", "NotEnoughResources", message)
            else:
                self._session.set_condition(job, "Scheduled", "tasks in gang are ready to be scheduled")
