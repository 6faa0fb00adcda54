"""Reads the values of options, as a command line or a Python caller gives them."""

import math
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from typing import Any

import numpy as np

from fumarole.documents.tables.times import parse_seconds
from fumarole.findings import bad_option


def several(given: str | Sequence[str]) -> Sequence[str]:
    texts = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not all(isinstance(text, str) for text in texts):
        raise bad_option(f"{given!r} is neither text nor a list of texts", "Write it as on the command line")
    return texts


def seconds(option: str, written: str | float | timedelta) -> float:
    """A number of seconds, or a duration such as `1h30m`."""
    if isinstance(written, timedelta | np.timedelta64):
        written = float(written / np.timedelta64(1, "s"))
    try:
        value = parse_seconds(written) if isinstance(written, str) else float(written)
    except (TypeError, ValueError):
        value = math.nan
    if not 0 <= value < math.inf:
        raise bad_option(f"{option}: {written!r} is not a duration, such as 90s or 1h30m")
    return value


def factor(option: str, number: float, least: float) -> float:
    if not (isinstance(number := from_numpy(number), int | float) and least <= number < math.inf):
        raise bad_option(f"{option} must be a number from {least:g} up, not {number!r}")
    return number


def split_at_time(option: str, written: str, example: str) -> tuple[str, str]:
    what, at, when = written.rpartition("@")
    if not at:
        raise bad_option(f"{option} {written}: there is no @TIME", f"Write it like {example}")
    return what, when


def from_numpy(value: Any) -> Any:
    """Python's own value for one of NumPy's, which neither `random`, an argument's type nor JSON would take."""
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value


def values_to_try(option: str, values: Iterable[Any]) -> list[Any]:
    if isinstance(values := from_numpy(values), str | Mapping) or not isinstance(values, Iterable):
        raise bad_option(f"{option} needs a list of values, not {values!r}")
    return list(map(from_numpy, values))
