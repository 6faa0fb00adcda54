"""A plugin's `arguments` as the attrs class that it declares."""

from __future__ import annotations

import typing
from collections.abc import Callable, Mapping
from datetime import timedelta
from typing import Any

import attrs
import cattrs

from fumarole.config.schema import FLAGS, Settings
from fumarole.documents import Located
from fumarole.findings import Finding, did_you_mean
from fumarole.model.resources import Resources
from fumarole.model.units import Duration, parse_bool, parse_duration


def argument(
    key: str | None = None,
    *,
    default: Any = attrs.NOTHING,
    doc: str = "",
    validator: Callable[[Any, Any, Any], object] | None = None,
) -> Any:
    """A field of an arguments class, written in YAML as `key`.

    A key that ends in `.*` collects every argument with that prefix into a map. A value of the wrong type, or one that
    the attrs `validator` refuses, is a warning and leaves the default in force. Without a default it is required.
    """
    return attrs.field(default=default, validator=validator, metadata={"key": key, "doc": doc})


@attrs.frozen
class Argument:
    """One declared argument, as `fumarole plugins NAME` shows it."""

    key: str
    type: Any
    default: Any
    doc: str
    field: attrs.Attribute[Any] = attrs.field(repr=False)

    @property
    def parameter(self) -> str:
        return self.field.alias or self.field.name

    @property
    def prefix(self) -> str | None:
        return self.key.removesuffix("*") if self.key.endswith(".*") else None


def declared_arguments(schema: type | None) -> list[Argument]:
    if schema is None:
        return []
    types = typing.get_type_hints(schema)
    return [
        Argument(f.metadata.get("key") or f.name, types.get(f.name, Any), _default(f), f.metadata.get("doc", ""), f)
        for f in attrs.fields(schema)
        if f.init
    ]


def _default(field: attrs.Attribute[Any]) -> Any:
    factory = getattr(field.default, "factory", None)
    return factory() if factory and not getattr(field.default, "takes_self", True) else field.default


def _strictly(*accepted: type, expected: str) -> Callable[[Any, type], Any]:
    def structure(value: Any, wanted: type) -> Any:
        if type(value) not in accepted or value != value:
            raise ValueError(f"{value!r} is not {expected}")
        return wanted(value)

    return structure


class ArgumentReader:
    """Reads arguments with Volcano's rules for types, and collects what it has to say about them."""

    def __init__(self) -> None:
        self.findings: list[Finding] = []
        self._converter = converter = cattrs.Converter(detailed_validation=False)
        converter.register_structure_hook(int, _strictly(int, expected="a whole number"))
        converter.register_structure_hook(float, _strictly(int, float, expected="a number"))
        converter.register_structure_hook(str, _strictly(str, expected="text"))
        converter.register_structure_hook(bool, lambda value, _: parse_bool(value))
        converter.register_structure_hook(Duration, lambda value, _: parse_duration(value))
        converter.register_structure_hook(timedelta, lambda value, _: timedelta(seconds=parse_duration(value)))
        converter.register_structure_hook(Resources, lambda value, _: Resources(value))

    def read(self, schema: type | None, settings: Settings) -> Any:
        """Raises InputError if a required argument is missing or the class itself refuses the values."""
        place = settings.source["arguments"] if settings.arguments else settings.source
        return self._record(schema, settings.arguments, place, settings.name)

    def _record(self, schema: type | None, written: Mapping[str, Any], place: Located, owner: str) -> Any:
        declared = declared_arguments(schema)
        values: dict[str, Any] = {}
        for key, value in written.items():
            if (found := _match(str(key), declared)) is None:
                self._unknown(str(key), declared, place[key], owner)
                continue
            try:
                if found.prefix is not None:
                    item = self._value(typing.get_args(found.type)[-1], value, place[key], owner, found)
                    values.setdefault(found.parameter, {})[key.removeprefix(found.prefix)] = item
                elif value is not None:
                    values[found.parameter] = self._value(found.type, value, place[key], owner, found)
            except (ValueError, TypeError, AttributeError, cattrs.BaseValidationError) as error:
                problem = f"argument {key} of {owner}: {error.args[0] if error.args else error}"
                if found.default is attrs.NOTHING:
                    raise place[key].error("bad-argument", problem) from None
                fix = f"Correct it, or remove it. {found.key}: {found.doc}" if found.doc else "Correct it, or remove it"
                self.findings.append(place[key].finding("bad-argument", f"{problem}, so its default holds", fix))
        for missing in declared:
            if missing.default is attrs.NOTHING and missing.parameter not in values:
                raise place.error("missing-argument", f"{owner} needs the argument {missing.key}", missing.doc)
        try:
            return schema and schema(**values)
        except (ValueError, TypeError) as error:
            raise place.error("bad-argument", f"arguments of {owner}: {error}") from None

    def _value(self, wanted: Any, value: Any, place: Located, owner: str, declared: Argument) -> Any:
        result = self._structure(wanted, value, place, owner)
        if declared.field.validator and declared.prefix is None:
            declared.field.validator(None, declared.field.evolve(name=repr(value)), result)
        return result

    def _structure(self, wanted: Any, value: Any, place: Located, owner: str) -> Any:
        origin = typing.get_origin(wanted)
        if (attrs.has(wanted) or origin in (dict, Mapping)) and not isinstance(value, dict | None):
            raise ValueError(f"{value!r} is not a map")
        # Nested classes are walked here, not by cattrs, so that each finding gets its own line.
        if attrs.has(wanted):
            return self._record(wanted, value or {}, place, owner)
        if origin in (dict, Mapping):
            item = typing.get_args(wanted)[1]
            return {str(key): self._structure(item, entry, place[key], owner) for key, entry in (value or {}).items()}
        if (
            isinstance(value, str)
            and isinstance(origin, type)
            and not issubclass(origin, str)
            and hasattr(origin, "__iter__")
        ):
            raise ValueError(f"{value!r} is not a list")
        return self._converter.structure(value, wanted)

    def _unknown(self, key: str, declared: list[Argument], place: Located, owner: str) -> None:
        message = f"{owner} has no argument {key!r}, so it is ignored, as in Volcano"
        if key in FLAGS:
            self.findings.append(place.finding("misplaced-key", message, "This flag belongs beside name"))
        else:
            fix = did_you_mean(key, (known.key for known in declared))
            fix = fix or f"Remove it; `fumarole plugins {owner}` lists the arguments"
            self.findings.append(place.finding("unknown-argument", message, fix))


def _match(key: str, declared: list[Argument]) -> Argument | None:
    exact = (known for known in declared if known.key == key)
    prefixed = (known for known in declared if known.prefix and key.startswith(known.prefix))
    return next(exact, None) or next(prefixed, None)
