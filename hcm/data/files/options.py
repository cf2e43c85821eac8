"""The options of `data=file` and `hcm.read`, and the formats to which each applies."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

from hcm.core.errors import InputError, check_choice, check_flag, check_float, check_int
from hcm.data.files.cells import MISSING, as_list

Column = str | int  # a name, or a number from 1

_OF_TEXT = {"unit", "separator", "token_separator", "join_lines", "word_tag", "encoding"}
_OF_TABLES = {"group", "separator", "encoding", "delimiter", "header", "sheet"}
_OF_EVENTS = {*_OF_TABLES, "column", "time"}
# For each format, the options that it takes besides those that all do.
FORMATS = {
    "text": _OF_TEXT,
    "tagged": _OF_TEXT,
    "table": _OF_EVENTS,
    "wide": {*_OF_TABLES, "columns"},
    "raven": _OF_EVENTS,
    "boris": _OF_EVENTS,
    "audacity": {"separator", "encoding"},
    "textgrid": {"separator", "encoding", "tier"},
    "notmat": {"separator"},
    "fasta": {"separator", "encoding"},
    "json": {"key", "column", "group", "time", "unit", "token_separator", "separator", "encoding"},
    "npy": {"separator"},
}
FORMATS["jsonl"] = FORMATS["json"]


@dataclass(kw_only=True)
class Options:
    """conf/data/file.yaml says what each one does."""

    format: str = "auto"
    unit: str = "auto"
    separator: str | Sequence[str] | None = None
    token_separator: str | None = None
    word_tag: str | None = None
    join_lines: bool = False
    column: Column | None = None
    columns: Column | Sequence[Column] | None = None
    group: Column | Sequence[Column] | None = None
    time: Column | Sequence[Column] | None = None
    tier: str | int | None = None
    key: str | None = None
    gap: float | None = None
    min_run: int = 1
    collapse: bool = False
    intervals: bool = False
    unique: bool = False
    missing: Sequence[str] = MISSING
    encoding: str | None = None
    delimiter: str | None = None
    header: int | Sequence[int] | None = None
    sheet: str | int | Sequence[str | int] | None = None

    def __post_init__(self) -> None:
        self.format = check_choice("data.format", str(self.format).lower(), ("auto", *FORMATS))
        check_choice("data.unit", self.unit, ("auto", "characters", "tokens"))
        for flag in ("join_lines", "collapse", "intervals", "unique"):
            check_flag(f"data.{flag}", getattr(self, flag))
        self.min_run = check_int("data.min_run", self.min_run, 1)
        self.gap = None if self.gap is None else check_float("data.gap", self.gap, 0)
        self.missing = ["", *(str(text) for text in as_list(self.missing) if text is not None)]
        for name in ("separator", "token_separator", "word_tag", "group"):
            if getattr(self, name) in ("", []):
                setattr(self, name, None)
        if self.token_separator is not None:
            self.token_separator = str(self.token_separator).replace("\\t", "\t")
            if self.unit == "characters":
                raise InputError(
                    "data.token_separator parts tokens: leave out data.unit=characters"
                )
        if len(as_list(self.time)) > 2:
            raise InputError("data.time takes a column, or two: those of the start and the end")
        if isinstance(self.column, list | tuple):
            raise InputError(
                "data.column takes one column; for a sequence per row use data.columns"
            )

    @property
    def missing_besides_labels(self) -> set[str]:
        """A code such as 0 may stand for no label, but is a time or a group like any other."""
        return {text for text in self.missing if not text.isdecimal()}

    def of_tables(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("encoding", "delimiter", "header", "sheet")}

    def unused_by(self, format: str) -> list[str]:
        """The options that are set, but mean nothing in that format."""
        others = set().union(*FORMATS.values()) - FORMATS[format]
        return [
            f.name for f in fields(self) if f.name in others and getattr(self, f.name) != f.default
        ]
