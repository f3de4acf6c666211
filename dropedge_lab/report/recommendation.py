"""Recommends a model, and says whether the graph and each method helped, from validation scores."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from statistics import fmean

from dropedge_lab.predictions import Predictions
from dropedge_lab.records import DROPEDGE, FAIR, NO_METHOD, Record
from dropedge_lab.report.aggregate.rows import (
    DROPPED,
    FAILED,
    NOT_RUN,
    PARTIAL,
    Row,
    belongs_to_method,
    frozen,
)
from dropedge_lab.report.aggregate.selection import CONTROL, best_of_row, best_row
from dropedge_lab.report.aggregate.statistics import ALPHA, MIN_PAIRS
from dropedge_lab.report.compare import gain
from dropedge_lab.report.compare.comparisons import Contrast, contrast, judged
from dropedge_lab.report.compare.sections import arm_name, labelled, method_order
from dropedge_lab.report.layouts import cells
from dropedge_lab.report.layouts.captions import plural, trivial_answer
from dropedge_lab.report.layouts.verdicts import what_would_settle
from dropedge_lab.report.table import printable, wrap

_LABEL_WIDTH = 20
# With this share of the nodes in one class, accuracy is mostly that class's.
IMBALANCED = 0.75
_FEW_TRIALS = 4
_ANSWERS = {
    gain.HELPS: "Yes.",
    gain.HURTS: "No, it hurt.",
    gain.EQUIVALENT: "No, the two are equivalent.",
    gain.NO_EVIDENCE: "No clear difference.",
    gain.TOO_FEW: f"Too little evidence: a verdict takes {MIN_PAIRS} seeds.",
    gain.ONE_SEARCH: "No verdict from one search.",
    gain.INCOMPLETE: "No verdict: the runs are incomplete.",
}


@dataclass(frozen=True)
class Recommendation:
    """The recommended row and its best run. `findings` has a few sentences under each heading."""

    row: Row
    run: Record
    findings: dict[str, str]
    commands: Sequence[str] = ()

    def text(self, width: int = 100) -> str:
        lines = [f"Recommendation for {printable(self.row.dataset)}, from validation scores alone"]
        indent = max(_LABEL_WIDTH, *(len(printable(heading)) + 2 for heading in self.findings))
        for heading, finding in self.findings.items():
            parts = wrap(printable(finding), max(width - indent - 2, _LABEL_WIDTH))
            for index, part in enumerate(parts):
                lines.append(f"  {'' if index else printable(heading):<{indent}}{part}")
        if self.commands:
            lines += ["", "To settle more:", *(f"  {printable(each)}" for each in self.commands)]
        return "\n".join(lines) + "\n"


def recommend(rows: Sequence[Row], margin: float = gain.MARGIN) -> Recommendation:
    """Recommend the best of `rows`, which must be comparable and hold a finished run."""
    scored = [row for row in rows if row.n]
    best = best_row(scored)
    graphs = [row for row in scored if row.model != CONTROL]
    findings = {"Use": f"{_described(best)}: {_score(best)}."}
    contrasts = []

    def ask(subject: str, treatment: str, sides: Sequence[list[Row]], lacking: str) -> None:
        answer = f"Not known: {lacking}."
        if all(sides):
            contrasts.append(_on_validation(best_row(sides[0]), best_row(sides[1]), margin))
            answer = _answer(contrasts[-1], sides, treatment)
        findings[f"{subject} helped?"] = answer

    controls = [row for row in scored if row.model == CONTROL]
    lacking = f"the control, model={CONTROL}" if graphs else "a model that reads edges"
    ask("The graph", "the edges", [graphs, controls], f"there is no result from {lacking}")
    for method in sorted({r.method for r in graphs} - {NO_METHOD}, key=method_order) or [DROPEDGE]:
        lacking = "no model has a result both with and without it under protocol=fair"
        ask(arm_name(method), arm_name(method), _with_and_without(graphs, method), lacking)
    advice = list(what_would_settle(contrasts))
    findings |= {
        "Other depths": _depths(best, graphs, margin),
        "Dropped early": _dropped(rows),
        "Evidence": " ".join([_evidence(best, rows), *(text for text, _ in advice)]),
        "Caution": _caution(best),
    }
    commands = [*dict.fromkeys(command for _, own in advice for command in own)]
    findings = {heading: text for heading, text in findings.items() if text}
    return Recommendation(best, best_of_row(best), findings, commands)


def _with_and_without(graphs: list[Row], method: str) -> list[list[Row]]:
    """Only cells that ran both arms count, so that each side has as many chances to be the best."""
    fair = [row for row in graphs if row.protocol == FAIR]
    treated, alone = ([row for row in fair if row.method == each] for each in (method, NO_METHOD))
    shared = {*map(_cell, treated)} & {*map(_cell, alone)}
    return [[row for row in side if _cell(row) in shared] for side in (treated, alone)]


def _on_validation(row: Row, other: Row, margin: float) -> Contrast:
    """The usual comparison, with the validation nodes in place of the test nodes."""

    def predictions(run: Record) -> Predictions | None:
        stored = run.predictions() if run.predictions else None
        return stored and stored._replace(test=stored.val)

    def blind(run: Record) -> Record:
        return replace(run, test_score=run.val_score, predictions=partial(predictions, run))

    ours, theirs = (replace(each, runs=tuple(map(blind, each.runs))) for each in (row, other))
    return contrast([(ours, theirs)], margin, f"{_named(row)} against {_named(other)}")


def _answer(found: Contrast, sides: Sequence[list[Row]], treatment: str) -> str:
    """A verdict on the best of one side against the best of the other, and the figures.

    The side that is ahead was chosen on these same scores, which flatters it. So a sure answer
    must survive Bonferroni's correction for that choice.
    """
    result = found.result
    text = (
        f"The best model with {treatment} is {_named(found.row)}, and the best without is"
        f" {_named(found.reference)}."
    )
    word = _ANSWERS[result.verdict]
    if result.gain is None:
        return f"{word} {text}"
    if replace(result, level=ALPHA / len(sides[result.gain < 0])).verdict != result.verdict:
        word = "Probably." if result.gain > 0 else "Probably not."
    interval = f", with a 95% interval of {cells.interval(found)}" if result.interval else ""
    metric, size = result.scale.metric, cells.signed(result.gain, result.scale)
    change = f"difference is {size} points"
    if not metric.is_percentage:
        change = f"gain, as a fall in {metric.title}, is {size}"
    return f"{word} {text} The {change} over {plural(result.n, 'seed')}{interval}."


def _depths(best: Row, graphs: list[Row], margin: float) -> str:
    """List the best model at each other depth, and its distance from the recommended one."""
    depths = sorted({row.depth for row in graphs} - {best.depth})
    others = (best_row(row for row in graphs if row.depth == depth) for depth in depths)
    parts = [
        f"{cells.gain(each, each.result.n) or 'not known'} at depth {row.depth} ({row.model}"
        + (")" if each.verdict in (None, gain.ONE_SEARCH, gain.TOO_FEW) else f", {each.verdict})")
        for row, each in judged({row: _on_validation(row, best, margin) for row in others}).items()
    ]
    metric = best.scale.metric
    heading = "Points" if metric.is_percentage else f"The gain, as a fall in {metric.title},"
    return f"{heading} against the recommended model: {', '.join(parts)}." if parts else ""


def _dropped(rows: Sequence[Row]) -> str:
    """List the candidates that the race gave up, each once."""
    names = {f"{_model(r)} at depth {r.depth} ({r.reason})": 0 for r in rows if r.status == DROPPED}
    return f"Too far behind the leader to catch up: {'; '.join(names)}." if names else ""


def _evidence(best: Row, rows: Sequence[Row]) -> str:
    """Say how much work stands behind the recommendation, and what is missing."""
    seeds = plural(best.n, "seed")
    splits = f"on {best.splits} {best.split} splits" if best.splits > 1 else "on one split"
    trials = plural(best.trials, "search trial")
    if best.searches > 1:
        trials = f"{best.searches} searches of {plural(best.trials, 'trial')},"
    text = f"{trials} and {seeds}, {splits}."
    statuses = Counter(row.status for row in rows)
    words = {NOT_RUN: "not run", PARTIAL: "lacking some seeds", FAILED: "failed"}
    missing = [f"{statuses[status]} {word}" for status, word in words.items() if statuses[status]]
    if missing:
        text += f" Of {len(rows)} candidates: {', '.join(missing)}."
    if best.n < MIN_PAIRS or 0 < best.trials < _FEW_TRIALS or statuses[NOT_RUN]:
        text += " That is thin: run it again with more trials, seeds or minutes."
    return text


def _caution(best: Row) -> str:
    """Warn if the best score says little; otherwise return an empty string."""
    if best.reason or best.diverged:
        mishaps = cells.mishaps([best]).removeprefix(", ") or best.reason
        return f"Its score is of the runs that ended with one, and not all went well: {mishaps}."
    if best.collapsed == best.n:
        return f"This does no better than {trivial_answer([best], 'answering')}."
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
    metric = row.val_scale.metric
    mean = f", the mean over {row.searches} searches" * (row.searches > 1)
    return f"validation {metric.title} {metric.text(row.val_mean or 0)}{mean}"


def _named(row: Row) -> str:
    dropping = f", drop rate {row.drop_rate:.3g}" if row.drop_rate else ""
    method = "" if row.is_original else f", {row.method}"
    return f"{_model(row)} (depth {row.depth}{method}{dropping})"


def _model(row: Row) -> str:
    return labelled(row.model, row.axes)


def _cell(row: Row) -> Hashable:
    axes = {name: value for name, value in row.axes.items() if not belongs_to_method(name)}
    return row.model, row.depth, frozen(axes)
