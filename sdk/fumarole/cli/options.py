"""The options that several commands share. `scenario_options` are passed on to the Python API as they are."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, TypeVar

import click

from fumarole.cli.output import PLUGIN_FILES, complain, reserve_stdout
from fumarole.model.snapshot import Snapshot
from fumarole.model.units import parse_duration

if TYPE_CHECKING:
    from fumarole.offline.scenario import Options

_Command = TypeVar("_Command", bound=Callable[..., Any])


def _time(context: click.Context, parameter: click.Parameter, value: str | None) -> datetime | None:
    try:
        return None if value is None else datetime.fromisoformat(value)
    except ValueError:
        raise click.BadParameter(f"{value!r} is not a time such as 2026-03-01T12:00:00Z") from None


def seconds(context: click.Context, parameter: click.Parameter, value: str | None) -> float | None:
    try:
        return None if value is None else float(parse_duration(value))
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def _format(context: click.Context, parameter: click.Parameter, value: str) -> str:
    if value != "table":
        reserve_stdout(context)
    return value


def _plugin_files(context: click.Context, parameter: click.Parameter, files: Sequence[str]) -> Sequence[str]:
    context.meta[PLUGIN_FILES] = files
    return files


def _paths(context: click.Context, parameter: click.Parameter, paths: Sequence[str]) -> Sequence[str]:
    """An empty one is most often a shell variable that was never set."""
    if "" in paths:
        complain("warning", f"{parameter.opts[0]} is empty, which stands for the current folder")
    return paths


def last_path(context: click.Context, parameter: click.Parameter, paths: Sequence[str]) -> str | None:
    """For an option that takes one. Since -f can be repeated, people expect that of it too."""
    for path in paths[:-1]:
        if path != paths[-1]:
            complain("warning", f"only the last {parameter.opts[0]} counts here, so {path} is not read")
    return _paths(context, parameter, paths[-1:])[0] if paths else None


def require_cluster(verb: str, snapshot: Snapshot, filenames: Sequence[str], inputs: Options) -> None:
    """Whether -c holds manifests is known only once it is read."""
    from fumarole.offline.scenario import names_cluster

    if not (filenames or names_cluster(inputs) or snapshot.nodes or snapshot.groups or snapshot.pods):
        raise click.UsageError(f"There is nothing to {verb}. Give manifests with -f.")


def together(*options: Callable[[Any], Any]) -> Callable[[_Command], _Command]:
    def apply(command: _Command) -> _Command:
        for option in reversed(options):
            command = option(command)
        return command

    return apply


def configs(help: str) -> Callable[[_Command], _Command]:
    return click.option("-c", "--config", "configs", multiple=True, callback=_paths, metavar="FILE", help=help)


config = click.option(
    "-c",
    "--config",
    multiple=True,
    callback=last_path,
    metavar="FILE",
    help="Scheduler configuration, or preset:default, preset:helm or preset:cce. "
    "Default: one among the manifests, else Volcano's built-in one. Manifests in it apply on top of -f.",
)
filenames = click.option(
    "-f",
    "--filename",
    "filenames",
    multiple=True,
    callback=_paths,
    metavar="PATH",
    help="Manifests: a file, a folder or -. Repeatable.",
)
cycles = click.option(
    "--cycles", type=click.IntRange(min=1), metavar="N", help="Run at most N cycles. Default: until nothing changes."
)
output = click.option(
    "-o",
    "--output",
    type=click.Choice(["table", "json", "yaml"]),
    default="table",
    callback=_format,
    help="The format. Default: table.",
)
profile = click.option("--profile", is_flag=True, help="Show on stderr the time and calls of each plugin and hook.")
everything = click.option("--all", "everything", is_flag=True, help="Show every row of every table.")
report = click.option("--report", metavar="FILE.html", help="Also write the result as a web page, in one file.")
columns = click.option(
    "--column", "columns", multiple=True, metavar="OURS=THEIRS", help="Read column THEIRS as OURS. Repeatable."
)
history = together(
    click.option(
        "--history",
        multiple=True,
        callback=last_path,
        metavar="TRACE",
        help="Past jobs to learn run times from, as for simulate --trace.",
    ),
    columns,
)
plugins = click.option(
    "--plugin",
    "plugins",
    multiple=True,
    callback=_plugin_files,
    metavar="FILE.py",
    help="Load a plugin or action, for the configuration to list as FILE. Repeatable.",
)
allow_calls = click.option(
    "--allow-calls", is_flag=True, help="Let plugins such as extender call outside servers, in every run and replay."
)
kube_context = click.option(
    "--context", metavar="NAME", help="Use the cluster of this kubeconfig context. Default: the current one."
)
own_cluster = together(
    click.option(
        "--kubeconfig", metavar="FILE", help="Default: KUBECONFIG, else ~/.kube/config, else the pod's account."
    ),
    kube_context,
)
policy_options = together(
    plugins,
    click.option("--skip-unknown-plugins", is_flag=True, help="Go on without plugins that are not installed."),
    click.option("--strict", is_flag=True, help="Treat warnings about the input as errors."),
)
scenario_options = together(
    click.option("--kubeconfig", metavar="FILE", help="Read this cluster, and change nothing in it. -f adds to it."),
    kube_context,
    click.option(
        "--nodes",
        multiple=True,
        metavar="SPEC",
        help="Add nodes, as in 3:cpu=8,memory=32Gi,nvidia.com/gpu=4 or 3:like=NODE. Repeatable.",
    ),
    click.option(
        "--now", callback=_time, metavar="TIME", help="The clock that plugins see. Default: a dump's time, else now."
    ),
    click.option(
        "--default-min-available",
        type=click.IntRange(min=1),
        metavar="N",
        help="minAvailable for a Volcano Job that sets none.",
    ),
    click.option(
        "--tolerate-extended-resources/--no-tolerate-extended-resources",
        default=None,
        help="Whether the API server lets a pod that asks for GPUs tolerate their taint. Default: on GKE, EKS and AKS.",
    ),
    click.option(
        "--scheduler-name",
        "scheduler_names",
        multiple=True,
        metavar="NAME",
        help="Whose pods to schedule. Repeatable. Default: volcano and fumarole.",
    ),
    policy_options,
)
