"""What is wrong with an input, and where."""

from collections.abc import Iterable
from numbers import Real
from typing import Literal

import attrs

Severity = Literal["warning", "error"]


@attrs.frozen
class Finding:
    """One problem in a configuration or manifest. `code` is stable; the texts are not."""

    code: str
    message: str
    fix: str = ""
    severity: Severity = "warning"
    file: str | None = None
    line: int | None = None

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part is not None)
        text = f"{self.message}. {self.fix}" if self.fix else self.message
        return f"{place}: {text}" if place else text


class InputError(Exception):
    """Input that cannot be used as it is. The command line prints it and exits with status 2."""

    def __init__(self, *findings: Finding) -> None:
        super().__init__(*findings)
        self.findings = tuple(attrs.evolve(finding, severity="error") for finding in findings)

    def __str__(self) -> str:
        return "\n".join(map(str, self.findings))


def bad_option(message: str, fix: str = "") -> InputError:
    return InputError(Finding("bad-option", message, fix))


def check_count(option: str, number: float, least: int) -> None:
    """For what a Python caller gives. Infinity passes, since it stands for no limit."""
    if not (isinstance(number, Real) and number >= least) or number % 1 > 0:
        raise bad_option(f"{option}: {number!r} is not a whole number from {least} up")


def did_you_mean(word: object, known: Iterable[str]) -> str:
    """A sentence that names the nearest valid spelling, or nothing when none is near."""
    from difflib import get_close_matches

    by_lower_case = {name.lower(): name for name in known}
    nearest = get_close_matches(str(word).lower(), by_lower_case, n=1, cutoff=0.7)
    return f"Did you mean {by_lower_case[nearest[0]]!r}?" if nearest else ""
