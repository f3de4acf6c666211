"""DropEdge for a model that takes PyTorch Geometric's `edge_index`."""

import torch
from torch import Tensor, nn

from dropedge_lab.errors import InputError, check_flag, check_number


class EdgeDropout(nn.Module):
    """DropEdge as a layer, for your own model that takes PyTorch Geometric's `edge_index`.

    In training, it keeps exactly round(n·(1−p)) of the n columns that are not self-loops, and all
    the self-loops. In evaluation mode it keeps everything. The layers that follow must normalise
    anew on each call, so do not give them `cached=True`.

    drop_rate: p, the share of edges to drop.
    symmetric: count and drop pairs of nodes, so that both directions stay or go together.
    generator: the random generator, on the edges' device. Default: PyTorch's own.

    >>> import torch
    >>> import dropedge_lab as lab
    >>> edge_index = torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]])
    >>> lab.EdgeDropout(drop_rate=0.5)(edge_index).shape
    torch.Size([2, 2])
    """

    def __init__(
        self, *, drop_rate: float, symmetric: bool = False, generator: torch.Generator | None = None
    ) -> None:
        super().__init__()
        self.drop_rate = check_number("drop_rate", drop_rate, 0, 1)
        self.symmetric = check_flag("symmetric", symmetric)
        self.generator = generator

    def forward(
        self, edge_index: Tensor, *values: Tensor | None
    ) -> Tensor | tuple[Tensor | None, ...]:
        """Return the kept columns of a 2×E `edge_index`.

        With `values` of E rows each, such as weights, return a tuple that adds their kept rows.
        """
        shape = tuple(getattr(edge_index, "shape", ()))
        if len(shape) != 2 or shape[0] != 2 or edge_index.dtype not in (torch.int32, torch.int64):
            raise InputError(f"edge_index must be a 2×E tensor of integers; got shape {shape}.")
        if any(value is not None and value.shape[:1] != shape[1:] for value in values):
            raise InputError(
                f"Edge weights and attributes need one row for each of {shape[1]} edges."
            )
        if self.training and self.drop_rate and shape[1]:
            keep = self._keep(edge_index[0].long(), edge_index[1].long())
            edge_index = edge_index[:, keep]
            values = tuple(None if value is None else value[keep] for value in values)
        return (edge_index, *values) if values else edge_index

    def extra_repr(self) -> str:
        return f"drop_rate={self.drop_rate}, symmetric={self.symmetric}"

    def _keep(self, source: Tensor, target: Tensor) -> Tensor:
        keep = source == target
        drawn = ~keep
        if self.symmetric:
            low, high = source.minimum(target), source.maximum(target)
            pairs, pair_of = (low * (high.max() + 1) + high)[drawn].unique(return_inverse=True)
            keep[drawn] = self._choose(len(pairs), keep.device)[pair_of]
        else:
            keep[drawn] = self._choose(int(drawn.sum()), keep.device)
        return keep

    def _choose(self, total: int, device: torch.device) -> Tensor:
        order = torch.randperm(total, generator=self.generator, device=device)
        return order < round(total * (1 - self.drop_rate))
