"""The text of a trace, and what a reader has to say about it."""

import io
import os
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import attrs

from fumarole.documents.files import MAX_FILE_BYTES, read_stdin
from fumarole.documents.packing import unpacked
from fumarole.findings import Finding, InputError

IN_SECONDS = "a number of seconds"
_LONGEST_LINE = 2**24


@attrs.define
class TraceText:
    name: str
    _content: Path | bytes
    warnings: dict[str, Finding] = attrs.Factory(dict)
    """The first of each topic."""
    first_submit: tuple[str, int] | None = None
    """How the first submit time is written, and on which line."""

    @classmethod
    def of(cls, source: str | os.PathLike[str]) -> "TraceText":
        """A path, `-`, or text of several lines. What can be read only once is kept."""
        if isinstance(source, str) and "\n" in source:
            return cls.holding("<trace>", source)
        if source == "-":
            return cls("<stdin>", _kept(read_stdin(), "<stdin>"))
        name, path = os.fspath(source), Path(source)
        with _reading(name):
            if path.is_file():
                return cls(name, path.resolve())
            with path.open("rb") as pipe:
                return cls(name, _kept(pipe.read(MAX_FILE_BYTES + 1), name))

    @classmethod
    def holding(cls, name: str, text: str) -> "TraceText":
        try:
            return cls(name, text.encode())
        except UnicodeEncodeError as error:
            message, line = f"{text[error.start]!r} is not a character", text.count("\n", 0, error.start) + 1
            fix = "Decode the data with the encoding that it was written in"
            raise InputError(Finding("unreadable-file", message, fix, file=name, line=line)) from None

    @property
    def is_dated(self) -> bool:
        return self.first_submit is not None and self.first_submit[0] != IN_SECONDS

    def lines(self) -> Iterator[str]:
        content = self._content
        with (
            _reading(self.name),
            io.BytesIO(content) if isinstance(content, bytes) else content.open("rb") as file,
            io.TextIOWrapper(unpacked(file), encoding="utf-8-sig", newline="") as text,
        ):
            while line := text.readline(_LONGEST_LINE):
                if len(line) == _LONGEST_LINE:
                    raise self.error(None, f"a line is longer than {_LONGEST_LINE // 2**20} MiB")
                yield line

    def error(self, line: int | None, message: str, fix: str = "") -> InputError:
        return InputError(Finding("bad-trace", message, fix, file=self.name, line=line))

    def warn(self, topic: str, line: int | None, message: str, fix: str = "") -> None:
        if topic not in self.warnings:
            self.warnings[topic] = Finding("doubtful-trace", message, fix, file=self.name, line=line)

    def warn_of_all(self, lines: Sequence[int], message: str) -> None:
        if lines:
            self.warnings.setdefault(message, self.doubt_of_all(lines, message))

    def doubt_of_all(self, lines: Sequence[int], message: str) -> Finding:
        return Finding("doubtful-trace", f"{message}: {len(lines):,}, from here on", file=self.name, line=lines[0])


def _kept(content: bytes, name: str) -> bytes:
    check_size(len(content), name)
    return content


def check_size(size: int, name: str) -> None:
    """Of a trace that is held in memory, and might have no end."""
    if size > MAX_FILE_BYTES:
        message = f"the trace goes on for more than {MAX_FILE_BYTES // 2**20} MiB"
        raise InputError(Finding("too-large", message, "If it has an end, save it as a file", file=name))


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError:
        raise InputError(Finding("unreadable-file", "this is not UTF-8 text", "Save it as UTF-8", file=name)) from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(Finding("unreadable-file", getattr(error, "strerror", "") or str(error), file=name)) from None
