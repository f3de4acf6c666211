"""Each column is read as its type."""

import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from dropedge_lab import InputError
from dropedge_lab.datasets.file import load_file
from dropedge_lab.datasets.tabular.column_types import infer_type
from dropedge_lab.datasets.tabular.column_values import read_feature
from dropedge_lab.datasets.tabular.dialect import Dialect
from dropedge_lab.datasets.tabular.files import open_table
from dropedge_lab.datasets.tabular.framing import node_sheet
from dropedge_lab.lab.config.composer import Composer
from tests.datasets.files import dense, write
from tests.datasets.test_roles import NUMBERS, PAIRS, TABLE, text
from tests.datasets.test_roles import load as load

DAY = 86400
NAN = np.nan


@pytest.fixture
def column(tmp_path):
    def read(cells, separator=","):
        frame = pd.DataFrame({"id": range(len(cells)), "v": cells})
        path = write(tmp_path / "nodes.csv", text(frame, sep=separator))
        cells = node_sheet(open_table(path, Dialect(), "nodes"), True, ["id"], []).columns[1]
        kind = infer_type("v", cells)
        return kind if kind == "id" else read_feature("v", cells, kind)

    return read


@pytest.mark.parametrize(
    ("cells", "separator", "expected"),
    [
        (["₹520.00", "₹1,23,056.50", ""], ",", [520, 123056.5, NAN]),
        (["CHF 10", "CHF 1'200", "-CHF 3"], ",", [10, 1200, -3]),
        (["10,5 zł", "1 200,25 zł", "N/A"], ";", [10.5, 1200.25, NAN]),
        (["R$ 1.200,50", "R$ 3,00", "R$ -"], ";", [1200.5, 3, 0]),
        (["($520.00)", "$3,056.00", "$(2.50)", "$7-"], ",", [-520, 3056, -2.5, -7]),
        (["169,25", "1\u202f993,45", "12 000"], ";", [169.25, 1993.45, 12000]),
        (["40%", "7 %", "0.4", "#DIV/0!"], ",", [0.4, 0.07, 0.4, NAN]),
        (["12 kg", "7.5 kg", "-999"], ",", [12, 7.5, -999]),
        (["yes", "No", "NA"], ",", [1, 0, NAN]),
    ],
)
def test_numbers(column, cells, separator, expected):
    feature = column(cells, separator)
    assert feature.kind == "number"
    np.testing.assert_array_equal(feature.values[:, 0], expected)


@pytest.mark.parametrize(
    "form",
    ["%Y-%m-%d", "%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%y", "%B %d, %Y"],
)
def test_dates(column, form):
    days = np.array([19700, 19715, 19790])
    feature = column([*pd.to_datetime(days, unit="D").strftime(form), "", "NULL"])
    assert feature.kind == "date"
    np.testing.assert_array_equal(feature.values[:, 0], [*(days * DAY), NAN, NAN])


@pytest.mark.parametrize(
    "cells",
    [["a", "b|a", ""], ["a", "a; b", "NA"], ["a", "b, a", ""], ["['a']", "['a', 'b']", "[]"]],
)
def test_tags(column, cells):
    feature = column(cells)
    assert (feature.kind, feature.categories) == ("tags", ["a", "b"])
    assert feature.values.toarray().tolist() == [[1, 0], [1, 1], [0, 0]]


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["02139", "10001", "02139"], "category"),
        (["NA", "US", "NA"], "category"),
        (["1.2.10", "1.2.11", "1.2.10"], "category"),
        (["May", "June", "May"], "category"),
        (["SKU 10", "SKU 20", "SKU 10"], "category"),
        (["Red, dark", "Blue", "Blue"], "category"),
        (["[1, NA]", "[3, 4]", ""], "vector"),
        (["Sells used cars, mostly red", "Buys old books, mostly red", "Paints in oils"], "text"),
        (["a@x.org", "b@x.org", "c@x.org"], "id"),
    ],
)
def test_other_types(column, cells, kind):
    found = column(cells)
    assert getattr(found, "kind", found) == kind


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["$3", "€4", "$5"], "row 3: .*different units"),
        (["01/02/2024", "03/04/2024"], "the day or the month first"),
        (["2024-01-05", "2024-03-01", "soon"], "row 4: .*'soon' is not a date.*types.v=category"),
        (["1,5", "2,7"], "types.v=number or dataset.types.v=vector"),
    ],
)
def test_what_is_ambiguous_is_refused(column, cells, message):
    with pytest.raises(InputError, match=message):
        column(cells)


@pytest.mark.parametrize("title", ["zip", "Post code", "a.b", "cost [$]", 'it\'s "x"', "2020"])
def test_a_type_is_set_on_the_command_line_whatever_the_name(load, title):
    composer, nodes = Composer.create(), TABLE.assign(**{title: 10 + NUMBERS % 4})
    for kind, width in (("category", 5), ("ignore", 1)):
        arguments = ["dataset=csv", "dataset.edges=e", f"dataset.types.{title}={kind}"]
        types = composer.config(composer.parse(arguments)).dataset["types"]
        assert load(nodes=nodes, types=types).num_features == width


def test_a_mistake_in_the_types_is_refused(load):
    with pytest.raises(InputError, match=r"no column 'y' for dataset\.types; .*'x'.*'source'"):
        load(types={"y": "number"})
    with pytest.raises(InputError, match=r"dataset\.types\.x"):
        load(types={"x": "float"})


def test_edges_keep_their_numbers_and_dates(load):
    edges = PAIRS.assign(
        txn_id=PAIRS.index + 70, at="1970-01-02", amount="$2.50", kind="wire", unix=1.7e12, code=7
    )
    table = load(edges, types={"unix": "date", "code": "ignore"}).edge_table
    assert {name: values[0] for name, values in table.columns.items()} == {
        **{"at": DAY, "amount": 2.5, "unix": 1.7e9}
    }
    assert table.dates == {"at", "unix"}


def test_a_trained_column_keeps_its_type(load):
    shown = TABLE.assign(x=[f"{n * 3}%" for n in NUMBERS], zip=["02139", "10001"] * 15)
    graph = load(nodes=shown)
    again = shown.assign(x=[f"0.{n * 3:02}" for n in NUMBERS])[1::2]
    new = load("1,3\n", again, preprocessing=graph.preprocessing)
    np.testing.assert_array_equal(dense(new.features), dense(graph.features)[1::2])
    with pytest.raises(InputError, match=r"column 'x', 'high' .* trained with a number"):
        load(nodes=shown.assign(x="high"), preprocessing=graph.preprocessing)


def test_a_stored_run_of_the_first_version_reads_its_files_as_it_did(load):
    encoding = {"name": "x", "kind": "number", "width": 1}
    saved = {"version": 1, "classes": ["art", "law", "math"], "features": [encoding]}
    nodes = text(TABLE.assign(x=[f"{n}%" for n in NUMBERS])) + "Total,435%,\n"
    edges = text(PAIRS.assign(time=9 + PAIRS.index), header=False)
    graph = load(edges, nodes, preprocessing=json.loads(json.dumps(saved)))
    assert sorted(dense(graph.features)[:, 0]) == [*NUMBERS, 435]
    assert graph.adjacency.max() == 68


def test_how_gephi_draws_a_node_is_no_feature(tmp_path):

    ring = nx.cycle_graph(12)
    for node, record in ring.nodes(data=True):
        record.update(dict.fromkeys(["r", "g", "b", "x", "y", "size", "views"], node * 5 % 7))
        record["topic"] = "ab"[node % 2]
    nx.write_graphml(ring, path := tmp_path / "ring.graphml")
    assert load_file(path, label="topic").num_features == 1
    assert load_file(path, label="topic", types={"x": "number"}).num_features == 2
