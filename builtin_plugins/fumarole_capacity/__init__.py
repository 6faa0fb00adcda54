import math
from collections.abc import Hashable, Iterator, Sequence
from functools import cmp_to_key
from itertools import chain
from typing import Any

import attrs

from fumarole import (
    PERMIT,
    Clock,
    Config,
    Finding,
    Job,
    Permit,
    Queue,
    Reason,
    Resources,
    Session,
    Settings,
    Task,
    active_if,
    argument,
    cached,
    hookimpl,
)
from fumarole_capacity import lending, lint, tree
from fumarole_capacity.devices import DeviceQuotas, limits_of
from fumarole_shared.queue_accounts import footing, not_open, over_cap
from fumarole_shared.resource_claims import RESOURCE_CLAIMS

_flat = active_if(lambda self: not self.hierarchical)
_tree = active_if(lambda self: self.hierarchical and not self.fault)
_with_devices = active_if(lambda self: self.devices)


@attrs.frozen
class Arguments:
    levels: int = argument(
        "ancestorReclaimLevel",
        default=0,
        validator=attrs.validators.ge(0),
        doc="How many levels of ancestors have a say in reclaim; the parent is level 1",
    )
    devices: bool = argument(
        "capacity.DynamicResourceAllocationEnable", default=True, doc="Hold queues to their deviceclass/ keys"
    )
    consumable_devices: bool = argument(
        "capacity.DRAConsumableCapacityEnable", default=False, doc="Accepted, but consumable capacity is not modelled"
    )


class Run:
    """A service, since only a service is given the clock."""

    def __init__(self, clock: Clock) -> None:
        self.is_live = clock.is_real


class Capacity:
    """Lets a queue borrow beyond what it deserves, up to its cap, and lets the lender take that back."""

    heeds = tuple(f"Queue.spec.{key}" for key in ("deserved", "capability", "guarantee", "parent"))
    kinds = (RESOURCE_CLAIMS,)

    def __init__(self, args: Arguments, session: Session, settings: Settings, service: Run) -> None:
        self._levels, self._session = args.levels, session
        self.hierarchical = settings["enableHierarchy"]
        self.fault = _fault(session, is_live=service.is_live) if self.hierarchical else None
        branches_of = tree.hierarchical if self.hierarchical else tree.flat
        self._branches = {} if self.fault else branches_of(session)
        self.devices: DeviceQuotas | None = None
        if args.devices and len(session.objects(RESOURCE_CLAIMS)) and any(map(limits_of, self._branches)):
            lines = {queue: [one.queue for one in (leaf, *leaf.above)] for queue, leaf in self._branches.items()}
            self.devices = DeviceQuotas(session, lines)
        self._report()

    @hookimpl
    def job_likeness(self, job: Job) -> Job | None:
        """Device quotas count the claims of pods that are yet to be created."""
        return job if any(pod.devices for pod in job.planned) else None

    @staticmethod
    @hookimpl
    def check_config(args: Arguments, settings: Settings) -> Iterator[Finding]:
        if args.consumable_devices:
            message = "consumable capacity is not modelled, so its quotas limit nothing"
            yield settings.finding("not-modelled", message, key="capacity.DRAConsumableCapacityEnable")

    @hookimpl
    def lint(self, settings: Settings, config: Config) -> Iterator[Finding]:
        session = self._session
        if self._levels:
            yield from lint.idle_levels(settings, config)
        yield from (lint.in_the_tree if self.hierarchical else lint.in_flat_queues)(session, settings)
        yield from lint.without_deserved(session, settings)
        yield from lint.in_device_quotas(session, settings)

    @hookimpl(specname="queue_order_fn")
    @active_if(lambda self: not self.fault)
    @cached(reads="own")
    def higher_priority_first(self, queue: Queue) -> int:
        return -queue.priority

    @hookimpl(specname="queue_order_fn")
    @_flat
    @cached(reads="own")
    def lower_share_first(self, queue: Queue) -> float:
        return self._branches[queue].share

    @hookimpl(specname="queue_order_fn")
    @_flat
    @cached(reads="own")
    def deserving_first(self, queue: Queue) -> bool:
        return not self._branches[queue].has_deserved

    @hookimpl(specname="queue_order_fn")
    @_tree
    def lower_subtree_first(self, queue: Queue) -> Any:
        return _by_subtree(self._branches[queue])

    @hookimpl
    @_tree
    def victim_queue_order_fn(self, queue: Queue, claimant_queue: Queue) -> int:
        return -self._branches[queue].shared_depth(self._branches[claimant_queue])

    @hookimpl
    def job_enqueueable(self, job: Job) -> Permit | str:
        if refusal := self._closed(job.queue):
            return refusal
        leaf, minimum, is_share = self._branches[job.queue], job.min_resources or Resources(), not self.hierarchical
        for branch in (leaf, *leaf.above):
            if refusal := branch.account.refusal(branch.queue, minimum, branch.held, branch.cap, is_share=is_share):
                return refusal
        if self.devices:
            if refusal := self.devices.refusal_of_job(job):
                return refusal
            self.devices.admit(job)
        # As in Volcano, the room stays reserved even if a later plugin rejects the job.
        for branch in (leaf, *leaf.above):
            branch.account.admit(job)
        self._session.state_changed()
        return PERMIT

    @hookimpl
    def allocatable(self, queue: Queue, task: Task) -> str | None:
        if refusal := self._closed(queue):
            return refusal
        leaf, is_share = self._branches[queue], not self.hierarchical
        for branch in (leaf, *leaf.above):
            if refusal := over_cap(branch.queue, branch.held, task.request, branch.cap, is_share=is_share):
                return refusal
        return self.devices.refusal_of_task(queue, task) if self.devices and task.devices else None

    @hookimpl
    def preemptive(self, queue: Queue, tasks: Sequence[Task]) -> str | None:
        if refusal := self._closed(queue):
            return refusal
        leaf, request = self._branches[queue], Resources.sum(task.request for task in tasks)
        refusal = over_cap(queue, leaf.held, request, leaf.cap, is_share=not self.hierarchical)
        return refusal or lending.undeserved(leaf, request, self._levels)

    def _footing(self, queue: Queue) -> Hashable:
        """In a tree, other queues have a say: as ancestors, and near a mark through the order of the victims."""
        if self.fault or (self.hierarchical and self._levels):
            return None
        found = footing(queue, self._session.nodes, self._branches[queue].deserved, queue.guarantee)
        return None if self.hierarchical and any(map(math.isfinite, found.values())) else tuple(found.items())

    @hookimpl
    @cached(by=lambda task: (task.job and task.job.queue, task.request), reads="own", by_queue=_footing)
    def reclaimable(self, shape: tuple[Queue, Resources], candidates: Sequence[Task]) -> list[Task]:
        if self.fault:
            return []
        queue, request = shape
        in_order = ((victim, self._leaf_of(victim)) for victim in self._session.eviction_order(candidates, queue))
        return list(lending.borrowers(request, self._branches[queue], in_order, self._levels))

    @hookimpl
    @cached
    def gang_victims(self, job: Job, candidates: Sequence[Task]) -> Sequence[Task]:
        lent = [one for one in candidates if not (one.job and one.job.queue is job.queue)]
        taken = () if self.fault else lending.beyond_deserved((one, self._leaf_of(one)) for one in lent)
        spared = set(lent).difference(taken)
        return [one for one in candidates if one not in spared]

    @hookimpl
    @_tree
    def on_allocate(self, task: Task) -> None:
        if task.job:
            self._branches[task.job.queue].pass_up()

    @hookimpl
    @_tree
    def on_deallocate(self, task: Task) -> None:
        self.on_allocate(task)

    @hookimpl(specname="on_allocate")
    @_with_devices
    def take_devices(self, task: Task) -> None:
        if self.devices and task.devices and task.job:
            self.devices.shift(task, +1)

    @hookimpl(specname="on_deallocate")
    @_with_devices
    def return_devices(self, task: Task) -> None:
        if self.devices and task.devices and task.job:
            self.devices.shift(task, -1)

    @hookimpl
    def on_session_close(self) -> None:
        self._report()

    def _closed(self, queue: Queue) -> str | None:
        return self.fault or not_open(queue) or self._branches[queue].not_a_leaf()

    def _leaf_of(self, task: Task) -> tree.Branch:
        assert task.job
        return self._branches[task.job.queue]

    def _report(self) -> None:
        for queue, branch in self._branches.items():
            if self.devices and (devices := self.devices.held_by(queue)):
                self._session.report(queue, devices=devices)
            if self.hierarchical:
                self._session.report(queue, subtree=branch.held)
            elif not (queue.jobs or branch.has_deserved):
                continue
            # Where a queue deserves some resources, reclaim takes no notice of the others.
            borrowed = branch.held.beyond(branch.deserved)
            counted = [name for name in borrowed.present() if name in branch.deserved or not branch.has_deserved]
            self._session.report(
                queue,
                deserved=branch.deserved,
                cap=Resources.from_raw({name: most for name, most in branch.cap.raw.items() if most < math.inf}),
                borrowed=Resources.from_raw({name: borrowed.raw[name] for name in counted}),
            )


def _fault(session: Session, *, is_live: bool) -> Reason | None:
    """In Volcano one job in a parent queue stops all. That is worth predicting, but not doing to a real cluster."""
    fault = next(chain(tree.faults(session), () if is_live else tree.misplaced_jobs(session)), None)
    if fault is None:
        return None
    return Reason(f"the queue tree is unusable: {fault.message}", code="broken-queue-tree", cause="policy")


@cmp_to_key
def _by_subtree(first: tree.Branch, second: tree.Branch) -> int:
    """Two leaves are compared through the subtrees in which their lines part. Leaves go before parents."""
    if bool(first.children) != bool(second.children):
        return 1 if first.children else -1
    if not first.children and first.above is not second.above:
        depth = first.shared_depth(second)
        first, second = first.at_depth(depth), second.at_depth(depth)
    ours, theirs = first.standing, second.standing
    return (ours > theirs) - (ours < theirs)
