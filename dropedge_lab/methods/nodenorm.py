"""NodeNorm (Zhou et al. 2021)."""

from collections.abc import Sequence

from torch import Tensor

from dropedge_lab.errors import NotApplicableError, check_number
from dropedge_lab.methods.method import Layer, Method, check_rows
from dropedge_lab.models.backbone import Backbone
from dropedge_lab.models.dirgnn import DirGNN
from dropedge_lab.ops.rescaling import scale_rows

EPSILON = 1e-5


class NodeNorm(Method):
    """NodeNorm: divide each node's hidden features by a root of their standard deviation.

    Row i becomes Hᵢ/√(ε + variance(Hᵢ))^(1/p).

    root: p, at least 1. At 1 every row gets a deviation of 1, and a larger p does less.

    >>> import dropedge_lab as lab
    >>> graph, settings = lab.make_sbm(nodes=200, edges=500), lab.TrainSettings(epochs=5)
    >>> result = lab.fit(graph, lab.GCNb(depth=8), method=lab.NodeNorm(), settings=settings)
    """

    row_by_row = True
    cuda_graph_safe = True

    def __init__(self, *, root: float = 2.0) -> None:
        super().__init__()
        self.root = check_number("method.root", root, 1)

    def check(self, model: Backbone) -> None:
        if isinstance(model, DirGNN) and model.unit_rows:
            raise NotApplicableError(
                "NodeNorm scales each row, and model.unit_rows would undo that. Turn it off."
            )

    def build(self, layers: Sequence[Layer]) -> None:
        check_rows("NodeNorm", layers)

    def hidden(self, h: Tensor, layer: Layer) -> Tensor:
        return scale_rows(h, 1, 0.5 / self.root, EPSILON, centre=True)
