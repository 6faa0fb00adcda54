"""The public contract for a pack that reads a further kind of workload, under the entry points `fumarole.workloads`."""

from fumarole.manifests.workloads import Dependency, Fields, Gang, Role, Workload, amended

__all__ = ["Dependency", "Fields", "Gang", "Role", "Workload", "amended"]
