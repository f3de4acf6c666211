"""Recommends a model, and says whether the graph and each method helped, from validation scores."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from dropedge_lab.records import DROPEDGE, FAIR, NO_METHOD, Record
from dropedge_lab.report.aggregate.rows import DROPPED, FAILED, NOT_RUN, PARTIAL, Row
from dropedge_lab.report.aggregate.selection import CONTROL, best_of_row, best_row
from dropedge_lab.report.aggregate.statistics import ALPHA, MIN_PAIRS, Difference
from dropedge_lab.report.compare.sections import arm_name, difference, labelled, method_order
from dropedge_lab.report.layouts import cells
from dropedge_lab.report.layouts.captions import plural, scope, score_name
from dropedge_lab.report.table import printable, wrap

_LABEL_WIDTH = 20
# With this share of the nodes in one class, accuracy is mostly that class's.
IMBALANCED = 0.75
_FEW_TRIALS = 4


@dataclass(frozen=True)
class Recommendation:
    """The recommended row and its best run. `findings` has a few sentences under each heading."""

    row: Row
    run: Record
    findings: dict[str, str]

    def text(self, width: int = 100) -> str:
        lines = [f"Recommendation for {printable(self.row.dataset)}, from validation scores alone"]
        indent = max(_LABEL_WIDTH, *(len(printable(heading)) + 2 for heading in self.findings))
        for heading, finding in self.findings.items():
            parts = wrap(printable(finding), max(width - indent - 2, _LABEL_WIDTH))
            for index, part in enumerate(parts):
                lines.append(f"  {'' if index else printable(heading):<{indent}}{part}")
        return "\n".join(lines) + "\n"


def recommend(rows: Sequence[Row]) -> Recommendation:
    """Recommend the best of `rows`, which must be comparable and hold a finished run."""
    scored = [row for row in rows if row.n]
    best = best_row(scored)
    graphs = [row for row in scored if row.model != CONTROL]
    findings = {
        "Use": f"{_described(best)}: {_score(best)}.",
        "The graph helped?": _graph(graphs, [row for row in scored if row.model == CONTROL]),
        **_methods(graphs),
        "Other depths": _depths(best, graphs),
        "Dropped early": _dropped(rows),
        "Evidence": _evidence(best, rows),
        "Caution": _caution(best),
    }
    return Recommendation(best, best_of_row(best), {k: v for k, v in findings.items() if v})


def _graph(graphs: list[Row], controls: list[Row]) -> str:
    """Compare the best model that reads the edges with the best that does not."""
    if not (graphs and controls):
        lacking = f"the control, model={CONTROL}" if graphs else "a model that reads edges"
        return f"Not known: there is no result from {lacking}."
    return _compared(graphs, controls, "the edges")


def _methods(graphs: list[Row]) -> dict[str, str]:
    """A finding on each method; if there is none, on DropEdge."""
    methods = sorted({row.method for row in graphs} - {NO_METHOD}, key=method_order) or [DROPEDGE]
    return {f"{arm_name(method)} helped?": _method(graphs, method) for method in methods}


def _method(graphs: list[Row], method: str) -> str:
    """Compare the best model with a method and the best with none.

    Only cells that ran both arms count, so that each side has as many chances to be the best.
    """
    fair = [row for row in graphs if row.protocol == FAIR]
    treated, alone = ([row for row in fair if row.method == each] for each in (method, NO_METHOD))
    shared = {*map(_cell, treated)} & {*map(_cell, alone)}
    if not shared:
        return "Not known: no model has a result both with and without it under protocol=fair."
    treated, alone = ([row for row in side if _cell(row) in shared] for side in (treated, alone))
    return _compared(treated, alone, arm_name(method))


def _compared(treated: list[Row], others: list[Row], treatment: str) -> str:
    """Give a verdict on the best of `treated` against the best of `others`, and the figures."""
    ours, theirs = best_row(treated), best_row(others)
    gap = difference(ours, theirs, validation=True)
    if gap is None:
        return "Not known: the best with it and the best without have no seed in common."
    interval = f", with a 95% interval of {cells.interval(gap)}" if gap.interval else ""
    return (
        f"{_verdict(gap, len(treated if gap.mean > 0 else others))} The best model with {treatment}"
        f" is {_named(ours)}, and the best without is {_named(theirs)}. The difference is"
        f" {cells.points(gap.mean)} points over {plural(gap.n, 'seed')}{interval}."
    )


def _verdict(gap: Difference, candidates: int) -> str:
    """Say in a word whether the difference is real.

    The side that is ahead was chosen from `candidates` rows on these same scores, which flatters
    it. So a sure answer needs the p-value to survive Bonferroni's correction for that choice.
    """
    if gap.p_value is None:
        return f"Too little evidence: a verdict takes {MIN_PAIRS} seeds."
    if gap.p_value >= ALPHA:
        return "No clear difference."
    if gap.p_value * candidates >= ALPHA:
        return "Probably." if gap.mean > 0 else "Probably not."
    return "Yes." if gap.mean > 0 else "No, it hurt."


def _depths(best: Row, graphs: list[Row]) -> str:
    """List the best model at each other depth, and its distance from the recommended one."""
    parts = []
    for depth in sorted({row.depth for row in graphs} - {best.depth}):
        other = best_row(row for row in graphs if row.depth == depth)
        if gap := difference(other, best, validation=True):
            is_clear = gap.p_value is not None and gap.p_value < ALPHA
            parts.append(
                f"{cells.points(gap.mean)}{'*' * is_clear} at depth {depth} ({other.model})"
            )
    if not parts:
        return ""
    starred = any("* at " in part for part in parts)
    note = "A star marks a clear difference" if starred else "No difference is clear"
    if best.n < MIN_PAIRS:
        note = "There are too few seeds to judge these"
    return f"Points against the recommended model: {', '.join(parts)}. {note}."


def _dropped(rows: Sequence[Row]) -> str:
    """List the candidates that the race gave up, each once."""
    names = {f"{_model(r)} at depth {r.depth} ({r.reason})": 0 for r in rows if r.status == DROPPED}
    return f"Too far behind the leader to catch up: {'; '.join(names)}." if names else ""


def _evidence(best: Row, rows: Sequence[Row]) -> str:
    """Say how much work stands behind the recommendation, and what is missing."""
    seeds = plural(best.n, "seed")
    splits = (
        f"each with its own {best.split} split"
        if best.varies_split and best.n > 1
        else "on one split"
    )
    trials = plural(best.trials, "search trial")
    if best.searches > 1:
        trials = f"{best.searches} searches of {plural(best.trials, 'trial')},"
    text = f"{trials} and {seeds}, {splits}."
    statuses = Counter(row.status for row in rows)
    words = {NOT_RUN: "not run", PARTIAL: "unfinished", FAILED: "failed"}
    missing = [f"{statuses[status]} {word}" for status, word in words.items() if statuses[status]]
    if missing:
        text += f" Of {len(rows)} candidates: {', '.join(missing)}."
    if best.n < MIN_PAIRS or 0 < best.trials < _FEW_TRIALS or statuses[NOT_RUN]:
        text += " That is thin: run it again with more trials, seeds or minutes."
    return f"{text} {scope(rows)}".rstrip()


def _caution(best: Row) -> str:
    """Warn if the best score says little; otherwise return an empty string."""
    if best.collapsed == best.n:
        return "This does no better than always answering the commonest class."
    commonest = fmean(run.majority_acc or 0 for run in best.runs)
    if best.metric == "accuracy" and commonest >= IMBALANCED:
        return (
            f"One class has {commonest:.0%} of the validation nodes, so accuracy says little; try "
            "metric=average_precision, metric=roc_auc or metric=macro_f1."
        )
    return ""


def _described(row: Row) -> str:
    # Repeated searches may differ in their rate, and this is that of the recommended run.
    rate = best_of_row(row).drop_rate
    dropping = f" at drop rate {rate:.3g}" if rate else ""
    return f"{_model(row)} at depth {row.depth}, with method={row.method}{dropping}"


def _score(row: Row) -> str:
    name = score_name(row, "validation").removesuffix(" (%)")
    mean = f", the mean over {row.searches} searches" * (row.searches > 1)
    return f"{name} {row.val_mean:.1%}{mean}"


def _named(row: Row) -> str:
    dropping = f", drop rate {row.drop_rate:.3g}" if row.drop_rate else ""
    method = "" if row.is_original else f", {row.method}"
    return f"{_model(row)} (depth {row.depth}{method}{dropping})"


def _model(row: Row) -> str:
    return labelled(row.model, row.axes)


def _cell(row: Row) -> tuple[str, int]:
    return row.model, row.depth
