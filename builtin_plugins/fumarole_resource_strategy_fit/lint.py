from collections.abc import Iterator

from fumarole import Finding, Session, Settings
from fumarole_resource_strategy_fit.arguments import Arguments
from fumarole_resource_strategy_fit.strategies import TYPE_ANNOTATION, WEIGHT_ANNOTATION
from fumarole_shared.lint import fatal_arguments

_STRICT = {
    "resourceStrategyFitWeight": int,
    "resources": {"*": {"type": str, "weight": int}},
    "sra": {"enable": bool, "resources": str, "weight": int, "resourceweight": {"*": int}},
    "proportional": {"enable": bool, "resources": str, "resourceproportion": {"*": float}},
}
_ALONE = {
    (TYPE_ANNOTATION, WEIGHT_ANNOTATION): "so Volcano scores every node 0 for it",
    (WEIGHT_ANNOTATION, TYPE_ANNOTATION): "so Volcano ignores it",
}


def findings(args: Arguments, settings: Settings, session: Session) -> Iterator[Finding]:
    yield from fatal_arguments(settings, _STRICT)
    for key in args.resources:
        if key.endswith("/*") and key.count("/") > 1:
            message = f"{key} matches nothing in Volcano, since no resource's name has two slashes"
            fix = f"Write {key.removesuffix('/*')}*"
            yield settings.finding("guide-only-argument", message, fix, key=("resources", key))
    pods = [pod for job in session.active_jobs for pod in (*job.pending_tasks, *job.planned)]
    for (given, lacking), effect in _ALONE.items():
        if alone := [pod for pod in pods if pod.annotations.get(given) and not pod.annotations.get(lacking)]:
            more = f" (and {len(alone) - 1:,} more like it)" if len(alone) > 1 else ""
            message = f"pod {alone[0].key} has the annotation {given} alone, {effect}{more}"
            yield settings.finding("guide-only-annotation", message, f"Give it {lacking} too")
