"""Whether a device passes a CEL selector. The library is an extra, and only imported when one is met."""

import re
from functools import cache, lru_cache
from importlib.util import find_spec
from typing import Any

from fumarole_predicates.devices.objects import Device

NO_LIBRARY = "device selectors need Fumarole's cel extra. In Fumarole's source folder, run: pip install '.[cel]'"
_MOST_VERDICTS = 10_000
_PLAIN_READ = re.compile(r"""\bdevice\.(?:driver\b|(?:attributes|capacity)\[(["'])[\w.-]+\1\]\.\??(\w++)(?!\s*\())""")
_LITERAL = re.compile(r"""["']([\w.-]+)["']""")

Endings = tuple[str, ...]


@cache
def can_evaluate() -> bool:
    return find_spec("cel_expr_python") is not None


def verdict(expression: str, device: Device) -> bool | str:
    """A string says why it could not be evaluated."""
    known = device.verdicts.get(expression)
    if known is None:
        known = device.verdicts[expression] = _selector(expression).of(device)
    return known


@lru_cache(maxsize=1024)
def reads(*expressions: str) -> Endings:
    """How the names of the attributes and capacities that they read end. Where that is not plain, all names do."""
    found = [read for expression in expressions for read in _PLAIN_READ.findall(expression)]
    is_plain = len(found) == sum(len(re.findall(r"\bdevice\b", expression)) for expression in expressions)
    return tuple(sorted({name for _, name in found if name})) if is_plain else ("",)


def likeness(device: Device, endings: Endings) -> str:
    """A cluster has few kinds of device, once what is not read is set aside, such as their UUIDs."""
    return device.likenesses.get(endings) or device.likenesses.setdefault(endings, repr(_as_read(device, endings)))


def _as_read(device: Device, endings: Endings) -> tuple[str, dict[str, Any], dict[str, Any]]:
    attributes, capacity = (
        {name: value for name, value in values.items() if name.endswith(endings)}
        for values in (device.attributes, device.capacity)
    )
    return device.slice.driver, attributes, capacity


class _Selector:
    def __init__(self, expression: str) -> None:
        from fumarole_predicates.devices import cel

        self._evaluate, self._domains = cel.compiled(expression), _LITERAL.findall(expression)
        self._endings = reads(expression)
        self._verdicts: dict[str, bool | str] = {}

    def of(self, device: Device) -> bool | str:
        kind = likeness(device, self._endings)
        if kind not in self._verdicts:
            if len(self._verdicts) > _MOST_VERDICTS:
                self._verdicts.clear()
            self._verdicts[kind] = self._evaluate(*_as_read(device, self._endings), self._domains)
        return self._verdicts[kind]


_selector = lru_cache(maxsize=256)(_Selector)
