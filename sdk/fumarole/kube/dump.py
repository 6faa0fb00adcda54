"""A cluster as one List that the offline commands read."""

import asyncio
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import yaml

from fumarole.config.metrics import metrics_source
from fumarole.config.schema import Config
from fumarole.engine.loading.catalog import Catalog
from fumarole.engine.loading.policy import resolve
from fumarole.errors import PluginError
from fumarole.findings import Finding, InputError
from fumarole.kube.client import ApiError, Client, connect
from fumarole.kube.in_charge import OURS, VOLCANOS, config_in_charge
from fumarole.kube.kinds import ALWAYS, timestamp
from fumarole.kube.metrics.dumping import add_samples
from fumarole.kube.trimming import config_for_dump, for_dump
from fumarole.manifests.admission.pods import KINDS as OF_ADMISSION
from fumarole.manifests.snapshot_headers import SNAPSHOT_FORMAT
from fumarole.model.kinds import CLAIM_TEMPLATE, NODE, POD, POD_GROUP, QUEUE, AnyKind, Kind, Manifest, key_of
from fumarole.model.metrics import METRIC_VALUE, reads_metrics

_CONFIG_METADATA = {"name": "scheduler-configuration"}
INDISPENSABLE = (NODE, POD, POD_GROUP, QUEUE)


async def dump(
    kubeconfig: str | os.PathLike[str] | None,
    context: str | None,
    config: Config | None,
    others: Sequence[Config],
    catalog: Catalog,
    scheduler_names: Sequence[str] = (),
) -> dict[str, Any]:
    """It holds the kinds of every plugin on offer, since it may be tried with any configuration.

    It also holds what the arguments in `config` and in the `others` name. The nodes' samples come from the first of
    those that has use for them.
    """
    declared, taken = kinds_on_offer(catalog), timestamp()
    async with connect(kubeconfig, context) as client:
        is_given, config = config is not None, config or await config_in_charge(client, scheduler_names)
        configured = [(one, _kinds_of(one, catalog)) for one in (*others, config) if one]
        declared += [kind for _, kinds in configured for kind in kinds]
        content = await _list_all(client, declared, taken)
        if config:
            content["items"].insert(0, _config_map(config))
            content["fumarole"] |= {"config": config.origin} if config.origin else {}
        readers = [one for one, kinds in configured if reads_metrics(kinds)]
        chosen = next(filter(metrics_source, readers), config)
        await add_samples(content, chosen, client, is_given=is_given or chosen is not config, is_needed=bool(readers))
    return content


async def _list_all(client: Client, declared: Iterable[AnyKind], taken: str) -> dict[str, Any]:
    asked = {Kind(str(kind), only=kind.only) for kind in declared if kind.bare != METRIC_VALUE}
    wanted = _in_order(ALWAYS | {CLAIM_TEMPLATE, *OF_ADMISSION} | asked)
    lists = (_objects(client, kind, is_declared=kind in asked) for kind in wanted)
    found: dict[AnyKind, Iterable[Manifest] | None] = {}
    for kind, objects in zip(wanted, await asyncio.gather(*lists, return_exceptions=True), strict=True):
        if not isinstance(objects, BaseException):
            found[kind] = objects
        elif not isinstance(objects, ApiError):
            raise objects
        elif not objects.is_refusal or kind in INDISPENSABLE:
            raise InputError(Finding("no-cluster", f"{kind} cannot be listed: {objects}"))
    return as_dump(found, [kind for kind in wanted if kind not in found], taken)


def as_dump(
    found: Mapping[AnyKind, Iterable[Manifest] | None], forbidden: Iterable[AnyKind], taken: str
) -> dict[str, Any]:
    """None is found of a kind that the cluster does not serve."""
    items: dict[tuple[AnyKind, str], Manifest] = {}
    listed = []
    for kind in _in_order(found):
        # A group of plain pods is modelled on the first of them.
        by_age = sorted(found[kind] or (), key=lambda manifest: manifest["metadata"].get("creationTimestamp") or "")
        bare = kind.bare
        items |= {(bare, key_of(manifest)): manifest for manifest in by_age}
        # A cluster that lacks this version of the device kinds may well have claims in an older one.
        if kind.only is None and (found[kind] is not None or kind.group != CLAIM_TEMPLATE.group):
            listed.append(str(kind))
    omitted = [f"{kind} {kind.only}" if kind.only else str(kind) for kind in _in_order(forbidden)]
    header = {"format": SNAPSHOT_FORMAT, "time": taken, "listed": listed, "omitted": omitted}
    return {"apiVersion": "v1", "kind": "List", "fumarole": header, "items": list(items.values())}


def gaps(content: Manifest) -> Iterator[str]:
    """What a dump lacks."""
    for kind in content["fumarole"]["omitted"]:
        yield f"{kind} is left out, since you may not list it"
    if why := content["fumarole"].get("withoutSamples"):
        yield why
    if not any(item["metadata"] == _CONFIG_METADATA for item in content["items"][:1]):
        yield f"no scheduler configuration could be read from ConfigMap {VOLCANOS} or {OURS}. Give one with -c."


def _in_order(kinds: Iterable[AnyKind]) -> list[AnyKind]:
    """An object that is asked for by name comes last, and so replaces what the full list has of it."""
    return sorted(kinds, key=lambda kind: (kind.only or "", str(kind)))


def kinds_on_offer(catalog: Catalog) -> list[AnyKind]:
    found: list[AnyKind] = []
    for offer in catalog.offers:
        with suppress(PluginError):  # A broken pack fails only the configurations that name it.
            found += offer.load().usual_kinds()
    return found


def _kinds_of(config: Config, catalog: Catalog) -> tuple[AnyKind, ...]:
    """A dump is most wanted when something is wrong, so a faulty plugin does not stop it."""
    with suppress(PluginError):
        return resolve(config, catalog, skip_unknown_plugins=True).kinds
    return ()


async def _objects(client: Client, kind: AnyKind, *, is_declared: bool) -> list[Manifest] | None:
    """None if the cluster does not serve the kind."""
    resource, keep = await client.discover(kind), partial(for_dump, kind, is_declared=is_declared)
    if resource is None:
        return None
    objects, _ = await client.list(resource, keep, kind.only)
    return objects


def _config_map(config: Config) -> Manifest:
    data = {"volcano-scheduler.conf": yaml.safe_dump(config_for_dump(config), sort_keys=False)}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": dict(_CONFIG_METADATA), "data": data}
