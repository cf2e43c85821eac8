"""Tables with a symbol per row, among them Raven's selections and BORIS's events."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from hcm.core.errors import InputError
from hcm.data.files.cells import as_list, check_labels, describe, spellings
from hcm.data.files.columns import column
from hcm.data.files.doubts import doubt
from hcm.data.files.events import Events
from hcm.data.files.formats import exports
from hcm.data.files.formats.times import read_times, time_columns
from hcm.data.files.options import Options
from hcm.data.files.tables import Table, TableReader
from hcm.data.files.text import EmptyFileError

# A comment, a spreadsheet's error such as #REF!, or the foot of a table.
_NO_LABEL = re.compile(r"# .+|#[A-Z/0]+[!?]|(Grand )?Total:?")


def read_long(path: Path, options: Options) -> list[Events]:
    expect = [options.column, *as_list(options.group), *as_list(options.time)]
    tables = TableReader(**options.of_tables()).tables(path, expect, "labels")
    return list(each_sheet(tables, lambda table: _events(table, options)))


def each_sheet(tables: list[Table], read: Callable[[Table], Events]) -> Iterator[Events]:
    """Where a workbook has several, the sheet's name goes before that of each group."""
    if len(tables) == 1:
        yield read(tables[0])
        return
    for table in tables:
        with suppress(EmptyFileError):
            events = read(table)
            yield replace(events, groups=[f"{table.sheet.name} {g}".strip() for g in events.groups])


def _events(table: Table, options: Options) -> Events:
    names, groups = table.header.names, as_list(options.group)
    if export := exports.recognise(table, options.format):
        return events_of_columns(*export(table, options), options, warn_of_order=False)
    times = time_columns(names, as_list(options.time), table.source)
    if options.column is None and len(names) > 1:
        whole = table.read()
        if whole.shape[1] > 1:
            raise InputError(
                f"{table.source} has several columns: choose one with data.column= from "
                f"{', '.join(map(repr, whole.columns))}; or, if each row is a sequence, set "
                "data.format=wide"
            )
        cells, *others = whole.iloc[:, 0], *(column(whole, name) for name in groups + times)
    else:
        label = 1 if options.column is None else options.column
        cells, *others = table.columns([label, *groups], numeric=times)
    return events_of_columns(cells, others[: len(groups)], others[len(groups) :], options)


def group_codes(groups: list[pd.Series], options: Options) -> tuple[np.ndarray, list[str]]:
    """The number of each row's group, in the order in which they appear, and their names."""
    cells, *others = groups
    codes, distinct = cells.factorize()
    texts = distinct.tolist()
    missing = options.missing_besides_labels
    if lacking := [place for place, text in enumerate(texts) if text in missing]:
        line = cells.index[np.argmax(codes == lacking[0])]
        raise InputError(f"{cells.attrs['path']}, line {line}: {cells.name!r} has no value")
    check_labels(texts, len(cells), describe(cells))
    merged, names = pd.factorize(np.array(list(spellings(texts).values()), dtype=object))
    if not others:
        return merged[codes], names.tolist()
    inner, inner_names = group_codes(others, options)
    codes, pairs = pd.factorize(merged[codes] * len(inner_names) + inner)
    places = zip(*np.divmod(pairs, len(inner_names)), strict=True)
    return codes, [f"{names[outer]} {inner_names[own]}" for outer, own in places]


def events_of_columns(
    cells: pd.Series,
    groups: list[pd.Series],
    times: list[pd.Series],
    options: Options,
    *,
    warn_of_order: bool = True,
) -> Events:
    """Each group's rows make a sequence, in order of time if there are `times`."""
    codes, distinct = cells.factorize()
    symbols = distinct.tolist()
    present = set(symbols).difference(options.missing)
    check_labels(present, len(cells), describe(cells))
    if strays := sorted(filter(_NO_LABEL.fullmatch, present)):
        doubt(
            cells.attrs["path"],
            f"{strays[0]!r} was taken for a label; if it is a comment, an error or a footer, "
            "remove its rows, or add it to data.missing",
        )
    events = Events.coded(f"column {cells.name!r}", symbols, codes, [len(cells)])
    if groups:
        group, names = group_codes(groups, options)
        events = replace(events, group=group, groups=names, first=np.diff(group, prepend=-1) != 0)
        if len(groups) > 1:
            who, whos = group_codes(groups[:1], options)
            events.subjects = [whos[who[i]] for i in np.unique(group, return_index=True)[1]]
        if np.count_nonzero(events.first) > len(names):
            events = _sorted(events, np.argsort(group, kind="stable"))
    if not times:
        return events
    starts, ends, unit = read_times(times, options.missing_besides_labels)
    labelled = np.array([symbol in present for symbol in symbols])[codes]
    if (untimed := np.isnan(starts) & labelled).any():
        raise InputError(
            f"{describe(times[0])}, line {cells.index[untimed][0]}: the time is missing"
        )
    rows = events.starts  # a row without symbol and time stays behind the one before it
    starts, ends = (pd.Series(each[rows]).ffill().bfill().to_numpy() for each in (starts, ends))
    order = np.lexsort((starts, events.group))
    if warn_of_order and (np.diff(order) < 0).any():
        doubt(
            cells.attrs["path"],
            f"the rows were put in order of {times[0].name!r}; if that clock starts again for "
            "each recording, name the recordings' column with data.group",
        )
    kind = f"{events.kind}, timed by {' and '.join(repr(each.name) for each in times)}"
    timed = replace(events, kind=kind, starts=starts, ends=ends, time_unit=unit, timed=True)
    return _sorted(timed, order)


def _sorted(events: Events, order: np.ndarray) -> Events:
    group = events.group[order]
    return replace(
        events,
        codes=events.codes[order],
        first=np.diff(group, prepend=-1) != 0,
        group=group,
        starts=events.starts[order],
        ends=events.ends[order],
    )
