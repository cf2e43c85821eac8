"""The formats of users' files. A module in this folder adds one by decorating its reader:

@register("melody", suffixes=[".mel"], options=["encoding"])
def read_melody(file: File, options: Options) -> list[Events]:
    return [Events.of("notes", [line.split() for line in file.text.splitlines()])]
"""

import importlib
import pkgutil
from collections.abc import Callable, Collection
from dataclasses import dataclass, fields
from functools import cache
from typing import Any

from hcm.core.errors import InputError, check_choice
from hcm.data.files.events import Events
from hcm.data.files.options import Options
from hcm.data.files.text import TABLE_SUFFIXES, File

Read = Callable[[File, Options], list[Events]]

OF_TABLES = ("group", "where", "encoding", "delimiter", "header", "sheet")
OF_TIMES = ("time", "time_unit", "dayfirst", "order")
_NOT_OF_TEXT = ("column", "group", "time", "where", "delimiter", "header", "key")
# These are applied to the events of any format, after they were read.
_CUTTING = ("missing", "separator", "gap", "min_run", "collapse", "intervals", "unique")
_OF_ALL = ("format", "fps", *_CUTTING)


@dataclass(frozen=True, kw_only=True)
class Format:
    name: str
    read: Read
    options: Collection[str] = ()  # those that `read` uses
    suffixes: Collection[str] = ()  # in small letters
    signature: bytes | None = None  # the first bytes of such a file
    looks_like: Callable[[File], bool] | None = None  # for a text file with another suffix
    # Sees all such files of a glob first, and returns the options with which to read each.
    settle: Callable[[list[File], Options], Options] | None = None

    def takes(self, option: str) -> bool:
        return option in _OF_ALL or option in self.options

    def unused(self, options: Options) -> list[str]:
        """The options that are set, but mean nothing in this format."""
        changed = (f.name for f in fields(options) if getattr(options, f.name) != f.default)
        return [name for name in changed if not self.takes(name)]


_FORMATS: dict[str, Format] = {}


def register(name: str, **facts: Any) -> Callable[[Read], Read]:
    """Make a reader that of `data.format=name`. The keywords are the fields of `Format`."""

    def add(read: Read) -> Read:
        _FORMATS[name] = Format(name=name, read=read, **facts)
        return read

    return add


@cache
def known_formats() -> dict[str, Format]:
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    return _FORMATS


def format_of(file: File, options: Options) -> Format:
    """By `options.format`; or else by the file's name, by the other options, or by its content."""
    formats = known_formats()
    if options.format != "auto":
        return formats[check_choice("data.format", options.format, ("auto", *sorted(formats)))]
    if file.suffix in (".gif", ".png", ".jpg", ".jpeg"):
        raise InputError(f"{file} is an image: use data=grid model=hcm_grid")
    for each in formats.values() if file.frame is None else ():
        if file.name.endswith(tuple(each.suffixes)) or (
            each.signature and file.content.startswith(each.signature)
        ):
            return each
    if options.columns is not None:
        return formats["wide"]
    is_table = file.frame is not None or file.suffix in TABLE_SUFFIXES
    is_cut_text = options.token_separator is not None and file.suffix in (".csv", ".tsv", ".tab")
    if is_table and (options.column is not None or not (is_cut_text or file.suffix == ".tsv")):
        return formats["table"]
    asked = [name for name in _NOT_OF_TEXT if getattr(options, name) is not None]
    for each in formats.values():
        if each.looks_like and all(map(each.takes, asked)) and each.looks_like(file):
            return each
    if options.key is not None:
        return formats["json"]
    if asked or (is_table and not is_cut_text):
        return formats["table"]
    return formats["tagged" if options.word_tag else "text"]
