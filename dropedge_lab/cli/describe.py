"""`dropedge-lab describe`: a graph's sizes, structure, features and split."""

from collections import defaultdict
from dataclasses import asdict

from dropedge_lab.cli.main import Call
from dropedge_lab.cli.output import Output
from dropedge_lab.datasets.assembly.names import quoted_list
from dropedge_lab.datasets.assembly.notes import WARNING
from dropedge_lab.datasets.summary import Summary, roles_text, summarize
from dropedge_lab.lab.config.composer import Composer
from dropedge_lab.lab.sweep.cell import Cell

_CLASSES_SHOWN = 20


def run(call: Call) -> int:
    composer = Composer.create(call.config_dirs)
    cell = Cell(composer, composer.parse_fixed(call.arguments, "describe takes one"))
    output = Output(cell.config, "describe")
    summary = summarize(cell.graph)
    output.write_data(asdict(summary), _rows(summary))
    return 0


def _rows(summary: Summary) -> list[tuple[str, str]]:
    degree, cleaning = summary.degree, summary.cleaning
    rows = [
        ("dataset", summary.name),
        ("nodes", f"{summary.nodes:,} ({summary.isolated:,} isolated)"),
        ("edges", f"{summary.edges:,} undirected"),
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
    if roles := roles_text(summary.roles):
        rows.insert(1, ("roles", roles))
    if summary.classes:
        rows += _node_rows(summary)
    else:
        rows.append(("labels", "none: this graph can be described, but not trained on"))
    for note in summary.notes:
        rows.append(("warning" if note.startswith(WARNING) else "note", note.removeprefix(WARNING)))
    return rows


def _node_rows(summary: Summary) -> list[tuple[str, str]]:
    rows = [("features", f"{summary.features:,}")]
    treated = defaultdict(list)
    for name, treatment in summary.columns.items():
        treated[treatment].append(name)
    rows += [("", f"{quoted_list(names)}: {treatment}") for treatment, names in treated.items()]
    sizes = f"{summary.train:,} train, {summary.val:,} val, {summary.test:,} test"
    rows.append(("split", f"{summary.split}: {sizes}"))
    if summary.edge_homophily is not None:
        rows.append(("homophily", f"{summary.edge_homophily:.1%} of edges stay within a class"))
    rows.append(("classes", f"{summary.classes:,} ({summary.unlabelled:,} nodes unlabelled)"))
    largest = sorted(summary.class_counts.items(), key=lambda item: -item[1])
    labelled = max(summary.nodes - summary.unlabelled, 1)
    for name, count in largest[:_CLASSES_SHOWN]:
        shown = name if name.isprintable() else repr(name)
        rows.append(("", f"{count:>7,}  {count / labelled:>6.1%}  {shown}"))
    if len(largest) > _CLASSES_SHOWN:
        rows.append(("", f"and {len(largest) - _CLASSES_SHOWN:,} smaller classes"))
    return rows
