"""Runs one benchmark by name: python -m tests.benchmarks race --help"""

import pkgutil
import runpy
import sys
from pathlib import Path

HELPERS = {"__main__", "workloads", "volcano"}
names = sorted({module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])} - HELPERS)
if len(sys.argv) < 2 or sys.argv[1] not in names:
    sys.exit(f"usage: python -m tests.benchmarks {{{','.join(names)}}} [--help]")
runpy.run_module(f"{__package__}.{sys.argv.pop(1)}", run_name="__main__", alter_sys=True)
