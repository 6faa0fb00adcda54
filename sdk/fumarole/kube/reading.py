"""Reads objects one by one, so that a malformed one is left out and the others go on."""

from collections.abc import Callable
from operator import attrgetter
from typing import Any, TypeVar

import attrs

from fumarole.findings import InputError
from fumarole.kube.kinds import fields_of
from fumarole.kube.logbook import Logbook
from fumarole.manifests.fields import Fields
from fumarole.manifests.reader import Reader
from fumarole.model.kinds import AnyKind, Manifest

_Value = TypeVar("_Value")


class Reading:
    def __init__(self, logbook: Logbook) -> None:
        self.reader = Reader()
        self.faults: dict[tuple[AnyKind, str], str] = {}
        """What is wrong with each object that is left out, by kind and key."""
        self._logbook = logbook

    def read(
        self, kind: AnyKind, key: str, manifest: Manifest | None, how: Callable[[Fields], _Value]
    ) -> _Value | None:
        """None for an object that is gone or malformed."""
        known = self.faults.pop((kind, key), None)
        try:
            return None if manifest is None else how(fields_of(manifest))
        except InputError as error:
            fault = self.faults[kind, key] = error.findings[0].message
            if fault != known:
                self._logbook.log.error("object left out", kind=str(kind), object=key, error=fault)
            return None

    def report(self) -> None:
        for finding in self.reader.warnings.take():
            # Offline these two are news. Here other schedulers are expected, and a claim makes its pod wait.
            if finding.code not in ("other-scheduler", "claim-not-modelled"):
                self._logbook.warn_once(finding.message, code=finding.code)


def comparer(cls: type) -> Callable[[Any, Any], bool]:
    """Tells whether two values agree in the fields of `cls`. Most events change nothing that scheduling reads."""
    values = attrgetter(*attrs.fields_dict(cls))
    return lambda one, other: one is not None and other is not None and values(one) == values(other)
