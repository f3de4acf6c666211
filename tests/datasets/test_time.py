"""`dataset.split=time`."""

import json

import numpy as np
import pandas as pd
import pytest
import torch

import dropedge_lab as lab
from dropedge_lab import InputError
from tests.datasets.files import write
from tests.datasets.sources import NODES
from tests.datasets.stand_ins import use_stand_ins

YEARS = 2000 + NODES * 7 % 10
PERIODS = np.digitize(YEARS, [2006, 2008])


def sets(split):
    return [part.tolist() for part in (split.train, split.val, split.test)]


def test_every_reader_splits_by_time_and_makes_no_feature_of_it(any_reader):
    graph = any_reader(times=YEARS, time="year", split="time")
    assert sets(graph.split) == [np.flatnonzero(period == PERIODS).tolist() for period in range(3)]
    assert "trains on 2000 to 2005, validates on 2006 to 2007" in " ".join(graph.notes)
    at_random = any_reader(times=YEARS, time="year", split="random")
    assert (graph.num_features, at_random.num_features, at_random.split.periods) == (1, 1, None)
    assert any_reader(preprocessing=graph.preprocessing).num_features == 1


def test_every_reader_refuses_a_missing_time(any_reader):
    with pytest.raises(InputError, match=r"(row (7|23|24)|node '7').*time"):
        any_reader(times=np.where(NODES == 7, np.nan, YEARS), time="year", split="time")
    with pytest.raises(InputError, match="time"):
        any_reader(split="time")


def test_equal_times_stay_together_and_unlabelled_nodes_have_their_period():
    split = lab.time_split([1, 1, 1, 1, 1, 2, 2, 3, 4, 5, 0, 2.5, 3, 9], np.arange(14) < 10)
    assert sets(split) == [[0, 1, 2, 3, 4], [5, 6, 7], [8, 9]]
    assert split.periods[10:].tolist() == [0, 1, 1, 2]
    assert sets(lab.time_split(range(10), fractions=[0.2, 0.1, 0.1])) == [[0, 1], [2], [9]]
    with pytest.raises(InputError, match=r"val set empty.*9 share one"):
        lab.time_split([1] * 9 + [2])


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d", "%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y", "%m/%d/%Y %H:%M", "%d %b %Y", "%Y%m%d"]
)
def test_dates_are_in_the_order_of_time(table, form):
    dates = pd.Timestamp("2023-11-20") + pd.to_timedelta((YEARS - 2000) * 9, "D")
    assert table(times=dates.strftime(form), time="year").split.periods.tolist() == [*PERIODS]
    graph = lab.from_scipy(np.eye(30, k=1), labels=NODES % 2, time=dates.to_numpy())
    assert graph.split.periods.tolist() == [*PERIODS]


def test_time_zones_count(table):
    times = ["2024-01-01T09:00+09:00"] * 3 + ["2024-01-01T01:00Z", "2023-12-31T23:00-05:00"]
    assert table(times=times, time="year").split.periods[:5].tolist() == [0, 0, 0, 1, 2]


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (["2024-01-05", "2024-02-30", "2024-03-01"], "row 30: cannot read '2024-02-30'"),
        (["1", "2", "soon"], "row 29: cannot read 'soon'"),
        (["01/02/2024", "02/01/2024", "03/03/2024"], "row 31: '01/02/2024' could have the day"),
    ],
)
def test_a_time_that_cannot_be_read_is_refused(table, times, message):
    with pytest.raises(InputError, match=f"column 'year', {message}"):
        table(times=times, time="year")


def test_a_built_in_graph_takes_its_times_from_a_file(tmp_path, monkeypatch):
    use_stand_ins(monkeypatch)
    rows = ["node,step", *(f"{node},{YEARS[node]}" for node in NODES[::-1])]

    def load(rows):
        file = write(tmp_path / "times.csv", "\n".join(rows))
        return lab.load_benchmark("minesweeper", split="time", time_file=file)

    assert load(rows).split.periods.tolist() == [*PERIODS]
    with pytest.raises(InputError, match="0 rows for node 0"):
        load(rows[:-1])
    with pytest.raises(InputError, match=r"row 32: .*no node '30'"):
        load([*rows, "30,1"])
    with pytest.raises(InputError, match=r"dataset\.time_file"):
        lab.load_benchmark("minesweeper", split="time")


def history(folder, labels, changed_from, **settings):
    """Sixty nodes at ten times, changed in every way from the time `changed_from` on."""
    rng, count = np.random.default_rng(0), 60
    nodes = pd.DataFrame({"id": range(count), "time": np.arange(count) % 10})
    nodes["label"] = rng.choice(labels[:-1], count)
    nodes["size"], nodes["floor"] = rng.normal(size=count), rng.choice(["9", "10", ""], count)
    nodes["city"] = rng.choice(["Oslo", "Rome"], count)
    nodes["name"], nodes["copy"] = [f"n{node}" for node in range(count)], nodes["label"]
    edges = pd.DataFrame(rng.integers(0, count, (200, 2)), columns=["source", "target"])
    words = {node: [node % 4] for node in range(count)}
    if (late := nodes["time"] >= changed_from).any():
        changes = {"size": 1e6, "floor": "roof", "name": "same", "copy": labels[0]}
        nodes.loc[late, [*changes]] = [*changes.values()]
        nodes.loc[late, "city"] = [f"Aachen {node}" for node in nodes["id"][late]]
        nodes.loc[late & (nodes["id"] < 30), "label"] = labels[-1]
        # More of the latest nodes, but too few to move a cut.
        more = nodes[nodes["time"] == 9][:3].assign(id=[60, 61, 62], label=[*labels[:2], ""])
        nodes = pd.concat([nodes, more])
        edges = edges[~edges["source"].isin(np.flatnonzero(late))]
        edges = pd.concat([edges, pd.DataFrame({"source": [60, 61, 9], "target": [0, 1, 2]})])
        words |= {node: [7] for node in [*np.flatnonzero(late).tolist(), 60, 61, 62]}
    nodes.to_csv(folder / "nodes.csv", index=False)
    edges.to_csv(folder / "edges.csv", index=False)
    if not settings:
        settings = {"categorical": "floor", "missing": "fill"}
        settings["features"] = write(folder / "words.json", json.dumps(words))
    graph = lab.load_csv(folder / "edges.csv", folder / "nodes.csv", split="time", **settings)
    training = lab.TrainSettings(epochs=4)
    return graph, lab.fit(graph, lab.GCNb(depth=2, batch_norm=True), settings=training)


@pytest.mark.parametrize(
    ("labels", "settings"),
    [
        (["9", "10", "later"], {}),
        (["b", "c", "a"], {"columns": [], "directed": True}),
        (["b", "b;c", "d", "a;b"], {}),
        (["0.5", "1.5", "2.25", "1e9"], {}),
    ],
)
def test_nothing_of_later_nodes_reaches_the_weights(tmp_path, labels, settings):
    graph, first = history(tmp_path, labels, 99, **settings)
    other, second = history(tmp_path, labels, 8, **settings)
    assert other.num_nodes > graph.num_nodes and first.test_score != second.test_score
    assert first.history == second.history
    torch.testing.assert_close(first.model.state_dict(), second.model.state_dict(), rtol=0, atol=0)
    _, third = history(tmp_path, labels, 6, **settings)
    assert [e.train_loss for e in first.history] == [e.train_loss for e in third.history]


def test_nodes_of_a_later_class_are_left_out_with_a_warning(table):
    labels = np.where(NODES == 7, "new", np.resize(["a", "b"], 30))
    with pytest.warns(UserWarning, match="leave out 0 validation and 1 test nodes"):
        graph = table(labels, times=YEARS, time="year")
    assert (graph.class_names, graph.split.periods[7]) == (("a", "b"), 2)
