"""The look that all commands' tables share."""

import sys
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console, ConsoleOptions, RenderResult
from rich.table import Column, Table
from rich.text import Text

from fumarole.wording import inert, plural

_PIPE_WIDTH = 120


def console() -> Console:
    """Markup is off: brackets in a name are just brackets."""
    width = None if sys.stdout.isatty() else _PIPE_WIDTH
    return Console(markup=False, emoji=False, highlight=False, width=width)


def text(content: object, style: str = "") -> Text:
    return Text(inert(content), style)


def lines(content: str, style: str = "") -> Text:
    """For a docstring or a traceback. Anywhere else a newline is part of someone's name, and is shown as `\\n`."""
    return Text("\n".join(map(inert, content.split("\n"))), style)


class _SnugTable(Table):
    """On a narrow screen its columns move closer, before a name or a figure is broken."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        if self.__rich_measure__(console, options.update_width(sys.maxsize)).minimum > options.max_width:
            self.padding = 0
        return super().__rich_console__(console, options)


def table(headers: Sequence[str | Text], rows: Iterable[Sequence[object]], *, numbers: Iterable[str] = ()) -> Table:
    """`numbers` names the columns that are aligned right."""
    right = set(numbers)
    columns = (Column(_cell(one), justify="right" if str(one) in right else "left", overflow="fold") for one in headers)
    result = _SnugTable(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for row in rows:
        result.add_row(*map(_cell, row))
    return result


def left_out(count: int, noun: str) -> list[Text]:
    """The line under a table that is cut short, if it is."""
    return [text(f"and {plural(count, f'more {noun}')}; --all lists them", "dim")] if count else []


def _cell(content: object) -> Text:
    return content if isinstance(content, Text) else text(content)
