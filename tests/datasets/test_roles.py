"""Each column gets its right role, or the reader names the setting that decides."""

import re
import warnings

import numpy as np
import pandas as pd
import pytest

from dropedge_lab import InputError, from_scipy
from dropedge_lab.datasets.summary import remarks
from tests.datasets.files import read, weights

SIZE = 30
NUMBERS = np.arange(SIZE)
SHUFFLE = np.random.default_rng(0).permutation(SIZE)
# Every edge stays within a class.
PAIRS = pd.DataFrame(
    [(n, (n + step) % SIZE) for step in (3, 6) for n in NUMBERS], columns=["source", "target"]
)
TABLE = pd.DataFrame(
    {"id": NUMBERS, "x": NUMBERS * 7 % 11 / 4, "label": np.tile(["art", "law", "math"], 10)}
)
SETS = np.repeat(["train", "val", "test"], [18, 6, 6])


def text(frame, **style):
    return frame if isinstance(frame, str) else frame.to_csv(**{"index": False} | style)


def bare(rows, separator=" "):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


@pytest.fixture
def load(tmp_path):
    def read_frames(edges=PAIRS, nodes=TABLE, **settings):
        return read(tmp_path, text(edges), None if nodes is None else text(nodes), **settings)

    return read_frames


@pytest.fixture
def clean(load):
    return load().fingerprint


def warned(graph):
    return " ".join(note for note in graph.notes if note.startswith("Warning"))


def test_a_tidy_graph_has_its_roles_in_one_line_and_no_notes(load):
    (line,) = remarks(load(PAIRS.assign(weight=2), TABLE.assign(split=SETS), name="g"))
    assert line == (
        "g: 'id' is the id, 'label' is the label, 'split' is the split, 'source' is the source, "
        "'target' is the target, 'weight' is the edge weight; the task is classes."
    )


@pytest.mark.parametrize("index", ["", "Unnamed: 0", "index"])
@pytest.mark.parametrize("name", ["paper", "paper_id"])
def test_an_index_that_fits_the_edges_as_another_column_does_is_refused(load, clean, index, name):
    nodes = TABLE.rename(columns={"id": name})
    shuffled = text(nodes.iloc[SHUFFLE].reset_index(drop=True), index=True, index_label=index)
    with pytest.raises(InputError, match=f"dataset.id={name}"):
        load(nodes=shuffled)
    assert load(nodes=shuffled, id=name).fingerprint == clean
    # In order, both give one graph, and neither is a feature.
    assert load(nodes=text(nodes, index=True, index_label=index)).fingerprint == clean


@pytest.mark.parametrize("rename", [lambda n: n + 1, lambda n: n + 500, "n{:02}".format])
def test_the_one_column_that_holds_the_ends_is_the_id(load, clean, rename):
    nodes = TABLE.assign(id=TABLE.id.map(rename)).rename(columns={"id": "paper"})
    for table in (text(nodes, index=True), nodes[["x", "paper", "label"]]):
        graph = load(PAIRS.map(rename), table)
        assert (graph.fingerprint, graph.roles["id"]) == (clean, "paper")


@pytest.mark.parametrize("first", [SHUFFLE, SHUFFLE + 0.5, NUMBERS // 2])
@pytest.mark.parametrize(("setting", "start"), [("row", 0), ("row1", 1)])
def test_a_table_with_no_id_column_asks_for_the_row_number(load, first, setting, start):
    edges, nodes = PAIRS + start, TABLE.assign(id=first + start).rename(columns={"id": "rank"})
    with pytest.raises(InputError, match=f"dataset.id={setting} for the row number"):
        load(edges, nodes)
    graph = load(edges, nodes, id=setting)
    assert (graph.labels.tolist(), graph.num_features) == ([0, 1, 2] * 10, 2)


def test_a_first_column_of_ids_stays_the_id(load, clean):
    papers = TABLE.rename(columns={"id": "paper"}).iloc[SHUFFLE]
    graph = load(nodes=papers)
    assert (graph.fingerprint, graph.notes) == (clean, ())
    by_index = text(TABLE.drop(columns="id").assign(rank=SHUFFLE), index=True)
    assert "'1' was taken as the id" in warned(load(nodes=by_index))
    no_evidence = papers.assign(label=np.random.default_rng(1).choice(["a", "b"], SIZE))
    assert "dataset.id=row" in warned(load(nodes=no_evidence))


def test_a_named_id_that_the_classes_contradict_is_refused(load):
    with pytest.raises(InputError, match="classes suggest new_id"):
        load(nodes=TABLE.assign(id=SHUFFLE, new_id=NUMBERS))


def test_a_model_predicts_with_its_own_roles(load):
    nodes = text(TABLE.rename(columns={"id": "paper"}).iloc[SHUFFLE].set_axis(NUMBERS), index=True)
    saved = load(nodes=nodes, id="paper").preprocessing
    assert load(nodes=nodes, preprocessing=saved).labels.tolist() == [0, 1, 2] * 10


MATRIX = pd.crosstab(PAIRS.source, PAIRS.target).rename_axis(index=None, columns=None)
ROWS = PAIRS.to_numpy().tolist()
NOT_EDGE_LISTS = [
    (text(MATRIX, header=False), "adjacency matrix"),
    (text(MATRIX * 0.5, index=True, sep="\t"), "adjacency matrix"),
    (text(MATRIX.add_prefix("n"), index=True), "adjacency matrix"),
    ("0 1 0\n1 0 2\n0 2 0\n", "adjacency matrix"),
    (bare(PAIRS.T.to_numpy()), "2×E"),
    (text(PAIRS.T, index=True), "2×E"),
    ("0 1 2 3\n1 2 3\n2 3\n3 0\n", "adjacency list"),
    (bare((n, n, b) for n, (_, b) in enumerate(ROWS)), "first two columns are equal"),
    (bare((n + 900, a, b) for n, (a, b) in enumerate(ROWS)), "source=2 dataset.target=3"),
    (bare((n, b, a + 1) for n, (a, b) in enumerate(ROWS * 2)), "source=2 dataset.target=3"),
    (bare(((n, f"d{a}", "|", f"d{b}") for n, (a, b) in enumerate(ROWS)), "\t"), "=2 .*target=4"),
    (bare((f"n{a}", "knows", f"n{b}") for a, b in ROWS), "source=1 dataset.target=3"),
    (bare((n, *ROWS[row]) for n, row in enumerate(SHUFFLE)), "source=2 dataset.target=3"),
    (bare(("e", a, b) for a, b in ROWS), "source=2 dataset.target=3"),
]


@pytest.mark.parametrize(("edges", "message"), NOT_EDGE_LISTS, ids=range(len(NOT_EDGE_LISTS)))
def test_a_table_whose_first_two_columns_are_not_the_ends_is_refused(load, edges, message):
    with pytest.raises(InputError, match=message):
        load(edges, None)


@pytest.mark.parametrize(
    ("edges", "settings"),
    [
        (text(PAIRS, index=True, header=False), {"source": 2, "target": 3}),
        (text(PAIRS.set_axis([0, 1], axis=1), index=True), {}),
        ("30 60\n" + bare(ROWS), {}),
        ("% a graph\n30 30 60\n" + bare(ROWS), {}),
        ("% sym unweighted\n% 60 30 30\n" + bare(ROWS), {}),
        (text(PAIRS.astype({"target": float})), {}),
        (text(PAIRS.astype(float), float_format="%.18e", header=False, sep=" "), {}),
        (text(PAIRS) + "3,99\n98,4\n97,99\n", {"unknown_nodes": "drop"}),
    ],
    ids=range(8),
)
def test_other_forms_of_the_same_edges(load, clean, edges, settings):
    assert load(edges, **settings).fingerprint == clean


def test_whole_numbers_are_one_id_however_written_but_other_spellings_are_not(load, clean):
    assert load(nodes=TABLE.astype({"id": float})).fingerprint == clean
    assert weights(load("1,2.0\n2,1e+05\n100000,007\n7,1\n", None)).keys() == {
        *[("1", "2"), ("100000", "2"), ("007", "100000"), ("1", "7")]
    }
    assert load("from,to\n1,1.0\n1.1,1.10\n", None).num_nodes == 4


def test_edges_to_unknown_nodes_are_counted(load):
    with pytest.raises(InputError, match=r"row 62: node '99'.*=drop drops 3 of 63 edges, to 2 unk"):
        load(text(PAIRS) + "3,99\n98,4\n98,99\n")


@pytest.mark.parametrize(
    ("edges", "message"),
    [
        (bare((*row, 1600000000 + n) for n, row in enumerate(ROWS)), "1600000000 to 1600000059"),
        (bare((*row, n % 3) for n, row in enumerate(ROWS)), "0 to 2.*dataset.weight=false"),
        (bare(((*row, '"1,200.5"') for row in ROWS), ","), "1200.5 to 1200.5"),
        (PAIRS.assign(weight=1.7e9), "may be times"),
        (bare((*row, 1, 7) for row in ROWS), "'3', '4' left out"),
        ("0,1\n" + bare(ROWS[5:], ","), "dataset.header=true"),
        ("30 29\n" + bare(ROWS[:29]), "may count the nodes"),
        (PAIRS[:3], "24 of 30 nodes have no edge"),
        (pd.concat([PAIRS] * 3), "120 of 180 edges are self-loops or repeats"),
        (PAIRS.assign(target=PAIRS.source), "no edges"),
    ],
    ids=range(10),
)
def test_a_sign_of_misread_edges_gets_a_warning(load, edges, message):
    with pytest.warns(UserWarning, match=message):
        load(edges, None if "count" in message else TABLE)


@pytest.mark.parametrize("header", ["user_id,item_id\n", ""])
def test_two_kinds_of_node_with_one_numbering_are_pointed_out(load, header):
    graph = load(header + bare(((n, n % 4) for n in range(12)), ","), None)
    assert "share 4 ids" in graph.notes[-1]


@pytest.mark.parametrize(
    ("classes", "message"),
    [
        (["a", "b", "Unknown"], "dataset.unlabelled=Unknown"),
        (["0", "1", "-1"], "dataset.unlabelled=-1"),
        (["0", "1", "null"], "dataset.unlabelled='.null.'"),
        (["Fraud", "fraud", "ok"], "differ only in spelling"),
        (["high risk", "high_risk", "ok"], "differ only in spelling"),
    ],
)
def test_a_sign_of_misread_labels_gets_a_warning_from_files_and_arrays(load, classes, message):
    assert re.search(message, warned(load(nodes=TABLE.assign(label=classes * 10))))
    with pytest.warns(UserWarning, match=message):
        from_scipy(MATRIX.to_numpy(), labels=classes * 10)


@pytest.mark.parametrize("classes", [["C", "C#", "C++"], ["-1", "1"], ["a, b", "c", "d e"]])
def test_sound_labels_get_no_warning(load, classes):
    with warnings.catch_warnings(action="error"):
        graph = load(nodes=TABLE.assign(label=np.resize(classes, SIZE)))
    assert graph.class_names == tuple(classes)


def test_marks_for_unlabelled_nodes_and_spellings_of_a_number(load):
    nodes = TABLE.assign(label=["0", "1", "?", "0.0", "1.0", "Unknown"] * 5)
    graph = load(nodes=nodes, unlabelled="unknown,?")
    assert (graph.class_names, graph.labels.tolist()) == (("0", "1"), [0, 1, -1] * 10)
    assert "no node's label is dataset.unlabelled=unkown" in warned(load(unlabelled="unkown"))


def test_a_label_that_names_each_node_is_refused_and_a_second_label_is_pointed_out(load):
    names = TABLE.rename(columns={"label": "class"}).assign(Label=NUMBERS.astype(str))
    with pytest.raises(InputError, match=r"label 'Label'.*dataset\.label"):
        load(nodes=names)
    assert "and not 'class'" in warned(load(nodes=names.assign(Label=["u", "v"] * 15)))


@pytest.mark.parametrize(
    "copies",
    [
        {"code": NUMBERS % 3},
        {"seen": np.where(SETS == "train", NUMBERS % 3, -1)},
        {"seen": np.where(SETS == "train", TABLE.label, "")},
        dict(pd.get_dummies(TABLE.label, drop_first=True).items()),
        {"hot": [str(row) for row in np.eye(3)[NUMBERS % 3].tolist()]},
    ],
)
def test_a_copy_of_the_label_is_a_feature_only_if_asked_for(load, clean, copies):
    nodes = TABLE.assign(**copies)
    assert load(nodes=nodes).fingerprint == clean
    assert load(nodes=nodes, columns=["x", *copies], missing="fill").num_features > 1


def masks(*names, kind=bool):
    parts = ("train", "val", "test")
    return {name: (part == SETS).astype(kind) for name, part in zip(names, parts, strict=True)}


@pytest.mark.parametrize(
    "columns",
    [
        {"set": SETS},
        {"usage": np.repeat(["Training set", "DEV", "holdout"], [18, 6, 6])},
        masks("train_mask", "valid_mask", "test_mask"),
        masks("is_train", "is_val", "is_test", kind=float),
        masks("Training", "Validation", "Testing", kind=int),
        masks("n.train_mask", "n.val_mask", "n.test_mask"),
        masks("forTraining", "forValidation", "forTesting"),
        masks("is_train", "val_mask", "test_mask"),
        {part: np.where(part == SETS, "x", "NA") for part in ("train", "val", "test")},
        {"usage": np.repeat(["1_train", "val_data", "PublicTest"], [18, 6, 6])},
        {"part": SETS, **masks("mask_train", "mask_dev", "mask_test")},
    ],
)
def test_the_users_split_is_used_and_is_never_a_feature(load, clean, columns):
    given = load(nodes=TABLE.assign(split=SETS)).fingerprint
    assert load(nodes=TABLE.assign(**columns)).fingerprint == given
    assert load(nodes=TABLE.assign(**columns), split="random").fingerprint == clean


@pytest.mark.parametrize(
    "columns",
    [
        {"train_mask": SETS != "test", "test_mask": SETS == "test"},
        {"split": np.where(SETS == "test", "test", "train")},
        {"is_test": SETS == "test"},
    ],
)
def test_validation_is_cut_from_training_if_the_split_has_none(load, columns):
    graph = load(nodes=TABLE.assign(**columns))
    assert (graph.split.test.tolist(), graph.num_features) == ([*range(24, 30)], 1)
    assert np.bincount(graph.labels[graph.split.val]).tolist() == [2, 2, 2]
    assert "no validation set" in graph.notes[-1]


def test_several_splits_need_a_choice_and_numbered_folds_are_left_out(load, clean):
    nodes = TABLE.assign(first=SETS, second=SETS[::-1])
    with pytest.raises(InputError, match="split_column to one of 'first', 'second'"):
        load(nodes=nodes)
    graph = load(nodes=nodes, split_column="second")
    assert (graph.split.test.tolist(), graph.num_features) == ([*range(6)], 1)
    folds = load(nodes=TABLE.assign(fold=NUMBERS % 5))
    assert (folds.fingerprint, "'fold' looks like a split" in warned(folds)) == (clean, True)


def test_ordinary_words_are_not_a_split(load):
    columns = {"is_valid": NUMBERS % 2, "train": NUMBERS // 9 % 2, "by": ["train", "bus"] * 15}
    graph = load(nodes=TABLE.assign(**columns))
    assert (graph.split.name, graph.num_features) == ("random", 5)


VECTORS = np.column_stack([NUMBERS % 4, NUMBERS * -0.25, NUMBERS % 7])


@pytest.mark.parametrize(
    "write",
    [
        str,
        repr,
        lambda row: " ".join(map(str, row)),
        lambda row: "|".join(map(str, row)),
        lambda row: str(list(row)),
        lambda row: "{" + ",".join(map(str, row)) + "}",
        lambda row: f"c{tuple(row.tolist())}",
        lambda row: f"tensor({row.tolist()}, dtype=torch.float64)",
    ],
)
def test_a_list_of_numbers_is_features_however_it_is_written(load, write):
    columns = load(nodes=TABLE.assign(**dict(zip("abc", VECTORS.T, strict=True))))
    assert load(nodes=TABLE.assign(v=[*map(write, VECTORS)])).fingerprint == columns.fingerprint


@pytest.mark.parametrize(
    ("form", "reason"),
    [("555 {0} 12", "free text"), ("+47 {0}", "free text"), ("[{0}. 2. ... 3.]", "cut short")],
)
def test_codes_and_shortened_lists_are_left_out(load, clean, form, reason):
    graph = load(nodes=TABLE.assign(v=[*map(form.format, NUMBERS + 10)]))
    assert (graph.fingerprint, reason in graph.notes[-1]) == (clean, True)


def test_a_node_table_with_no_header(load, clean):
    with pytest.raises(InputError, match=r"dataset\.nodes_header=false"):
        load(nodes=text(TABLE, header=False))
    linqs = load(nodes="Papers\t\t\n" + text(TABLE, header=False, sep="\t"), nodes_header=False)
    assert (linqs.fingerprint, linqs.roles["id"], linqs.roles["label"]) == (clean, "1", "3")
    numbers = text(TABLE.assign(label=NUMBERS % 3)[["id", "label", "x"]], header=False)
    with pytest.raises(InputError, match=r"Set dataset\.label to its number, 1 to 3"):
        load(nodes=numbers, nodes_header=False)
    with pytest.raises(InputError, match=r"dataset\.nodes_header=false"):
        load(nodes=numbers, label=2)
    assert load(nodes=numbers, nodes_header=False, label=2).fingerprint == clean
    one_column = load(PAIRS + 1, bare(zip(NUMBERS % 3)), nodes_header=False)
    assert (one_column.labels.tolist(), one_column.ids[0]) == ([0, 1, 2] * 10, "1")


def test_a_last_column_with_no_name_goes_by_its_number(load, clean):
    assert load(nodes=TABLE.assign(**{"": 1.5})).fingerprint == clean
    unnamed = TABLE.rename(columns={"label": "", "id": "paper"})
    with pytest.raises(InputError, match="row 1: the header has 'paper', 'x', ''"):
        load(nodes=unnamed)
    graph = load(nodes=unnamed, label=3)
    assert graph.fingerprint == clean
    again = load(nodes=unnamed, preprocessing=graph.preprocessing)
    assert again.labels.tolist() == graph.labels.tolist()
    assert load(PAIRS.assign(kind="a", **{"": 7}).iloc[:, [2, 0, 1, 3]]).fingerprint == clean
    weighted = load(PAIRS.assign(**{"": 7}))
    assert ({*weights(weighted).values()}, "column 3" in warned(weighted)) == ({7}, True)


@pytest.mark.parametrize("missing", ["refuse", "fill"])
@pytest.mark.parametrize("row", ["unit,-,", ",cm,", "int64,float64,str", "---+---+---"])
def test_units_and_footers_are_not_nodes(load, clean, row, missing):
    header, body = text(TABLE).split("\n", 1)
    graph = load(nodes=f"{header}\n{row}\n{body}(30 rows)\n", missing=missing)
    assert (graph.fingerprint, "row 2, 33 has no number" in warned(graph)) == (clean, True)


@pytest.mark.parametrize(
    ("edge", "node"), [("root,0\n", "root,,"), ("", "root,,art"), ("", "30,,"), ("", "Total,9,")]
)
def test_a_row_with_an_edge_or_a_usual_value_stays_a_node(load, edge, node):
    graph = load(text(PAIRS) + edge, text(TABLE) + node, missing="fill")
    assert graph.num_nodes == SIZE + 1
    assert ("every id is a number except" in warned(graph)) == node[0].isalpha()


def test_more_signs_of_a_column_in_the_wrong_role(load):
    assert "'X' only counts the rows" in warned(load(nodes=TABLE.assign(X=NUMBERS + 1)))
    assert not warned(load(nodes=TABLE.assign(X=NUMBERS + 1), columns="x,X"))
    assert "look like a split" in warned(load(nodes=TABLE.assign(label=SETS)))
    for mark in ("(blank)", "__null__", "not available", "-100"):
        assert "dataset.unlabelled" in warned(load(nodes=TABLE.assign(label=["a", "b", mark] * 10)))


def test_null_is_no_set_and_longer_names_are_a_split_only_if_all_fit(load):
    graph = load(nodes=TABLE.assign(split=np.where(NUMBERS < 3, "NULL", SETS)))
    assert graph.split.train.tolist() == [*range(3, 18)]
    jobs = np.repeat(["training lead", "test lead", "sales"], 10)
    graph = load(nodes=TABLE.assign(job=jobs, test_passed=NUMBERS % 2))
    assert (graph.split.name, graph.num_features) == ("random", 5)
    with pytest.raises(InputError, match="has 'not_train'"):
        load(nodes=TABLE.assign(split=np.where(SETS == "val", "not_train", SETS)))
    assert "looks like a split" in warned(load(nodes=TABLE.assign(fold_id=NUMBERS % 5)))


def test_a_number_in_brackets_is_not_a_gap_and_sets_are_not_vectors(load, clean):
    with pytest.raises(InputError, match=r"has '\(0\.5\)'"):
        load(nodes=TABLE.assign(x=["(0.5)", *TABLE.x[1:]]), missing="fill")
    sets = [str({*range(n, n + 2 + n % 2)}) for n in range(SIZE)]
    assert load(nodes=TABLE.assign(friends=sets)).fingerprint == clean


def test_edges_with_an_empty_end_can_be_dropped(load, clean):
    edges = text(PAIRS) + "3,\n,4\n"
    with pytest.raises(InputError, match=r"row 62: .* empty.*unknown_nodes=drop"):
        load(edges)
    assert load(edges, unknown_nodes="drop").fingerprint == clean


def test_unknown_nodes_are_put_down_to_their_likely_cause(load):
    with pytest.raises(InputError, match=r"dataset\.id=row1"):
        load(PAIRS + 1)
    with pytest.raises(InputError, match="count from 0 and the other from 1"):
        load(PAIRS + 1, TABLE.iloc[SHUFFLE])
    assert "count from 0" in warned(load(PAIRS + 1, TABLE.iloc[SHUFFLE], unknown_nodes="drop"))
    with pytest.raises(InputError, match="no edge fits its ids, such as '0'"):
        load("".join(f"({a}, {b})\n" for a, b in ROWS))


def test_ends_named_as_r_names_them_are_of_one_kind(load):
    assert "two kinds" not in " ".join(load(PAIRS.set_axis(["V1", "V2"], axis=1)).notes)
