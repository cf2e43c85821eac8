"""The options of `data=file` and `hcm.read`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from hcm.core.errors import InputError, as_list, check_choice, check_flag, check_float, check_int
from hcm.data.files.cells import ERRORS, MISSING, Filter, tokens
from hcm.data.files.tables import TableReader
from hcm.data.files.times import UNITS

Column = str | int  # a name, or a number from 1


@dataclass(kw_only=True)
class Options:
    """conf/data/file.yaml says what each one does."""

    format: str = "auto"
    unit: str = "auto"
    separator: str | Sequence[str] | None = None
    token_separator: str | None = None
    word_tag: str | None = None
    join_lines: bool = False
    column: Column | Sequence[Column] | None = None
    columns: Column | Sequence[Column] | None = None
    group: Column | Sequence[Column] | None = None
    where: Mapping[Column, Any] | None = None
    time: Column | Sequence[Column] | None = None
    time_unit: str | None = None
    dayfirst: bool | None = None
    order: str = "auto"
    fps: float | None = None
    tier: str | int | None = None
    key: str | None = None
    gap: float | None = None
    min_run: int = 1
    collapse: bool = False
    intervals: bool = False
    unique: bool = False
    missing: Sequence[str] | None = None
    encoding: str | None = None
    delimiter: str | None = None
    header: int | Sequence[int] | None = None
    sheet: str | int | Sequence[str | int] | None = None

    def __post_init__(self) -> None:
        self.format = str(self.format).lower()
        check_choice("data.unit", self.unit, ("auto", "characters", "tokens", "whole"))
        check_choice("data.order", self.order, ("auto", "time", "rows"))
        for flag in ("join_lines", "collapse", "intervals", "unique"):
            check_flag(f"data.{flag}", getattr(self, flag))
        if self.dayfirst is not None:
            check_flag("data.dayfirst", self.dayfirst)
        if self.time_unit is not None:
            check_choice("data.time_unit", self.time_unit, UNITS)
        self.min_run = check_int("data.min_run", self.min_run, 1)
        self.gap = None if self.gap is None else check_float("data.gap", self.gap, 0)
        self.fps = None if self.fps is None else check_float("data.fps", self.fps, 0, ends="()")
        if self.missing is not None:
            self.missing = ["", *(str(text) for text in as_list(self.missing) if text is not None)]
        for name in ("separator", "token_separator", "word_tag", "group", "where"):
            if getattr(self, name) in ("", [], {}):
                setattr(self, name, None)
        if self.token_separator is not None:
            self.token_separator = str(self.token_separator).replace("\\t", "\t")
            if self.unit in ("characters", "whole"):
                raise InputError(
                    f"data.token_separator parts tokens: leave out data.unit={self.unit}"
                )
        if len(as_list(self.time)) > 2:
            raise InputError("data.time takes a column, or two: those of the start and the end")
        self.row_filter = Filter("data.where", self.where)

    @property
    def missing_in_fields(self) -> set[str]:
        """What a table's field holds in place of a label."""
        return set(self.missing or (*MISSING, *ERRORS))

    @property
    def missing_besides_labels(self) -> set[str]:
        """A code such as 0 may stand for no label, but is a time or a group like any other."""
        return {text for text in self.missing_in_fields if not text.isdecimal()}

    def symbols_in(self, text: str) -> Sequence[str]:
        """Of a line, a cell or a string that holds a whole sequence."""
        if self.token_separator in (None, " "):
            spaced = self.unit == "auto" and len(text.split(None, 1)) > 1
            return text.split() if spaced or self.unit == "tokens" or self.token_separator else text
        return tokens(text, self.token_separator)

    def table_reader(self) -> TableReader:
        return TableReader(
            encoding=self.encoding, delimiter=self.delimiter, header=self.header, sheet=self.sheet
        )
