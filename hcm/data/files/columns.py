"""Choosing a table's columns by name, by number or by range."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from hcm.core.errors import InputError
from hcm.data.files.cells import as_list, plain_name

if TYPE_CHECKING:
    import pandas as pd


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
