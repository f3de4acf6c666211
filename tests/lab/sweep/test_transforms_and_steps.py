"""A user's transform and the optimiser's settings, through a sweep, its store and `load`."""

from dataclasses import asdict

import numpy as np
import pytest

import dropedge_lab as lab
from dropedge_lab.lab.config.composer import Composer
from dropedge_lab.lab.config.user_code import fresh_user_code
from dropedge_lab.lab.execution.trial import attempt
from dropedge_lab.lab.sweep.sweeper import plan
from dropedge_lab.old_records import upgraded
from tests.lab.harness import COMPOSER, USER, planned, tracker

HUB = """
import time
from dropedge_lab import Method

class Hub(Method):
    def transform(self, graph):
        with open({log!r}, "a") as log:
            print("called", file=log)
        time.sleep(0.3)
        return graph.with_nodes(1).with_edges(range(graph.num_nodes), graph.num_nodes, {weight})
"""
FILE = "{method: {_target_: hub.Hub}, train: {optimizer: adamw, warmup: 1}}"
STEPS = [f"train.{key}" for key in ("optimizer", "schedule", "warmup", "clip", "label_smoothing")]


@pytest.mark.slow
def test_workers_trials_and_seeds_share_one_call_until_the_code_changes(
    store, tmp_path, monkeypatch
):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    log, mine = tmp_path / "log", tmp_path / "mine"
    (mine / "method").mkdir(parents=True)
    (mine / "method" / "hub.yaml").write_text(FILE)
    words = "dataset=sbm dataset.nodes=200 dataset.edges=500 method=hub train.epochs=3 device=cpu"
    words += " train.clip=choice(0,1) train.schedule=choice(constant,cosine) trials=3 seeds=2"

    def swept(weight, workers):
        (mine / "hub.py").write_text(HUB.format(log=str(log), weight=weight))
        with fresh_user_code([mine]):
            given = [*words.split(), f"workers={workers}", "threads=1", f"store={store}"]
            plan(Composer.create([str(mine)]), attempt, None, given).run()
        return len(log.read_text().split())

    assert swept(weight=1, workers=2) == 1
    records, _ = tracker(store).read(None)
    (seconds,) = {record.rewire_seconds for record in records}
    assert len(records) == 5 and seconds >= 0.3
    assert {record.settings["train.optimizer"] for record in records} == {"adamw"}
    assert swept(weight=2, workers=1) == 2


@pytest.mark.slow
def test_a_stored_run_applies_its_transforms_again(store):
    methods = "method=diffusion+laplacian_pe+virtual_node"
    planned(store, methods, "workers=1").run()
    (record,), _ = tracker(store).read(None)
    older = {key: value for key, value in record.settings.items() if key not in STEPS}
    assert upgraded(asdict(record) | {"settings": older})["settings"] == record.settings

    run = lab.load(record.run_id, store=str(store), config_dir=USER)
    graph, table = run.graph, run.predict()
    is_right = table["prediction"].astype(int) == graph.labels
    assert is_right[graph.split.test].mean() == pytest.approx(record.test_score)
    fewer = graph.subgraph(np.arange(graph.num_nodes - 7))
    assert len(run.predict(fewer)) == fewer.num_nodes


def test_trees_ignore_the_optimisers_settings(store):
    words = ["dataset=toy", "model=trees", "train.optimizer=adamw", "train.clip=choice(0,1)"]
    (study,) = plan(COMPOSER, attempt, None, [*words, f"store={store}"]).studies
    assert {"train.optimizer", "train.clip"} <= study.cell.ignored.keys()
    assert not {*STEPS} & {*study.definition.settings, *study.definition.space}
