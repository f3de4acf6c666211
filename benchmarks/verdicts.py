"""Whether intervals and verdicts survive another search, by replays from real searches.

    python -m benchmarks.verdicts runs-of-the-benchmark

`sweep methods` searches GCN-b-2 of width 64 on Cora many times in three arms: alone, with DropEdge,
and with a method that only draws other random numbers. A replay draws some of those searches, and
judges them as a table would. The truth is the mean over all the searches.
"""

import argparse
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

import dropedge_lab as lab
from benchmarks.timing import print_header, print_row
from dropedge_lab.report.aggregate.statistics import Difference, paired_difference, verdicts

REPLAYS, PLANTED = 1000, 0.015
# (searches, seeds for each winner). The last is the default of `sweep methods`.
DESIGNS = ((1, 4), (3, 2), (5, 2))
SEEDS = max(seeds for _, seeds in DESIGNS)


def gains(store: Path, searches: int) -> dict[str, np.ndarray]:
    """For each method, its gain in test score for each search and seed."""
    runs = lab.sweep(
        "methods",
        config_dir=Path(__file__).with_name("placebo"),
        method="none,dropedge,placebo",
        depth=2,
        **{"model.hidden": 64},
        repeats=searches,
        seeds=searches * SEEDS,
        store=store,
    ).runs.query("in_table")
    scores: dict[str, np.ndarray] = defaultdict(lambda: np.zeros((searches, SEEDS)))
    for run in runs.itertuples():
        scores[run.method][run.repeat, run.seed // searches] = run.test_score
    return {method: scores[method] - scores["none"] for method in ("dropedge", "placebo")}


def replay(pool: np.ndarray, searches: int, seeds: int, rng: np.random.Generator) -> Difference:
    drawn = rng.permuted(pool[rng.integers(len(pool), size=searches)], axis=1)[:, :seeds]
    gaps = dict(enumerate(drawn.ravel().tolist()))
    found = paired_difference(gaps, dict.fromkeys(gaps, 0), 0, {s: s // seeds for s in gaps})
    assert found
    return found


def rates(pools: dict[str, np.ndarray], searches: int, seeds: int) -> list[float]:
    """In percent: coverage for each method, verdicts on the placebo, and planted gains found."""
    rng = np.random.default_rng(0)

    def replays(pool: np.ndarray) -> list[Difference]:
        return [replay(pool, searches, seeds, rng) for _ in range(REPLAYS)]

    def covering(pool: np.ndarray) -> list[bool]:
        intervals = (each.interval for each in replays(pool))
        return [bool(ends and ends[0] <= pool.mean() <= ends[1]) for ends in intervals]

    def judged(pool: np.ndarray, *words: str) -> list[bool]:
        return [verdicts([each])[0] in words for each in replays(pool)]

    shares = [*map(covering, pools.values()), judged(pools["placebo"], "helps", "hurts")]
    shares += [judged(pool - pool.mean() + PLANTED, "helps") for pool in pools.values()]
    return [100 * float(np.mean(each)) for each in shares]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("store", type=Path, help="keeps the searches between runs")
    parser.add_argument("--searches", type=int, default=30, help="in each arm's pool")
    arguments = parser.parse_args()
    pools = gains(arguments.store, arguments.searches)
    for method, pool in pools.items():
        mean, spread = 100 * pool.mean(), 100 * pool.mean(1).std(ddof=1)
        print(f"{method}: a gain of {mean:+.2f}, sd {spread:.2f} over searches", file=sys.stderr)
    print_header(
        f"Of {REPLAYS:,} replays, %",
        *(f"Covers, {method}" for method in pools),
        "Verdict on the placebo",
        *(f"Finds +{100 * PLANTED:g}, {method}" for method in pools),
    )
    for searches, seeds in DESIGNS:
        print_row([f"repeats={searches} seeds={searches * seeds}", *rates(pools, searches, seeds)])


if __name__ == "__main__":
    main()
