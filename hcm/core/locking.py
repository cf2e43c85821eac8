"""One thread at a time in a model.

Kernels release the interpreter's lock and check no bounds. One that ran while another thread
replaced its arrays or enlarged the alphabet could write outside them.
"""

import threading
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])


class _Lock:
    """A lock of which a pickled or deep-copied model gets a new one."""

    def __init__(self) -> None:
        self.lock = threading.RLock()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return _Lock, ()


def locked(method: Function) -> Function:
    """Hold the lock of the first argument, a model, during the call. Such calls may nest."""

    @wraps(method)
    def holding(model: Any, /, *args: Any, **kwargs: Any) -> Any:
        # `setdefault` is atomic, and spares subclasses a call of `super().__init__`.
        with (vars(model).get("_lock") or vars(model).setdefault("_lock", _Lock())).lock:
            return method(model, *args, **kwargs)

    return cast(Function, holding)
