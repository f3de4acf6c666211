"""Repeated draws from a sampler, and a test of their frequencies."""

from collections import Counter

import numpy as np
import torch
from scipy.stats import chisquare

from dropedge_lab.graph import Graph, Split, undirected
from dropedge_lab.ops.edges import Edges
from tests.graphs import CPU, small_graph


def graph_of(pairs, features):
    nodes = features.shape[0]
    adjacency, _ = undirected(nodes, *np.reshape(pairs, (-1, 2)).T)
    return Graph(adjacency, features, np.zeros(nodes, int), Split([0], [], []))


def draws(sampler, count, graph=None, device=CPU):
    graph = graph or small_graph()
    edges, generator = Edges(graph.adjacency, device), torch.Generator(device).manual_seed(0)
    sampler.prepare(graph, edges)
    return edges, torch.stack([sampler.keep(edges, generator) for _ in range(count)])


def assert_distributed(outcomes, chances):
    """`outcomes` pass a chi-squared test against {outcome: probability}."""
    seen = Counter(outcomes)
    assert seen.keys() <= chances.keys()
    expected = [chance * seen.total() for chance in chances.values()]
    assert chisquare([seen[outcome] for outcome in chances], expected).pvalue > 0.001


def kept_sets(masks):
    return [frozenset(np.flatnonzero(mask).tolist()) for mask in masks.cpu().numpy()]
