import numpy as np
import pytest
from scipy.special import log_softmax

from dropedge_lab.predictions import Predicted, Predictions, as_file, from_file, read_file


@pytest.mark.parametrize("spread", [1e-5, 1, 1e6])
def test_a_file_keeps_every_nodes_best_class_in_two_bytes_a_score(spread):
    rng = np.random.default_rng(0)
    scores = log_softmax(spread * rng.normal(size=(500, 7)), axis=1).astype(np.float32)
    part = Predicted(np.arange(500) * 200, rng.integers(7, size=500), scores)
    content = as_file(Predictions(part, part), exact=False)
    assert len(content) < 1000 * (7 * 2 + 6)
    for read in from_file(content):
        assert np.array_equal(read.nodes, part.nodes)
        assert np.array_equal(read.labels, part.labels)
        assert np.array_equal(read.scores.argmax(1), scores.argmax(1))
        assert np.allclose(np.exp(read.scores), np.exp(scores), atol=1e-3)
    assert np.array_equal(
        from_file(as_file(Predictions(part, part), exact=True)).test.scores, scores
    )


def test_a_missing_or_damaged_file_gives_none(tmp_path):
    assert read_file(tmp_path / "gone") is None
    assert from_file(b"cut sh") is None
