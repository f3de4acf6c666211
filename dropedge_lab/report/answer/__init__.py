"""What a report says first, as plain data: the question, the answer, and the plot that shows it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from dropedge_lab.records import NO_METHOD
from dropedge_lab.report.aggregate.rows import Row
from dropedge_lab.report.aggregate.scale import standing
from dropedge_lab.report.aggregate.selection import best_row
from dropedge_lab.report.answer import findings, sentences
from dropedge_lab.report.answer.findings import MOST_MARKS
from dropedge_lab.report.answer.forest import Forest, Mark, forests, gain_mark, score_mark
from dropedge_lab.report.answer.sentences import Wording, graphs, some
from dropedge_lab.report.compare.comparisons import Comparisons
from dropedge_lab.report.compare.curves import DEPTH
from dropedge_lab.report.compare.gain import HELPS, HURTS
from dropedge_lab.report.compare.sections import Section
from dropedge_lab.report.layouts import captions
from dropedge_lab.report.layouts.candidates import named
from dropedge_lab.report.recommendation import CAUTION, Recommendation

_MOST_LEADERS = 6


@dataclass(frozen=True, kw_only=True)
class Answer:
    """`reply` is a few words, and `sentence` says who, by how much and how surely.

    forests:   the plots that come first. If they leave lines out, `in_full` has every one.
    notes:     how to read them.
    findings:  what else there is to know, under headings.
    command:   a recommendation's.
    """

    question: str
    reply: str
    sentence: str
    support: Sequence[str] = ()
    cautions: Sequence[str] = ()
    forests: Sequence[Forest] = ()
    in_full: Sequence[Forest] = ()
    notes: Sequence[str] = ()
    findings: Mapping[str, str] = field(default_factory=dict)
    command: str = ""


def of_comparisons(sections: Sequence[Section], asked: Comparisons, along: str = "") -> Answer:
    """Whether the values of a setting beat its reference; if none can be compared, their scores."""
    found = findings.findings_of(
        sections, asked, asked.at_depth if along == DEPTH else asked.at_best
    )
    if not found:
        return _of_scores(sections, asked)
    rows = dict.fromkeys(row for section in sections for row in section.rows)
    pools = findings.pools_of(sections, asked)
    wording, against, lacking = (
        Wording(asked, found),
        asked.reference_name,
        sentences.lacking([*rows]),
    )
    reply, sentence = wording.answer(pools, is_whole=not lacking)
    support = [*wording.support(pools, sentence)]
    at_depth = [asked.at_depth[row] for row in rows if row in asked.at_depth]
    chooses_depth = len(at_depth) > len(found)
    chosen = {each.contrast for each in found}
    if any(each.verdict in (HELPS, HURTS) for each in at_depth if each not in chosen):
        support.append(sentences.tally("comparisons at single depths", at_depth))
    compared = [row for each in found for row in each.contrast.pairs[0]]
    first, in_full = findings.marks_of(found, pools, against)
    notes = [f"{against} is the same model with no method."] * wording.is_about_methods
    notes += [
        "Each side is at the depth that validation chose, of those that both ran."
    ] * chooses_depth
    if (family := max(each.contrast.family for each in found)) > 1:
        notes.append(
            f"The verdicts allow for making {family} comparisons at once; the bars do not."
        )
    return Answer(
        question=wording.question(along),
        reply=reply,
        sentence=sentence,
        support=support,
        cautions=[*filter(None, [lacking, sentences.mishaps(compared)])],
        forests=forests(first),
        in_full=forests(in_full),
        notes=[*notes, _effort(compared)],
        findings=_leaders(sections),
    )


def of_recommendation(advice: Recommendation) -> Answer:
    marks = [
        gain_mark(each, "", name=name, detail=f"{named(each.row)} against {named(each.reference)}")
        for name, each in advice.contrasts.items()
    ]
    plotted = {CAUTION, *map(advice.heading, advice.contrasts)}
    return Answer(
        question=f"Which model should predict on {advice.dataset}?",
        reply=f"Use {advice.choice}.",
        sentence=advice.findings["Score"],
        cautions=[text for heading, text in advice.findings.items() if heading == CAUTION],
        forests=forests(replace(mark, axis=f"What helped? {mark.axis}") for mark in marks),
        notes=["Each line sets the best model with it against the best without, by validation."],
        findings={k: text for k, text in advice.findings.items() if k not in {*plotted, "Score"}},
        command=advice.command,
    )


def _of_scores(sections: Sequence[Section], asked: Comparisons) -> Answer:
    rows = [row for section in sections for row in section.rows]
    arms = {line.full_name(row): None for each in sections for line, _, row in each.shown()}
    depths = {row.depth for row in rows}
    question = f"How well does {some(arms, 'models')} do on {graphs(rows)}?"
    if len(arms) > 1:
        question = f"Which of {some(arms, 'models')} does best on {graphs(rows)}?"
    elif len(depths) > 1:
        question = f"At which depth does {some(arms, 'models')} do best on {graphs(rows)}?"
    cautions = [*filter(None, [sentences.lacking(rows), sentences.mishaps(rows)])]
    places = findings.place_names(sections)
    ranked = {places[each]: own for each in sections if (own := _ranked(each, len(arms) > 1))}
    if not ranked:
        reply, sentence = "No result yet.", "No run has finished with a test score."
        return Answer(question=question, reply=reply, sentence=sentence, cautions=cautions)

    everything = [
        replace(mark, heading=place * (len(ranked) > 1))
        for place, own in ranked.items()
        for mark in own.values()
    ]
    first, (place, own) = everything, next(iter(ranked.items()))
    if len(everything) > MOST_MARKS:
        first = everything[: len(own)]
    if len(first) > MOST_MARKS:
        noun = f"on {place}, by validation"
        first = findings.both_ends(first, noun, lambda m, h: replace(m, heading=h))
    has_rivals = any(len(each) > 1 for each in ranked.values())
    scores = [
        _score(place * (len(ranked) > 1), *next(iter(o.items()))) for place, o in ranked.items()
    ]
    if len(scores) > 3:
        scores[2:] = [f"The plots have {len(scores) - 2} more."]
    best = next(iter(own))
    hint = f"baseline={best.model}" if len(arms) > 1 else f"by=depth reference={best.depth}"
    if any(row.method != NO_METHOD for row in rows):
        hint = (
            "method=none in the sweep" if asked.reference is None else "the runs that are missing"
        )
    return Answer(
        question=question,
        reply="No verdict, but validation has a favourite." * has_rivals,
        sentence=" ".join(scores),
        support=[f"None was tested against another; that takes {hint}."] * has_rivals,
        cautions=cautions,
        forests=forests(first) if first[1:] or first[0].interval else (),
        in_full=forests(everything) if first != everything else (),
        notes=[_effort(rows)],
    )


def _leaders(sections: Sequence[Section]) -> dict[str, str]:
    """Validation's choice on each data set, which may be a model that no method ran with."""
    found = {}
    for section, place in findings.place_names(sections).items():
        names = {row: line.full_name(row) for line, _, row in section.shown() if row.n}
        if names and not section.rows[0].group:
            row, heading = best_row(names), f"Best by validation on {place}"
            score = f"{row.scale.metric.title} {row.scale.metric.text(row.test_mean or 0)}"
            found[heading] = f"{names[row]} at depth {row.depth}, with test {score}"
    return found if len(found) <= _MOST_LEADERS else {}


def _ranked(section: Section, at_best_depth: bool) -> dict[Row, Mark]:
    """The section's scores, with the best by validation first."""
    shown = (section.at_best_depth() if at_best_depth else section).shown()
    names = {row: line.full_name(row) for line, _, row in shown if row.n}
    if not names:
        return {}
    best, metric = best_row(names), section.val_scale.metric
    order = sorted(names, key=lambda row: (row is not best, -standing(metric, row.val_mean or 0)))
    tags = {best: "best by validation"} if len(order) > 1 else {}
    return {
        row: score_mark(row, name=names[row], detail=f"depth {row.depth}", tag=tags.get(row, ""))
        for row in order
    }


def _score(place: str, row: Row, mark: Mark) -> str:
    metric, percent = row.scale.metric, "%" * row.scale.metric.is_percentage
    doubt = f"95% interval {mark.interval_text}" if mark.interval else mark.why
    return (
        f"{f'On {place}, ' * bool(place)}{mark.name} at {mark.detail} has a test {metric.title} of"
        f" {mark.text}{percent} ({doubt})."
    )


def _effort(rows: Iterable[Row]) -> str:
    counts = sorted({row.n for row in rows if row.n}) or [0]
    seeds = f"{counts[0]} to " * (len(counts) > 1) + captions.plural(counts[-1], "seed")
    return f"Each score is from {seeds}, and no choice was made by a test score."
