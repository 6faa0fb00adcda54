"""`fumarole tune` as a function."""

from __future__ import annotations

from concurrent.futures import Executor
from importlib.util import find_spec
from typing import TYPE_CHECKING, Unpack

from fumarole.config.sources import Source
from fumarole.findings import Finding, InputError, bad_option
from fumarole.offline.scenario import Sources
from fumarole.simulation.experiment import Stage
from fumarole.simulation.options import SimulationOptions
from fumarole.simulation.ranking import check_metric
from fumarole.simulation.values import from_numpy
from fumarole.tuning.result import Tuning
from fumarole.tuning.space import Wanted

if TYPE_CHECKING:
    from fumarole.tuning.tuner import Tuner

_MOST = 2**32 - 1
"""The sampler takes no larger seed."""


def tune(
    manifests: Sources = (),
    config: Source | None = None,
    *,
    rank_by: str = "delay.mean",
    trials: int = 40,
    search: Wanted = (),
    holdout: float = 0.3,
    seed: int = 1,
    workers: int | None = None,
    executor: Executor | str | None = None,
    **options: Unpack[SimulationOptions],
) -> Tuning:
    """Search for arguments and queue weights that give a better `rank_by`, as `fumarole tune` does.

    `search` takes names or patterns, or a mapping with the values to try: `{"binpack.weight": range(1, 11)}`. The last
    `holdout` of the jobs are kept from the search, and give `before` and `after`. `workers` and `executor` are as for
    `sweep`, and the rest as for `simulate`. Ctrl-C returns the best so far.
    """
    return load_tuner(manifests, config, rank_by, trials, search, holdout, seed, options).run(workers, executor)


def load_tuner(
    manifests: Sources,
    config: Source | None,
    rank_by: str,
    trials: int,
    search: Wanted,
    holdout: float,
    seed: int,
    options: SimulationOptions,
) -> Tuner:
    if not find_spec("optuna"):
        fix = "In Fumarole's source folder, run: pip install '.[tune]'"
        raise InputError(Finding("missing-extra", "tune needs the package optuna", fix))
    from fumarole.tuning.tuner import Tuner

    check_metric(rank_by)
    trials, seed = from_numpy(trials), from_numpy(seed)
    for option, number, least in (("--trials", trials, 1), ("--seed", seed, 0)):
        if type(number) is not int or not least <= number <= _MOST:
            raise bad_option(f"{option}: {number!r} is not a whole number from {least} to {_MOST:,}")
    stage = Stage(manifests, [config], [] if options.get("generate") is None else [seed], options)
    return Tuner(stage, rank_by, search, trials, holdout, seed)
