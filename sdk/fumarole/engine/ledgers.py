"""Keeps the sums of nodes and jobs, so that those which stand alike share one object."""

from collections.abc import Hashable

from fumarole.engine.footprints import NodeFootprint
from fumarole.model.pod_spec import PodSpec
from fumarole.model.resources import NOTHING, Resources
from fumarole.model.state import Ledger

_MOST_REMEMBERED = 20_000
_MOST_REMEMBERED_OF_JOBS = 4_000


class Ledgers:
    """Pods come in few shapes and nodes in few sizes, so most steps from one ledger to the next have been seen."""

    def __init__(self) -> None:
        self._by_content: dict[Hashable, Ledger] = {}
        self._steps: dict[Hashable, Ledger] = {}
        self._steps_of_jobs: dict[Hashable, Resources] = {}

    def empty(self, allocatable: Resources) -> Ledger:
        return self._shared(allocatable, NOTHING, NOTHING, NOTHING, NOTHING, NOTHING)

    def held_after(self, held: Resources, spec: PodSpec, pods: int) -> Resources:
        """What a job holds with that many pods more, or with one fewer."""
        step = (held, spec, pods)
        known = self._steps_of_jobs.get(step)
        if known is None:
            if len(self._steps_of_jobs) > _MOST_REMEMBERED_OF_JOBS:
                self._steps_of_jobs.clear()
            known = self._steps_of_jobs[step] = _shifted(held, spec.request * pods if pods > 1 else spec.request, pods)
        return known

    def after(self, ledger: Ledger, spec: PodSpec, was: NodeFootprint, now: NodeFootprint) -> Ledger:
        step = (ledger, spec, was, now)
        known = self._steps.get(step)
        if known is not None:
            return known
        if len(self._steps) > _MOST_REMEMBERED:
            self._steps.clear()
            self._by_content.clear()
        request, listed = spec.request, now.listed - was.listed
        used = _shifted(ledger.used, request, now.used - was.used)
        in_step = ledger.requested is ledger.used and listed == now.used - was.used
        result = self._steps[step] = self._shared(
            ledger.allocatable,
            used,
            _shifted(ledger.releasing, request, now.releasing - was.releasing),
            _shifted(ledger.pipelined, request, now.pipelined - was.pipelined),
            used if in_step else _shifted(ledger.requested, request, listed),
            _shifted(ledger.nominal, spec.nominal, listed),
        )
        return result

    def _shared(self, *sums: Resources) -> Ledger:
        known = self._by_content.get(sums)
        if known is None:
            known = self._by_content[sums] = Ledger(*sums)
        return known


def _shifted(total: Resources, amount: Resources, sign: int) -> Resources:
    if sign > 0:
        return total + amount
    # `beyond` drops what falls to zero, so that the way back leads to the very same ledger.
    return total.beyond(amount) if sign else total
