"""Every export describes its arguments, and has an example that runs."""

import doctest
import inspect
import re

import pytest

import dropedge_lab as lab

# Their examples need the published files, so they may carry doctest's SKIP.
NEEDS_FILES = {"load_planetoid", "load_reddit", "load_reddit_dgl", "load_small_cora"}
NEEDS_FILES |= {"load_benchmark", "load_ogb"}
# These would run a sweep, which tests/lab/test_python_api.py does.
NEEDS_FILES |= {"sweep", "results", "load"}
NEEDS_PACKAGE = {
    "from_networkx": "networkx",
    "Trees": "lightgbm",
    "PyGModel": "torch_geometric",
    "from_pyg": "torch_geometric",
    "to_pyg": "torch_geometric",
}
# `depth: the number of layers.`, or `depth, hidden: see `Backbone`.`
ARGUMENT_LINE = re.compile(r"^(\w+(?:, \w+)*): +(\S.*)", re.MULTILINE)


def own_docstring(thing):
    return inspect.cleandoc(thing.__doc__ or "")


def described(thing):
    """The arguments that a docstring describes, or leaves to a base class or export that does."""
    bases = {base.__name__: base for base in getattr(thing, "__mro__", ())}
    found = set()
    for listed, text in ARGUMENT_LINE.findall(own_docstring(thing)):
        names = set(listed.split(", "))
        if pointer := re.fullmatch(r"see `(\w+)`\.", text):
            names &= described(bases.get(pointer[1]) or getattr(lab, pointer[1]))
        found |= names
    return found


@pytest.mark.parametrize("name", [name for name in lab.__all__ if not name.endswith("Error")])
def test_every_argument_is_described(name):
    export = getattr(lab, name)
    missing = set(inspect.signature(export).parameters) - described(export)
    assert not missing, f"{name}'s docstring needs a line `argument: meaning` for {missing}."


@pytest.mark.parametrize("name", lab.__all__)
def test_it_has_an_example_that_runs(name, tmp_path, monkeypatch):
    if name in NEEDS_PACKAGE:
        pytest.importorskip(NEEDS_PACKAGE[name])
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    test = doctest.DocTestParser().get_doctest(own_docstring(getattr(lab, name)), {}, name, None, 0)
    assert test.examples, f"{name}'s docstring needs an example."
    assert name in NEEDS_FILES or not any(each.options.get(doctest.SKIP) for each in test.examples)
    report = []
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
    assert not runner.run(test, out=report.append).failed, "".join(report)
