"""Reading users' sequences from text files, tables and NumPy files."""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import numpy as np

from hcm.core.alphabet import as_symbol
from hcm.core.errors import InputError, check_choice, check_flag
from hcm.core.storage import StrPath
from hcm.data.files.cells import MISSING, labels
from hcm.data.files.reading import Reading
from hcm.data.files.text import find_files, fingerprints, read_bytes, read_text

Named = Iterator[tuple[str, Sequence[Any]]]  # name and symbols, with None for a missing one


@dataclass(kw_only=True)
class SequenceReader:
    """The options are the keys of conf/data/file.yaml."""

    unit: str = "auto"
    separator: str | None = None
    join_lines: bool = False
    column: str | int | None = None
    group: str | int | list[str] | None = None
    collapse: bool = False
    unique: bool = False
    missing: Sequence[str] = MISSING
    encoding: str | None = None

    def __post_init__(self) -> None:
        check_choice("data.unit", self.unit, ("auto", "characters", "tokens"))
        check_flag("data.join_lines", self.join_lines)
        check_flag("data.collapse", self.collapse)
        check_flag("data.unique", self.unique)
        given = self.missing if isinstance(self.missing, list | tuple) else [self.missing]
        self.missing = ["", *(str(text) for text in given if text is not None)]
        self.separator = None if self.separator in (None, "") else str(self.separator)

    def read(self, pattern: StrPath) -> Reading:
        from hcm.data.files.tables import EmptyFileError

        files = find_files(pattern)
        reading = Reading()
        reading.inputs = fingerprints(files)
        for path in files:
            before = len(reading.sequences)
            try:
                for name, symbols in self._named(path, reading):
                    self._add(reading, path, "" if name.startswith("line ") else name, symbols)
            except EmptyFileError:
                if len(files) == 1:
                    raise
            if len(reading.sequences) == before:
                reading.empty_files.append(path.name)
        if not reading.sequences:
            what = "holds only missing values" if reading.missing else "is empty"
            raise InputError(f"{pattern} {what}")
        if self.unique:
            reading.drop_repeated()
        return reading

    def _add(self, reading: Reading, path: Path, group: str, symbols: Sequence[Any]) -> None:
        reading.missing += 0 if isinstance(symbols, str) else symbols.count(None)
        runs, frame = [], 0
        for symbol, run in groupby(symbols) if self.collapse else ((s, [s]) for s in symbols):
            runs.append((symbol, frame, frame := frame + len(list(run))))
        for is_gap, piece in groupby(runs, lambda run: run[0] is None):
            if not is_gap:
                found, starts, ends = zip(*piece, strict=True)
                reading.append(list(found))
                reading.names.append(f"{path.name} {group}".strip() + f" #{len(reading)}")
                reading.sources.append(str(path))
                reading.groups.append(group)
                reading.starts.append(np.array(starts))
                reading.ends.append(np.array(ends))

    def _named(self, path: Path, reading: Reading) -> Named:
        from hcm.data.files.tables import TABLE_SUFFIXES

        if path.suffix.lower() in (".gif", ".png", ".jpg", ".jpeg"):
            raise InputError(f"{path} is an image: use data=grid model=hcm_grid")
        if path.suffix.lower() == ".npy":
            reading.kinds.add("array values")
            return self._array(path)
        if path.suffix.lower() in TABLE_SUFFIXES or (self.column, self.group) != (None, None):
            return self._table(path, reading)
        return self._text(path, reading)

    def _text(self, path: Path, reading: Reading) -> Named:
        lines = [line.strip() for line in read_text(path, self.encoding).split("\n")]
        cut = re.compile(f"[{re.escape(self.separator)}]" if self.separator else "\n")
        unit = self.unit
        if unit == "auto":
            pieces = [piece for line in lines for piece in cut.split(line)]
            spaced = sum(len(piece) for piece in pieces if len(piece.split(None, 1)) > 1)
            unit = "tokens" if spaced > sum(map(len, pieces)) / 2 else "characters"
        reading.kinds.add(unit)
        if self.join_lines:
            prose = unit == "tokens" or any(" " in line for line in lines)
            lines = [(" " if prose else "").join(filter(None, lines))]
        named = [
            ("" if self.join_lines else f"line {number}", piece.strip())
            for number, line in enumerate(lines, start=1)
            for piece in cut.split(line)
        ]
        if unit == "characters":
            yield from named
            return
        tokens = [piece.split() for _, piece in named]
        symbols = iter(labels(chain.from_iterable(tokens), str(path), self.missing))
        for (name, _), each in zip(named, tokens, strict=True):
            yield name, [next(symbols) for _ in each]

    def _table(self, path: Path, reading: Reading) -> Named:
        from hcm.data.files.tables import column, read_table

        groups = [g for g in (self.group if isinstance(self.group, list) else [self.group]) if g]
        table = read_table(path, expect=[self.column, *groups], encoding=self.encoding)
        if self.column is None and table.shape[1] > 1:
            raise InputError(
                f"{path} has several columns: choose one with data.column= from "
                f"{', '.join(map(repr, table.columns))}"
            )
        cells = table.iloc[:, 0] if self.column is None else column(table, self.column)
        reading.kinds.add(f"column {cells.name!r}")
        symbols = labels(cells, f"{path}, column {cells.name!r}", self.missing)
        if self.separator:
            symbols = [None if symbol == self.separator else symbol for symbol in symbols]
            reading.missing -= int((cells == self.separator).sum())
        keys = [labels(column(table, g), f"{path}, column {g!r}", self.missing) for g in groups]
        grouped: dict[tuple[str | None, ...], list[str | None]] = {}
        for line, symbol, *key in zip(table.index, symbols, *keys, strict=True):
            if None in key:
                raise InputError(f"{path}, line {line}: {groups[key.index(None)]!r} has no value")
            grouped.setdefault(tuple(key), []).append(symbol)
        return ((" ".join(map(str, key)), each) for key, each in grouped.items())

    def _array(self, path: Path) -> Named:
        if not (content := read_bytes(path)):
            return
        try:
            array = np.atleast_1d(np.lib.format.read_array(io.BytesIO(content), allow_pickle=False))
        except Exception as error:  # the header's parser raises many kinds
            raise InputError(f"{path} is damaged, or not a .npy file of numbers or text") from error
        if array.ndim > 2 or array.dtype.kind not in "biufUS":
            raise InputError(
                f"{path} holds {array.dtype} of shape {array.shape}: expected integers or text, "
                "as one sequence or one sequence per row; for images and channels use data=grid"
            )
        rows = array.reshape(1, -1) if array.ndim == 1 or array.shape[1] == 1 else array
        for number, row in enumerate(rows, start=1):
            if array.dtype.kind in "US":
                symbols: Sequence[Any] = labels(row.astype(str).tolist(), str(path), self.missing)
            elif array.dtype.kind in "iu":
                symbols = row.tolist()
            else:
                try:
                    symbols = [None if v != v else as_symbol(v) for v in row.tolist()]
                except InputError as error:
                    raise InputError(f"{path}: {error}, or use data=grid") from error
            yield f"row {number}" if len(rows) > 1 else "", symbols


def read(path: StrPath, **options: Any) -> Reading:
    """The sequences in a file, or in the files of a glob. The options are those of `data=file`."""
    return SequenceReader(**options).read(path)
