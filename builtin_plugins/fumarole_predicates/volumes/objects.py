"""The storage objects, as far as scheduling reads them."""

from collections.abc import Mapping
from typing import Any

import attrs

from fumarole import Kind, NodeTerm, Resources, Selector, Task
from fumarole_shared.records import Metadata, Section, Terms, node_terms

SELECTED_NODE = "volume.kubernetes.io/selected-node"
NO_PROVISIONER = "kubernetes.io/no-provisioner"
_OLD_CLASS = "volume.beta.kubernetes.io/storage-class"


def _required_labels(affinity: Any) -> Terms | None:
    """Kubernetes shows a volume's affinity a node without a name, and passes over fields for such a node."""
    if affinity and not isinstance(affinity, Mapping):
        raise ValueError("nodeAffinity is not a map")
    terms = node_terms((affinity or {}).get("required"))
    if terms is None or any(term.fields.requirements and not term.labels.requirements for term in terms):
        return None
    return tuple(NodeTerm(term.labels) for term in terms)


def _topologies(terms: Any) -> Terms | None:
    def expressions(term: Any) -> list[Section]:
        return [{**one, "operator": "In"} for one in term.get("matchLabelExpressions") or ()]

    return node_terms({"nodeSelectorTerms": [{"matchExpressions": expressions(t)} for t in terms]}) if terms else None


@attrs.frozen(repr=False)
class _Phase:
    phase: str = ""


@attrs.frozen(repr=False)
class _Requests:
    requests: Resources = attrs.Factory(Resources)


@attrs.frozen(cache_hash=True, repr=False)
class ClaimSpec:
    resources: _Requests = _Requests()
    access_modes: frozenset[str] = frozenset()
    selector: Selector | None = None
    storage_class_name: str = ""
    volume_attributes_class_name: str = ""
    volume_mode: str = "Filesystem"
    volume_name: str = ""

    @property
    def size(self) -> float:
        return self.resources.requests["storage"]


@attrs.frozen(eq=False, repr=False)
class Claim:
    metadata: Metadata
    spec: ClaimSpec = ClaimSpec()
    status: _Phase = _Phase()

    @property
    def storage_class(self) -> str:
        return str(self.metadata.annotations.get(_OLD_CLASS, self.spec.storage_class_name))

    @property
    def is_bound(self) -> bool:
        return bool(self.spec.volume_name) and "pv.kubernetes.io/bind-completed" in self.metadata.annotations


@attrs.frozen(repr=False)
class _ClaimRef:
    name: str = ""
    namespace: str = ""
    uid: str = attrs.field(default="", converter=str)

    def __bool__(self) -> bool:
        return bool(self.name or self.namespace or self.uid)


@attrs.frozen(repr=False)
class _Csi:
    driver: str = ""
    volume_handle: str = attrs.field(default="", converter=str)


@attrs.frozen(eq=False, repr=False)
class VolumeSpec:
    capacity: Resources = attrs.Factory(Resources)
    node_affinity: Terms | None = attrs.field(default=None, converter=_required_labels)
    access_modes: frozenset[str] = frozenset()
    claim_ref: _ClaimRef = _ClaimRef()
    csi: _Csi = _Csi()
    storage_class_name: str = ""
    volume_attributes_class_name: str = ""
    volume_mode: str = "Filesystem"


@attrs.frozen(eq=False, repr=False)
class Volume:
    metadata: Metadata
    spec: VolumeSpec = VolumeSpec()
    status: _Phase = _Phase()

    @property
    def storage_class(self) -> str:
        return str(self.metadata.annotations.get(_OLD_CLASS, self.spec.storage_class_name))

    @property
    def is_free(self) -> bool:
        return not self.spec.claim_ref and self.status.phase in ("", "Available")

    def can_hold(self, claim: ClaimSpec) -> bool:
        """What even a volume that was reserved for the claim must meet."""
        spec = self.spec
        return (
            spec.capacity["storage"] >= claim.size
            and (spec.volume_mode, spec.volume_attributes_class_name)
            == (claim.volume_mode, claim.volume_attributes_class_name)
            and not self.metadata.deletion_timestamp
        )

    def suits(self, claim: ClaimSpec) -> bool:
        is_selected = claim.selector is None or claim.selector.matches(self.metadata.labels)
        return is_selected and self.spec.access_modes >= claim.access_modes and self.can_hold(claim)


@attrs.frozen(eq=False, repr=False)
class StorageClass:
    provisioner: str = ""
    parameters: Section = attrs.Factory(dict)
    volume_binding_mode: str = "Immediate"
    allowed_topologies: Terms | None = attrs.field(default=None, converter=_topologies)

    @property
    def is_delayed(self) -> bool:
        return self.volume_binding_mode == "WaitForFirstConsumer"

    @property
    def reach(self) -> Terms | None:
        """The nodes for which it can make a volume."""
        return () if self.provisioner in ("", NO_PROVISIONER) else self.allowed_topologies


def _attachment_limits(csi_node: Section) -> dict[str, int | None]:
    drivers = (csi_node.get("spec") or {}).get("drivers") or ()
    counts = {str(driver["name"]): (driver.get("allocatable") or {}).get("count") for driver in drivers}
    return {name: None if count is None else max(0, int(count)) for name, count in counts.items()}


def _attachment(manifest: Section) -> tuple[str, str, str]:
    """Its node, driver and volume."""
    spec = manifest["spec"]
    return str(spec["nodeName"]), str(spec["attacher"]), str(spec["source"].get("persistentVolumeName"))


CLAIMS = Kind("v1/PersistentVolumeClaim", Claim, optional=True)
VOLUMES = Kind("v1/PersistentVolume", Volume, optional=True)
CLASSES = Kind("storage.k8s.io/v1/StorageClass", StorageClass, optional=True)
CSI_NODES = Kind("storage.k8s.io/v1/CSINode", _attachment_limits, optional=True)
ATTACHMENTS = Kind("storage.k8s.io/v1/VolumeAttachment", _attachment, optional=True)
KINDS = (CLAIMS, VOLUMES, CLASSES, CSI_NODES, ATTACHMENTS)


def claim_keys(task: Task) -> list[str]:
    return [f"{task.namespace}/{volume.claim_of(task.name)}" for volume in task.volumes]
