"""`dataset=csv`: a user's edge list, node table and feature file."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from dropedge_lab.datasets.assembly.source import Preprocessing, Source, assemble, trained_columns
from dropedge_lab.datasets.splits import DEFAULT_FRACTIONS
from dropedge_lab.datasets.tabular.edge_layout import EdgeColumns
from dropedge_lab.datasets.tabular.edge_list import read_edges
from dropedge_lab.datasets.tabular.feature_file import read_features
from dropedge_lab.datasets.tabular.node_table import Names, NodeColumns, NodeTable
from dropedge_lab.datasets.tabular.text_file import Dialect, existing_file
from dropedge_lab.errors import InputError, check_flag
from dropedge_lab.graph import Graph

# The latest reading, so that a sweep over splits parses its files once.
_latest: dict[str, Source] = {}


def load_csv(
    edges: str | Path,
    nodes: str | Path | None = None,
    *,
    features: str | Path | None = None,
    id: str | None = None,
    label: str | None = None,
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
    split: str | None = None,
    split_seed: int = 0,
    fractions: Sequence[float] = DEFAULT_FRACTIONS,
    name: str | None = None,
    preprocessing: Preprocessing | None = None,
) -> Graph:
    r"""Read a `Graph` from an edge list and a node table, with its nodes sorted by id.

    Numeric columns are scaled, and repeated text is one-hot encoded. The graph's `notes` say what
    was assumed. A setting left at None is inferred from the files; docs/reading.md has the rules.

    edges:          the edge list: a source, a target and perhaps a weight in each row.
    nodes:          the node table, with a header. Without it there are no labels or features.
    features:       more features: a .npy, a sparse .npz, or a JSON map from id to feature indices.
    id, label:      the table's columns of ids and classes. A node with no label is one to predict.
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
    split:          `given` or `random`. Default: `given` if the node table has one.
    split_seed, fractions, name, preprocessing: see `from_scipy`.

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
    trained = trained_columns(preprocessing) if preprocessing else None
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
        EdgeColumns(_text(source), _text(target), _text(weight), header),
        NodeColumns(_text(id), _text(label), _text(split_column), columns, categorical, trained),
        feature_rows,
    )
    key = files.key()
    if key not in _latest:
        _latest.clear()
        _latest[key] = files.read()
    return assemble(
        _latest[key],
        str(name or _graph_name(files.edges)),
        split=split,
        split_seed=split_seed,
        fractions=fractions,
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

    def key(self) -> str:
        """Hash the files' content: a file's time and size can stay the same through an edit."""
        key = repr(self)
        for path in filter(None, (self.edges, self.nodes, self.features)):
            with path.open("rb") as file:
                key += hashlib.file_digest(file, "sha256").hexdigest()
        return key

    def read(self) -> Source:
        notes: list[str] = []
        nodes = NodeTable(self.nodes, self.dialect, self.node_columns) if self.nodes else None
        adjacency, cleaning, ids = read_edges(
            self.edges, self.dialect, self.edge_columns, nodes, notes
        )
        if nodes is None:
            return Source(str(self.edges), adjacency, cleaning, ids, notes=notes)
        order = nodes.order
        features = [replace(each, values=each.values[order]) for each in nodes.features]
        if self.features:
            features.append(read_features(self.features, nodes, self.feature_rows))
        return Source(
            nodes.origin,
            adjacency,
            cleaning,
            ids,
            nodes.labels[order],
            nodes.class_names,
            features,
            None if nodes.masks is None else nodes.masks[None, :, order],
            nodes.left_out,
            [*notes, *nodes.notes()],
        )


def _text(value: object) -> str | None:
    return None if value is None else str(value)


def _graph_name(edges: Path) -> str:
    """`PTBR` for PTBR_edges.csv, and the folder's name for edges.csv and out1_graph_edges.txt."""
    stem = Path(edges.name.removesuffix(".gz")).stem
    name = re.sub(r"(?i)(^|[\W_]+)edges?([\W_]?list)?$|^edges[\W_]+", "", stem)
    if re.fullmatch(r"(?i)(out\d_)?(graph)?", name):
        return edges.resolve().parent.name or stem
    return name
