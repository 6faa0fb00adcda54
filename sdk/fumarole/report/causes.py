"""Waiting pods, gathered by job and by kind of reason."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from fumarole.offline.result import Waiting


class WaitingJob(NamedTuple):
    job: str
    pods: int
    reason: str


class Cause(NamedTuple):
    pods: int
    jobs: Sequence[WaitingJob]


def waiting_jobs(pending: Iterable[Waiting]) -> list[WaitingJob]:
    by_job: dict[str, list[str]] = defaultdict(list)
    for pod in pending:
        by_job[pod.job or pod.pod].append(pod.reason)
    # A pod's own refusal is the shortest; its siblings' reasons quote it.
    return [WaitingJob(job, len(reasons), min(reasons, key=len)) for job, reasons in by_job.items()]


def causes(jobs: Iterable[WaitingJob]) -> list[Cause]:
    """Jobs whose reasons differ only in their numbers share a cause. The one that holds up most pods is first."""
    alike: dict[str, list[WaitingJob]] = defaultdict(list)
    for job in jobs:
        alike[re.sub(r"\S*\d\S*", "", job.reason)].append(job)
    return sorted((Cause(sum(job.pods for job in group), group) for group in alike.values()), key=lambda c: -c.pods)
