"""The contract between Fumarole and its plugins: every hook, when it fires, and how answers combine.

Plugins are asked tier by tier, in the order listed. One whose flag for the hook is off is passed over. A hook may omit
parameters that it does not use. Unless it is an event, it may be asked any number of times and should change nothing.

Most hooks share one of these rules:

order
    Each plugin gives a sort key, smaller first, None last. The first plugin whose keys differ decides.
check
    None lets it through; a string or `Reason` says why not. The first reason wins. Tiers do not matter.
vote
    `PERMIT`, a reason to reject, or None to abstain. A reason ends the vote at once. A tier with a permit and no reason
    says yes, and later tiers are not asked. If all abstain, the answer is yes.
victims
    The permitted victims, or None to abstain. A tier's lists are intersected, and the first tier that ends with any
    victim decides. An empty list ends its tier but is no veto: the next tier starts afresh. After an empty
    intersection, so does the next plugin of the same tier.
unanimous
    The permitted victims, or None to abstain. Each plugin must agree to the very set that is left. Tiers do not matter.
union
    The pods to evict, or None. A tier's lists are united, and the first tier with any victim decides. Later tiers are
    not asked.
sum
    Scores are added as they are.
event
    Every plugin is told.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import pluggy
from numpy.typing import NDArray

from fumarole.answers import Permit, Proposal, Reason
from fumarole.config.schema import Config, Settings
from fumarole.findings import Finding
from fumarole.model.nodes import Domain, Floats, Mask, Nodes
from fumarole.model.resources import Resources
from fumarole.model.snapshot import StaticNode
from fumarole.model.state import Job, Node, Queue, Subgroup, Task
from fumarole.model.store import Objects
from fumarole.model.writes import Wait, Write

_Spec = TypeVar("_Spec", bound=Callable[..., Any])


class Wiring(NamedTuple):
    """How a hook is combined, what Volcano calls it, and the flag beside a plugin's name that switches it off."""

    rule: str
    volcano: str | None
    flag: str | None
    static: bool
    """It is asked before the plugin is built."""


WIRING: dict[str, Wiring] = {}

# The three families of hook that can be cached.
NODE_HOOKS = ("predicate_fn", "batch_predicate_fn", "node_order_fn", "batch_node_order_fn")
VICTIM_HOOKS = ("preemptable", "reclaimable")
OWN_KEY_HOOKS = ("queue_order_fn", "job_order_fn", "task_order_fn", "subgroup_order_fn")


def _hook(
    rule: str, volcano: str | None = None, flag: str | None = None, static: bool = False
) -> Callable[[_Spec], _Spec]:
    def declare(spec: _Spec) -> _Spec:
        WIRING[spec.__name__] = Wiring(rule, volcano, flag, static)
        return pluggy.HookspecMarker("fumarole")(spec)

    return declare


@_hook("order", "QueueOrderFn", "enableQueueOrder")
def queue_order_fn(queue: Queue) -> Any:
    """Which queue is served next. Asked whenever an action picks a queue; on a tie the older goes first.

    An order that is not total can return a `functools.cmp_to_key` object, and then gets Volcano's own heap.
    """


@_hook("order", "JobOrderFn", "enableJobOrder")
def job_order_fn(job: Job) -> Any:
    """Which of a queue's jobs is served next; on a tie the older. Victims are taken from the other end."""


@_hook("order", "TaskOrderFn", "enableTaskOrder")
def task_order_fn(task: Task) -> Any:
    """Which of a job's tasks is placed next; on a tie the lower pod index, then the older pod.

    Victims are taken from the other end.
    """


@_hook("order", "SubJobOrderFn", "enabledSubJobOrder")
def subgroup_order_fn(subgroup: Subgroup) -> Any:
    """Which of a job's subgroups is placed next, after those that it needs; on a tie the lower index, then the name."""


@_hook("order", "VictimQueueOrderFn")
def victim_queue_order_fn(queue: Queue, claimant_queue: Queue) -> Any:
    """Which queue loses pods first, when a node's victims are in several; on a tie the one that is served last."""


@_hook("all")
def job_likeness(job: Job) -> Hashable:
    """What the plugin reads of a waiting job, beyond the basics. If all plugins have it, alike jobs are tried once.

    It promises that all the plugin's answers, their words included, are the same for two jobs that hold nothing and
    agree in this and in the basics, and that a refused job leaves no trace. The basics are the queue, namespace,
    priority, phase and minimums, and each pod's `spec`, `role`, `priority`, `preemptable` and volume claims.

    It may read only the job, and is asked again when the job changes. Without the `job` parameter it adds nothing
    and is asked once a cycle; when its answer changes, all jobs are asked about again.
    """


@_hook("check", "JobValidFn")
def job_valid(job: Job) -> str | None:
    """Whether an admitted job is worth trying. Every action but enqueue skips a job that is not."""


@_hook("check", "JobReadyFn", "enableJobReady")
def job_ready(job: Job) -> str | None:
    """Whether the job's placed tasks may be bound. Asked after each placement in allocate and backfill."""


@_hook("check", "SubJobReadyFn", "enabledSubJobReady")
def subgroup_ready(subgroup: Subgroup) -> str | None:
    """Whether the subgroup's turn may end. For a job without subgroup policies, `job_ready` is asked instead."""


@_hook("check", "OverusedFn", "enabledOverused")
def overused(queue: Queue) -> str | None:
    """Whether the queue already has all that it may have; a reason says that it does.

    Asked when allocate or reclaim picks the queue, which is then dropped for the rest of the action.
    """


@_hook("check", "AllocatableFn", "enabledAllocatable")
def allocatable(queue: Queue, task: Task) -> str | None:
    """Whether the queue may take this task. Asked by allocate before it looks for a node, and by preempt between
    evictions. Backfill and reclaim do not ask: a cap that must always hold belongs in `pre_predicate_fn`.
    """


@_hook("check", "PreemptiveFn", "enablePreemptive")
def preemptive(queue: Queue, tasks: Sequence[Task]) -> str | None:
    """Whether the queue may take room from other queues for these tasks. Asked by reclaim for each claimant."""


@_hook("check", "PrePredicateFn", "enablePredicate")
def pre_predicate_fn(task: Task) -> str | None:
    """Whether the task may be placed at all. Asked by all four placing actions before they look at any node."""


@_hook("check")
def protected(task: Task) -> str | None:
    """Why the task may not be evicted, whatever any tier says. Asked before the tiers see it, and at the eviction."""


@_hook("check", "PredicateFn", "enablePredicate")
def predicate_fn(task: Task, node: Node) -> str | None:
    """Whether the task may run on the node. Whether it has room is not this hook's concern.

    A plain string means that no eviction could help. `NoRoom("...")` keeps the node in play for preempt and reclaim,
    which do not ask again after evicting. The first plugin that refuses decides which of the two it is.
    """


@_hook("check", "PredicateFn", "enablePredicate")
def batch_predicate_fn(
    task: Task, nodes: Nodes
) -> Mapping[str, Mask] | Sequence[str | None] | tuple[tuple[str, ...], NDArray[Any]] | None:
    """`predicate_fn` for many nodes at once: for each reason, a boolean array of the nodes that it refuses.

    Without `@cached`, the arrays may all be for `session.nodes` instead, which is faster if it has them at hand.
    A sequence with one answer for each node will do too. Where reasons are many, a pair is fastest: a tuple of them,
    best the same one each time, and an integer array with the place of each node's reason in it, or -1 for none.

    None means that the check is irrelevant to this task on any node. A method `batch_X` beside a method `X` is another
    form of the same check, and the engine calls either.
    """


@_hook("check", "AllocateFunc's error")
def post_predicate_fn(task: Task, node: Node) -> str | None:
    """Whether the task may take the node that it is about to be given. Asked last, after any evictions for it.

    No action can go round it. A reason leaves the task pending: allocate tries no other node, and preempt and reclaim
    undo this node's evictions and try the next.
    """


@_hook("sum", "NodeOrderFn", "enableNodeOrder")
def node_order_fn(task: Task, node: Node) -> float | None:
    """How good a feasible node is for the task; higher is better and None is 0. On a tie the first name wins.

    Nothing is scaled across plugins. The built-in scorers each span about 0 to 100 times their weight.
    """


@_hook("sum", "BatchNodeOrderFn", "enableNodeOrder")
def batch_node_order_fn(task: Task, nodes: Nodes) -> Floats | Sequence[float | None] | None:
    """`node_order_fn` for many nodes at once. None means that the score is irrelevant to this task on any node.

    Without `@cached`, it may return an array for all of `session.nodes` instead, which is faster if it has one at hand.
    A method `batch_X` beside a method `X` is another form of the same score, and the engine calls either.
    """


@_hook("first", "BestNodeFn", "enableBestNode")
def best_node_fn(task: Task, nodes: Nodes, scores: Floats) -> Node | None:
    """Pick one of `nodes` in place of the top score. Asked by allocate and backfill when there are two or more.

    The first plugin that names a node decides.
    """


@_hook("first")
def job_domains_fn(job: Job, evicting: bool) -> Iterable[Iterable[Node]] | str | None:
    """Node sets to try the job in, one after the other and each in its own statement; the first that works is kept.

    Asked at each of the job's turns in every placing action. `evicting` says whether that action can make room, so
    that a full set is worth offering. The first plugin that does not return None decides. With no set at all the job
    waits, and a string says why.
    """


@_hook("first", "HyperNodeGradientForJobFn", "enabledHyperNodeGradient")
def domain_levels_fn(
    subject: Job | Subgroup, within: Domain, evicting: bool
) -> Iterable[Iterable[Domain]] | str | None:
    """The domains inside `within` that a job or subgroup may have, in levels. A string says why there are none.

    Asked by allocate for a job that has a topology limit or subgroup policies, and then for each subgroup inside the
    job's domain. Of the first level at which any domain works, it takes the best. The gang-evicting actions ask with
    `evicting`, and take the first that works. The first plugin that does not return None decides.

    A job may ask in each of its turns. A level that is the very same tuple as before is not checked again.
    """


@_hook("sum", "HyperNodeOrderFn", "enabledHyperNodeOrder")
def domain_order_fn(subgroup: Subgroup, domain: Domain, tied: bool) -> float | None:
    """How good a domain is for the subgroup, before its pods are placed there. On a tie the first name wins.

    If several domains that work share the top score, each is asked about again with `tied`, for its final score.
    """


@_hook("all")
def domain_ceilings_fn(job: Job, domains: Sequence[Domain]) -> Floats | None:
    """For each domain, the most that the plugin's `domain_order_fn` can give the job there, so that few need be tried.

    That is the sum, over the job's subgroups, of the best score in that domain or one inside. The answers are added.
    They are used only if one plugin alone offers and scores domains and has this hook, and no answer is None.

    For a job with subgroup policies, each plugin with `subgroup_ready` or `subgroup_pipelined` must answer too. It
    promises by this that it lets a subgroup keep all of its pods or none, so that none is scored twice.
    """


@_hook("vote", "JobEnqueueableFn", "enableJobEnqueued")
def job_enqueueable(job: Job) -> Permit | str | None:
    """Whether enqueue admits the job. Asked once a cycle, and never for a job without `min_resources`.

    `PERMIT` skips later tiers, their quotas included.
    """


@_hook("vote", "JobPipelinedFn", "enableJobPipelined")
def job_pipelined(job: Job) -> Permit | str | None:
    """Whether a job that is not ready keeps what it was given, and its evictions go ahead. Asked after its turn.

    `PERMIT` skips later tiers, their minimums included.
    """


@_hook("vote", "SubJobPipelinedFn", "enabledSubJobPipelined")
def subgroup_pipelined(subgroup: Subgroup) -> Permit | str | None:
    """Whether a subgroup that is not ready keeps what it was given. Without policies, `job_pipelined` is asked."""


@_hook("all of the first tier", "JobStarvingFn", "enableJobStarving")
def job_starving(job: Job) -> bool:
    """Whether preempt and reclaim should evict for the job. Asked before each of its tasks.

    Only the first tier with this hook is asked, and all in it must agree. With none, no job starves.
    """
    raise NotImplementedError


@_hook("victims", "PreemptableFn", "enablePreemptable")
def preemptable(task: Task, candidates: Sequence[Task]) -> Iterable[Task] | None:
    """Which of these pods from the task's own queue may be evicted for it. Preempt asks about one node's at a time."""


@_hook("victims", "ReclaimableFn", "enableReclaimable")
def reclaimable(task: Task, candidates: Sequence[Task]) -> Iterable[Task] | None:
    """Which of these pods from other queues may be evicted for the task. Reclaim asks about one node's at a time."""


@_hook("victims", "UnifiedEvictableFn")
def gang_victims(job: Job, candidates: Sequence[Task]) -> Iterable[Task] | None:
    """Which of these pods may be evicted for a whole job. Asked once for a domain, in the order of eviction.

    gangpreempt offers pods of the job's own queue, and gangreclaim those of others. Neither asks `preemptable` or
    `reclaimable`, and they mind their victims' gangs themselves. Under a bare `@cached`, it may be asked about the
    first few pods before all.
    """


@_hook("unanimous")
def evictable(candidates: Sequence[Task]) -> Iterable[Task] | None:
    """Which of these pods may be disturbed together when no claimant outranks them, as when they are moved.

    Asked by `try_move`, and by `try_evict` without a claimant. Victims of this cycle so far have the status Evicted.
    """


@_hook("union", "VictimTasksFn", "enabledVictim")
def victim_tasks(tasks: Sequence[Task]) -> Mapping[Task, str] | Iterable[Task] | None:
    """Which of these running pods should be evicted, with no claimant. A map also says why, which `explain` shows.

    Shuffle asks it once, so it may change `memory`. Only `protected` can spare a pod that it names: such a pod is not
    among `tasks`, and is dropped from the answer.
    """


@_hook("event", "JobEnqueuedFn", "enableJobEnqueued")
def job_enqueued(job: Job) -> None:
    """Enqueue has admitted the job."""


@_hook("event", "AllocateFunc")
def on_allocate(task: Task, node: Node) -> None:
    """The task was allocated or pipelined, or its eviction was undone. It is tentative: `on_deallocate` may follow."""


@_hook("event", "DeallocateFunc")
def on_deallocate(task: Task, node: Node) -> None:
    """The task was evicted or assumed finished, or its placement was undone. A statement is undone in reverse order."""


@_hook("merge", "PreBind")
def bind_annotations(task: Task, node: Node) -> Mapping[str, str] | None:
    """Annotations to put on the pod as it is bound. Asked at the commit; of two values for a key the later wins."""


@_hook("steps", "PreBind")
def pre_bind(task: Task, node: Node) -> Iterable[Write | Wait] | str | None:
    """What must be written, and waited for, before the pod is bound. Asked at the commit, which a reason undoes.

    All plugins' writes are made, in order, and `session.objects` shows them at once. Under `fumarole run`, a plugin
    that says `Wait` is asked again in each later cycle, while the pod holds its node; a reason then fails the bind.
    Offline nothing is waited for.
    """


@_hook("total", static=True)
def added_request(args: Any, task: Task, objects: Objects) -> Resources | None:
    """What a pod takes beyond its own request, according to other objects. Nodes and queues count it like any request.

    A static method, asked before a cycle about each new pod, and again once an object of a kind that it read has
    changed. `task` is as it was written. All plugins' amounts are added.
    """


@_hook("total", static=True)
def added_allocatable(args: Any, node: StaticNode, objects: Objects) -> Resources | None:
    """What a node has beyond its own `allocatable`. It is asked as `added_request` is."""


@_hook("event", "OnSessionClose")
def on_session_close() -> None:
    """All actions have run. Phases are worked out next, and `memory` is saved."""


@_hook("all", static=True)
def check_config(args: Any, settings: Settings, config: Config) -> Iterable[Finding]:
    """What is wrong with the plugin's entry. A static method, asked once when a configuration is loaded.

    Warnings are shown by every command, and an error refuses the configuration. `settings.finding` makes one. An action
    may have this hook too.
    """
    raise NotImplementedError


@_hook("all")
def lint(settings: Settings, config: Config, implementers: Mapping[str, Sequence[Settings]]) -> Iterable[Finding]:
    """Traps in a configuration, alone or against the session's cluster, which may be empty. Asked by `fumarole check`.

    `settings` is the plugin's own entry. `implementers` has, for each hook, the entries that take part in it, in order.
    """
    raise NotImplementedError


@_hook("all")
def remedies(job: Job, task: Task | None, reasons: Sequence[Reason]) -> Iterable[Proposal | Sequence[Proposal]]:
    """Changes that might let a waiting job run. `explain` replays each, and shows those that work.

    Asked of a plugin that refused the job, with its own `reasons`; and of one that scores nodes, when there is room
    enough but in pieces. `task` is the pod that was refused, if any. A sequence is one change in degrees, the mildest
    first, of which the mildest that works is shown.
    """
    raise NotImplementedError
