import json
from contextlib import suppress

import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from fumarole.documents import parse
from fumarole.findings import InputError

QUICK = settings(max_examples=150, derandomize=True, deadline=None, database=None)
KEYS = st.text("abc<-: #1\u00e9", max_size=4)
SCALARS = (
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(max_size=8)
)
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3), max_leaves=12
)
TOKENS = [
    *"\n\n\t[]{},\"'#|>?",
    "  ",
    ": ",
    "- ",
    "a",
    "items",
    "1",
    "&x ",
    "*x",
    "<<",
    "---",
    "...",
    "!!int ",
    "! ",
    "0x",
]


def places(at):
    yield at
    if isinstance(at.value, dict | list):
        for key in at.value if isinstance(at.value, dict) else range(len(at.value)):
            yield from places(at[key])


@QUICK
@given(VALUES, st.sampled_from([None, True, False]), st.booleans())
def test_the_walk_reads_what_pyyaml_writes_as_pyyaml_reads_it(value, flow, unicode):
    text = yaml.dump({"items": [value, value]}, Dumper=yaml.CSafeDumper, default_flow_style=flow, allow_unicode=unicode)
    (document,) = parse(text, "in.yaml")
    assert document.value == yaml.load(text, yaml.CSafeLoader)


@QUICK
@given(VALUES)
def test_json_has_the_same_lines_read_as_json_or_as_yaml(value):
    text = json.dumps({"items": [value]}, indent=1).replace("\\ud", "\\u0")
    as_json, as_yaml = parse(text, "in.json")[0], parse(f"{text} # YAML", "in.yaml")[0]
    assert [at.line for at in places(as_json)] == [at.line for at in places(as_yaml)]


@QUICK
@given(st.lists(st.sampled_from(TOKENS), max_size=16).map("".join))
def test_any_text_is_refused_or_gives_values_with_lines_inside_it(text):
    with suppress(InputError):
        for document in parse(text, "in.yaml"):
            assert all(1 <= at.line <= text.count("\n") + 2 for at in places(document))
