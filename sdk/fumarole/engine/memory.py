"""The plugins' memory: copied for each cycle, and as JSON."""

from __future__ import annotations

import json
from copy import deepcopy
from functools import cache
from typing import TYPE_CHECKING, Any

from fumarole.errors import FAULTS, PluginError, describe
from fumarole.model.resources import Resources

if TYPE_CHECKING:
    from cattrs.preconf.json import JsonConverter


def copied(plugin: str, memory: Any) -> Any:
    try:
        return deepcopy(memory)
    except FAULTS as error:
        raise PluginError(plugin, "memory", f"it cannot be copied: {describe(error)}. Keep plain data in it") from None


def as_json(memory: Any) -> Any:
    """As JSON data. It raises whatever cattrs or json does."""
    return json.loads(_converter().dumps(memory))


def from_json(data: Any, cls: type) -> Any:
    return _converter().structure(data, cls)


@cache
def _converter() -> JsonConverter:
    from cattrs.preconf.json import make_converter

    converter = make_converter()
    converter.register_unstructure_hook(Resources, dict)
    converter.register_structure_hook(Resources, lambda amounts, _: Resources(amounts))
    return converter
