"""What the quota plugins count for a queue, and the tests that they make with it."""

import math
from collections.abc import Iterable
from functools import lru_cache
from itertools import groupby
from operator import attrgetter

import attrs

from fumarole import Job, Nodes, Phase, Queue, Reason, Resources, Session, Status

NOTHING = Resources()
ATTACHABLE = "attachable-volumes-csi-"
"""Before the name of a CSI driver, the resource that each of its volumes takes."""
_ROUNDING = 1 + 1e-9
_BOUNDS = attrgetter("guarantee", "capability")
_SPEC = attrgetter("spec")
_ADMITTED = (Phase.INQUEUE, Phase.RUNNING)
_QUEUE_GATE = ("scheduling.volcano.sh/queue-allocation-gate",)


def without_gated(amount: Resources, job: Job) -> Resources:
    """Pods that wait for someone to lift a gate reserve nothing."""
    for task in job.tasks:
        if task.spec.gates and task.spec.gates != _QUEUE_GATE:
            amount = amount.beyond(task.request)
    return amount


def requested_by(job: Job) -> Resources:
    """What it holds, and what its pending pods ask for."""
    total = job.allocated
    for spec, alike in groupby(job.pending_tasks, _SPEC) if job.counts.pending else ():
        total += spec.request if (pods := len([*alike])) == 1 else spec.request * pods
    return total


_beyond = lru_cache(maxsize=1024)(Resources.beyond)  # Alike jobs share their sums.


def still_reserved(job: Job) -> Resources | None:
    """The part of an admitted job's minimum that it does not hold yet."""
    if job.min_resources is None or job.phase not in _ADMITTED:
        return None
    missing = _beyond(job.min_resources, job.allocated)
    if not missing:
        return None
    holding = job.counts.ready - sum(task.status is Status.SUCCEEDED for task in job.tasks)
    return without_gated(missing, job) if job.phase is Phase.INQUEUE or holding >= job.min_member else None


def _elastic(job: Job) -> Resources | None:
    if not job.counts.ready:
        return None
    return (job.allocated if job.min_resources is None else _beyond(job.allocated, job.min_resources)) or None


@attrs.define(eq=False, repr=False)
class Account:
    """A queue's standing at enqueue."""

    inqueue: Resources
    """Reserved for admitted jobs."""
    elastic: Resources
    """Held by jobs beyond their minimum, and so not counted against newcomers."""

    def refusal(
        self, queue: Queue, minimum: Resources, allocated: Resources, cap: Resources, *, is_share: bool
    ) -> str | None:
        """Why a job that needs `minimum` would take the queue over its cap."""
        held, inqueue, elastic, most = allocated.raw, self.inqueue.raw, self.elastic.raw, cap.raw
        for resource, amount in minimum.raw.items():
            terms = held.get(resource, 0.0), inqueue.get(resource, 0.0), elastic.get(resource, 0.0)
            if amount + terms[0] + terms[1] - terms[2] > most[resource] and amount > 0 and resource != "pods":
                text = _minimum_over_cap(queue.name, resource, amount, most[resource], terms)
                is_share = is_share and _is_below_capability(queue, resource, cap)
                return over_quota(text, queue, (resource,), code="minimum-over-cap", is_share=is_share)
        return None

    def admit(self, job: Job) -> None:
        self.inqueue += without_gated(NOTHING if job.min_resources is None else job.min_resources, job)


@lru_cache(maxsize=4096)  # A backlog is refused in the same words, cycle after cycle.
def _minimum_over_cap(queue: str, resource: str, minimum: float, cap: float, terms: tuple[float, ...]) -> str:
    named = zip("++-", terms, ("held", "admitted", "elastic"), strict=True)
    others = "".join(f" {sign} {shown(resource, amount)} {what}" for sign, amount, what in named if amount)
    return (
        f"{resource} {shown(resource, minimum)} needed{others} is more than "
        f"the {shown(resource, cap)} that queue {queue} can have"
    )


@lru_cache(maxsize=4096)
def shown(resource: str, raw: float) -> str:
    return Resources.from_raw({resource: raw}).show(resource)


class Accounts(dict[str, Account]):
    """By queue, as they stood when the cycle began. Each is opened when it is first needed."""

    def __init__(self, session: Session) -> None:
        self._inqueue, self._elastic = session.sum_by_queue(still_reserved), session.sum_by_queue(_elastic)

    def __missing__(self, queue: str) -> Account:
        return self.setdefault(queue, Account(self._inqueue[queue], self._elastic[queue]))


def limits(capability: Resources) -> Resources:
    """The dimensions that a capability limits: 0 forbids a resource, except for cpu and memory, where it means none."""
    return Resources.from_raw({n: most for n, most in capability.raw.items() if most > 0 or n not in ("cpu", "memory")})


def cap_of(queue: Queue, whole: Resources, guaranteed: Resources) -> Resources:
    """The most that a queue can have of `whole`, of which `guaranteed` is promised to it and its siblings."""
    return _cap(queue.guarantee, queue.capability, whole, guaranteed)


def caps_of(session: Session) -> dict[Queue, Resources]:
    """`cap_of` for queues that are all siblings."""
    queues = list(session.queues)
    return dict(zip(queues, _caps(session.total, *map(_BOUNDS, queues)), strict=True))


@lru_cache(maxsize=8)
def _caps(whole: Resources, *bounds: tuple[Resources, Resources]) -> list[Resources]:
    guaranteed = Resources.sum(guarantee for guarantee, _ in bounds)
    return [_cap(guarantee, capability, whole, guaranteed) for guarantee, capability in bounds]


@lru_cache(maxsize=4096)
def _cap(guarantee: Resources, capability: Resources, whole: Resources, guaranteed: Resources) -> Resources:
    spare = Resources.from_raw({name: max(0.0, amount - guaranteed.raw[name]) for name, amount in whole.raw.items()})
    return (spare + guarantee).at_most(limits(capability))


def total_guarantee(queues: Iterable[Queue]) -> Resources:
    return Resources.sum(queue.guarantee for queue in queues)


def footing(queue: Queue, nodes: Nodes, *marks: Resources) -> dict[tuple[str, int], float]:
    """What a queue holds, as far as it can matter to whether the loss of one node's pods takes it below these marks.

    An amount that is above or below its mark either way is infinite, so most evictions change nothing here.
    """
    found, used = {}, nodes.used.raw
    for name, held in queue.allocated.raw.items():
        least = held - used[name].max(initial=0) * _ROUNDING
        for at, mark in enumerate(marks):
            if least > mark.raw[name] + 1:
                found[name, at] = math.inf
            elif held < mark.raw[name] - 1:
                found[name, at] = -math.inf
            else:
                found[name, at] = held
    return found


def over_limit(allocated: Resources, request: Resources, limit: Resources) -> str | None:
    """The first requested resource, `pods` aside, of which the two together pass `limit`. There is no tolerance."""
    held, most = allocated.raw, limit.raw
    for name, amount in request.raw.items():
        if held.get(name, 0.0) + amount > most[name] and amount > 0 and name != "pods":
            return name
    return None


def over_share(queue: Queue, request: Resources, deserved: Resources) -> str | None:
    """Why `request` does not fit in what the queue deserves."""
    if name := over_limit(queue.allocated, request, deserved):
        amounts = request.raw[name], queue.allocated.raw[name], deserved.raw[name]
        text = _too_much(name, *amounts, f"queue {queue.name} deserves")
        return over_quota(text, queue, (name,), code="over-share", is_share=_is_below_capability(queue, name, deserved))
    return None


def over_cap(queue: Queue, held: Resources, request: Resources, cap: Resources, *, is_share: bool) -> str | None:
    """Why `request` does not fit under the queue's cap."""
    if name := over_limit(held, request, cap):
        text = _too_much(name, request.raw[name], held.raw[name], cap.raw[name], f"queue {queue.name} can have")
        is_share = is_share and _is_below_capability(queue, name, cap)
        return over_quota(text, queue, (name,), code="over-cap", is_share=is_share)
    return None


@lru_cache(maxsize=4096)
def _too_much(name: str, request: float, held: float, limit: float, whose: str) -> str:
    text = (
        f"{name} {shown(name, request)} asked + {shown(name, held)} held "
        f"is more than the {shown(name, limit)} that {whose}"
    )
    if name.startswith(ATTACHABLE) and not limit:
        text += f", as when a volume claim needs the driver {name.removeprefix(ATTACHABLE)} and no CSINode lists it"
    return text


def _is_below_capability(queue: Queue, resource: str, limit: Resources) -> bool:
    return queue.capability.raw.get(resource) != limit.raw[resource]


def not_open(queue: Queue) -> str | None:
    if queue.state == "Open":
        return None
    return Reason(f"queue {queue.name} is {queue.state}", code="queue-not-open", cause="quota")


def over_quota(text: str, queue: Queue, resources: Iterable[str], *, code: str, is_share: bool = False) -> Reason:
    return Reason(text, code=code, cause="quota", resources=resources, holders=(queue,), is_share=is_share)
