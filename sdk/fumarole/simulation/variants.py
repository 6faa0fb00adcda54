"""The configurations, queues and numbers of nodes that a sweep compares."""

import itertools
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

import attrs
import yaml

from fumarole.config.discovery import configs_in
from fumarole.config.schema import Config, Settings
from fumarole.documents import Located
from fumarole.engine.loading.policy import Policy, resolve
from fumarole.findings import bad_option, did_you_mean
from fumarole.model.kinds import Manifest
from fumarole.simulation import queue_fields
from fumarole.simulation.queue_fields import QueueField
from fumarole.simulation.values import values_to_try
from fumarole.simulation.world import World

Grid = Mapping[str, Iterable[Any]]
"""The values to try for each argument."""
NODES = "nodes"
"""The key of the number in the last `--nodes`."""
_OPEN_A_CONFIG = {"actions", "tiers", "kind"}
_PRESET_OR_FILE = re.compile(r"^preset:|\.(ya?ml|json|conf)(\.gz)?$")


@attrs.frozen
class Variant:
    source: str
    """The name of the configuration that it comes from."""
    arguments: Mapping[str, Any]
    """Those that the sweep set."""
    config: Config
    queues: Sequence[Manifest] = ()
    """Those that the sweep changed."""
    nodes: int | None = None

    @property
    def name(self) -> str:
        settings = (f"{key}={'null' if value is None else value}" for key, value in self.arguments.items())
        return " ".join([self.source, *settings])


def names_configs(given: Mapping[str, Any]) -> bool:
    """Whether a mapping gives names to configurations. If not, it is one: bare, a ConfigMap, or Helm's values."""
    if not given or _OPEN_A_CONFIG & given.keys():
        return False
    holders = [value for value in given.values() if any(configs_in(Located.of([value], "<config>")))]
    if len(holders) != 1 or any(map(_is_preset_or_file, given.values())):
        return True
    is_wrapped = isinstance(holders[0], Mapping) and not _OPEN_A_CONFIG & holders[0].keys()
    return not is_wrapped and all(isinstance(value, str | Mapping | None) for value in given.values())


def _is_preset_or_file(value: object) -> bool:
    is_line = isinstance(value, str) and "\n" not in value
    return isinstance(value, os.PathLike) or (is_line and bool(_PRESET_OR_FILE.search(str(value))))


def parse_grid(sweeps: Sequence[str], option: str = "--sweep") -> Grid:
    """From `binpack.weight=1,5,10`. Each value is read as it would be in the YAML."""
    grid: dict[str, list[Any]] = {}
    for sweep in sweeps:
        key, _, written = map(str.strip, sweep.partition("="))
        try:
            values = yaml.safe_load(f"[{written}]")
        except (yaml.YAMLError, ValueError):
            values = None
        if not values or not isinstance(values, list):
            fix = "Write it like binpack.weight=1,5,10"
            raise bad_option(f"{option} {sweep}: expected an argument and its values", fix)
        grid.setdefault(key, []).extend(values)
    return grid


@attrs.frozen
class Baseline:
    """One `-c` as it was given, of which variants are made."""

    source: str
    policy: Policy
    world: World

    def has(self, key: str) -> bool:
        field = QueueField.named(key)
        return bool(targets(self.policy, key)) or bool(field and field.is_in(self.world))

    def variant(self, arguments: Mapping[str, Any], option: str = "--sweep") -> Variant:
        """In a file, a bad value leaves the default in force. Here that would put a false name on a run."""
        policy, fields, nodes = self.policy, {}, None
        for key, value in arguments.items():
            if targets(policy, key):
                continue
            if not (field := QueueField.named(key)):
                nodes = value
                continue
            try:
                field.check(value)
            except ValueError as error:
                raise bad_option(f"{option}: {key}: {error}") from None
            fields[field] = value
        config = _configured(policy, arguments)
        for finding in resolve(config, policy.catalog, skip_unknown_plugins=True).findings if arguments else ():
            if finding not in policy.findings and (finding.code == "bad-argument" or finding.severity == "error"):
                problem = finding.message.removesuffix(", so its default holds")
                raise bad_option(f"{option}: {problem}", finding.fix)
        return Variant(self.source, arguments, config, queue_fields.changed_queues(self.world, fields), nodes)


def checked_grid(grid: Grid) -> dict[str, list[Any]]:
    checked = {key: _distinct(values_to_try(f"--sweep: {key}", values)) for key, values in grid.items()}
    for key, values in checked.items():
        if not values:
            raise bad_option(f"--sweep: there are no values for {key}")
    return checked


def variants(baselines: Collection[Baseline], grid: Mapping[str, Sequence[Any]]) -> Iterator[Variant]:
    """Every combination of values. A side that lacks a plugin or queue runs without its key."""
    for key in grid:
        if key != NODES:
            require_key("--sweep", key, baselines)
    for baseline in baselines:
        keys = [key for key in grid if baseline.has(key) or key == NODES]
        for values in itertools.product(*(grid[key] for key in keys)):
            yield baseline.variant(dict(zip(keys, values, strict=True)))


def require_key(option: str, key: str, baselines: Collection[Baseline]) -> None:
    if any(baseline.has(key) for baseline in baselines):
        return
    if key.startswith(queue_fields.PREFIX):
        problem, fix = queue_fields.why_unknown(key, [baseline.world for baseline in baselines])
    else:
        known = {name for baseline in baselines for _, name in baseline.policy.argument_keys}
        problem = f"no configured plugin has the argument {key!r}"
        fix = did_you_mean(key, known) or "Add its plugin to the configuration"
    raise bad_option(f"{option}: {problem}", fix)


def _distinct(values: Sequence[Any]) -> list[Any]:
    return list({repr(value): value for value in values}.values())


def targets(policy: Policy, key: str) -> dict[Settings, str]:
    """The entries that declare `key`, or that it names as `PLUGIN.KEY`, each with the key as it knows it."""
    return {
        settings: own
        for settings, declared in policy.argument_keys
        for own in (key.removeprefix(f"{settings.name}."), key)
        if own == declared or (declared.endswith(".*") and own.startswith(declared[:-1]))
    }


def _configured(policy: Policy, arguments: Mapping[str, Any]) -> Config:
    def changed(settings: Settings) -> Settings:
        own = {name: value for key, value in arguments.items() if (name := targets(policy, key).get(settings))}
        return attrs.evolve(settings, arguments={**settings.arguments, **own})

    config = policy.config
    return attrs.evolve(
        config, plugins=tuple(map(changed, config.plugins)), actions=tuple(map(changed, config.actions))
    )
