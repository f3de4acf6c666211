"""Every table of a sweep in every format: in the store, and attached to the sweep's own run."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import quote

from dropedge_lab.cache import write_atomically
from dropedge_lab.errors import InputError, check_choice
from dropedge_lab.lab.config.schema import COMPARISONS, Options
from dropedge_lab.lab.storage.definition import digest
from dropedge_lab.records import Experiment
from dropedge_lab.report import FORMATS, Reporter, choose_table, report
from dropedge_lab.report.compare.groups import GROUPS

if TYPE_CHECKING:
    from dropedge_lab.lab.sweep.study import Study

Made = TypeVar("Made")
_LONGEST_FOLDER = 200
# The arguments of `Reporter` that suit any runs.
_SAFE = {"name", "curves", "places", "margin"}


def comparisons(options: Options) -> dict[str, Any]:
    """The arguments of `report` that say what a table compares."""
    return {key: getattr(options, key) for key in COMPARISONS}


def planned_table(options: Options, studies: Iterable["Study"], usual: str = "best") -> str:
    """The table that a sweep ends with. It is tried on the plans, so a mistake costs nothing."""
    plans = [
        replace(plan, axes=plan.axes or study.cell.axes)
        for study in studies
        for plan in study.plans()
    ]
    given = comparisons(options)
    table = choose_table(options.table, plans, format=options.format, usual=usual, **given)
    if groups := given.pop("groups"):  # Plans have no test nodes.
        check_choice("groups", groups, GROUPS)
    if any(value is not None for key, value in given.items() if key != "margin"):
        report([], plans, table=table, format="html", **given)
    return table


def made(make: Callable[[Reporter], Made], experiment: Experiment, **arguments: Any) -> Made:
    """What `make` makes of a `Reporter` with these arguments, or with those that it can take."""
    try:
        return make(Reporter(*experiment, **arguments))
    except InputError:  # A sweep that was cut short may not have reached the reference.
        return make(Reporter(*experiment, **{k: arguments[k] for k in _SAFE & arguments.keys()}))


def reports_of(experiment: Experiment, **arguments: Any) -> dict[str, bytes]:
    return made(lambda reporter: dict(report_files(reporter)), experiment, **arguments)


def save_reports(store: Path, name: str, files: Mapping[str, bytes]) -> Path:
    """Write an experiment's reports, and return their folder."""
    folder = store / "reports" / _folder_name(name)
    folder.mkdir(parents=True, exist_ok=True)
    for file, content in files.items():
        write_atomically(folder / file, content)
    return folder


def report_files(reporter: Reporter) -> Iterator[tuple[str, bytes]]:
    """The page, each table in each format, and any plots."""

    def render(table: str, format: str) -> bytes:
        return reporter.render(table, format).encode(errors="backslashreplace")

    yield "report.html", render("best", "html")
    for table in reporter.tables:
        for format in FORMATS.keys() - {"html"}:
            yield reporter.stem(table) + FORMATS[format], render(table, format)
        if table != "depth":
            yield from plot_files(reporter, table)


def plot_files(reporter: Reporter, table: str) -> Iterator[tuple[str, bytes]]:
    """The plots that go with the table, as PDF."""
    if table not in ("depth", "curve") and reporter.stem(table) != "methods":
        return
    from dropedge_lab.figures.canvas import picture
    from dropedge_lab.figures.methods import curve_figure, method_plots

    if table == "methods":
        figures = {f"methods_{k}": each for k, each in method_plots(reporter.sections).items()}
    else:
        figures = {reporter.stem(table): curve_figure(reporter.curves(table))}
    for name, figure in figures.items():
        yield f"{name}.pdf", picture(figure, "pdf")


def _folder_name(name: str) -> str:
    quoted = quote(name, safe=" ")
    return quoted if quoted.strip(".") and len(quoted) <= _LONGEST_FOLDER else digest(name)
