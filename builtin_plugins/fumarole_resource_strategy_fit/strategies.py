"""Which strategy and weight apply to a resource, by configuration and by a pod's annotations."""

import json
from collections.abc import Iterator, Mapping

from fumarole import Resources
from fumarole_resource_strategy_fit.arguments import STRATEGIES, Strategy
from fumarole_shared.fill import Term

TYPE_ANNOTATION = "volcano.sh/resource-strategy-scoring-type"
WEIGHT_ANNOTATION = "volcano.sh/resource-strategy-weight"


def is_malformed(key: str) -> bool:
    """A `*` may stand only at the end of a key, and not alone."""
    return key == "*" or "*" in key[:-1]


def _covers(key: str, resource: str) -> bool:
    if not key.endswith("*") or is_malformed(key):
        return False
    # No resource name has two slashes, so `nvidia.com/gpu/*` can only mean nvidia.com/gpu-a100 and its like.
    family = key.removesuffix("/*")
    if family != key and "/" in family:
        return resource.startswith((f"{family}-", f"{family}.", f"{family}/"))
    return resource.startswith(key[:-1])


def _strategy_for(resource: str, strategies: Mapping[str, Strategy]) -> Strategy | None:
    """An exact key wins, then the longest wildcard."""
    wildcards = (key for key in strategies if _covers(key, resource))
    return strategies.get(resource) or strategies.get(max(wildcards, key=len, default=""))


def read_overrides(type_text: str, weights_text: str) -> tuple[str | None, dict[str, int] | None]:
    """Raises ValueError for a malformed annotation."""
    if type_text and type_text not in STRATEGIES:
        raise ValueError(f"{TYPE_ANNOTATION} is {type_text!r}, not {' or '.join(STRATEGIES)}")
    if not weights_text:
        return type_text or None, None
    try:
        weights = json.loads(weights_text)
    except (ValueError, RecursionError):
        weights = None
    if not isinstance(weights, dict) or not all(type(w) is int and abs(w) < 2**63 for w in weights.values()):
        raise ValueError(f"{WEIGHT_ANNOTATION} is not a JSON object of whole numbers")
    return type_text or None, weights


def terms(strategies: Mapping[str, Strategy], request: Resources, type_text: str, weights_text: str) -> Iterator[Term]:
    try:
        own_type, own_weights = read_overrides(type_text, weights_text)
    except ValueError:
        own_type, own_weights = None, None
    for resource in sorted(name for name, amount in request.raw.items() if amount):
        strategy = _strategy_for(resource, strategies)
        weight = (strategy.weight if strategy else 0) if own_weights is None else own_weights.get(resource, 0)
        packs = (own_type or (strategy or Strategy()).type) == "MostAllocated"
        yield Term(resource, request.raw[resource], weight, packs)
