"""Changes to the scheduler's configuration. They are derived from hooks, flags and declared arguments alone."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, cast

import attrs

from fumarole.config.arguments import declared_arguments
from fumarole.config.schema import Config, Settings
from fumarole.engine.loading.catalog import Catalog, Offer, Role
from fumarole.engine.loading.inspection import Blueprint
from fumarole.engine.loading.policy import Entry, Policy, resolve
from fumarole.explanation.inquiry import EVICTING_ACTIONS, Inquiry
from fumarole.explanation.remedies.ideas import Attempt, Idea
from fumarole.explanation.result import Change
from fumarole.hookspecs import WIRING
from fumarole.lint.plugins import implementers_of, open_cycle, plugin_findings
from fumarole.model.resources import Resources

_CLAIM_HOOKS = ("job_starving", "preemptable", "reclaimable")
_SHARE_HOOKS = ("overused", "allocatable")
# Switching off node checks or a gang's minimum would bind pods that cannot work, so those are never offered.
_WAIVABLE_HOOKS = ("job_enqueueable", "preemptive", *_SHARE_HOOKS, *_CLAIM_HOOKS)
_MOST_TIMES = 20


class _Loaded(Offer):
    def load(self) -> Blueprint:
        return cast(Blueprint, self._fetch())


class LoadedCatalog(Catalog):
    """What is installed, under what a policy has loaded: inspecting the classes again costs as much as a replay."""

    def __init__(self, policy: Policy) -> None:
        super().__init__()
        self._policy = policy

    def find(self, role: Role, name: str) -> Offer | None:
        entries = self._policy.plugins if role == "plugin" else self._policy.actions
        entry = next((entry for entry in entries if entry.settings.name == name), None)
        return _Loaded(name, role, "", None, lambda: entry.blueprint) if entry else super().find(role, name)


class PolicyIdeas:
    def __init__(self, inquiry: Inquiry, catalog: Catalog) -> None:
        self._inquiry, self._catalog = inquiry, catalog
        self._scenario = inquiry.run.scenario
        self._policy = self._scenario.policy

    def about_refusals(self) -> Iterator[Idea]:
        inquiry = self._inquiry
        refusing = {(refusal.plugin, refusal.hook) for refusal in inquiry.obstacles}
        for visit, notes in inquiry.last_cycle:
            refusing.add((visit.unconvinced, "job_starving"))
            if inquiry.job in notes.failed_claims:
                refusing |= {(hook.plugin, hook.name) for hook in visit.sparing}
        claims = any(inquiry.evicts(notes) for _, notes in inquiry.last_cycle) and not inquiry.is_unadmitted
        for entry in self._policy.plugins:
            hooks = [hook for hook in _WAIVABLE_HOOKS if (entry.settings.name, hook) in refusing]
            if hooks:
                yield from self._raising_numbers(entry)
            # A queue that is let past one of the two share checks is stopped by the other.
            for waived in dict.fromkeys(_SHARE_HOOKS if hook in _SHARE_HOOKS else (hook,) for hook in hooks):
                yield Idea(partial(self._flagged, entry, False), [_flags(entry, waived, True)])
            for hook in _CLAIM_HOOKS if claims else ():
                yield Idea(partial(self._flagged, entry, True), [_flags(entry, [hook], False)])

    def about_actions(self) -> Iterator[Idea]:
        inquiry, names = self._inquiry, [settings.name for settings in self._policy.config.actions]
        if early := inquiry.forestalling_action:
            others = [name for name in names if name != "allocate"]
            others.insert(others.index(early), "allocate")
            yield Idea(partial(self._with_actions, f"move allocate before {early} in the actions"), [others])
        # Where some action did try the job, adding another would only go behind its back.
        was_tried = inquiry.blocker or (inquiry.job and inquiry.refusal_of(inquiry.job))
        needed = ["backfill" if pod.spec.best_effort else "allocate" for pod in inquiry.waiting if not was_tried]
        for action in dict.fromkeys([*needed, *(() if inquiry.is_unadmitted else EVICTING_ACTIONS)]):
            if action not in names:
                # Allocate does not bind a pod that an earlier action has pipelined.
                at = int(names[:1] == ["enqueue"]) if action == "allocate" else len(names)
                text = f"add {action} to the actions" + (f", before {names[at]}" if at < len(names) else "")
                yield Idea(partial(self._with_actions, text), [[*names[:at], action, *names[at:]]])
        if inquiry.is_unadmitted and "enqueue" in names:
            text = "remove enqueue from the actions, which admits every job"
            yield Idea(partial(self._with_actions, text), [[name for name in names if name != "enqueue"]])

    def about_scores(self) -> Iterator[Idea]:
        """Where there is room enough in all, other scores may leave it in one piece."""
        inquiry = self._inquiry
        was_spread = inquiry.bound or (inquiry.trial and inquiry.trial.placed)
        if not (inquiry.blocker and was_spread and inquiry.lacks_node):
            return
        request, nodes = inquiry.blocker.request, inquiry.run.cluster.nodes.values()
        wanted = Resources.sum([request, *(task.request for task in (inquiry.trial.placed if inquiry.trial else ()))])
        if not wanted.fits_in(Resources.sum(node.future_idle for node in nodes)):
            return
        for entry in reversed(self._policy.plugins):
            if flags := _flags(entry, ["node_order_fn", "batch_node_order_fn"], True):
                family = f"scores of {entry.settings.name}"
                ideas = (
                    *self._listing_resources(entry, [name for name in request.present() if "/" in name]),
                    *self._raising_numbers(entry),
                    Idea(partial(self._flagged, entry, False), [flags]),
                )
                yield from (attrs.evolve(idea, family=family) for idea in ideas)

    def _raising_numbers(self, entry: Entry) -> Iterator[Idea]:
        for declared in declared_arguments(entry.blueprint.args):
            value = getattr(entry.args, declared.field.name)
            if declared.type is int:
                degrees: Sequence[float] = range(value + 1, _MOST_TIMES * max(value, 1) + 1, max(1, value // 10))
            elif declared.type is float:
                degrees = [round(value + tenths / 10, 6) for tenths in range(1, 10 * _MOST_TIMES)]
            else:
                continue
            yield Idea(partial(self._argued, entry), [{declared.key: degree} for degree in degrees])

    def _listing_resources(self, entry: Entry, resources: Collection[str]) -> Iterator[Idea]:
        """For an argument `X` that lists resources, with their weights under `X.*`."""
        declared = {one.key: one for one in declared_arguments(entry.blueprint.args)}
        for key, argument in declared.items():
            if argument.type is str and key.endswith("resources") and f"{key}.*" in declared and resources:
                written = filter(None, map(str.strip, getattr(entry.args, argument.field.name).split(",")))
                names = {key: ", ".join(dict.fromkeys([*written, *resources]))}
                weights = ({f"{key}.{name}": weight for name in resources} for weight in range(1, _MOST_TIMES + 1))
                yield Idea(partial(self._argued, entry), [names | one for one in weights])

    def _flagged(self, entry: Entry, value: bool, flags: Sequence[str]) -> Attempt | None:
        name = entry.settings.name
        changes = [Change(f"set {flag}: {str(value).lower()} on {name}", "plugin", name, flag, value) for flag in flags]
        settings = attrs.evolve(entry.settings, flags={**entry.settings.flags, **dict.fromkeys(flags, value)})
        return self._attempt(changes, self._replacing(entry, settings)) if flags else None

    def _argued(self, entry: Entry, arguments: Mapping[str, Any]) -> Attempt | None:
        name = entry.settings.name
        text = f"set {' and '.join(f'{key}: {value}' for key, value in arguments.items())} in the arguments of {name}"
        settings = attrs.evolve(entry.settings, arguments={**entry.settings.arguments, **arguments})
        attempt = self._attempt(
            [Change(text, "plugin", name, "arguments", arguments)], self._replacing(entry, settings)
        )
        # What `check` would warn of is no advice: Volcano may not even read that argument.
        return attempt if attempt and self._finding_codes(attempt.scenario.policy) <= self._known_codes else None

    def _with_actions(self, text: str, names: Sequence[str]) -> Attempt | None:
        config = self._policy.config
        known = {settings.name: settings for settings in config.actions}
        actions = tuple(known.get(name) or Settings(name, config.source["actions"]) for name in names)
        change = Change(text, "config", None, "actions", ", ".join(names))
        return self._attempt([change], attrs.evolve(config, actions=actions))

    def _replacing(self, entry: Entry, settings: Settings) -> Config:
        config = self._policy.config
        place = (entry.settings.name, entry.settings.source)
        plugins = tuple(settings if (one.name, one.source) == place else one for one in config.plugins)
        return attrs.evolve(config, plugins=plugins)

    def _attempt(self, changes: Sequence[Change], config: Config) -> Attempt | None:
        policy = resolve(config, self._catalog, skip_unknown_plugins=True)
        if any(finding.severity == "error" for finding in policy.findings):
            return None
        return Attempt(changes, attrs.evolve(self._scenario, policy=policy))

    @cached_property
    def _known_codes(self) -> set[str]:
        return self._finding_codes(self._policy)

    def _finding_codes(self, policy: Policy) -> set[str]:
        cycle = open_cycle(policy, attrs.evolve(self._scenario.snapshot, nodes=(), groups=(), pods=()))
        return {finding.code for finding in (*policy.findings, *plugin_findings(cycle, implementers_of(cycle)))}


def _flags(entry: Entry, hooks: Collection[str], value: bool) -> list[str]:
    """The flags that govern those of the hooks which the plugin has, and that stand at `value`."""
    flags = (WIRING[one.hook].flag for one in entry.blueprint.implementations if one.hook in hooks)
    return [flag for flag in dict.fromkeys(flags) if flag and entry.settings[flag] is value]
