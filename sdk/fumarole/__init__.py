"""The Volcano batch scheduler's plugin framework as a Python SDK.

The public API is the list in `__init__.pyi`, `fumarole.testing` and `fumarole.workloads`. All else is private.
"""

import lazy_loader

from fumarole.collector import importing as _importing

# Each name is imported on first use, so that a command pays only for itself.
_imported, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    with _importing():
        globals()[name] = value = _imported(name)
    return value
