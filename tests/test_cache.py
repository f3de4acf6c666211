from pathlib import Path

import pytest

from dropedge_lab.cache import write_atomically


def test_an_interrupted_write_leaves_the_old_file(tmp_path, monkeypatch):
    def write_half(path, content):
        path.write_text("half")
        raise KeyboardInterrupt

    write_atomically(tmp_path / "part", b"old")
    monkeypatch.setattr(Path, "write_bytes", write_half)
    with pytest.raises(KeyboardInterrupt):
        write_atomically(tmp_path / "part", b"new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_a_written_file_has_the_usual_permissions(tmp_path):
    write_atomically(tmp_path / "part", b"new")
    (tmp_path / "plain").touch()
    assert (tmp_path / "part").stat().st_mode == (tmp_path / "plain").stat().st_mode


def test_a_link_stays_a_link_and_its_file_keeps_its_permissions(tmp_path):
    (tmp_path / "file").touch(0o600)
    (tmp_path / "link").symlink_to("file")
    write_atomically(tmp_path / "link", b"new")
    assert (tmp_path / "link").is_symlink() and (tmp_path / "file").read_bytes() == b"new"
    assert (tmp_path / "file").stat().st_mode & 0o777 == 0o600
