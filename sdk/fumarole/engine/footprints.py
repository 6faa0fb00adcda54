"""Which of its node's sums, and of its job's, a task is part of in each status."""

import attrs

from fumarole.model.snapshot import Status

_HOLDING_A_NODE = (Status.ALLOCATED, Status.BINDING, Status.BOUND, Status.RUNNING)


@attrs.frozen(eq=False, repr=False)
class NodeFootprint:
    used: int = 0
    releasing: int = 0
    pipelined: int = 0
    listed: int = 0
    """Whether it is in `node.tasks`."""


@attrs.frozen(eq=False, repr=False)
class JobFootprint:
    allocated: int = 0
    ready: int = 0
    pipelined: int = 0
    pending: int = 0


ABSENT, UNCOUNTED = NodeFootprint(), JobFootprint()

# Statuses that count alike share one footprint, so that `is` tells when a move changes nothing.
ON_NODE = {
    **dict.fromkeys(Status, ABSENT),
    **dict.fromkeys((*_HOLDING_A_NODE, Status.UNKNOWN), NodeFootprint(used=1, listed=1)),
    Status.PIPELINED: NodeFootprint(pipelined=1, listed=1),
    Status.EVICTED: NodeFootprint(used=1, releasing=1),
    Status.RELEASING: NodeFootprint(used=1, releasing=1, listed=1),
}
IN_JOB = {
    **dict.fromkeys(Status, UNCOUNTED),
    **dict.fromkeys(_HOLDING_A_NODE, JobFootprint(allocated=1, ready=1)),
    Status.PIPELINED: JobFootprint(allocated=1, pipelined=1),
    Status.PENDING: JobFootprint(pending=1),
    Status.SUCCEEDED: JobFootprint(ready=1),
}
