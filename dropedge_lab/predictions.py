"""What a rerun predicted for its validation and test nodes, from which intervals are built."""

import json
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dropedge_lab.tasks import task_of
from dropedge_lab.tasks.task import Task

_TRAIT = "test.trait."


@dataclass(frozen=True, eq=False)
class Predicted:
    """A model's answers for M nodes.

    nodes:  their indices in the graph, in order.
    labels: their true labels, as the graph has them.
    scores: for `classes`, M×C log-probabilities. For `multilabel`, M×L log-odds. For `regression`,
            M×1 numbers in the target's own units.
    traits: for a stored run's test nodes, each one's `degree` and `homophily`.
    names:  for those too, the classes' names.
    """

    nodes: np.ndarray
    labels: np.ndarray
    scores: np.ndarray
    _: KW_ONLY
    traits: Mapping[str, np.ndarray] = field(default_factory=dict, repr=False)
    names: tuple[str, ...] = field(default=(), repr=False)

    @property
    def task(self) -> Task:
        return task_of(self.labels)

    def among(self, is_kept: np.ndarray) -> "Predicted":
        return Predicted(self.nodes[is_kept], self.labels[is_kept], self.scores[is_kept])


class Predictions(NamedTuple):
    val: Predicted
    test: Predicted


def as_file(predictions: Predictions, *, exact: bool) -> bytes:
    """As safetensors. Unless `exact`, a score takes two bytes, and each best class stays best."""
    from safetensors.numpy import save

    arrays: dict[str, np.ndarray] = {}
    for part, each in predictions._asdict().items():
        arrays |= {
            f"{part}.nodes": _narrowest(each.nodes),
            f"{part}.labels": _narrowest(each.labels),
            f"{part}.scores": each.scores if exact else _halved(each.scores),
        }
    test = predictions.test
    arrays |= {f"{_TRAIT}{name}": _narrowest(values) for name, values in test.traits.items()}
    return save(arrays | {"names": np.frombuffer(json.dumps(test.names).encode(), np.uint8)})


def from_file(content: bytes) -> Predictions | None:
    """None if it is damaged, since tables can do without."""
    from safetensors import SafetensorError
    from safetensors.numpy import load

    def part(name: str) -> Predicted:
        nodes, labels, scores = (arrays[f"{name}.{key}"] for key in ("nodes", "labels", "scores"))
        scores = scores.astype(np.promote_types(scores.dtype, np.float32))
        return Predicted(nodes.astype(np.int64), task_of(labels).as_labels(labels), scores)

    try:
        arrays = load(content)
        traits = {key.removeprefix(_TRAIT): arrays[key] for key in arrays if key.startswith(_TRAIT)}
        names = tuple(json.loads(arrays["names"].tobytes())) if "names" in arrays else ()
        return Predictions(part("val"), replace(part("test"), traits=traits, names=names))
    except (SafetensorError, KeyError, ValueError):
        return None


def read_file(path: Path) -> Predictions | None:
    return from_file(path.read_bytes()) if path.is_file() else None


def _narrowest(numbers: np.ndarray) -> np.ndarray:
    if numbers.dtype.kind == "f":
        return numbers
    return numbers.astype(np.min_scalar_type(numbers.max(initial=0)))


def _halved(scores: np.ndarray) -> np.ndarray:
    halves = scores.clip(np.finfo(np.float16).min).astype(np.float16)
    # Rounding can tie the best class with an earlier one.
    tied = np.flatnonzero(halves.argmax(1) != scores.argmax(1))
    best = tied, scores[tied].argmax(1)
    halves[best] = np.nextafter(halves[best], np.float16(np.inf))
    return halves
