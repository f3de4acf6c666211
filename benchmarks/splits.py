"""How often a paired test over overlapping splits gives a verdict, by simulation.

Each replay draws a new data set and ten splits of it. Two nearest-mean classifiers read different
features of it, which are equally informative unless an advantage is planted.
"""

import numpy as np

from benchmarks.timing import print_header, print_row
from dropedge_lab.report.aggregate.statistics import ALPHA, paired_difference

_FEATURES, _SPLITS, _SIGNAL = 20, 10, 0.15


def verdict_rates(
    nodes: int, train: float, test: float, replays: int, advantage: float = 0.0
) -> tuple[float, float]:
    """The share of replays with a verdict: under the plain test, and under the corrected one."""
    rng, verdicts = np.random.default_rng(0), []
    for _ in range(replays):
        labels = rng.choice([-1, 1], nodes)
        signals = np.array([_SIGNAL + advantage, _SIGNAL])[:, None, None]
        features = signals * labels[:, None] + rng.normal(size=(2, nodes, _FEATURES))
        scores: list[dict[int, float]] = [{}, {}]
        for split in range(_SPLITS):
            order = rng.permutation(nodes)
            seen, unseen = order[: int(train * nodes)], order[-int(test * nodes) :]
            for own, x in zip(scores, features, strict=True):
                guesses = np.sign(x[unseen] @ (labels[seen] @ x[seen]))
                own[split] = float(np.mean(guesses == labels[unseen]))
        gaps = (paired_difference(*scores, ratio) for ratio in (0, test / train))
        verdicts.append(
            [bool(gap and gap.p_value is not None and gap.p_value < ALPHA) for gap in gaps]
        )
    plain, corrected = np.mean(verdicts, 0)
    return plain, corrected


def main() -> None:
    print_header("Verdicts in 2,000 replays, %", "Plain t-test", "Corrected")
    for nodes, train, test in ((183, 0.48, 0.2), (2223, 0.48, 0.2)):
        for advantage in (0, 0.02):
            name = f"{nodes:,} nodes, {'a planted advantage' if advantage else 'no difference'}"
            rates = verdict_rates(nodes, train, test, 2000, advantage)
            print_row([name, *(100 * rate for rate in rates)])


if __name__ == "__main__":
    main()
