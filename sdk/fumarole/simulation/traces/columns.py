"""The columns that a job is read from, and how a file's own become them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import attrs

from fumarole.documents.tables.source import TraceText
from fumarole.documents.tables.table import KEYED, Header, Row, column_name, rows
from fumarole.findings import bad_option, did_you_mean
from fumarole.manifests.requests import is_schedulable
from fumarole.simulation.values import several

REQUIRED = ("name", "submit", "duration")
NAMED = (
    *REQUIRED,
    *("namespace", "pods", "min_available", "gpus", "queue", "priority", "user", "estimate"),
    *("node_selector", "tolerations", "volume_claims", "claim_templates", "checkpoint", "restart_cost"),
)

Cells = dict[str, str]


def is_resource(column: str) -> bool:
    return column not in NAMED and not column.startswith(KEYED) and is_schedulable(column)


def is_known(column: str) -> bool:
    return column in NAMED or is_resource(column) or (column.startswith(KEYED) and column not in KEYED)


def parse_columns(written: Mapping[str, str | None] | Sequence[str]) -> dict[str, str]:
    """From `OURS=THEIRS`, or a mapping of the same. An empty THEIRS leaves a column out."""
    columns: dict[str, str] = {}
    for title, source in written.items() if isinstance(written, Mapping) else map(_pair, several(written)):
        ours, theirs = column_name(str(title)), column_name("" if source is None else str(source))
        if not is_known(ours):
            fix = "Fumarole's name comes first" if is_known(theirs) else "Write it like submit=created_at"
            raise bad_option(
                f"--column: a trace has no column {title!r}", did_you_mean(ours, (*NAMED, "cpu", "memory")) or fix
            )
        if columns.setdefault(ours, theirs) != theirs:
            raise bad_option(f"--column: {ours} cannot be both {columns[ours]!r} and {theirs!r}")
    return columns


def _pair(written: str) -> tuple[str, str]:
    ours, equals, theirs = str(written).partition("=")
    if not equals:
        raise bad_option(f"--column: expected OURS=THEIRS, not {written!r}", "Write it like submit=created_at")
    return ours, theirs


@attrs.frozen
class Dialect:
    """A table of jobs that another program writes."""

    gives: Mapping[str, str]
    """The columns that it fills, each with what a message should call it."""
    translate: Callable[[TraceText, Header], Iterable[tuple[Row, Cells]]]
    """Each row that is a job, with its cells in those columns."""


@attrs.frozen
class JobTable:
    """A file's rows in our columns: as its dialect has them, if it has one, and then as `renamed` says."""

    text: TraceText
    header: Header
    renamed: Mapping[str, str]
    dialect: Dialect | None = None

    def __attrs_post_init__(self) -> None:
        text, line, present = self.text, self.header.line, self._present()
        for ours, theirs in self.renamed.items():
            if theirs and theirs not in present:
                fix = did_you_mean(theirs, present) or f"There are {', '.join(filter(None, self.header.columns))}"
                raise text.error(line, f"there is no column {theirs!r} to read as {ours}", fix)
        if missing := [name for name in REQUIRED if name not in self.columns()]:
            fix = f"The header needs {', '.join(REQUIRED)}. If one has another name, add --column {missing[0]}=NAME"
            raise text.error(line, f"there is no column {' or '.join(missing)}", fix)

    def columns(self) -> list[str]:
        return list(self._sources())

    def ignored(self) -> list[str]:
        """Those of a plain CSV that mean nothing to us."""
        unknown = (column for column in self.header.columns if column and not is_known(column))
        return [] if self.dialect else [column for column in unknown if column not in self.renamed.values()]

    def __iter__(self) -> Iterator[Row]:
        if not (self.dialect or self.renamed):
            yield from rows(self.text, self.header)
            return
        sources, gives = self._sources(), self.dialect.gives if self.dialect else {}
        # A name that both have is the file's to `renamed`, and otherwise the dialect's.
        from_file = {ours for ours in sources if self.renamed.get(ours) in self.header.columns}
        from_file |= {ours for ours, theirs in sources.items() if theirs not in gives}
        titles = {**gives, **self.renamed}
        for row, given in self._translated():
            cells = ((ours, (row.cells if ours in from_file else given).get(name)) for ours, name in sources.items())
            row.cells, row.titles = {column: cell for column, cell in cells if cell}, titles
            yield row

    def _translated(self) -> Iterable[tuple[Row, Cells]]:
        if self.dialect:
            return self.dialect.translate(self.text, self.header)
        return ((row, row.cells) for row in rows(self.text, self.header))

    def _present(self) -> list[str]:
        return [*self.header.columns, *(self.dialect.gives if self.dialect else ())]

    def _sources(self) -> dict[str, str]:
        """A column may feed several, but an amount that is read as another is not asked for twice."""
        moved = {theirs for ours, theirs in self.renamed.items() if _is_amount(ours) and _is_amount(theirs)}
        own = {column: column for column in self._present() if is_known(column) and column not in moved}
        return {ours: theirs for ours, theirs in {**own, **self.renamed}.items() if theirs}


def _is_amount(column: str) -> bool:
    return column == "gpus" or is_resource(column)
