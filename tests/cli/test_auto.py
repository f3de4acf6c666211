"""`sweep auto`, from a user's files to predictions."""

import io
import json
import os
import re
import shlex
from dataclasses import replace
from pathlib import Path

import pytest

from dropedge_lab.lab.execution.trial import attempt
from dropedge_lab.lab.runs.reload import load_run
from dropedge_lab.lab.sweep.sweeper import plan
from dropedge_lab.report import summarize
from tests.cli import people
from tests.lab.harness import COMPOSER, planned, tracker

TINY = ["train.epochs=3", "workers=1", "threads=1", "device=cpu"]
GRAPHS = Path(os.environ.get("DROPEDGE_LAB_DATA", "absent"), "graphs").absolute()
SAMPLES = {
    "texas": "dataset=csv dataset.edges={}/out1_graph_edges.txt "
    "dataset.nodes={}/out1_node_feature_label.txt",
    "twitch_ptbr": "dataset=csv dataset.edges={}/PTBR_edges.csv dataset.nodes={}/PTBR_target.csv "
    "dataset.features={}/PTBR.json dataset.id=new_id dataset.label=mature",
    "chameleon_filtered.npz": "dataset=npz dataset.path={}",
    "minesweeper.npz": "dataset=npz dataset.path={}",
    "cora_gnn_benchmark.npz": "dataset=npz dataset.path={}",
}


def advised(text):
    """The words of the `predict` command that a recommendation ends with."""
    return shlex.split(re.search("dropedge-lab (predict .*)", text)[1])


@pytest.mark.slow
def test_a_table_for_programs_stays_apart_from_the_recommendation(cli, store, tmp_path):
    data = people.settings(tmp_path / "data")
    words = [*data, *TINY, "model=trees_no_graph,gcn_b", "metric=macro_f1", f"store={store}"]
    status, output, error = cli("sweep", "auto", *words, "format=json")
    rows = json.loads(output)
    assert status == 0
    assert {(row["model"], row["metric"]) for row in rows} == {
        ("gcn_b", "macro_f1"),
        ("trees_no_graph", "macro_f1"),
    }
    assert sum(row["share"] for row in rows) == pytest.approx(1)
    assert f"run={load_run(COMPOSER, 'best', {'store': str(store)}).run_id}" in advised(error)
    assert "Test macro-F1" in error
    assert cli(*advised(error))[0] == 0
    assert len(people.read("predictions.csv")) == 6
    assert not any(study.has_job for study in plan(COMPOSER, attempt, "auto", words).studies)


def test_a_rerun_trains_on_features_that_are_scaled_for_its_own_split(tmp_path):
    (study,) = planned(tmp_path, *people.settings(tmp_path / "data"), "vary_split=true").studies
    job = study.next_job()
    trial, sent = job.order
    assert replace(sent, split=trial.split or sent.split).fingerprint == job.cell.graph.fingerprint


def test_another_model_joins_with_no_other_models_settings(tmp_path):
    words = ["dataset=toy", "model=jknet", "depth=4", f"store={tmp_path}"]
    (cell,) = plan(COMPOSER, attempt, "auto", words).cells
    assert (cell.title, cell.config.train.epochs > 1) == ("jknet-4", True)


def test_candidates_have_distinct_names_which_narrowing_keeps(tmp_path):
    titles, narrowed = (
        [cell.title for cell in planned(tmp_path, *words, file="auto").cells]
        for words in ([], ["model=trees,classic_gcn"])
    )
    assert len({*titles}) == len(titles)
    assert {"trees"} < {*narrowed} < {*titles}


def test_a_given_split_is_not_varied(tmp_path):
    plain, asked = (planned(tmp_path, f"vary_split={flag}").studies for flag in ("false", "true"))
    assert [study.key for study in plain] == [study.key for study in asked]


@pytest.mark.slow
def test_unsearched_runs_on_varied_splits_make_one_row(store, tmp_path):
    words = [*people.settings(tmp_path / "data"), "workers=1", "vary_split=true", "seeds=3"]
    (row,) = summarize(*planned(store, *words).run())
    assert [run.settings["dataset.split_seed"] for run in row.runs] == [1, 2, 3]


@pytest.mark.slow
def test_with_no_time_at_all_there_is_still_an_answer(cli, store):
    words = ["dataset=toy", *TINY, "minutes=0.0001", f"store={store}"]
    status, output, _ = cli("sweep", "auto", *words)
    records, _ = tracker(store).read("auto")
    assert status == 0
    assert {record.model for record in records} == {"trees_no_graph", "trees", "ensemble"}
    assert "had no time" in " ".join(output.split())
    assert cli(*advised(output))[0] == 0


@pytest.mark.slow
def test_a_time_limit_is_shared_evenly(store):
    search = ["train.lr=interval(0.001,0.2)", "drop_rate=0.5", "trials=5000", "seeds=2"]
    slow = ["model=moody", "model.mood=slow", "depth=2,3,4", "workers=2", "minutes=0.4"]
    rows = summarize(*planned(store, *search, *slow).run())
    trials = {(row.depth, row.trials) for row in rows}
    assert (len(rows), len(trials)) == (6, 3)
    assert 0 < max(count for _, count in trials) <= min(count for _, count in trials) + 1


@pytest.mark.slow
def test_a_narrower_sweep_still_recommends_what_best_means(cli, store):
    words = ["dataset=toy", *TINY, "train.epochs=30", "seeds=1", f"store={store}"]
    first = cli("sweep", "auto", *words, "model=gcn_b")[1]
    second = cli("sweep", "auto", *words, "model=trees_no_graph", "train.epochs=1")[1]
    assert "Not known" in first
    assert advised(second) == advised(first)
    assert "earlier sweep" in second


@pytest.mark.slow
@pytest.mark.parametrize("sample", SAMPLES)
def test_each_sample_goes_from_describe_to_predict(cli, store, sample):
    if not (GRAPHS / sample).exists():
        pytest.skip("DROPEDGE_LAB_DATA does not hold this sample")
    data = [word.format(GRAPHS / sample) for word in SAMPLES[sample].split()]
    sizes = json.loads(cli("describe", *data, "format=json")[1])
    few = ["model=trees_no_graph,graphsage", "seeds=1", f"store={store}"]
    status, output, _ = cli("sweep", "auto", *data, *TINY, *few)
    assert (status, "Score" in output) == (0, True)
    status, output, error = cli("predict", "run=best", f"store={store}")
    found = people.read(io.StringIO(output))
    assert (status, "all known labels" in error) == (0, True)
    assert found.shape == (sizes["nodes"], 2 + sizes["classes"])
