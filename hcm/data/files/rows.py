"""From a table with an event in each row to sequences: filter, group, order, and pair the rows."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import filterfalse
from typing import Any

import numpy as np
import pandas as pd

from hcm.core.errors import InputError
from hcm.data.files.cells import check_labels, describe, plain_name, spellings
from hcm.data.files.events import Events
from hcm.data.files.options import Options
from hcm.data.files.remarks import note
from hcm.data.files.roles import STATUSES, Roles
from hcm.data.files.tables import DataTable
from hcm.data.files.text import EmptyFileError
from hcm.data.files.times import DAY, TimeReader, Times, is_time

Columns = dict[object, pd.Series]  # by the name or the number that they were asked for


def each_sheet(tables: list[DataTable], read: Callable[[DataTable], Events]) -> list[Events]:
    """Where a workbook has several, the sheet's name goes before that of each group."""
    if len(tables) == 1:
        return [read(tables[0])]
    return list(_named_by_sheet(tables, read))


def _named_by_sheet(
    tables: list[DataTable], read: Callable[[DataTable], Events]
) -> Iterator[Events]:
    for table in tables:
        with suppress(EmptyFileError):
            events, name = read(table), table.sheet.name
            groups = [f"{name} {group}".strip() for group in events.groups]
            yield replace(events, groups=groups, subjects=events.subjects or [name] * len(groups))


def chosen_rows(table: DataTable, options: Options, texts: list[Any], times: list[Any]) -> Columns:
    """These columns, in the rows that `where` keeps. They are indexed by line."""
    where = options.row_filter
    texts = [name for name in dict.fromkeys([*texts, *where.values]) if name is not None]
    times = [name for name in times if name is not None and name not in texts]
    columns: Columns = dict(zip([*texts, *times], table.columns(texts, times), strict=True))
    if not where.values:
        return columns
    missing = options.missing_in_fields
    kept = np.all([where.matches(columns[name], name, missing) for name in where.values], axis=0)
    if not kept.any():
        held = "; ".join(f"{n} holds {', '.join(columns[n].unique()[:8])}" for n in where.values)
        raise EmptyFileError(f"no row of {table.source} matches data.where: {held}")
    return {name: cells[kept] for name, cells in columns.items()}


def group_codes(groups: list[pd.Series], options: Options) -> tuple[np.ndarray, list[str]]:
    """The number of each row's group, in the order in which they appear, and their names."""
    cells, *others = groups
    codes, distinct = cells.factorize()
    texts, missing = distinct.tolist(), options.missing_besides_labels
    if options.missing is None and any(re.fullmatch("(?!NA$)[A-Z]{1,3}", text) for text in texts):
        missing -= {"NA"}  # among ids such as MZ and NB
    if lacking := [place for place, text in enumerate(texts) if text in missing]:
        line, text = cells.index[np.argmax(codes == lacking[0])], texts[lacking[0]]
        advice = f"; if {text} is a name and not missing, set data.missing=[]" if text else ""
        raise InputError(f"{cells.attrs['path']}, line {line}: {cells.name!r} has no value{advice}")
    check_labels(texts, len(cells), describe(cells))
    merged, names = pd.factorize(np.array(list(spellings(texts).values()), dtype=object))
    if not others:
        return merged[codes], names.tolist()
    inner, inner_names = group_codes(others, options)
    codes, pairs = pd.factorize(merged[codes] * len(inner_names) + inner)
    places = zip(*np.divmod(pairs, len(inner_names)), strict=True)
    return codes, [f"{names[outer]} {inner_names[own]}".strip() for outer, own in places]


def row_events(
    table: DataTable, roles: Roles, options: Options, label: Callable[[list[pd.Series]], pd.Series]
) -> Events:
    """Each group's rows make a sequence. `label` makes one column of those in `roles.labels`."""
    texts = [*roles.labels, *roles.groups, roles.status, roles.date, *roles.identity]
    columns = chosen_rows(table, options, texts + roles.same_event, [roles.start, roles.end])
    cells = label([columns[name] for name in roles.labels])
    if roles.same_event:
        keys = pd.concat([columns[name] for name in (*roles.same_event, *roles.groups)], axis=1)
        labelled_first = np.argsort((cells == "").to_numpy(), kind="stable")
        once = np.sort(labelled_first[~keys.iloc[labelled_first].duplicated().to_numpy()])
        cells, columns = cells.iloc[once], {name: c.iloc[once] for name, c in columns.items()}
    codes, distinct = cells.factorize()
    events = Events.coded(f"column {cells.name!r}", distinct.tolist(), codes, [len(cells)])
    events.in_fields = not roles.annotations
    if roles.groups:
        events = _grouped(events, columns, roles, options)
    rows = events.starts  # the place of each event's row in the columns
    if roles.start is not None:
        events, rows = _timed(events, columns, roles, options)
    events = events if roles.status is None else _paired(events, rows, columns, roles, options)
    if options.where and not events.timed:  # frames count the rows that were left out too
        frames = cells.index.to_numpy() - table.first_line
        events = replace(events, starts=frames[events.starts], ends=frames[events.ends - 1] + 1)
    return events


def _grouped(events: Events, columns: Columns, roles: Roles, options: Options) -> Events:
    groups = [columns[name] for name in roles.groups]
    if roles.blank_group:
        groups = [cells.astype(object).replace("", roles.blank_group) for cells in groups]
    group, names = group_codes(groups, options)
    events = replace(events, group=group, groups=names, first=np.diff(group, prepend=-1) != 0)
    if roles.subject is not None:
        who, subjects = group_codes([groups[roles.groups.index(roles.subject)]], options)
        events.subjects = [subjects[who[row]] for row in np.unique(group, return_index=True)[1]]
    if np.count_nonzero(events.first) > len(names):
        return events.sorted(np.argsort(group, kind="stable"))
    return events


def _timed(
    events: Events, columns: Columns, roles: Roles, options: Options
) -> tuple[Events, np.ndarray]:
    """The events in order of time, and the place of each one's row."""
    start, end, date = (columns.get(name) for name in (roles.start, roles.end, roles.date))
    assert start is not None
    reader = TimeReader(
        missing=options.missing_besides_labels,
        time_unit=options.time_unit or ("s" if roles.orders_only else None),
        dayfirst=options.dayfirst,
        fps=options.fps,
    )
    if roles.orders_only:
        in_order = _is_in_order(events, reader, start, date)
        if in_order is None:  # nobody asked for this column, so its flaws are passed over
            reader.missing = {*reader.missing, *filterfalse(is_time, map(str, start.unique()))}
            in_order = _is_in_order(events, reader, start, date)
        if in_order is not False:
            return events, events.starts
    times = reader.read(start, end, date)
    if not roles.orders_only:
        events = _with_times(events, times, start, end, options)
    rows = events.starts
    starts = times.starts[rows]
    if np.isnan(starts).any():  # a row without a time stays behind the one before it
        starts = pd.Series(starts).ffill().bfill().to_numpy()
    ends = None if times.ends is None else times.ends[rows]
    if times.form == "clock":
        days = _days_passed(events, starts)
        starts, ends = starts + days, None if ends is None else ends + days
    falls = _falls(events, starts)
    if not roles.orders_only:
        points = starts + 1 if times.unit == "frames" else starts  # where there is no end
        ends = points if ends is None else np.where(np.isnan(ends), points, ends)
        by = " and ".join(repr(each.name) for each in (start, end) if each is not None)
        events = replace(events, starts=starts, ends=ends, time_unit=times.unit, timed=True)
        events.kind += f", timed by {by}"
    if options.order == "rows":
        return replace(events, first=events.first | falls), rows
    is_absolute = times.form == "dates" and bool(roles.groups or roles.evidence != "clock")
    is_sure = options.order == "time" or roles.evidence == "export" or is_absolute
    if not falls.any() or not (is_sure or _are_unsorted(events, starts, falls, roles, start)):
        return events, rows
    note(start.attrs["path"], f"the rows were put in order of {start.name!r}")
    order = np.lexsort((starts, events.group))
    ordered = events.sorted(order)
    if roles.orders_only:  # frames count the rows in their new order
        ordered = replace(ordered, starts=events.starts, ends=events.ends)
    return ordered, rows[order]


def _is_in_order(
    events: Events, reader: TimeReader, start: pd.Series, date: pd.Series | None
) -> bool | None:
    """None if the column cannot be read as times."""
    try:
        times = replace(reader, dayfirst=bool(reader.dayfirst)).read(start, None, date)
    except InputError:
        return None
    return not _falls(events, times.starts[events.starts]).any()


def _falls(events: Events, starts: np.ndarray) -> np.ndarray:
    """A mask of the events that start before the one before them in their sequence."""
    return np.append(False, starts[1:] < starts[:-1]) & ~events.first


def _with_times(
    events: Events, times: Times, start: pd.Series, end: pd.Series | None, options: Options
) -> Events:
    """Check the times. A row that only declares a label, which no event has, is left out."""
    if end is not None and times.ends is not None and (early := times.ends < times.starts).any():
        raise InputError(f"{describe(end)}, line {end.index[early][0]}: it ends before it starts")
    rows = events.starts
    if not (untimed := np.isnan(times.starts)[rows]).any():
        return events
    unused = ~np.isin(events.codes, events.codes[~untimed])
    declares = untimed & unused & (times.ends is not None and ~(times.ends[rows] > 0))
    labelled = np.array([symbol not in options.missing_in_fields for symbol in events.symbols])
    if (wrong := untimed & ~declares & labelled[events.codes]).any():
        advice = "" if options.time is not None else "; data.order=rows reads without times"
        line = start.index[rows[wrong][0]]
        raise InputError(f"{describe(start)}, line {line}: the time is missing{advice}")
    declares &= labelled[events.codes]
    if declares.all():
        raise EmptyFileError(f"{start.attrs['path']} only declares labels, and has no events")
    return events.take(np.flatnonzero(~declares))


def _days_passed(events: Events, seconds: np.ndarray) -> np.ndarray | int:
    """The seconds to add to times of day, where the clock passes midnight."""
    steps = np.where(events.first, 0, np.diff(seconds, prepend=0))
    if seconds.max() >= DAY or steps.min() >= 0:
        return 0
    if (steps[steps < 0] < -DAY / 2).all() and steps.max() < 2 * DAY / 3:  # the rows are in order
        nights = np.cumsum(steps < 0)
        return DAY * (nights - np.maximum.accumulate(np.where(events.first, nights, 0)))
    rising = np.sort(seconds)
    pauses = np.diff(rising)
    around_midnight = pauses.max() > 2 * DAY / 3
    return DAY * (seconds <= rising[pauses.argmax()]) if around_midnight else 0


def _are_unsorted(
    events: Events, starts: np.ndarray, falls: np.ndarray, roles: Roles, start: pd.Series
) -> bool:
    """Whether times fall because the rows are out of order, and not as a clock starts again."""
    table = pd.DataFrame({"group": events.group, "code": events.codes, "start": starts})
    since = starts - table.groupby("group")["start"].transform("min").to_numpy()
    rises = np.count_nonzero((np.diff(starts, prepend=0) > 0) & ~events.first)
    in_order = rises / (rises + np.count_nonzero(falls))
    at = np.flatnonzero(falls)
    from_the_top = (since[at] == 0).all() and (since[events.first] == 0).all()
    changes = events.first | (np.diff(events.codes, prepend=-1) != 0)
    by_label = changes.sum() == len(table.drop_duplicates(["group", "code"])) < len(starts)
    by_label &= changes[at].all() and 2 * len(at) >= np.count_nonzero(changes & ~events.first)
    if not rises or (by_label and not from_the_top):
        return True
    at = at[at + 1 < len(starts)]
    replays = (since[at] <= since[at - 1] / 2) & (since[at + 1] <= since[at - 1] * 1.5)
    restarts = (from_the_top and in_order >= 0.5) or (
        in_order > 2 / 3 and (replays & ~(falls | events.first)[at + 1]).any()
    )
    line = start.index[0] if not len(at) else start.index[min(at[0], len(start) - 1)]
    if restarts and roles.evidence != "clock":
        raise InputError(
            f"{describe(start)} starts again, near line {line}: name the column that tells the "
            "recordings apart in data.group, or set data.order=rows to begin a new sequence there, "
            "or data.order=time to sort all rows by it"
        )
    if not restarts and roles.evidence == "clock" and in_order < 0.8:
        raise InputError(
            f"{describe(start)} is out of order: set data.order=time to sort the rows by it, or "
            "data.order=rows if it is no clock"
        )
    return not restarts


def _paired(
    events: Events, rows: np.ndarray, columns: Columns, roles: Roles, options: Options
) -> Events:
    """Make one event of a start and its stop. `rows` has the place of each event's row."""
    cells = columns[roles.status]
    meanings = {text: STATUSES.get(plain_name(text), "point") for text in cells.unique()}
    if len(set(meanings.values()) - {"point"}) < 2:
        return events
    statuses = [meanings[text] for text in np.asarray(cells)[rows]]
    shared = (np.asarray(columns[name])[rows] for name in roles.identity)
    keys = zip(events.group.tolist(), events.codes.tolist(), *shared, strict=True)
    begun: dict[tuple[Any, ...], deque[int]] = defaultdict(deque)
    kept, ends, unmatched = [], events.ends.copy(), 0
    for place, (status, key) in enumerate(zip(statuses, keys, strict=True)):
        if status == "start":
            begun[key].append(place)
        if status in ("stop", "complete") and begun[key]:
            ends[begun[key].popleft()] = ends[place] if not events.timed else events.starts[place]
        elif status in ("stop", "other"):
            unmatched += 1
        else:
            kept.append(place)
    source = cells.attrs["path"]
    note(source, f"a start and its stop in {cells.name!r} make one event")
    if unmatched:
        note(source, "rows left out that neither start an event nor stop one that was started")
    if any(begun.values()):
        note(source, "starts without a stop have no duration")
    return replace(events, ends=ends).take(np.array(kept, dtype=int))
