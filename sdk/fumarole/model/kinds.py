"""Kinds of Kubernetes object."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, Generic, TypeVar, overload

import attrs

Manifest = Mapping[str, Any]
"""A Kubernetes object as JSON data."""
_Object = TypeVar("_Object", covariant=True)


@attrs.frozen(init=False, repr=False)
class Kind(Generic[_Object]):
    """A kind of object that a plugin reads: `Kind("example.com/v1/Reservation", Reservation)`.

    `read_as` is an attrs class or dataclass in the shape of the manifest, or a function of the manifest. An object that
    does not fit it is left out with a warning. With `only`, the key of one object, no other is fetched. If a cluster
    does not let the scheduler list an `optional` kind there are none, and that is logged; for any other, scheduling
    waits.
    """

    api_version: str = attrs.field(eq=False)
    """The version that is asked of a cluster. Any version of the group will do in a file."""
    group: str
    name: str
    read_as: Callable[..., _Object] | None
    only: str | None
    optional: bool

    @overload
    def __init__(self: Kind[Manifest], spelling: str, *, only: str | None = None, optional: bool = False) -> None: ...
    @overload
    def __init__(
        self, spelling: str, read_as: Callable[..., _Object], *, only: str | None = None, optional: bool = False
    ) -> None: ...

    def __init__(self, spelling: str, read_as: Any = None, *, only: str | None = None, optional: bool = False) -> None:
        api_version, _, name = spelling.rpartition("/")
        if not api_version:
            raise ValueError(f"{spelling!r} is not apiVersion/Kind, such as v1/Service")
        self.__attrs_init__(api_version, api_version.rpartition("/")[0], name, read_as, only, optional)

    @property
    def bare(self) -> Kind[Manifest]:
        """All the objects of the kind, as they are written."""
        return kind_of(self.api_version, self.name)

    @property
    def dotted(self) -> str:
        """As kubectl and entry points spell it: `Deployment.apps`."""
        return f"{self.name}.{self.group}" if self.group else self.name

    def __str__(self) -> str:
        return f"{self.api_version}/{self.name}"

    def __repr__(self) -> str:
        return f"Kind({str(self)!r})"


AnyKind = Kind[Any]


@lru_cache(maxsize=256)
def kind_of(api_version: str, name: str) -> Kind[Manifest]:
    return Kind(f"{api_version}/{name}")


def as_kind(kind: AnyKind | str) -> AnyKind:
    return kind if isinstance(kind, Kind) else Kind(kind)


def is_from_cluster(manifest: object) -> bool:
    """Whether it has what an API server writes into an object."""
    metadata = manifest.get("metadata") if isinstance(manifest, dict) else None
    return isinstance(metadata, dict) and (
        "resourceVersion" in metadata or bool(metadata.get("uid") and metadata.get("creationTimestamp"))
    )


def key_of(manifest: Manifest) -> str:
    """`namespace/name`, or the name alone outside namespaces."""
    metadata = manifest["metadata"]
    return f"{metadata['namespace']}/{metadata['name']}" if "namespace" in metadata else str(metadata["name"])


def dig(value: object, *keys: str) -> Any:
    """What lies under these keys. None if something on the way is absent, or is no map."""
    for key in keys:
        value = value.get(key) if isinstance(value, Mapping) else None
    return value


NODE, POD, NAMESPACE = Kind("v1/Node"), Kind("v1/Pod"), Kind("v1/Namespace")
CONFIG_MAP, SECRET = Kind("v1/ConfigMap"), Kind("v1/Secret")
PRIORITY_CLASS = Kind("scheduling.k8s.io/v1/PriorityClass")
RESOURCE_QUOTA, LIMIT_RANGE = Kind("v1/ResourceQuota"), Kind("v1/LimitRange")
RUNTIME_CLASS = Kind("node.k8s.io/v1/RuntimeClass")
POD_GROUP, QUEUE = Kind("scheduling.volcano.sh/v1beta1/PodGroup"), Kind("scheduling.volcano.sh/v1beta1/Queue")
VOLCANO_JOB = Kind("batch.volcano.sh/v1alpha1/Job")
HYPER_NODE = Kind("topology.volcano.sh/v1alpha1/HyperNode")
VOLUME, VOLUME_CLAIM = Kind("v1/PersistentVolume"), Kind("v1/PersistentVolumeClaim")
STORAGE_CLASS = Kind("storage.k8s.io/v1/StorageClass")
RESOURCE_CLAIM = Kind("resource.k8s.io/v1/ResourceClaim")
CLAIM_TEMPLATE = Kind("resource.k8s.io/v1/ResourceClaimTemplate")
