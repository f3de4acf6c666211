"""Each run's `command` gives that run's result. test_ensemble.py has one that time cut short."""

import shlex

import pytest

from dropedge_lab.records import CONFIRM, ENSEMBLE, PRUNED, REFIT, SEARCH
from tests.cli import people
from tests.lab.harness import tracker

pytestmark = pytest.mark.slow
SMALL = ["workers=1", "device=cpu"]


@pytest.fixture
def repeated(cli, store):
    """Runs a record's command, and gives the record that this makes."""

    def run(record, name):
        status, _, said = cli(*shlex.split(record.command)[1:], f"store={store}", f"name={name}")
        assert status == 0, said
        return next(r for r in tracker(store).read(name).records if r.model == record.model)

    return run


def test_trials_that_were_pruned_on_other_splits(cli, store, repeated, tmp_path):
    data = people.settings(tmp_path / "data")
    search = ["train.lr=tag(log,interval(1e-4,0.1))", "trials=5", "prune=true", "train.epochs=40"]
    varied = ["vary_split=true", "repeats=2", "seeds=2", "threads=1", "protocol=paper"]
    words = [*data, *search, *varied, *SMALL, "model=moody", "drop_rate=0.3", f"store={store}"]
    assert cli("train", "-m", *words, "train.schedule=cosine")[0] == 0
    records = tracker(store).read(None).records
    kinds = {(r.stage, r.status, r.method): r for r in sorted(records, key=lambda r: r.repeat)}
    assert {(SEARCH, PRUNED, "dropedge"), (CONFIRM, "finished", "none")} < kinds.keys()
    for number, record in enumerate(kinds.values()):
        again = repeated(record, f"again{number}")
        assert (again.val_score, again.epochs) == (record.val_score, record.epochs)
        assert record.test_score in (None, again.test_score)


def test_a_fold_a_refit_and_an_ensemble_on_two_threads(cli, store, repeated):
    words = ["dataset=toy", "model=gcn_b", "train.epochs=3", "seeds=2", "threads=2", *SMALL]
    assert cli("sweep", "auto", *words, f"store={store}")[0] == 0
    records = tracker(store).read(None).records
    fold = next(r for r in records if r.settings.get("fold") == 1)
    refit, ensemble = (next(r for r in records if r.stage == each) for each in (REFIT, ENSEMBLE))
    for name, record in {"fold": fold, "ensemble": ensemble}.items():
        again = repeated(record, name)
        assert (again.val_score, again.test_score) == (record.val_score, record.test_score)
    assert "threads=2" in refit.command
    # A refit has no score. Its file of weights is named by its content.
    runs = map(tracker(store)._client.get_run, (refit.run_id, repeated(refit, "refit").run_id))
    assert len({run.data.tags["weights"] for run in runs}) == 1
