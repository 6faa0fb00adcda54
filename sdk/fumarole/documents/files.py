"""Files, folders and standard input."""

import json
import os
import sys
from pathlib import Path

from fumarole.documents.located import Located
from fumarole.documents.syntax import Malformed, parse_source
from fumarole.findings import Finding, InputError

MAX_FILE_BYTES = 768 * 2**20
_SUFFIXES = (".yaml", ".yml", ".json")


def read(path: str | os.PathLike[str]) -> list[Located]:
    """Every document that is not empty, from a file, from the YAML and JSON files under a folder, or from `-`."""
    name = os.fspath(path)
    try:
        if name == "-":
            return _decoded(sys.stdin.buffer.read(MAX_FILE_BYTES + 1), "<stdin>")
        if Path(name).is_dir():
            return [document for file in _files_under(Path(name)) for document in read(file)]
        with Path(name).open("rb") as file:
            _check_size(os.fstat(file.fileno()).st_size, name)
            return _decoded(file.read(MAX_FILE_BYTES + 1), name)
    except OSError as error:
        raise InputError(Finding("unreadable-file", error.strerror or str(error), file=name)) from None


def parse(text: str, name: str) -> list[Located]:
    """Every document of a YAML or JSON text that is not empty. `name` stands for its file in messages."""
    try:
        source, values = parse_source(text.removeprefix("\ufeff"), name)
    except Malformed as error:
        raise InputError(Finding(error.code, error.message, error.fix, file=name, line=error.line)) from None
    return [Located(value, source, (index,)) for index, value in enumerate(values) if value not in (None, {}, [])]


def _files_under(folder: Path) -> list[Path]:
    """In order of name. Hidden entries are left out: `.git`, and the second copy in a mounted ConfigMap."""
    files = sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in _SUFFIXES
        and not path.is_dir()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )
    if not files:
        raise InputError(Finding("unreadable-file", "this folder holds no .yaml, .yml or .json file", file=str(folder)))
    return files


def _decoded(data: bytes, name: str) -> list[Located]:
    _check_size(len(data), name)
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        message = f"this is not {error.encoding.upper()} text"
        raise InputError(Finding("unreadable-file", message, "Save it as UTF-8.", file=name, line=line)) from None
    del data  # A dump can be hundreds of megabytes.
    return parse(text, name)


def _check_size(size: int, name: str) -> None:
    if size > MAX_FILE_BYTES:
        message = f"the file is larger than {MAX_FILE_BYTES // 2**20} MiB"
        raise InputError(Finding("too-large", message, "Split it, for example by namespace.", file=name))
