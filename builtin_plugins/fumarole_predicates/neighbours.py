"""The checks that depend on pods on other nodes. Each answers for the whole cluster, in Kubernetes' order."""

from functools import lru_cache

from fumarole import AffinityTerm, Mask, Nodes, NoRoom, Reason, Task
from fumarole_shared.population import Census, Population
from fumarole_shared.refusals import Refusals, merged
from fumarole_shared.spread import SpreadCounts


def pod_affinity(population: Population, task: Task, nodes: Nodes) -> dict[str, Mask]:
    refusals = list(_by_own_terms(population, task, nodes)) if task.spec.affinity else []
    for term, carriers in population.selecting(task):
        if term.anti and not term.weight:
            refusals.append(_kept_apart(_repelling(term), carriers))
    return merged(refusals) if refusals else {}


def _by_own_terms(population: Population, task: Task, nodes: Nodes) -> Refusals:
    required = [term for term in population.terms_of(task) if not term.weight]
    if wanted := tuple(term for term in required if not term.anti):
        censuses = [population.selected_by(wanted, term.topology_key) for term in wanted]
        # The first of a group of pods that want each other has to go somewhere.
        is_first = not any(censuses) and all(population.selects(term, task) for term in wanted)
        for term, census in zip(wanted, censuses, strict=True):
            yield _unmet(term), nodes.domains(term.topology_key) < 0 if is_first else census.around() == 0
    for term in required:
        if term.anti:
            yield _kept_apart(_repelled(term), population.selected_by((term,), term.topology_key))


def _kept_apart(text: str, pods: Census) -> tuple[Reason, Mask]:
    if text not in pods.reasons:
        pods.reasons[text] = NoRoom(text, code="anti-affinity", cause="constraint", holders=pods.members)
    return pods.reasons[text], pods.around() > 0


def topology_spread(counts: SpreadCounts, task: Task, nodes: Nodes) -> Refusals:
    constraints = [constraint for constraint in task.spec.spread if constraint.hard]
    keys = tuple(constraint.topology_key for constraint in constraints)
    for constraint, key in zip(constraints, keys, strict=True):
        if not counts.is_on_every_node(key):
            yield _unlabelled(key), nodes.domains(key) < 0
        itself = constraint.selector is not None and constraint.selector.matches(task.labels)
        crowded = counts.of(task, constraint, keys).beyond(constraint.max_skew - itself, constraint.min_domains)
        yield _skewed(key, constraint.max_skew), crowded


# Every pod of a workload meets the same reasons, so each is worded once.


@lru_cache
def _unmet(term: AffinityTerm) -> Reason:
    text = f"its pod affinity finds no pod with {term.selector} in the same {term.topology_key}"
    return Reason(text, code="pod-affinity", cause="constraint")


@lru_cache
def _repelled(term: AffinityTerm) -> str:
    return f"its anti-affinity finds a pod with {term.selector} in the same {term.topology_key}"


@lru_cache
def _repelling(term: AffinityTerm) -> str:
    return f"a pod in the {term.topology_key} has an anti-affinity against {term.selector}"


@lru_cache
def _unlabelled(key: str) -> Reason:
    return Reason(f"it spreads over {key}, and the node has no such label", code="spread", cause="constraint")


@lru_cache
def _skewed(key: str, max_skew: int) -> Reason:
    return NoRoom(f"its skew over {key} would pass {max_skew}", code="spread", cause="constraint")
