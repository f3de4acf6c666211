"""A command waits mostly for imports, so each may load only the libraries that its job needs."""

import subprocess
import sys

import pytest

from dropedge_lab.lab.config.component import parameters
from dropedge_lab.lab.config.shipped import shipped
from dropedge_lab.lab.config.signatures import written_arguments

SCRIPT = """
import sys
from dropedge_lab.cli.main import main
for command in sys.argv[1:]:
    main(command.split())
print(*sys.modules)
"""
SLOW = {"mlflow", "optuna", "matplotlib", "scipy.stats", "torch._dynamo"}


def run(*commands):
    """The modules that they load, and their messages."""
    done = subprocess.run([sys.executable, "-c", SCRIPT, *commands], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return {*done.stdout.splitlines()[-1].split()}, done.stderr


def test_a_misspelt_setting_is_refused_before_any_numerical_library_is_loaded():
    meant = {
        "trian.lr=1": "train.lr",
        "model.hiden=8": "model.hidden",
        "dataset=kora": "cora",
        "method=pairnrom": "pairnorm",
    }
    commands = [f"{name} {word}" for word in meant for name in ("train", "sweep quickstart")]
    loaded, messages = run(*commands)
    assert not loaded & {"numpy", *SLOW}
    hints = [line.rpartition("Did you mean ")[2] for line in messages.splitlines()]
    assert hints == [f"{name}?" for name in meant.values() for _ in range(2)]


@pytest.mark.slow
def test_a_small_job_loads_nothing_that_it_does_not_use(store):
    graph = "dataset=sbm dataset.nodes=90 dataset.edges=300 dataset.classes=3"
    loaded, _ = run(f"train {graph} train.epochs=2 device=cpu store={store}")
    assert not loaded & {"pandas", *SLOW}
    loaded, messages = run(f"report store={store}")
    assert "Experiment: train" in messages and not loaded & {"torch", "pandas", *SLOW}
    loaded, messages = run(f"predict store={store}")
    assert "as recorded" in messages and not loaded & SLOW


def test_arguments_read_from_the_source_are_those_of_the_imported_target():
    lines = (line for f in shipped("conf").rglob("*.yaml") for line in f.read_text().splitlines())
    targets = {line.split()[1] for line in lines if "_target_: dropedge_lab." in line}
    assert len(targets) > 40
    for target in targets:
        assert written_arguments(target) == tuple(parameters(target)), target
