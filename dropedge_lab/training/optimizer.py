"""Adam, without torch.optim.Optimizer: making one imports the compiler, which takes seconds."""

from collections import defaultdict

import torch
from torch.optim.adam import adam
from torch.optim.adamw import adamw

from dropedge_lab.methods.attached import ATTRIBUTE
from dropedge_lab.models.backbone import Backbone
from dropedge_lab.training.settings import TrainSettings


class Adam:
    """PyTorch's fused Adam or AdamW, with its default betas."""

    def __init__(self, model: Backbone, settings: TrainSettings) -> None:
        self.lr, self._clip, weight_decay = settings.lr, settings.clip, settings.weight_decay
        self._update = adamw if settings.optimizer == "adamw" else adam
        self._weights = list(model.parameters())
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
        if self._clip:
            torch.nn.utils.clip_grad_norm_(self._weights, self._clip)
        for decay, group in self._groups.items():
            used = [state for state in group if state[0].grad is not None]
            if not used:
                continue
            weights, means, squares, steps = map(list, zip(*used, strict=True))
            self._update(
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
                lr=self.lr,
                weight_decay=decay,
                eps=1e-8,
                maximize=False,
            )
            for weight in weights:
                weight.grad = None
