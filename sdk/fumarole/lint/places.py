"""Puts a finding about a job or a queue at the manifest that it came from, since the model keeps no lines."""

from collections.abc import Sequence
from functools import cached_property

from fumarole.documents import Located
from fumarole.findings import Finding
from fumarole.manifests.fields import Fields
from fumarole.manifests.loader import Loaded
from fumarole.manifests.objects import Item
from fumarole.manifests.warnings import Warnings
from fumarole.model.state import Job, Queue


class Places:
    """Findings with one code and `topic` are told once, with a count."""

    def __init__(self, loaded: Loaded) -> None:
        self.items, self._group_sources = loaded.items, loaded.group_sources
        self._warnings = Warnings()

    def about(
        self, code: str, item: Item, keys: Sequence[str | int], message: str, fix: str, topic: str | None = None
    ) -> None:
        self._warnings.add(code, item.fields, message, *keys, fix=fix, topic=topic or message)

    def about_job(self, code: str, job: Job, message: str, fix: str, topic: str | None = None) -> None:
        self._warnings.add(code, self.of_job(job), message, fix=fix, topic=topic or job.key)

    def about_queue(
        self, code: str, queue: Queue, key: str | tuple[str, ...], message: str, fix: str, topic: str | None = None
    ) -> None:
        built_in = Located.of({"kind": "Queue", "metadata": {"name": queue.name}}, "<manifests>")
        manifest = self._manifests.get(("", "Queue", queue.name)) or Fields.of(built_in)
        keys = (key,) if isinstance(key, str) else key
        self._warnings.add(code, manifest, message, "spec", *keys, fix=fix, topic=topic or message)

    def of_job(self, job: Job) -> Fields:
        """Its PodGroup, or else its pods' owner, or else whichever object of the input it comes from."""
        owners = [pod.owner for pod in (*job.tasks, *job.planned)[:1] if pod.owner]
        found = (self._manifests.get((job.namespace, *name)) for name in [("PodGroup", job.name), *owners])
        return next(filter(None, found), None) or Fields.of(self._group_sources[job.key]._origin())

    def findings(self) -> list[Finding]:
        return self._warnings.take()

    @cached_property
    def _manifests(self) -> dict[tuple[str, str, str], Fields]:
        return {(item.namespace, item.kind.name, item.name): item.fields for item in self.items.besides()}
