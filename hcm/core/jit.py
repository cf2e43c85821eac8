"""The decorators that every compiled kernel uses."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

Kernel = Callable[..., Any]


def _compile(function: Kernel, **options: Any) -> Kernel:
    try:
        return numba.njit(cache=True, nogil=True, error_model="numpy", **options)(function)
    except RuntimeError:  # neither the install folder nor the user's cache folder is writable
        return numba.njit(nogil=True, error_model="numpy", **options)(function)


def kernel(function: Kernel) -> Kernel:
    """Compile and cache. The cache does not notice edits to callees in other files."""
    return _compile(function)


def lean_kernel(function: Kernel) -> Kernel:
    """As `kernel`, for code that allocates nothing and returns no array.

    Reference counting is off, which makes it free to pass tuples of arrays between such kernels.
    """
    return _compile(function, _nrt=False)


def vector_kernel(function: Kernel) -> Kernel:
    """As `lean_kernel`, for sums that may be reordered so that they run in SIMD lanes."""
    return _compile(function, _nrt=False, fastmath={"reassoc", "contract", "nsz"})


def inline_kernel(function: Kernel) -> Kernel:
    """As `lean_kernel`, for a few lines that belong inside their caller's loop."""
    return _compile(function, _nrt=False, forceinline=True)


def _prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """In a kernel: start to load `array[index]`, which is needed soon. Any index is safe."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *map(cgutils.int32_t, (0, 3, 1))])

    return numba.void(array, index), generate


prefetch: Kernel = intrinsic(_prefetch)


def record(integers: str, floats: str = "") -> np.dtype:
    """A struct of int32 and float64 fields. Fields that are used together share a cache line."""
    fields = [(name, np.float64) for name in floats.split()]
    return np.dtype([*fields, *((name, np.int32) for name in integers.split())], align=True)
