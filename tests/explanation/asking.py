import yaml

from fumarole.explanation.explain import explain
from fumarole.report.terminal.explain import explain_tables
from fumarole.report.terminal.screen import console
from tests.conformance.recorded import NOW, cases
from tests.explanation.editing import schedule_with

PLACING = "enqueue, allocate, backfill"
PREEMPTING = "enqueue, allocate, preempt, backfill"
RECLAIMING = "enqueue, allocate, reclaim, backfill"
SHARING = ["priority", "gang", "predicates", "proportion"]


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


def explained(objects, name, actions=PLACING, plugins=SHARING, **options):
    """Every remedy is made in the manifests, and has to do what it says."""
    config = configuration(actions, plugins)
    found = explain(name, objects, config, **options)
    for remedy in found.remedies:
        jobs = schedule_with(remedy.changes, objects, yaml.safe_dump(config)).jobs
        assert next(job.running for job in jobs if job.job == found.job) == remedy.running, remedy
    return found


def holders(found):
    return [(one["job"], one["state"], one["holds"]) for one in found.to_dict()["holders"]]


def printed(found, **options):
    screen = console()
    with screen.capture() as captured:
        for part in explain_tables(found, **options):
            screen.print(part)
    return captured.get()
