"""What editors and type checkers see of the package."""

import subprocess
import sys

import pytest

import dropedge_lab as lab


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, dropedge_lab; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "numpy", "hydra", "optuna", "mlflow"} & {*loaded}


def test_every_export_loads_and_says_what_it_is():
    assert len(lab.__all__) >= 49
    assert [name for name in lab.__all__ if not getattr(lab, name).__doc__] == []


def test_an_editor_sees_the_real_types():
    jedi = pytest.importorskip("jedi")
    code = "import dropedge_lab as lab\nlab.fit(lab.load_planetoid('cora'), lab.GCN(depth=2))."
    offered = {each.name for each in jedi.Script(code).complete()}
    assert {"test_score", "best_epoch"} <= offered
