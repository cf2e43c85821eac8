"""The decorators that every compiled kernel uses."""

import ctypes
import gc
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.extending import intrinsic

from hcm.core.kernel_cache import KernelCache
from hcm.core.kernel_compiler import KernelCompiler

Kernel = Callable[..., Any]
Source = tuple[np.uint64, np.uint64]
_RULES = b"".join(  # a change to how kernels are compiled outdates them all
    Path(__file__).with_stem(name).read_bytes()
    for name in ("jit", "kernel_compiler", "kernel_lowering")
)


class _Callee(CPUDispatcher):
    """A kernel as other kernels call it."""

    def get_call_template(self, args: Any, kws: Any) -> Any:
        """One compilation serves every constant and every width of a signed integer."""
        plain = map(types.unliteral, args)
        wide = tuple(types.int64 if kind in types.signed_domain else kind for kind in plain)
        return super().get_call_template(wide, kws)


class _Entry(CPUDispatcher):
    """A kernel as Python calls it. Only this form becomes machine code, and is cached."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._cache = KernelCache(self, _RULES)

    def compile(self, sig: Any) -> Any:
        """The compiler makes millions of objects, which the collector would go over many times."""
        was_enabled = gc.isenabled()
        gc.disable()
        try:
            with global_compiler_lock, self._cache.turn:
                return super().compile(sig)
        finally:
            if was_enabled:
                gc.enable()

    @cached_property
    def _numba_type_(self) -> Any:
        options = self.targetoptions | {"no_cpython_wrapper": True}
        self._callee = _Callee(self.py_func, targetoptions=options, pipeline_class=KernelCompiler)
        return self._callee._numba_type_


def _compile(function: Kernel, **options: Any) -> Kernel:
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return function
    usual = {"nopython": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    return _Entry(function, targetoptions=usual | options, pipeline_class=KernelCompiler)


def kernel(function: Kernel) -> Kernel:
    """Compile on the first call, and cache on disk."""
    return _compile(function)


def lean_kernel(function: Kernel) -> Kernel:
    """As `kernel`, for code that allocates nothing and returns no array.

    Reference counting is off, which makes it free to pass tuples of arrays between such kernels.
    It compiles much faster, and may have no closure, comprehension or argument that is None.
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


def source_of(rng: np.random.Generator) -> Source:
    """What a lean kernel takes in place of `rng`, which the caller must keep alive."""
    interface = rng.bit_generator.ctypes
    function = ctypes.cast(interface.next_double, ctypes.c_void_p).value
    return np.uint64(function or 0), np.uint64(interface.state_address)


def _uniform(typing_context: Any, source: Any) -> Any:
    """In a kernel: `rng.random()`, given `source_of(rng)`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, state = cgutils.unpack_tuple(builder, arguments[0])
        kind = ir.FunctionType(ir.DoubleType(), [cgutils.voidptr_t])
        function = builder.inttoptr(address, kind.as_pointer())
        return builder.call(function, [builder.inttoptr(state, cgutils.voidptr_t)])

    return numba.float64(source), generate


uniform: Kernel = intrinsic(_uniform)


def record(integers: str, floats: str = "") -> np.dtype:
    """A struct of int32 and float64 fields. Fields that are used together share a cache line."""
    fields = [(name, np.float64) for name in floats.split()]
    return np.dtype([*fields, *((name, np.int32) for name in integers.split())], align=True)
