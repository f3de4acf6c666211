"""Gradient-boosted trees on a node's features and its neighbours' aggregates."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from dropedge_lab.aggregates.aggregator import Aggregator, columns, fullness
from dropedge_lab.aggregates.block import Block, joined, named
from dropedge_lab.aggregates.fitted import Fitted
from dropedge_lab.errors import NotApplicableError, check_count, check_flag, check_number
from dropedge_lab.graph import Graph
from dropedge_lab.models.backbone import TrainingDefaults
from dropedge_lab.models.direction import BOTH_WAYS
from dropedge_lab.models.estimator import Estimator
from dropedge_lab.tasks.task import Task

if TYPE_CHECKING:
    from lightgbm import Booster

# Each class or label takes a tree in every round.
MAX_OUTPUTS = 200
# Of a node's own features, the fullest are kept: this many, or 400 MB.
_MOST_COLUMNS, _MOST_VALUES = 1024, 100_000_000
# Each tree sees this share of the training nodes, and no more than this many.
_ROW_SHARE, _MOST_ROWS = 0.8, 100_000
_FEWEST_ROWS = 20
_ROWS_AT_ONCE = 50_000


class Trees(Estimator):
    """LightGBM (Ke et al. 2017) on a node's features and on what the graph says of it.

    That is its degrees, its edges' columns, and its neighbours' features and training labels, with
    a directed graph's two directions apart. An epoch is a round of boosting.

    depth:        how many hops to aggregate over. Labels come from two at most.
    rate:         the learning rate.
    leaves:       the most leaves in a tree.
    min_leaf:     the fewest training nodes in a leaf.
    column_share: the share of the columns that each tree may use.
    random_cuts:  whether to draw the thresholds at random, which smooths the answers.
    graph:        False leaves a node only its own features.
    labels, in_and_out, edge_columns: False leaves that out.

    >>> import dropedge_lab as lab
    >>> graph = lab.make_sbm(nodes=200, edges=500)
    >>> settings = lab.TrainSettings(epochs=20)
    >>> result = lab.fit(graph, lab.Trees(depth=2), settings=settings)
    """

    training_defaults = TrainingDefaults(epochs=400)
    reads_direction = BOTH_WAYS

    def __init__(
        self,
        *,
        depth: int = 2,
        rate: float = 0.05,
        leaves: int = 15,
        min_leaf: int = 10,
        column_share: float = 0.3,
        random_cuts: bool = False,
        graph: bool = True,
        labels: bool = True,
        in_and_out: bool = True,
        edge_columns: bool = True,
    ) -> None:
        super().__init__(depth=depth)
        self._options = {
            "learning_rate": check_number("model.rate", rate, 1e-6, 1),
            "num_leaves": check_count("model.leaves", leaves, 2, 4096),
            "min_data_in_leaf": check_count("model.min_leaf", min_leaf),
            "feature_fraction": check_number("model.column_share", column_share, 1e-3, 1),
            "extra_trees": check_flag("model.random_cuts", random_cuts),
        }
        flags = {"labels": labels, "in_and_out": in_and_out, "edge_columns": edge_columns}
        flags = {key: check_flag(f"model.{key}", value) for key, value in flags.items()}
        self.aggregator = Aggregator(depth, **flags) if check_flag("model.graph", graph) else None
        self.reads_edges = graph
        if not (self.aggregator and in_and_out):
            self.reads_direction = "undirected"

    def check_task(self, task: Task) -> None:
        if task.width > MAX_OUTPUTS:
            raise NotApplicableError(
                f"Trees take at most {MAX_OUTPUTS} classes or labels, and there are "
                f"{task.width:,}. Choose a neural network."
            )

    def build(self, features: int, classes: int) -> None:
        self.fitted = Fitted()
        if self.aggregator:
            self.aggregator.arrays = {}
        # Learning and scoring read the same graph, whose aggregates take long to make.
        self._aggregates: WeakKeyDictionary[Graph, list[Block]] = WeakKeyDictionary()

    def learn(
        self, seen: Graph, validated: Graph, nodes: np.ndarray, weights: Tensor | None, seed: int
    ) -> Iterator[tuple[float, np.ndarray]]:
        import lightgbm

        kept = min(_MOST_COLUMNS, max(_MOST_VALUES // seen.num_nodes, 1))
        self.fitted.arrays["own"] = np.sort(np.argsort(-fullness(seen), kind="stable")[:kept])
        train = seen.split.train
        rows, self._names = self._inputs(seen, train)
        held_out = self._inputs(validated, nodes).values
        options = self._options | {
            "bagging_fraction": min(_ROW_SHARE, _MOST_ROWS / train.size),
            # A draw from a handful of nodes may be empty.
            "bagging_freq": int(train.size > _FEWEST_ROWS),
            "lambda_l2": 1.0,
            "max_bin": 127,
            "feature_pre_filter": False,
            "seed": seed % 2**31,
            "num_threads": torch.get_num_threads(),
            "deterministic": True,
            "force_col_wise": True,
            "verbosity": -1,
        }
        first, self._boosters = None, []
        for objective, labels, weight in self._problems(seen.labels[train], weights):
            data = lightgbm.Dataset(rows, labels, first, weight, params=options).construct()
            self._boosters.append(lightgbm.Booster(options | objective, data))
            first = first or data
        del rows
        total: Any = 0
        # Each booster's rounds after each epoch. They fall behind where a round finds no cut.
        self._rounds = [[0] * len(self._boosters)]
        while True:
            for booster in self._boosters:
                booster.update()
            total = total + self._raw(self._boosters, held_out, self._rounds[-1])
            self._rounds.append([booster.current_iteration() for booster in self._boosters])
            yield sum(booster.eval_train()[0][2] for booster in self._boosters), self._scores(total)

    def keep(self, epochs: int) -> None:
        gains: Counter[str] = Counter()
        texts = []
        for booster, rounds in zip(self._boosters, self._rounds[epochs], strict=True):
            texts.append(booster.model_to_string(rounds))
            own = booster.feature_importance("gain", rounds)
            for name, gain in zip(self._names, own.tolist(), strict=True):
                gains[name] += gain
        shares = {name: gain / gains.total() for name, gain in gains.most_common() if gain}
        saved = json.dumps({"boosters": texts, "importance": shares}).encode()
        self.fitted.arrays["trees"] = np.frombuffer(saved, np.uint8)
        del self._boosters, self._rounds

    def scores(self, graph: Graph, nodes: np.ndarray) -> np.ndarray:
        from lightgbm import Booster

        boosters = [Booster(model_str=text) for text in self._saved()["boosters"]]
        parts = np.array_split(nodes, 1 + nodes.size // _ROWS_AT_ONCE)
        first = [0] * len(boosters)
        raw = [self._raw(boosters, self._inputs(graph, part).values, first) for part in parts]
        return self._scores(np.vstack(raw))

    def importance(self) -> dict[str, float]:
        return dict(self._saved()["importance"])

    def _saved(self) -> Any:
        return json.loads(self.fitted.arrays["trees"].tobytes())

    def _inputs(self, graph: Graph, nodes: np.ndarray) -> Block:
        """Only these nodes' rows, since a large graph's would not fit in memory twice."""
        if graph not in self._aggregates:
            self._aggregates[graph] = self.aggregator.blocks(graph) if self.aggregator else []
        own, names = self.fitted.arrays["own"], graph.feature_names
        blocks = [Block(columns(graph.features[nodes], own), [names[i] for i in own])]
        blocks += [Block(values[nodes], names) for values, names in self._aggregates[graph]]
        if not any(block.names for block in blocks):  # LightGBM needs a column.
            return named("nothing", np.zeros(nodes.size))
        return joined(blocks)

    def _problems(
        self, labels: np.ndarray, weights: Tensor | None
    ) -> Iterator[tuple[dict[str, Any], np.ndarray, np.ndarray | None]]:
        """LightGBM's objective, labels and weights, for each booster that the task needs."""
        task, scales = self.task, None if weights is None else weights.cpu().numpy()
        if task.takes_softmax:
            several = {"objective": "multiclass", "num_class": task.width}
            objective = several if task.width > 2 else {"objective": "binary"}
            yield objective, labels, None if scales is None else scales[labels]
            return
        for index, column in enumerate(task.targets(labels).T):
            weight = None if scales is None else np.where(column, scales[index], 1)
            yield {"objective": "binary" if task.names else "regression"}, column.copy(), weight

    def _raw(self, boosters: list["Booster"], rows: np.ndarray, since: list[int]) -> np.ndarray:
        """The sum of each booster's trees from these rounds on."""
        parts = []
        for booster, start in zip(boosters, since, strict=True):
            part = np.zeros((len(rows), booster.num_model_per_iteration()))
            # A round that finds no cut adds no tree.
            if len(rows) and start < booster.current_iteration():
                threads = torch.get_num_threads()
                found = booster.predict(rows, start, raw_score=True, num_threads=threads)
                part = np.reshape(found, part.shape)
            parts.append(part)
        return np.hstack(parts)

    def _scores(self, raw: np.ndarray) -> np.ndarray:
        """Of two classes, a booster scores only the second."""
        return np.pad(raw, ((0, 0), (self.task.width - raw.shape[1], 0))).astype(np.float32)
