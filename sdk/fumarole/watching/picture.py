"""The cluster at one moment, read as the offline commands read a dump of it."""

from collections.abc import Collection, Sequence

import attrs

from fumarole.collector import collector_paused
from fumarole.documents import Located
from fumarole.engine.loading.policy import Policy
from fumarole.kube.dump import as_dump
from fumarole.model.kinds import AnyKind
from fumarole.model.units import format_time
from fumarole.offline.scenario import Scenario, load_snapshot
from fumarole.watching.changes import Holdings


@attrs.frozen
class Picture:
    time: float
    holdings: Holdings
    unserved: Collection[AnyKind] = ()
    forbidden: Collection[AnyKind] = ()

    def documents(self) -> list[Located]:
        found = {kind: objects.values() for kind, objects in self.holdings.items() if kind not in self.forbidden}
        dump = as_dump({**found, **dict.fromkeys(self.unserved)}, self.forbidden, format_time(self.time))
        return [Located.of(dump, "<cluster>")]

    def scenario(self, policy: Policy, scheduler_names: Sequence[str]) -> Scenario:
        with collector_paused():
            documents = self.documents()
            snapshot, findings = load_snapshot(documents, policy.kinds, scheduler_names=scheduler_names, now=self.time)
        return Scenario(policy, snapshot, (*policy.findings, *findings))
