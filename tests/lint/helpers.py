"""Small configurations, and checking them."""

import yaml

import fumarole

ALLOCATING = "enqueue, allocate, backfill"


def config(*tiers, actions=ALLOCATING, **top):
    """YAML text, so that findings have lines. A tier is a list of names or entries."""
    entries = [[{"name": one} if isinstance(one, str) else one for one in tier] for tier in tiers]
    return yaml.safe_dump(
        {"actions": actions, "tiers": [{"plugins": tier} for tier in entries], **top}, sort_keys=False
    )


def entry(name, arguments=None, **flags):
    return {"name": name, **flags, **({"arguments": arguments} if arguments else {})}


def codes(text=None, manifests=(), **options):
    return [finding.code for finding in fumarole.check(manifests, text, **options)]


def only(text=None, manifests=(), **options):
    (finding,) = fumarole.check(manifests, text, **options)
    assert finding.fix
    return finding


def line_of(finding, text):
    return text.splitlines()[finding.line - 1].strip()
