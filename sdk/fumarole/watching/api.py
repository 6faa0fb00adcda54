"""The Python function behind `fumarole watch`."""

import os
import re
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack

from fumarole.config.sources import Source
from fumarole.engine.loading.catalog import Catalog, Extras, checked_extras
from fumarole.findings import bad_option
from fumarole.forecasting.history import read_history
from fumarole.kube.api import Kubeconfig
from fumarole.offline.scenario import SCHEDULER_NAMES
from fumarole.serving import host_in, parse_address, require_extra
from fumarole.simulation.traces.reading import Columns, TraceSource

_PREFIX = re.compile(r"(/[\w.~:@-]+)*", re.ASCII)


def watch(
    config: Source | None = None,
    *,
    kubeconfig: Kubeconfig = None,
    context: str | None = None,
    listen: str = "127.0.0.1:8080",
    allow_hosts: Sequence[str] = (),
    path_prefix: str = "",
    record: str | os.PathLike[str] | None = None,
    history: TraceSource | None = None,
    columns: Columns = (),
    scheduler_names: Sequence[str] = (),
    period: float = 1.0,
    plugins: Extras = (),
    skip_unknown_plugins: bool = False,
    strict: bool = False,
    on_ready: Callable[[str], object] | None = None,
    stop: threading.Event | None = None,
) -> None:
    """Follow a cluster, as `fumarole watch` does, until `stop` is set or, in the main thread, SIGTERM or SIGINT comes.

    Once it listens, `on_ready` gets the page's URL. `period` is the scheduler's, in seconds. It logs through structlog,
    as the program has configured it. Raises InputError or PluginError only if it cannot start.
    """
    require_extra()
    import asyncio

    from fumarole.kube.client import connect
    from fumarole.kube.logbook import Logbook
    from fumarole.kube.reloading import Configuration
    from fumarole.listening import listening
    from fumarole.serving import stop_on_signals
    from fumarole.watching.follower import ClusterFollower
    from fumarole.watching.policies import ClustersPolicy, GivenPolicy, PolicySource
    from fumarole.watching.questions import ReaderQuestions
    from fumarole.watching.recording.keeper import RecordingKeeper
    from fumarole.watching.recording.tape import Tape
    from fumarole.watching.routes import Site

    host, port = parse_address(listen)
    hosts, prefix = {host_in(host), *map(_allowed, _listed(allow_hosts))}, _prefix(path_prefix)
    if not period > 0:
        raise bad_option("the period must be above 0")
    if columns and history is None:
        raise bad_option("--column is for --history")
    asked, plugins, logbook = _listed(scheduler_names), checked_extras(plugins), Logbook()
    names, stop = asked or list(SCHEDULER_NAMES), stop or threading.Event()
    source: PolicySource = ClustersPolicy(Catalog(plugins), asked, logbook)
    if config is not None:
        leniency = {"skip_unknown_plugins": skip_unknown_plugins, "strict": strict}
        source = GivenPolicy(Configuration(config, logbook, plugins=plugins, additions={}, **leniency))
    past = None if history is None else read_history(history, columns)

    async def serve(recording: RecordingKeeper | None) -> None:
        stop_on_signals(stop)
        follower = ClusterFollower(source, names, period, recording, logbook)
        questions = ReaderQuestions(names, plugins, recording.history if recording and not past else lambda: past)
        async with (
            connect(kubeconfig, context) as client,
            listening(Site(follower, questions, logbook).application(hosts, prefix), host, port) as (_, chosen),
        ):
            url = f"http://{f'[{host}]' if ':' in host else host}:{chosen}{prefix}/"
            logbook.log.info("listening", url=url)
            if on_ready:
                on_ready(url)
            await follower.run(client, stop)

    with ExitStack() as stack:
        tape = None if record is None else stack.enter_context(Tape(record))
        asyncio.run(serve(RecordingKeeper(tape, names, period, logbook) if tape else None))
    logbook.log.info("stopped")


def _listed(names: Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _allowed(name: str) -> str:
    if not (host := "*" if name == "*" else host_in(name)):
        raise bad_option(f"--allow-host takes a name such as fumarole.example.com, or *, and not {name!r}")
    return host


def _prefix(written: str) -> str:
    prefix = f"/{written.strip('/')}".rstrip("/")
    if not _PREFIX.fullmatch(prefix):
        raise bad_option(f"--path-prefix takes a path such as /fumarole, and not {written!r}")
    return prefix
