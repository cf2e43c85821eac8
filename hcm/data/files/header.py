"""Where a table's data begin, and what its columns are called."""

import re
from dataclasses import dataclass, field
from itertools import zip_longest

from hcm.data.files.cells import MISSING, NULLS, hits, is_number, plain_name
from hcm.data.files.sheets import Rows

SOUGHT = 50  # rows among which the header must be
_USUAL_NAME = re.compile(
    r"(label|behaviou?r|syllable|state|symbol|key|event|act|action|activity|code|name|value)s?|v1"
)
_WHOLE = re.compile(r"-?\d+([.,]0*)?")


@dataclass
class Header:
    """A table without a header has no `rows`, and its `names` are "1", "2" and so on."""

    names: list[str]
    first: int  # the line of the first header row, or else of the first data
    rows: Rows = field(default_factory=list)  # of the header itself
    guess: str | None = None  # what to warn of, if the choice is doubtful


def numbered(width: int) -> list[str]:
    return [str(place + 1) for place in range(width)]


def wanted_names(asked: list[str]) -> set[str]:
    """Those that can show where the header is. A number cannot, as any row may hold it."""
    return {plain_name(name) for name in asked if not is_number(name)}


def _is_word(cell: str) -> bool:
    return cell not in MISSING and cell not in NULLS and not is_number(cell)


def _columns(rows: Rows) -> list[list[str]]:
    """The values of each column that are not missing."""
    columns = zip_longest(*(cells for _, cells in rows), fillvalue="")
    return [[c for c in cells if c not in MISSING and c not in NULLS] for cells in columns]


def _numeric(rows: Rows) -> list[int]:
    """The places of the columns that hold only numbers."""
    return [i for i, cells in enumerate(_columns(rows)) if cells and all(map(is_number, cells))]


def _names_numbers(cells: list[str], below: Rows) -> bool:
    """Whether a word stands over a column of numbers: the surest sign of a header."""
    others = [row for row in below if row[1] != cells]
    return any(_is_word(cells[place]) for place in _numeric(others) if place < len(cells))


def _recurs(cells: list[str], below: Rows) -> bool:
    """Whether a word of this row is also a label below, other than in a repeated header."""
    values = {cell for _, row in below if row != cells or len(row) == 1 for cell in row}
    return any(_is_word(cell) and cell in values for cell in cells)


def _counts(cells: list[str]) -> bool:
    """Whether the numbers are 0, 1, 2, ... or 1, 2, 3, ..., as in a header of numbered columns."""
    found = list(filter(is_number, cells))
    counting = ([str(i + start) for i in range(len(found))] for start in (0, 1))
    return bool(found) and found in counting


def _is_data(cells: list[str], below: Rows) -> bool:
    if not any(map(_is_word, cells)):
        return True
    if _names_numbers(cells, below) or all(_USUAL_NAME.fullmatch(plain_name(c)) for c in cells):
        return False
    if _recurs(cells, below):
        return True
    if len(cells) > 2 and not is_number(cells[0]) and _counts(cells[1:]):  # as in id,1,2,3
        return False
    return any(is_number(cells[place]) for place in _numeric(below) if place < len(cells))


def _is_numbered_header(cells: list[str], below: Rows, holds: str) -> bool:
    """Whether a row of 0, 1, 2, ... names the columns, as it does in a table that pandas saved."""
    if not (below and _counts(cells) and all(map(is_number, cells[1:]))):
        return False
    values = {cell for column in _columns(below) for cell in column}
    if cells[0] == "" or (cells[0] == "0" and not any(map(is_number, values))):
        return True
    could_be_data = cells[-1] in values and all(map(_WHOLE.fullmatch, values))
    return holds == "numbers" and len(cells) > 1 and not could_be_data


def _no_header(data: Rows) -> Header:
    return Header(numbered(max(len(cells) for _, cells in data)), data[0][0])


def _guess_no_header(head: Rows, at: int, holds: str) -> Header:
    """Data begin at row `at`, or at shorter rows before it that are no titles."""
    while at and (not any(map(_is_word, head[at - 1][1])) or _recurs(head[at - 1][1], head[at:])):
        at -= 1
    header, (line, cells), below = _no_header(head[at:]), head[at], head[at + 1 :]
    values = [cell for column in _columns(below) for cell in column]
    mostly_whole = sum(cell.lstrip("-").isdigit() for cell in values) >= len(values) / 2
    if (
        (any(map(_is_word, cells)) and not _recurs(cells, below))
        or (holds == "numbers" and all(map(str.isdigit, cells)) and not mostly_whole)
        or (holds == "rows" and len(cells) > 2 and _counts(cells))
    ):
        header.guess = (
            f"line {line} was taken for data; if it names the columns, set data.header={line}"
        )
    return header


def _further_rows(head: Rows, at: int) -> int:
    """How many more header rows follow row `at`, such as DeepLabCut's or a row of units."""
    below = head[at + 1 :]
    count = next((i for i, (_, cells) in enumerate(below) if any(map(is_number, cells))), 0)
    more, data = below[:count], below[count:]
    if len(_numeric(data)) < 2:
        return 0
    named = all(_names_numbers(cells, data) and not _recurs(cells, data) for _, cells in more)
    return count if named else 0


def _are_distinct(cells: list[str]) -> bool:
    names = list(filter(None, cells))
    return len(set(names)) == len(names)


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


def _full_rows(head: Rows) -> list[bool]:
    """Which rows are about as full as the table, and so are no titles."""
    filled = [sum(map(bool, cells)) for _, cells in head[:SOUGHT]]
    return [count >= min(max(filled), 2) and count >= 0.6 * max(filled) for count in filled]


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


def _likeliest_row(head: Rows, wanted: set[str]) -> int:
    """The first row that names the most wanted columns, or else the first that is about full."""
    full = _full_rows(head)
    found = [hits(cells, wanted) for _, cells in head[:SOUGHT]]
    second = full.index(True) + 1
    for at in range(second, len(found)):
        if found[at] and _is_data(head[at][1], head[at + 1 :] or head[second:at]):
            found[at] = 0  # what was asked for is a label, and no column
    return max(range(len(full)), key=lambda at: (found[at], full[at], -at))


def find_header(head: Rows, asked: list[str], holds: str) -> Header:
    """The header among the first rows, of a table that should have the columns `asked` for."""
    wanted = wanted_names(asked)
    at = _likeliest_row(head, wanted)
    (line, cells), below = head[at], head[at + 1 :]
    guess = f"line {line} was taken for the header; if it holds data, set "
    if _is_numbered_header(cells, below, holds):
        doubtful = is_number(cells[0])
        return Header(cells, line, [head[at]], f"{guess}data.header=0" if doubtful else None)
    too_high = [name for name in asked if name.isdecimal() and int(name) > len(cells)]
    named = bool(wanted or too_high) or (holds == "records" and not asked)
    wordless = not any(map(_is_word, cells)) and not hits(cells, wanted)
    if wordless or (not named and _is_data(cells, below)):
        return _guess_no_header(head, at, holds)
    rows = head[at : at + 1 + _further_rows(head, at)]
    names = _names(rows, cells, wanted)
    if names == cells and holds in ("labels", "rows"):
        places = [place for place, cell in enumerate(cells) if hits([cell], wanted) or not wanted]
        if set(places) <= set(_numeric(head[at + len(rows) :])):
            rows = rows[:1]  # among labels that are numbers, a word is one more label
    header = Header(names, line, rows)
    usual = any(_USUAL_NAME.fullmatch(plain_name(cell)) for cell in cells)
    if len(rows) > 1 and names == cells:
        last = rows[-1][0]
        header.guess = (
            f"the header was taken to end at line {last}; if the data begin "
            f"after line {line}, set data.header={line}"
        )
    elif not (named or usual or _names_numbers(cells, head[at + len(rows) :])):
        header.guess = f"{guess}data.header=0"
    return header
