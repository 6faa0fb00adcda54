"""Amounts of CPU, memory, GPUs and anything else that a node has and a pod asks for."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from typing import NoReturn

from fumarole.model.exact import LARGE, amount_of, exact, product
from fumarole.model.read_only import ReadOnlyDict
from fumarole.model.units import format_amount, format_quantity, parse_quantity

EPSILON = 0.1
"""Volcano's tolerance, in raw units."""


def raw_per_unit(resource: str) -> int:
    """Volcano counts bytes of memory, whole pods, and thousandths of everything else."""
    return 1 if resource in ("memory", "pods") else 1000


def gpu_names(resources: Iterable[str]) -> list[str]:
    """Those that count whole GPUs, such as `nvidia.com/gpu` and `amd.com/gpu`."""
    return [name for name in resources if name.endswith("/gpu")]


class RawAmounts(dict[str, float]):
    """Amounts in Volcano's raw units. An absent resource reads as 0."""

    __slots__ = ()

    def __missing__(self, resource: str) -> float:
        return 0.0


class _SharedAmounts(RawAmounts, ReadOnlyDict[float]):
    __slots__ = ()

    def __reduce__(self) -> tuple[object, ...]:
        return RawAmounts, (dict(self),)


class Resources(Mapping[str, float]):
    """An immutable, hashable amount of each resource, in natural units: cores, bytes, GPUs.

    An absent resource reads as 0, and `in` tells the two apart. `raw` holds the same amounts in Volcano's units, in
    which they are whole numbers and add up exactly, however large.

    >>> request = Resources({"cpu": "500m", "memory": "1Gi"})
    >>> request["cpu"], request.raw["cpu"], request["nvidia.com/gpu"], "nvidia.com/gpu" in request
    (0.5, 500.0, 0.0, False)
    """

    __slots__ = ("_hash", "raw")
    raw: RawAmounts
    _hash: int | None

    def __init__(self, quantities: Mapping[str, str | float] | None = None) -> None:
        raw = _SharedAmounts(
            (name, amount_of(math.ceil(parse_quantity(quantity) * raw_per_unit(name))))
            for name, quantity in (quantities or {}).items()
        )
        _set_raw(self, raw)
        _set_hash(self, None)

    @staticmethod
    def from_raw(raw: Mapping[str, float]) -> Resources:
        return _wrap(dict(raw))

    @staticmethod
    def sum(parts: Iterable[Resources]) -> Resources:
        first, *others = [part for part in parts if part.raw] or [NOTHING]
        if not others:
            return first
        raw = {**first.raw}
        for part in others:
            for name, amount in part.raw.items():
                total = raw[name] + amount if name in raw else amount
                raw[name] = total if -LARGE < total < LARGE else exact(total)
        return _wrap(raw)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"Resources are shared, so {name} is read-only; make new ones, with + or from_raw")

    def __delattr__(self, name: str) -> NoReturn:
        self.__setattr__(name, None)

    def __getitem__(self, resource: str) -> float:
        return self.raw[resource] / raw_per_unit(resource)

    def __contains__(self, resource: object) -> bool:
        return resource in self.raw

    def __iter__(self) -> Iterator[str]:
        return iter(self.raw)

    def __len__(self) -> int:
        return len(self.raw)

    def get(self, resource: str, default: float | None = None) -> float | None:  # type: ignore[override]
        return self[resource] if resource in self.raw else default

    def __eq__(self, other: object) -> bool:
        return self.raw == other.raw if isinstance(other, Resources) else super().__eq__(other)

    def __hash__(self) -> int:
        return self._hash or self._first_hash()

    def _first_hash(self) -> int:
        _set_hash(self, value := hash(frozenset(self.raw.items())))
        return value

    def __reduce__(self) -> tuple[object, ...]:
        # A string's hash differs from process to process, so ours must not travel.
        return Resources.from_raw, (dict(self.raw),)

    def __deepcopy__(self, memo: object) -> Resources:
        return self

    def __add__(self, other: Resources) -> Resources:
        if not self.raw:
            return other
        if not other.raw:
            return self
        raw = {**self.raw}
        for name, amount in other.raw.items():
            raw[name] = raw[name] + amount if name in raw else amount
        return _wrap(raw)

    def __sub__(self, other: Resources) -> Resources:
        raw = {**self.raw}
        for name, amount in other.raw.items():
            raw[name] = raw.get(name, 0.0) - amount
        return _wrap(raw)

    def __mul__(self, factor: float) -> Resources:
        return _wrap({name: product(amount, factor) for name, amount in self.raw.items()})

    def beyond(self, other: Resources) -> Resources:
        """What is left of each amount once `other` is taken away, never below 0."""
        taken, raw = other.raw, {}
        for name, amount in self.raw.items():
            if (rest := amount - taken.get(name, 0.0)) > 0.0:
                raw[name] = rest
        return _wrap(raw)

    def at_least(self, floor: Resources) -> Resources:
        """The larger amount of each resource."""
        return _wrap(self.raw | {n: max(self.raw[n], amount) for n, amount in floor.raw.items()})

    def at_most(self, ceiling: Resources) -> Resources:
        """Each amount, cut down to `ceiling`. A resource that `ceiling` does not name is unlimited."""
        return _wrap({n: min(amount, ceiling.raw.get(n, amount)) for n, amount in self.raw.items()})

    def fits_in(self, room: Resources) -> bool:
        """Volcano's fit: every amount is within `room`, and `room` is not overdrawn on cpu or memory."""
        free = room.raw
        for name, amount in self.raw.items():
            # Large amounts are compared as the nodes' columns hold them, so that both give the same answer.
            if free[name] < amount and float(free[name]) < float(amount - EPSILON):
                return False
        return free["cpu"] >= -EPSILON and free["memory"] >= -EPSILON

    def share_of(self, whole: Resources) -> float:
        """The dominant share: the largest fraction held of any resource that `whole` has."""
        share, available = 0.0, whole.raw
        for name, amount in self.raw.items():
            total = available[name]
            if total >= EPSILON and (held := amount / total) > share:
                share = held
        return share

    def present(self) -> list[str]:
        """The resources of which there is some, `pods` aside."""
        return [name for name, amount in self.raw.items() if amount >= EPSILON and name != "pods"]

    def quantities(self) -> dict[str, str]:
        """The amounts as a Kubernetes resource list."""
        # A float in natural units loses thousandths a little before a raw one does.
        return {
            name: format_quantity(name, (amount if abs(amount) < LARGE / 4 else Fraction(amount)) / raw_per_unit(name))
            for name, amount in self.raw.items()
        }

    def show(self, resource: str) -> str:
        """One amount for a message. It is rounded down, so that a share just short of 63 does not read as 63."""
        return format_amount(resource, math.floor(self.raw[resource]) / raw_per_unit(resource))

    def __str__(self) -> str:
        return ", ".join(f"{name} {self.show(name)}" for name in self.present()) or "nothing"

    def __repr__(self) -> str:
        return f"Resources({self.quantities()})"


_new = object.__new__
# The slots' own setters get past `__setattr__`, and faster than `object.__setattr__` does.
_set_raw, _set_hash = vars(Resources)["raw"].__set__, vars(Resources)["_hash"].__set__


def _wrap(raw: dict[str, float]) -> Resources:
    # The cheapest way to look at every amount's magnitude.
    if math.hypot(*raw.values()) >= LARGE:
        raw = {name: exact(amount) for name, amount in raw.items()}
    resources = _new(Resources)
    _set_raw(resources, _SharedAmounts(raw))
    _set_hash(resources, None)
    return resources


NOTHING = Resources()
