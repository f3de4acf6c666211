"""`dropedge-lab sweep`: run a sweep file, or list the shipped ones."""

import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dropedge_lab.cli.main import Call
from dropedge_lab.cli.output import Output, aligned
from dropedge_lab.errors import InputError, check_choice
from dropedge_lab.lab.config.composer import Composer
from dropedge_lab.lab.config.overrides import as_argument, store_argument
from dropedge_lab.lab.config.sweep_file import read_sweep, shipped_sweeps
from dropedge_lab.lab.progress import duration
from dropedge_lab.records import FAILED, Experiment
from dropedge_lab.remarks import say

if TYPE_CHECKING:
    from dropedge_lab.lab.sweep.sweeper import Sweep


def run(call: Call) -> int:
    if not call.arguments:
        sweeps = [(name, read_sweep(name).description) for name in shipped_sweeps()]
        sys.stdout.write(aligned(sweeps))
        return 0
    files = [word for word in call.arguments if "=" not in word]
    if not files:
        raise InputError(f"Name a sweep: {', '.join(shipped_sweeps())}, or the path of your own.")
    call.arguments.remove(files[0])
    return run_sweep(call, files[0])


def run_sweep(call: Call, file: str | None) -> int:
    composer, written = Composer.create(call.config_dirs), read_sweep(file) if file else None
    others = {**written.settings, **written.grid[0]} if written else {}
    composer.check_spelling(composer.parse(call.arguments), others)
    return _sweep(composer, file, call.arguments)


def _sweep(composer: Composer, file: str | None, arguments: list[str]) -> int:
    # Imported late, so that a misspelt setting is refused at once.
    from dropedge_lab.cli.report import table_output, write_table
    from dropedge_lab.lab.sweep.reports import planned_table
    from dropedge_lab.lab.sweep.sweeper import multirun
    from dropedge_lab.report import summarize

    sweep = multirun(composer, file, arguments)
    options = sweep.options
    every_cell = file is None or options.format == "json"
    table = planned_table(options, sweep.studies, usual="depth" if every_cell else "best")
    if options.dry_run:
        _print_plan(sweep)
        return 0
    output, sweep.table = table_output(options, table), table

    try:
        experiment = sweep.run()
    except KeyboardInterrupt:
        again = "the same command without fresh=true" if options.fresh else "the same command"
        raise KeyboardInterrupt(f"Finished trials are kept; run {again} to go on.") from None
    try:
        if sweep.file.recommend:
            output.preface(_recommendations(sweep, experiment, output.width))
        write_table(
            output, options, table, experiment, sweep.name, sweep.curve, places=sweep.places
        )
    except OSError:  # Nobody reads the output any more, so the reports are all that is left.
        sweep.publish(experiment)
        raise
    say(_next_steps(sweep, sweep.publish(experiment)))
    return int(any(row.status == FAILED for row in summarize(*experiment)))


def _recommendations(sweep: "Sweep", own: Experiment, width: int) -> str:
    """One for each graph, from all that the experiment has on it, as `run=best` chooses."""
    from dropedge_lab.report import summarize
    from dropedge_lab.report.aggregate.selection import best_ensembles
    from dropedge_lab.report.recommendation import recommend

    best, rows, text = best_ensembles(sweep.experiment.records), summarize(*sweep.experiment), ""
    for key, ours in best_ensembles(own.records).items():
        text += recommend(best[key], rows, sweep.options.margin, sweep.places).text(width)
        if best[key].run_id != ours.run_id:
            text += "It comes from an earlier sweep of this name; name=… keeps sweeps apart.\n"
        text += "\n"
    return text or "No candidate finished with test nodes to score, so none is recommended.\n\n"


def _next_steps(sweep: "Sweep", reports: Path) -> str:
    store = store_argument(sweep.options.store)
    store += f" {as_argument('name', sweep.name)}"
    store += " tracking_uri=…" if sweep.options.tracking_uri else ""  # It may hold a password.
    return (
        f"\nThe report:     {reports / 'report.html'}  (beside it, each table in each format)"
        f"\nOther tables:   dropedge-lab report table=depth{store}  (or methods, best, params)"
        f"\nThe dashboard:  dropedge-lab ui{store}  (in a checkout: make ui)"
    )


def _print_plan(sweep: "Sweep") -> None:
    from dropedge_lab.lab.sweep.estimate import sweep_seconds, training_seconds
    from dropedge_lab.report import FORMATS

    options = sweep.options
    if options.format not in ("text", "json"):  # The format and the output are for the table.
        check_choice("format", options.format, FORMATS)
        options = replace(options, format="text", output=None)
    output = Output(options, "plan")
    sweep.look_back()
    planning = time.monotonic() - sweep.began
    each = training_seconds(sweep.studies, sweep.slots[0])
    studies = [
        {
            **study.cell.place(),
            "axes": dict(study.cell.axes),
            "arms": list(study.arms),
            "protocol": study.protocol,
            "skipped": study.cell.skipped,
            "trials": study.trials,
            "seeds": len(study.seeds),
            "repeat": study.repeat,
            "done": study.reused,
            "to_do": (to_do := study.trials_left + study.reruns_left),
            "seconds": to_do * each[study] if study in each else None,
        }
        for study in sweep.studies
    ]
    total = sum(study["to_do"] for study in studies)
    workers = len(sweep.slots)
    seconds: float | None = None if total else 0
    if each:
        seconds = planning + sweep_seconds(each, sweep.slots, local=not options.cluster)
    data = {"trainings": total, "seconds": seconds, "workers": workers, "studies": studies}
    if output.format == "json":
        output.write_data(data, [])
    else:
        output.write(f"{_plan_table(studies)}\n{_forecast(sweep, seconds)}\n")


def _plan_table(studies: list[dict[str, Any]]) -> str:
    """A row for each arm, which sums its repeated searches."""
    rows: list[dict[str, Any]] = []
    for study in studies:
        if study["repeat"]:
            for key in ("seeds", "done", "to_do"):
                rows[-1][key] += study[key]
            rows[-1]["searches"] += 1
            if study["seconds"]:
                rows[-1]["seconds"] = (rows[-1]["seconds"] or 0) + study["seconds"]
        else:
            rows.append(study | {"searches": int(study["trials"] > 0)})
    columns = [
        "dataset",
        "split",
        "model",
        "depth",
        *["axes"] * any(r["axes"] for r in rows),
        "arms",
    ]
    counts = [*["searches"] * any(r["searches"] > 1 for r in rows), "trials", "seeds", "done"]
    lines: list[list[object]] = [[*columns, *counts, "to do", "time"]]
    for row in rows:
        shown = row | {
            "axes": " ".join(f"{key}={value}" for key, value in row["axes"].items()),
            "arms": "+".join(row["arms"]),
            "seconds": "–" if row["seconds"] is None else duration(row["seconds"]),
        }
        if row["skipped"]:
            shown |= dict.fromkeys((*counts, "to_do"), "–")
        lines.append([shown[key] for key in (*columns, *counts, "to_do", "seconds")])
    total, work = (sum(row[key] or 0 for row in rows) for key in ("to_do", "seconds"))
    return aligned([*lines, ["total", *[""] * (len(lines[0]) - 3), total, duration(work)]])


def _forecast(sweep: "Sweep", seconds: float | None) -> str:
    if seconds is None:
        return "No cell could be trained here, so there is no estimate of the time."
    options, count = sweep.options, len(sweep.slots)
    text = f"About {duration(seconds)} on {count} worker{'s' * (count > 1)}"
    text += " like this machine's." if options.cluster else "."
    if options.prune or any(cell.config.train.patience for cell in sweep.cells):
        text += " How early trainings stop is a guess."
    if sweep.file.race:
        text += " Dropping the cells that are far behind makes it less."
    if options.minutes and seconds > 60 * options.minutes:
        text += f" minutes={options.minutes:g} will cut it short."
    return text
