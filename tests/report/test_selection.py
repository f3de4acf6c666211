import subprocess
import sys

import pytest

from dropedge_lab.errors import InputError
from dropedge_lab.report import best_run
from tests.report.builders import plan, rows, run, searched, show, split


def test_the_best_run_is_chosen_by_validation_within_the_best_cell():
    lucky = [run(0, 0.99, 0.95, depth=2), run(1, 0.99, 0.5, depth=2)]
    steady = [run(0, 0.9, 0.8), run(1, 0.1, 0.82)]
    assert best_run(*split(lucky + steady + searched([0.99], val=0.7))) is steady[1]


def test_the_best_run_is_on_the_latest_split():
    items = [run(val=0.9), run(val=0.7, split="public")]
    assert best_run(items) is items[1]


def test_the_best_run_asks_which_data_set():
    items = [run(), run(dataset="pubmed")]
    with pytest.raises(InputError, match="cora, pubmed; choose one with dataset="):
        best_run(items)
    assert best_run(items, dataset="cora") is items[0]
    with pytest.raises(InputError, match="No training has finished"):
        best_run([], [plan(drop_rate=0)])


@pytest.mark.parametrize("names", ["gcn,a,b", ["gcn", "a", "b"]])
def test_filters_take_several_names(names):
    items = [run(model=model) for model in ("gcn", "gcn_b", "a", "b")]
    assert [row["model"] for row in rows(items, model=names)] == ["gcn", "a", "b"]


def test_a_name_with_a_comma_is_one_name():
    assert len(rows([run(), run(dataset="a,b")], dataset="a,b")) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"table": "bset"}, "Did you mean best"),
        ({"format": "tex"}, "format must be one of"),
        ({"dataset": "Cora"}, "Did you mean cora"),
        ({"model": "gat"}, "model must be one of gcn_b"),
        ({"baseline": "gat"}, "baseline must be one of gcn_b"),
        ({"table": "time", "baseline": "gcn_b"}, "use baseline= with depth or best"),
    ],
)
def test_a_wrong_request_names_the_fix(options, message):
    with pytest.raises(InputError, match=message):
        show([run()], **options)


def test_an_empty_store_says_what_to_run():
    with pytest.raises(InputError, match="no results yet"):
        show([])


def test_tables_need_no_training_or_tracking_library():
    heavy = "{'torch', 'numba', 'hydra', 'optuna', 'mlflow', 'jinja2', 'matplotlib'}"
    heavy = f"({heavy} | {{'scipy.stats', 'rich.console'}})"
    code = f"import sys, dropedge_lab.report; print({heavy} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
