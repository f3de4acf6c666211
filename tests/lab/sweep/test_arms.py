"""An arm is a list of methods, however it is spelt, and all are tuned alike."""

import pytest

from dropedge_lab.errors import InputError
from dropedge_lab.lab.config.composer import Composer
from dropedge_lab.lab.execution.trial import attempt
from dropedge_lab.lab.storage.ledger import Store
from dropedge_lab.lab.sweep.cell import Cell
from dropedge_lab.lab.sweep.sweeper import plan
from tests.lab.harness import COMPOSER, TOY, USER, planned

ALL = "method=none,dropedge,dropnode,pairnorm,dropedge+pairnorm"


def settings(*words, composer=COMPOSER):
    cell = Cell(composer, composer.parse_fixed(["dataset=toy", *words], ""))
    cell.check()
    return cell.trial().settings()


def trials(study):
    return [study.next_job().trial.settings() for _ in range(study.trials)]


@pytest.fixture
def mine(tmp_path):
    """Writes a method's file, and gives a composer that finds it."""

    def write(name, text):
        (tmp_path / "method").mkdir(exist_ok=True)
        (tmp_path / f"method/{name}.yaml").write_text(text)
        return Composer.create([str(tmp_path), USER])

    return write


@pytest.mark.parametrize("file", ["methods", "backbones", "backbones_fair"])
@pytest.mark.parametrize("search", ["random", "tpe"])
@pytest.mark.slow
def test_every_arm_has_the_same_trials_seeds_and_shared_draws(file, search, tmp_path):
    words = [ALL, "model=gcn_b", "depth=4", "trials=8", "seeds=3", f"search={search}"]
    studies = planned(tmp_path, *words, "repeats=1", file=file).studies
    assert ",".join(arm for study in studies for arm in study.arms) == ALL.removeprefix("method=")
    assert {(s.protocol, s.trials, s.cell.seeds, s.plans()[0].setup) for s in studies} == {
        ("fair", 8, (0, 1, 2), studies[0].plans()[0].setup)
    }
    none, *others = drawn = [trials(study) for study in studies]
    shared = studies[0].cell.space
    assert "drop_rate" not in shared
    for arm in others:
        assert [{k: t[k] for k in shared} for t in arm] == [{k: t[k] for k in shared} for t in none]
    assert [len({t["drop_rate"] for t in arm}) > 1 for arm in drawn] == [0, 1, 1, 0, 1]
    assert [len({t.get("method.scale") for t in arm}) > 1 for arm in drawn] == [0, 0, 0, 1, 1]
    assert [arm[0]["sampler"] for arm in drawn[1:3]] == ["uniform", "node"]


def test_the_arms_agree_even_where_a_small_space_makes_draws_collide(tmp_path):
    words = ["method=none,dropedge", "train.lr=choice(0.1,0.2,0.3,0.4,0.5)", "trials=9"]
    none, dropedge = (trials(study) for study in planned(tmp_path, *words).studies)
    assert [t["train.lr"] for t in dropedge[:5]] == [t["train.lr"] for t in none]
    assert len({repr(trial) for trial in dropedge}) == 9


def test_the_reference_is_planned_once_whatever_the_other_arms_vary(tmp_path):
    words = ["method=none,dropedge,pairnorm", "sampler=uniform,node", "drop_rate=0.2,0.6"]
    cells = planned(tmp_path, *words, "method.scale=1,10", file="methods").cells
    of_depth_2 = [cell.method for cell in cells if cell.config.depth == 2]
    assert sorted(of_depth_2) == sorted(["none", *["dropedge", "dropnode", "pairnorm"] * 2])
    assert all(not cell.axes for cell in cells if cell.method == "none")


@pytest.mark.parametrize("search", ["random", "guided"])
@pytest.mark.parametrize(
    ("spelt", "named"),
    [
        ("drop_rate=choice(0.2,0.4,0.6)", "method=dropedge,none drop_rate=choice(0.2,0.4,0.6)"),
        ("sampler=node drop_rate=0.3", "method=dropnode,none drop_rate=0.3"),
        ("sampler=nested", "method=dropedge_nested,none"),
        ("sampler=feature", "method=feature,none"),
        ("sampler=feature method=dropedge+pairnorm", "method=feature+pairnorm"),
    ],
)
@pytest.mark.slow
def test_both_spellings_are_the_same_studies(spelt, named, search, tmp_path):
    def firsts(words):
        shared = ["train.lr=interval(0.01,0.1)", "trials=3", f"search={search}"]
        studies = planned(tmp_path, *words.split(), *shared).studies
        count = 3 if search == "random" else 1
        return [(s.key, [s.next_job().trial for _ in range(count)]) for s in studies]

    assert firsts(spelt) == firsts(named)


@pytest.mark.parametrize(
    "words",
    [
        "sampler=uniform,node drop_rate=choice(0.2,0.4) train.lr=choice(0.01,0.1)",
        "drop_rate=0,0.1,0.5 sampler.layerwise=false,true train.lr=choice(0.01,0.1)",
        "sampler=uniform,node drop_rate=0,0.5",
        "sampler=uniform,node drop_rate=0.5 protocol=paper",
    ],
)
def test_samplers_and_rates_share_one_reference(words, tmp_path):
    studies = planned(tmp_path, *words.split()).studies
    arms = [arm for study in studies for arm in study.arms]
    assert arms.count("none") == 1
    assert len(arms) > 2


def test_under_the_papers_protocol_each_winner_is_rerun_without_its_method(tmp_path):
    words = ["sampler=uniform,node", "drop_rate=0.5", "train.lr=choice(0.1,0.2)", "protocol=paper"]
    plans = [each for study in planned(tmp_path, *words).studies for each in study.plans()]
    assert [(each.method, each.beside) for each in plans] == [
        ("dropedge", ""),
        ("none", "dropedge"),
        ("dropnode", ""),
        ("none", "dropnode"),
    ]


def test_under_the_papers_protocol_a_model_that_reads_no_edges_runs_alone(tmp_path):
    studies = planned(tmp_path, "model=mlp", "depth=2", file="backbones").studies
    assert [[*study.arms] for study in studies if study.has_job] == [["none"]]


def test_a_sampler_drops_edges_unless_its_rate_is_zero():
    assert settings("sampler=feature") == settings("method=feature", "drop_rate=0.5")
    assert settings("sampler.layerwise=true")["drop_rate"] == 0.5
    assert settings("sampler=feature", "drop_rate=0") == settings()
    assert settings("method=dropedge+pairnorm", "drop_rate=0") == settings("method=pairnorm")


def test_a_rate_of_zero_keeps_the_settings_of_a_methods_own_sampler_valid(tmp_path):
    assert settings("method=dropedge_nested", "sampler.growth=1", "drop_rate=0") == settings()
    (study,) = planned(tmp_path, "method=dropedge_nested", "drop_rate=choice(0,0.3)").studies
    assert {trial["drop_rate"] for trial in trials(study)} == {0, 0.3}


def test_the_methods_that_ignore_a_sampler_are_named(tmp_path, capsys):
    planned(tmp_path, "method=none,dropedge,dropnode,pairnorm", "sampler=feature", "depth=3")
    assert "sampler does not apply to dropnode, pairnorm." in capsys.readouterr().err


@pytest.mark.parametrize(("rates", "axes"), [("0,0.3", {"drop_rate": 0.3}), ("0.3", {})])
def test_a_listed_rate_is_an_axis_even_beside_zero_alone(rates, axes, tmp_path):
    cells = planned(tmp_path, f"drop_rate={rates}", "train.lr=choice(0.1,0.2)").cells
    assert {cell.method: cell.axes for cell in cells} == {"none": {}, "dropedge": axes}


def test_adding_a_method_keeps_the_other_arms_studies(tmp_path):
    few, more = (planned(tmp_path, m, file="methods").studies for m in ("method=none", ALL))
    assert {study.key for study in few} < {study.key for study in more}


def test_a_method_added_after_a_fresh_start_gets_the_same_draws(store):
    search = ["train.lr=interval(0.01,0.1)", "trials=2"]
    (restarted,) = planned(store, "method=none", "fresh=true", *search).studies
    Store(str(store)).define([restarted.definition])
    none, added = planned(store, "method=none,pairnorm", *search).studies
    assert none.key == restarted.key
    assert [t["train.lr"] for t in trials(none)] == [t["train.lr"] for t in trials(added)]


def test_a_plain_grid_runs_each_method_at_its_defaults(tmp_path):
    studies = planned(tmp_path, ALL, "seeds=2").studies
    assert {(study.protocol, study.trials, study.reruns_left) for study in studies} == {
        ("none", 0, 2)
    }
    assert [study.next_job().trial.arm.drop_rate > 0 for study in studies] == [0, 1, 1, 0, 1]


def test_an_arm_with_nothing_to_search_stays_in_the_same_table(tmp_path):
    studies = planned(tmp_path, "method=none,dropedge", "drop_rate=choice(0.2,0.6)").studies
    assert [(s.protocol, s.trials, len(s.cell.seeds)) for s in studies] == [
        ("fair", 0, 10),
        ("fair", 2, 10),
    ]


def test_a_pair_that_makes_no_sense_is_skipped(tmp_path):
    cells = planned(tmp_path, "model=gcn_b,mlp", "method=none,dropedge,dropmessage").cells
    assert {(c.names["model"], c.method) for c in cells if c.skipped} == {
        ("mlp", "dropedge"),
        ("mlp", "dropmessage"),
    }


def test_a_recipes_drop_rate_serves_only_the_methods_that_drop():
    recipe = "recipe=cora_full_gcn_b"
    cells = [Cell(COMPOSER, COMPOSER.parse([recipe, f"method={m}"])) for m in ("dropedge", "none")]
    assert [cell.config.drop_rate for cell in cells] == [0.3, 0]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("method=pairnorm drop_rate=0.3", r"method=dropedge\+pairnorm"),
        ("method=none,pairnorm drop_rate=heavy", r"method=dropedge\+pairnorm"),
        ("method=none drop_rate=0.3", "use method=dropedge."),
        ("method=none,pairnorm sampler=feature", r"not read sampler; .* method=dropedge\+pairnorm"),
        ("method=none,dropnode sampler=feature", "has its own sampler"),
        ("method=dropedge+dropnode", "two samplers"),
        ("method=pairnorm+pairnorm", "twice"),
        ("method=parnorm", "Did you mean pairnorm"),
        ("method=pairnorm method.scael=2", "Did you mean method.scale"),
        ("method.scale=2", "goes with method=laplacian_pe or pairnorm"),
        ("method=choice(none,pairnorm)", "cannot be searched"),
        ("method=none,pairnorm protocol=paper", "leave out protocol"),
    ],
)
def test_a_wrong_setting_is_refused(words, message, tmp_path):
    with pytest.raises(InputError, match=message):
        planned(tmp_path, *words.split())


def test_one_training_refuses_what_its_method_would_ignore():
    with pytest.raises(InputError, match=r"dropedge\+pairnorm"):
        settings("method=pairnorm", "drop_rate=0.3")
    with pytest.raises(InputError, match="own sampler"):
        settings("method=dropnode", "sampler=feature")


@pytest.mark.slow
def test_a_file_alone_can_fix_settings(mine, tmp_path):
    composer = mine("normed", "# @package _global_\nmodel: {batch_norm: true}\n")
    assert settings("method=normed+dropedge", composer=composer)["model.batch_norm"] is True
    words = [*TOY, "model=gcn_b,gcnii", "depth=4", "method=none,normed", f"store={tmp_path}"]
    none, normed, _, lacking = plan(composer, attempt, "methods", words).cells
    assert ("model.batch_norm" in none.space, "model.batch_norm" in normed.space) == (True, False)
    assert (normed.skipped, lacking.skipped) == (False, True)


def test_two_methods_with_an_argument_of_one_name_keep_it_apart(mine):
    text = "_target_: dropedge_lab.methods.pairnorm.PairNorm\nscale: 3\n"
    composer = mine("again", text)
    both = settings("method=pairnorm+again", "method.pairnorm.scale=2", composer=composer)
    assert (both["method.pairnorm.scale"], both["method.again.scale"]) == (2, 3)
    assert "method.pairnorm.scale" in composer.method({"method": "pairnorm+again"}).space
    with pytest.raises(InputError, match=r"method\.pairnorm\.scale or method\.again\.scale"):
        settings("method=pairnorm+again", "method.scale=2", composer=composer)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("method: {weight: 1}", "_target_"),
        ("_target_: toys.Moody\ndepth: 2", "must subclass"),
        ("seed: 3", "cannot set seed"),
        ("sampler: node", "drop_rate above 0"),
        ("model: {batchnorm: true}", "Did you mean model.batch_norm"),
        ("space: {method.rate: [1, 2]}", "not an argument"),
        ("method: [", r"method/bad\.yaml"),
    ],
)
@pytest.mark.slow
def test_a_wrong_file_is_explained(mine, text, message):
    with pytest.raises(InputError, match=message):
        settings("method=bad", composer=mine("bad", text))
