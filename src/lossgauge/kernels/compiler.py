"""How every kernel is compiled: for one signature, without the GIL and without fastmath."""

import functools
import importlib
import math
import pkgutil
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from lossgauge import kernels
from lossgauge.arrays import Integers
from lossgauge.kernels.cache import load_or_compile

Function = TypeVar("Function", bound=Callable[..., Any])

f8, i8, u4 = types.float64, types.int64, types.uint32

MAGNITUDE = (1 << 63) - 1
"""The bits of a float64 without its sign."""

TILE = 512
"""Rows that a kernel takes at once, so that its arithmetic vectorises apart from its look-ups."""

_loaders: list[Callable[[], object]] = []


def reads(dtype: Any, dimensions: int = 1, layout: str = "C") -> Any:
    """An input array. Writable arrays match too, so Arrow's buffers cost no second compilation."""
    return types.Array(dtype, dimensions, layout, readonly=True)


def writes(dtype: Any, dimensions: int = 1) -> Any:
    return types.Array(dtype, dimensions, "C")


def kernel(*signature: Any) -> Callable[[Function], Function]:
    """A loop that Python calls. Its first call compiles it, or loads it from Numba's cache."""

    def decorate(function: Function) -> Function:
        load = functools.cache(lambda: load_or_compile(function, signature))
        _loaders.append(load)

        @functools.wraps(function)
        def call(*arguments: Any) -> Any:
            return load()(*arguments)

        return cast("Function", call)

    return decorate


def compile_all() -> None:
    """Make every kernel ready now, for a worker that starts or an image that is being built."""
    for module in pkgutil.walk_packages(kernels.__path__, f"{kernels.__name__}."):
        importlib.import_module(module.name)
    for load in _loaders:
        load()


def helper(function: Function) -> Function:
    """A function that kernels call. Numba's cache misses an edit to one in another file."""
    # Helpers allocate nothing, and counting references to their arrays would cost 20 ns a row.
    # Numba has no public switch for that.
    inlined = numba.njit(error_model="numpy", forceinline=True, _nrt=False)
    return cast("Function", inlined(function))


def item_pointer(context: Any, builder: Any, kind: Any, item: Sequence[Any], to: Any) -> Any:
    """For an intrinsic: a pointer of type `to` at `item`: an array of `kind`, and a flat index."""
    array, index = item
    is_array = isinstance(kind, types.Array)  # or else it is a `pointer` already
    data = context.make_array(kind)(context, builder, array).data if is_array else array
    return builder.bitcast(builder.gep(data, [index]), to.as_pointer())


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start to load an item that the processor would not foresee. It may lie past the end."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = item_pointer(context, builder, array, arguments, ir.IntType(8))
        flags = [ir.IntType(32)(flag) for flag in (0, 3, 1)]  # to read, to keep, as data
        kind = ir.FunctionType(ir.VoidType(), [each.type for each in (address, *flags)])
        function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        builder.call(function, [address, *flags])

    return types.void(array, i8), generate


@intrinsic  # type: ignore[untyped-decorator]
def pointer(typing: Any, address: Any, dtype: Any) -> Any:
    """The items at an address, so that one call of a kernel can read any number of arrays."""
    kind = types.CPointer(dtype.dtype)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(kind))

    return kind(i8, dtype), generate


def address_of(array: Any) -> int:
    """Where a contiguous array starts. The caller keeps the array alive."""
    return int(array.__array_interface__["data"][0])


def aligned_zeros(*shape: int) -> Integers:
    """Zeros that start at a cache line, so that no vector of them is split between two."""
    size = math.prod(shape)
    space = np.zeros(size + 8, np.int64)
    start = -address_of(space) % 64 // 8
    return space[start : start + size].reshape(shape)


# As an index, an unsigned value skips Numba's handling of negative ones.
unsigned: Callable[[Any], Any] = numba.uint64
