"""Results go to stdout; warnings, errors and progress to stderr."""

from __future__ import annotations

import errno
import io
import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import click

from fumarole.findings import Finding, InputError
from fumarole.wording import inert

if TYPE_CHECKING:
    from rich.console import RenderableType

    from fumarole.config.schema import Config

BAD_INPUT, PLUGIN_FAILED, INTERRUPTED = 2, 3, 130
"""Exit statuses."""
PLUGIN_FILES, _RESULTS = "fumarole.plugin_files", "fumarole.results"
"""Keys of a context's `meta`."""
_WRITE_FAILURES = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO, errno.EBADF)


def complain(severity: str, message: object, frames: str = "") -> None:
    """In one line, above the `frames` of a traceback."""
    label = click.style(f"{severity}:", fg="yellow" if severity == "warning" else "red", bold=True)
    _echo("\n".join([f"{label} {inert(message)}", *map(inert, frames.splitlines())]), err=True)


def warn(warnings: Iterable[object]) -> None:
    for warning in warnings:
        complain("warning", warning)


def tell_origins(*origins: str) -> None:
    """A cluster may hold several configurations, so say which one was taken from it."""
    for origin in filter(None, dict.fromkeys(origins)):
        _echo(f"{click.style('note:', bold=True)} the configuration is {inert(origin)}", err=True)


def tell_configs(*configs: Config) -> None:
    tell_origins(*(config.origin for config in configs))


def reserve_stdout(context: click.Context) -> None:
    """For `show` alone. What a plugin prints goes to stderr, where it cannot spoil the data."""
    context.meta[_RESULTS] = sys.stdout
    context.find_root().with_resource(redirect_stdout(sys.stderr))


def show(output: str, data: Callable[[], dict[str, Any]], tables: Callable[[], Iterable[RenderableType]]) -> None:
    """Print in the format that `-o` chose. Only that form is built."""
    if output == "json":
        _echo(_json(data()), click.get_current_context().meta.get(_RESULTS))
    elif output == "yaml":
        _echo(_yaml(data()), click.get_current_context().meta.get(_RESULTS), nl=False)
    else:
        from fumarole.report.terminal.screen import console

        screen = console()
        with screen.capture() as captured:
            for renderable in tables():
                screen.print(renderable)
        _echo(re.sub(r" +$", "", captured.get(), flags=re.MULTILINE), nl=False, color=screen.is_terminal)


def _echo(text: str, file: TextIO | None = None, *, err: bool = False, **options: Any) -> None:
    """If the reader has left, as `head` does, the command still has its files to write and its status to give."""
    try:
        click.echo(text, file, err=err, **options)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), (file or (sys.stderr if err else sys.stdout)).fileno())


@contextmanager
def guarded_output() -> Iterator[None]:
    """Raises InputError if the results cannot be written, as on a full disk, or a file cannot be reached."""
    if sys.stderr is None:  # Whoever closed it wants no messages, but still the results.
        sys.stderr = Path(os.devnull).open("w", errors="backslashreplace")  # noqa: SIM115
    if sys.stdout is None:
        raise InputError(Finding("unwritable-file", "the output cannot be written: stdout is closed"))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        yield
    except OSError as error:
        if error.filename:  # Even asking whether a file exists fails in a folder that is not ours to enter.
            raise InputError(Finding("unreadable-file", str(error.strerror), file=str(error.filename))) from None
        if error.errno not in _WRITE_FAILURES:
            raise
        sys.stdout = None  # Else Python would try what is left in its buffer once more at exit, and fail aloud.
        raise InputError(Finding("unwritable-file", f"the output cannot be written: {error.strerror}")) from None


def _json(data: dict[str, Any]) -> str:
    """One record a line: easy to grep, and far quicker than `indent`, which does without the C encoder."""

    def member(key: str, value: Any) -> str:
        if value and isinstance(value, list):
            return f"  {json.dumps(key)}: [\n    " + ",\n    ".join(map(json.dumps, value)) + "\n  ]"
        return f"  {json.dumps(key)}: {json.dumps(value)}"

    return "{\n" + ",\n".join(member(key, value) for key, value in data.items()) + "\n}"


def _yaml(data: dict[str, Any]) -> str:
    import yaml

    class Dumper(yaml.CSafeDumper):
        def represent_scalar(self, tag: str, value: str, style: str | None = None) -> yaml.ScalarNode:
            """JSON can hold half a surrogate pair. YAML cannot, even as an escape."""
            return super().represent_scalar(tag, value.encode(errors="backslashreplace").decode(), style)

    return yaml.dump(data, Dumper=Dumper, sort_keys=False, width=200)
