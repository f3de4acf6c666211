"""`dataset.split_index=all`: each search has one of the splits that come with the data."""

import shutil

import numpy as np
import pytest

from dropedge_lab.lab.runs.prediction import predict
from dropedge_lab.lab.runs.reload import load_run
from dropedge_lab.report import summarize
from tests.lab.harness import COMPOSER, planned
from tests.lab.user.toys import blocks

SPLITS = 3
SEARCH = ["train.lr=choice(0.05,0.2)", "drop_rate=0.9", "workers=1"]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    graph, rng = blocks(noise=5), np.random.default_rng(0)
    parts = np.stack([rng.permutation(np.repeat([0, 0, 0, 1, 1, 2], 15)) for _ in range(SPLITS)])
    masks = {f"{name}_masks": parts == n for n, name in enumerate(("train", "val", "test"))}
    path = tmp_path_factory.mktemp("data") / "three.npz"
    edges = np.column_stack(graph.adjacency.nonzero())
    np.savez(path, edges=edges, node_features=graph.features, node_labels=graph.labels, **masks)
    return ["dataset=npz", f"dataset.path={path}", "dataset.split_index=all"], parts


@pytest.fixture(scope="module")
def swept(data, empty_store, tmp_path_factory):
    store = shutil.copytree(empty_store, tmp_path_factory.mktemp("swept") / "runs")
    return store, *planned(store, *data[0], *SEARCH, "seeds=3", "repeats=3").run()


def test_search_k_tunes_on_split_k_and_is_tested_only_there(swept, data):
    _, records, plans = swept
    assert [(row.status, row.trials) for row in summarize(records, plans)] == [("ok", 2)] * 2
    assert {(r.stage, r.repeat, r.split_index) for r in records} == {
        (stage, k, k) for stage in ("search", "confirm") for k in range(SPLITS)
    }
    for record in records:
        assert f"dataset.split_index={record.repeat}" in record.command
        if record.stage == "confirm":
            val, test = record.predictions()
            parts = data[1][record.repeat]
            assert (parts[val.nodes].tolist(), parts[test.nodes].tolist()) == ([1] * 30, [2] * 15)
            assert np.mean(test.scores.argmax(1) == test.labels) == pytest.approx(record.test_score)
            assert np.mean(val.scores.argmax(1) == val.labels) == pytest.approx(record.val_score)


def test_an_arm_with_nothing_to_search_follows_the_splits_of_the_searches(data, tmp_path):
    words = ["drop_rate=choice(0.2,0.4)", "repeats=2", "seeds=4"]
    alone = [s for s in planned(tmp_path, *data[0], *words).studies if s.cell.method == "none"]
    jobs = [study.next_job() for study in alone for _ in study.seeds]
    splits = {job.trial.seed: job.cell.dataset.arguments["split_index"] for job in jobs}
    assert splits == {0: 0, 1: 1, 2: 0, 3: 1}


def test_each_rerun_was_scored_on_its_own_split(swept, data):
    store, records, _ = swept
    for record in [r for r in records if (r.stage, r.method) == ("confirm", "none")]:
        run = load_run(COMPOSER, record.run_id, {"store": str(store)})
        test = np.flatnonzero(data[1][record.split_index] == 2)
        found = predict(run, run.cell)
        assert np.array_equal(found.graph.split.test, test)
        assert found.test_score("accuracy") == pytest.approx(record.test_score)
        assert f"dataset.split_index={record.split_index}" in record.command


def test_all_splits_share_one_copy_of_the_features_and_edges(data, tmp_path):
    (study,) = planned(tmp_path, *data[0], "seeds=5").studies
    jobs = [study.next_job() for _ in range(5)]
    assert [job.cell.dataset.arguments["split_index"] for job in jobs] == [0, 1, 2, 0, 1]
    assert {id(job.order[1]) for job in jobs} == {id(study.cell.graph)}
    assert all(np.shares_memory(job.cell.graph.features, study.cell.graph.features) for job in jobs)


def test_vary_split_leaves_given_splits_alone(data, tmp_path):
    (cell,) = planned(tmp_path, *data[0], "dataset.split_index=1", "vary_split=true").cells
    assert not cell.varies_split
