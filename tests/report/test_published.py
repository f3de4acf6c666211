import pytest

from tests.report.builders import cell, plan, rows, run, searched, show

ABLATION = {"model.hidden": 256, "train.lr": 0.005, "train.weight_decay": 5e-4, "train.epochs": 400}


@pytest.mark.parametrize("table", ["depth", "best"])
@pytest.mark.parametrize(
    ("place", "change", "figure"),
    [
        ({}, {}, 0.849),
        ({"sampler": "glasso"}, {}, 0.432),
        ({"sampler": "erdos_renyi"}, {}, 0.319),
        ({"drop_rate": 0}, {}, 0.831),
        ({"sampler": "node"}, {}, None),
        ({"depth": 4}, {}, None),
        ({"depth": 4, "model": "gcn"}, {}, None),
        ({"depth": 4, "sampler": "feature"}, {}, None),
        ({"depth": 4, "sampler": "feature"}, {"model.hidden": 128}, 0.856),
        ({}, {"train.lr": 0.01}, None),
        ({}, {"model.batch_norm": True}, None),
        ({}, {"sampler.layerwise": True}, None),
    ],
)
def test_an_ablation_gets_its_own_figure_or_none(table, place, change, figure):
    item = run(**{"depth": 6, "drop_rate": 0.5} | place, settings=ABLATION | change)
    assert rows([item], table)[0]["published"] == figure


@pytest.mark.parametrize(
    ("splits", "change", "figure"),
    [
        ([0, 1, 2], {}, 0.9786),
        ([0, 1], {}, None),
        ([1, 2, 3], {}, None),
        (range(10), {}, None),
        ([0, 1, 2], {"metric": "accuracy"}, None),
        ([0, 1, 2], {"depth": 4}, None),
        ([0, 1, 2], {"drop_rate": 0.5}, None),
    ],
)
def test_a_mean_over_given_splits_needs_those_splits(splits, change, figure):
    place = {"dataset": "minesweeper", "split": "given", "model": "classic_gcn", "depth": 12}
    place |= {"metric": "roc_auc", "varied_split": True} | change
    items = [run(index, split_index=index, **place) for index in splits]
    assert rows(items, "depth")[0]["published"] == figure


def test_lines_that_vary_a_setting_get_no_figure():
    items = [run(settings={"model.dropout": rate}) for rate in (0, 0.5)]
    items += cell([0.8], [0.8], axes={"normalization": "sym"})
    assert [row["published"] for row in rows(items)] == [None] * 4


def test_a_plain_cell_gets_no_figure_until_its_settings_are_known():
    assert rows([plan(drop_rate=0.5)])[0]["published"] is None


def test_a_published_time_needs_the_papers_epochs():
    def table(**change):
        settings = ABLATION | change
        fields = {"depth": 6, "settings": settings}
        glasso = run(drop_rate=0.5, sampler="glasso", rewire_seconds=9, **fields)
        return show([run(**fields), glasso], table="time")

    assert all(text in table() for text in ("7.77", "95.27", "Table 5", "glasso 0.5"))
    assert "Published" not in table(**{"train.epochs": 200})


def test_a_recipe_shares_its_line_with_searched_depths_and_is_named():
    items = searched([0.8], protocol="paper", depth=2, trials=0, setup="recipe")
    items += searched([0.8], protocol="paper", depth=4, trials=3, setup="space")
    text = " ".join(show(items, table="depth").split())
    assert "earlier" not in text
    assert "3 trials per search" in text
    assert "with no search: gcn_b depth 2." in text
