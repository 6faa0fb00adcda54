"""Kubernetes objects from a few keywords."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, TypedDict

from fumarole.manifests.reader import GROUP_NAME, ROLE
from fumarole.model.units import parse_duration

Object = dict[str, Any]
Quantity = str | float
Quantities = Mapping[str, Quantity]
Span = str | float | timedelta
"""A length of time: `"1h30m"`, seconds, or a timedelta."""

GPU = "nvidia.com/gpu"
VOLCANO = "scheduling.volcano.sh/v1beta1"


class Amounts(TypedDict, total=False):
    cpu: Quantity
    memory: Quantity
    gpu: Quantity
    """Short for `nvidia.com/gpu`."""
    resources: Quantities
    """Any resource, by its full name."""


class Metadata(TypedDict, total=False):
    labels: Mapping[str, str]
    annotations: Mapping[str, str]


class NodeOptions(Amounts, Metadata, total=False):
    taints: Sequence[str]
    """As kubectl writes them: `gpu=true:NoSchedule`."""
    spec: Mapping[str, Any]
    status: Mapping[str, Any]


class PodOptions(Amounts, Metadata, total=False):
    pods: int
    """How many. Default: one for each node in `on`, else 1."""
    on: str | Sequence[str | None]
    """The node on which they all run, or one for each pod. Pods with None, or past the end, are pending."""
    running_for: Span
    terminating: bool
    ports: Sequence[int]
    """Host ports."""
    spec: Mapping[str, Any]
    """Further fields of the pod spec, such as `nodeSelector`, `tolerations` and `affinity`."""
    status: Mapping[str, Any]


def seconds(span: Span) -> float:
    if isinstance(span, timedelta):
        return span.total_seconds()
    return parse_duration(span) if isinstance(span, str) else span


def timestamp(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).isoformat()


def refuse_unknown(options: Mapping[str, object], known: type, named: Iterable[str] = ()) -> None:
    """A TypedDict is not checked at run time, and a misspelt keyword must not be lost in silence."""
    if unknown := options.keys() - known.__annotations__.keys():
        raise TypeError(f"unknown option {min(unknown)!r}; there are {', '.join([*known.__annotations__, *named])}")


def amounts(options: Amounts) -> dict[str, Quantity]:
    short = {"cpu": options.get("cpu"), "memory": options.get("memory"), GPU: options.get("gpu")}
    return {name: amount for name, amount in short.items() if amount is not None} | {**options.get("resources", {})}


def manifest(version: str, kind: str, name: str, metadata: Mapping[str, Any], **body: Any) -> Object:
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name, **metadata}, **body}


def node(name: str, options: NodeOptions) -> Object:
    refuse_unknown(options, NodeOptions)
    labels = {"kubernetes.io/hostname": name, **options.get("labels", {})}
    metadata = {"labels": labels, "annotations": {**options.get("annotations", {})}}
    spec = {"taints": [_taint(text) for text in options.get("taints", ())], **options.get("spec", {})}
    allocatable = {"cpu": 8, "memory": "32Gi", "pods": 110, **amounts(options)}
    status = {"allocatable": allocatable, **options.get("status", {})}
    return manifest("v1", "Node", name, metadata, spec=spec, status=status)


def _taint(text: str) -> Object:
    pair, _, effect = text.partition(":")
    key, _, value = pair.partition("=")
    return {"key": key, "value": value, "effect": effect or "NoSchedule"}


def pods(job: str, role: str, options: PodOptions, metadata: Mapping[str, Any], now: float) -> list[Object]:
    """The replicas of one role. `metadata` is what they share with their job."""
    refuse_unknown(options, PodOptions)
    on = options.get("on", ())
    count = options.get("pods", 1 if isinstance(on, str) else len(on) or 1)
    places = [on] * count if isinstance(on, str) else [*on, *[None] * (count - len(on))]
    if len(places) > count:
        raise ValueError(f"job {job} has {count} pods, but `on` names {len(places)} nodes")
    membership = {GROUP_NAME: job, ROLE: role} if role else {GROUP_NAME: job}
    metadata = {
        **metadata,
        "labels": {**options.get("labels", {})},
        "annotations": {**membership, **options.get("annotations", {})},
    }
    wanted = amounts(options)
    container = {
        "name": "main",
        "image": "main",
        "resources": {"requests": wanted, "limits": wanted},
        "ports": [{"containerPort": port, "hostPort": port} for port in options.get("ports", ())],
    }
    spec = {"schedulerName": "volcano", "containers": [container], **options.get("spec", {})}
    running = {"phase": "Running", "startTime": timestamp(now - seconds(options.get("running_for", 0)))}
    leaving = {"deletionTimestamp": timestamp(now)} if options.get("terminating") else {}
    return [
        manifest(
            "v1",
            "Pod",
            f"{job}-{role}-{index}" if role else f"{job}-{index}",
            metadata | leaving if place else metadata,
            spec=spec | {"nodeName": place} if place else spec,
            status={**(running if place else {"phase": "Pending"}), **options.get("status", {})},
        )
        for index, place in enumerate(places)
    ]
