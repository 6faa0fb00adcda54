import queue
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner

from fumarole.cli import main
from fumarole.cli.commands.extender import extender as command
from fumarole.extender.api import advertised, serve_extender
from tests.extender import payloads
from tests.extender.running import AVOID_SPOT, running_extender

PROD, SPOT = payloads.task("prod", "web", tier="prod"), payloads.node("spot", spot="true")
SESSION = payloads.session([SPOT], [payloads.job("web", PROD)])
QUESTION = {"task": PROD, "node": SPOT}
REFUSAL = {"status": "avoid_spot: prod pods stay off spot nodes", "code": 3}


def test_it_serves_a_file_until_it_is_told_to_stop():
    with running_extender("--plugin", AVOID_SPOT, "--max-request-size", "4Ki") as extender:
        assert extender.send("GET", "/healthz") == (200, "ok")
        extender.call("onSessionOpen", SESSION)
        with ThreadPoolExecutor(16) as volcano:
            assert list(volcano.map(extender.call, ["predicate"] * 64, [QUESTION] * 64)) == [REFUSAL] * 64

        assert extender.call("prioritize", "{not JSON") == {"nodeScore": {}}
        assert extender.call("prioritize", "[" * 4000) == {"nodeScore": {}}
        assert extender.send("POST", "/onSessionOpen", "{}", content_type="text/plain")[0] == 415
        assert extender.send("POST", "/bind", "{}")[0] == 404
        assert extender.call("predicate", QUESTION) == REFUSAL

        extender.call("onSessionOpen", SESSION | {"Padding": "x" * 4096})
        assert "cannot answer" in extender.call("predicate", QUESTION)["status"]
        told = extender.stop()
        assert extender.process.returncode == 0
    assert "no call for job_order_fn" in told
    assert "onSessionOpen: the request is over 4,096 bytes. Raise --max-request-size" in told
    assert "Traceback" not in told


def test_it_can_be_run_from_python():
    entries, stop = queue.Queue(), threading.Event()
    with ThreadPoolExecutor() as pool:
        serving = pool.submit(serve_extender, ["binpack"], listen=":0", on_ready=entries.put, stop=stop)
        try:
            assert entries.get(timeout=60)["arguments"]["extender.urlPrefix"].startswith("http://127.0.0.1:")
        finally:
            stop.set()
        serving.result(timeout=60)


def test_it_listens_on_loopback_unless_told_otherwise_and_then_warns():
    assert next(option.default for option in command.params if option.name == "listen").startswith("127.0.0.1:")
    assert advertised("::1", 80) == ("http://[::1]:80", None)
    url, caution = advertised("0.0.0.0", 80)
    assert (url, "no credential" in caution) == (f"http://{socket.gethostname()}:80", True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "there is nothing to serve"),
        (["gang"], "gang could not be enforced"),
        (["binpak"], "Did you mean 'binpack'?"),
        (["binpack", "--listen", "8713"], "not an address"),
        (["binpack", "--max-request-size", "1GB"], "write 1Gi"),
        (["binpack", "--max-request-size", "0"], "less than a byte"),
    ],
)
def test_bad_usage_exits_with_2(arguments, message):
    result = CliRunner().invoke(main, ["extender", *arguments])
    assert (result.exit_code, message in result.stderr) == (2, True)


def test_a_port_that_is_taken_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        result = CliRunner().invoke(main, ["extender", "binpack", "--listen", address])
    assert (result.exit_code, f"cannot listen on {address}" in result.stderr) == (2, True)
