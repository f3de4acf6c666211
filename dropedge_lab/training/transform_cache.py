"""One call of a method's `transform`, which is cached under its code, its settings and its input.

The input is the graph without its labels and split, unless the call turns out to read those.
"""

import copy
import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import fields, replace
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp
import torch

from dropedge_lab.cache import Arrays, Shelf, cached, size_of
from dropedge_lab.errors import InputError
from dropedge_lab.graph import Graph
from dropedge_lab.methods.method import Method
from dropedge_lab.models.user_code import lent
from dropedge_lab.ops.compiling import clock
from dropedge_lab.ops.device import seeded
from dropedge_lab.remarks import say
from dropedge_lab.training.digest import digest

_OF_THE_SPLIT = ("labels", "split", "task", "inductive", "notes")
_READS = {*_OF_THE_SPLIT, "fingerprint", "__dict__", "__reduce_ex__"}
# The functions that only carry the labels and the split over to a new graph.
_CARRIERS = {
    *(("dataclasses", name) for name in ("replace", "_replace")),
    *((Graph.__module__, name) for name in ("__post_init__", "_check_nodes", "with_nodes")),
}
_MATRICES, _CSR_PARTS, _STATE = ("adjacency", "features"), ("data", "indices", "indptr"), "state."
# A result that is made faster than a file would be read stays in memory.
_SECONDS_FOR_A_FILE, _BYTES_A_SECOND = 0.02, 2**29
_SECONDS_FOR_A_WARNING = 1


class _Watched(Graph):
    """Counts the reads of its labels and split. So do the graphs that are made from it."""

    reads: ClassVar[int] = 0

    def __getattribute__(self, name: str) -> Any:
        if name in _READS:
            caller = sys._getframe(1)
            if (caller.f_globals.get("__name__"), caller.f_code.co_name) not in _CARRIERS:
                _Watched.reads += 1
        return super().__getattribute__(name)


def transform_once(method: Method, graph: Graph) -> tuple[Graph, float]:
    """The graph after `transform`, and the seconds that this took when it last ran."""
    given = graph.with_training_labels()
    found = _through_cache(method, given) if method.caches_transform else _run(method, given)[0]
    changed = {name: _matrix(found, name) for name in _MATRICES if f"{name}.data" in found}
    if more := int(found["nodes"]) - graph.num_nodes:
        graph = graph.with_nodes(more)
    return replace(graph, directed=bool(found["directed"]), **changed), float(found["seconds"])


def _through_cache(method: Method, graph: Graph) -> Arrays:
    name, before = type(method).__name__, copy.deepcopy(method)
    rest = [getattr(graph, each.name) for each in fields(graph) if each.name not in _OF_THE_SPLIT]
    inputs = [digest(*map(_plain, rest))]
    inputs.append(digest(inputs[0], *(getattr(graph, each) for each in _OF_THE_SPLIT)))

    def uncached(found: Arrays, reason: str) -> Arrays:
        if found["seconds"] > _SECONDS_FOR_A_WARNING:
            say(f"Warning: {name}.transform runs again for every training, since {reason}.")
        return found

    try:
        keys = [digest(method, each) for each in inputs]
    except Exception as error:
        return uncached(_run(method, graph)[0], f"what it uses cannot be hashed ({error})")

    def make(shelf: Shelf) -> Arrays:
        found, reads_split = _run(method, graph)
        if (state := _restoring(before, method)) is None:
            return uncached(found, "it changes the method; keep what it fits in a buffer")
        if found["seconds"] > _SECONDS_FOR_A_FILE + size_of(found) / _BYTES_A_SECOND:
            shelf.save(keys[reads_split], found | state)
        else:
            shelf.hold(keys[reads_split], found | state)
        # The call may have changed a global, such as a random generator, and with it the key.
        if (later := digest(before, inputs[reads_split])) != keys[reads_split]:
            shelf.hold(later, found | state)
        return found

    found = cached("transforms", keys, make, f"running {name}.transform")
    _restore(method, found)
    return found


def _run(method: Method, graph: Graph) -> tuple[Arrays, bool]:
    """What `transform` changed, and whether it read the labels or the split."""
    watched = object.__new__(_Watched)
    vars(watched).update(vars(lent(graph, method.transform)))
    reads, started = _Watched.reads, clock()
    with _same_draws():
        result = method.transform(watched)
    seconds, reads_split = clock() - started, _Watched.reads != reads
    _check(type(method).__name__, graph, result)
    directed = graph.directed or result.directed
    found = {"seconds": seconds, "nodes": result.num_nodes, "directed": directed}
    for name in _MATRICES:
        old, new = (_arrays(getattr(each, name), name) for each in (graph, result))
        if old.keys() != new.keys() or not all(np.array_equal(old[key], new[key]) for key in old):
            found |= new
    return {key: np.asarray(value) for key, value in found.items()}, reads_split


def _check(name: str, graph: Graph, result: object) -> None:
    if not isinstance(result, Graph):
        raise InputError(f"{name}.transform must return a Graph; got {type(result).__name__}.")
    nodes, train = graph.num_nodes, graph.split.train
    if result.num_nodes < nodes:
        raise InputError(
            f"{name}.transform returned {result.num_nodes:,} of the {nodes:,} nodes, but it may "
            "only append nodes. To leave one out, remove its edges."
        )
    has_ids = graph.node_ids is not None and result.node_ids is not None
    if not np.array_equal(result.labels[train], graph.labels[train]) or (
        has_ids and not np.array_equal(result.ids[:nodes], graph.ids)
    ):
        raise InputError(
            f"{name}.transform reordered the nodes or changed their labels. Keep them as they "
            "are, and put new nodes last, as graph.with_nodes does."
        )


@contextmanager
def _same_draws() -> Iterator[None]:
    """Every run and `predict` must get the same graph, even if the cache has lost it."""
    python, numpy = random.getstate(), np.random.get_state()
    random.seed(0)
    np.random.seed(0)
    try:
        with seeded(0, torch.device("cpu")):
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)


def _restoring(before: Method, after: Method) -> Arrays | None:
    """The state that makes the one into the other, or None if `state_dict` does not hold it all."""
    with suppress(Exception):
        if digest(before) == digest(after):
            return {}
        state = {_STATE + key: value.numpy().copy() for key, value in after.state_dict().items()}
        _restore(twin := copy.deepcopy(before), state)
        if digest(twin) == digest(after):
            return state
    return None


def _restore(method: Method, found: Arrays) -> None:
    own = [key for key in found if key.startswith(_STATE)]
    if state := {key.removeprefix(_STATE): torch.tensor(found[key]) for key in own}:
        method.load_state_dict(state)


def _plain(value: Any) -> Any:
    """A sparse matrix also holds flags, which depend on how it has been used."""
    return _arrays(value, "") if sp.issparse(value) else value


def _arrays(matrix: np.ndarray | sp.csr_array, name: str) -> dict[str, Any]:
    if isinstance(matrix, np.ndarray):
        return {f"{name}.data": matrix}
    return {f"{name}.{part}": getattr(matrix, part) for part in (*_CSR_PARTS, "shape")}


def _matrix(found: Arrays, name: str) -> Any:
    if f"{name}.shape" not in found:
        return found[f"{name}.data"]
    parts = tuple(found[f"{name}.{part}"] for part in _CSR_PARTS)
    return sp.csr_array(parts, tuple(found[f"{name}.shape"]))
