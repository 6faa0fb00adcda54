"""Loggers for plugins."""

import sys
from typing import Any

DEBUG_LEVEL = 4
"""The `logLevel` from which a plugin's debug lines and scores are logged."""


def plugin_logger(name: str, log_level: int) -> Any:
    """A structlog logger that follows the program's configuration, or else writes plain lines to stderr."""
    # Slow to import, and most configurations log nothing.
    import logging

    import structlog

    filtered = structlog.make_filtering_bound_logger(logging.DEBUG if log_level >= DEBUG_LEVEL else logging.INFO)
    if structlog.is_configured():
        return structlog.wrap_logger(None, wrapper_class=filtered, plugin=name)
    plain = structlog.dev.ConsoleRenderer(colors=False, repr_native_str=True, sort_keys=False)
    processors: list[Any] = [structlog.processors.add_log_level, plain]
    return structlog.wrap_logger(structlog.PrintLogger(sys.stderr), processors, filtered, plugin=name)


def silent_logger() -> Any:
    import structlog

    return structlog.wrap_logger(structlog.ReturnLogger(), processors=[])
