"""The jobs that are played: read from `--trace`, or made up by `--generate`."""

from collections.abc import Sequence

import attrs

from fumarole.documents import Located
from fumarole.documents.tables.source import TraceText
from fumarole.findings import Finding, bad_option
from fumarole.model.snapshot import Snapshot
from fumarole.simulation.node_changes import node_additions
from fumarole.simulation.options import SimulationOptions
from fumarole.simulation.replay import Replay
from fumarole.simulation.traces.generator import Recipe, generate
from fumarole.simulation.traces.jobs import Trace
from fumarole.simulation.traces.reading import open_trace, read_trace
from fumarole.simulation.traces.recording import is_recording
from fumarole.simulation.values import several


class JobSource:
    """It is opened before the cluster is read, which a recording may bring, and gives its jobs afterwards."""

    def __init__(self, options: SimulationOptions, seeds: Sequence[int], documents: Sequence[Located]) -> None:
        self._options, self._seeds = options, seeds
        self._text = text = None if (source := options.get("trace")) is None else open_trace(source)
        self.replay = Replay(text, documents) if text and is_recording(text) else None
        self.findings: list[Finding] = []

    def traces(self, clusters: Sequence[Snapshot]) -> dict[int | None, Trace]:
        """By seed. Jobs are made up to suit the first side's cluster, and read with the nodes of all."""
        text, recipe = self._text, self._options.get("generate")
        if text is None and recipe is not None:
            if self._options.get("columns"):
                raise bad_option("--column is for --trace")
            return {seed: generate(Recipe.parse(str(recipe)), clusters[0], seed) for seed in self._seeds or [1]}
        if text is None or recipe is not None:
            fix = "Give either --trace JOBS.csv or --generate jobs=1000,load=0.8"
            raise bad_option("a simulation needs one workload", fix)
        if self._seeds:
            raise bad_option("--seed is for --generate: a trace always plays the same way")
        return {None: self._read(text, *clusters)}

    def _read(self, text: TraceText, first: Snapshot, *others: Snapshot) -> Trace:
        options = self._options
        additions = node_additions(first, first.nodes, several(options.get("add_nodes", ())))
        nodes = [*first.nodes, *(node for addition in additions for node in addition.nodes)]
        nodes += [node for other in others if other is not first for node in other.nodes]
        columns, fractions = options.get("columns") or (), options.get("gpu_fractions", False)
        trace, self.findings = read_trace(text, nodes, columns=columns, gpu_fractions=fractions)
        # In the recorded cluster, a job whose queue did not exist has waited for it.
        return attrs.evolve(trace, queues=()) if self.replay and self.replay.has_cluster else trace
