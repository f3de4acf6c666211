"""`dropedge-lab report`: a table of an experiment, read from MLflow or from a file of records."""

from dropedge_lab.cli.main import Call
from dropedge_lab.cli.output import Output, refuse
from dropedge_lab.errors import check_choice
from dropedge_lab.lab.config.composer import Composer
from dropedge_lab.lab.config.schema import Options
from dropedge_lab.lab.storage.destination import Destination
from dropedge_lab.lab.storage.experiments import Recorded
from dropedge_lab.report import FORMATS, TABLES, report
from dropedge_lab.report.papers import SWEEPS, results_page
from dropedge_lab.report.records_file import records_csv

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
    file = given.get("records")
    destination = Destination.of(options) if file is None or given.keys() & _PLACES else None
    if table == "results":
        refuse(given, ("dataset", "model", "baseline", "name"), "does not apply to table=results")
        return _write_results(options, Recorded(destination, file))

    output = Output(options, "report" if options.format == "html" else table, FORMATS)
    recorded = Recorded(destination, file)
    name = recorded.choose(options.name)
    text = report(
        *recorded.read(name),
        table=table,
        format=output.format,
        baseline=options.baseline,
        dataset=given.get("dataset"),
        model=given.get("model"),
        width=output.width,
        curves=recorded.curves,
        name=name,
    )
    output.write(text)
    return 0


def _write_results(options: Options, recorded: Recorded) -> int:
    output = Output(options, "results", _RESULTS_FORMATS)
    experiments = {name: recorded.read(name) for name in SWEEPS}
    page = results_page(experiments)
    output.write(records_csv(experiments) if output.format == "csv" else page)
    return 0
