"""Works out what a plugin's or action's class offers and asks for, without building it."""

from __future__ import annotations

import inspect
import re
import typing
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import NamedTuple

import attrs

from fumarole.engine.hooks import Implementation
from fumarole.engine.loading.implementations import has_hooks, implementations_of, parameters_of
from fumarole.errors import FAULTS, PluginError, describe
from fumarole.findings import did_you_mean
from fumarole.hookspecs import WIRING
from fumarole.markers import UNDECLARED, Does
from fumarole.model.kinds import AnyKind, Kind, as_kind
from fumarole.model.records import is_record

_CONSTRUCTOR_PARAMETERS = ("args", "session", "memory", "service", "log", "settings")
_SERVICE_PARAMETERS = ("args", "clock", "log", "settings")
_HEEDED = re.compile(r"((Pod|PodGroup|Queue|Node)\.(labels|annotations|spec)|Pod\.requests)\..+")


class ServiceClass(NamedTuple):
    cls: type
    wants: tuple[str, ...]


@attrs.frozen(eq=False, repr=False)
class Blueprint:
    """A plugin's or action's class, checked."""

    name: str
    cls: type
    wants: tuple[str, ...]
    """Its constructor's parameters."""
    args: type | None
    memory: type | None
    service: ServiceClass | None
    implementations: tuple[Implementation, ...]
    does: Does = UNDECLARED

    @property
    def logs(self) -> bool:
        return "log" in (*self.wants, *(self.service.wants if self.service else ()))

    @property
    def heeds(self) -> tuple[str, ...]:
        """The settings of the cluster's objects that would have no effect without it."""
        return tuple(getattr(self.cls, "heeds", ()))

    def kinds(self, args: object) -> tuple[AnyKind, ...]:
        """The kinds that it reads. A class whose `kinds` is a static method picks them by its arguments."""
        listed = getattr(self.cls, "kinds", ())
        try:
            listed = listed(args) if callable(listed) else listed
        except FAULTS as error:
            raise PluginError(self.name, "kinds", f"raised: {describe(error)}") from error
        is_list = isinstance(listed, Iterable) and not isinstance(listed, str)
        kinds = list(map(_with_version, listed)) if is_list else []
        if not (is_list and all(map(_names_a_kind, kinds))):
            example = 'kinds = ("v1/Service", "example.com/v1/Seat")'
            raise PluginError(self.name, "kinds", f"it must list Kind or apiVersion/Kind, as in {example}")
        for kind in map(as_kind, kinds):
            if kind.read_as is not None and not _reads_manifests(kind.read_as):
                fix = "Give an attrs class, a dataclass, or a function of the manifest"
                raise PluginError(self.name, "kinds", f"{kind} cannot be read as {kind.read_as!r}. {fix}")
        return tuple(map(as_kind, kinds))

    def usual_kinds(self) -> tuple[AnyKind, ...]:
        """Those that it reads with its default arguments. None, if they depend on a required one."""
        if not callable(getattr(self.cls, "kinds", ())) or self.args is None:
            return self.kinds(None)
        is_complete = all(field.default is not attrs.NOTHING for field in attrs.fields(self.args) if field.init)
        return self.kinds(self.args()) if is_complete else ()


@lru_cache(maxsize=256)
def inspect_plugin(name: str, cls: type) -> Blueprint:
    """Raises PluginError for the first mistake in the class."""
    if not (implementations := implementations_of(name, cls)):
        raise PluginError(name, None, f"{cls.__name__} has no hooks. Mark its methods with @hookimpl")
    return _blueprint(name, cls, implementations)


@lru_cache(maxsize=256)
def inspect_action(name: str, cls: type) -> Blueprint:
    if not callable(execute := getattr(cls, "execute", None)):
        raise PluginError(name, None, f"{cls.__name__} is no action. Give it a method execute(self, session, act)")
    if inspect.iscoroutinefunction(execute) or inspect.isgeneratorfunction(execute):
        raise PluginError(name, "execute", "its body would never run. Remove `async` or `yield`")
    taken = list(parameters_of(cls, "execute"))
    if len(taken) != 2 or taken == ["act", "session"]:
        raise PluginError(name, "execute", f"it takes ({', '.join(taken)}). Write execute(self, session, act)")
    does = _does(name, cls)
    # In a class that is a plugin too, the hooks are the plugin's.
    is_checked = hasattr(getattr(cls, "check_config", None), "fumarole_impl") and not has_hooks(cls)
    return attrs.evolve(_blueprint(name, cls, implementations_of(name, cls) if is_checked else ()), does=does)


def _does(name: str, cls: type) -> Does:
    does = getattr(cls, "does", UNDECLARED)
    if not isinstance(does, Does):
        raise PluginError(name, "does", "it must be a Does, as in does = Does(evicts=True)")
    if isinstance(does.asks, str):
        raise PluginError(name, "does", f"it cannot ask {does.asks!r}. Give a tuple of hooks")
    for hook in does.asks:
        if hook not in WIRING:
            raise PluginError(name, "does", f"it cannot ask {hook!r}. {did_you_mean(hook, WIRING)}".strip())
    return does


def _blueprint(name: str, cls: type, implementations: tuple[Implementation, ...]) -> Blueprint:
    wants = _wants(name, "__init__", cls, _CONSTRUCTOR_PARAMETERS)
    args, memory = (_attrs_class(name, cls, wanted) if wanted in wants else None for wanted in ("args", "memory"))
    if memory and any(field.default is attrs.NOTHING and field.init for field in attrs.fields(memory)):
        fix = f"Give each field of {memory.__name__} a default"
        raise PluginError(name, "__init__", f"the first cycle has no memory. {fix}")
    blueprint = Blueprint(name, cls, wants, args, memory, _service(name, cls, wants), implementations)
    if not callable(getattr(cls, "kinds", ())):
        blueprint.kinds(None)
    heeds = getattr(cls, "heeds", ())
    if not (isinstance(heeds, tuple | list) and all(isinstance(one, str) and _HEEDED.fullmatch(one) for one in heeds)):
        fix = 'as in heeds = ("Queue.spec.weight", "Pod.annotations.example.com/deadline")'
        raise PluginError(name, "heeds", f"it must list KIND.SECTION.KEY, {fix}")
    return blueprint


def _with_version(kind: AnyKind | str) -> AnyKind | str:
    """A name may give only the group, as in `apps/Deployment`."""
    return re.sub(r"^(?!v1/)([^/]+)/([^/]+)$", r"\1/v1/\2", kind) if isinstance(kind, str) else kind


def _names_a_kind(value: object) -> bool:
    """With its version: `example.com/Seat` would be a kind of the core group, and match nothing."""
    return isinstance(value, Kind | str) and re.fullmatch(r"(v1|[^/]+/[^/]+)/[^/]+", str(value)) is not None


def _reads_manifests(read_as: Callable[..., object]) -> bool:
    """Otherwise every object would be left out, as if the fault were its own."""
    try:
        return is_record(read_as) or bool(inspect.signature(read_as).bind({}))
    except TypeError:
        return False
    except ValueError:  # A built-in need not tell its signature.
        return True


def _wants(name: str, part: str, cls: type, offered: tuple[str, ...]) -> tuple[str, ...]:
    if inspect.getattr_static(cls, "__init__") is object.__init__:
        return ()  # To find that out, `inspect` would tokenize the text of a built-in's signature.
    wants = tuple(inspect.signature(cls).parameters)
    for parameter in wants:
        if parameter not in offered:
            fix = did_you_mean(parameter, offered) or "Put settings into an arguments class."
            raise PluginError(name, part, f"unknown parameter {parameter!r}. {fix} It may ask for {', '.join(offered)}")
    return wants


def _service(name: str, cls: type, wants: tuple[str, ...]) -> ServiceClass | None:
    if "service" not in wants:
        return None
    service = _annotation(name, cls, "service")
    if not isinstance(service, type):
        raise PluginError(name, "__init__", "service has no class as its type. Write `service: YourClass`")
    if hasattr(service, "__aenter__") and not hasattr(service, "__enter__"):
        raise PluginError(name, "service", "it is not awaited. Give it __enter__ and __exit__")
    if hasattr(service, "__enter__") != hasattr(service, "__exit__"):
        problem = f"{service.__name__} would be neither entered nor closed. Give it both __enter__ and __exit__"
        raise PluginError(name, "service", problem)
    needs = _wants(name, "service", service, _SERVICE_PARAMETERS)
    if "args" in needs and "args" not in wants:
        problem = f"its args are those of {cls.__name__}, whose constructor must take them too"
        raise PluginError(name, "service", problem)
    return ServiceClass(service, needs)


def _attrs_class(name: str, cls: type, parameter: str) -> type:
    resolved = _annotation(name, cls, parameter)
    if not (isinstance(resolved, type) and attrs.has(resolved)):
        fix = f"Write `{parameter}: YourClass`"
        if isinstance(resolved, type) and resolved.__module__ == cls.__module__:
            fix = f"Declare {resolved.__name__} with @attrs.{'frozen' if parameter == 'args' else 'define'}"
        raise PluginError(name, "__init__", f"{parameter} has no attrs class as its type. {fix}")
    return resolved


def _annotation(name: str, cls: type, parameter: str) -> object:
    constructor = inspect.getattr_static(cls, "__init__")
    annotation = inspect.get_annotations(constructor).get(parameter)
    try:
        # Only this annotation is resolved: the others may name types that were imported for type checkers alone.
        resolved = eval(annotation, constructor.__globals__, vars(cls)) if isinstance(annotation, str) else annotation
        if parameter != "service" and isinstance(resolved, type) and attrs.has(resolved):
            typing.get_type_hints(resolved)
    except NameError as error:
        raise PluginError(name, "__init__", f"the type of {parameter} is unknown: {describe(error)}") from None
    return resolved
