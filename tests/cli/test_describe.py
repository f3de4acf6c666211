"""A user's own files, through the command line."""

import json
import os
from pathlib import Path

import pytest

from tests.datasets.files import EDGES, NODES, with_column, write
from tests.lab.harness import mlflow_runs

TWITCH = {"edges": "PTBR_edges.csv", "nodes": "PTBR_target.csv", "features": "PTBR.json"}
TEXAS = {"edges": "out1_graph_edges.txt", "nodes": "out1_node_feature_label.txt"}
SIZES = ("nodes", "edges", "features", "classes")
QUICK = ["train.epochs=3", "model.hidden=4", "device=cpu", "workers=1", "threads=1", "format=json"]


def described(cli, *words):
    status, output, errors = cli("describe", *words, "format=json")
    assert status == 0, errors
    return json.loads(output)


@pytest.mark.parametrize(
    ("folder", "files", "columns", "sizes"),
    [
        ("texas", TEXAS, [], (183, 279, 1703, 5)),
        ("twitch_ptbr", TWITCH, ["id=new_id", "label=mature"], (1912, 31299, 3 + 3169, 2)),
        ("", {"path": "chameleon_filtered.npz"}, [], (890, 8854, 2325, 5)),
        ("", {"path": "minesweeper.npz"}, [], (10000, 39402, 7, 2)),
        ("", {"path": "cora_gnn_benchmark.npz"}, [], (2708, 5278, 1433, 7)),
    ],
)
def test_real_graphs_unedited(cli, folder, files, columns, sizes):
    root = Path(os.environ.get("DROPEDGE_LAB_DATA", ""), "graphs", folder)
    if not all((root / name).exists() for name in files.values()):
        pytest.skip("the sample is not in $DROPEDGE_LAB_DATA")
    words = [*(f"{key}={root / name}" for key, name in files.items()), *columns]
    kind = "npz" if "path" in files else "csv"
    summary = described(cli, f"dataset={kind}", *(f"dataset.{word}" for word in words))
    assert tuple(summary[key] for key in SIZES) == sizes
    assert summary["train"] + summary["val"] + summary["test"] == summary["nodes"]


@pytest.mark.parametrize("name", ["data (1).csv", "~/x.csv", "région,2.csv", "${a}=?.csv", "2024"])
def test_paths_and_column_names_are_taken_literally(cli, monkeypatch, tmp_path, name):
    monkeypatch.setenv("HOME", str(tmp_path))
    write(Path("edges.csv"), EDGES)
    write(Path(name).expanduser(), NODES.replace("label", "thème (1)").replace("views", "2020"))
    words = [f"dataset.nodes={name}", "dataset.label=thème (1)", "dataset.columns=2020,paid"]
    summary = described(cli, "dataset=csv", "dataset.edges=edges.csv", *words)
    assert tuple(summary[key] for key in SIZES) == (8, 7, 2, 2)


def test_the_roles_are_shown(cli):
    files = [write(Path("edges.csv"), EDGES + "cy,dan,1\n"), write(Path("nodes.csv"), NODES)]
    words = ["dataset=csv", f"dataset.edges={files[0]}", f"dataset.nodes={files[1]}"]
    words += ["dataset.unknown_nodes=drop", "dataset.weight=false", "dataset.unlabelled=?,n/a"]
    roles = {role: role for role in ("id", "label", "split", "source", "target")}
    assert described(cli, *words)["roles"] == roles | {"weight": None, "time": None}
    assert "\nnote        No node's label is dataset.unlabelled=?,n/a" in cli("describe", *words)[1]


def test_each_column_shows_its_type_its_role_and_what_became_of_it(cli):
    days = [f"2024-01-1{day}" for day in range(7)]
    write(Path("edges.csv"), with_column("paid_on", days, EDGES))
    write(Path("nodes.csv"), with_column("opened", [*days, ""]))
    output = cli("describe", "dataset=csv", "dataset.edges=edges.csv", "dataset.nodes=nodes.csv")[1]
    for line in [
        "'label': category; the label",
        "'city': category; feature; one-hot, 3 categories",
        "'opened': date; feature; ranked by the training rows; gaps filled and flagged",
        "'weight': number; the weight; repeated edges take the max",
        "'paid_on': date; attribute; kept for each row",
    ]:
        assert f" {line}\n" in output


@pytest.mark.parametrize(
    ("labels", "lines"),
    [
        (["0.5", "2"], ["task        regression", "target      min 0.5, median 0.5"]),
        (["a;b", "b"], ["task        multilabel", "labels      2, 1.57 to a node (1 nodes"]),
    ],
)
def test_each_task_has_its_own_figures(cli, labels, lines):
    write(Path("edges.csv"), EDGES + "cy,bob,1\n")
    write(Path("nodes.csv"), NODES.replace("art", labels[0]).replace("law", labels[1]))
    words = ["dataset=csv", "dataset.edges=edges.csv", "dataset.nodes=nodes.csv"]
    output = cli("describe", *words, "dataset.directed=true", f"dataset.task={lines[0][12:]}")[1]
    for line in [*lines, "edges       8 directed; 2 (25.0%) run both ways"]:
        assert line in output


def test_the_same_settings_are_sizes_for_a_generated_graph(cli):
    summary = described(cli, "dataset=sbm", "dataset.nodes=300", "dataset.edges=1_000")
    assert (summary["nodes"], summary["edges"]) == (300, 1000)
    plan = cli("train", "dataset=sbm", "dataset.nodes=300", "dry_run=true", "format=json")[1]
    assert json.loads(plan)["dataset.nodes"] == 300


def test_an_edge_list_alone_is_described_but_not_trained_on(cli):
    write(Path("edges.txt"), "1 2\n2 1\n3 3\n4 5\n")
    words = ["dataset=csv", "dataset.edges=edges.txt"]
    summary = described(cli, *words)
    assert [summary[key] for key in (*SIZES, "isolated", "components")] == [5, 2, 0, 0, 1, 3]
    assert "1 self-loops removed; 0 duplicate and 1 reversed" in cli("describe", *words)[1]
    status, _, errors = cli("train", *words)
    assert (status, "dataset.nodes" in errors) == (2, True)


def test_a_sweep_with_each_models_own_space_plans_on_a_users_files(cli):
    files = [write(Path("edges.csv"), EDGES), write(Path("nodes.csv"), NODES)]
    words = ["dataset=csv", f"dataset.edges={files[0]}", f"dataset.nodes={files[1]}"]
    status, _, errors = cli("sweep", "backbones", "model=gcn", "depth=2", "dry_run=true", *words)
    assert (status, errors.count("is the edge weight")) == (0, 1)


@pytest.mark.slow
def test_training_tells_what_was_left_out_and_notices_an_edit(cli, store):
    write(Path("edges.csv"), EDGES)
    words = ["dataset=csv", "dataset.edges=edges.csv", "dataset.nodes=nodes.csv", *QUICK]
    for nodes in (NODES, NODES.replace("bob,30", "bob,31")):
        write(
            Path("nodes.csv"), with_column("bio", [f"a{n} b{n} c{n} d{n}" for n in range(8)], nodes)
        )
        status, _, errors = cli(
            "train", *words, f"store={store}", "name=own", "dataset.types.bio=text"
        )
        assert (status, errors.count("'bio': no word comes twice")) == (0, 1)
    assert len({run.data.tags["data_hash"] for run in mlflow_runs(store, "own")}) == 2


@pytest.mark.slow
def test_a_pyg_data_set_in_a_sweep(cli, store):
    pytest.importorskip("torch_geometric")
    data = ["dataset=pyg", "dataset.class_name=FakeDataset", "dataset.args.avg_num_nodes=80"]
    data += ["dataset.args.num_classes=3"]
    words = ["sweep", "backbones", "model=gcn", "depth=2", "trials=2", "seeds=2", f"store={store}"]
    status, output, errors = cli(*words, *data, *QUICK)
    assert status == 0, errors
    rows = [(row["dataset"], row["arm"], row["n"]) for row in json.loads(output)]
    assert sorted(rows) == [("FakeDataset", "dropedge", 2), ("FakeDataset", "original", 2)]
