"""Each column gets its right role, or the reader names the setting that decides."""

import warnings

import numpy as np
import pandas as pd
import pytest

from dropedge_lab import InputError, from_scipy
from dropedge_lab.datasets.remarks import remarks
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


def test_a_first_column_of_ids_stays_the_id_unless_row_numbers_fit_too(load, clean):
    papers = TABLE.rename(columns={"id": "paper"}).iloc[SHUFFLE]
    graph = load(PAIRS + 500, papers.assign(paper=papers.paper + 500))
    assert (graph.fingerprint, graph.notes) == (clean, ())
    assert load(nodes=papers.rename(columns={"paper": "paper_id"})).fingerprint == clean
    with pytest.raises(InputError, match=r"dataset\.id=paper or dataset\.id=row "):
        load(nodes=papers)


def test_two_columns_that_are_named_as_ids_and_hold_the_ends_need_a_choice(load, clean):
    with pytest.raises(InputError, match=r"dataset\.id=id or dataset\.id=new_id"):
        load(nodes=TABLE.assign(id=SHUFFLE, new_id=NUMBERS))
    assert load(nodes=TABLE.assign(id=SHUFFLE, new_id=NUMBERS), id="new_id").fingerprint == clean
    assert load(nodes=TABLE.assign(rank=SHUFFLE)).roles["id"] == "id"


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
    (
        bare((n, n, b) for n, (_, b) in enumerate(ROWS)),
        "which of the columns",
    ),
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


def with_third(cell, separator=" "):
    return bare(((*row, cell(n)) for n, row in enumerate(ROWS)), separator)


TIMED = PAIRS.set_axis(["account", "other"], axis=1).assign(start=PAIRS.index % 30, end=7)
IN_DOUBT = [
    (with_third(lambda n: 1600000000 + n), "1600000000 to 1600000059", {"weight": False}),
    (with_third(lambda n: 1.6e9 + n / 2), "weight=3 if .*weight=false if", {"weight": False}),
    (with_third(lambda n: n % 3), r"dataset\.weight=false", {"weight": False}),
    (with_third(lambda n: f"{n + 40} {n}"), r"dataset\.source=1", {"weight": False}),
    ("0,1\n" + bare(sorted(ROWS), ","), "header that pandas writes", {"header": True}),
    (TIMED, "source=start .*source=account", {"source": "account", "target": "other"}),
    (PAIRS.assign(weight=1, weights=2), "weight=weight or .*=weights", {"weight": "weight"}),
    (
        PAIRS.assign(sender=0, receiver=1),
        "source=source dataset.target=target, or",
        {"source": "source", "target": "target"},
    ),
]


@pytest.mark.parametrize(("edges", "message", "settings"), IN_DOUBT, ids=range(len(IN_DOUBT)))
def test_a_role_in_doubt_is_refused_until_it_is_set(load, edges, message, settings):
    with pytest.raises(InputError, match=message):
        load(edges)
    assert weights(load(edges, **settings)) == weights(load())


def test_a_first_row_that_may_be_counts_is_refused(load):
    with pytest.raises(InputError, match=r"count the nodes and the edges; set dataset\.header"):
        load("30 29\n" + bare(ROWS[:29]), None)


def test_an_unnamed_third_column_of_fractions_is_the_weight(load):
    assert {*weights(load(with_third(lambda n: '"1,200.5"', ","))).values()} == {1200.5}


@pytest.mark.parametrize(
    "names",
    [
        ("sender", "receiver"),
        ("Payer ID", "Payee ID"),
        ("from_account", "to_account"),
        ("nameOrig", "nameDest"),
        ("txId1", "txId2"),
        (":START_ID(Account)", ":END_ID(Account)"),
    ],
)
def test_ends_are_found_by_name_among_other_columns(load, names):
    edges = pd.DataFrame({"start_time": 1, "end_time": 2, names[1]: PAIRS.target})
    graph = load(edges.assign(**{names[0]: PAIRS.source}), directed=True)
    assert {*zip(*graph.adjacency.nonzero(), strict=True)} == {*map(tuple, ROWS)}


def test_the_headers_of_neo4j(load):
    edges = PAIRS.set_axis([":START_ID", ":END_ID"], axis=1).assign(**{"weight:float": 2.5})
    nodes = TABLE.set_axis(["key:ID(Paper)", "x:float", ":LABEL"], axis=1).iloc[:, ::-1]
    graph = load(edges.assign(**{":TYPE": "CITES"}), nodes)
    assert graph.fingerprint == load(PAIRS.assign(weight=2.5)).fingerprint


@pytest.mark.parametrize(
    ("edges", "message"),
    [(PAIRS[:3], "24 of 30 nodes have no edge"), (PAIRS.assign(target=PAIRS.source), "no edges")],
)
def test_a_graph_with_few_edges_gets_a_warning(load, edges, message):
    with pytest.warns(UserWarning, match=message):
        load(edges)


@pytest.mark.parametrize("header", ["user_id,item_id\n", "viewer,movie\n", ""])
def test_two_kinds_of_node_with_one_numbering_need_a_choice(load, header):
    edges = header + bare(((n, n % 4) for n in range(12)), ",")
    with pytest.raises(InputError, match=r"share 4 ids.*bipartite=true.*bipartite=false"):
        load(edges, None)
    apart, merged = (load(edges, None, bipartite=each) for each in (True, False))
    assert (apart.num_nodes, apart.num_edges, merged.num_nodes) == (16, 12, 12)


@pytest.mark.parametrize(
    ("classes", "setting"),
    [
        *[(["a", "b", mark], mark) for mark in ("Unknown", "__null__", "-100")],
        *[(["0", "1", mark], mark) for mark in ("-1", "999", "99")],
        (["0", "1", "null"], "'.null.'"),
    ],
)
def test_a_class_that_may_mean_no_label_needs_a_choice(load, classes, setting):
    nodes, message = TABLE.assign(label=classes * 10), f"dataset.unlabelled={setting} if"
    with pytest.raises(InputError, match=message):
        load(nodes=nodes)
    with pytest.raises(InputError, match=message):
        from_scipy(MATRIX.to_numpy(), labels=classes * 10)
    assert load(nodes=nodes, unlabelled=classes[2]).labels.tolist() == [0, 1, -1] * 10
    assert load(nodes=nodes, unlabelled=[], task="classes").num_classes == 3


@pytest.mark.parametrize("names", [("fraud", "Fraud"), ("high risk", "High_Risk"), ("ça", "Ca")])
def test_spellings_of_a_class_are_one_class_also_to_predict(load, names):
    nodes = TABLE.assign(label=[names[0], names[1], names[0], "zero", "zero"] * 6)
    graph = load(nodes=nodes)
    assert {*graph.class_names} == {names[0], "zero"}
    again = load(nodes=nodes, preprocessing=graph.preprocessing)
    assert again.labels.tolist() == graph.labels.tolist()
    assert load(nodes=nodes, task="classes").num_classes == 3


def test_whole_classes_are_named_without_a_decimal_point(load):
    assert load(nodes=TABLE.assign(label=[0, 1, np.nan] * 10)).class_names == ("0", "1")


@pytest.mark.parametrize("classes", [["C", "C#", "C++"], ["-1", "1"], ["a, b", "c", "d e"]])
def test_sound_labels_get_no_warning(load, classes):
    with warnings.catch_warnings(action="error"):
        graph = load(nodes=TABLE.assign(label=np.resize(classes, SIZE)))
    assert graph.class_names == tuple(classes)


def test_marks_for_unlabelled_nodes_and_spellings_of_a_number(load):
    nodes = TABLE.assign(label=["0", "1", "?", "0.0", "1.0", "Unknown"] * 5)
    graph = load(nodes=nodes, unlabelled="unknown,?")
    assert (graph.class_names, graph.labels.tolist()) == (("0", "1"), [0, 1, -1] * 10)
    assert "No node's label is dataset.unlabelled=unkown." in load(unlabelled="unkown").notes


def test_a_label_that_names_each_node_is_refused_and_so_is_a_second_label(load):
    with pytest.raises(InputError, match=r"name one node; set dataset\.label"):
        load(nodes=TABLE.assign(label=[f"n{n}" for n in NUMBERS]))
    with pytest.raises(InputError, match=r"dataset\.label=Label or dataset\.label=class"):
        load(nodes=TABLE.rename(columns={"label": "class"}).assign(Label=["u", "v"] * 15))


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
    for name in ("fold", "fold_id", "set"):
        folds = TABLE.assign(**{name: NUMBERS % 5})
        with pytest.raises(InputError, match=f"'{name}' looks like a split.*types.{name}="):
            load(nodes=folds)
        assert load(nodes=folds, split="random").fingerprint == clean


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
    [("555 {0} 12", "identifier"), ("+47 {0}", "identifier"), ("[{0}. 2. ... 3.]", "cut short")],
)
def test_codes_and_shortened_lists_are_left_out(load, clean, form, reason):
    graph = load(nodes=TABLE.assign(v=[*map(form.format, NUMBERS + 10)]))
    assert (graph.fingerprint, reason in graph.preprocessing["left_out"]["v"]) == (clean, True)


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
    assert ({*weights(weighted).values()}, weighted.roles["weight"] == "3") == ({7}, True)


@pytest.mark.parametrize("missing", ["refuse", "fill"])
@pytest.mark.parametrize(
    "row", ["unit,-,", ",-,", "```", ",cm,", "int64,float64,str", "---+---+---"]
)
def test_units_and_footers_are_not_nodes(load, clean, row, missing):
    header, body = text(TABLE).split("\n", 1)
    graph = load(nodes=f"{header}\n{row}\n{body}(30 rows)\n", missing=missing)
    assert (graph.fingerprint, "a total: row 2, row 33" in graph.notes[0]) == (clean, True)


@pytest.mark.parametrize(
    ("edge", "node"), [("root,0\n", "root,,"), ("", "root,,art"), ("", "30,,")]
)
def test_a_row_with_an_edge_or_a_usual_value_stays_a_node(load, edge, node):
    graph = load(text(PAIRS) + edge, text(TABLE) + node, missing="fill")
    assert graph.num_nodes == SIZE + 1


@pytest.mark.parametrize("name", ["Total", "Grand total:", "Yhteensä", ""])
def test_a_total_is_no_node_and_no_edge(load, name):
    edges = PAIRS.assign(weight=1.5)
    total = f"{name},{TABLE.x.sum()},\n"
    graph = load(text(edges) + f"{name},,90\n", text(TABLE) + total)
    assert graph.fingerprint == load(edges).fingerprint


def test_more_columns_in_the_wrong_role(load, clean):
    assert load(nodes=TABLE.assign(X=NUMBERS + 1)).fingerprint == clean
    assert load(nodes=TABLE.assign(X=NUMBERS + 1), columns="x,X").num_features == 2
    with pytest.raises(InputError, match="look like a split"):
        load(nodes=TABLE.assign(label=SETS))


def test_null_is_no_set_and_longer_names_are_a_split_only_if_all_fit(load):
    graph = load(nodes=TABLE.assign(split=np.where(NUMBERS < 3, "NULL", SETS)))
    assert graph.split.train.tolist() == [*range(3, 18)]
    jobs = np.repeat(["training lead", "test lead", "sales"], 10)
    graph = load(nodes=TABLE.assign(job=jobs, test_passed=NUMBERS % 2))
    assert (graph.split.name, graph.num_features) == ("random", 5)
    with pytest.raises(InputError, match="has 'not_train'"):
        load(nodes=TABLE.assign(split=np.where(SETS == "val", "not_train", SETS)))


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
    for policy in ("drop", "keep"):
        with pytest.raises(InputError, match="count from 0 and the other from 1"):
            load(PAIRS + 1, TABLE.iloc[SHUFFLE], unknown_nodes=policy)
    with pytest.raises(InputError, match="no edge fits its ids, such as '0'"):
        load("".join(f"({a}, {b})\n" for a, b in ROWS))


def test_ends_named_as_r_names_them_are_of_one_kind(load):
    assert load(PAIRS.set_axis(["V1", "V2"], axis=1)).num_nodes == SIZE
