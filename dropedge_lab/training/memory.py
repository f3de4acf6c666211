"""Refuse a run that cannot fit in memory before it starts, not by the system killing it."""

import copy
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import torch

from dropedge_lab.errors import TooLargeError
from dropedge_lab.graph import Graph, Split, undirected
from dropedge_lab.models.backbone import Backbone
from dropedge_lab.ops.adjacency import Adjacency
from dropedge_lab.ops.edges import Edges
from dropedge_lab.ops.normalization import NORMALIZATIONS
from dropedge_lab.ops.sparse import SparseMatrix
from dropedge_lab.samplers.sampler import Sampler
from dropedge_lab.training.trainer import input_features

# The sizes of the ring that a model is tried on. No width is likely to be either.
_RING_NODES = 251
_RING_ENTRIES = 3 * _RING_NODES
# The weight, its gradient, Adam's two moments, and the best epoch's copy.
_COPIES_OF_WEIGHTS = 5
# Gradients and products that are alive beside the saved activations.
_LIVE_ACTIVATIONS = 4
# An index and a value, in the matrix and in its transpose.
_MATRIX_BYTES_PER_ENTRY = 16


def check_memory(graph: Graph, model: Backbone, sampler: Sampler, device: torch.device) -> None:
    """Raise if training `model`, which is not built yet, needs more memory than is free."""
    free = free_bytes(device)
    # The weights alone come first, since trying the model allocates them.
    needed = _weight_bytes(graph, model)
    if needed <= free:
        needed = estimate_bytes(graph, model, sampler, device)
    if needed > free:
        also = ", turn off sampler.layerwise" if sampler.layerwise else ""
        raise TooLargeError(
            f"This run needs about {needed / 2**30:,.1f} GiB on {device}, and {free / 2**30:,.1f} "
            f"GiB is free. Lower depth or model.hidden{also}, or run fewer workers."
        )


def estimate_bytes(graph: Graph, model: Backbone, sampler: Sampler, device: torch.device) -> int:
    """The peak beyond the graph itself, from what one forward pass on a small ring saves."""
    per_node, per_entry, draws = _saved_on_a_ring(graph, model, device)
    entries = graph.adjacency.nnz + graph.num_nodes
    seen = graph.split.train.size / graph.num_nodes if graph.inductive else 1
    # The kernels remove dropped entries; other devices keep them as zeros.
    kept = 1 - sampler.drop_rate if device.type == "cpu" else 1
    matrices = 1.5 + seen**2 * (1.5 * graph.inductive + kept * (draws if sampler.layerwise else 1))
    per_entry = seen**2 * per_entry + matrices * _MATRIX_BYTES_PER_ENTRY
    per_node = seen * per_node + 4 * _LIVE_ACTIVATIONS * max(model.hidden, graph.num_classes)
    # Dense features are copied for Â·X or, in a model that cannot take sparse ones, made dense.
    if isinstance(graph.features, np.ndarray) or not model.sparse_input:
        per_node += 4 * graph.num_features * (1 + seen * graph.inductive)
    return int(_weight_bytes(graph, model) + per_node * graph.num_nodes + per_entry * entries)


def free_bytes(device: torch.device) -> int:
    if device.type == "cuda":
        cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + cached
    free, container = psutil.virtual_memory().available, Path("/sys/fs/cgroup/memory.max")
    if container.exists() and (limit := container.read_text().strip()).isdigit():
        return min(free, int(limit) - psutil.Process().memory_info().rss)
    return free


def _weight_bytes(graph: Graph, model: Backbone) -> int:
    outline = copy.deepcopy(model)
    with torch.device("meta"):
        outline.build(graph.num_features, graph.num_classes)
    return _COPIES_OF_WEIGHTS * sum(weight.nbytes for weight in outline.parameters())


def _saved_on_a_ring(
    graph: Graph, model: Backbone, device: torch.device
) -> tuple[float, float, int]:
    """Bytes saved for the backward pass per node and per entry of Â, and the products with Â."""
    nodes = np.arange(_RING_NODES)
    examples = graph.split.train[nodes % graph.split.train.size]
    ring = replace(
        graph,
        adjacency=undirected(_RING_NODES, nodes, np.roll(nodes, 1))[0],
        features=graph.features[examples],
        labels=graph.labels[examples],
        split=Split(nodes, nodes[:0], nodes[:0]),
    )
    model = copy.deepcopy(model)
    model.build(graph.num_features, graph.num_classes)
    model.prepare(ring)
    x = input_features(ring, model, device)
    matrix = Edges(ring.adjacency, device).normalized(NORMALIZATIONS["aug_rwalk"])
    saved, draws = {}, []

    def note(tensor: torch.Tensor) -> None:
        if tensor is not x and tensor.layout == torch.strided:
            saved[tensor.data_ptr()] = tensor.detach()

    def draw() -> SparseMatrix:
        draws.append(matrix)
        return matrix

    with torch.autograd.graph.saved_tensors_hooks(note, lambda packed: packed):
        model.to(device).train()(x, Adjacency(draw))

    def bytes_per(rows: int) -> float:
        return sum(tensor.nbytes for tensor in saved.values() if rows in tensor.shape) / rows

    # The kernels also keep a bit for each value.
    return bytes_per(_RING_NODES) * 33 / 32, bytes_per(_RING_ENTRIES), len(draws)
