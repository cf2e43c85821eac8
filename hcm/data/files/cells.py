"""From a table's text to labels and numbers."""

import re
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

import numpy as np

from hcm.core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

# Matched with their case: "na" is a syllable, and "None" is a label.
MISSING = ("", "NA", "N/A", "n/a", "NaN", "nan", "#N/A", "<NA>")
_NUMBER = re.compile(r"[+\-−]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?", re.ASCII)
_THOUSANDS = re.compile(r"[+\-−]?[1-9]\d{0,2},\d{3}", re.ASCII)
_MANY_FRACTIONS = 50


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


def _value(text: str) -> float:
    return float(text.replace(",", ".").replace("−", "-"))


def _check_commas(texts: Collection[str], source: str) -> None:
    """Refuse numbers in which the comma may part thousands."""
    with_comma = [text for text in texts if "," in text]
    others = any("." in t or abs(_value(t)) >= 100 for t in texts if "," not in t)
    if with_comma and others and all(map(_THOUSANDS.fullmatch, with_comma)):
        raise InputError(
            f"{source}: the comma in {min(with_comma)!r} could be a decimal mark or part "
            "thousands; save the numbers without thousands separators"
        )


def labels(
    cells: Iterable[str], source: str, missing: Collection[str] = MISSING
) -> list[str | None]:
    """The cells as labels, with None for a missing one. 1, 1.0 and 1,0 are one label."""
    cells = list(cells)
    spelling: dict[str, str | None] = {cell: cell for cell in cells}
    numeric = [cell for cell in spelling if is_number(cell)]
    _check_commas(numeric, source)
    fractions = set()
    for cell in numeric:
        if re.search(r"[.,]", cell):
            value = _value(cell)
            spelling[cell] = str(int(value)) if value.is_integer() else repr(value)
            fractions |= set() if value.is_integer() else {value}
    mostly_numbers = len(numeric) > 0.5 * len(spelling)
    if mostly_numbers and len(fractions) > min(_MANY_FRACTIONS, max(len(cells) / 2, 2)):
        raise InputError(
            f"{source} holds {len(fractions):,} different fractions such as {min(fractions)}: "
            "these are measurements, not labels; bin them first"
        )
    spelling.update(dict.fromkeys(missing))
    return [spelling[cell] for cell in cells]


def numbers(cells: "pd.Series", missing: Collection[str] = MISSING) -> np.ndarray:
    """A column of `read_table` as floats, with NaN for a missing value and either decimal mark."""
    source = f"{cells.attrs.get('path', 'the table')}, column {cells.name!r}"
    texts = set(cells) - set(missing)
    if wrong := {text for text in texts if not is_number(text)}:
        line, text = next((line, text) for line, text in cells.items() if text in wrong)
        raise InputError(f"{source}, line {line}: {text!r} is not a number")
    _check_commas(texts, source)
    values = {text: _value(text) for text in texts}
    return np.array([values.get(text, np.nan) for text in cells], dtype=float)
