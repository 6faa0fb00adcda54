"""How plugins' answers combine, as `hookspecs` states it. Ordering and node scores have their own modules."""

from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter

import numpy as np

from fumarole.engine.hooks import Hook, Refusal
from fumarole.markers import PERMIT
from fumarole.model.state import Job, Task


def first_reason(hooks: Sequence[Hook], *arguments: object) -> Refusal | None:
    for hook in hooks:
        try:
            answer = hook.call(*arguments)
        except Exception as error:
            raise hook.raised(error, *arguments) from error
        if answer is not None:
            return hook.refusal(answer, *arguments)
    return None


def vote(hooks: Sequence[Hook], job: Job) -> Refusal | None:
    permitting_tier = None
    for hook in hooks:
        if permitting_tier is not None and hook.tier != permitting_tier:
            break
        answer = hook.ask(job)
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


def victims(hooks: Sequence[Hook], task: Task, candidates: tuple[Task, ...]) -> tuple[list[Task], list[str]]:
    """The permitted victims, and the plugins that spared any candidate."""
    sparing = []
    for _, tier in groupby(hooks, attrgetter("tier")):
        agreed: list[Task] = []
        for hook in tier:
            permitted = _permitted(hook, task, candidates)
            if permitted is None:
                continue
            if len(permitted) < len(candidates):
                sparing.append(hook.plugin)
            agreed = [victim for victim in agreed if victim in permitted] if agreed else list(permitted)
            if not permitted:
                break
        if agreed:
            return agreed, sparing
    return [], sparing


def _permitted(hook: Hook, task: Task, candidates: tuple[Task, ...]) -> dict[Task, None] | None:
    answer = hook.ask_for_list(task, candidates)
    if answer is None:
        return None
    for victim in answer:
        if victim not in candidates:
            raise hook.answered(victim, "Return only tasks from `candidates`", task)
    return dict.fromkeys(answer)


def tell(hooks: Sequence[Hook], *arguments: object) -> None:
    for hook in hooks:
        try:
            hook.call(*arguments)
        except Exception as error:
            raise hook.raised(error, *arguments) from error
