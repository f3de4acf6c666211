"""Adam, without torch.optim.Optimizer: making one imports the compiler, which takes seconds."""

from collections import defaultdict

import torch
from torch.optim.adam import adam

from dropedge_lab.methods.attached import ATTRIBUTE
from dropedge_lab.models.backbone import Backbone


class Adam:
    """PyTorch's fused Adam with its default betas and coupled weight decay."""

    def __init__(self, model: Backbone, lr: float, weight_decay: float) -> None:
        self._lr = lr
        self._groups: dict[float, list[tuple[torch.Tensor, ...]]] = defaultdict(list)
        for name, weight in model.named_parameters():
            steps = torch.zeros((), device=weight.device)
            state = weight, torch.zeros_like(weight), torch.zeros_like(weight), steps
            of_method = name.startswith(f"{ATTRIBUTE}.")
            decay = weight_decay if of_method else model.weight_decay(name, weight_decay)
            self._groups[decay].append(state)

    @torch.no_grad()
    def step(self) -> None:
        """Apply the gradients, and clear them."""
        for decay, group in self._groups.items():
            used = [state for state in group if state[0].grad is not None]
            if not used:
                continue
            weights, means, squares, steps = map(list, zip(*used, strict=True))
            adam(
                weights,
                [weight.grad for weight in weights],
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
            for weight in weights:
                weight.grad = None
