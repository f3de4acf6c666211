"""`dropedge-lab report`: a table of an experiment, read from MLflow."""

from dropedge_lab.cli.main import Call
from dropedge_lab.cli.output import Output
from dropedge_lab.errors import check_choice
from dropedge_lab.lab.composer import Composer
from dropedge_lab.lab.destination import Destination
from dropedge_lab.lab.recorded import open_tracker
from dropedge_lab.report import FORMATS, TABLES, report

_FILTERS = ("dataset", "model")
_SETTINGS = (*_FILTERS, "table", "baseline", "format", "output", "name", "store", "tracking_uri")


def run(call: Call) -> int:
    composer = Composer.create(call.config_dirs)
    # Filters are names in the store, which need not be config files, or even plain words.
    filters, arguments = {}, []
    for argument in call.arguments:
        key, _, value = argument.partition("=")
        check_choice("A setting of report", key, _SETTINGS)
        if key in _FILTERS:
            filters[key] = value
        else:
            arguments.append(argument)
    options = composer.config(composer.parse_fixed(arguments, "report takes one"))
    table = check_choice("table", options.table or "best", TABLES)
    output = Output(options, "report" if options.format == "html" else table, FORMATS)
    tracker = open_tracker(Destination.of(options))
    name = tracker.experiment(options.name).name
    records, plans = tracker.read(name)
    text = report(
        records,
        plans,
        table=table,
        format=output.format,
        baseline=options.baseline,
        dataset=filters.get("dataset"),
        model=filters.get("model"),
        width=output.width,
        curves=tracker.curve,
        name=name,
    )
    output.write(text)
    return 0
