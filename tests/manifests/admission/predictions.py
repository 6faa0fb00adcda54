"""What Fumarole says that a cluster would do with manifests."""

import fumarole
from fumarole.findings import InputError
from fumarole.manifests.loader import load
from fumarole.offline.scenario import load_options, read_sources
from tests.manifests.admission.cases import QUEUES

GANGS = {"actions": "enqueue, allocate, backfill", "tiers": [{"plugins": [{"name": "gang"}, {"name": "predicates"}]}]}
_REFUSALS = ("refused-object", "missing-queue", "request-without-limit")


def dumped(manifest, version="1"):
    stamp = {"resourceVersion": version, "creationTimestamp": "2026-01-01T00:00:00Z"}
    return manifest | {"metadata": manifest["metadata"] | stamp}


def checked(manifests, **options):
    """The snapshot, and the findings about the manifests alone."""
    return load(read_sources(manifests), load_options((), options, is_checked=True))[:2]


def findings(manifests, **options):
    return [one for one in checked(manifests, **options)[1] if one.code != "duplicate-object"]


def beside_queues(manifest):
    return [*map(dumped, QUEUES), manifest]


def refusals(manifests):
    try:
        return [one for one in findings(manifests) if one.code in _REFUSALS]
    except InputError as error:
        return list(error.findings)


def scheduled(*manifests, config=GANGS, nodes="1:cpu=64,memory=64Gi", **options):
    return fumarole.schedule(list(manifests), config, nodes=nodes, **options)
