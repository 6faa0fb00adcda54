"""A simulation or a sweep in a terminal."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.table import Table

from fumarole.report import simulation_text as words
from fumarole.report.terminal import table, text
from fumarole.simulation.ranking import Sweep
from fumarole.simulation.result import Simulation

_MOST_ROWS = 12


def simulation_tables(result: Simulation, *, everything: bool = False) -> Iterator[RenderableType]:
    summary, resource = result.summary, result.timeline.resource
    yield text(words.headline(result), "bold green" if summary.finished == summary.jobs else "bold yellow")
    yield from _section(words.spreads(summary), everything)
    if facts := words.facts(result):
        grid = Table.grid(padding=(0, 2))
        for label, fact in facts:
            grid.add_row(text(label, "bold"), text(fact))
        yield from ("", grid)
    for title, figures in (("Queue", result.queues), ("User", result.users)):
        if len(figures) > 1:
            yield from _section(words.groups(title, figures, resource), everything)
    yield from _section(words.unfinished(result.jobs), everything)


def sweep_tables(sweep: Sweep, *, everything: bool = False) -> Iterator[RenderableType]:
    yield text(words.sweep_headline(sweep), "bold yellow" if sweep.interrupted else "bold green")
    yield from _section(words.ranking(sweep), everything)
    yield from _section(words.waits_by("queues", sweep), everything)
    yield from _section(words.waits_by("users", sweep), everything)


def _section(content: words.Rows, everything: bool) -> Iterator[RenderableType]:
    shown = content.rows if everything else content.rows[:_MOST_ROWS]
    if shown:
        yield from ("", table(content.headers, shown, numbers=content.headers[content.words :]))
    if hidden := len(content.rows) - len(shown):
        yield text(f"and {hidden:,} more; --all lists them", "dim")
