"""Points at the line of a plugin that an error is about."""

import inspect
import re
import traceback
from contextlib import suppress

from fumarole.engine.loading.catalog import Catalog, Extras
from fumarole.errors import PluginError
from fumarole.findings import InputError


def frames_to_blame(error: PluginError, extras: Extras) -> str:
    """Those in which the plugin raised. If it did not raise, the definition of the member at fault, as a frame."""
    if error.frames() or error.hook is None:
        return error.frames()
    with suppress(InputError, PluginError, OSError, TypeError):  # A class may have no source, or have lost it since.
        classes = [offer.find_class() for offer in Catalog(extras).offers if offer.name == error.plugin]
        if classes:
            # An action and a plugin may share a name.
            return _definition(next((cls for cls in classes if hasattr(cls, error.hook)), classes[0]), error.hook)
    return ""


def _definition(cls: type, member: str) -> str:
    if member in ("args", "memory", "service"):
        member = "__init__"
    owner = next((base for base in cls.__mro__ if member in vars(base)), cls)
    function = inspect.unwrap(getattr(owner, member)) if member in vars(owner) else None
    is_written = inspect.isfunction(function) and not function.__code__.co_filename.startswith("<")
    source = function if function and is_written else owner
    lines, first = inspect.getsourcelines(source)
    start = re.compile(r"\s*(async )?def " if is_written else rf"\s*(def )?{re.escape(member)}\s*[(:=]")
    at = next((at for at, line in enumerate(lines) if start.match(line)), 0)
    frame = traceback.FrameSummary(inspect.getfile(source), first + at, source.__name__, line=lines[at])
    return "".join(traceback.format_list([frame]))
