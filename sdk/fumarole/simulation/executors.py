"""Where the runs of a sweep are computed: here, on all cores, or on a Dask cluster."""

import multiprocessing
import os
import signal
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import contextmanager

from fumarole.findings import Finding, InputError

_CONNECT_SECONDS = 10


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def processes(count: int) -> Iterator[Executor]:
    """Ctrl-C is this process's to handle. If anything goes wrong, the workers do not finish their runs."""
    others = set(multiprocessing.active_children())
    # A fork would copy the locks that other threads hold, such as the progress bar's.
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(count, context, signal.signal, (signal.SIGINT, signal.SIG_IGN)) as pool:
        try:
            yield pool
        except BaseException:
            for worker in set(multiprocessing.active_children()) - others:
                worker.terminate()
            raise


@contextmanager
def dask_cluster(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client
        from distributed.comm.addressing import resolve_address
    except ImportError:
        fix = "In Fumarole's source folder, run: pip install '.[dask]'"
        raise InputError(Finding("missing-extra", "--dask needs the package distributed", fix)) from None
    try:
        # A client that is given a malformed address hangs as it closes.
        resolve_address(address)
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError(Finding("bad-option", f"--dask {address}: {error}")) from None
    with client:
        yield client.get_executor(pure=False)  # type: ignore[no-untyped-call]
