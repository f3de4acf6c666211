"""`dataset=csv`: a user's edge list, node table and feature file."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from dropedge_lab.datasets.assembly.features import Feature
from dropedge_lab.datasets.assembly.names import Names
from dropedge_lab.datasets.assembly.source import Preprocessing, Source, assemble
from dropedge_lab.datasets.splits import DEFAULT_FRACTIONS
from dropedge_lab.datasets.tabular.dialect import Dialect
from dropedge_lab.datasets.tabular.edge_list import read_edges
from dropedge_lab.datasets.tabular.feature_file import SUFFIXES, read_features
from dropedge_lab.datasets.tabular.feature_table import with_feature_table
from dropedge_lab.datasets.tabular.files import open_table
from dropedge_lab.datasets.tabular.formats import MATRIX_MARKET, existing_file, suffix_of
from dropedge_lab.datasets.tabular.framing import node_sheet
from dropedge_lab.datasets.tabular.header import as_name
from dropedge_lab.datasets.tabular.joining import join
from dropedge_lab.datasets.tabular.latest import remembered
from dropedge_lab.datasets.tabular.matrix_market import read_matrix_market
from dropedge_lab.datasets.tabular.node_table import NodeTable
from dropedge_lab.datasets.tabular.roles.ids import ID_NAMES
from dropedge_lab.datasets.tabular.roles.label import LABEL_NAMES
from dropedge_lab.datasets.tabular.settings import (
    EdgeColumns,
    NodeColumns,
    check_types_name_columns,
    is_first_version,
)
from dropedge_lab.datasets.tabular.sheet import Sheet
from dropedge_lab.errors import InputError, check_choice, check_flag
from dropedge_lab.graph import REPEATED, Graph


def load_csv(
    edges: str | Path,
    nodes: str | Path | None = None,
    *,
    features: str | Path | None = None,
    id: str | int | None = None,
    label: str | int | None = None,
    columns: Names = None,
    types: Mapping[str, str] | None = None,
    categorical: Names = None,
    split_column: str | None = None,
    source: str | int | None = None,
    target: str | int | None = None,
    weight: str | int | None = None,
    repeated: str = "max",
    bipartite: bool | None = None,
    separator: str | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    comments: bool | None = None,
    feature_rows: str | None = None,
    nodes_header: bool = True,
    unlabelled: Names = None,
    missing: str = "fill",
    unknown_nodes: str = "refuse",
    task: str | None = None,
    directed: bool = False,
    time: str | None = None,
    split: str | None = None,
    split_seed: int = 0,
    fractions: Sequence[float] = DEFAULT_FRACTIONS,
    name: str | None = None,
    preprocessing: Preprocessing | None = None,
) -> Graph:
    r"""Read a `Graph` from an edge list and a node table, with its nodes sorted by id.

    Each column is encoded by its type. The graph's `notes` say what was assumed. A setting left
    at None is inferred from the files; docs/data.md has the rules.

    edges:          the edge list: a source, a target and perhaps a weight in each row. It is
                    text, Parquet, Excel, a folder of parts, or Matrix Market.
    nodes:          the node table. Without it there are no labels or features.
    features:       more features: a table with the same ids, a .npy, a sparse .npz, or a JSON map
                    from id to feature indices.
    id, label:      the table's columns of ids and labels. A node with no label is one to predict.
                    An id of `row` or `row1` is the row's number, from 0 or 1.
    columns:        its feature columns. Default: all the others.
    types:          a type for any column of nodes or edges: `number`, `category`, `date`, `tags`,
                    `vector`, `text`, `id` or `ignore`.
    categorical:    columns whose type is `category`.
    split_column:   a column of `train`, `val`, `test` or nothing.
    source, target: the edge list's columns of ends, by name or by number from 1.
    weight:         its column of weights, likewise; False ignores the weights.
    repeated:       how repeated edges merge: `max` or `sum` of their weights, or their `count`.
    bipartite:      whether sources and targets are two kinds of node, each with its own ids.
    separator:      `comma`, `tab`, `semicolon`, `pipe`, `space` or one character.
    header:         whether the edge list's first row is a header.
    decimal:        the decimal mark, `.` or `,`.
    comments:       whether a line that begins with # is a comment.
    feature_rows:   whether a matrix in `features` is in the order of the `table`, or of each `id`.
    nodes_header:   False if the node table has no header. Its columns are then numbered from 1.
    unlabelled:     the labels, such as `unknown`, that mark a node to predict.
    missing:        `fill` and flag the gaps in features, or `refuse` them.
    unknown_nodes:  `refuse` edges to nodes that the table lacks, `drop` them, or `keep` them.
    time:           the column of times, numbers or dates, which is then no feature.
    split:          `given`, `random` or `time`. Default: by `time`, or else the table's own if any.
    task, directed, split_seed, fractions, name, preprocessing: see `from_scipy`.

    >>> import tempfile
    >>> from pathlib import Path
    >>> import dropedge_lab as lab
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     edges, nodes = Path(folder, "edges.csv"), Path(folder, "nodes.csv")
    ...     _ = edges.write_text("source,target\na,b\nb,c\nc,d\n")
    ...     _ = nodes.write_text("id,age,topic\na,31,art\nb,45,art\nc,27,art\nd,52,law\ne,38,law\n")
    ...     lab.load_csv(edges, nodes, label="topic", fractions=(0.4, 0.3, 0.3), name="people")
    Graph('people', nodes=5, edges=3, features=1, classes=2, split='random')
    """
    if nodes is None and (features or (not preprocessing and (label or columns or split_column))):
        raise InputError("Labels, features and splits need a node table; add dataset.nodes=FILE.")
    if feature_rows is not None and features is None:
        raise InputError("dataset.feature_rows is about a file of features; add dataset.features.")
    node_columns = (
        NodeColumns(
            as_name(id), as_name(label), as_name(split_column), columns, categorical, unlabelled
        )
        .for_split(split, time, fractions)
        .checked(types, missing, preprocessing)
    )
    edge_columns = EdgeColumns(
        as_name(source),
        as_name(target),
        as_name(weight),
        None if header is None else check_flag("dataset.header", header),
        None if bipartite is None else check_flag("dataset.bipartite", bipartite),
        node_columns.types,
        node_columns.saved if preprocessing else None,
        check_choice("dataset.repeated", repeated, REPEATED),
    )
    files = _Files(
        existing_file("dataset.edges", edges, or_folder=True),
        None if nodes is None else existing_file("dataset.nodes", nodes, or_folder=True),
        None if features is None else existing_file("dataset.features", features, or_folder=True),
        Dialect(separator, decimal, comments, is_first_version(preprocessing)),
        edge_columns,
        node_columns,
        feature_rows,
        check_flag("dataset.nodes_header", nodes_header),
        check_choice("dataset.unknown_nodes", unknown_nodes, ("refuse", "drop", "keep")),
    )
    paths = filter(None, (files.edges, files.nodes, files.features))
    return assemble(
        remembered(paths, files, files.read),
        str(name or _graph_name(files.edges)),
        task=task,
        directed=directed,
        split=split,
        split_seed=split_seed,
        fractions=fractions,
        unlabelled=unlabelled,
        preprocessing=preprocessing,
    )


@dataclass(frozen=True)
class _Files:
    edges: Path
    nodes: Path | None
    features: Path | None
    dialect: Dialect
    edge_columns: EdgeColumns
    node_columns: NodeColumns
    feature_rows: str | None
    nodes_header: bool
    unknown_nodes: str

    def read(self) -> Source:
        notes, names = list[str](), self.edge_columns
        nodes = self._node_table(self.nodes, notes) if self.nodes else None
        if suffix_of(self.edges) in MATRIX_MARKET:
            edges = read_matrix_market(self.edges, names, nodes.id if nodes else None, notes)
        else:
            edges = read_edges(self.edges, self.dialect, names, nodes.id if nodes else None, notes)
        pa.default_memory_pool().release_unused()  # Arrow would keep the room of the edges' text.
        if nodes is None and edges.header:
            check_types_name_columns(names.types, [edges.header])

        def more(sheet: Sheet, ids: np.ndarray) -> tuple[Sheet, list[Feature]]:
            path, order = self.features, self.feature_rows
            if not (nodes and path):
                return sheet, []
            if suffix_of(path) in SUFFIXES:
                return sheet, [read_features(path, nodes, ids, order)]
            return with_feature_table(sheet, ids, path, self.dialect, nodes, order, notes), []

        unknown, repeated = self.unknown_nodes, names.repeated
        return join(edges, nodes, notes, unknown=unknown, repeated=repeated, more=more)

    def _node_table(self, path: Path, notes: list[str]) -> NodeTable:
        names = self.node_columns
        given = [names.id, names.label, names.time, names.saved.get("id"), names.saved.get("label")]
        known = [*filter(None, given), *ID_NAMES, *LABEL_NAMES, *(names.trained or ())]
        sheet = open_table(path, self.dialect, "nodes")
        return NodeTable(node_sheet(sheet, self.nodes_header, known, notes), names)


def _graph_name(edges: Path) -> str:
    """`PTBR` for PTBR_edges.csv, and the folder's name for edges.csv and out1_graph_edges.txt."""
    stem = Path(edges.name.removesuffix(".gz")).stem
    name = re.sub(r"(?i)(^|[\W_]+)edges?([\W_]?list)?$|^edges[\W_]+", "", stem)
    if re.fullmatch(r"(?i)(out\d_)?(graph)?", name):
        return edges.resolve().parent.name or stem
    return name
