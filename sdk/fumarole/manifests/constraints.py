"""Where a pod may run: affinities, tolerations, spread and host ports."""

from collections.abc import Iterator, Mapping

from fumarole.manifests.fields import Fields
from fumarole.manifests.requests import is_sidecar
from fumarole.model.pod_spec import AffinityTerm, HostPort, NodeTerm, SpreadConstraint, Taint, Toleration
from fumarole.model.selectors import Requirement, Selector

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
_EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")


def required_nodes(spec: Fields) -> tuple[NodeTerm, ...] | None:
    affinity = spec.section("affinity").section("nodeAffinity")
    if not affinity.has(REQUIRED):
        return None
    return tuple(_node_term(term, 0) for term in affinity.section(REQUIRED).sections("nodeSelectorTerms"))


def preferred_nodes(spec: Fields) -> tuple[NodeTerm, ...]:
    entries = spec.section("affinity").section("nodeAffinity").sections(PREFERRED)
    return tuple(_node_term(entry.section("preference"), _weight(entry)) for entry in entries if _weight(entry))


def pod_affinity(spec: Fields, labels: Mapping[str, str]) -> Iterator[AffinityTerm]:
    for key, anti in (("podAffinity", False), ("podAntiAffinity", True)):
        affinity = spec.section("affinity").section(key)
        terms = [(term, 0) for term in affinity.sections(REQUIRED)]
        terms += [(e.section("podAffinityTerm"), _weight(e)) for e in affinity.sections(PREFERRED) if _weight(e)]
        for term, weight in terms:
            yield AffinityTerm(
                selector=_pod_selector(term, labels),
                topology_key=_topology_key(term),
                anti=anti,
                weight=weight,
                namespaces=frozenset(term.texts("namespaces")),
                namespace_selector=term.selector("namespaceSelector"),
            )


def spread(spec: Fields, labels: Mapping[str, str]) -> Iterator[SpreadConstraint]:
    for entry in spec.sections("topologySpreadConstraints"):
        yield SpreadConstraint(
            selector=_pod_selector(entry, labels),
            topology_key=_topology_key(entry),
            max_skew=entry.integer("maxSkew", 1, least=1),
            hard=entry.choice("whenUnsatisfiable", "DoNotSchedule", "ScheduleAnyway") == "DoNotSchedule",
            min_domains=entry.integer("minDomains", 1, least=1),
            honors_affinity=entry.choice("nodeAffinityPolicy", "Honor", "Ignore") == "Honor",
            honors_taints=entry.choice("nodeTaintsPolicy", "Ignore", "Honor") == "Honor",
        )


def tolerations(spec: Fields) -> Iterator[Toleration]:
    for entry in spec.sections("tolerations"):
        operator = entry.choice("operator", "Equal", "Exists", "Lt", "Gt")
        yield Toleration(entry.text("key"), operator, entry.text("value"), entry.choice("effect", "", *_EFFECTS))


def taints(node_spec: Fields) -> Iterator[Taint]:
    for entry in node_spec.sections("taints"):
        yield Taint(entry.text("key"), entry.text("value"), entry.choice("effect", *_EFFECTS))


def host_ports(spec: Fields) -> Iterator[HostPort]:
    on_host_network = spec.flag("hostNetwork")
    for container in [*filter(is_sidecar, spec.sections("initContainers")), *spec.sections("containers")]:
        for entry in container.sections("ports"):
            port = entry.integer("hostPort") or (entry.integer("containerPort") if on_host_network else 0)
            if port > 0:
                yield HostPort(port, entry.choice("protocol", "TCP", "UDP", "SCTP"), entry.text("hostIP", "0.0.0.0"))


def _weight(entry: Fields) -> int:
    return entry.integer("weight", 0, least=0)


def _topology_key(term: Fields) -> str:
    if not term.text("topologyKey"):
        raise term.error("topologyKey is missing", fix="Name a node label, such as kubernetes.io/hostname.")
    return term.text("topologyKey")


def _node_term(term: Fields, weight: int) -> NodeTerm:
    def expressions(value: object) -> Selector:
        return Selector.parse({"matchExpressions": value})

    return NodeTerm(term.parsed("matchExpressions", expressions), term.parsed("matchFields", expressions), weight)


def _pod_selector(term: Fields, labels: Mapping[str, str]) -> Selector | None:
    """The term's selector, narrowed by the pod's own labels as the API server does it."""
    selector = term.selector("labelSelector")
    if selector is None:
        return None
    own = [
        Requirement(key, operator, frozenset([labels[key]]))
        for field, operator in (("matchLabelKeys", "In"), ("mismatchLabelKeys", "NotIn"))
        for key in term.texts(field)
        if key in labels
    ]
    return Selector(tuple(dict.fromkeys([*selector.requirements, *own])))
