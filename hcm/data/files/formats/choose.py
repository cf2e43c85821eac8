"""Which format a file has, by the options, its name or its content; and reading it as that."""

import re
from pathlib import Path

from hcm.core.errors import InputError
from hcm.data.files.doubts import doubt
from hcm.data.files.events import Events
from hcm.data.files.formats import annotations, arrays, fasta, nested, plain
from hcm.data.files.options import Options
from hcm.data.files.text import TABLE_SUFFIXES, read_text

_BY_SUFFIX = {
    ".npy": "npy",
    ".textgrid": "textgrid",
    ".json": "json",
    **dict.fromkeys((".jsonl", ".ndjson"), "jsonl"),
    **dict.fromkeys((".fasta", ".fa", ".fas", ".fna", ".faa", ".ffn"), "fasta"),
}
_FROM_BYTES = {"npy": arrays.read_npy, "notmat": annotations.read_notmat}
_FROM_TEXT = {
    "text": plain.read_plain,
    "tagged": plain.read_tagged,
    "audacity": annotations.read_audacity,
    "textgrid": annotations.read_textgrid,
    "fasta": fasta.read_fasta,
    "json": nested.read_json,
    "jsonl": nested.read_json,
}
# The header of a table that Raven or BORIS exported.
_EXPORT = re.compile(r'(?im)^"?(Selection"?[\t,;].*Begin Time|Observation id"?[\t,;])')
_START = 20_000  # characters by which a text is recognised


def _by_name(path: Path, options: Options) -> str | None:
    suffix = path.suffix.lower()
    if suffix in (".gif", ".png", ".jpg", ".jpeg"):
        raise InputError(f"{path} is an image: use data=grid model=hcm_grid")
    if options.format != "auto":
        return options.format
    if path.name.lower().endswith(".not.mat") or _starts_with(path, b"MATLAB 5.0 MAT-file"):
        return "notmat"
    if suffix in _BY_SUFFIX:
        return _BY_SUFFIX[suffix]
    if options.columns is not None:
        return "wide"
    may_be_text = options.token_separator is not None or suffix == ".tsv"
    if suffix in TABLE_SUFFIXES and (options.column is not None or not may_be_text):
        return "table"
    return None


def _starts_with(path: Path, signature: bytes) -> bool:
    with path.open("rb") as file:
        return file.read(len(signature)) == signature


def _by_content(path: Path, text: str, options: Options) -> str:
    start = text[:_START].lstrip()
    if start.startswith('File type = "ooTextFile'):
        return "textgrid"
    if options.key is not None or nested.is_json(text):
        return "json"
    if fasta.is_fasta(start):
        return "fasta"
    if options.group is None and options.column in (None, 3) and annotations.is_audacity(start):
        return "audacity"
    of_tables = (options.column, options.group, options.time, options.delimiter, options.header)
    named = path.suffix.lower() in TABLE_SUFFIXES and options.token_separator is None
    if named or any(option is not None for option in of_tables) or _EXPORT.search(start):
        return "table"
    return "tagged" if options.word_tag or plain.WORD_TAG in start else "text"


def read_events(path: Path, options: Options) -> list[Events]:
    """The symbols of a file, or of each of its sheets."""
    format, text = _by_name(path, options), ""
    if format is None or format in _FROM_TEXT:
        text = read_text(path, options.encoding)
        format = format or _by_content(path, text, options)
    for name in options.unused_by(format):
        doubt(path, f"data.{name} was not used: it does not apply to data.format={format}")
    if format in _FROM_TEXT:
        return [_FROM_TEXT[format](path, text, options)] if text.strip() else []
    if format in _FROM_BYTES:
        return [_FROM_BYTES[format](path)] if path.stat().st_size else []
    from hcm.data.files.formats import long, wide  # these load pandas

    return wide.read_wide(path, options) if format == "wide" else long.read_long(path, options)
