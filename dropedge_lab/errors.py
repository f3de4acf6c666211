"""The package's exceptions, and the checks that raise them."""

import math
import re
import traceback
from collections.abc import Collection
from difflib import get_close_matches
from numbers import Integral, Real
from pathlib import Path

# What PyTorch says of a faulty GPU or driver. A trial's own mistakes on a GPU read otherwise.
_GPU_FAULT = re.compile(
    "NVIDIA driver|CUDA driver|CUDA unknown error|Unexpected error from cudaGetDeviceCount"
    "|No (CUDA|HIP) GPUs|not compiled with CUDA|CUBLAS_STATUS_NOT_INITIALIZED"
    "|(CUDA|HIP) error: .*(no kernel image|invalid device (function|ordinal)|busy or unavailable"
    "|initialization error|not yet initialized|driver|uncorrectable|unknown error|unsupported)"
)


class DropEdgeLabError(Exception):
    """The base class of every error that the package raises on purpose.

    The message names the cause and the fix.

    >>> import dropedge_lab as lab
    >>> try:
    ...     lab.JKNet(depth=2)
    ... except lab.DropEdgeLabError as error:
    ...     print(error)
    JKNet needs a depth of at least 3; got 2.
    """


class InputError(DropEdgeLabError, ValueError):
    """A setting, file or argument is wrong. It is also a ValueError.

    >>> import dropedge_lab as lab
    >>> try:
    ...     lab.DropEdge(drop_rate=80)
    ... except lab.InputError as error:
    ...     print(error)
    drop_rate must be a number, at least 0 and at most 1; got 80.
    """


class DepthError(InputError):
    """The model cannot have this depth. A sweep skips that combination, and runs the others."""


class NotApplicableError(InputError):
    """The method makes no sense on this model. A sweep skips that pair, and runs the others.

    >>> import dropedge_lab as lab
    >>> try:
    ...     lab.fit(lab.make_sbm(nodes=200, edges=500), lab.GCNb(depth=1), method=lab.PairNorm())
    ... except lab.NotApplicableError as error:
    ...     print(error)
    PairNorm acts between layers, but GCNb has no hidden layer ...
    """


class TooLargeError(InputError, MemoryError):
    """The run cannot fit in the memory that is free."""


class DivergedError(DropEdgeLabError):
    """Training gave no epoch with a finite loss, so `fit` has no model to return.

    A run that diverges later returns its best epoch, with `Result.diverged` set.

    >>> import dropedge_lab as lab
    >>> graph = lab.make_sbm(nodes=200, edges=500)
    >>> try:
    ...     lab.fit(graph, lab.GCNb(depth=4), settings=lab.TrainSettings(lr=1e30, epochs=5))
    ... except lab.DivergedError as error:
    ...     print(error)
    No epoch had a finite loss. Lower the depth or train.lr, ...
    """


def exit_message(error: SystemExit) -> str:
    """What to say when a user's model, sampler or data set calls `sys.exit`."""
    call = traceback.extract_tb(error.__traceback__)[-1]
    return (
        f"Line {call.lineno} of {Path(call.filename).name} called sys.exit({error.code!r}). "
        "Remove that call, or raise an exception instead."
    )


def is_gpu_fault(reason: str) -> bool:
    """Whether a failure with this reason came from the GPU or its driver, not from the trial."""
    return bool(_GPU_FAULT.search(reason))


def check_number(
    name: str, value: object, low: float = 0, high: float = math.inf, *, below: bool = False
) -> float:
    """Return `value` if it is finite and within [low, high], or [low, high) with `below`."""
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        if math.isfinite(number) and low <= number <= high and not (below and number == high):
            return number
    limit = "" if high == math.inf else f" and {'below' if below else 'at most'} {high:g}"
    raise InputError(f"{name} must be a number, at least {low:g}{limit}; got {value!r}.")


def check_count(name: str, value: object, low: int = 1, high: float = math.inf) -> int:
    """Return `value` if it is a whole number within [low, high]."""
    if isinstance(value, Integral) and not isinstance(value, bool) and low <= int(value) <= high:
        return int(value)
    limit = "" if high == math.inf else f" and at most {high:,}"
    raise InputError(f"{name} must be a whole number, at least {low}{limit}; got {value!r}.")


def check_flag(name: str, value: object) -> bool:
    """Return `value` if it is a boolean: the text "no" would otherwise count as true."""
    if isinstance(value, bool):
        return value
    raise InputError(f"{name} must be true or false; got {value!r}.")


def check_choice(name: str, value: object, choices: Collection[str]) -> str:
    """Return `value` if it is one of `choices`; otherwise suggest the nearest."""
    if isinstance(value, str) and value in choices:
        return value
    nearest = get_close_matches(str(value).lower(), choices, n=1)
    hint = f" Did you mean {nearest[0]}?" if nearest else ""
    raise InputError(f"{name} must be one of {', '.join(choices)}; got {value!r}.{hint}")
