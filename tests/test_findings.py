"""The results page and the README against docs/results.csv.

Each function in `FINDINGS` yields phrases of the page, with their figures worked out from the
records, and asserts what the page claims in words.
"""

import json
import re
from collections import Counter
from dataclasses import replace
from functools import cache
from pathlib import Path
from statistics import fmean, median

import pytest

from docs import refresh
from dropedge_lab.report import report, summarize
from dropedge_lab.report.aggregate.rows import best_by_validation
from dropedge_lab.report.aggregate.statistics import TOLERANCE
from dropedge_lab.report.compare.comparisons import contrast, judged, score_interval
from dropedge_lab.report.published import published
from dropedge_lab.report.records_file import read_records

ROOT = Path(__file__).parents[1]
PAGE, README = ((ROOT / name).read_text("utf-8") for name in ("docs/results.md", "README.md"))
ALONE, DEEP, UNSURE = "original", 16, "no evidence"
FIGURE = r"(?<![§\d.])\d+\.\d+"


@cache
def experiments():
    return read_records(ROOT / "docs/results.csv")


@cache
def finished(sweep):
    return [row for row in summarize(*experiments()[sweep]) if row.n]


def rows(sweep, **place):
    return [r for r in finished(sweep) if all(getattr(r, k) == v for k, v in place.items())]


def one(sweep, **place):
    (row,) = rows(sweep, **place)
    return row


def printed(sweep):
    """The rows as `report format=json` gives them."""
    return json.loads(report(*experiments()[sweep], table="depth", format="json"))


def with_and_without(sweep, arm="dropedge", **place):
    return [
        (row, one(sweep, dataset=row.dataset, model=row.model, depth=row.depth, arm=ALONE))
        for row in rows(sweep, arm=arm, **place)
    ]


def verdicts(contrasts):
    """With Holm's correction over these."""
    return [each.verdict for each in judged(dict(enumerate(contrasts))).values()]


def singly(pairs):
    return [contrast([pair]) for pair in pairs]


def score(row):
    return f"{100 * row.test_mean:.1f}"


def points(mean, low, high):
    return f"{100 * mean:+z.1f} [{100 * low:+.1f}, {100 * high:+.1f}]"


def gain(gap):
    return points(gap.result.gain, *gap.result.interval)


def above_published(own, best=False):
    """Each row that has a published score, and by how many points it is above that."""
    figures = {row: published(row, best=best) for row in own}
    return {r: 100 * (r.test_mean - f.fraction) for r, f in figures.items() if f and f.fraction}


def tally(pairs):
    gaps = [each.result.gain for each in singly(pairs)]
    return (
        f"gains {100 * fmean(gaps):+z.1f} on average, and is ahead in"
        f" {sum(gap > TOLERANCE for gap in gaps)} of {len(gaps)} comparisons."
    )


def ceiling(row):
    """The top of its interval with the test nodes as given: the published score shares them."""
    runs = tuple(replace(run, test_hits="") for run in row.runs)
    return score_interval(replace(row, runs=runs))[1]


def reach(own, best=False):
    gaps = {row: gap for row, gap in above_published(own, best).items() if score_interval(row)}
    matched = sum(gap > -TOLERANCE for gap in gaps.values())
    reached = sum(published(row, best=best).fraction <= ceiling(row) for row in gaps)
    return (
        f"We match or beat {matched} of {len(gaps)}, and {reached - matched} more lie within our"
        f" 95% interval. At the median, ours differ by {median(gaps.values()):+.1f}."
    )


def the_records():
    runs = {run.run_id for each in experiments().values() for run in each.records}
    yield f"the {len(runs):,} trainings"
    for sweep in ("backbones_fair", "chen_table3", "huang_tables4_5", "huang_table6"):
        assert {row.dataset for row in finished(sweep)} == {"cora"}


def does_dropedge_help():
    pairs = with_and_without("does_dropedge_help")
    groups = [[pair for pair in pairs if (pair[0].depth >= DEEP) == deep] for deep in (False, True)]
    shallow, deep = map(contrast, groups)
    assert verdicts([shallow, deep]) == ["equivalent", "hurts"]
    yield f"Its mean gain is {gain(shallow)} points"
    for each, group in zip((shallow, deep), groups, strict=True):
        yield (
            f"Over {each.result.cells} comparisons, the mean gain is {gain(each)}, and DropEdge is"
            f" ahead in {each.result.ahead}."
        )
        lead = fmean(above_published(alone for _, alone in group).values())
        yield f"our models average {lead:.1f} points above the paper's"
    tested = [row for row in printed("does_dropedge_help") if row["verdict"]]
    words = Counter(row["verdict"] for row in tested)
    helped = {(r["dataset"], r["model"], r["depth"]) for r in tested if r["verdict"] == "helps"}
    assert helped == {("pubmed", "gcn", 4), ("pubmed", "gcn_b", 4), ("citeseer", "gcn", 16)}
    assert "hurts" not in words
    yield (
        f"It is equivalent in {words['equivalent']} of all {len(tested)} comparisons, helps in"
        f" {words['helps']}"
    )
    given = {(r.dataset, r.model, r.depth) for r, _ in groups[1] if not r.runs[0].test_hits}
    assert given == {("cora", "gcn", 32), ("citeseer", "gcn_b", 16)}


def kinds_of_deep_model():
    deep = [pair for pair in with_and_without("does_dropedge_help") if pair[0].depth >= DEEP]
    plain = [pair for pair in deep if pair[0].model in ("gcn", "gcn_b")]
    others = contrast([pair for pair in deep if pair not in plain])
    sixteen = contrast([pair for pair in plain if pair[0].depth == DEEP])
    assert verdicts([others, sixteen]) == ["equivalent", "helps"]
    yield f"Their mean gain is {gain(others)},"
    yield f"by {gain(sixteen)} on average"
    light = sorted(with_and_without("light_dropedge"), key=lambda pair: pair[0].model)
    gaps = singly(light)
    assert verdicts(gaps) == [UNSURE] * 2
    (start,) = {min(row.search, key=lambda run: run.seed).drop_rate for row, _ in plain}
    yield f"starts at drop rate {start} seldom"
    yield f"with the rate fixed at {light[0][0].drop_rate},"
    yield "{} for `gcn` and {} for `gcn_b`".format(*map(gain, gaps))
    first = one("does_dropedge_help", model="gcn_b", depth=32, arm=ALONE)
    yield f"alone scores {score(light[1][1])} there and {score(first)} below"


def minesweeper():
    ((row, alone),) = pairs = with_and_without("minesweeper_dropedge")
    assert contrast(pairs).verdict == "hurts"
    yield f"A drop rate of {row.drop_rate} takes the {row.depth}-layer"
    yield f"from a ROC AUC of {score(alone)} to {score(row)},"
    yield f"a gain of {gain(contrast(pairs))}"


def what_helps_depth():
    sweep = "what_helps_depth"
    tested = [row for row in printed(sweep) if row["verdict"] and row["depth"] == DEEP]
    methods = {row["arm"] for row in tested}
    yield f"None of {len(methods)} methods clearly helps"
    settled = [(r["dataset"], r["arm"], r["verdict"]) for r in tested if r["verdict"] != UNSURE]
    assert settled == [("cora", "consistency", "equivalent")]
    on_cora = [row for row in tested if row["dataset"] == "cora"]
    yield f"no interval reaches above {100 * max(row['diff_high'] for row in on_cora):+.1f}"
    pairs = {m: with_and_without(sweep, m, model="gcn_b", depth=DEEP) for m in methods}
    means = {
        method: contrast([pair for pair in own if pair[0].dataset != "citeseer"])
        for method, own in pairs.items()
    }
    assert {*verdicts(means.values())} == {UNSURE}
    assert max(means, key=lambda method: means[method].result.gain) == "dropnode"
    yield f"the largest mean gain is DropNode's, at {gain(means['dropnode'])}."
    small = [row for row in tested if row["dataset"] == "chameleon_filtered"]
    count = sum(row["test_set_too_small"] for row in small)
    yield f"too few test nodes for more runs to settle {count} of its {len(small)} comparisons"


def fewer_layers():
    sweep = "what_helps_depth"
    shallower = [r for r in printed(sweep) if r["verdict"] and r["depth"] < DEEP]
    helped = {(r["arm"], r["depth"]): r for r in shallower if r["verdict"] == "helps"}
    assert [*helped] == [("dropedge", 4), ("dropedge", 8), ("dropnode", 4)]
    gains = [points(r["diff_mean"], r["diff_low"], r["diff_high"]) for r in helped.values()]
    yield "DropEdge gains {} at depth 4 and {} at depth 8, and DropNode {} at depth 4".format(
        *gains
    )
    assert {r["verdict"] for r in shallower if r["depth"] == 2} == {"equivalent"}
    narrow, wide = (
        one(name, dataset="cora", model="gcn_b", depth=4, arm=ALONE)
        for name in (sweep, "does_dropedge_help")
    )
    yield f"the 4-layer GCN alone scores {score(narrow)};"
    yield f"it [scores {score(wide)}]"


def sixteen_layers_against_two():
    sweep, graphs = "what_helps_depth", ("cora", "citeseer", "chameleon_filtered")
    gcn, gcnii = [], []
    for graph in graphs:
        two = one(sweep, dataset=graph, depth=2, arm=ALONE)
        deep = rows(sweep, dataset=graph, model="gcn_b", depth=DEEP)
        gcn.append((best_by_validation(row for row in deep if row.arm != ALONE), two))
        gcnii.append((one(sweep, dataset=graph, model="gcnii"), two))
    gaps = singly(gcn + gcnii)
    assert verdicts(gaps) == ["hurts"] * 2 + [UNSURE] * 4
    yield "is {} on Cora, {} on Citeseer and {} on chameleon".format(*map(gain, gaps[:3]))
    yield "For GCNII it is {}, {} and {}".format(*map(gain, gaps[3:]))


def strong_baselines():
    own = finished("feng_grand") + finished("luo_minesweeper") + finished("luo_wikipedia")
    gaps = above_published(own).values()
    yield f"average {-fmean(gaps):.1f} points below their published scores.** Over {len(gaps)} "
    yield f"runs from {min(gaps):+.1f} to {max(gaps):+.1f}."
    gcn, sage = (one("luo_minesweeper", model=model) for model in ("classic_gcn", "classic_sage"))
    yield f"AUC of {score(gcn)} against a published {published(gcn, best=False).text},"
    yield f"`classic_sage` {score(sage)} against {published(sage, best=False).text}."


def against_grand():
    graphs = "cora", "citeseer"
    chosen = [best_by_validation(rows("past_grand", dataset=graph)) for graph in graphs]
    gaps = singly((row, one("feng_grand", dataset=row.dataset)) for row in chosen)
    assert {row.model for row in chosen} == {"gcnii"}
    assert verdicts(gaps) == ["equivalent", "no evidence"]
    yield "from GRAND is {} on Cora and {} on Citeseer".format(*map(gain, gaps))


def input_dropout():
    gaps = singly(
        sorted(rows("input_dropout", dataset=graph), key=lambda row: -row.trials)
        for graph in ("cora", "citeseer")
    )
    assert verdicts(gaps) == ["equivalent", "no evidence"]
    yield "the search gains {} on Cora and {} on Citeseer".format(*map(gain, gaps))


def huangs_table_2():
    pairs = with_and_without("backbones")
    yield f"It {tally(pairs)}"
    yield f"There it {tally([pair for pair in pairs if pair[0].depth >= DEEP])}"
    yield f"On Cora it then {tally(with_and_without('backbones_fair'))}"
    losses = []
    for deep in rows("backbones", arm=ALONE):
        if deep.model in ("gcn", "gcn_b") and deep.depth >= DEEP:
            own = rows("backbones", dataset=deep.dataset, model=deep.model, arm=ALONE)
            losses.append((best_by_validation(row for row in own if row.depth < DEEP), deep))
    yield f"the best shallower GCN {tally(losses)}"
    yield reach(finished("backbones"))


def huangs_ablations():
    graphs = {r["sampler"]: 100 * r["test_mean"] for r in printed("huang_tables4_5") if r["diff_n"]}
    yield (
        "scores {uniform:.1f} with DropEdge, {erdos_renyi:.1f} on a random graph and {glasso:.1f}"
    ).format(**graphs)
    by_features, uniform = sorted(finished("huang_table6"), key=lambda row: row.sampler)
    gap = contrast([(by_features, uniform)])
    assert gap.verdict == "equivalent"
    yield f"On Cora it gains {gain(gap)}."

    def gains(sweep, axis):
        own = (row for row in printed(sweep) if row["diff_n"])
        return {r[axis]: points(r["diff_mean"], r["diff_low"], r["diff_high"]) for r in own}

    assert [r["verdict"] for r in printed("huang_dropout") if r["verdict"]] == ["helps"] * 2
    assert [r["verdict"] for r in printed("huang_layerwise")][-1] == "equivalent"
    dropout = gains("huang_dropout", "model.dropout")
    yield f"gains {dropout[0.5]} with dropout and {dropout[0]} without"
    yield f"(§5.3.2), it gains {gains('huang_layerwise', 'sampler.layerwise')[True]},"


def chens_tables():
    yield reach(finished("chen_table2"), best=True)
    others = [row for row in finished("chen_table2") if not row.model.startswith("gcnii")]
    pairs = [(one("chen_table2", dataset=row.dataset, model="gcnii"), row) for row in others]
    yield f"Over them it {tally(pairs)}"
    words = Counter(verdicts(singly(pairs)))
    assert "hurts" not in words
    yield f"The gain is clear in {words['helps']}, and {words['one search']} rest on one search."
    deep, shallow = (one("chen_table3", depth=depth) for depth in (64, 2))
    assert contrast([(deep, shallow)]).verdict == "helps"
    yield f"scores {score(shallow)} with 2 layers and {score(deep)} with 64"


FINDINGS = [
    the_records,
    does_dropedge_help,
    kinds_of_deep_model,
    minesweeper,
    what_helps_depth,
    fewer_layers,
    sixteen_layers_against_two,
    strong_baselines,
    against_grand,
    input_dropout,
    huangs_table_2,
    huangs_ablations,
    chens_tables,
]


def prose(page):
    """The text on one line, without reports, tables and commands."""
    others = r"<!-- report.*?<!-- end -->|^```.*?^```|^\|[^\n]*"
    return " ".join(re.sub(others, "", page, flags=re.MULTILINE | re.DOTALL).split())


@pytest.mark.parametrize("finding", FINDINGS)
def test_a_finding_says_what_the_records_show(finding):
    assert [phrase for phrase in finding() if phrase not in prose(PAGE)] == []


def test_the_findings_quote_no_other_figure():
    text, _ = prose(PAGE).split("## The sweeps behind the results")
    for phrase in (phrase for finding in FINDINGS for phrase in finding()):
        text = text.replace(phrase, "")
    assert re.findall(rf".{{,30}}{FIGURE}", text) == []


def test_the_readme_quotes_only_recorded_scores():
    gcnii = one("chen_table2", dataset="cora", model="gcnii", depth=64)
    benchmark = (ROOT / "docs/predict.md").read_text("utf-8").replace("−", "-")
    leads = [float(each) for each in re.findall(r"\| ([+-][\d.]+) \[", benchmark)]
    quoted = [f"{sum(leads) / len(leads):.1f} points", f"{score(gcnii)}%"]
    assert re.findall(rf"{FIGURE}(?:%| points| \[)", prose(README)) == quoted


def test_the_tables_are_those_of_the_records():
    emptied = re.sub(r"(<!-- report .*? -->\n).*?(?=<!-- end -->)", r"\1", PAGE, flags=re.DOTALL)
    assert refresh.with_tables(emptied, experiments()) == PAGE
    assert refresh.with_headline_table(README, experiments()) == README


def test_the_tuned_recipes_are_those_of_the_records():
    made = {name: refresh.recipe(own) for name, own in refresh.candidates(experiments()).items()}
    files = (ROOT / "conf/recipe").glob("*_tuned.yaml")
    assert made == {file.stem: file.read_text("utf-8") for file in files}
