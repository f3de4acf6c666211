"""SkipNode (Lu et al. 2024)."""

from collections.abc import Sequence

import torch
from torch import Tensor

from dropedge_lab.errors import NotApplicableError, check_flag, check_number
from dropedge_lab.graph import Graph
from dropedge_lab.methods.method import Layer, Method
from dropedge_lab.ops.edges import choose


class SkipNode(Method):
    """SkipNode: in each layer, some random nodes pass their input on in place of their output.

    It acts on the hidden layers whose input and output are equally wide. Evaluation draws nothing:
    every node gets (1−ρ)·output + ρ·input.

    skip_rate: ρ, the share of nodes that skip a layer.
    by_degree: draw nodes in proportion to their degree plus one, and not uniformly.

    >>> import dropedge_lab as lab
    >>> graph, settings = lab.make_sbm(nodes=200, edges=500), lab.TrainSettings(epochs=5)
    >>> result = lab.fit(graph, lab.GCNb(depth=8), method=lab.SkipNode(), settings=settings)
    """

    row_by_row = True
    odds: Tensor

    def __init__(self, *, skip_rate: float = 0.5, by_degree: bool = False) -> None:
        super().__init__()
        self.skip_rate = check_number("method.skip_rate", skip_rate, 0, 1)
        self.by_degree = check_flag("method.by_degree", by_degree)

    def build(self, layers: Sequence[Layer]) -> None:
        if all(layer.input is None for layer in layers):
            raise NotApplicableError(
                "SkipNode needs a hidden layer whose input is hidden features of the same width, "
                "and this model has none. Give it more layers."
            )

    def prepare(self, graph: Graph) -> None:
        neighbours = torch.tensor(graph.as_undirected().adjacency.indptr).diff()
        self.register_buffer("odds", neighbours + 1.0, persistent=False)

    def hidden(self, h: Tensor, layer: Layer) -> Tensor:
        if layer.input is None:
            return h
        if not self.training:
            return h.lerp(layer.input, self.skip_rate)
        return h.lerp(layer.input, self.draw(len(h), h.device).to(h.dtype)[:, None])

    def draw(self, nodes: int, device: torch.device) -> Tensor:
        """A mask of the round(ρ·N) nodes that skip one layer."""
        count = round(self.skip_rate * nodes)
        if not self.by_degree:
            on_gpu = device.type == "cuda"
            stream = (
                torch.cuda.default_generators[device.index] if on_gpu else torch.default_generator
            )
            return choose(nodes, count, stream)
        # Taking the shortest exponential waits is the same as drawing one node after another.
        waits = torch.empty_like(self.odds).exponential_() / self.odds
        first = waits.topk(count, largest=False, sorted=False).indices
        return torch.zeros(nodes, dtype=torch.bool, device=device).index_fill_(0, first, True)
