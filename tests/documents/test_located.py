import pickle

import pytest

from fumarole.documents import Located, parse
from fumarole.findings import InputError

DUMP = """\
first: caf\u00e9 \U0001f600
---
kind: List
items:
- &one
  name: a
  ports: [1,
    2]
- name: b
  same: *one
  spec:
    deep:
      - x
- {name: c,
   other: d}
"""
CONFIG_MAP = """\
kind: ConfigMap
data:
  block: |

    actions: allocate
    inner: |
      first: 1
      second: 2
  quoted: "a: 1\\nb: 2"
  broken: |
    a: 1
     b: 2
"""


@pytest.mark.parametrize(
    ("path", "line"),
    [
        ([], 3),
        (["items"], 4),
        (["items", 0, "ports", 1], 8),
        (["items", 1], 9),
        (["items", 1, "spec"], 11),
        (["items", 1, "spec", "deep", 0], 13),
        (["items", -1, "other"], 15),
        (["items", 1, "same", "ports"], 10),
        (["items", 1, "spec", "absent", "too"], 11),
        (["items", 9], 4),
    ],
)
def test_a_value_knows_its_line_or_that_of_its_nearest_written_ancestor(path, line):
    at = parse(DUMP, "dump.yaml")[1]
    for key in path:
        at = at[key]
    assert at.line == line


def test_lines_of_json_can_be_asked_in_any_order():
    first, second = parse('{"a": [\n1,\n{"b":\n"]"}],\n"c": 2}\n\n[]\n{"d": 3}', "in.json")
    asked = [first["c"], first["a"][1]["b"], first["a"][0], first["a"][7], first["x"], first["c"]["y"], second["d"]]
    assert [at.line for at in asked] == [5, 3, 2, 1, 1, 5, 8]


def test_an_absent_entry_is_none():
    at = Located.of({"a": [1]}, "memory")
    assert [at["b"].value, at["a"][1].value, at["a"]["b"].value, at["a"][0]["c"].value] == [None] * 4
    assert str(at["a"].finding("code", "odd")) == "memory: odd"


def test_embedded_yaml_has_the_lines_of_the_outer_file():
    data = parse(CONFIG_MAP, "cm.yaml")[0]["data"]
    block = data["block"].embedded()
    assert (block["actions"].value, block["actions"].line) == ("allocate", 5)
    assert block["inner"].embedded()["second"].line == 8
    assert data["quoted"].embedded()["b"].line == 9
    with pytest.raises(InputError, match=r"cm\.yaml:12: not valid YAML"):
        data["broken"].embedded()


def test_it_still_finds_its_line_after_pickling():
    at = parse(CONFIG_MAP, "cm.yaml")[0]["data"]["block"].embedded()["actions"]
    assert str(pickle.loads(pickle.dumps(at)).error("code", "odd", "Fix it.")) == "cm.yaml:5: odd. Fix it."
