"""Lets `fumarole run` take vc-scheduler's command line. Each flag is obeyed, ignored with a note, or refused."""

from collections.abc import Callable
from typing import Any

import click

from fumarole.cli.options import together
from fumarole.findings import bad_option

_IGNORED = {
    "logs are JSON lines on stderr, and a plugin's logLevel makes it say more": (
        "v vmodule logtostderr? alsologtostderr? alsologtostderrthreshold stderrthreshold add-dir-header? one-output? "
        "legacy-stderr-threshold-behavior? log-backtrace-at log-dir log-file log-file-max-size log-flush-frequency "
        "skip-headers? skip-log-headers?"
    ),
    "requests are limited by how many are in flight, and by the API server's 429": "kube-api-qps kube-api-burst",
    "every node is scored": "minimum-feasible-nodes minimum-percentage-nodes-to-find percentage-nodes-to-find",
    "no cycle runs until the cluster is listed, and watches keep it current": "resync-period resource-sync-timeout",
    "there are no such workers": "node-worker-threads gate-removal-worker-num",
    "`fumarole snapshot` dumps the cluster": "cache-dumper? cache-dump-dir",
    "there is no Go profiler": "enable-pprof?",
    "a bad configuration never falls back to the default one": "disable-default-scheduler-config?",
    "nodes are not sharded": "scheduler-sharding-name",
}
"""By why it does no harm. A name with `?` is a switch, which needs no value."""

_PLAIN_HTTP = "/healthz is served over plain HTTP. Remove the flag, and give the probe `scheme: HTTP`."
_REFUSED: dict[str, tuple[object, str]] = {
    "csi-storage?": (False, "Storage capacity is not tracked, so pods could go where no volume fits. Remove the flag."),
    "plugins-dir": ("", "Go plugins cannot be loaded. Port them, and load them with --plugin."),
    "scheduler-sharding-mode": ("none", "NodeShards are not read. Divide the nodes with --node-selector."),
    "leader-elect-resource-lock": ("leases", "Only leases is supported, as in Volcano."),
    "master": ("", "Name the server in a file, and give it as --kubeconfig."),
    "ca-cert-file": ("", _PLAIN_HTTP),
    "tls-cert-file": ("", _PLAIN_HTTP),
    "tls-private-key-file": ("", _PLAIN_HTTP),
}
"""The one value that asks for nothing, and advice for any other."""

_GATES = {
    True: "WorkLoadSupport PodDisruptionBudgetsSupport ResourceTopology DynamicResourceAllocation",
    False: "SchedulingGatesQueueAdmission StorageCapacityScoring DRADeviceTaints DRAPartitionableDevices "
    "DRAConsumableCapacity DRADeviceBindingConditions DRAExtendedResource",
    None: "VolcanoJobSupport CronVolcanoJobSupport QueueCommandSync CSIStorage PriorityClass",
}
"""By how they stand here. Those under None may be set either way."""

_ALIASES = {
    "scheduler-conf": "config",
    "schedule-period": "period",
    "leader-elect-lease-duration": "lease_duration",
    "lock-object-namespace": "leader_elect_resource_namespace",
}
_DURATIONS = (
    "schedule-period",
    "leader-elect-lease-duration",
    "leader-elect-renew-deadline",
    "leader-elect-retry-period",
)
_SERVERS = {"enable_metrics": ("listen_address", ":8080"), "enable_healthz": ("healthz_address", ":11251")}
_OTHERS = (
    "scheduler-conf lock-object-namespace feature-gates enable-metrics? enable-healthz? listen-address healthz-address"
)


class GoFlagsCommand(click.Command):
    """Reads what Go's flag parser allows and click's does not."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        def respelled(argument: str) -> str:
            flag, equals, value = argument.partition("=")
            flag = flag.replace("_", "-") if flag.startswith("--") else flag
            if flag == "--leader-elect" and equals:
                return flag if _is_on(flag, value) else "--no-leader-elect"
            return flag + equals + value

        # Volcano's manifests end the list with a redirection, which no shell ever sees.
        return super().parse_args(ctx, [respelled(argument) for argument in args if argument != "2>&1"])


def options(seconds: Callable[..., object]) -> Callable[[Any], Any]:
    """They are hidden, so that the help stays short. `seconds` reads a duration."""

    def option(entry: str) -> Callable[[Any], Any]:
        name = entry.removesuffix("?")
        how: dict[str, Any] = {"multiple": name == "feature-gates", "callback": seconds if name in _DURATIONS else None}
        if name != entry:
            how |= {"type": bool, "is_flag": False, "flag_value": True, "default": None}
        return click.option(f"--{name}", *["-v"] * (name == "v"), hidden=True, **how)

    return together(*map(option, [*" ".join([*_IGNORED.values(), _OTHERS]).split(), *_REFUSED, *_DURATIONS]))


def translate(settings: dict[str, Any]) -> dict[str, str]:
    """Leaves only keywords of `fumarole.run` in `settings`. Returns the flags that have no effect, each with why."""

    def take(entry: str) -> Any:
        return settings.pop(entry.removesuffix("?").replace("-", "_"))

    for entry, (harmless, advice) in _REFUSED.items():
        if take(entry) not in (None, harmless):
            raise bad_option(f"--{entry.removesuffix('?')} is not supported as given", advice)
    ignored = {
        f"--{entry.removesuffix('?')}": why
        for why, entries in _IGNORED.items()
        for entry in entries.split()
        if take(entry) is not None
    }
    for gate, is_on in _gates(take("feature-gates")).items():
        if gate == "PriorityClass":
            settings["priority_class"] &= is_on
        else:
            ignored[f"--feature-gates={gate}"] = "it asks for nothing that is not so already"
    if settings["scheduler_conf"] is not None:  # The command line is vc-scheduler's, and so is the default name.
        settings["scheduler_names"] = settings["scheduler_names"] or ["volcano"]
    for alias, keyword in _ALIASES.items():
        if (value := take(alias)) not in (None, ""):
            settings[keyword] = value
    for switch, (keyword, default) in _SERVERS.items():
        address, settings[keyword] = settings[keyword], None
        if take(switch):
            settings[keyword] = address or default
        elif address:
            ignored[f"--{keyword.replace('_', '-')}"] = f"--{switch.replace('_', '-')} is off"
    return ignored


def _gates(lists: tuple[str, ...]) -> dict[str, bool]:
    pairs = (entry.partition("=") for entry in ",".join(lists).split(",") if entry.strip())
    gates = {gate.strip(): _is_on(f"--feature-gates {gate.strip()}", value) for gate, _, value in pairs}
    for gate, is_on in gates.items():
        if gate not in f"{_GATES[is_on]} {_GATES[None]}".split():
            message = f"the feature gate {gate}={str(is_on).lower()} is not supported, and may change decisions"
            advice = "Remove it, and see with --dry-run whether the decisions are those that you want."
            raise bad_option(message, advice)
    return gates


def _is_on(what: str, value: str) -> bool:
    word = value.strip().lower()
    if word not in ("1", "t", "true", "0", "f", "false"):
        raise bad_option(f"{what} must be true or false, not {value!r}")
    return word in ("1", "t", "true")
