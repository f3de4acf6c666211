"""`repeats`: independent searches in each arm, whose winners share the seeds."""

import json

import pytest

from dropedge_lab.errors import InputError
from dropedge_lab.report import report, summarize
from tests.lab.harness import planned

SEARCH = ["train.lr=interval(0.001,0.1)", "drop_rate=0.5", "trials=2"]


def test_repeats_draw_anew_are_paired_across_arms_and_deal_the_seeds(tmp_path):
    studies = planned(tmp_path, *SEARCH, "repeats=3", "seeds=7", "seed=10").studies
    assert [study.seeds for study in studies] == [(10, 13, 16), (11, 14), (12, 15)] * 2
    trials = [study.next_job().trial for study in studies]
    draws = [(trial.train.lr, trial.seed) for trial in trials]
    assert draws[:3] == draws[3:]
    assert [len(set(each)) for each in zip(*draws, strict=True)] == [3, 3]
    assert len({study.key for study in studies}) == 6


def test_listed_seeds_are_dealt_in_turn(tmp_path):
    studies = planned(tmp_path, *SEARCH, "repeats=2", "seed=100,200,300").studies
    assert [study.seeds for study in studies] == [(100, 300), (200,)] * 2


def test_a_search_runs_only_if_it_has_a_seed_and_something_to_search(tmp_path):
    assert len(planned(tmp_path, *SEARCH, "repeats=5", "seeds=2").studies) == 4
    (plain,) = planned(tmp_path, "repeats=5", "seeds=4").studies
    assert plain.seeds == (0, 1, 2, 3)
    with pytest.raises(InputError, match="repeats"):
        planned(tmp_path, *SEARCH, "repeats=0")


@pytest.mark.slow
def test_a_stored_search_is_the_first_repeat_and_repeats_can_change(store):
    def run(*words):
        sweep = planned(store, *SEARCH, "seeds=6", "workers=1", *words)
        to_do = sum(study.trials_left + study.reruns_left for study in sweep.studies)
        sweep.run()
        rows = summarize(*sweep.experiment)
        assert {(row.status, row.n, row.trials) for row in rows} == {("ok", 6, 2)}
        return to_do, rows[0], sweep.experiment

    _, single, _ = run()
    to_do, triple, experiment = run("repeats=3")
    assert to_do == 2 * (2 * 2 + 4)
    assert [run.repeat for run in triple.runs] == [0, 1, 2, 0, 1, 2]
    assert triple.parts[0].runs == single.runs[::3]
    winners = json.loads(report(*experiment, table="params", format="json"))[0]["winners"]
    assert len({winner["settings"]["train.lr"] for winner in winners}) == 3
    assert report(*experiment, format="html").count("To repeat seed") == 2 * 3
    assert [run.repeat for run in run("repeats=2")[1].runs] == [0, 1] * 3
    to_do, again, _ = run()
    assert (to_do, again.runs) == (0, single.runs)
    restarted = run("repeats=2", "fresh=true")[1]
    assert not {run.study for run in restarted.runs} & {run.study for run in triple.runs}
