"""Files, folders and standard input."""

import errno
import io
import json
import os
import re
import sys
import zlib
from pathlib import Path
from typing import BinaryIO

import attrs

from fumarole.documents.located import Located
from fumarole.documents.packing import unpacked
from fumarole.findings import Finding, InputError

MAX_FILE_BYTES = 768 * 2**20
_SUFFIXES = (".yaml", ".yml", ".json", ".csv")
_HEAD_BYTES = 8192
# No line of YAML or JSON at the margin is a row of bare words, and no trace has both of either pair of columns.
_NODE_LIST_HEADER = re.compile(
    r"^(?=[\w\"',;|])(?!.*:)(?:(?=.*\bsn\b).*\bcpu[_ -]milli\b|(?=\W*date\W).*\btotal\W*$)", re.I | re.M
)


@attrs.frozen
class NodeList:
    """The value of a document that is a CSV file of nodes. What it holds may depend on the date."""

    text: str = attrs.field(repr=False)


def read(path: str | os.PathLike[str]) -> list[Located]:
    """Every document that is not empty, from a file, from the files under a folder, or from `-`."""
    name = os.fspath(path)
    try:
        if name != "-" and Path(name).is_dir():
            return [document for file in files_under(Path(name)) for document in parse(_text(str(file)), str(file))]
        text = _text(name)
    except OSError as error:
        finding = Finding("unreadable-file", error.strerror or str(error), file=error.filename or name)
        raise InputError(finding) from None
    if not text or text.isspace():
        # Read as an empty cluster, it would hide that the command which wrote it has failed.
        raise InputError(Finding("unreadable-file", "it is empty", file=_shown(name)))
    return parse(text, _shown(name))


def parse(text: str, name: str) -> list[Located]:
    """Every document of a text that is not empty. `name` stands for its file in messages."""
    from fumarole.documents.syntax import Malformed, parse_source  # With PyYAML, which is slow to import.

    text = text.removeprefix("\ufeff")
    if _suffix(name) == ".csv" or _lists_nodes(text):
        return [Located.of(NodeList(text), name)]
    try:
        source, values = parse_source(text, name)
    except Malformed as error:
        raise InputError(Finding(error.code, error.message, error.fix, file=name, line=error.line)) from None
    return [Located(value, source, (index,)) for index, value in enumerate(values) if value not in (None, {}, [])]


def files_under(folder: Path) -> list[Path]:
    """In order of name. Hidden entries are left out: `.git`, and the second copy in a mounted ConfigMap."""
    files = sorted(
        path
        for path in folder.rglob("*")
        if _suffix(path.name) in _SUFFIXES
        and not path.is_dir()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
        and (_suffix(path.name) != ".csv" or _lists_nodes(_head(path)))
    )
    if not files:
        message = "this folder holds no .yaml, .yml or .json file, and no list of nodes"
        raise InputError(Finding("unreadable-file", message, file=str(folder)))
    return files


def _suffix(name: str) -> str:
    return Path(name.lower().removesuffix(".gz")).suffix


def _lists_nodes(text: str) -> bool:
    return _NODE_LIST_HEADER.search(text[:_HEAD_BYTES].replace("\r", "\n")) is not None


def _head(path: Path) -> str:
    """Beside a dump may lie a trace, which can be large and in any encoding."""
    with path.open("rb") as file:
        data = _unpack(file, _HEAD_BYTES, str(path))
    return data.decode(json.detect_encoding(data), "replace")


def _unpack(file: BinaryIO, most: int, name: str) -> bytes:
    try:
        return unpacked(file).read(most)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(Finding("unreadable-file", f"it cannot be unpacked: {error}", file=name)) from None


def read_stdin() -> bytes:
    """A byte more than a file may have, if there are that many."""
    try:
        if sys.stdin is None:
            raise OSError(errno.EBADF, "it is closed")
        return sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(Finding("unreadable-file", error.strerror or str(error), file=_shown("-"))) from None


def _text(name: str) -> str:
    if name == "-":
        data = read_stdin()
    else:
        with Path(name).open("rb") as file:
            _check_size(os.fstat(file.fileno()).st_size, name)
            data = file.read(MAX_FILE_BYTES + 1)
    data = _unpack(io.BytesIO(data), MAX_FILE_BYTES + 1, _shown(name))
    _check_size(len(data), _shown(name))
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        message = f"this is not {error.encoding.upper()} text"
        finding = Finding("unreadable-file", message, "Save it as UTF-8.", file=_shown(name), line=line)
        raise InputError(finding) from None


def _shown(name: str) -> str:
    return "<stdin>" if name == "-" else name


def _check_size(size: int, name: str) -> None:
    if size > MAX_FILE_BYTES:
        message = f"the file is larger than {MAX_FILE_BYTES // 2**20} MiB"
        raise InputError(Finding("too-large", message, "Split it, for example by namespace.", file=name))
