"""`dropedge-lab report`: a table of an experiment, read from MLflow or from a file of records."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dropedge_lab.cli.main import Call
from dropedge_lab.cli.output import Output
from dropedge_lab.cli.settings import refuse
from dropedge_lab.errors import InputError, check_choice
from dropedge_lab.lab.config.composer import Composer
from dropedge_lab.lab.config.overrides import places_argument
from dropedge_lab.lab.config.schema import COMPARISONS, Options
from dropedge_lab.lab.storage.destination import Destination
from dropedge_lab.lab.storage.recorded import Recorded
from dropedge_lab.lab.sweep.reports import comparisons, plot_files
from dropedge_lab.records import CANDIDATES, Curves, Experiment
from dropedge_lab.remarks import say
from dropedge_lab.report import FORMATS, TABLES, Reporter, choose_table
from dropedge_lab.report.papers import SWEEPS, results_page
from dropedge_lab.report.records_file import records_csv
from dropedge_lab.report.table import printable

# Filters are names in the store, which need not be config files, or even plain words.
_LITERAL = ("dataset", "model", "records")
_SHOWN = ("dataset", "model", "metric")
_PLACES = ("store", "tracking_uri")
_SETTINGS = (*_LITERAL, *_PLACES, *COMPARISONS, "metric", "table", "format", "output", "name")
_RESULTS_FORMATS = {"text": ".md", "markdown": ".md", "csv": ".csv"}


def run(call: Call) -> int:
    composer = Composer.create(call.config_dirs)
    given = dict(argument.partition("=")[::2] for argument in call.arguments)
    for key in given:
        check_choice("A setting of report", key, _SETTINGS)
    arguments = [word for word in call.arguments if word.partition("=")[0] not in _LITERAL]
    options = composer.config(composer.parse_fixed(arguments, "report takes one"))
    check_choice("table", options.table or "best", (*TABLES, "results"))
    files = _files(call.arguments)
    destination = Destination.of(options) if not files or given.keys() & _PLACES else None
    if options.table == "results":
        refuse(given, (*_SHOWN, *COMPARISONS, "name"), "does not apply to table=results")
        return _write_results(options, Recorded(destination, files))

    recorded = Recorded(destination, files)
    names = recorded.choose(options.name)
    say_which(names, recorded)
    records, plans = experiment = recorded.read(*names)
    places = [*records, *plans]
    table = choose_table(options.table, places, format=options.format, **comparisons(options))
    filters: dict[str, Any] = {key: given.get(key) for key in _SHOWN}
    output = table_output(options, table)
    filters["places"] = places_argument(options.store, composer.config_dirs)
    if table == CANDIDATES and output.format == "text":
        for each in Reporter(records, plans, margin=options.margin, **filters).recommendations:
            output.preface(each.text(output.width) + "\n")
    write_table(output, options, table, experiment, " + ".join(names), recorded.curves, **filters)
    return 0


def table_output(options: Options, table: str) -> Output:
    return Output(options, "report" if options.format == "html" else table, FORMATS)


def write_table(
    output: Output,
    options: Options,
    table: str,
    experiment: Experiment,
    name: str,
    curves: Curves | None,
    **filters: Any,
) -> None:
    """Write the table to `output`. In a folder, it brings its plots."""
    records, plans = experiment
    reporter = Reporter(records, plans, curves=curves, name=name, **comparisons(options), **filters)
    if output.path and output.is_folder and output.format != "html":
        output.path = output.path.with_stem(reporter.stem(table))
    output.write(reporter.render(table, output.format, output.width))
    if output.path and output.is_folder:
        for file, content in plot_files(reporter, table):
            output.path = output.path.with_name(file)
            with output.file() as partial:
                partial.write_bytes(content)


def say_which(names: Sequence[str], recorded: Recorded) -> None:
    """Name the experiments that are shown, and those that are not."""
    text = f"Experiment: {' + '.join(names)}."
    if others := [name for name in recorded.names if name not in names]:
        text += f" Others, for name=: {', '.join(others)}."
    say(printable(text))


def _files(arguments: Sequence[str]) -> list[str]:
    """Those of every `records=`. A comma separates files, unless it is part of a file's name."""
    files: list[str] = []
    for key, _, value in (word.partition("=") for word in arguments):
        if key == "records":
            is_one = os.path.lexists(Path(value).expanduser())
            listed = [value] if is_one else [file.strip() for file in value.split(",")]
            if not any(listed):
                raise InputError("records= needs a file, or several between commas.")
            files += filter(None, listed)
    return list(dict.fromkeys(files))


def _write_results(options: Options, recorded: Recorded) -> int:
    output = Output(options, "results", _RESULTS_FORMATS)
    if others := [printable(name) for name in recorded.names if name not in SWEEPS]:
        say(
            f"table=results has only the sweeps of `reproduce`, and leaves out {', '.join(others)}."
            " For those, use report name=… or export name=…."
        )
    experiments = {name: recorded.read(name) for name in SWEEPS}
    page = results_page(experiments)
    output.write(records_csv(experiments) if output.format == "csv" else page)
    return 0
