"""The one reader of CSV, TSV and Excel tables, as people save them. Every cell is read as text."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hcm.core.errors import InputError, check_int
from hcm.core.storage import StrPath
from hcm.data.files.cells import as_list, hits, is_number
from hcm.data.files.columns import column, place_of
from hcm.data.files.delimiters import delimited
from hcm.data.files.doubts import doubt
from hcm.data.files.header import Header, find_header, given_header, numbered, wanted_names
from hcm.data.files.sheets import TextSheet, WorkbookSheet, workbook_sheets
from hcm.data.files.text import WORKBOOK_SUFFIXES, EmptyFileError, read_text

__all__ = ["Table", "TableReader", "column", "first_of", "read_table"]

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass
class Table:
    """A text file or a sheet whose header has been found."""

    source: str  # the file and the sheet, for messages
    sheet: TextSheet | WorkbookSheet
    header: Header
    holds: str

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
            return [column(self.read(), self.header.names[place]) for place in places]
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
        if self.header.rows and self.holds != "rows":
            self._check_one_header(lines, columns)
        return lines, names, columns

    def _data_rows(self, lines: np.ndarray, columns: list[Any]) -> np.ndarray:
        """A mask of the rows that are not blank, nor the header, nor the header again."""
        data = lines > (self.header.rows[-1][0] if self.header.rows else 0)
        blank = _rows_of(columns, [])
        for _, cells in self.header.rows:
            again = _rows_of(columns, cells) & data
            if len(cells) > 1 or not _is_label(cells[0], again):
                data &= ~again
        double_spaced = (blank[1:] | blank[:-1]).all()
        # In a single column, a blank row between others is a missing value.
        if len(columns) == 1 and self.holds in ("labels", "numbers") and not double_spaced:
            start = (data & ~blank).argmax() if self.holds == "numbers" else 0  # after a title
            blank[start : len(blank) - blank[::-1].argmin()] = False
        return data & ~blank

    def _check_widths(self, lines: np.ndarray, columns: list[Any], width: int) -> None:
        if len(columns) > width:
            line = lines[np.argmin(_rows_of(columns[width:], []))]
            raise InputError(
                f"{self.source}, line {line} is ragged: more fields than the header's {width}"
            )
        spaces = self.sheet.delimiter == " " and self.holds != "rows"
        if spaces and (short := _equal(columns[-1], "")).any():
            raise InputError(
                f"{self.source} is ragged: line {lines[short][0]} has fewer than {width} fields"
            )

    def _check_one_header(self, lines: np.ndarray, columns: list[Any]) -> None:
        """Tables that were pasted together may have their columns in different places."""
        names = [name for name in self.header.rows[0][1] if name and not is_number(name)]
        rows = np.arange(len(lines))
        for cells in sorted(columns, key=lambda cells: cells.dtype.kind in "Sf"):
            rows = rows[_among(cells[rows], [*names, ""])]
        rows = rows[sum(~_equal(cells[rows], "") for cells in columns) > 1]
        if 0 < len(rows) <= len(lines) / 3:  # if there are more, the names are labels too
            raise InputError(
                f"{self.source}, line {lines[rows[0]]} repeats the header with its columns in "
                "other places; save the tables apart, and read them with a glob"
            )


def _among(cells: Any, texts: list[str]) -> np.ndarray:
    if cells.dtype.kind == "f":
        return np.isnan(cells)
    if cells.dtype.kind == "S":  # which cuts the texts short as it did the cells
        return np.isin(np.strings.strip(cells), np.array([t.encode() for t in texts], cells.dtype))
    return pd.Series(cells, dtype=cells.dtype, copy=False).isin(texts).to_numpy()


def _equal(cells: Any, text: str) -> np.ndarray:
    if cells.dtype.kind == "f":  # its name and its blanks are NaN, so other columns tell them apart
        return np.isnan(cells)
    if cells.dtype.kind == "S":
        return np.strings.strip(cells) == text.encode()
    return np.asarray(cells == text)


def _rows_of(columns: list[Any], cells: list[str]) -> np.ndarray:
    """A mask of the rows that hold just these cells."""
    mask = np.ones(len(columns[0]), dtype=bool)
    for place in sorted(range(len(columns)), key=lambda p: columns[p].dtype.kind == "S"):
        rows = slice(None) if mask.all() else np.flatnonzero(mask)
        mask[rows] = _equal(columns[place][rows], cells[place] if place < len(cells) else "")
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
        self, path: Path, expect: Sequence[object] = (), holds: str = "records"
    ) -> list[Table]:
        """The file's table, or those of its sheets that have the expected columns.

        A table `holds` "records" such as trials, a column of "labels" over time, "numbers" over
        time, or a sequence in each of its "rows". That decides what is a header, and a blank row.
        """
        asked = [str(name) for name in expect if name is not None]
        wanted = wanted_names(asked)
        sheets = self._sheets(path, asked, holds)
        tables = []
        for sheet in sheets:
            if head := sheet.head:
                source = f"{path}, sheet {sheet.name!r}" if len(sheets) > 1 else str(path)
                if not self._lines:
                    header = find_header(head, asked, holds)
                elif max(self._lines) <= head[-1][0]:
                    header = given_header(head, self._lines, wanted)
                else:
                    raise InputError(
                        f"{source}: data.header={self.header} is not among its first rows"
                    )
                tables.append(Table(source, sheet, header, holds))
        if not tables:
            raise EmptyFileError(f"{path} is empty")
        tables = tables if self.sheet is not None else _with_columns(tables, wanted, path)
        for table in tables:
            if table.header.guess:
                doubt(table.source, table.header.guess)
        return tables

    def _sheets(
        self, path: Path, asked: list[str], holds: str
    ) -> Sequence[TextSheet | WorkbookSheet]:
        is_workbook = path.suffix.lower() in WORKBOOK_SUFFIXES
        for name in ("encoding", "delimiter") if is_workbook else ("sheet",):
            if getattr(self, name) is not None:
                doubt(path, f"data.{name} does not apply to this kind of file, and was not used")
        if not is_workbook:
            return [delimited(path, read_text(path, self.encoding), self.delimiter, asked, holds)]
        sheets = workbook_sheets(path)
        names = [sheet.name for sheet in sheets]
        chosen = [place_of(names, name, str(path), "sheet") for name in as_list(self.sheet)]
        return [sheets[place] for place in chosen] or sheets


def _with_columns(tables: list[Table], wanted: set[str], path: Path) -> list[Table]:
    """The sheets that have most of the wanted columns, or else the first."""
    found = [hits(table.header.names, wanted) for table in tables]
    taken = [t for t, n in zip(tables, found, strict=True) if n == max(found) > 0] or tables[:1]
    near = [t for t, n in zip(tables, found, strict=True) if n or not wanted]
    for table in taken:
        if table.sheet.hidden:
            doubt(table.source, "it is hidden, but was read; data.sheet names the sheets to read")
    if left := [table.sheet.name for table in near if all(table is not t for t in taken)]:
        doubt(
            path,
            f"sheet {', '.join(repr(table.sheet.name) for table in taken)} was read, and not "
            f"{', '.join(map(repr, left))}; data.sheet names the sheets to read",
        )
    return taken


def read_table(
    path: StrPath, *, expect: Sequence[object] = (), holds: str = "records", **options: Any
) -> pd.DataFrame:
    """One table of stripped text, indexed by line number, without title rows and blank rows.

    `expect` names columns that help to find the header. Without a header, the columns are named
    "1", "2" and so on. The options are those of `TableReader`.
    """
    return first_of(TableReader(**options).tables(Path(path), expect, holds)).read()


def first_of(tables: list[Table]) -> Table:
    if len(tables) > 1:
        doubt(tables[0].source, "only this sheet was read; data.sheet names another")
    return tables[0]
