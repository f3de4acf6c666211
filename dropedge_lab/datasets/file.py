"""`dataset=file`: a whole graph in one GraphML, GML, GEXF or Matrix Market file."""

import gzip
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np

from dropedge_lab.datasets.assembly.limits import check_limit
from dropedge_lab.datasets.assembly.names import Names, as_number
from dropedge_lab.datasets.assembly.source import Preprocessing, Source, assemble
from dropedge_lab.datasets.splits import DEFAULT_FRACTIONS
from dropedge_lab.datasets.tabular.dialect import Dialect
from dropedge_lab.datasets.tabular.edge_rows import EdgeRows, checked_weights, edge_columns
from dropedge_lab.datasets.tabular.formats import (
    GRAPH_FILES,
    MATRIX_MARKET,
    existing_file,
    refusal,
    suffix_of,
)
from dropedge_lab.datasets.tabular.header import as_name
from dropedge_lab.datasets.tabular.joining import join
from dropedge_lab.datasets.tabular.latest import remembered
from dropedge_lab.datasets.tabular.matrix_market import read_matrix_market
from dropedge_lab.datasets.tabular.networkx_graph import (
    WEIGHT,
    attribute_names,
    edge_arrays,
    edge_attributes,
    node_attributes,
)
from dropedge_lab.datasets.tabular.node_table import NodeTable
from dropedge_lab.datasets.tabular.settings import (
    EdgeColumns,
    NodeColumns,
    is_first_version,
    is_off,
)
from dropedge_lab.errors import InputError
from dropedge_lab.graph import Graph

# NetworkX holds the whole document, and then the graph, as Python objects.
MAX_BYTES = 100_000_000
# Gephi writes a node's colour, place and size to GraphML as plain attributes.
_COLOUR, _PLACE = ("r", "g", "b"), ("x", "y", "z", "size")


def load_file(
    path: str | Path,
    *,
    label: str | None = None,
    columns: Names = None,
    types: Mapping[str, str] | None = None,
    categorical: Names = None,
    split_column: str | None = None,
    weight: str | bool | None = None,
    repeated: str = "max",
    unlabelled: Names = None,
    missing: str = "fill",
    task: str | None = None,
    directed: bool = False,
    time: str | None = None,
    split: str | None = None,
    split_seed: int = 0,
    fractions: Sequence[float] = DEFAULT_FRACTIONS,
    name: str | None = None,
    preprocessing: Preprocessing | None = None,
) -> Graph:
    """Read a `Graph` from one file. The nodes' attributes are read as `load_csv` reads columns."""
    file = existing_file("dataset.path", path)
    names = (
        NodeColumns(
            "id",
            as_name(label),
            as_name(split_column),
            columns,
            categorical,
            unlabelled,
        )
        .for_split(split, time, fractions)
        .checked(types, missing, preprocessing)
    )
    weights = EdgeColumns(weight=as_name(weight))
    settings = names, weights, Dialect(None, ".", None, is_first_version(preprocessing)), repeated
    source = remembered([file], settings, lambda: _read(file, *settings))
    return assemble(
        source,
        str(name or Path(file.name.removesuffix(".gz")).stem),
        task=task,
        directed=directed,
        split=split,
        split_seed=split_seed,
        fractions=fractions,
        unlabelled=unlabelled,
        preprocessing=preprocessing,
    )


def _read(
    path: Path, names: NodeColumns, columns: EdgeColumns, dialect: Dialect, repeated: str
) -> Source:
    notes, file = list[str](), str(path)
    if suffix_of(path) in MATRIX_MARKET:
        if names.label:
            raise InputError(f"{path} has no labels; use dataset=csv, with it as dataset.edges.")
        return join(read_matrix_market(path, columns, None, notes), None, notes, repeated=repeated)
    graph = _parse(path)
    check_limit(path, "nodes", len(graph))
    check_limit(path, "edges", graph.number_of_edges())
    records, id_role = _records(graph, suffix_of(path), names.label)
    weight = None if is_off(columns.weight) else columns.weight or WEIGHT
    for *_, record in graph.edges(data=True):
        record.update(graph.graph.get("edge_default", {}) | record)
    ends, values = edge_arrays(file, graph, weight)
    ids = np.array([str(record["id"]).strip() for record in records.values()], object)
    weights = None
    if values is not None:
        texts = np.array([*map(str, values)], object)
        weights = checked_weights(
            np.array([*map(as_number, texts)]),
            lambda at, text: InputError(f"{path}, edge {ids[ends[at]].tolist()}: {text}"),
            texts,
        )
    roles = {"source": "source", "target": "target", "weight": None if values is None else weight}
    sheet = edge_attributes(file, graph, dialect)
    kept, left_out = edge_columns(sheet, sheet.header.matching(weight or ""), names.types)
    edges = EdgeRows(file, ids, ends, weights, roles, header=sheet.header, columns=kept)
    edges = replace(edges, left_out=left_out, has_direction=graph.is_directed())
    keys = attribute_names(records.values())
    has_table = len(keys) > 1 or names.label or names.trained is not None
    if {*_COLOUR, *_PLACE[:2]} <= {*keys}:
        names = replace(names, drawing=_COLOUR + _PLACE)
    nodes = NodeTable(node_attributes(file, records, keys, dialect), names) if has_table else None
    source = join(edges, nodes, notes, repeated=repeated)
    return replace(source, roles={**source.roles, "id": id_role})


def _parse(path: Path) -> nx.Graph:
    suffix = suffix_of(path)
    if suffix not in GRAPH_FILES:
        raise InputError(
            refusal(path).replace(", and not a table", "")
            or f"dataset=file reads {', '.join([*GRAPH_FILES, MATRIX_MARKET[0]])} files; got "
            f"{path}. For a table of edges, use dataset=csv dataset.edges=FILE."
        )
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise ValueError(
                f"it is over the limit of {MAX_BYTES:,} bytes; save its edges and nodes as Parquet "
                "or CSV tables, for dataset=csv"
            )
        if suffix == ".gml":
            # NetworkX refuses a repeated edge unless the file declares them, which igraph does not.
            text = re.sub(
                r"(?m)^[ \t]*graph\s*\[",
                r"\g<0> multigraph 1 ",
                content.decode("utf-8-sig"),
                count=1,
            )
            graph = nx.parse_gml(text, label=None)
        else:
            graph = (nx.read_gexf if suffix == ".gexf" else nx.read_graphml)(io.BytesIO(content))
    except Exception as error:  # On a damaged file, NetworkX fails with whatever it trips over.
        raise InputError(f"Cannot read {path} as {GRAPH_FILES[suffix]}: {error}.") from error
    if not graph:
        raise InputError(f"{path} has no nodes.")
    return graph


def _records(graph: nx.Graph, suffix: str, label: str | None) -> tuple[dict[Any, Any], str]:
    """Each node's id and attributes, and which attribute the id is."""
    defaults, records = graph.graph.get("node_default", {}), {}
    for node, given in graph.nodes(data=True):
        # Nested attributes say how to draw the node.
        flat = {k: v for k, v in (defaults | given).items() if not isinstance(v, Mapping)}
        records[node] = {"id": node} | flat | {"id": node}
    # In these formats `label` is the name shown on a node. NetworkX keeps GML's ids in it.
    shown = [str(record["label"]) for record in records.values() if "label" in record]
    if label == "label" or len({*shown}) < len(records):
        return records, "id"
    for record in records.values():
        name = record.pop("label")
        record["id"] = name if suffix == ".gml" else record["id"]
    return records, "label" if suffix == ".gml" else "id"
