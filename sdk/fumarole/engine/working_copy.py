"""The working copy of a cluster. It outlives cycles, and every change to it costs only what it touches."""

from __future__ import annotations

import re
from itertools import groupby
from operator import attrgetter
from typing import Any

import attrs

from fumarole.engine.cohorts import Cohorts
from fumarole.engine.footprints import ABSENT, IN_JOB, ON_NODE, UNCOUNTED, JobFootprint, NodeFootprint
from fumarole.engine.ledgers import Ledgers
from fumarole.manifests.admission.quotas import QuotaBook
from fumarole.model.copies import GROUP_FIELDS, NODE_FIELDS, POD_FIELDS, QUEUE_FIELDS
from fumarole.model.kinds import AnyKind
from fumarole.model.node_table import NodeTable
from fumarole.model.pod_spec import PodSpec
from fumarole.model.resources import NOTHING
from fumarole.model.snapshot import Phase, Pod, PodGroup, QueueSpec, Snapshot, StaticNode, Status
from fumarole.model.state import Counts, Job, Node, Queue, Subgroup, Task

_LIKENESS = attrgetter("status", "spec", "role")


@attrs.define(eq=False, repr=False)
class Additions:
    """What it takes to keep plugins' additions to requests and allocatable current."""

    basis: object
    """The hooks that made them."""
    read: dict[AnyKind, int] = attrs.Factory(dict)
    """The kinds that the hooks have read, each with the store's count of changes then."""
    reading_nodes: set[str] = attrs.Factory(set)
    """Those for which they read any."""
    reading_tasks: set[str] = attrs.Factory(set)
    new_nodes: set[str] = attrs.Factory(set)
    new_tasks: set[str] = attrs.Factory(set)


class WorkingCopy:
    """Objects may be put and removed in any order: a pod finds its job and node whenever those turn up."""

    def __init__(self, snapshot: Snapshot | None = None) -> None:
        snapshot = snapshot or Snapshot()
        self.nodes: dict[str, Node] = {}
        self.queues: dict[str, Queue] = {}
        self.jobs: dict[str, Job] = {}
        self.stranded: dict[str, PodGroup] = {}
        """The groups whose queue does not exist."""
        self.tasks: dict[str, Task] = {}
        self.objects = snapshot.objects.copy()
        self.affine: dict[Task, None] = {}
        """The tasks that have a pod affinity or anti-affinity."""
        self.promised: dict[Task, None] = {}
        self.changed: dict[Job, None] = {}
        """The jobs that changed or went since the last cycle began."""
        self.shifted: list[Job] = []
        """The job of every change of a pod in this cycle. A cache remembers how far it has read."""
        self.waiting: dict[Job, None] = {}
        """The jobs that had pending pods or were not admitted when the last cycle began."""
        self.releasing = 0
        self.tallies: dict[object, Any] = {}
        self.cohorts: Cohorts | None = None
        self.additions: Additions | None = None
        self.adds_nothing: object = None
        """The policy and the objects for which no plugin wanted to make additions."""
        self._jobless: dict[str, dict[Task, None]] = {}
        self._nodeless: dict[str, dict[Task, None]] = {}
        self._ledgers = Ledgers()
        self._table: NodeTable | None = None
        self._quotas: QuotaBook | None = None
        for node in snapshot.nodes:
            self.put_node(node)
        for queue in snapshot.queues:
            self.put_queue(queue)
        # Pods come first, so that each job adds up its own in one go.
        for pod in snapshot.pods:
            self.put_pod(pod)
        for group in snapshot.groups:
            self.put_group(group)

    @property
    def table(self) -> NodeTable:
        if self._table is None:
            self._table = NodeTable(self.nodes.values())
        return self._table

    @property
    def quotas(self) -> QuotaBook:
        """For those who stand in for the API server."""
        if self._quotas is None or not self._quotas.is_current:
            self._quotas = QuotaBook(self.objects, self.tasks.values())
        return self._quotas

    def group(self, key: str | None) -> PodGroup | None:
        """A job, or a group that is stranded."""
        return None if key is None else self.jobs.get(key) or self.stranded.get(key)

    def jobless_tasks(self, group: str) -> list[Task]:
        """The pods of a group that is missing or stranded."""
        return list(self._jobless.get(group, ()))

    def start_cycle(self) -> dict[Job, None]:
        """Returns the jobs that changed or went since the last cycle began."""
        self.table.cut_long_log()
        self.shifted.clear()
        changed, self.changed = self.changed, {}
        for job in changed:
            if (job.counts.pending or job.phase is Phase.PENDING) and self.jobs.get(job.key) is job:
                self.waiting[job] = None
            else:
                self.waiting.pop(job, None)
        return changed

    def put_node(self, static: StaticNode) -> None:
        if static.name in self.nodes:
            self.remove_node(static.name)
        node = self.nodes[static.name] = Node(*NODE_FIELDS(static))
        node.static, node.ledger = static, self._ledgers.empty(static.allocatable)
        self._table = None
        if self.additions:
            self.additions.new_nodes.add(node.name)
        for task in self._nodeless.pop(node.name, ()):
            task.node = node
            self._shift_node(task, node, ABSENT, ON_NODE[task.status])

    def remove_node(self, name: str) -> None:
        """Its pods stay, as they do in Kubernetes."""
        node = self.nodes.pop(name)
        self._table = None
        for task in node.tasks:
            self.releasing -= ON_NODE[task.status].releasing
            task.node = None
            self._nodeless.setdefault(name, {})[task] = None

    def put_queue(self, spec: QueueSpec) -> None:
        if spec.name in self.queues:
            self.remove_queue(spec.name)
        self.queues[spec.name] = Queue(*QUEUE_FIELDS(spec))
        for group in [group for group in self.stranded.values() if group.queue_name == spec.name]:
            self.put_group(group)

    def remove_queue(self, name: str) -> None:
        for job in list(self.queues[name].jobs.values()):
            self.remove_group(job.key)
            self.stranded[job.key] = PodGroup(*GROUP_FIELDS(job))
        del self.queues[name]

    def put_group(self, group: PodGroup) -> None:
        key = group.key
        if key in self.jobs or key in self.stranded:
            self.remove_group(key)
        queue = self.queues.get(group.queue_name)
        if queue is None:
            self.stranded[key] = group
            return
        job = self.jobs[key] = queue.jobs[key] = Job(*GROUP_FIELDS(group))
        job.queue = queue
        for role in job.min_task_member:
            job.role_counts[role] = Counts()
        job.minimums.append((None, job.min_member, job.counts))
        if job.min_task_member and job.min_member >= sum(job.min_task_member.values()):
            job.minimums += [(role, least, job.role_counts[role]) for role, least in job.min_task_member.items()]
        self.changed[job] = None
        for _, alike in groupby(self._jobless.pop(key, ()), id if job.subgroup_policies else _LIKENESS):
            self._join(list(alike), job)

    def remove_group(self, key: str) -> None:
        """Its pods stay, without a job."""
        if self.stranded.pop(key, None):
            return
        job = self.jobs.pop(key)
        del job.queue.jobs[key]
        job.queue.allocated = job.queue.allocated.beyond(job.allocated)
        self.changed[job] = None
        for task in job.tasks:
            task.job = task._subgroup = None
            self._jobless.setdefault(key, {})[task] = None

    def put_pod(self, pod: Pod) -> Task:
        if pod.key in self.tasks:
            self.remove_pod(pod.key)
        task = self.tasks[pod.key] = Task(*POD_FIELDS(pod))
        if self._quotas:
            self._quotas.add(task)
        if task.spec.affinity:
            self.affine[task] = None
        if task.promised:
            self.promised[task] = None
        if self.additions:
            self.additions.new_tasks.add(task.key)
        if task.group in self.jobs:
            self._join([task], self.jobs[task.group])
        elif task.group:
            self._jobless.setdefault(task.group, {})[task] = None
        footprint = ON_NODE[task.status]
        if task.node_name and footprint is not ABSENT:
            task.node = self.nodes.get(task.node_name)
            if task.node:
                self._shift_node(task, task.node, ABSENT, footprint)
            else:
                self._nodeless.setdefault(task.node_name, {})[task] = None
        return task

    def remove_pod(self, key: str) -> None:
        task = self.tasks.pop(key)
        if self._quotas:
            self._quotas.remove(task)
        self.affine.pop(task, None)
        self.promised.pop(task, None)
        if task.node:
            self._shift_node(task, task.node, ON_NODE[task.status], ABSENT)
        else:
            _forget(self._nodeless, task.node_name, task)
        if task.job:
            self._shift_job(task, task.job, IN_JOB[task.status], UNCOUNTED)
            task.job.tasks.remove(task)
            if subgroup := task._subgroup:
                subgroup.tasks.remove(task)
                if not subgroup.tasks:
                    del task.job._subgroups[subgroup.name]
        else:
            _forget(self._jobless, task.group, task)

    def move(self, task: Task, status: Status, node: Node | None) -> None:
        """Give a task another status, on `node`. Pending and finished tasks are on none."""
        was, old_node = task.status, task.node
        task.status = status
        if node is not old_node:
            task.node, task.node_name = node, node.name if node else None
            if old_node:
                self._shift_node(task, old_node, ON_NODE[was], ABSENT)
            if node:
                self._shift_node(task, node, ABSENT, ON_NODE[status])
        elif node and ON_NODE[was] is not ON_NODE[status]:
            self._shift_node(task, node, ON_NODE[was], ON_NODE[status])
        if task.job:
            self._shift_job(task, task.job, IN_JOB[was], IN_JOB[status])

    def respecify(self, task: Task, spec: PodSpec) -> None:
        status, node, node_name = task.status, task.node, task.node_name
        self.move(task, Status.FAILED, None)
        task.spec, task.request = spec, spec.request
        self.move(task, status, node)
        task.node_name = node_name

    def promise(self, task: Task, node: Node | None) -> None:
        """Have room on that node kept for the task, or for its replacement. None ends the promise."""
        task.promised = node is not None
        if node:
            task.nominated, self.promised[task] = node.name, None
        else:
            self.promised.pop(task, None)

    def set_phase(self, job: Job, phase: Phase) -> None:
        job.phase = phase
        self.changed[job] = None
        if not (self.cohorts and self.cohorts.rephase(job)):
            self.shifted.append(job)

    def _join(self, alike: list[Task], job: Job) -> None:
        for task in alike:
            task.job = job
        job.tasks += alike
        if job.subgroup_policies:  # Its tasks join one by one.
            task._subgroup = _subgroup_for(task, job)
            task._subgroup.tasks.append(task)
        if job.role_counts and task.role not in job.role_counts:
            job.role_counts[task.role] = Counts()
        self._shift_job(task, job, UNCOUNTED, IN_JOB[task.status], len(alike))

    def _shift_node(self, task: Task, node: Node, was: NodeFootprint, now: NodeFootprint) -> None:
        node.ledger = self._ledgers.after(node.ledger, task.spec, was, now)
        self.releasing += now.releasing - was.releasing
        if now.listed > was.listed:
            node.tasks.append(task)
        elif now.listed < was.listed:
            node.tasks.remove(task)
        if self._table is not None:
            self._table.changes.append(node.row)

    def _shift_job(self, task: Task, job: Job, was: JobFootprint, now: JobFootprint, copies: int = 1) -> None:
        self.changed[job] = None
        self.shifted.append(job)
        if was is now:
            return
        if now.allocated > was.allocated:
            job.allocated = self._ledgers.held_after(job.allocated, task.spec, copies)
            job.queue.allocated += task.request if copies == 1 else self._ledgers.held_after(NOTHING, task.spec, copies)
        elif now.allocated < was.allocated:
            job.allocated = self._ledgers.held_after(job.allocated, task.spec, -1)
            job.queue.allocated = job.queue.allocated.beyond(task.request)
        pending = (now.pending - was.pending) * copies
        counted = (job.counts, job.role_counts[task.role]) if job.role_counts else (job.counts,)
        for counts in (*counted, task._subgroup.counts) if task._subgroup else counted:
            counts.ready += (now.ready - was.ready) * copies
            counts.pipelined += (now.pipelined - was.pipelined) * copies
            counts.pending += pending
            if task.spec.best_effort:
                counts.pending_best_effort += pending


def _subgroup_for(task: Task, job: Job) -> Subgroup:
    """A pod belongs to the first policy that covers it."""
    subgroup = Subgroup(job, "")
    for policy in job.subgroup_policies:
        if values := policy.values_of(task.labels):
            index = int(values[0]) if re.fullmatch(r"[+-]?[0-9]{1,18}", values[0]) else 0
            subgroup = Subgroup(job, "-".join([policy.name, *values]), policy, index)
            break
    return job._subgroups.setdefault(subgroup.name, subgroup)


def _forget(index: dict[str, dict[Task, None]], key: str | None, task: Task) -> None:
    if key is not None and task in index.get(key, ()):
        del index[key][task]
        if not index[key]:
            del index[key]
