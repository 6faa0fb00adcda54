"""What the commands that use the network have in common."""

import asyncio
import re
import signal
import threading
from importlib.util import find_spec

from fumarole.findings import Finding, InputError, bad_option

_ADDRESS = re.compile(r"\[?(?P<host>[^\[\]]*?)\]?:(?P<port>\d{1,5})", re.ASCII)
_AUTHORITY = re.compile(r"((?P<name>[\w.-]+)|\[(?P<bracketed>[\w:.%]+)\])(:\d*)?|(?P<bare>[\da-f:]+)", re.ASCII)


def require_extra() -> None:
    if missing := [name for name in ("aiohttp", "prometheus_client") if not find_spec(name)]:
        message = f"talking to a cluster needs Fumarole's live extra, and {missing[0]} is not installed"
        raise InputError(Finding("missing-extra", message, "In Fumarole's source folder, run: pip install '.[live]'"))


def parse_address(listen: str, default_host: str = "127.0.0.1") -> tuple[str, int]:
    match = _ADDRESS.fullmatch(listen)
    if not match or int(match["port"]) > 65535:
        raise bad_option(f"{listen!r} is not an address such as 127.0.0.1:8080")
    return match["host"] or default_host, int(match["port"])


def host_in(authority: str) -> str:
    """The name or address in a `Host` header, in lower case. Empty if it is malformed."""
    match = _AUTHORITY.fullmatch(authority.lower())
    return (match["name"] or match["bracketed"] or match["bare"]).removesuffix(".") if match else ""


def stop_on_signals(stop: threading.Event) -> None:
    """Only the main thread can hear them."""
    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
