"""What each column of a table of events is for: by the options, and by what the table states."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from hcm.core.errors import InputError, as_list
from hcm.data.files.cells import MISSING, plain_name
from hcm.data.files.options import Options
from hcm.data.files.tables import DataTable
from hcm.data.files.times import clock_seconds, closing_column, is_clock, is_start, is_time, unit_of

# What a row of a log says of its event. A "complete" may come without a start; a "stop" may not.
STATUSES = {
    **dict.fromkeys(("start", "started", "begin", "onset", "statestart"), "start"),
    **dict.fromkeys(("stop", "stopped", "offset", "statestop"), "stop"),
    **dict.fromkeys(("complete", "completed", "end", "ended", "finish", "finished"), "complete"),
    **dict.fromkeys(("point", "statepoint", "pointevent"), "point"),
    **dict.fromkeys(("schedule", "assign", "reassign", "suspend", "resume", "withdraw"), "other"),
    **dict.fromkeys(("autoskip", "manualskip"), "other"),
    **dict.fromkeys(("ateabort", "piabort"), "stop"),
}
_MANY_FRAMES = 100
_DATE = re.compile("date|day", re.IGNORECASE)
_STATUS_NAME = re.compile(r"status|type|lifecycle|transition|state|event|action|phase|start.?stop")
# A stop belongs to the start that has the same values in these columns, as well as the same label.
_IDENTITY = re.compile(
    r"observation(id)?|subject|animal|individual|actor|behaviou?r|modifiers?#?\d*|case(id)?"
    r"|case:concept:name|concept:instance"
)


@dataclass(kw_only=True)
class Roles:
    """Each is the name or the number of a column."""

    labels: list[object]  # together they make a symbol
    groups: list[object]  # together they name a recording
    subject: object = None  # the independent unit, if it is not the file or the recording
    blank_group: str = ""  # the name of a group whose cell is empty, if that is allowed
    start: object = None
    end: object = None  # or a duration
    date: object = None  # the day, where `start` is a time of day
    # What `start` is: "stated" by the user, "export" in a program's own table, or going by its name
    # the "start" of events or a "clock".
    evidence: str = "stated"
    orders_only: bool = False  # whether frames stay rows, as the unit of `start` is not known
    status: object = None  # says whether a row starts or stops its event
    identity: list[object] = field(default_factory=list)  # what a start shares with its stop
    same_event: list[object] = field(default_factory=list)  # rows that agree in these count once
    annotations: bool = False  # whether NA is a label, as someone typed it


def roles_of(table: DataTable, options: Options, labels: list[object]) -> Roles:
    groups = as_list(options.group)
    roles = Roles(labels=labels, groups=groups, subject=groups[0] if len(groups) > 1 else None)
    taken = {table.name_of(name) for name in (*labels, *groups)}
    free = [name for name in table.header.names if name not in taken]
    free = [name for name in free if table.header.names.count(name) == 1]
    roles.status = status_column(table, free)
    if roles.status is not None:
        roles.identity = [name for name in free if _IDENTITY.fullmatch(plain_name(name))]
    named = [name for name in free if is_start(name) or is_clock(name) or _DATE.fullmatch(name)]
    timed = [name for name in named if _mostly(is_time, sample(table, name))]
    if options.time is not None:
        roles.start, roles.end = [*map(table.name_of, as_list(options.time)), None][:2]
    elif options.order != "rows":
        _find_clock(roles, table, timed)
        if options.order == "auto" and roles.evidence == "clock" and _is_by_frame(roles, table):
            roles.start = None
    if roles.start is None:
        if options.order == "time":
            raise InputError(f"data.order=time needs data.time, a column of {table.source}")
        return roles
    dates = [name for name in timed if _DATE.fullmatch(name)]
    dates = [name for name in dates if not sample(table, name)[0].isdecimal()]
    if roles.start in dates and _has_clock_times(table, roles.end):  # as in time=[date,time]
        roles.start, roles.end = roles.end, None
    if dates and _has_clock_times(table, roles.start):
        roles.date = dates[0]
    if roles.end is None and not roles.orders_only:
        roles.end = closing_column(table.header.names, str(roles.start))
    return roles


def sample(table: DataTable, name: object) -> list[str]:
    """The first cells of a column that are not missing."""
    return [cell for cell in table.first_cells(name) if cell not in MISSING]


def status_column(table: DataTable, names: list[str]) -> str | None:
    """The one that says whether a row starts or stops an event, by its name and its words."""
    for name in names:
        cells = sample(table, name)
        words = {cell: plain_name(cell) for cell in set(cells)}
        is_plain = {"start", "stop"} <= set(words.values())
        known = {cell for cell, word in words.items() if word in STATUSES}
        if (is_plain or _STATUS_NAME.search(plain_name(name))) and _mostly(
            known.__contains__, cells
        ):
            return name
    return None


def _mostly(holds: Callable[[str], bool], cells: list[str]) -> bool:
    return sum(map(holds, cells)) > 0.6 * len(cells)


def _has_clock_times(table: DataTable, name: object) -> bool:
    return name is not None and any(clock_seconds(cell) >= 0 for cell in sample(table, name)[:1])


def _find_clock(roles: Roles, table: DataTable, timed: list[str]) -> None:
    """Start times give each event its time. Any other clock only puts the rows in order."""
    if starts := list(filter(is_start, timed)):
        start = min(
            starts, key=lambda name: (unit_of(name) == "frames", "date" in plain_name(name))
        )
        roles.start, roles.evidence = start, "start"
        roles.orders_only = not unit_of(start) and all(map(str.isdecimal, sample(table, start)))
    elif clocks := list(filter(is_clock, timed)):
        roles.start = min(clocks, key=lambda name: "time" not in plain_name(name))
        roles.evidence, roles.orders_only = "clock", True


def _is_by_frame(roles: Roles, table: DataTable) -> bool:
    """Whether the table starts with many even steps through several labels, as a tracker writes.

    Its rows are then in order, and reading its clock would only take time.
    """
    clock = sample(table, roles.start)
    if len(clock) < _MANY_FRAMES or not all(re.fullmatch(r"\d+(\.\d*)?", cell) for cell in clock):
        return False
    steps = np.diff(np.array(clock, dtype=float))
    is_even = steps[0] > 0 and np.allclose(steps, steps[0], rtol=0.1)
    return bool(is_even) and len(set(sample(table, roles.labels[0]))) > 1
