from dropedge_lab.lab.config.sources import MAX_FILE_BYTES, gather
from dropedge_lab.lab.config.user_code import fresh_user_code, read_code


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
        read_code("nets.Net")
        sources = gather([tmp_path / "mine"], arguments, [{"model": "my-net"}])
    assert sources.files == {f"mine/{name}": text.encode() for name, text in needed.items()}
    assert sources.omitted == ["mine/huge.py"]
    assert sources.command == f"dropedge-lab train depth=2 --config-dir {tmp_path / 'mine'}"


def test_a_config_that_is_only_mentioned_or_is_overridden_is_left_out(tmp_path):
    used = {
        "model/net.yaml": "defaults: [base, part: wide]  # Unlike old.",
        "model/base.yaml": "space: {sampler: 'choice(uniform, hubs)'}",
        "model/part/wide.yaml": "",
        "sampler/hubs.yaml": "",
        "method/a.yaml": "",
        "recipe/quick.yaml": "defaults: [override /model: old]",
    }
    others = ["model/old.yaml", "method/net.yaml", "method/b.yaml", "model/part/a.yaml"]
    write(tmp_path / "mine", used | dict.fromkeys(others, ""))
    write(tmp_path, {"later/model/net.yaml": "", "s.yaml": "grid: {model: old, method: [a, b]}"})
    cell = {"model": "net", "method": "a+pairnorm", "recipe": "quick"}
    sources = gather([tmp_path / "mine", tmp_path / "later"], [], [cell], str(tmp_path / "s.yaml"))
    assert {*sources.files} == {"sweeps/s.yaml", *(f"mine/{name}" for name in used)}


def test_a_sweep_comes_with_the_users_files_that_it_extends(tmp_path):
    write(tmp_path, {"a/top.yaml": "extends: ../b/top.yaml", "b/top.yaml": "extends: backbones"})
    sources = gather([], [], sweep=str(tmp_path / "a/top.yaml"))
    assert [*sources.files] == ["sweeps/top.yaml", "sweeps/base-1/top.yaml"]
    assert gather([], [], sweep="methods").command == "dropedge-lab sweep methods"


def test_a_sweep_files_password_is_not_kept(tmp_path):
    file = tmp_path / "mine.yaml"
    file.write_text("settings: {seeds: 2, tracking_uri: 'http://ada:hunter2@127.0.0.1:9'}\n")
    (kept,) = gather([], [], sweep=str(file)).files.values()
    assert kept == b"settings: {seeds: 2, tracking_uri: null}\n"
