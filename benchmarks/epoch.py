"""Time a whole epoch here, in PyTorch Geometric and in DGL: sample, normalise, train, validate."""

import argparse
import copy
import statistics
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import closing, nullcontext
from functools import partial

import torch
from torch import Tensor

import dropedge_lab as lab
from benchmarks.cases import BESIDE, CHAMELEON, DIRECTED, HEADLINE, ON_A_CPU, Case
from benchmarks.dense import dense_products
from benchmarks.dgl_process import DglProcess
from benchmarks.peer import pyg_epoch, pyg_scores, with_weights_of
from benchmarks.timing import (
    DROP_RATE,
    Step,
    medians,
    our_epoch,
    print_hardware,
    print_header,
    print_row,
)
from dropedge_lab.models.inputs import input_features
from dropedge_lab.ops.device import tuned_cpu
from dropedge_lab.remarks import say
from dropedge_lab.training.trainer import class_scores

CPU = torch.device("cpu")
# A form this close to a peer's best in a short trial is timed in full too.
_CLOSE = 1.15

# Given a layout and whether the features are sparse: an epoch, and the scores before any.
Peer = Callable[[str, bool], tuple[Step, Tensor]]


def pyg_form(
    graph: lab.Graph, model: lab.Backbone, layout: str, sparse: bool
) -> tuple[Step, Tensor]:
    form = {"layout": layout, "sparse": sparse}
    return pyg_epoch(graph, model, DROP_RATE, CPU, **form), pyg_scores(graph, model, **form)


def best_forms(
    peer: Peer, layouts: Sequence[str], may_be_sparse: bool, expected: Tensor
) -> dict[str, Step]:
    """Try each layout, and then the best one with dense features. Each must give our scores."""
    steps, took = {}, {}

    def attempt(layout: str, sparse: bool) -> None:
        steps[layout, sparse], scores = peer(layout, sparse)
        torch.testing.assert_close(scores, expected, rtol=0, atol=1e-3 * expected.std(0).max())
        took.update(medians({(layout, sparse): steps[layout, sparse]}, 0, at_least=1))

    for layout in layouts:
        attempt(layout, may_be_sparse)
    if may_be_sparse:
        attempt(min(took, key=took.get)[0], False)
    return {
        layout + ", sparse features" * sparse: step
        for (layout, sparse), step in steps.items()
        if took[layout, sparse] <= _CLOSE * min(took.values())
    }


def time_case(
    case: Case, dgl: DglProcess | None, budget: float, compiled: bool
) -> dict[str, tuple[float, str]]:
    """The milliseconds and the name of each side's best form. All start from the same weights."""
    graph, model = case.load(), copy.deepcopy(case.twin or case.model)
    torch.manual_seed(0)
    model.build(graph.num_features, graph.num_classes)
    sparse = not isinstance(input_features(graph, model, CPU), Tensor)
    ours = with_weights_of(case.model, model, graph) if case.twin else model
    given = sparse, class_scores(graph, ours, "aug_norm", CPU)
    pyg_layouts, dgl_layouts = ["list", "csr", "cached"], ["scaled", "weighted"]
    if isinstance(model, lab.GAT):  # It has no normalisation, and in PyG no product with CSR.
        pyg_layouts, dgl_layouts = ["list"], ["scaled"]
    if isinstance(model, lab.DirGNN):
        pyg_layouts.append("sorted")
    torch.manual_seed(0)
    sides = {"Ours": {"": our_epoch(graph, case.model, DROP_RATE, CPU)}}
    sides["PyG"] = best_forms(partial(pyg_form, graph, model), pyg_layouts, *given)
    if compiled:
        # torch.compile cannot trace sparse tensors.
        form = {"layout": "list", "compiled": True}
        sides["PyG"]["compiled"] = pyg_epoch(graph, model, DROP_RATE, CPU, **form)
    if dgl:
        dgl.load(graph, model, DROP_RATE)
        sides["DGL"] = best_forms(dgl.prepare, dgl_layouts, *given)
    sides["Dense"] = {"": dense_products(graph, case.model)}
    took = medians({(s, form): sides[s][form] for s in sides for form in sides[s]}, budget)
    return {side: min((took[side, form], form) for form in sides[side]) for side in sides}


def run(cases: Mapping[str, Case], dgl: DglProcess | None, budget: float, compiled: bool) -> None:
    peers = ["PyG", "DGL"] if dgl else ["PyG"]
    print_header("Case", "Ours", *peers, "Dense products", "Lead", "Limit")
    leads, limits, forms = {}, {}, []

    def print_mean(title: str, names: Collection[str]) -> None:
        means = (statistics.geometric_mean(of[name] for name in names) for of in (leads, limits))
        print_row([f"**Geometric mean of {title}**", "", "", *[""] * len(peers), *means])

    for name, case in cases.items():
        torch.set_num_threads(case.threads)
        # PyG too gets the allocator settings and the flushed denormals.
        with tuned_cpu():
            best = time_case(case, dgl, budget, compiled)
        faster = min(best[peer][0] for peer in peers)
        leads[name], limits[name] = faster / best["Ours"][0], faster / best["Dense"][0]
        print_row([name, *(took for took, _ in best.values()), leads[name], limits[name]])
        forms.append(f"{name}: " + "; ".join(f"{peer} {best[peer][1]}" for peer in peers))
        if name in HEADLINE and leads.keys() >= set(HEADLINE):
            print_mean(f"these {len(HEADLINE)}", HEADLINE)
    if len(leads) > 1 and leads.keys() != set(HEADLINE):
        print_mean(f"all {len(leads)}", leads)
    say("\n".join(["", "The fastest forms:", *forms]))


def main(arguments: Sequence[str] | None = None) -> None:
    known = ON_A_CPU | DIRECTED | BESIDE
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--dgl", metavar="PYTHON", help="the Python of an environment with DGL")
    add("--threads", type=int, nargs="+", help="a table for each, in place of the cases' own")
    add("--cases", nargs="+", choices=known, default=[*HEADLINE, *BESIDE], metavar="CASE")
    add("--all", action="store_true", help="also time the cases that are not published")
    add("--seconds", type=float, default=12, help="to spend on each case, at least")
    add("--compile", action="store_true", help="also try PyG under torch.compile")
    options = parser.parse_args(arguments)
    cases = {name: known[name] for name in [*options.cases, *(known if options.all else ())]}
    if not CHAMELEON.exists() and DIRECTED.keys() & cases:
        say(f"The directed cases are left out, since there is no {CHAMELEON}.")
        cases = {name: case for name, case in cases.items() if name not in DIRECTED}
    print_hardware(CPU)
    with closing(DglProcess(options.dgl)) if options.dgl else nullcontext() as dgl:
        print(dgl.version if dgl else "No --dgl was given, so the lead is over PyG alone.")
        for threads in options.threads or [None]:
            if threads:
                print(f"\nThreads: {threads}")
            timed = {n: case._replace(threads=threads or case.threads) for n, case in cases.items()}
            run(timed, dgl, options.seconds, options.compile)


if __name__ == "__main__":
    main()
