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

# The narrowest tiles, which alone may hang over the end of a row. Masks need a whole one.
LANES, HALF_TILE = 16, 8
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


def _lane_numbers(lanes: int) -> Any:
    return ir.Constant(ir.VectorType(_INT, lanes), list(range(lanes)))


def _locate(builder: Any, matrix: Any, row: Any, column: Any, vector: Any) -> tuple[Any, Any]:
    """The address of matrix[row, column], and the number of columns from there to the row's end."""
    width = builder.extract_value(matrix.shape, 1)
    address = builder.gep(matrix.data, [builder.add(builder.mul(row, width), column)])
    return builder.bitcast(address, vector.as_pointer()), builder.sub(width, column)


def _is_whole(builder: Any, left: Any, lanes: int) -> Any:
    return builder.icmp_signed(">=", left, left.type(lanes))


def _inside(builder: Any, left: Any, lanes: int) -> Any:
    limit = _splat(builder, builder.trunc(left, _INT), lanes)
    return builder.icmp_signed("<", _lane_numbers(lanes), limit)


def _is_float_matrix(kind: Any) -> bool:
    return (kind.dtype, kind.ndim, kind.layout) == (types.float32, 2, "C")


@intrinsic(prefer_literal=True)
def zeros(_: Any, lanes: Any) -> Any:
    vector = ir.VectorType(_FLOAT, lanes.literal_value)
    return _emits(Tile(lanes.literal_value), (lanes,), lambda *_: ir.Constant(vector, None))


@intrinsic
def filled(_: Any, like: Any, value: Any) -> Any:
    return _emits(like, (like, types.float32), lambda builder, _, v: _splat(builder, v, like.lanes))


@intrinsic
def load(_: Any, like: Any, matrix: Any, row: Any, column: Any) -> Any:
    """A tile as wide as `like`, from matrix[row, column:]; zero past the row's end."""

    def emit(builder: Any, tile: Any, array: Any, i: Any, j: Any) -> Any:
        address, left = _locate(builder, array, i, j, tile.type)
        if like.lanes > LANES:
            return builder.load(address, align=4)

        def partly() -> Any:
            given = address, _INT(4), _inside(builder, left, like.lanes), tile.type(None)
            return _call(builder, f"llvm.masked.load.v{like.lanes}f32.p0", tile.type, *given)

        if HAS_AVX512:  # Only there does a mask cost nothing.
            return partly()
        slot = cgutils.alloca_once(builder, tile.type)
        with builder.if_else(_is_whole(builder, left, like.lanes)) as (whole, part):
            with whole:
                builder.store(builder.load(address, align=4), slot)
            with part:
                builder.store(partly(), slot)
        return builder.load(slot)

    arguments = like, matrix, types.int64, types.int64
    return _emits(like, arguments, emit) if _is_float_matrix(matrix) else None


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, tile: Any) -> Any:
    """Write a tile to matrix[row, column:], stopping at the row's end."""

    def emit(builder: Any, array: Any, i: Any, j: Any, value: Any) -> None:
        address, left = _locate(builder, array, i, j, value.type)

        def partly() -> None:
            given = value, address, _INT(4), _inside(builder, left, tile.lanes)
            _call(builder, f"llvm.masked.store.v{tile.lanes}f32.p0", ir.VoidType(), *given)

        if tile.lanes > LANES:
            builder.store(value, address, align=4)
        elif HAS_AVX512:
            partly()
        else:
            with builder.if_else(_is_whole(builder, left, tile.lanes)) as (whole, part):
                with whole:
                    builder.store(value, address, align=4)
                with part:
                    partly()

    arguments = matrix, types.int64, types.int64, tile
    return _emits(types.void, arguments, emit) if _is_float_matrix(matrix) else None


@intrinsic
def prefetch(_: Any, like: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Start to bring into the cache what a wide `load` would read. Any place is safe."""

    def emit(builder: Any, _: Any, array: Any, i: Any, j: Any) -> None:
        if like.lanes <= LANES or not _is_float_matrix(matrix):
            return
        first = _locate(builder, array, i, j, _FLOAT)[0]
        for lane in range(0, like.lanes, LANES):
            line = builder.gep(first, [_INT(lane)])
            _call(builder, "llvm.prefetch.p0", ir.VoidType(), line, _INT(0), _INT(3), _INT(1))

    return _emits(types.void, (like, matrix, types.int64, types.int64), emit)


@intrinsic
def fma(_: Any, factor: Any, tile: Any, total: Any) -> Any:
    """factor · tile + total, where `factor` is a number or a tile."""

    def emit(builder: Any, first: Any, second: Any, third: Any) -> Any:
        if not isinstance(factor, Tile):
            first = _splat(builder, first, tile.lanes)
        return _call(builder, f"llvm.fmuladd.v{tile.lanes}f32", second.type, first, second, third)

    return _emits(tile, (factor if isinstance(factor, Tile) else types.float32, tile, tile), emit)


@intrinsic
def dot(_: Any, first: Any, second: Any) -> Any:
    """The sum of the products of two tiles' lanes."""

    def emit(builder: Any, left: Any, right: Any) -> Any:
        def halves(vector: Any) -> list[Any]:
            kind = ir.VectorType(_INT, half := vector.type.count // 2)
            lanes = (kind(list(range(start, start + half))) for start in (0, half))
            return [builder.shuffle_vector(vector, vector, each) for each in lanes]

        # With these flags, LLVM turns the products and most of the sums into multiply-adds.
        total = builder.fmul(left, right, flags=["contract", "reassoc"])
        while total.type.count > 1:
            total = builder.fadd(*halves(total), flags=["contract", "reassoc"])
        return builder.extract_element(total, _INT(0))

    return _emits(types.float32, (first, second), emit)


def _mask_address(builder: Any, mask: Any, row: Any, column: Any, lanes: int) -> Any:
    """Where a tile's bits lie in a uint16 matrix that has one bit for each value."""
    word = builder.udiv(column, column.type(LANES))
    return _locate(builder, mask, row, word, ir.IntType(lanes))[0]


def _hashed(builder: Any, key: Any, place: Any, offsets: Any) -> Any:
    """32 random bits for each pair of places, `offsets` pairs on from `place`.

    They are MurmurHash3's finaliser of the key and the pair's number, so the draws depend neither
    on the order of the work nor on the number of threads.
    """

    def each(value: Any) -> Any:
        return _splat(builder, value, offsets.type.count)

    def fold(state: Any, shift: int) -> Any:
        return builder.xor(state, builder.lshr(state, each(_INT(shift))))

    first = builder.trunc(builder.add(builder.lshr(place, place.type(1)), key), _INT)
    state = builder.add(each(first), offsets)
    state = builder.mul(fold(state, 16), each(_INT(0x85EBCA6B)))
    state = builder.xor(state, each(builder.trunc(builder.lshr(key, key.type(32)), _INT)))
    state = builder.mul(fold(state, 13), each(_INT(0xC2B2AE35)))
    return fold(state, 16)


@intrinsic
def nonzero_lanes(_: Any, tile: Any) -> Any:
    """One bit for each lane of a tile of at most 64."""

    def emit(builder: Any, value: Any) -> Any:
        nonzero = builder.fcmp_unordered("!=", value, ir.Constant(value.type, None))
        return builder.zext(builder.bitcast(nonzero, ir.IntType(tile.lanes)), ir.IntType(64))

    return _emits(types.int64, (tile,), emit)


@intrinsic
def gate(_: Any, tile: Any, settings: Any, mask: Any, row: Any, column: Any) -> Any:
    """The tile with zeros where ReLU or dropout stops it, which a non-empty mask notes.

    settings: (relu, threshold, scale, key). Dropout stops a lane with chance threshold / 2¹⁶.
    """

    def emit(builder: Any, value: Any, chosen: Any, array: Any, i: Any, j: Any) -> Any:
        relu, threshold, _, key = cgutils.unpack_tuple(builder, chosen)
        lanes, (rows, words) = tile.lanes, cgutils.unpack_tuple(builder, array.shape)
        # Unordered: a NaN value passes, so that divergence shows, and a NaN limit passes all.
        limit = builder.select(relu, _FLOAT(0), _FLOAT(float("nan")))
        limit, before = _splat(builder, limit, lanes), builder.block
        # Dropout raises the limit. Merging vectors of bits is slow without AVX-512's masks.
        with builder.if_then(builder.icmp_unsigned("!=", threshold, threshold.type(0))):
            place = builder.add(builder.mul(i, builder.mul(words, words.type(LANES))), j)
            draws = _hashed(builder, key, place, _lane_numbers(lanes // 2))
            draws = builder.bitcast(draws, ir.VectorType(threshold.type, lanes))
            lucky = builder.icmp_unsigned(">=", draws, _splat(builder, threshold, lanes))
            raised = builder.select(lucky, limit, _splat(builder, _FLOAT(float("inf")), lanes))
            dropping = builder.block
        limits = builder.phi(limit.type)
        limits.add_incoming(limit, before)
        limits.add_incoming(raised, dropping)
        through = builder.fcmp_unordered(">", value, limits)
        with builder.if_then(builder.icmp_signed(">", rows, rows.type(0))):
            bits = builder.bitcast(through, ir.IntType(lanes))
            builder.store(bits, _mask_address(builder, array, i, j, lanes), align=2)
        return builder.select(through, value, ir.Constant(value.type, None))

    return _emits(tile, (tile, settings, mask, types.int64, types.int64), emit)


@intrinsic
def masked(_: Any, tile: Any, mask: Any, row: Any, column: Any) -> Any:
    """The tile with zeros where `gate` stopped the one at this place."""

    def emit(builder: Any, value: Any, array: Any, i: Any, j: Any) -> Any:
        bits = builder.load(_mask_address(builder, array, i, j, lanes := tile.lanes), align=2)
        if HAS_AVX512:
            through = builder.bitcast(bits, ir.VectorType(_BIT, lanes))
        else:
            # Each lane tests its bit in a copy of a word, which LLVM does not find by itself.
            words = builder.bitcast(builder.zext(bits, ir.IntType(64)), ir.VectorType(_INT, 2))
            kind = ir.VectorType(_INT, lanes)
            copies = builder.shuffle_vector(words, words, kind([n // 32 for n in range(lanes)]))
            own = kind([1 << n % 32 for n in range(lanes)])
            through = builder.icmp_unsigned("==", builder.and_(copies, own), own)
        return builder.select(through, value, ir.Constant(value.type, None))

    return _emits(tile, (tile, mask, types.int64, types.int64), emit)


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
