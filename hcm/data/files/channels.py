"""Numbers over time, from a table of time × channel or from a .npy file."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from hcm.core.errors import InputError
from hcm.data.files.cells import is_number, numbers
from hcm.data.files.tables import TABLE_SUFFIXES, column, read_table
from hcm.data.files.text import read_text

_WHOLE = re.compile(r"-?\d+([.,]0*)?")
_CLOCK = re.compile(r"|t|tr|index|unnamed: 0|(time|timestamp|date|frame|volume|second)s?([\W_].*)?")


def open_array(path: Path) -> np.ndarray:
    """A .npy file of numbers, mapped and not yet read. No code from the file is run."""
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except Exception as error:  # the header is parsed as Python, which can fail in many ways
        raise InputError(
            f"{path} is damaged, truncated, ragged or not a .npy file of numbers"
        ) from error
    if array.dtype.kind not in "biuf" or not array.size:
        raise InputError(f"{path} holds {array.dtype} of shape {array.shape}: expected numbers")
    return array


def _spaced_table(path: Path) -> pd.DataFrame | None:
    """The table if its columns are parted by spaces, as NumPy, MATLAB, FSL and AFNI write them."""
    if path.suffix.lower().startswith(".xls"):
        return None
    lines = enumerate(read_text(path).split("\n"), start=1)
    rows = {n: line.split() for n, line in lines if line.strip() and line.lstrip()[0] != "#"}
    last = next(reversed(rows.values()), [])
    if len(last) < 2 or not all(is_number(cell) and cell[-1] != "," for cell in last):
        return None
    first = next(iter(rows))
    names = [str(i + 1) for i in range(len(rows[first]))]
    if not any(map(is_number, rows[first])):
        names = [name.strip('"') for name in rows.pop(first)]
    for line, cells in rows.items():
        if len(cells) != len(names):
            raise InputError(
                f"{path} is ragged: line {line} has {len(cells)} cells, not {len(names)}"
            )
    table = pd.DataFrame(rows.values(), index=list(rows), columns=names, dtype=object)
    table.attrs["path"] = str(path)
    return table


def _with_numbered_header(table: pd.DataFrame) -> pd.DataFrame:
    """Take a first row of 0, 1, 2, ... for the header, unless it could as well be data."""
    named = np.array([bool(name) for name in table.columns])
    first, width = table.iloc[0, named].tolist(), int(named.sum())
    counting = any(first == [str(i + start) for i in range(width)] for start in (0, 1))
    if not (counting and width > 1 and all(name.isdigit() for name in table.columns[named])):
        return table
    rest = set(table.iloc[1:, named].to_numpy().ravel())
    if named.all() and first[-1] in rest and all(map(_WHOLE.fullmatch, rest)):
        return table
    return table.iloc[1:].set_axis(table.iloc[0].tolist(), axis=1)


def _is_clock(cells: pd.Series, first: bool) -> bool:
    """Whether a column counts time: by its name and no repeats, or as a first one of even steps."""
    if _CLOCK.fullmatch(str(cells.name).casefold()) and cells.is_unique:
        return not all(map(is_number, cells)) or bool((np.diff(numbers(cells)) > 0).all())
    if not (first and len(cells) > 5 and all(map(is_number, cells))):
        return False
    steps = np.diff(numbers(cells))
    return bool(steps[0] > 0 and np.allclose(steps, steps[0], rtol=0.02))


def read_channels(path: Path, columns: list[str] | None = None) -> tuple[np.ndarray, list[str]]:
    """A (time, channel) array and the channels' names: `columns`, or all that do not count time."""
    table = None if path.suffix.lower() in TABLE_SUFFIXES else _spaced_table(path)
    if table is None:
        table = read_table(path, expect=columns or ())
    if table.shape[1] == 1 and (spaced := _spaced_table(path)) is not None:
        table = spaced
    table = _with_numbered_header(table) if len(table) > 1 else table
    if columns:
        series = [column(table, name) for name in columns]
    else:
        series = [table.iloc[:, i] for i in range(table.shape[1])]
        series = [cells for i, cells in enumerate(series) if not _is_clock(cells, i == 0)] or series
    try:
        values = np.column_stack([numbers(cells) for cells in series])
    except InputError as error:
        raise InputError(f"{error}; data.columns can choose the channels") from error
    if not np.isfinite(values).all():
        row, channel = np.argwhere(~np.isfinite(values))[0]
        raise InputError(
            f"{path} has {np.sum(~np.isfinite(values)):,} missing or infinite values, the first in "
            f"line {table.index[row]}, column {series[channel].name!r}: fill or remove them"
        )
    return values, [str(cells.name) for cells in series]
