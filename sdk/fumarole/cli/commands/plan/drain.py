from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Unpack

import click

from fumarole.cli import options
from fumarole.cli.output import show, tell_configs, warn
from fumarole.cli.progress import spinner
from fumarole.offline.scenario import Options, load_scenario
from fumarole.planning.drain import plan_drain_in

if TYPE_CHECKING:
    from rich.console import RenderableType


@click.command(short_help="Find whether and where the pods of some nodes fit elsewhere.")
@click.argument("patterns", nargs=-1, metavar="[PATTERN]...")
@click.option("-l", "--selector", metavar="LABELS", help="The nodes with these labels, as for kubectl: pool=l4.")
@options.config
@options.filenames
@options.scenario_options
@options.allow_calls
@options.output
@options.everything
def drain(
    patterns: Sequence[str],
    selector: str | None,
    config: str | None,
    filenames: Sequence[str],
    output: str,
    everything: bool,
    **inputs: Unpack[Options],
) -> None:
    """Find whether and where the pods of some nodes fit on the others.

    A PATTERN is a node's name, and may have wildcards, as in 'l4-*'.
    """
    with spinner() as progress:
        scenario = load_scenario(filenames, config, **inputs)
        options.require_cluster("drain", scenario.snapshot, filenames, inputs)
        plan = plan_drain_in(patterns, selector, scenario, [progress])

    def tables() -> Iterable[RenderableType]:
        from fumarole.report.terminal.plan import drain_tables

        return drain_tables(plan, everything=everything)

    tell_configs(scenario.policy.config)
    warn(plan.warnings)
    show(output, plan.to_dict, tables)
