from dropedge_lab.lab.config.sources import MAX_FILE_BYTES, gather
from dropedge_lab.lab.config.user_code import fresh_user_code


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def test_the_files_that_a_command_rests_on_are_taken_and_no_others(tmp_path):
    needed = {
        "model/my-net.yaml": "defaults: [base]",
        "model/base.yaml": "_target_: nets.Net",
        "nets.py": "def build():\n    from parts.layers import Layer\nimport huge",
        "parts/__init__.py": "from . import norms",
        "parts/layers.py": "",
        "parts/norms.py": "",
    }
    others = ["model/other.yaml", "secrets.yaml", "plot.py", ".venv/nets.py", "old/nets.py"]
    write(
        tmp_path / "mine",
        needed | dict.fromkeys(others, "") | {"huge.py": "#" * (MAX_FILE_BYTES + 1)},
    )
    arguments = ["depth=2", "tracking_uri=http://me:secrets@host"]
    with fresh_user_code([tmp_path / "mine"]):
        sources = gather([tmp_path / "mine"], arguments, [{"model": "my-net"}])
    assert sources.files == {f"mine/{name}": text.encode() for name, text in needed.items()}
    assert sources.omitted == ["mine/huge.py"]
    assert sources.command == f"dropedge-lab train depth=2 --config-dir {tmp_path / 'mine'}"


def test_a_sweep_comes_with_the_files_that_it_extends(tmp_path):
    write(tmp_path, {"a/top.yaml": "extends: ../b/top.yaml", "b/top.yaml": "extends: backbones"})
    sources = gather([], [], sweep=str(tmp_path / "a/top.yaml"))
    assert [*sources.files] == [
        "sweeps/a/top.yaml",
        "sweeps/b/top.yaml",
        "sweeps/base-2/backbones.yaml",
    ]


def test_a_sweep_files_password_is_not_kept(tmp_path):
    file = tmp_path / "mine.yaml"
    file.write_text("settings: {seeds: 2, tracking_uri: 'http://ada:hunter2@127.0.0.1:9'}\n")
    (kept,) = gather([], [], sweep=str(file)).files.values()
    assert kept == b"settings: {seeds: 2, tracking_uri: null}\n"
