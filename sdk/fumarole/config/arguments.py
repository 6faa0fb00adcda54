"""A plugin's `arguments` as the attrs class that it declares."""

from __future__ import annotations

import re
import typing
from collections.abc import Callable, Mapping
from functools import cached_property, lru_cache
from types import NoneType, UnionType
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Union

import attrs

from fumarole.config.schema import Settings, Stray
from fumarole.documents import Located
from fumarole.findings import Finding, did_you_mean
from fumarole.model.records import LISTS, strict_converter
from fumarole.model.resources import Resources

if TYPE_CHECKING:
    import cattrs

_MAPS = (dict, Mapping)
_UNQUOTED = {int: r"-?\d+", float: r"-?\d+(\.\d+)?", bool: "true|false"}
_MISFITS = (ValueError, TypeError, KeyError, OverflowError, ExceptionGroup)


def argument(
    key: str | None = None,
    *,
    default: Any = attrs.NOTHING,
    doc: str = "",
    validator: Callable[[Any, Any, Any], object] | None = None,
    tune: bool = True,
    names_resources: bool = False,
) -> Any:
    """A field of an arguments class, written in YAML as `key`.

    A key that ends in `.*` collects every argument with that prefix into a map. A value of the wrong type, or one that
    the attrs `validator` refuses, is a warning and leaves the default in force. Without a default it is required.
    With `tune=False`, `fumarole tune` leaves it alone unless it is named: for a fact or a timeout, which is no policy.

    With `names_resources`, `check` looks for its names among the nodes' resources. They are the items of a list, the
    keys of a map, or the parts of a text between commas. One may end in `*`.
    """
    metadata = {"key": key, "doc": doc, "tune": tune, "names_resources": names_resources}
    return attrs.field(default=default, validator=validator, metadata=metadata)


class Argument(NamedTuple):
    """One declared argument, as `fumarole plugins NAME` shows it."""

    key: str
    type: Any
    default: Any
    doc: str
    field: attrs.Attribute[Any]

    @property
    def parameter(self) -> str:
        return self.field.alias or self.field.name

    @property
    def tune(self) -> bool:
        return bool(self.field.metadata.get("tune", True))

    @property
    def prefix(self) -> str | None:
        return self.key.removesuffix("*") if self.key.endswith(".*") else None

    @property
    def inner_keys(self) -> list[str] | None:
        """None unless it is written as a map. A map whose keys are free has none."""
        wanted = _without_none(self.type)
        if attrs.has(wanted):
            return [inner.key for inner in declared_arguments(wanted)]
        return [] if not self.prefix and (wanted is Resources or typing.get_origin(wanted) in _MAPS) else None


def declared_arguments(schema: type | None) -> list[Argument]:
    if schema is None:
        return []
    types = _types_of(schema)
    return [
        Argument(f.metadata.get("key") or f.name, types.get(f.name, Any), _default(f), f.metadata.get("doc", ""), f)
        for f in attrs.fields(schema)
        if f.init
    ]


_types_of = lru_cache(maxsize=256)(typing.get_type_hints)


def _default(field: attrs.Attribute[Any]) -> Any:
    factory = getattr(field.default, "factory", None)
    return factory() if factory and not getattr(field.default, "takes_self", True) else field.default


def retyped(value: object, wanted: Any) -> str | None:
    """How to write a value as the type that is wanted, if it is plain what it means."""
    wanted = _without_none(wanted)
    kind = typing.get_origin(wanted) or wanted
    if isinstance(value, str) and kind in _UNQUOTED and re.fullmatch(_UNQUOTED[kind], value, re.IGNORECASE):
        return f"Write it as {value.lower()}, without quotes"
    if isinstance(value, str) and kind is Literal:
        return did_you_mean(value, map(str, typing.get_args(wanted))) or None
    if isinstance(value, str) and kind in LISTS:
        return f"Write it as a list: [{value}]"
    if isinstance(value, list) and value and kind is str and all(isinstance(item, str) for item in value):
        return f'Write it as text: "{", ".join(value)}"'
    if isinstance(value, list) and value and kind in _MAPS and all(isinstance(item, dict) for item in value):
        return "Write it as a map, without the dashes"
    return None


def _without_none(wanted: Any) -> Any:
    parts = typing.get_args(wanted)
    is_optional = typing.get_origin(wanted) in (Union, UnionType) and len(parts) == 2 and NoneType in parts
    return parts[parts[0] is NoneType] if is_optional else wanted


class ArgumentReader:
    """Reads arguments with Volcano's rules for types, and collects what it has to say about them."""

    def __init__(self) -> None:
        self.findings: list[Finding] = []
        self.strays: list[Stray] = []

    @cached_property
    def _converter(self) -> cattrs.Converter:
        return strict_converter(detailed=False)

    def read(self, schema: type | None, settings: Settings) -> Any:
        """Raises InputError if a required argument is missing or the class itself refuses the values."""
        place = settings.source["arguments"] if settings.arguments else settings.source
        return self._record(schema, settings.arguments, place, settings.name)

    def _record(
        self, schema: type | None, written: Mapping[str, Any], place: Located, owner: str, *, nested: bool = False
    ) -> Any:
        declared = declared_arguments(schema)
        values: dict[str, Any] = {}
        for key, value in written.items():
            if (found := _match(str(key), declared, any_case=nested)) is None:
                self.strays.append(Stray(place, key, [one.key for one in declared], "arguments", owner, owner))
                continue
            wanted = found.type if found.prefix is None else typing.get_args(found.type)[-1]
            try:
                if found.prefix is not None:
                    item = self._structure(wanted, value, place[key], owner)
                    values.setdefault(found.parameter, {})[key.removeprefix(found.prefix)] = item
                elif value is not None:
                    values[found.parameter] = _validated(found, self._structure(wanted, value, place[key], owner))
            except _MISFITS as error:
                self._misfit(key, error, place[key], owner, retyped(value, wanted), found.doc)
        for missing in declared:
            if missing.default is attrs.NOTHING and missing.parameter not in values:
                raise place.error("missing-argument", f"{owner} needs the argument {missing.key}", missing.doc)
        try:
            return schema(**values) if schema else None
        except _MISFITS as error:
            raise place.error("bad-argument", f"arguments of {owner}: {error}") from None

    def _structure(self, wanted: Any, value: Any, place: Located, owner: str) -> Any:
        """Classes and maps are walked here, not by cattrs, so that one bad entry gets its line and spoils no other."""
        wanted = _without_none(wanted)
        if wanted in (int, str, bool) and type(value) is wanted:
            return value  # Most are, and then cattrs is never imported.
        origin, parts = typing.get_origin(wanted), typing.get_args(wanted)
        if (attrs.has(wanted) or wanted is Resources or origin in _MAPS) and not isinstance(value, dict | None):
            raise ValueError(f"{value!r} is not a map")
        if origin in LISTS and not isinstance(value, list):
            raise ValueError(f"{value!r} is not a list")
        if origin is Literal and value not in parts:
            raise ValueError(f"{value!r} is not one of {', '.join(map(str, parts))}")
        if attrs.has(wanted):
            return self._record(wanted, value or {}, place, owner, nested=True)
        if origin not in _MAPS:
            return self._converter.structure(value, wanted)
        entries = {}
        for key, entry in (value or {}).items():
            try:
                entries[str(key)] = self._structure(parts[1], entry, place[key], owner)
            except _MISFITS as error:
                self._misfit(key, error, place[key], owner, retyped(entry, parts[1]))
        return entries

    def _misfit(self, key: str, error: Exception, place: Located, owner: str, fix: str | None, doc: str = "") -> None:
        message = f"argument {key} of {owner}: {error.args[0] if error.args else error}, so its default holds"
        fix = fix or "Correct it, or remove it" + (f". {key}: {doc}" if doc else "")
        self.findings.append(place.finding("bad-argument", message, fix))


def _validated(declared: Argument, value: Any) -> Any:
    if declared.field.validator:
        declared.field.validator(None, declared.field.evolve(name=declared.key), value)
    return value


def _match(key: str, declared: list[Argument], *, any_case: bool) -> Argument | None:
    """Within a structured argument, Volcano reads a field's name in any case."""
    exact = (known for known in declared if known.key == key or (any_case and known.key.lower() == key.lower()))
    prefixed = (known for known in declared if known.prefix and key.startswith(known.prefix))
    return next(exact, None) or next(prefixed, None)
