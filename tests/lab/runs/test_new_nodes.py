"""`predict` on files that differ from the run's: new nodes alone, and columns in other units."""

import shutil

import numpy as np
import pandas as pd
import pytest

from dropedge_lab.errors import InputError
from dropedge_lab.lab.runs.prediction import predict, source_of
from tests.lab.runs.test_prediction import saved

IDS = np.array([f"n{number}" for number in range(24)])
SHARES = np.arange(24) * 7 % 23 + np.repeat([15, 60], 12)
NODES = pd.DataFrame({"id": IDS, "share": SHARES / 100, "label": np.repeat(["ok", "fraud"], 12)})
EDGES = pd.DataFrame({"source": IDS, "target": np.roll(IDS, -1), "weight": np.arange(24) % 3 + 1})
NEW_NODES = pd.DataFrame({"id": ["a", "z"], "share": [0.12, 0.8]})
NEW_EDGES = pd.DataFrame({"source": ["a", "n15", "n1"], "target": ["n1", "z", "n2"], "weight": 5})
ALL_NODES, ALL_EDGES = pd.concat([NODES, NEW_NODES]), pd.concat([EDGES, NEW_EDGES])


def files(folder, **tables):
    folder.mkdir()
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    return {f"dataset.{name}": str(folder / f"{name}.csv") for name in tables}


def trained(store, folder, settings=""):
    nodes = NODES.assign(share=[f"{share}%" for share in SHARES])
    named = " ".join(map("=".join, files(folder, nodes=nodes, edges=EDGES).items()))
    return saved(store, f"dataset=csv {named} {settings}")


@pytest.fixture(scope="module")
def run(empty_store, tmp_path_factory):
    folder = tmp_path_factory.mktemp("new_nodes")
    store = shutil.copytree(empty_store, folder / "runs")
    return trained(store, folder / "data", "dataset.repeated=sum")


def predicted(run, folder, extrapolate=False, **tables):
    return predict(run, source_of(run, files(folder, **tables)), extrapolate=extrapolate)


@pytest.mark.parametrize(
    ("given", "meant"),
    [({"edges": NEW_EDGES}, ALL_EDGES), ({"edges": ALL_EDGES}, ALL_EDGES), ({}, EDGES)],
)
def test_new_nodes_alone_are_predicted_as_in_the_whole_graph(run, tmp_path, given, meant):
    part = predicted(run, tmp_path / "part", nodes=NEW_NODES, **given)
    whole = predicted(run, tmp_path / "whole", nodes=ALL_NODES, edges=meant)
    assert part.graph.fingerprint == whole.graph.fingerprint
    assert part.table().equals(whole.table())
    assert (part.table().split != "").sum() == len(NODES)
    assert len(part.graph.notes) == 1


@pytest.mark.parametrize("settings", ["dataset.columns=[]", "dataset.directed=true"])
def test_degrees_and_direction_are_those_of_the_whole_graph(store, tmp_path, settings):
    run = trained(store, tmp_path / "data", settings)
    part = predicted(run, tmp_path / "part", nodes=NEW_NODES, edges=NEW_EDGES)
    whole = predicted(run, tmp_path / "whole", nodes=ALL_NODES, edges=ALL_EDGES)
    assert part.graph.fingerprint == whole.graph.fingerprint


@pytest.mark.parametrize(
    ("nodes", "edges", "message"),
    [
        (NEW_NODES, NEW_EDGES.replace("n15", "n99"), "'n99', which is neither"),
        (NEW_NODES, NEW_EDGES.drop(columns="weight"), "weight"),
        (NODES[1:], EDGES, "'n0' is not in"),
        (NEW_NODES.assign(share=[12, 80]), NEW_EDGES, "Column 'share' has values such as 80"),
        (NODES.assign(share="high"), EDGES, "'share'"),
    ],
)
def test_what_does_not_fit_the_run_is_refused_by_name(run, tmp_path, nodes, edges, message):
    with pytest.raises(InputError, match=message):
        predicted(run, tmp_path / "new", nodes=nodes, edges=edges)


def test_percentages_may_come_as_fractions_but_not_in_other_units(run, tmp_path):
    nodes = NODES.drop(columns="label")
    found = predicted(run, tmp_path / "fractions", nodes=nodes)
    np.testing.assert_allclose(found.scores, predict(run, run.cell).scores, atol=1e-5)
    with pytest.raises(InputError, match=r"Column 'share' .*extrapolate=true"):
        predicted(run, tmp_path / "whole", nodes=nodes.assign(share=SHARES))
    forced = predicted(run, tmp_path / "forced", extrapolate=True, nodes=nodes.assign(share=SHARES))
    assert forced.graph.features.min() > found.graph.features.max()


def test_a_node_that_only_the_edges_had_may_come_with_its_columns(store, tmp_path):
    named = files(tmp_path / "data", nodes=NODES, edges=ALL_EDGES)
    settings = " ".join(map("=".join, named.items()))
    run = saved(store, f"dataset=csv {settings} dataset.unknown_nodes=keep")
    part = predicted(run, tmp_path / "part", nodes=NEW_NODES)
    assert part.table().equals(predicted(run, tmp_path / "whole", nodes=ALL_NODES).table())
