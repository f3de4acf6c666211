import pytest

from dropedge_lab.errors import InputError
from dropedge_lab.lab.config.sweep_file import read_sweep, shipped_sweeps
from dropedge_lab.lab.execution.trial import attempt
from dropedge_lab.lab.sweep.sweeper import plan
from tests.lab.harness import COMPOSER, planned


def studies(tmp_path, *arguments, text=None, file=None):
    if text:
        file = str(tmp_path / "mine.yaml")
        (tmp_path / "mine.yaml").write_text(text)
    return planned(tmp_path / "runs", *arguments, file=file).studies


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=() if name in ("auto", "quickstart") else pytest.mark.slow)
        for name in shipped_sweeps()
    ],
)
def test_shipped_sweeps_plan_without_writing(tmp_path, name):
    assert read_sweep(name).description
    arguments = ["dataset=cora", f"store={tmp_path / 'runs'}"]
    assert any(study.has_job for study in plan(COMPOSER, attempt, name, arguments).studies)
    assert not (tmp_path / "runs").exists()


def test_models_bring_dimensions_fixed_values_leave_and_missing_depths_are_skipped(tmp_path):
    arguments = ("model=jknet,appnp", "depth=2", "train.lr=0.02", "model.batch_norm=false")
    jknet, appnp = (study.cell for study in studies(tmp_path, *arguments, file="backbones"))
    shared = {"drop_rate", "normalization", "model.dropout", "train.weight_decay"}
    assert jknet.space.keys() == shared | {"model.self_weight"}
    assert appnp.space.keys() == shared | {"model.teleport"}
    assert (jknet.skipped, appnp.skipped) == (True, False)


@pytest.mark.parametrize(
    ("arguments", "arms"),
    [
        (["protocol=paper"], [("dropedge", "none")]),
        (["protocol=fair"], [("dropedge",), ("none",)]),
        (["protocol=fair", "drop_rate=0.5"], [("dropedge",), ("none",)]),
        (["drop_rate=0"], [("none",)]),
    ],
)
def test_protocols(tmp_path, arguments, arms):
    found = studies(tmp_path, "model=gcn", "depth=2", *arguments, file="backbones")
    assert [tuple(study.arms) for study in found] == arms


def test_other_axes_keep_cells_apart(tmp_path):
    found = studies(tmp_path, "normalization=sym,bingge", "depth=2,3", "train.lr=choice(0.1,0.2)")
    places = {(plan.depth, plan.axes["normalization"]) for s in found for plan in s.plans()}
    assert len(places) == len(found) == 4


def test_recipes_are_not_searched_and_never_merge(tmp_path):
    text = "extends: backbones\ngrid:\n- recipe: [cora_full_gcn_b, cora_public_gcn_b]\n- model: gcn"
    with pytest.raises(InputError, match="No recipe"):
        studies(tmp_path, "dataset=cora", "model=appnp", text=text.partition("\n- model")[0])
    found = studies(tmp_path, "dataset=cora", "dataset.split=full", "depth=2", text=text)
    assert [(study.trials, len(study.arms)) for study in found] == [(0, 2), (0, 2), (32, 2)]
    assert len({repr(study.cell.axes) for study in found[:2]}) == 2


def test_a_model_on_the_command_line_keeps_its_own_block_or_joins_them_all(tmp_path):
    text = "grid:\n- {model: gcn, depth: 2}\n- {model: [jknet, appnp], depth: 4}"
    found = studies(tmp_path, "model=gcn,appnp,gcn_b", text=text)
    cells = {(study.cell.names["model"], study.cell.config.depth) for study in found}
    assert cells == {("gcn", 2), ("appnp", 4), ("gcn_b", 2), ("gcn_b", 4)}


def test_a_sampler_that_cannot_take_the_graph_is_skipped(tmp_path):
    arguments = ("dataset.size=30000", "drop_rate=0.5")
    found = studies(tmp_path, "sampler=uniform,glasso", *arguments)
    assert [study.cell.skipped for study in found] == [False, True]
    with pytest.raises(InputError, match="at most"):
        studies(tmp_path, "sampler=glasso", *arguments)


def test_a_study_is_named_by_what_determines_its_results(tmp_path):
    def key(*arguments):
        (study,) = studies(tmp_path, "train.lr=choice(0.1,0.2)", *arguments)
        return study.key

    same = ["trials=1", "seeds=2", "workers=3", "name=x", "dataset.path=/moved", "drop_rate=0"]
    assert {key(argument) for argument in same} == {key()}
    different = ["train.epochs=5", "dataset.noise=1", "train.lr=choice(0.1,0.3)", "seed=1"]
    different += ["depth=3", "model.dropout=0", "metric=macro_f1", "fresh=true"]
    assert len({key(), *map(key, different)}) == len(different) + 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gird: {depth: [2]}", "Did you mean grid"),
        ("- a", "key: value"),
        ("grid: {depth: [2", "as YAML"),
        ("# nothing", "empty"),
        ("grid: {depth: []}", "between 1 and"),
        ("grid: {trials: [1, 2]}", "whole sweep"),
        ("space: {train.lr: 0.1}", "belongs in settings"),
        ("space: {train.lrr: [0.1]}", "Did you mean train.lr"),
        ("space: {model.dropuot: [0.1]}", "Did you mean model.dropout"),
        ("space: {model.dropout: [0.1, 2]}", "model.dropout must be"),
        ("space: {depth: [2, 4]}", "cannot be searched"),
        ("extends: mine.yaml", "extends itself"),
        ("grid: {depth: 'range(1,200)', drop_rate: 'range(0,1,0.01)'}", "split it"),
    ],
)
def test_a_wrong_sweep_file_is_explained(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        studies(tmp_path, text=text)


def test_a_sweep_file_reads_the_same_however_it_was_saved(tmp_path):
    clean, saved = tmp_path / "a" / "s.yaml", tmp_path / "s.yaml"
    clean.parent.mkdir()
    clean.write_text("settings: {train.lr: 0.001}\ngrid: {depth: [2, 4]}\n")
    saved.write_bytes(
        b"\xef\xbb\xbfsettings:\r\n  train:\r\n    lr: 1e-3\r\n\r\ngrid:\r\n  depth: 2,4\r\n"
    )
    assert read_sweep(str(saved)) == read_sweep(str(clean))
