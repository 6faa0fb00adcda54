import io
import json
import sys

import pytest

from fumarole import documents
from fumarole.documents import files, parse, read
from fumarole.findings import InputError

CLEAN = "kind: Queue\nmetadata:\n  name: caf\u00e9\nspec:\n  weight: 2\n"
VALUE = {"kind": "Queue", "metadata": {"name": "caf\u00e9"}, "spec": {"weight": 2}}


def values(text, name="in.yaml"):
    return [document.value for document in parse(text, name)]


def refusal(text, name="in.yaml"):
    with pytest.raises(InputError) as raised:
        parse(text, name)
    (finding,) = raised.value.findings
    assert finding.file == name
    return finding


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(("text", "line"), [(CLEAN, 5), (json.dumps(VALUE, indent="\t", ensure_ascii=False), 7)])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding, newline, text, line):
    path = tmp_path / "queue"
    path.write_bytes(text.replace("\n", newline).encode(encoding))
    (document,) = read(path)
    assert document.value == VALUE
    assert (document.file, document["spec"]["weight"].line) == (str(path), line)


def test_comments_and_empty_documents_are_passed_over():
    assert values(f"# top\n---\n---\n# Source: a.yaml\n---\n{CLEAN}...\n---\n{{}}\n---\n") == [VALUE]
    assert values("") == values("# nothing\n") == []


def test_json_values_may_follow_one_another():
    assert values('{"a": 1}\n{"b": "\\ud83d\\ude00"}') == [{"a": 1}, {"b": "\U0001f600"}]


def test_flow_style_yaml_is_not_mistaken_for_json():
    assert values("{kind: Pod} # a comment") == [{"kind": "Pod"}]
    assert values('{"a": 1}\n---\n{"b": 2}') == [{"a": 1}, {"b": 2}]


def test_scalars_mean_what_they_mean_to_kubernetes():
    text = "{at: 2026-01-01T00:00:00Z, time: 12:30, mode: 0644, up: yes, q: '1', t: !!str 2, n: !!int '3', 80: ~}"
    assert values(text) == [
        {"at": "2026-01-01T00:00:00Z", "time": "12:30", "mode": 420, "up": True, "q": "1", "t": "2", "n": 3, "80": None}
    ]


def test_an_unquoted_label_or_name_keeps_its_spelling():
    (value,) = values("{name: 007, labels: {cuda: 12.10, spot: no, gen: 3}, values: [1.0, 1.10], factor: 1.10}")
    assert value == {
        "name": "007",
        "labels": {"cuda": "12.10", "spot": "no", "gen": 3},
        "values": [1.0, "1.10"],
        "factor": 1.1,
    }


def test_anchors_and_merge_keys_are_resolved():
    (value,) = values("a: &a {x: 1, y: 1}\nb: &b {x: 2, z: 2}\nc:\n  y: 3\n  <<: [*a, *b]\nd: *a\ne: {'<<': 1}")
    assert (value["c"], value["d"], value["e"]) == ({"x": 1, "y": 3, "z": 2}, {"x": 1, "y": 1}, {"<<": 1})


def test_a_tag_never_builds_a_python_object():
    assert values("a: !!python/object/apply:os.getcwd []") == [{"a": []}]


def test_a_key_that_repeats_its_value_is_harmless():
    assert values("app: web\napp: web") == values('{"app": "web", "app": "web"}') == [{"app": "web"}]


@pytest.mark.parametrize(
    ("text", "code", "line", "words"),
    [
        ("spec:\n  cpu: 1\n  memory: 2\n  cpu: 3\n", "duplicate-key", 4, "'cpu' is given twice"),
        ('{\n"a": {"b": 1,\n"b": 2}}', "duplicate-key", 3, "'b' is given twice"),
        ("kind: Pod\nspec: {}\nkind: Node\n", "duplicate-key", 3, "--- missing"),
        ("kind: Pod\nname: {{ .Release.Name }}\n", "unrendered-template", 2, "helm template"),
        ("{{- if .Values.enabled }}\nkind: Pod\n{{- end }}\n", "unrendered-template", 1, "not been rendered"),
        ("labels:\n  a: b\n  {{- toYaml .Values.labels }}\nkind: Pod\n", "unrendered-template", 3, "rendered"),
        ('image: {{ .Values.image | quote }}:{{ default "1" }}\n', "unrendered-template", 1, "rendered"),
        ("tiers:\n- plugins:\n  - name: gang\n  ...\n  - name: drf\n", "invalid-syntax", 4, "omitted lines"),
        ("a: 1\n...\nb: 2\n", "invalid-syntax", 2, "omitted lines"),
        ('{\n  "a": 1, // the weight\n  "b": 2\n}', "invalid-syntax", 2, "// does not start a comment"),
        ('a: "x" // the name\n', "invalid-syntax", 1, "// does not start a comment"),
        ("```yaml\na: 1\n```\n", "invalid-syntax", 1, "Markdown fence"),
        ("a:\u00a01\nb: 2\n", "invalid-syntax", 1, "no-break space"),
        ("spec:\n\u00a0\u00a0weight: 2\n", "invalid-syntax", 2, "no-break space"),
        ('// exported\n{\n  "a": 1\n}', "invalid-syntax", 1, "// does not start a comment"),
        ("a:\n\tb: 1\n", "invalid-syntax", 2, "tab"),
        ("a: 1\n b: 2\n", "invalid-syntax", 2, "not valid YAML"),
        ("a: 1\nb: \x1b[0m\n", "invalid-syntax", 2, "'\\x1b'"),
        ("a: *missing\n", "invalid-syntax", 1, "*missing"),
        ("a: &loop [*loop]\n", "invalid-syntax", 1, "*loop"),
        ("a: 1\n<<: 2\n", "invalid-syntax", 2, "<< takes a map"),
    ],
)
def test_a_mistake_is_named_with_its_line(text, code, line, words):
    finding = refusal(text)
    assert (finding.code, finding.line) == (code, line)
    assert words in str(finding)


def test_a_json_file_that_was_cut_short_is_refused_as_json():
    finding = refusal('{\n "items": [\n  {"kind": "Po', "dump.json")
    assert (finding.line, finding.message[:14]) == (3, "not valid JSON")
    assert "a comma may not end" in refusal('{"a": [1,\n]}', "dump.json").message


@pytest.mark.parametrize(
    "text",
    [
        "a: " + "[" * 101 + "]" * 101,
        "[" * 100_000 + "]" * 100_000,
        "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(200)),
        "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12)),
        f"a: &a {'x' * 640_000}\nb: [{'*a, ' * 1000}]",
    ],
    ids=["nesting", "json nesting", "nesting by alias", "alias expansion", "aliased text"],
)
def test_input_past_a_limit_is_refused(text):
    assert refusal(text).code == "too-large"


def test_a_file_past_the_size_limit_is_refused_unread(tmp_path):
    path = tmp_path / "huge.yaml"
    with path.open("wb") as file:
        file.truncate(files.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match=r"huge\.yaml: the file is larger than 768 MiB"):
        read(path)


def test_a_folder_gives_its_yaml_and_json_files_in_order_of_name(tmp_path):
    for name in ["b.yml", "a/z.json", "c.YAML", "README.md", ".git/x.yaml", "..data/b.yml"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(json.dumps({"file": name}))
    assert [document.value["file"] for document in read(tmp_path)] == ["a/z.json", "b.yml", "c.YAML"]


def test_a_dash_is_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode("utf-16"))))
    (document,) = documents.read("-")
    assert (document.value, document.file) == (VALUE, "<stdin>")


def test_an_empty_file_is_a_failed_export_unless_it_only_lies_in_a_folder(tmp_path):
    (tmp_path / "dump.yaml").write_text("\n")
    assert read(tmp_path) == []
    with pytest.raises(InputError, match=r"dump\.yaml: it is empty"):
        read(tmp_path / "dump.yaml")


def test_what_cannot_be_read_is_named(tmp_path):
    with pytest.raises(InputError, match="holds no"):
        read(tmp_path)
    with pytest.raises(InputError, match=r"gone\.yaml: No such file"):
        read(tmp_path / "gone.yaml")
    (tmp_path / "old.yaml").write_bytes(CLEAN.encode("latin-1"))
    with pytest.raises(InputError, match=r"old\.yaml:3: this is not UTF-8 text"):
        read(tmp_path / "old.yaml")
