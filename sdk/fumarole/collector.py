"""The pace of Python's garbage collector, which at its usual one keeps walking a cluster that is all still in use."""

import atexit
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS_BETWEEN_COLLECTIONS = 10_000
_OBJECTS_BETWEEN_COLLECTIONS_OF_A_COMMAND = 100_000


def pace_own_process() -> None:
    """Imports make many objects that all stay, so collecting among them, or once more at the end, only costs time."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS_OF_A_COMMAND)
    atexit.register(stop_collecting_what_exists)


def stop_collecting_what_exists() -> None:
    """Only for a command, and at a moment when all that there is will last as long as its process."""
    gc.freeze()


@contextmanager
def collector_paused() -> Iterator[None]:
    """Building a large cluster makes millions of objects and frees none, so collecting would only double the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def importing() -> Iterator[None]:
    """What imports make stays, so it joins the oldest generation without being walked on the way there."""
    modules = len(sys.modules)
    with collector_paused():
        yield
        if len(sys.modules) > modules and not gc.get_freeze_count():  # What the program has frozen must stay so.
            gc.freeze()
            gc.unfreeze()


@contextmanager
def collecting_seldom() -> Iterator[None]:
    """For a long run, in which plugins may leave garbage. It is often enough for memory to stay level."""
    thresholds = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
