"""A simulation or a sweep in a terminal."""

from collections.abc import Iterator
from itertools import accumulate

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from fumarole.report import simulation_rows, sweep_rows
from fumarole.report.figures import Rows
from fumarole.report.terminal.screen import console, left_out, table, text
from fumarole.simulation.ranking import Sweep
from fumarole.simulation.result import Simulation

_MOST_ROWS = 12
_GAP = 2
_LEAST_NAME_WIDTH = 20


def simulation_tables(result: Simulation, *, everything: bool = False) -> Iterator[RenderableType]:
    summary, resource = result.summary, result.timeline.resource
    yield text(simulation_rows.headline(result), "bold green" if summary.finished == summary.jobs else "bold yellow")
    yield from (text(line, "yellow") for line in simulation_rows.cut_short(result))
    yield from _section(simulation_rows.spreads(summary), everything)
    yield from _section(simulation_rows.causes(summary), everything)
    if facts := simulation_rows.facts(result):
        grid = Table.grid(padding=(0, 2))
        for label, fact in facts:
            grid.add_row(text(label, "bold"), text(fact))
        yield from ("", grid)
    for title, figures in (("Queue", result.queues), ("User", result.users)):
        if len(figures) > 1:
            yield from _section(simulation_rows.groups(title, figures, resource), everything)
    yield from _section(simulation_rows.displaced(result.displaced), everything)
    yield from _section(simulation_rows.unfinished(result), everything)


def sweep_tables(sweep: Sweep, *, everything: bool = False) -> Iterator[RenderableType]:
    yield text(sweep_rows.headline(sweep), "bold yellow" if sweep.interrupted else "bold green")
    yield from _section(sweep_rows.ranking(sweep), everything)
    yield from (text(line, "yellow") for line in sweep_rows.reservations(sweep))
    yield from _section(sweep_rows.causes(sweep), everything)
    yield from _section(sweep_rows.waits_by("queues", sweep), everything)
    yield from _section(sweep_rows.waits_by("users", sweep), everything)


def _section(content: Rows, everything: bool) -> Iterator[RenderableType]:
    shown = content.rows if everything else content.rows[:_MOST_ROWS]
    if shown:
        yield from ("", _table(content._replace(rows=shown)))
    yield from left_out(len(content.rows) - len(shown), "row")
    if content.note:
        yield text(content.note)


def _table(content: Rows) -> Table:
    """On a narrow screen headers break between their words, and then the last columns go. Figures never break."""
    headers, rows, first = content.headers, content.rows, content.words
    cells = [max(map(len, column)) for column in zip(*rows, strict=True)]
    room = console().width + _GAP
    if sum(max(width, len(header)) + _GAP for width, header in zip(cells, headers, strict=True)) <= room:
        return table(headers, rows, numbers=headers[first:])
    needs = [min(width, _LEAST_NAME_WIDTH) for width in cells[:first]] + cells[first:]
    widths = (max([need, *map(len, header.split())]) + _GAP for need, header in zip(needs, headers, strict=True))
    count = max(first + 1, sum(edge <= room for edge in accumulate(widths)))
    drawn = table(headers[:count], [row[:count] for row in rows], numbers=headers[first:])
    for column, header in list(zip(drawn.columns, headers, strict=False))[first:]:
        column.header, column.no_wrap = Text("\n").join(map(text, header.split())), True
    if headers[count:]:
        drawn.caption, drawn.caption_justify = text(f"no room for {', '.join(headers[count:])}", "dim"), "left"
    return drawn
