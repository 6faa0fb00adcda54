"""All that a run is given, apart from its policy."""

import math
from collections.abc import Sequence

import attrs

from fumarole.model.snapshot import Snapshot, StaticNode
from fumarole.simulation.node_changes import NodeChange
from fumarole.simulation.progress import Speed
from fumarole.simulation.residents import Resident, job_of, residents
from fumarole.simulation.revisions import Revision
from fumarole.simulation.traces.jobs import Trace
from fumarole.simulation.traces.rhythm import Rhythm


@attrs.frozen
class World:
    snapshot: Snapshot
    """The cluster at the trace's time 0. It has every queue that the trace names."""
    trace: Trace
    node_changes: Sequence[NodeChange] = ()
    period: float = 1.0
    grace: float = 30.0
    until: float = math.inf
    compress_arrivals: float = 1.0
    checkpoint: float | None = None
    restart_cost: float = 0.0
    speed: Speed | None = None
    residents: Sequence[Resident] | None = None
    """The cluster's own jobs, if they end by their estimates."""
    revisions: Sequence[Revision] = ()
    recorded: Sequence[Revision] = ()
    """The changes that the trace itself tells of."""

    @property
    def every_node(self) -> list[StaticNode]:
        """In each form that it has at some time. Of those of one name, the last is how it starts or is added."""
        revisions = (*self.recorded, *self.revisions)
        applied = [node for revision in revisions for node in revision.nodes.values() if node]
        return [*applied, *self.snapshot.nodes, *(node for change in self.node_changes for node in change.nodes)]

    def count_endless_jobs(self) -> int:
        """The cluster's own batch jobs, unless they were dropped, go by their estimates, or were recorded to go."""
        if self.residents is not None:
            return 0
        gone = {pod.key for revision in self.recorded for pod in revision.gone_pods}
        staying = {job_of(pod) for pod in self.snapshot.pods if pod.key not in gone}
        ended = {job_of(pod) for pod in self.snapshot.pods} - staying
        return sum(job.is_batch and key not in ended for key, job in residents(self.snapshot).items())

    @property
    def rhythm(self) -> Rhythm | None:
        """That of a recording, unless the run is to go at another pace."""
        rhythm = self.trace.rhythm
        return rhythm if rhythm and self.compress_arrivals == 1 and self.period <= max(1, rhythm.period) else None
