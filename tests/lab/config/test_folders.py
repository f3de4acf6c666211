import shutil

import pytest

from dropedge_lab.lab.config import folders, sweep_file
from dropedge_lab.lab.config.composer import Composer


@pytest.fixture
def later_release(tmp_path, monkeypatch):
    """Ships a model and a sweep named `novel`. The user has those too, and their own `gcn`."""
    for folder in ("conf", "sweeps"):
        shutil.copytree(folders.shipped(folder), tmp_path / folder)
    for module in (folders, sweep_file):
        monkeypatch.setattr(module, "shipped", lambda folder: tmp_path / folder)
    (tmp_path / "mine/model").mkdir(parents=True)
    for file, hidden in {"conf/model/novel": 1, "mine/model/novel": 2, "mine/model/gcn": 3}.items():
        (tmp_path / f"{file}.yaml").write_text(f"_target_: dropedge_lab.GCN\nhidden: {hidden}\n")
    for file in ("sweeps/novel.yaml", "mine/novel", "mine/quickstart"):
        (tmp_path / file).write_text(f"description: {file}\n")
    return tmp_path / "mine"


def test_the_users_file_wins_unless_its_name_was_shipped_from_the_start(later_release):
    def hidden(model, *config_dirs):
        return Composer.create(config_dirs).config({"model": model}).model["hidden"]

    assert hidden("novel") == 1
    assert hidden("novel", str(later_release)) == 2
    assert hidden("gcn", str(later_release)) == 128


def test_the_same_holds_for_sweep_files(later_release):
    assert sweep_file.read_sweep("novel").description == "sweeps/novel.yaml"
    assert sweep_file.read_sweep("novel", later_release).description == "mine/novel"
    assert sweep_file.read_sweep("quickstart", later_release).settings["trials"] == 8
