import itertools
import math
import re
from dataclasses import dataclass, field, replace
from html.parser import HTMLParser

import matplotlib
import pytest
from scipy import stats

from dropedge_lab.report import Record
from dropedge_lab.report.page import panels
from tests.report.builders import (
    cell,
    methods_sweep,
    paper_sweep,
    plan,
    rows,
    run,
    runs,
    searched,
    show,
)
from tests.report.test_formats import NAMES, named, numbers


@dataclass
class Node:
    tag: str
    attributes: dict
    children: list = field(default_factory=list)

    @property
    def text(self):
        return "".join(c if isinstance(c, str) else c.text for c in self.children)

    def all(self, tag=None, **attributes):
        found = []
        for child in self.children:
            if isinstance(child, Node):
                fits = tag in (None, child.tag) and attributes.items() <= child.attributes.items()
                found += [child] * fits + child.all(tag, **attributes)
        return found


class Parser(HTMLParser):
    """Insists that every tag is closed in order."""

    def __init__(self):
        super().__init__()
        self.open = [Node("", {})]

    def handle_starttag(self, tag, attributes):
        node = Node(tag, dict(attributes))
        self.open[-1].children.append(node)
        if tag != "meta":
            self.open.append(node)

    def handle_endtag(self, tag):
        assert self.open.pop().tag == tag

    def handle_data(self, data):
        self.open[-1].children.append(data)


def rising(record):
    return [(epoch, epoch / 20) for epoch in range(10)]


def page(items, curves=rising, **options):
    parser = Parser()
    parser.feed(show(items, format="html", curves=curves, **options))
    (root,) = parser.open
    return root


def part(root, name):
    (found,) = root.all(id=name)
    return found


NINE = ("none", *(f"method_{number}" for number in range(1, 9)))


def tables(root):
    return [table.text for table in root.all("table") if "Run id" not in table.text]


def test_the_page_holds_every_table_once_and_has_no_link():
    items = paper_sweep(depths=(2, 4), seeds=3)
    root = page(items, baseline="gcn", by="method")
    shown = numbers(" ".join(node.text for node in root.all() if not node.all()))
    for table in ("methods", "best", "depth", "params", "cost"):
        baseline = "gcn" if table in ("depth", "best") else None
        assert shown >= numbers(show(items, table=table, baseline=baseline, width=1000))
    assert len({*tables(root)}) == len(tables(root))
    assert root.text.count("Gain pooled over cells") == 1
    text = show(items, format="html")
    assert not re.search(r"<script|<link|<a |src=|url\(|@import|https?:", text)


def test_only_the_answer_and_its_table_are_unfolded():
    root = page(methods_sweep(("none", "mine")), dataset="cora")
    answer, evidence, detail = root.all("section")
    assert answer.all("h1")[0].text == "Does mine help gcn_b and gcnii on cora?"
    assert evidence.all("h3")[0].text == "Test scores by method" and evidence.all("svg")
    assert {each.tag for each in detail.children if isinstance(each, Node)} == {"h2", "details"}
    assert not any("open" in fold.attributes for fold in root.all("details"))


def test_the_users_names_hold_everywhere():
    style = {"none": "Plain", "mine": "Ours", "gcn_b": "GCN", "gcnii": "GCNII", "cora": "Cora"}
    (body,) = page(methods_sweep(("none", "mine")), dataset="cora", style=style).all("main")
    assert all(name in body.all("section")[0].text for name in style.values())
    assert not re.findall("Original|none|mine|gcn|cora", body.text)


def test_nine_methods_stand_three_at_a_time_beside_the_model_alone_on_one_scale():
    root = page(methods_sweep(NINE), None, dataset="cora", model="gcn_b")
    charts = part(root, "methods").all("figure")
    keys = [[key.text.strip() for key in each.all("span")] for each in charts]
    assert keys == [["Original", *NINE[start : start + 3]] for start in (1, 4, 7)]
    assert len({tuple(text.text for text in each.all("text")) for each in charts}) == 1
    assert max(len(head.all("th")) for head in part(root, "params").all("thead")) == 3


def test_the_methods_own_settings_share_a_column():
    items = [
        run(seed, method=name, depth=depth, settings={"train.lr": 0.1, f"method.{name}": depth})
        for name, depth, seed in itertools.product("ab", (2, 4), (0, 1))
    ]
    text = show(items, table="params")
    assert re.search(r"^4 +b +80.0 +80.0 ± 0.0 +method.b=4$", text, re.MULTILINE)
    assert "Every row has train.lr=0.1." in text


def test_each_score_has_its_own_run_ids():
    items = cell([0.1, 0.2], [0.3, 0.4], depth=2) + cell([0.5, 0.6], [0.7, 0.8], depth=8)
    found = {
        fold.all("small")[0].text.split()[0]: [code.text for code in fold.all("code")]
        for fold in part(page(items), "runs").all("details")
    }
    assert found == {f"{100 * row['test_mean']:.1f}": row["run_ids"] for row in rows(items)}


def test_a_run_with_no_command_gets_a_note_and_no_empty_box():
    items = cell([0.1, 0.2], [0.3, 0.4])
    whole = part(page(items), "runs")
    assert [box.text for box in whole.all("pre")] == ["dropedge-lab train seed=0"] * 2
    assert "no commands" not in whole.text
    from_file = [replace(i, command="") if isinstance(i, Record) else i for i in items]
    mixed = part(page(from_file + runs([0.5], model="gcn")), "runs")
    assert [box.text for box in mixed.all("pre")] == ["dropedge-lab train seed=0"]
    assert (mixed.text.count("To repeat"), mixed.text.count("holds no commands")) == (1, 2)
    assert len(mixed.all("details")) == 3


def test_every_colour_belongs_to_a_theme_and_has_a_dark_twin():
    text = show(paper_sweep(depths=(2, 4), seeds=3), format="html", curves=rising)
    light, dark = (re.findall(r"--\w+", theme) for theme in re.findall(r":root {.*}", text))
    assert light == dark
    assert set(re.findall(r"var\((--\w+)", text)) <= set(light)
    assert all("fill: var(" in style for style in re.findall("<text [^>]*", text))
    assert not re.search(r"#[0-9a-f]{3,6}\b|rgb\(", re.sub(r":root {.*}|&#\d+;", "", text))


def corners(path):
    return [(float(x), float(y)) for x, y in re.findall(r"[ML] (\S+) (\S+)", path.attributes["d"])]


def arms_lines(chart):
    return [
        path
        for path in chart.all("path")
        if "id" not in path.attributes and "stroke: var(--c" in path.attributes["style"]
    ]


def test_each_marker_describes_its_point():
    items = cell([0.1, 0.2], [0.3, 0.4], depth=2) + cell([0.5, 0.6], [0.7, 0.8], depth=8)
    root = page(items)
    (chart,) = root.all("svg", **{"aria-label": "cora: gcn_b: test accuracy (%) by depth"})
    markers = {
        float(re.search(r"depth \d: ([\d.]+)", marker.text)[1]): float(marker.attributes["y"])
        for marker in chart.all("use")
    }
    assert sorted(markers, key=markers.get) == [75, 55, 35, 15]
    ids = [node.attributes["id"] for node in root.all() if "id" in node.attributes]
    assert len(ids) == len(set(ids))
    assert {marker.attributes["href"][1:] for marker in root.all("use")} <= set(ids)


def test_the_page_is_the_same_whatever_the_users_matplotlib_settings():
    items = cell([0.1, 0.2, 0.4], [0.3, 0.4, 0.6])
    usual = show(items, format="html", curves=rising)
    with matplotlib.rc_context(
        {"text.usetex": True, "lines.linewidth": 9, "savefig.bbox": "tight"}
    ):
        assert show(items, format="html", curves=rising) == usual
        assert matplotlib.rcParams["lines.linewidth"] == 9


def test_a_point_and_its_interval_stand_where_the_axis_says():
    scores = [0.80, 0.83, 0.81, 0.86]
    (chart,) = part(page(searched(scores) + searched([0.7], depth=8)), "best").all("figure")
    # Each tick is a group that holds its rule and its label.
    pairs = [(g.all("path"), g.all("text")) for g in chart.all("g")]
    ticks = [
        (corners(rule[0]), text[0].text) for rule, text in pairs if len(rule) == len(text) == 1
    ]
    heights = [(ends[0][1], float(text)) for ends, text in ticks if ends[0][1] == ends[1][1]]
    axis = stats.linregress(*zip(*heights, strict=True))
    (bar,) = (ends for ends in map(corners, arms_lines(chart)) if ends[0][0] == ends[1][0])
    pixels = [chart.all("use")[1].attributes["y"], *(y for _, y in bar)]
    interval = stats.ttest_1samp(scores, 0).confidence_interval()
    assert [axis.intercept + axis.slope * float(y) for y in pixels] == pytest.approx(
        [82.5, 100 * interval.low, 100 * interval.high], abs=0.02
    )


def test_curves_are_of_the_first_shared_seed_and_bounded(monkeypatch):
    asked = []

    def long(record):
        asked.append(record)
        return [(epoch, math.nan if epoch == 7 else epoch % 3 / 4) for epoch in range(5000)]

    items = runs([0.7, 0.8, 0.9]) + runs([0.7, 0.8, 0.9], drop_rate=0.5)[1:]
    lines = arms_lines(part(page(items, long), "curves").all("figure")[0])
    assert [(record.seed, record.drop_rate) for record in asked] == [(1, 0), (1, 0.5)]
    assert len(lines) == 2 and all(
        9 < len(corners(line)) <= panels.CURVE_POINTS + 1 for line in lines
    )

    monkeypatch.setattr(panels, "MAX_CURVE_CHARTS", limit := 5)
    many = [run(depth=depth, val=depth / 200) for depth in range(1, limit + 4)]
    curves = part(page([*many, run(model="last")]), "curves")
    titles = [caption.text for caption in curves.all("figcaption")]
    assert len(titles) == limit
    assert {"cora: last, depth 4, seed 0", f"cora: gcn_b, depth {len(many)}, seed 0"} <= set(titles)
    assert "Left out for length: 4 cells" in curves.text


def trials(count, name="train.lr", values=(0.001, 0.1), how="random"):
    place = {"stage": "search", "protocol": "fair", "study": "study-dropedge", "test": None}
    place["searched_by"] = how
    found = [run(val=i % 2, settings={name: values[i % 2]}, **place) for i in range(count)]
    return found + searched([0.8], trials=0)


def test_a_setting_matters_only_with_enough_trials_of_a_random_search():
    (row,) = part(page(trials(12)), "mattered").all("tr", **{"class": "mattered"})
    assert row.all("th")[0].text == "train.lr"
    for items in (trials(6), trials(12, how="guided"), trials(12, how=""), [run()]):
        assert "mattered" not in page(items).all("main")[0].text


@pytest.mark.parametrize("name", [*NAMES, '"><script>x</script>', "{{ 7 * 7 }}", "</title></svg>"])
def test_names_stay_text_in_tables_and_charts(name):
    def drawn(name):
        return page(named(name) + trials(12, name, (name, "x")), name=name)

    root, plain = drawn(name), drawn("ordinary")
    shape = [sorted((n.tag, *n.attributes) for n in each.all()) for each in (root, plain)]
    assert shape[0] == shape[1]
    assert root.text.count(name) == plain.text.count("ordinary")
    assert all(name in root.all(tag)[0].text for tag in ("title", "header"))
    assert any(name in caption.text for caption in root.all("figcaption"))


@pytest.mark.parametrize(
    "items",
    [
        [plan(drop_rate=0.0)],
        [run(status="failed", reason="no memory"), plan(depth=2, skipped=True, drop_rate=0.0)],
        runs([1.0, 1.0, 1.0]),
        runs([0.0, 0.1, 1.0]),
    ],
)
@pytest.mark.parametrize("curves", [None, lambda _: [], lambda _: [(0, 0.0)]])
def test_sparse_results_still_make_a_page_with_every_mark_in_its_frame(items, curves):
    root = page(items, curves)
    assert "cora, full split" in part(root, "best").text
    for chart in root.all("svg", role="img"):
        drawn = [corner for line in arms_lines(chart) for corner in corners(line)]
        assert drawn and all(0 <= x <= 320 and 0 <= y <= 210 for x, y in drawn)
