"""A job of a trace, and a trace that is ready to be played."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from operator import attrgetter

import attrs

from fumarole.findings import Finding
from fumarole.manifests.requests import ONE_POD
from fumarole.model.pod_spec import DeviceClaim, NodeTerm, PodSpec, VolumeClaim
from fumarole.model.read_only import ReadOnlyDict
from fumarole.model.resources import Resources
from fumarole.model.snapshot import Pod, PodGroup, StaticNode
from fumarole.simulation.traces.pools import Need, Pool
from fumarole.simulation.traces.rhythm import Rhythm

USER_LABEL = "fumarole.io/user"
MOST_PODS = 1_000_000
_NONE: Mapping[str, str] = ReadOnlyDict()
_ANYWHERE = Pool()


@attrs.frozen
class Cast:
    """A job's PodGroup and pods as a cluster had them."""

    group: PodGroup
    pods: Mapping[str, Pod]
    """By name."""
    pods_delay: float | None
    """If its pods are created only once it is admitted, how long after."""
    age: float = 0.0
    """At its arrival. A cluster ranks jobs by whole seconds, and one may have waited before the trace began."""


@attrs.define
class TraceJob:
    """A gang of equal pods, unless it has a `cast`: then `spec` is that of its main role. Times are seconds."""

    name: str
    submit: float
    duration: float
    spec: PodSpec
    pods: int = 1
    min_available: int = attrs.Factory(attrgetter("pods"), takes_self=True)
    namespace: str = "default"
    queue: str = "default"
    priority: int = 0
    user: str | None = None
    estimate: float | None = None
    line: int | None = None
    volumes: tuple[VolumeClaim, ...] = ()
    devices: tuple[DeviceClaim, ...] = ()
    labels: Mapping[str, str] = _NONE
    annotations: Mapping[str, str] = _NONE
    checkpoint: float | None = None
    """In place of the run's, as is `restart_cost`."""
    restart_cost: float | None = None
    cast: Cast | None = None
    observed: float | None = None
    """When it really started."""
    is_cut_short: bool = False
    """Whether it was not seen to end, so that its real `duration` is unknown."""
    withdrawn: float | None = None
    """How long after its arrival it is deleted, unless it has started by then."""

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def total_request(self) -> Resources:
        if self.cast is None:
            return self.spec.request * self.pods
        return Resources.sum(pod.spec.request for pod in self.cast.pods.values())

    def work(self, pod_seconds: float) -> Resources:
        """Pods that differ count by their mean."""
        return self.total_request * (pod_seconds / self.pods) if self.cast else self.spec.request * pod_seconds


@lru_cache(maxsize=4096)
def pod_spec(quantities: tuple[tuple[str, str], ...], nodes: NodeTerm | None = None, pool: Pool = _ANYWHERE) -> PodSpec:
    """Pods that are alike share one spec, which the engine's caches rely on."""
    request = Resources(dict(quantities))
    asked = Resources.from_raw({name: amount for name, amount in request.raw.items() if amount})
    terms = None if nodes is None else (nodes,)
    return PodSpec(asked + ONE_POD, node_selector=pool.selector, required_nodes=terms, tolerations=pool.tolerations)


@attrs.frozen
class Trace:
    jobs: Iterable[TraceJob]
    """In order of arrival. It can be gone through again and again."""
    count: int
    queues: tuple[str, ...]
    origin: float | None = None
    """If it has dates, that of its time 0, in seconds since the epoch."""
    file: str | None = None
    needs: Mapping[Need, int | None] = attrs.Factory(dict)
    """Each with the first line that has it."""
    rhythm: Rhythm | None = None
    nodes: Mapping[str, Mapping[str, int]] = attrs.Factory(dict)
    """For each job that was seen to start, how many of its pods were on each node."""
    guesses: Sequence[Finding] = ()
    """What playing it has to assume. They do not concern a forecast, which learns only from jobs that ended."""

    def in_memory(self) -> "Trace":
        """The same trace, for a machine that does not have its file."""
        return attrs.evolve(self, jobs=list(self.jobs))

    def doubts(self, nodes: Sequence[StaticNode]) -> list[Finding]:
        """Its guesses, the first job whose selector matches none of `nodes`, and the first that taints keep out."""
        found: dict[str, Finding] = {}
        for need, line in self.needs.items():
            for topic, message, fix in need.obstacles(nodes):
                found.setdefault(topic, Finding("doubtful-trace", message, fix, file=self.file, line=line))
        return [*self.guesses, *found.values()]
