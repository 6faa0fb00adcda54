from typing import Any

import click

from fumarole.cli import options
from fumarole.collector import collecting_seldom


@click.command()
@click.option(
    "-c",
    "--config",
    metavar="FILE",
    help="Scheduler configuration, reloaded when it changes. Default: that of the scheduler in charge.",
)
@options.own_cluster
@click.option(
    "--listen", default="127.0.0.1:8080", metavar="HOST:PORT", help="Where to serve. Default: 127.0.0.1:8080."
)
@click.option(
    "--allow-host", "allow_hosts", multiple=True, metavar="NAME", help="A name that the page is reached by. Repeatable."
)
@click.option("--path-prefix", default="", metavar="PATH", help="Serve under this path, for a proxy that passes it on.")
@click.option("--record", metavar="FILE.jsonl", help="Keep the history that simulate and forecast read.")
@click.option("--history", metavar="TRACE", help="Past jobs, for forecasts. Default: those of --record.")
@options.columns
@click.option(
    "--scheduler-name",
    "scheduler_names",
    multiple=True,
    metavar="NAME",
    help="Whose pods to follow. Repeatable. Default: volcano and fumarole.",
)
@click.option(
    "--period",
    default="1s",
    callback=options.seconds,
    metavar="TIME",
    help="The time between the scheduler's cycles. Default: 1s.",
)
@options.policy_options
def watch(**settings: Any) -> None:
    """Serve a page about who waits in a cluster, and why.

    It only reads the cluster, so it runs beside any Volcano.
    """
    from fumarole.serving import require_extra
    from fumarole.watching import api

    require_extra()
    from fumarole.kube.logbook import log_as_json

    log_as_json()
    with collecting_seldom():
        api.watch(**settings)
