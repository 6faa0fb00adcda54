"""Reads the map that holds `actions` and `tiers`."""

from collections.abc import Collection, Iterator
from typing import Any

from fumarole.config.schema import FLAGS, Config, Settings
from fumarole.documents import Located
from fumarole.findings import Finding, did_you_mean

_DEFAULT_ACTIONS = "enqueue, allocate, backfill"
_TOP_KEYS = ("actions", "tiers", "configurations", "metrics")
_OUR_KEYS = ("enabled", "logLevel")
_ENTRY_KEYS = ("name", "arguments", *_OUR_KEYS, *FLAGS)
_REFUSED = "so Volcano refuses the whole file"
_TYPE_NAMES = {dict: "a map", list: "a list", str: "text", bool: "true or false", int: "a whole number"}


def parse_config(source: Located) -> Config:
    """What makes Volcano refuse the file is an error among the findings; what it would pass over, a warning."""
    return _Parser().parse(source)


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
        text = self._expect(listed, str, "actions, which are separated by commas,")
        if not isinstance(listed.value, str | None):
            text = _DEFAULT_ACTIONS
        elif not text.strip():
            text = _DEFAULT_ACTIONS
            message = f"there are no actions, so Volcano refuses this file; {text!r} is assumed"
            self._findings.append(listed.finding("no-actions", message, f'Add actions: "{text}"'))
        names = [name.strip() for name in text.split(",")]
        if "" in names:
            self._error(listed, "unknown-action", f"actions has an empty name, {_REFUSED}", "Remove the stray comma")
            names = list(filter(None, names))
        configured: dict[str, Located] = {}
        for entry in self._items(source["configurations"], "configurations"):
            if not (name := self._name(entry, "entry of configurations")):
                continue
            self._unknown_keys(entry, ("name", "arguments"), f"the configuration of {name}")
            if name not in names or name in configured:
                problem = "is configured twice" if name in configured else "is not among the actions"
                message = f"{name} {problem}, so this entry is ignored, as in Volcano"
                fix = did_you_mean(name, {*names} - {name}) or "Remove it"
                self._findings.append(entry.finding("unused-configuration", message, fix))
            configured.setdefault(name, entry)
        for name in names:
            if name in configured:
                yield Settings(
                    name, configured[name], arguments=self._expect(configured[name]["arguments"], dict, "arguments")
                )
            else:
                yield Settings(name, listed)

    def _plugins(self, tiers: Located) -> Iterator[Settings]:
        for number, tier in enumerate(self._items(tiers, "tiers")):
            self._unknown_keys(tier, ("plugins",), "a tier")
            for entry in self._items(tier["plugins"], "plugins"):
                self._expect(entry["enabled"], bool, "enabled")
                if entry["enabled"].value is not False and (name := self._name(entry, "plugin")):
                    yield self._plugin(name, entry, number)

    def _plugin(self, name: str, entry: Located, tier: int) -> Settings:
        self._unknown_keys(entry, _ENTRY_KEYS, f"the entry of {name}")
        arguments = dict(self._expect(entry["arguments"], dict, "arguments"))
        for flag in FLAGS:
            self._expect(entry[flag], bool, flag)
        flags = {flag: value for flag in FLAGS if isinstance(value := entry.value.get(flag), bool)}
        level = entry["arguments"]["logLevel"] if "logLevel" in arguments else entry["logLevel"]
        arguments.pop("logLevel", None)
        return Settings(name, entry, tier, arguments, flags, self._expect(level, int, "logLevel"))

    def _unknown_keys(self, place: Located, known: Collection[str], what: str) -> None:
        for key in place.value:
            if key not in known:
                code, fix = _advice(key, known)
                message = f"{key!r} is not a key of {what}, and is ignored, as in Volcano"
                self._findings.append(place[key].finding(code, message, fix))

    def _expect(self, place: Located, kind: type, what: str) -> Any:
        """The value at `place`, or an empty one if there is none of that kind."""
        if type(place.value) is kind:
            return place.value
        if place.value is not None:
            found = _TYPE_NAMES[type(place.value)] if isinstance(place.value, dict | list) else repr(place.value)
            outcome = "" if what in _OUR_KEYS else f", {_REFUSED}"
            quotes = ", without quotes" if kind in (bool, int) and isinstance(place.value, str) else ""
            message = f"{what} must be {_TYPE_NAMES[kind]}, not {found}{outcome}"
            self._error(place, "wrong-type", message, f"Write it as {_TYPE_NAMES[kind]}{quotes}")
        return kind()

    def _items(self, place: Located, what: str) -> Iterator[Located]:
        """The maps in a list."""
        for index in range(len(self._expect(place, list, what))):
            self._expect(place[index], dict, f"each entry of {what}")
            if isinstance(place[index].value, dict):
                yield place[index]

    def _name(self, entry: Located, what: str) -> str:
        if entry["name"].value in (None, ""):
            message = f"this {what} has no name, so Volcano passes over it"
            self._error(entry, "missing-name", message, "Add a name, or remove the dash that parts it from one")
        return str(self._expect(entry["name"], str, "name"))

    def _error(self, place: Located, code: str, message: str, fix: str) -> None:
        self._findings.append(place.finding(code, message, fix, "error"))


def _advice(key: object, known: Collection[str]) -> tuple[str, str]:
    if key == "logLevel":
        return "misplaced-key", "Volcano takes its log level from the flag -v; here it belongs beside a plugin's name"
    if key in _ENTRY_KEYS and key != "name":
        return "misplaced-key", "It belongs beside a plugin's name"
    if "arguments" in known and "." in str(key):
        return "misplaced-key", "Indent it under arguments"
    return "unknown-key", did_you_mean(key, known) or "Remove it"
