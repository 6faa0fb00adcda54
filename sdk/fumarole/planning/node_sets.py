"""The nodes that a user means by patterns and a label selector."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from fumarole.findings import Finding, InputError, bad_option, did_you_mean
from fumarole.model.selectors import Requirement, Selector
from fumarole.model.snapshot import StaticNode
from fumarole.wording import listed

_TERM = re.compile(
    r"(?P<absent>!)?(?P<key>[\w./-]+)"
    r"(?:\s*(?P<sign>!=|==?)\s*(?P<value>[\w.-]*)|\s+(?P<word>in|notin)\s*\((?P<values>[^()]*)\))?"
)


def chosen_nodes(nodes: Sequence[StaticNode], patterns: Sequence[str], selector: str | None) -> list[str]:
    """Those that match any pattern, and the selector. Raises InputError if a pattern or the selector matches none."""
    if not patterns and selector is None:
        raise bad_option("no nodes are named", "Give a name, a pattern such as 'l4-*', or -l.")
    names = [node.name for node in nodes]
    for pattern in patterns:
        if not any(fnmatchcase(name, pattern) for name in names):
            raise InputError(Finding("unknown-name", f"no node matches {pattern!r}", _advice(pattern, nodes)))
    named = [node for node in nodes if not patterns or any(fnmatchcase(node.name, one) for one in patterns)]
    wanted = Selector() if selector is None else _parse(selector)
    if chosen := sorted(node.name for node in named if wanted.matches(node.labels)):
        return chosen
    keys = {one.key for one in wanted.requirements}
    offered = sorted({f"{key}={node.labels[key]}" for node in named for key in keys & node.labels.keys()})
    nearest = did_you_mean(min(keys), {key for node in named for key in node.labels})
    fix = f"They have {listed(offered, 6)}." if offered else nearest
    raise InputError(Finding("unknown-name", f"no node{' of those' * bool(patterns)} has the labels {selector!r}", fix))


def _advice(pattern: str, nodes: Sequence[StaticNode]) -> str:
    labels = (f"{key}={value}" for node in nodes for key, value in node.labels.items())
    if label := next((label for label in labels if pattern in (label, label.partition("=")[2])), None):
        return f"For the nodes with that label, write -l {label}"
    return did_you_mean(pattern, (node.name for node in nodes))


def _parse(selector: str) -> Selector:
    """As kubectl reads it."""
    requirements = []
    for term in re.split(r",(?![^()]*\))", selector):
        match = _TERM.fullmatch(term.strip())
        if match is None or (match["absent"] and (match["sign"] or match["word"])):
            fix = "Write it as for kubectl: pool=l4,zone!=a or 'pool in (l4,a100)'."
            raise bad_option(f"{term.strip()!r} is not a label selector", fix)
        if match["sign"] or match["word"]:
            operator = "NotIn" if match["sign"] == "!=" or match["word"] == "notin" else "In"
            values = [match["value"]] if match["sign"] else match["values"].split(",")
            requirements.append(Requirement(match["key"], operator, frozenset(map(str.strip, values))))
        else:
            requirements.append(Requirement(match["key"], "DoesNotExist" if match["absent"] else "Exists"))
    return Selector(tuple(requirements))
