"""The cluster of a recording: as it began, and what then changed beside the recorded jobs."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import attrs

from fumarole.config.discovery import find_config
from fumarole.documents import Located
from fumarole.documents.sources import ListedRows, RowSource
from fumarole.documents.tables.source import TraceText
from fumarole.manifests.fields import Fields
from fumarole.manifests.kinds import for_plugins
from fumarole.manifests.objects import Item, items_of
from fumarole.manifests.reader import Reader
from fumarole.manifests.snapshot_headers import SNAPSHOT_FORMAT
from fumarole.model.kinds import NODE, POD, POD_GROUP, PRIORITY_CLASS, QUEUE, AnyKind, Manifest, kind_of
from fumarole.model.snapshot import Pod, PodGroup, QueueSpec, Snapshot, StaticNode
from fumarole.model.units import format_time
from fumarole.offline.sides import Side
from fumarole.simulation.revisions import Revision, every_pod
from fumarole.simulation.traces.recording import Line, blaming, lines_of, origin_of

_Identity = tuple[AnyKind, str]


class Replay:
    """The recorded cluster under the user's input. What that names stays as it says for the whole run."""

    def __init__(self, text: TraceText, documents: Sequence[Located]) -> None:
        self._text, self._origin, self._input = text, origin_of(text), documents
        self._given = _identities(items_of(documents))
        self.has_cluster = not any(kind == NODE for kind, _ in self._given)
        """Whether the run is on the recorded one."""
        self._configs: list[Line] = []
        self._first: dict[_Identity, Manifest] = {}
        self._first_lines: dict[_Identity, int] = {}
        self._later: list[tuple[Line, _Identity]] = []
        for line in lines_of(text):
            with blaming(text, line):
                self._sort(line)
        if not self.has_cluster:
            message = "the input has nodes, so the recorded jobs are played on those, without the recorded cluster"
            text.warn("cluster", None, message, "To add nodes to the recorded cluster, use --nodes")

    def documents(self, *, needs_config: bool) -> list[Located]:
        """The cluster as a snapshot would have it, the user's input, and the first configuration if that has none."""
        header = {"format": SNAPSHOT_FORMAT, "time": format_time(self._origin)}
        dump = {"apiVersion": "v1", "kind": "List", "fumarole": header, "items": list(self._first.values())}
        source = ListedRows(self._text.name, list(self._first_lines.values()))
        found = [*([Located(dump, source, (0,))] if self.has_cluster else []), *self._input]
        if needs_config and self._configs and find_config(self._input)[0] is None:
            first = self._configs[0]
            found.append(Located(first.fields.section("config").data, RowSource(self._text.name), (first.number,)))
            for line in self._configs[1:2]:
                message = "the configuration changes here, and the replay goes on with the first"
                self._text.warn("config", line.number, message, "To choose one, give it with -c")
        return found

    def revisions(self, start: Snapshot, compression: float, side: Side) -> Iterator[Revision]:
        """What the side names stays as it says, too."""
        amended = _identities(side.objects())
        later = sorted((one for one in self._later if one[1] not in amended), key=lambda one: one[0].time)
        course = _Course(start, [Fields.of(Located.of(one, "")) for one in self._first.values() if _is_class(one)])
        for time, changes in groupby(later, lambda one: one[0].time):
            for line, identity in changes:
                with blaming(self._text, line):
                    course.change(*identity, line.fields.section("object") if line.event == "put" else None)
            yield course.revision(round(time - self._origin, 3) / compression)

    def _sort(self, line: Line) -> None:
        if line.event == "configured":
            self._configs.append(line)
        elif line.event in ("put", "deleted") and self.has_cluster:
            identity = kind_of(*line.fields.parsed("kind", _spelling)), line.fields.text("key")
            if identity in self._given:
                return
            if line.event == "put" and line.time <= self._origin:
                self._first[identity], self._first_lines[identity] = line.fields.section("object").data, line.number
            else:
                self._later.append((line, identity))


class _Course:
    """Gathers the changes of one moment."""

    def __init__(self, start: Snapshot, classes: Sequence[Fields]) -> None:
        self._reader = Reader(classes)
        self._classes = {one.section("metadata").text("name"): one for one in classes}
        self._known_nodes, self._pods = {node.name for node in start.nodes}, every_pod(start)
        self._known_groups = {group.key: group for group in start.groups}
        self._begin()

    def _begin(self) -> None:
        self._nodes: dict[str, StaticNode | None] = {}
        self._queues: dict[str, QueueSpec | None] = {}
        self._groups: dict[str, PodGroup | None] = {}
        self._objects: dict[_Identity, Manifest | None] = {}
        self._gone_pods: list[Pod] = []
        self._new_pods: dict[str, Pod] = {}

    def change(self, kind: AnyKind, key: str, manifest: Fields | None) -> None:
        reader = self._reader
        if kind == NODE:
            self._nodes[key] = reader.node(manifest) if manifest else None
        elif kind == QUEUE:
            self._queues[key] = reader.queue(manifest) if manifest else None
        elif kind == POD_GROUP:
            self._groups[key] = reader.pod_group(manifest) if manifest else None
        elif kind == POD:
            self._change_pod(key, reader.pod(manifest) if manifest else None)
        elif kind == PRIORITY_CLASS:
            self._classes |= {key: manifest} if manifest else {}
            reader.set_priority_classes(self._classes.values())
        else:
            self._objects[kind, key] = for_plugins(kind, key.rpartition("/")[2], manifest) if manifest else None

    def _change_pod(self, key: str, pod: Pod | None) -> None:
        if (old := self._pods.pop(key, None)) and not self._new_pods.pop(key, None):
            self._gone_pods.append(old)
        if pod:
            self._pods[key] = self._new_pods[key] = attrs.evolve(pod, volumes=(), devices=())

    def revision(self, time: float) -> Revision:
        new_nodes = {name for name, node in self._nodes.items() if node and name not in self._known_nodes}
        nodes = {name: node for name, node in self._nodes.items() if node or name in self._known_nodes}
        self._known_nodes ^= {name for name, node in nodes.items() if not node or name in new_nodes}
        known = self._known_groups
        for key, group in self._groups.items():
            known.pop(key, None)
            known |= {key: group} if group else {}
        # A run drops a group that has lost its pods.
        groups = {key: known[key] for pod in self._new_pods.values() if (key := pod.group or "") in known}
        new_pods = list(self._new_pods.values())
        made = Revision(
            time,
            "",
            nodes,
            new_nodes,
            self._queues,
            self._objects,
            groups | self._groups,
            (),
            self._gone_pods,
            new_pods,
        )
        self._begin()
        return made


def _identities(items: Sequence[Item]) -> set[_Identity]:
    return {(item.kind, f"{item.namespace}/{item.name}".removeprefix("/")) for item in items}


def _is_class(manifest: Manifest) -> bool:
    return manifest.get("kind") == PRIORITY_CLASS.name


def _spelling(kind: object) -> tuple[str, str]:
    version, _, name = str(kind).rpartition("/")
    if not version:
        raise ValueError(f"{kind!r} is not apiVersion/Kind")
    return version, name
