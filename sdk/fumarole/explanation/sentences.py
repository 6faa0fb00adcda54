"""The one sentence with which an explanation of a pod or job begins."""

from collections.abc import Sequence

from fumarole.explanation.inquiry import Inquiry
from fumarole.explanation.result import Holder, Remedy
from fumarole.explanation.waiting import why_it_waits
from fumarole.model.kinds import RESOURCE_CLAIM, dig
from fumarole.model.resources import Resources
from fumarole.model.snapshot import FINISHED, Pod, Status
from fumarole.model.store import Store
from fumarole.wording import listed, plural

_SAME_SCORE = 1e-9


def summary(inquiry: Inquiry, holders: Sequence[Holder], remedies: Sequence[Remedy]) -> tuple[str, str]:
    """Its opening words, which a list of waiting jobs leaves out, and the rest."""
    subject, pod = inquiry.subject, inquiry.pod
    name = inquiry.title(subject.key) if subject.kind == "job" else subject.key
    opening = f"{subject.kind.capitalize()} {name}"
    if inquiry.state == "waiting":
        told = why_it_waits(inquiry, holders, remedies)
        if subject.kind == "job" and inquiry.running:
            some = f"{len(inquiry.running):,} of its {len(inquiry.members):,} pods"
            told = f"runs {some}, and the rest wait because {told}"
        else:
            opening += " waits because"
    elif pod is None:
        told = "has no pod that waits or runs" if subject.kind == "job" else "was terminating, and is gone"
    else:
        told = _of_job(inquiry, pod) if subject.kind == "job" else _of_pod(inquiry, pod)
    return opening, f"{told.rstrip('.')}."


def _of_pod(inquiry: Inquiry, pod: Pod) -> str:
    match inquiry.state:
        case "evicted":
            eviction = inquiry.evictions[pod.key]
            claimant = f" to make room for {eviction.claimant.key}" if eviction.claimant else ""
            if eviction.destination:
                return (
                    f"is moved from {eviction.node.name} to {eviction.destination.name} by {eviction.action}{claimant}"
                )
            named = f", as named by {eviction.grounds}" if eviction.named_by else ""
            return f"is evicted from {eviction.node.name} by {eviction.action}{claimant}{named}"
        case "pipelined":
            node = next(node for task, node in inquiry.run.last.pipelined.items() if task is pod)
            return f"is promised room on {node.name}{_after_evictions(inquiry)}, and can be bound in a later cycle"
        case "bound":
            return f"goes to {pod.node_name}{_once_gone(inquiry)}{_why_there(inquiry, pod)}"
        case "running":
            return f"was already running on {pod.node_name}, and stays"
    return f"is {'terminating' if pod.status is Status.RELEASING else pod.status}, and needs no node"


def _why_there(inquiry: Inquiry, pod: Pod) -> str:
    turn = inquiry.turn_of(pod)
    if inquiry.gained or turn is None:
        return _after_evictions(inquiry)
    feasible = sorted((one for one in turn.verdicts if one.feasible), key=lambda one: (one.later, -one.score))
    chosen = next((one for one in feasible if one.node == pod.node_name), None)
    others = [one for one in feasible if one is not chosen]
    if chosen is None or not others:
        return ", the only node that fits" if chosen else ""
    rival = others[0]
    if rival.later and not chosen.later:
        return ", the only node that has room for it now"
    if chosen.score > rival.score + _SAME_SCORE:
        plugin = max(chosen.scores, key=lambda plugin: chosen.scores[plugin] - rival.scores[plugin])
        return (
            f", the best of {len(feasible):,} nodes that fit: it scores {chosen.score:.2f} against "
            f"{rival.score:.2f} for {rival.node}, and {plugin} makes the most difference"
        )
    if chosen.score < rival.score - _SAME_SCORE or chosen.node > rival.node:
        return f", to which it was nominated or which a plugin picked, although {rival.node} scores {rival.score:.2f}"
    ties = sum(abs(one.score - chosen.score) <= _SAME_SCORE and not one.later for one in feasible)
    return f", the first by name of {ties:,} nodes that score {chosen.score:.2f}; Volcano picks among them at random"


def _once_gone(inquiry: Inquiry) -> str:
    """The terminating pods whose room it takes. A run lets them go at once, but in a cluster they may be stuck."""
    cluster, awaited = inquiry.run.cluster, list[str]()
    new = [pod for pod in inquiry.running if pod.key in inquiry.bound]
    earlier: dict[str | None, list[Pod]] = {pod.node_name: [] for pod in new if inquiry.concerns(pod)}
    for pod in inquiry.run.scenario.snapshot.pods:
        if pod.node_name in earlier and pod.status not in FINISHED and pod.key not in inquiry.evictions:
            earlier[pod.node_name].append(pod)
    for node, pods in earlier.items():
        room = cluster.nodes[node or ""].allocatable.beyond(Resources.sum(pod.spec.request for pod in pods))
        come = [pod for pod in new if pod.node_name == node]
        has_room = Resources.sum(pod.spec.request for pod in come).fits_in(room)
        given = dict(one for pod in come if inquiry.concerns(pod) for one in _devices(pod, cluster.objects).items())
        for pod in (pod for pod in pods if pod.status is Status.RELEASING):
            held = _devices(pod, inquiry.run.scenario.snapshot.objects)
            if not has_room or any(held[device] != claim for device, claim in given.items() if device in held):
                awaited.append(pod.key)
    return f" once {listed(awaited, 2)} {'has' if len(awaited) == 1 else 'have'} terminated" if awaited else ""


def _devices(pod: Pod, objects: Store) -> dict[tuple[object, ...], str | None]:
    """Each with the claim that has it. Pods that share a claim do not wait for each other."""
    claims = {entry.claim: objects.get(RESOURCE_CLAIM, f"{pod.namespace}/{entry.claim}") for entry in pod.devices}
    return {
        (dig(result, "driver"), dig(result, "pool"), dig(result, "device")): name
        for name, claim in claims.items()
        for result in dig(claim, "status", "allocation", "devices", "results") or ()
        if not dig(result, "adminAccess")
    }


def _after_evictions(inquiry: Inquiry) -> str:
    if not inquiry.gained:
        return ""
    actions = listed(eviction.action for eviction in inquiry.gained)
    verb = "moves" if all(eviction.destination for eviction in inquiry.gained) else "evicts"
    return f", for which {actions} {verb} {listed(eviction.task.key for eviction in inquiry.gained)}"


def _of_job(inquiry: Inquiry, pod: Pod) -> str:
    pods = inquiry.members
    match inquiry.state:
        case "evicted":
            actions = listed(eviction.action for eviction in inquiry.lost)
            claimants = listed(inquiry.title(one.claimant.group) for one in inquiry.lost if one.claimant)
            purpose = f", to make room for {claimants}" if claimants else ""
            if naming := listed(plugin for eviction in inquiry.lost for plugin in eviction.named_by):
                purpose += f", as named by {naming}"
            lost = f"{len(inquiry.lost):,} of its {len(pods):,} pods" if len(pods) > 1 else "its only pod"
            if all(eviction.destination for eviction in inquiry.lost):
                return f"has {lost} moved by {actions}{purpose}"
            return f"loses {lost} to {actions}{purpose}"
        case "pipelined":
            promised = [node.name for task, node in inquiry.run.last.pipelined.items() if task.job is inquiry.job]
            return (
                f"is promised room on {listed(promised)}{_after_evictions(inquiry)}, and can be bound in a later cycle"
            )
        case "bound" | "running":
            nodes = listed(sorted(one.node_name or "" for one in inquiry.running))
            verb = "runs" if inquiry.state == "bound" else "was already running"
            after = _once_gone(inquiry) + _after_evictions(inquiry)
            return f"{verb} with {plural(len(inquiry.running), 'pod')} on {nodes}{after}"
    return "has no pod that waits or runs"
