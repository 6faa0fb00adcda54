"""What `explain` found."""

import reprlib
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import attrs

from fumarole.answers import Cause, Reason
from fumarole.forecasting.result import JobForecast
from fumarole.model.resources import Resources
from fumarole.offline.subjects import SubjectKind

State = Literal["waiting", "pipelined", "evicted", "bound", "running", "finished"]
Holding = Literal["running", "admitted", "foreign"]


@attrs.frozen
class Vote:
    plugin: str
    tier: int
    """Counted from 1."""
    vote: Literal["permit", "reject", "abstain", "not asked", "off"]
    reason: str | None = None
    permits: Sequence[str] | None = None
    """In a vote on victims, the pods that it would let go."""


@attrs.frozen
class NodeVerdict:
    node: str
    feasible: bool
    score: float | None = None
    scores: Mapping[str, float] | None = None
    later: bool | None = None
    """True if it has room only once terminating pods are gone."""
    plugin: str | None = None
    """Who refused it; None if it lacks room."""
    reason: str | None = None
    suits: bool | None = None
    """False if a pod that waits could not go there even if the node were empty."""
    _gist: str | None = attrs.field(default=None, kw_only=True, eq=False, repr=False, alias="_gist")
    """The reason without the node's own figures, where it has some."""


@attrs.frozen
class Holder:
    job: str
    """For another scheduler's pods, their owner or the pod."""
    state: Holding
    holds: Resources
    """Of what is lacking."""


@attrs.frozen
class Blocker:
    """Another pod of the job, whose failure the explained pod shares."""

    pod: str
    nodes: Sequence[NodeVerdict]


@attrs.frozen
class Obstacle:
    """A refusal of the job, its queue or its pod in the last cycle, with the data that its `Reason` carries."""

    action: str
    plugin: str | None
    hook: str | None
    reason: str
    code: str | None
    cause: Cause | None
    resources: Sequence[str]
    holders: Sequence[str]
    """The jobs and pods that hold those resources, the largest first."""


@attrs.frozen
class Ballot:
    """The tiers' votes on one node's possible victims."""

    node: str
    candidates: Sequence[str]
    votes: Sequence[Vote]
    tier: int | None
    """The tier that decided; None if none permitted a victim."""
    permitted: Sequence[str]
    evicted: Sequence[str]


@attrs.frozen
class Claim:
    """What one evicting action did for a pod, or why it did nothing."""

    action: str
    outcome: str
    claimant: str | None = None
    ballots: Sequence[Ballot] = ()
    protected: Mapping[str, str] = attrs.Factory(dict)
    """The pods that no tier was asked about, each with who protects it and why."""


@attrs.frozen
class Weighing:
    """A domain or a bundle of victims that an action weighed for a job: the one explained, or one that evicted it."""

    action: str
    job: str
    what: str
    outcome: str


@attrs.frozen
class Note:
    """Something that had a part in the outcome and that few would expect. `code` is stable; the text is not."""

    code: str
    message: str


@attrs.frozen
class QueueStanding:
    queue: str
    parent: str | None
    depth: int
    state: str
    weight: int
    waiting: int
    """Pods that wait in it or below it."""
    amounts: Mapping[str, Resources]
    """`allocated`, and all that plugins reported in the last cycle."""


@attrs.frozen
class Change:
    """Set `field` of one thing to `value`, or take the field away if there is no value."""

    text: str
    target: Literal["job", "pods", "queue", "node", "plugin", "config", "clock", "object", "pod"]
    name: str | None
    field: str
    value: Any = None
    role: str | None = None
    """For `pods`: only those of this task of the job. For a job's `networkTopology`: that of this subgroup policy."""
    _sets_amounts: bool = attrs.field(default=False, kw_only=True, eq=False, repr=False, alias="_sets_amounts")
    """Whether the value is amounts by resource, each of which replaces the one before."""

    def _overrules(self, earlier: "Change") -> bool:
        is_same_field = (self.target, self.name, self.field) == (earlier.target, earlier.name, earlier.field)
        return self._sets_amounts and is_same_field and earlier.value.keys() <= self.value.keys()


@attrs.frozen
class Remedy:
    """Changes that, made together, let it run when the whole scenario was played again."""

    changes: Sequence[Change]
    running: int
    """How many of the job's pods then run."""
    evicts: Sequence[str] = attrs.field(repr=reprlib.repr)
    displaces: Sequence[str] = attrs.field(repr=reprlib.repr)
    """The pods that get a node now, and then would not."""
    breaks: Sequence[str] = attrs.field(repr=reprlib.repr)
    """The jobs that the evictions leave running below their minimum."""


@attrs.frozen
class Search:
    remedies: Sequence[Remedy]
    replays: int
    complete: bool
    """False if the replays ran out before the ideas did."""


@attrs.frozen(repr=False, kw_only=True)
class Explanation:
    kind: SubjectKind
    summary: str
    state: State | None = None
    cause: Cause | None = None
    holders: Sequence[Holder] = ()
    """Who holds what the job lacks, most first. For a node, who is on it."""
    pod: str | None = None
    """For a job, the pod that tells most: `node` and `nodes` are this pod's."""
    job: str | None = None
    queue: str | None = None
    node: str | None = None
    admission: Sequence[Vote] = ()
    nodes: Sequence[NodeVerdict] = ()
    """As they stood at the pod's last turn; none if it had no turn."""
    blocker: Blocker | None = None
    obstacles: Sequence[Obstacle] = ()
    weighed: Sequence[Weighing] = ()
    claims: Sequence[Claim] = ()
    queues: Sequence[QueueStanding] = ()
    waiting: Mapping[str, str] = attrs.Factory(dict)
    """For a queue: why each of its waiting jobs waits. For a node: why it takes none of each."""
    notes: Sequence[Note] = ()
    search: Search | None = None
    forecast: JobForecast | None = None
    """When it starts, if estimates or a history tell how long jobs run."""
    assumptions: Sequence[str] = ()
    """Those of the forecast."""
    titles: Mapping[str, str] = attrs.Factory(dict)
    """The names that their owners know, for the jobs above whose keys a controller made up."""
    config: str = ""
    """Where the configuration came from."""
    warnings: Sequence[str] = ()
    _gist: str = attrs.field(default="", eq=False, alias="_gist")
    """The summary without its opening words, for a list that names the job already."""

    @property
    def remedies(self) -> Sequence[Remedy]:
        return self.search.remedies if self.search else ()

    def to_dict(self) -> dict[str, Any]:
        """The data of `fumarole explain -o json`."""
        names = (field.name for field in attrs.fields(Explanation) if not field.name.startswith("_"))
        data: dict[str, Any] = {name: _plain(getattr(self, name)) for name in names}
        data["remedies"] = data["search"].pop("remedies") if self.search else []
        data["forecast"] = self.forecast and attrs.asdict(self.forecast) | {"after": list(self.forecast.after)}
        return data

    def __repr__(self) -> str:
        return f"<Explanation: {self.summary}>"


def _plain(value: Any) -> Any:
    if isinstance(value, Reason):
        return str(value)
    if isinstance(value, Resources):
        return value.quantities()
    if attrs.has(type(value)):
        fields = attrs.asdict(value, recurse=False)
        value = {name: part for name, part in fields.items() if part is not None and not name.startswith("_")}
    if isinstance(value, Mapping):
        return {key: _plain(part) for key, part in value.items()}
    return [_plain(part) for part in value] if isinstance(value, list | tuple) else value
