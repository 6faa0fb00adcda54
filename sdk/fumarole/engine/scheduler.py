"""The life of a cycle, and all that lasts from one to the next apart from the cluster."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

from fumarole.engine.act import Act
from fumarole.engine.additions import make_additions
from fumarole.engine.binding import resume
from fumarole.engine.building import Factory
from fumarole.engine.cycle import Cycle
from fumarole.engine.decisions import ActionNotes, Bind, Decisions
from fumarole.engine.hooks import Hook
from fumarole.engine.loading.policy import Entry, Policy, own_action
from fumarole.engine.memory import copied
from fumarole.engine.observers import Observer, ScoreLog
from fumarole.engine.panel import Panel
from fumarole.engine.promises import KeepPromises
from fumarole.engine.services import Services
from fumarole.engine.settling import dismiss_stand_ins, put_back, settle
from fumarole.engine.working_copy import WorkingCopy
from fumarole.logs import DEBUG_LEVEL


class Scheduler:
    """Use it in a `with` block, whose end closes the plugins' services.

    If a plugin fails, a method raises PluginError, and the cluster and memory are as they were before the cycle.
    """

    def __init__(
        self,
        policy: Policy,
        services: Services | None = None,
        *,
        observers: Sequence[Observer] = (),
        caching: bool = True,
        never_calls_out: bool = False,
        terse: bool = False,
    ) -> None:
        """If `terse`, the decisions speak of one job for all that are alike, until the driver has them filled in."""
        policy.refuse_errors()
        self.policy, self.services = policy, services or Services()
        self.memory: dict[str, Any] = {
            entry.settings.name: Hook.of(entry.settings, "memory", entry.blueprint.memory).ask()
            for entry in policy.plugins + policy.actions
            if entry.blueprint.memory
        }
        self._factory = Factory(self.services)
        self._cycles, self._is_terse = 0, terse
        self._panel: Panel | None = None
        """That of the last cycle, if it was closed: a failure can leave cached answers half written."""
        self._caching, self._may_call_out = caching, self.services.may_call_out and not never_calls_out
        verbose = {
            entry.settings.name: entry.log for entry in policy.plugins if entry.settings.log_level >= DEBUG_LEVEL
        }
        self._observers = [*observers, ScoreLog(verbose)] if verbose else list(observers)

    def __enter__(self) -> Self:
        self.services.__enter__()
        return self

    def __exit__(self, *failure: object) -> None:
        self.services.__exit__()

    def run_cycle(
        self,
        cluster: WorkingCopy,
        now: float,
        waiting: Iterable[Bind] = (),
        *,
        review: Callable[[Cycle], None] | None = None,
    ) -> Decisions:
        """`waiting` are the binds of earlier cycles that plugins made wait. `review` sees what the actions left."""
        cycle = self._new_cycle(cluster, now)
        with self._or_put_back(cycle):
            self._open(cycle)
            for made in waiting:
                resume(cycle, made)
            if cluster.promised:
                self._execute(cycle, own_action("kept-room", KeepPromises, self.policy))
            for entry in self.policy.actions:
                self._execute(cycle, entry)
            if review:
                review(cycle)
        return self.close(cycle)

    def open(self, cluster: WorkingCopy, now: float) -> Cycle:
        """Build the plugins. A driver that only asks them something need not close the cycle."""
        cycle = self._new_cycle(cluster, now)
        with self._or_put_back(cycle):
            self._open(cycle)
        return cycle

    def close(self, cycle: Cycle, *, remember: bool = True) -> Decisions:
        with self._or_put_back(cycle):
            dismiss_stand_ins(cycle)
            cycle.tiers.on_session_close()
            cycle.cohorts()  # Plugins have a say in them, and nothing may fail once the decisions take effect.
        settle(cycle)
        if not self._is_terse:
            cycle.decisions.fill_in()
        self._panel = cycle.hand_over_panel()
        if remember:
            self.memory = cycle.memory
        return cycle.decisions

    def _new_cycle(self, cluster: WorkingCopy, now: float) -> Cycle:
        self._cycles += 1
        self.services.set_time(now)
        memory = {name: copied(name, kept) for name, kept in self.memory.items()}
        cycle = Cycle(
            self.policy,
            cluster,
            now,
            memory,
            observers=self._observers,
            caches=self._caching,
            may_call_out=self._may_call_out,
        )
        for observer in self._observers:
            observer.cycle_starts(self._cycles, cycle.decisions)
        return cycle

    def _open(self, cycle: Cycle) -> None:
        make_additions(cycle)
        earlier, self._panel = self._panel if self._caching else None, None
        cycle.take(self._factory.panel(cycle, earlier))

    def _execute(self, cycle: Cycle, entry: Entry) -> None:
        settings = entry.settings
        cycle.notes = ActionNotes(settings.name, settings.does)
        cycle.decisions.notes.append(cycle.notes)
        for observer in self._observers:
            observer.action_starts(settings.name)
        execute = cycle.observed(Hook.of(settings, "execute", self._factory.build(cycle, entry).execute))
        execute.run_action(self._factory.session(cycle, entry), Act(cycle))
        if not self._is_terse or (cycle.notes.hopeless and self.policy.may_evict):
            cycle.decisions.fill_in()

    @contextmanager
    def _or_put_back(self, cycle: Cycle) -> Iterator[None]:
        try:
            yield
        except BaseException:
            put_back(cycle)
            raise
