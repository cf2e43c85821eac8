"""Numbers and lists as the report's sentences and tables give them."""

from collections.abc import Iterable

import numpy as np

from hcm.stats.intervals import interval

_NUMBERS = ("No", "One", "Two", "Three", "Four", "Five", "Six", "Seven", "Eight", "Nine", "Ten")


def with_interval(estimate: Iterable[float], form: str = ".3f") -> str:
    """A value with its low and high ends, as "0.891 (0.802 to 0.990)", or else the value alone."""
    value, low, high = estimate
    if np.isnan(value):
        return ""
    if np.isnan(low) or low == high:
        return f"{value:{form}}"
    return f"{value:{form}} ({low:{form}} to {high:{form}})"


def plus_minus(values: Iterable[float], digits: int = 3) -> str:
    """The mean of replicates and half of its 95% interval, as "0.017 ± 0.003"."""
    mean, _, high = interval(values)
    if np.isnan(mean):
        return ""
    return f"{mean:.{digits}f}" + ("" if np.isnan(high) else f" ± {high - mean:.{digits}f}")


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """As "1 sequence" and "2,000 sequences"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def opening_count(number: int, noun: str) -> str:
    """To begin a sentence, as "Four chunks" and "12 chunks"."""
    digits, _, things = counted(number, noun).partition(" ")
    return f"{_NUMBERS[number] if number < len(_NUMBERS) else digits} {things}"


def listed(names: Iterable[object]) -> str:
    """As "a, b and c"."""
    *first, last = list(map(str, names)) or ["none"]
    return f"{', '.join(first)} and {last}" if first else last
