"""What a search may change, and to which values."""

import re
import typing
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from types import NoneType, UnionType
from typing import Any, Literal, Union

import attrs

from fumarole.config.arguments import Argument, declared_arguments
from fumarole.engine.loading.policy import Entry
from fumarole.findings import InputError, bad_option
from fumarole.model.units import Duration, format_duration
from fumarole.simulation.queue_fields import QueueField
from fumarole.simulation.values import several, values_to_try
from fumarole.simulation.variants import Baseline, parse_grid, require_key, targets

Wanted = str | Sequence[str] | Mapping[str, Iterable[Any] | None]
"""Names or patterns, each with its values or without: as `--search` takes them, or as a mapping."""

_OPTION = "--search"
_RANGE = re.compile(r"\s*(\d{1,9}(?:\.\d+)?)\.\.(\d{1,9}(?:\.\d+)?)\s*")
_MOST_STEPS = 40
_FACTORS = (0.25, 0.5, 0.75, 1.5, 2, 4)
_SMALL_NUMBERS = (0, 1, 2, 3, 5, 10, 20)
_FROM_NO_TIME = (60, 600, 3600)


@attrs.frozen
class Dimension:
    key: str
    """As `--sweep` names it."""
    current: Any
    values: Sequence[Any] = ()
    """Few and round, as someone would write them."""
    is_usual: bool = False
    """Whether it is searched without being asked for."""

    @property
    def is_ordered(self) -> bool:
        return all(type(value) in (int, float) for value in self.values)


def dimensions(baseline: Baseline, wanted: Wanted, queues: Iterable[str]) -> list[Dimension]:
    """Without `wanted`, the usual ones. `queues` are those that have jobs. Raises InputError."""
    known = {one.key: one for one in (*_arguments(baseline), *(_weight(baseline, queue) for queue in queues))}
    chosen = {} if wanted else {key: _accepted(baseline, one) for key, one in known.items() if one.is_usual}
    for name, values in _parsed(wanted).items():
        for one in _named(baseline, name, known):
            if values is None and not one.values:
                fix = f"Write it like {one.key}=1,5,10 or {one.key}=1..10"
                raise bad_option(f"{_OPTION}: {one.key} needs the values to try", fix)
            for value in values or ():
                baseline.variant({one.key: value}, _OPTION)
            chosen[one.key] = _accepted(baseline, one) if values is None else attrs.evolve(one, values=values)
    return list(chosen.values())


def _parsed(wanted: Wanted) -> dict[str, list[Any] | None]:
    if isinstance(wanted, Mapping):
        parsed = {key: None if to is None else values_to_try(f"{_OPTION}: {key}", to) for key, to in wanted.items()}
        for key, values in parsed.items():
            if values == []:
                raise bad_option(f"{_OPTION}: there are no values for {key}")
        return parsed
    parsed = {}
    for text in several(wanted):
        key, has_values, written = text.partition("=")
        if ends := _RANGE.fullmatch(written):
            parsed[key.strip()] = _steps(*ends.groups())
        else:
            parsed[key.strip()] = list(parse_grid([text], _OPTION)[key.strip()]) if has_values else None
    return parsed


def _steps(first: str, last: str) -> list[Any]:
    """Whole numbers, if both ends are written as such."""
    low, high = sorted(map(float, (first, last)))
    steps = [low + (high - low) * step / _MOST_STEPS for step in range(_MOST_STEPS + 1)]
    return list(dict.fromkeys(float(f"{step:.6g}") if "." in first + last else round(step) for step in steps))


def _named(baseline: Baseline, name: str, known: Mapping[str, Dimension]) -> list[Dimension]:
    if "*" in name:
        if matches := [one for key, one in known.items() if one.is_usual and fnmatchcase(key, name)]:
            return matches
        usual = ", ".join(key for key, one in known.items() if one.is_usual) or "nothing"
        raise bad_option(f"{_OPTION}: nothing matches {name!r}", f"There is {usual}")
    require_key(_OPTION, name, [baseline])
    if aimed_at := targets(baseline.policy, name):
        same = (one for one in known.values() if targets(baseline.policy, one.key).items() <= aimed_at.items())
        return [one for one in same if targets(baseline.policy, one.key)] or [Dimension(name, None)]
    field = QueueField.named(name)
    assert field
    if field.path == ("weight",):
        return [_weight(baseline, field.queue)]
    return [Dimension(name, field.value_in(baseline.world))]


def _accepted(baseline: Baseline, dimension: Dimension) -> Dimension:
    values = []
    for value in dimension.values:
        with suppress(InputError):
            baseline.variant({dimension.key: value})
            values.append(value)
    return attrs.evolve(dimension, values=values)


def _weight(baseline: Baseline, queue: str) -> Dimension:
    weight = QueueField(queue, ("weight",)).value_in(baseline.world)
    return Dimension(f"queue.{queue}.weight", weight, _whole_numbers(weight), is_usual=True)


def _arguments(baseline: Baseline) -> Iterator[Dimension]:
    for entry in (*baseline.policy.plugins, *baseline.policy.actions):
        for argument in declared_arguments(entry.blueprint.args):
            for key, kind, value in _settings(entry, argument):
                name = entry.settings.name
                is_plain = ("." in key or key.startswith(name)) and len(targets(baseline.policy, key)) == 1
                values = _ladder(kind, value, getattr(argument.field.validator, "options", None))
                is_usual = bool(values) and argument.tune and kind is not bool and entry in baseline.policy.plugins
                current = format_duration(value) if kind is Duration and value is not None else value
                yield Dimension(key if is_plain else f"{name}.{key}", current, values, is_usual)


def _settings(entry: Entry, argument: Argument) -> Iterator[tuple[str, Any, Any]]:
    """The key, type and value of an argument, or of each that was written under its prefix."""
    value, kind = getattr(entry.args, argument.field.name), argument.type
    parts = [part for part in typing.get_args(kind) if part is not NoneType]
    if argument.prefix is not None:
        yield from ((f"{argument.prefix}{name}", parts[-1], one) for name, one in (value or {}).items())
    else:
        is_optional = typing.get_origin(kind) in (Union, UnionType) and len(parts) == 1
        yield argument.key, parts[0] if is_optional else kind, value


def _ladder(kind: Any, current: Any, options: Iterable[Any] | None) -> list[Any]:
    if typing.get_origin(kind) is Literal:
        return list(typing.get_args(kind))
    if options is not None and kind in (str, int, float):
        return sorted(options)
    around = next((ladder for number, ladder in _AROUND if kind is number), None)
    return around(current) if around and current is not None else []


def _whole_numbers(current: int) -> list[int]:
    small = _SMALL_NUMBERS if abs(current) <= _SMALL_NUMBERS[-1] else ()
    return sorted({current, *small, *(round(current * factor) for factor in _FACTORS)})


def _fractions(current: float) -> list[float]:
    return sorted({float(current), 1.0, *(float(f"{(current or 1) * factor:.2g}") for factor in _FACTORS)})


def _durations(current: float) -> list[str]:
    others = [max(1, round(current * factor)) for factor in _FACTORS] if current else _FROM_NO_TIME
    return list(map(format_duration, sorted({current, *others})))


_AROUND: Sequence[tuple[object, Callable[[Any], list[Any]]]] = (
    (int, _whole_numbers),
    (float, _fractions),
    (Duration, _durations),
    (bool, lambda _: [False, True]),
)
