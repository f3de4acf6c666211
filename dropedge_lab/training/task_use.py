"""Refuse a user's model or method that was written for classes, where the task is another.

PyTorch would not: the cross-entropy of one column is 0, so such a run would quietly learn nothing.
"""

import copy
from collections.abc import Callable
from typing import Any

from torch import Tensor
from torch.overrides import TorchFunctionMode

from dropedge_lab.errors import NotApplicableError
from dropedge_lab.methods.attached import methods_of, training_losses
from dropedge_lab.models.backbone import Backbone
from dropedge_lab.models.user_code import is_user_code
from dropedge_lab.ops.adjacency import Adjacency
from dropedge_lab.ops.plain import Features

_OVER_CLASSES = ("cross_entropy", "nll_loss", "softmax", "log_softmax")


def check_task_use(
    model: Backbone, data: tuple[Features, Tensor, Tensor], adjacency: Adjacency
) -> None:
    """Compute one loss with a copy of the model, which is prepared and has its methods."""
    has_user_code = model.runs_user_code or any(is_user_code(type(m)) for m in methods_of(model))
    if model.task.takes_softmax or not has_user_code:
        return
    model, data = copy.deepcopy((model, data))
    with _Watch(model):
        next(iter(training_losses(model, lambda: data, lambda: adjacency)), None)


class _Watch(TorchFunctionMode):
    """Within `forward` a softmax may be attention, so there it counts only as the last step."""

    def __init__(self, model: Backbone) -> None:
        super().__init__()
        self._task, self._is_in_forward = model.task, False
        self._squashed: list[tuple[str, Tensor]] = []
        model.register_forward_pre_hook(self._enter)
        model.register_forward_hook(self._leave)

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        name = getattr(func, "__name__", "")
        is_of_scores = name in _OVER_CLASSES and args and args[0].shape[-1:] == (self._task.width,)
        if is_of_scores and not self._is_in_forward:
            raise NotApplicableError(
                f"The loss calls {name} on the scores, which is for classes, but the task is "
                f"{self._task.name}. In a backbone, call self.task.loss(scores, labels); in a "
                "method, run.task.loss."
            )
        result = func(*args, **kwargs or {})
        if is_of_scores or name == "sigmoid":
            self._squashed.append((name, result))
        return result

    def _enter(self, *_: object) -> None:
        self._is_in_forward = True

    def _leave(self, model: Backbone, _: object, scores: object) -> None:
        self._is_in_forward = False
        for name in (name for name, result in self._squashed if result is scores):
            raise NotApplicableError(
                f"The model ends in {name}, but the task, {self._task.name}, needs scores with no "
                f"bounds. Return what goes into the {name}."
            )
