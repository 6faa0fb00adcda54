"""The text of a trace, and what a reader has to say about it."""

import gzip
import io
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import attrs

from fumarole.findings import Finding, InputError


@attrs.define
class TraceText:
    name: str
    _content: Path | bytes
    warnings: dict[str, Finding] = attrs.Factory(dict)
    """The first of each topic."""

    @classmethod
    def of(cls, source: str | os.PathLike[str]) -> "TraceText":
        """A path, `-`, or text of several lines. What can be read only once is kept."""
        if isinstance(source, str) and "\n" in source:
            return cls("<trace>", source.encode())
        if source == "-":
            return cls("<stdin>", sys.stdin.buffer.read())
        name, path = os.fspath(source), Path(source)
        with _reading(name):
            return cls(name, path.resolve() if path.is_file() else path.read_bytes())

    def lines(self) -> Iterator[str]:
        content = self._content
        with _reading(self.name), io.BytesIO(content) if isinstance(content, bytes) else content.open("rb") as file:
            unpacked = gzip.GzipFile(fileobj=file) if self.name.endswith(".gz") else file
            with io.TextIOWrapper(unpacked, encoding="utf-8-sig", newline="") as text:
                yield from text

    def error(self, line: int | None, message: str, fix: str = "") -> InputError:
        return InputError(Finding("bad-trace", message, fix, file=self.name, line=line))

    def warn(self, topic: str, line: int | None, message: str, fix: str = "") -> None:
        if topic not in self.warnings:
            self.warnings[topic] = Finding("doubtful-trace", message, fix, file=self.name, line=line)


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError:
        raise InputError(Finding("unreadable-file", "this is not UTF-8 text", "Save it as UTF-8", file=name)) from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(Finding("unreadable-file", getattr(error, "strerror", "") or str(error), file=name)) from None
