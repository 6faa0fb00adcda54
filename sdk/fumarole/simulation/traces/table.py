"""CSV as spreadsheets save it and people type it."""

import csv
import re
from collections.abc import Collection, Iterator
from itertools import islice

import attrs

from fumarole.findings import InputError
from fumarole.model.units import parse_duration, parse_quantity
from fumarole.simulation.traces.jobs import MOST_SECONDS
from fumarole.simulation.traces.source import TraceText

_MOST_TITLE_LINES = 20
_GROUPED = re.compile(r"[1-9]\d{0,2}\.\d{3}")


@attrs.frozen
class Header:
    line: int
    delimiter: str
    columns: list[str]
    """In lower case. `Min available` is `min_available`."""


def find_header(text: TraceText, wanted: Collection[str]) -> Header:
    """The first of the opening lines that names most of the `wanted` columns."""
    candidates = [
        Header(number, delimiter, [_column(cell) for cell in cells])
        for number, line in enumerate(islice(text.lines(), _MOST_TITLE_LINES), 1)
        for delimiter in ",;\t"
        for cells in csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True)
    ]
    if not candidates:
        raise text.error(None, "the file is empty")
    return max(candidates, key=lambda header: sum(name in header.columns for name in wanted))


def _column(title: str) -> str:
    name = title.strip().lower()
    return name if "/" in name or name.startswith(("ephemeral-", "hugepages-")) else re.sub(r"[\s-]+", "_", name)


@attrs.define
class Row:
    """Its methods raise InputError for a cell that is not what they read."""

    text: TraceText
    line: int
    cells: dict[str, str]
    """By column, without the empty ones."""
    _decimal_comma: bool

    def error(self, message: str, fix: str = "") -> InputError:
        return self.text.error(self.line, message, fix)

    def required(self, column: str) -> str:
        if column not in self.cells:
            raise self.error(f"{column} is empty")
        return self.cells[column]

    def seconds(self, column: str) -> float:
        written = self._number(column)
        try:
            seconds = parse_duration(written) if written.endswith(("h", "m", "s")) else float(written)
        except ValueError:
            raise self.error(f"{column} is {self.cells[column]!r}", "Write seconds, such as 90, or 1h30m") from None
        if not 0 <= seconds <= MOST_SECONDS:
            raise self.error(f"{column} is {self.cells[column]}", f"Write seconds from 0 to {MOST_SECONDS:.0e}")
        return seconds

    def whole(self, column: str, default: int, least: int, most: int) -> int:
        if column not in self.cells:
            return default
        try:
            number = float(self._number(column))
            if number.is_integer() and least <= number <= most:
                return int(number)
        except ValueError:
            pass
        raise self.error(f"{column} is {self.cells[column]!r}", f"Write a whole number from {least:,} to {most:,}")

    def quantity(self, column: str) -> str:
        written = self._number(column)
        try:
            amount = parse_quantity(written)
        except ValueError as error:
            raise self.error(f"{column}: {error}") from None
        if not 0 <= amount.numerator < amount.denominator << 63:
            raise self.error(f"{column}: {written} is out of range")
        return written

    def _number(self, column: str) -> str:
        written = self.required(column)
        if not self._decimal_comma:
            return written
        if _GROUPED.fullmatch(written):
            message = f"{column} {written} is read as a fraction, as is every number with a point"
            self.text.warn("point", self.line, message, "Save the file without thousands separators")
        return written.replace(",", ".")


def rows(text: TraceText, header: Header, required: Collection[str]) -> Iterator[Row]:
    columns = header.columns
    if missing := [name for name in required if name not in columns]:
        fix = f"The header needs {', '.join(required)}"
        raise text.error(header.line, f"there is no column {' or '.join(missing)}", fix)
    if twice := [name for name in columns if name and columns.count(name) > 1]:
        raise text.error(header.line, f"there are two columns {twice[0]}")
    lines = islice(text.lines(), header.line, None)
    # Unless it is strict, a quote that is never closed swallows the rows after it.
    reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    line = header.line + 1
    try:
        for written in reader:
            if any(map(str.strip, written[len(columns) :])):
                message = f"there are {len(written)} cells, and the header has {len(columns)}"
                raise text.error(line, message, f"Put quotes around a cell that holds {header.delimiter!r}")
            cells = {column: cell for column, cell in zip(columns, map(str.strip, written), strict=False) if cell}
            if cells:
                # Spreadsheets write semicolons where the comma is the decimal mark.
                yield Row(text, line, cells, header.delimiter == ";")
            line = header.line + reader.line_num + 1
    except csv.Error as error:
        raise text.error(line, f"this row is not valid CSV: {error}", "Check its quotes") from None
