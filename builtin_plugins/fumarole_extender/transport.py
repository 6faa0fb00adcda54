"""HTTP, over connections that last for the run."""

import ipaddress
import os
import threading
from concurrent.futures import Future
from importlib.util import find_spec
from typing import TYPE_CHECKING, Self
from urllib.parse import urlsplit

from fumarole import PluginError, Settings, format_duration
from fumarole_extender.answers import Failure
from fumarole_extender.arguments import Arguments

if TYPE_CHECKING:
    import aiohttp

AT_ONCE = 16
_MOST_BYTES = 10 * 2**20
_HEADERS = {"Content-Type": "application/json", "Accept-Encoding": "identity"}
_NO_LIBRARY = (
    "its calls need aiohttp, of Fumarole's live extra. In Fumarole's source folder, run: pip install '.[live]'"
)


class Silence(Failure):
    """The server could not be reached, or did not answer in time."""


class Transport:
    """It starts with the first call. Its event loop has a thread of its own, since the caller may be inside another."""

    def __init__(self, args: Arguments, settings: Settings) -> None:
        self._args, self._name = args, settings.name
        self._thread: threading.Thread | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        if self._thread:
            self._loop.call_soon_threadsafe(self._closing.set)
            self._thread.join()
            self._thread = None

    def post(self, verb: str, body: bytes) -> Future[bytes]:
        """The response's body, or a Failure."""
        import asyncio

        if not self._thread:
            self._start()
        return asyncio.run_coroutine_threadsafe(self._post(verb, body), self._loop)

    def _start(self) -> None:
        if not find_spec("aiohttp"):
            raise PluginError(self._name, None, _NO_LIBRARY)
        import asyncio

        import aiohttp

        started = Future[None]()

        async def serve() -> None:
            try:
                self._loop, self._closing = asyncio.get_running_loop(), asyncio.Event()
                # `trust_env` would find the proxy, but would also send the passwords in ~/.netrc.
                self._proxy = _proxy_for(self._args.url_prefix)
                self._client = aiohttp.ClientSession(
                    headers=_HEADERS,
                    timeout=aiohttp.ClientTimeout(total=self._args.timeout),
                    cookie_jar=aiohttp.DummyCookieJar(),
                    auto_decompress=False,
                )
            except Exception as error:
                return started.set_exception(error)
            async with self._client:
                started.set_result(None)
                await self._closing.wait()

        thread = threading.Thread(target=lambda: asyncio.run(serve()), name=self._name, daemon=True)
        thread.start()
        started.result()
        self._thread = thread

    async def _post(self, verb: str, body: bytes) -> bytes:
        """The messages end up on pods, so they leave out the URL, which may hold a password."""
        import aiohttp

        if not is_http_url(self._args.url_prefix):
            raise Failure("extender.urlPrefix is not an http or https URL")
        url = f"{self._args.url_prefix.rstrip('/')}/{verb}"
        try:
            async with self._client.post(url, data=aiohttp.BytesPayload(body), proxy=self._proxy) as response:
                if response.status != 200:
                    raise Failure(f"the server answered with status {response.status}")
                return await _bounded(response.content)
        except TimeoutError:
            raise Silence(f"no answer came within {format_duration(self._args.timeout)}") from None
        except aiohttp.ClientConnectorError as error:
            raise Silence(f"the server cannot be reached ({_cause(error.os_error)})") from None
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise Failure(f"the exchange broke down ({type(error).__name__})") from None


def is_http_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


async def _bounded(content: "aiohttp.StreamReader") -> bytes:
    body = bytearray()
    async for chunk in content.iter_any():
        body += chunk
        if len(body) > _MOST_BYTES:
            raise Failure(f"the response is over {_MOST_BYTES // 2**20} MiB")
    return bytes(body)


def _cause(error: OSError) -> str:
    return os.strerror(error.errno or 0) if isinstance(error, ConnectionError) else type(error).__name__


def _proxy_for(url: str) -> str | None:
    """As in Go, loopback never goes through one."""
    from urllib.request import getproxies, proxy_bypass

    if not is_http_url(url):
        return None
    parts = urlsplit(url)
    if _is_loopback(parts.hostname or "") or proxy_bypass(parts.netloc.rpartition("@")[2]):
        return None
    proxy = getproxies().get(parts.scheme)
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
