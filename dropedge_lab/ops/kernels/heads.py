"""Tiles with a lane for each head of attention, so that one instruction serves all the heads."""

import math
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from dropedge_lab.ops.kernels.simd import (
    _FLOAT,
    _INT,
    HALF_TILE,
    Tile,
    _call,
    _emits,
    _hashed,
    _locate,
    _splat,
)

_HEADS, _FLOATS, _INTS = Tile(HALF_TILE), *(ir.VectorType(k, HALF_TILE) for k in (_FLOAT, _INT))


def _each(value: float) -> Any:
    return ir.Constant(_INTS if isinstance(value, int) else _FLOATS, [value] * HALF_TILE)


def _lanes(builder: Any, vector: Any, numbers: list[int]) -> Any:
    chosen = ir.Constant(ir.VectorType(_INT, len(numbers)), numbers)
    return builder.shuffle_vector(vector, vector, chosen)


def _larger(builder: Any, first: Any, second: Any) -> Any:
    """The second, if either is NaN."""
    return builder.select(builder.fcmp_ordered(">", first, second), first, second)


def _lane_by_lane(emit: Any) -> Any:
    return intrinsic(lambda _, first, second: _emits(first, (first, second), emit))


plus = _lane_by_lane(ir.IRBuilder.fadd)
minus = _lane_by_lane(ir.IRBuilder.fsub)
times = _lane_by_lane(ir.IRBuilder.fmul)
over = _lane_by_lane(ir.IRBuilder.fdiv)
larger = _lane_by_lane(_larger)


@intrinsic
def read(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """The tile at matrix[row, column:], which must lie within the row."""

    def emit(builder: Any, array: Any, i: Any, j: Any) -> Any:
        return builder.load(_locate(builder, array, i, j, _FLOATS)[0], align=4)

    return _emits(_HEADS, (matrix, types.int64, types.int64), emit)


@intrinsic
def write(_: Any, matrix: Any, row: Any, column: Any, tile: Any) -> Any:
    def emit(builder: Any, array: Any, i: Any, j: Any, value: Any) -> None:
        builder.store(value, _locate(builder, array, i, j, _FLOATS)[0], align=4)

    return _emits(types.void, (matrix, types.int64, types.int64, tile), emit)


@intrinsic
def repeated(_: Any, like: Any, tile: Any) -> Any:
    """Copies of the tile side by side, as wide as `like`."""
    numbers = [lane % HALF_TILE for lane in range(like.lanes)]
    return _emits(like, (like, tile), lambda builder, _, value: _lanes(builder, value, numbers))


@intrinsic
def folded(_: Any, tile: Any) -> Any:
    """The sum of the narrow tiles that lie side by side in a wide one."""

    def emit(builder: Any, value: Any) -> Any:
        while (count := value.type.count) > HALF_TILE:
            halves = range(count // 2), range(count // 2, count)
            value = builder.fadd(*(_lanes(builder, value, list(half)) for half in halves))
        return value

    return _emits(_HEADS, (tile,), emit)


@intrinsic
def where_positive(_: Any, test: Any, chosen: Any, other: Any) -> Any:
    def emit(builder: Any, value: Any, *options: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", value, _each(0.0)), *options)

    return _emits(_HEADS, (test, chosen, other), emit)


@intrinsic
def exp(_: Any, tile: Any) -> Any:
    """eˣ for x ≤ 0, as 2ⁿ·eʳ with |r| ≤ ½·log 2, where six terms of the series reach float32."""

    def emit(builder: Any, x: Any) -> Any:
        def fma(*terms: Any) -> Any:
            return _call(builder, f"llvm.fmuladd.v{HALF_TILE}f32", _FLOATS, *terms)

        # Below this, 2ⁿ would be denormal.
        x = _larger(builder, _each(-87.0), x)
        # Adding 1.5·2²³ rounds to a whole number, and leaves that in the lowest bits.
        offset = _each(1.5 * 2**23 + 127)
        rounded = fma(x, _each(1 / math.log(2)), offset)
        rest = fma(builder.fsub(rounded, offset), _each(-math.log(2)), x)
        series = _each(1 / math.factorial(6))
        for power in reversed(range(6)):
            series = fma(series, rest, _each(1 / math.factorial(power)))
        exponent = builder.shl(builder.bitcast(rounded, _INTS), _each(23))
        return builder.fmul(series, builder.bitcast(exponent, _FLOATS))

    return _emits(_HEADS, (tile,), emit)


@intrinsic
def dropped(_: Any, tile: Any, settings: Any, start: Any, columns: Any) -> Any:
    """The tile after the draw that `simd.gate` makes at the places start + columns[0, :]."""

    def emit(builder: Any, value: Any, chosen: Any, first: Any, array: Any) -> Any:
        _, threshold, _, key = cgutils.unpack_tuple(builder, chosen)
        column = builder.load(builder.bitcast(array.data, _INTS.as_pointer()), align=4)
        words = _hashed(builder, key, first, builder.lshr(column, _each(1)))
        half = builder.shl(builder.and_(column, _each(1)), _each(4))
        draws = builder.and_(builder.lshr(words, half), _each(0xFFFF))
        least = _splat(builder, builder.zext(threshold, _INT), HALF_TILE)
        return builder.select(builder.icmp_signed("<", draws, least), _each(0.0), value)

    return _emits(_HEADS, (tile, settings, types.int64, columns), emit)
