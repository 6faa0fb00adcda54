"""What a plugin's author marks hooks and answers with."""

from collections.abc import Callable, Hashable
from enum import Enum
from typing import Any, Final, Literal, TypeVar

import attrs
import pluggy

from fumarole.model.state import Task

_Method = TypeVar("_Method", bound=Callable[..., Any])

hookimpl: Final = pluggy.HookimplMarker("fumarole")
"""Marks a method as a hook. `@hookimpl(specname="predicate_fn")` lets it have another name."""


class NoRoom(str):
    """A predicate's reason when evicting pods from the node might help."""

    __slots__ = ()


class Permit(Enum):
    """The type of `PERMIT`."""

    PERMIT = "permit"


PERMIT: Final = Permit.PERMIT
"""A vote in favour. Unless this tier also rejects, later tiers are not asked, and their quotas do not apply."""

Reads = Literal["static", "resources", "node", "own", "cluster"]


@attrs.frozen(kw_only=True)
class cached:
    """Declares all that a hook's answer depends on, so that the engine may reuse it within a cycle.

    A node hook receives `shape`, the value of `by`, instead of the task. It may be asked about any node, also one that
    another check refuses. `reads` says what it gets as the node:

    - `"static"`: a `StaticNode`. Asked once for each shape and node.
    - `"resources"`: only the node's `Ledger`. Asked once for all nodes that stand alike.
    - `"node"`: the `Node`, with pods and ledger. Asked again when they change.

    `normalize` turns the scores of a task's candidates, as an array, into the scores that count. It may be a method
    that is defined earlier in the class.

    With `lasting`, a `"static"` or `"resources"` answer is reused in later cycles too, until a node comes, goes or is
    edited. It must then not depend on the time, on memory, or on queues, jobs and other objects.

    An order hook takes `reads="own"` and no `by`: its key changes only when the item's own tasks do.

    `preemptable` and `reclaimable` take `reads="cluster"` and receive `shape` too. They may read anything else, and
    are asked again after any placement or eviction. One that has no `task` parameter needs no declaration.
    """

    reads: Reads
    by: Callable[[Task], Hashable] | None = None
    normalize: Callable[..., Any] | None = None
    lasting: bool = False

    def __call__(self, method: _Method) -> _Method:
        vars(method)["fumarole_cached"] = self
        return method


def active_if(condition: Callable[[Any], object]) -> Callable[[_Method], _Method]:
    """Leaves a hook out of any cycle in which `condition(self)` is false, as if the plugin did not have it."""

    def mark(method: _Method) -> _Method:
        vars(method)["fumarole_condition"] = condition
        return method

    return mark
