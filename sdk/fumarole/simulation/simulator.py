"""A simulation that can be stepped and forked."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from typing import Any, Self, Unpack

import attrs

from fumarole.collector import collecting_seldom
from fumarole.config.sources import Source
from fumarole.engine.loading.policy import Policy
from fumarole.engine.observers import Observer
from fumarole.engine.scheduler import Scheduler
from fumarole.engine.services import Services
from fumarole.model.named import Named
from fumarole.model.nodes import Nodes
from fumarole.model.state import Job, Queue
from fumarole.model.units import format_duration
from fumarole.offline.scenario import Sources, load_policy
from fumarole.simulation.experiment import Trial, load_experiment
from fumarole.simulation.figures import simulation_of
from fumarole.simulation.options import SimulationOptions
from fumarole.simulation.playback import Playback
from fumarole.simulation.result import Simulation
from fumarole.simulation.ties import with_recorded_ties
from fumarole.simulation.values import from_numpy, seconds


class Simulator:
    """Takes what `simulate` takes. Between calls it stands just before a cycle, with all events up to `now` done.

    Plugins' services stay open until the run ends, or `close` is called, as it is at the end of a `with` block.
    """

    def __init__(
        self,
        manifests: Sources = (),
        config: Source | None = None,
        *,
        seed: int | None = None,
        **options: Unpack[SimulationOptions],
    ) -> None:
        experiment = load_experiment(manifests, [config], {}, [] if seed is None else [from_numpy(seed)], **options)
        self._start(attrs.evolve(experiment.trials[0], warnings=experiment.warnings))

    @classmethod
    def _of(
        cls,
        trial: Trial,
        playback: Playback | None = None,
        memory: dict[str, Any] | None = None,
        policy: Policy | None = None,
        services: Services | None = None,
        observers: Sequence[Observer] = (),
    ) -> Self:
        simulator = cls.__new__(cls)
        simulator._start(trial, playback, policy, services, observers)
        for name, kept in (memory or {}).items():
            if type(simulator.memory.get(name)) is type(kept):
                simulator.memory[name] = kept
        return simulator

    def _start(
        self,
        trial: Trial,
        playback: Playback | None = None,
        policy: Policy | None = None,
        services: Services | None = None,
        observers: Sequence[Observer] = (),
    ) -> None:
        self._trial, self._playback = trial, playback or Playback(trial.world)
        self._services = services or Services(allow_calls=trial.allow_calls)
        self._policy = policy or trial.policy()
        tied = with_recorded_ties(self._policy, trial.world.trace.nodes)
        self._scheduler = Scheduler(tied, self._services, observers=observers, terse=True)
        self._playback.suit(self._scheduler.policy)
        self._exits: ExitStack | None = None
        self._seconds, self._is_interrupted = 0.0, False
        self._is_due = self._playback.advance(self.now) if playback else self._playback.advance(trial.world.until)

    @property
    def now(self) -> float:
        """Seconds on the trace's clock."""
        return self._playback.now

    @property
    def clock(self) -> float:
        """The same moment as `session.now` has it."""
        return self._trial.world.snapshot.now + self.now

    @property
    def done(self) -> bool:
        """Whether all jobs have ended, nothing more can happen, or the option `until` is reached."""
        return not self._is_due and self._playback.is_over(self._trial.world.until)

    @property
    def jobs(self) -> Named[Job]:
        """Those in the cluster, as plugins see them. Like `nodes` and `queues`, they must not be written to."""
        return Named(self._playback.cluster.jobs)

    @property
    def nodes(self) -> Nodes:
        """Ask again once a node has come, gone or been edited."""
        table = self._playback.cluster.table
        return Nodes(table, table.all_rows)

    @property
    def queues(self) -> Named[Queue]:
        return Named(self._playback.cluster.queues)

    @property
    def memory(self) -> dict[str, Any]:
        """Each plugin's and action's, by name. What is written to it, the next cycle sees. Each cycle replaces it."""
        return self._scheduler.memory

    def step(self) -> bool:
        """Run the next cycle, and go on to just before the one after it. Returns whether there is another."""
        until = self._trial.world.until
        with self._playing():
            if self._is_due or self._playback.advance(until):
                self._playback.run_cycle(self._scheduler)
            self._is_due = self._playback.advance(until)
        return self._is_due

    def run(self, until: str | float | None = None) -> Simulation:
        """Go on to the end, or through all that happens up to that time, and return the `result`."""
        return self._run(self._trial.world.until if until is None else seconds("until", until))

    def result(self) -> Simulation:
        """The figures so far."""
        warnings = [f"interrupted at {format_duration(self.now)}; the figures cover the run so far"]
        result = simulation_of(self._playback, self._seconds, interrupted=self._is_interrupted)
        every_warning = [*self._trial.warnings, *result.warnings, *(warnings if self._is_interrupted else ())]
        return attrs.evolve(result, warnings=every_warning)

    def fork(self, config: Source | None = None) -> Simulator:
        """A copy that goes its own way from here, under another configuration if one is given.

        Plugins' memory is copied, and their services are shared. A pickled simulator has services of its own.
        """
        trial, playback, memory = self._trial, self._playback.fork(), deepcopy(self.memory)
        if config is None:
            return self._of(trial, playback, memory, self._policy, self._services)
        policy = load_policy(config, (), plugins=trial.plugins)
        variant = attrs.evolve(trial.variant, config=policy.config)
        playback.wake()
        return self._of(attrs.evolve(trial, variant=variant), playback, memory, policy)

    def close(self) -> None:
        exits, self._exits = self._exits, None
        if exits:
            exits.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[object, ...]:
        return self._of, (self._trial, self._playback, self.memory)

    def __deepcopy__(self, memo: object) -> Simulator:
        return self.fork()

    def __repr__(self) -> str:
        done, total = self._playback.jobs_done, self._trial.world.trace.count
        return f"<Simulator at {format_duration(self.now)}: {done:,} of {total:,} jobs ended>"

    def _interrupt(self) -> None:
        """End the run after the current cycle. Safe in a signal handler."""
        self._is_interrupted = True

    def _run(self, until: float, after_cycle: Callable[[Playback], object] | None = None) -> Simulation:
        playback, until = self._playback, min(until, self._trial.world.until)
        with collecting_seldom():
            with self._playing():
                while not self._is_interrupted and playback.advance(until):
                    playback.run_cycle(self._scheduler)
                    if after_cycle:
                        after_cycle(playback)
                self._is_due = False
            return self.result()

    @contextmanager
    def _playing(self) -> Iterator[None]:
        if self._exits is None:
            self._exits = ExitStack()
            self._exits.enter_context(self._scheduler)
        started, has_failed = time.perf_counter(), True
        try:
            yield
            has_failed = False
        finally:
            self._seconds += time.perf_counter() - started
            if has_failed or self._is_interrupted or self.done:
                self.close()
