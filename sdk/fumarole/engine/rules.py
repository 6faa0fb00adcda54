"""How plugins' answers combine, as `hookspecs` states it. `placement` does the same for whole columns of nodes."""

import json
import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import groupby
from numbers import Real
from operator import attrgetter, is_
from typing import Any, NamedTuple

import numpy as np

from fumarole.answers import PERMIT
from fumarole.engine.hooks import Hook
from fumarole.engine.refusals import Refusal
from fumarole.engine.sort_keys import sort_key
from fumarole.errors import FAULTS
from fumarole.model.resources import NOTHING, Resources
from fumarole.model.state import Job, Node, Subgroup, Task
from fumarole.model.writes import Wait, Write

Namings = dict[Task, dict[str, str]]
"""For each victim, the plugins that named it, and why."""


class Permitted(NamedTuple):
    victims: list[Task]
    sparing: list[str]
    """The plugins that spared any candidate."""
    asked: Sequence[Hook] = ()


def first_reason(hooks: Sequence[Hook], subject: object, other: object = None) -> Refusal | None:
    """Checks are asked several times for each pod, and a call with `*arguments` costs twice as much."""
    for hook in hooks:
        try:
            answer = hook.call(subject) if other is None else hook.call(subject, other)
        except FAULTS as error:
            raise hook.raised(error, subject, other) from error
        if answer is not None:
            return hook.refusal(answer, subject, other)
    return None


def vote(hooks: Sequence[Hook], job: Job | Subgroup) -> Refusal | None:
    permitting_tier = None
    for hook in hooks:
        if permitting_tier is not None and hook.tier != permitting_tier:
            break
        try:
            answer = hook.call(job)
        except FAULTS as error:
            raise hook.raised(error, job) from error
        if answer is PERMIT:
            permitting_tier = hook.tier
        elif isinstance(answer, str):
            return hook.refusal(answer, job)
        elif answer is not None:
            raise hook.answered(answer, "Return PERMIT, a string that says why not, or None to abstain", job)
    return None


def all_of_first_tier(hooks: Sequence[Hook], job: Job) -> bool:
    for hook in hooks:
        if hook.tier != hooks[0].tier:
            break
        answer = hook.ask(job)
        if not isinstance(answer, bool | np.bool_):
            raise hook.answered(answer, "Return True or False", job)
        if not answer:
            return False
    return bool(hooks)


def victims(hooks: Sequence[Hook], claimant: Task | Job, candidates: tuple[Task, ...]) -> Permitted:
    sparing, asked = [], []
    for _, tier in groupby(hooks, attrgetter("tier")):
        agreed: Sequence[Task] = ()
        for hook in tier:
            asked.append(hook)
            permitted = _permitted(hook, candidates, claimant)
            if permitted is None:
                continue
            if len(permitted) < len(candidates):
                sparing.append(hook.plugin)
            if not agreed:
                agreed = permitted
            elif len(permitted) < len(candidates):
                agreed = _among(agreed, permitted)
            if not permitted:
                break
        if agreed:
            return Permitted(list(agreed), sparing, asked)
    return Permitted([], sparing, asked)


def unanimous(hooks: Sequence[Hook], candidates: tuple[Task, ...]) -> Permitted:
    """A plugin may agree to a set and not to a part of it, as to a whole gang, so any cut has all asked again."""
    sparing: list[str] = []
    while candidates:
        answers = ((hook, _permitted(hook, candidates)) for hook in hooks)
        cut = next(((hook, left) for hook, left in answers if left is not None and len(left) < len(candidates)), None)
        if cut is None:
            break
        sparing.append(cut[0].plugin)
        candidates = _among(candidates, cut[1])
    return Permitted(list(candidates), sparing)


def _permitted(hook: Hook, candidates: tuple[Task, ...], *claimant: Task | Job) -> tuple[Task, ...] | None:
    answer = hook.ask_for_list(*claimant, candidates)
    if answer is None:
        return None
    if len(answer) == len(candidates) and all(map(is_, answer, candidates)):
        return candidates
    try:
        permitted = dict.fromkeys(answer)
        if permitted.keys() <= set(candidates):
            return tuple(permitted)
    except TypeError:
        pass
    stranger = next(one for one in answer if not any(one is candidate for candidate in candidates))
    raise hook.answered(stranger, "Return only tasks from `candidates`", *claimant)


def _among(tasks: Sequence[Task], permitted: Sequence[Task]) -> tuple[Task, ...]:
    return tuple(filter(set(permitted).__contains__, tasks))


def union(hooks: Sequence[Hook], tasks: tuple[Task, ...], protected: Collection[Task]) -> Namings:
    named: Namings = {}
    known = {*tasks, *protected}
    for _, tier in groupby(hooks, attrgetter("tier")):
        for hook in tier:
            answer = hook.ask(tasks)
            for victim in hook.as_list(answer) or ():
                if not isinstance(victim, Task) or victim not in known:
                    raise hook.answered(victim, "Return only pods from `tasks`")
                why = answer[victim] if isinstance(answer, Mapping) else ""
                if not isinstance(why, str):
                    raise hook.answered(why, "Map each pod to a string that says why it should go", victim)
                if victim not in protected:
                    named.setdefault(victim, {}).setdefault(hook.plugin, why)
        if named:
            break
    return named


def first_answer(hooks: Sequence[Hook], *arguments: object) -> tuple[Hook, Any] | None:
    for hook in hooks:
        if (answer := hook.ask(*arguments)) is not None:
            return hook, answer
    return None


def merge(hooks: Sequence[Hook], *arguments: object) -> dict[str, str]:
    merged: dict[str, str] = {}
    for hook in hooks:
        more = hook.ask(*arguments) or {}
        if not isinstance(more, Mapping) or not all(isinstance(text, str) for text in (*more, *more.values())):
            raise hook.answered(more, "Return a map of strings to strings, or None", *arguments)
        merged |= more
    return merged


def score(hooks: Sequence[Hook], *arguments: object) -> float:
    summed = 0.0
    for hook in hooks:
        answer = hook.ask(*arguments)
        if not (answer is None or ((type(answer) is float or isinstance(answer, Real)) and math.isfinite(answer))):
            raise hook.answered(answer, "Return a finite number, or None", *arguments)
        summed += float(answer or 0)
    return summed


def total(hooks: Sequence[Hook], *arguments: object) -> Resources:
    amounts = []
    for hook in hooks:
        if (amount := hook.ask(*arguments)) is None:
            continue
        if not isinstance(amount, Resources) or min(amount.raw.values(), default=0) < 0:
            raise hook.answered(amount, "Return Resources, none of them below 0, or None", *arguments)
        amounts.append(amount)
    return sum(amounts, NOTHING)


def steps(hooks: Sequence[Hook], task: Task, node: Node) -> Iterator[tuple[Hook, Write | Wait | Refusal]]:
    """One plugin after the other, so that each can see the writes of those before it."""
    for hook in hooks:
        try:
            answer = hook.call(task, node)
        except FAULTS as error:
            raise hook.raised(error, task, node) from error
        if answer is None:
            continue
        if isinstance(answer, str):
            yield hook, hook.refusal(answer, task, node)
            return
        if isinstance(answer, Write | Wait):
            raise hook.answered(answer, "Put it in a list", task, node)
        for step in hook.as_list(answer, task, node) or ():
            if not _is_step(step):
                fix = "Give only Wait with a timeout in seconds, and Write with a key and a map of JSON data"
                raise hook.answered(step, fix, task, node)
            yield hook, step


def _is_step(step: object) -> bool:
    if isinstance(step, Wait):
        return isinstance(step.timeout, int | float)
    return isinstance(step, Write) and isinstance(step.key, str) and _is_json(step.patch)


def _is_json(patch: object) -> bool:
    try:
        json.dumps(patch, allow_nan=False)
    except (TypeError, ValueError):
        return False
    return isinstance(patch, dict | None)


def tell(hooks: Sequence[Hook], *arguments: object) -> None:
    for hook in hooks:
        try:
            hook.call(*arguments)
        except FAULTS as error:
            raise hook.raised(error, *arguments) from error


RULES: Mapping[str, Callable[..., Any]] = {
    "order": sort_key,
    "check": first_reason,
    "vote": vote,
    "all of the first tier": all_of_first_tier,
    "victims": victims,
    "unanimous": unanimous,
    "union": union,
    "first": first_answer,
    "sum": score,
    "merge": merge,
    "total": total,
    "steps": steps,
    "event": tell,
}
"""By the name that a hook declares. The answers to a hook under `all` are not combined."""
