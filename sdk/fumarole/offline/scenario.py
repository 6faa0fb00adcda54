"""Reads all that a command is given: a configuration, plugins and manifests."""

import io
import math
import os
import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import UTC, date, datetime
from numbers import Real
from typing import Any, TypedDict, Unpack

import attrs

from fumarole.collector import collector_paused
from fumarole.config.schema import Config
from fumarole.config.sources import Source, load_config, read_source
from fumarole.documents import Located
from fumarole.engine.loading.catalog import Catalog, Extras
from fumarole.engine.loading.policy import Policy, resolve, unlisted
from fumarole.engine.services import Services
from fumarole.findings import Finding, InputError, bad_option, check_count
from fumarole.manifests.loader import LoadOptions, load
from fumarole.manifests.objects import Deletion
from fumarole.model.kinds import AnyKind
from fumarole.model.snapshot import Snapshot
from fumarole.model.units import parse_time
from fumarole.offline.sides import Side, read_side

Sources = Source | Iterable[Source]
SCHEDULER_NAMES = ("volcano", "fumarole")


class Options(TypedDict, total=False):
    """Each is the command-line option of the same name."""

    kubeconfig: str | os.PathLike[str] | None
    context: str | None
    nodes: str | Sequence[str]
    now: datetime | date | str | float | None
    default_min_available: int | None
    tolerate_extended_resources: bool | None
    scheduler_names: Sequence[str]
    plugins: Extras
    skip_unknown_plugins: bool
    strict: bool
    allow_calls: bool


@attrs.frozen(eq=False, repr=False)
class Scenario:
    policy: Policy
    snapshot: Snapshot
    findings: tuple[Finding, ...]
    """About both the configuration and the manifests."""
    load_seconds: float = 0.0
    services: Services = attrs.field(factory=Services, eq=False)
    """Each run enters them, unless they are open already, as they are for all the replays of one explanation."""

    def with_snapshot(self, **parts: Any) -> "Scenario":
        return attrs.evolve(self, snapshot=attrs.evolve(self.snapshot, **parts))

    def silenced(self) -> "Scenario":
        return attrs.evolve(self, policy=self.policy.silenced())


def load_scenario(sources: Sources, config: Source | None, **options: Unpack[Options]) -> Scenario:
    """Raises InputError for any error, and under `strict` for any warning."""
    started = time.perf_counter()
    with collector_paused():
        documents, [side] = read_inputs(sources, [config], **options)
        policy = load_policy(side, documents, **options)
        policy.refuse_errors()
        snapshot, findings = load_snapshot(side.on(documents), policy.kinds, **options)
    services = Services(allow_calls=options.get("allow_calls", False))
    if (found := (*policy.findings, *findings)) and options.get("strict"):
        raise InputError(*found)
    return Scenario(policy, snapshot, (*unlisted(policy), *found), time.perf_counter() - started, services)


def names_cluster(options: Options) -> bool:
    return options.get("kubeconfig") is not None or options.get("context") is not None


def read_sources(sources: Sources) -> list[Located]:
    return [document for source in each_source(sources) for document in read_source(source, "<manifests>")]


def each_source(sources: Sources) -> list[Source]:
    if isinstance(sources, io.IOBase | bytes):  # Each line or byte would be taken for a source.
        raise TypeError(f"manifests are paths, YAML text or data, not {type(sources).__name__}")
    return [sources] if isinstance(sources, str | os.PathLike | Mapping) else list(sources)


def read_inputs(
    sources: Sources, configs: Iterable[Source | None], **options: Unpack[Options]
) -> tuple[list[Located], list[Side]]:
    """The documents that all sides share, and what each of `configs` adds to them.

    A real cluster comes first, so that the sources are as if applied to it. It has the objects that `configs` name.
    """
    sources, configs = each_source(sources), list(configs)
    documents = read_sources(sources)
    # Several sides may lie in a folder that -f reads too, and each must still have its own way.
    sides = [read_side(config, sources, documents if len(configs) == 1 else ()) for config in configs]
    if not names_cluster(options):
        return documents, sides
    from fumarole.kube.api import cluster_documents

    sound = [side.config for side in sides if isinstance(side.config, Config)]
    plugins, names = options.get("plugins", ()), _scheduler_names(options)
    cluster = cluster_documents(options.get("kubeconfig"), options.get("context"), sound, plugins, names)
    return cluster + documents, sides


def load_policy(
    config: Side | Source | Config | None, documents: Sequence[Located], **options: Unpack[Options]
) -> Policy:
    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(f"unknown option {min(unknown)!r}; there are {', '.join(Options.__annotations__)}")
    given = config.config if isinstance(config, Side) else config
    if isinstance(given, InputError):
        raise given
    catalog = Catalog(options.get("plugins", ()))
    skip = options.get("skip_unknown_plugins", False)
    loaded = load_config(given, documents)
    if given is None and names_cluster(options) and loaded._is_default:
        message = "no scheduler configuration could be read from the cluster, so Volcano's built-in one is assumed"
        loaded = attrs.evolve(loaded, findings=(Finding("no-config", message, "Give the real one with -c."),))
    return resolve(loaded, catalog, skip_unknown_plugins=skip)


def load_snapshot(
    documents: Sequence[Located | Deletion], kinds: Collection[AnyKind], /, **options: Unpack[Options]
) -> tuple[Snapshot, list[Finding]]:
    loaded = load(documents, load_options(kinds, options))
    return loaded.snapshot, loaded.findings


def load_options(kinds: Collection[AnyKind], options: Options, *, is_checked: bool = False) -> LoadOptions:
    nodes, now, minimum = options.get("nodes", ()), options.get("now"), options.get("default_min_available")
    if minimum is not None:
        check_count("default_min_available", minimum, 0)
    return LoadOptions(
        nodes=[nodes] if isinstance(nodes, str) else nodes,
        scheduler_names=_scheduler_names(options) or SCHEDULER_NAMES,
        default_min_available=minimum,
        now=None if now is None else epoch_seconds(now),
        kinds=kinds,
        tolerate_extended_resources=options.get("tolerate_extended_resources"),
        is_checked=is_checked,
    )


def _scheduler_names(options: Options) -> Sequence[str]:
    names = options.get("scheduler_names") or ()
    return [names] if isinstance(names, str) else names


def epoch_seconds(now: object) -> float:
    """From seconds, a date of Python's, NumPy's or pandas', or ISO text. A time without a zone is in UTC."""
    try:
        # A zone can put a time beyond the calendar, where it could not be shown.
        seconds = float(now) if isinstance(now, Real) else datetime.fromtimestamp(parse_time(now), UTC).timestamp()
    except ValueError:
        seconds = math.nan
    if not math.isfinite(seconds):
        fix = "Give seconds since 1970, a datetime, or text such as 2026-03-01T12:00:00Z"
        raise bad_option(f"now: {now!r} is not a time", fix)
    return seconds
