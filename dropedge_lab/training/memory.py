"""Refuse a run that cannot fit in memory before it starts, not by the system killing it."""

import copy
from collections.abc import Sequence

import numpy as np
import torch

from dropedge_lab.errors import TooLargeError
from dropedge_lab.graph import Graph
from dropedge_lab.methods.method import Method
from dropedge_lab.models.backbone import Backbone
from dropedge_lab.resources import free_memory
from dropedge_lab.training.rehearsal import Rehearsal

# The weight, its gradient, Adam's two moments, and the best epoch's copy.
TRAINING_COPIES = 5
# Gradients and products that are alive beside the saved activations.
_LIVE_ACTIVATIONS = 4
# An index and a value, in the matrix and in its transpose.
_MATRIX_BYTES_PER_ENTRY = 16
# A row, a column and a weight.
_LENT_BYTES_PER_ENTRY = 12


def check_memory(needed: int, methods: Sequence[Method], device: torch.device) -> None:
    """Raise if fewer than `needed` bytes are free."""
    free = free_bytes(device)
    if needed > free:
        also = ", turn off sampler.layerwise" if any(m.draws_by_layer() for m in methods) else ""
        raise TooLargeError(
            f"This run needs about {needed / 2**30:,.1f} GiB on {device}, and {free / 2**30:,.1f} "
            f"GiB is free. Lower depth or model.hidden{also}, or run fewer workers."
        )


def estimate_bytes(
    graph: Graph,
    model: Backbone,
    methods: Sequence[Method],
    device: torch.device,
    rehearsal: Rehearsal,
) -> int:
    """The peak beyond the graph itself, from what one training pass on a small ring saves."""
    per_node, per_entry, draws = rehearsal.per_node, rehearsal.per_entry, rehearsal.products
    entries = graph.adjacency.nnz + graph.num_nodes
    nodes = graph.seen_in_training
    seen, inductive = (1.0, False) if nodes is None else (nodes.size / graph.num_nodes, True)
    # The kernels remove dropped entries; other devices keep them as zeros.
    kept = min((1 - (m.dropped_share() or 0) for m in methods), default=1)
    kept = kept if device.type == "cpu" else 1
    draws = draws if any(m.draws_by_layer() for m in methods) else 1
    matrices = 1.5 + seen**2 * (1.5 * inductive + kept * draws)
    per_entry = seen**2 * per_entry + matrices * _MATRIX_BYTES_PER_ENTRY
    per_node = seen * per_node + 4 * _LIVE_ACTIVATIONS * max(model.hidden, graph.task.width)
    # Dense features are copied for Â·X or, in a model that cannot take sparse ones, made dense.
    if isinstance(graph.features, np.ndarray) or not model.sparse_input:
        per_node += 4 * graph.num_features * (1 + seen * inductive)
    # The user's code gets its own features and edges.
    if model.runs_user_code and device.type == "cpu":
        per_node += 4 * graph.num_features * isinstance(graph.features, np.ndarray)
        per_entry += _LENT_BYTES_PER_ENTRY
    weights = TRAINING_COPIES * rehearsal.weight_bytes
    return int(weights + per_node * graph.num_nodes + per_entry * entries)


def free_bytes(device: torch.device) -> int:
    if device.type == "cuda":
        cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + cached
    return free_memory()


def weight_bytes(graph: Graph, model: Backbone) -> int:
    """The size of an unbuilt model's weights, found without allocating them."""
    outline = copy.deepcopy(model)
    with torch.device("meta"):
        outline.build_for(graph.num_features, graph.task)
    return sum(weight.nbytes for weight in outline.parameters())
