"""`dropedge-lab reproduce`: every sweep behind the results page, then the page."""

import time
from collections.abc import Iterator

from dropedge_lab.cache import write_text
from dropedge_lab.cli.main import Call
from dropedge_lab.cli.output import Output, aligned
from dropedge_lab.cli.settings import refuse
from dropedge_lab.errors import InputError
from dropedge_lab.lab.config.composer import Composer
from dropedge_lab.lab.config.overrides import values_of
from dropedge_lab.lab.config.schema import COMPARISONS
from dropedge_lab.lab.config.sweep_file import read_sweep
from dropedge_lab.lab.progress import duration
from dropedge_lab.lab.storage.recorded import Recorded
from dropedge_lab.lab.sweep.estimate import sweep_seconds, training_seconds
from dropedge_lab.lab.sweep.sweeper import Sweep, multirun
from dropedge_lab.records import FAILED
from dropedge_lab.remarks import say
from dropedge_lab.report import summarize
from dropedge_lab.report.papers import PAPERS_SWEEPS, SWEEPS, results_page
from dropedge_lab.report.records_file import records_csv

_OF_ONE_SWEEP = "model depth sampler recipe drop_rate dataset.split protocol metric minutes name"
_OF_SEARCHES = ("trials=", "repeats=")


def run(call: Call) -> int:
    composer = Composer.create(call.config_dirs)
    unread = [*_OF_ONE_SWEEP.split(), "table", "format", *COMPARISONS]
    refuse(composer.parse(call.arguments), unread, "is for one sweep; `sweep` lists them")
    sweeps = list(_sweeps(composer, call))
    options, store = sweeps[0].options, sweeps[0].destination.store
    if options.fresh:
        raise InputError("To start anew, name a new store.")
    output = Output(options, "results", {"text": ".md"})
    if options.dry_run:
        output.write(_forecast(sweeps))
        return 0
    say(_forecast(sweeps) + "Stop at any time; the same command goes on from there.\n")

    failed = False
    for sweep in sweeps:
        sweep.began = time.monotonic()
        try:
            experiment = sweep.run()
        except KeyboardInterrupt:
            raise KeyboardInterrupt("Finished trials are kept; run it again to go on.") from None
        sweep.publish(experiment)
        failed |= any(row.status == FAILED for row in summarize(*experiment))
    recorded = Recorded(sweeps[0].destination)
    experiments = {name: recorded.read(name) for name in SWEEPS}
    page, folder = results_page(experiments), store.folder / "reports"
    write_text(folder / "results.md", page)
    write_text(folder / "results.csv", records_csv(experiments))
    output.write(page)
    say(f"The page and its records: {folder / 'results.md'}, and results.csv beside it.")
    return int(failed)


def _sweeps(composer: Composer, call: Call) -> Iterator[Sweep]:
    """The papers' sweeps run on any graph that is given, and the others only on their own."""
    given = composer.parse(call.arguments)
    for name in SWEEPS:
        file = read_sweep(name)
        words = [w for w in call.arguments if file.space or not w.startswith(_OF_SEARCHES)]
        if name in PAPERS_SWEEPS:
            yield multirun(composer, name, words)
            continue
        if "dataset" in given:
            own = {graph for part in file.grid for graph in values_of(part.get("dataset"))}
            if not (graphs := [graph for graph in values_of(given["dataset"]) if graph in own]):
                continue
            words = [w for w in words if not w.lstrip("+").startswith("dataset=")]
            words.append(f"dataset={','.join(graphs)}")
        try:
            yield multirun(composer, name, words)
        except InputError as error:  # These need graphs that the papers' tables do not.
            say(f"Leaving out {name}: {error}")


def _forecast(sweeps: list[Sweep]) -> str:
    slots = sweeps[0].slots
    each = training_seconds([study for sweep in sweeps for study in sweep.studies], slots[0])
    left = {study: study.trials_left + study.reruns_left for s in sweeps for study in s.studies}
    rows: list[list[object]] = [["sweep", "trainings", "time"]]
    for name, studies in [*((sweep.name, sweep.studies) for sweep in sweeps), ("total", left)]:
        own = {study: each[study] for study in studies if study in each}
        seconds = sweep_seconds(own, slots, local=not sweeps[0].options.cluster)
        rows.append([name, sum(left[study] for study in studies), duration(seconds)])
    workers = f"{len(slots)} worker{'s' * (len(slots) > 1)}"
    return f"{aligned(rows)}On {workers} like this machine's, guessing at early stops.\n"
