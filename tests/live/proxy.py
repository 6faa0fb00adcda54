"""Stands between the scheduler and the API server, to see every request and to make things go wrong."""

import asyncio
import json
import re
import ssl
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial

import aiohttp
from aiohttp import web

from tests.live.control_plane import eventually, free_port

HANG, LOSE_ANSWER = "hang", "lose the answer"


@dataclass
class Call:
    method: str
    path: str
    query: dict
    body: dict | None
    token: str = field(repr=False)
    status: int | None = None
    """What the API server answered, if the call got that far."""
    is_answered: bool = False
    is_over: bool = False
    """Answered or not: its sender may have died first."""

    @property
    def is_bind(self):
        return self.path.endswith("/binding")

    @property
    def is_rehearsal(self):
        return "dryRun" in self.query

    @property
    def pod(self):
        return self.path.split("/")[6]


@dataclass(eq=False)
class Watch:
    call: Call
    stream: web.StreamResponse
    task: asyncio.Task
    version: int
    """How far it has been passed on."""
    deletions: bytes = b""

    @property
    def resource(self):
        return self.call.path.rpartition("/")[2]

    def note(self, event):
        self.version = max([self.version, *map(int, re.findall(rb'"resourceVersion":"(\d+)"', event))])
        if event.startswith(b'{"type":"DELETED"'):
            self.deletions += b"".join(re.findall(rb'"uid":"[^"]*"', event))

    def has_told(self, answer):
        """Whether it is past the write that got this answer, or has nothing to say of it."""
        subject = answer.get("details") or answer.get("metadata", {})
        name = subject.get("name")
        if name is None or self.call.query.get("fieldSelector") not in (None, f"metadata.name={name}"):
            return True
        if answer["kind"] == "Status":
            return subject.get("uid", "").encode() in self.deletions
        return self.version >= int(subject.get("resourceVersion", 0))


def status(code, **headers):
    """An answer in place of the API server's."""
    return web.json_response({"kind": "Status", "code": code, "message": "made up"}, status=code, headers=headers)


class Proxy:
    def __init__(self, plane):
        self.plane, self.port = plane, free_port()
        self.url = f"https://127.0.0.1:{self.port}"
        self.calls = []
        self.meddle = lambda call: None
        """Gives None to pass a call on, or HANG, LOSE_ANSWER, a `status`, or a `gate` to wait at."""
        self.frozen = set()
        """The resources whose events are held back."""
        self._watches, self._passed_on = [], set()

    def writes(self):
        changes = (call for call in self.calls if call.method != "GET" and not call.is_rehearsal)
        return [call for call in changes if "/leases" not in call.path]

    def binds(self):
        return [call for call in self.calls if call.is_bind and not call.is_rehearsal]

    def is_deserted(self):
        """Whether nobody is connected, and the API server has answered all that it was asked."""
        return not (self._server.connections or self._passed_on)

    def expire(self, resource):
        """End its watches as the API server does when it no longer has their history."""
        event = {"type": "ERROR", "object": {"kind": "Status", "code": 410, "message": "too old resource version"}}

        async def end():
            for watch in [one for one in self._watches if one.resource == resource]:
                await watch.stream.write(json.dumps(event).encode() + b"\n")
                watch.task.cancel()

        asyncio.run_coroutine_threadsafe(end(), self._loop).result()

    @contextmanager
    def in_step(self, path):
        """A test's write returns once its event has been passed on. So no kind lags behind another unless it is frozen,
        and a cycle that begins later sees the write."""
        place = re.match(r"(/api/v1|/apis/[^/]+/[^/]+)(/namespaces/[^/]+)?(/[^/?]+)", path)
        watches = [one for one in list(self._watches) if one.call.path in (place[0], place[1] + place[3])]

        def wait(answer):
            for one in watches:
                eventually(lambda: one not in self._watches or one.resource in self.frozen or one.has_told(answer))  # noqa: B023

        yield (lambda answer: None) if threading.current_thread() is self._thread else wait

    async def serve(self, started):
        self._thread = threading.current_thread()
        self._loop, self._done = asyncio.get_running_loop(), asyncio.Event()
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        tls.load_cert_chain(self.plane.certificate, self.plane.key)
        connector = aiohttp.TCPConnector(limit=0, ssl=ssl.create_default_context(cafile=self.plane.certificate))
        async with aiohttp.ClientSession(self.plane.url, connector=connector) as self._upstream:
            self._server = web.Server(self._handle, handler_cancellation=True)
            runner = web.ServerRunner(self._server, shutdown_timeout=0.01)
            await runner.setup()
            await web.TCPSite(runner, "127.0.0.1", self.port, ssl_context=tls).start()
            started.set()
            await self._done.wait()
            await runner.cleanup()
            await asyncio.gather(*self._passed_on)

    def gate(self):
        """A fate, and the function that lets all who meet it pass."""
        opened = asyncio.Event()
        return opened, lambda: self._loop.call_soon_threadsafe(opened.set)

    def close(self):
        self._loop.call_soon_threadsafe(self._done.set)

    async def _handle(self, request):
        body, token = await request.read(), request.headers.get("Authorization", "")
        call = Call(request.method, request.path, dict(request.query), json.loads(body or "null"), token)
        self.calls.append(call)
        try:
            return await self._answer(call, request, body)
        finally:
            call.is_over = True

    async def _answer(self, call, request, body):
        fate = self.meddle(call)
        if fate is HANG:
            await asyncio.Event().wait()
        if isinstance(fate, asyncio.Event):
            await fate.wait()
        if isinstance(fate, web.Response):
            return fate
        headers = {"Authorization": call.token, "Content-Type": request.content_type}
        send = partial(self._upstream.request, call.method, request.raw_path, data=body, headers=headers)
        if "watch" in call.query:
            response = await self._pass_on(call, send, request)
        else:  # It is seen through though its sender dies, or a write could land in the next test.
            self._passed_on.add(task := asyncio.create_task(self._pass_on(call, send, request)))
            task.add_done_callback(self._passed_on.discard)
            response = await asyncio.shield(task)
        if response is not None and fate is not LOSE_ANSWER:
            call.is_answered = True
            return response
        if request.transport:
            request.transport.abort()
        return web.Response()

    async def _pass_on(self, call, send, request):
        with suppress(aiohttp.ClientError, OSError):
            async with send() as answer:
                call.status = answer.status
                if "watch" in call.query and answer.ok:
                    return await self._stream(call, request, answer)
                return web.Response(body=await answer.read(), status=answer.status, content_type="application/json")

    async def _stream(self, call, request, answer):
        stream = web.StreamResponse()
        watch, rest = Watch(call, stream, asyncio.current_task(), int(call.query.get("resourceVersion") or 0)), b""
        self._watches.append(watch)
        try:
            await stream.prepare(request)
            async for chunk in answer.content.iter_any():
                while watch.resource in self.frozen:
                    await asyncio.sleep(0.02)
                await stream.write(chunk)
                *events, rest = (rest + chunk).split(b"\n")
                for event in events:
                    watch.note(event)
        finally:
            self._watches.remove(watch)
        return stream


@contextmanager
def running_proxy(plane):
    proxy, started = Proxy(plane), threading.Event()
    thread = threading.Thread(target=lambda: asyncio.run(proxy.serve(started)))
    thread.start()
    assert started.wait(30)
    try:
        yield proxy
    finally:
        proxy.close()
        thread.join()
