"""What DropEdge, denormal numbers and a second thread each do to the time of an epoch."""

import torch

import dropedge_lab as lab
from benchmarks.timing import (
    DROP_RATE,
    Step,
    medians,
    our_epoch,
    print_hardware,
    print_header,
    print_row,
)
from dropedge_lab.ops.device import tuned_cpu
from dropedge_lab.ops.kernels.layers import flush_denormals

CPU = torch.device("cpu")


def compare(title: str, first: Step, second: Step, budget: float = 5) -> None:
    one, other = medians({"first": first, "second": second}, budget).values()
    print_row([title, one, other, f"{one / other:.2f}"])


def with_threads(threads: int, step: Step) -> Step:
    def run() -> object:
        torch.set_num_threads(threads)
        return step()

    return run


def unflushed(step: Step) -> Step:
    def run() -> None:
        flush_denormals(1, False)
        step()
        flush_denormals(1, True)

    return run


def main() -> None:
    cora, pubmed = lab.load_planetoid("cora"), lab.load_planetoid("pubmed")
    print_hardware(CPU)
    print_header("ms an epoch", "First", "Second", "Ratio")
    torch.manual_seed(0)
    torch.set_num_threads(1)
    with tuned_cpu():
        for graph in (cora, pubmed):
            for rate in (0.1, 0.5):
                # With no learning, both keep the same weights, and so as many zero activations.
                arms = [our_epoch(graph, lab.GCNb(depth=4), p, CPU, lr=0) for p in (rate, 0)]
                compare(f"{graph.name.title()} GCN-b-4: drop rate {rate}, and 0", *arms)
        # Doubled weights keep the activations' size; halved ones fade through the denormal range.
        healthy, collapsed = (
            our_epoch(cora, lab.GCN(depth=64), DROP_RATE, CPU, lr=0, gain=gain) for gain in (2, 0.5)
        )
        compare("Cora GCN-64: collapsed, and healthy", collapsed, healthy, 2)
        compare("The same, were denormals not flushed", unflushed(collapsed), healthy, 0)
    torch.set_num_threads(2)
    with tuned_cpu():
        step = our_epoch(pubmed, lab.GCNb(depth=4), DROP_RATE, CPU)
        compare("Pubmed GCN-b-4: one thread, and two", with_threads(1, step), with_threads(2, step))


if __name__ == "__main__":
    main()
