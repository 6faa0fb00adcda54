"""ResourceQuotas as the API server enforces them, and as their controller keeps their status."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple, cast

import attrs

from fumarole.answers import Reason
from fumarole.manifests.admission.objections import ONE, Thousandths, quantity, thousandths
from fumarole.manifests.requests import STANDARD
from fumarole.model.kinds import LIMIT_RANGE, RESOURCE_QUOTA, Manifest
from fumarole.model.pod_spec import PodSpec
from fumarole.model.resources import Resources
from fumarole.model.snapshot import FINISHED, Pod
from fumarole.model.state import Task
from fumarole.model.store import Store

TERMS = "fumarole"
"""The key under which the loader leaves a quota's `scopes` and `unseen`. One without them is not enforced."""

_DEMANDED = frozenset(f"{prefix}{name}" for prefix in ("", "requests.", "limits.") for name in ("cpu", "memory"))
"""A quota that has one of these names refuses a container that does not state it."""


class QuotaScope(NamedTuple):
    name: str
    operator: str = "Exists"
    values: tuple[str, ...] = ()

    def covers(self, spec: PodSpec) -> bool:
        match self.name:
            case "Terminating" | "NotTerminating":
                return spec._has_deadline == (self.name == "Terminating")
            case "BestEffort" | "NotBestEffort":
                return (spec.qos == "BestEffort") == (self.name == "BestEffort")
            case "CrossNamespacePodAffinity":
                return any(term.namespaces or term.namespace_selector is not None for term in spec.affinity)
            case "PriorityClass" if self.operator in ("In", "NotIn"):
                return (spec.priority_class in self.values) == (self.operator == "In")
            case "PriorityClass":
                return bool(spec.priority_class) == (self.operator == "Exists")
        return False


@attrs.frozen(eq=False, repr=False)
class QuotaAccount:
    """One quota, and what the pods that exist take of it."""

    key: str
    hard: Thousandths
    scopes: tuple[QuotaScope, ...]
    unseen: Mapping[str, int]
    """What its status counts beyond the pods of the model. It is negative where the status lags behind them."""
    held: Counter[str] = attrs.Factory(Counter)
    pods: dict[Pod, Thousandths] = attrs.Factory(dict)
    """Those that make up `held`."""

    @classmethod
    def of(cls, key: str, manifest: Manifest) -> QuotaAccount:
        hard = (manifest.get("spec") or {}).get("hard") or (manifest.get("status") or {}).get("hard")
        terms = manifest[TERMS]
        scopes = tuple(QuotaScope(name, operator, tuple(values)) for name, operator, values in terms["scopes"])
        return cls(key, thousandths(Resources(hard)), scopes, terms["unseen"])

    def covers(self, spec: PodSpec) -> bool:
        return not self.scopes or all(scope.covers(spec) for scope in self.scopes)

    def used(self, name: str) -> int:
        return self.held[name] + max(0, self.unseen.get(name, 0))

    def charge(self, pod: Pod) -> Thousandths:
        """What a pod takes of it. Of one that has ended, only the object is left."""
        spec = pod.spec.as_written or pod.spec
        usage = {"count/pods": ONE} if pod.status in FINISHED else _usage(spec)
        return {name: usage[name] for name in self.hard if usage.get(name)} if self.covers(spec) else {}

    def total(self, pods: Iterable[Pod]) -> Counter[str]:
        amounts = Counter[str]()
        for pod in pods:
            amounts.update(self.charge(pod))
        return amounts

    def unstated(self, spec: PodSpec) -> Iterator[tuple[int, str]]:
        """The names that it demands and a container lacks, with that one's place. The init containers come last."""
        if spec._limits is None or spec.without_pod_level or not self.covers(spec):
            return
        for place, container in enumerate(spec.containers + spec.init_containers):
            for name in filter(_DEMANDED.__contains__, self.hard):
                prefix, _, resource = name.rpartition(".")
                if resource not in (container.limits if prefix == "limits" else container.requests):
                    yield place, name

    def omission(self, pod: Pod) -> Reason | None:
        for _, name in self.unstated(pod.spec):
            text = f"ResourceQuota {self.key} counts {name}, and a container does not state it"
            return Reason(text, code="pod-refused", cause="quota")
        return None

    def overrun(self, pod: Pod, gone: Collection[Pod] = ()) -> Reason | None:
        for name, amount in self.charge(pod).items():
            used = self.used(name)
            for one in gone:
                used -= self.pods.get(one, {}).get(name, 0)
            if used + amount > self.hard[name]:
                return self.exceeded(name, amount, used)
        return None

    def exceeded(self, name: str, amount: int, used: int) -> Reason:
        needed, taken, most = (quantity(name, one) for one in (amount, used, self.hard[name]))
        text = f"{name} {needed} needed + {taken} used is more than the {most} that ResourceQuota {self.key} allows"
        resource = name.removeprefix("requests.").removeprefix("limits.").removeprefix("count/")
        holders = cast("Collection[Task]", self.pods.keys())  # Only a working copy's book is asked who they are.
        return Reason(text, code="pod-over-quota", cause="quota", resources=[resource], holders=holders)


class QuotaBook:
    """The accounts of a cluster's quotas. Tell it of every pod that comes or goes."""

    def __init__(self, objects: Store, pods: Iterable[Pod]) -> None:
        self._objects, self._version = objects, objects.changes[RESOURCE_QUOTA]
        self._checked = objects.version
        """The store's version when the quotas were last seen unchanged. It spares most calls the hash of a kind."""
        self.accounts: dict[str, list[QuotaAccount]] = {}
        """By namespace."""
        for key, manifest in objects.objects(RESOURCE_QUOTA).items():
            if TERMS in manifest:
                self.accounts.setdefault(key.partition("/")[0], []).append(QuotaAccount.of(key, manifest))
        self._unpublished = dict.fromkeys(account for accounts in self.accounts.values() for account in accounts)
        self.eased = True
        """Whether a pod that was refused might now be let in. Whoever tries them again clears it."""
        for pod in pods if self.accounts else ():
            self.add(pod)

    @property
    def is_current(self) -> bool:
        """False once someone else has changed a quota."""
        objects = self._objects
        if self._checked != objects.version and self._version == objects.changes[RESOURCE_QUOTA]:
            self._checked = objects.version
        return self._checked == objects.version

    def add(self, pod: Pod) -> None:
        for account in self.accounts.get(pod.namespace, ()):
            account.held.update(account.pods.setdefault(pod, account.charge(pod)))
            self._unpublished[account] = None

    def remove(self, pod: Pod) -> None:
        for account in self.accounts.get(pod.namespace, ()):
            account.held.subtract(account.pods.pop(pod))
            self._unpublished[account] = None
            self.eased = True

    def refusal(self, pod: Pod) -> Reason | None:
        """Why the API server would not create the pod now, for a quota's sake or for its own."""
        if isinstance(pod.spec._refusal, Reason):
            return pod.spec._refusal
        for account in self.accounts.get(pod.namespace, ()):
            if reason := account.omission(pod) or account.overrun(pod):
                return reason
        return None

    def refusal_of_successor(self, pod: Pod, stand_ins: Collection[Pod] = ()) -> Reason | None:
        """A quota that is new or was lowered lets pods run on, but may let none be created in their place."""
        for account in self.accounts.get(pod.namespace, ()):
            if (reason := account.omission(pod)) and not self._may_get_defaults(pod):
                return reason
            if account.overrun(pod, (pod,)) and (reason := account.overrun(pod, {pod, *stand_ins})):
                return reason
        return None

    def _may_get_defaults(self, pod: Pod) -> bool:
        return any(key.startswith(f"{pod.namespace}/") for key in self._objects.objects(LIMIT_RANGE))

    def publish(self) -> None:
        """Bring the quotas' status, which plugins read, up to date."""
        for account in self._unpublished:
            used = {name: max(0, account.held[name] + account.unseen.get(name, 0)) for name in account.hard}
            status = {
                key: {name: quantity(name, amount) for name, amount in amounts.items()}
                for key, amounts in (("hard", account.hard), ("used", used))
            }
            manifest = self._objects.get(RESOURCE_QUOTA, account.key) or {}
            if manifest.get("status") != status:
                self._objects.put(RESOURCE_QUOTA, account.key, {**manifest, "status": status})
                self._version += 1
        self._unpublished.clear()


@lru_cache(maxsize=4096)
def _usage(spec: PodSpec) -> Thousandths:
    """Under every name by which a quota can count it."""
    usage = {"pods": ONE, "count/pods": ONE}
    for name, amount in thousandths(spec.request).items():
        usage[f"requests.{name}"] = amount
        if "/" not in name:
            usage[name] = amount
    limits = thousandths(spec.request if spec._limits is None else spec._limits)
    return usage | {f"limits.{name}": limits[name] for name in STANDARD if name in limits}
