"""A policy's plugins, asked as one."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from types import MethodType
from typing import Any

from fumarole.engine.hooks import Hook
from fumarole.engine.refusals import Refusal
from fumarole.engine.rules import RULES, Namings, Permitted
from fumarole.hookspecs import WIRING
from fumarole.model.nodes import Domain
from fumarole.model.resources import Resources
from fumarole.model.snapshot import StaticNode
from fumarole.model.state import Job, Node, Queue, Subgroup, Task
from fumarole.model.writes import Wait, Write

_Key = tuple[Any, ...]
_Candidates = tuple[Task, ...]


class Tiers:
    """Each attribute asks one hook of every plugin, and combines the answers by the rule that the hook declares.

    The hooks that are asked about many nodes at once are the `Placer`'s.
    """

    queue_order_fn: Callable[[Queue], _Key]
    job_order_fn: Callable[[Job], _Key]
    task_order_fn: Callable[[Task], _Key]
    subgroup_order_fn: Callable[[Subgroup], _Key]
    victim_queue_order_fn: Callable[[Queue, Queue], _Key]
    job_valid: Callable[[Job], Refusal | None]
    job_ready: Callable[[Job], Refusal | None]
    subgroup_ready: Callable[[Subgroup], Refusal | None]
    overused: Callable[[Queue], Refusal | None]
    allocatable: Callable[[Queue, Task], Refusal | None]
    preemptive: Callable[[Queue, Sequence[Task]], Refusal | None]
    pre_predicate_fn: Callable[[Task], Refusal | None]
    post_predicate_fn: Callable[[Task, Node], Refusal | None]
    protected: Callable[[Task], Refusal | None]
    job_domains_fn: Callable[[Job, bool], tuple[Hook, object] | None]
    domain_levels_fn: Callable[[Job | Subgroup, Domain, bool], tuple[Hook, object] | None]
    domain_order_fn: Callable[[Subgroup, Domain, bool], float]
    job_enqueueable: Callable[[Job], Refusal | None]
    job_pipelined: Callable[[Job], Refusal | None]
    subgroup_pipelined: Callable[[Subgroup], Refusal | None]
    job_starving: Callable[[Job], bool]
    preemptable: Callable[[Task, _Candidates], Permitted]
    reclaimable: Callable[[Task, _Candidates], Permitted]
    gang_victims: Callable[[Job, _Candidates], Permitted]
    evictable: Callable[[_Candidates], Permitted]
    victim_tasks: Callable[[_Candidates, Collection[Task]], Namings]
    job_enqueued: Callable[[Job], None]
    on_allocate: Callable[[Task, Node], None]
    on_deallocate: Callable[[Task, Node], None]
    bind_annotations: Callable[[Task, Node], dict[str, str]]
    pre_bind: Callable[[Task, Node], Iterator[tuple[Hook, Write | Wait | Refusal]]]
    added_request: Callable[[Task], Resources]
    added_allocatable: Callable[[StaticNode], Resources]
    on_session_close: Callable[[], None]

    def __init__(self, hooks: Mapping[str, list[Hook]]) -> None:
        self.hooks = hooks
        """Each hook's implementations in tier order. A batch form is listed with its scalar hook."""


class _Asker:
    """A hook is wired to its rule when it is first asked, since most never are."""

    def __init__(self, name: str) -> None:
        self._name, self._rule = name, RULES[WIRING[name].rule]

    def __get__(self, tiers: Tiers, owner: type) -> object:
        # Python calls a bound method faster than a `partial`.
        asked = tiers.__dict__[self._name] = MethodType(self._rule, tiers.hooks[self._name])
        return asked


for _name in Tiers.__annotations__:
    setattr(Tiers, _name, _Asker(_name))
