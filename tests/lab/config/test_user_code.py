"""A result is filed under the user's code that really ran."""

import inspect
import os
import pickle
import py_compile
import sys
import traceback
from importlib import import_module

import pytest

from dropedge_lab.errors import InputError
from dropedge_lab.lab.config.component import Component, running
from dropedge_lab.lab.config.sources import gather
from dropedge_lab.lab.config.user_code import fresh_user_code

LAZY = "def make():\n    {}\n    return WIDTH\n"
EAGER = "{}\ndef make():\n    return WIDTH\n"
CALL = (
    "import importlib\nNAME = 'width'\ndef make():\n    return importlib.import_module({}).WIDTH\n"
)
# The target's file, its text, the helper's file, and any others. `elsewhere` is on the path too.
STYLES = {
    "at the top": ("net.py", EAGER.format("from width import WIDTH"), "width.py", {}),
    "in a function": ("net.py", LAZY.format("from width import WIDTH"), "width.py", {}),
    "relative": (
        "pkg/net.py",
        EAGER.format("from .width import WIDTH"),
        "pkg/width.py",
        {"pkg/__init__.py": ""},
    ),
    "from above": ("pkg/in_/net.py", LAZY.format("from ..width import WIDTH"), "pkg/width.py", {}),
    "with no __init__": ("net.py", "import a.b.c\nmake = lambda: a.b.c.WIDTH", "a/b/c.py", {}),
    "out of a package": ("pkg/net.py", EAGER.format("from width import WIDTH"), "width.py", {}),
    "a submodule": ("net.py", LAZY.format("from a import b; WIDTH = b.WIDTH"), "a/b.py", {}),
    "a parent": (
        "pkg/net.py",
        "import sys\nmake = lambda: sys.modules['pkg'].WIDTH",
        "pkg/__init__.py",
        {},
    ),
    "a star": (
        "net.py",
        "from a import *\nmake = lambda: b.WIDTH",
        "a/b.py",
        {"a/__init__.py": "__all__ = ['b']"},
    ),
    "in a circle": (
        "net.py",
        LAZY.format("from step import WIDTH"),
        "width.py",
        {"step.py": "import net\nfrom width import WIDTH"},
    ),
    "on the path": ("net.py", EAGER.format("from width import WIDTH"), "../elsewhere/width.py", {}),
    "on a path of its own": (
        "net.py",
        EAGER.format("import sys\nsys.path.insert(0, __file__[:-6] + 'lib')\nfrom width import *"),
        "lib/width.py",
        {"width.py": "WIDTH = 0"},
    ),
    "by name": ("net.py", CALL.format("'width'"), "width.py", {}),
    "by relative name": ("pkg/net.py", CALL.format("'.width', __package__"), "pkg/width.py", {}),
    "by a partly computed name": ("net.py", CALL.format("f'a.{NAME}'"), "a/width.py", {}),
    "beside an installed library": (
        "net.py",
        EAGER.format("import other\nfrom width import WIDTH"),
        "width.py",
        {"other-1.dist-info/RECORD": "other.py,,\n"},
    ),
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def edit_unseen(file, old, new):
    """An edit that keeps the size and the time, so that Python trusts the old `.pyc`."""
    py_compile.compile(file)
    before = file.stat()
    file.write_text(file.read_text().replace(old, new))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.fixture
def mine(tmp_path, monkeypatch):
    for name in ("mine", "elsewhere"):
        (tmp_path / name).mkdir()
        monkeypatch.syspath_prepend(tmp_path / name)
    return tmp_path / "mine"


def command(target="net.make"):
    """The hash that a new command files the target under, and what the target gives."""
    with fresh_user_code():
        part = Component("mine", target, {})
        with running(part):
            return part.code(), part.build()


@pytest.mark.parametrize("style", STYLES)
def test_an_edit_counts_if_and_only_if_the_file_is_imported(mine, style):
    file, text, helper, others = STYLES[style]
    write(mine, {file: text, helper: "WIDTH = 1\n", "other.py": "# 1", **others})
    target = file.removesuffix("py").replace("/", ".") + "make"
    first = command(target)
    edit_unseen(mine / "other.py", "1", "2")
    assert command(target) == first
    edit_unseen(mine / helper, "1", "2")
    second = command(target)
    assert (first[1], second[1], first[0] == second[0]) == (1, 2, False)


@pytest.mark.parametrize(
    "text",
    [
        CALL.format("NAME"),
        LAZY.format("import runpy; WIDTH = runpy.run_path(__file__[:-6] + 'width.py')['WIDTH']"),
    ],
)
def test_a_computed_name_or_a_path_counts_every_file_of_the_folder(mine, text):
    write(mine, {"net.py": text, "width.py": "WIDTH = 1", "draft.py": "not python ("})
    first = command()
    edit_unseen(mine / "width.py", "1", "2")
    second = command()
    assert (first[1], second[1], first[0] == second[0]) == (1, 2, False)


def test_an_installed_class_counts_with_its_package_and_no_other_library(mine, monkeypatch):
    site = mine / "site-packages"
    net = EAGER.format("import lib_other\nfrom .width import WIDTH")
    write(site, {"lib_own/net.py": net, "lib_own/width.py": "WIDTH = 1", "lib_other.py": "# 1"})
    monkeypatch.syspath_prepend(site)
    first, _ = command("lib_own.net.make")
    edit_unseen(site / "lib_other.py", "1", "2")
    assert command("lib_own.net.make")[0] == first
    edit_unseen(site / "lib_own/width.py", "1", "2")
    assert command("lib_own.net.make")[0] != first


@pytest.mark.parametrize(
    ("file", "text", "released"),
    [
        ("net.py", "import numpy\ndef make(): ...\n", "b07bdaa05b31ba64"),
        ("net.py", EAGER.format("from width import WIDTH"), "e884fa00b5f88d6d"),
        ("pkg/net.py", EAGER.format("from pkg.width import WIDTH"), "1855ce07cee47bd1"),
        ("pkg/net.py", "from pkg import width\ndef make(): ...\n", "76dc917a3b2b21d4"),
        ("pkg/net.py", "from . import width\ndef make(): ...\n", "f1e38de63464fa80"),
    ],
)
def test_a_hash_that_was_complete_in_stored_studies_is_the_same(mine, file, text, released):
    helpers = dict.fromkeys(["width.py", "pkg/width.py"], "WIDTH = 1\n")
    write(mine, {file: text, "pkg/__init__.py": "", **helpers})
    target = file.removesuffix("py").replace("/", ".") + "make"
    assert command(target)[0] == f"{target}@{released}"


def test_our_own_classes_have_no_hash():
    assert Component("gcn", "dropedge_lab.GCN", {}).code() == ""


def test_a_pickled_component_runs_shows_and_exports_the_bytes_that_were_hashed(mine):
    helper = "def fail():\n    raise KeyError('first')\n"
    net = "def make():\n    from pkg.helper import fail\n    return fail\n"
    write(mine, {"net.py": net, "../elsewhere/pkg/helper.py": helper})
    with fresh_user_code():
        part = Component("mine", "net.make", {})
        code, sent = part.code(), pickle.dumps(part)
        (mine / "net.py").unlink()
        write(mine, {"../elsewhere/pkg/helper.py": "# Rewritten."})
        kept = gather([mine], []).files
    assert kept == {"mine/net.py": net.encode(), "imported/pkg/helper.py": helper.encode()}
    with fresh_user_code():
        part = pickle.loads(sent)
        assert (inspect.getsource(part.build()), part.code()) == (helper, code)
        with pytest.raises(KeyError) as raised:
            part.build()()
        assert "raise KeyError('first')" in "".join(traceback.format_exception(raised.value))


def test_on_another_machine_a_module_finds_its_data_beside_the_copy_there(mine, tmp_path):
    net = "from pathlib import Path\nmake = lambda: Path(__file__).with_name('data').read_text()"
    write(mine, {"net.py": net, "data": "found"})
    with fresh_user_code():
        sent = pickle.dumps(Component("mine", "net.make", {}))
    there = mine.rename(tmp_path / "there")
    write(there, {"net.py": "# Out of date."})
    with fresh_user_code([there]):
        assert pickle.loads(sent).build() == "found"


@pytest.mark.parametrize("layout", [EAGER, LAZY])
def test_an_import_that_was_not_counted_fails_every_time(mine, layout):
    hidden = layout.format("import pkgutil; WIDTH = pkgutil.resolve_name('width:WIDTH')")
    write(mine, {"net.py": hidden, "../elsewhere/width.py": "WIDTH = 1"})
    with fresh_user_code():
        part = Component("mine", "net.make", {})
        for _ in range(2):
            with pytest.raises(InputError, match="Add `import width`"), running(part):
                part.build()


def test_it_fails_too_after_another_arm_has_loaded_that_module(mine):
    hidden = LAZY.format("import pkgutil; WIDTH = pkgutil.resolve_name('width:WIDTH')")
    write(mine, {"net.py": hidden, "width.py": "WIDTH = 1\ndef make(): ..."})
    with fresh_user_code():
        Component("other", "width.make", {}).build()
        part = Component("mine", "net.make", {})
        with pytest.raises(InputError, match="Add `import width`"), running(part):
            part.build()


def test_a_notebook_keeps_its_own_copy_and_a_command_sees_the_edit(mine):
    write(mine, {"net.py": EAGER.format("from width import WIDTH"), "width.py": "WIDTH = 1"})
    own = import_module("net")
    try:
        edit_unseen(mine / "width.py", "1", "2")
        assert (command()[1], import_module("net"), own.make()) == (2, own, 1)
    finally:
        del sys.modules["net"], sys.modules["width"]


PYG = """
import torch
from torch_geometric.nn import MessagePassing

class Net(MessagePassing):
    def __init__(self, in_channels, out_channels):
        super().__init__()

    def forward(self, x, edge_index):
        return self.propagate(edge_index, aa=x)

    def message(self, aa_j):
        from width import WIDTH
        return WIDTH * aa_j
"""


def test_a_wrapped_class_and_what_pyg_made_of_it_follow_an_edit(mine):
    torch = pytest.importorskip("torch")
    pytest.importorskip("torch_geometric")
    from dropedge_lab.models.pyg_class import find_class

    def message():
        with fresh_user_code():
            part = Component("pyg", "dropedge_lab.PyGModel", {"class_name": "net.Net"})
            with running(part):
                layer = find_class("net.Net")(1, 1)
                return part.code(), layer(torch.ones(1, 1), torch.zeros(2, 1).long()).item()

    write(mine, {"net.py": PYG, "width.py": "WIDTH = 1"})
    seen = [message()]
    for file, old, new in [("width.py", "1", "2"), ("net.py", "aa", "bb")]:
        edit_unseen(mine / file, old, new)
        seen.append(message())
    codes, values = zip(*seen, strict=True)
    assert (len({*codes}), values) == (3, (1, 2, 2))
