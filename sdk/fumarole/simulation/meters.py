"""Sums over time. A change costs the same however long the run is, and so does the memory."""

from collections import defaultdict
from collections.abc import Hashable, Mapping

_MOST_SAMPLES = 240

Amounts = Mapping[str, float]


class Gauge:
    """Levels that hold from one change to the next, and the area under each."""

    __slots__ = ("_areas", "_since", "levels")

    def __init__(self) -> None:
        self.levels: defaultdict[str, float] = defaultdict(float)
        self._areas: defaultdict[str, float] = defaultdict(float)
        self._since = 0.0

    def shift(self, now: float, amounts: Amounts, sign: int) -> None:
        levels = self.levels
        if elapsed := now - self._since:
            self._since, areas = now, self._areas
            for name, level in levels.items():
                areas[name] += level * elapsed
        for name, amount in amounts.items():
            levels[name] += sign * amount

    def areas(self, now: float) -> dict[str, float]:
        return {name: self._areas[name] + level * (now - self._since) for name, level in self.levels.items()}


class Meters:
    """Gauges, read at even steps. When the readings grow too many, every other one goes and the step doubles."""

    def __init__(self, start: float) -> None:
        self.start = self.latest = start
        self.charted: defaultdict[Hashable, Gauge] = defaultdict(Gauge)
        self.users: defaultdict[str, Gauge] = defaultdict(Gauge)
        """These are not read along the way: there may be thousands."""
        self._step = 1.0
        self._readings: list[dict[Hashable, Amounts]] = [{}]

    def shift(self, gauge: Gauge, now: float, amounts: Amounts, sign: int = 1) -> None:
        """Nothing counts before `start`."""
        if now > self.latest:
            self.advance(now)
        gauge.shift(self.latest, amounts, sign)

    def advance(self, now: float) -> None:
        while now - self.start > self._step * _MOST_SAMPLES:
            self._step *= 2
            del self._readings[1::2]
        while (due := self.start + len(self._readings) * self._step) < now:
            self._readings.append(self._read(due))
        self.latest = max(self.latest, now)

    def edges(self) -> list[float]:
        """The times between which `means` are taken. The last is that of the latest change."""
        return [self.start + index * self._step for index in range(len(self._readings))] + [self.latest]

    def means(self, key: Hashable, name: str) -> list[float]:
        areas = [reading.get(key, {}).get(name, 0.0) for reading in self._readings]
        areas.append(self.charted[key].areas(self.latest).get(name, 0.0))
        edges = self.edges()
        return [
            (areas[at + 1] - areas[at]) / span if (span := edges[at + 1] - edges[at]) else 0.0
            for at in range(len(edges) - 1)
        ]

    def _read(self, time: float) -> dict[Hashable, Amounts]:
        return {key: gauge.areas(time) for key, gauge in self.charted.items()}
