import json

import pytest

from tests.datasets.files import EDGES, NODES, write
from tests.lab.harness import TOY

PNG = b"\x89PNG"


def result(cli, *words):
    status, out, err = cli(*words, "format=json")
    assert status == 0, err
    return json.loads(out, parse_constant=pytest.fail)


def test_an_edge_list_alone(cli, tmp_path):
    edges = tmp_path / "edges.csv"
    edges.write_text("from,to\n" + "".join(f"a{i},b{j}\n" for i in range(10) for j in range(10)))
    words = "diagnose", "dataset=csv", f"dataset.edges={edges}"
    found = result(cli, *words, "drop_rate=0.7")
    assert (found["components"], found["edges"]) == (1, 100)
    assert (found["lambda"], found["lambda_expected"]) == pytest.approx((9 / 11, 0.5))
    assert found["lambda_sampled_min"] < found["lambda_sampled"] < found["lambda_sampled_max"]
    assert "negative eigenvalue" in " ".join(cli(*words, "drop_rate=0.7")[1].split())
    assert result(cli, *words, "drop_rate=1")["components_sampled"] == 20


@pytest.mark.slow
def test_a_run_gets_its_layers_a_plot_and_a_verdict(cli, store, tmp_path):
    trained = result(cli, "train", *TOY, "model=gcn", "depth=3", "drop_rate=0.4", f"store={store}")
    words = "diagnose", f"run={trained['run_id']}", f"store={store}", "threads=1"
    found = result(cli, *words)
    assert (found["drop_rate"], found["covered"], len(found["layers"])) == (0.4, True, 3)
    assert all(0 < layer["distance"] <= layer["bound"] for layer in found["layers"])
    assert (store / "diagnoses" / f"{trained['run_id']}.png").read_bytes().startswith(PNG)

    status, out, _ = cli(*words, "drop_rate=0.9", f"output={tmp_path / 'plot.pdf'}")
    assert (status, out.splitlines()[-1]) == (0, f"Verdict: {found['verdict']}")
    assert "expected at drop rate 0.9" in out
    assert (tmp_path / "plot.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.slow
def test_a_run_takes_the_settings_of_its_files_but_no_other_model(cli, store, tmp_path):
    edges, nodes = write(tmp_path / "edges.csv", EDGES), write(tmp_path / "nodes.csv", NODES)
    data = ["dataset=csv", f"dataset.edges={edges}", f"dataset.nodes={nodes}"]
    data += ["threads=1", f"store={store}"]
    run_id = result(cli, "train", *data, "train.epochs=2")["run_id"]
    assert result(cli, "diagnose", "run=best", *data)["run_id"] == run_id
    status, _, err = cli("diagnose", f"run={run_id}", "model=gcnii", *data)
    assert (status, "this run's is gcn_b" in err) == (2, True)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("model=gcn depth=32", "train, then diagnose"),
        ("run=best normalization=sym", "setting of a training"),
        ("droprate=0.5", "Did you mean drop_rate"),
        ("drop_rate=1.5", "at most 1"),
        ("drop_rate=0.1,0.2", "several values"),
        ("output=plot.png", "figure lambda"),
        ("run=best", "no runs"),
        ("device=cuda", "CPU only"),
    ],
)
def test_a_wrong_call_is_explained(cli, words, message):
    status, out, err = cli("diagnose", *words.split())
    assert (status, out) == (2, "")
    assert message in err


@pytest.mark.slow
def test_a_collapsed_gcn_32_on_cora_is_told_from_a_healthy_gcnii_32(cli, store, tmp_path):
    def diagnosed(settings):
        result(cli, "train", *settings.split(), "depth=32", "threads=1", "name=deep", where)
        model = settings.split()[0]
        cli("diagnose", "run=best", model, "threads=1", "format=json", f"output={folder}/", where)
        assert (folder / "diagnose.png").read_bytes().startswith(PNG)
        return json.loads((folder / "diagnose.json").read_text())

    where, folder = f"store={store}", tmp_path / "out"
    for model in ("gcn", "gcn_b"):
        collapsed = diagnosed(f"model={model} train.epochs=40")
        assert (collapsed["verdict"], collapsed["covered"]) == ("over-smoothed", True)
        assert 1 < collapsed["from_layer"] < 24
    healthy = diagnosed("model=gcnii dataset.split=public train.epochs=100")
    assert (healthy["verdict"], healthy["covered"]) == ("healthy", False)
    assert min(layer["mad"] for layer in healthy["layers"]) > 0.005
