"""Adam, without torch.optim.Optimizer: making one imports the compiler, which takes seconds."""

from collections import defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.optim.adam import adam

from dropedge_lab.methods.attached import ATTRIBUTE
from dropedge_lab.models.backbone import Backbone

# The fused step gives each 65,536 values of a tensor to one of a GPU's processors, so a small model
# would leave nearly all of them idle. It is cut into about as many pieces as one launch takes.
_PIECES = 24
_PIECE_UNIT = 4096


class Adam:
    """PyTorch's fused Adam with its default betas and coupled weight decay."""

    def __init__(self, model: Backbone, lr: float, weight_decay: float) -> None:
        self._lr = lr
        total = sum(weight.numel() for weight in model.parameters())
        self._piece_size = _PIECE_UNIT * (1 + total // (_PIECES * _PIECE_UNIT))
        self._groups: dict[float, dict[Tensor, list[tuple[Tensor, ...]]]] = defaultdict(dict)
        for name, weight in model.named_parameters():
            of_method = name.startswith(f"{ATTRIBUTE}.")
            decay = weight_decay if of_method else model.weight_decay(name, weight_decay)
            self._groups[decay][weight] = [
                (
                    torch.zeros_like(piece),
                    torch.zeros_like(piece),
                    torch.zeros((), device=piece.device),
                )
                for piece in self._pieces(weight)
            ]

    @torch.no_grad()
    def step(self) -> None:
        """Apply the gradients, and clear them."""
        for decay, group in self._groups.items():
            used: list[tuple[Tensor, ...]] = []
            for weight, states in group.items():
                if weight.grad is not None:
                    pieces = zip(
                        self._pieces(weight), self._pieces(weight.grad), states, strict=True
                    )
                    used += [(piece, gradient, *state) for piece, gradient, state in pieces]
                    weight.grad = None
            if not used:
                continue
            weights, gradients, means, squares, steps = map(list, zip(*used, strict=True))
            adam(
                weights,
                gradients,
                means,
                squares,
                [],
                steps,
                fused=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=self._lr,
                weight_decay=decay,
                eps=1e-8,
                maximize=False,
            )

    def _pieces(self, tensor: Tensor) -> Sequence[Tensor]:
        if tensor.is_cuda and tensor.numel() > self._piece_size and tensor.is_contiguous():
            return tensor.view(-1).split(self._piece_size)
        return [tensor]
