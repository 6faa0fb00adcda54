"""Small manifests, and loading them."""

import pytest

from fumarole.documents import Located, parse
from fumarole.findings import InputError
from fumarole.manifests.loader import LoadOptions, load

GPU = "nvidia.com/gpu"
NOW = 2_000_000_000.0


def loaded(*manifests, **options):
    """The snapshot and the warnings. A manifest is a dict or YAML text."""
    documents = []
    for manifest in manifests:
        documents += parse(manifest, "in.yaml") if isinstance(manifest, str) else [Located.of(manifest, "memory")]
    return load_documents(documents, **{"now": NOW} | options)


def load_documents(documents, **options):
    return load(documents, LoadOptions(**options))[:2]


def snapshot(*manifests, **options):
    """The snapshot of input that deserves no warning."""
    result, warnings = loaded(*manifests, **options)
    assert warnings == []
    return result


def warning(*manifests, **options):
    (finding,) = loaded(*manifests, **options)[1]
    return finding


def refusal(*manifests, **options):
    with pytest.raises(InputError) as raised:
        loaded(*manifests, **options)
    return raised.value.findings[0]


def manifest(api_version, kind, name, /, metadata=None, status=None, **spec):
    return {
        "apiVersion": api_version,
        "kind": kind,
        "metadata": {"name": name, **(metadata or {})},
        "spec": spec,
        "status": status,
    }


def container(requests=None, limits=None, **fields):
    return {"name": "main", "image": "app", "resources": {"requests": requests, "limits": limits}, **fields}


def template(requests=None, limits=None, metadata=None, **spec):
    return {"metadata": metadata, "spec": {"containers": [container(requests, limits)], **spec}}


def pod(name="p", metadata=None, status=None, **spec):
    return manifest(
        "v1", "Pod", name, metadata, status, **{"schedulerName": "volcano", "containers": [container()]} | spec
    )


def node(name="n", metadata=None, **spec):
    return manifest("v1", "Node", name, metadata, {"allocatable": {"cpu": 8, "pods": 110}}, **spec)


def queue(name, metadata=None, **spec):
    return manifest("scheduling.volcano.sh/v1beta1", "Queue", name, metadata, **spec)


def pod_group(name, metadata=None, status=None, **spec):
    return manifest("scheduling.volcano.sh/v1beta1", "PodGroup", name, metadata, status, **spec)


def priority_class(name, value, **fields):
    return {
        "apiVersion": "scheduling.k8s.io/v1",
        "kind": "PriorityClass",
        "metadata": {"name": name},
        "value": value,
        **fields,
    }


def in_group(name):
    return {"annotations": {"scheduling.k8s.io/group-name": name}}


def owned_by(kind, name, **fields):
    return {"ownerReferences": [{"kind": kind, "name": name, "controller": True, **fields}]}


def names(items):
    return [item.name for item in items]


def others(result):
    """The objects that plugins can read, by the name of their kind."""
    return {kind.name: list(by_key.values()) for kind, by_key in result.objects._manifests.items()}
