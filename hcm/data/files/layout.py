"""How a table is laid out: what parts its cells, where its data begin, and what they are called."""

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise, zip_longest

from hcm.data.files.cells import MISSING, NULLS, hits, is_number, plain_name
from hcm.data.files.sheets import Rows, TextSheet
from hcm.data.files.text import TABLE_SUFFIXES, File

_SOUGHT = 50  # rows among which the header must be
_DELIMITERS = "\t;|,"  # the comma last: in a tie it is a decimal mark
_NO_DELIMITER = "\x1f"
_R_TABLE = re.compile(r'.*\n("?1"? .*\n"?2"? |"[^"\n]*" ["\d])')  # write.table names its rows
_USUAL_NAME = re.compile(
    r"(label|behaviou?r|syllable|state|symbol|key|event|act|action|activity|code|name|value"
    r"|song|sequence|stimulus|response|annotation)s?|v1"
)


def wanted_names(asked: list[str]) -> set[str]:
    """Those that can show where the header is. A number cannot, as any row may hold it."""
    return {plain_name(name) for name in asked if not is_number(name)}


def delimited(file: File, delimiter: str | None, asked: list[str], holds: str) -> TextSheet:
    """The text with the delimiter that is given, that Excel's sep= line names, or that fits."""
    text, wanted = file.text, wanted_names(asked)
    if declared := re.match(r'"?sep=([^"\n]).*', text):
        text, delimiter = text[declared.end() :], delimiter or declared[1]
    if delimiter == " " or (not delimiter and holds == "numbers" and _is_spaced(file)):
        return _spaced(file, text)
    if delimiter:
        return TextSheet(file, text, delimiter)
    several = holds == "rows" or any(name.isdigit() and name != "1" for name in asked)
    sheets = [TextSheet(file, text, mark) for mark in _DELIMITERS if mark in file.start]
    sheets = [sheet for sheet in sheets if several or not _cuts_decimals(sheet)]
    whole = TextSheet(file, text, _NO_DELIMITER)
    best = max([whole, *sheets], key=lambda sheet: _fit(sheet, wanted, ragged=holds == "rows"))
    if best is whole:
        words = (cells[0].split() for _, cells in whole.head)
        spaced = several or any(len(each) > 1 and hits(each, wanted) for each in words)
        if _R_TABLE.match(text) or (spaced and not _fit(whole, wanted)[0]):
            return _spaced(file, text)
    return best


def _fit(sheet: TextSheet, wanted: set[str], *, ragged: bool = False) -> tuple[int, float]:
    """How many wanted names a delimiter shows, and what share of the rows it cuts alike."""
    shown = max((hits(cells, wanted) for _, cells in sheet.head[:_SOUGHT]), default=0)
    if sheet.delimiter == _NO_DELIMITER:
        return shown, 0.1
    widths = Counter(min(len(cells), 2) if ragged else len(cells) for _, cells in sheet.head)
    width = max(widths, key=lambda each: (widths[each], each), default=0)
    share = widths[width] / len(sheet.head) if width > 1 else 0
    if sheet.head and len(sheet.head[0][1]) > 1:  # rows of unlike lengths are cut all the same
        share = max(share, 0.9 * (1 - widths[1] / len(sheet.head)))
    weight = 0.8 if sheet.delimiter == "," else 1  # decimal commas cut rows alike, too
    return shown, weight * share if share > 0.5 else 0


def _cuts_decimals(sheet: TextSheet) -> bool:
    """Whether rows that commas cut in two are numbers such as 1,5 under a single name."""
    rows = [cells for _, cells in sheet.head]
    cut = (sheet.delimiter.join(cells) for cells in rows if len(cells) > 1)
    return not rows or (len(rows[0]) == 1 and all(map(is_number, cut)))


def _is_spaced(file: File) -> bool:
    """Whether these are numbers parted by spaces, or by tabs that only align them."""
    lines = [line for line in file.start.split("\n") if line.strip() and line.lstrip()[0] != "#"]
    last = lines[-1].split() if lines else []
    if len(last) < 2 or not all(is_number(cell) and cell[-1] != "," for cell in last):
        return False
    even = all(len(line.split()) == len(last) for line in lines)
    return "\t" not in lines[-1] or (even and file.suffix not in TABLE_SUFFIXES)


def _spaced(file: File, text: str) -> TextSheet:
    """Columns parted by spaces and tabs, with comments after #, as NumPy and AFNI write them."""
    lines = ("" if line.lstrip().startswith("#") else line for line in text.split("\n"))
    return TextSheet(file, "\n".join(" ".join(line.split()) for line in lines), " ")


@dataclass
class Header:
    """A table without a header has no `rows`, and its `names` are "1", "2" and so on."""

    names: list[str]
    first: int  # the line of the first header row, or else of the first data
    rows: Rows = field(default_factory=list)  # of the header itself
    unsure: bool = False  # whether the row `first` could as well be data


def numbered(width: int) -> list[str]:
    return [str(place + 1) for place in range(width)]


def find_header(head: Rows, asked: list[str], holds: str) -> Header:
    """The header among the first rows, of a table that should have the columns `asked` for."""
    wanted = wanted_names(asked)
    head = [row for row in head if not row[1][0].startswith("# ") or hits(row[1], wanted)] or head
    at = _likeliest_row(head, wanted)
    (line, cells), below = head[at], head[at + 1 :]
    by_name = wanted or any(name.isdecimal() and int(name) > len(cells) for name in asked)
    must_choose = not asked and (holds == "records" or (holds == "labels" and len(cells) > 1))
    is_header = _is_header(cells, below, holds)
    if any(map(_is_word, cells)) and (by_name or (must_choose and is_header is None)):
        is_header = True
    if is_header is False:  # the data begin here, or at shorter rows before that are no titles
        while at and _is_header(head[at - 1][1], head[at:], "") is False:
            at -= 1
        return _no_header(head[at:])
    rows = head[at : at + 1 + _further_rows(below, holds)]
    return Header(_names(rows, cells, wanted), line, rows, unsure=is_header is None)


def given_header(head: Rows, lines: list[int], wanted: set[str]) -> Header:
    """The header in these lines. With one line, the full rows before it may add to its names."""
    if lines == [0]:
        return _no_header(head)
    last = next((i for i, (line, _) in enumerate(head) if line >= max(lines)), len(head) - 1)
    if len(lines) > 1:
        rows = [row for row in head[:last] if row[0] in lines] + [head[last]]
    else:
        rows = [row for row in head[:last] if len(row[1]) == len(head[last][1])] + [head[last]]
    main = max((cells for _, cells in reversed(rows)), key=lambda cells: hits(cells, wanted))
    return Header(_names(rows, main, wanted), rows[0][0], rows)


def _no_header(data: Rows) -> Header:
    return Header(numbered(max(len(cells) for _, cells in data)), data[0][0])


def _likeliest_row(head: Rows, wanted: set[str]) -> int:
    """The first row that names the most wanted columns, or else the first that is about full."""
    filled = [sum(map(bool, cells)) for _, cells in head[:_SOUGHT]]
    full = [count >= min(max(filled), 2) and count >= 0.6 * max(filled) for count in filled]
    found = [hits(cells, wanted) for _, cells in head[:_SOUGHT]]
    if not wanted and max(filled) == 1:  # a lone column's name may follow a title and a blank row
        for at, ((before, _), (line, cells)) in enumerate(pairwise(head[:4]), start=1):
            recurs = sum(cells == row for _, row in head) > 1
            if line > before + 1 and _USUAL_NAME.fullmatch(plain_name(cells[0])) and not recurs:
                return at
    second = full.index(True) + 1
    for at in range(second, len(found)):
        if found[at] and _is_header(head[at][1], head[at + 1 :] or head[second:at], "") is False:
            found[at] = 0  # what was asked for is a label, and no column
    return max(range(len(full)), key=lambda at: (found[at], full[at], -at))


def _is_header(cells: list[str], below: Rows, holds: str) -> bool | None:
    """Whether a row names the columns of the rows below it. None if nothing settles that."""
    columns = _columns([row for row in below if row[1] != cells or len(cells) == 1])
    values = {cell for column in columns for cell in column}
    words = list(filter(_is_word, cells))
    if not words:
        return _are_numbers_names(cells, values, holds)
    over_numbers = [c for c, column in zip(cells, columns, strict=False) if _are_numbers(column)]
    usual = [bool(_USUAL_NAME.fullmatch(plain_name(cell))) for cell in cells]
    if any(map(_is_word, over_numbers)) or all(usual):
        return True
    if values.intersection(words):
        return False
    if len(cells) > 2 and not is_number(cells[0]) and _counts(cells[1:]):  # as in id,1,2,3
        return True
    if any(map(is_number, over_numbers)):
        return False
    one_stem = len(words) > 1 and len({word.rstrip("0123456789") for word in words}) == 1
    return any(usual) or one_stem or (len(words) > 2 and len(below) > len(words)) or None


def _are_numbers_names(cells: list[str], values: set[str], holds: str) -> bool | None:
    """As `_is_header`, for a row of numbers. pandas names columns 0, 1, 2 and so on."""
    if not values:
        return False
    if _counts(cells) and all(map(is_number, cells[1:])):
        if cells[0] == "" or (cells[0] == "0" and not any(map(is_number, values))):
            return True
        if holds == "rows" and len(cells) > 2:
            return None
    fractions = sum(bool(re.search(r"[.,]\d*[1-9]", value)) for value in values)
    if holds != "numbers" or not all(map(str.isdigit, cells)) or len(set(cells)) < len(cells):
        return False
    if len(cells) > 1 and _counts(cells) and (fractions or cells[-1] not in values):
        return True if fractions else None
    return None if fractions > len(values) / 2 else False


def _further_rows(below: Rows, holds: str) -> int:
    """How many more rows belong to the header, such as DeepLabCut's or a row of units.

    They have words over measurements, whereas a word over whole numbers may be one more label.
    """
    count = next((i for i, (_, cells) in enumerate(below) if any(map(is_number, cells))), 0)
    measured = [
        place
        for place, column in enumerate(_columns(below[count:]))
        if _are_numbers(column)
        and (holds == "numbers" or _rises(column) or not all(map(str.isdigit, column)))
    ]
    named = (any(_is_word(c) for p in measured for c in row[p : p + 1]) for _, row in below[:count])
    values = {cell for _, row in below[count:] for cell in row if _is_word(cell)}
    recur = any(values.intersection(row) for _, row in below[:count])
    return count if all(named) and not recur else 0


def _names(rows: Rows, main: list[str], wanted: set[str]) -> list[str]:
    """The names in row `main`. If they repeat, those of the last rows joined, such as "nose x"."""
    asked = [cell for cell in main if plain_name(cell) in wanted]
    width = max(place + 1 for _, cells in rows for place, cell in enumerate(cells) if cell)
    if len(rows) == 1 or (_are_distinct(asked or main) and (asked or all(main[1:width]))):
        return main
    names = [""] * width
    for _, cells in reversed(rows):
        upper = ""
        for place, cell in enumerate(cells[:width]):
            if cell or names[place]:  # a merged cell is blank but for its first column
                upper = cell or upper
                names[place] = f"{upper} {names[place]}".strip()
        if all(names[1:]) and _are_distinct(names):
            return names
    return main


def _is_word(cell: str) -> bool:
    return cell not in MISSING and cell not in NULLS and not is_number(cell)


def _columns(rows: Rows) -> list[list[str]]:
    """The values of each column that are not missing."""
    columns = zip_longest(*(cells for _, cells in rows), fillvalue="")
    return [[c for c in cells if c not in MISSING and c not in NULLS] for cells in columns]


def _are_numbers(column: list[str]) -> bool:
    return bool(column) and all(map(is_number, column[:-1] or column))  # the last may be a total


def _rises(column: list[str]) -> bool:
    whole = [int(cell) for cell in column if cell.isdecimal()]
    return len(whole) > 2 and all(a < b for a, b in pairwise(whole))


def _counts(cells: list[str]) -> bool:
    """Whether the numbers are 0, 1, 2, ... or 1, 2, 3, ..., as in a header of numbered columns."""
    found = list(filter(is_number, cells))
    return bool(found) and found in ([str(i + s) for i in range(len(found))] for s in (0, 1))


def _are_distinct(cells: list[str]) -> bool:
    names = list(filter(None, cells))
    return len(set(names)) == len(names)
