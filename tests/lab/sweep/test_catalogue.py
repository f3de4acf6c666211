"""A sweep finds its stored studies by their settings, and says why it trains one again."""

from dataclasses import replace

import pytest

from dropedge_lab.lab.storage.ledger import Store
from dropedge_lab.report import summarize
from tests.lab.harness import planned, tracker

SEARCH = ["train.lr=choice(0.05,0.2)", "trials=1", "seeds=1", "workers=1"]


@pytest.mark.parametrize(
    ("added", "other"),
    [
        ("model.batch_norm", "true"),
        ("train.class_weight", "balanced"),
        ("train.clip", "1"),
        ("train.label_smoothing", "0.1"),
        ("sampler.layerwise", "true"),
        ("normalization", "sym"),
    ],
)
def test_a_setting_that_was_added_since_matters_only_off_its_default(store, added, other):
    def definition(*words):
        return planned(store, *SEARCH, "method=dropedge", *words).studies[0].definition

    today = definition()
    settings = {key: value for key, value in today.settings.items() if key != added}
    Store(str(store)).define([replace(today, settings=settings, key="earlier")])
    assert definition().key == "earlier"
    assert definition(f"{added}={other}").key != "earlier"


@pytest.mark.slow
def test_a_change_is_named_and_a_new_axis_reuses_the_search(store, capsys):
    planned(store, *SEARCH).run()
    for change, why in {
        "train.epochs=5": "train.epochs was 4",
        "train.lr=choice(0.1,0.2)": "train.lr is searched differently",
        "dataset.noise=2": "the data has changed; dataset.noise was 1.5",
    }.items():
        planned(store, *SEARCH, change).look_back()
        assert f"Training gcn_b-2 on toy again, since {why}." in capsys.readouterr().err

    wider = planned(store, *SEARCH, "model.hidden=8,4")
    assert [study.reused for study in wider.studies] == [2, 0]
    wider.run()
    rows = summarize(*tracker(store).read(None))
    assert sorted((row.axes["model.hidden"], row.n) for row in rows) == [(4, 1), (8, 1)]
