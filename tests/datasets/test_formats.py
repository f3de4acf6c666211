"""Parquet, Matrix Market and the graph formats give the graph that CSV does."""

import gzip

import networkx as nx
import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp

from dropedge_lab import InputError, load_csv
from dropedge_lab.datasets import file
from dropedge_lab.datasets.assembly.limits import LIMITS
from dropedge_lab.datasets.file import load_file
from tests.datasets.files import read, write
from tests.datasets.test_roles import NUMBERS, PAIRS, SETS, SHUFFLE, TABLE, VECTORS, text

EDGES = PAIRS.assign(weight=1 + PAIRS.index / 4)
NODES = TABLE.assign(city=["Oslo", "Zürich"] * 15, paid=NUMBERS % 4 == 0, part=SETS)
WRITERS = {"graphml": nx.write_graphml, "gml": nx.write_gml, "gexf": nx.write_gexf}


@pytest.fixture
def as_csv(tmp_path):
    return lambda nodes=NODES, **settings: read(tmp_path, text(EDGES), text(nodes), **settings)


@pytest.fixture
def as_parquet(tmp_path):
    def load(edges=EDGES, nodes=NODES, **settings):
        edges.to_parquet(tmp_path / "edges.parquet", row_group_size=25)
        nodes.to_parquet(tmp_path / "nodes.PARQUET")
        return load_csv(tmp_path / "edges.parquet", tmp_path / "nodes.PARQUET", **settings)

    return load


@pytest.mark.parametrize(
    ("edges", "nodes"),
    [
        (EDGES, NODES),
        (EDGES.iloc[::-1].sample(frac=1, random_state=0), NODES.iloc[SHUFFLE]),
        (EDGES.astype({"source": float, "target": "int16"}), NODES.set_index("id")),
        (EDGES.astype({"source": str, "target": str}), NODES.iloc[SHUFFLE].set_index("id")),
        (EDGES.astype("category"), NODES.astype({"label": "category"}).convert_dtypes()),
    ],
)
def test_parquet(as_csv, as_parquet, edges, nodes):
    graph, expected = as_parquet(edges, nodes), as_csv()
    assert (graph.fingerprint, graph.roles) == (expected.fingerprint, expected.roles)


def test_parquet_with_lists_and_nulls(as_csv, as_parquet):
    nodes = NODES.assign(label=[0, 1, None] * 10, v=[*VECTORS.tolist()[:-1], None])
    nodes.loc[4, ["x", "city"]] = None
    with pytest.raises(InputError, match=r"PARQUET, row 5: column 'x' has a gap"):
        as_parquet(nodes=nodes, missing="refuse")
    graph = as_parquet(nodes=nodes, missing="fill")
    assert graph.fingerprint == as_csv(nodes, missing="fill").fingerprint
    assert graph.class_names == ("0", "1")


@pytest.mark.parametrize(
    ("edges", "message"),
    [
        (EDGES.replace({"target": {4: np.nan}}), "row 2: an end of the edge is empty"),
        (EDGES.replace({"target": {4: 99}}), "row 2: node '99' is not in"),
        (EDGES.replace({"weight": {1.25: -1}}), "row 2: the weight '-1' is negative"),
        (EDGES.assign(weight="heavy"), "row 1: in column 'weight', 'heavy' is not"),
    ],
)
def test_mistakes_in_parquet(as_parquet, edges, message):
    with pytest.raises(InputError, match=message):
        as_parquet(edges)


@pytest.mark.parametrize("rename", [int, lambda n: n + 1, "n{:02}".format])
@pytest.mark.parametrize("symmetry", ["general", "symmetric"])
def test_matrix_market_fits_the_ids_of_the_node_table(tmp_path, as_csv, rename, symmetry):
    matrix = sp.coo_array((EDGES.weight, (EDGES.source, EDGES.target)))
    scipy.io.mmwrite(path := tmp_path / "g.mtx", matrix + matrix.T, symmetry=symmetry)
    nodes = NODES.assign(id=NODES.id.map(rename))
    nodes = nodes if isinstance(nodes.id[0], str) else nodes.iloc[SHUFFLE]
    graph = load_csv(path, write(tmp_path / "table.csv", text(nodes)))
    expected = as_csv()
    assert (graph.adjacency != expected.adjacency).nnz == 0
    assert graph.labels.tolist() == expected.labels.tolist()
    assert load_file(path).cleaning.reversed == (60 if symmetry == "general" else 0)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("2 3 1\n1 2 1\n", "2×3 matrix"),
        ("2 2 1\n1 2 -1\n", r"entry \[1, 2\]: .*negative"),
        ("2 2 3\n1 2 1\n", "Cannot read .* as Matrix Market"),
        ("2 2 900000000\n", "more edges than the limit"),
        ("900000000 900000000 0\n", "more nodes than the limit"),
    ],
)
def test_mistakes_in_matrix_market(tmp_path, body, message):
    path = write(tmp_path / "g.mtx.gz", "%%MatrixMarket matrix coordinate real general\n" + body)
    with pytest.raises(InputError, match=message):
        load_csv(path)


def drawn():
    graph = nx.DiGraph()
    graph.add_nodes_from(
        NODES.iloc[SHUFFLE]
        .rename(columns={"label": "topic"})
        .set_index("id")
        .to_dict("index")
        .items()
    )
    graph.add_weighted_edges_from(EDGES.itertuples(index=False))
    return graph


@pytest.mark.parametrize("suffix", [*WRITERS, "graphml.gz"])
def test_a_graph_file(tmp_path, as_csv, suffix):
    WRITERS[suffix.removesuffix(".gz")](drawn(), path := str(tmp_path / f"papers.{suffix}"))
    with pytest.raises(InputError, match=r"'topic'.*dataset\.label"):
        load_file(path)
    graph = load_file(path, label="topic")
    assert (graph.name, graph.fingerprint) == ("papers", as_csv().fingerprint)
    assert load_file(path, label="topic", weight=False).adjacency.max() == 1
    with pytest.raises(InputError, match="no edge has the attribute 'wieght'"):
        load_file(path, label="topic", weight="wieght")
    with pytest.raises(InputError, match=r"dataset=file dataset\.path"):
        load_csv(path)


@pytest.mark.parametrize("suffix", [*WRITERS, "parquet", "mtx", "xlsx"])
def test_a_damaged_file_is_refused(tmp_path, suffix):
    path = write(tmp_path / f"g.{suffix}", "PK <graph [ node")
    with pytest.raises(InputError, match="Cannot read"):
        (load_file if suffix in WRITERS else load_csv)(path)


def test_limits_come_before_parsing(tmp_path, monkeypatch, as_parquet):
    monkeypatch.setattr(file, "MAX_BYTES", 1000)
    (path := tmp_path / "g.gml.gz").write_bytes(gzip.compress(b"?" * 1001))
    with pytest.raises(InputError, match="limit of 1,000 bytes"):
        load_file(path)
    for what in ("edges", "nodes"):
        monkeypatch.setitem(LIMITS, what, 29)
        with pytest.raises(InputError, match=f"more {what} than the limit"):
            as_parquet(EDGES.assign(weight=-1))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("g.pkl.gz", b"\x80\4\0", "pickle"),
        ("g.net", "*Vertices 2\n1 a\n2 b\n", "Pajek"),
        ("g.adjlist", "0 1 2\n1 2\n", "adjacency list"),
        ("g.jsonl", '{"source": 1, "target": 2}\n' * 3, "JSON"),
    ],
)
def test_another_format_is_refused_by_its_name(tmp_path, name, content, message):
    path, edges = write(tmp_path / name, content), write(tmp_path / "edges.csv", "1,2\n")
    for load, files in ((load_csv, [path]), (load_csv, [edges, path]), (load_file, [path])):
        with pytest.raises(InputError, match=message):
            load(*files)


def test_a_table_under_another_formats_suffix_is_still_read(tmp_path, as_csv):
    graph = read(tmp_path, text(EDGES, sep="\t"), text(NODES, sep="\t"), suffix=".xls")
    assert graph.fingerprint == as_csv().fingerprint


def test_parquet_with_text_as_bytes_and_an_empty_end(as_csv, as_parquet):
    edges = EDGES.astype({"target": float})
    edges.loc[len(edges)] = 3, np.nan, 1
    nodes = NODES.assign(label=NODES.label.str.encode("utf-8"))
    graph, expected = as_parquet(edges, nodes, unknown_nodes="drop"), as_csv()
    assert (graph.fingerprint, graph.class_names) == (expected.fingerprint, expected.class_names)


def test_a_matrix_with_more_rows_than_a_table_that_counts_from_0(tmp_path):
    scipy.io.mmwrite(tmp_path / "g.mtx", sp.coo_array(([1, 1], ([0, 3], [3, 30])), (31, 31)))
    nodes = write(tmp_path / "nodes.csv", text(TABLE))
    graph = load_csv(tmp_path / "g.mtx", nodes, unknown_nodes="drop")
    assert graph.adjacency.nonzero()[0].tolist() == [0, 3]


def test_gml_may_repeat_an_edge(tmp_path):
    body = "node [ id 0 ] node [ id 1 ] edge [ source 0 target 1 ] edge [ source 1 target 0 ]"
    graph = load_file(write(tmp_path / "g.gml", f'Creator "igraph"\ngraph\n[\n{body}\n]\n'))
    assert graph.adjacency.nnz == 2
