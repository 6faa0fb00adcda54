"""Reads the map that holds `actions` and `tiers`."""

from collections.abc import Collection, Iterator
from typing import Any

from fumarole.config.schema import FLAGS, Config, Settings
from fumarole.documents import Located
from fumarole.findings import Finding, did_you_mean

_DEFAULT_ACTIONS = "enqueue, allocate, backfill"
_TOP_KEYS = ("actions", "tiers", "configurations", "metrics")
_ENTRY_KEYS = ("name", "arguments", "enabled", "logLevel", *FLAGS)
_TYPE_NAMES = {dict: "a map", list: "a list", str: "text", bool: "true or false", int: "a whole number"}


def parse_config(source: Located) -> Config:
    """Raises InputError for what makes Volcano refuse the file; what it would pass over becomes a finding."""
    return _Parser().parse(source)


def _expect(place: Located, kind: type, what: str) -> Any:
    """The value at `place`, or an empty one if there is none."""
    if place.value is None:
        return kind()
    if type(place.value) is not kind:
        found = _TYPE_NAMES[type(place.value)] if isinstance(place.value, dict | list) else repr(place.value)
        raise place.error("wrong-type", f"{what} must be {_TYPE_NAMES[kind]}, not {found}")
    return place.value


def _items(place: Located, what: str) -> Iterator[Located]:
    """The maps in a list."""
    for index in range(len(_expect(place, list, what))):
        _expect(place[index], dict, f"each entry of {what}")
        yield place[index]


def _name(entry: Located, what: str) -> str:
    name: str = _expect(entry["name"], str, "name")
    if not name:
        raise entry.error("missing-name", f"this {what} has no name")
    return name


class _Parser:
    def __init__(self) -> None:
        self._findings: list[Finding] = []

    def parse(self, source: Located) -> Config:
        # A ConfigMap that lost its indentation has its own keys beside the configuration's.
        leftovers = source.value.get("kind") == "ConfigMap"
        if not leftovers:
            self._unknown_keys(source, _TOP_KEYS, "the configuration")
        actions = tuple(self._actions(source))
        plugins = tuple(self._plugins(source["tiers"]))
        return Config(actions, plugins, source, tuple(self._findings))

    def _actions(self, source: Located) -> Iterator[Settings]:
        listed = source["actions"]
        text = _expect(listed, str, "actions, which are separated by commas,")
        if not text.strip():
            text = _DEFAULT_ACTIONS
            message = f"there are no actions, so Volcano refuses this file; {text!r} is assumed"
            self._findings.append(listed.finding("no-actions", message, f'Add actions: "{text}"'))
        names = [name.strip() for name in text.split(",")]
        if "" in names:
            raise listed.error("unknown-action", "actions has an empty name", "Remove the stray comma")
        configured: dict[str, Located] = {}
        for entry in _items(source["configurations"], "configurations"):
            name = _name(entry, "entry of configurations")
            self._unknown_keys(entry, ("name", "arguments"), f"the configuration of {name}")
            if name not in names or name in configured:
                problem = "is configured twice" if name in configured else "is not among the actions"
                message = f"{name} {problem}, so this entry is ignored"
                self._findings.append(
                    entry.finding("unused-configuration", message, did_you_mean(name, {*names} - {name}))
                )
            configured.setdefault(name, entry)
        for name in names:
            if name in configured:
                yield Settings(
                    name, configured[name], arguments=_expect(configured[name]["arguments"], dict, "arguments")
                )
            else:
                yield Settings(name, listed)

    def _plugins(self, tiers: Located) -> Iterator[Settings]:
        for number, tier in enumerate(_items(tiers, "tiers")):
            self._unknown_keys(tier, ("plugins",), "a tier")
            for entry in _items(tier["plugins"], "plugins"):
                if entry["enabled"].value is None or _expect(entry["enabled"], bool, "enabled"):
                    yield self._plugin(entry, number)

    def _plugin(self, entry: Located, tier: int) -> Settings:
        name = _name(entry, "plugin")
        self._unknown_keys(entry, _ENTRY_KEYS, f"the entry of {name}")
        arguments = dict(_expect(entry["arguments"], dict, "arguments"))
        flags = {flag: _expect(entry[flag], bool, flag) for flag in FLAGS if entry.value.get(flag) is not None}
        level = entry["arguments"]["logLevel"] if "logLevel" in arguments else entry["logLevel"]
        arguments.pop("logLevel", None)
        return Settings(name, entry, tier, arguments, flags, _expect(level, int, "logLevel"))

    def _unknown_keys(self, place: Located, known: Collection[str], what: str) -> None:
        for key in place.value:
            if key not in known:
                code, fix = _advice(key, known)
                self._findings.append(place[key].finding(code, f"{key!r} is not a key of {what}, and is ignored", fix))


def _advice(key: object, known: Collection[str]) -> tuple[str, str]:
    if key in _ENTRY_KEYS and key != "name":
        return "misplaced-key", "It belongs beside a plugin's name"
    if "arguments" in known and "." in str(key):
        return "misplaced-key", "Indent it under arguments"
    return "unknown-key", did_you_mean(key, known)
