"""Operations on several numbers at once, which Numba would not find by itself.

LLVM lowers them to the widest instructions that the processor has.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from lossgauge.kernels.compiler import MAGNITUDE, i8, item_pointer

WIDTH = 8

_VECTOR = ir.VectorType(ir.IntType(64), WIDTH)
_FLOATS = ir.VectorType(ir.DoubleType(), WIDTH)


def _adding(count: int) -> Any:
    """An intrinsic for `sums.flat[at : at + count] += terms.flat[start : start + count]`."""
    kind = ir.VectorType(ir.IntType(64), count)

    def add(typing: Any, sums: Any, at: Any, terms: Any, start: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
            target = item_pointer(context, builder, sums, arguments[:2], kind)
            source = item_pointer(context, builder, terms, arguments[2:], kind)
            total = builder.add(builder.load(target, align=8), builder.load(source, align=8))
            builder.store(total, target, align=8)

        return types.void(sums, i8, terms, i8), generate

    return intrinsic(add)


add_two, add_vector = _adding(2), _adding(WIDTH)


@intrinsic  # type: ignore[untyped-decorator]
def split_and_add(
    typing: Any, sums: Any, at: Any, terms: Any, start: Any, windows: Any, first: Any
) -> Any:
    """Split eight floats into three lanes each, as `lanes.py` does, and add them to three vectors.

    `windows` has four vectors from `first`: the largest terms that fit, and each lane's rounders.
    The terms become their rests. Gives a bit for each rest that is not zero.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def vector(argument: int, kind: Any, number: int = 0) -> Any:
            item = arguments[argument : argument + 2]
            address = item_pointer(context, builder, signature.args[argument], item, kind)
            return builder.gep(address, [ir.IntType(64)(number)])

        limit, *rounders = (builder.load(vector(4, _FLOATS, n), align=8) for n in range(4))
        term, zeros = builder.load(vector(2, _FLOATS), align=8), _FLOATS([0.0] * WIDTH)
        size = builder.and_(builder.bitcast(term, _VECTOR), _VECTOR([MAGNITUDE] * WIDTH))
        fits = builder.fcmp_ordered("<=", builder.bitcast(size, _FLOATS), limit)
        rest = builder.select(fits, term, zeros)
        for lane, rounder in enumerate(rounders):
            shifted, target = builder.fadd(rest, rounder), vector(0, _VECTOR, lane)
            units = builder.sub(*(builder.bitcast(each, _VECTOR) for each in (shifted, rounder)))
            builder.store(builder.add(builder.load(target, align=8), units), target, align=8)
            rest = builder.fsub(rest, builder.fsub(shifted, rounder))
        rest = builder.select(fits, rest, term)
        builder.store(rest, vector(2, _FLOATS), align=8)
        return builder.bitcast(builder.fcmp_unordered("!=", rest, zeros), ir.IntType(WIDTH))

    return types.uint8(sums, i8, terms, i8, windows, i8), generate


@intrinsic  # type: ignore[untyped-decorator]
def transpose_square(typing: Any, out: Any, at: Any, lines: Any, start: Any, stride: Any) -> Any:
    """`out.flat[at + 8 * i + j] = lines.flat[start + stride * j + i]`, for `i` and `j` below 8."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def line(kind: Any, item: Any, step: Any, number: int) -> Any:
            array, first = item
            index = builder.add(first, builder.mul(step, step.type(number)))
            return item_pointer(context, builder, kind, (array, index), _VECTOR)

        square = [
            builder.load(line(lines, arguments[2:4], arguments[4], j), align=8)
            for j in range(WIDTH)
        ]
        for size in (1, 2, 4):
            square = _swap_corners(builder, square, size)
        for i, vector in enumerate(square):
            builder.store(vector, line(out, arguments[:2], ir.IntType(64)(WIDTH), i), align=8)

    return types.void(out, i8, lines, i8, i8), generate


def _swap_corners(builder: Any, square: list[Any], size: int) -> list[Any]:
    """In each block of `2 * size` lines and columns, swap the two corners off the diagonal."""
    swapped = []
    for i in range(WIDTH):
        picks = [(j & ~size | i & size) + (WIDTH if j & size else 0) for j in range(WIDTH)]
        mask = ir.Constant(ir.VectorType(ir.IntType(32), WIDTH), picks)
        swapped.append(builder.shuffle_vector(square[i & ~size], square[i | size], mask))
    return swapped
