"""A disk cache for compiled kernels that never returns an outdated one.

numba's own cache stamps a kernel with its own file alone, so it misses a change to a function or a
constant in another file. Here the name of a cached file is a hash of everything that went into it:
the kernel's bytecode and options, those of the kernels that it calls, the values of the constants
that they read, the types of the arguments, the processor, and the libraries' versions.

The hash is taken from the objects in memory, at the first call. So it costs nothing on import, is
right even if a file is edited during a run, and does not change with a comment or a docstring.
Each file is written whole and there is no index, so any number of processes can share the cache.
While one compiles a kernel, others that need it wait for its file.
"""

import dis
import hashlib
import logging
import pickle
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from functools import cached_property
from inspect import CO_GENERATOR, CO_VARARGS
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import caching, serialize, sigutils, types
from numba.core.dispatcher import Dispatcher
from numba.extending import _Intrinsic

from hcm.core.storage import replacing

_TOOLS = (sys.version, numba.__version__, llvmlite.__version__, np.__version__)
_SILENT_SECONDS = 2.0
_PATIENCE_SECONDS = 60  # with another process that is compiling the same kernel
_KEPT_SECONDS = 24 * 3600  # a run that began before an edit may still need the older file


def _hash(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _describe_code(code: CodeType, scope: dict[str, Any], seen: set[int]) -> Iterator[object]:
    """The instructions, with the value of each global or module attribute that they read."""
    yield code.co_varnames, code.co_argcount, code.co_flags & (CO_VARARGS | CO_GENERATOR)
    value: Any = None
    for step in dis.get_instructions(code):
        if step.opname == "EXTENDED_ARG":
            continue
        if step.opname == "LOAD_GLOBAL":
            value = scope.get(step.argval)
        elif step.opname in ("LOAD_ATTR", "LOAD_METHOD") and isinstance(value, ModuleType | type):
            value = getattr(value, step.argval, None)
        else:
            value = None
        if isinstance(step.argval, CodeType):
            yield from _describe_code(step.argval, scope, seen)
        else:
            yield step.opname, step.argval, _describe(value, seen)


def _describe(value: Any, seen: set[int]) -> object:
    """What the compiler can learn from `value`, in a form that is the same in every process."""
    if isinstance(value, Dispatcher):
        options = {
            k: sorted(v) if isinstance(v, set) else v for k, v in value.targetoptions.items()
        }
        return options, _describe(value.py_func, seen)
    if isinstance(value, _Intrinsic):
        return _describe(value._defn, seen)
    if isinstance(value, FunctionType):
        name = value.__module__, value.__qualname__
        if id(value) in seen or value.__module__.partition(".")[0] in (
            "numba",
            "llvmlite",
            "numpy",
        ):
            return name
        seen.add(id(value))
        given = value.__defaults__, *(cell.cell_contents for cell in value.__closure__ or ())
        return (
            name,
            _describe(given, seen),
            [*_describe_code(value.__code__, value.__globals__, seen)],
        )
    if isinstance(value, types.BaseTuple):  # its name leaves out the names of its fields
        members = [_describe(member, seen) for member in value.types]  # type: ignore[attr-defined]
        return _describe(getattr(value, "instance_class", None), seen), members
    if isinstance(value, tuple):
        return _describe(type(value), seen), [_describe(item, seen) for item in value]
    if isinstance(value, type):
        fields = getattr(value, "_fields", None), getattr(value, "_field_defaults", None)
        return value.__module__, value.__qualname__, fields
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype, value.shape, value.tobytes()
    return value.__name__ if isinstance(value, ModuleType) else repr(value)


class _Notice:
    """Says once that kernels are being compiled, when that has taken more than a moment."""

    def __init__(self) -> None:
        self._began: float | None = None
        self._said = False

    def compiling(self) -> None:
        if self._began is None:
            self._began = time.monotonic()
        if not self._said and time.monotonic() - self._began > _SILENT_SECONDS:
            self._said = True
            logging.getLogger("hcm").warning(
                "Compiling for this machine, which can take a minute. Later runs skip this."
            )


_NOTICE = _Notice()


class KernelCache(caching.NullCache):
    """The compiled forms of one kernel, a file for each, in the folder that numba would use.

    `rules` is whatever else decides how it is compiled.
    """

    def __init__(self, dispatcher: Dispatcher, rules: bytes) -> None:
        self._dispatcher, self._rules = dispatcher, rules
        self.turn = ExitStack()  # taken at a miss; the dispatcher ends it when it has compiled

    @cached_property
    def _store(self) -> caching.CacheImpl | None:
        try:
            return caching.CompileResultCacheImpl(self._dispatcher.py_func)
        except RuntimeError:  # neither the install folder nor the user's cache folder is writable
            return None

    @property
    def _name(self) -> str:
        function = self._dispatcher.py_func
        return f"{function.__module__.rpartition('.')[2]}.{function.__name__}"

    def _stamp(self) -> str:
        return _hash(_TOOLS, self._rules, _describe(self._dispatcher, set()))

    def _path(self, store: caching.CacheImpl, signature: Any, codegen: Any) -> Path:
        arguments = tuple(sigutils.normalize_signature(signature)[0])
        checked = numba.config.BOUNDSCHECK  # type: ignore[attr-defined]
        target = _hash(_describe(arguments, set()), codegen.magic_tuple(), checked)
        return Path(store.locator.get_cache_path(), f"{self._name}-{self._stamp()}-{target}.kernel")

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        if self._store is not None:
            path = self._path(self._store, sig, target_context.codegen())
            if not path.exists():
                self._wait_for_turn(path.with_name(f"{self._name}.lock"))
            with suppress(OSError, EOFError, pickle.UnpicklingError):  # missing or cut short
                return self._store.rebuild(target_context, pickle.loads(path.read_bytes()))
        _NOTICE.compiling()
        return None

    def _wait_for_turn(self, path: Path) -> None:
        from filelock import FileLock

        _NOTICE.compiling()
        with suppress(OSError, NotImplementedError):  # without a lock, the work is only done twice
            self.turn.enter_context(FileLock(path, timeout=_PATIENCE_SECONDS))

    def save_overload(self, sig: Any, cres: Any) -> None:
        _NOTICE.compiling()
        if self._store is None or not self._store.check_cachable(cres):
            return
        path = self._path(self._store, sig, cres.codegen)
        with suppress(OSError):  # a full disk, or another process that tidies up at the same time
            with replacing(path) as scratch:
                scratch.write_bytes(serialize.dumps(self._store.reduce(cres)))
            for other in path.parent.glob(f"{self._name}-*.kernel"):
                outdated = other.name.split("-")[-2] != path.name.split("-")[-2]
                if outdated and time.time() - other.stat().st_mtime > _KEPT_SECONDS:
                    other.unlink()
