"""`dataset=csv`: a user's edge list, node table and feature file."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from dropedge_lab.datasets.assembly.features import CATEGORY
from dropedge_lab.datasets.assembly.names import Names, name_list
from dropedge_lab.datasets.assembly.notes import Notes
from dropedge_lab.datasets.assembly.source import Preprocessing, Source, assemble
from dropedge_lab.datasets.splits import DEFAULT_FRACTIONS
from dropedge_lab.datasets.tabular.edge_list import read_edges
from dropedge_lab.datasets.tabular.edge_rows import EdgeRows
from dropedge_lab.datasets.tabular.feature_file import read_features
from dropedge_lab.datasets.tabular.formats import MATRIX_MARKET, PARQUET, check_is_table, suffix_of
from dropedge_lab.datasets.tabular.header import as_name
from dropedge_lab.datasets.tabular.joining import join
from dropedge_lab.datasets.tabular.latest import remembered
from dropedge_lab.datasets.tabular.matrix_market import read_matrix_market
from dropedge_lab.datasets.tabular.node_table import NodeTable
from dropedge_lab.datasets.tabular.roles.ends import EdgeColumns
from dropedge_lab.datasets.tabular.roles.ids import ID_NAMES, IdChoice
from dropedge_lab.datasets.tabular.roles.nodes import LABEL_NAMES, NodeColumns
from dropedge_lab.datasets.tabular.sheet import Sheet, TextSheet
from dropedge_lab.datasets.tabular.text_file import Dialect, existing_file
from dropedge_lab.errors import InputError, check_choice, check_flag
from dropedge_lab.graph import Graph


def load_csv(
    edges: str | Path,
    nodes: str | Path | None = None,
    *,
    features: str | Path | None = None,
    id: str | int | None = None,
    label: str | int | None = None,
    columns: Names = None,
    categorical: Names = None,
    split_column: str | None = None,
    source: str | int | None = None,
    target: str | int | None = None,
    weight: str | int | None = None,
    separator: str | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    comments: bool | None = None,
    feature_rows: str | None = None,
    nodes_header: bool = True,
    unlabelled: Names = None,
    missing: str = "refuse",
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

    Numeric columns are scaled, and repeated text is one-hot encoded. The graph's `notes` say what
    was assumed. A setting left at None is inferred from the files; docs/data.md has the rules.

    edges:          the edge list: a source, a target and perhaps a weight in each row. It is
                    text, Parquet or Matrix Market.
    nodes:          the node table, in text or Parquet. Without it there are no labels or features.
    features:       more features: a .npy, a sparse .npz, or a JSON map from id to feature indices.
    id, label:      the table's columns of ids and labels. A node with no label is one to predict.
                    An id of `row` or `row1` is the row's number, from 0 or 1.
    columns:        its feature columns. Default: all the others.
    categorical:    columns to one-hot encode whatever they look like, such as postcodes.
    split_column:   a column of `train`, `val`, `test` or nothing.
    source, target: the edge list's columns of ends, by name or by number from 1.
    weight:         its column of weights, likewise; False ignores the weights.
    separator:      `comma`, `tab`, `semicolon`, `pipe`, `space` or one character.
    header:         whether the edge list's first row is a header.
    decimal:        the decimal mark, `.` or `,`.
    comments:       whether a line that begins with # is a comment.
    feature_rows:   whether a matrix in `features` is in the order of the `table`, or of each `id`.
    nodes_header:   False if the node table has no header. Its columns are then numbered from 1.
    unlabelled:     the labels, such as `unknown`, that mark a node to predict.
    missing:        `refuse` empty feature cells, or `fill` them from the training rows.
    unknown_nodes:  `refuse` edges to nodes that the table lacks, or `drop` them.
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
    header = None if header is None else check_flag("dataset.header", header)
    files = _Files(
        existing_file("dataset.edges", edges),
        None if nodes is None else existing_file("dataset.nodes", nodes),
        None if features is None else existing_file("dataset.features", features),
        Dialect(separator, decimal, comments),
        EdgeColumns(as_name(source), as_name(target), as_name(weight), header),
        NodeColumns(
            as_name(id),
            as_name(label),
            as_name(split_column),
            columns,
            categorical,
            unlabelled,
        )
        .for_split(split, time, fractions)
        .checked(missing, preprocessing),
        feature_rows,
        check_flag("dataset.nodes_header", nodes_header),
        check_choice("dataset.unknown_nodes", unknown_nodes, ("refuse", "drop")) == "drop",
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
    drops: bool

    def read(self) -> Source:
        notes, nodes = Notes(), None
        if self.nodes:
            nodes = NodeTable(self._sheet(self.nodes, notes), self.node_columns, notes)
        source = join(
            self._edges(nodes.id if nodes else None, notes), nodes, notes, drops=self.drops
        )
        if nodes and self.features:
            more = read_features(self.features, nodes, self.feature_rows)
            return replace(source, features=[*source.features, more])
        return source

    def _sheet(self, path: Path, notes: Notes) -> Sheet:
        if suffix_of(path) in PARQUET:
            from dropedge_lab.datasets.tabular.parquet import read_parquet_nodes

            return read_parquet_nodes(path)
        check_is_table(path, self.dialect, notes)
        names, trained = self.node_columns, self.node_columns.trained or {}
        given = [names.id, names.label, names.time, names.saved.get("id"), names.saved.get("label")]
        roles = [*filter(None, given), *ID_NAMES, *LABEL_NAMES]
        text = [*roles, *name_list(names.categorical, ())]
        text += [name for name, kind in trained.items() if kind == CATEGORY]
        return TextSheet(path, self.dialect, self.nodes_header, [*roles, *trained], text)

    def _edges(self, ids: IdChoice | None, notes: Notes) -> EdgeRows:
        path, names = self.edges, self.edge_columns
        if suffix_of(path) in PARQUET:
            from dropedge_lab.datasets.tabular.parquet import read_parquet_edges

            return read_parquet_edges(path, names, notes)
        if suffix_of(path) in MATRIX_MARKET:
            return read_matrix_market(path, names, ids, notes)
        check_is_table(path, self.dialect, notes)
        return read_edges(path, self.dialect, names, ids, notes)


def _graph_name(edges: Path) -> str:
    """`PTBR` for PTBR_edges.csv, and the folder's name for edges.csv and out1_graph_edges.txt."""
    stem = Path(edges.name.removesuffix(".gz")).stem
    name = re.sub(r"(?i)(^|[\W_]+)edges?([\W_]?list)?$|^edges[\W_]+", "", stem)
    if re.fullmatch(r"(?i)(out\d_)?(graph)?", name):
        return edges.resolve().parent.name or stem
    return name
