from itertools import islice, pairwise

import pytest
import torch

import dropedge_lab as lab
from dropedge_lab.ops.edges import Edges
from tests.graphs import CPU, assert_close, dense_normalized, small_graph

GRAPH = small_graph()
ENTRIES = GRAPH.adjacency.nnz


def test_each_layer_keeps_its_share_and_the_entries_of_the_one_before():
    sampler = lab.NestedDropEdge(drop_rate=0.8, growth=0.75)
    masks = sampler.keep_by_layer(Edges(GRAPH.adjacency, CPU), torch.Generator(), 4)
    *first, next_pass = islice(masks, 5)
    assert [mask.sum() for mask in first] == [round(ENTRIES * s) for s in (0.2, 0.4, 0.6, 0.8)]
    assert all((lower <= upper).all() for lower, upper in pairwise(first))
    assert next_pass.sum() == first[0].sum() and not next_pass.equal(first[0])


def test_the_layers_are_the_products_that_the_model_makes(path):
    seen = []

    class ThreeProducts(lab.Backbone):
        def build(self, features, classes):
            self.linear = lab.Linear(features, classes)

        def forward(self, x, adjacency):
            matrices = [adjacency.draw().to_dense() for _ in range(3)]
            if self.training and len(x) == GRAPH.num_nodes:
                seen.extend(matrices)
            return self.linear(matrices[0] @ x)

    sampler, settings = lab.NestedDropEdge(drop_rate=0.6, growth=1), lab.TrainSettings(epochs=1)
    lab.fit(GRAPH, ThreeProducts(depth=9), sampler=sampler, settings=settings, device="cpu")
    for matrix, share in zip(seen, (0.4, 0.7, 1), strict=True):
        kept = (matrix != 0).fill_diagonal_(False)
        assert kept.sum() == round(ENTRIES * share)
        assert_close(matrix, dense_normalized(kept, "aug_norm"))


def test_growth_is_a_share():
    with pytest.raises(lab.InputError, match=r"sampler\.growth"):
        lab.NestedDropEdge(drop_rate=0.5, growth=2)
