"""Time a GPU: an epoch against each form of PyTorch Geometric, and trainings a minute.

Each case has a process of its own. They all load and compile at once, and are then timed one by
one while the others sleep.
"""

import argparse
import multiprocessing
import os
import signal
import statistics
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ProcessPoolExecutor, wait
from contextlib import ExitStack

import scipy.sparse as sp
import torch

import dropedge_lab as lab
from benchmarks.cases import CASES, CITATION, Case
from benchmarks.timing import (
    DROP_RATE,
    Step,
    medians,
    our_epoch,
    print_hardware,
    print_header,
    print_row,
)
from dropedge_lab.errors import InputError
from dropedge_lab.ops.device import resolve_device
from dropedge_lab.remarks import say

EAGER = {
    "Edge list": {"layout": "list"},
    "CSR": {"layout": "csr"},
    "Cached CSR": {"layout": "cached"},
    "Cached, sparse features": {"layout": "cached", "sparse": True},
}
FORMS = EAGER | {"Compiled": {"layout": "static", "compiled": True}}
SHARING_CASES = ("Cora GCN-b-4", "Cora GCNII-64", "Pubmed GCN-b-4")
# Enough for either side to record its CUDA graphs.
_WARM_UP_EPOCHS = 4

# What a process has made ready to be timed.
_steps: dict[str, Step] = {}


class Process(ProcessPoolExecutor):
    """One process with one thread. Leaving its `with` block kills it, even in mid-compilation."""

    def __init__(self) -> None:
        super().__init__(1, multiprocessing.get_context("spawn"), _use_one_thread)
        self._pid = self.submit(os.getpid)

    def __exit__(self, *_: object) -> None:
        self.kill()

    def kill(self) -> None:
        if self._pid and not self._pid.exception():
            os.kill(self._pid.result(), signal.SIGKILL)
        self._pid = None
        self.shutdown()


def _use_one_thread() -> None:
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    torch.set_num_threads(1)


def prepare(case: Case, forms: Sequence[str], device: torch.device) -> None:
    """Warm up our epoch, and PyG's in each of `forms` that applies and fits in memory."""
    from benchmarks.peer import pyg_epoch

    graph = case.load()
    torch.manual_seed(0)
    _steps["Ours"] = _warmed(our_epoch(graph, case.model, DROP_RATE, device))
    for name in forms:
        form = FORMS[name]
        # PyG's attention has no product with CSR.
        if isinstance(case.model, lab.GAT) and form["layout"] in ("csr", "cached"):
            continue
        if form.get("sparse") and not sp.issparse(graph.features):
            continue
        try:
            _steps[name] = _warmed(pyg_epoch(graph, case.model, DROP_RATE, device, **form))
        except RuntimeError as error:
            say(f"PyG failed on {graph.name} in the form {name!r}: {error}")


def _warmed(step: Step) -> Step:
    for _ in range(_WARM_UP_EPOCHS):
        step()
    return step


def time_prepared(seconds: float) -> dict[str, float]:
    return medians(_steps, seconds)


def time_epochs(
    cases: Mapping[str, Case], device: torch.device, seconds: float, compile_seconds: float
) -> dict[str, dict[str, float]]:
    """Milliseconds an epoch, by case and form. A case that compiles too long goes without."""
    with ExitStack() as stack:
        started: dict[str, tuple[Process, Future[None]]] = {}

        def start(name: str, forms: Sequence[str]) -> None:
            process = stack.enter_context(Process())
            started[name] = process, process.submit(prepare, cases[name], forms, device)

        for name in cases:
            start(name, list(FORMS if compile_seconds else EAGER))
        wait([ready for _, ready in started.values()], compile_seconds or None)
        for name, (process, ready) in started.items():
            if not ready.done():
                say(f"{name}: PyG did not compile in {compile_seconds:g} s.")
                process.kill()
                start(name, list(EAGER))
        wait([ready for _, ready in started.values()])
        times = {}
        for name, (process, ready) in started.items():
            try:
                ready.result()
                times[name] = process.submit(time_prepared, seconds).result()
            except (InputError, RuntimeError) as error:
                say(f"{name} is left out: {error}")
        return times


def print_epochs(times: Mapping[str, Mapping[str, float]]) -> None:
    """A lead is PyG's best time divided by ours: among the eager forms, and among all."""
    print_header("ms an epoch", "Ours", *FORMS, "Lead, eager", "Lead, all forms")
    leads = {}
    for name, took in times.items():
        best = [min(took[form] for form in forms if form in took) for forms in (EAGER, FORMS)]
        leads[name] = [peer / took["Ours"] for peer in best]
        cells = [f"{took[form]:.2f}" if form in took else "–" for form in ("Ours", *FORMS)]
        print_row([name, *cells, *leads[name]])
    if leads.keys() >= CITATION.keys():
        columns = zip(*(leads[name] for name in CITATION), strict=True)
        means = map(statistics.geometric_mean, columns)
        print_row(["Geometric mean on the citation graphs", *[""] * (1 + len(FORMS)), *means])


def train_for(
    seconds: float, graph: lab.Graph, model: lab.Backbone, epochs: int, device: torch.device
) -> tuple[int, float]:
    """Run whole trainings until `seconds` have passed: how many, and how long they took."""
    options = {
        "sampler": lab.DropEdge(drop_rate=DROP_RATE),
        "settings": lab.TrainSettings(epochs=epochs),
    }
    started, count = time.perf_counter(), 0
    while not count or time.perf_counter() < started + seconds:
        lab.fit(graph, model, seed=count, device=device, **options)
        count += 1
    return count, time.perf_counter() - started


def print_sharing(
    cases: Mapping[str, Case],
    counts: Sequence[int],
    device: torch.device,
    seconds: float,
    epochs: int,
) -> None:
    """Print trainings a minute with each of `counts` processes training at once."""
    print_header(f"Trainings of {epochs} epochs a minute, by processes", *map(str, counts))
    with ExitStack() as stack:
        processes = [stack.enter_context(Process()) for _ in range(max(counts))]

        def rate(count: int, *arguments: object) -> float:
            running = [process.submit(train_for, *arguments) for process in processes[:count]]
            trainings, took = zip(*(future.result() for future in running), strict=True)
            return 60 * sum(trainings) / max(took)

        for name, (load, model, *_) in cases.items():
            graph = load()
            rate(len(processes), 0, graph, model, _WARM_UP_EPOCHS, device)
            print_row([name, *(rate(n, seconds, graph, model, epochs, device) for n in counts)])


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add, names = parser.add_argument, {"nargs": "*", "choices": CASES, "metavar": "CASE"}
    add("--device", default="cuda")
    add("--cases", **names, default=list(CASES), help="whose epochs to time")
    add("--seconds", type=float, default=2, help="to spend on each case's epochs, at least")
    add("--compile-seconds", type=float, default=240, help="to let PyG compile; 0 leaves that out")
    add("--sharing-cases", **names, default=SHARING_CASES, help="to train in several processes")
    add("--sharing-seconds", type=float, default=5, help="to train with each number of processes")
    add("--processes", type=int, nargs="+", default=[1, 2, 4, 8], help="to share the card")
    add("--epochs", type=int, default=lab.TrainSettings().epochs, help="in a training")
    options = parser.parse_args(arguments)
    try:
        device = resolve_device(options.device)
    except InputError as error:
        parser.error(str(error))
    print_hardware(device)
    if timed := {name: CASES[name] for name in options.cases}:
        print_epochs(time_epochs(timed, device, options.seconds, options.compile_seconds))
    if shared := {name: CASES[name] for name in options.sharing_cases}:
        print_sharing(shared, options.processes, device, options.sharing_seconds, options.epochs)


if __name__ == "__main__":
    main()
