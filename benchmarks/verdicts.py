"""How often a comparison's verdict is false, and how often it finds a gain, over many replays.

    python -m benchmarks.verdicts           # simulated classifiers
    python -m benchmarks.verdicts --real    # real trainings

Each figure stands beside that of the usual paired t-test, on the same runs.
"""

import argparse
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import stdtr

import dropedge_lab as lab
from benchmarks.timing import print_header, print_row
from dropedge_lab.methods.method import Pass
from dropedge_lab.predictions import Predicted, Predictions
from dropedge_lab.records import CONFIRM, SINGLE, Record
from dropedge_lab.report.compare.gain import EQUIVALENT, HELPS, HURTS, Comparison, Runs, compare

METRICS = ("accuracy", "roc_auc")
_FEATURES, _SIGNAL, _PLANTED = 20, 0.15, 0.02
# The noise that a seed and a search add to each weight, as shares of the signal.
_SEED_LUCK, _SEARCH_LUCK = 0.2, 0.2
_TRAINED_SEEDS = 30


@dataclass(frozen=True)
class Design:
    """How the nodes are split, and how many runs each arm has.

    train, test: shares of the nodes.
    redraws:     what differs between splits: `nothing`, the `training` nodes, or `both`.
    twins:       the methods differ only in their random numbers, so they err on the same nodes.
    """

    name: str
    train: float
    test: float
    redraws: str
    nodes: int = 2000
    seeds: int = 10
    searches: int = 0
    twins: bool = False


FIXED = Design("fixed split", 0.45, 0.37, "nothing")
TWINS = replace(FIXED, name="fixed split, twins", twins=True)
OFFICIAL = Design("official splits", 0.48, 0.2, "both")
VARIED = Design("vary_split", 0.6, 0.2, "both")
ONE_TEST_SET = Design("one test set", 0.05, 0.5, "training")
_KINDS = (FIXED, TWINS, OFFICIAL, VARIED, ONE_TEST_SET)
# (searches, seeds). The largest graph has the small budgets, as it would in practice.
_USUAL, _SMALL = ((0, 10), (5, 10)), ((0, 5), (3, 6))
DESIGNS = [
    *(
        replace(kind, nodes=nodes, searches=searches, seeds=seeds)
        for nodes, budgets in ((200, _USUAL), (2000, _USUAL), (20_000, _SMALL))
        for kind in _KINDS
        for searches, seeds in budgets
    ),
    *(replace(VARIED, nodes=nodes, seeds=seeds) for nodes in (200, 2000) for seeds in (5, 30)),
    replace(ONE_TEST_SET, nodes=11_701),  # The size of Wiki-CS.
]


class Replay(NamedTuple):
    """The runs of a reference, of a method that equals it, and of one that is better."""

    reference: list[Record]
    equal: list[Record]
    better: list[Record]


class Rates(NamedTuple):
    """In percent of the replays; `gain` is the better method's, in points."""

    false: float
    t_test_false: float
    gain: float
    found: float
    t_test_found: float
    equivalent: float


class Tally:
    """Judges replays of one design."""

    def __init__(self, design: Design) -> None:
        # The t-test is corrected for overlap only between splits that came with the data.
        is_given = design.redraws != "nothing" and design.name != VARIED.name
        self._overlap = design.test / design.train if is_given else 0
        self._verdicts: list[tuple[Comparison, str, Comparison, str]] = []

    def add(self, replay: Replay) -> None:
        equal, better = (
            (
                compare([(Runs(runs), Runs(replay.reference))]),
                t_test_verdict(runs, replay.reference, self._overlap),
            )
            for runs in (replay.equal, replay.better)
        )
        self._verdicts.append((*equal, *better))

    def rates(self) -> Rates:
        gain = 100 * float(np.mean([better.gain for _, _, better, _ in self._verdicts]))
        each = [
            (
                equal.verdict in (HELPS, HURTS),
                bool(t_test_equal),
                better.gain or 0,
                better.verdict == HELPS,
                t_test_better == HELPS,
                replace(better, margin=abs(gain) / 2).verdict == EQUIVALENT,
            )
            for equal, t_test_equal, better, t_test_better in self._verdicts
        ]
        return Rates(*(100 * np.mean(each, 0)).tolist())


def t_test_verdict(ours: Sequence[Record], theirs: Sequence[Record], overlap: float) -> str:
    """Student's t on each search's or seed's gain, widened as Nadeau and Bengio (2003) do."""
    gaps = np.subtract(*([run.test_score for run in runs] for runs in (ours, theirs)))
    rows = [run.repeat if run.stage == CONFIRM else i for i, run in enumerate(ours)]
    means = np.bincount(rows, gaps) / np.bincount(rows)
    if means.std(ddof=1) < 1e-7:
        p_value = 1.0 if abs(gaps.mean()) < 1e-7 else 2.0 ** (1 - len(means))
    else:
        error = math.sqrt(means.var(ddof=1) / len(means) + overlap * gaps.var(ddof=1))
        p_value = 2 * stdtr(len(means) - 1, -abs(gaps.mean()) / error)
    return "" if p_value >= 0.05 else HELPS if gaps.mean() > 0 else HURTS


def simulated_rates(design: Design, replays: int, seed: int = 0) -> dict[str, Rates]:
    """For each metric. Every replay draws new nodes, splits, searches and seeds."""
    rng, tallies = np.random.default_rng(seed), {metric: Tally(design) for metric in METRICS}
    for _ in range(replays):
        arms = list(_simulated_arms(design, rng))
        for metric, tally in tallies.items():
            tally.add(Replay(*(_records(design, metric, arm) for arm in arms)))
    return {metric: tally.rates() for metric, tally in tallies.items()}


def _simulated_arms(design: Design, rng: np.random.Generator) -> Iterator[list[Predicted]]:
    """The answers of three nearest-mean classifiers, in the order of a `Replay`.

    The methods read other features than the reference, as informative or more so.
    """
    nodes, draws = design.nodes, design.searches or design.seeds
    labels = rng.integers(2, size=nodes)
    signs = (2 * labels - 1).astype(np.float32)[:, None]
    train, test = int(design.train * nodes), int(design.test * nodes)
    pool = nodes if design.redraws == "both" else nodes - test
    orders = [np.arange(nodes) for _ in range(draws)]
    if design.redraws != "nothing":
        for order in orders:
            rng.shuffle(order[:pool])
    seen = np.zeros((draws, nodes), np.float32)
    np.put_along_axis(seen, np.array(orders)[:, :train], 1 / train, 1)
    unseen = [np.sort(order[-test:]) for order in orders]
    draw = np.arange(design.seeds) % draws

    noise, other = rng.standard_normal((2, nodes, _FEATURES), np.float32)
    if design.redraws == "nothing":
        # No rule can see the luck of the only training set, so the methods are equal given it.
        same = nodes if design.twins else train
        other[:same] = noise[:same]
    for own, signal in ((noise, _SIGNAL), (other, _SIGNAL), (other, _SIGNAL + _PLANTED)):
        features = own + signal * signs
        luck = _SEED_LUCK * rng.normal(size=(design.seeds, _FEATURES))
        if design.searches:
            luck += _SEARCH_LUCK * rng.normal(size=(draws, _FEATURES))[draw]
        weights = (seen @ (signs * features))[draw] + _SIGNAL * luck
        logits = weights.astype(np.float32) @ features.T
        yield [
            Predicted(at, labels[at], np.array([-each[at], each[at]]).T)
            for each, at in zip(logits, (unseen[k] for k in draw), strict=True)
        ]


def _score(metric: str, answers: Predicted) -> float:
    """The value alone is far quicker than with each node's influence. No scores tie here."""
    if metric == "accuracy":
        return float(np.mean((answers.scores[:, 1] > 0) == answers.labels))
    others, members = (np.sort(answers.scores[:, 1][answers.labels == each]) for each in (0, 1))
    return float(np.searchsorted(others, members).mean() / len(others))


def _records(design: Design, metric: str, answers: Sequence[Predicted]) -> list[Record]:
    draws, varies = design.searches or design.seeds, design.redraws != "nothing"
    return [
        Record(
            dataset="graph",
            split="split",
            model="model",
            depth=2,
            metric=metric,
            run_id=str(seed),
            stage=CONFIRM if design.searches else SINGLE,
            seed=seed,
            repeat=seed % draws if design.searches else 0,
            split_index=seed % draws if varies else None,
            drop_rate=0,
            val_score=1,
            test_score=_score(metric, each),
            predictions=lambda each=each: Predictions(each, each),
        )
        for seed, each in enumerate(answers)
    ]


class Placebo(lab.Method):
    """Uses up a random number, so that dropout draws other masks than it does alone."""

    def loss(self, run: Pass) -> torch.Tensor:
        torch.rand(())
        return run.loss


def trained_rates(graph: lab.Graph, design: Design, replays: int) -> Rates:
    """By accuracy, for a 2-layer GCN of width 16: against a placebo, and against width 32.

    Each replay draws its seeds from those that were trained, and its nodes with replacement.
    """
    settings = lab.TrainSettings(epochs=100, lr=0.03, weight_decay=5e-4)

    def trained(seed: int, hidden: int, method: lab.Method | None) -> Predicted:
        varies = design.redraws != "nothing"
        own = replace(graph, split=lab.random_split(graph.labels, seed=seed)) if varies else graph
        model = lab.GCNb(depth=2, hidden=hidden)
        result = lab.fit(own, model, method=method, settings=settings, seed=seed)
        assert result.predictions
        return result.predictions.test

    def among(nodes: np.ndarray, answers: Predicted) -> Predicted:
        at = np.flatnonzero(np.isin(nodes, answers.nodes))
        lines = np.searchsorted(answers.nodes, nodes[at])
        return Predicted(at, answers.labels[lines], answers.scores[lines])

    arms = ((16, None), (16, Placebo()), (32, None))
    pool = [[trained(seed, *arm) for arm in arms] for seed in range(_TRAINED_SEEDS)]
    rng, tally = np.random.default_rng(0), Tally(design)
    for _ in range(replays):
        nodes = rng.integers(graph.num_nodes, size=graph.num_nodes)
        # Which of the twins is the reference is drawn too, so that they are exactly equal.
        drawn = [
            [among(nodes, pool[seed][arm]) for arm in (*rng.permutation(2), 2)]
            for seed in rng.permutation(_TRAINED_SEEDS)[: design.seeds]
        ]
        tally.add(Replay(*(_records(design, "accuracy", arm) for arm in zip(*drawn, strict=True))))
    return tally.rates()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--real", action="store_true", help="train, instead of simulating")
    parser.add_argument("--replays", type=int, default=1000, help="of each design")
    arguments = parser.parse_args()
    print_header(
        *("Design", "Nodes", "Searches", "Seeds", "Metric"),
        *("Verdict on equals, %", "By t-test", "True gain", "Found, %", "By t-test"),
        "Equivalent at twice the margin, %",
    )
    if arguments.real:
        cora, chameleon = lab.load_planetoid("cora"), lab.load_benchmark("chameleon_filtered")
        for graph, design in ((cora, FIXED), (chameleon, VARIED)):
            rates = trained_rates(graph, design, arguments.replays)
            print_row([design.name, graph.num_nodes, 0, design.seeds, "accuracy", *rates])
        return
    for seed, design in enumerate(DESIGNS):
        for metric, rates in simulated_rates(design, arguments.replays, seed).items():
            print_row([design.name, design.nodes, design.searches, design.seeds, metric, *rates])


if __name__ == "__main__":
    main()
