from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Unpack

import click

from fumarole.cli import options, reporting
from fumarole.cli.output import show, tell_configs, warn
from fumarole.cli.progress import spinner
from fumarole.collector import collector_paused, stop_collecting_what_exists
from fumarole.offline.run import play
from fumarole.offline.scenario import Options, load_scenario

if TYPE_CHECKING:
    from rich.console import RenderableType

    from fumarole.authoring.profiler import Profiler


@click.command()
@options.config
@options.filenames
@options.scenario_options
@options.allow_calls
@options.cycles
@options.output
@options.report
@options.everything
@click.option("--fail-on-pending", is_flag=True, help="Exit with status 1 if any pod waits.")
@options.profile
@reporting.spares_inputs
def schedule(
    config: str | None,
    filenames: Sequence[str],
    cycles: int | None,
    output: str,
    report: str | None,
    everything: bool,
    fail_on_pending: bool,
    profile: bool,
    **inputs: Unpack[Options],
) -> None:
    """Decide where pending pods go."""
    profiler = _profiler() if profile else None
    with spinner() as progress, collector_paused():
        observers = [progress, profiler] if profiler else [progress]
        scenario = load_scenario(filenames, config, **inputs)
        options.require_cluster("schedule", scenario.snapshot, filenames, inputs)
        result = play(scenario, cycles=cycles, observers=observers).result()
        stop_collecting_what_exists()  # The process is about to end.

    def tables() -> Iterable[RenderableType]:
        from fumarole.report.terminal.schedule import schedule_tables

        return schedule_tables(result, everything=everything)

    tell_configs(scenario.policy.config)
    warn(result.warnings)
    show(output, result.to_dict, tables)
    if report is not None:
        from fumarole.documents.saving import save
        from fumarole.report.html.reports import schedule_page

        save(schedule_page(result, config or "", reporting.command_line()), report)
    if profiler:
        from fumarole.report.terminal.authoring import print_profile

        print_profile(profiler, scenario.policy, len({pod.job for pod in result.pending}))
    if fail_on_pending and (result.pending or result.pipelined):
        raise SystemExit(1)


def _profiler() -> Profiler:
    from fumarole.authoring.profiler import Profiler

    return Profiler()
