"""Reading CSV, TSV and Excel tables as people save them. Every cell is read as text."""

import csv
import io
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from hcm.core.errors import InputError
from hcm.core.storage import StrPath
from hcm.data.files.cells import is_number
from hcm.data.files.text import read_bytes, read_text

TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".xlsx", ".xlsm", ".xls")
_SEPARATORS = "\t;|,"  # the comma last: in a tie it is a decimal mark
_HEAD = 50  # rows in which the header is sought

Rows = list[tuple[int, list[str]]]  # line number and cells


class EmptyFileError(InputError):
    """The file holds no data. A reader of many files may count it and go on."""


def _plain_name(name: object) -> str:
    return re.sub(r"[\s_.-]+", "", unicodedata.normalize("NFC", str(name))).casefold()


def _split(lines: list[str], separator: str, path: StrPath) -> Rows:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows: Rows = []
    line = 1
    try:
        for row in reader:
            # A lone "" is a missing value, not a blank row.
            if any(cells := [cell.strip() for cell in row]) or lines[line - 1].strip() == '""':
                rows.append((line, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}; is a quote unclosed?") from error
    return rows


def _check_quotes(rows: Rows, separator: str, path: StrPath) -> Rows:
    """Refuse a cell that holds what look like further rows."""
    separators = _usual_width(rows)[0] - 1
    for line, cells in rows:
        for cell in cells:
            later = cell.split("\n")[1:]
            if later and all(each.count(separator) == separators for each in later):
                raise InputError(f"{path}, line {line}: a stray quote swallows the next rows")
    return rows


def _usual_width(rows: Rows) -> tuple[int, float]:
    """The commonest number of cells, and the share of rows that have it."""
    widths = Counter(len(cells) for _, cells in rows)
    width = max(widths, key=lambda each: (widths[each], each), default=0)
    return width, widths[width] / max(len(rows), 1)


def _is_one_column_of_decimals(rows: Rows) -> bool:
    """Whether rows that commas cut in two are numbers such as 1,5 under a single name."""
    return len(rows[0][1]) == 1 and all(
        is_number(",".join(cells)) for _, cells in rows if len(cells) == 2
    )


def _text_rows(path: StrPath, encoding: str | None) -> Rows:
    lines = io.StringIO(read_text(path, encoding)).readlines()
    if lines and (declared := re.match(r'"?sep=([^"\n])', lines[0])):
        return _check_quotes(_split(["", *lines[1:]], declared[1], path), declared[1], path)
    best, best_share = "\0", 0.5  # no separator: a single column
    for separator in _SEPARATORS:
        head = _split(lines[: 10 * _HEAD], separator, path)
        width, share = _usual_width(head)
        if separator == "," and width == 2 and _is_one_column_of_decimals(head):
            continue
        if width > 1 and share > best_share + (0.2 if best != "\0" and separator == "," else 0):
            best, best_share = separator, share
    return _check_quotes(_split(lines, best, path), best, path)


def _excel_rows(path: StrPath, wanted: set[str]) -> Rows:
    """The first sheet that names a wanted column, or else the first that is not empty."""
    import openpyxl

    content = io.BytesIO(read_bytes(path))
    try:
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(content, read_only=True, data_only=True)
            sheets = [list(sheet.iter_rows(values_only=True)) for sheet in book.worksheets]
    except Exception as error:  # zipfile, the XML parser and openpyxl each have their own
        raise InputError(f"{path} is not a readable .xlsx file: save it as .xlsx or CSV") from error
    tables = []
    for sheet in sheets:
        texts = [["" if v is None else str(v).strip() for v in row] for row in sheet]
        rows = [[unicodedata.normalize("NFC", text) for text in row] for row in texts]
        tables.append([(line, row) for line, row in enumerate(rows, start=1) if any(row)])
    named = [t for t in tables if any(wanted & set(map(_plain_name, r)) for _, r in t[:_HEAD])]
    return next(filter(None, named + tables), [])


def _header_row(rows: Rows, wanted: set[str]) -> int:
    """The first row that names the most wanted columns, or else the first that is about full."""
    head = [cells for _, cells in rows[:_HEAD]]
    filled = [sum(map(bool, cells)) for cells in head]
    full = [count >= min(max(filled), 2) and count >= 0.6 * max(filled) for count in filled]
    hits = [len(wanted & set(map(_plain_name, cells))) for cells in head]
    return max(range(len(head)), key=lambda i: (hits[i], full[i], -i))


def read_table(
    path: StrPath, *, expect: Sequence[object] = (), encoding: str | None = None
) -> pd.DataFrame:
    """A table of stripped text, indexed by line number, without title rows and blank rows.

    `expect` names columns that help to find the header. A table that starts with a row of numbers
    has no header: its columns are named "1", "2" and so on.
    """
    wanted = {_plain_name(name) for name in expect if name is not None}
    is_excel = Path(path).suffix.lower() in (".xlsx", ".xlsm", ".xls")
    rows = _excel_rows(path, wanted) if is_excel else _text_rows(path, encoding)
    if not any(any(cells) for _, cells in rows):
        raise EmptyFileError(f"{path} is empty")
    first = _header_row(rows, wanted)
    names, body = rows[first][1], rows[first + 1 :]
    lone_label = len(names) == 1 and not wanted and any(cells == names for _, cells in body)
    if lone_label or all(is_number(name) for name in names if name):
        names, body = [str(i + 1) if name else "" for i, name in enumerate(names)], rows[first:]
    elif len(names) > 1:
        body = [row for row in body if row[1] != names]  # the header again, in joined files
    longer = {cells[0] for _, cells in body if len(cells) == len(names) + 1 and cells[-1]}
    if body and len(longer) == len(body):
        names = ["", *names]  # R gives its row names no header
    for line, cells in body:
        if len(cells) > len(names) and any(cells[len(names) :]):
            raise InputError(
                f"{path}, line {line}: {len(cells)} cells, but the header has {len(names)}"
            )
    if not body:
        raise EmptyFileError(f"{path} has a header but no rows")
    padded = [(cells + [""] * len(names))[: len(names)] for _, cells in body]
    table = pd.DataFrame(padded, index=[line for line, _ in body], columns=names, dtype=object)
    table = table.loc[:, [bool(name) or table.iloc[:, i].any() for i, name in enumerate(names)]]
    table.attrs["path"] = str(path)
    return table


def column(table: pd.DataFrame, name: object) -> pd.Series:
    """The column of that name, whatever its letter case, spaces, dots and underscores."""
    names = list(table.columns)
    places = [i for i, each in enumerate(names) if each == str(name)] or [
        i for i, each in enumerate(names) if _plain_name(each) == _plain_name(name)
    ]
    if len(places) != 1:
        found = f"{len(places)} columns" if places else "no column"
        raise InputError(
            f"{table.attrs.get('path', 'the table')} has {found} "
            f"named {str(name)!r}; its columns are {', '.join(map(repr, names))}"
        )
    return table.iloc[:, places[0]]
