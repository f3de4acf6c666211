"""What each file in conf/model, sampler and method must do. A new one is tested by being there."""

import inspect
import pkgutil
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml

from dropedge_lab import MLP, DropEdge, GCNb, PyGModel, TrainSettings, fit, load_planetoid
from dropedge_lab.errors import NotApplicableError
from dropedge_lab.models.inputs import input_features
from dropedge_lab.ops.adjacency import Adjacency
from dropedge_lab.ops.device import plain_path
from dropedge_lab.ops.edges import Edges
from dropedge_lab.ops.normalization import NORMALIZATIONS
from dropedge_lab.tasks import TASKS
from dropedge_lab.training.applicability import check_applicable
from tests.graphs import CPU, assert_close, small_graph, with_task

CONF = Path(__file__).parents[1] / "conf"
# They have no layers, and a contract of their own in tests/models/test_estimators.py.
ESTIMATORS = ["label_propagation", "trees", "trees_no_graph"]
MODELS, SAMPLERS = (
    sorted({file.stem for file in (CONF / group).glob("*.yaml")} - {*ESTIMATORS})
    for group in ("model", "sampler")
)
# The other methods only choose a sampler.
ALL_METHODS = {f.stem for f in (CONF / "method").glob("*.yaml") if "_target_" in f.read_text()}
# These act before or after the passes; tests/methods/test_around_passes.py has their contract.
AROUND_PASSES = [
    *("correct_smooth", "diffusion", "graph_features", "labels", "laplacian_pe", "virtual_node")
]
METHODS = sorted(ALL_METHODS - {*AROUND_PASSES})
TAKE_NO_METHOD = {"asgcn", "dcnn", "fastgcn", "graphsage_sampled", "kled"}
REFUSED = {("mlp", "dropmessage"), ("pyg", "dropmessage")}
GRAPH = small_graph(sparse=True)


def configured(group, name, **changes):
    """The file's object, with those of the changes that it takes, and its training settings."""
    file = yaml.safe_load((CONF / group / f"{name}.yaml").read_text())
    arguments = dict(file.get(group, file))
    target = pkgutil.resolve_name(arguments.pop("_target_"))
    wanted = {"depth": file.get("depth", 2)} | changes
    taken = {key: wanted[key] for key in wanted.keys() & inspect.signature(target).parameters}
    return target(**arguments | taken), file.get("train", {})


def small_model(name, **changes):
    return configured("model", name, hidden=16, **changes)[0]


def every_part(drop_rate):
    """Each model that reads edges under DropEdge, and each sampler under GCN-b."""
    models = [
        pytest.param(
            small_model(name), DropEdge(drop_rate=drop_rate * (name != "mlp")), id=f"model={name}"
        )
        for name in MODELS
    ]
    samplers = [
        pytest.param(
            GCNb(depth=3, hidden=16),
            configured("sampler", name, drop_rate=drop_rate)[0],
            id=f"sampler={name}",
        )
        for name in SAMPLERS
    ]
    return pytest.mark.parametrize(("model", "sampler"), models + samplers)


every_method = pytest.mark.parametrize(
    ("model", "method"),
    [
        pytest.param(
            small_model(m, depth=3),
            configured("method", name)[0],
            id=f"{m}-{name}",
            marks=() if m in ("gcn_b", "gcnii", "appnp", "gat") else pytest.mark.slow,
        )
        for m, name in product(MODELS, METHODS)
        if m not in TAKE_NO_METHOD and (m, name) not in REFUSED
    ],
)


def run(model, sampler, graph=GRAPH, seed=0, device="cpu", method=None, epochs=3):
    options = {"settings": TrainSettings(epochs=epochs), "seed": seed, "device": device}
    return fit(graph, model, sampler=sampler, method=method, **options)


def with_other_labels():
    """The graph, with a wrong label on every node outside the training set."""
    labels = (GRAPH.labels + 1) % GRAPH.num_classes
    labels[GRAPH.split.train] = GRAPH.labels[GRAPH.split.train]
    return replace(GRAPH, labels=labels)


@pytest.fixture(autouse=True, scope="module")
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.mark.parametrize("name", [*MODELS, "label_propagation", "trees"])
def test_python_has_the_defaults_of_the_command_line(name):
    model, train = configured("model", name)
    common = yaml.safe_load((CONF / "config.yaml").read_text())
    wanted = TrainSettings(**common["train"] | train, metric=common["metric"])
    assert TrainSettings().for_model(model) == wanted
    assert TrainSettings(epochs=50).for_model(model) == replace(wanted, epochs=50)
    written = yaml.safe_load((CONF / "model" / f"{name}.yaml").read_text())["model"]
    for key, parameter in inspect.signature(type(model)).parameters.items():
        # These two choose the model, and do not tune it.
        if key not in ("conv", "class_name") and parameter.default is not parameter.empty:
            assert parameter.default == (written | {"depth": model.depth})[key]


def test_fit_trains_with_the_models_defaults():
    model, train = configured("model", "dcnn")
    assert fit(GRAPH, model).history == fit(GRAPH, model, settings=TrainSettings(**train)).history


@every_part(drop_rate=1)
def test_outputs_and_gradients_are_finite_with_no_edges_left(path, model, sampler):
    result = run(model, sampler)
    # Adam spreads a gradient that is not finite to the weights, and so to the next loss.
    assert not result.diverged
    assert np.isfinite([(epoch.train_loss, epoch.val_loss) for epoch in result.history]).all()


@every_part(drop_rate=0.4)
def test_the_same_seed_gives_the_same_result(path, model, sampler):
    first = run(model, sampler)
    assert not first.diverged
    assert first.history == run(model, sampler).history != run(model, sampler, seed=1).history


@every_part(drop_rate=0.4)
def test_no_label_outside_the_training_set_is_used(model, sampler):
    honest, changed = run(model, sampler), run(model, sampler, with_other_labels())
    assert [e.train_loss for e in honest.history] == [e.train_loss for e in changed.history]
    assert honest.history[0].val_loss != changed.history[0].val_loss


def scores_and_gradients(model, adjacency, keep, device=CPU):
    normalization = model.normalization or NORMALIZATIONS["aug_norm"]
    keep = None if keep is None else keep.to(device)
    matrix = Edges(adjacency, device).normalized(normalization, keep)
    scores = model.to(device).eval()(input_features(GRAPH, model, device), Adjacency.fixed(matrix))
    weights = list(model.parameters())
    gradients = (
        torch.autograd.grad(scores.sin().sum(), weights, allow_unused=True) if weights else ()
    )
    return [scores.cpu(), *(gradient.cpu() for gradient in gradients if gradient is not None)]


@every_part(drop_rate=0.4)
@pytest.mark.parametrize("other", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_the_two_paths_agree_on_the_same_draw(model, sampler, other):
    trained = run(model, sampler).model
    graph = replace(GRAPH, adjacency=sampler.rewire(GRAPH, 0))
    edges = Edges(graph.adjacency, CPU)
    sampler.prepare(graph, edges)
    keep = sampler.keep(edges, torch.Generator().manual_seed(0))
    fast = scores_and_gradients(trained, graph.adjacency, keep)
    with plain_path():
        plain = scores_and_gradients(trained, graph.adjacency, keep, torch.device(other))
    for one, another in zip(fast, plain, strict=True):
        assert_close(one, another, 1e-4)


@pytest.mark.gpu
@every_part(drop_rate=0.4)
def test_trains_on_a_gpu_the_same_way_every_time(model, sampler):
    result = run(model, sampler, device="cuda")
    assert not result.diverged
    if not isinstance(model, PyGModel):  # PyG's scattered sums round differently each time.
        assert result.history == run(model, sampler, device="cuda").history
    assert all(weight.is_cuda for weight in result.model.parameters())


@pytest.mark.parametrize(("model", "method"), sorted({*product(TAKE_NO_METHOD, METHODS), *REFUSED}))
def test_a_method_refuses_a_model_that_it_cannot_act_on(model, method):
    with pytest.raises(NotApplicableError):
        check_applicable(small_model(model), [configured("method", method)[0]])


@every_method
def test_a_method_acts_the_same_way_every_time_and_on_both_paths(model, method):
    def losses(result):
        return [epoch.train_loss for epoch in result.history]

    first = run(model, None, method=method, epochs=2)
    assert losses(first) == losses(run(model, None, with_other_labels(), method=method, epochs=2))
    assert losses(first)[0] != losses(run(model, None, epochs=1))[0]
    fast = scores_and_gradients(first.model, GRAPH.adjacency, None)
    with plain_path():
        plain = scores_and_gradients(first.model, GRAPH.adjacency, None)
    for one, another in zip(fast, plain, strict=True):
        assert_close(one, another, 1e-4)


@every_method
def test_a_method_stays_finite_with_no_edges_left(model, method):
    sampler = None if isinstance(model, MLP) else DropEdge(drop_rate=1)  # It reads no edges.
    result = run(model, sampler, method=method, epochs=2)
    assert not result.diverged
    assert np.isfinite([(epoch.train_loss, epoch.val_loss) for epoch in result.history]).all()


OTHER_TASKS = {name: with_task(GRAPH, name) for name in TASKS if name != "classes"}


def assert_learns(graph, model, method=None):
    """It makes up half of what the trivial predictor lacks."""
    trivial = graph.task.trivial_score(graph.task.metric(None), graph.labels[graph.split.val])
    enough = (1 + trivial) / 2
    result = fit(
        graph,
        model,
        method=method,
        settings=TrainSettings(lr=0.02, epochs=200),
        on_epoch=lambda epoch: epoch.val_score > enough,
    )
    assert result.val_score > enough


@pytest.mark.parametrize(("name", "task"), [*product(MODELS, OTHER_TASKS)])
def test_a_model_learns_every_task_or_refuses_it(name, task):
    model = small_model(name, dropout=0.1, input_dropout=0.1)
    if name == "kled":
        with pytest.raises(NotApplicableError, match=f"only for classes, but the task is {task}"):
            fit(OTHER_TASKS[task], model)
    else:
        assert_learns(OTHER_TASKS[task], model)


@pytest.mark.parametrize("task", OTHER_TASKS)
@pytest.mark.parametrize(
    ("model", "group", "name"),
    [(model, "method", name) for model, name in product(("gcn_b", "appnp"), sorted(ALL_METHODS))]
    + [("gcn_b", "sampler", name) for name in SAMPLERS],
)
def test_a_method_serves_every_task(model, group, name, task):
    method = configured(group, name, **{"drop_rate": 0.2} if group == "sampler" else {})[0]
    is_refused = (model, name, task) == ("appnp", "nodenorm", "regression")
    model = small_model(model, depth=3, dropout=0.1)
    if is_refused:
        with pytest.raises(NotApplicableError, match="has only one"):
            check_applicable(model, [method], OTHER_TASKS[task])
    elif method.replaces_graph():  # Its edges may hold nothing to learn from.
        assert not run(model, method, OTHER_TASKS[task]).diverged
    else:
        assert_learns(OTHER_TASKS[task], model, method)


@pytest.mark.slow
@pytest.mark.parametrize("name", MODELS)
def test_the_defaults_learn_cora(name, monkeypatch):
    monkeypatch.delenv("XDG_CACHE_HOME")
    model, train = configured("model", name)
    # The commonest class has 29%, and the features alone give about 73%.
    enough = 0.7 if name == "mlp" else 0.8
    result = fit(
        load_planetoid("cora"),
        model,
        settings=TrainSettings(**train),
        score_test=False,
        on_epoch=lambda epoch: epoch.val_acc > enough,
    )
    assert result.val_acc > enough
