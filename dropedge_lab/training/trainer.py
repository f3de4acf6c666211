"""One epoch: sample, renormalise, forward, backward, step, validate."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from dropedge_lab.graph import Graph
from dropedge_lab.methods.attached import ATTRIBUTE, Attached, methods_of, training_losses
from dropedge_lab.models.backbone import Backbone
from dropedge_lab.models.inputs import input_features
from dropedge_lab.ops.adjacency import Adjacency
from dropedge_lab.ops.edges import Edges
from dropedge_lab.ops.normalization import NORMALIZATIONS, Normalization
from dropedge_lab.ops.plain import Features
from dropedge_lab.ops.sparse import KnownProduct, SparseMatrix
from dropedge_lab.training.class_weights import balanced, weighted
from dropedge_lab.training.draws import Draws
from dropedge_lab.training.metrics import accuracy, scorer
from dropedge_lab.training.optimizer import Adam
from dropedge_lab.training.reach import Reach
from dropedge_lab.training.replay import Replay, is_replayable
from dropedge_lab.training.settings import TrainSettings


def class_scores(graph: Graph, model: Backbone, normalization: str, device: torch.device) -> Tensor:
    """A trained model's N×C scores, by the very operations that scored its test set."""
    features = input_features(graph, model, device)
    chosen = model.normalization or NORMALIZATIONS[normalization]
    whole = _for_evaluation(Edges(graph.adjacency, device), chosen, features)
    with torch.no_grad():
        scores: Tensor = model.to(device).eval()(features, Adjacency.fixed(whole))
    return scores


def _for_evaluation(edges: Edges, normalization: Normalization, features: Features) -> SparseMatrix:
    # Â·X is the same in every validation, but is worth keeping only if X is dense anyway.
    known = KnownProduct(features) if isinstance(features, Tensor) else None
    return replace(edges.normalized(normalization), known=known)


class Trainer:
    """Holds one run's tensors on its device. The model must be built already."""

    def __init__(
        self,
        graph: Graph,
        model: Backbone,
        normalization: str,
        settings: TrainSettings,
        seed: int,
        device: torch.device,
    ) -> None:
        seen = graph.training_view()
        self.model, self._score = model, scorer(settings.metric, graph)
        chosen = model.normalization or NORMALIZATIONS[normalization]

        edges = Edges(graph.adjacency, device)
        self._features = self._seen_features = input_features(graph, model, device)
        self._whole = undropped = _for_evaluation(edges, chosen, self._features)
        if graph.inductive:
            edges = Edges(seen.adjacency, device)
            undropped = edges.normalized(chosen)
            self._seen_features = input_features(seen, model, device)

        def labelled(source: Graph, nodes: np.ndarray) -> tuple[Tensor, ...]:
            return tuple(torch.as_tensor(v, device=device) for v in (nodes, source.labels[nodes]))

        self._train = labelled(seen, seen.split.train)
        is_balanced = settings.class_weight == "balanced"
        self._weights = balanced(self._train[1], graph.num_classes) if is_balanced else None
        self._held_out = {
            "val": labelled(graph, graph.split.val),
            "test": labelled(graph, graph.split.test),
        }
        model.prepare(seen)
        model.to(device)
        self._reach = Reach(model, self._whole, self._held_out["val"][0])
        attached = getattr(model, ATTRIBUTE, Attached())
        for method in attached:
            method.on_edges(seen, edges)
        self._optimizer = Adam(model, settings.lr, settings.weight_decay)
        # A stream of its own, so that runs with and without DropEdge share weights and dropout.
        stream = int(np.random.SeedSequence(seed).generate_state(1)[0])
        generator = torch.Generator(device).manual_seed(stream)
        droppers = methods_of(model, "keep", "keep_by_layer")
        self._sample = Draws(edges, chosen, undropped, droppers, generator, attached.products)
        replayed = device.type == "cuda" and is_replayable(model)
        self._replay = Replay(generator) if replayed else None

    def epoch(self) -> Tensor:
        """Train, then validate: (train loss, validation loss, score, accuracy) on the device."""
        return self._replay.run(self._epoch) if self._replay else self._epoch()

    def evaluate(self, part: str) -> Tensor:
        """(loss, score, accuracy) on the `val` or the `test` nodes."""
        if part == "test":
            self._replay = None  # Training is over, and the recording holds an epoch's memory.
        nodes, labels = self._held_out[part]
        adjacency = self._reach.adjacency() if part == "val" else Adjacency.fixed(self._whole)
        with torch.no_grad():
            scores = self.model.eval()(self._features, adjacency).index_select(0, nodes)
        loss, correct = cross_entropy(scores, labels, self._weights), accuracy(scores, labels)
        score = correct if self._score is accuracy else self._score(scores, labels)
        return torch.stack([loss.double(), score, correct])

    def _epoch(self) -> Tensor:
        return torch.cat([self._train_once()[None].double(), self.evaluate("val")])

    def _train_once(self) -> Tensor:
        self.model.train()
        losses = []
        steps = training_losses(self.model, self._seen_features, self._sample, *self._train)
        for loss in steps if self._weights is None else weighted(steps, self._weights):
            if loss.requires_grad:
                loss.backward()
                self._optimizer.step()
            losses.append(loss.detach())
        return torch.stack(losses).mean()
