"""What is installed, found out without a cluster."""

import inspect
import types
import typing
from collections.abc import Iterator, Mapping
from datetime import timedelta
from enum import Enum
from typing import Any

import attrs

from fumarole.authoring.blame import frames_to_blame
from fumarole.config.arguments import declared_arguments
from fumarole.engine.hooks import Implementation
from fumarole.engine.loading.catalog import Catalog, Extras, Offer, Role, checked_extras
from fumarole.errors import PluginError
from fumarole.findings import Finding, InputError, did_you_mean
from fumarole.hookspecs import WIRING
from fumarole.markers import UNDECLARED, Does
from fumarole.model.units import Duration, format_duration
from fumarole.wording import inert

_TYPE_NAMES = {
    int: "integer",
    float: "number",
    str: "text",
    bool: "boolean",
    Duration: "duration",
    timedelta: "duration",
}


@attrs.frozen
class HookInfo:
    hook: str
    method: str
    cached: str | None
    """What it declares that it reads."""
    flag: str | None
    """The flag that switches it off."""


@attrs.frozen
class ArgumentInfo:
    key: str
    """As in YAML. `a > b` is the key `b` inside the map `a`, and `*` stands for any name."""
    type: str
    required: bool
    default: Any
    doc: str


@attrs.frozen(kw_only=True)
class PluginInfo:
    name: str
    role: Role
    origin: str
    version: str | None
    doc: str = ""
    hooks: tuple[HookInfo, ...] = ()
    arguments: tuple[ArgumentInfo, ...] = ()
    kinds: tuple[str, ...] = ()
    memory: bool = False
    service: str | None = None
    """The name of its service's class."""
    does: tuple[str, ...] = ()
    """What an action declares, as the names in `Does`."""
    asks: tuple[str, ...] = ()
    error: str | None = None
    """Why it cannot be loaded."""


def plugins(name: str | None = None, *, plugins: Extras = ()) -> list[PluginInfo]:
    """All plugins and actions, broken ones included, or those called `name`. Raises InputError if there is none."""
    extras = checked_extras(plugins)
    catalog = Catalog(extras)
    offers = [offer for offer in catalog.offers if name in (None, offer.name)]
    if name is not None and not offers:
        fix = did_you_mean(name, (offer.name for offer in catalog.offers)) or "`fumarole plugins` lists them all"
        raise InputError(Finding("unknown-plugin", f"no plugin or action {name!r} is installed", fix))
    offers.sort(key=lambda offer: (offer.role == "action", offer.name, offer.origin))
    return [_describe(catalog, offer, extras) for offer in offers]


def _describe(catalog: Catalog, offer: Offer, extras: Extras) -> PluginInfo:
    info = PluginInfo(name=offer.name, role=offer.role, origin=offer.origin, version=offer.version)
    try:
        catalog.find(offer.role, offer.name)
        blueprint = offer.load()
        kinds = blueprint.usual_kinds()
    except PluginError as error:
        where = f"{error.hook}: " if error.hook else ""
        return attrs.evolve(info, error=f"{where}{inert(error.problem)}\n{frames_to_blame(error, extras)}".rstrip())
    does = Does() if blueprint.does is UNDECLARED else blueprint.does
    return attrs.evolve(
        info,
        doc=inspect.getdoc(blueprint.cls) or "",
        hooks=tuple(map(_hook, blueprint.implementations)),
        arguments=tuple(_arguments(blueprint.args, "")),
        kinds=tuple(dict.fromkeys(f"{kind} {kind.only}" if kind.only else str(kind) for kind in kinds)),
        memory=blueprint.memory is not None,
        service=blueprint.service.cls.__name__ if blueprint.service else None,
        does=tuple(name for name, value in attrs.asdict(does).items() if value is True),
        asks=does.asks,
    )


def _hook(one: Implementation) -> HookInfo:
    return HookInfo(one.hook, one.method, one.cached.reads if one.cached else None, WIRING[one.hook].flag)


def _arguments(schema: type | None, path: str) -> Iterator[ArgumentInfo]:
    for declared in declared_arguments(schema):
        key, wanted, default = path + declared.key, declared.type, declared.default
        item = typing.get_args(wanted)[-1] if typing.get_origin(wanted) in (dict, Mapping) else None
        required = default is attrs.NOTHING
        shown = None if required or declared.prefix or attrs.has(wanted) else _as_yaml(default, wanted)
        yield ArgumentInfo(key, _type_name(item if declared.prefix else wanted), required, shown, declared.doc)
        if attrs.has(wanted):
            yield from _arguments(wanted, f"{key} > ")
        elif item and attrs.has(item):
            yield from _arguments(item, f"{key} > " if declared.prefix else f"{key} > * > ")


def _type_name(wanted: Any) -> str:
    origin, parts = typing.get_origin(wanted), [p for p in typing.get_args(wanted) if p not in (type(None), ...)]
    if origin in (typing.Union, types.UnionType):
        return " or ".join(map(_type_name, parts))
    if origin is typing.Literal:
        return " or ".join(map(str, parts))
    if isinstance(wanted, type) and issubclass(wanted, Enum):
        return " or ".join(str(member.value) for member in wanted)
    if attrs.has(wanted):
        return "map"
    if origin and parts:
        return f"{'map' if origin in (dict, Mapping) else 'list'} of {_type_name(parts[-1])}"
    return _TYPE_NAMES.get(wanted) or str(getattr(wanted, "__name__", "any")).lower()


def _as_yaml(value: Any, wanted: Any = None) -> Any:
    """A default as one would write it."""
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, timedelta):
        return format_duration(value.total_seconds())
    if isinstance(value, int | float) and Duration in (wanted, *typing.get_args(wanted)):
        return format_duration(value)
    if value is None or isinstance(value, str | int | float):
        return value
    if attrs.has(type(value)):
        return {one.key: _as_yaml(getattr(value, one.field.name), one.type) for one in declared_arguments(type(value))}
    if isinstance(value, Mapping):
        return {str(key): _as_yaml(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [_as_yaml(item) for item in (value if isinstance(value, list | tuple) else sorted(value))]
    return str(value)
