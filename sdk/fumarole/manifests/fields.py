"""Typed access to a manifest: a value of the wrong type is an error that names its file, line and field."""

from __future__ import annotations

import reprlib
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, TypeVar

from fumarole.documents import Located
from fumarole.findings import Finding, InputError, did_you_mean
from fumarole.model.resources import NOTHING, Resources
from fumarole.model.selectors import Selector, label_text
from fumarole.model.units import parse_bool, parse_quantity, parse_time

T = TypeVar("T")

MAX_PODS = 200_000
"""The most pods that the workloads of one input may ask for."""

_EMPTY: dict[str, Any] = {}
_ONLY_TEXT = {str}
_RENDER = "This looks like a template; render it first, for example with helm template."


class FieldError(InputError):
    """A fault within one object, which may be left out in place of stopping the run."""

    at: Fields
    keys: tuple[str | int, ...]
    problem: str


class Fields:
    """A map within a manifest. An absent or null field reads as its default, and an absent map as an empty one."""

    __slots__ = ("_keys", "_parent", "data")

    def __init__(self, data: Mapping[str, Any], parent: Fields | Located, *keys: str | int) -> None:
        self.data = data
        self._parent = parent
        self._keys = keys

    @classmethod
    def of(cls, manifest: Located) -> Fields:
        if not isinstance(manifest.value, dict):
            raise manifest.error("wrong-type", f"expected a Kubernetes object, not {_shown(manifest.value)}")
        return cls(manifest.value, manifest)

    def __bool__(self) -> bool:
        return bool(self.data)

    def has(self, key: str) -> bool:
        return self.data.get(key) is not None

    def section(self, key: str) -> Fields:
        value = self.data.get(key)
        if value is None:
            value = _EMPTY
        elif not isinstance(value, dict):
            raise self._expected("a map", value, key)
        return Fields(value, self, key)

    def sections(self, key: str) -> list[Fields]:
        """A list of maps."""
        if key not in self.data:
            return []
        items = self._list(key)
        for index, item in enumerate(items):
            if not isinstance(item, dict):
                raise self._expected("a map", item, key, index)
        return [Fields(item, self, key, index) for index, item in enumerate(items)]

    def text(self, key: str, default: str = "") -> str:
        value = self.data.get(key)
        if value is None:
            return default
        return (value if type(value) is str else self._text(value, key)) or default

    def texts(self, key: str) -> list[str]:
        return [self._text(item, key, index) for index, item in enumerate(self._list(key))]

    def choice(self, key: str, *allowed: str) -> str:
        """One of `allowed`, of which the first is the default."""
        value = self.text(key, allowed[0])
        if value not in allowed:
            listed = ", ".join(filter(None, allowed))
            raise self.error(f"{_shown(value)} is not one of {listed}", key, fix=did_you_mean(value, allowed))
        return value

    def labels(self, key: str) -> Mapping[str, str]:
        """A map of texts, such as labels or annotations."""
        value = self.data.get(key)
        if type(value) is dict and _ONLY_TEXT.issuperset(map(type, value.values())):
            return value
        if value is None:
            return {}
        entries = self.section(key)
        return {name: entries.text(name) for name in entries.data}

    def integer(self, key: str, default: int = 0, *, least: int = -(2**31), most: int = 2**31 - 1) -> int:
        value = self.data.get(key)
        if value is None:
            return default
        number = as_integer(value)
        if number is None:
            raise self._expected("a whole number", value, key)
        if not least <= number <= most:
            raise self.error(f"{number} is {f'below {least}' if number < least else f'above {most:,}'}", key)
        return number

    def count(self, key: str, default: int = 0) -> int:
        """A number of pods."""
        number = self.integer(key, default, least=0, most=2**63)
        if number > MAX_PODS:
            raise self.error(f"{number:,} is above the limit of {MAX_PODS:,} pods", key, code="too-large")
        return number

    def flag(self, key: str, default: bool = False) -> bool:
        return self.parsed(key, parse_bool) if self.has(key) else default

    def time(self, key: str) -> float | None:
        """Seconds since the epoch."""
        return None if self.data.get(key) is None else self.parsed(key, parse_time)

    def resources(self, key: str) -> Resources:
        """A resource list, under all the names that it gives."""
        amounts = self.data.get(key)
        if amounts is None:
            return NOTHING
        try:
            return _resources(*amounts, *amounts.values())
        except (ValueError, TypeError, AttributeError):
            entries = self.section(key)
            for name in entries.data:
                entries.parsed(name, _amount, code="bad-quantity")
            raise self.error("a resource's name must be text", key) from None

    def selector(self, key: str) -> Selector | None:
        """A label selector."""
        if not self.has(key):
            return None
        for name in self.section(key).data:
            if name not in ("matchLabels", "matchExpressions"):
                raise self.error("a selector has only matchLabels and matchExpressions", key, name)
        return self.parsed(key, Selector.parse)

    def parsed(self, key: str, parse: Callable[[Any], T], *, code: str = "bad-value") -> T:
        """The field as `parse` reads it. Its ValueError becomes an error at the field."""
        value = self.data.get(key)
        try:
            return parse(value)
        except ValueError as error:
            raise self._refusal(str(error), value, (key,), code) from None

    def holding(self, data: Mapping[str, Any]) -> Fields:
        """Other data, whose faults are reported at this place."""
        return Fields(data, self._parent, *self._keys)

    def error(self, message: str, *keys: str | int, fix: str = "", code: str = "bad-value") -> InputError:
        """The error for this map, or for the field at `keys` within it."""
        error = FieldError(self.finding(code, message, *keys, fix=fix))
        error.at, error.keys, error.problem = self, keys, message
        return error

    def finding(self, code: str, message: str, *keys: str | int, fix: str = "") -> Finding:
        top = self
        while isinstance(top._parent, Fields):
            top, keys = top._parent, (*top._keys, *keys)
        at = top._parent
        for key in (*top._keys, *keys):
            at = at[key]
        field = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys).removeprefix(".")
        parts = [_clipped(part) for part in (_title(top.data), field, message) if part]
        return at.finding(code, ": ".join(parts), _clipped(fix))

    def _origin(self) -> Located:
        """The object of the input that this was read or made from."""
        return self._parent._origin() if isinstance(self._parent, Fields) else self._parent

    def _list(self, key: str) -> list[Any]:
        value = self.data.get(key)
        if value is None:
            return []
        if not isinstance(value, list):
            raise self._expected("a list", value, key)
        return value

    def _text(self, value: object, *keys: str | int) -> str:
        if isinstance(value, dict | list):
            raise self._expected("text", value, *keys)
        return label_text(value)

    def _expected(self, wanted: str, value: object, *keys: str | int) -> InputError:
        return self._refusal(f"expected {wanted}, not {_shown(value)}", value, keys, "wrong-type")

    def _refusal(self, message: str, value: object, keys: tuple[str | int, ...], code: str) -> InputError:
        if isinstance(value, str) and is_template(value):
            return self.error(message, *keys, fix=_RENDER, code="unrendered-template")
        return self.error(message, *keys, code=code)


def is_template(text: str) -> bool:
    return "{{" in text or "${" in text


def as_integer(value: object) -> int | None:
    """A whole number, also if it is quoted or written as `2.0`."""
    if type(value) is int:
        return value
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if isinstance(value, str) and len(value) < 20 and value.isascii() and value[value[:1] in "+-" :].isdigit():
        return int(value)
    return None


@lru_cache(maxsize=4096, typed=True)
def _resources(*names_then_amounts: Any) -> Resources:
    half = len(names_then_amounts) // 2
    names, amounts = names_then_amounts[:half], names_then_amounts[half:]
    return Resources({name: _amount(amount) for name, amount in zip(map(str.strip, names), amounts, strict=True)})


def _amount(quantity: Any) -> str:
    if quantity is None:
        raise ValueError("its quantity is missing")
    amount = float(parse_quantity(quantity))
    if not 0 <= amount < 2**63:
        raise ValueError(f"{quantity} is {'negative' if amount < 0 else 'too large'}")
    return str(quantity)


def _shown(value: object) -> str:
    if isinstance(value, dict | list):
        return "a map" if isinstance(value, dict) else "a list"
    return "nothing" if value is None else reprlib.repr(value)


def _clipped(text: str) -> str:
    return text if len(text) <= 400 else f"{text[:300]}...{text[-97:]}"


def _title(manifest: Mapping[str, Any]) -> str:
    """`Pod team/web-0`, or as much of that as the manifest gives."""
    metadata = manifest.get("metadata")
    parts = [metadata.get("namespace"), metadata.get("name")] if isinstance(metadata, dict) else []
    name = "/".join(part for part in parts if isinstance(part, str) and part)
    return " ".join(part for part in (manifest.get("kind"), name) if isinstance(part, str) and part)
