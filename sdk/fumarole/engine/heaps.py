"""Queues of things to serve, smallest key first."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, Self, TypeVar

_Item = TypeVar("_Item")


class Heap(Generic[_Item]):
    """Volcano's binary heap: keys are asked for when they are compared, and nothing is re-sorted when they change.

    Iterating pops, so a loop also meets what is pushed while it runs.
    """

    __slots__ = ("_entries", "_key")

    def __init__(self, items: Iterable[_Item], key: Callable[[_Item], Any]) -> None:
        self._key = key
        self._entries: list[Any] = list(items)
        if len(self._entries) > 1:
            keys = Keys(key)
            for at in range(1, len(self._entries)):
                self._sift_up(at, keys)

    def __len__(self) -> int:
        return len(self._entries)

    def __iter__(self) -> Iterator[_Item]:
        while self._entries:
            yield self.pop()

    def copy(self) -> Self:
        twin = object.__new__(type(self))
        twin._entries, twin._key = self._entries.copy(), self._key
        return twin

    def push(self, item: _Item) -> None:
        self._entries.append(item)
        if at := len(self._entries) - 1:
            self._sift_up(at, Keys(self._key))

    def pop(self) -> _Item:
        items = self._entries
        first: _Item = items[0]
        if (size := len(items) - 1) < 2:
            del items[0]
            return first
        items[0] = items.pop()
        at, keys = 0, Keys(self._key)
        while (child := 2 * at + 1) < size:
            if child + 1 < size and keys[items[child + 1]] < keys[items[child]]:
                child += 1
            if not keys[items[child]] < keys[items[at]]:
                break
            items[at], items[child] = items[child], items[at]
            at = child
        return first

    def _sift_up(self, at: int, keys: Keys) -> None:
        items = self._entries
        item = items[at]
        while at and keys[item] < keys[items[parent := (at - 1) // 2]]:
            items[at], items[parent] = items[parent], item
            at = parent


class Keys(dict[Any, Any]):
    """Asks for each item's key once, for as long as none can change: as a rule, within one operation on a heap."""

    __slots__ = ("_key",)

    def __init__(self, key: Callable[[Any], Any]) -> None:
        self._key = key

    def __missing__(self, item: Any) -> Any:
        self[item] = key = self._key(item)
        return key


class SettledHeap(Heap[_Item]):
    """The same order, several times as fast, for distinct keys that do not change while their items are inside."""

    __slots__ = ()

    def __init__(self, items: Iterable[_Item], key: Callable[[_Item], Any]) -> None:
        self._entries, self._key = entries_of(items, key), key

    @classmethod
    def of_entries(cls, entries: list[Any], key: Callable[[_Item], Any]) -> Self:
        heap = object.__new__(cls)
        heap._entries, heap._key = entries.copy(), key
        return heap

    def push(self, item: _Item) -> None:
        heapq.heappush(self._entries, (*self._key(item), item))

    def pop(self) -> _Item:
        first: _Item = heapq.heappop(self._entries)[-1]
        return first


def entries_of(items: Iterable[_Item], key: Callable[[_Item], Any]) -> list[Any]:
    """Those of a `SettledHeap`."""
    entries = [(*key(item), item) for item in items]
    heapq.heapify(entries)
    return entries


class Stack(Heap[_Item]):
    """The same again for items that are sorted already, the first one last."""

    __slots__ = ()

    def __init__(self, items: list[_Item], key: Callable[[_Item], Any]) -> None:
        self._entries, self._key = items, key

    def push(self, item: _Item) -> None:
        self._entries = sorted([*self._entries, item], key=self._key, reverse=True)

    def pop(self) -> _Item:
        first: _Item = self._entries.pop()
        return first
