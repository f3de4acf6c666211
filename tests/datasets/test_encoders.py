"""From a `Source` to features: each type's encoder, and gaps."""

import json

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy.stats import norm, rankdata
from sklearn.feature_extraction.text import TfidfVectorizer

from dropedge_lab import InputError
from dropedge_lab.datasets.assembly.column import Column
from dropedge_lab.datasets.assembly.features import Feature
from dropedge_lab.datasets.assembly.names import distinct
from dropedge_lab.datasets.assembly.source import Source, assemble
from dropedge_lab.graph import directed
from tests.datasets.files import dense, read

DAY = 86_400


def numbers(values, kind="number", name="v"):
    values = np.asarray(values, float)
    return Feature(name, kind, values.reshape(len(values), -1))


def names(cells, kind="category", name="v"):
    return Feature(name, kind, *distinct(np.array(cells, object)))


def tags(cells):
    table = pd.Series(cells).str.get_dummies().drop(columns="", errors="ignore")
    return Feature("v", "tags", sp.csr_array(table.to_numpy(float)), [*table.columns])


def column(cells):
    return Column(*distinct(np.array([*map(str, cells)], object)), str)


def built(*features, labels=None, times=None, **settings):
    """A ring whose first 60% of nodes train."""
    size = features[0].values.shape[0]
    nodes = np.arange(size)
    parts = np.searchsorted([0.6 * size, 0.8 * size], nodes, "right")
    labels = np.random.default_rng(1).permutation(nodes % 2) if labels is None else labels
    source = Source(
        "ring",
        *directed(size, nodes, (nodes + 1) % size),
        labels=column(labels),
        features=features,
        masks=(parts == np.arange(3)[:, None])[None],
        times=times,
    )
    return assemble(source, "ring", **settings)


def again(graph, *features):
    """Other values, encoded by what a run would save."""
    saved = json.loads(json.dumps(graph.preprocessing, allow_nan=False))
    return built(*features, labels=[""] * features[0].values.shape[0], preprocessing=saved)


def test_numbers_become_normal_scores_and_ties_share_one():
    values = np.random.default_rng(0).integers(1, 12, 100) ** 5
    found = built(numbers(values)).features[:60, 0]
    assert found == pytest.approx(norm.ppf((rankdata(values[:60]) - 0.5) / 60), abs=1e-5)


@pytest.mark.parametrize("marker", [-(2.0**63), 3e38, -999])
@pytest.mark.parametrize("share", [0.0002, 0.1, 0.6])
def test_no_marker_or_heavy_tail_costs_the_other_values_their_order(marker, share):
    rng = np.random.default_rng(0)
    values = rng.lognormal(3, 2, 5000).round() + 1
    values[[0, -1, *np.flatnonzero(rng.random(5000) < share)]] = marker
    found = dense(built(numbers(values)).features)[:, 0]
    assert np.array_equal(rankdata(found), rankdata(values))
    assert np.abs(found).max() < 6
    assert found[values != marker].std() > 0.3


def test_a_marker_in_a_file(tmp_path):
    logins = [-(2**63) if node % 8 == 3 else node * 37 % 101 for node in range(24)]
    rows = [f"{node},{value},{'ab'[node % 2]}" for node, value in enumerate(logins)]
    graph = read(
        tmp_path,
        "source,target\n" + "".join(f"{n},{n + 1}\n" for n in range(23)),
        "\n".join(["id,logins,label", *rows]),
    )
    assert np.array_equal(rankdata(dense(graph.features)), rankdata(logins))


def test_a_large_column_is_near_its_exact_scores():
    values = np.random.default_rng(0).pareto(0.7, 20_000)
    exact = norm.ppf((rankdata(values[:12_000]) - 0.5) / 12_000)
    assert np.abs(built(numbers(values)).features[:12_000, 0] - exact).mean() < 0.01


def test_later_dates_stay_in_order_and_near_the_latest():
    found = built(numbers(1.7e9 + DAY * np.arange(1000), "date")).features[:, 0]
    assert (np.diff(found) > 0).all()
    assert found[600] - found[599] < 0.01
    assert found[-1] < 3


def test_sparse_columns_keep_their_zeros_and_flags_their_ones():
    counts, flags = np.zeros(100), np.arange(100) % 7 == 0
    counts[:5] = 1, 2, 3, 1e18, -5
    graph = built(numbers(counts), numbers(flags, name="flag"))
    assert sp.issparse(graph.features)
    assert dense(graph.features)[:, 0].tolist() == [0.25, 0.5, 0.75, 1, -1] + [0] * 95
    assert np.array_equal(dense(graph.features)[:, 1], flags)


def test_a_short_vector_is_ranked_and_a_long_one_standardised():
    values = np.random.default_rng(0).lognormal(size=(50, 100))
    columns = [numbers(values[:, at], name=str(at)) for at in range(3)]
    assert built(numbers(values[:, :3], "vector")).fingerprint == built(*columns).fingerprint
    values[3, 4] = np.nan
    scaled = (values - np.nanmean(values[:30], 0)) / np.nanstd(values[:30], 0)
    expected = np.column_stack([np.nan_to_num(scaled), np.arange(50) == 3])
    np.testing.assert_allclose(built(numbers(values, "vector")).features, expected, atol=1e-5)


def test_a_wide_table_saves_little():
    values = np.random.default_rng(0).normal(size=(1000, 100)).round(4)
    graph = built(*(numbers(each, name=str(at)) for at, each in enumerate(values)))
    assert len(json.dumps(graph.preprocessing)) < 350 * 1000


def test_tags_are_matched_by_name():
    graph = built(tags(["art|law", "", "law", "med"] * 5))
    assert dense(graph.features)[:4].tolist() == [[1, 1, 0], [0, 0, 0], [0, 1, 0], [0, 0, 1]]
    new = again(graph, tags(["aaa|med", "law"]))
    assert dense(new.features).tolist() == [[0, 0, 1], [0, 1, 0]]
    assert "'aaa'" in " ".join(new.notes)


def test_text_is_the_tf_idf_of_the_words_that_recur():
    rng = np.random.default_rng(0)
    texts = [" ".join([*rng.choice(["Red", "red", "fox", "dög"], 4), f"w{n}"]) for n in range(30)]
    oracle = TfidfVectorizer(min_df=2).fit(texts)
    graph = built(names(texts, "text"))
    np.testing.assert_allclose(dense(graph.features), dense(oracle.transform(texts)), atol=1e-4)
    new = ["fox, unheard of", "", "RED dög"]
    found = dense(again(graph, names(new, "text")).features)
    np.testing.assert_allclose(found, dense(oracle.transform(new)), atol=1e-4)


def test_text_without_spaces_is_encoded_and_text_without_a_common_word_is_not():
    unspaced = names([f"我喜欢{'猫狗'[n % 2]}{n}" for n in range(10)], "text")
    graph = built(unspaced, names([f"name{n}" for n in range(10)], "text", "who"))
    assert (graph.num_features, [*graph.preprocessing["left_out"]]) == (5, ["who"])


def test_gaps_are_filled_and_flagged():
    gaps = np.arange(20) % 7 == 0
    features = [
        numbers(np.where(gaps, np.nan, np.arange(20))),
        names(np.where(gaps, "", ["a", "b"] * 10), name="c"),
        names(np.where(gaps, "", "some words"), "text", "t"),
    ]
    graph = built(*features)
    found = dense(graph.features)
    assert [each["width"] for each in graph.preprocessing["features"]] == [2, 3, 3]
    assert (found[:, [1, 4, 7]] == gaps[:, None]).all()
    assert not found[gaps][:, [0, 2, 3, 5, 6]].any()
    assert np.array_equal(dense(again(graph, *features).features), found)


def test_a_gap_that_training_never_had_is_filled_with_a_note():
    new = again(built(numbers(range(20))), numbers([np.nan, 3]))
    assert (dense(new.features)[0].tolist(), "1 empty cells" in new.notes[-1]) == ([0], True)


def test_under_a_split_by_time_no_later_node_shapes_an_encoder():
    def fitted(later):
        early = ["red fox", "red hen", "fox"] * 10
        return built(
            numbers([*range(30), *[np.nan if later == "" else len(later)] * 20]),
            names([*early, *[later] * 20], name="c"),
            names([*early, *[later] * 20], "text", "t"),
            tags([*early, *[later] * 20]),
            times=column(range(50)),
        ).preprocessing

    assert fitted("") == fitted("blue jay") == fitted("fox")


def test_what_the_releases_saved_is_applied_as_they_did():
    amount = {"name": "v", "kind": "number", "width": 1, "shift": [4], "scale": [2], "fill": [5]}
    city = {"name": "c", "kind": "category", "width": 2, "categories": ["a", "b"], "fill": "b"}
    saved = built(numbers(range(10))).preprocessing | {"version": 1, "features": [amount, city]}
    new = numbers([1e4, np.nan, 2e4]), names(["a", "", "z"], name="c")
    found = built(*new, labels=[""] * 3, preprocessing=saved)
    assert dense(found.features).tolist() == [[4998, 1, 0], [0.5, 0, 1], [9998, 0, 0]]


def test_a_column_of_another_type_is_refused():
    with pytest.raises(InputError, match=r"'v' \(number\), which this graph has as date"):
        again(built(numbers(range(10))), numbers([1.7e9], "date"))
