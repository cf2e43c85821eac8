"""A table's times as seconds or frames: from numbers, from h:mm:ss, or from dates."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from hcm.core.errors import InputError
from hcm.data.files.cells import NULLS, describe, is_number, numbers, plain_name
from hcm.data.files.columns import place_of
from hcm.data.files.doubts import doubt

_ENDINGS = {"start": ("end", "stop"), "begin": ("end",), "onset": ("offset",)}
_FRAMES = re.compile(r"(?!.*(time|sec)).*(frame|sample$)")
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):(\d+(?:[.,]\d*)?)")
_WORD = re.compile(r"[A-Z]?[a-zµμ]+|[A-Z]+(?![a-z])")  # as in onset_ms, onsetMs or Onset (MS)
_DURATION = re.compile(r"duration|\b(dur|length)\b")
# The words for each unit that may end a column's name.
_UNITS = {
    "nanoseconds": r"ns|nsecs?|nanoseconds?",
    "microseconds": r"[uµμ]s|[uµμ]secs?|microseconds?",
    "milliseconds": r"ms|msecs?|millis|milliseconds?",
    "seconds": r"s|secs?|seconds?",
    "minutes": r"mins?|minutes?",
    "hours": r"h|hrs?|hours?",
    "frames": r"frames|samples",
}
_PER_SECOND = {"nanoseconds": 1e9, "microseconds": 1e6, "milliseconds": 1e3}
_IN_SECONDS = {"minutes": 60, "hours": 3600}


def _words(name: object) -> list[str]:
    return [word.lower() for word in _WORD.findall(str(name))]


def _unit(name: object) -> str | None:
    """The unit of a column of numbers, if its name tells it."""
    words = _words(name)
    if any(re.fullmatch(_UNITS["milliseconds"], word) for word in words):
        return "milliseconds"
    if words and not str(name).endswith("US"):  # in capitals, the unconditioned stimulus
        for unit, spelling in _UNITS.items():
            if re.fullmatch(spelling, words[-1]):
                return unit
    return "frames" if _FRAMES.match(plain_name(name)) else None


def _without_unit(name: str) -> str:
    """The plain name, so that "Duration (ms)" is "duration"."""
    plain, last = re.sub(r"[][()]", "", plain_name(name)), "".join(_words(name)[-1:])
    is_unit = re.fullmatch("|".join([*_UNITS.values(), "frame", "sample"]), last)
    return plain.removesuffix(last.casefold()) if is_unit else plain


def time_columns(names: Sequence[str], asked: list[object], source: str) -> list[object]:
    """Those `asked` for. A start gets the column that closes it, such as "offset" for "onset"."""
    if len(asked) != 1:
        return asked
    start = names[place_of(names, asked[0], source)]
    stem, unit = _without_unit(start), _unit(start)
    fitting = [name for name in names if ((_unit(name) or unit) == "frames") == (unit == "frames")]
    for word, endings in _ENDINGS.items():
        if word not in stem:
            continue
        for closing in (*(stem.replace(word, each) for each in (*endings, "duration")), "duration"):
            if found := [name for name in fitting if _without_unit(name) == closing]:
                return [*asked, max(found, key=lambda name: _unit(name) == unit)]
    return asked


def _clock_seconds(text: str) -> float:
    match = _CLOCK.fullmatch(text)
    if match is None:
        return np.nan
    return 3600 * int(match[1] or 0) + 60 * int(match[2]) + float(match[3].replace(",", "."))


def _values(cells: pd.Series, unit: str, missing: Collection[str]) -> tuple[np.ndarray, bool]:
    """Seconds or frames, with NaN for none; and whether they are dates. Numbers are in `unit`."""
    example = next((str(cell) for cell in cells if cell not in missing), "0")
    if is_number(example):
        if unit == "minutes" and str(cells.name).casefold().endswith("min"):
            doubt(
                describe(cells),
                "it was taken for minutes, not for a minimum; to confirm or correct that, end its "
                "name with (min) or (s)",
            )
        return numbers(cells, missing) * _IN_SECONDS.get(unit, 1) / _PER_SECOND.get(unit, 1), False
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
    """Starts, ends, and "seconds" or "frames". Dates count from the earliest.

    What has no end is a point. Ends whose name tells no unit have that of the starts.
    """
    missing, unit = {*missing, *NULLS}, _unit(times[0].name) or "seconds"
    starts, are_dates = _values(times[0], unit, missing)
    in_frames = unit == "frames"
    ends = starts + 1 if in_frames else starts
    if len(times) > 1:
        end_unit = _unit(times[1].name) or unit
        if (end_unit == "frames") != in_frames:
            raise InputError(
                f"{describe(times[1])} is in {end_unit} by its name, but {times[0].name!r} is in "
                f"{unit}: data.time takes two columns of frames, or two of times"
            )
        given = _values(times[1], end_unit, missing)[0]
        if _DURATION.search(" ".join(_words(times[1].name))):
            given = starts + given
        if in_frames and (given % 1 > 0).any() and not (starts % 1 > 0).any():
            doubt(
                describe(times[1]),
                "it was taken for frames, like the starts, but holds fractions; data.time=[START,"
                "END] names two columns of one unit",
            )
        if (early := given < starts).any():
            raise InputError(
                f"{describe(times[1])}, line {times[1].index[early][0]}: it ends before it starts"
            )
        ends = np.where(np.isnan(given), ends, given)
    origin = np.nanmin(starts) if are_dates else 0
    return starts - origin, ends - origin, "frames" if in_frames else "seconds"
