"""Clusters with the decisions that Volcano v1.15.1 made on them."""

import gzip
import json
from functools import cache
from pathlib import Path

from fumarole.offline.scenario import load_scenario

CASES = Path(__file__).with_name("cases")
NOW = 1_798_000_000
"""Months after the cases' timestamps, as it was when they were recorded."""


@cache
def cases(folder=""):
    files = sorted((CASES / folder).rglob("*.jsonl.gz"))
    return {
        case["name"]: case
        for file in files
        for case in map(json.loads, gzip.decompress(file.read_bytes()).splitlines())
    }


def scenario_of(case, **options):
    return load_scenario(case["objects"], case["config"], now=NOW, **options)
