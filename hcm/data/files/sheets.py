"""The cells of a delimited text or of a workbook's sheet, before a header is found."""

import csv
import io
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from itertools import islice, zip_longest
from typing import Any

import numpy as np
import pandas as pd

from hcm.core.errors import InputError
from hcm.data.files.cells import is_number
from hcm.data.files.text import File, check_bytes

HEAD = 200  # rows from which a table's delimiter and header are judged
CELL_BYTES = 8  # of memory, at least
_NAME = re.compile(r"(?!true$|false$|nan$|inf)[a-z].*", re.IGNORECASE)

Rows = list[tuple[int, list[str]]]  # line number and cells
Columns = tuple[np.ndarray, list[Any]]  # line numbers, and an array of cells for each column


def _as_columns(rows: Rows) -> Columns:
    columns = zip_longest(*(cells for _, cells in rows), fillvalue="")
    return np.array([line for line, _ in rows]), [np.array(c, dtype=object) for c in columns]


def filled_head(rows: Iterable[tuple[int, list[str]]]) -> Rows:
    """The first rows that are not blank."""
    return list(islice((row for row in rows if any(row[1])), HEAD))


def cell_text(value: Any) -> str:
    if isinstance(value, timedelta):
        minutes, seconds = divmod(value.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    return "" if value is None else unicodedata.normalize("NFC", str(value).strip())


@dataclass
class WorkbookSheet:
    name: str
    rows: Rows
    hidden: bool

    @cached_property
    def head(self) -> Rows:
        return filled_head(self.rows)

    def columns(self, first: int, only: Collection[int] | None, floats: Collection[int]) -> Columns:
        return _as_columns(self.rows[first - 1 :])


def workbook_sheets(file: File) -> list[WorkbookSheet]:
    """openpyxl parses with defusedxml, and so expands no XML entities."""
    import openpyxl

    content, sheets = io.BytesIO(file.content), []
    try:
        members = zipfile.ZipFile(content).infolist()
        check_bytes(f"{file}, unpacked,", sum(member.file_size for member in members))
        with warnings.catch_warnings(action="ignore"):
            for sheet in openpyxl.load_workbook(content, read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()  # some programs state too small a size
                rows, width = [], 0
                for line, row in enumerate(sheet.iter_rows(values_only=True), start=1):
                    width = max(width, len(row))
                    check_bytes(f"{file}, unpacked,", CELL_BYTES * line * width)
                    rows.append((line, list(map(cell_text, row))))
                sheets.append(WorkbookSheet(sheet.title, rows, sheet.sheet_state != "visible"))
    except InputError:
        raise
    except Exception as error:  # zipfile, the XML parser and openpyxl each have their own
        raise InputError(f"{file} is not a readable .xlsx file: save it as .xlsx or CSV") from error
    return sheets


def _lines(text: str) -> Iterator[str]:
    """One at a time, and each with its end, even the last."""
    return (line[0].removesuffix("\n") + "\n" for line in re.finditer(r".*\n|.+", text))


@dataclass
class TextSheet:
    file: File
    text: str
    delimiter: str
    name = ""

    @cached_property
    def head(self) -> Rows:
        return filled_head(self._rows())

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        reader = csv.reader(_lines(self.text), delimiter=self.delimiter, skipinitialspace=True)
        line = 1
        try:
            for cells in reader:
                if "\n" in "".join(cells):  # these stay unstripped, to be checked
                    yield line, cells
                else:
                    yield line, [cell.strip() for cell in cells]
                line = reader.line_num + 1
        except csv.Error as error:
            raise InputError(f"{self.file}, line {line}: {error}; is a quote unclosed?") from error

    def columns(self, first: int, only: Collection[int] | None, floats: Collection[int]) -> Columns:
        """The cells from line `first` on. Columns besides `only` may come as their first bytes.

        Those among `floats` may come as numbers, with NaN for their header and for a blank.
        """
        rows = (cells for line, cells in self.head if line >= first)
        head = list(zip_longest(*rows, fillvalue=""))
        if not all(_is_name_over_numbers(head[place]) for place in floats):
            floats = ()
        kinds = [
            "float" if place in floats else _storage(cells, place, only)
            for place, cells in enumerate(head)
        ]
        # A row of words on top keeps pandas from taking categories such as 1.10 for numbers.
        added = not all(_NAME.fullmatch(cells[0]) for cells in head)
        words = self.delimiter.join(['"word"'] * len(kinds)) + "\n" if added else ""
        content = (words + self.text.split("\n", first - 1)[-1]).encode()
        codes = np.frombuffer(content, np.uint8)
        count = np.count_nonzero(codes[:-1] == ord("\n")) + 1 - added
        # Parsing in pieces is quicker, but misses a row that is too long at the start of one.
        even = np.count_nonzero(codes == ord(self.delimiter)) == (len(kinds) - 1) * (count + added)
        padded = '"' in self.text or f"{self.delimiter} " in self.file.start
        with suppress(ValueError):
            table = pd.read_csv(
                io.BytesIO(content),
                sep=self.delimiter,
                header=None,
                dtype=dict(enumerate(kinds)),
                na_filter=bool(floats),
                na_values={place: ["word", head[place][0], ""] for place in floats},
                keep_default_na=False,
                skip_blank_lines=False,
                skipinitialspace=padded,  # which is slower
                low_memory=bool(even),
            )
            if len(table) == count + added:
                cells = [_stripped(table[place], kind)[added:] for place, kind in enumerate(kinds)]
                return np.arange(first, first + count), cells
        if floats:  # one of them may hold text further down
            return self.columns(first, only, ())
        # Rows are ragged, or some span lines. Going row by row is slower, but finds their lines.
        return _as_columns(self._checked([row for row in self._rows() if row[0] >= first]))

    def _checked(self, rows: Rows) -> Rows:
        """Refuse a quote that swallows further rows, which is not a note of several lines."""
        lines, width = self.text.split("\n"), len(rows[0][1])
        for line, cells in rows:
            if later := [each for cell in cells for each in cell.split("\n")[1:]]:
                rowlike = [each.count(self.delimiter) == width - 1 for each in later if each]
                if not self._closes(lines[line - 1 : line + len(later)]):
                    raise InputError(f"{self.file}, line {line}: an unclosed quote; close it")
                if sum(rowlike) > len(rowlike) / 2:
                    raise InputError(f"{self.file}, line {line}: a stray quote swallows rows")
                cells[:] = map(str.strip, cells)
        return rows

    def _closes(self, lines: list[str]) -> bool:
        tight = [re.sub(r'" +$|" +(?=[^\w" ])', '"', line) for line in lines]
        try:
            list(csv.reader(tight, delimiter=self.delimiter, skipinitialspace=True, strict=True))
        except csv.Error:
            return False
        return True


def _is_name_over_numbers(head: tuple[str, ...]) -> bool:
    return not is_number(head[0]) and all(map(is_number, head[1:]))


def _storage(head: tuple[str, ...], place: int, only: Collection[int] | None) -> str:
    """A column's type, chosen so as not to make a million strings, which takes most of the time.

    Of a column that is not needed, enough bytes are kept to know a blank row, a header or a total.
    """
    if only is not None and place not in only:
        return f"S{max(len(head[0].encode()) + 2, 8)}"
    return "category" if only is not None and len(set(head)) < len(head) / 2 else "object"


def _stripped(cells: pd.Series, kind: str) -> Any:
    if kind == "object":
        return np.array(list(map(str.strip, cells.tolist())), dtype=object)
    if kind == "category":
        merged, texts = pd.factorize(cells.cat.categories.str.strip())
        codes = cells.array.codes if len(texts) == len(merged) else merged[cells.array.codes]
        return pd.Categorical.from_codes(codes, texts, validate=False)
    return np.asarray(cells, dtype=kind)
