"""Times one cycle of a stock vc-scheduler, which reads the cluster from a stand-in API server on loopback.

Its time is that of opening the session and running the actions, by its own metrics. Its writes are throttled to
almost nothing, so that they cost it no time.
"""

import asyncio
import re
import socket
import time
from pathlib import Path

from aiohttp import ClientError, ClientSession, web
from prometheus_client.parser import text_string_to_metric_families

PATIENCE = 900
TIMED = ("volcano_action_scheduling_latency_milliseconds_sum", "volcano_open_session_duration_milliseconds_sum")


def stand_in(objects):
    """Lists what it was given, reports no change, and forgets what is written."""
    by_resource = {}
    for manifest in objects:
        kind = manifest["kind"].lower()
        by_resource.setdefault(f"{kind}es" if kind.endswith("s") else f"{kind}s", []).append(manifest)

    async def answer(request):
        if request.method != "GET":
            return web.json_response({})
        if request.path == "/version":
            return web.json_response({"major": "1", "minor": "35", "gitVersion": "v1.35.3"})
        if request.query.get("sendInitialEvents"):
            raise web.HTTPBadRequest  # The client falls back to a list.
        if request.query.get("watch"):
            await web.StreamResponse(headers={"Content-Type": "application/json"}).prepare(request)
            await asyncio.Event().wait()
        items = by_resource.get(request.path.rsplit("/", 1)[1], [])
        return web.json_response({"metadata": {"resourceVersion": "1"}, "items": items})

    application = web.Application()
    application.router.add_route("*", "/{path:.*}", answer)
    return web.AppRunner(application, access_log=None, handler_cancellation=True, shutdown_timeout=0)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def ticks(pid):
    user, system = Path(f"/proc/{pid}/stat").read_text().split()[13:15]
    return int(user) + int(system)


async def cycle_seconds(process, port):
    """Waits until the last action has reported. Metrics are costly to serve, so they are read only when it idles."""
    deadline = time.monotonic() + PATIENCE
    async with ClientSession() as client:
        while process.returncode is None and time.monotonic() < deadline:
            before = ticks(process.pid)
            await asyncio.sleep(1)
            if process.returncode is not None or ticks(process.pid) - before > 30:
                continue
            try:
                async with client.get(f"http://127.0.0.1:{port}/metrics") as response:
                    text = "".join(line for line in (await response.text()).splitlines(True) if line.startswith(TIMED))
            except ClientError:
                continue
            samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
            if any(sample.labels.get("action") == "backfill" for sample in samples):
                return sum(sample.value for sample in samples) / 1000
    raise SystemExit("vc-scheduler did not finish a cycle; run with --keep and read volcano.log")


async def measure(binary, folder, objects):
    server, api, metrics = stand_in(objects), free_port(), free_port()
    await server.setup()
    await web.TCPSite(server, "127.0.0.1", api).start()
    flags = {
        "master": f"http://127.0.0.1:{api}",
        "scheduler-conf": folder / "config/tiers.yaml",
        "listen-address": f"127.0.0.1:{metrics}",
        "enable-metrics": "true",
        "leader-elect": "false",
        "disable-default-scheduler-config": "true",
        "schedule-period": "1h",
        "kube-api-qps": 1,
        "kube-api-burst": 60,
    }
    with (folder / "volcano.log").open("w") as log:
        process = await asyncio.create_subprocess_exec(
            binary,
            *(f"--{name}={value}" for name, value in flags.items()),
            env={"HOME": str(folder), "DEBUG_SOCKET_DIR": str(folder)},
            stdout=log,
            stderr=log,
        )
    try:
        seconds = await cycle_seconds(process, metrics)
        peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]
        return seconds, int(peak) / 1024
    finally:
        if process.returncode is None:
            process.kill()
        await process.wait()
        await server.cleanup()


def time_volcano(binary, folder, objects):
    """Returns its seconds and peak megabytes."""
    return asyncio.run(measure(binary, folder, objects))
