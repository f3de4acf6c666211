import pytest

from dropedge_lab.errors import InputError
from dropedge_lab.lab.config.composer import Composer
from dropedge_lab.lab.config.sweep_file import read_space
from dropedge_lab.lab.sweep.cell import Cell
from tests.lab.harness import COMPOSER

GROUPS = ("model", "sampler", "recipe", "depth", "drop_rate")


@pytest.mark.parametrize(
    ("group", "option"), [(group, name) for group in GROUPS for name in COMPOSER.options(group)]
)
@pytest.mark.slow
def test_every_config_file_builds(group, option):
    cell = Cell(COMPOSER, {group: option})
    cell.trial().check()
    for key, dimension in read_space(cell.config.space).items():
        for value in dimension.values:
            cell.trial({key: value}).check()


def test_overrides_win_over_the_recipe_which_wins_over_the_model():
    assert COMPOSER.config({"model": "appnp"}).depth == 8
    values = {"drop_rate": 0, "recipe": "cora_public_gcn_b", "model": "appnp"}
    config = COMPOSER.config(values)
    assert (config.drop_rate, config.depth, config.train.weight_decay) == (0, 2, 1e-5)
    assert config.dataset["split"] == "public"
    assert config.model["_target_"].endswith("APPNP")


def test_a_minimal_file_gets_the_defaults_of_its_class_and_its_bases():
    trial = Cell(COMPOSER, {"model": "moody", "model.batch_norm": True}).trial()
    assert trial.model.arguments == {
        "hidden": 8,
        "mood": "fine",
        "dropout": 0.5,
        "self_weight": False,
        "batch_norm": True,
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("hidden: 3", "_target_"),
        ("_target_: nowhere.Net", "Cannot import nowhere.Net"),
        ("_target_: dropedge_lab.GCN\nhiden: 3", "no setting model.hiden"),
        ("_target_: dropedge_lab.GCN\nhidden: ???", "model.hidden needs a value"),
        ("_target_: [", "Cannot compose"),
        ("_target_: fractions.Fraction", "must subclass"),
        ("# @package _global_\ndeph: 3", "Did you mean depth"),
    ],
)
def test_a_wrong_model_file_is_explained(tmp_path, content, message):
    (tmp_path / "model").mkdir()
    (tmp_path / "model/mine.yaml").write_text(content)
    with pytest.raises(InputError, match=message):
        Cell(Composer.create([str(tmp_path)]), {"model": "mine"}).trial().check()
