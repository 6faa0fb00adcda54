"""Small, crowded clusters that use every scheduling feature. The same seed gives the same cluster."""

from collections.abc import Callable, Mapping, Sequence
from random import Random
from typing import Any, TypedDict, TypeVar, Unpack

from fumarole.model.resources import Resources
from fumarole.testing.cluster import Cluster
from fumarole.testing.manifests import GPU, Object, PodOptions, amounts, refuse_unknown

_Value = TypeVar("_Value")

HOST, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
_ZONES, _APPS = ("a", "b", "c"), ("web", "train", "cache")


class Variety(TypedDict, total=False):
    """Each maps a key to the values to draw from. Now and then an object goes without the key."""

    labels: Mapping[str, Sequence[str]]
    """Of jobs and their pods, as are `annotations`."""
    annotations: Mapping[str, Sequence[str]]
    node_labels: Mapping[str, Sequence[str]]
    node_annotations: Mapping[str, Sequence[str]]
    queue_labels: Mapping[str, Sequence[str]]
    queue_annotations: Mapping[str, Sequence[str]]
    queue_spec: Mapping[str, Sequence[Any]]
    prepare: Callable[[Cluster, Random], object]
    """Adds anything else to each cluster."""


def random_cluster(seed: int, **variety: Unpack[Variety]) -> Cluster:
    """Up to 6 nodes, 3 queues and 10 jobs, some of them running. No node starts with more than it can hold.

    Pods have the label `app` (web, train or cache), and most nodes `topology.kubernetes.io/zone` (a, b or c).
    """
    refuse_unknown(variety, Variety)
    return _Generator(Random(seed), variety).cluster()


class _Generator:
    def __init__(self, random: Random, variety: Variety) -> None:
        self._random, self._pick, self._variety = random, random.choice, variety
        self._cluster = Cluster()
        self._free: dict[str, Resources] = {}

    def cluster(self) -> Cluster:
        for number in range(self._random.randint(2, 6)):
            self._node(f"node-{number}")
        queues = ["default", "research", "batch"][: self._random.randint(1, 3)]
        for name in queues:
            self._queue(name)
        for number in range(self._random.randint(4, 10)):
            self._job(f"job-{number}", self._pick(queues))
        if prepare := self._variety.get("prepare"):
            prepare(self._cluster, self._random)
        return self._cluster

    def _chance(self, probability: float) -> bool:
        return self._random.random() < probability

    def _draw(self, choices: Mapping[str, Sequence[_Value]] | None, probability: float = 0.8) -> dict[str, _Value]:
        for key, values in (choices or {}).items():
            if isinstance(values, str):
                raise TypeError(f"{key} needs a list of values to draw from, such as [{values!r}]")
        return {key: self._pick(values) for key, values in (choices or {}).items() if self._chance(probability)}

    def _node(self, name: str) -> None:
        size: dict[str, Any] = {"cpu": self._pick([4, 8, 8]), "memory": self._pick(["8Gi", "16Gi"])}
        size |= {"pods": self._pick([4, 110, 110, 110]), **self._draw({GPU: [2, 4]}, 0.6)}
        self._free[name] = Resources(size)
        self._cluster.node(
            name,
            resources=size,
            labels=self._draw({ZONE: _ZONES}, 0.9) | self._draw(self._variety.get("node_labels")),
            annotations=self._draw(self._variety.get("node_annotations")),
            taints=[f"reserved=true:{self._pick(['NoSchedule', 'PreferNoSchedule'])}"] if self._chance(0.25) else [],
            spec={"unschedulable": self._chance(0.05)},
        )

    def _queue(self, name: str) -> None:
        usual: dict[str, Sequence[Any]] = {
            "weight": [2, 3],
            "priority": [0, 0, 1],
            "reclaimable": [True, True, False],
            "capability": [{"cpu": 12}, {"cpu": 16, GPU: 4}],
            "deserved": [{"cpu": 2, "memory": "4Gi"}, {"cpu": 8, "memory": "16Gi", GPU: 2}],
            "guarantee": [{"cpu": 1}, {"cpu": 2}],
        }
        self._cluster.queue(
            name,
            labels=self._draw(self._variety.get("queue_labels")),
            annotations=self._draw(self._variety.get("queue_annotations")),
            state="Closed" if self._chance(0.03) else "Open",
            **self._draw(usual, 0.35) | self._draw(self._variety.get("queue_spec")),
        )

    def _job(self, name: str, queue: str) -> None:
        app, is_running = self._pick(_APPS), self._chance(0.45)
        roles = {role: self._role(app, is_running) for role in (["ps", "worker"] if self._chance(0.25) else [""])}
        pods = sum(role["pods"] for role in roles.values())
        has_minimums = "ps" in roles and self._chance(0.5)
        least = self._pick([pods, 1, self._random.randint(1, pods)])
        self._cluster.job(
            name,
            namespace=self._pick(["default", "default", "team"]),
            queue=queue,
            min_available=max(least, 2) if has_minimums else least,
            priority=self._pick([None, 1, 10] if is_running else [None, 10, 100]),
            age=self._pick(["1h", "2h"] if is_running else ["0s", "1m", "1h", "3h"]),
            estimate=self._pick([None, "10m", "1h", "4h"]),
            roles=roles,
            group_spec={"minTaskMember": dict.fromkeys(roles, 1)} if has_minimums else {},
            labels={"app": app} | self._draw(self._variety.get("labels")),
            annotations=self._draw(self._variety.get("annotations")),
        )

    def _role(self, app: str, is_running: bool) -> PodOptions:
        role = PodOptions(pods=self._random.randint(1, 4), spec=self._constraints(app))
        if not self._chance(0.1):
            role["cpu"], role["memory"] = self._pick(["500m", "1", "2", "2", "4"]), self._pick(["512Mi", "1Gi", "4Gi"])
            role["resources"] = self._draw({GPU: [1, 1, 2]}, 0.3)
        if self._chance(0.1):
            role["ports"] = [self._pick([80, 443])]
        if is_running:
            request = Resources({**amounts(role), "pods": 1})
            role["on"] = [self._take_room(request) for _ in range(role["pods"])]
            role["running_for"], role["terminating"] = self._pick(["5s", "10m", "1h"]), self._chance(0.1)
        return role

    def _take_room(self, request: Resources) -> str | None:
        fitting = [name for name, free in self._free.items() if request.fits_in(free)]
        if not fitting:
            return None
        name = self._pick(fitting)
        self._free[name] -= request
        return name

    def _constraints(self, app: str) -> Object:
        spec = self._draw({"tolerations": [[{"key": "reserved", "operator": "Exists"}]]}, 0.3)
        zones = {"matchExpressions": [{"key": ZONE, "operator": self._pick(["In", "NotIn"]), "values": ["a"]}]}
        near = {"labelSelector": {"matchLabels": {"app": self._pick(_APPS)}}, "topologyKey": self._pick([HOST, ZONE])}
        of_pods = [_required([near]), _preferred(podAffinityTerm=near, weight=self._pick([10, 100]))]
        of_nodes = [_required({"nodeSelectorTerms": [zones]}), _preferred(preference=zones, weight=50)]
        spread = {
            "maxSkew": 1,
            "topologyKey": self._pick([HOST, ZONE]),
            "labelSelector": {"matchLabels": {"app": app}},
            "whenUnsatisfiable": self._pick(["DoNotSchedule", "ScheduleAnyway"]),
        }
        rare: dict[str, Sequence[Any]] = {
            "nodeSelector": [{ZONE: zone} for zone in _ZONES],
            "topologySpreadConstraints": [[spread]],
        }
        affinity = self._draw({"nodeAffinity": of_nodes, "podAffinity": of_pods, "podAntiAffinity": of_pods}, 0.1)
        return {**spec, **self._draw(rare, 0.1), "affinity": affinity}


def _required(terms: object) -> Object:
    return {"requiredDuringSchedulingIgnoredDuringExecution": terms}


def _preferred(**term: object) -> Object:
    return {"preferredDuringSchedulingIgnoredDuringExecution": [term]}
