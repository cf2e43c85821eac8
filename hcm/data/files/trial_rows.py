"""One table of trials as rows of participant, stimulus and RT, each with its fate."""

import re
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from hcm.core.errors import InputError
from hcm.data.files.cells import NULLS, as_list, describe, is_number, labels, numbers
from hcm.data.files.columns import column
from hcm.data.files.doubts import doubt

SCORED = "scored"
_TRIAL_COLUMN = re.compile(r"trial[\W_]*(n|nr|no|num|number|id|index|count)?|tid|.*\.thisN", re.I)
_FEWEST_NUMBERS = 5  # in a column of trial numbers; one with fewer holds kinds of trial
_LIST = re.compile(r"[\[(]\s*['\"]?([^\s,'\"\])]*).*", re.DOTALL)
_SAME = {"true": "1", "false": "0"}


class Filter:
    """An option that picks rows by column and value, and knows which of its values it has met."""

    def __init__(self, option: str, given: Any) -> None:
        if not isinstance(given or {}, Mapping):
            raise InputError(f"{option} must map columns to values, as '{option}={{error:1}}'")
        self.option = option
        self.values = {
            name: ["" if value is None else str(value) for value in as_list(values) or [None]]
            for name, values in (given or {}).items()
        }
        self._met: dict[object, set[str]] = {name: set() for name in self.values}

    def matches(self, table: pd.DataFrame, name: object, missing: Collection[str]) -> np.ndarray:
        """Letter case does not count, true is 1, and a value that is missing matches any such."""
        cells = column(table, name)
        found = {text: _plain(text, missing) for text in set(cells)}
        self._met[name].update(found.values())
        asked = {_plain(value, missing) for value in self.values[name]}
        return np.array([found[text] in asked for text in cells], dtype=bool)

    def report_unmatched(self, source: str, missing: Collection[str]) -> None:
        for name, values in self.values.items():
            if unmet := [v for v in values if _plain(v, missing) not in self._met[name]]:
                doubt(
                    source,
                    f"{self.option} matched nothing with {name}={','.join(unmet)}; that column "
                    f"holds {', '.join(map(repr, sorted(self._met[name])[:10]))}",
                )


def _plain(text: str, missing: Collection[str]) -> str:
    if text in missing or text in ("NULL", "null"):
        return ""
    if is_number(text) and re.search(r"[.,]", text):
        return str(labels([text], "")[0])
    return _SAME.get(text.casefold(), text.casefold())


def reaction_times(cells: pd.Series, missing: Collection[str]) -> np.ndarray:
    """Of a list, as PsychoPy saves for several key presses, the first time counts."""
    firsts = cells.map(lambda text: found[1] if (found := _LIST.fullmatch(text)) else text)
    firsts.attrs = cells.attrs
    return numbers(firsts, {*missing, *NULLS})


def trial_labels(cells: pd.Series, timed: np.ndarray, missing: Collection[str]) -> list[str | None]:
    """NULL or None is a label like any other if most of its rows have an RT, and else missing."""
    present = [word for word in NULLS if (cells == word).any()]
    nulls = [word for word in present if timed[cells == word].mean() <= 0.5]
    return labels(cells, describe(cells), {*missing, *nulls})


def leave_out(rows: pd.DataFrame, which: pd.Series, reason: str) -> None:
    rows.loc[which & rows["seen"], ["fate", "seen"]] = reason, False


def trial_numbers(table: pd.DataFrame, name: object) -> pd.Series | None:
    """The column of trial numbers. One that is only guessed from its name must hold many."""
    if name != "auto":
        return None if name is None else column(table, name)
    for title, cells in table.items():
        if _TRIAL_COLUMN.fullmatch(str(title)):
            values = pd.to_numeric(cells.str.replace(",", "."), errors="coerce")
            if values.nunique() >= _FEWEST_NUMBERS and (values.diff() != 0).mean() > 0.25:
                return cells.where(values.notna(), "")
    return None


def repeats(counter: pd.Series, who: pd.Series, missing: Collection[str], source: str) -> pd.Series:
    """Rows with the same number as the participant's row before. Numbers may restart in a block."""
    values = pd.Series(numbers(counter, {*missing, *NULLS}), index=counter.index)
    steps = values.groupby(who).diff()
    if (steps < 0).mean() > 0.25:
        raise InputError(
            f"{source} is not in the order of the trials, by {counter.name!r}: sort it, or set "
            "data.trial=null if the rows are in the order in which they were shown"
        )
    return (steps == 0).reindex(counter.index, fill_value=False)
