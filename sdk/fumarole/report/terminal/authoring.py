"""The inventory and the profile, for a terminal."""

import json
from collections.abc import Iterator, Sequence

from rich.console import RenderableType

from fumarole.authoring.inventory import ArgumentInfo, PluginInfo
from fumarole.authoring.profiler import Profiler, likeness_advice
from fumarole.engine.loading.policy import Policy
from fumarole.hookspecs import WIRING
from fumarole.report.terminal.screen import console, lines, table, text


def listing(found: Sequence[PluginInfo]) -> Iterator[RenderableType]:
    plugins, actions = ([info for info in found if info.role == role] for role in ("plugin", "action"))
    yield table(["Plugin", "From", "Hooks"], ([i.name, _origin(i), _broken(i) or _hook_names(i)] for i in plugins))
    yield ""
    rows = ([info.name, _origin(info), _does(info), _broken(info) or _summary(info)] for info in actions)
    yield table(["Action", "From", "Declares", "What it does"], rows)
    for info in found:
        if info.error:
            yield ""
            yield lines(f"{info.name} is broken: {info.error}", "red")


def details(found: Sequence[PluginInfo]) -> Iterator[RenderableType]:
    for number, info in enumerate(found):
        if number:
            yield ""
        yield text(info.name, "bold") + text(f" ({info.role} from {_origin(info)})")
        if info.error:
            yield lines(f"It is broken: {info.error}", "red")
            continue
        if info.doc:
            yield lines(info.doc)
        if info.kinds:
            yield text(f"It reads {', '.join(info.kinds)}.")
        if info.memory:
            yield "It keeps a memory from cycle to cycle."
        if info.service:
            yield text(f"It keeps a service, {info.service}, for the whole run.")
        if info.does:
            yield f"It {_does(info)}" + (f", and asks {', '.join(info.asks)}." if info.asks else ".")
        if info.hooks:
            yield ""
            rows = ([_hook(h.hook, h.method), h.cached or "", h.flag or ""] for h in info.hooks)
            yield table(["Hook", "Cached", "Flag"], rows)
        yield ""
        known = [[one.key, one.type, _default(one), lines(one.doc)] for one in info.arguments]
        yield table(["Argument", "Type", "Default", "Meaning"], known) if known else "It takes no arguments."


def print_profile(profiler: Profiler, policy: Policy, waiting_jobs: int) -> None:
    """To stderr, so that the results stay as they are without it."""
    screen = console()
    screen.stderr = True
    rows = [
        [
            cost.plugin,
            _hook(cost.hook, cost.method),
            cost.cached or "",
            f"{cost.calls:,}",
            f"{cost.seconds * 1000:,.2f}",
            f"{profiler.share(cost):.0%}",
        ]
        for cost in profiler.costs
    ]
    screen.print()
    screen.print(table(["Plugin", "Hook", "Cached", "Calls", "ms", "Share"], rows, numbers=["Calls", "ms", "Share"]))
    for advice in profiler.advice() + likeness_advice(policy, waiting_jobs):
        screen.print(text(advice, "yellow"))


def _origin(info: PluginInfo) -> str:
    return f"{info.origin} {info.version}" if info.version else info.origin


def _does(info: PluginInfo) -> str:
    return ", ".join(info.does).replace("_best_effort", " best-effort pods")


def _broken(info: PluginInfo) -> RenderableType | None:
    return text("broken: see below", "red") if info.error else None


def _hook_names(info: PluginInfo) -> str:
    return ", ".join(sorted({one.hook.removeprefix("batch_") for one in info.hooks}, key=list(WIRING).index))


def _summary(info: PluginInfo) -> str:
    return " ".join(info.doc.partition("\n\n")[0].split()).partition(". ")[0].removesuffix(".")


def _hook(hook: str, method: str) -> str:
    return hook if hook == method else f"{hook} ({method})"


def _default(argument: ArgumentInfo) -> str:
    if argument.required:
        return "required"
    if argument.default is None:
        return ""
    return argument.default if argument.default and isinstance(argument.default, str) else json.dumps(argument.default)
