"""How every kernel is compiled: once, for one signature, without the GIL and without fastmath."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])

f8, i8, u4 = types.float64, types.int64, types.uint32

MAGNITUDE = (1 << 63) - 1
"""The bits of a float64 without its sign."""

TILE = 512
"""Rows that a kernel takes at once, so that its arithmetic vectorises apart from its look-ups."""


def reads(dtype: Any, dimensions: int = 1, layout: str = "C") -> Any:
    """An input array. Writable arrays match too, so Arrow's buffers cost no second compilation."""
    return types.Array(dtype, dimensions, layout, readonly=True)


def writes(dtype: Any, dimensions: int = 1) -> Any:
    return types.Array(dtype, dimensions, "C")


def kernel(*arguments: Any) -> Callable[[Function], Function]:
    compile_now = numba.njit([arguments], nogil=True, cache=True, error_model="numpy")
    return cast("Callable[[Function], Function]", compile_now)


def helper(function: Function) -> Function:
    """A function that kernels of the same file call. Numba's cache would miss edits elsewhere."""
    # Helpers allocate nothing, and counting references to their arrays would cost 20 ns a row.
    inlined = numba.njit(error_model="numpy", forceinline=True, _nrt=False)
    return cast("Function", inlined(function))


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start to load an item that the processor would not foresee. It may lie past the end."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *map(cgutils.int32_t, (0, 3, 1))])  # read, keep, data

    return types.void(array, i8), generate


# As an index, an unsigned value skips Numba's handling of negative ones.
unsigned: Callable[[Any], Any] = numba.uint64
