"""From a table's text to labels and numbers."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from hcm.core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

# Matched with their case: "na" is a syllable, and "None" is a label.
MISSING = ("", "NA", "N/A", "n/a", "NaN", "nan", "#N/A", "<NA>")
NULLS = ("NULL", "null", "None", "undefined")  # missing among numbers, but they can be labels
_NUMBER = re.compile(r"[+\-−]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?", re.ASCII)
_PLAIN = re.compile(r"[0-9.eE+-]*")
_THOUSANDS = re.compile(r"[+\-−]?[1-9]\d{0,2},\d{3}", re.ASCII)
_MANY_FRACTIONS = 50


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


def _value(text: str) -> float:
    return float(text.replace(",", ".").replace("−", "-"))


def _check_commas(texts: Collection[str], source: str) -> None:
    """Refuse numbers in which the comma may part thousands."""
    with_comma = [text for text in texts if "," in text]
    if not (with_comma and all(map(_THOUSANDS.fullmatch, with_comma))):
        return
    if any("." in text or abs(_value(text)) >= 100 for text in texts if "," not in text):
        raise InputError(
            f"{source}: the comma in {min(with_comma)!r} could be a decimal mark or part "
            "thousands; save the numbers without thousands separators"
        )


def check_labels(distinct: Collection[str], count: int, source: str) -> None:
    """Refuse `count` cells with these different values if they are measurements."""
    numeric = [text for text in distinct if is_number(text)]
    if len(numeric) <= len(distinct) / 2:
        return
    _check_commas(numeric, source)
    fractions = {value for value in map(_value, numeric) if not value.is_integer()}
    if len(fractions) > min(_MANY_FRACTIONS, max(count / 2, 2)):
        raise InputError(
            f"{source} holds {len(fractions):,} different fractions such as {min(fractions)}: "
            "these are measurements, not labels; bin them first"
        )


def spellings(distinct: Collection[str]) -> dict[str, str]:
    """The label that each text stands for: 1, 1.0 and 1,0 are one, but 1.1 and 1.10 are two."""
    numeric = [text for text in distinct if is_number(text)]
    marked = [text for text in numeric if "." in text or "," in text]
    if len(numeric) <= len(distinct) / 2:  # among words, 1,000 is a word
        marked = [text for text in marked if not _THOUSANDS.fullmatch(text)]
    fractions = {text: text.replace(",", ".") for text in marked if not _value(text).is_integer()}
    # Closing zeros are only padding if all have as many decimals, as in 0.50 and 0.25.
    padded = len({len(text.partition(".")[2]) for text in fractions.values()}) == 1
    spelt = {text: text for text in distinct}
    for text in marked:
        if text not in fractions:
            spelt[text] = str(int(_value(text)))
        else:
            spelt[text] = repr(_value(text)) if padded else fractions[text]
    return spelt


def labels(
    cells: Iterable[str], source: str, missing: Collection[str] = MISSING
) -> list[str | None]:
    """The cells as labels, with None for a missing one."""
    cells = list(cells)
    distinct = set(cells).difference(missing)
    check_labels(distinct, len(cells), source)
    spelt = {text: label for text, label in spellings(distinct).items() if label not in missing}
    return list(map(spelt.get, cells))


def describe(cells: "pd.Series") -> str:
    """A column of `read_table`, as messages name it."""
    return f"{cells.attrs.get('path', 'the table')}, column {cells.name!r}"


def numbers(cells: "pd.Series", missing: Collection[str] = MISSING) -> np.ndarray:
    """A column of `read_table` as floats, with NaN for a missing value and either decimal mark."""
    values = cells.to_numpy() if cells.dtype == float else _parsed(cells, missing)
    codes = [_value(text) for text in missing if is_number(text)]  # -1 also stands for -1.0
    return np.where(np.isin(values, codes), np.nan, values)


def _parsed(cells: "pd.Series", missing: Collection[str]) -> np.ndarray:
    written = cells.tolist()
    if _PLAIN.fullmatch("".join(written)):
        with suppress(ValueError):  # the usual case, many times quicker
            return np.array(written, dtype=float)
    texts = set(written).difference(missing)
    if wrong := {text for text in texts if not is_number(text)}:
        line, text = next((line, text) for line, text in cells.items() if text in wrong)
        raise InputError(f"{describe(cells)}, line {line}: {text!r} is not a number")
    _check_commas(texts, describe(cells))
    values = {text: _value(text) for text in texts}
    return np.array([values.get(text, np.nan) for text in written], dtype=float)


def as_list(values: Any) -> list[Any]:
    """An option that takes one value, several or none."""
    if values is None:
        return []
    return (
        list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    )


def plain_name(name: object) -> str:
    """A column's name without what people vary: letter case, spaces, dots and underscores."""
    return re.sub(r"[\s_.-]+", "", unicodedata.normalize("NFC", str(name))).casefold()


def hits(cells: list[str], wanted: set[str]) -> int:
    """How many of the `wanted` plain names are among these cells."""
    return len(wanted.intersection(map(plain_name, cells))) if wanted else 0
