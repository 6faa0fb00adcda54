"""Packs that count as installed, without an installer."""

import sys
from textwrap import dedent

import pytest

FINE = """
    from fumarole import hookimpl

    class Plugin:
        @hookimpl
        def job_order_fn(self, job):
            return 0
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    """`install(pack, plugin, source)` makes a module `pack` whose class `Plugin` is that plugin."""
    monkeypatch.syspath_prepend(tmp_path)
    packs = []

    def install(pack, plugin, source=FINE, target="{pack}:Plugin", group="fumarole.plugins"):
        packs.append(pack)
        (tmp_path / f"{pack}.py").write_text(dedent(source))
        record = tmp_path / f"{pack}-1.2.dist-info"
        record.mkdir()
        (record / "METADATA").write_text(f"Name: {pack}\nVersion: 1.2\n")
        (record / "entry_points.txt").write_text(f"[{group}]\n{plugin} = {target.format(pack=pack)}\n")

    yield install
    for pack in packs:
        sys.modules.pop(pack, None)
