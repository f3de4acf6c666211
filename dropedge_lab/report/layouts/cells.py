"""Formats the numbers in a table. Each score and gain has a `Scale`, which gives its digits."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from dropedge_lab.records import DROPEDGE, NO_METHOD
from dropedge_lab.report.aggregate.rows import SKIPPED, Row
from dropedge_lab.report.aggregate.scale import Scale
from dropedge_lab.report.compare.comparisons import Contrast
from dropedge_lab.report.compare.sections import Line, Section
from dropedge_lab.report.published import Figure

NO_SUCH_DEPTH, COLLAPSED = "–", "†"


def usual_n(rows: Iterable[Row]) -> int:
    """The commonest number of seeds, which the caption states so that cells need not."""
    counts = Counter(row.n for row in rows if row.n)
    return max(counts, key=lambda n: (counts[n], n), default=0)


def variant_name(line: Line, row: Row, *, with_rate: bool = False) -> str:
    """The row's arm, with the settings that tell it from others of the same method."""
    name, own = row.method_name, {} if row.is_original else dict(line.own)
    if with_rate and row.drop_rate:
        name += f" {row.drop_rate:g}"
        own.pop("drop_rate", None)
    return row.style.labelled(name, own)


def treatment(*sections: Section, several: str = "each method") -> str:
    """What to call the arms that are compared with the original: by name, if there is only one."""
    methods = {line.method for section in sections for line in section.lines if line.treated}
    return several if len(methods) > 1 else sections[0].style.method(next(iter(methods), DROPEDGE))


def original(section: Section) -> str:
    """What to call the model alone."""
    return section.style.method(NO_METHOD)


def absence(row: Row) -> str:
    """The text that stands in for a missing score: a dash, `not run` or `failed`."""
    return NO_SUCH_DEPTH if row.status == SKIPPED else row.status


def score(row: Row | None, n: int, *, with_depth: bool = False) -> str:
    """Format a test score as in `86.4 ± 0.3 (4)`, adding the number of seeds if it is not `n`."""
    if row is None:
        return ""
    if row.test_mean is None:
        return absence(row)
    text = spread(row.test_mean, row.test_std, row.scale.text) + (
        COLLAPSED if row.collapsed else ""
    )
    return text + f" ({row.depth})" * with_depth + count(row.n, n) + mishaps([row])


def mishaps(rows: Sequence[Row]) -> str:
    """As in `, 7 failed`, if any of these rows' runs failed, diverged or ran out of time."""
    cut = sum(run.cut_short for row in rows for run in row.runs)
    failed, diverged = sum(len(row.failures) for row in rows), sum(row.diverged for row in rows)
    counts = {"failed": failed, "diverged": diverged, "cut short": cut}
    return "".join(f", {count} {word}" for word, count in counts.items() if count)


def spread(mean: float, deviation: float | None, text: Callable[[float], str]) -> str:
    return text(mean) if deviation is None else f"{text(mean)} ± {text(deviation)}"


def count(n: int, usual: int) -> str:
    return "" if n == usual else f" n={n}"


def signed(value: float | None, scale: Scale) -> str:
    return "" if value is None else scale.text(value, "+z")


def gain(each: Contrast | None, n: int) -> str:
    if each is None or each.result.gain is None:
        return ""
    return signed(each.result.gain, each.result.scale) + count(each.result.n, n)


def interval(each: Contrast | None) -> str:
    if each is None or each.result.interval is None:
        return ""
    # An end that rounds to zero keeps its sign, which shows whether the interval includes zero.
    low, high = (each.result.scale.text(end, "+") for end in each.result.interval)
    return f"[{low}, {high}]"


def gain_with_interval(each: Contrast | None, n: int) -> str:
    if each is None or each.result.gain is None:
        return ""
    return f"{signed(each.result.gain, each.result.scale)} {interval(each)}".rstrip() + count(
        each.result.n, n
    )


def verdict(each: Contrast | None) -> str:
    return (each and each.verdict) or ""


def figure(published: Figure | None, *, with_depth: bool = False) -> str:
    if published is None:
        return ""
    text = f"{published.text} ± {published.std}" if published.std else published.text
    return f"{text} ({published.depth})" if with_depth and published.depth else text
