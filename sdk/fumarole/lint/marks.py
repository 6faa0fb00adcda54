"""Labels and annotations that have no effect where they are written, or under the listed plugins.

A mark is known by the part of its key after the slash, so that it is recognised under a wrong prefix. Whether it works
is told from the jobs that were read, and so for any kind of workload.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from functools import cache, cached_property, reduce
from typing import Any, NamedTuple

from fumarole.config.spelling import longer_key, nearest_key
from fumarole.documents import Located
from fumarole.findings import Finding, InputError
from fumarole.hookspecs import VICTIM_HOOKS
from fumarole.lint.idle import UNREAD
from fumarole.lint.places import Places
from fumarole.lint.takers import Takers
from fumarole.manifests.loader import Loaded, LoadOptions, load
from fumarole.manifests.objects import Item
from fumarole.manifests.reader import ESTIMATE, GROUP_NAME, MIN_MEMBER, QUEUE_NAME, ROLE
from fumarole.model.kinds import Manifest, dig
from fumarole.model.selectors import label_text
from fumarole.model.snapshot import Pod, PodGroup, Snapshot

_SECTIONS = ("labels", "annotations")
_TOPOLOGY = ("volcano.sh/network-topology-mode", "volcano.sh/network-topology-highest-tier")
_ALWAYS_READ = (
    *(f"Pod.annotations.{key}" for key in (GROUP_NAME, QUEUE_NAME, "volcano.sh/task-priority", *_TOPOLOGY)),
    *(f"Pod.{section}.{key}" for section in _SECTIONS for key in (ROLE, "volcano.sh/preemptable")),
    *(f"{kind}.annotations.{ESTIMATE}" for kind in ("Pod", "PodGroup")),
    *(f"Node.annotations.volcano.sh/oversubscription-{name}" for name in ("cpu", "memory")),
    f"Namespace.annotations.{QUEUE_NAME}",
    f"workload.annotations.{MIN_MEMBER}",
    "workload.labels.volcano.sh/queue-name",
)
_WHOLE_JOB = tuple(f"PodGroup.{section}.volcano.sh/preemptable" for section in _SECTIONS)
_OF_CONTROLLERS = ("job-name", "job-namespace", "job-version", "job-retry-count", "task-index", "template-uid")
_FIELDS = {
    "queue-name": ("queue", "runPolicy.schedulingPolicy.queue", "batchSchedulerOptions.queue"),
    "group-min-member": ("minMember", "minAvailable", "runPolicy.schedulingPolicy.minAvailable"),
}
"""Where in its `spec` a kind may have what the mark stands for."""
_WITHOUT_JOBS = ("Node", "Queue", "Namespace")
_DEEPEST = 8

_Path = tuple[Any, ...]
_Job = tuple[PodGroup, Sequence[Pod]]


class _Spot(NamedTuple):
    """Where a mark is read."""

    kind: str
    section: str
    key: str


class _Mark(NamedTuple):
    item: Item
    path: _Path
    """To the map that has its section: `metadata`, or that of a template."""
    spot: _Spot
    """Where it stands."""
    value: str
    spots: Sequence[_Spot]
    """Where what it spells is read."""

    @property
    def name(self) -> str:
        return _name(self.spots[0].key)


class Marks:
    def __init__(self, loaded: Loaded, takers: Takers) -> None:
        self._loaded, self._takers = loaded, takers
        # Where single pods are evicted, a group's word does not spare them.
        evicts_pods = any(map(takers.is_asked, VICTIM_HOOKS)) and not takers.is_asked("gang_victims")
        self._read = [*_ALWAYS_READ, *(() if evicts_pods else _WHOLE_JOB), *sorted(takers.heeded)]
        self._spots_of = cache(self._look_up)

    def check(self, places: Places, *, is_configured: bool) -> None:
        idle = cache(lambda spots: self._idle_fix(spots) if is_configured else None)
        fixes: dict[str, str] = {}
        for mark in (mark for item in places.items.besides() for mark in self._marks(item)):
            keys = (*mark.path, mark.spot.section, mark.spot.key)
            if not self._is_void(mark):
                if (fix := idle(mark.spots)) and self._is_for_volcano(mark.item):
                    places.about("idle-setting", mark.item, keys, UNREAD, fix, topic=mark.spot.key)
            elif not _is_told(mark, self._loaded.findings):
                topic = f"{mark.item.kind.name} {len(mark.path)} {mark.spot.key}"
                fix = fixes.get(topic) or fixes.setdefault(topic, self._fix(mark))
                if mark.spot.section == "labels":
                    places.about("misplaced-label", mark.item, keys, self._problem(mark), fix, topic=topic)
                else:
                    places.about("misplaced-annotation", mark.item, keys, self._problem(mark), fix, topic=topic)

    def _marks(self, item: Item) -> Iterator[_Mark]:
        metadata, kind = item.fields.section("metadata").data, item.kind.name
        is_plain, is_owned = kind in ("Pod", *_WITHOUT_JOBS), bool(metadata.get("ownerReferences"))
        if is_owned and not is_plain:
            return  # Its marks are copies of its owner's.
        inner = () if is_plain else _holders(item.fields.data.get("spec"), ("spec",))
        for path, holder, on in ((("metadata",), metadata, kind), *inner):
            for section in _SECTIONS:
                for key, value in written.items() if type(written := holder.get(section)) is dict else ():
                    spots = self._spots_of(key, section, kind if kind in _WITHOUT_JOBS else "", item.is_dumped)
                    # Each operator has its own way with a topology, which cannot be told without HyperNodes.
                    if spots and (spots[0].key not in _TOPOLOGY or (on == "Pod" and not is_owned)):
                        yield _Mark(item, path, _Spot(on, section, key), label_text(value), spots)

    def _look_up(self, key: object, section: str, kind: str, is_dumped: bool) -> tuple[_Spot, ...]:
        """Where the mark that this key spells is read, for one of `_WITHOUT_JOBS` or else for jobs."""
        if not isinstance(key, str) or _name(key) in _OF_CONTROLLERS:
            return ()
        is_volcanos = "volcano" in key.lower()
        known = _spots(self._read, kind)
        if all(spot.key != key for spot in known) and (is_volcanos or (section == "annotations" and "/" not in key)):
            known += _spots([setting for plugin in self._takers.unlisted for setting in plugin.heeds], kind)
        keys = [spot.key for spot in known]
        meant = key if key in keys or is_volcanos else None
        # What components write into a cluster is no slip of anybody's.
        if key not in keys and "/" in key and not is_dumped and not any(_name(one) == _name(key) for one in keys):
            meant = nearest_key(key, keys, least=0.8) or (longer_key(key, keys) if is_volcanos else None)
        return tuple(dict.fromkeys(spot for spot in known if meant and _name(spot.key) == _name(meant)))

    def _idle_fix(self, spots: Sequence[_Spot]) -> str | None:
        settings = [".".join(spot) for spot in spots]
        names = "" if any(setting in self._read for setting in settings) else self._takers.would_heed(settings[0])
        return f"Add the plugin {names}" if names else None

    def _is_for_volcano(self, item: Item) -> bool:
        """A node's label also serves selectors, and Volcano's own queues come with their marks."""
        is_users_queue = item.kind.name == "Queue" and item.name not in ("root", "default")
        return is_users_queue or (item.kind.name not in _WITHOUT_JOBS and bool(self._jobs_of(item)))

    def _is_void(self, mark: _Mark) -> bool:
        if mark.spot.kind in _WITHOUT_JOBS:
            section = mark.item.fields.section("metadata").labels(mark.spots[0].section)
            return mark.spot not in mark.spots and mark.spots[0].key not in section
        # Even where a queue or minimum is read, something else may overrule it.
        if mark.spot in mark.spots and mark.name not in _FIELDS:
            return False
        jobs = self._jobs_of(mark.item)
        return bool(jobs) and not _holds(mark, jobs)

    def _jobs_of(self, item: Item) -> Sequence[_Job]:
        found = self._jobs.get((item.namespace, item.kind.name, item.name))
        return found or ([] if item.is_dumped or item.kind.name == "Pod" else self._alone(item.fields.data))

    @cached_property
    def _jobs(self) -> dict[tuple[str, str, str], list[_Job]]:
        """By the namespace, kind and name of each object that a job is known to come from."""
        found: dict[tuple[str, str, str], list[_Job]] = {}
        for group, pods in _jobs_in(self._loaded.snapshot):
            for owner in filter(None, {("PodGroup", group.name), group.owner}):
                found.setdefault((group.namespace, *owner), []).append((group, pods))
            found |= {(group.namespace, "Pod", pod.name): [(group, [pod])] for pod in pods}
        return found

    def _alone(self, *manifests: Manifest) -> list[_Job]:
        """The jobs that these objects give apart from the input."""
        options = LoadOptions(scheduler_names=self._loaded.options.scheduler_names)
        with suppress(InputError):
            return _jobs_in(load([Located.of(one, "<trial>") for one in manifests], options).snapshot)
        return []

    def _problem(self, mark: _Mark) -> str:
        noun, kind = mark.spot.section.removesuffix("s"), mark.item.kind.name
        holder = kind if len(mark.path) == 1 else f"{mark.spot.kind.lower()} template"
        text = f"this {noun} has no effect on a {holder}"
        if all(spot.key != mark.spot.key for spot in mark.spots):
            text = f"Volcano reads no such {noun}"
        if mark.name == "queue-name" and kind not in _WITHOUT_JOBS:
            text += f", so the job is in queue {self._jobs_of(mark.item)[0][0].queue_name}"
        return text

    def _fix(self, mark: _Mark) -> str:
        """The first place that is seen to work."""
        for spot in (spot for spot in mark.spots if spot.kind == mark.spot.kind and spot != mark.spot):
            if _name(spot.key) not in _FIELDS or spot.kind in _WITHOUT_JOBS:
                return f"Write it as the {spot.section.removesuffix('s')} {spot.key}"
        named = [{"kind": "PodGroup", "metadata": {"namespace": mark.item.namespace, "name": mark.value}}]
        for paths, fix in _moves(mark):
            edited: Any = deepcopy(mark.item.fields.data)
            with suppress(AttributeError, TypeError):  # The way there leads through something else than a map.
                for *above, last in paths:
                    reduce(_section, above, edited)[last] = mark.value
                if _holds(mark, self._alone(edited, *named if mark.spots[0].key == GROUP_NAME else ())):
                    return fix
        if fields := _FIELDS.get(mark.name):
            return f"Set spec.{fields[0]}: {mark.value} in its PodGroup"
        kind, section, key = next((spot for spot in mark.spots if spot.key == mark.spot.key), mark.spots[0])
        return f"Volcano reads it only as the {section.removesuffix('s')} {key} of a {kind}"


def _is_told(mark: _Mark, said: Sequence[Finding]) -> bool:
    """The readers know some of these mistakes already."""
    kind = mark.item.kind.name
    titles = (f"{kind} ", "ReplicaSet ") if kind == "Deployment" else f"{kind} "
    return any(finding.message.startswith(titles) and mark.spot.key in finding.message for finding in said)


def _name(key: str) -> str:
    return key.rpartition("/")[2]


def _spots(settings: Sequence[str], kind: str) -> list[_Spot]:
    spots = (_Spot(*setting.split(".", 2)) for setting in settings)
    return [
        one for one in spots if one.section in _SECTIONS and (one.kind if one.kind in _WITHOUT_JOBS else "") == kind
    ]


def _holders(value: object, path: _Path, kind: str = "Pod") -> Iterator[tuple[_Path, Mapping[str, Any], str]]:
    """The maps within a workload's spec that have labels or annotations, and the kind that they are for."""
    if isinstance(value, dict) and not value.keys().isdisjoint(_SECTIONS):
        yield path, value, kind
    for key, child in _children(value, path):
        is_of_job = key == "metadata" and dig(value, "spec", "template")
        yield from _holders(child, (*path, key), "Job" if is_of_job else "Pod")


def _templates(value: object, path: _Path) -> Iterator[_Path]:
    if isinstance(value, dict) and isinstance(spec := value.get("spec"), dict) and "containers" in spec:
        yield (*path, "metadata")
    yield from (found for key, child in _children(value, path) for found in _templates(child, (*path, key)))


def _children(value: object, path: _Path) -> list[tuple[Any, object]]:
    entries = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    is_worth = len(path) < _DEEPEST and path[-1] not in ("containers", "initContainers", "volumes", *_SECTIONS)
    return [(key, child) for key, child in entries if isinstance(child, dict | list)] if is_worth else []


def _section(parent: Any, key: Any) -> Any:
    if isinstance(parent, dict) and parent.get(key) is None:
        parent[key] = {}
    return parent[key]


def _moves(mark: _Mark) -> Iterator[tuple[list[_Path], str]]:
    """Each place that might work: the paths to write the value at, and the fix in words."""
    kind, templates = mark.item.kind.name, list(_templates(mark.item.fields.data.get("spec"), ("spec",)))
    for field in _FIELDS.get(mark.name, ()):
        yield [("spec", *field.split("."))], f"Set spec.{field}: {mark.value} in its place"
    for _, section, key in mark.spots:
        fix = f"Write it as the {section.removesuffix('s')} {key} of the"
        yield [("metadata", section, key)], f"{fix} {kind}"
        yield [(*path, section, key) for path in templates], f"{fix} pod template"


def _jobs_in(snapshot: Snapshot) -> list[_Job]:
    pods: dict[str | None, list[Pod]] = {group.key: list(group.planned) for group in snapshot.groups}
    for pod in snapshot.pods:
        pods.setdefault(pod.group, []).append(pod)
    return [(group, pods[group.key]) for group in snapshot.groups]


def _holds(mark: _Mark, jobs: Sequence[_Job]) -> bool:
    """Whether the jobs are as the mark wants them, through it or otherwise."""
    match mark.name:
        case "queue-name":
            return any(group.queue_name == mark.value for group, _ in jobs)
        case "group-min-member":
            return any(str(group.min_member) == mark.value for group, _ in jobs)
        case "estimate":
            return any(group.estimate is not None for group, _ in jobs)
    return any(
        getattr(holder, spot.section).get(spot.key) == mark.value
        for group, pods in jobs
        for spot in mark.spots
        for holder in ([group] if spot.kind == "PodGroup" else pods)
    )
