"""DropMessage (Fang et al. 2023)."""

from dataclasses import replace

from dropedge_lab.errors import check_number
from dropedge_lab.methods.method import Method
from dropedge_lab.ops.sparse import SparseMatrix


class DropMessage(Method):
    """DropMessage: in training, drop single channels of the messages that nodes send.

    A product with Â gives Σⱼ Âᵢⱼ·Hⱼc·εᵢⱼc/(1−p), with a coin ε for each entry, channel and layer.
    Self-loops have coins too, and Â is not renormalised.

    message_rate: p, the chance of dropping, at least 0 and below 1.

    >>> import dropedge_lab as lab
    >>> graph, settings = lab.make_sbm(nodes=200, edges=500), lab.TrainSettings(epochs=5)
    >>> result = lab.fit(graph, lab.GCNb(depth=4), method=lab.DropMessage(), settings=settings)
    """

    row_by_row = True

    def __init__(self, *, message_rate: float = 0.5) -> None:
        super().__init__()
        self.message_rate = check_number("method.message_rate", message_rate, 0, 1, below=True)

    def weigh(self, matrix: SparseMatrix) -> SparseMatrix:
        if not (self.training and self.message_rate):
            return matrix
        return replace(matrix, message_dropout=self.message_rate)
