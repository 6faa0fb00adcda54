"""What is wrong with a hook's `@cached`, in words that say how to mend it."""

from collections.abc import Collection

from fumarole.engine.hooks import Implementation
from fumarole.hookspecs import NODE_HOOKS, OWN_KEY_HOOKS, VICTIM_HOOKS
from fumarole.markers import Reads, cached


def declaration_mistake(hook: str, declared: cached, taken: Collection[str]) -> str | None:
    """`taken` are the method's parameters."""
    if hook in OWN_KEY_HOOKS:
        return _order_mistake(hook, declared)
    if hook in VICTIM_HOOKS:
        return _victim_mistake(declared, taken)
    if hook == "gang_victims":
        return None if declared == cached() else "gang_victims can only be under a bare @cached"
    if declared.by_queue:
        return "only victim hooks are cached by queue. Remove by_queue="
    if hook not in NODE_HOOKS:
        return "only node, order and victim hooks can be cached. Remove @cached"
    return _bare_mistake(hook, declared, taken) if declared.reads == "auto" else _shaped_mistake(hook, declared)


def forms_mistake(scalar: Implementation, batch: Implementation) -> str | None:
    if _reads(scalar) == _reads(batch):
        return None
    if _reads(scalar) == "auto":
        return f"{scalar.method} is under a bare @cached. Remove one of the two"
    return f"it is a form of {scalar.method}. Give both the same @cached"


def _reads(implementation: Implementation) -> Reads | None:
    return implementation.cached.reads if implementation.cached else None


def _order_mistake(hook: str, declared: cached) -> str | None:
    if declared != cached(reads="own", lasting=declared.lasting):
        return 'an order hook can only be declared @cached(reads="own"), or just @cached'
    if declared.lasting and hook not in ("job_order_fn", "task_order_fn"):
        return "only the keys of jobs and tasks can last. Remove lasting="
    return None


def _bare_mistake(hook: str, declared: cached, taken: Collection[str]) -> str | None:
    if hook.startswith("batch_"):
        return "a batch form cannot be under a bare @cached. Give it by= and reads=, or write only the scalar form"
    if declared != cached():
        return 'by=, normalize= and lasting= need reads="static", "resources" or "node". Add it, or write just @cached'
    if "shape" in taken:
        return "under a bare @cached it receives the task. Rename `shape` to `task`, or add by= and reads="
    return None


def _shaped_mistake(hook: str, declared: cached) -> str | None:
    if declared.reads not in ("static", "resources", "node"):
        return f'reads={declared.reads!r} is not one of "static", "resources" and "node"'
    if not callable(declared.by):
        return "@cached needs by=, a function from the task to all that the hook reads of it"
    if declared.lasting and declared.reads == "node":
        return 'only answers with reads="static" or "resources" can last. Remove lasting='
    if declared.normalize and "predicate" in hook:
        return "only scores are normalised. Remove normalize="
    return None


def _victim_mistake(declared: cached, taken: Collection[str]) -> str | None:
    forms = cached(reads="cluster", by=declared.by), cached(reads="own", by=declared.by, by_queue=declared.by_queue)
    if declared in forms and (callable(declared.by) or "shape" not in taken):
        return None
    return 'a victim hook can only be declared @cached(by=..., reads="cluster"), or the same with reads="own"'
