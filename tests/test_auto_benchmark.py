"""The benchmark of `sweep auto` is fair: it hides the labels that it scores, from both sides."""

import json
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from benchmarks.auto import aggregates, million, ours, peer
from benchmarks.auto.__main__ import main
from benchmarks.auto.jobs import EDGES, JOBS, NODES, Source, read_text, write_files
from benchmarks.auto.scores import lead_interval, scorer

COUNT = 40
RANDOM = np.random.default_rng(0)
# With repeats, self-loops, edges each way, and five isolated nodes.
ENDS = RANDOM.integers(COUNT - 5, size=(2, 150))
ARCS = np.zeros((COUNT, COUNT))
ARCS[*ENDS] = 1
np.fill_diagonal(ARCS, 0)
LINKS = np.maximum(ARCS, ARCS.T)
VIEWS = [sp.csr_array(each) for each in (LINKS, ARCS, ARCS.T)]
VALUES = np.where(RANDOM.random((COUNT, 1)) < 0.3, np.nan, RANDOM.normal(size=(COUNT, 2)))


def source(labels):
    ids = np.arange(len(labels)).astype(str)
    nodes = pd.DataFrame({"id": ids, "size": ids, "topic": labels})
    return Source(nodes, pd.DataFrame({"source": ids[ENDS[0]], "target": ids[ENDS[1]]}))


def test_a_quarter_of_each_class_is_removed_and_is_in_no_file(tmp_path):
    graph = source(RANDOM.permutation(["rare"] * 8 + ["usual"] * 32 + [""] * 5))
    truth = write_files(JOBS["actor"], graph, tmp_path / "first")
    assert truth.value_counts().to_dict() == {"usual": 8, "rare": 2}
    written = read_text(tmp_path / "first" / NODES).set_index("id")["topic"]
    assert set(written[truth.index]) == {""}
    assert written.drop(truth.index).equals(graph.nodes.set_index("id")["topic"].drop(truth.index))

    removed = graph.nodes["id"].isin(truth.index).to_numpy()
    graph.nodes.loc[removed, "topic"] = "changed"
    write_files(JOBS["actor"], graph._replace(removed=removed), tmp_path / "second")
    first, second = (
        {path.name: path.read_bytes() for path in (tmp_path / name).iterdir()}
        for name in ("first", "second")
    )
    assert first == second


def test_the_aggregates_match_dense_formulas():
    np.testing.assert_array_equal(aggregates.adjacency(COUNT, *ENDS).toarray(), ARCS)
    around = [pd.DataFrame(VALUES[row > 0]) for row in ARCS]
    np.testing.assert_allclose(aggregates.means(VIEWS[1], VALUES), [each.mean() for each in around])
    expected = [[*each.min(), *each.max()] for each in around]
    np.testing.assert_allclose(aggregates.extremes(VIEWS[1], VALUES), expected)

    known, expected = ~np.isnan(VALUES[:, 0]), []
    for walks in (LINKS, ARCS, ARCS.T, LINKS @ LINKS * (1 - np.eye(COUNT))):
        count = walks[:, known].sum(axis=1, keepdims=True)
        expected += [walks[:, known] @ VALUES[known] / np.where(count, count, np.nan), count]
    np.testing.assert_allclose(aggregates.label_means(VIEWS, VALUES), np.hstack(expected))


def test_edges_are_summed_out_and_in_apart():
    amounts = pd.DataFrame({"amount": [1.0, 2, 9, 5]})
    found = aggregates.edge_summaries(3, np.array([[0, 0, 0, 1], [1, 1, 1, 0]]), amounts)
    sent, received = [3, 12, 4, 2, 1, 9, 8], [1, 5, 5, 5, 5, 5, 0]
    np.testing.assert_allclose(found[0], [*sent, *received, -2, -7, 1 / 4, 5 / 17])
    np.testing.assert_array_equal(found[2, :3], [0, 0, np.nan])


def test_no_aggregate_holds_a_nodes_own_label():
    before = aggregates.label_means(VIEWS, VALUES)
    for node in np.flatnonzero(LINKS.any(axis=1)):
        changed = VALUES.copy()
        changed[node] = 100
        after = aggregates.label_means(VIEWS, changed)
        np.testing.assert_allclose(after[node], before[node], atol=1e-9)
        assert not np.allclose(after, before, equal_nan=True)


@pytest.mark.parametrize(
    ("metric", "positive", "truth", "columns", "expected"),
    [
        ("accuracy", None, "a b b", {"prediction": ["a", "a", "b"]}, 200 / 3),
        ("R²", None, "1 2 3", {"prediction": [1, 2, 4]}, 50),
        ("ROC AUC", "1", "1 0 0", {"prob_1": [0.5, 0.9, 0.1]}, 50),
        ("average precision", "1", "1 0 0", {"prob_1": [0.1, 0.9, 0.5]}, 100 / 3),
        ("macro average precision", None, "a;b b b", {"prob_a": [2, 3, 1], "prob_b": 1}, 75),
    ],
)
def test_predictions_are_scored_by_id(tmp_path, metric, positive, truth, columns, expected):
    ids = ["007", "7", "NA"]
    pd.DataFrame({"id": ids, **columns})[::-1].to_csv(tmp_path / "p.csv", index=False)
    score = scorer(metric, positive, pd.Series(truth.split(), ids), tmp_path / "p.csv")
    assert score(np.arange(3)) == pytest.approx(expected)


def test_the_interval_is_paired():
    shared, lead = np.random.default_rng(0).normal([[0], [3]], [[50], [2]], (2, 400))
    found = lead_interval(lambda at: (shared + lead)[at].mean(), lambda at: shared[at].mean(), 400)
    np.testing.assert_allclose(found, lead.mean() + np.array([-0.196, 0.196]), atol=0.04)


def test_memory_counts_a_commands_children_and_a_failure_names_its_log(tmp_path, monkeypatch):
    child = "import pathlib, sys, time; held = b'x' * 2**27\n"
    child += "while not pathlib.Path(sys.argv[1]).exists(): time.sleep(0.01)"
    parent = "import subprocess, sys; subprocess.run([sys.executable, '-c', *sys.argv[1:]])"
    samples, sample = [], ours.tree_bytes

    def sample_until_seen(root):
        samples.append(sample(root))
        if samples[-1] > 2**27 or len(samples) > 40:
            (tmp_path / "seen").touch()
        return samples[-1]

    monkeypatch.setattr(ours, "tree_bytes", sample_until_seen)
    command = [sys.executable, "-c", parent, child, str(tmp_path / "seen")]
    assert 1 / 8 < ours.measure(command, tmp_path / "log.txt", with_memory=True)["GiB"] < 1 / 4
    with pytest.raises(ChildProcessError, match=r"status 3: see .*log\.txt"):
        ours.measure([sys.executable, "-c", "exit(3)"], tmp_path / "log.txt", with_memory=False)


def test_the_generated_job_has_its_sizes_and_hides_half_the_labels(tmp_path):
    million.write(tmp_path, 1000)
    nodes, edges, truth = (read_text(tmp_path / name) for name in (NODES, EDGES, million.TRUTH))
    assert (nodes.shape, edges.shape, len(truth)) == ((1000, 32), (10_000, 3), 500)
    assert set(nodes["id"][nodes["is_fraud"] == ""]) == set(truth["id"])
    assert [*nodes["is_fraud"], *truth["is_fraud"]].count("yes") == 30


def test_the_peer_learns_from_neighbours_and_finished_sides_are_not_run_again(
    tmp_path, monkeypatch, capsys
):
    random = np.random.default_rng(0)
    size, paid_by = random.normal(size=400), random.permutation(400)
    nodes = {"id": np.arange(400), "size": size, "topic": np.where(size[paid_by] > 0, "b", "a")}
    edges = pd.DataFrame({"source": paid_by, "target": np.arange(400), "amount": 1})
    graph = Source(pd.DataFrame(nodes).astype(str), edges)
    job = replace(JOBS["actor"], read=lambda _: graph, is_directed=True, trials=1)
    monkeypatch.setitem(JOBS, "actor", job)
    monkeypatch.setenv("DROPEDGE_LAB_DATA", str(tmp_path))
    assert main(["actor", "--only", "peer", "--folder", str(tmp_path)]) == 0
    score = float(capsys.readouterr().out.splitlines()[-1].split("|")[5])
    assert score > 90

    folder = tmp_path / "actor/ours"
    folder.mkdir()
    graph.nodes.rename(columns={"topic": "prediction"}).to_csv(folder / ours.PREDICTIONS)
    (folder / "result.json").write_text(json.dumps({"minutes": 3, "auto": 170, "predict": 5}))
    monkeypatch.delattr(peer, "predict")
    monkeypatch.delattr(ours, "run")
    assert main(["actor", "--folder", str(tmp_path)]) == 0
    assert f"Mean lead {100 - score:+.1f}, over 1 of" in capsys.readouterr().out
