"""A faulty plugin is refused before any cycle, with its name, the hook and the fix."""

import functools
import operator
from typing import NamedTuple

import attrs
import pytest
from click.testing import CliRunner

import fumarole
from fumarole import InputError, Kind, PluginError, cached, hookimpl
from fumarole.cli import main
from fumarole.offline.scenario import load_scenario
from tests.authoring.packs import FINE, install  # noqa: F401

# ruff: noqa: F811

by_name = {"by": lambda task: task.name}


def naming(plugin):
    return {"actions": "allocate", "tiers": [{"plugins": [{"name": plugin}]}]}


def refusal(**members):
    with pytest.raises(PluginError) as refused:
        load_scenario((), naming("mine"), plugins={"mine": type("Mine", (), members)})
    return str(refused.value)


def fine():
    return hookimpl(lambda self: None)


async def awaited(self): ...


def wrapping(self):
    yield


@pytest.mark.parametrize(
    ("method", "function", "fix"),
    [
        ("node_ordr_fn", fine(), "Did you mean 'node_order_fn'?"),
        ("PredicateFn", fine(), "Did you mean 'predicate_fn'?"),
        ("helper", fine(), 'add specname="..."'),
        ("filter", fine(), "Did you mean 'predicate_fn'?"),
        ("PreFilter", fine(), "Did you mean 'pre_predicate_fn'?"),
        ("job_order_fn", hookimpl(lambda self, left, right: 0), "takes (job) and returns a sort key"),
        ("helper", hookimpl(specname="predicate")(lambda self: None), "Did you mean 'predicate_fn'?"),
        ("predicate_fn", lambda self, task, node: None, "Mark it with @hookimpl"),
        ("helper", cached(**by_name, reads="node")(lambda self: None), "Mark it with @hookimpl"),
        ("predicate_fn", hookimpl(lambda self, pod, node: None), "parameter 'pod'. predicate_fn takes (task, node)"),
        ("predicate_fn", hookimpl(lambda self, nodes: None), "Did you mean 'node'?"),
        ("predicate_fn", hookimpl(lambda task, node: None), "its first parameter must be self"),
        ("predicate_fn", hookimpl(lambda self, *, node: None), "node must be a plain positional parameter"),
        ("predicate_fn", hookimpl(awaited), "Remove `async`"),
        ("predicate_fn", hookimpl(wrapper=True)(wrapping), "Write a plain hook"),
        ("predicate_fn", hookimpl(tryfirst=True)(lambda self: None), "Order plugins in the tiers"),
        ("on_allocate", hookimpl(lambda self: (yield)), "Remove `yield`"),
        ("job_order_fn", property(fine()), "a hook must be a plain method"),
        ("job_order_fn", hookimpl(functools.cache(lambda self, job: 0)), "To reuse its answers, use @cached"),
        ("check_config", hookimpl(lambda self: None), "Put @staticmethod above @hookimpl"),
        ("predicate_fn", hookimpl(cached(**by_name, reads="node")(lambda self, task: None)), "`task` to `shape`"),
        ("predicate_fn", hookimpl(cached(reads="node")(lambda self: None)), "@cached needs by="),
        ("predicate_fn", hookimpl(cached(**by_name, reads="all")(lambda self: None)), 'not one of "static"'),
        ("predicate_fn", hookimpl(cached(**by_name, reads="node", normalize=abs)(lambda self: None)), "normalize="),
        ("job_order_fn", hookimpl(cached(**by_name, reads="node")(lambda self: None)), '@cached(reads="own")'),
        ("gang_victims", hookimpl(cached(reads="own")(lambda self: None)), "only be under a bare @cached"),
        ("queue_order_fn", hookimpl(cached(lasting=True)(lambda self: None)), "only the keys of jobs and tasks"),
        ("overused", hookimpl(cached(lambda self: None)), "Remove @cached"),
        ("preemptable", hookimpl(cached(lambda self, task: None)), "a victim hook can only be declared"),
        ("batch_predicate_fn", hookimpl(cached(lambda self, task: None)), "Give it by= and reads="),
        ("predicate_fn", hookimpl(cached(lambda self, shape: None)), "Rename `shape` to `task`"),
        ("predicate_fn", hookimpl(cached(**by_name)(lambda self, shape: None)), 'need reads="static"'),
        ("node_order_fn", hookimpl(cached(lasting=True)(lambda self: None)), 'need reads="static"'),
        ("overused", hookimpl(cached(reads="own")(lambda self: None)), "Remove @cached"),
    ],
)
def test_a_faulty_hook_is_refused(method, function, fix):
    message = refusal(**{method: function, "on_session_close": fine()})
    assert message.startswith(f"plugin mine, {method}: ")
    assert fix in message


def test_a_bare_cached_hook_has_no_batch_form():
    message = refusal(predicate_fn=hookimpl(cached(lambda s: None)), batch_predicate_fn=fine())
    assert message == "plugin mine, batch_predicate_fn: predicate_fn is under a bare @cached. Remove one of the two"


def test_cached_takes_by_only_by_name():
    with pytest.raises(TypeError, match="takes its arguments by name"):
        cached(lambda task: None, reads="static")


def test_two_forms_must_be_cached_alike():
    message = refusal(predicate_fn=hookimpl(cached(**by_name, reads="node")(lambda s: None)), batch_predicate_fn=fine())
    assert message == "plugin mine, batch_predicate_fn: it is a form of predicate_fn. Give both the same @cached"


@attrs.define
class NeedsValue:
    count: int


class Plain: ...


class NeverClosed:
    def __enter__(self): ...


def not_attrs(self, args: Plain): ...
def half_a_context(self, service: NeverClosed): ...
def misspelt(self, sesion): ...
def untyped(self, args): ...
def plain_dict(self, memory: dict): ...
def unknown_type(self, args: "Nowhere"): ...  # noqa: F821
def no_first_value(self, memory: NeedsValue): ...


@pytest.mark.parametrize(
    ("constructor", "fix"),
    [
        (misspelt, "unknown parameter 'sesion'. Did you mean 'session'?"),
        (untyped, "Write `args: YourClass`"),
        (not_attrs, "Declare Plain with @attrs.frozen"),
        (plain_dict, "memory has no attrs class as its type"),
        (unknown_type, "name 'Nowhere' is not defined"),
        (no_first_value, "Give each field of NeedsValue a default"),
    ],
)
def test_a_faulty_constructor_is_refused(constructor, fix):
    message = refusal(__init__=constructor, job_valid=fine())
    assert message.startswith("plugin mine, __init__: ")
    assert fix in message


def test_a_service_that_would_never_be_entered_is_refused():
    assert refusal(__init__=half_a_context, job_valid=fine()).endswith("Give it both __enter__ and __exit__")


def test_a_faulty_arguments_class_is_the_plugins_fault():
    @attrs.frozen
    class Arguments:
        def __attrs_post_init__(self):
            raise RuntimeError("oops")

    def constructor(self, args: Arguments): ...

    assert refusal(__init__=constructor, job_valid=fine()).startswith(
        "plugin mine, args: its class cannot be read: RuntimeError: oops"
    )


@pytest.mark.parametrize(
    ("execute", "fix"),
    [
        (lambda self, act: None, "it takes (act). Write execute(self, session, act)"),
        (lambda self, act, session: None, "it takes (act, session). Write execute(self, session, act)"),
        (lambda self, session, act: (yield), "its body would never run. Remove `async` or `yield`"),
        (awaited, "its body would never run. Remove `async` or `yield`"),
    ],
)
def test_a_faulty_action_is_refused(execute, fix):
    with pytest.raises(PluginError) as refused:
        load_scenario((), {"actions": "mine"}, plugins={"mine": type("Mine", (), {"execute": execute})})
    assert str(refused.value) == f"plugin mine, execute: {fix}"


def test_a_class_without_hooks_is_refused():
    assert refusal(__init__=misspelt) == "plugin mine: Mine has no hooks. Mark its methods with @hookimpl"


@pytest.mark.parametrize("name", ["mine", "allocate"])
def test_an_action_without_execute_is_refused_and_does_not_give_way_to_a_built_in_one(name):
    with pytest.raises(PluginError, match="Plain is no action"):
        load_scenario((), {"actions": name}, plugins={name: Plain})


@pytest.mark.parametrize("kinds", ["v1/Service", ("Service",), (Kind("example.com/Seat"),)])
def test_kinds_must_be_listed_with_their_version(kinds):
    assert '"example.com/v1/Seat"' in refusal(kinds=kinds, job_valid=fine())


class Pair(NamedTuple):
    metadata: dict
    spec: dict


@pytest.mark.parametrize("reader", [Pair, lambda: None, lambda key, manifest: None, "Seat"])
def test_a_reader_that_could_read_no_object_is_refused(reader):
    told = refusal(kinds=[Kind("example.com/v1/Seat", reader)], job_valid=fine())

    assert told.startswith("plugin mine, kinds: example.com/v1/Seat cannot be read as ")
    assert told.endswith("Give an attrs class, a dataclass, or a function of the manifest")


@pytest.mark.parametrize("reader", [dict, operator.itemgetter("spec"), lambda manifest, strict=True: None])
def test_any_function_of_the_manifest_is_a_reader(reader):
    seats = Kind("example.com/v1/Seat", reader)
    plugin = type("Mine", (), {"kinds": [seats], "job_valid": fine()})

    assert load_scenario((), naming("mine"), plugins={"mine": plugin}).policy.kinds == (seats,)


def test_two_packs_may_not_claim_one_name(install):
    install("pack_a", "twin")
    install("pack_b", "twin")
    with pytest.raises(PluginError, match=r"plugin twin: pack_a and pack_b both claim this name\. Remove one"):
        load_scenario((), naming("twin"))


def test_a_pack_that_fails_to_import_breaks_only_configurations_that_name_it(install):
    install("bad_pack", "bad", "1 / 0")
    install("good_pack", "good")
    assert fumarole.schedule((), naming("good")).cycles == 1
    with pytest.raises(PluginError, match="plugin bad: bad_pack failed to import: ZeroDivisionError"):
        load_scenario((), naming("bad"))


def test_a_wrong_entry_point_is_shown(install):
    install("dotted", "dot", target="{pack}.Plugin")
    install("misfiled", "lost", group="fumarole.plugin")
    with pytest.raises(PluginError, match=r"Its entry point is dotted\.Plugin$"):
        load_scenario((), naming("dot"))
    with pytest.raises(InputError, match=r"in the group fumarole\.plugin: move it to fumarole\.plugins"):
        load_scenario((), naming("lost"))


def test_an_entry_point_names_a_class_or_a_module_with_one(install):
    install("whole_module", "module", target="{pack}")
    install("instance_pack", "instance", FINE + "    Plugin = Plugin()")
    assert load_scenario((), naming("module")).policy.plugins[0].blueprint.cls.__name__ == "Plugin"
    with pytest.raises(PluginError, match="Point its entry point at a class"):
        load_scenario((), naming("instance"))


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        ("", "must define one class with @hookimpl methods; found none"),
        (FINE + FINE.replace("Plugin", "Other"), "found Plugin, Other"),
        ("raise SystemExit", "failed to import: SystemExit"),
        ("class Broken(:", "failed to import: SyntaxError"),
    ],
)
def test_a_faulty_file_ends_the_command_with_status_3(install, tmp_path, source, problem):
    install("loose", "unused", source)
    (tmp_path / "tiers.yaml").write_text(str(naming("loose")))
    command = ["schedule", "--nodes", "1:cpu=1", "-c", f"{tmp_path}/tiers.yaml", "--plugin", f"{tmp_path}/loose.py"]
    result = CliRunner().invoke(main, command)
    assert result.exit_code == 3
    assert result.stderr.startswith("error: plugin loose: ")
    assert problem in result.stderr


def test_a_missing_file_is_bad_input():
    with pytest.raises(InputError, match=r"nowhere\.py: there is no such Python file"):
        load_scenario((), None, plugins=["nowhere.py"])
    with pytest.raises(InputError, match="just name it in the configuration"):
        load_scenario((), None, plugins=["binpack"])
