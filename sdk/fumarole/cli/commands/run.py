from typing import Any

import click

from fumarole.cli import options, volcano_flags
from fumarole.collector import collecting_seldom


@click.command(
    cls=volcano_flags.GoFlagsCommand,
    epilog="vc-scheduler's command line works too: --scheduler-conf, --schedule-period, --leader-elect=false, "
    "--enable-metrics, --enable-healthz and the rest. A flag that has no effect here is logged, and one that cannot be "
    "obeyed is refused. With --scheduler-conf, the default scheduler name is volcano.",
)
@click.option(
    "-c",
    "--config",
    metavar="FILE",
    help="Scheduler configuration, reloaded when it changes, or preset:NAME. Default: Volcano's built-in one.",
)
@options.own_cluster
@click.option(
    "--scheduler-name",
    "scheduler_names",
    multiple=True,
    metavar="NAME",
    help="Whose pods to schedule. Repeatable. Default: fumarole.",
)
@click.option(
    "--period", default="1s", callback=options.seconds, metavar="TIME", help="The pause between cycles. Default: 1s."
)
@click.option("--dry-run", is_flag=True, help="Write nothing, and log what would be done.")
@click.option(
    "--leader-elect/--no-leader-elect", default=True, help="Schedule only while holding a Lease. Default: on."
)
@click.option(
    "--lease-duration",
    default="15s",
    callback=options.seconds,
    metavar="TIME",
    help="How long a dead leader is waited for. Default: 15s.",
)
@click.option(
    "--namespace",
    default="kube-system",
    metavar="NAME",
    help="Where the Lease and the plugins' memory are kept. Default: kube-system.",
)
@click.option("--listen", metavar="HOST:PORT", help="Serve /metrics, /healthz and /readyz. Default: nothing listens.")
@click.option(
    "--node-selector", multiple=True, metavar="LABEL:VALUE", help="Use only nodes with any such label. Repeatable."
)
@click.option("--default-queue", default="default", metavar="NAME", help="The queue of PodGroups that name none.")
@click.option(
    "--priority-class",
    type=bool,
    default=True,
    is_flag=False,
    flag_value=True,
    metavar="BOOL",
    help="Whether PodGroups have their class's priority. Default: true.",
)
@click.option(
    "--ignored-provisioners", multiple=True, metavar="NAMES", help="Drivers whose volumes count as no resource."
)
@click.option("--leader-elect-resource-name", metavar="NAME", help="The Lease shared with Volcano. Default: volcano.")
@click.option("--leader-elect-resource-namespace", metavar="NAME", help="Its namespace. Default: volcano-system.")
@options.policy_options
@volcano_flags.options(options.seconds)
@click.version_option(package_name="fumarole", message="%(package)s %(version)s", hidden=True)
def run(**settings: Any) -> None:
    """Schedule a Kubernetes cluster."""
    from fumarole.live import api
    from fumarole.serving import require_extra

    click.get_current_context().with_resource(collecting_seldom())
    ignored = volcano_flags.translate(settings)
    require_extra()
    import structlog

    from fumarole.kube.logbook import log_as_json

    log_as_json()
    if ignored:
        structlog.get_logger().info("flags without effect", flags=ignored)
    api.run(**settings)
