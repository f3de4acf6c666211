"""pyproject.toml declares each library that the package imports, and no other."""

import ast
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
SOURCES = [*ROOT.glob("dropedge_lab/**/*.py"), *ROOT.glob("hydra_plugins/**/*.py")]
MODULES = {
    "markdown-it-py": "markdown_it",
    "hydra-core": "hydra",
    "python-calamine": "python_calamine",
    "pyyaml": "yaml",
    "scikit-learn": "sklearn",
    "torch-geometric": "torch_geometric",
}
# PyTorch's GPU builds bring the one version that suits them.
WITH_TORCH = {"triton"}


def modules(requirements):
    return {MODULES.get(name, name) for name in (Requirement(text).name for text in requirements)}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module


def test_the_declared_libraries_are_the_imported_ones():
    imported = {name.partition(".")[0] for path in SOURCES for name in imports(path)}
    imported -= {*sys.stdlib_module_names, "dropedge_lab", *WITH_TORCH}
    extras = [texts for name, texts in PROJECT["optional-dependencies"].items() if name != "dev"]
    required = modules(PROJECT["dependencies"])
    assert imported - required.union(*map(modules, extras)) == set()
    assert required - imported == set()


def test_no_advice_installs_the_project_from_an_index():
    pages = [*SOURCES, *ROOT.glob("docs/*.md"), ROOT / "README.md"]
    assert [page.name for page in pages if "dropedge-lab[" in page.read_text("utf-8")] == []


@pytest.mark.parametrize(("platform", "pinned"), [("linux", True), ("darwin", False)])
def test_torch_is_pinned_except_on_a_mac(platform, pinned):
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    (torch,) = (Requirement(line) for line in lines if line.startswith("torch"))
    assert torch.marker.evaluate({"sys_platform": platform}) == pinned
