from collections.abc import Iterator
from functools import lru_cache

import attrs

from fumarole import (
    PERMIT,
    Config,
    Duration,
    Finding,
    Job,
    Permit,
    Session,
    Settings,
    argument,
    cached,
    hookimpl,
    parse_duration,
)

_ANNOTATIONS = ("volcano.sh/sla-waiting-time", "sla-waiting-time")
_OBJECTORS = {
    **dict.fromkeys(["capacity", "overcommit", "proportion", "resourcequota"], "enableJobEnqueued"),
    "gang": "enableJobPipelined",
}
"""The plugins that can reject a job, each with the flag of the vote in which it does."""


@attrs.frozen
class Arguments:
    waiting_time: Duration | None = argument(
        "sla-waiting-time",
        default=None,
        validator=attrs.validators.optional(attrs.validators.gt(0)),
        doc="How long a job without an annotation of its own may wait",
    )


@lru_cache(maxsize=1024)
def _positive_duration(text: str) -> float | None:
    try:
        return seconds if (seconds := parse_duration(text)) > 0 else None
    except ValueError:
        return None


class Sla:
    """Serves jobs by their deadline, and lets one that has waited too long past the later tiers' objections."""

    def __init__(self, args: Arguments, session: Session, settings: Settings) -> None:
        self._waiting_time, self._session, self._settings = args.waiting_time, session, settings
        for job in session.active_jobs:
            for key in _ANNOTATIONS:
                if key in job.annotations and not _positive_duration(text := job.annotations[key]):
                    session.warn(f"job {job.key}: {key} is ignored, as {text!r} is not a positive duration such as 1h")

    @hookimpl
    def lint(self, config: Config) -> Iterator[Finding]:
        settings = self._settings
        for other in config.plugins:
            flag = _OBJECTORS.get(other.name)
            if not (flag and other.tier <= settings.tier and other[flag] and settings[flag]):
                continue
            if other.name == "gang":
                effect = "an overdue job cannot keep the room that it finds"
            elif config.runs("enqueue"):
                effect = "it can still keep an overdue job from being admitted"
            else:
                continue
            where = "the same tier as" if other.tier == settings.tier else "an earlier tier than"
            message = f"{other.name} is in {where} sla, so {effect}"
            yield settings.finding("sla-cannot-override", message, f"Put sla in a tier before that of {other.name}")
        if len(self._session.jobs) and all(self._deadline(job) is None for job in self._session.jobs):
            fix = "Set the argument sla-waiting-time, or that annotation on jobs"
            yield settings.finding("no-waiting-time", "no job has a waiting time, so sla does nothing", fix)

    @hookimpl
    @cached(reads="own")
    def job_order_fn(self, job: Job) -> float | None:
        return self._deadline(job)

    @hookimpl
    def job_enqueueable(self, job: Job) -> Permit | None:
        deadline = self._deadline(job)
        if deadline is None:
            return None
        self._session.wake_at(deadline)
        return PERMIT if self._session.now >= deadline else None

    @hookimpl
    def job_pipelined(self, job: Job) -> Permit | None:
        return self.job_enqueueable(job)

    def _deadline(self, job: Job) -> float | None:
        for key in _ANNOTATIONS:
            if key in job.annotations and (own := _positive_duration(job.annotations[key])):
                return job.created + own
        return None if self._waiting_time is None else job.created + self._waiting_time
