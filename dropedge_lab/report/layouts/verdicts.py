"""Notes on a table's verdicts: how they were reached, and what would settle those that were not."""

import math
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from dropedge_lab.report.aggregate.statistics import ALPHA, MIN_PAIRS
from dropedge_lab.report.compare.comparisons import Contrast
from dropedge_lab.report.compare.gain import INCOMPLETE, NO_EVIDENCE, ONE_SEARCH, TOO_FEW
from dropedge_lab.report.layouts.captions import SAME_ANSWER, first_few, in_words
from dropedge_lab.report.table import Report

_REPEATS = 5
_MAX_COMMANDS = 3
# What is missing, and the commands that would supply it.
Advice = tuple[str, list[str]]


def explained(report: Report, shown: Iterable[Contrast]) -> Report:
    """The report, with the notes and commands that these of its contrasts call for."""
    contrasts = list(dict.fromkeys(shown))
    advice = list(what_would_settle(contrasts))
    notes = [*_intervals(contrasts), *_tests(contrasts)]
    commands = dict.fromkeys(command for _, own in advice for command in own)
    texts = [text for text, _ in advice]
    return replace(report, notes=[*report.notes, *notes], advice=texts, commands=list(commands))


def what_would_settle(contrasts: Sequence[Contrast]) -> Iterator[Advice]:
    """One piece of advice for each reason why a verdict is lacking, however many lack one."""
    by_verdict: dict[str | None, list[Contrast]] = defaultdict(list)
    for each in contrasts:
        by_verdict[each.verdict].append(each)
    if own := by_verdict[INCOMPLETE]:
        why = "runs failed or diverged, and the scores that are left would flatter their side"
        yield f"The verdict is incomplete for {first_few([c.name for c in own])}: {why}.", []
    if own := by_verdict[None]:
        why = "Protocol paper gives no verdict, as it does not tune the model alone. For one,"
        yield _rerun(why, own, _REPEATS, protocol="fair")
    if own := by_verdict[ONE_SEARCH]:
        why = "With one search there is no verdict, as its luck can pass for a gain. For one,"
        yield _rerun(why, own, _REPEATS)
    if own := by_verdict[TOO_FEW]:
        why = f"With under {MIN_PAIRS} on both sides, there are too few seeds for a verdict, so"
        yield _rerun(why, own, _REPEATS)
    unsettled = by_verdict[NO_EVIDENCE]

    def some(count: int) -> str:
        return f"{count} of the {len(unsettled)}" if len(unsettled) > 1 else "the comparison"

    for noun, is_searched in (("searches", True), ("seeds", False)):
        needs = {c: c.result.needed for c in unsettled if bool(c.result.searches) == is_searched}
        if counts := sorted(filter(None, needs.values())):
            usual = counts[len(counts) // 2]
            own = [each for each, needed in needs.items() if needed and needed <= usual]
            why = f"About {usual} {noun} in all would settle {some(len(own))} with no evidence:"
            yield _rerun(why, own, usual)
    if count := sum(each.result.test_set_too_small for each in unsettled):
        yield (
            f"For {some(count)} with no evidence, the test set is too small for more runs to help.",
            [],
        )


def _rerun(why: str, contrasts: Sequence[Contrast], count: int, **settings: object) -> Advice:
    """Advise `count` searches, or as many seeds where nothing is searched."""
    rows = [row for each in contrasts for pair in each.pairs for row in pair]
    seeds = count
    if searched := [row for row in rows if row.searches]:
        settings["repeats"] = count
        # More searches keep their seeds apiece, as the estimate of `count` assumes.
        seeds *= max(math.ceil(r.n / r.searches) if r.searches > 1 else 1 for r in searched)
    if seeds > min(row.n for row in rows):
        settings["seeds"] = max(seeds, *(row.n for row in rows))
    added = [f"{key}={value}" for key, value in settings.items()]
    replaced = {*settings, *["seed"] * ("seeds" in settings)}
    commands = {
        shlex.join([*(w for w in words if w.partition("=")[0] not in replaced), *added]): None
        for words in map(shlex.split, dict.fromkeys(row.command for row in rows))
    }
    is_known = all(row.command for row in rows) and len(commands) <= _MAX_COMMANDS
    return f"{why} run it again with {' '.join(added) or 'the same seeds'}.", [*commands] * is_known


def _intervals(contrasts: Sequence[Contrast]) -> Iterator[str]:
    found = [each for each in contrasts if each.result.interval]
    if any(each.result.estimate and not each.result.interval for each in contrasts):
        yield "A gain that never varies has no interval."
    if not found:
        return
    unstored = [each for each in found if not each.result.covers_nodes]
    luck = ["the seeds", *["repeated searches"] * any(each.result.searches > 1 for each in found)]
    luck += ["the test nodes"] * (len(unstored) < len(found))
    text = f"The 95% interval of a gain covers the luck of {in_words(luck)}."
    if unstored:
        which = "These runs have no" if unstored == found else "Where runs have no"
        text += f" {which} stored predictions,{' so' * (unstored == found)} it takes one split's"
        text += " test nodes as given"
        if any(row.splits > 1 for each in unstored for pair in each.pairs for row in pair):
            text += ", and over several splits has Nadeau and Bengio's correction"
        text += "."
    yield text


def _tests(contrasts: Sequence[Contrast]) -> Iterator[str]:
    tested = [c for c in contrasts if c.verdict not in (None, INCOMPLETE, ONE_SEARCH, TOO_FEW)]
    if not tested:
        return
    sizes = [str(size) for size in sorted({each.family for each in tested} - {0, 1})]
    families = " (they form separate families)" * (len(sizes) > 1)
    holm = f", with Holm's correction for making {in_words(sizes)} comparisons at once{families}"
    yield (
        f"Verdict: equivalent if the gain is shown to lie within {_margins(tested)};"
        f" otherwise helps or hurts at the {ALPHA:.0%}"
        f" level{holm * bool(sizes)}."
    )
    for doubt in sorted({each.result.doubt for each in tested} - {""}):
        names = [*{each.name: None for each in tested if each.result.doubt == doubt}]
        yield f"The pooled verdict on {first_few(names)} is withheld: {doubt}."
    unsure = [c for c in tested if c.verdict == NO_EVIDENCE and not c.result.withheld]
    if any(c.result.interval and math.prod(c.result.interval) > 0 for c in unsure):
        yield (
            "Where an interval excludes zero the verdict can still be no evidence, because among"
            " several comparisons one may stand out by chance."
        )


def _margins(tested: Sequence[Contrast]) -> str:
    """The margin in each unit that these gains have."""
    margin = tested[0].result.margin
    scales = [each.result.scale for each in tested]
    errors = [scale for scale in scales if not scale.metric.is_percentage]
    texts = [f"±{margin:g} point{'s' * (margin != 1)}"] * (len(errors) < len(scales))
    if errors:
        titles = " or ".join(sorted({scale.metric.title for scale in errors}))
        sizes = {scale.text(scale.whole * margin / 100) for scale in errors}
        size = f" (here ±{sizes.pop()})" if len(sizes) == 1 else ""
        texts.append(f"±{margin:g}% of the validation {titles} of {SAME_ANSWER}{size}")
    return ", or ".join(texts)
