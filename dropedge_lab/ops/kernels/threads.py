"""Running a kernel on several threads.

Numba compiles the body of a `prange`, and all that it calls, four times over. So only one function
has such a loop, and it calls a kernel again by its address, once for each part of the work.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

from llvmlite import ir
from numba import njit, prange, types
from numba.core import cgutils
from numba.extending import intrinsic

from dropedge_lab.ops.compiling import compiled

_EVERY_PART = -1
# Numba puts the addresses of the result and of an exception before a function's own arguments.
_PLACE_OF_PART = 2
_ADDRESS = ir.IntType(64)
# Given the address of a kernel's arguments and a part, it returns the kernel's status: 0 is good.
_ENTRY = ir.FunctionType(ir.IntType(32), [_ADDRESS, ir.IntType(64)])


def kernel(function: Any) -> Callable[..., None]:
    """Turn `function(part, parts, …)` into `f(parts, …)`, which does every part. It must begin:

    if done_on_threads(part, parts, this_call()):
        return
    """
    run = compiled(function)
    return wraps(function)(lambda parts, *rest: run(_EVERY_PART if parts > 1 else 0, parts, *rest))


@intrinsic
def this_call(_: Any) -> Any:
    """The addresses of an entry to the kernel that is running, and of its arguments."""

    def generate(context: Any, builder: Any, signature: Any, _: Any) -> Any:
        running = builder.function
        given = cgutils.make_anonymous_struct(builder, running.args)
        saved = cgutils.alloca_once_value(builder, given)
        entry = ir.Function(builder.module, _ENTRY, f"{running.name}.part")
        entry.linkage = "internal"
        inside, (address, part) = ir.IRBuilder(entry.append_basic_block()), entry.args
        loaded = inside.load(inside.inttoptr(address, saved.type))
        arguments = cgutils.unpack_tuple(inside, loaded, len(running.args))
        arguments[_PLACE_OF_PART] = part
        inside.ret(inside.call(running, arguments, attrs=["noinline"]))
        addresses = [builder.ptrtoint(each, _ADDRESS) for each in (entry, saved)]
        return context.make_tuple(builder, signature.return_type, addresses)

    return types.UniTuple(types.int64, 2)(), generate


@intrinsic
def _enter(_: Any, entry: Any, arguments: Any, part: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.call(builder.inttoptr(values[0], _ENTRY.as_pointer()), values[1:])

    return types.int32(types.int64, types.int64, types.int64), generate


@njit(parallel=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)
def done_on_threads(part: int, parts: int, call: Any) -> bool:
    """If the call is for every part, make it again for each, on a thread of its own."""
    if part != _EVERY_PART:
        return False
    (entry, arguments), failures = call, 0
    for part in prange(parts):
        failures += _enter(entry, arguments, part) > 0
    if failures:
        raise MemoryError("A kernel could not allocate its scratch space.")
    return True
