"""The Python function behind `fumarole run`."""

import asyncio
import re
import threading
from collections.abc import Sequence

from fumarole.config.sources import Source
from fumarole.engine.loading.catalog import Extras
from fumarole.findings import bad_option
from fumarole.kube.api import Kubeconfig
from fumarole.kube.scope import Scope
from fumarole.serving import parse_address, require_extra

_NAME = re.compile(r"[a-z0-9]([-.a-z0-9]*[a-z0-9])?")


def run(
    config: Source | None = None,
    *,
    kubeconfig: Kubeconfig = None,
    context: str | None = None,
    scheduler_names: Sequence[str] = (),
    period: float = 1.0,
    dry_run: bool = False,
    leader_elect: bool = True,
    lease_duration: float = 15.0,
    namespace: str = "kube-system",
    listen: str | None = None,
    node_selector: Sequence[str] = (),
    default_queue: str = "default",
    priority_class: bool = True,
    ignored_provisioners: Sequence[str] = (),
    leader_elect_resource_name: str | None = None,
    leader_elect_resource_namespace: str | None = None,
    leader_elect_renew_deadline: float | None = None,
    leader_elect_retry_period: float | None = None,
    listen_address: str | None = None,
    healthz_address: str | None = None,
    plugins: Extras = (),
    skip_unknown_plugins: bool = False,
    strict: bool = False,
    stop: threading.Event | None = None,
) -> None:
    """Schedule a cluster, as `fumarole run` does, until `stop` is set or, in the main thread, SIGTERM or SIGINT comes.

    The keywords from `node_selector` to `healthz_address` are vc-scheduler's flags; an address needs no switch.
    Durations are in seconds. It logs through structlog, as the program has configured it. Raises InputError or
    PluginError only if it cannot start.
    """
    require_extra()
    from fumarole.kube.reloading import Configuration
    from fumarole.live.election import Candidacy
    from fumarole.live.journal import Journal
    from fumarole.live.lease import Timing
    from fumarole.live.replica import Replica
    from fumarole.live.term import Post

    names = [scheduler_names] if isinstance(scheduler_names, str) else list(scheduler_names) or ["fumarole"]
    volcanos_lease = leader_elect_resource_namespace or "volcano-system", leader_elect_resource_name or "volcano"
    for name in (*names, namespace, default_queue, *volcanos_lease):
        if not _NAME.fullmatch(name):
            raise bad_option(f"{name!r} is not a name that Kubernetes allows")
    if not period > 0:
        raise bad_option("the period must be above 0")
    timing = Timing(*_timing(lease_duration, leader_elect_renew_deadline, leader_elect_retry_period))
    scope = Scope(frozenset(map(_label, _items(node_selector))), default_queue, priority_class)
    post, routes = Post(names, period, namespace, scope), _routes(listen, listen_address, healthz_address)
    journal = Journal(dry_run=dry_run, replaces_volcano=post.replaces_volcano)
    candidacy = None
    if leader_elect and not dry_run:
        is_named = bool(leader_elect_resource_name or leader_elect_resource_namespace)
        shared = "/".join(volcanos_lease) if is_named or post.replaces_volcano else None
        candidacy = Candidacy(timing, post.key("leader"), shared, insists=is_named)
    elif post.replaces_volcano and not dry_run:
        journal.log.warning("leader election is off, so a running vc-scheduler is not kept out")
    provisioners = _items(ignored_provisioners)
    configuration = Configuration(
        config,
        journal,
        plugins=plugins,
        skip_unknown_plugins=skip_unknown_plugins,
        strict=strict,
        additions={"volumebinding.ignoredProvisioners": provisioners} if provisioners else {},
    )
    replica = Replica(configuration, post, journal, dry_run=dry_run)
    asyncio.run(replica.run(kubeconfig, context, candidacy, routes, stop or threading.Event()))


def _timing(duration: float, deadline: float | None, retry: float | None) -> tuple[int, float, float]:
    """For 15 s the defaults are the 10 s and 2 s of Kubernetes' own components."""
    if not duration >= 1:
        raise bad_option("the lease duration must be at least 1s")
    seconds = round(duration)
    deadline = seconds * 2 / 3 if deadline is None else deadline
    retry = deadline / 5 if retry is None else retry
    if not 0 < retry < deadline < seconds:
        raise bad_option(
            f"the lease's retry period ({retry:g}s), renew deadline ({deadline:g}s) and duration ({seconds}s)"
            " must each be longer than the one before, and above 0"
        )
    return seconds, deadline, retry


def _items(lists: Sequence[str]) -> list[str]:
    """As with Go's flags, each may hold several with commas between."""
    joined = lists if isinstance(lists, str) else ",".join(lists)
    return [item.strip() for item in joined.split(",") if item.strip()]


def _label(selector: str) -> tuple[str, str]:
    """Volcano skips a malformed one, and may then use every node."""
    key, _, value = map(str.strip, selector.partition(":"))
    if not (key and value):
        raise bad_option(f"the node selector {selector!r} is not LABEL:VALUE, such as volcano.sh/role:train")
    return key, value


def _routes(listen: str | None, metrics: str | None, health: str | None) -> dict[tuple[str, int], set[str]]:
    """The paths to serve at each address. Without a host, ours is loopback and Volcano's are every interface."""
    routes: dict[tuple[str, int], set[str]] = {}
    for address, default_host, paths in (
        (listen, "127.0.0.1", {"/metrics", "/healthz", "/readyz"}),
        (metrics, "", {"/metrics"}),
        (health, "", {"/healthz", "/readyz"}),
    ):
        if address is not None:
            routes.setdefault(parse_address(address, default_host), set()).update(paths)
    return routes
