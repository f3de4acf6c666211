import pytest
import torch

import dropedge_lab as lab
from dropedge_lab.training.applicability import check_applicable
from tests.graphs import small_graph
from tests.test_contract import MODELS, small_model

GRAPH = small_graph(sparse=True)


class Precomputed(lab.GCNb):
    def prepare(self, graph):
        self.whole = lab.Adjacency.of(graph)

    def forward(self, x, adjacency):
        return super().forward(x, self.whole)


class Remembering(lab.GCNb):
    def forward(self, x, adjacency):
        first = vars(self).setdefault("first", adjacency.draw())
        return super().forward(x, lab.Adjacency.fixed(first))


class Gated(lab.Backbone):
    def build(self, features, classes):
        self.linear, self.gate = lab.Linear(features, classes), torch.nn.Parameter(torch.zeros(()))

    def forward(self, x, adjacency):
        return self.linear(x + self.gate * (adjacency @ x))


class Regularised(lab.MLP):
    def losses(self, x, adjacency, nodes, labels):
        yield (adjacency @ self(x, adjacency)).square().mean()


class HalfCached(lab.GCNb):
    def forward(self, x, adjacency):
        first = vars(self).setdefault("first", adjacency.draw())
        return self.output(self.layers[0](x, lab.Adjacency.fixed(first)), adjacency)


class Averaging(lab.GCNb):
    def forward(self, x, adjacency):
        scores = super().forward(x, adjacency)
        self.mean = 0.5 * getattr(self, "mean", 0) + 0.5 * scores.detach().mean(0)
        return scores - self.mean


class Discarding(lab.MLP):
    def forward(self, x, adjacency):
        adjacency.edge_index()
        return super().forward(x, adjacency)


class EdgesInEvaluation(lab.MLP):
    def forward(self, x, adjacency):
        scores = super().forward(x, adjacency)
        return scores if self.training else adjacency @ scores


class Deep(lab.GCNb):
    pass


class Smooth(lab.Method):
    def loss(self, run):
        return run.loss + (run.adjacency @ run.scores - run.scores).square().mean()


DROP, REWIRE = lab.DropEdge(drop_rate=0.5), lab.ErdosRenyi(drop_rate=0.5)


def run(model, methods):
    lab.fit(GRAPH, model, method=methods, settings=lab.TrainSettings(epochs=1), device="cpu")


@pytest.mark.parametrize("name", [name for name in MODELS if name != "mlp"])
def test_every_shipped_gnn_takes_a_sampler(name):
    check_applicable(small_model(name), [DROP], GRAPH)


@pytest.mark.parametrize(
    ("model", "methods"),
    [
        pytest.param(Gated(depth=1), [DROP], id="a closed gate"),
        pytest.param(Regularised(depth=2), [DROP], id="edges in its own loss"),
        pytest.param(lab.MLP(depth=2), [Smooth(), DROP], id="edges in a method's loss"),
        pytest.param(Deep(depth=64, hidden=16, dropout=0), [DROP], id="a collapse"),
        pytest.param(Averaging(depth=2), [DROP], id="a running average"),
        pytest.param(Precomputed(depth=2), [REWIRE], id="a new graph in prepare"),
        pytest.param(EdgesInEvaluation(depth=2), [REWIRE], id="a new graph in evaluation"),
        pytest.param(Remembering(depth=2), [REWIRE], id="a new graph in a cache"),
        pytest.param(Remembering(depth=2), [lab.DropEdge(drop_rate=0)], id="nothing dropped"),
    ],
)
def test_a_model_that_does_respond_is_trained(model, methods):
    run(model, methods)


@pytest.mark.parametrize(
    ("model", "sampler", "reason"),
    [
        (lab.MLP(depth=2), DROP, "never reads"),
        (lab.MLP(depth=2), REWIRE, "never reads"),
        (Discarding(depth=2), DROP, "never reads"),
        (Discarding(depth=2), REWIRE, "never reads"),
        (EdgesInEvaluation(depth=2), DROP, "never reads"),
        (Precomputed(depth=2), DROP, "never reads"),
        (Remembering(depth=2), DROP, "cache"),
        (HalfCached(depth=2), lab.NestedDropEdge(drop_rate=0.5), "cache"),
    ],
)
def test_a_sampler_that_would_do_nothing_is_refused(model, sampler, reason):
    for graph in (None, GRAPH):
        with pytest.raises(lab.NotApplicableError, match=reason):
            check_applicable(model, [sampler], graph)
    with pytest.raises(lab.NotApplicableError, match=reason):
        run(model, [sampler])


def test_a_sampler_checks_the_graph_only_when_there_is_one():
    glasso, model = [lab.Glasso(drop_rate=0.5)], lab.GCNb(depth=2)
    check_applicable(model, glasso)
    with pytest.raises(lab.InputError, match="at most 5,000 nodes"):
        check_applicable(model, glasso, small_graph(nodes=5001))
