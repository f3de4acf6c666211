"""Sweeps over a model that wraps a class: its arguments, its code, and the settings it ignores."""

import sys

import pytest

from dropedge_lab.errors import InputError
from dropedge_lab.lab.config.user_code import fresh_user_code
from tests.lab.harness import planned

pytest.importorskip("torch_geometric")

NET = """
import torch
from wrapped_parts import Conv

class Fixed(torch.nn.Module):
    def __init__(self, in_channels, out_channels, heads, layers=1): ...
"""
OWN = "model.class_name=wrapped.net.Fixed"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mine")
    (folder / "wrapped").mkdir()
    (folder / "wrapped/net.py").write_text(NET)
    (folder / "wrapped_parts.py").write_text("class Conv: ...\n")
    sys.path.append(str(folder))
    yield folder
    sys.path.remove(str(folder))


@pytest.fixture
def sweep(folder):
    return lambda words: planned(folder / "runs", "model=pyg", *words.split())


def test_an_argument_can_be_fixed_listed_or_searched_and_is_recorded_flat(sweep):
    (fixed,) = sweep("model.class_name=GAT model.args.heads=4 model.args.act_kwargs.a=1").cells
    settings = fixed.trial().settings()
    assert (settings["model.args.heads"], settings["model.args.act_kwargs.a"]) == (4, 1)
    assert not {"model.args", "model_code", "normalization"} & settings.keys()
    listed = sweep("model.class_name=GAT model.args.heads=2,4").cells
    assert [cell.axes for cell in listed] == [{"model.args.heads": n} for n in (2, 4)]
    (study,) = sweep(f"{OWN} model.args.heads=choice(2,4)").studies
    assert {study.next_job().trial.settings()["model.args.heads"] for _ in range(2)} == {2, 4}


def test_what_the_model_ignores_is_neither_varied_nor_searched_and_that_is_said(sweep, capsys):
    words = "depth=2,4 normalization=sym,bingge model.dropout=choice(0.1,0.3) model.args.heads=1"
    cells = sweep(f"{OWN} {words}").cells
    assert [(c.config.depth, c.skipped, c.space, [*c.axes]) for c in cells] == [
        (2, False, {}, []),
        (4, True, {}, []),
    ]
    said = capsys.readouterr().err
    for key in ("depth", "normalization", "model.dropout", "model.hidden"):
        assert said.count(f"{key} has no effect on model=pyg") == 1


def test_other_models_of_the_sweep_keep_those_settings(sweep):
    cells = sweep("model=gcn,pyg normalization=sym,bingge").cells
    assert [cell.values.get("normalization") for cell in cells] == ["sym", "bingge", None]


@pytest.mark.parametrize("value", ["num_layers", "${depth}"])
def test_a_depth_that_goes_to_another_argument_is_swept(sweep, value):
    cells = sweep(f"{OWN} depth=2,4 model.args.heads=1 model.args.layers={value}").cells
    assert [cell.skipped for cell in cells] == [False, False]


def test_a_missing_argument_or_a_searched_class_is_refused_before_training(sweep):
    with pytest.raises(InputError, match="needs a value for heads"):
        sweep(OWN)
    with pytest.raises(InputError, match="cannot be searched"):
        sweep("model.class_name=choice(GIN,wrapped.net.Fixed) model.args.heads=1")


def test_editing_the_class_or_a_neighbour_starts_a_new_study(sweep, folder):
    keys = [sweep(f"{OWN} model.args.heads=1").studies[0].key]
    for name in ("wrapped/net.py", "wrapped_parts.py", "unrelated.py"):
        with (folder / name).open("a") as file:
            file.write("# Edited.\n")
        with fresh_user_code():
            keys.append(sweep(f"{OWN} model.args.heads=1").studies[0].key)
    assert len(set(keys)) == 3 and keys[2] == keys[3]
