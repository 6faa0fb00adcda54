"""How far a job has got: how fast it runs, what it has saved, and what a restart costs it."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence

import attrs

from fumarole.findings import bad_option
from fumarole.model.state import Job, Task

Speed = Callable[[Job, Sequence[Task]], float]
"""Of a job with these running pods. At 1 it takes its `duration`."""


@attrs.define
class Progress:
    """Work is counted in seconds of the job's duration."""

    duration: float
    checkpoint: float | None
    """The work between two checkpoints. With 0 nothing is ever lost, and with None everything."""
    restart_cost: float
    work: float = 0.0
    speed: float = 0.0
    resumed_from: float = 0.0
    """The work that was saved when it last stopped."""
    cost_paid: float = 0.0
    """The seconds that it has spent restarting."""
    _since: float = 0.0
    _saved: float = 0.0
    _unsaved_seconds: float = 0.0
    _cost_left: float = 0.0

    def run(self, now: float, speed: float) -> float:
        """Start, or go on at another speed. Returns when it will be done."""
        self.advance(now)
        self.speed = speed
        return now + self._cost_left + max(0.0, self.duration - self.work) / speed

    def stop(self, now: float) -> float:
        """Fall back to the last checkpoint. Returns the seconds of running that this loses."""
        self.advance(now)
        lost, self._unsaved_seconds = self._unsaved_seconds, 0.0
        self.work = self.resumed_from = self._saved
        self.speed, self._cost_left = 0.0, self.restart_cost
        return lost

    def advance(self, now: float) -> None:
        elapsed, self._since = now - self._since if self.speed else 0.0, now
        paid = min(elapsed, self._cost_left)
        self._cost_left -= paid
        self.cost_paid += paid
        self.work += (elapsed - paid) * self.speed
        self._unsaved_seconds += elapsed - paid
        if (every := self.checkpoint) is not None and self.speed:
            # Rounding keeps a checkpoint that is due at this very moment.
            saved = math.floor(round(self.work / every, 9)) * every if every else self.work
            if saved > self._saved:
                self._saved, self._unsaved_seconds = saved, max(0.0, self.work - saved) / self.speed


@attrs.frozen
class SpeedRecipe:
    """`pods=0.9,topology.kubernetes.io/zone=0.8`."""

    exponent: float
    """The speed is the running part of the job's pods, to this power."""
    penalties: Mapping[str, float]
    """For each node label, the factor for a job whose nodes differ in it."""

    @classmethod
    def parse(cls, recipe: str) -> SpeedRecipe:
        numbers = dict(_setting(recipe, entry) for entry in recipe.split(",") if entry.strip())
        return cls(numbers.pop("pods", 0.0), numbers)

    def __call__(self, job: Job, pods: Sequence[Task]) -> float:
        speed: float = (len(pods) / len(job.tasks)) ** self.exponent
        for label, factor in self.penalties.items():
            if len({pod.node.labels.get(label) for pod in pods if pod.node}) > 1:
                speed *= factor
        return speed


def _setting(recipe: str, entry: str) -> tuple[str, float]:
    name, _, written = map(str.strip, entry.partition("="))
    try:
        number = float(written)
    except ValueError:
        number = math.nan
    if not (name and (0 < number <= 10 or (number == 0 and name == "pods"))):
        fix = "Write it like pods=0.9,topology.kubernetes.io/zone=0.8, with numbers above 0 and up to 10"
        raise bad_option(f"--speed {recipe}: {entry.strip()!r} is not NAME=NUMBER", fix)
    return name, number
