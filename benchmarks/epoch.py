"""Time a whole epoch here, in PyTorch Geometric and in DGL: sample, normalise, train, validate."""

import argparse
import copy
import statistics
from collections.abc import Callable, Sequence
from contextlib import closing, nullcontext
from functools import partial

import torch
from torch import Tensor

import dropedge_lab as lab
from benchmarks.cases import DIRECTED, HEADLINE, ON_A_CPU, Case
from benchmarks.dgl_process import DglProcess
from benchmarks.peer import pyg_epoch, pyg_scores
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
    graph, model = case.load(), copy.deepcopy(case.model)
    torch.manual_seed(0)
    model.build(graph.num_features, graph.num_classes)
    sparse = not isinstance(input_features(graph, model, CPU), Tensor)
    given = sparse, class_scores(graph, model, "aug_norm", CPU)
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
    took = medians({(s, form): sides[s][form] for s in sides for form in sides[s]}, budget)
    return {side: min((took[side, form], form) for form in sides[side]) for side in sides}


def run(names: Sequence[str], dgl: DglProcess | None, budget: float, compiled: bool) -> None:
    threads, peers = torch.get_num_threads(), ["PyG", "DGL"] if dgl else ["PyG"]
    title = "One thread" if threads == 1 else f"{threads} threads"
    print_header(title, "Ours", *peers, "Lead")
    leads, forms = {}, []
    for name in names:
        best = time_case((ON_A_CPU | DIRECTED)[name], dgl, budget, compiled)
        leads[name] = min(best[peer][0] for peer in peers) / best["Ours"][0]
        print_row([name, *(took for took, _ in best.values()), leads[name]])
        forms.append(f"{name}: " + "; ".join(f"{peer} {best[peer][1]}" for peer in peers))
        if name in HEADLINE and leads.keys() >= set(HEADLINE):
            mean = statistics.geometric_mean(leads[name] for name in HEADLINE)
            print_row(["**Geometric mean of these seven**", "", *[""] * len(peers), mean])
    say("\n".join(["", "The fastest forms:", *forms]))


def main(arguments: Sequence[str] | None = None) -> None:
    cases = list(dict.fromkeys([*HEADLINE, *ON_A_CPU]))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dgl", metavar="PYTHON", help="the Python of an environment with DGL")
    parser.add_argument("--threads", type=int, nargs="+", default=[1])
    known = [*cases, *DIRECTED]
    parser.add_argument("--cases", nargs="+", choices=known, default=cases, metavar="CASE")
    parser.add_argument("--seconds", type=float, default=8, help="to spend on each case, at least")
    parser.add_argument("--compile", action="store_true", help="also try PyG under torch.compile")
    options = parser.parse_args(arguments)
    if options.dgl and DIRECTED.keys() & options.cases:
        parser.error("DGL has no Dir-GNN layer; time those cases without --dgl")
    print_hardware(CPU)
    with closing(DglProcess(options.dgl)) if options.dgl else nullcontext() as dgl:
        print(dgl.version if dgl else "No --dgl was given, so the lead is over PyG alone.")
        for threads in options.threads:
            torch.set_num_threads(threads)
            # PyG too gets the allocator settings and the flushed denormals.
            with tuned_cpu():
                run(options.cases, dgl, options.seconds, options.compile)


if __name__ == "__main__":
    main()
