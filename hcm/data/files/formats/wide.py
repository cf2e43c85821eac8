"""Tables whose symbols span columns: a sequence in each row, or a 0/1 column for each behaviour."""

import re
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from hcm.core.errors import InputError, as_list
from hcm.data.files.cells import check_labels, choose, describe, range_ends
from hcm.data.files.events import Events
from hcm.data.files.formats import OF_TABLES, OF_TIMES, register
from hcm.data.files.options import Options
from hcm.data.files.roles import roles_of
from hcm.data.files.rows import chosen_rows, each_sheet, group_codes, row_events
from hcm.data.files.tables import DataTable
from hcm.data.files.text import File

NO_BEHAVIOUR, _AND = "none", "+"
_IDENTIFIER = re.compile(r"|(.*[\W_])?id|name|subject|participant|animal|case", re.IGNORECASE)
_ON, _OFF = re.compile(r"1([.,]0*)?|true", re.I), re.compile(r"0([.,]0*)?|false", re.I)


def _tables(file: File, options: Options, holds: str) -> list[DataTable]:
    expect = [*range_ends(options.columns), *_other_roles(options)]
    return options.table_reader().tables(file, expect, holds)


def _other_roles(options: Options) -> list[object]:
    return [*as_list(options.group), *as_list(options.time), *options.row_filter.values]


@register("wide", options=("columns", *OF_TABLES, *OF_TIMES))
def read_wide(file: File, options: Options) -> list[Events]:
    return each_sheet(_tables(file, options, "rows"), partial(_wide_events, options=options))


def _wide_events(table: DataTable, options: Options) -> Events:
    whole, source = table.read(), table.source
    places = choose(whole, options.columns) or _all_but_names(whole, options)
    names = list(whole.columns[places])
    if options.format == "auto" and _are_indicators(whole.iloc[:, places], table):
        return _indicator_events(table, options)
    if options.time is not None:
        raise InputError(f"data.time does not apply to {source}, in which each row is a sequence")
    rows = pd.Series(np.arange(len(whole)) + 1, whole.index)
    if options.where:
        rows = rows[next(iter(chosen_rows(table, options, [], []).values())).index]
        whole = whole.loc[rows.index]
    cells = whole.iloc[:, places].to_numpy()
    within = np.logical_or.accumulate(cells[:, ::-1] != "", axis=1)[:, ::-1]  # not padding
    codes, symbols = pd.factorize(cells[within])
    check_labels(set(symbols) - options.missing_in_fields, len(codes), source)
    groups, subjects = [f"row {number}" for number in rows], None
    if by := [whole.iloc[:, place] for place in choose(whole, options.group)]:
        groups = _names(by, options)
        subjects = _names(by[:1], options) if len(by) > 1 else None
    kind = f"columns {names[0]!r} to {names[-1]!r}"
    events = Events.coded(kind, symbols.tolist(), codes, within.sum(axis=1), groups)
    return replace(events, subjects=subjects, in_fields=True)


def _names(groups: list[pd.Series], options: Options) -> list[str]:
    codes, names = group_codes(groups, options)
    return [names[code] for code in codes]


def _stems(names: object) -> set[str]:
    """One, if the columns are numbered as t1, t2 and t3 are."""
    return {re.sub(r"\d+", "", name) for name in as_list(names)}


def _all_but_names(whole: pd.DataFrame, options: Options) -> list[int]:
    """The columns to take when none are chosen."""
    taken, source = choose(whole, _other_roles(options)), whole.attrs["path"]
    names = enumerate(whole.columns)
    places = [p for p, name in names if p not in taken and not _IDENTIFIER.fullmatch(name)]
    if not places:
        raise InputError(f"{source} has no columns of symbols: set data.columns")
    first, rest = set(whole.iloc[:, places[0]]), set(whole.iloc[:, places[1:]].to_numpy().ravel())
    are_ids = len(first) == len(whole) > 2 and not first & rest
    if are_ids or len(_stems(whole.columns[places])) > 1:
        raise InputError(
            f"{source}: not all of the columns from {whole.columns[places[0]]!r} on seem to hold "
            "symbols; choose them with data.columns=FIRST:LAST"
        )
    return places


def _is_binary(cells: pd.Series) -> bool:
    texts = set(cells) - {"", "NA", "NaN", "nan"}
    return all(_ON.fullmatch(text) or _OFF.fullmatch(text) for text in texts)


def _are_indicators(columns: pd.DataFrame, table: DataTable) -> bool:
    """Whether each row is a frame, and not a sequence of 0 and 1."""
    if columns.shape[1] < 2 or not all(_is_binary(cells) for _, cells in columns.items()):
        return False
    exclusive = np.sum([_on(cells) for _, cells in columns.items()], axis=0).max() <= 1
    if exclusive == (len(_stems(columns.columns)) > 1):
        return bool(exclusive)
    raise InputError(
        f"{table.source} holds only 0 and 1: set data.format=indicators if each column is a "
        "behaviour and each row a frame, or data.format=wide if each row is a sequence"
    )


@register("indicators", options=("columns", *OF_TABLES, *OF_TIMES))
def read_indicators(file: File, options: Options) -> list[Events]:
    """A frame's symbol names the columns that are on: "rest", "rest+sniff" or "none"."""
    return each_sheet(_tables(file, options, "labels"), partial(_indicator_events, options=options))


def _indicator_events(table: DataTable, options: Options) -> Events:
    whole = table.read()
    taken = choose(whole, _other_roles(options))
    places = choose(whole, options.columns) or [
        place
        for place, (name, cells) in enumerate(whole.items())
        if place not in taken and not _IDENTIFIER.fullmatch(name) and _is_binary(cells)
    ]
    if not places:
        raise InputError(f"{table.source} has no columns of 0 and 1")
    roles = roles_of(table, options, list(whole.columns[places]))
    return row_events(table, roles, options, partial(_behaviours, options=options))


def _on(cells: pd.Series) -> np.ndarray:
    return cells.isin(list(filter(_ON.fullmatch, cells.unique()))).to_numpy()


def _behaviours(columns: list[pd.Series], options: Options) -> pd.Series:
    """A frame with a missing value is missing. But where nothing is 0, a blank stands for it."""
    missing = options.missing_besides_labels
    if not any(_OFF.fullmatch(text) for cells in columns for text in cells.unique()):
        missing -= {""}
    for cells in columns:
        for text in set(cells.unique()) - missing - {""}:
            if not (_ON.fullmatch(text) or _OFF.fullmatch(text)):
                line = cells.index[np.argmax(cells == text)]
                raise InputError(f"{describe(cells)}, line {line}: {text!r} is neither 0 nor 1")
    names = np.array([cells.name for cells in columns], dtype=object)
    on = np.column_stack(list(map(_on, columns)))
    packed = np.packbits(on, axis=1)
    _, rows, codes = np.unique(packed.view(f"S{packed.shape[1]}").ravel(), True, True)
    symbols = np.array([_AND.join(names[on[row]]) or NO_BEHAVIOUR for row in rows], dtype=object)
    lacking = np.any([cells.isin(missing) for cells in columns], axis=0)
    found = np.where(lacking, "", symbols[codes])
    return pd.Series(found, columns[0].index, object, f"{names[0]}:{names[-1]}")
