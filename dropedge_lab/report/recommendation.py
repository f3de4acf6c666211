"""The few lines that a sweep such as `auto` leads with: the model, its score, and what helped."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from dropedge_lab.records import ESTIMATORS, FAIR, NO_METHOD, Record
from dropedge_lab.report.aggregate.rows import DROPPED, NOT_RUN, Row, mean
from dropedge_lab.report.aggregate.scale import metric_named
from dropedge_lab.report.aggregate.selection import CONTROLS, best_row, comparison_key, is_control
from dropedge_lab.report.aggregate.statistics import MIN_PAIRS
from dropedge_lab.report.aggregate.style import PLAIN, Style
from dropedge_lab.report.compare import gain
from dropedge_lab.report.compare.comparisons import Contrast, contrast, judged
from dropedge_lab.report.layouts import cells
from dropedge_lab.report.layouts.candidates import named
from dropedge_lab.report.layouts.captions import in_words, plural
from dropedge_lab.report.table import printable, wrap

# With this share of the nodes in one class, accuracy is mostly that class's.
IMBALANCED = 0.75
CAUTION = "Caution"
_FEW_POSITIVES, _MOST_NAMED = 30, 4
_NEARLY = 0.02
_PLAIN_TREES = "trees_no_graph"
# Depth is asked only of the networks whose layers read the edges.
_DEPTHLESS = (*ESTIMATORS, *CONTROLS)
_ANSWERS = {
    gain.HELPS: "Yes",
    gain.HURTS: "No, it hurt",
    gain.EQUIVALENT: "No, the two are equivalent",
    gain.NO_EVIDENCE: "No clear difference",
    gain.TOO_FEW: f"No verdict from under {MIN_PAIRS} runs",
    gain.ONE_SEARCH: "No verdict from one search",
    gain.INCOMPLETE: "No verdict, since a run failed, diverged or was cut short",
}


@dataclass(frozen=True)
class Recommendation:
    """`findings` has a sentence or two under each heading, and `command` predicts.

    choice:    the model, in a few words.
    contrasts: those behind the findings on what helped, under the name of what was asked about.
    """

    dataset: str
    choice: str
    findings: dict[str, str]
    contrasts: dict[str, Contrast]
    command: str

    @staticmethod
    def heading(subject: str) -> str:
        return f"{subject} helped?"

    def text(self, width: int = 100) -> str:
        indent = max(len(printable(heading)) for heading in self.findings) + 2
        lines = [printable(f"Recommendation for {self.dataset}")]
        for heading, finding in self.findings.items():
            for index, part in enumerate(wrap(printable(finding), max(width - indent - 2, indent))):
                lines.append(f"  {'' if index else printable(heading):<{indent}}{part}")
        return "\n".join([*lines, "", "To predict:", f"  {printable(self.command)}"]) + "\n"


def is_deep(model: str, depth: int) -> bool | None:
    """Its side in the question of depth; None if it has no layers that read the edges."""
    return None if model in _DEPTHLESS else depth > 2


def recommend(
    ensemble: Record, rows: Sequence[Row], margin: float = gain.MARGIN, places: str = ""
) -> Recommendation:
    """Of an ensemble, among an experiment's rows. `places` are settings that find its store."""
    rows = [row for row in rows if comparison_key(row) == comparison_key(ensemble)]
    rows = [row for row in rows if not row.is_perturbed]
    about, style = ensemble.ensemble, rows[0].style if rows else PLAIN
    questions = _questions(rows, style)
    pairs = {name: [_best(side) for side in sides] for name, sides in questions.items()}
    found = judged({name: contrast([(a, b)], margin) for name, (a, b) in pairs.items() if a and b})
    answers = {
        n: _answer(found[n]) if n in found else _unanswered(*s) for n, s in questions.items()
    }
    findings = {
        "Model": _model(ensemble),
        "Score": _score(ensemble, rows),
        **{Recommendation.heading(name): text for name, text in answers.items()},
        "What mattered": _mattered(rows),
        CAUTION: " ".join(_cautions(ensemble, rows)),
    }
    command = f"dropedge-lab predict run={ensemble.run_id}{places}"
    if about["unlabelled"]:
        command += " nodes=unlabelled"
    if "rare" in about and metric_named(ensemble.metric).ranks:
        command += f" {shlex.quote('sort=' + about['rare']['name'])}"
    members = about["members"]
    return Recommendation(
        style.of(ensemble.dataset),
        f"an ensemble of {len(members)} models" if members[1:] else members[0]["name"],
        {heading: text for heading, text in findings.items() if text},
        found,
        f"{command} output=predictions.csv",
    )


def _model(ensemble: Record) -> str:
    about = ensemble.ensemble
    members = about["members"]
    names = [f"{each['name']} ({each['weight']:.0%})" for each in members[: _MOST_NAMED - 1]]
    if more := len(members) - len(names):
        names.append(plural(more, "other"))
    model = f"An ensemble of {in_words(names)}" if members[1:] else members[0]["name"]
    how = f"{about['folds']}-fold cross-validation" if about["folds"] > 1 else "validation"
    refitted = sum(each["weight"] for each in members if each["is_refitted"])
    labels = f"trained again on all {about['labelled']:,} known labels, and predict uses that"
    then = f"After its test it was {labels}."
    if not all(each["is_refitted"] for each in members):
        then = "There was no time to train it again on all known labels, or that failed."
        if refitted:
            then = f"After its test, {refitted:.0%} of it was {labels}; the rest was not."
    return f"{model}, chosen by {how}. {then}"


def _score(ensemble: Record, rows: Sequence[Row]) -> str:
    about, metric = ensemble.ensemble, metric_named(ensemble.metric)
    text = f"Test {metric.title} {metric.text(ensemble.test_score or 0)}"
    if about["interval"]:
        text += f" (95% interval {' to '.join(map(metric.text, about['interval']))})"
    text += f", on {about['tested']:,} nodes that no choice has seen. Giving every node the same"
    text += f" answer scores {metric.text(about['trivial'])}"
    if plain := [row for row in rows if row.model == _PLAIN_TREES and row.n]:
        text += f", and trees without the graph {metric.text(best_row(plain).test_mean or 0)}"
    return text + "."


def _questions(rows: Sequence[Row], style: Style) -> dict[str, tuple[list[Row], ...]]:
    """The rows with each thing and those without it. Validation picks the best of each side."""
    graphs = [row for row in rows if not is_control(row.model, row.method)]
    questions = {
        "The graph": (graphs, [row for row in rows if row not in graphs]),
        "Depth": tuple(
            [r for r in graphs if is_deep(r.model, r.depth) is s] for s in (True, False)
        ),
    }
    # A method is judged only where both arms of a cell were tuned.
    tuned = [row for row in graphs if row.protocol == FAIR and row.trials and row.n]
    for method in sorted({row.method for row in tuned} - {NO_METHOD}, key=style.method_order):
        arms = [[row for row in tuned if row.method == each] for each in (method, NO_METHOD)]
        shared = set.intersection(*({(row.model, row.depth) for row in arm} for arm in arms))
        questions[style.method(method)] = tuple(
            [r for r in a if (r.model, r.depth) in shared] for a in arms
        )
    return questions


def _best(rows: Sequence[Row]) -> Row | None:
    """The best by validation or, if that has too few runs for a verdict, one nearly as good."""
    if not (scored := [row for row in rows if row.n]):
        return None
    best = best_row(scored)
    scale = best.val_scale

    def can_stand_in(row: Row) -> bool:
        gap = scale.metric.sign * ((best.val_mean or 0) - (row.val_mean or 0))
        is_whole = row.n >= MIN_PAIRS and not any(run.cut_short for run in row.runs)
        return is_whole and gap <= _NEARLY * scale.whole

    return best_row([*filter(can_stand_in, scored)] or [best])


def _answer(found: Contrast) -> str:
    names = f"{named(found.row)} against {named(found.reference)}"
    size, scale = f"{cells.gain_with_interval(found, found.result.n)}", found.result.scale
    unit = "points" if scale.metric.is_percentage else f"as a fall in {scale.metric.title}"
    result = found.result
    answer = _ANSWERS[result.verdict]
    if result.verdict == gain.NO_EVIDENCE and not (result.withheld or any(result.diverged)):
        # Its own interval may be clear of zero, though not once the other questions are counted.
        low, high = result.interval or (0, 0)
        answer = "Probably" if low > 0 else "Probably not" if high < 0 else answer
    return f"{answer}: {f'{size} {unit}, for ' * bool(size)}{names}."


def _unanswered(ours: Sequence[Row], theirs: Sequence[Row]) -> str:
    for side, word, name in ((ours, "Probably not", "with"), (theirs, "Probably", "without")):
        if (
            not _best(side)
            and any(row.status == DROPPED for row in side)
            and _best([*ours, *theirs])
        ):
            return f"{word}: every model {name} it that ran was far behind in validation."
    return "Not known: one side of the comparison has not run."


def _mattered(rows: Sequence[Row]) -> str:
    """By the trees with the best validation score, since networks cannot say."""
    if not (trees := [row for row in rows if row.n and row.runs[0].importance]):
        return ""
    runs = best_row(trees).runs
    names = {name for run in runs for name in run.importance}
    shares = {
        name: mean(run.importance.get(name, 0) for run in runs) or 0 for name in sorted(names)
    }
    first = sorted(shares, key=lambda name: -shares[name])[:_MOST_NAMED]
    return f"To the trees: {in_words([f'{name} ({shares[name]:.0%})' for name in first])}."


def _cautions(ensemble: Record, rows: Sequence[Row]) -> Iterator[str]:
    about, metric = ensemble.ensemble, metric_named(ensemble.metric)
    rare = about.get("rare")
    if rare and rare["tested"] < _FEW_POSITIVES:
        yield (
            f"Only {rare['tested']} test nodes and {rare['validated']} validation nodes are "
            f"{rare['name']!r}, so the score is rough. More labels would sharpen it."
        )
    least = min(metric.sign * end for end in about["interval"] or [ensemble.test_score or 0])
    if least <= metric.sign * about["trivial"]:
        yield "It is not shown to beat giving every node the same answer."
    if ensemble.metric == "accuracy" and about["trivial"] >= IMBALANCED:
        yield "One class is so common that accuracy says little; try metric=average_precision."
    if waiting := sum(row.status == NOT_RUN for row in rows):
        yield f"{waiting} of {len(rows)} candidates had no time; more minutes would add them."
