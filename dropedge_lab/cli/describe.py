"""`dropedge-lab describe`: a graph's sizes, structure, features and split."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict

from dropedge_lab.cli.main import Call
from dropedge_lab.cli.output import Output
from dropedge_lab.datasets.assembly.names import quoted_list
from dropedge_lab.datasets.assembly.notes import WARNING
from dropedge_lab.datasets.assembly.tasks import MULTILABEL
from dropedge_lab.datasets.summary import Spread, Summary, summarize
from dropedge_lab.lab.config.composer import Composer
from dropedge_lab.lab.sweep.cell import Cell

_CLASSES_SHOWN = 20


def run(call: Call) -> int:
    composer = Composer.create(call.config_dirs)
    cell = Cell(composer, composer.parse_fixed(call.arguments, "describe takes one"))
    output = Output(cell.config, "describe")
    summary = summarize(cell.perturbation.applied(cell.graph, cell.config.seed))
    output.write_data(asdict(summary), _rows(summary))
    return 0


def _rows(summary: Summary) -> list[tuple[str, str]]:
    degree, cleaning = summary.degree, summary.cleaning
    of_nodes = {summary.roles[role]: role for role in ("id", "label", "split", "time")}
    of_edges = {summary.roles[role]: role for role in ("source", "target", "weight")}
    rows = [
        ("dataset", summary.name),
        ("nodes", f"{summary.nodes:,} ({summary.isolated:,} isolated)"),
        *_column_rows(of_nodes, summary.types, summary.columns, "feature"),
        ("edges", _edges(summary)),
        *_column_rows(of_edges, summary.edge_types, summary.edge_columns, "attribute"),
        (
            "cleaned",
            f"{cleaning.self_loops:,} self-loops removed; {cleaning.duplicates:,} duplicate and "
            f"{cleaning.reversed:,} reversed edges merged",
        ),
        (
            "degree",
            f"min {degree.min:,}, median {degree.median:g}, mean {degree.mean:.2f}, "
            f"max {degree.max:,}",
        ),
        (
            "components",
            f"{summary.components:,} (the largest: {summary.largest_component:,} nodes)",
        ),
    ]
    if summary.classes or summary.target:
        rows += _node_rows(summary)
    else:
        rows.append(("labels", "none: this graph can be described, but not trained on"))
    for note in summary.notes:
        rows.append(("warning" if note.startswith(WARNING) else "note", note.removeprefix(WARNING)))
    return rows


def _column_rows(
    roles: Mapping[str | None, str], types: Mapping[str, str], fates: Mapping[str, str], usual: str
) -> list[tuple[str, str]]:
    """Each column's type, role and fate. Columns that are alike in all three share a row."""
    alike = defaultdict(list)
    for name in dict.fromkeys([*filter(None, roles), *fates]):
        fate = fates.get(name, "")
        role = f"the {roles[name]}" if name in roles else "" if "left out" in fate else usual
        alike["; ".join(filter(None, (types.get(name), role, fate)))].append(name)
    return [("", f"{quoted_list(names)}: {text}") for text, names in alike.items()]


def _edges(summary: Summary) -> str:
    if not summary.directed:
        given = f"; {summary.both_ways:,} were given both ways" if summary.both_ways else ""
        return f"{summary.edges:,} undirected{given}"
    both = 2 * summary.both_ways
    return (
        f"{summary.edges:,} directed; {both:,} ({both / max(summary.edges, 1):.1%}) run both ways"
    )


def _node_rows(summary: Summary) -> list[tuple[str, str]]:
    rows = [("features", f"{summary.features:,}")]
    sizes = f"{summary.train:,} train, {summary.val:,} val, {summary.test:,} test"
    rows.append(("split", f"{summary.split}: {sizes}"))
    rows.append(("task", summary.task))
    return rows + (
        _target_rows(summary, summary.target) if summary.target else _class_rows(summary)
    )


def _target_rows(summary: Summary, target: Spread) -> list[tuple[str, str]]:
    spread = ", ".join(f"{name} {value:,.6g}" for name, value in asdict(target).items())
    rows = [("target", f"{spread} ({summary.unlabelled:,} nodes unlabelled)")]
    if summary.edge_correlation is not None:
        rows.append(
            ("homophily", f"neighbours' targets correlate at {summary.edge_correlation:.2f}")
        )
    return rows


def _class_rows(summary: Summary) -> list[tuple[str, str]]:
    rows, labelled = [], max(summary.nodes - summary.unlabelled, 1)
    title, count, alike = "classes", f"{summary.classes:,}", "of edges stay within a class"
    if summary.task == MULTILABEL:
        title, alike = "labels", "of two neighbours' labels are shared, on average"
        count += f", {sum(summary.class_counts.values()) / labelled:.2f} to a node"
    if summary.edge_homophily is not None:
        rows.append(("homophily", f"{summary.edge_homophily:.1%} {alike}"))
    rows.append((title, f"{count} ({summary.unlabelled:,} nodes unlabelled)"))
    largest = sorted(summary.class_counts.items(), key=lambda item: -item[1])
    for name, size in largest[:_CLASSES_SHOWN]:
        shown = name if name.isprintable() else repr(name)
        rows.append(("", f"{size:>7,}  {size / labelled:>6.1%}  {shown}"))
    if len(largest) > _CLASSES_SHOWN:
        rows.append(("", f"and {len(largest) - _CLASSES_SHOWN:,} smaller {title}"))
    return rows
