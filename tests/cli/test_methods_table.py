"""`table=methods` from the command line, on a real sweep."""

import json
from pathlib import Path
from zipfile import ZipFile

import pytest

GRID = ("train", "-m", "dataset=toy", "train.epochs=2", "workers=1", "threads=1")
PLOTS = {"methods_depth.pdf", "methods_smoothing.pdf"}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("method=none,pairnorm reference=dropedge", "reference must be one of none, pairnorm"),
        ("model.hidden=4,8 by=model.hidden", "add reference= with one of 4, 8"),
        ("model.hidden=4,8 by=model.hiden reference=4", "Did you mean model.hidden"),
        ("method=none,pairnorm reference=none table=depth", "use reference= with methods"),
    ],
)
def test_a_wrong_comparison_is_refused_before_any_training(cli, words, message):
    status, _, error = cli(*GRID, *words.split())
    assert status == 2 and message in error
    assert not Path("runs").exists()


@pytest.mark.slow
def test_a_sweep_of_methods_writes_its_table_and_plots_everywhere(cli, store):
    place = f"store={store}"
    grid = "method=none,pairnorm", "model.hidden=4,8"
    assert cli(*GRID, *grid, place, "format=latex", "output=paper/")[0] == 0
    assert {path.name for path in Path("paper").iterdir()} == {"methods.tex", *PLOTS}
    assert {path.name for path in Path(store).glob("reports/*/*.pdf")} == PLOTS

    found = json.loads(cli("report", place, "format=json")[1])
    assert [(row["method"], row["diff_n"]) for row in found] == [
        ("none", None),
        ("pairnorm", 1),
    ] * 2
    found = json.loads(cli("report", place, "format=json", "by=model.hidden", "reference=8")[1])
    assert [(row["model.hidden"], row["diff_n"]) for row in found] == [(4, 1), (8, None)] * 2

    assert cli("export", place, "output=a.zip")[0] == 0
    assert {f"tables/{name}" for name in PLOTS} < set(ZipFile("a.zip").namelist())
    assert 'id="smoothing"' in cli("report", "records=a.zip", "format=html")[1]
