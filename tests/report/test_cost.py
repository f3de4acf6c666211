"""`table=cost` and `table=time`."""

import re
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from dropedge_lab.report import Record
from tests.report.builders import repeated, rows, run, show

ALONE, SLOWER = [2.0, 2.2, 1.9, 2.1], [3.1, 3.2, 2.7, 3.3]


def timed(times, **fields):
    return [run(seed, seconds=seconds, **fields) for seed, seconds in enumerate(times)]


def test_a_ratio_of_times_has_the_paired_interval_of_their_logarithms():
    items = timed(ALONE) + timed(SLOWER, drop_rate=0.5, epochs=200)
    _, row = rows(items, "cost")
    ends = np.exp(stats.ttest_rel(np.log(SLOWER), np.log(ALONE)).confidence_interval())
    assert row["seconds_ratio"] == pytest.approx(stats.gmean(SLOWER) / stats.gmean(ALONE))
    assert (row["seconds_ratio_low"], row["seconds_ratio_high"]) == pytest.approx(ends)
    assert row["epoch_seconds_ratio_low"] == pytest.approx(ends[0] / 2)
    change = "-25% [{:+.0f}, {:+.0f}]".format(*100 * (ends / 2 - 1))
    assert all(change in show(items, table=table, width=200) for table in ("cost", "time"))


def test_the_interval_is_over_searches_since_each_has_its_own_winner():
    def arm(name, times):
        found = repeated(name, np.full((2, 4), 0.8))
        return [replace(i, seconds=times[i.repeat]) if isinstance(i, Record) else i for i in found]

    _, row = rows(arm("none", ALONE) + arm("mine", SLOWER), "cost")
    low, _ = stats.ttest_rel(np.log(SLOWER), np.log(ALONE)).confidence_interval()
    assert row["seconds_ratio_low"] == pytest.approx(np.exp(low))


@pytest.mark.parametrize(
    "other", [timed(SLOWER[:2], drop_rate=0.5), timed(SLOWER, drop_rate=0.5, hardware="a GPU")]
)
def test_no_time_is_compared_without_an_interval_or_across_hardware(other):
    assert rows(timed(ALONE) + other, "cost")[1]["seconds_ratio"] is None


def test_parameters_and_memory_are_medians():
    items = [run(i, parameters=23_063, peak_bytes=mib << 20) for i, mib in enumerate((900, 41, 40))]
    (row,) = rows(items, "cost")
    assert (row["parameters"], row["peak_bytes"]) == (23_063, 41 << 20)
    assert re.search(r"Original +23,063 +41 ", show(items, table="cost"))


def test_a_model_is_timed_against_a_baseline():
    _, row = rows(timed(ALONE) + timed(SLOWER, model="net"), "cost", baseline="gcn_b")
    assert row["seconds_ratio"] == pytest.approx(stats.gmean(SLOWER) / stats.gmean(ALONE))
