"""Tables as CSV and LaTeX files, in which users' text stays text."""

import math
import re
from typing import Any

import pandas as pd

_LATEX = {
    **{char: f"\\{char}" for char in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after the end of a row, LaTeX would take these for its options
    "*": "{*}",
    "\n": " ",
    "±": r"$\pm$",
    "÷": r"$\div$",
    "−": "$-$",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    "†": r"\dag{}",
    "ρ": r"$\rho$",
    "β": r"$\beta$",
    "Δ": r"$\Delta$",
}


def shown(value: Any) -> str:
    """An entry of a table, as the page and LaTeX give it."""
    if isinstance(value, float):
        if math.isnan(value):
            return ""
        return f"{value:,.0f}" if value.is_integer() or abs(value) >= 10_000 else f"{value:.4g}"
    return "" if value is None or value is pd.NA else str(value)


def _inert(value: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    risky = isinstance(value, str) and re.match(r"\s*[=+\-@]|[\t\r]", value)
    return f"'{value}" if risky and not re.fullmatch(r"-\d+(\.\d+)?", value) else value


def csv_bytes(frame: pd.DataFrame) -> bytes:
    safe = frame.convert_dtypes()
    for name in safe.select_dtypes(exclude="number"):
        safe[name] = safe[name].map(_inert)
    text = safe.rename(columns=_inert).to_csv(index=False, lineterminator="\n")
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")  # Excel needs the mark


def latex_bytes(frame: pd.DataFrame, caption: str) -> bytes:
    """A `table` for the booktabs package."""

    def escaped(value: Any) -> str:
        return shown(value).translate(str.maketrans(_LATEX))

    style = frame.astype(object).style.hide().format(escaped).format_index(escaped, axis="columns")
    columns = "".join("r" if pd.api.types.is_numeric_dtype(t) else "l" for t in frame.dtypes)
    options = {"column_format": columns, "caption": escaped(caption), "position_float": "centering"}
    return style.to_latex(hrules=True, environment="table", **options).encode()
