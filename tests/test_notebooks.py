import re
from pathlib import Path

import pytest

import dropedge_lab

nbformat = pytest.importorskip("nbformat")

FOLDER = Path(__file__).parents[1] / "notebooks"
# What each must show when it is run.
SHOWN = {
    "small_cora": "2 components",
    "your_own_graph": "over-smoothed",
    "reading_a_sweep": r"(?s)dropedge.*Accuracy (\S+); recorded \1",
}


def read(name):
    return nbformat.read(FOLDER / f"{name}.ipynb", as_version=4)


def test_the_notebooks_have_no_outputs_and_use_only_public_names():
    assert {path.stem for path in FOLDER.glob("*.ipynb")} == {*SHOWN}
    cells = [cell for name in SHOWN for cell in read(name).cells if cell.cell_type == "code"]
    assert not any(cell.outputs or cell.execution_count for cell in cells)
    code = "\n".join(cell.source for cell in cells)
    assert {*re.findall(r"\blab\.(\w+)", code)} <= {*dropedge_lab.__all__}
    assert not re.search(r"dropedge_lab\.|\._", code)


@pytest.mark.slow
@pytest.mark.parametrize("name", SHOWN)
def test_a_notebook_runs_and_draws(name, tmp_path, monkeypatch):
    from nbclient import execute

    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    monkeypatch.delenv("MPLBACKEND", raising=False)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    cells = execute(read(name), cwd=str(tmp_path), timeout=600).cells
    outputs = [output for cell in cells for output in cell.get("outputs", [])]
    assert any("image/png" in output.get("data", {}) for output in outputs)
    texts = [each.get("text", each.get("data", {}).get("text/plain", "")) for each in outputs]
    assert re.search(SHOWN[name], "".join(texts))
