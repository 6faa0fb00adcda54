"""Finds a class's hooks, and refuses those that could not be called as they are written."""

import dis
import inspect
import threading
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import attrs
import pluggy

from fumarole import hookspecs
from fumarole.engine.hooks import Implementation
from fumarole.engine.loading.declarations import declaration_mistake, forms_mistake
from fumarole.errors import PluginError
from fumarole.findings import did_you_mean
from fumarole.hookspecs import NODE_HOOKS, OWN_KEY_HOOKS, VICTIM_HOOKS, WIRING

_HOOKS_OF_FIRST_RELEASE = """
    queue_order_fn job_order_fn task_order_fn victim_queue_order_fn job_valid job_ready overused allocatable preemptive
    pre_predicate_fn protected predicate_fn batch_predicate_fn node_order_fn batch_node_order_fn best_node_fn
    job_domains_fn job_enqueueable job_pipelined job_starving preemptable reclaimable job_enqueued on_allocate
    on_deallocate bind_annotations on_session_close check_config lint
"""
_RESERVED_NAMES = frozenset(_HOOKS_OF_FIRST_RELEASE.split())
"""It never grows: a plugin that is older than a hook may have a helper of the same name."""
_OF_KUBE_SCHEDULER = {
    "preenqueue": "job_enqueueable",
    "less": "job_order_fn",
    "prefilter": "pre_predicate_fn",
    "filter": "predicate_fn",
    "score": "node_order_fn",
    "reserve": "on_allocate",
    "unreserve": "on_deallocate",
}
"""The hook that is nearest to each of its extension points."""
_CONSTANT = frozenset(["RESUME", "NOP", "LOAD_CONST", "RETURN_VALUE", "RETURN_CONST"])
"""The only instructions of a function whose body is a docstring or `...`."""


def implementations_of(name: str, cls: type) -> tuple[Implementation, ...]:
    """In the order written. Raises PluginError for the first mistake."""
    found = {one.method: one for one in _implementations(name, cls)}
    for scalar in found.values():
        if (batch := found.get(f"batch_{scalar.method}")) and (problem := forms_mistake(scalar, batch)):
            raise PluginError(name, batch.method, problem)
    return tuple(found.values())


def has_hooks(cls: type) -> bool:
    """An action's `check_config` does not make it a plugin."""
    marked = {name for name, member in _members(cls) if hasattr(member, "fumarole_impl")}
    return bool(marked - {"check_config"} if hasattr(cls, "execute") else marked)


def _attributes(cls: type) -> dict[str, Any]:
    """As they are written and in that order, inherited ones first."""
    return {name: value for base in reversed(cls.__mro__[:-1]) for name, value in vars(base).items()}


def _members(cls: type) -> Iterator[tuple[str, Any]]:
    """Those that are functions."""
    for name in _attributes(cls):
        if inspect.isroutine(member := getattr(cls, name, None)):
            yield name, member


class _Manager(pluggy.PluginManager):
    def __init__(self) -> None:
        super().__init__("fumarole")
        self.add_hookspecs(hookspecs)
        self.add_hookspecs(_CachedSpecs)
        self._checking = threading.Lock()

    def check(self, name: str, cls: type) -> None:
        """It keeps no plugin, so that one manager serves all schedulers."""
        with self._checking:
            try:
                self.register(_StandIn(cls), name)
            except pluggy.PluginValidationError as error:
                raise PluginError(name, None, str(error)) from None
            finally:
                self.unregister(name=name)

    def parse_hookimpl_opts(self, plugin: object, name: str) -> pluggy.HookimplOpts | None:
        options = super().parse_hookimpl_opts(plugin, name)
        if options is None or not hasattr(getattr(plugin, name), "fumarole_cached"):
            return options
        hook = options.get("specname") or name
        takes_shape = hook in NODE_HOOKS + VICTIM_HOOKS and getattr(plugin, name).fumarole_cached.reads != "auto"
        return {**options, "specname": f"cached_{hook}"} if takes_shape else options


@cache
def _manager() -> _Manager:
    """Reading the hooks' specifications takes longer than checking a plugin against them."""
    return _Manager()


class _StandIn:
    """What pluggy registers, since the plugin itself is built anew for each cycle."""

    def __init__(self, cls: type) -> None:
        for method, function in _members(cls):
            if hasattr(function, "fumarole_impl"):
                setattr(self, method, inspect.getattr_static(cls, method).__get__(self, cls))

    def __dir__(self) -> list[str]:
        return list(vars(self))


class _CachedSpecs:
    """Under `@cached`, a hook takes a shape in place of the task."""

    _spec = pluggy.HookspecMarker("fumarole")

    @_spec
    def cached_predicate_fn(self, shape: object, node: object) -> None: ...
    @_spec
    def cached_node_order_fn(self, shape: object, node: object) -> None: ...
    @_spec
    def cached_batch_predicate_fn(self, shape: object, nodes: object) -> None: ...
    @_spec
    def cached_batch_node_order_fn(self, shape: object, nodes: object) -> None: ...
    @_spec
    def cached_preemptable(self, shape: object, candidates: object) -> None: ...
    @_spec
    def cached_reclaimable(self, shape: object, candidates: object) -> None: ...


def _implementations(name: str, cls: type) -> Iterator[Implementation]:
    manager = _manager()
    for method, member in _attributes(cls).items():
        inner = member.fget if isinstance(member, property) else member
        is_suspect = hasattr(inner, "fumarole_impl") and not inspect.isfunction(member)
        if is_suspect and manager.parse_hookimpl_opts(cls, method) is None:
            raise PluginError(name, method, "a hook must be a plain method. To reuse its answers, use @cached")
    for method, function in _members(cls):
        options = manager.parse_hookimpl_opts(cls, method)
        if options is None:
            if method in _RESERVED_NAMES or hasattr(function, "fumarole_cached"):
                raise PluginError(name, method, "it would never be called. Mark it with @hookimpl, or rename it")
            continue
        specname = options.get("specname") or method
        hook = specname.removeprefix("cached_")
        if hook not in WIRING:
            raise PluginError(name, method, f"there is no hook {hook!r}. {_hook_meant(hook)}")
        offered = getattr(manager.hook, specname).spec.argnames
        instance, taken = _parameters(cls, method)
        declared = getattr(function, "fumarole_cached", None)
        if declared and declared.reads == "auto" and hook in OWN_KEY_HOOKS:
            declared = attrs.evolve(declared, reads="own")
        problem = (
            _option_mistake(options, function, hook)
            or (declared and declaration_mistake(hook, declared, taken))
            or _parameter_mistake(hook, offered, instance, taken)
        )
        if problem:
            raise PluginError(name, method, problem)
        picks = None if tuple(taken) == offered else tuple(map(offered.index, taken))
        condition = getattr(function, "fumarole_condition", None)
        is_only_a_promise = hook == "job_likeness" and _is_constant(function)
        yield Implementation(hook, method, picks, declared, condition, is_only_a_promise)
    manager.check(name, cls)


def _hook_meant(name: str) -> str:
    if ours := _OF_KUBE_SCHEDULER.get(name.lower().replace("_", "")):
        return f"Did you mean {ours!r}?"
    own = 'Take one from docs/hooks.md, or for a name of your own, add specname="..." to @hookimpl'
    return did_you_mean(name, WIRING) or own


def _is_constant(function: Callable[..., Any]) -> bool:
    return inspect.isfunction(function) and all(step.opname in _CONSTANT for step in dis.get_instructions(function))


def parameters_of(cls: type, method: str) -> dict[str, inspect.Parameter]:
    return _parameters(cls, method)[1]


def _parameters(cls: type, method: str) -> tuple[str | None, dict[str, inspect.Parameter]]:
    """The name of the one that receives the instance, or None for a method that gets none; and the others."""
    parameters = dict(inspect.signature(getattr(cls, method)).parameters)
    if not inspect.isfunction(inspect.getattr_static(cls, method)):
        return None, parameters
    instance = next(iter(parameters), "")
    parameters.pop(instance, None)
    return instance, parameters


def _option_mistake(options: pluggy.HookimplOpts, function: Callable[..., Any], hook: str) -> str | None:
    if options.get("wrapper") or options.get("hookwrapper"):
        return "hook wrappers are not supported. Write a plain hook"
    if options.get("tryfirst") or options.get("trylast"):
        return "tryfirst and trylast have no effect. Order plugins in the tiers instead"
    if inspect.iscoroutinefunction(function):
        return "hooks are not awaited. Remove `async`"
    if inspect.isgeneratorfunction(function) and WIRING[hook].rule == "event":
        return "an event's answer is not looked at, so its body would never run. Remove `yield`"
    return None


def _parameter_mistake(
    hook: str, offered: tuple[str, ...], instance: str | None, taken: dict[str, inspect.Parameter]
) -> str | None:
    if WIRING[hook].static and instance is not None:
        return "it is asked before the plugin is built. Put @staticmethod above @hookimpl"
    if instance in ("", *offered):
        return "its first parameter must be self"
    for name, parameter in taken.items():
        if name == "task" and "shape" in offered:
            return "a cached hook receives the value of `by` instead of the task. Rename `task` to `shape`"
        if name not in offered:
            takes = f"{hook} takes ({', '.join(offered)})"
            if WIRING[hook].rule == "order" and len(taken) > len(offered):
                takes += " and returns a sort key, where Volcano's compares two"
            return f"unknown parameter {name!r}. {takes}. {did_you_mean(name, offered)}".strip()
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.POSITIONAL_ONLY):
            return f"{name} must be a plain positional parameter"
    return None
