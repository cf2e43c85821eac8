"""Tables that Raven and BORIS export, in which a row is not always an event."""

from collections.abc import Callable

import pandas as pd

from hcm.core.errors import InputError
from hcm.data.files.cells import as_list, plain_name
from hcm.data.files.columns import column, has_column
from hcm.data.files.doubts import doubt
from hcm.data.files.formats.times import read_times
from hcm.data.files.options import Options
from hcm.data.files.tables import Table

Chosen = tuple[pd.Series, list[pd.Series], list[pd.Series]]  # symbols, groups and times

_RAVEN_TIMES = ["Begin Time (s)", "End Time (s)"]
_BORIS_TIMES = ["Start (s)", "Stop (s)"]  # of aggregated events, which have a row each
_BORIS_STATUS = ("Status", "Behavior type")


def recognise(table: Table, format: str) -> Callable[[Table, Options], Chosen] | None:
    def has(*names: str) -> bool:
        return all(has_column(table.header.names, name) for name in names)

    if format == "raven" or (format == "auto" and has("Selection", *_RAVEN_TIMES)):
        return _raven
    shown = {cell for _, cells in table.sheet.head for cell in cells}
    paired = has("Time") and any(map(has, _BORIS_STATUS)) and shown & {"START", "STOP", "POINT"}
    like_boris = paired or has("Behavior", *_BORIS_TIMES)
    return _boris if format == "boris" or (format == "auto" and like_boris) else None


def _chosen(rows: pd.DataFrame, label: object, groups: list[object], times: list[str]) -> Chosen:
    return column(rows, label), [column(rows, g) for g in groups], [column(rows, t) for t in times]


def _raven(table: Table, options: Options) -> Chosen:
    """A selection has a row for each view and channel that shows it."""
    rows = table.read()
    if options.column is None and not has_column(table.header.names, "Annotation"):
        raise InputError(
            f"{table.source} is a Raven table: choose its labels with data.column= from "
            f"{', '.join(map(repr, rows.columns))}"
        )
    label = "Annotation" if options.column is None else options.column
    groups = as_list(options.group)
    same = [column(rows, name) for name in ("Selection", *_RAVEN_TIMES, *groups)]
    labelled_first = (column(rows, label) == "").sort_values(kind="stable").index
    again = pd.concat(same, axis=1).loc[labelled_first].duplicated().sort_index()
    return _chosen(rows[~again], label, groups, as_list(options.time) or _RAVEN_TIMES)


def _boris(table: Table, options: Options) -> Chosen:
    """Each observation is a recording."""
    rows, groups = table.read(), as_list(options.group)
    names = list(rows.columns)
    if has_column(names, "Subject"):
        subjects = column(rows, "Subject")
        rows[subjects.name] = subjects.replace("", "No focal subject")
        if subjects.nunique() > 1 and not groups:
            doubt(
                table.source,
                "the events of all subjects were put in one sequence; data.group=Subject makes "
                "one for each",
            )
    if has_column(names, "Observation id"):
        observations = column(rows, "Observation id")
        asked = [column(rows, name).name for name in groups]
        if observations.nunique() > 1 and observations.name not in asked:
            groups = [observations.name, *groups]
    times = _BORIS_TIMES
    if not has_column(names, _BORIS_TIMES[0]):
        rows, times = _paired(rows, options), ["Time", "Time of STOP"]
    given = as_list(options.time)
    if list(map(plain_name, given)) not in ([], [plain_name(times[0])]):
        times = given
    return _chosen(rows, "Behavior" if options.column is None else options.column, groups, times)


def _paired(rows: pd.DataFrame, options: Options) -> pd.DataFrame:
    """Without the STOP rows, whose times go to the START of the same subject and behaviour."""
    names = list(rows.columns)
    status = column(rows, next((n for n in _BORIS_STATUS if has_column(names, n)), "Status"))
    keys = [column(rows, name) for name in ("Observation id", "Subject") if has_column(names, name)]
    named = has_column(names, "Behavior") or options.column is None
    keys.append(column(rows, "Behavior" if named else options.column))
    time = column(rows, "Time")
    order = read_times([time], options.missing_besides_labels)[0].argsort(kind="stable")
    events = pd.concat([status.str.upper(), time, *keys], axis=1).iloc[order]
    begun: dict[tuple[str, ...], list[int]] = {}
    stops: dict[int, str] = {}
    for line, kind, at, *key in events.itertuples():
        waiting = begun.setdefault(tuple(key), [])
        if kind == "START":
            waiting.append(line)
        elif kind == "STOP" and waiting:
            stops[waiting.pop(0)] = at
        elif kind == "STOP":
            doubt(rows.attrs["path"], f"the STOP in line {line} has no START, and was left out")
    if unended := [line for waiting in begun.values() for line in waiting]:
        doubt(rows.attrs["path"], f"the START in line {min(unended)} has no STOP: it is a point")
    rows["Time of STOP"] = pd.Series(stops, dtype=object).reindex(rows.index, fill_value="")
    return rows[status.str.upper() != "STOP"]
