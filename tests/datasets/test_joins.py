"""Workbooks, folders of parts, second tables, and nodes that only the edges list."""

import numpy as np
import pandas as pd
import pytest

from dropedge_lab import InputError, load_csv
from tests.datasets.files import dense, weights, write
from tests.datasets.test_roles import NUMBERS, PAIRS, SHUFFLE, TABLE, text
from tests.datasets.test_roles import clean as clean
from tests.datasets.test_roles import load as load


def test_a_workbook_with_a_sheet_for_each_table(tmp_path, load):
    nodes = TABLE.assign(opened=pd.to_datetime(NUMBERS * 40, unit="D"), paid=NUMBERS % 4 == 0)
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        PAIRS.to_excel(book, sheet_name="Edges", index=False)
        nodes.to_excel(book, sheet_name="Nodes", index=False, startrow=2, startcol=1)
        book.sheets["Nodes"]["A1"] = "Papers"
    assert load_csv(path, path).fingerprint == load(nodes=nodes).fingerprint
    with pytest.raises(InputError, match="sheets 'Edges', 'Nodes'; call the one"):
        load_csv(path, path, features=path)


@pytest.mark.parametrize("suffix", ["snappy.parquet", "csv.gz"])
def test_a_folder_of_parts(tmp_path, clean, suffix):
    (folder := tmp_path / "parts").mkdir()
    for name in ("_SUCCESS", ".part-0.crc"):
        write(folder / name, "")
    for number, part in enumerate([PAIRS[:25], PAIRS[25:]]):
        save = part.to_csv if suffix == "csv.gz" else part.to_parquet
        save(folder / f"part-{number}.{suffix}", index=False)
    assert load_csv(folder, tmp_path / "nodes.csv").fingerprint == clean


def test_only_the_folders_inside_a_table_are_its_columns(tmp_path, clean):
    (outer := tmp_path / "x=5").mkdir()
    TABLE.to_parquet(outer / "nodes", partition_cols=["label"], index=False)
    assert load_csv(tmp_path / "edges.csv", outer / "nodes").fingerprint == clean


@pytest.mark.parametrize("name", ["e[1].csv", "e*.csv", "e?.parquet", "it's; --.csv"])
def test_a_path_is_no_pattern_and_no_query(tmp_path, name):
    for file, edges in ((name, PAIRS), ("e1" + name[name.rindex(".") :], PAIRS + 100)):
        (edges.to_csv if name.endswith("csv") else edges.to_parquet)(tmp_path / file, index=False)
    assert load_csv(tmp_path / name).ids.tolist() == [*map(str, NUMBERS)]


def test_binary_ids(tmp_path, clean):
    def binary(number):
        return b"\xff" + bytes([number])

    PAIRS.map(binary).to_parquet(edges := tmp_path / "e.parquet")
    TABLE.assign(id=TABLE.id.map(binary)).to_parquet(nodes := tmp_path / "n.parquet")
    assert load_csv(edges, nodes).fingerprint == clean


@pytest.mark.parametrize(
    ("edges", "message"),
    [
        ("from,to\n1.29460E+18,1.30022E+18\n", "row 2: .* has lost digits"),
        ("from;to\n1,2946E+15;7\n", "row 2: .* has lost digits"),
        ("a\t1\tb\t2\n\t\tc\t3\n\t\td\t4\n", "blank cells .* written only once"),
        (text(PAIRS) + "3,NULL\n", "row 62: every id is a number but 'NULL'"),
        ('from,to\n"a,b\nc,"d"\n', "row 2: a quotation mark opens"),
    ],
)
def test_ids_that_cannot_be_right_are_refused_for_their_own_cause(load, edges, message):
    with pytest.raises(InputError, match=message):
        load(edges, None)


def test_repeated_edges_add_up_but_an_edge_each_way_is_one(load):
    edges = "from,to,weight\n" + "a,b,10\n" * 3 + "b,c,5\nc,b,5\n"
    assert weights(load(edges, None, repeated="sum")) == {("a", "b"): 30, ("b", "c"): 5}
    assert weights(load(edges, None)) == {("a", "b"): 10, ("b", "c"): 5}


def test_nodes_that_the_table_lacks_can_be_kept_to_predict(load):
    listed = TABLE[NUMBERS % 5 > 0]
    graph = load(nodes=listed, unknown_nodes="keep")
    blanked = TABLE[["id"]].join(listed[["x", "label"]])
    assert graph.fingerprint == load(nodes=blanked).fingerprint
    assert np.flatnonzero(graph.labels < 0).tolist() == [*range(0, 30, 5)]
    alone = load("source,target\n", listed, unknown_nodes="keep", preprocessing=graph.preprocessing)
    assert (alone.num_nodes, alone.num_edges) == (24, 0)


@pytest.mark.parametrize(
    "style", [{}, {"header": False}, {"sep": ";", "decimal": ","}, {"columns": ["x", "id"]}]
)
def test_features_in_a_second_table_are_joined_by_id(tmp_path, load, clean, style):
    path = write(tmp_path / "more.csv", text(TABLE[["id", "x"]].iloc[SHUFFLE], **style))
    assert load(nodes=TABLE[["id", "label"]], features=path).fingerprint == clean


def test_a_second_table_with_no_ids_needs_its_order_and_may_cover_kept_nodes(tmp_path, load, clean):
    path = write(tmp_path / "more.csv", text(TABLE[["x"]], header=False))
    with pytest.raises(InputError, match=r"dataset\.feature_rows=table or id"):
        load(nodes=TABLE[["id", "label"]], features=path)
    assert load(nodes=TABLE[["id", "label"]], features=path, feature_rows="id").fingerprint == clean
    path = write(path, text(TABLE[["id", "x"]]))
    graph = load(nodes=TABLE[["id", "label"]][5:], features=path, unknown_nodes="keep")
    assert dense(graph.features)[0] == dense(graph.features)[11]
