"""Which columns of a node table hold the user's split."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from dropedge_lab.datasets.assembly.checks import is_blank
from dropedge_lab.datasets.assembly.names import plain, quoted, quoted_list
from dropedge_lab.datasets.tabular.column_values import type_setting
from dropedge_lab.datasets.tabular.sheet import Cells, Sheet
from dropedge_lab.graph import SPLIT_PARTS

TRAIN, VAL, TEST = range(3)
_PARTS = {
    **dict.fromkeys(("train", "training", "trn"), TRAIN),
    **dict.fromkeys(("val", "valid", "validation", "validate", "dev", "eval"), VAL),
    **dict.fromkeys(("test", "testing", "tst", "holdout", "heldout"), TEST),
}
_NO_SET = ("", "unused", "predict")
_SETS = _PARTS | {"tr": TRAIN, "va": VAL, "te": TEST} | dict.fromkeys(_NO_SET, -1)
_MARKS = {
    **dict.fromkeys(("1", "1.0", "1,0", "true", "t", "yes", "y", "x"), 1),
    **dict.fromkeys(("", "0", "0.0", "0,0", "false", "f", "no", "n"), 0),
}
_MASK = re.compile(
    rf"(is|in|isin|mask|split|set|)({'|'.join(_PARTS)})(masks?|set|split|flag|nodes?|)(\d*)"
)
_FOLD = re.compile(
    r"(sub)?set|train(val)?test"
    r"|((k|cv)?fold|partition|(data|cv|train(val)?test)?split)(idx?|index|label|\d*)"
)
_FOLD_NUMBER = re.compile(r"(-1|\d|10)(\.0)?|nan")
_MOST_FOLDS = 12
# The code of a cell that is in neither _SETS nor _MARKS.
_OTHER = -2


def mask_part(name: str) -> int | None:
    """The set that a name such as `valid_mask` or `is_test` stands for."""
    match = _MASK.fullmatch(plain(name))
    return _PARTS[match[2]] if match else None


@dataclass(frozen=True)
class GivenSplit:
    """The split that a node table holds.

    masks:    3×N, or None if no split is used.
    places:   the columns that `masks` came from.
    left_out: the other columns that hold a split, and so are no features.
    """

    masks: np.ndarray | None = None
    places: Collection[int] = ()
    left_out: Collection[int] = ()


@dataclass(frozen=True)
class _Candidate:
    """One column of the sets' names, or a column of 0 and 1 for each of `parts`."""

    places: list[int]
    parts: list[int] = field(default_factory=list)
    is_usual: bool = False


def find_split(
    sheet: Sheet, given: str | None, free: Collection[int], notes: list[str], *, wanted: bool
) -> GivenSplit:
    """Find the columns that hold a split, and read the one to use.

    given:  dataset.split_column, which for masks may name any one of them.
    free:   the columns with no other role.
    wanted: False if another split will be used, so that the columns are only left out.
    """
    header = sheet.header
    groups = [*_mask_groups(sheet, free)]
    parts = [part for each in groups for part in each.parts]
    if len(groups) > 1 and len({*parts}) == len(parts):  # Such as `is_train` and `test_mask`.
        groups = [_Candidate([place for each in groups for place in each.places], parts)]
    found = [*_set_columns(sheet, free), *groups]
    held = {place for each in found for place in each.places}
    if given:
        place = header.find("dataset.split_column", given)
        found = [next((each for each in found if place in each.places), _Candidate([place]))]
    found = [each for each in found if each.is_usual][:1] or found
    folds = {at for at in free if at not in held and _is_fold(header.cells[at], sheet.columns[at])}
    held |= folds | {place for each in found for place in each.places}
    if wanted and folds and not found:
        title = header.cells[min(folds)]
        raise header.error(
            f"column {quoted(title)} looks like a split, but does not name its sets. Write train, "
            f"val and test in it; or set dataset.split=random to leave it out, or "
            f"{type_setting(title, 'category')} if it is a feature."
        )
    if not (wanted and found):
        return GivenSplit(left_out=held)
    masks = [_read(sheet, each) for each in found]
    if any((other != masks[0]).any() for other in masks):
        titles = quoted_list([header.title(each.places[0]) for each in found])
        raise header.error(
            f"there are several splits; set dataset.split_column to one of {titles}, or "
            "dataset.split=random."
        )
    if found[0].parts in ([TRAIN], [TEST]):
        rest = TRAIN + TEST - found[0].parts[0]
        masks[0][rest] = ~masks[0].any(0)
        notes.append(
            f"{sheet.name}: the nodes outside {quoted(header.title(found[0].places[0]))} are the "
            f"{SPLIT_PARTS[rest]} set."
        )
    return GivenSplit(masks[0], found[0].places, held - {*found[0].places})


def _set_columns(sheet: Sheet, free: Collection[int]) -> Iterator[_Candidate]:
    """The column called `split`, and any whose cells mostly name the training set and another."""
    usual = sheet.header.matching("split")[:1]
    for place in free:
        cells = sheet.columns[place]
        if place in usual:
            yield _Candidate([place], is_usual=True)
        elif len(first := {*cells[:100].text()}) <= len(_SETS) and not first <= _MARKS.keys() - {
            ""
        }:
            codes, texts = cells.distinct()
            counts = np.bincount(codes[codes >= 0], minlength=len(texts))
            sets = np.array([_SETS.get(_word(text), _OTHER) for text in texts], int)
            # A longer name, such as `test lead`, counts only if no cell is something else.
            is_plain = np.array([len(t) == 2 or mask_part(t) is not None for t in texts], bool)
            is_most = counts[sets == _OTHER].sum() < counts[(sets >= 0) & is_plain].sum()
            if TRAIN in sets and sets.max() > TRAIN and (is_most or sets.min() > _OTHER):
                yield _Candidate([place])


def _mask_groups(sheet: Sheet, free: Collection[int]) -> Iterator[_Candidate]:
    """Columns that are named alike, as `is_train` and `is_test` are, and hold 0 and 1."""
    groups: dict[tuple[str, ...], dict[int, int]] = defaultdict(dict)
    for place in free:
        word, *rest = _set_word(sheet.header.cells[place])
        if word and (word in SPLIT_PARTS or _PARTS[word] not in groups[tuple(rest)]):
            groups[tuple(rest)][_PARTS[word]] = place
    for style, group in sorted(groups.items(), reverse=True):
        parts, places = sorted(group), [group[part] for part in sorted(group)]
        names = [plain(sheet.header.cells[place]) for place in places]
        if any(names == [part + end for part in SPLIT_PARTS] for end in ("mask", "")):
            yield _Candidate(places, parts, is_usual=True)
            continue
        marks = np.array([_codes(sheet.columns[place], _MARKS) for place in places])
        # On their own, `train`, `test` and `is_valid` are ordinary words.
        is_clear = "mask" in "".join(style) or (any(style[:2]) and parts != [VAL])
        is_clear = is_clear and bool(_MASK.fullmatch(names[0]))
        is_partition = TRAIN in parts[:-1] and marks.sum(0).max() <= 1
        if marks.min() >= 0 and (is_clear or is_partition):
            yield _Candidate(places, parts)


def _is_fold(name: str, cells: Cells) -> bool:
    values = cells.distinct()[1] if _FOLD.fullmatch(plain(name)) else []
    return 1 < len(values) <= _MOST_FOLDS and all(map(_FOLD_NUMBER.fullmatch, values))


def _read(sheet: Sheet, found: _Candidate) -> np.ndarray:
    def column(place: int, known: Mapping[str, int], fix: str) -> np.ndarray:
        codes = _codes(sheet.columns[place], known)
        for row in np.flatnonzero(codes == _OTHER)[:1]:
            raise sheet.error(
                row,
                f"the split column {quoted(sheet.header.title(place))} has "
                f"{quoted(sheet.columns[place].text()[row])}; {fix}, or set dataset.split=random.",
            )
        return codes

    if not found.parts:
        fix = "write one of train, val and test, or nothing (a node is in one set at most)"
        return column(found.places[0], _SETS, fix) == np.arange(3)[:, None]
    masks = np.zeros((3, len(sheet)), bool)
    masks[found.parts] = [column(place, _MARKS, "write 1 or 0") for place in found.places]
    for row in np.flatnonzero(masks.sum(0) > 1)[:1]:
        sets = " and ".join(np.array(SPLIT_PARTS)[masks[:, row]])
        raise sheet.error(row, f"the node is in the {sets} sets; keep it in one at most.")
    return masks


def _codes(cells: Cells, known: Mapping[str, int]) -> np.ndarray:
    """What each cell means by `known`, or _OTHER."""
    codes, texts = cells.distinct()
    meanings = [known.get(_word(text), _OTHER) for text in texts]
    return np.array([*meanings, known[""]])[codes]


def _word(text: str) -> str:
    """`train` for `Train set` and `1_train`, but not for `train1`, which is one of several."""
    word = "" if text[-1:].isdigit() else _set_word(text)[0]
    return "" if is_blank(text) else word or text.lower()


def _set_word(text: str) -> tuple[str, ...]:
    """The word for a set in a name such as `n.train_mask`, or ""; and then the rest of the name."""
    if match := _MASK.fullmatch(plain(text)):
        return match.group(2, 1, 3, 4)
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", text)]
    sets = [word for word in words if word in _PARTS]
    if len(sets) != 1 or {"no", "non", "not"} & {*words}:
        return ("",)
    return sets[0], *(word for word in words if word not in sets)
