"""The shipped sweeps: each plans the cells of its paper's table, and gets that table's figures."""

import csv
import json
from importlib.resources import files

import pytest

from dropedge_lab.lab.config.sweep_file import read_sweep
from dropedge_lab.lab.execution.trial import attempt
from dropedge_lab.lab.sweep.cell import Cell
from dropedge_lab.lab.sweep.grid import expand
from dropedge_lab.lab.sweep.sweeper import plan
from dropedge_lab.report import report
from tests.datasets.stand_ins import use_stand_ins
from tests.lab.harness import COMPOSER


def cells(name, *arguments):
    found = expand(COMPOSER, read_sweep(name), COMPOSER.parse(arguments), many_seeds=True)
    return [cell for cell in found if not cell.skipped]


def sources(found):
    """Each model and depth, with its recipe or None if it is searched."""
    assert all(bool(cell.space) != ("recipe" in cell.names) for cell in found)
    return [(cell.names["model"], cell.config.depth, cell.names.get("recipe")) for cell in found]


def test_chens_table_2_runs_each_recipe_at_its_depth_and_searches_plain_gcn():
    found = cells("chen_table2", "dataset=citeseer")
    depths = {"gat": 2, "appnp": 10, "jknet": 16, "incepgcn": 4, "gcnii": 32, "gcnii_star": 32}
    recipes = [(model, depth, f"citeseer_public_{model}") for model, depth in depths.items()]
    assert sources(found) == [("gcn_b", 2, None), *recipes]
    assert "drop_rate" not in found[0].space
    assert {cell.graph.split.name for cell in found} == {"public"}


def test_chens_table_3_searches_only_the_depths_that_have_no_recipe():
    found = cells("chen_table3", "dataset=cora", "model=jknet,gcnii", "depth=2,4,8")
    assert sources(found) == [
        ("jknet", 4, "cora_public_jknet"),
        ("jknet", 8, None),
        *(("gcnii", depth, "cora_public_gcnii") for depth in (2, 4, 8)),
    ]


def test_a_recipe_picks_the_block_that_lists_it():
    found = cells("chen_table3", "recipe=cora_public_gcnii", "depth=2,4")
    assert sources(found) == [("gcnii", depth, "cora_public_gcnii") for depth in (2, 4)]


def test_a_recipe_is_for_one_split_and_can_be_declined():
    only = ("dataset=cora", "model=gcn_b", "depth=4", "sampler=uniform")
    assert sources(cells("huang_table6", *only)) == [("gcn_b", 4, "cora_full_gcn_b")]
    for change in ("dataset.split=random", "recipe=null"):
        assert ["recipe" in c.names for c in cells("huang_table6", *only, change)] == [False]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "count", "seeds"),
    [("feng_grand", 3, 5), ("luo_minesweeper", 3, 3), ("luo_wikipedia", 6, 10)],
)
def test_the_strong_baselines_run_their_recipes_as_published(monkeypatch, name, count, seeds):
    use_stand_ins(monkeypatch)
    found = cells(name)
    assert len({recipe for _, _, recipe in sources(found)} - {None}) == count
    assert {cell.seeds for cell in found} == {tuple(range(seeds))}


@pytest.mark.slow
def test_each_published_strong_baseline_has_a_recipe_at_its_depth_and_metric():
    text = (files("dropedge_lab.report.published") / "strong_baselines.csv").read_text("utf-8")
    for line in csv.DictReader(text.splitlines()):
        cell = Cell(COMPOSER, {"recipe": "{dataset}_{split}_{model}".format(**line)})
        cell.check()
        metric = cell.config.metric or "accuracy"
        assert (cell.config.depth, metric) == (int(line["depth"]), line["metric"])


def test_only_dagnn_among_the_baselines_drops_edges_and_kled_has_five_points():
    found = cells("huang_baselines", "dataset=cora", "depth=2")
    assert [cell.names["model"] for cell in found if "drop_rate" in cell.space] == ["dagnn"]
    assert [cell.names["model"] for cell in found if cell.method != "none"] == ["dagnn"]
    assert not any(cell.axes for cell in found)
    assert list(found[0].space) == ["model.alpha"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "smaller", "table", "figures"),
    [
        (
            "chen_table2",
            "model=gcn_b,gat,jknet,gcnii",
            "Chen et al. Table 2",
            [0.815, 0.811, 0.833, 0.855, 0.831],
        ),
        (
            "chen_table3",
            "depth=2,4 model=gcn_b,gcnii",
            "Chen et al. Table 3",
            [0.811, 0.828, 0.804, 0.82, 0.822, 0.826],
        ),
        (
            "huang_baselines",
            "depth=2",
            "Huang et al. Table 3",
            [0.874, 0.884, 0.887, 0.868, 0.85, 0.874, 0.822, 0.823],
        ),
        # GLASSO takes minutes on Cora, and has tests of its own.
        (
            "huang_tables4_5",
            "sampler=uniform,erdos_renyi",
            "Huang et al. Table 4",
            [0.831, 0.849, 0.319],
        ),
        ("huang_table6", "", "Huang et al. Table 6", [0.876, 0.856]),
        ("huang_dropout", "", None, [None] * 4),
        ("huang_layerwise", "", None, [None] * 3),
    ],
)
def test_a_tiny_run_gives_one_table_with_the_papers_figures(store, name, smaller, table, figures):
    tiny = f"dataset=cora train.epochs=1 trials=1 seeds=1 workers=1 threads=1 device=cpu {smaller}"
    sweep = plan(COMPOSER, attempt, name, [*tiny.split(), f"store={store}"])
    records, plans = sweep.run()
    rows = json.loads(report(records, plans, table=sweep.options.table, format="json"))
    assert {(row["status"], row["n"]) for row in rows} == {("ok", 1)}
    assert len({(row["split"], row["protocol"]) for row in rows}) == 1
    assert not any(row["setup"] for row in rows)
    assert [row["published"] for row in rows] == figures
    assert rows[-1]["published_source"] == table
