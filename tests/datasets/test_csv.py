import json
import os
import re

import numpy as np
import pytest
import scipy.sparse as sp

from dropedge_lab import InputError, load_csv
from dropedge_lab.datasets.assembly.limits import LIMITS
from dropedge_lab.graph import Cleaning
from tests.datasets.files import (
    EDGES,
    NODES,
    dense,
    in_file_order,
    only_column,
    read,
    weights,
    with_column,
    write,
)

IDS = [row.split(",")[0] for row in NODES.splitlines()[1:]]


def test_the_whole_graph(tmp_path):
    graph = read(tmp_path)
    assert graph.ids.tolist() == ["007", "7", "C#", "NA", "Zoë", "ann", "bob", "cy"]
    assert weights(graph) == {
        **{("007", "7"): 2, ("7", "NA"): 0.5, ("C#", "NA"): 1, ("C#", "Zoë"): 1500.25},
        **{("Zoë", "ann"): 3, ("ann", "bob"): 1, ("bob", "cy"): 1},
    }
    assert graph.class_names == ("art", "law")
    assert graph.labels.tolist() == [0, 1, 1, 0, 0, 1, 0, -1]
    split = graph.split
    assert [graph.ids[part].tolist() for part in (split.val, split.test)] == [IDS[4:6], ["bob"]]
    views = in_file_order(graph)[:, 0]
    assert views.argsort().tolist() == [5, 6, 7, 0, 1, 2, 3, 4]
    cities = np.eye(3)[[1, 0, 1, 1, 0, 2, 2, 1]]
    expected = np.column_stack([views, cities, [1, 0, 0, 1, 0, 1, 0, 0]])
    np.testing.assert_allclose(in_file_order(graph), expected, rtol=1e-6)


def test_the_order_of_rows_changes_nothing(tmp_path):
    def backwards(text):
        header, *rows = text.splitlines()
        return "\n".join([header, *reversed(rows)])

    settings = {"split": "random", "fractions": (0.4, 0.3, 0.3)}
    forwards = read(tmp_path, **settings)
    other = read(tmp_path, backwards(EDGES), backwards(NODES), **settings)
    assert other.fingerprint == forwards.fingerprint


def test_scaling_ignores_all_but_the_training_rows(tmp_path):
    before = read(tmp_path)
    after = read(tmp_path, nodes=NODES.replace("90000", "-5").replace("bob,30", "bob,1e9"))
    assert before.preprocessing == after.preprocessing
    np.testing.assert_array_equal(in_file_order(before)[:4], in_file_order(after)[:4])


def test_each_random_split_has_its_own_scaling(tmp_path):
    graphs = [read(tmp_path, split="random", split_seed=seed) for seed in range(4)]
    assert len({graph.fingerprint for graph in graphs}) > 1
    for graph in graphs:
        views = dense(graph.features)[graph.split.train, 0]
        assert np.median(views) == pytest.approx(0, abs=1e-5)


def test_a_setting_that_would_do_nothing_is_pointed_out(tmp_path):
    assert "The given split is fixed" in read(tmp_path, split_seed=1).notes[-1]
    with pytest.raises(InputError, match=r"add dataset\.features"):
        read(tmp_path, feature_rows="id")


def test_no_id_label_or_row_number_becomes_a_feature(tmp_path):
    rows = "".join(f"{n},{n + 50},{n},{n % 2},{n % 3 // 2}\n" for n in range(12))
    graph = read(tmp_path, "0,1\n", ",user_id,key,y,x\n" + rows, id="key", label="y")
    assert dense(graph.features).tolist() == [[n % 3 // 2] for n in range(12)]
    assert graph.preprocessing["left_out"].keys() == {"column 1", "user_id"}


def test_names_are_left_out_as_ids(tmp_path):
    graph = read(tmp_path, nodes=with_column("name", [f"Ann Lee{n}" for n in range(8)]))
    assert graph.fingerprint == read(tmp_path).fingerprint
    assert graph.preprocessing["left_out"] == {"name": "an identifier"}


def test_columns_chooses_and_categorical_overrules(tmp_path):
    assert read(tmp_path, columns="Views, paid").num_features == 2
    graph = read(tmp_path, nodes=only_column("zip", ["010", "10"] * 4), categorical=["zip"])
    assert in_file_order(graph).tolist() == [[0, 1], [1, 0]] * 4


def test_a_joined_column_of_zeros_and_ones_stays_sparse(tmp_path):
    cells = ['"' + ",".join(map(str, row)) + '"' for row in np.eye(8, dtype=int)]
    graph = read(tmp_path, nodes=only_column("words", cells))
    assert sp.issparse(graph.features)
    np.testing.assert_array_equal(in_file_order(graph), np.eye(8))


def test_without_features_degrees_stand_in(tmp_path):
    graph = read(tmp_path, nodes=only_column("empty", [""] * 8))
    own = np.log1p([1, 2, 2, 2, 2, 2, 2, 1])
    assert graph.num_features == 4
    expected = (own - own[:4].mean()) / own[:4].std()
    np.testing.assert_allclose(in_file_order(graph)[:, 0], expected, rtol=1e-5)


@pytest.mark.parametrize("kind", ["npy", "npz", "json"])
def test_a_feature_file_follows_the_rows_of_the_table(tmp_path, kind):
    matrix, path = np.triu(np.ones((8, 9)), 6) + np.eye(8, 9), tmp_path / f"features.{kind}"
    if kind == "json":
        pairs = zip(IDS[::-1], matrix[::-1], strict=True)
        path.write_text(json.dumps({node: np.flatnonzero(row).tolist() for node, row in pairs}))
    else:
        np.save(path, matrix) if kind == "npy" else sp.save_npz(path, sp.csr_array(matrix))
    graph = read(tmp_path, features=path, columns=[])
    assert sp.issparse(graph.features)
    np.testing.assert_array_equal(in_file_order(graph), matrix)


def test_shuffled_whole_number_ids_make_a_matrix_ambiguous(tmp_path):
    nodes = "id,label\n" + "".join(f"{n},{n % 2}\n" for n in reversed(range(10)))
    np.save(path := tmp_path / "features.npy", np.eye(10))
    with pytest.raises(InputError, match="feature_rows=table or id"):
        read(tmp_path, "0,1\n", nodes, features=path)
    for rows, expected in (("id", np.eye(10)), ("table", np.eye(10)[::-1])):
        graph = read(tmp_path, "0,1\n", nodes, features=path, feature_rows=rows)
        np.testing.assert_array_equal(dense(graph.features), expected)


def test_repeats_reversals_and_loops_are_merged_and_counted(tmp_path):
    graph = read(tmp_path, EDGES + "007,7,9\nNA,7,0.1\ncy,cy,1\n")
    assert graph.cleaning == Cleaning(self_loops=1, duplicates=1, reversed=1)
    assert weights(graph) == weights(read(tmp_path)) | {("007", "7"): 9}


def test_a_label_that_looks_missing_is_a_class_if_the_user_says_so(tmp_path):
    graph = read(tmp_path, nodes=NODES.replace("False,,", "False,NA,"), unlabelled="[]")
    assert "NA" in graph.class_names


def test_a_class_of_one_is_trained_on(tmp_path):
    graph = read(tmp_path, nodes=NODES.replace("False,,", "False,rare,"), split="random")
    assert "cy" in graph.ids[graph.split.train]


def test_an_edge_list_alone_cannot_be_trained_on(tmp_path):
    graph = read(tmp_path, nodes=None)
    assert weights(graph) == weights(read(tmp_path))
    with pytest.raises(InputError, match=r"dataset\.nodes"):
        graph.check_trainable()


@pytest.mark.parametrize(
    ("file", "name"),
    [("PTBR_edges.csv.gz", "PTBR"), ("edges.csv", "texas"), ("out1_graph_edges.txt", "texas")],
)
def test_a_graph_is_named_after_its_file_or_folder(tmp_path, file, name):
    (tmp_path / "texas").mkdir()
    assert load_csv(write(tmp_path / "texas" / file, EDGES)).name == name


def test_an_edit_changes_the_hash_though_size_and_time_stay(tmp_path):
    before, status = read(tmp_path).fingerprint, (tmp_path / "nodes.csv").stat()
    nodes = write(tmp_path / "nodes.csv", NODES.replace("bob,30", "bob,31"))
    os.utime(nodes, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert load_csv(tmp_path / "edges.csv", nodes).fingerprint != before


def test_saved_preprocessing_encodes_a_grown_graph_without_labels(tmp_path):
    old = read(tmp_path)
    rows = [row.split(",") for row in [*NODES.splitlines(), "abe,500,Lima,yes"]]
    nodes = "\n".join(",".join([row[0], row[3], row[2], row[1]]) for row in rows)
    saved = json.loads(json.dumps(old.preprocessing))
    new = read(tmp_path, EDGES + "abe,cy,1\n", nodes, label="label", preprocessing=saved)
    np.testing.assert_array_equal(in_file_order(new), in_file_order(old))
    assert dense(new.features)[new.ids == "abe"].tolist() == [
        [in_file_order(old)[2, 0], 0, 0, 0, 1]
    ]
    assert new.class_names == old.class_names
    assert (new.labels == -1).all()
    assert "'Lima'" in " ".join(new.notes)
    with pytest.raises(InputError, match="no column 'views'"):
        read(tmp_path, nodes=NODES.replace("views", "clicks"), preprocessing=saved)


MASKS = "id,label,train_mask,val_mask,test_mask\na,x,1,0,0\nb,y,1,0,1\n"
MISTAKES = [
    ({"edges": EDGES + "\ncy,dan,1\n"}, "edges.csv, row 10: node 'dan' is not in .*add it"),
    ({"edges": EDGES + "cy,Zoe\u0308,1\n"}, r"edges.csv, row 9: .*row 6 there has 'Zo\\xeb'"),
    ({"edges": EDGES + "cy,BOB,1\n"}, "edges.csv, row 9: .*row 8 there has 'bob'.*write them"),
    ({"edges": "dan,ann\neve,fay\nann,bob\n"}, "edges.csv, row 1: node 'dan' is not in"),
    ({"edges": EDGES + "#N/A,cy,1\n"}, "edges.csv, row 9: node '#N/A' is not in"),
    ({"edges": EDGES + "cy,,1\n"}, "edges.csv, row 9: an end .* fill it in"),
    ({"edges": EDGES + "cy,7,-1\n"}, "edges.csv, row 9: .*negative.*dataset.weight=false"),
    ({"edges": EDGES + "cy,7,inf\n"}, "edges.csv, row 9: .*not a finite number; give"),
    ({"edges": EDGES + "cy,7\n"}, "edges.csv, row 9: the weight is missing; give"),
    ({"edges": EDGES + "cy,7,1,2\n"}, "edges.csv, row 9: .*more than the 3 cells"),
    ({"edges": EDGES + 'cy,"7,1\n'}, "edges.csv, row 9: a quotation mark .* close"),
    ({"edges": ""}, "edges.csv has no rows"),
    ({"nodes": NODES + "NA,1,Oslo,True,art,\n"}, "nodes.csv, row 10: .*also in row 4; keep one"),
    ({"nodes": NODES + ",1,Oslo,True,art,\n"}, "nodes.csv, row 10: the id .* is empty; fill"),
    ({"nodes": NODES.replace("500", ""), "missing": "refuse"}, "row 4: column 'views' has a gap"),
    ({"nodes": NODES.replace("500", "inf")}, "nodes.csv, row 4: .*'views', 'inf' is not a finite"),
    ({"nodes": NODES.replace("500", "1e39")}, "nodes.csv, row 4: .*'views', '1e39' is not a"),
    ({"nodes": NODES.replace("500", "5oo")}, "nodes.csv, row 4: .*'5oo'.*types.views=category"),
    ({"nodes": NODES.replace("cy,", '"c\ny",')}, "nodes.csv, row 9: .* has a line break"),
    ({"edges": EDGES + 'cy,"b\nob",1\n'}, "edges.csv, row 9: .* has a line break"),
    ({"nodes": NODES.replace("law", "art")}, "nodes.csv.*'label'.* one class, 'art'.*two classes"),
    ({"nodes": NODES.replace("test", "train+test")}, "nodes.csv, row 8: .*one set at most"),
    ({"nodes": NODES.replace("test", "val")}, "nodes.csv.* no labelled test node; mark some"),
    ({"nodes": MASKS, "edges": "a,b\n"}, "nodes.csv, row 3: .*train and test sets; keep"),
    ({"nodes": NODES.replace("label", "topic")}, "nodes.csv, row 1: .*'topic'.*dataset.label"),
    ({"nodes": NODES.replace("paid", "city")}, "nodes.csv, row 1: two columns .* rename one"),
    ({"nodes": NODES.encode("cp1252")}, "nodes.csv is not UTF-8 text; save"),
    ({"nodes": NODES.encode("utf-16")}, "nodes.csv is not UTF-8 text; save"),
    ({"nodes": None, "label": "label"}, "add dataset.nodes"),
    ({"label": "topc"}, "nodes.csv, row 1: there is no column 'topc' for dataset.label"),
    ({"columns": "views,label"}, "'label' of .*nodes.csv .* cannot be a feature"),
    ({"columns": ["id"]}, "'id' of .*nodes.csv .* cannot be a feature"),
    ({"id": "label"}, "cannot be both the id and the label"),
    ({"features": "absent.npy"}, "dataset.features .* absent.npy does not exist"),
]


@pytest.mark.parametrize(("change", "message"), MISTAKES, ids=[each[1] for each in MISTAKES])
def test_a_mistake_names_the_file_the_row_and_the_fix(tmp_path, change, message):
    with pytest.raises(InputError, match=message) as caught:
        read(tmp_path, **change)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"cy": None}, "node 'cy' has 'null'; write a list"),
        ({"cy": [-1]}, "node 'cy' has .*whole numbers from 0"),
        ({node: [0, 1, 0] for node in IDS}, "look like rows of 0 and 1"),
        ({"dan": []}, "node 'dan' is not in"),
        ({"cy": [10**12]}, "more features than the limit"),
    ],
)
def test_mistakes_in_a_json_map(tmp_path, change, message):
    path = write(tmp_path / "map.json", json.dumps({node: [0] for node in IDS} | change))
    with pytest.raises(InputError, match=rf"map\.json.*{message}"):
        read(tmp_path, features=path)


@pytest.mark.parametrize(
    ("matrix", "message"),
    [(np.ones((7, 2)), "one row for each of 8"), (np.diag([1] * 7 + [np.inf]), "row 7, column 7")],
)
def test_mistakes_in_a_matrix(tmp_path, matrix, message):
    np.save(path := tmp_path / "matrix.npy", matrix)
    with pytest.raises(InputError, match=rf"matrix\.npy.*{message}"):
        read(tmp_path, features=path)


@pytest.mark.parametrize(
    ("what", "size"), [("nodes", 8), ("edges", 7), ("classes", 2), ("one-hot features", 3)]
)
def test_a_limit_admits_its_own_size_and_no_more(tmp_path, monkeypatch, what, size):
    monkeypatch.setitem(LIMITS, what, size - 1)
    with pytest.raises(InputError, match=re.escape(f"more {what} than the limit of {size - 1};")):
        read(tmp_path)
    monkeypatch.setitem(LIMITS, what, size)
    assert read(tmp_path).num_nodes == 8


def test_too_many_edges_are_refused_before_any_is_parsed(tmp_path, monkeypatch):
    monkeypatch.setitem(LIMITS, "edges", 100)
    with pytest.raises(InputError, match="more edges than the limit"):
        read(tmp_path, EDGES + "unknown,node,-1\n" * 200)
