"""`--fail-on`: how a later side may be worse than the first."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping

from fumarole.comparison.result import Comparison, PodDifference
from fumarole.findings import bad_option, did_you_mean
from fumarole.wording import listed, plural

Gate = Callable[[Comparison, int], Iterator[str]]
"""Says what is wrong with the side at that place."""
_MOST_JOBS = 10


def _evictions(comparison: Comparison, at: int) -> Iterator[str]:
    first, side = comparison.configs[0], comparison.configs[at]
    if side.evicted > first.evicted:
        victims = listed(pod.pod for pod in comparison.pods if pod.fates[at].state == "evicted" != pod.fates[0].state)
        counts = f"{plural(side.evicted, 'pod')}, against {first.evicted:,} under {first.config}"
        yield f"{side.config} evicts {counts}" + (f": {victims}" if victims else "")


def _waiting(comparison: Comparison, at: int) -> Iterator[str]:
    first, side = comparison.configs[0].config, comparison.configs[at].config
    jobs: dict[str, list[PodDifference]] = defaultdict(list)
    for pod in comparison.pods:
        if pod.fates[0].state == "runs" and pod.fates[at].state in ("waits", "pipelined"):
            jobs[pod.job].append(pod)
    for job, pods in list(jobs.items())[:_MOST_JOBS]:
        why = pods[0].fates[at].reason or "its room is not free yet"
        title = comparison._titles.get(job, job)
        yield f"{side} leaves {plural(len(pods), 'pod')} of {title} waiting that {first} runs: {why}"
    if len(jobs) > _MOST_JOBS:
        yield f"{side} does the same to {plural(len(jobs) - _MOST_JOBS, 'more job')}"


_GATES: Mapping[str, Gate] = {"evictions": _evictions, "waiting": _waiting}


def named_gates(fail_on: str | Iterable[str]) -> list[Gate]:
    """Each text may hold several names, with commas between."""
    texts = [fail_on] if isinstance(fail_on, str) else fail_on
    names = dict.fromkeys(name.strip() for text in texts for name in text.split(","))
    for name in names:
        if name not in _GATES:
            fix = did_you_mean(name, _GATES) or f"Choose from {listed(_GATES)}"
            raise bad_option(f"--fail-on: there is no check {name!r}", fix)
    return [_GATES[name] for name in names]


def failures(comparison: Comparison, gates: Iterable[Gate]) -> list[str]:
    return [why for gate in gates for at in range(1, len(comparison.configs)) for why in gate(comparison, at)]
