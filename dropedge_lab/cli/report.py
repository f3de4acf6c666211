"""`dropedge-lab report`: a table of an experiment, read from MLflow or from a file of records."""

import os
from collections.abc import Sequence
from pathlib import Path

from dropedge_lab.cli.main import Call
from dropedge_lab.cli.output import Output, refuse
from dropedge_lab.errors import InputError, check_choice
from dropedge_lab.lab.config.composer import Composer
from dropedge_lab.lab.config.schema import Options
from dropedge_lab.lab.storage.destination import Destination
from dropedge_lab.lab.storage.recorded import Recorded
from dropedge_lab.remarks import say
from dropedge_lab.report import FORMATS, TABLES, report
from dropedge_lab.report.papers import SWEEPS, results_page
from dropedge_lab.report.records_file import records_csv
from dropedge_lab.report.table import printable

# Filters are names in the store, which need not be config files, or even plain words.
_LITERAL = ("dataset", "model", "records")
_PLACES = ("store", "tracking_uri")
_SETTINGS = (*_LITERAL, *_PLACES, "table", "baseline", "format", "output", "name")
_RESULTS_FORMATS = {"text": ".md", "markdown": ".md", "csv": ".csv"}


def run(call: Call) -> int:
    composer = Composer.create(call.config_dirs)
    given = dict(argument.partition("=")[::2] for argument in call.arguments)
    for key in given:
        check_choice("A setting of report", key, _SETTINGS)
    arguments = [word for word in call.arguments if word.partition("=")[0] not in _LITERAL]
    options = composer.config(composer.parse_fixed(arguments, "report takes one"))
    table = check_choice("table", options.table or "best", (*TABLES, "results"))
    files = _files(call.arguments)
    destination = Destination.of(options) if not files or given.keys() & _PLACES else None
    if table == "results":
        refuse(given, ("dataset", "model", "baseline", "name"), "does not apply to table=results")
        return _write_results(options, Recorded(destination, files))

    output = Output(options, "report" if options.format == "html" else table, FORMATS)
    recorded = Recorded(destination, files)
    names = recorded.choose(options.name)
    say_which(names, recorded)
    text = report(
        *recorded.read(*names),
        table=table,
        format=output.format,
        baseline=options.baseline,
        dataset=given.get("dataset"),
        model=given.get("model"),
        width=output.width,
        curves=recorded.curves,
        name=" + ".join(names),
    )
    output.write(text)
    return 0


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
            f"table=results has only the papers' sweeps, and leaves out {', '.join(others)}. For "
            "those, use report name=… or export name=…."
        )
    experiments = {name: recorded.read(name) for name in SWEEPS}
    page = results_page(experiments)
    output.write(records_csv(experiments) if output.format == "csv" else page)
    return 0
