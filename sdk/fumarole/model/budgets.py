"""PodDisruptionBudgets, from a cluster or from a manifest."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping

import attrs

from fumarole.model.kinds import Manifest, key_of
from fumarole.model.selectors import Selector
from fumarole.model.snapshot import Pod, Status

_COUNT = re.compile(r"(\d{1,10})(%?)", re.ASCII)
_REPLACING_AT_ONCE = ("ReplicaSet", "Deployment", "ReplicationController")


@attrs.frozen
class _Count:
    number: int
    is_percentage: bool

    @classmethod
    def read(cls, spec: Manifest, key: str) -> _Count | None:
        if spec.get(key) is None:
            return None
        if match := _COUNT.fullmatch(str(spec[key])):
            return cls(int(match[1]), bool(match[2]))
        raise ValueError(f"{key} is {spec[key]!r}, not a number of pods or a percentage")

    def of(self, pods: int) -> int:
        """Kubernetes rounds a percentage up."""
        return -(-self.number * pods // 100) if self.is_percentage else self.number


@attrs.frozen(eq=False)
class DisruptionBudget:
    """How many of some pods may go at a time: `Kind("policy/v1/PodDisruptionBudget", DisruptionBudget.read)`."""

    key: str
    selector: Selector | None
    allowed: int | None
    """`status.disruptionsAllowed`, if it has a status."""
    disrupted: Collection[str]
    """The names of the pods whose eviction its status counts already."""
    _min_available: _Count | None
    _max_unavailable: _Count | None

    @classmethod
    def read(cls, manifest: Manifest) -> DisruptionBudget:
        """Raises ValueError if it is malformed."""
        spec, status = _section(manifest, "spec"), _section(manifest, "status")
        allowed = status.get("disruptionsAllowed")
        if not isinstance(allowed, int | None):
            raise ValueError(f"disruptionsAllowed is {allowed!r}, not a number")
        selector = None if spec.get("selector") is None else Selector.parse(_section(spec, "selector"))
        try:
            counts = [_Count.read(spec, name) for name in ("minAvailable", "maxUnavailable")]
        except ValueError:
            if allowed is None:
                raise
            counts = [None, None]  # The status is enough to go by.
        return cls(key_of(manifest), selector, allowed, _section(status, "disruptedPods"), *counts)

    def covers(self, task: Pod) -> bool:
        """Of the pods of its namespace."""
        return self.selector is not None and self.selector.matches(task.labels)

    def left_among(self, pods: Collection[Pod]) -> int:
        """What is allowed now. A status lags behind evictions, and offline nothing ever updates it."""
        if self.allowed is None:
            allowed = self.allowed_among(pods)
        else:
            has_spec = self._min_available or self._max_unavailable
            allowed = min(self.allowed, self.allowed_among(pods)) if has_spec else self.allowed
        return allowed - sum(task.status is Status.EVICTED and self.covers(task) for task in pods)

    def allowed_among(self, pods: Iterable[Pod]) -> int:
        """What the disruption controller would allow, taking every running pod as healthy."""
        covered = list(filter(self.covers, pods))
        # A victim of this cycle still counts, as it does in a status that the controller has yet to update.
        healthy = sum(pod.status in (Status.RUNNING, Status.EVICTED) for pod in covered)
        expected = len(covered) - _replaced(covered)
        if self._max_unavailable:
            needed = expected - self._max_unavailable.of(expected)
        elif self._min_available:
            needed = self._min_available.of(expected)
        else:
            return 0
        return max(0, healthy - max(0, needed))


def _replaced(pods: Iterable[Pod]) -> int:
    """Kubernetes expects a controller's replicas, among which a terminating pod and its waiting successor are one."""
    going, coming = Counter[object](), Counter[object]()
    for pod in pods:
        if pod.owner and pod.owner[0] in _REPLACING_AT_ONCE:
            going[pod.owner] += pod.status is Status.RELEASING
            coming[pod.owner] += pod.status not in (Status.RUNNING, Status.EVICTED, Status.RELEASING)
    return (going & coming).total()


def _section(parent: Manifest, key: str) -> Manifest:
    if not isinstance(value := parent.get(key), Mapping | None):
        raise ValueError(f"{key} is not a map")
    return value or {}
