"""What a plan for more nodes is to reach: `wait.p95<=1h`."""

import math
import operator
import re
from collections.abc import Collection
from typing import Any

import attrs

from fumarole.findings import InputError, bad_option, did_you_mean
from fumarole.simulation.ranking import METRICS, MORE_IS_BETTER, is_time
from fumarole.simulation.result import Figures
from fumarole.simulation.values import seconds
from fumarole.wording import listed

UNFINISHED = "unfinished"
_GOAL = re.compile(r"\s*([^\s<>=]+)\s*([<>]=?)\s*([^\s<>=]+)\s*")
_RELATIONS = {"<=": operator.le, "<": operator.lt, ">=": operator.ge, ">": operator.gt}
_OF_A_QUEUE = "queue."
_OF_THE_WHOLE = ("makespan", "fairness.queues", "fairness.users", "stranded_gpus")
_PARTS = (*MORE_IS_BETTER, "stranded_gpus", "lost_work")


@attrs.frozen
class Goal:
    text: str
    name: str
    """The figure as it was written, with its queue."""
    figure: str
    queue: str | None
    relation: str
    bound: float

    @property
    def is_eased_by_nodes(self) -> bool:
        """As a rule. More nodes lower utilization, and may move fairness either way."""
        return self.figure not in MORE_IS_BETTER

    def value_in(self, figures: Figures) -> float | None:
        summary: Any = figures  # A queue's goal names none of the figures that only a summary has.
        return METRICS[self.figure](summary)

    def is_met_by(self, value: float | None) -> bool:
        return value is not None and _RELATIONS[self.relation](value, self.bound)

    def check_queue(self, queues: Collection[str]) -> None:
        if self.queue is not None and self.queue not in queues:
            fix = did_you_mean(self.queue, queues) or f"There are {listed(queues, 8)}"
            raise _bad(self.text, f"no job of the trace is in a queue {self.queue!r}", fix)


def parse_goal(text: str) -> Goal:
    if not (match := _GOAL.fullmatch(text)):
        fix = "Write it like 'wait.p95<=1h', in quotes, since a shell reads < and > itself"
        raise _bad(text, "expected a figure, one of <= < >= >, and a value", fix)
    name, relation, value = match.groups()
    figure, queue = figure_and_queue(name)
    if figure not in METRICS:
        fix = did_you_mean(figure, METRICS) or f"Choose from {', '.join(METRICS)}"
        raise _bad(text, f"there is no figure {figure!r}", fix)
    if queue is not None and figure in _OF_THE_WHOLE:
        raise _bad(text, f"a queue has no {figure}", "Leave the queue out")
    if (figure in MORE_IS_BETTER) != relation.startswith(">"):
        better, sign = ("more", ">=") if figure in MORE_IS_BETTER else ("less", "<=")
        raise _bad(text, f"of {figure}, {better} is better", f"Did you mean '{name}{sign}{value}'?")
    bound = seconds(f"--goal {text!r}", value) if is_time(figure) else _number(text, value, figure in _PARTS)
    return Goal(f"{name}{relation}{value}", name, figure, queue, relation, bound)


def figure_and_queue(name: str) -> tuple[str, str | None]:
    """From `FIGURE` or `queue.NAME.FIGURE`. Both parts may have dots."""
    if not name.startswith(_OF_A_QUEUE):
        return name, None
    name = name.removeprefix(_OF_A_QUEUE)
    figure = next((figure for figure in METRICS if name.endswith(f".{figure}")), name.partition(".")[2] or name)
    return figure, name.removesuffix(f".{figure}")


def _number(text: str, value: str, is_part: bool) -> float:
    try:
        number = float(value[:-1]) / 100 if is_part and value.endswith("%") else float(value)
    except ValueError:
        number = math.nan
    if not (0 <= number <= 1 if is_part else 0 <= number < math.inf):
        raise _bad(text, f"{value!r} is not {'a part, such as 0.8 or 80%' if is_part else 'a number from 0 up'}")
    return number


def _bad(text: str, message: str, fix: str = "") -> InputError:
    return bad_option(f"--goal {text!r}: {message}", fix)
