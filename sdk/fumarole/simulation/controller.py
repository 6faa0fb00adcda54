"""Stands in for the job controller: jobs arrive, run while they have their minimum of pods, restart and end."""

import math
from collections import Counter
from collections.abc import Iterable
from copy import deepcopy
from typing import NamedTuple

from fumarole.engine.decisions import Decisions, Evict
from fumarole.engine.working_copy import WorkingCopy
from fumarole.findings import Finding, InputError
from fumarole.manifests.claim_controllers import with_claims
from fumarole.model.snapshot import Pod, PodGroup, Status
from fumarole.model.state import Job, Task
from fumarole.simulation.agenda import Agenda
from fumarole.simulation.creation import PodCreator
from fumarole.simulation.endings import Endings, pods_of
from fumarole.simulation.events import EventKind, JobEvent
from fumarole.simulation.kubelets import Kubelets
from fumarole.simulation.progress import Progress
from fumarole.simulation.residents import delete_object
from fumarole.simulation.tenants import Register, Tenant, group_of, pod_names, pod_of
from fumarole.simulation.traces.jobs import TraceJob
from fumarole.simulation.usage import Usage
from fumarole.simulation.waits import Waits
from fumarole.simulation.world import World

MOST_EVICTIONS = 25
"""A pod that is evicted this often, while no job arrives, finishes or saves any work, is in an eviction loop."""
_EVICTION = "eviction"


class JobEnds(NamedTuple):
    job: str


class JobIsWithdrawn(NamedTuple):
    job: str


class Controller:
    """It holds jobs and pods by their keys alone, so that a copy of it can go on with a copy of the cluster."""

    def __init__(self, world: World, cluster: WorkingCopy, agenda: Agenda, usage: Usage) -> None:
        self._world, self._cluster, self._agenda, self._usage = world, cluster, agenda, usage
        self.register, self.waits = Register(), Waits()
        self.kubelets = Kubelets(world, cluster, agenda, usage)
        self.creator = PodCreator(cluster, agenda, self.register, self.waits)
        self.endings = Endings(cluster, agenda, world.snapshot.now)
        for job in world.residents or ():
            self.endings.expect(job)
        self.looping: list[str] = []
        self._evictions: Counter[str] = Counter()
        self._promised: set[str] = set()
        self._serial = max((job.serial for job in cluster.jobs.values()), default=0)

    @property
    def _clock(self) -> float:
        """As the plugins have it."""
        return self._world.snapshot.now + self._agenda.now

    def submit(self, trace: TraceJob) -> None:
        cluster, world, now = self._cluster, self._world, self._agenda.now
        if cluster.group(trace.key):
            raise name_taken(trace.key)
        self._serial += 1
        self.endings.forget(trace.key)  # One of the cluster's own jobs may have had the name, and lost all its pods.
        cluster.put_group(group_of(trace, self._clock, self._serial))
        checkpoint = world.checkpoint if trace.checkpoint is None else trace.checkpoint
        restart_cost = world.restart_cost if trace.restart_cost is None else trace.restart_cost
        self.register.add(trace, now, Progress(trace.duration, checkpoint, restart_cost))
        pods = [self._pod_of(trace, name) for name in pod_names(trace)]
        # Under a quota, as for a Volcano Job: pods that came before its admission would take from the jobs ahead of it.
        if trace.namespace in cluster.quotas.accounts or (trace.cast and trace.cast.pods_delay is not None):
            self._group_of(trace).planned = pods
        else:
            for pod in pods:
                cluster.put_pod(pod)
        if trace.withdrawn is not None:
            self._agenda.at(now + trace.withdrawn, JobIsWithdrawn(trace.key))
        self.waits.begin(trace.key, now, {})
        self._usage.waiting(+1)
        self.note_headway()

    def carry_out(self, decisions: Decisions) -> bool:
        """Act on a cycle's decisions. Returns whether pods started, went or appeared."""
        cluster = self._cluster
        if decisions.binds or decisions.evictions:
            self._start_and_stop(decisions)
        # Room that was promised without an eviction is taken in the next cycle.
        before, self._promised = self._promised, {task.key for task in cluster.promised}
        created = [task for job in cluster.changed.copy() if job.planned for task in self.creator.create_planned(job)]
        return bool(decisions.binds or decisions.evictions or created or self._promised - before)

    def _start_and_stop(self, decisions: Decisions) -> None:
        for made in decisions.binds:
            self.kubelets.start(made.task, made.node.name)
        for job in dict.fromkeys(made.task.job for made in decisions.binds):
            self.endings.review(job)
        for eviction in decisions.evictions:
            self.kubelets.terminate(eviction.task)
        for eviction in decisions.evictions:
            self._count_eviction(eviction)
        self._review([made.task.group for made in decisions.binds] + [made.task.group for made in decisions.evictions])

    def lose(self, tasks: list[Task], why: str) -> None:
        """These pods are gone at once, for their node's sake."""
        for task in tasks:
            if task.status is not Status.RELEASING:
                self._displace(task, why)
            self._replace(task)
        self._review((task.group for task in tasks), why)

    def take_up(self, job: Job) -> None:
        """After the job was built anew."""
        self.creator.create_planned(job)
        if (tenant := self.register.tenants.get(job.key)) and tenant.finish:
            self._run(tenant, job)

    def end_job(self, key: str) -> None:
        tenant = self.register.tenants[key]
        tenant.finish, self.register.records[tenant.row].finished = None, self._agenda.now
        self._remove(tenant)
        self.note_headway()

    def withdraw(self, key: str) -> None:
        if (tenant := self.register.tenants.get(key)) and self.register.records[tenant.row].started is None:
            self._give_up(tenant, "it was deleted while it waited, as in the recording")

    def end_pod(self, key: str) -> None:
        self._replace(self.kubelets.end_grace(key))

    def end_resident(self, key: str) -> None:
        job = self.endings.end(key)
        self.kubelets.delete_job(key, job.loose_pods)
        for kind, claim in job.claims:
            delete_object(kind, claim, self._cluster.objects)
        self.note_headway()

    def note_headway(self) -> None:
        """The evictions so far were no loop."""
        self._evictions.clear()

    def register_until(self, now: float) -> Register:
        """A copy, in which the jobs that have not ended are counted up to that time."""
        register = deepcopy(self.register)
        for tenant in list(register.tenants.values()):
            if tenant.finish is None:
                register.records[tenant.row].waited = self.waits.so_far(tenant.trace.key, now)
            register.close(tenant, now, self._working_pods(tenant))
        return register

    def _group_of(self, trace: TraceJob) -> PodGroup:
        group = self._cluster.group(trace.key)
        assert group
        return group

    def _pod_of(self, trace: TraceJob, name: str) -> Pod:
        pod = pod_of(trace, self._group_of(trace), name, self._clock)
        if pod.key in self._cluster.tasks:
            raise name_taken(pod.key)
        return with_claims(pod, self._cluster.objects)

    def _review(self, keys: Iterable[str | None], why: str = _EVICTION) -> None:
        """A job runs for as long as its minimum of pods does."""
        for key in dict.fromkeys(keys):
            if tenant := self.register.tenants.get(key):
                job = self._cluster.jobs.get(tenant.trace.key)
                if job and job.has_minimum:
                    self._run(tenant, job)
                elif tenant.finish and (job or len(self._running_pods(tenant)) < tenant.trace.min_available):
                    self._stop(tenant, why)

    def _running_pods(self, tenant: Tenant) -> list[Task]:
        return [task for task in pods_of(self._cluster, tenant.trace.key) if task.status is Status.RUNNING]

    def _run(self, tenant: Tenant, job: Job) -> None:
        now, record, speed = self._agenda.now, self.register.records[tenant.row], self._speed_of(job)
        if tenant.finish is None:
            if record.started is not None:
                self._log("started", job.key)
            record.started = now if record.started is None else record.started
            record.waited = self.waits.end(job.key, now)
            self._usage.waiting(-1)
        elif speed == tenant.progress.speed:
            return
        else:
            self._agenda.cancel(tenant.finish)
        tenant.finish = self._agenda.at(tenant.progress.run(now, speed), JobEnds(job.key))

    def _speed_of(self, job: Job) -> float:
        if self._world.speed is None:
            return 1.0
        speed = self._world.speed(job, [task for task in job.tasks if task.status is Status.RUNNING])
        if not 0 < speed < math.inf:
            raise ValueError(f"speed gave {speed!r} for job {job.key}; it must be a number above 0")
        return float(speed)

    def _working_pods(self, tenant: Tenant) -> int:
        """Unless its speed is modelled, pods beyond a job's minimum do nothing for it."""
        return tenant.trace.min_available if self._world.speed is None else tenant.trace.pods

    def _stop(self, tenant: Tenant, why: str) -> None:
        assert tenant.finish
        now, record, progress = self._agenda.now, self.register.records[tenant.row], tenant.progress
        self._agenda.cancel(tenant.finish)
        tenant.finish = None
        record.restarts += 1
        self._log("stopped", record.job, cause=why)
        resumed_from = progress.resumed_from
        self.register.lose(tenant, progress.stop(now))
        if progress.resumed_from > resumed_from:
            self.note_headway()
        self.waits.begin(record.job, now, record.waited, "policy" if why == _EVICTION else None)
        self._usage.waiting(+1)
        for task in self._running_pods(tenant):
            self._cluster.move(task, Status.RELEASING, task.node)
            self.kubelets.terminate(task)

    def _count_eviction(self, eviction: Evict) -> None:
        task = eviction.task
        tenant = self.register.tenants.get(task.group)
        if task.key in self._cluster.tasks:
            self._displace(task, eviction.action)
        if tenant is None:
            return
        record = self.register.records[tenant.row]
        record.evictions += 1
        self._evictions[task.key] += 1
        if self._evictions[task.key] == MOST_EVICTIONS:
            if tenant.finish:
                self._stop(tenant, _EVICTION)
            self.looping.append(record.job)
            self._give_up(tenant, f"given up in an eviction loop, after {task.name} was evicted {MOST_EVICTIONS} times")

    def _give_up(self, tenant: Tenant, reason: str) -> None:
        record = self.register.records[tenant.row]
        record.reason, record.waited = reason, self.waits.end(record.job, self._agenda.now)
        self._usage.waiting(-1)
        self._remove(tenant)

    def _displace(self, task: Task, by: str) -> None:
        """It loses its node. A pod of the trace is created again, and needs no more than an event."""
        if task.group in self.register.tenants:
            self._log("evicted", task.group, pod=task.key, node=task.node_name or "", cause=by)
        else:
            self.kubelets.displace(task, by)

    def _log(self, event: EventKind, job: str | None, **details: str) -> None:
        self.register.setbacks.append(JobEvent(self._agenda.now, event, job, **details))

    def _replace(self, task: Task) -> None:
        """The pod goes. If it is the trace's, or was being moved, a pending one takes its place."""
        self.kubelets.let_go(task)
        if task.key in self._cluster.tasks:
            return
        if task.promised and task.job:
            self.creator.create_planned(task.job)  # A quota keeps it out, so it is tried again when that eases.
        elif tenant := self.register.tenants.get(task.group):
            self.creator.offer(self._pod_of(tenant.trace, task.name))
        elif task.job and not task.job.tasks:
            # Left without pods, it would be admitted again and hold a reservation for ever.
            self._cluster.remove_group(task.job.key)

    def _remove(self, tenant: Tenant) -> None:
        self.register.close(tenant, self._agenda.now, self._working_pods(tenant))
        self.kubelets.delete_job(tenant.trace.key)


def name_taken(key: str) -> InputError:
    return InputError(Finding("bad-trace", f"{key} is both in the trace and in the cluster", "Rename the trace's job"))
