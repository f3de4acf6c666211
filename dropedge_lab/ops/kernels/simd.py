"""Tiles: runs of float32 held in vector registers.

Numba's vectoriser stores a row of sums to memory after every term. A tile is one LLVM vector,
which stays in registers across a loop and which LLVM maps onto whatever the processor has.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, models, register_model

# The narrowest tile. It alone may hang over the end of a row.
LANES = 16
_TRIPLE, _, _FEATURES = cpu_target.target_context.codegen().magic_tuple()
HAS_AVX512 = "+avx512f" in _FEATURES

_FLOAT, _BIT, _INT = ir.FloatType(), ir.IntType(1), ir.IntType(32)


class Tile(types.Type):
    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        super().__init__(name=f"Tile{lanes}")


@register_model(Tile)
class _TileModel(models.PrimitiveModel):
    def __init__(self, manager: Any, tile: Tile) -> None:
        super().__init__(manager, tile, ir.VectorType(_FLOAT, tile.lanes))


def _emits(result: Any, arguments: tuple[Any, ...], emit: Callable[..., Any]) -> Any:
    """An intrinsic's answer: its signature, and `emit(builder, *values)` with arrays unpacked."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        unpacked = [
            context.make_array(kind)(context, builder, value)
            if isinstance(kind, types.Array)
            else value
            for kind, value in zip(signature.args, values, strict=True)
        ]
        emitted = emit(builder, *unpacked)
        return context.get_dummy_value() if result is types.void else emitted

    return result(*arguments), generate


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def _splat(builder: Any, value: Any, lanes: int) -> Any:
    blank = ir.Constant(ir.VectorType(value.type, lanes), None)
    first = builder.insert_element(blank, value, _INT(0))
    return builder.shuffle_vector(first, blank, ir.Constant(ir.VectorType(_INT, lanes), None))


def _lane_numbers() -> Any:
    return ir.Constant(ir.VectorType(_INT, LANES), list(range(LANES)))


def _locate(builder: Any, matrix: Any, row: Any, column: Any, vector: Any) -> tuple[Any, Any]:
    """The address of matrix[row, column], and the number of columns from there to the row's end."""
    width = builder.extract_value(matrix.shape, 1)
    address = builder.gep(matrix.data, [builder.add(builder.mul(row, width), column)])
    return builder.bitcast(address, vector.as_pointer()), builder.sub(width, column)


def _inside(builder: Any, left: Any) -> Any:
    return builder.icmp_signed(
        "<", _lane_numbers(), _splat(builder, builder.trunc(left, _INT), LANES)
    )


def _is_float_matrix(kind: Any) -> bool:
    return (kind.dtype, kind.ndim, kind.layout) == (types.float32, 2, "C")


@intrinsic(prefer_literal=True)
def zeros(_: Any, lanes: Any) -> Any:
    vector = ir.VectorType(_FLOAT, lanes.literal_value)
    return _emits(Tile(lanes.literal_value), (lanes,), lambda *_: ir.Constant(vector, None))


@intrinsic
def load(_: Any, like: Any, matrix: Any, row: Any, column: Any) -> Any:
    """A tile as wide as `like`, from matrix[row, column:]; zero past the row's end."""

    def emit(builder: Any, tile: Any, array: Any, i: Any, j: Any) -> Any:
        address, left = _locate(builder, array, i, j, tile.type)
        if like.lanes > LANES:
            return builder.load(address, align=4)
        slot = cgutils.alloca_once(builder, tile.type)
        with builder.if_else(builder.icmp_signed(">=", left, left.type(LANES))) as (whole, part):
            with whole:
                builder.store(builder.load(address, align=4), slot)
            with part:
                given = address, _INT(4), _inside(builder, left), ir.Constant(tile.type, None)
                builder.store(_call(builder, "llvm.masked.load.v16f32.p0", tile.type, *given), slot)
        return builder.load(slot)

    arguments = like, matrix, types.int64, types.int64
    return _emits(like, arguments, emit) if _is_float_matrix(matrix) else None


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, tile: Any) -> Any:
    """Write a tile to matrix[row, column:], stopping at the row's end."""

    def emit(builder: Any, array: Any, i: Any, j: Any, value: Any) -> None:
        address, left = _locate(builder, array, i, j, value.type)
        if tile.lanes > LANES:
            builder.store(value, address, align=4)
            return
        with builder.if_else(builder.icmp_signed(">=", left, left.type(LANES))) as (whole, part):
            with whole:
                builder.store(value, address, align=4)
            with part:
                given = value, address, _INT(4), _inside(builder, left)
                _call(builder, "llvm.masked.store.v16f32.p0", ir.VoidType(), *given)

    arguments = matrix, types.int64, types.int64, tile
    return _emits(types.void, arguments, emit) if _is_float_matrix(matrix) else None


@intrinsic
def fma(_: Any, factor: Any, tile: Any, total: Any) -> Any:
    """factor · tile + total, where `factor` is a number or a tile."""

    def emit(builder: Any, first: Any, second: Any, third: Any) -> Any:
        if not isinstance(factor, Tile):
            first = _splat(builder, first, tile.lanes)
        return _call(builder, f"llvm.fmuladd.v{tile.lanes}f32", second.type, first, second, third)

    return _emits(tile, (factor if isinstance(factor, Tile) else types.float32, tile, tile), emit)


def _lane_test(operator: str) -> Any:
    @intrinsic
    def test(_: Any, tile: Any) -> Any:
        def emit(builder: Any, value: Any) -> Any:
            # Unordered, so that NaN passes and a diverged run stays visibly diverged.
            passed = builder.fcmp_unordered(operator, value, ir.Constant(value.type, None))
            return builder.bitcast(passed, ir.IntType(LANES))

        return _emits(types.uint16, (tile,), emit)

    return test


# One bit for each lane of a narrow tile.
positive_lanes = _lane_test(">")
nonzero_lanes = _lane_test("!=")


@intrinsic
def only_lanes(_: Any, bits: Any, tile: Any) -> Any:
    """A narrow tile with zero wherever its bit is clear."""

    def emit(builder: Any, mask: Any, value: Any) -> Any:
        chosen = builder.bitcast(mask, ir.VectorType(_BIT, LANES))
        return builder.select(chosen, value, ir.Constant(value.type, None))

    return _emits(tile, (types.uint16, tile), emit)


@intrinsic
def random_lanes(_: Any, key: Any, counter: Any, threshold: Any) -> Any:
    """Sixteen bits, each clear with probability threshold / 2³².

    Each is a hash (MurmurHash3's finaliser) of the 64-bit key and its own counter, so the draws
    do not depend on the order of the work or on the number of threads.
    """

    def emit(builder: Any, seed: Any, first: Any, limit: Any) -> Any:
        def each(value: Any) -> Any:
            return _splat(builder, value, LANES)

        def fold(state: Any, shift: int) -> Any:
            return builder.xor(state, builder.lshr(state, each(_INT(shift))))

        low = builder.trunc(seed, _INT)
        high = builder.trunc(builder.lshr(seed, seed.type(32)), _INT)
        state = builder.add(each(builder.add(first, low)), _lane_numbers())
        state = builder.mul(fold(state, 16), each(_INT(0x85EBCA6B)))
        state = builder.xor(state, each(high))
        state = builder.mul(fold(state, 13), each(_INT(0xC2B2AE35)))
        passed = builder.icmp_unsigned(">=", fold(state, 16), each(limit))
        return builder.bitcast(passed, ir.IntType(LANES))

    return _emits(types.uint16, (types.uint64, types.uint32, types.uint32), emit)


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The position of the lowest set bit."""
    return _emits(types.int64, (types.int64,), lambda builder, value: builder.cttz(value, _BIT(1)))


@intrinsic
def count_bits(_: Any, bits: Any) -> Any:
    return _emits(types.int64, (types.int64,), lambda builder, value: builder.ctpop(value))


@intrinsic
def set_flush_to_zero(_: Any, on: Any) -> Any:
    """Make this thread treat denormal numbers as zero, or not. Only x86 is slowed by them."""

    def emit(builder: Any, wanted: Any) -> None:
        if not _TRIPLE.startswith("x86_64"):
            return
        flags, slot = 0x8040, cgutils.alloca_once(builder, _INT)
        _call(builder, "llvm.x86.sse.stmxcsr", ir.VoidType(), slot)
        others = builder.and_(builder.load(slot), _INT(~flags))
        builder.store(builder.or_(others, builder.select(wanted, _INT(flags), _INT(0))), slot)
        _call(builder, "llvm.x86.sse.ldmxcsr", ir.VoidType(), slot)

    return _emits(types.void, (types.boolean,), emit)
