import numpy as np
import pytest
from sklearn.metrics import f1_score, log_loss, roc_auc_score

from dropedge_lab.errors import InputError
from dropedge_lab.lab.api.run import Run
from dropedge_lab.lab.runs.prediction import predict, source_of
from dropedge_lab.lab.runs.reload import load_run
from dropedge_lab.lab.runs.train import train_once
from dropedge_lab.lab.sweep.cell import Cell
from dropedge_lab.records import ESTIMATORS
from tests.lab.harness import COMPOSER

SBM = "dataset=sbm dataset.nodes=200 dataset.edges=600 dataset.features=6 dataset.classes=3"
QUICK = [
    "dataset=toy model=graphsage model.batch_norm=true metric=macro_f1",
    f"{SBM} dataset.inductive=true normalization=bingge drop_rate=0.3 metric=roc_auc",
]
OTHERS = [
    *(
        f"dataset=toy model={name} drop_rate={0.2 * (name not in ('mlp', *ESTIMATORS))}"
        for name in COMPOSER.options("model")
    ),
    *(f"dataset=toy sampler={name} drop_rate=0.5 seed=2" for name in COMPOSER.options("sampler")),
    f"{SBM} dataset.inductive=true model=fastgcn",
    f"{SBM} dataset.inductive=true sampler=erdos_renyi drop_rate=0.5",
]


def saved(store, settings):
    values = COMPOSER.parse([*settings.split(), "train.epochs=4", "threads=1", f"store={store}"])
    return load_run(COMPOSER, train_once(Cell(COMPOSER, values))[0], {"store": str(store)})


@pytest.mark.parametrize(
    "settings", [*QUICK, *(pytest.param(each, marks=pytest.mark.slow) for each in OTHERS)]
)
def test_the_recorded_scores_come_back(store, settings):
    run = saved(store, settings)
    found, recorded = predict(run, run.cell), run.entry.metrics
    labels, val, test = found.graph.labels, found.graph.split.val, found.graph.split.test
    assert found.is_own
    assert found.test_score("accuracy") == recorded["test_acc"]
    loss = log_loss(labels[val], found.scores.softmax(1).numpy()[val])
    assert loss == pytest.approx(recorded["val_loss"], rel=1e-4)
    scores = {
        "accuracy": recorded["test_acc"],
        "macro_f1": f1_score(labels[test], found.scores[test].argmax(1), average="macro"),
        "roc_auc": roc_auc_score(
            labels[test], found.scores.softmax(1).numpy()[test], multi_class="ovr"
        ),
    }
    assert scores[run.trial.train.metric] == pytest.approx(recorded["test_score"])
    if run.trial.is_network:
        points = Run(run).embeddings()
        assert points.shape[:1] == labels.shape and points.std(0).any()


@pytest.mark.parametrize(
    ("settings", "change", "message"),
    [
        ("model=kled", {"dataset.noise": 2.0}, "KLED holds what it learnt"),
        ("sampler=erdos_renyi drop_rate=0.5", {"dataset.noise": 2.0}, "a graph of its own"),
        ("model=gcn", {"dataset": "npz", "dataset.path": "a.npz"}, "does not prepare features"),
        ("model=gcn", {"dataset": "sbm", "dataset.edges": 9}, "takes 8 features and has 3 classes"),
    ],
)
def test_a_new_graph_is_refused_where_it_makes_no_sense(store, settings, change, message):
    run = saved(store, f"dataset=toy {settings}")
    with pytest.raises(InputError, match=message):
        predict(run, source_of(run, change))


@pytest.mark.slow
def test_a_users_own_loader_can_give_a_larger_graph(store):
    run = saved(store, "dataset=toy")
    found = predict(run, source_of(run, {"dataset.size": 120}))
    assert (found.is_own, found.scores.shape) == (False, (120, 3))
    assert np.array_equal(found.graph.split.test, run.graph.split.test)
