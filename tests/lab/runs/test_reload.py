import shutil

import numpy as np
import pytest
import torch

from dropedge_lab.errors import InputError
from dropedge_lab.lab.config.composer import Composer
from dropedge_lab.lab.runs.reload import load_run
from dropedge_lab.lab.runs.train import train_once
from dropedge_lab.lab.storage.database import StoreError
from dropedge_lab.lab.sweep.cell import Cell
from dropedge_lab.training.trainer import Trainer
from tests.lab.harness import COMPOSER, TOY


def trained(store, *arguments):
    values = COMPOSER.parse([*TOY, f"store={store}", *arguments])
    return train_once(Cell(COMPOSER, values))[0]


def rescored(run):
    """The validation loss and the test accuracy, from the saved weights alone."""
    trial, restored, cpu = run.trial, run.restored(), torch.device("cpu")
    trainer = Trainer(restored.graph, restored.model, trial.normalization, trial.train, 0, cpu)
    return trainer.validate()[0].item(), trainer.measures(trainer.scores("test"), "test")[2].item()


@pytest.mark.parametrize(
    "settings",
    [
        "model=moody model.batch_norm=true normalization=bingge drop_rate=0.4 dataset.noise=2",
        "model=gcnii depth=3 sampler=erdos_renyi drop_rate=0.5 seed=3",
    ],
)
def test_a_saved_run_scores_as_recorded_after_its_store_has_moved(store, settings):
    run_id = trained(store, *settings.split())
    moved = shutil.move(store, store.with_name("moved"))
    run = load_run(COMPOSER, run_id, {"store": str(moved)})
    val_loss, test_acc = rescored(run)
    assert val_loss == pytest.approx(run.entry.metrics["val_loss"], rel=1e-6)
    assert test_acc == run.entry.metrics["test_acc"]
    assert not run.model().training


def test_best_is_chosen_by_validation_among_the_named_models(store):
    ids = [trained(store, f"model={model}", "train.lr=0.1") for model in ("gcn", "mlp")]
    runs = [load_run(COMPOSER, run_id, {"store": str(store)}) for run_id in ids]
    scores = [run.entry.metrics["val_score"] for run in runs]
    assert scores[0] != scores[1]
    assert load_run(COMPOSER, "best", {"store": str(store)}).run_id == ids[np.argmax(scores)]
    for run in runs:
        given = {"store": str(store), "model": run.trial.model.name}
        assert load_run(COMPOSER, "best", given).run_id == run.run_id


def test_what_cannot_be_rebuilt_is_explained(store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "edges").touch()
    run_id, where = trained(store, "dataset.path=edges"), {"store": str(store)}
    run = load_run(COMPOSER, run_id, where)
    assert run.cell.dataset.arguments["path"] == str(tmp_path / "edges")
    with pytest.raises(InputError, match="has no run"):
        load_run(COMPOSER, "0" * 32, where)
    with pytest.raises(InputError, match="dataset=toy; add its --config-dir"):
        load_run(Composer.create(), run_id, where)
    with pytest.raises(InputError, match="has changed"):
        load_run(COMPOSER, run_id, where | {"dataset.noise": 9.0}).model()
    with pytest.raises(InputError, match="do not fit"):
        load_run(COMPOSER, run_id, where | {"model.hidden": 9}).model()
    run.weights.write_bytes(run.weights.read_bytes()[:-9])
    with pytest.raises(StoreError, match="Cannot read the weights"):
        run.model()
