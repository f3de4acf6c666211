"""Which task a column of labels is for: the user's, or the one that its values make plain."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from dropedge_lab.datasets.assembly.checks import NO_LABEL
from dropedge_lab.datasets.assembly.classes import as_classes, check_no_marks, without
from dropedge_lab.datasets.assembly.column import Column
from dropedge_lab.datasets.assembly.names import Names, name_list, quoted
from dropedge_lab.errors import InputError
from dropedge_lab.tasks import task_named

CLASSES, MULTILABEL, REGRESSION = "classes", "multilabel", "regression"
_READ_AS = {MULTILABEL: "several for each node (multilabel)", REGRESSION: "numbers (regression)"}
_LEADING_ZERO = re.compile(r"0\d")
_LIST = re.compile(r"\[.*\]|\{.*\}")


def settled(
    column: Column, task: str | None, unlabelled: Names, notes: list[str], *, is_saved: bool = False
) -> Column:
    """The column with its `task` chosen, and without the values that mark a node to predict.

    is_saved: the classes are a saved model's, so nothing about them is in doubt.
    """
    known = without(column, unlabelled)
    if len(known.values) == len(column.values) and name_list(unlabelled, ()):
        notes.append(f"No node's label is dataset.unlabelled={unlabelled}.")
    may_have_marks = not is_saved and (unlabelled is None or bool(name_list(unlabelled, ())))
    # Whole numbers tell no task while a mark such as 999 is among them.
    if may_have_marks and not (task or known.task) and all(map(str.isdigit, known.values)):
        check_no_marks(known)
    is_given, task = bool(task), task or known.task or _plain_task(known)
    if not is_given and task != CLASSES:
        notes.append(f"The labels were read as {_READ_AS[task]}; dataset.task overrules that.")
    if column.names and task != MULTILABEL:
        raise InputError(
            f"{column.origin(0)}: each node has several labels, so dataset.task={task} does not "
            "fit; leave it out."
        )
    column = replace(known, task=task_named(task).name)
    if task == CLASSES and column.is_array:
        column = column.keeping(column.numbers() >= 0)
    if task != REGRESSION and may_have_marks:
        check_no_marks(column)
    if task == MULTILABEL:
        return _as_lists(column)
    return column if is_saved or task != CLASSES else as_classes(column, notes, is_given=is_given)


def joined(rows: np.ndarray, names: Sequence[str]) -> list[str]:
    """Rows of booleans as lists of the labels' names, such as `0;3`."""
    return [";".join(compress(names, row)) for row in rows.tolist()]


def _plain_task(column: Column) -> str:
    values, counts = column.values, column.counts()
    if len(values) <= 2:
        return MULTILABEL if _are_lists(column) else CLASSES
    is_mark = np.array([bool(NO_LABEL.fullmatch(value)) for value in values])
    # A leading zero makes a code of a number, as in a postcode.
    is_code = np.array([bool(_LEADING_ZERO.match(value)) for value in values])
    numbers = column.numbers()
    is_number = np.isfinite(numbers) & ~is_mark & ~is_code
    share = counts[is_number].sum() / max(counts[~is_mark].sum(), 1)
    fractions = np.count_nonzero(numbers[is_number] % 1)
    # Many fractions are a target even if most cells do not parse, as the losses in (12.50) do not.
    if fractions and (share > 0.5 or (share > 0.2 and fractions > 2)):
        _check_commas_are_decimal(column)
        return REGRESSION
    if _are_lists(column) or _are_lists_of_values(column, np.flatnonzero(~is_number).tolist()):
        return MULTILABEL
    if share > 0.5 and not _are_class_codes(np.unique(numbers[is_number]), column.is_array):
        largest = int(np.where(is_number, numbers, -np.inf).argmax())
        raise _unclear(column, largest, CLASSES, REGRESSION)
    return CLASSES


def _check_commas_are_decimal(column: Column) -> None:
    """Beside the values 1 and 2, `1,2` may be both of them."""
    whole = {*column.values}
    lists = [code for code, value in enumerate(column.values) if "," in value]
    if lists and all(_parts(column.values[code]) <= whole for code in lists):
        raise _unclear(column, lists[0], REGRESSION, MULTILABEL)


def _are_lists_of_values(column: Column, codes: list[int]) -> bool:
    """Whether one of these values joins others by commas. Raises if that is only likely.

    `Paris, France` beside `Lyon, France` may be a class, and so may `dark red` beside its words.
    """
    whole, parts = {*column.values}, {code: _parts(column.values[code]) for code in codes}
    if any(len(each) > 1 and each <= whole for each in parts.values()):
        return True
    uses = Counter(part for each in parts.values() for part in each)
    for code, each in parts.items():
        words = re.split(r"\s*[\s+&/]\s*", column.values[code])
        shares_a_part = len(each) > 1 and any(uses[part] > 1 for part in each)
        if shares_a_part or (len(words) > 1 and whole.issuperset(words)):
            raise _unclear(column, code, CLASSES, MULTILABEL)
    return False


def _parts(value: str) -> set[str]:
    return {part.strip() for part in value.split(",")}


def _are_class_codes(numbers: np.ndarray, is_array: bool) -> bool:
    """Whether these sorted whole numbers are only two, or count from 0."""
    if is_array and np.count_nonzero(numbers < 0) == 1:  # It marks the nodes to predict.
        numbers = numbers[1:]
    return numbers.size <= 2 or np.array_equal(numbers, np.arange(numbers.size))


def _unclear(column: Column, code: int, *tasks: str) -> InputError:
    meanings = {
        CLASSES: "each value is a class",
        MULTILABEL: "it lists several labels (join them with ;)",
        REGRESSION: "it is a number to predict",
    }
    options = ", or ".join(f"dataset.task={task} if {meanings[task]}" for task in tasks)
    return InputError(
        f"{column.origin_of(code)}: {len(column.values):,} values such as "
        f"{quoted(column.values[code])} do not tell the task; set {options}. To predict something "
        "else, set dataset.label."
    )


def _are_lists(column: Column) -> bool:
    """Whether the values are in brackets, or joined by ; or |. Raises if no part is in two."""
    given = [value for value in column.values if not NO_LABEL.fullmatch(value)]
    if all(map(_LIST.fullmatch, given)) and any("," in value for value in given):
        return True
    parts = [[*map(str.strip, re.split("[;|]", value))] for value in column.values]
    uses = Counter(part for each in parts for part in {*each})
    lists = [code for code, each in enumerate(parts) if len(each) > 1]
    if lists and all(uses[part] == 1 for code in lists for part in parts[code]):
        raise _unclear(column, lists[0], CLASSES, MULTILABEL)
    return bool(lists)


def _as_lists(column: Column) -> Column:
    """Respell `['a', 'b']` as `a;b`, and rows such as `1,0,1` as `0;2`."""
    if column.names:
        return column
    values = [
        ";".join(part.strip(" '\"") for part in value[1:-1].split(","))
        if _LIST.fullmatch(value)
        else value
        for value in column.values
    ]
    rows = [re.split(r"\s*[;|,]\s*", value) for value in values]
    widths = {*map(len, rows)}
    if len(widths) == 1 and widths != {1} and all({*row} <= {"0", "1"} for row in rows):
        names = [*map(str, range(*widths))]
        return replace(column, values=joined(np.array(rows) == "1", names), names=names)
    return replace(column, values=values)
