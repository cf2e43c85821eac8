"""The one reader of tables as people save them: CSV, Excel, Parquet or a DataFrame, all as text."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hcm.core.errors import InputError, as_list, check_int
from hcm.data.files.cells import column, hits, is_number, place_of
from hcm.data.files.dataframes import FrameSheet, parquet_sheet
from hcm.data.files.layout import (
    Header,
    delimited,
    find_header,
    given_header,
    numbered,
    wanted_names,
)
from hcm.data.files.remarks import note, warn
from hcm.data.files.sheets import TextSheet, WorkbookSheet, workbook_sheets
from hcm.data.files.text import (
    PARQUET_SUFFIXES,
    WORKBOOK_SUFFIXES,
    EmptyFileError,
    File,
    open_files,
)

__all__ = ["DataTable", "TableReader", "column", "only_table", "read_table"]

Sheet = TextSheet | WorkbookSheet | FrameSheet

_FOOT = re.compile(
    r"(grand to.*|totals?( .*)?|total[ei]|summe|somme|gesamt|sum|mean|average):?", re.IGNORECASE
)
_COMMENT = re.compile(r"#+([A-Za-z]{2,})? ")
_FOOT_ROWS = 50
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass
class DataTable:
    """A text file or a sheet whose header has been found."""

    source: str  # the file and the sheet, for messages
    sheet: Sheet
    header: Header
    holds: str

    @property
    def first_line(self) -> int:
        """Of the data."""
        return self.header.rows[-1][0] + 1 if self.header.rows else self.header.first

    def name_of(self, asked: object) -> str:
        """The name of a column that was given by its number, or in another spelling."""
        return self.header.names[place_of(self.header.names, asked, self.source)]

    def first_cells(self, asked: object) -> list[str]:
        """Those of a column in the first rows, which costs nothing."""
        place, width = place_of(self.header.names, asked, self.source), len(self.header.names)
        first = self.first_line
        rows = [cells for line, cells in self.sheet.head if line >= first]
        place += bool(rows) and all(len(cells) == width + 1 and cells[-1] for cells in rows)
        return [cells[place] for cells in rows if place < len(cells)]

    def read(self) -> pd.DataFrame:
        """All columns that hold anything or have a name, indexed by line number."""
        lines, names, columns = self._parse(None)
        kept = [
            place
            for place, name in enumerate(names)
            if (name and self.header.rows) or not _equal(columns[place], "").all()
        ]
        cells = np.column_stack([np.asarray(each, dtype=object) for each in columns])[:, kept]
        table = pd.DataFrame(cells, index=lines, columns=[names[p] for p in kept], dtype=object)
        table.attrs["path"] = self.source
        return table

    def columns(self, asked: Sequence[object], numeric: Sequence[object] = ()) -> list[pd.Series]:
        """Only the columns `asked` for and then the `numeric` ones, which is much quicker.

        The numeric ones come as floats if every cell is a plain number, and otherwise as text.
        """
        places = [place_of(self.header.names, name, self.source) for name in (*asked, *numeric)]
        floats = set(places).difference(places[: len(asked)])
        lines, names, columns = self._parse(set(places), floats)
        if len(names) > len(self.header.names):
            whole = self.read()
            return [column(whole, self.header.names[place]) for place in places]
        if any(columns[p].dtype == float and not np.isfinite(columns[p]).all() for p in floats):
            return self.columns([*asked, *numeric])
        found = [
            pd.Series(columns[p], lines, columns[p].dtype, names[p], copy=False) for p in places
        ]
        for cells in found:
            cells.attrs["path"] = self.source
        return found

    def _parse(
        self, only: set[int] | None, floats: Collection[int] = ()
    ) -> tuple[np.ndarray, list[str], list[Any]]:
        """The line numbers of the data, and the name and the cells of each column."""
        lines, columns = self.sheet.columns(self.header.first, only, floats)
        if not (columns and len(lines)):
            raise EmptyFileError(f"{self.source} is empty")
        data, names = self._data_rows(lines, columns), self.header.names
        if not data.any():
            raise EmptyFileError(f"{self.source} has a header but no rows")
        start = int(data.argmax())
        rows = slice(start, None) if data[start:].all() else data  # a slice copies nothing
        lines, columns = lines[rows], [cells[rows] for cells in columns]
        while len(columns) > len(names) and _equal(columns[-1], "").all():
            columns.pop()
        if not self.header.rows and self.holds == "rows":
            names = numbered(len(columns))
        elif self.header.rows and len(columns) == len(names) + 1 and _has_row_names(columns):
            names = ["", *names]
        self._check_widths(lines, columns, len(names))
        if self.header.rows and self.holds != "rows" and not isinstance(self.sheet, FrameSheet):
            self._check_one_header(lines, columns)
        return lines, names, columns

    def _data_rows(self, lines: np.ndarray, columns: list[Any]) -> np.ndarray:
        """A mask of the rows that are not blank, nor the header, nor the header again."""
        data = lines > (self.header.rows[-1][0] if self.header.rows else 0)
        blank = _rows_of(columns, [])
        for _, cells in [] if isinstance(self.sheet, FrameSheet) else self.header.rows:
            again = _rows_of(columns, cells) & data
            if len(cells) > 1 or not _is_label(cells[0], again):
                data &= ~again
        double_spaced = isinstance(self.sheet, TextSheet) and (blank[1:] | blank[:-1]).all()
        # In a single column, a blank row between others is a missing value.
        if len(columns) == 1 and self.holds in ("labels", "numbers") and not double_spaced:
            start = (data & ~blank).argmax() if self.holds == "numbers" else 0  # after a title
            blank[start : len(blank) - blank[::-1].argmin()] = False
        return self._without_remarks(data & ~blank, lines, columns)

    def _without_remarks(
        self, data: np.ndarray, lines: np.ndarray, columns: list[Any]
    ) -> np.ndarray:
        """Without rows of comment, which start with "# ", and without totals at the foot."""
        if isinstance(self.sheet, FrameSheet):
            return data
        left_out = []
        if not isinstance(self.sheet, TextSheet) or "#" in self.sheet.text:
            left_out = [r for r in np.flatnonzero(data) if _COMMENT.match(_text(columns[0][r]))]
        foot = max(int(data.argmax()) + 1, len(data) - _FOOT_ROWS)
        for row in foot + np.flatnonzero(data[foot:])[::-1]:
            cells = next((cells for cells in columns if _text(cells[row])), columns[0])
            if not _FOOT.fullmatch(word := _text(cells[row])) or _equal(cells, word).sum() > 1:
                break
            left_out.append(row)
        if left_out:
            data[left_out] = False
            note(self.source, f"comments or totals left out, from line {lines[min(left_out)]}")
        return data

    def _check_widths(self, lines: np.ndarray, columns: list[Any], width: int) -> None:
        if len(columns) > width:
            line = lines[np.argmin(_rows_of(columns[width:], []))]
            raise InputError(
                f"{self.source}, line {line} is ragged: more fields than the header's {width}"
            )
        spaces = (
            isinstance(self.sheet, TextSheet)
            and self.sheet.delimiter == " "
            and self.holds != "rows"
        )
        if spaces and (short := _equal(columns[-1], "")).any():
            raise InputError(
                f"{self.source} is ragged: line {lines[short][0]} has fewer than {width} fields"
            )

    def _check_one_header(self, lines: np.ndarray, columns: list[Any]) -> None:
        """Tables that were pasted together may have their columns in different places."""
        names = [name for name in self.header.rows[0][1] if name and not is_number(name)]
        quickest, *others = sorted(columns, key=lambda cells: cells.dtype.kind in "Sf")
        rows = np.flatnonzero(_among(quickest, [*names, ""]))
        for cells in others:
            rows = rows[_among(cells[rows], [*names, ""])]
        rows = rows[sum(~_equal(cells[rows], "") for cells in columns) > 1]
        if 0 < len(rows) <= len(lines) / 3:  # if there are more, the names are labels too
            raise InputError(
                f"{self.source}, line {lines[rows[0]]} repeats the header with its columns in "
                "other places; save the tables apart, and read them with a glob"
            )


def _text(cell: Any) -> str:
    return cell.decode(errors="ignore").strip() if isinstance(cell, bytes) else str(cell)


def _among(cells: Any, texts: list[str]) -> np.ndarray:
    if cells.dtype.kind == "f":
        return np.isnan(cells)
    if cells.dtype.kind == "S":  # which cuts the texts short as it did the cells
        return np.isin(np.strings.strip(cells), np.array([t.encode() for t in texts], cells.dtype))
    if isinstance(cells, pd.Categorical):
        return np.isin(cells.codes, np.flatnonzero(cells.categories.isin(texts)), kind="sort")
    return pd.Series(cells, dtype=cells.dtype, copy=False).isin(texts).to_numpy()


def _equal(cells: Any, text: str) -> np.ndarray:
    if cells.dtype.kind == "f":  # its name and its blanks are NaN, so other columns tell them apart
        return np.isnan(cells)
    if cells.dtype.kind == "S":
        return np.strings.strip(cells) == text.encode()
    return np.asarray(cells == text)


def _rows_of(columns: list[Any], cells: list[str]) -> np.ndarray:
    """A mask of the rows that hold just these cells."""
    cells = [*cells, *[""] * len(columns)]
    first, *others = sorted(range(len(columns)), key=lambda p: columns[p].dtype.kind == "S")
    mask = _equal(columns[first], cells[first])
    for place in others:
        rows = np.flatnonzero(mask)
        mask[rows] = _equal(columns[place][rows], cells[place])
    return mask


def _has_row_names(columns: list[Any]) -> bool:
    """R gives its row names no header, so that every row has a cell more."""
    first = columns[0]
    cut_short = first.dtype.kind == "S"
    return not _equal(columns[-1], "").any() and (cut_short or len(set(first)) == len(first))


def _is_label(name: str, again: np.ndarray) -> bool:
    """Whether the name of a lone column recurs as a label, like R's "x", not as a header."""
    return len(name) == 1 or again.mean() > 1 / 3 or bool((again[1:] & again[:-1]).any())


@dataclass(kw_only=True)
class TableReader:
    """The options that every reader takes. None leaves one to be found from the file."""

    encoding: str | None = None
    delimiter: str | None = None
    header: int | Sequence[int] | None = None  # its line or lines, from 1; 0 if there is none
    sheet: str | int | Sequence[str | int] | None = None

    def __post_init__(self) -> None:
        if self.delimiter is not None:
            self.delimiter = _DELIMITER_NAMES.get(str(self.delimiter), str(self.delimiter))
            if len(self.delimiter.encode()) != 1 or self.delimiter in '"\r\n':
                raise InputError(
                    "data.delimiter must be tab, space, comma, semicolon or one ASCII character, "
                    f"not {self.delimiter!r}"
                )
        given = [int(line) if isinstance(line, bool) else line for line in as_list(self.header)]
        self._lines = [check_int("data.header", line, int(len(given) > 1)) for line in given]

    def tables(
        self, file: File, expect: Sequence[object] = (), holds: str = "records"
    ) -> list[DataTable]:
        """The file's table, or those of its sheets that have the expected columns.

        A table `holds` "records" such as trials, a column of "labels" over time, "numbers" over
        time, or a sequence in each of its "rows". That decides what is a header, and a blank row.
        """
        asked = [str(name) for name in expect if name is not None]
        sheets = [sheet for sheet in self._sheets(file, asked, holds) if sheet.head]
        if not sheets:
            raise EmptyFileError(f"{file} is empty")
        tables = []
        for sheet in sheets:
            source = f"{file}, sheet {sheet.name!r}" if len(sheets) > 1 else str(file)
            tables.append(
                DataTable(source, sheet, self._header(sheet, asked, holds, source), holds)
            )
        if self.sheet is None and len(tables) > 1:
            tables = _with_columns(tables, wanted_names(asked), file)
        for table in tables:
            if table.header.unsure:
                raise InputError(
                    f"{table.source}: line {table.header.first} could be the header or data; set "
                    f"data.header={table.header.first} if it names columns, or else data.header=0"
                )
        return tables

    def _header(self, sheet: Sheet, asked: list[str], holds: str, source: str) -> Header:
        if isinstance(sheet, FrameSheet):
            return Header(sheet.names, 0, sheet.head[:1])
        if not self._lines:
            return find_header(sheet.head, asked, holds)
        if max(self._lines) > sheet.head[-1][0]:
            raise InputError(f"{source}: data.header={self.header} is not among its first rows")
        return given_header(sheet.head, self._lines, wanted_names(asked))

    def _sheets(self, file: File, asked: list[str], holds: str) -> Sequence[Sheet]:
        if file.frame is not None or file.suffix in PARQUET_SUFFIXES:
            self._report_unused(file, "encoding", "delimiter", "header", "sheet")
            return [parquet_sheet(file) if file.frame is None else FrameSheet(file.frame)]
        if file.suffix not in WORKBOOK_SUFFIXES:
            self._report_unused(file, "sheet")
            return [delimited(file, self.delimiter, asked, holds)]
        self._report_unused(file, "encoding", "delimiter")
        sheets = workbook_sheets(file)
        names = [sheet.name for sheet in sheets]
        chosen = [sheets[place_of(names, name, str(file), "sheet")] for name in as_list(self.sheet)]
        return chosen or [sheet for sheet in sheets if not sheet.hidden]

    def _report_unused(self, file: File, *options: str) -> None:
        for name in options:
            if getattr(self, name) is not None:
                warn(file, f"data.{name} does not apply to this kind of file, and was not used")


def _with_columns(tables: list[DataTable], wanted: set[str], file: File) -> list[DataTable]:
    """The sheets that have the wanted columns. Any other must have none of them, or no data."""
    tables = [table for table in tables if len(table.sheet.head) > 1] or tables[:1]
    found = [hits(table.header.names, wanted) for table in tables]
    if len(tables) > 1 and (not wanted or len(set(found) - {0}) > 1):
        raise _several_sheets(tables, file)
    return [table for table, count in zip(tables, found, strict=True) if count] or tables[:1]


def _several_sheets(tables: list[DataTable], file: File) -> InputError:
    names = ", ".join(repr(table.sheet.name) for table in tables)
    return InputError(
        f"{file} has several sheets that could hold the data ({names}): choose with data.sheet, or "
        "save the right one by itself"
    )


def only_table(tables: list[DataTable], file: File) -> DataTable:
    if len(tables) > 1:
        raise _several_sheets(tables, file)
    return tables[0]


def read_table(
    path: Any, *, expect: Sequence[object] = (), holds: str = "records", **options: Any
) -> pd.DataFrame:
    """One table of stripped text, indexed by line number, without title rows and blank rows.

    `path` may be a DataFrame. `expect` names columns that help to find the header. Without a
    header, the columns are named "1", "2" and so on. The options are those of `TableReader`.
    """
    reader = TableReader(**options)
    file, *others = open_files(path, reader.encoding)
    if others:
        raise InputError(f"{path} matches several files: name one")
    return only_table(reader.tables(file, expect, holds), file).read()
