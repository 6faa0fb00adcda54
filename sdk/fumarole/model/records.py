"""Plain data as the classes that a plugin declares for it."""

from __future__ import annotations

import math
import re
import typing
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import attrs

from fumarole.model.kinds import Manifest
from fumarole.model.resources import Resources
from fumarole.model.selectors import Selector
from fumarole.model.units import Duration, parse_bool, parse_duration, parse_time

if TYPE_CHECKING:
    import cattrs  # Slow to import, and many runs have nothing for it to read.

LISTS = (list, tuple, set, frozenset, Sequence)


@attrs.frozen
class Misfit:
    """Why an object cannot be read as a plugin's class."""

    path: tuple[str | int, ...]
    problem: str

    def __str__(self) -> str:
        return f"{'.'.join(map(str, self.path))}: {self.problem}" if self.path else self.problem


def strict_converter(*, detailed: bool) -> cattrs.Converter:
    """It reads single values as Volcano does: a number in quotes is not a number."""
    import cattrs

    converter = cattrs.Converter(detailed_validation=detailed, prefer_attrib_converters=True)
    converter.register_structure_hook(int, _strictly(int, expected="a whole number"))
    converter.register_structure_hook(float, _strictly(int, float, expected="a number"))
    converter.register_structure_hook(str, _strictly(str, expected="text"))
    converter.register_structure_hook(bool, lambda value, _: parse_bool(value))
    converter.register_structure_hook(Duration, lambda value, _: parse_duration(value))
    converter.register_structure_hook(timedelta, lambda value, _: timedelta(seconds=parse_duration(value)))
    converter.register_structure_hook(Resources, lambda value, _: Resources(_map(value)))
    return converter


def is_record(cls: Any) -> bool:
    """Whether it is read field by field."""
    return attrs.has(cls) or (isinstance(cls, type) and hasattr(cls, "__dataclass_fields__"))


def read_object(read_as: Callable[..., Any], manifest: Manifest) -> Any:
    """The object, or a Misfit. Whatever a tenant's object makes a plugin's class raise, it stops nobody else."""
    try:
        return _converter().structure(manifest, read_as) if is_record(read_as) else read_as(manifest)  # type: ignore[arg-type]
    except (Exception, SystemExit) as error:
        return _misfit(error, ())


def _strictly(*accepted: type, expected: str) -> Callable[[Any, type], Any]:
    def structure(value: Any, wanted: type) -> Any:
        if type(value) not in accepted or (type(value) is float and not math.isfinite(value)):
            raise ValueError(f"{value!r:.80} is not {expected}")
        return wanted(value)

    return structure


@cache
def _converter() -> cattrs.Converter:
    import cattrs
    from cattrs.gen import make_dict_structure_fn, override

    converter = strict_converter(detailed=True)

    def checked(check: Callable[[Any], Any], make: Callable[[Any], Any], wanted: Any) -> Callable[[Any, Any], Any]:
        structure = make(wanted)
        return lambda value, _: structure(check(value), wanted)

    def record(cls: Any) -> Any:
        keys: dict[str, Any] = {name: override(rename=key) for name, key in _keys(cls).items()}
        return make_dict_structure_fn(cls, converter, **keys)

    def collection(wanted: Any) -> Any:
        origin = typing.get_origin(wanted)
        items = cattrs.cols.list_structure_factory(list[typing.get_args(wanted)[0]], converter)  # type: ignore[misc, arg-type]
        return lambda value, _: (tuple if origin is Sequence else origin)(items(value, list))

    converter.register_structure_hook_factory(is_record, lambda cls: checked(_without_nulls, record, cls))
    converter.register_structure_hook_factory(_is_collection, lambda wanted: checked(_list, collection, wanted))
    mapping = partial(cattrs.cols.mapping_structure_factory, converter=converter, structure_to=dict)
    converter.register_structure_hook_factory(_is_plain_map, lambda wanted: checked(_map, mapping, wanted))
    converter.register_structure_hook_func(lambda cls: cls is Selector, lambda value, _: _selector(_map(value)))
    converter.register_structure_hook(datetime, lambda value, _: datetime.fromtimestamp(parse_time(value), UTC))
    return converter


def _is_collection(wanted: Any) -> bool:
    return typing.get_origin(wanted) in LISTS and set(typing.get_args(wanted)[1:]) <= {...}


def _is_plain_map(wanted: Any) -> bool:
    from cattrs.cols import is_mapping

    return wanted is not Resources and is_mapping(wanted)


def _keys(cls: Any) -> dict[str, str]:
    """By field, the key that it reads."""
    import dataclasses

    fields = attrs.fields(cls) if attrs.has(cls) else dataclasses.fields(cls)
    return {field.name: str(field.metadata.get("key") or _camel_case(field.name)) for field in fields}


def _camel_case(name: str) -> str:
    return re.sub(r"_([a-z])", lambda match: match[1].upper(), name)


def _map(value: Any) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise ValueError(f"{value!r:.80} is not a map")
    return value


def _selector(written: Mapping[str, Any]) -> Selector:
    """Other keys are not ignored here: plain labels would be read as a selector that matches everything."""
    if strays := [key for key in written if key not in ("matchLabels", "matchExpressions")]:
        raise ValueError(f"a selector has no key {strays[0]!r:.80}; labels go under matchLabels")
    return Selector.parse(written)


def _without_nulls(value: Any) -> Mapping[str, Any]:
    return {key: item for key, item in _map(value).items() if item is not None}


def _list(value: Any) -> Sequence[Any]:
    if not isinstance(value, list | tuple):
        raise ValueError(f"{value!r:.80} is not a list")
    return value


def _misfit(error: BaseException, path: tuple[str | int, ...]) -> Misfit:
    """cattrs nests an error in one group for each level, with a note of the field or index."""
    from cattrs.errors import AttributeValidationNote, BaseValidationError, IterableValidationNote

    if isinstance(error, BaseValidationError):
        inner = error.exceptions[0]
        for note in getattr(inner, "__notes__", ()):
            if isinstance(note, AttributeValidationNote):
                path = (*path, _keys(error.cl)[note.name])
            elif isinstance(note, IterableValidationNote):
                path = (*path, note.index)
        return _misfit(inner, path)
    if isinstance(error, KeyError):
        return Misfit(path, "it is missing" if path[-1:] == error.args else f"{error} is missing")
    is_worded = isinstance(error, ValueError) and error.args
    return Misfit(path, str(error.args[0]) if is_worded else f"{type(error).__name__}: {error}")
