"""The comparisons that an answer rests on, each with its names, and which of them to plot first."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from dropedge_lab.records import NO_METHOD
from dropedge_lab.report.aggregate.rows import Row
from dropedge_lab.report.answer.forest import Mark, gain_mark
from dropedge_lab.report.compare.comparisons import Comparisons, Contrast
from dropedge_lab.report.compare.contenders import Ranking, rankings
from dropedge_lab.report.compare.gain import HELPS, HURTS
from dropedge_lab.report.compare.sections import Section
from dropedge_lab.report.layouts.pooled import pools_in

# The lines that fit on a laptop's first screen.
MOST_MARKS = 24
_AT_EACH_END = 5
# The settings whose values are names that speak for themselves.
NAMED = ("method", "model", "sampler")
_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Finding:
    """`subject` against the reference. The next three are empty if all findings share them.

    is_best: it has the best mean of several that are ranked together.
    """

    contrast: Contrast
    subject: str
    model: str
    place: str
    depth: str
    is_best: bool = False

    @property
    def size(self) -> float:
        """Its gain in a unit that all share, for sorting."""
        return self.contrast.result.in_points().gain or 0


def findings_of(
    sections: Sequence[Section], comparisons: Comparisons, gains: Mapping[Row, Contrast]
) -> list[Finding]:
    """Those of the `gains` that these sections show, by section and then in the tables' order."""
    places = place_names(comparisons.sections)
    found: dict[Row, Finding] = {}
    for ranking in rankings(sections, comparisons):
        found |= dict(_of_ranking(ranking, gains, places))
    shown = dict.fromkeys(places[section] for section in comparisons.sections)
    ordered = sorted(found.values(), key=lambda each: [*shown].index(each.place))
    for key in ("model", "place", "depth"):
        if len({getattr(each, key) for each in ordered}) == 1:
            blank: dict[str, Any] = {key: ""}
            ordered = [replace(each, **blank) for each in ordered]
    return ordered


def place_names(sections: Sequence[Section]) -> dict[Section, str]:
    """Each one's name, with whatever else tells it from others of that name."""
    kinds = {
        each: (f"{each.split} split", each.scale.metric.title, f"protocol {each.protocol}")
        for each in sections
    }
    names = {
        each: replace(each, details=_neutral(each) | {**each.details}).name for each in sections
    }
    alike = Counter((names[each], word) for each in sections for word in ("", *kinds[each]))
    return {
        each: ", ".join([name, *(w for w in kinds[each] if alike[name, w] < alike[name, ""])])
        for each, name in names.items()
    }


def pools_of(sections: Sequence[Section], comparisons: Comparisons) -> list[Contrast]:
    """A pool is over the whole experiment, so it does not answer for a part of it."""
    rows, by = {row for section in sections for row in section.rows}, comparisons.by
    start = "" if by in NAMED else f"{sections[0].style.of(by)}="
    return [
        replace(pool, name=start + pool.name)
        for pool in pools_in(sections, comparisons)
        if all(row in rows for row, _ in pool.pairs)
    ]


def marks_of(
    findings: Sequence[Finding], pools: Sequence[Contrast], against: str
) -> tuple[list[Mark], list[Mark]]:
    """The lines to plot first and, if that leaves findings out, all of them."""
    each, pooled = _gain_marks(findings, against), _pool_marks(pools, against)
    if len(each) > MOST_MARKS:
        has_room = len(pooled) + 2 * _AT_EACH_END <= MOST_MARKS
        return pooled * has_room + _extreme_marks(findings, against), each + pooled
    is_cited = any(pool.verdict in (HELPS, HURTS) for pool in pools)
    return each + pooled * (is_cited or len(each) + len(pooled) <= MOST_MARKS), []


def _gain_marks(findings: Sequence[Finding], against: str) -> list[Mark]:
    """A line is named by the first thing that varies. Data sets with several lines head them."""
    has_subjects = len({each.subject for each in findings}) > 1
    has_headings = len({each.place for each in findings}) < len(findings)
    marks = []
    for each in findings:
        place = "" if has_headings else each.place
        words = [*filter(None, [each.subject * has_subjects, place, each.model, each.depth])]
        name, *rest = words or [each.subject]
        tag = f"best mean{f' for {each.model}' * bool(each.model)}" * each.is_best
        labels = {"detail": ", ".join(rest), "heading": each.place * has_headings, "tag": tag}
        marks.append(gain_mark(each.contrast, against, name=name, **labels))
    return marks


def _pool_marks(pools: Sequence[Contrast], against: str) -> list[Mark]:
    heading = "On average, over all that ran"
    return [
        gain_mark(
            each, against, name=each.name, detail=f"mean of {len(each.pairs)}", heading=heading
        )
        for each in pools
    ]


def _extreme_marks(findings: Sequence[Finding], against: str) -> list[Mark]:
    """As many of the worst as of the best, so that what is left out flatters nothing."""

    def standing(each: Finding) -> tuple[int, float]:
        return {HELPS: -1, HURTS: 1}.get(each.contrast.verdict or "", 0), -each.size

    def mark(each: Finding, heading: str) -> Mark:
        detail = ", ".join(filter(None, [each.place, each.model, each.depth]))
        return gain_mark(each.contrast, against, name=each.subject, detail=detail, heading=heading)

    return both_ends(sorted(findings, key=standing), "comparisons", mark)


def both_ends(ranked: Sequence[_Item], noun: str, mark: Callable[[_Item, str], Mark]) -> list[Mark]:
    """A few from each end, under headings that say how many there are."""
    count = _AT_EACH_END
    ends = {"best": ranked[:count], "worst": ranked[-count:]}
    return [
        mark(each, f"The {count} {end} of {len(ranked)} {noun}")
        for end, items in ends.items()
        for each in items
    ]


def _neutral(section: Section) -> dict[str, str]:
    """Settings such as `label_share=1`, which a section's own name leaves out."""
    data = section.rows[0].data
    idle = (key for key in data if key not in section.rows[0].conditions)
    return {key: section.style.condition(key, data[key]) for key in idle}


def _of_ranking(
    ranking: Ranking, gains: Mapping[Row, Contrast], places: Mapping[Section, str]
) -> Iterator[tuple[Row, Finding]]:
    by, style = ranking.by, ranking.style
    name_of = style.value if by in NAMED else style.setting
    is_bare = by == "model" and ranking.shared == {"method": NO_METHOD}
    model = "" if is_bare else ranking.name()
    # Between just two rows, the gain's sign says which has the better mean.
    best = {section: ranking.best_means(section, of_at_least=3) for section in places}
    for contender in ranking.contenders:
        subject = style.labelled(name_of(by, contender.value), contender.rest)
        for side in contender.sides:
            for row in filter(gains.__contains__, side.rows):
                depths = dict.fromkeys(str(each.depth) for each in gains[row].pairs[0])
                depth = f"depth {' against '.join(depths)}" * (by != "depth")
                place, is_best = places[side.section], row in best[side.section]
                yield row, Finding(gains[row], subject, model, place, depth, is_best)
