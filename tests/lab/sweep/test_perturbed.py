"""Sweeps along `dataset.label_share`, and what reruns record of their cost."""

import numpy as np
import pytest

from dropedge_lab.errors import InputError
from dropedge_lab.lab.execution.peak_memory import with_peak_bytes
from dropedge_lab.lab.execution.trial import train
from dropedge_lab.predictions import from_file
from tests.lab.harness import planned

SEARCHED = ("train.lr=choice(0.01,0.02)", "trials=1", "repeats=2", "seeds=2")


def labelled(job):
    return tuple(job.trial.on(job.cell.graph).split.train)


def test_a_search_and_its_reruns_share_their_labels_with_every_arm(tmp_path):
    sweep = planned(tmp_path, "method=none,pairnorm", "dataset.label_share=0.5", *SEARCHED)
    drawn = {0: set(), 1: set()}
    for study in sweep.studies:
        trial = study.next_job()
        rerun = study._rerun("0", trial.point, study.cell.method, study.seeds[0])
        drawn[study.repeat] |= {labelled(trial), labelled(rerun)}
        assert f"dataset.noise_seed={study.repeat}" in rerun.cell.command(rerun.point)
    assert len(drawn[0]) == len(drawn[1]) == 1 and drawn[0] != drawn[1]


def test_with_no_search_each_seed_has_its_own_labels(tmp_path):
    (study,) = planned(tmp_path, "dataset.label_share=0.5", "seeds=3").studies
    assert len({labelled(study.next_job()) for _ in range(3)}) == 3


def test_a_share_of_one_is_the_study_without_it(tmp_path):
    (usual,) = planned(tmp_path, *SEARCHED[:2]).studies
    half, whole = planned(tmp_path, "dataset.label_share=0.5,1", *SEARCHED[:2]).studies
    assert whole.key == usual.key != half.key
    assert (whole.cell.axes, half.cell.axes) == ({}, {"dataset.label_share": 0.5})


def test_auto_refuses_a_perturbation(tmp_path):
    with pytest.raises(InputError, match=r"takes no dataset\.edge_noise"):
        planned(tmp_path, "model=gcn_b", "dataset.edge_noise=1", file="auto")


def test_a_rerun_records_its_weights_and_the_degrees_of_the_graph_as_read(tmp_path):
    (cell,) = planned(tmp_path, "dataset.edge_noise=1").cells
    graph = cell.graph
    outcome = train(cell.training(), graph, "cpu")
    assert outcome.metrics["parameters"] == (graph.num_features + 1) * 8 + 9 * graph.num_classes
    degrees = from_file(outcome.files["predictions"]).test.traits["degree"]
    assert np.array_equal(degrees, np.diff(graph.adjacency.indptr)[graph.split.test])


def test_peak_memory_is_each_trainings_own():
    found = [with_peak_bytes(lambda n=n: np.ones(n << 17).sum(), "cpu")[1] for n in (200, 50)]
    if found[0] is None:
        pytest.skip("needs Linux")
    assert [each / 2**20 for each in found] == pytest.approx([200, 50], abs=10)
