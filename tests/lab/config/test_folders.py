from dropedge_lab.lab.config.composer import Composer
from dropedge_lab.lab.config.sweep_file import read_sweep


def test_the_users_file_wins_over_a_shipped_one(tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model/gcn.yaml").write_text("_target_: dropedge_lab.GCN\nhidden: 3\n")
    assert Composer.create().config({"model": "gcn"}).model["hidden"] == 128
    assert Composer.create([str(tmp_path)]).config({"model": "gcn"}).model["hidden"] == 3


def test_the_same_holds_for_sweep_files(tmp_path):
    (tmp_path / "quickstart").write_text("description: mine\n")
    assert read_sweep("quickstart").settings["trials"] == 6
    assert read_sweep("quickstart", tmp_path).description == "mine"
