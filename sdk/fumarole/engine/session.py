"""What plugins and actions see of a cycle."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import UTC, tzinfo
from typing import Any, TypeVar, overload

from fumarole.engine.cycle import Cycle
from fumarole.engine.decisions import Condition
from fumarole.engine.tallies import Key, KeyedTally, QueueTally, Tally
from fumarole.markers import Does
from fumarole.model.kinds import AnyKind, Kind, Manifest
from fumarole.model.named import Named
from fumarole.model.nodes import Domain, Nodes
from fumarole.model.resources import NOTHING, Resources
from fumarole.model.state import Job, Queue, Subgroup, Task
from fumarole.model.store import Objects

_Object = TypeVar("_Object")


class Session:
    """A read-only view of the cluster during one cycle, and a few outputs."""

    now: float
    """Seconds since the epoch. It is fixed within a cycle."""
    nodes: Nodes
    jobs: Named[Job]
    """By `namespace/name`."""
    queues: Named[Queue]
    total: Resources
    """What all nodes have, cordoned and tainted ones too."""

    def __init__(self, cycle: Cycle, objects: Objects) -> None:
        cluster, table = cycle.cluster, cycle.cluster.table
        self._cycle, self._objects, self.now = cycle, objects, cycle.now
        self.nodes, self.total = Nodes(table, table.all_rows), table.total
        self.jobs, self.queues = Named(cluster.jobs), Named(cluster.queues)

    @property
    def may_call_out(self) -> bool:
        """Whether a plugin, or its service, may ask an outside server. Offline that takes `--allow-calls`.

        Always true under `run` and `extender`, and never under `check`.
        """
        return self._cycle.may_call_out

    @property
    def active_jobs(self) -> list[Job]:
        """The jobs that wait, or have changed since the last cycle began: in a busy cluster, far fewer than `jobs`."""
        return self._cycle.active_jobs()

    @property
    def distinct_jobs(self) -> list[Job]:
        """`active_jobs` with one job for all that no `job_likeness` tells apart. Not for the constructor.

        In `on_session_close`, a condition that is set on one of them is set on all that it stands for.
        """
        return self._cycle.distinct_jobs()

    @property
    def tasks_with_affinity(self) -> Collection[Task]:
        """The pods that have a pod affinity or anti-affinity, of any scheduler."""
        return self._cycle.cluster.affine.keys()

    @property
    def action(self) -> Does:
        """What the action that is running does. Not for the constructor."""
        return self._cycle.notes.does

    def chosen_domains(self, subject: Job | Subgroup) -> list[Domain]:
        """Those that it has been placed in during this cycle, in open statements too."""
        found, steps = list(self._cycle.chosen.get(subject, {}).values()), self._cycle.steps
        while steps:
            found += [domain for whose, domain in steps.chosen if whose == subject]
            steps = steps.outer
        return found

    @property
    def time_zone(self) -> tzinfo:
        """The one that the variable TZ names, else UTC, as in a container."""
        from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

        try:
            return ZoneInfo(os.environ.get("TZ", "").removeprefix(":"))
        except (ZoneInfoNotFoundError, ValueError, OSError):
            return UTC

    @overload
    def objects(self, kind: Kind[_Object]) -> Named[_Object]: ...
    @overload
    def objects(self, kind: str) -> Sequence[Manifest]: ...

    def objects(self, kind: AnyKind | str) -> Named[Any] | Sequence[Manifest]:
        """The objects of a kind in the class's `kinds`: by key for a `Kind`, a list of manifests for a name."""
        return self._objects(kind)

    def tally(self, measure: Callable[[Job], Iterable[tuple[Key, float]]]) -> dict[Key, float]:
        """The sums, by key, of the `(key, amount)` pairs that `measure` gives for all jobs as they stand now.

        `measure` must read only the job and its tasks, and give whole numbers, such as raw amounts, so that the sums
        stay exact. If it is the same in every cycle, as a function or a method of `args` is, it is asked only about
        the jobs that have changed. A key whose sum is 0 is left out.
        """
        return dict(self._current(KeyedTally, measure).sums)

    def sum_by_queue(self, measure: Callable[[Job], Resources | None]) -> dict[str, Resources]:
        """`tally` for resources: under each queue's name, the sum of `measure(job)` over its jobs."""
        sums: dict[str, Resources] = self._current(QueueTally, measure).sums()
        return dict.fromkeys(self._cycle.cluster.queues, NOTHING) | sums

    def _current(self, kind: Callable[[Any], Tally[Any]], measure: Callable[[Job], Any]) -> Any:
        """A tally that is not asked for in a cycle is forgotten."""
        cycle, cluster = self._cycle, self._cycle.cluster
        if tally := cluster.tallies.get(measure):
            tally.update(cluster.changed, cluster.jobs)
        elif tally := cycle.earlier_tallies.get(measure):
            tally.update(cycle.changed | cluster.changed, cluster.jobs)
        else:
            tally = kind(measure)
            tally.update(cluster.jobs.values(), cluster.jobs)
        cluster.tallies[measure] = tally
        return tally

    def eviction_order(self, victims: Iterable[Task], claimant_queue: Queue) -> list[Task]:
        """The victims in the order in which they would be evicted for a pod of that queue. Not for the constructor."""
        return list(self._cycle.orders.victims(victims, claimant_queue))

    def wake_at(self, time: float) -> None:
        """Say that an answer will change at `time` even if the cluster does not, so that a simulation runs a cycle."""
        decisions = self._cycle.decisions
        if time > self.now and (decisions.wake_at is None or time < decisions.wake_at):
            decisions.wake_at = time

    def state_changed(self) -> None:
        """Say that a vote or check has changed the plugin, so that a job which was refused before might not be now.

        Only a plugin with `job_likeness` needs to.
        """
        self._cycle.progress += 1

    def report(self, queue: Queue, **amounts: Resources) -> None:
        """Publish figures about a queue. `explain` shows them all, and four names have a meaning.

        `deserved` is its share, which results show. `cap` is the most that it can ever have, to which `check` holds its
        jobs. `subtree` is what it holds together with the queues below it. `devices` is what it holds beyond its
        pods' requests, which `run` adds to the Queue's `status.allocated`.
        """
        for name, amount in amounts.items():
            if not isinstance(amount, Resources):
                raise TypeError(f'{name} must be Resources, such as Resources({{"cpu": 4}})')
        reports = self._cycle.decisions.reports
        reports[queue.name] = reports[queue.name] | amounts if queue.name in reports else amounts

    def set_condition(self, job: Job, type: str, reason: str, message: str = "") -> None:
        """Set a condition on the job's PodGroup. `Unschedulable` makes a job with running pods `Unknown`."""
        self._cycle.decisions.conditions.setdefault(job, {})[type] = Condition(type, reason, message)

    def warn(self, message: str) -> None:
        """Tell the user about a fault in the input. The same message is shown once."""
        self._cycle.decisions.warnings[message] = None
