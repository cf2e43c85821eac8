"""The decorators that every compiled kernel uses."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.core.registry import CPUDispatcher
from numba.extending import intrinsic

from hcm.core.kernel_cache import KernelCache

Kernel = Callable[..., Any]


class _CachedKernel(CPUDispatcher):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._cache = KernelCache(self)


class _CallableKernel(_CachedKernel):
    """What Python calls. Other kernels call a copy that has no entry from Python.

    That entry unpacks every array of every argument, and can take longer to compile than the
    kernel itself. So it is compiled only where it is used.
    """

    @cached_property
    def _numba_type_(self) -> Any:
        options = self.targetoptions | {"no_cpython_wrapper": True}
        self._for_kernels = _CachedKernel(self.py_func, targetoptions=options)
        return self._for_kernels._numba_type_


def _compile(function: Kernel, **options: Any) -> Kernel:
    if numba.config.DISABLE_JIT:
        return function
    usual = {"nopython": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    return _CallableKernel(function, targetoptions=usual | options)


def kernel(function: Kernel) -> Kernel:
    """Compile on the first call, and cache on disk."""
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
