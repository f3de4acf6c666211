"""`race: true`, with made-up scores: who is dropped, and when."""

import random

import pytest

from dropedge_lab.lab.execution.trial import Outcome
from dropedge_lab.lab.sweep.race import Race
from dropedge_lab.report import summarize
from tests.lab.harness import planned

# With 10,000 nodes, the validation set's noise is about 1.5 points.
WORDS = ["dataset=sbm", "dataset.nodes=10000", "dataset.edges=10000", "dataset.features=4"]
CELLS = ["model=mlp,gcn_b,graphsage,jknet,gat,resgcn", "depth=4", "seeds=2"]
SCORES = {
    "mlp": lambda job: 0.3,
    "gcn_b": lambda job: 0.5,
    # Only one arm is good, and only from its second trial.
    "graphsage": lambda job: 0.9 if job.number and job.cell.method == "dropedge" else 0.78,
    "jknet": lambda job: 0.85,
    "gat": lambda job: 0.885,
    "resgcn": lambda job: None,
}


@pytest.fixture
def racing(tmp_path):
    file = tmp_path / "racing.yaml"
    file.write_text(
        "race: true\nsettings: {trials: 8, search: guided}\n"
        "space: {drop_rate: 'interval(0.1, 0.8)', model.dropout: 'interval(0.1, 0.5)'}\n"
    )
    return str(file)


@pytest.mark.parametrize("order", range(3))
def test_the_hopeless_go_early_and_timing_changes_nothing(order, racing, tmp_path):
    studies = planned(tmp_path, *WORDS, *CELLS, "search=random", file=racing).studies
    race, rng, running, done = Race(studies, waits=True), random.Random(order), [], []
    while True:
        race.judge()
        ready = [study for study in studies if study.has_job and not race.holds(study)]
        if ready and len(running) <= 4 * order:
            study = rng.choice(ready)
            running.append((study, study.next_job()))
        elif running:
            study, job = running.pop(rng.randrange(len(running)))
            score = SCORES[model := study.cell.names["model"]](job)
            outcome = Outcome({"val_score": score, "val_loss": 1, "seconds": 1})
            study.finish(job, study.summary(job, outcome))
            done.append((model, job.stage))
        else:
            break
    work = {name: [done.count((name, each)) for each in ("search", "confirm")] for name in SCORES}
    assert work == {
        "mlp": [8, 2],
        "gcn_b": [2, 0],
        "graphsage": [16, 4],
        "jknet": [8, 0],
        "gat": [16, 4],
        "resgcn": [16, 0],
    }
    assert {study.dropped for study in studies} == {
        "",
        "50.0% against 88.5%",
        "85.0% against 90.0%",
    }


def test_a_candidate_with_nothing_to_search_is_judged_by_its_first_run(tmp_path):
    studies = planned(tmp_path, *WORDS, "model=trees_no_graph,appnp,gcnii", file="auto").studies
    assert dropped_after(studies, (0.3, 0.9, 0.5)) == ["gcnii-16"]
    assert [study.has_job for study in studies] == [True, True, False]


def dropped_after(studies, scores):
    for study, score in zip(studies, scores, strict=True):
        job, outcome = study.next_job(), Outcome({"val_score": score, "val_loss": 1, "seconds": 1})
        study.finish(job, study.summary(job, outcome))
    return [study.cell.title for study in Race(studies, waits=True).judge()]


def test_the_best_deep_network_stays_however_far_behind(tmp_path):
    studies = planned(tmp_path, *WORDS, "model=appnp,gcn_b,gcnii", file="auto").studies
    assert dropped_after(studies, (0.5, 0.9, 0.4)) == ["gcnii-16"]


def test_a_perfect_score_on_a_few_nodes_drops_no_close_rival(tmp_path):
    studies = planned(tmp_path, "model=appnp,gcnii", file="auto").studies
    assert studies[0].cell.graph.split.val.size < 40
    assert dropped_after(studies, (1.0, 0.9)) == []


@pytest.mark.slow
def test_a_dropped_cell_is_named_and_stays_dropped(racing, store, capsys):
    cells = ["model=gcn_b", "train.lr=0.05,1e-9", "train.epochs=30", "trials=2", "seeds=1"]
    experiment = planned(store, *cells, "workers=1", file=racing).run()
    assert "Dropping gcn_b-2 train.lr=1e-09" in capsys.readouterr().err
    rows = summarize(*experiment)
    assert {(row.axes["train.lr"], row.status, row.trials) for row in rows} == {
        (0.05, "ok", 2),
        (1e-9, "dropped", 1),
    }
    again = planned(store, *cells, "workers=1", file=racing)
    assert not any(study.trials_left + study.reruns_left for study in again.studies)
    assert again.run().records == experiment.records
    assert "again, since" not in capsys.readouterr().err
    planned(store, *cells, "search=random", "trials=1", file=racing).look_back()
    said = capsys.readouterr().err
    assert "gcn_b-2 train.lr=0.05 on toy" in said and "again, since search was guided" in said
