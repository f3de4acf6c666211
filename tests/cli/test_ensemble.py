"""How `sweep auto` ends: the ensemble, its one test, its refit, and predictions from it."""

import io
import json
import shlex
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn import metrics

import dropedge_lab as lab
from dropedge_lab.lab.storage.ledger import Store
from dropedge_lab.records import CONFIRM, ENSEMBLE, REFIT
from dropedge_lab.report import best_run
from dropedge_lab.report.aggregate.merging import merge
from tests.cli import people
from tests.cli.test_auto import advised
from tests.lab.harness import tracker

pytestmark = pytest.mark.slow
QUICK = ["train.epochs=25", "seeds=1", "workers=1", "threads=1", "device=cpu"]
TREES = "model=trees_no_graph,trees"
SIZE, UNLABELLED = 400, 20


def accounts():
    """Nodes with a label of each kind, which their own `x` and their neighbours' tell; edges."""
    rng = np.random.default_rng(0)
    x, ends = rng.normal(size=SIZE), rng.integers(SIZE, size=(2, 3 * SIZE))
    signal = x + np.bincount(ends[0], x[ends[1]], SIZE) / 2 + rng.normal(0, 0.3, SIZE)
    labels = {
        "fraud": np.where(signal > 1.5, "yes", "no"),
        "income": (50_000 + 9_000 * signal).round(2),
        "tags": np.char.add(np.where(signal > 0, "a;", "b;"), np.where(x > 0.5, "c", "d")),
    }
    ids = np.array([f"n{number}" for number in range(SIZE)])
    nodes = pd.DataFrame({"id": ids, "x": x.round(3), "day": np.arange(SIZE), **labels})
    nodes["split"] = np.resize(["train", "train", "train", "val", "test"], SIZE)
    nodes.loc[SIZE - UNLABELLED :, [*labels, "split"]] = None
    return nodes, pd.DataFrame({"source": ids[ends[0]], "target": ids[ends[1]]})


def data(folder, label="fraud", nodes=None, columns=("split",)):
    usual, edges = accounts()
    nodes = (usual if nodes is None else nodes)[["id", "x", label, *columns]]
    return ["dataset=csv", *people.write(folder, nodes, edges), f"dataset.label={label}"]


def ok(result):
    status, output, error = result
    assert status == 0, error
    return output, error


def records(store, stage=None, name="auto"):
    return [each for each in tracker(store).read(name).records if stage in (None, each.stage)]


def ensemble(store, name="auto"):
    """The record that `run=best` means, and its entry in the ledger."""
    best = best_run(*tracker(store).read(name))
    assert best.stage == ENSEMBLE
    return best, Store(str(store)).entry_of_run(best.run_id)


def predicted(cli, store, *words):
    output, error = ok(cli("predict", "run=best", f"store={store}", *words))
    return pd.read_csv(io.StringIO(output), index_col="id"), error


def test_a_rare_class_is_ranked_and_no_test_label_affects_a_choice(cli, store, tmp_path):
    words = [*QUICK, TREES, f"store={store}"]
    output, _ = ok(cli("sweep", "auto", *data(tmp_path / "a"), *words))
    record, entry = ensemble(store)
    assert output.startswith("Recommendation")
    assert (record.metric, record.ensemble["folds"]) == ("average_precision", 4)
    test = record.predictions().test
    expected = metrics.average_precision_score(test.labels, np.diff(test.scores)[:, 0])
    assert record.test_score == pytest.approx(expected)
    assert expected > 0.5

    assert advised(output)[-3:-1] == ["nodes=unlabelled", "sort=yes"]
    assert "learnt from all known labels" in ok(cli(*advised(output)))[1]
    ranked = pd.read_csv("predictions.csv")
    assert len(ranked) == UNLABELLED
    assert ranked.prob_yes.is_monotonic_decreasing
    everyone, _ = predicted(cli, store)
    assert np.allclose(everyone.prob_yes[ranked.id], ranked.prob_yes)
    assert np.allclose(everyone.prob_yes + everyone.prob_no, 1)
    threshold = expit(entry.saved["calibration"]["threshold"])
    assert ((everyone.prediction == "yes") == (everyone.prob_yes > threshold)).all()

    nodes, _ = accounts()
    tested = nodes.split == "test"
    nodes.loc[tested, "fraud"] = nodes.fraud[tested].map({"yes": "no", "no": "yes"})
    ok(cli("sweep", "auto", *data(tmp_path / "b", nodes=nodes), *words, "name=flipped"))
    other, flipped = ensemble(store, "flipped")
    assert other.test_score != record.test_score
    assert flipped.saved["calibration"] == entry.saved["calibration"]
    chosen = [[(m["name"], m["weight"]) for m in r.ensemble["members"]] for r in (record, other)]
    assert chosen[0] == chosen[1]
    assert np.array_equal(other.predictions().test.scores, test.scores)


def test_a_number_gets_r2_and_is_predicted_in_its_units(cli, store, tmp_path):
    ok(cli("sweep", "auto", *data(tmp_path / "a", "income"), *QUICK, TREES, f"store={store}"))
    record, _ = ensemble(store)
    test, income = record.predictions().test, accounts()[0].dropna().set_index("id").income
    assert record.metric == "r2"
    assert record.test_score == pytest.approx(metrics.r2_score(test.labels, test.scores), abs=1e-5)
    found = predicted(cli, store)[0].prediction
    assert metrics.r2_score(income, found[income.index]) > 0.5


def test_several_labels_are_predicted(cli, store, tmp_path):
    ok(cli("sweep", "auto", *data(tmp_path / "a", "tags"), *QUICK, TREES, f"store={store}"))
    record, _ = ensemble(store)
    test = record.predictions().test
    expected = metrics.average_precision_score(test.labels, test.scores)
    assert record.test_score == pytest.approx(expected)
    assert predicted(cli, store, "sort=c")[0].prediction.iloc[0].endswith(";c")


def test_the_ensemble_outlives_what_happens_to_a_store(cli, store, tmp_path):
    at = f"store={store}"
    sweep = ["sweep", "auto", *data(tmp_path / "a"), *QUICK, TREES, at]
    first, _ = ok(cli(*sweep))
    before, (answers, _) = records(store), predicted(cli, store)
    assert ok(cli(*sweep))[0] == first
    assert records(store) == before

    ok(cli("clean", at, "confirm=true"))
    assert predicted(cli, store)[0].equals(answers)

    ok(cli("export", at, "output=auto.zip"))
    for source in ([], [at]):
        shown, _ = ok(cli("report", "records=auto.zip", *source))
        assert shown.partition("To predict")[0] == first.partition("To predict")[0]
    results = lab.results(store)
    assert repr(results).startswith("Recommendation")
    assert "Recommendation" in results._repr_html_()

    ok(cli(*sweep, "name=again"))
    assert ensemble(store, "again")[1].saved == ensemble(store)[1].saved
    both = merge([tracker(store).read(name) for name in ("again", "auto")])
    assert best_run(*both).stage == ENSEMBLE

    for stage in (CONFIRM, REFIT, ENSEMBLE):
        tracker(store)._client.delete_run(records(store, stage)[0].run_id)
    ok(cli(*sweep))
    assert len(records(store)) == len(before)
    assert predicted(cli, store)[0].equals(answers)


def test_it_resumes_after_a_kill_in_the_refit(cli, spawn, store, tmp_path):
    sweep = ["sweep", "auto", *data(tmp_path / "a"), *QUICK, "model=trees", f"store={store}"]
    script = """
import os, sys
from dropedge_lab.cli.main import main
from dropedge_lab.lab.storage.ledger import Store
add = Store.add
def add_then_die(store, address, entry, *more, **options):
    kept = add(store, address, entry, *more, **options)
    return os._exit(9) if entry.tags.get("stage") == "refit" else kept
Store.add = add_then_die
main(sys.argv[1:])
"""
    assert spawn(sys.executable, "-c", script, *sweep).wait() == 9
    assert "trainings to do 0" in ok(cli(*sweep))[1]
    record, _ = ensemble(store)
    assert len(records(store, REFIT)) == len(record.ensemble["runs"])
    assert all(each["is_refitted"] for each in record.ensemble["members"])


def test_a_run_that_was_cut_short_repeats_and_is_done_again(cli, store):
    slow = ["dataset=toy", "model=moody", "model.mood=slow", "fold=1", "train.patience=null"]
    sweep = ["sweep", "auto", *slow, *QUICK[1:], "train.epochs=60", f"store={store}"]
    ok(cli(*sweep, "minutes=0.0001"))
    (cut,) = records(store, CONFIRM)
    assert cut.epochs < 60 and cut.cut_short
    assert "1 cut short" in ok(cli("report", f"store={store}"))[0]
    repeat = shlex.split(cut.command)[1:]
    repeated = json.loads(ok(cli(*repeat, f"store={store}", "format=json"))[0])
    assert repeated["val_score"] == cut.val_score
    assert "trainings to do 1" in ok(cli(*sweep, "minutes=0.0001"))[1]


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        ((), ["vary_split=true", "seeds=2"]),
        (("day",), ["dataset.split=time", "dataset.time=day"]),
        ((), ["model.leaves=choice(4,8)", "trials=2", "repeats=2", "seeds=2"]),
    ],
)
def test_other_splits_and_searches_end_with_an_ensemble(cli, store, tmp_path, columns, words):
    files, quick = data(tmp_path / "a", columns=columns), [w for w in QUICK if w != "seeds=1"]
    ok(cli("sweep", "auto", *files, *quick, "model=trees", *words, f"store={store}"))
    assert ensemble(store)[0].test_score > 0.3
    assert len(predicted(cli, store)[0]) == SIZE


def test_several_given_splits_and_an_absent_mlflow_do_not_stop_it(cli, store, tmp_path, closed_url):
    parts = np.arange(SIZE) + np.arange(2)[:, None]
    nodes, edges = accounts()
    np.savez(
        tmp_path / "graph.npz",
        node_features=nodes[["x"]].to_numpy(np.float32),
        node_labels=(nodes.x > 0).to_numpy(int),
        edges=edges.map(lambda name: int(name[1:])).to_numpy(),
        **{f"{part}_masks": parts % 3 == n for n, part in enumerate(("train", "val", "test"))},
    )
    files = ["dataset=npz", f"dataset.path={tmp_path / 'graph.npz'}", "dataset.split_index=all"]
    places = [f"store={store}", f"tracking_uri={closed_url}"]
    output, _ = ok(cli("sweep", "auto", *files, *QUICK[2:], QUICK[0], "model=trees", *places))
    ok(cli(*advised(output)))
    assert len(pd.read_csv("predictions.csv")) == SIZE


def test_a_users_own_file_predicts_for_new_nodes_and_hides_each_label(cli, store, tmp_path):
    at, files = f"store={store}", data(tmp_path / "a")
    Path("mine.yaml").write_text(
        "recommend: true\nsettings: {trials: 2}\nspace: {train.lr: 'choice(0.02, 0.05)'}\n"
        "grid: [{model: classic_sage, model.hidden: 8, method: graph_features+labels}]\n"
    )
    ok(cli("sweep", "mine.yaml", *files, *QUICK, at))
    ok(cli("diagnose", "run=best", at))
    ok(cli("sweep", "auto", *files, *QUICK, "model=trees", at))
    nodes, edges = accounts()
    new = pd.DataFrame({"id": ["new"], "x": [2.5]})
    links = pd.DataFrame({"source": ["new", "n1"], "target": ["n0", "new"]})
    alone = people.write(tmp_path / "new", new, links)
    nodes = pd.concat([nodes[["id", "x", "fraud"]], new])
    whole = people.write(tmp_path / "whole", nodes, pd.concat([edges, links]))
    nodes.iloc[0, 2] = {"yes": "no", "no": "yes"}[nodes.iloc[0, 2]]
    flipped = people.write(tmp_path / "flipped", nodes, pd.concat([edges, links]))
    for name in ("name=mine", "name=auto"):
        found = [predicted(cli, store, name, *each)[0].prob_yes for each in (alone, whole, flipped)]
        assert found[0]["new"] == pytest.approx(found[1]["new"])
        assert found[1]["n0"] == pytest.approx(found[2]["n0"])
        assert not np.allclose(found[1], found[2], rtol=1e-7)


def test_train_takes_a_fold_or_all_labels(cli, store, tmp_path):
    train = ["train", *data(tmp_path / "a"), "model=trees", "train.epochs=9", f"store={store}"]
    splits = []
    for fold in (0, 2, "all"):
        run = json.loads(ok(cli(*train, f"fold={fold}", "format=json"))[0])["run_id"]
        output, _ = ok(cli("predict", f"run={run}", f"store={store}"))
        splits.append(people.read(io.StringIO(output)).split[accounts()[0].dropna().id])
    own, other, everything = splits
    assert (own == "test").equals(other == "test")
    assert {*own[other == "val"]} == {*everything} == {"train"}
    assert "fold must be all, or from 0 to 3" in cli(*train, "fold=4")[2]
