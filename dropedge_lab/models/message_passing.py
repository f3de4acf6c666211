"""Find PyTorch Geometric's message-passing layers in a model, without importing that library."""

import sys
from typing import Any

from torch import Tensor, nn


def message_passing_layers(model: nn.Module) -> list[nn.Module]:
    """Each `MessagePassing` module in the model, once. One inside another is part of that one."""
    library = sys.modules.get("torch_geometric.nn")
    if library is None:
        return []
    if isinstance(model, library.MessagePassing):
        return [model]
    found = (layer for child in model.children() for layer in message_passing_layers(child))
    return list(dict.fromkeys(found))


def node_features(output: Any) -> Tensor:
    """H from a layer's output, which may be a pair such as H and the attention weights."""
    h: Tensor = output[0] if isinstance(output, tuple) else output
    return h


def first_matrix(layer: nn.Module) -> Tensor | None:
    """The first of the layer's weight matrices, if it has any."""
    return next((weight for weight in layer.parameters() if weight.ndim == 2), None)
