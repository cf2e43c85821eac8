"""What parts the cells of a text table."""

import re
from collections import Counter
from pathlib import Path

from hcm.data.files.cells import hits, is_number
from hcm.data.files.header import SOUGHT, wanted_names
from hcm.data.files.sheets import TextSheet
from hcm.data.files.text import TABLE_SUFFIXES

_START = 100_000  # characters, among which the delimiter must be
_DELIMITERS = "\t;|,"  # the comma last: in a tie it is a decimal mark
_NO_DELIMITER = "\x01"  # which `read_text` lets no text hold


def delimited(
    path: Path, text: str, delimiter: str | None, asked: list[str], holds: str
) -> TextSheet:
    """The text with the delimiter that is given, that Excel's sep= line names, or that is found."""
    if declared := re.match(r'"?sep=([^"\n]).*', text):
        text, delimiter = text[declared.end() :], delimiter or declared[1]
    if delimiter == " " or (not delimiter and holds == "numbers" and _is_spaced(path, text)):
        return _spaced(path, text)
    if delimiter:
        return TextSheet(path, text, delimiter)
    wanted = wanted_names(asked)
    several = holds == "rows" or any(name.isdigit() and name != "1" for name in asked)
    sheet = _likeliest(path, text, wanted, ragged=holds == "rows", several=several)
    head = [cells for _, cells in sheet.head]
    undivided = all(len(cells) == 1 and not hits(cells, wanted) for cells in head)
    if undivided and (several or any(hits(cells[0].split(), wanted) for cells in head)):
        return _spaced(path, text)
    return sheet


def _is_spaced(path: Path, text: str) -> bool:
    """Whether these are numbers parted by spaces, or by tabs that only align them."""
    lines = [line for line in text.split("\n") if line.strip() and line.lstrip()[0] != "#"]
    last = lines[-1].split() if lines else []
    if len(last) < 2 or not all(is_number(cell) and cell[-1] != "," for cell in last):
        return False
    even = all(len(line.split()) == len(last) for line in lines)
    return "\t" not in lines[-1] or (even and path.suffix.lower() not in TABLE_SUFFIXES)


def _spaced(path: Path, text: str) -> TextSheet:
    """Columns parted by spaces and tabs, with comments after #, as NumPy and AFNI write them."""
    lines = ("" if line.lstrip().startswith("#") else line for line in text.split("\n"))
    return TextSheet(path, "\n".join(" ".join(line.split()) for line in lines), " ")


def _likeliest(
    path: Path, text: str, wanted: set[str], *, ragged: bool, several: bool
) -> TextSheet:
    """Take the delimiter that shows the wanted names, or else that cuts most rows alike.

    `ragged` rows need only be cut. Unless there must be `several` columns, 1,5 is a number.
    """
    best = TextSheet(path, text, _NO_DELIMITER)
    best_score = (_most_hits(best, wanted), 0.5)
    for delimiter in filter(text[:_START].__contains__, _DELIMITERS):
        sheet = TextSheet(path, text, delimiter)
        head = [cells for _, cells in sheet.head]
        widths = Counter(min(len(cells), 2) if ragged else len(cells) for cells in head)
        width = max(widths, key=lambda each: (widths[each], each), default=0)
        if not head or (delimiter == "," and not several and _are_decimals(head)):
            continue
        share = widths[width] / len(head) if width > 1 else 0
        if delimiter == "," and best.delimiter != _NO_DELIMITER:
            share -= 0.2  # decimal commas cut rows alike, too
        if (score := (_most_hits(sheet, wanted), share)) > best_score:
            best, best_score = sheet, score
    return best


def _most_hits(sheet: TextSheet, wanted: set[str]) -> int:
    return max((hits(cells, wanted) for _, cells in sheet.head[:SOUGHT]), default=0)


def _are_decimals(rows: list[list[str]]) -> bool:
    """Whether rows that commas cut in two are numbers such as 1,5 under a single name."""
    cut = [",".join(cells) for cells in rows if len(cells) > 1]
    return len(rows[0]) == 1 and all(map(is_number, cut))
