"""Tables with a symbol in each row, or a sequence in each cell; and Raven's and BORIS's tables."""

import re
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from hcm.core.errors import InputError, as_list
from hcm.data.files.ambiguity import check_cells
from hcm.data.files.cells import check_labels, describe, has_column, labels, plain_name, tokens
from hcm.data.files.dataframes import WITHIN_CELL
from hcm.data.files.events import Events
from hcm.data.files.formats import OF_TABLES, OF_TIMES, register
from hcm.data.files.options import Options
from hcm.data.files.roles import Roles, roles_of, sample, status_column
from hcm.data.files.rows import each_sheet, row_events
from hcm.data.files.tables import DataTable
from hcm.data.files.text import File

OPTIONS = ("column", "unit", "token_separator", *OF_TABLES, *OF_TIMES)
_RAVEN = ("Selection", "Begin Time (s)", "End Time (s)")
# The times of BORIS, of BORIS on a folder of pictures, and of The Observer.
_BEHAVIOUR_TIMES = ("Start (s)", "Time", "Image index start", "Image index", "Time_Relative_sf")
_BETWEEN_PARTS = "|"


def _is_raven(file: File) -> bool:
    return re.search(r'(?im)^"?Selection"?[\t,;].*Begin Time', file.start) is not None


def _is_boris(file: File) -> bool:
    return re.search(r'(?im)^"?(Observation id|.*Time_Relative_sf)"?[\t,;]', file.start) is not None


@register("table", options=OPTIONS)
@register("raven", options=OPTIONS, looks_like=_is_raven)
@register("boris", options=OPTIONS, looks_like=_is_boris)
def read_table(file: File, options: Options) -> list[Events]:
    expect = [*as_list(options.column), *as_list(options.group), *as_list(options.time)]
    tables = options.table_reader().tables(file, [*expect, *options.row_filter.values], "labels")
    return each_sheet(tables, partial(table_events, options=options))


def table_events(table: DataTable, options: Options) -> Events:
    roles = _roles(table, options)
    events = row_events(table, roles, options, partial(_joined, options=options))
    source = f"{table.source}, column {table.name_of(roles.labels[0])!r}"
    present = [text for text in events.symbols if text not in options.missing_in_fields]
    has_lists = any(text.endswith(WITHIN_CELL) for text in present)
    if has_lists or options.token_separator or options.unit in ("characters", "tokens"):
        return _cells_as_sequences(events, options, has_lists, grouped=bool(roles.groups))
    check_labels(present, len(events.codes), source)
    if options.unit == "auto" and len(roles.labels) == 1 and not events.timed:
        check_cells(present, len(events.codes), source)
    return events


def _roles(table: DataTable, options: Options) -> Roles:
    def has(*names: str) -> bool:
        return all(has_column(table.header.names, name) for name in names)

    given, chosen = as_list(options.column), options.format
    if chosen == "raven" or (chosen == "auto" and has(*_RAVEN)):
        if not (given or has("Annotation")):
            raise _choose_a_column(table.source, "is a Raven table", table.header.names)
        timed = replace(options, time=options.time or _RAVEN[1:])
        roles = roles_of(table, timed, given or ["Annotation"])
        # A selection has a row for each view and channel that shows it.
        return replace(roles, evidence="export", same_event=list(_RAVEN), annotations=True)
    is_log = has("Start (s)", "Stop (s)") or status_column(table, table.header.names)
    if chosen == "boris" or (chosen == "auto" and has("Behavior") and is_log):
        return _behaviour_roles(table, options, given or ["Behavior"])
    return roles_of(table, options, given or [_only_column(table, options)])


def _behaviour_roles(table: DataTable, options: Options, label: list[object]) -> Roles:
    """Each observation is a recording, and its subjects stay apart unless `group` is set."""
    names = table.header.names
    clocks = [name for name in _BEHAVIOUR_TIMES if has_column(names, name) and sample(table, name)]
    if options.time is None and clocks:
        options = replace(options, time=clocks[0])
    roles = replace(roles_of(table, options, label), annotations=True)
    taken = {table.name_of(name) for name in (*label, *roles.groups)}

    def if_several(pattern: str) -> list[object]:
        found = [n for n in names if n not in taken and re.fullmatch(pattern, plain_name(n))]
        return [name for name in found if table.columns([name])[0].nunique() > 1]

    groups = [*if_several("observation(id)?"), *(roles.groups or if_several("subject"))]
    subject = next(iter(roles.groups or groups), None) if len(groups) > 1 else None
    if any(plain_name(name).startswith("observation") for name in names):
        roles.evidence = "export"
    return replace(roles, groups=groups, subject=subject, blank_group="No focal subject")


def _only_column(table: DataTable, options: Options) -> object:
    """The one column that holds anything, besides row numbers and what other options name."""
    if len(table.header.names) == 1 and table.header.rows:
        return table.header.names[0]
    others = [*as_list(options.group), *as_list(options.time), *options.row_filter.values]
    names = list(table.read().columns)
    left = [name for name in names if name and name not in map(table.name_of, others)]
    if len(left) != 1 and len(names) != 1:
        raise _choose_a_column(table.source, "has several columns", names)
    return (left or names)[0]


def _choose_a_column(source: str, why: str, names: list[str]) -> InputError:
    return InputError(
        f"{source} {why}: choose one with data.column= from {', '.join(map(repr, names))}; or set "
        "data.format=wide if each row is a sequence, or data.format=indicators for 0/1 columns"
    )


def _joined(parts: list[pd.Series], options: Options) -> pd.Series:
    """A symbol from several columns, such as 60|24. After the first, a part may be empty."""
    if len(parts) == 1:
        return parts[0]
    missing = options.missing_in_fields
    columns = [
        labels(c, describe(c), missing - {""} if i else missing) for i, c in enumerate(parts)
    ]
    symbols = [
        "" if None in row else _BETWEEN_PARTS.join(row).rstrip(_BETWEEN_PARTS)
        for row in zip(*columns, strict=True)
    ]
    name = _BETWEEN_PARTS.join(str(cells.name) for cells in parts)
    return pd.Series(symbols, parts[0].index, object, name)


def _cells_as_sequences(
    rows: Events, options: Options, has_lists: bool, *, grouped: bool
) -> Events:
    """Each row's cell is a sequence, named by its group or else by its row."""

    def cut(text: str) -> object:
        if text in options.missing_in_fields:
            return []
        return tokens(text, WITHIN_CELL) if has_lists else options.symbols_in(text)

    sequences = np.empty(len(rows.symbols), dtype=object)
    for place, text in enumerate(rows.symbols):
        sequences[place] = cut(text)
    names = [rows.groups[g] if grouped else f"row {i + 1}" for i, g in enumerate(rows.group)]
    events = Events.of(f"the cells of {rows.kind}", sequences[rows.codes].tolist(), names)
    return replace(events, subjects=rows.subjects and [rows.subjects[g] for g in rows.group])
