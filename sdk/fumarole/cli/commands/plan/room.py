from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Unpack

import click

from fumarole.cli import options
from fumarole.cli.output import show, tell_configs, warn
from fumarole.cli.progress import spinner
from fumarole.offline.scenario import Options, load_scenario
from fumarole.planning.room import STEPS, plan_room_in

if TYPE_CHECKING:
    from rich.console import RenderableType


@click.command(short_help="Find the fewest moves that let a job run.")
@click.argument("name", metavar="[KIND/][NAMESPACE/]NAME")
@options.config
@options.filenames
@options.scenario_options
@options.allow_calls
@options.output
@options.everything
@click.option(
    "--steps",
    type=click.IntRange(min=1),
    default=STEPS,
    metavar="N",
    help=f"Try a pod on a node at most N times. Default: {STEPS}.",
)
def room(
    name: str,
    config: str | None,
    filenames: Sequence[str],
    output: str,
    everything: bool,
    steps: int,
    **inputs: Unpack[Options],
) -> None:
    """Find the fewest pods to move, and where to, so that a waiting job or pod runs."""
    with spinner() as progress:
        scenario = load_scenario(filenames, config, **inputs)
        options.require_cluster("plan for", scenario.snapshot, filenames, inputs)
        plan = plan_room_in(name, scenario, steps, [progress])

    def tables() -> Iterable[RenderableType]:
        from fumarole.report.terminal.plan import room_tables

        return room_tables(plan, everything=everything)

    tell_configs(scenario.policy.config)
    warn(plan.warnings)
    show(output, plan.to_dict, tables)
