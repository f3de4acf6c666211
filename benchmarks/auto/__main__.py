"""`sweep auto` beside a tuned LightGBM on hand-made columns, scored on removed labels.

Real graphs are read from DROPEDGE_LAB_DATA. A side that has finished a job is not run again:
delete FOLDER/JOB/ours or FOLDER/JOB/peer to repeat it.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.auto import ours, peer
from benchmarks.auto.jobs import EDGES, JOBS, NODES, WORDS, Job, write_files
from benchmarks.auto.scores import lead_interval, scorer

SIDES = ("ours", "peer")
RESULT = "result.json"
TITLES = ("Job", "Score", "Removed labels", "Ours", "Peer", "Lead", "95% interval")
TIME_TITLES = ("auto, s", "predict, s", "Peer, s", "Peer's trials")


def run_ours(job: Job, files: Path, folder: Path, minutes: float) -> dict[str, Any]:
    dataset = {"edges": files / EDGES, "nodes": files / NODES, "label": job.label}
    if (files / WORDS).exists():
        dataset["features"] = files / WORDS
    if job.must_name_id:
        dataset["id"] = job.id
    costs = ours.run(dataset, minutes, folder)
    return {"minutes": minutes} | {name: cost["seconds"] for name, cost in costs.items()}


def run_peer(job: Job, files: Path, folder: Path) -> dict[str, Any]:
    started, cpu_started = time.perf_counter(), time.process_time()
    folder.mkdir(exist_ok=True)
    peer.predict(job, files).to_csv(folder / ours.PREDICTIONS)
    seconds, cpu_seconds = time.perf_counter() - started, time.process_time() - cpu_started
    return {"trials": job.trials, "seconds": seconds, "cpu_seconds": cpu_seconds}


def finished(folder: Path, minutes: float) -> dict[str, dict[str, Any]]:
    """The result of each side that has one. Ours does not count if it had another time limit."""
    paths = {side: folder / side / RESULT for side in SIDES}
    found = {side: json.loads(path.read_text()) for side, path in paths.items() if path.exists()}
    return {side: each for side, each in found.items() if each.get("minutes", minutes) == minutes}


def run_side(side: str, job: Job, folder: Path, minutes: float) -> None:
    (folder / side / RESULT).unlink(missing_ok=True)
    places = job, folder / "files", folder / side
    result = run_ours(*places, minutes) if side == "ours" else run_peer(*places)
    (folder / side / RESULT).write_text(json.dumps(result))


def compare(
    job: Job, truth: pd.Series, folder: Path, minutes: float
) -> tuple[list[str], float | None]:
    """The job's cells in the table, and our lead if both sides have finished."""
    results = finished(folder, minutes)
    scorers = {
        side: scorer(job.metric, job.positive, truth, folder / side / ours.PREDICTIONS)
        for side in results
    }
    scores = {side: score(np.arange(len(truth))) for side, score in scorers.items()}
    cells = [job.metric, f"{len(truth):,}"]
    cells += [f"{scores[side]:.1f}" if side in scores else "" for side in SIDES]
    lead, lead_cells = None, ["", ""]
    if len(scores) == len(SIDES):
        lead = scores["ours"] - scores["peer"]
        low, high = lead_interval(scorers["ours"], scorers["peer"], len(truth))
        lead_cells = [f"{lead:+.1f}", f"[{low:+.1f}, {high:+.1f}]"]
    costs = [("ours", "auto"), ("ours", "predict"), ("peer", "seconds"), ("peer", "trials")]
    times = [f"{results[side][key]:.0f}" if side in results else "" for side, key in costs]
    return cells + lead_cells + times, lead


def print_table(truths: dict[str, pd.Series], folder: Path, minutes: float) -> None:
    titles, leads = TITLES + TIME_TITLES, {}
    print(f"minutes={minutes:g}, {os.cpu_count()} CPUs\n")
    print("|", " | ".join(titles), "|\n|---|---|" + "--:|" * (len(titles) - 2))
    for name, truth in truths.items():
        cells, lead = compare(JOBS[name], truth, folder / name, minutes)
        print("|", " | ".join([name, *cells]), "|", flush=True)
        if lead is not None:
            leads[name] = lead
    if leads:
        mean, worst = np.mean(list(leads.values())), min(leads, key=leads.__getitem__)
        print(f"\nMean lead {mean:+.1f}, over {len(leads)} of the {len(JOBS)} jobs.", end=" ")
        print(f"Worst {leads[worst]:+.1f}, on {worst}.")


def parse(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.auto", description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="job", help=f"of {', '.join(JOBS)}")
    parser.add_argument("--minutes", type=float, default=3)
    parser.add_argument("--only", choices=SIDES)
    parser.add_argument("--folder", type=Path, help="keeps the results; by default a new one")
    parser.add_argument(
        "--payments", type=Path, help="a folder with accounts.csv, transactions.csv and truth.csv"
    )
    options = parser.parse_args(arguments)
    options.jobs, options.data = options.jobs or list(JOBS), os.environ.get("DROPEDGE_LAB_DATA")
    if unknown := [name for name in options.jobs if name not in JOBS]:
        parser.error(f"no job is called {unknown[0]}: choose from {', '.join(JOBS)}")
    if options.jobs != ["payments"] and not options.data:
        parser.error("set DROPEDGE_LAB_DATA to the folder with the real graphs")
    return options


def main(arguments: list[str] | None = None) -> int:
    options = parse(arguments)
    folder = (options.folder or Path(tempfile.mkdtemp(prefix="auto-"))).resolve()
    truths, failures = {}, 0
    for name in options.jobs:
        job, origin = JOBS[name], options.payments if name == "payments" else Path(options.data)
        if origin is None:
            print("Skipping payments, which needs --payments.", file=sys.stderr)
            continue
        truths[name] = write_files(job, job.read(origin), folder / name / "files")
        for side in [options.only] if options.only else SIDES:
            if side in finished(folder / name, options.minutes):
                continue
            print(f"Running {folder / name / side}", file=sys.stderr)
            try:
                run_side(side, job, folder / name, options.minutes)
            except ChildProcessError as error:
                failures += 1
                print(f"{name}: {error}", file=sys.stderr)
    print_table(truths, folder, options.minutes)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
