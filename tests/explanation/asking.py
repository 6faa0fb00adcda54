from fumarole.explanation.explain import explain
from tests.conformance.recorded import NOW, cases

PLACING = "enqueue, allocate, backfill"
PREEMPTING = "enqueue, allocate, preempt, backfill"
RECLAIMING = "enqueue, allocate, reclaim, backfill"


def configuration(actions, *tiers):
    listed = [[{"name": entry} if isinstance(entry, str) else entry for entry in tier] for tier in tiers]
    return {"actions": actions, "tiers": [{"plugins": plugins} for plugins in listed]}


def ask(cluster, name, actions=PLACING, *tiers, **options):
    config = configuration(actions, *(tiers or [["priority", "gang", "predicates"]]))
    return explain(name, cluster.manifests, config, now=cluster.now, **options)


def ask_recorded(case, name, **options):
    case = cases()[case]
    return explain(name, case["objects"], case["config"], now=NOW, cycles=case["cycles"], **options)


def notes(explanation):
    return {note.code: note.message for note in explanation.notes}


def offers(explanation):
    return {", and ".join(change.text for change in remedy.changes): remedy for remedy in explanation.remedies}
