"""The error for a user's mistake, and the checks of settings that raise it."""

import difflib
import importlib
import math
from collections.abc import Collection, Iterable, Mapping
from numbers import Integral, Real
from types import ModuleType
from typing import Any


class InputError(ValueError):
    """Data, a file or a setting cannot be used. The message names the cause, in one line."""


class NewerFormatError(InputError):
    """A later release wrote the file."""


def describe(error: BaseException) -> str:
    """One line for the terminal and the report. The job's log file has the traceback."""
    if isinstance(error, OSError) and error.strerror:
        text = f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    elif isinstance(error, MemoryError):
        text = f"out of memory {error}"
    else:
        plain = isinstance(error, InputError | FloatingPointError | ChildProcessError)
        text = str(error) if plain else f"{type(error).__name__}: {error}"
    return " ".join(text.split())


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """The end of a message about `word`: the nearest of the known words, or else all of them."""
    known = list(map(str, known))
    nearest = difflib.get_close_matches(word, known, n=1)
    return f"did you mean {nearest[0]}?" if nearest else f"there are {', '.join(known) or 'none'}"


def check_int(name: str, value: Any, low: int, high: int | None = None) -> int:
    """Return `value` if it is a whole number from `low` to `high`."""
    whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if isinstance(value, bool) or not whole or value < low or (high is not None and value > high):
        span = f"of at least {low:,}" if high is None else f"from {low:,} to {high:,}"
        raise InputError(f"{name} must be a whole number {span}, not {value!r}")
    return int(value)


def check_float(
    name: str, value: Any, low: float, high: float = math.inf, *, ends: str = "[]"
) -> float:
    """Return `value` if it lies from `low` to `high`; a round bracket in `ends` excludes an end."""
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        above = number >= low if ends[0] == "[" else number > low
        below = number <= high if ends[1] == "]" else number < high
        if above and below and math.isfinite(number):
            return number
    close = ")" if high == math.inf else ends[1]
    raise InputError(f"{name} must be a number in {ends[0]}{low:g}, {high:g}{close}, not {value!r}")


def check_choice(name: str, value: Any, choices: Collection[Any]) -> Any:
    """Return `value` if it is one of `choices`."""
    if value not in list(choices):
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value


def check_flag(name: str, value: Any) -> bool:
    """Return `value` if it is true or false."""
    return bool(check_choice(name, value, (True, False)))


def check_seed(seed: Any) -> int | None:
    """Return `seed` if NumPy and torch both accept it. None asks for a fresh one."""
    return None if seed is None else check_int("seed", seed, 0, 2**63 - 1)


def as_list(values: Any) -> list[Any]:
    """An option that takes one value, several or None, as a list. Text and a dict are one value."""
    if values is None:
        return []
    several = isinstance(values, Iterable) and not isinstance(values, str | Mapping)
    return list(values) if several else [values]


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f"{module} is missing: in your hcm-bench checkout, run pip install '.[{extra}]'"
        ) from error
