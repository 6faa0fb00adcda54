"""Takes the new objects of an input through admission, in the two steps that the loader has room for."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from fumarole.findings import Finding
from fumarole.manifests.admission.objections import Objection, opened
from fumarole.manifests.admission.pods import PodAdmission
from fumarole.manifests.admission.tolerations import AddedTolerations
from fumarole.manifests.draft import Draft, PodBatch
from fumarole.manifests.objects import Items
from fumarole.manifests.warnings import Warnings
from fumarole.model.kinds import POD, RUNTIME_CLASS, VOLCANO_JOB, is_from_cluster
from fumarole.model.pod_spec import PodSpec

if TYPE_CHECKING:
    from fumarole.manifests.admission.creation import Creation


class ApiServer:
    def __init__(self, draft: Draft, items: Items, tolerate_extended_resources: bool | None) -> None:
        """The draft has the controllers' work."""
        self._draft, self._items = draft, items
        self._tolerations = AddedTolerations(draft.nodes, _stored_specs(draft), tolerate_extended_resources)
        self._pods = PodAdmission(draft, items, self._tolerations)
        self._invalid: list[Objection] = []
        self._creation: Creation | None = None

    def change_pods(self) -> None:
        """Before bare pods are grouped, since their groups reserve what they then request."""
        if self._pods:
            self._invalid = [objection for batch in self._batches for objection in self._pods.admit(batch)]

    def create_pods(self) -> None:
        """Once all pods have groups. Those that are refused become planned."""
        if self._pods:
            from fumarole.manifests.admission.creation import Creation

            self._creation = Creation(self._draft, self._items, self._batches, self._pods)

    def findings(self) -> list[Finding]:
        """What would be refused, and what the input leaves in doubt."""
        from fumarole.manifests.admission.webhooks import webhook_findings

        warnings = Warnings()
        for code, objections in self._objections():
            for at, keys, message, fix in objections:
                warnings.add(code, at, message, *keys, fix=fix, topic=f"{message} {fix}")
        found = [*warnings.take(), *webhook_findings(self._items, self._draft)]
        return sorted(found, key=lambda finding: (finding.file or "", finding.line or 0))

    def _objections(self) -> Iterator[tuple[str, Iterable[Objection]]]:
        from fumarole.manifests.admission.webhooks.templates import shorthands

        yield "refused-object", opened("the API server refuses the pod", self._invalid)
        if self._creation:
            yield from self._creation.objections()
        for batch in self._batches:
            spec = batch.template.section("spec")
            invalid = shorthands(spec, is_webhooked=batch.source.kind == VOLCANO_JOB)
            yield "refused-object", opened("the API server would refuse the pod, which is read as meant", invalid)
            yield "extended-resource-taint", self._tolerations.doubts(spec, batch.pods[0].spec)
            if (name := spec.text("runtimeClassName")) and RUNTIME_CLASS not in self._draft.held:
                message = f"the RuntimeClass {name!r} is not in the input, so any overhead or selector is left out"
                fix = "Add it, for example from kubectl get runtimeclasses -o yaml."
                yield "missing-runtime-class", [Objection(spec, ("runtimeClassName",), message, fix)]

    @cached_property
    def _batches(self) -> list[PodBatch]:
        """In the order of the input."""
        batches = [batch for batch in self._draft.batches if batch.pods]
        for item in self._items.of(POD):
            if not item.exists and (entry := self._draft.pods.get(f"{item.namespace}/{item.name}")):
                batches.append(PodBatch(item, item.fields, [entry.pod]))
        return sorted(batches, key=lambda batch: batch.source.place)


def _stored_specs(draft: Draft) -> Iterator[PodSpec]:
    return (pod.spec for pod, source, _ in draft.pods.values() if is_from_cluster(source.data))
