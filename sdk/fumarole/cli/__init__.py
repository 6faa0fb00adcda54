"""The `fumarole` command. Each module in `commands` holds one subcommand, which only parses and prints."""

import importlib
from typing import Any

import click

from fumarole.cli import commands
from fumarole.cli.output import BAD_INPUT, INTERRUPTED, PLUGIN_FAILED, PLUGIN_FILES, complain, guarded_output
from fumarole.collector import stop_collecting_what_exists
from fumarole.errors import PluginError
from fumarole.findings import InputError, did_you_mean

_SECTIONS = {
    "Write a policy": {
        "new": "Write a new plugin pack.",
        "plugins": "List the installed plugins and actions.",
        "schedule": "Decide where pending pods go.",
    },
    "Operate a cluster": {
        "check": "Find mistakes and traps in a configuration.",
        "explain": "Say why a job waits, and what would make it run.",
        "forecast": "Say when each waiting job starts.",
        "plan": "Work out which pods to move, or how many nodes to add.",
        "compare": "Show what changes between configurations, quotas or clusters.",
        "watch": "Serve a page about who waits in a cluster, and why.",
        "snapshot": "Dump what scheduling needs of a cluster.",
        "run": "Schedule a Kubernetes cluster.",
        "extender": "Serve plugins to an unmodified Volcano.",
    },
    "Study policies": {
        "simulate": "Play a workload over time.",
        "tune": "Search for better arguments and queue weights.",
    },
}


class _Commands(click.Group):
    """Imports only the command that is run."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in _SECTIONS.values() for name in names]

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.list_commands(ctx)))
        for title, summaries in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), summary) for name, summary in summaries.items()])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in self.list_commands(ctx):
            ctx.fail(f"No such command {cmd_name!r}. {did_you_mean(cmd_name, self.list_commands(ctx))}")
        command: click.Command = getattr(importlib.import_module(f"{commands.__name__}.{cmd_name}"), cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:  # click would exit with 1, which says that a check has failed.
            click.echo("\nAborted!", err=True)
            raise SystemExit(INTERRUPTED) from None
        except PluginError as error:
            from fumarole.authoring.blame import frames_to_blame

            complain("error", error, frames_to_blame(error, ctx.meta.get(PLUGIN_FILES, ())))
            raise SystemExit(PLUGIN_FAILED) from None

    def main(self, *args: Any, **options: Any) -> Any:
        try:
            with guarded_output():
                return super().main(*args, **options)
        except InputError as error:
            for finding in error.findings:
                complain("error", finding)
            raise SystemExit(BAD_INPUT) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="fumarole", message="%(package)s %(version)s")
def main() -> None:
    """Volcano's scheduling decisions, made and explained in Python."""
    stop_collecting_what_exists()  # The command's modules are imported by now, and little else is there.
