"""A result may change only with a setting or a revision number, or stores would mix the two.

revisions.json has, for each part, the settings of a short run and what it gave. After adding a
part, a setting or a revision, record it with `python -m tests.lab.sweep.test_revisions`. That
refuses to record a changed result under unchanged settings and revisions.
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
import torch

from dropedge_lab.lab.execution.pruning import PruningCallback
from dropedge_lab.lab.execution.trial import Outcome, attempt, train
from dropedge_lab.lab.sweep import revisions
from dropedge_lab.lab.sweep.revisions import REVISIONS, Revision
from dropedge_lab.lab.sweep.sweeper import plan
from dropedge_lab.training.fit import Epoch
from tests.lab.harness import COMPOSER, planned

FILE = Path(__file__).with_name("revisions.json")
SPACE = "train.lr=interval(0.01,0.1) model.dropout=choice(0.1,0.3,0.5) train.epochs=100 trials=14"
OWN_DEPTH = ("kled", "fastgcn", "asgcn", "graphsage_sampled")
TRAININGS = [
    *(
        f"model={name}" + " depth=3" * (name not in OWN_DEPTH)
        for name in COMPOSER.options("model")
        if name != "moody"
    ),
    *(f"method={name} depth=4" for name in COMPOSER.options("method")),
    *(f"normalization={name}" for name in ("first_order", "bingge", "aug_rwalk", "sym")),
    "model=pyg method=dropedge+pairnorm depth=3",
    "model.batch_norm=true model.self_weight=true depth=3",
    "drop_rate=0.5 sampler.layerwise=true sampler.symmetric=true",
    "train.class_weight=balanced metric=macro_f1",
    "train.optimizer=adamw train.schedule=cosine train.warmup=1 train.clip=0.1",
    "train.label_smoothing=0.2 train.class_weight=balanced",
]
SEARCHES = [
    f"search={name}{prune}" for name in ("random", "guided") for prune in ("", " prune=true")
]


def training(case, store):
    words = ["dataset=toy", "train.epochs=4", "device=cpu", f"store={store}", *case.split()]
    (study,) = plan(COMPOSER, attempt, None, words).studies
    outcome = train(study.next_job().trial, study.cell.graph, "cpu")
    return study, [*outcome.curves["train_loss"], *outcome.curves["val_loss"]] + (
        # It acts only after the last epoch.
        [outcome.metrics["val_loss"]] if "correct_smooth" in case else []
    )


def search(case, store):
    """Each trial's learning rate and length, and the winner, on made-up learning curves."""
    (study,) = planned(store, *case.split(), *SPACE.split()).studies
    found = []
    while study.trials_left:
        job = study.next_job()
        rate, trial, scores = job.point["train.lr"], job.trial, []
        pruner = PruningCallback(trial.earlier, 100, trial.checkpoints, chance=0.3)
        for index in range(100):
            scores.append((0.9 - job.point["model.dropout"]) * (1 - (1 - rate) ** (3 * index)))
            loss = 1 - scores[-1]
            if trial.earlier and pruner(Epoch(index, loss, loss, scores[-1], scores[-1])):
                break
        metrics = {"val_score": scores[-1], "val_loss": 1 - scores[-1], "seconds": 1}
        outcome = Outcome(metrics, {"val_score": scores}, pruned=pruner.pruned)
        study.finish(job, study.summary(job, outcome))
        found += [rate, len(scores)]
    return study, [*found, int(study.winner)]


def measure(case, store):
    study, result = (search if case in SEARCHES else training)(case, store)
    settings = {k: v for k, v in study.definition.settings.items() if k != "data"}
    return {"settings": settings, "result": [float(f"{value:.6g}") for value in result]}


def is_same_request(then, now):
    """A setting that was added since must, at its default, change nothing."""
    added = now["settings"].keys() - then["settings"].keys()
    has_revision = any(key.endswith("_revision") for key in added)
    return then["settings"].items() <= now["settings"].items() and not has_revision


def check_unchanged(case, then, now):
    # Processors round differently.
    same = len(now["result"]) == len(then["result"])
    same = same and np.allclose(now["result"], then["result"], rtol=2e-3, atol=0)
    assert same, f"The result of {case} has changed. Add a Revision in lab/sweep/revisions.py."


@pytest.mark.parametrize("case", [*TRAININGS, *SEARCHES])
@pytest.mark.slow
def test_a_result_changes_only_with_its_revision(case, tmp_path):
    then, now = json.loads(FILE.read_text()).get(case), measure(case, tmp_path)
    assert then and is_same_request(then, now), f"Record it: python -m {__name__}"
    check_unchanged(case, then, now)


def test_a_changed_result_is_noticed(tmp_path, monkeypatch):
    monkeypatch.setattr("dropedge_lab.methods.pairnorm.EPSILON", 1.0)
    with pytest.raises(AssertionError, match="Add a Revision"):
        test_a_result_changes_only_with_its_revision("method=pairnorm depth=4", tmp_path)


def test_each_parts_revisions_count_up_from_two():
    for part in {each.part for each in REVISIONS}:
        numbers = [each.number for each in REVISIONS if each.part == part]
        assert numbers == [*range(2, len(numbers) + 2)]


@pytest.mark.slow
def test_a_sweep_trains_again_only_what_a_revision_affects(store, monkeypatch, capsys):
    words = ["model=gcn_b,graphsage", "method=none,pairnorm", "depth=3", "workers=1"]
    planned(store, *words).run()

    def redone(*raised):
        monkeypatch.setattr(revisions, "REVISIONS", (*REVISIONS, *raised))
        sweep = planned(store, *words)
        sweep.look_back()
        return [(s.cell.names["model"], s.cell.method) for s in sweep.studies if s.has_job]

    assert redone() == redone(Revision("search", 9, "nothing is searched here")) == []
    assert redone(Revision("GraphSAGE", 9, "")) == [
        ("graphsage", "none"),
        ("graphsage", "pairnorm"),
    ]
    assert len(redone(Revision("training", 9, ""))) == len(redone(Revision("Backbone", 9, ""))) == 4
    capsys.readouterr()
    only_gcn = Revision("PairNorm", 2, "it was off by one", lambda given: given["model"] == "gcn_b")
    assert redone(only_gcn) == [("gcn_b", "pairnorm")]
    assert (
        "Training gcn_b-3 with pairnorm on toy again, since PairNorm is at revision 2: it was off"
        in capsys.readouterr().err
    )


def record():
    torch.set_num_threads(1)
    recorded, lines = json.loads(FILE.read_text()) if FILE.exists() else {}, []
    with TemporaryDirectory() as store:
        for case in [*TRAININGS, *SEARCHES]:
            now = measure(case, store)
            if (then := recorded.get(case)) and is_same_request(then, now):
                check_unchanged(case, then, now)
                now["result"] = then["result"]
            lines.append(f"{json.dumps(case)}: {json.dumps(now)}")
    FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    record()
