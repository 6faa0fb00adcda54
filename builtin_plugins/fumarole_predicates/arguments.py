from typing import Any

import attrs

from fumarole import argument

_NOT_MODELLED = "No effect: volumes and device claims are not modelled"


@attrs.frozen
class Arguments:
    node_affinity: bool = argument(
        "predicate.NodeAffinityEnable", default=True, doc="Check node selectors and required node affinity"
    )
    taints: bool = argument("predicate.TaintTolerationEnable", default=True, doc="Check taints")
    ports: bool = argument("predicate.NodePortsEnable", default=True, doc="Check host ports")
    pod_affinity: bool = argument(
        "predicate.PodAffinityEnable", default=True, doc="Check required pod affinity and anti-affinity"
    )
    spread: bool = argument("predicate.PodTopologySpreadEnable", default=True, doc="Check DoNotSchedule constraints")
    cache: bool = argument("predicate.CacheEnable", default=False, doc="No effect: answers are always cached")
    volume_limits: bool = argument("predicate.NodeVolumeLimitsEnable", default=True, doc=_NOT_MODELLED)
    volume_zone: bool = argument("predicate.VolumeZoneEnable", default=True, doc=_NOT_MODELLED)
    volume_binding: bool = argument("predicate.VolumeBindingEnable", default=True, doc=_NOT_MODELLED)
    volume_weight: int = argument("volumebinding.weight", default=1, doc=_NOT_MODELLED)
    volume_timeout: int = argument("volumebinding.bindTimeoutSeconds", default=600, doc=_NOT_MODELLED)
    volume_shape: Any = argument("volumebinding.shape", default=None, doc=_NOT_MODELLED)
    device_timeout: int = argument("dynamicresources.filterTimeoutSeconds", default=10, doc=_NOT_MODELLED)
