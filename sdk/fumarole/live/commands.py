"""The Python functions behind `fumarole run`, `fumarole snapshot` and `--kubeconfig`."""

import os
import re
import threading
from collections.abc import Sequence
from typing import Any

from fumarole.config.sources import Source, load_config
from fumarole.documents import Located
from fumarole.engine.loading.catalog import Catalog, Extras
from fumarole.findings import Finding, InputError
from fumarole.serving import parse_address, require_extra

Kubeconfig = str | os.PathLike[str] | None

_NAME = re.compile(r"[a-z0-9]([-.a-z0-9]*[a-z0-9])?")


def run(
    config: Source | None = None,
    *,
    kubeconfig: Kubeconfig = None,
    scheduler_names: Sequence[str] = (),
    period: float = 1.0,
    dry_run: bool = False,
    leader_elect: bool = True,
    lease_duration: float = 15.0,
    namespace: str = "kube-system",
    listen: str | None = None,
    plugins: Extras = (),
    skip_unknown_plugins: bool = False,
    strict: bool = False,
    stop: threading.Event | None = None,
) -> None:
    """Schedule a cluster, as `fumarole run` does, until `stop` is set or, in the main thread, SIGTERM or SIGINT comes.

    Durations are in seconds. It logs through structlog, as the program has configured it. Raises InputError or
    PluginError only if it cannot start.
    """
    require_extra()
    import asyncio

    from fumarole.live.journal import Journal
    from fumarole.live.reloading import Configuration
    from fumarole.live.service import Service
    from fumarole.live.term import Settings

    names = [scheduler_names] if isinstance(scheduler_names, str) else list(scheduler_names) or ["fumarole"]
    for name in (*names, namespace):
        if not _NAME.fullmatch(name):
            raise _bad_option(f"{name!r} is not a name that Kubernetes allows")
    if not period > 0:
        raise _bad_option("the period must be above 0")
    if not lease_duration >= 1:
        raise _bad_option("the lease duration must be at least 1s")
    address = None if listen is None else parse_address(listen)
    journal = Journal(dry_run=dry_run)
    configuration = Configuration(
        config, journal, plugins=plugins, skip_unknown_plugins=skip_unknown_plugins, strict=strict
    )
    service = Service(configuration, Settings(names, period, namespace), journal, dry_run=dry_run)
    lease_seconds = round(lease_duration) if leader_elect and not dry_run else None
    asyncio.run(service.run(kubeconfig, lease_seconds, address, stop or threading.Event()))


def snapshot(config: Source | None = None, *, kubeconfig: Kubeconfig = None, plugins: Extras = ()) -> dict[str, Any]:
    """A dump of the cluster, as `fumarole snapshot` prints it. `schedule` takes it as its manifests.

    Without `config` it holds the cluster's own, if that can be found. `["fumarole"]["omitted"]` names the kinds that
    you may not list. Raises InputError.
    """
    require_extra()
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    from fumarole.live.dump import dump

    given, catalog = None if config is None else load_config(config), Catalog(plugins)
    # In a notebook this thread already runs an event loop.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, dump(kubeconfig, given, catalog)).result()


def cluster_documents(kubeconfig: Kubeconfig, plugins: Extras = ()) -> list[Located]:
    """The cluster as if a dump of it had been read."""
    return [Located.of(snapshot(kubeconfig=kubeconfig, plugins=plugins), "<cluster>")]


def _bad_option(message: str) -> InputError:
    return InputError(Finding("bad-option", message))
