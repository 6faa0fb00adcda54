"""Holds a plugin to its `job_likeness`: waiting jobs get twins, and passing over any of them must change nothing."""

from collections.abc import Iterator, Mapping
from random import Random
from typing import Any

import attrs

from fumarole.engine.loading.policy import Policy
from fumarole.engine.services import Services
from fumarole.model.snapshot import Pod, PodGroup, Snapshot, Status
from fumarole.offline.run import play
from fumarole.offline.scenario import Scenario
from fumarole.testing.contract.breach import Breach

_FIX = "job_likeness must return all that the plugin reads of a waiting job, and a refusal must leave no trace"


def check_likeness(
    policy: Policy, services: Services, snapshot: Snapshot, memory: Mapping[str, Any], seed: int
) -> None:
    scenario = Scenario(policy, _with_twins(snapshot, Random(seed)), (), services=services)
    passing_over, one_by_one = (_fates(scenario, memory, caching=caching) for caching in (True, False))
    for pod, fate in one_by_one.items():
        if passing_over.get(pod) != fate:
            problem = f"pod {pod} fares otherwise where alike jobs are refused once"
            fates = f"if each job is tried: {fate}\n  if alike jobs are skipped: {passing_over.get(pod)}"
            raise Breach("likeness", f"{problem}. {_FIX}\n  {fates}")


def _fates(scenario: Scenario, memory: Mapping[str, Any], *, caching: bool) -> dict[str, str]:
    result = play(scenario, cycles=2, caching=caching, memory=memory).result()
    bound = {pod: f"bound to {node}" for pod, node in result.placements.items()}
    return {**bound, **{waiting.pod: waiting.reason for waiting in result.pending}}


def _with_twins(snapshot: Snapshot, random: Random) -> Snapshot:
    members: dict[str | None, list[Pod]] = {}
    for pod in snapshot.pods:
        members.setdefault(pod.group, []).append(pod)
    known = [group for group in snapshot.groups if group.key in members]
    waiting = [group for group in known if all(pod.status is Status.PENDING for pod in members[group.key])]
    groups, pods = list(snapshot.groups), list(snapshot.pods)
    for group in waiting:
        for suffix, looks_like in (("twin", group), ("cousin", random.choice(known))):
            groups.append(twin := _twin(group, suffix, looks_like, random.uniform(-3600, 3600)))
            pods += _pods_of(twin, members[group.key], members[looks_like.key][0])
    return attrs.evolve(snapshot, groups=groups, pods=pods)


def _twin(group: PodGroup, suffix: str, looks_like: PodGroup, later: float) -> PodGroup:
    """It has the group's basics, and all else from the other."""
    others = {name: getattr(looks_like, name) for name in ("labels", "annotations", "estimate")}
    return attrs.evolve(group, name=f"{suffix}-{group.name}", created=group.created + later, planned=(), **others)


def _pods_of(twin: PodGroup, pods: list[Pod], looks_like: Pod) -> Iterator[Pod]:
    others = {name: getattr(looks_like, name) for name in ("labels", "annotations", "owner")}
    for pod in pods:
        yield attrs.evolve(pod, name=f"{twin.name.partition('-')[0]}-{pod.name}", group=twin.key, **others)
