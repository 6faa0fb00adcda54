"""What was meant by a key that is not read where it stands, and how to say that."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import takewhile
from typing import Any, NamedTuple

from fumarole.config.schema import FLAGS, METRICS_KEYS, TOP_KEYS, Stray
from fumarole.config.spelling import longer_key, nearest_key, same_key
from fumarole.findings import Finding

_OTHER_WORDS = dict.fromkeys(("args", "params", "parameters", "options", "config"), "arguments")


class Lexicon(NamedTuple):
    """The keys that one plugin or action reads."""

    name: str
    arguments: Mapping[str, Sequence[str] | None]
    """For one that is a map, the keys that it may have, if those are fixed. None for any other."""
    flags: Sequence[str] = ()
    """Those that govern a hook that it has."""
    is_action: bool = False
    is_listed: bool = True


class _Home(NamedTuple):
    """A place where keys are read."""

    keys: Sequence[str]
    way: str
    """How a key gets there."""
    is_elsewhere: bool = False
    """Whether it belongs to another plugin or action."""


def stray_finding(stray: Stray, lexicons: Sequence[Lexicon] = ()) -> Finding:
    own = next((one for one in lexicons if one.name == stray.owner), None)
    is_misplaced, fix = _advice(stray, own, [one for one in lexicons if one is not own])
    if stray.level == "arguments":
        code, message = "unknown-argument", f"{stray.what} has no argument {stray.key!r}, so it is ignored"
    else:
        code, message = "unknown-key", f"{stray.key!r} is not a key of {stray.what}, and is ignored"
    if is_misplaced:
        code = "misplaced-key"
    return stray.within[stray.key].finding(code, f"{message}, as in Volcano", fix)


def _advice(stray: Stray, own: Lexicon | None, others: Sequence[Lexicon]) -> tuple[bool, str]:
    """Whether the key is at the wrong level, and the fix."""
    key, emptied = str(stray.key), _empty_map_above(stray, own)
    if key == "logLevel":
        return True, "Volcano takes its log level from the flag -v; here it belongs beside a plugin's name"
    if key == "name" and stray.level == "tier" and not stray.within["plugins"].value:
        return True, "Indent this entry under plugins"
    if emptied and stray.level == "arguments" and not same_key(key, stray.known):
        return True, f"Indent it under {emptied}"
    if reshaped := _reshaped(stray, own):
        return False, reshaped
    here, near = _Home(stray.known, ""), list(_near_homes(stray, own))
    inner, far = list(_inner_homes(own)), list(_far_homes(stray, others))
    # The nearer a place, the less alike a key of it has to be.
    searches: list[tuple[Sequence[_Home], Callable[[str, Sequence[str]], str | None]]] = [
        ([here, *near], same_key),
        ([*inner, *far], lambda key, keys: None if _is_plain(key) else same_key(key, keys)),
        ([here, *near], lambda key, keys: _meant(key, keys, own)),
        ([*inner, *far], nearest_key),
    ]
    for home, meant in ((home, search(key, home.keys)) for homes, search in searches for home in homes):
        if meant and home is here:
            return False, _respelt(stray, meant)
        if meant:
            is_misplaced = not (home.is_elsewhere and stray.level == "arguments")
            return is_misplaced, home.way + ("" if meant == key else f", as {meant}")
    if emptied:
        return True, f"Indent it under {emptied}"
    if stray.level == "entry" and not own:
        return "." in key, f"If {stray.owner} reads it, indent it under arguments"
    if stray.level == "arguments":
        return False, f"Use an argument that `fumarole plugins {stray.owner}` lists, or remove it"
    return False, "Remove it"


def _meant(key: str, known: Sequence[str], own: Lexicon | None) -> str | None:
    """The plugin's own flags go first: `enablePreempt` is as near to `enablePreemptive` as to `enablePreemptable`."""
    prefix, flags = (f"{own.name}.", [flag for flag in own.flags if flag in known]) if own else ("", [])
    for stem in dict.fromkeys(
        (key.replace("disable", "enable"), key.removesuffix(".weight"), key.removeprefix(prefix))
    ):
        exact = same_key(_OTHER_WORDS.get(stem, stem), known) or same_key(prefix + stem, known)
        if meant := exact or nearest_key(stem, flags) or nearest_key(stem, known) or longer_key(stem, known):
            return meant
    return None


def _respelt(stray: Stray, meant: str) -> str:
    key, value = str(stray.key), stray.within[stray.key].value
    if stray.within[meant].value is not None:
        return f"{meant} is set too. Keep one of the two values, under that name"
    if key == f"{meant}.weight":
        return f"Drop .weight, so that it reads {meant}"
    if key.lower().startswith("disable") and isinstance(value, bool):
        return f"Write {meant}: {str(not value).lower()} in its place"
    return f"Did you mean {meant!r}?"


def _reshaped(stray: Stray, own: Lexicon | None) -> str | None:
    """For keys that are nested where dots are read, and the reverse."""
    if own is None or stray.level != "arguments":
        return None
    key, value = str(stray.key), stray.within[stray.key].value
    joined = [same_key(dotted, stray.known) for dotted in _dotted(key, value)] if isinstance(value, dict) else []
    if joined and all(joined):
        return f"Join the keys with dots, as in {joined[0]}"
    outer, _, inner = key.partition(".")
    if inner and outer in stray.known and (keys := own.arguments.get(outer)) is not None:
        return f"Write it as {nearest_key(inner, keys) or inner}, indented under {outer}"
    return None


def _dotted(key: str, value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        for inner, one in value.items():
            yield from _dotted(f"{key}.{inner}", one)
    else:
        yield key


def _empty_map_above(stray: Stray, own: Lexicon | None) -> str | None:
    """A key that opens a map and has nothing under it has lost the lines that follow."""
    above = [key for key in takewhile(lambda key: key != stray.key, stray.within.value) if key in stray.known]
    maps = {"arguments", "metrics", *(key for key, keys in (own.arguments.items() if own else ()) if keys is not None)}
    return above[-1] if above and above[-1] in maps and stray.within[above[-1]].value is None else None


def _near_homes(stray: Stray, own: Lexicon | None) -> Iterator[_Home]:
    """The other levels of the entry that the key stands in, or follows."""
    if stray.level in ("tier", "arguments") and stray.owner and not (own and own.is_action):
        flags = own.flags if own and stray.level == "tier" else FLAGS
        yield _Home(["arguments", "enabled", "enableHierarchy", *flags], f"Move it beside the name of {stray.owner}")
    if own:
        is_beside_name = stray.level in ("entry", "configuration")
        yield _Home(list(own.arguments), "Indent it under arguments" if is_beside_name else _to_arguments(own))


def _inner_homes(own: Lexicon | None) -> Iterator[_Home]:
    for outer, keys in own.arguments.items() if own else ():
        if own and keys:
            yield _Home(keys, f"Move it under {outer}, in the arguments of {own.name}")


def _far_homes(stray: Stray, others: Sequence[Lexicon]) -> Iterator[_Home]:
    if stray.level != "top":
        yield _Home(TOP_KEYS, "Move it to the top level")
    if stray.level == "top":
        yield _Home(METRICS_KEYS, "Indent it under metrics")
        yield _Home(["plugins"], "Make it an item of tiers")
    yield _Home([*FLAGS, "arguments"], "Move it beside the name of the plugin that it is meant for")
    for other in others:
        keys = [key for key in other.arguments if not _is_plain(key)]
        yield _Home(keys, _to_arguments(other), is_elsewhere=True)


def _is_plain(key: str) -> bool:
    """A key such as `weight` says nothing of whose it is."""
    return key.isalpha() and key.islower()


def _to_arguments(owner: Lexicon) -> str:
    if not owner.is_listed:
        return f"Add the plugin {owner.name}, and move it to the arguments of {owner.name}"
    return f"Move it to the arguments of {owner.name}" + (" in configurations" if owner.is_action else "")
