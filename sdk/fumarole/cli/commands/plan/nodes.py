from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import click

from fumarole.cli import options, simulating
from fumarole.cli.output import show, tell_configs, warn
from fumarole.report.terminal.progress import progress_bar
from fumarole.wording import plural

if TYPE_CHECKING:
    from rich.console import RenderableType


@click.command(short_help="Find the fewest nodes to add for a goal, or what forbids it.")
@click.option("--like", required=True, metavar="NODE", help="The node of the input that is copied.")
@click.option(
    "--goal",
    "goals",
    required=True,
    multiple=True,
    metavar="GOAL",
    help="Such as 'wait.p95<=1h' or 'queue.llm.wait.max<=4h', on a figure of --rank-by. Repeatable.",
)
@options.config
@options.filenames
@simulating.workload
@click.option("--seed", type=click.IntRange(min=0), metavar="N", help="For --generate. Default: 1.")
@click.option("--exhaustive", is_flag=True, help="Play every smaller number too, however long that takes.")
@simulating.model
@options.scenario_options
@options.allow_calls
@options.output
@options.everything
def nodes(
    like: str,
    goals: Sequence[str],
    config: str | None,
    filenames: Sequence[str],
    seed: int | None,
    exhaustive: bool,
    output: str,
    everything: bool,
    **inputs: Any,
) -> None:
    """Find the fewest copies of a node with which a workload meets its goals, or say what forbids them."""
    from fumarole.planning.nodes import NodePlanner

    settings: Any = inputs
    planner = NodePlanner(filenames, config, like, goals, seed, settings)
    tell_configs(planner.config)
    warn(planner.warnings)
    with progress_bar(planner.jobs, "jobs") as update:
        plan = planner.plan(lambda count, done: update(done, f"with {plural(count, 'more node')}"), exhaustive)

    def tables() -> Iterable[RenderableType]:
        from fumarole.report.terminal.plan_nodes import node_tables

        return node_tables(plan, everything=everything)

    warn(plan.warnings[len(planner.warnings) :])
    show(output, plan.to_dict, tables)
