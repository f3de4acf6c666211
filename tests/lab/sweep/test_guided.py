"""`search=guided`: its starting points, its learning, and its independence of timing."""

import random
from statistics import fmean

import pytest

from dropedge_lab.lab.config.composer import Composer
from dropedge_lab.lab.config.overrides import Choice, Interval
from dropedge_lab.lab.config.shipped import shipped
from dropedge_lab.lab.config.user_code import fresh_user_code
from dropedge_lab.lab.execution.trial import Outcome, attempt
from dropedge_lab.lab.sweep.guided import GuidedSearch
from dropedge_lab.lab.sweep.search import Search
from dropedge_lab.lab.sweep.sweeper import plan
from dropedge_lab.report import summarize
from tests.lab.harness import TOY, USER, planned, scores

SPACE = {name: Choice((5, 1, 3, 2, 4, 6, 7)) for name in "abcd"} | {"kind": Choice(("x", None))}
DEFAULTS = dict.fromkeys("abcd", 4) | {"kind": None}


def score(point):
    return None if point["a"] == 7 else 1 - sum(abs(point[key] - 2) for key in "abcd") / 50


def guided(seed=0, space=SPACE):
    return GuidedSearch(space, seed, space.keys() - {"d"}, DEFAULTS, nodes=10_000)


def run(search, trials, workers=1, ended=None, score=score):
    """Each trial's summary, when the running trials end in a random order."""
    ended, running, rng = dict(ended or {}), {}, random.Random(workers)
    waiting = [number for number in range(trials) if number not in ended]
    while waiting or running:
        while waiting and len(running) < workers and search.is_ready(waiting[0], ended):
            number = waiting.pop(0)
            running[number] = search.ask(number, ended)
        point = running.pop(number := rng.choice(list(running)))
        ended[number] = {"point": point, "score": score(point), "loss": 1, "pruned": False}
    return ended


def test_any_number_of_workers_and_any_kill_give_the_same_trials():
    whole = run(guided(), 16)
    assert run(guided(), 16, workers=5) == whole
    kept, resumed = {n: whole[n] for n in (*range(9), 10, 11)}, guided()
    for number, summary in kept.items():
        resumed.replay(summary["point"], summary["score"], number)
    assert run(resumed, 16, workers=3, ended=kept) == whole != run(guided(seed=1), 16)


def test_it_climbs_from_the_defaults_past_a_random_search():
    def best(search):
        return max(summary["score"] or 0 for summary in run(search, 20).values())

    ours, blind = (
        fmean(best(make(seed)) for seed in range(3))
        for make in (guided, lambda seed: Search(SPACE, seed))
    )
    assert ours > max(blind, score(DEFAULTS))


@pytest.mark.parametrize("scorer", [lambda point: point["a"] / 9, lambda point: None])
def test_a_small_space_is_exhausted_without_a_repeat(scorer):
    space = {"a": Choice((1, 2, 3)), "d": Choice((0.1, 0.5)), "kind": Choice(([1], None))}
    ended = run(guided(space=space), 12, score=scorer)
    assert len({repr(summary["point"]) for summary in ended.values()}) == 12


def test_the_first_point_is_the_nearest_to_the_defaults_that_the_space_allows():
    space = {
        "a": Choice((10, 5, 1)),
        "b": Interval(0.1, 0.5, log=True),
        "c": Interval(1, 9, log=False),
        "kind": Choice(("x", None)),
        "new": Choice(("p", "q")),
    }
    assert guided(space=space).ask(0) == {"a": 5, "b": 0.5, "c": 4, "kind": None, "new": "p"}


def test_the_loss_decides_a_near_tie_and_a_pruned_trial_never_wins():
    results = [(0.8, 0.9, False), (0.7995, 0.6, False), (0.79, 0.1, False), (0.8, 0.2, True)]
    ended = {
        number: dict(zip(("score", "loss", "pruned"), result, strict=True))
        for number, result in enumerate([*results, (None, None, False)])
    }
    assert guided().ranking(ended) == [1, 0, 3, 2]


def test_every_arm_starts_alike_and_a_users_method_fares_as_a_shipped_one(tmp_path):
    (tmp_path / "method").mkdir()
    text = (shipped("conf") / "method/dropedge.yaml").read_text("utf-8")
    (tmp_path / "method/mine.yaml").write_text(text, "utf-8")
    words = [*TOY, f"store={tmp_path}", "method=none,dropedge,mine", "depth=4", "repeats=1"]
    points = {}
    for study in plan(Composer.create([str(tmp_path), USER]), attempt, "methods", words).studies:
        points[study.cell.method] = own = []
        for number in range(8):
            job = study.next_job()
            own.append(dict(job.point))
            outcome = Outcome({"val_score": number % 3 / 3, "val_loss": 1, "seconds": 1})
            study.finish(job, study.summary(job, outcome))
    assert points["mine"] == points["dropedge"]
    assert points["dropedge"][:5] == [point | {"drop_rate": 0.5} for point in points["none"][:5]]
    assert len({point["drop_rate"] for point in points["mine"]}) > 1
    assert planned(tmp_path).cells[0].trial().settings().items() >= points["none"][0].items()


@pytest.mark.slow
def test_real_sweeps_agree_however_they_were_run(store):
    words = ["train.lr=interval(0.0001,0.3)", "model.dropout=choice(0.1,0.5,0.9)", "seeds=2"]
    words += ["search=guided", "prune=true", "train.epochs=40", "threads=null"]
    alone = planned(store, *words, "trials=12", "workers=1").run()
    assert any(record.status == "pruned" for record in alone.records)
    other = store.with_name("other")
    planned(other, *words, "trials=6", "workers=3").run()
    shared = planned(other, *words, "trials=12", "workers=3").run()

    def result(experiment):
        (row,) = summarize(*experiment)
        return sorted(map(repr, scores(row.search))), scores(row.runs)

    assert result(alone) == result(shared)


@pytest.mark.parametrize("search", ["random", "tpe", "guided"])
@pytest.mark.parametrize("prune", [False, True])
def test_only_the_setting_decides_whether_a_search_prunes(store, search, prune):
    words = ["train.lr=interval(0.001,0.1)", f"search={search}", f"prune={prune}"]
    (study,) = planned(store, *words).studies
    job = study.next_job()
    outcome = Outcome({"val_score": 1, "val_loss": 1, "seconds": 1}, {"val_score": [1] * 4})
    study.finish(job, study.summary(job, outcome))
    assert bool(study.next_job().trial.earlier) == prune


OWN_MODELS = """
import torch
from dropedge_lab import GCNb

class Net(torch.nn.Module):
    def __init__(self, in_channels, out_channels, steps=3, mode="sum", act=torch.relu):
        super().__init__()
        self.linear = torch.nn.Linear(in_channels, out_channels)

    def forward(self, x, edge_index):
        return self.linear(x)

class Mine(GCNb):
    def __init__(self, *, steps=3, sizes=(4, 2), **others):
        super().__init__(**others)
"""
PYG = "{_target_: dropedge_lab.PyGModel, class_name: starting.Net, hidden: 64, args: %s}"


@pytest.mark.parametrize(
    ("model", "space", "start", "is_revised"),
    [
        (PYG % "null", "args.steps=int(interval(1,9)) args.mode=choice(max,sum)", [3, "sum"], True),
        (PYG % "{steps: 5}", "args.steps=choice(1,3,5)", [5], True),
        (PYG % "null", "args.steps=choice(3,1) args.act=choice(tanh,elu)", [3, "tanh"], False),
        (
            PYG.replace("starting.Net", "GAT") % "null",
            "args.heads=choice(4,1,2) args.act=choice(elu,relu)",
            [1, "relu"],
            True,
        ),
        ("{_target_: starting.Mine}", "steps=choice(1,3,5)", [3], False),
        ("{_target_: starting.Mine}", "sizes=choice([8],[4,2])", [[4, 2]], True),
    ],
)
def test_a_users_model_starts_at_its_own_defaults(tmp_path, model, space, start, is_revised):
    pytest.importorskip("torch_geometric")
    (tmp_path / "model").mkdir()
    (tmp_path / "model/mine.yaml").write_text(f"# @package _global_\nmodel: {model}\n")
    (tmp_path / "starting.py").write_text(OWN_MODELS)
    searched = [f"model.{word}" for word in space.split()]
    words = ["dataset=toy", "model=mine", "search=guided", f"store={tmp_path}", *searched]
    with fresh_user_code():
        (study,) = plan(Composer.create([str(tmp_path), USER]), attempt, None, words).studies
        point = study.next_job().point
    assert [point[word.partition("=")[0]] for word in searched] == start
    assert ("search_revision" in study.definition.settings) == is_revised
