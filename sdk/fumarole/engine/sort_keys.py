"""The order rule: each plugin's key in turn."""

from collections.abc import Callable, Sequence
from typing import Any

from fumarole.engine.hooks import Hook
from fumarole.errors import FAULTS, describe

_NUMBERS = frozenset([int, bool])


def sort_key(hooks: Sequence[Hook], *arguments: object) -> tuple[Any, ...]:
    parts: tuple[Any, ...] = ()
    for hook in hooks:
        try:
            key = hook.call(*arguments)
        except FAULTS as error:
            raise hook.raised(error, *arguments) from error
        if type(key) not in _NUMBERS:
            if key is None:
                parts += (True, 0)
                continue
            if type(key) is not float:
                key = _Blamed(key, hook, arguments)
            elif key != key:
                raise hook.answered(key, "Return a key that can be compared", *arguments)
        parts += (False, key)
    return parts


class _Blamed:
    """A key that is not a plain number, so that comparing it can fail; if it does, its plugin is named."""

    __slots__ = ("_arguments", "_hook", "_key")

    def __init__(self, key: Any, hook: Hook, arguments: tuple[object, ...]) -> None:
        self._key, self._hook, self._arguments = key, hook, arguments
        if isinstance(key, float | tuple) and any(part != part for part in (key if isinstance(key, tuple) else [key])):
            raise hook.answered(key, "Return a key that can be compared", *arguments)

    def _compare(self, test: Callable[[Any, Any], Any], other: Any) -> bool:
        try:
            return bool(test(self._key, other._key if type(other) is _Blamed else other))
        except FAULTS as error:
            fix = f"It cannot be compared with another key: {describe(error)}"
            raise self._hook.answered(self._key, fix, *self._arguments) from error

    def __eq__(self, other: object) -> bool:
        return self._compare(lambda a, b: a == b, other)

    def __lt__(self, other: object) -> bool:
        return self._compare(lambda a, b: a < b, other)

    def __gt__(self, other: object) -> bool:
        return self._compare(lambda a, b: b < a, other)
