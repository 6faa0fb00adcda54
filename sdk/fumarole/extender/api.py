"""The Python function behind `fumarole extender`."""

import asyncio
import ipaddress
import socket
import threading
import warnings
from collections.abc import Callable, Sequence
from typing import Any

from fumarole.config.sources import Source
from fumarole.engine.loading.catalog import Extras
from fumarole.extender.reach import outage_warnings, served_policy, tier_entry
from fumarole.extender.responder import Responder
from fumarole.findings import check_count
from fumarole.serving import parse_address, require_extra, stop_on_signals


def serve_extender(
    names: Sequence[str] = (),
    config: Source | None = None,
    *,
    plugins: Extras = (),
    listen: str = "127.0.0.1:8713",
    max_request_size: int = 256 * 2**20,
    skip_unknown_plugins: bool = False,
    strict: bool = False,
    on_ready: Callable[[dict[str, Any]], object] | None = None,
    on_warning: Callable[[str], object] = warnings.warn,
    stop: threading.Event | None = None,
) -> None:
    """Serve plugins as `fumarole extender` does, until `stop` is set or, in the main thread, SIGTERM or SIGINT comes.

    Once it listens, `on_ready` gets the entry for Volcano's tiers. Raises InputError or PluginError only if it cannot
    start.
    """
    require_extra()
    from fumarole.extender.server import application
    from fumarole.listening import listening

    host, port = parse_address(listen)
    check_count("max_request_size", max_request_size, 0)
    policy = served_policy(names, config, plugins, skip_unknown_plugins=skip_unknown_plugins, strict=strict)
    for finding in policy.findings:
        on_warning(str(finding))
    responder = Responder(policy, on_warning)

    async def serve(stop: threading.Event) -> None:
        stop_on_signals(stop)
        async with listening(application(responder, max_request_size), host, port) as address:
            url, caution = advertised(*address)
            if caution:
                on_warning(caution)
            for warning in outage_warnings(policy):
                on_warning(warning)
            if on_ready:
                on_ready(tier_entry(policy, url))
            await asyncio.to_thread(stop.wait)

    with responder.scheduler:
        asyncio.run(serve(stop or threading.Event()))


def advertised(ip: str, port: int) -> tuple[str, str | None]:
    """The URL at which Volcano finds a bound address, and a caution if others can too."""
    address = ipaddress.ip_address(ip)
    host = socket.gethostname() if address.is_unspecified else f"[{ip}]" if address.version == 6 else ip
    caution = f"Volcano sends no credential, so anyone who can reach {host}:{port} can mislead the plugins"
    return f"http://{host}:{port}", None if address.is_loopback else caution
