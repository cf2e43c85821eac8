"""A table's columns: choosing them by name, and turning their text into labels and numbers."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from hcm.core.errors import InputError, as_list
from hcm.data.files.remarks import warn

if TYPE_CHECKING:
    import pandas as pd

# Matched with their case: "na" is a syllable, and "None" is a label.
MISSING = ("", "NA", "N/A", "n/a", "NaN", "nan", "#N/A", "<NA>")
NULLS = ("NULL", "null", "None", "undefined")  # missing among numbers, but they can be labels
# What a spreadsheet writes where a formula fails.
ERRORS = ("#REF!", "#DIV/0!", "#VALUE!", "#NAME?", "#NUM!", "#NULL!")
_TRUTH = {"true": "1", "false": "0"}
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
    spelt = {text: unicodedata.normalize("NFC", text) for text in distinct}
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


def tokens(piece: str, token_separator: str | None) -> list[str]:
    """Nothing between two separators is a missing value, but a line may end with them."""
    if token_separator in (None, " "):
        return piece.split()
    found = [token.strip() for token in piece.split(token_separator)]
    while found and not found[-1]:
        found.pop()
    return found


def describe(cells: "pd.Series") -> str:
    """A column of `read_table`, as messages name it."""
    return f"{cells.attrs.get('path', 'the table')}, column {cells.name!r}"


def numbers(cells: "pd.Series", missing: Collection[str] = MISSING) -> np.ndarray:
    """A column of `read_table` as floats, with NaN for a missing value and either decimal mark."""
    values = cells.to_numpy() if cells.dtype == float else _parsed(cells, missing)
    codes = [_value(text) for text in missing if is_number(text)]  # -1 also stands for -1.0
    return np.where(np.isin(values, codes), np.nan, values) if codes else values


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


def plain_name(name: object) -> str:
    """A column's name without what people vary: letter case, spaces, dots and underscores."""
    return re.sub(r"[\s_.-]+", "", unicodedata.normalize("NFC", str(name))).casefold()


def hits(cells: list[str], wanted: set[str]) -> int:
    """How many of the `wanted` plain names are among these cells."""
    return len(wanted.intersection(map(plain_name, cells))) if wanted else 0


def _places(names: Sequence[str], name: object) -> list[int]:
    exact = [place for place, each in enumerate(names) if each == str(name)]
    return exact or [p for p, each in enumerate(names) if plain_name(each) == plain_name(name)]


def has_column(names: Sequence[str], name: str) -> bool:
    return len(_places(names, name)) == 1


def place_of(names: Sequence[str], name: object, source: str, what: str = "column") -> int:
    """Where `name` stands, as `plain_name` compares them. Otherwise a number counts from 1."""
    places = _places(names, name)
    by_number = str(name).isdecimal() and not any(map(str.isdecimal, names))
    if by_number and 1 <= int(str(name)) <= len(names):
        return int(str(name)) - 1
    if len(places) != 1:
        found = f"{len(places)} {what}s" if places else f"no {what}"
        numbered = ", numbered from 1," if by_number else ""
        raise InputError(
            f"{source} has {found} named {str(name)!r}; its {what}s{numbered} are "
            f"{', '.join(map(repr, names))}"
        )
    return places[0]


def column(table: "pd.DataFrame", name: object) -> "pd.Series":
    return table.iloc[:, place_of(list(table.columns), name, table.attrs.get("path", "the table"))]


def range_ends(columns: object) -> list[str]:
    """The names in a choice of columns such as [id, t1:t9]."""
    given = list(map(str, as_list(columns)))
    return given + [end for each in given if ":" in each for end in each.split(":", 1) if end]


def choose(table: "pd.DataFrame", columns: object) -> list[int]:
    """The places of columns, given singly or as ranges: "t1:t9" has both ends; "t1:" is open."""
    names, source, places = list(table.columns), table.attrs["path"], []
    for each in map(str, as_list(columns)):
        if ":" not in each or _places(names, each):
            places.append(place_of(names, each, source))
            continue
        first, last = each.split(":", 1)
        start = place_of(names, first, source) if first else 0
        stop = place_of(names, last, source) if last else len(names) - 1
        if stop < start:
            raise InputError(f"data.columns={each}: in {source}, {last!r} comes before {first!r}")
        places.extend(range(start, stop + 1))
    return places


class Filter:
    """An option that picks rows by column and value, and knows which of its values it has met."""

    def __init__(self, option: str, given: Any) -> None:
        if not isinstance(given or {}, Mapping):
            raise InputError(f"{option} must map columns to values, as '{option}={{COLUMN:VALUE}}'")
        self.option = option
        self.values = {
            name: ["" if value is None else str(value) for value in as_list(values) or [None]]
            for name, values in (given or {}).items()
        }
        self._met: dict[object, set[str]] = {name: set() for name in self.values}

    def matches(self, cells: "pd.Series", name: object, missing: Collection[str]) -> np.ndarray:
        """Which cells hold one of the values that are given for the column `name`.

        True is 1, and a value that is missing matches any such. Letter case counts only where the
        column has the same word in two spellings, such as the syllables a and A.
        """
        found = {text: _plain(text, missing) for text in cells.unique()}
        self._met[name].update(found.values())
        taken: list[str] = []
        for value in self.values[name]:
            alike = [text for text, plain in found.items() if plain == _plain(value, missing)]
            is_word = _plain(value, missing) == value.casefold() and value.isalpha()
            taken += [value] if is_word and value in alike else alike
        return cells.isin(taken).to_numpy()

    def report_unmatched(self, source: object, missing: Collection[str]) -> None:
        for name, values in self.values.items():
            if self._met[name] and (
                unmet := [v for v in values if _plain(v, missing) not in self._met[name]]
            ):
                warn(
                    source,
                    f"{self.option} matched nothing with {name}={','.join(unmet)}; that column "
                    f"holds {', '.join(map(repr, sorted(self._met[name])[:10]))}",
                )


def _plain(text: str, missing: Collection[str]) -> str:
    if text in missing or text in ("NULL", "null"):
        return ""
    if is_number(text) and re.search(r"[.,]", text):
        return spellings([text])[text]
    return _TRUTH.get(text.casefold(), text.casefold())
