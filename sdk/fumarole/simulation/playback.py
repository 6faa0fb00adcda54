"""The event loop. It jumps from one event to the next, and runs a cycle only where one could decide something."""

from __future__ import annotations

import math
from copy import deepcopy
from typing import Any

from fumarole.engine import images  # noqa: F401  It lets a cluster be copied.
from fumarole.engine.decisions import Decisions
from fumarole.engine.loading.policy import Policy
from fumarole.engine.reasons import Reasons, Why
from fumarole.engine.scheduler import Scheduler
from fumarole.engine.working_copy import WorkingCopy
from fumarole.model.metrics import reads_metrics
from fumarole.model.snapshot import Phase
from fumarole.simulation.agenda import Agenda
from fumarole.simulation.arrivals import Arrivals
from fumarole.simulation.controller import Controller, JobEnds, JobIsWithdrawn
from fumarole.simulation.creation import PodsCome
from fumarole.simulation.endings import ResidentEnds
from fumarole.simulation.kubelets import PodGoes
from fumarole.simulation.node_changes import NodeChange
from fumarole.simulation.reviser import Reviser
from fumarole.simulation.revisions import Revision
from fumarole.simulation.samples import WHAT_SAMPLES_ARE, Sampler
from fumarole.simulation.traces.jobs import TraceJob
from fumarole.simulation.usage import Usage
from fumarole.simulation.world import World
from fumarole.wording import listed

MOST_IDLE_WAKES = 1000
"""Once nothing else is left to happen, plugins may ask for this many cycles in a row that decide nothing."""
MOST_PLUGIN_WARNINGS = 20
_LEAST_STEP = 0.0005
_NO_TURN = Why("the run ended before its turn", "no turn")
_RUNNING = Why("it was running when the run ended", "running")
_Reasons = dict[str | None, Why]


class Playback:
    """All of a run but its scheduler."""

    def __init__(self, world: World) -> None:
        self.world, self.cluster = world, WorkingCopy(world.snapshot)
        self._agenda, self._arrivals = Agenda(), Arrivals(world.trace.jobs)
        self.usage = Usage(self._agenda, self._expect_arrival())
        self.controller = Controller(world, self.cluster, self._agenda, self.usage)
        self.cycles, self.paused_at = 0, -math.inf
        self.warnings: dict[str, None] = {}
        self.plugin_warnings: dict[str, None] = {}
        self._sampler: Sampler | None = None
        self._cycle_at, self._is_due, self._idle_wakes, self._last_cycle_at = 0.0, True, 0, -world.period
        self._phases_seen: set[frozenset[tuple[str, Phase]]] = set()
        self._last_cycle: Decisions | _Reasons = {}
        self._reviser, self._revised = Reviser(self.cluster, self.controller, self.usage), 0
        for change in world.node_changes:
            self._agenda.at(change.time, change)
        for revision in (*world.recorded, *world.revisions):
            self._agenda.at(revision.time, revision)

    def fork(self) -> Playback:
        """It costs by the jobs that are in the cluster, and not by those that were or will be."""
        return deepcopy(self, {id(self.world): self.world})

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_last_cycle": self._reasons()}

    def suit(self, policy: Policy) -> None:
        if self._sampler is None and reads_metrics(policy.kinds):
            self._sampler = Sampler(self.cluster)
            self.warnings[WHAT_SAMPLES_ARE] = None

    @property
    def now(self) -> float:
        return self._agenda.now

    @property
    def jobs_done(self) -> int:
        register = self.controller.register
        return len(register.records) - len(register.tenants)

    @property
    def _has_played_all(self) -> bool:
        """Without a trace, a run lasts for as long as anything happens."""
        return 0 < self.world.trace.count == self.jobs_done

    def advance(self, until: float) -> bool:
        """Let all happen that comes before the next cycle. Returns whether that is due, at `now`, by `until`."""
        agenda = self._agenda
        while not self._has_played_all:
            event_at = agenda.next_time()
            soonest = min(event_at, self._cycle_at)
            if soonest == math.inf:
                break
            if soonest > until:
                agenda.now = self.paused_at = max(agenda.now, until)
                break
            self.paused_at = -math.inf
            if event_at > self._cycle_at:
                agenda.now = self._cycle_at
                return True
            self._happen(agenda.pop())
            self.wake()
        if self._has_played_all and (late := self.world.revisions[self._revised :]):
            self.warnings[f"the run ended with its last job, before {listed(one.option for one in late)}"] = None
        return False

    def is_over(self, until: float) -> bool:
        soonest = min(self._agenda.next_time(), self._cycle_at)
        return self._has_played_all or soonest == math.inf or (soonest > until and self.now >= until)

    def wake(self) -> None:
        """Something has changed, which the scheduler sees at its next tick."""
        self._phases_seen.clear()
        if not self._is_due:
            self._cycle_at, self._idle_wakes, self._is_due = min(self._cycle_at, self._tick(self.now)), 0, True

    def run_cycle(self, scheduler: Scheduler) -> Decisions:
        """The one that `advance` found due."""
        cluster, now, clock = self.cluster, self.now, self.world.snapshot.now + self.now
        if self._sampler:
            self._sampler.sample(clock)
        self.controller.creator.retry_refused()
        changed, waits = cluster.changed, self.controller.waits
        decisions = scheduler.run_cycle(
            cluster, clock, review=lambda cycle: waits.review(cycle, now, scheduler.services)
        )
        self.cycles, self._last_cycle = self.cycles + 1, decisions
        self._last_cycle_at = now
        if len(self.plugin_warnings) <= MOST_PLUGIN_WARNINGS:
            self.plugin_warnings |= decisions.warnings
        moved = self.controller.carry_out(decisions)
        self.usage.count_stranded(cluster, changed | cluster.changed)
        self._is_due = self._could_go_otherwise(decisions, moved=moved)
        if self._is_due:
            self._cycle_at, self._idle_wakes = self._tick(now), 0
        else:
            self._idle_wakes += self._agenda.next_time() == math.inf
            self._cycle_at = self._wake_time(decisions.wake_at)
        return decisions

    def why_unfinished(self) -> _Reasons:
        stranded = self.cluster.stranded.items()
        reasons = self._reasons() | {
            key: Why(f"its queue {job.queue_name} does not exist", "no queue") for key, job in stranded
        }
        return {
            key: _RUNNING if tenant.finish else reasons.get(key, _NO_TURN)
            for key, tenant in self.controller.register.tenants.items()
        }

    def _reasons(self) -> _Reasons:
        """Those that the last cycle gave the jobs that still wait."""
        if not isinstance(decisions := self._last_cycle, Decisions):
            return decisions
        decisions.fill_in()
        reasons = Reasons(self.cluster, decisions)
        active = (job for job in decisions.active if self.cluster.jobs.get(job.key) is job)
        planning = (job for job in self.cluster.jobs.values() if job.planned)
        return {job.key: why for job in (*active, *planning) if (why := reasons.of_job(job))}

    def _tick(self, time: float) -> float:
        """When the scheduler first sees what happens at `time`."""
        period = self.world.period
        if not period:
            return time
        if rhythm := self.world.rhythm:
            return rhythm.next_cycle(max(time, self._last_cycle_at + _LEAST_STEP), period)
        # Rounding keeps a period of 0.1 from drifting past an event at 0.3.
        tick = max(math.ceil(round(time / period, 6)), round(self._last_cycle_at / period) + 1)
        return max(time, round(tick * period, 9))

    def _wake_time(self, wake_at: float | None) -> float:
        if wake_at is None or wake_at == math.inf:
            return math.inf
        if self._idle_wakes > MOST_IDLE_WAKES:
            self.warnings[f"stopped, because {MOST_IDLE_WAKES:,} cycles that a plugin asked for changed nothing"] = None
            return math.inf
        return self._tick(wake_at - self.world.snapshot.now)

    def _could_go_otherwise(self, decisions: Decisions, *, moved: bool) -> bool:
        if moved:
            self._phases_seen.clear()
        if moved or not decisions.phases:
            return moved
        # Phases can go round in circles without any pod moving.
        phases = frozenset((job.key, job.phase) for job in decisions.phases)
        is_new = phases not in self._phases_seen
        self._phases_seen.add(phases)
        return is_new

    def _happen(self, event: object) -> None:
        match event:
            case TraceJob():
                self.controller.submit(event)
                self._expect_arrival()
            case JobEnds(job):
                self.controller.end_job(job)
            case JobIsWithdrawn(job):
                self.controller.withdraw(job)
            case PodsCome(job):
                self.controller.creator.end_delay(job)
            case ResidentEnds(job):
                self.controller.end_resident(job)
            case PodGoes(pod):
                self.controller.end_pod(pod)
            case NodeChange():
                self._reviser.change_nodes(event)
            case Revision():
                self._reviser.revise(event, self.world.snapshot.now + self.now)
                self._revised += bool(event.option)

    def _expect_arrival(self) -> float:
        """Only the next job is ever on the agenda, so the trace is read as the run goes."""
        job = self._arrivals.next()
        if job is None:
            return math.inf
        arrival = job.submit / self.world.compress_arrivals
        self._agenda.at(arrival, job)
        return arrival
