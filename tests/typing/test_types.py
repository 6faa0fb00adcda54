import os
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest

import fumarole

pytestmark = pytest.mark.xdist_group("mypy")  # they share a cache


@pytest.fixture
def mypy(tmp_path, cache):
    """Runs away from the project, so that mypy finds Fumarole as an installed package or not at all."""
    for name in ("author.py", "hooks.py", "declarations.py"):
        shutil.copy(Path(__file__).with_name(name), tmp_path)
    (tmp_path / "pyproject.toml").write_text('[tool.mypy]\nstrict = true\nplugins = ["fumarole.mypy"]\n')

    def errors(*arguments, folder=tmp_path, **environment):
        command = [sys.executable, "-m", "mypy", "--no-error-summary", f"--cache-dir={cache.mkdir('mypy')}", *arguments]
        result = subprocess.run(command, cwd=folder, env=os.environ | environment, capture_output=True, text=True)
        assert not result.stderr
        return [line.partition(": error: ")[2] or line for line in result.stdout.splitlines()]

    return errors


@pytest.mark.skipif(
    tuple(map(int, metadata.version("mypy").split(".")[:2])) < (2, 2),
    reason="without the plugin, an older mypy loses the type under a bare @cached",
)
def test_an_authors_mypy_sees_full_types_and_catches_the_planted_errors(mypy, cache):
    without_the_plugin = ["--strict", "--config-file=", f"--cache-dir={cache.mkdir('mypy-plain')}"]
    assert mypy(*without_the_plugin, "author.py") == []


def test_right_hooks_pass_and_wrong_ones_do_not_even_when_all_else_comes_from_the_cache(mypy, tmp_path):
    assert mypy("author.py", "hooks.py") == []
    with (tmp_path / "hooks.py").open("a") as file:
        file.write("edited = True\n")
    assert mypy("author.py", "hooks.py") == []


def test_messages_name_the_hook_the_parameter_and_the_type(mypy, tmp_path):
    hooks = tmp_path / "hooks.py"
    source = hooks.read_text()
    hooks.write_text(source.replace("# type: ignore[hook-signature]", ""))
    errors = mypy("hooks.py")
    assert len(errors) == source.count("[hook-signature]")
    assert {error.removesuffix("  [hook-signature]") for error in errors} >= {
        "There is no hook \"predicate\". Did you mean 'predicate_fn'?",
        'There is no hook "_hook"',
        'Hook "job_valid" has no parameter "task". It takes (job)',
        'Parameter "task" of hook "node_order_fn" must be "shape": a cached hook receives the value of "by"',
        'Parameter "task" of hook "on_allocate" must be a plain positional parameter',
        'Parameter "task" of hook "allocatable" receives "Task", not "Job"',
        'Parameter "node" of hook "predicate_fn" receives "StaticNode", not "Node"',
        'Parameter "node" of hook "predicate_fn" receives "StaticNode" or "Ledger" or "Node", not "Nodes"',
        'Hook "predicate_fn" must return "str | None", not "bool"',
    }


def test_the_pack_that_new_writes_is_checked(mypy, tmp_path):
    pack = tmp_path / "mine"
    fumarole.new(pack)
    assert mypy(folder=pack) == []
    plugin = pack / "fumarole_mine/__init__.py"
    # mypy takes a file for unchanged if it has the same size and was written in the same second.
    plugin.write_text(plugin.read_text().replace("node: Node", "node: Task", 1) + "\n")
    assert mypy(folder=pack) == [
        'Parameter "node" of hook "predicate_fn" receives "Node", not "Task"  [hook-signature]'
    ]


def test_a_hook_is_checked_again_when_the_specs_change(mypy, tmp_path):
    site = tmp_path / "site"
    shutil.copytree(Path(fumarole.__file__).parent, site / "fumarole")
    specs = site / "fumarole/hookspecs.py"
    released = specs.read_text()
    (tmp_path / "early.py").write_text(
        "from fumarole import Job, hookimpl\n"
        "class Early:\n"
        "    @hookimpl\n"
        "    def on_eruption(self, job: Job) -> None: ...\n"
    )

    def errors_with(parameter):
        specs.write_text(f'{released}\n@_hook("event")\ndef on_eruption({parameter}) -> None: ...\n')
        return mypy("early.py", f"--cache-dir={tmp_path / 'cache'}", PYTHONPATH=str(site))

    assert errors_with("job: Job") == []
    assert errors_with("job: Queue") == [
        'Parameter "job" of hook "on_eruption" receives "Queue", not "Job"  [hook-signature]'
    ]
