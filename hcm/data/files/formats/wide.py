"""Tables with a sequence per row."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from hcm.core.errors import InputError
from hcm.data.files.cells import as_list, check_labels
from hcm.data.files.columns import choose, range_ends
from hcm.data.files.doubts import doubt
from hcm.data.files.events import Events
from hcm.data.files.formats.long import each_sheet, group_codes
from hcm.data.files.options import Options
from hcm.data.files.tables import TableReader

_IDENTIFIER = re.compile(r"|(.*[\W_])?id|name|subject|participant|animal|case", re.IGNORECASE)


def read_wide(path: Path, options: Options) -> list[Events]:
    expect = [*range_ends(options.columns), *as_list(options.group)]
    tables = TableReader(**options.of_tables()).tables(path, expect, "rows")
    return list(each_sheet(tables, lambda table: _events(table.read(), options)))


def _all_but_names(table: pd.DataFrame, groups: list[int]) -> list[int]:
    """The columns to take when none are chosen."""
    places = [place for place in range(table.shape[1]) if place not in groups]
    named = [place for place in places if _IDENTIFIER.fullmatch(table.columns[place])]
    places = [place for place in places if place not in named]
    if not places:
        raise InputError(f"{table.attrs['path']} has no columns of symbols: set data.columns")
    first, rest = set(table.iloc[:, places[0]]), set(table.iloc[:, places[1:]].to_numpy().ravel())
    stems = {re.sub(r"\d+", "", name) for name in table.columns[places]}
    if named or len(stems) > 1 or len(first - rest) > max(1, len(first) / 2):
        doubt(
            table.attrs["path"],
            f"the columns from {table.columns[places[0]]!r} to {table.columns[places[-1]]!r} were "
            "taken for symbols; data.columns=FIRST:LAST chooses them",
        )
    return places


def _events(table: pd.DataFrame, options: Options) -> Events:
    groups = choose(table, options.group)
    places = choose(table, options.columns) or _all_but_names(table, groups)
    cells = table.iloc[:, places].to_numpy()
    within = np.logical_or.accumulate(cells[:, ::-1] != "", axis=1)[:, ::-1]  # not padding
    codes, symbols = pd.factorize(cells[within])
    check_labels(set(symbols).difference(options.missing), len(codes), table.attrs["path"])
    names = [f"row {number + 1}" for number in range(len(table))]
    if groups:
        group, found = group_codes([table.iloc[:, place] for place in groups], options)
        names = [found[code] for code in group]
    kind = f"columns {table.columns[places[0]]!r} to {table.columns[places[-1]]!r}"
    return Events.coded(kind, symbols.tolist(), codes, within.sum(axis=1), names)
