"""Numbers over time, from a table of time × channel or from a .npy file."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from hcm.core.errors import InputError
from hcm.data.files.cells import MISSING, NULLS, choose, is_number, numbers
from hcm.data.files.remarks import note
from hcm.data.files.tables import DataTable

_TIME = re.compile(r"(time|timestamp|date|frame|second)s?([\W_].*)?")
_COUNTER = re.compile(r"|t|tr|index|unnamed: 0|volumes?([\W_].*)?|.*coords")
_FEWEST_STEPS = 5  # from which a column without a telling name is taken for a clock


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


def _counts_time_by_name(cells: pd.Series) -> bool:
    """Whether a column is named as a clock and runs like one. It may start again."""
    name = str(cells.name).casefold()
    if not (_TIME.fullmatch(name) or _COUNTER.fullmatch(name)):
        return False
    if not all(map(is_number, cells)):
        return cells.is_unique or bool(_TIME.fullmatch(name))
    steps = np.diff(numbers(cells))
    rises, falls = np.sum(steps > 0), np.sum(steps < 0)
    least = 0.25 if _TIME.fullmatch(name) else 0.8  # a coarse clock stands still between ticks
    return bool(rises >= least * len(steps) and falls <= rises / 3)


def _even_steps(cells: pd.Series) -> float:
    """The share of a column's steps that are its usual step forward."""
    if len(cells) <= _FEWEST_STEPS or not all(map(is_number, cells)):
        return 0.0
    steps = np.diff(numbers(cells))
    usual = np.median(steps)
    return float(np.isclose(steps, usual, rtol=0.02).mean()) if usual > 0 else 0.0


def _not_clocks(table: pd.DataFrame) -> list[int]:
    """The places of the columns that do not count time."""
    everything = list(range(table.shape[1]))
    places = [place for place in everything if not _counts_time_by_name(table.iloc[:, place])]
    if len(everything) == 1 or not places:
        return everything
    source, name = table.attrs["path"], table.columns[0]
    even = _even_steps(table.iloc[:, 0]) if 0 in places else 0.0
    others = [place for place in places if place != 0]
    if not others:
        return places
    if even == 1 or (0 not in places and name == ""):
        note(source, "the first column counts up, and was left out (data.columns=: takes all)")
        return others
    if even >= 0.8:
        raise InputError(
            f"{source}: the first column mostly counts up; if it is a channel, set data.columns=:, "
            f"""and if it is a clock, "data.columns='{table.columns[others[0]]}:'\""""
        )
    return places


def read_channels(
    table: DataTable, columns: list[str] | None, *, may_be_empty: bool = False
) -> tuple[np.ndarray, list[str]]:
    """A (time, channel) array and the channels' names: `columns`, or all that do not count time.

    No value may be missing, except that with `may_be_empty` a whole channel may be NaN.
    """
    cells = table.read()
    series = [cells.iloc[:, place] for place in choose(cells, columns) or _not_clocks(cells)]
    try:
        values = np.column_stack([numbers(each, (*MISSING, *NULLS)) for each in series])
    except InputError as error:
        raise InputError(f"{error}; data.columns can choose the channels") from error
    lacking = ~np.isfinite(values)
    if may_be_empty:
        lacking[:, np.isnan(values).all(axis=0)] = False
    if lacking.any():
        row, channel = np.argwhere(lacking)[0]
        raise InputError(
            f"{table.source} has {lacking.sum():,} missing or infinite values, the first in line "
            f"{cells.index[row]}, column {series[channel].name!r} (row {row + 1} of the data): "
            "fill or remove them"
        )
    return values, [str(each.name) for each in series]
