"""Time a whole epoch here and in PyTorch Geometric: sample, renormalise, train, validate."""

import argparse
import statistics

import torch

import dropedge_lab as lab
from benchmarks.cases import CONVOLUTIONS, HEADLINE
from benchmarks.peer import pyg_epoch
from benchmarks.timing import (
    DROP_RATE,
    Step,
    medians,
    our_epoch,
    print_hardware,
    print_header,
    print_row,
)
from dropedge_lab.ops.device import resolve_device, tuned_cpu


def dense_products(graph: lab.Graph, model: lab.Backbone, device: torch.device) -> Step:
    """One hidden layer's dense products, by PyTorch: three to train, one to validate."""
    h, out = torch.randn(2, graph.num_nodes, model.hidden, device=device)
    weight, d_weight = torch.randn(2, model.hidden, model.hidden, device=device)

    def step() -> object:
        for right in (weight, weight.T, weight):
            torch.mm(h, right, out=out)
        return torch.mm(h.T, out, out=d_weight)[0, 0].item()

    return step


def hidden_weights(model: lab.Backbone) -> int:
    if isinstance(model, lab.GCNII | lab.APPNP):
        return model.depth if isinstance(model, lab.GCNII) else 0
    return (model.depth - 2) * (2 if model.self_weight else 1)


def time_case(name: str, device: torch.device, budget: float, compiled: bool) -> dict[str, float]:
    graph, model = CONVOLUTIONS[name].load(), CONVOLUTIONS[name].model
    torch.manual_seed(0)

    def peer(layout: str, **form: bool) -> Step:
        return pyg_epoch(graph, model, DROP_RATE, device, layout=layout, **form)

    trial = medians({"csr": peer("csr"), "list": peer("list")}, 0, at_least=2)
    layout = min(trial, key=trial.__getitem__)
    steps = {
        "ours": our_epoch(graph, model, DROP_RATE, device),
        "pyg": peer(layout),
        "sparse": peer(layout, sparse=True),
        "products": dense_products(graph, model, device),
    }
    if compiled:
        # torch.compile cannot trace sparse tensors.
        steps["compiled"] = peer("list", compiled=True)
    return medians(steps, budget) | {"csr": layout == "csr"}


def run(names: list[str], device: torch.device, budget: float, compiled: bool) -> None:
    peers = {"pyg": "PyG", "sparse": "PyG, sparse features"}
    peers |= {"compiled": "PyG, compiled"} if compiled else {}
    columns = [title for peer in peers.values() for title in (peer, "Ratio")]
    where = f"{torch.get_num_threads()} thread(s)" if device.type == "cpu" else str(device)
    print_header(f"ms an epoch, {where}", "Ours", *columns, "Dense products", "PyG's faster form")
    ratios: dict[str, list[float]] = {peer: [] for peer in peers}
    for name in names:
        took = time_case(name, device, budget, compiled)
        cells = [cell for peer in peers for cell in (took[peer], took[peer] / took["ours"])]
        floor = took["products"] * hidden_weights(CONVOLUTIONS[name].model)
        print_row([name, took["ours"], *cells, floor, "CSR" if took["csr"] else "edge list"])
        for peer in peers if name in HEADLINE else ():
            ratios[peer].append(took[peer] / took["ours"])
    if len(ratios["pyg"]) == len(HEADLINE):
        means = [cell for peer in peers for cell in ("", statistics.geometric_mean(ratios[peer]))]
        print_row(["Geometric mean of the first seven", "", *means, "", ""])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument(
        "--cases", nargs="+", choices=CONVOLUTIONS, default=list(CONVOLUTIONS), metavar="CASE"
    )
    parser.add_argument("--seconds", type=float, default=4, help="to spend on each case, at least")
    parser.add_argument("--compile", action="store_true", help="also time PyG under torch.compile")
    options = parser.parse_args()
    device = resolve_device(options.device)
    print_hardware(device)
    for threads in options.threads if device.type == "cpu" else options.threads[:1]:
        torch.set_num_threads(threads)
        # PyG too gets the allocator settings and the flushed denormals.
        with tuned_cpu():
            run(options.cases, device, options.seconds, options.compile)


if __name__ == "__main__":
    main()
