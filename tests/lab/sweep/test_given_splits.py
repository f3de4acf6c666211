"""`dataset.split_index=all`: one search, and a rerun on each split that comes with the data."""

import json
import shutil

import numpy as np
import pytest

from dropedge_lab.lab.runs.prediction import predict
from dropedge_lab.lab.runs.reload import load_run
from dropedge_lab.report import report, summarize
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
    return store, *planned(store, *data[0], *SEARCH, "seeds=3").run()


def test_a_cell_is_searched_once_and_its_arms_are_paired_by_split(swept, data):
    _, records, plans = swept
    rows = summarize(records, plans)
    assert [(row.status, row.trials) for row in rows] == [("ok", 2)] * 2
    assert [[run.split_index for run in row.runs] for row in rows] == [[0, 1, 2]] * 2
    parts = data[1]
    seen = [np.mean(parts[0][own == 2] != 2) for own in parts]
    assert [run.test_seen for run in rows[0].runs] == pytest.approx(seen)
    assert {run.test_ratio for run in rows[0].runs} == {1 / 3}
    text = " ".join(report(records, plans).split())
    assert text.count("given split:") == 1
    assert f"{np.mean(seen[1:]):.0%}" in text
    assert "Nadeau" in text


def test_the_interval_is_nadeau_and_bengios(swept):
    from scipy import stats

    _, records, plans = swept
    scores = {
        row.arm: np.array([r.test_score for r in row.runs]) for row in summarize(records, plans)
    }
    gaps = scores["dropedge"] - scores["original"]
    margin = stats.t.ppf(0.975, 2) * np.sqrt((1 / 3 + 1 / 3) * gaps.var(ddof=1))
    (row,) = [
        r for r in json.loads(report(records, plans, format="json")) if r["arm"] == "dropedge"
    ]
    assert margin > 0
    assert (row["diff_low"], row["diff_high"]) == pytest.approx(
        (gaps.mean() - margin, gaps.mean() + margin)
    )


def test_each_rerun_was_scored_on_its_own_split(swept, data):
    store, records, _ = swept
    for record in [r for r in records if (r.stage, r.method) == ("confirm", "none")]:
        run = load_run(COMPOSER, record.run_id, {"store": str(store)})
        test = np.flatnonzero(data[1][record.split_index] == 2)
        assert predict(run, run.cell).accuracy(test) == pytest.approx(record.test_score)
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
