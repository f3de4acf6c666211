"""What tables are made from: a `Record` for each training, and a `Plan` for each arm of a cell.

Records say what happened; plans say what was asked for, and so which records are current.
Both hold only JSON values, apart from the way to a record's predictions.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from dropedge_lab.predictions import Predictions

NO_METHOD, DROPEDGE = "none", "dropedge"
SINGLE, SEARCH, CONFIRM = "single", "search", "confirm"
# A sweep that recommends ends with these. They are in no row of a table.
ENSEMBLE, REFIT = "ensemble", "refit"
# The shipped models that are no neural networks.
ESTIMATORS = ("trees", "trees_no_graph", "label_propagation")
# The table that suits such a sweep.
CANDIDATES = "candidates"
FAIR, PAPER, NO_SEARCH = "fair", "paper", "none"
FINISHED, FAILED, PRUNED = "finished", "failed", "pruned"
# The method that drops edges with each sampler. Any other sampler's has the sampler's own name.
SAMPLER_METHODS = {"uniform": DROPEDGE, "node": "dropnode", "nested": "dropedge_nested"}
# These change a graph after it is read, so its hash does not show them. Each at no effect:
PERTURBATIONS = {"dataset.label_share": 1.0, "dataset.label_noise": 0.0, "dataset.edge_noise": 0.0}
NOISE_SEED = "dataset.noise_seed"


@dataclass(frozen=True, kw_only=True)
class Place:
    """Where in a table something belongs.

    split:    tells splits apart, such as `full`, `public` or `given-3`.
    protocol: `fair` or `paper`; `none` for a plain grid and for single runs.
    axes:     the other grid axes that apply to it, such as {"normalization": "sym"}, and never the
              seed. Under `none` they may be left out, as the settings show them.
    method:   the arm: its methods joined by `+`, or `none` for the model alone.
    beside:   if the model alone ran for the sake of one method, that method. Under `paper` it
              reruns that method's winner. Empty where it is every method's reference.
    table:    the table that suits the command which asked for it; empty for the usual one.
    study:    names the search. Under `paper`, a method and the model beside it name the same one.
              Not read under `none`.
    repeat:   which of the arm's independent searches, from 0. Each has a `study` of its own.
    winner:   names one winner within the study, such as its trial number. Empty until chosen.
    time:     seconds since 1970; of two for the same place, the later one counts.
    """

    dataset: str
    split: str
    model: str
    depth: int
    protocol: str = NO_SEARCH
    metric: str = "accuracy"
    axes: Mapping[str, Any] = field(default_factory=dict)
    method: str = NO_METHOD
    beside: str = ""
    table: str = ""
    study: str = ""
    repeat: int = 0
    winner: str = ""
    time: float = 0.0

    @property
    def first_study(self) -> str:
        """The `study` of the arm's first search. Each repeat's is this plus `repeat_suffix`."""
        return self.study.removesuffix(repeat_suffix(self.repeat))


@dataclass(frozen=True, kw_only=True)
class Record(Place):
    """One training that has ended. Scores are fractions, in `metric`.

    stage:        `single` (a plain grid's runs too), `search`, `confirm` (a winner's rerun),
                  `ensemble`, or `refit` (a run on all known labels, which has no score).
    status:       `finished`, `pruned`, or `failed` with its `reason`.
    searched_by:  a trial's `search` setting, such as `random` or `guided`; empty if unknown.
    diverged:     its loss stopped being finite, and its scores are those of the best epoch before.
    cut_short:    a time limit ended it, and its scores are those of the best epoch by then.
    majority_acc: the validation accuracy of always answering the commonest class.
    majority_score: that answer's validation score. Runs of earlier releases lack it.
    seconds:      the time of all `epochs` that were run, or their CPU time if that is less.
                  `rewire_seconds` is apart from it: the time that methods took to change the graph.
    parameters:   a network's number of weights. `peak_bytes` is the most memory that it held.
    settings:     flat and dotted, such as {"train.lr": 0.01}: all that determines the result,
                  the hash of a user's own class included, and nothing else (no store, workers or
                  name). Single runs pool only if these agree; `seed` among them is ignored.
    command:      the shell command that repeats this training.
    smoothing:    for each layer of the trained model, how unlike its nodes' features still are.
                  Only runs that have a test score measure it.
    importance:   if its model can tell, the inputs that mattered most, each with its share.
    ensemble:     an ensemble's members and its test's interval; see lab/sweep/ensemble_entry.py.
    predictions:  reads them, if they were stored; it returns None if their file is gone.
    test_hits:    what a file of records keeps in their place; see report/compare/hits.py.
    varied_split: whether its cell has several splits. `data_hash` still names the first.
    split_index:  then which it had: a given split's number, or a random one's seed. `test_ratio`
                  is its test nodes ÷ its training nodes.
    test_seen:    the share of its test nodes that the search trained or validated on. Only
                  reruns from before each search had a split of its own have any.
    """

    run_id: str
    stage: str
    seed: int
    drop_rate: float
    status: str = FINISHED
    reason: str = ""
    searched_by: str = ""
    diverged: bool = False
    cut_short: bool = False
    val_score: float | None = None
    test_score: float | None = None
    val_acc: float | None = None
    majority_acc: float | None = None
    majority_score: float | None = None
    seconds: float | None = None
    rewire_seconds: float | None = None
    epochs: int | None = None
    parameters: int | None = None
    peak_bytes: int | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    command: str = ""
    data_hash: str = ""
    smoothing: Sequence[float] = field(default_factory=list)
    importance: Mapping[str, float] = field(default_factory=dict)
    ensemble: Mapping[str, Any] = field(default_factory=dict)
    varied_split: bool = False
    split_index: int | None = None
    test_ratio: float | None = None
    test_seen: float | None = None
    commit: str = ""
    hardware: str = ""
    test_hits: str = field(default="", repr=False, compare=False)
    predictions: "Callable[[], Predictions | None] | None" = field(
        default=None, repr=False, compare=False
    )


# A finished run's (epoch, validation score) pairs; none if they were not kept.
Curves = Callable[[Record], Sequence[tuple[int, float]]]


@dataclass(frozen=True, kw_only=True)
class Plan(Place):
    """What a sweep asked of one search in one arm. The latest plan for it replaces the others.

    A sweep writes it on starting, and again with `winner` once that is chosen. Only `confirm`
    records with the plan's `study`, `method` and `winner` enter the cell's mean.
    A plain grid writes one for each drop rate, so that skipped and unfinished cells show.

    trials, seeds: the budget, in total.
    repeats:       the arm's number of searches, or 0 if it is not known.
    own_seeds:     if there are several, this one's share of the seeds.
    dropped:       why a race gave it up, if one did.
    drop_rate:     a plain grid's; None where a search decides.
    skipped:       the backbone has no such depth.
    setup:         like `study`, but the same for all of a backbone's depths and arms. Cells of
                   different setups are neither compared nor averaged.
    command:       the sweep's own, if it is known.
    """

    trials: int = 0
    seeds: int = 0
    repeats: int = 1
    own_seeds: Sequence[int] = field(default_factory=list)
    dropped: str = ""
    drop_rate: float | None = None
    skipped: bool = False
    setup: str = ""
    command: str = field(default="", compare=False)


def repeat_suffix(repeat: int) -> str:
    return f"-{repeat}" if repeat else ""


def with_sampler(method: str, sampler: str) -> str:
    """The method's name once `sampler` draws the edges of the DropEdge in it."""
    own = SAMPLER_METHODS.get(sampler, sampler)
    return "+".join(own if part == DROPEDGE else part for part in method.split("+"))


def sampler_of(method: str) -> str | None:
    """The method's sampler, if `SAMPLER_METHODS` shows it."""
    return next((name for name, own in SAMPLER_METHODS.items() if own in method.split("+")), None)


class Experiment(NamedTuple):
    records: list[Record]
    plans: list[Plan]
