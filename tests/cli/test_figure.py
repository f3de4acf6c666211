from pathlib import Path

import pandas as pd
import pytest

from dropedge_lab.cli.figure import FIGURES
from tests.lab.harness import TOY, mlflow_runs

TRAININGS = {"losses": 4, "backbones": 20, "dropout": 4, "layerwise": 2}


def numbers(folder, name):
    assert (folder / f"{name}.png").read_bytes().startswith(b"\x89PNG")
    assert (folder / f"{name}.pdf").read_bytes().startswith(b"%PDF")
    return pd.read_csv(folder / f"{name}.csv")


def test_no_argument_lists_the_figures(cli):
    status, out, _ = cli("figure")
    assert (status, [line.split()[0] for line in out.splitlines()]) == (0, [*FIGURES])


def test_lambda_is_drawn_within_its_bounds_for_any_graph_and_records_nothing(cli):
    status, out, err = cli("figure", "lambda", "dataset=toy", "train.epochs=3")
    assert (status, len(out.splitlines())) == (0, 3)
    assert "does not read train.epochs" in err
    data = numbers(Path("figures"), "lambda")
    assert data.lambda_expected_signed.between(data.lambda_lower, data.lambda_upper).all()
    assert data.components_sampled.is_monotonic_increasing
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("smallcora", "Did you mean small_cora"),
        ("seeds=2", "Name a figure"),
        ("losses train.lr=choice(0.1,0.2)", "searches nothing"),
        ("losses protocol=paper", "does not apply"),
        ("losses dataset.split=random vary_split=true", "does not apply"),
        ("all train.epoch=3", "Did you mean train.epochs"),
        ("lambda output=lambda.png", "must be a folder"),
    ],
)
def test_a_wrong_call_is_explained_and_writes_nothing(cli, words, message):
    status, out, err = cli("figure", *words.split())
    assert (status, out, [*Path().iterdir()]) == (2, "", [])
    assert message in err


@pytest.mark.slow
def test_all_are_drawn_from_the_store_and_only_what_is_missing_is_trained(cli, store, tmp_path):
    words, folder = [*TOY, "workers=1", f"store={store}", f"output={tmp_path}"], tmp_path
    status, _, err = cli("figure", "all", *words)
    assert status == 0, err
    for name in ("lambda", "small_cora", "small_cora_dropedge"):
        assert len(numbers(folder, name))
    for name, count in TRAININGS.items():
        data = numbers(folder, name)
        assert len(data) == 4 * count * data.loss.nunique()

    first = numbers(folder, "losses")
    assert "to do 4, done before 4" in cli("figure", "losses", *words, "seeds=2")[2]
    both = numbers(folder, "losses")
    assert {*both.seeds} == {2}
    assert first["mean"].between(both["min"], both["max"]).all()
    assert "to do 0, done before 4" in cli("figure", "losses", *words)[2]
    assert numbers(folder, "losses").equals(first)

    wanted = {"depth": "8", "drop_rate": "0.5", "seed": "0"}.items()
    (run,) = [r for r in mlflow_runs(store, "figure_losses") if wanted <= r.data.params.items()]
    drawn = first.query("depth == 8 and drop_rate == 0.5 and loss == 'validation'")
    assert drawn["mean"].iloc[-1] == pytest.approx(run.data.metrics["curve/val_loss"])
