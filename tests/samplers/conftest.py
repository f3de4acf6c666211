import pytest


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """Where learnt graphs are kept; it does not exist yet."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "dropedge-lab" / "glasso"
