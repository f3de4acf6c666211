"""AS-GCN: adaptive layer-wise sampling (Huang, Zhang, Rong and Huang 2018)."""

from dataclasses import dataclass

from torch import Tensor

from dropedge_lab.errors import check_count, check_number
from dropedge_lab.models.backbone import TrainingDefaults
from dropedge_lab.models.baselines.importance import MAX_SAMPLES, ColumnSampler
from dropedge_lab.models.baselines.minibatch import BlockSampler, MiniBatch, SampledBlock
from dropedge_lab.models.layers import Linear
from dropedge_lab.ops import functional
from dropedge_lab.ops.entries import Entries, squared_column_norms, take_rows
from dropedge_lab.ops.plain import Features
from dropedge_lab.ops.sparse import SparseMatrix


@dataclass(frozen=True, kw_only=True)
class _AdaptiveBlock(SampledBlock):
    """A `SampledBlock` with what AS-GCN's variance term needs.

    norms:  ‖Â[targets,u]‖ for each source u.
    chance: q(u), the probability of drawing u, with its gradient.
    """

    norms: Tensor
    chance: Tensor


class ASGCN(MiniBatch):
    """AS-GCN: `GCNb` trained on mini-batches, with a learnt sampler of each layer's nodes.

    A layer's nodes are drawn among the neighbours of the layer above (the targets), with
    probability q(u) ∝ ‖Â[targets,u]‖·(1 + relu(xᵤ·w)). The second factor estimates the size of u's
    message, which would give the least variance but is not known until u is computed.

    depth, hidden, dropout, batch_size: see `MiniBatch`.
    samples:         the number of nodes drawn for each layer, with replacement.
    variance_weight: λ in cross-entropy + λ·(variance of the class scores). Only this term trains w.

    >>> import dropedge_lab as lab
    >>> graph = lab.make_sbm(nodes=200, edges=500)
    >>> model = lab.ASGCN(depth=2, samples=64)
    >>> result = lab.fit(graph, model, settings=lab.TrainSettings(epochs=5))
    """

    training_defaults = TrainingDefaults(weight_decay=1e-4, epochs=40)

    def __init__(
        self,
        *,
        depth: int,
        hidden: int = 128,
        dropout: float = 0.5,
        batch_size: int = 128,
        samples: int = 512,
        variance_weight: float = 0.5,
    ) -> None:
        super().__init__(depth=depth, hidden=hidden, dropout=dropout, batch_size=batch_size)
        # A variance takes two draws to estimate.
        self.samples = check_count("model.samples", samples, 2, MAX_SAMPLES)
        self.variance_weight = check_number("model.variance_weight", variance_weight)

    def build(self, features: int, classes: int) -> None:
        super().build(features, classes)
        self.score = Linear(features, 1, bias=False, relu=True)

    def block_sampler(self, matrix: SparseMatrix, x: Features, layer: int) -> BlockSampler:
        def sample(targets: Tensor) -> SampledBlock:
            reach, candidates = Entries.of_rows(matrix, targets).compact()
            norms = squared_column_norms(reach.matrix()).sqrt()
            importance = norms * (1 + self.score(take_rows(x, candidates))[:, 0])
            # Replace NaN, so that a diverged run gets as far as its loss, where it is detected.
            columns = ColumnSampler(importance.detach().nan_to_num(1.0))
            entries, drawn = columns.sample(reach, self.samples).compact()
            return _AdaptiveBlock(
                matrix=entries.matrix(),
                sources=candidates[drawn],
                norms=norms[drawn],
                chance=importance[drawn] / importance.sum(),
            )

        return sample

    def batch_loss(self, block: SampledBlock, h: Features, labels: Tensor) -> Tensor:
        assert isinstance(block, _AdaptiveBlock) and self.output.bias is not None
        messages = functional.linear(h, self.output.weight)
        estimate = functional.propagate(block.matrix, messages)
        variance = self._variance(block, messages, estimate)
        return self.task.loss(estimate + self.output.bias, labels) + self.variance_weight * variance

    def _variance(self, block: _AdaptiveBlock, messages: Tensor, estimate: Tensor) -> Tensor:
        """The mean variance of `estimate`'s entries. It and its gradient are unbiased.

        With t draws it is (M − ‖Â·messages‖²)/t, where M = Σᵤ ‖Â[targets,u]‖²·‖messageᵤ‖²/q(u).
        The block estimates that sum like any other, and only M depends on the sampler.
        """
        terms = squared_column_norms(block.matrix).sqrt() * block.norms * messages.square().sum(1)
        moment, fixed_moment = ((terms / q).sum() for q in (block.chance, block.chance.detach()))
        draws = self.samples
        squared_mean = (draws * estimate.square().sum() - fixed_moment) / (draws - 1)
        return (moment - squared_mean) / (draws * estimate.numel())
