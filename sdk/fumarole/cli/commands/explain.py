from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Unpack

import click

from fumarole.cli import options
from fumarole.cli.output import show, tell_configs, warn
from fumarole.cli.progress import spinner
from fumarole.offline.scenario import Options

if TYPE_CHECKING:
    from rich.console import RenderableType


@click.command()
@click.argument("name", metavar="[KIND/][NAMESPACE/]NAME")
@options.config
@options.filenames
@options.history
@options.scenario_options
@options.allow_calls
@options.cycles
@options.output
@options.everything
@click.option(
    "--replays",
    type=click.IntRange(min=0),
    metavar="N",
    help="Try at most N changes that might make it run. Default: fewer the larger the cluster.",
)
def explain(
    name: str,
    config: str | None,
    filenames: Sequence[str],
    history: str | None,
    columns: Sequence[str],
    cycles: int | None,
    output: str,
    everything: bool,
    replays: int | None,
    **inputs: Unpack[Options],
) -> None:
    """Say why a pod, job, queue or node fared as it did: who holds what it lacks, and what would make it run.

    The name is as in train, default/train-worker-0, deployment/chat, queue/default or node/n1.
    """
    from fumarole.explanation.explain import explain_scenario
    from fumarole.forecasting.question import load_question

    with spinner() as progress:
        scenario, past = load_question(filenames, config, history, columns, **inputs)
        options.require_cluster("explain", scenario.snapshot, filenames, inputs)
        explanation = explain_scenario(
            name, scenario, cycles=cycles, replays=replays, history=past, observers=[progress]
        )

    def tables() -> Iterable[RenderableType]:
        from fumarole.report.terminal.explain import explain_tables

        return explain_tables(explanation, everything=everything)

    tell_configs(scenario.policy.config)
    warn(explanation.warnings)
    show(output, explanation.to_dict, tables)
