"""A table's times as seconds or frames: from numbers, from h:mm:ss, or from dates."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hcm.core.errors import InputError
from hcm.data.files.cells import NULLS, describe, is_number, numbers, plain_name

DAY = 86_400
# By unit: the words for it that may end a column's name, and its seconds as a fraction.
UNITS = {
    "ns": (r"ns|nsecs?|nanoseconds?", 1, 1e9),
    "us": (r"[uµμ]s|[uµμ]secs?|microseconds?", 1, 1e6),
    "ms": (r"ms|msecs?|millis|milliseconds?", 1, 1e3),
    "s": (r"s|secs?|seconds?", 1, 1),
    "min": (r"mins?|minutes?", 60, 1),
    "h": (r"h|hrs?|hours?", 3600, 1),
    "days": (r"days", DAY, 1),
    "frames": (r"frames|samples", 1, 1),
}
_ENDINGS = {"start": ("end", "stop", "complete", "finish"), "begin": ("end",), "onset": ("offset",)}
_START = re.compile(r"(t|time|frame)?(start|begin|onset)(time.*|date|datetime|index)?|tmin")
_CLOCK_NAME = re.compile(r"time(relative.*)?|.*timestamp|datetime|date|frame(index|idx|number|no)?")
_FRAMES = re.compile(r"(?!.*(time|sec)).*(frame|sample$|^imageindex)")
_CLOCK = re.compile(r"(?:(\d+) days?,? )?(?:(\d+):)?(\d+):(\d+(?:[.,]\d*)?) ?(?:([AaPp])[Mm])?")
_SHORT_CLOCK = re.compile(r"\d\d?:\d\d")
_DAY_AND_MONTH = r"^(\d{1,2})([./-])(\d{1,2})\2(\d{4}|(?<!-)\d\d)\b,?(.*)"
_WRITTEN_DATE = r"\d{4}[./-]\d\d?[./-]\d|(?=.*\d{4}).*(\d[ -][A-Za-z]{3}|[A-Za-z]{3}\.? \d)"
_WORD = re.compile(r"[A-Z]?[a-zµμ]+|[A-Z]+(?![a-z])")  # as in onset_ms, onsetMs or Onset (MS)
_DURATION = re.compile(r"duration|\b(dur|length)\b")
_SPREADSHEET_DAYS = (25_569, 55_000)  # the years 1970 to 2050, as a spreadsheet counts days


def _words(name: object) -> list[str]:
    return [word.lower() for word in _WORD.findall(str(name))]


def unit_of(name: object) -> str | None:
    """The unit of a column of numbers, if its name tells it. In t_min, min is the minimum."""
    words = _words(name)
    if "ss" in words:  # ELAN writes "ss.msec" for seconds with three decimals
        return "s"
    if any(re.fullmatch(UNITS["ms"][0], word) for word in words):
        return "ms"
    # In capitals, US is the unconditioned stimulus.
    if words and not str(name).endswith("US") and plain_name(name) not in ("tmin", "xmin"):
        for unit, (spelling, _, _) in UNITS.items():
            if re.fullmatch(spelling, words[-1]):
                return unit
    return "frames" if _FRAMES.match(plain_name(name)) else None


def _without_unit(name: str) -> str:
    """The plain name, so that "Duration (ms)" is "duration"."""
    plain, last = re.sub(r"[][()]", "", plain_name(name)), "".join(_words(name)[-1:])
    is_unit = unit_of(name) and re.fullmatch("|".join(u[0] for u in UNITS.values()), last)
    return (plain.removesuffix(last) if is_unit or last in ("frame", "sample") else plain) or plain


def is_time(cell: str) -> bool:
    written = _CLOCK.fullmatch(cell) or re.match(_DAY_AND_MONTH, cell)
    return bool(is_number(cell) or written or re.match(_WRITTEN_DATE, cell))


def is_start(name: str) -> bool:
    """Whether a column of this name holds the times at which events begin."""
    return _START.fullmatch(_without_unit(name)) is not None


def is_clock(name: str) -> bool:
    return _CLOCK_NAME.fullmatch(_without_unit(name)) is not None


def closing_column(names: Sequence[str], start: str) -> str | None:
    """The column that closes `start`, such as "offset" or "duration" for "onset"."""
    if plain_name(start).endswith("min"):
        maximum = plain_name(start).removesuffix("min") + "max"
        if found := [name for name in names if plain_name(name) == maximum]:
            return found[0]
    stem, unit = _without_unit(start), unit_of(start)
    fitting = [n for n in names if ((unit_of(n) or unit) == "frames") == (unit == "frames")]
    for word, endings in _ENDINGS.items():
        if word not in stem:
            continue
        for closing in (*(stem.replace(word, each) for each in (*endings, "duration")), "duration"):
            if found := [name for name in fitting if _without_unit(name) == closing]:
                return max(found, key=lambda name: unit_of(name) == unit)
    return None


@dataclass
class Times:
    """Of each row, with NaN for none."""

    starts: np.ndarray
    ends: np.ndarray | None
    unit: str  # "seconds" or "frames"
    form: str  # of the starts as they were written: "numbers", "clock" or "dates"


@dataclass(kw_only=True)
class TimeReader:
    """The options that say how times are written. None leaves one to the file."""

    missing: Collection[str]
    time_unit: str | None = None
    dayfirst: bool | None = None
    fps: float | None = None

    def read(self, start: pd.Series, end: pd.Series | None, date: pd.Series | None) -> Times:
        """An `end` may be a duration, and has the unit of `start` unless its name tells another.

        `date` holds the days on which times of day fall. Dates count from the earliest.
        """
        starts, form = self.values(start)
        unit = self._unit(start, starts, end) if form == "numbers" else "s"
        if form == "clock" and self._lacks_seconds(start, starts, date):
            unit = "min"
        starts, days = _scaled(starts, unit), np.zeros(1)
        if date is not None and form == "clock":
            days, form = self.values(date)[0], "dates"
            starts = starts + days
        ends = None if end is None else self._ends(end, starts, unit, days)
        if form == "dates" or unit == "days":
            origin = np.nanmin(starts)
            starts, ends = starts - origin, None if ends is None else ends - origin
        return Times(starts, ends, "frames" if unit == "frames" else "seconds", form)

    def _lacks_seconds(self, start: pd.Series, values: np.ndarray, date: pd.Series | None) -> bool:
        """Whether 23:50 is h:mm and not m:ss: beside a date, or where it passes midnight."""
        if not any(_SHORT_CLOCK.fullmatch(cell) for cell in start[:3]):
            return False
        if self.time_unit is not None:
            return self.time_unit == "min"
        day = DAY / 60
        passes = (np.diff(values) < -0.75 * day).any()
        return date is not None or bool(
            passes and np.fmax.reduce(values) < day and values[0] > day / 4
        )

    def _unit(self, start: pd.Series, values: np.ndarray, end: pd.Series | None) -> str:
        name = plain_name(start.name)
        beside_maximum = end is not None and plain_name(end.name).endswith("max")
        if unit := self.time_unit or (None if beside_maximum else unit_of(start.name)):
            return unit
        if name.endswith("min") and not beside_maximum:
            raise InputError(
                f"{describe(start)} could be minutes, or a minimum in seconds: set "
                "data.time_unit=min or data.time_unit=s"
            )
        low, high = np.fmin.reduce(values), np.fmax.reduce(values)
        may_be_days = _SPREADSHEET_DAYS[0] < low <= high < _SPREADSHEET_DAYS[1]
        if may_be_days and (re.search("stamp|date", name) or (values % 1 > 0).any()):
            raise InputError(
                f"{describe(start)} could be a spreadsheet's day numbers, or seconds: set "
                "data.time_unit=days or data.time_unit=s"
            )
        for unit in ("ms", "us", "ns"):  # since 1970, as computers stamp them
            if 3e8 < low / UNITS[unit][2] <= high / UNITS[unit][2] < 3e9:
                return unit
        return "frames" if self.fps and not (values % 1 > 0).any() else "s"

    def _ends(self, end: pd.Series, starts: np.ndarray, unit: str, days: np.ndarray) -> np.ndarray:
        ends, form = self.values(end)
        own = unit_of(end.name) or unit
        if form != "numbers":
            own = "min" if form == "clock" and unit == "min" else "s"
        fractions = (ends % 1 > 0).any() and not (starts % 1 > 0).any() and not self.time_unit
        if (own == "frames") != (unit == "frames") or (unit == "frames" and fractions):
            raise InputError(
                f"{describe(end)} and the starts are not both in frames or both in times: name two "
                "such columns with data.time=[START,END], or set data.time_unit"
            )
        ends = _scaled(ends, own)
        if _DURATION.search(" ".join(_words(end.name))):
            return starts + ends
        if form == "clock":  # which may have passed midnight
            return np.where(ends + days < starts - DAY / 2, ends + DAY, ends) + days
        return ends

    def values(self, cells: pd.Series) -> tuple[np.ndarray, str]:
        """A column's numbers or seconds, and the form in which they are written."""
        missing = {*self.missing, *NULLS}
        example = next((str(cell) for cell in cells if cell not in missing), "0")
        if is_number(example):
            return numbers(cells, missing), "numbers"
        codes, distinct = cells.factorize()
        texts = pd.Series(np.asarray(distinct), dtype=object)
        form = "clock" if _CLOCK.fullmatch(example) else "dates"
        seconds = (
            texts.map(clock_seconds) if form == "clock" else self._dates(texts, describe(cells))
        )
        if len(wrong := texts[seconds.isna() & ~texts.isin(missing)]):
            line = cells.index[np.argmax(codes == wrong.index[0])]
            raise InputError(
                f"{describe(cells)}, line {line}: {wrong.iloc[0]!r} is not a time; expected "
                "seconds, h:mm:ss, or a date such as 2024-12-31 23:59:00"
            )
        return seconds.to_numpy(dtype=float)[codes], form

    def _dates(self, texts: pd.Series, source: str) -> pd.Series:
        """Seconds since 1970. Dates that end in their year are first written year first."""
        year_first = any(re.match(r"\d{4}", text) for text in texts[:3])
        if not year_first and len(parts := texts.str.extract(_DAY_AND_MONTH).dropna()):
            day, month = (0, 2) if self._is_day_first(parts, source) else (2, 0)
            year = parts[3].map(lambda y: y if len(y) == 4 else ("20" if y < "69" else "19") + y)
            written = year + "-" + parts[month].str.zfill(2) + "-" + parts[day].str.zfill(2)
            texts = (written + parts[4]).reindex(texts.index).fillna(texts)
        dates = pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True)
        seconds = (dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
        others = texts[dates.isna()]
        if len(others := others[others.str.match(_WRITTEN_DATE).astype(bool)]):  # as with AM and PM
            dates = pd.to_datetime(others, format="mixed", errors="coerce", utc=True)
            seconds = seconds.fillna((dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds())
        return seconds

    def _is_day_first(self, parts: pd.DataFrame, source: str) -> bool:
        first, second = parts[0].astype(int), parts[2].astype(int)
        if first.max() > 12 or second.max() > 12:
            return bool(first.max() > 12)
        if self.dayfirst is not None:
            return self.dayfirst
        if (parts[1] == ".").all() or len(parts[[0, 2, 3]].drop_duplicates()) == 1:
            return True  # dots follow the day, and on one day it makes no difference
        example = parts[1].iloc[0].join(parts.iloc[0][[0, 2, 3]])
        raise InputError(
            f"{source}: {example} could start with the day or with the month: set "
            "data.dayfirst=true or data.dayfirst=false"
        )


def _scaled(values: np.ndarray, unit: str) -> np.ndarray:
    _, times, by = UNITS[unit]
    return values if times == by else values * times / by


def clock_seconds(text: str) -> float:
    """Of h:mm:ss or m:ss, or of h:mm before AM or PM. NaN for anything else."""
    if (match := _CLOCK.fullmatch(text)) is None:
        return np.nan
    days, *parts = (float((part or "0").replace(",", ".")) for part in match.groups()[:4])
    hours, minutes, seconds = parts if match[2] or not match[5] else (*parts[1:], 0)
    if match[5]:
        hours = hours % 12 + 12 * (match[5] in "Pp")
    return DAY * days + 3600 * hours + 60 * minutes + seconds
