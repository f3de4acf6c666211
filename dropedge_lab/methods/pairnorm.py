"""PairNorm (Zhao and Akoglu 2020)."""

from collections.abc import Sequence

from torch import Tensor

from dropedge_lab.errors import check_flag, check_number
from dropedge_lab.methods.method import Layer, Method, check_rows
from dropedge_lab.ops.plain import Activation
from dropedge_lab.ops.rescaling import pair_norm, scale_rows

EPSILON = 1e-6


class PairNorm(Method):
    """PairNorm: centre each hidden layer, and rescale it so that the nodes stay apart.

    With C = H − its column means, the result is s·C/√(ε + meanᵢ‖Cᵢ‖²).

    scale:        s, the root mean square of the rows' norms.
    individually: give every row the norm s, which is the paper's PairNorm-SI.

    >>> import dropedge_lab as lab
    >>> graph, settings = lab.make_sbm(nodes=200, edges=500), lab.TrainSettings(epochs=5)
    >>> result = lab.fit(graph, lab.GCNb(depth=8), method=lab.PairNorm(), settings=settings)
    """

    cuda_graph_safe = True

    def __init__(self, *, scale: float = 1.0, individually: bool = False) -> None:
        super().__init__()
        self.scale = check_number("method.scale", scale)
        self.individually = check_flag("method.individually", individually)

    def build(self, layers: Sequence[Layer]) -> None:
        if self.individually:
            check_rows("PairNorm-SI", layers)

    def hidden_activated(self, h: Tensor, layer: Layer, activation: Activation) -> Tensor:
        if self.individually:
            return super().hidden_activated(h, layer, activation)
        return pair_norm(h, self.scale, EPSILON, activation)

    def hidden(self, h: Tensor, layer: Layer) -> Tensor:
        if not self.individually:
            return pair_norm(h, self.scale, EPSILON)
        # ‖Cᵢ‖² is the width times the row's mean square.
        scale, epsilon = self.scale / layer.width**0.5, EPSILON / layer.width
        return scale_rows(h - h.mean(0), scale, 0.5, epsilon, centre=False)
