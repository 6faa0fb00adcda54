"""Kubernetes objects to the model, with what the API server, admission and controllers would add."""

from fumarole.manifests.loader import load
from fumarole.manifests.made_up_nodes import made_up_nodes
from fumarole.manifests.objects import SNAPSHOT_FORMAT
from fumarole.manifests.reader import Reader

__all__ = ["SNAPSHOT_FORMAT", "Reader", "load", "made_up_nodes"]
