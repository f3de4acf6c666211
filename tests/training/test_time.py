"""Under a split by time, nothing of a later period reaches an earlier one."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import dropedge_lab as lab
from dropedge_lab.errors import NotApplicableError
from dropedge_lab.training.trainer import class_scores

TIMES = np.random.default_rng(0).permutation(120) // 6
SETTINGS = lab.TrainSettings(epochs=6)


def graph_of(changed_from=99):
    """A graph whose nodes are drawn anew from the time `changed_from` on, with their edges."""
    draws = []
    for rng in map(np.random.default_rng, (1, 2)):
        draws.append((rng.normal(size=(120, 5)), rng.integers(0, 3, 120), rng.random((120, 120))))
    (features, labels, chances), (others, other_labels, other_chances) = draws
    late, known = changed_from <= TIMES, np.arange(120) % 7 > 0
    linked = np.where(late | late[:, None], other_chances, chances) < 0.03
    return lab.Graph(
        lab.undirected(120, *linked.nonzero())[0],
        np.where(late[:, None], 100 * others, features),
        np.where(known, np.where(late, other_labels, labels), -1),
        lab.time_split(TIMES, known),
    )


def first_time(period):
    return TIMES[graph_of().split.periods == period].min()


def fitted(graph, **more):
    model = lab.GCNb(depth=3, batch_norm=True)
    return lab.fit(graph, model, method=lab.DropEdge(drop_rate=0.3), settings=SETTINGS, **more)


def test_the_test_period_changes_neither_the_weights_nor_the_validation():
    first, second = fitted(graph_of()), fitted(graph_of(first_time(2)))
    assert first.history == second.history
    torch.testing.assert_close(first.model.state_dict(), second.model.state_dict(), rtol=0, atol=0)
    np.testing.assert_array_equal(first.predictions.val.scores, second.predictions.val.scores)
    assert (first.predictions.test.scores != second.predictions.test.scores).any()


def test_the_validation_period_changes_no_step_of_training():
    first, second = fitted(graph_of()), fitted(graph_of(first_time(1)))
    assert [e.train_loss for e in first.history] == [e.train_loss for e in second.history]
    assert [e.val_loss for e in first.history] != [e.val_loss for e in second.history]


def test_unlabelled_nodes_are_seen_in_their_own_period():
    graph = graph_of()
    early, before_test = first_time(1) > TIMES, first_time(2) > TIMES
    assert graph.training_view().num_nodes == early.sum() > graph.split.train.size
    np.testing.assert_array_equal(graph.validation_view().features, graph.features[before_test])
    fewer = replace(graph.split, periods=np.where(graph.labels < 0, 2, graph.split.periods))
    assert replace(graph, split=fewer).fingerprint != graph.fingerprint


def test_the_test_nodes_are_scored_in_the_whole_graph():
    graph = graph_of()
    result = fitted(graph, device="cpu")
    scores = class_scores(graph, result.model, "aug_norm", torch.device("cpu")).log_softmax(1)
    np.testing.assert_array_equal(result.predictions.val.nodes, graph.split.val)
    np.testing.assert_allclose(result.predictions.test.scores, scores[graph.split.test], atol=1e-6)


def test_a_method_that_makes_its_own_graph_is_refused():
    with pytest.raises(NotApplicableError, match="split by time"):
        lab.fit(graph_of(), lab.GCNb(depth=2), method=lab.ErdosRenyi(drop_rate=0.5))
