"""Files as people save them."""

import csv
import io
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dropedge_lab import InputError, load_csv
from dropedge_lab.datasets.tabular import edge_list
from tests.datasets.files import EDGES, NODES, in_file_order, only_column, read, weights


def rewritten(text, **style):
    csv.writer(out := io.StringIO(), **style).writerows(csv.reader(io.StringIO(text)))
    return out.getvalue()


def with_header(change):
    return lambda text: change(text.partition("\n")[0]) + "\n" + text.partition("\n")[2]


FORMS = {
    "tabs": lambda text: text.replace(",", "\t"),
    "semicolons": lambda text: text.replace(",", ";"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "spaces": lambda text: rewritten(text, delimiter=" "),
    "spaces after commas": lambda text: text.replace(",", ", "),
    "all quoted": lambda text: rewritten(text, quoting=csv.QUOTE_ALL),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "no last newline": str.rstrip,
    "comments": lambda text: "# a, b\n" + text.replace("\n", '\n# "1, 2, 3, 4, 5, 6, 7\n'),
    "commented header": with_header(lambda header: "# " + header),
    "empty rows": lambda text: "\n" + text.replace("\n", "\n\n,,\n  \n"),
    "title": lambda text: "Friends, by city\n\n" + text,
    "padded title": lambda text: "Friends" + "," * text.partition("\n")[0].count(",") + "\n" + text,
    "trailing separators": lambda text: text.replace("\n", ",\n"),
    "empty columns": lambda text: text.replace("\n", ",,,\n"),
    "capitals": with_header(str.upper),
}


@pytest.mark.parametrize("nodes", [NODES, None], ids=["with nodes", "edges alone"])
@pytest.mark.parametrize("form", FORMS)
def test_a_saved_form_gives_the_same_graph(tmp_path, form, nodes):
    clean = read(tmp_path, nodes=nodes)
    graph = read(tmp_path, FORMS[form](EDGES), nodes and FORMS[form](nodes))
    assert (graph.fingerprint, graph.ids.tolist()) == (clean.fingerprint, clean.ids.tolist())


def test_the_header_is_the_row_with_most_known_names(tmp_path):
    graph = read(tmp_path, nodes="Friends, their label, label, and, so, on\n" + NODES)
    assert graph.notes[0].endswith("nodes.csv: rows above row 2 were taken as a title.")
    assert graph.fingerprint == read(tmp_path).fingerprint


def test_gzip_and_a_missing_header(tmp_path):
    clean = read(tmp_path).fingerprint
    assert read(tmp_path, suffix=".csv.gz").fingerprint == clean
    assert read(tmp_path, EDGES.partition("\n")[2]).fingerprint == clean


@pytest.mark.parametrize(
    "text",
    [
        "1 2\n2   3\n",
        "# Directed graph\n# FromNodeId\tToNodeId\n1\t2\n2\t3\n",
        "node_id\tnode_id\n1\t2\n2\t3\n",
        "left,right\n1,2\n2,3\n",
        "kind,to,from\nx,1,2\ny,2,3\n",
        ",source,target\n0,1,2\n1,2,3\n",
        "My graph export\n1 2\n2 3\n",
        "% sym unweighted\n% 2 3 3\n1 2\n2 3\n",
        "Exported, 2024\nuser,friend\n1,2\n2,3\n",
        "sep=;\nsource;target\n1;2\n2;3\n",
        "1 2 {}\n2 3 {}\n",
    ],
)
def test_usual_edge_lists(tmp_path, text):
    assert weights(read(tmp_path, text, None)) == {("1", "2"): 1, ("2", "3"): 1}


@pytest.mark.parametrize(
    ("text", "message", "setting", "expected"),
    [
        ("ann,bob\ncy,dan\n", "dataset.header", {"header": True}, {("cy", "dan"): 1}),
        ("ann,bob\n", "dataset.header", {"header": False}, {("ann", "bob"): 1}),
        ("a;b,c\n", "dataset.separator", {"separator": ";", "header": False}, {("a", "b,c"): 1}),
        ("1,2\n#3,4\n", "dataset.comments", {"comments": True}, {("1", "2"): 1}),
        ("1,2\n#3,4\n", "row 2", {"comments": False}, {("1", "2"): 1, ("#3", "4"): 1}),
        ("1;2;1.500\n", "dataset.decimal", {"decimal": ","}, {("1", "2"): 1500}),
        ("1;2;1.500\n", "row 1", {"decimal": "."}, {("1", "2"): 1.5}),
        ("x,y,z\n1,2,3\n", "dataset.source", {"source": "x", "target": 3}, {("1", "3"): 1}),
    ],
)
def test_an_ambiguous_file_names_the_setting_that_decides(
    tmp_path, text, message, setting, expected
):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text, None)
    assert weights(read(tmp_path, text, None, **setting)) == expected


@pytest.mark.parametrize("separator", " \t,")
def test_a_header_that_omits_the_row_names_as_r_writes_it(tmp_path, separator):
    def as_r(text, corner=()):
        header, *rows = csv.reader(io.StringIO(text))
        writer = csv.writer(out := io.StringIO(), delimiter=separator, quoting=csv.QUOTE_ALL)
        writer.writerows([[*corner, *header], *([n, *row] for n, row in enumerate(rows, 1))])
        return out.getvalue()

    # The first would otherwise be read as edges from the row numbers, with the targets as weights.
    for files in [(as_r("a,b\n5,6\n6,7\n"), None), (as_r(EDGES), NODES), (EDGES, as_r(NODES))]:
        with pytest.raises(InputError, match=r"row 1: .* one cell short .*col\.names=NA"):
            read(tmp_path, *files)
    graph = read(tmp_path, as_r(EDGES, [""]), as_r(NODES, [""]))
    assert graph.fingerprint == read(tmp_path).fingerprint


def test_numbers_as_spreadsheets_show_them(tmp_path):
    shown = ['"1,200.50"', "$3", "−4", "5e1", "+6", " 7 ", "1 000", "0"]
    plain = [1200.5, 3, -4, 50, 6, 7, 1000, 0]
    first, second = (read(tmp_path, nodes=only_column("x", cells)) for cells in (shown, plain))
    assert in_file_order(first).tolist() == in_file_order(second).tolist()


def test_categories_that_look_alike_are_one(tmp_path):
    nodes = only_column("city", ["São Paulo", "Sa\u0303o Paulo", "São\xa0Paulo", "Oslo"] * 2)
    assert (
        in_file_order(read(tmp_path, nodes=nodes)).tolist() == [[0, 1], [0, 1], [0, 1], [1, 0]] * 2
    )


def test_a_cell_may_run_over_lines_and_rows_keep_their_numbers(tmp_path):
    nodes = only_column("grade", ["1", "1", "01", "b", '"a\n# b\n\nc"', "b", "b", "b"])
    assert read(tmp_path, nodes=nodes).num_features == 4
    with pytest.raises(InputError, match="row 11: node 'dan'"):
        read(tmp_path, EDGES + "# a comment\n\ndan,cy,1\n")


def test_many_ids_are_never_cut_or_confused(tmp_path):
    pairs = np.random.default_rng(0).integers(1000, size=(5000, 2)).astype(str).astype(object)
    pairs[4900:] = "é" * 200 + pairs[4900:]
    graph = read(tmp_path, "from,to\n" + "\n".join(map(",".join, pairs)), None)
    assert weights(graph).keys() == {tuple(sorted(pair)) for pair in pairs if pair[0] != pair[1]}


NAMES = st.text("aN07 ,;\t\"'#é.", min_size=1, max_size=5).filter(
    # 7 and 7.0 are one id, as a spreadsheet may write either.
    lambda name: name == name.strip() and name[0] != "#" and not re.fullmatch(r"\d*\.0*", name)
)


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(st.lists(NAMES, min_size=2, max_size=6, unique=True), st.sampled_from(",;\t"))
def test_any_text_is_an_id(tmp_path_factory, names, separator):
    pairs = [tuple(sorted([names[0], other])) for other in names[1:]]
    csv.writer(text := io.StringIO(), delimiter=separator).writerows([("from", "to"), *pairs])
    graph = read(tmp_path_factory.mktemp("ids"), text.getvalue(), None)
    assert weights(graph) == dict.fromkeys(pairs, 1)


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_text_after_a_closing_quote_is_kept(tmp_path, end):
    graph = read(tmp_path, f'source,target{end}"a" b,c\nc,"d,e"\n', None)
    assert graph.ids.tolist() == ["a b", "c", "d,e"]


def test_a_first_row_0_1_is_an_edge_where_the_rest_shows_it(tmp_path):
    nodes = "id,label\n" + "".join(f"{n},{'ab'[n % 2]}\n" for n in range(12))
    path = "".join(f"{n},{n + 1}\n" for n in range(11))
    assert read(tmp_path, path, nodes).num_edges == 11
    assert read(tmp_path, "0,1\n" + path, None).num_edges == 11
    for edges, more in [(path + "0,5\n", {}), ("0,1\n" + path, {"repeated": "count"})]:
        with pytest.raises(InputError, match="header that pandas writes"):
            read(tmp_path, edges, nodes, **more)


def test_a_spreadsheets_day_numbers_are_dates_where_dates_are_wanted(tmp_path):
    dates = only_column("opened", [f"2024-01-0{day}" for day in range(1, 9)])
    serials = only_column("opened", range(45292, 45300))
    given = read(tmp_path, nodes=serials, types={"opened": "date"})
    assert given.preprocessing == read(tmp_path, nodes=dates).preprocessing


def test_a_long_list_is_joined_to_the_same_graph(tmp_path, monkeypatch):
    edges = EDGES.replace("bob,cy,1", " bob,dan,1\n7.0,dan,2")
    short = read(tmp_path, edges, unknown_nodes="keep")
    monkeypatch.setattr(edge_list, "_WORTH_A_JOIN", 0)
    long = read(tmp_path, edges + "\n", unknown_nodes="keep")
    assert (long.fingerprint, long.num_nodes) == (short.fingerprint, 9)
    with pytest.raises(InputError, match="row 8: node 'dan' is not in"):
        read(tmp_path, edges)


@pytest.mark.parametrize("mark", ["-3.4028235e38", "1.7976931348623157E+308"])
def test_the_largest_float_marks_a_gap(tmp_path, mark):
    marked, empty = (read(tmp_path, nodes=NODES.replace("700", cell)) for cell in (mark, ""))
    assert marked.fingerprint == empty.fingerprint


def test_parts_that_are_slices_of_a_frame(tmp_path):
    whole, edges = read(tmp_path), pd.read_csv(tmp_path / "edges.csv", na_filter=False)
    (parts := tmp_path / "it's [a=b]*").mkdir()
    edges[:3].to_parquet(parts / "0.parquet")
    edges[3:].to_parquet(parts / "1.parquet")
    assert load_csv(parts, tmp_path / "nodes.csv").fingerprint == whole.fingerprint


def test_full_width_numbers(tmp_path):
    assert read(tmp_path, EDGES.replace("0.5", "０．５")).fingerprint == read(tmp_path).fingerprint
