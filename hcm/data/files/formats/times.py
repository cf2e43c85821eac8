"""A table's times as seconds or frames: from numbers, from h:mm:ss, or from dates."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from hcm.core.errors import InputError
from hcm.data.files.cells import NULLS, describe, is_number, numbers, plain_name
from hcm.data.files.columns import has_column

_ENDINGS = {"start": ("end", "stop"), "begin": ("end",), "onset": ("offset",)}
_FRAMES = re.compile(r"(?!.*(time|sec|\(s\))).*frame", re.IGNORECASE)
_MILLISECONDS = re.compile(r"(?<![a-z])(ms|msec|millis|milliseconds)(?![a-z])", re.IGNORECASE)
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):(\d+(?:[.,]\d*)?)")


def end_column(names: Sequence[str], start: object) -> list[str]:
    """The column that closes `start`, such as "offset" for "onset", if there is one."""
    plain = plain_name(start)
    for word, endings in _ENDINGS.items():
        if word in plain:
            for name in (*(plain.replace(word, ending) for ending in endings), "duration"):
                if has_column(names, name):
                    return [name]
    return []


def _clock_seconds(text: str) -> float:
    match = _CLOCK.fullmatch(text)
    if match is None:
        return np.nan
    return 3600 * int(match[1] or 0) + 60 * int(match[2]) + float(match[3].replace(",", "."))


def _values(cells: pd.Series, missing: Collection[str]) -> tuple[np.ndarray, bool]:
    """Seconds or frames, with NaN for none; and whether they are dates."""
    example = next((text for text in cells if text not in missing), "0")
    if is_number(example):
        return numbers(cells, missing) / (
            1000 if _MILLISECONDS.search(str(cells.name)) else 1
        ), False
    texts, are_dates = cells.astype(object), not _CLOCK.fullmatch(example)
    if are_dates:
        dates = pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True)
        seconds = (dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
    else:
        seconds = texts.map(_clock_seconds)
    if len(wrong := texts[seconds.isna() & ~texts.isin(missing)]):
        raise InputError(
            f"{describe(cells)}, line {wrong.index[0]}: {wrong.iloc[0]!r} is not a time; expected "
            "seconds, h:mm:ss, or a date such as 2024-12-31 23:59:00"
        )
    return seconds.to_numpy(dtype=float), are_dates


def read_times(
    times: list[pd.Series], missing: Collection[str]
) -> tuple[np.ndarray, np.ndarray, str]:
    """Starts, ends and their unit. Dates count from the earliest. What has no end is a point."""
    missing = {*missing, *NULLS}
    starts, are_dates = _values(times[0], missing)
    unit = "frames" if _FRAMES.match(str(times[0].name)) else "seconds"
    ends = starts + (unit == "frames")
    if len(times) > 1:
        given = _values(times[1], missing)[0]
        if "duration" in plain_name(times[1].name):
            given = starts + given
        if (early := given < starts).any():
            raise InputError(
                f"{describe(times[1])}, line {times[1].index[early][0]}: it ends before it starts"
            )
        ends = np.where(np.isnan(given), ends, given)
    origin = np.nanmin(starts) if are_dates else 0
    return starts - origin, ends - origin, unit
