"""Turn what a user gives into arrays, or say what is wrong with it."""

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from dropedge_lab.errors import InputError


def as_array(where: str, given: ArrayLike, dtype: DTypeLike | None = None) -> np.ndarray:
    """`np.asarray`, but ragged lists raise an InputError."""
    try:
        return np.asarray(given, dtype)
    except ValueError as error:
        raise InputError(
            f"{where}: the rows differ in length; give each as many values."
        ) from error


def whole_numbers(name: str, values: ArrayLike) -> np.ndarray:
    """`values` as a 1-D int64 array. Unlike a plain cast, it refuses 1.5 and NaN."""
    given = as_array(name, values)
    if given.ndim != 1:
        raise InputError(f"{name} must be one-dimensional; got shape {given.shape}.")
    if given.dtype.kind in "biu":
        return given.astype(np.int64, copy=False)
    if given.dtype.kind == "f":
        with np.errstate(invalid="ignore"):
            cast = given.astype(np.int64)
        given = given[cast != given]
        if not given.size:
            return cast
    example = f", such as {given[:1].tolist()[0]!r}" if given.size else ""
    raise InputError(f"{name} must be whole numbers; got {given.dtype.name} values{example}.")
