from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import combinations
from multiprocessing import get_context

import numpy as np
import pytest
import scipy.sparse as sp

from dropedge_lab import InputError
from dropedge_lab.samplers.glasso import Glasso
from tests.graphs import small_graph
from tests.samplers.draws import graph_of

pytestmark = pytest.mark.usefixtures("cache")


def rewired(graph, drop_rate=0.5, seed=0):
    """The dense adjacency, and the solving time: no two solves take exactly as long."""
    sampler = Glasso(drop_rate=drop_rate)
    return sampler.rewire(graph, seed).toarray(), sampler.rewire_seconds


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("drop_rate", [0.1, 0.5, 0.95, 1])
def test_gives_a_simple_unweighted_graph_with_the_kept_number_of_edges(drop_rate, sparse):
    graph = small_graph(weighted=True, sparse=sparse)
    a, _ = rewired(graph, drop_rate)
    assert np.array_equal(a, a.T) and not a.diagonal().any()
    assert np.count_nonzero(a) == a.sum() == 2 * round(graph.num_edges * (1 - drop_rate))


def test_pubmeds_size_is_refused_with_the_reason_unless_nothing_is_to_be_learnt(cache):
    graph = graph_of([(0, 1), (1, 2)], sp.csr_array((19_717, 500)))
    for attempt in (Glasso(drop_rate=0.5).check, rewired):
        with pytest.raises(InputError, match=r"at most 5,000 nodes.*cube.*19,717"):
            attempt(graph)
    assert [Glasso(drop_rate=rate).rewire(graph, 0).nnz for rate in (0, 1)] == [4, 0]
    assert not cache.exists()


def test_more_edges_than_any_penalty_gives_are_refused():
    rng = np.random.default_rng(0)
    walks = rng.normal(size=(12, 500)).cumsum(axis=0)
    with pytest.raises(InputError, match="needs 59 edges, but graph's features give only"):
        rewired(graph_of(list(combinations(range(12), 2)), walks), 0.1)


def test_the_stored_graph_and_its_time_serve_any_seed_labels_and_storage(cache):
    graph = small_graph(sparse=True)
    first, seconds = rewired(graph)
    other = replace(graph, labels=graph.labels[::-1], features=graph.features.toarray())
    second, reported = rewired(other, seed=1)
    assert np.array_equal(first, second)
    assert reported == seconds > 0
    assert len(list(cache.glob("*.npz"))) == 1


def test_other_features_or_another_count_are_solved_anew(cache):
    graph = small_graph()
    changed = graph.features.copy()
    changed[-1, -1] += 1
    cases = [(graph, 0.5), (graph, 0.6), (replace(graph, features=changed), 0.5)]
    assert len({rewired(*case)[1] for case in cases}) == len(list(cache.glob("*.npz"))) == 3


@pytest.mark.parametrize(
    "damage",
    [lambda b: b"", lambda b: b[: len(b) // 2], lambda b: b[:300] + bytes(8) + b[308:]],
    ids=["empty", "cut", "altered"],
)
def test_a_damaged_file_is_replaced(cache, damage):
    graph = small_graph()
    wanted, seconds = rewired(graph)
    (file,) = cache.glob("*.npz")
    file.write_bytes(damage(file.read_bytes()))
    found, again = rewired(graph)
    assert np.array_equal(found, wanted)
    assert seconds != again == rewired(graph)[1]


def test_an_unwritable_cache_only_warns(cache, capsys):
    cache.parent.mkdir(parents=True)
    cache.write_text("a file in the folder's place")
    assert rewired(small_graph())[0].any()
    assert "cannot be saved" in capsys.readouterr().err


def _seconds_when_started_together(barrier):
    graph = small_graph(nodes=300)
    barrier.wait(120)
    return rewired(graph)[1]


@pytest.mark.slow
def test_workers_that_start_together_solve_once():
    context = get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(2, context) as pool:
        first, second = pool.map(_seconds_when_started_together, [manager.Barrier(2)] * 2)
    assert first == second
