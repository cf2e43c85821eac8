"""Refusing a text that may not be a sequence per line: a table, markup, or a symbol per line."""

import re
from collections import Counter
from itertools import pairwise
from statistics import median

from hcm.core.errors import InputError
from hcm.data.files.cells import is_number
from hcm.data.files.options import Options
from hcm.data.files.strings import parting_mark, share_letters, share_words
from hcm.data.files.text import File

_SAMPLE = 300  # lines
_SHORT = 4  # digits: a longer line of them is more likely a sequence than a number
_FEW_KEYS = 5  # different digits: longer lines with no more than these are presses of keys
# By name: the suffixes of markup that we do not read, and how its first line starts.
_MARKUP = {
    "XML": ("xml|musicxml|html?", r"<\?xml|<!DOCTYPE|<html"),
    "ABC notation": ("abc", r"X: ?\d+$|%abc"),
    "PGN": ("pgn", r'\[\w+ ".*"\]$'),
    "Lisp": ("lisp|lsp|scm", r'\(+[":]\w|\(+ ?\(?[A-Z]+ \([A-Z]'),
    "CoNLL": ("conllu?", r"1\t\D.*(\t.*){5}"),
    "CHAT": ("cha", "@UTF8|@Begin"),
    "Humdrum": ("krn", r"\*\*kern|!!!\w"),
    "FASTQ": ("fastq|fq", r"@\S.*\n[A-Z]+\n\+"),
    "GenBank or an alignment": ("gbk?|sto|aln", "LOCUS {2,}|CLUSTAL"),
    "subtitles": ("srt|vtt", r"WEBVTT|1\n\d\d:\d\d.*-->"),
    "LaTeX": ("tex", r"\\documentclass"),
    "RTF": ("rtf", r"\{\\rtf"),
    "ARFF": ("arff", "(?i:@relation)"),
    "damaged JSON, or Python's lists": ("", r"""[\[{]+\s*["'\d]"""),
    "a configuration": ("ya?ml|toml|ini", "(?!)"),
}
_MARKED_LINE = re.compile(
    r"""<[?!/]?\w[^>]*[>"]$ | \{" | \[\w+\ " | "?[A-Za-z_][\w-]*"?(:(\ |$)|\ ?=\ ?\S)
      | [A-Z]:[^:]*$ | [@%*][A-Za-z]{3,}[:\ ]? | >\w+$ | \d+\t\D\S*\t\D.*\t_""",
    re.VERBOSE,
)


def check_plain(files: dict[File, list[str]], unit: str, options: Options) -> None:
    """`files` has the lines of each, which are about to be read in `unit`."""
    if not files or options.token_separator is not None:
        return
    for file, own in files.items():
        if options.format == "auto":
            _check_structure(file, [line[:2000] for line in own[:_SAMPLE]], options)
    file = next(iter(files))
    lines = [line[:2000] for own in files.values() for line in own[:_SAMPLE]][: 4 * _SAMPLE]
    if options.format != "auto" or options.unit in ("characters", "whole"):
        return
    besides = str(options.separator or "")
    mark = parting_mark(lines, joints=options.unit == "auto", besides=besides)
    tabbed = [line for line in lines if "\t" in line]
    if (
        options.unit == "auto"
        and len(tabbed) > len(lines) / 2
        and re.search(r"\w \w", "\t".join(tabbed))
    ):
        mark = "\t"
    if mark:
        raise InputError(
            f"""{file}: if {mark!r} parts the symbols, set "data.token_separator={mark!r}"; to """
            "keep it as part of them, set data.format=text"
        )
    if options.unit == "auto" and unit != "whole" and _has_a_symbol_per_line(lines, unit):
        raise InputError(
            f"{file} has lines such as {max(lines, key=len)!r}: if each is one symbol, set "
            f"data.unit=whole, or data.header=1 if the first is a heading; if each is a sequence, "
            f"set data.unit={unit}"
        )
    for file, (first, *others) in files.items() if options.unit == "auto" else ():
        unspaced = len(others) > 1 and all(len(line.split()) == 1 for line in others[:_SAMPLE])
        if unspaced and len(first.split()) > 2 and not set(others) & set(first.split()):
            raise InputError(
                f"{file}: only the first line has spaces; if it is a title, start it with #, and "
                "otherwise set data.unit=characters or data.unit=tokens"
            )


def _check_structure(file: File, lines: list[str], options: Options) -> None:
    start = "\n".join(lines[:3])
    named = (
        name
        for name, (suffixes, opening) in _MARKUP.items()
        if re.fullmatch(rf"\.({suffixes})", file.suffix) or re.match(opening, start, re.MULTILINE)
    )
    marked = sum(_MARKED_LINE.match(line) is not None for line in lines) >= max(2, len(lines) / 8)
    if name := next(named, "markup" if marked else None):
        raise InputError(
            f"{file} looks like {name}, a format that is not read: take the symbols out first, or "
            "set data.format=text to read it as it stands"
        )
    if _is_table(lines):
        raise InputError(
            f"{file} looks like a table: name the column of symbols with data.column, or set "
            "data.format=text if each line is a sequence"
        )


def _is_table(lines: list[str]) -> bool:
    """Whether the lines have as many cells, and either a header, a clock or unlike columns."""
    for mark in ("\t", ";", ",", "|", None):
        rows = [[cell.strip(' "') for cell in line.split(mark)] for line in lines]
        width, count = Counter(map(len, rows)).most_common(1)[0]
        if width > 1 and count >= (max(3, 0.8 * len(rows)) if mark else max(4, len(rows))):
            break
    else:
        return False
    rows = [row for row in rows if len(row) == width]
    columns = list(zip(*rows, strict=True))
    for name, *cells in columns:
        if all(re.fullmatch(r"-?\d+(\.\d*)?", cell) for cell in cells):
            rising = all(float(a) < float(b) for a, b in pairwise(cells))
            if not is_number(name) or (rising and len(cells) > 4):
                return True
    below = {cell for row in rows[1:] for cell in row}
    recur = len(below) <= 0.75 * (len(rows) - 1) * len(columns)
    apart = sum(len(set(column[1:])) for column in columns) == len(below)
    return recur and (below.isdisjoint(rows[0]) or (apart and mark is not None))


def _has_a_symbol_per_line(lines: list[str], unit: str) -> bool:
    """Whether lines are numbers, or a few short labels over and over."""
    distinct = set(lines)
    if len(distinct) < 2:
        return False
    if all(map(is_number, lines[1:])):
        recur = len(distinct) <= 0.6 * len(lines) and len(set("".join(distinct))) > _FEW_KEYS
        longest = 2 * _SHORT if recur else _SHORT
        return median(map(len, lines)) <= longest or not all(map(str.isdigit, lines[1:]))
    if unit == "tokens":
        short = max(len(line.split()) for line in distinct) <= 6
        return short and len(distinct) <= 0.6 * len(lines) and not share_words(distinct)
    words = all(
        re.search("[aeiouy]", line, re.I)
        and not re.search("[^aeiouy]{4}", line, re.I)
        and len(line) > 2
        for line in distinct
    )
    recur = len(distinct) <= (0.9 if words else 0.6) * len(lines)
    return recur and max(map(len, distinct)) <= 30 and not share_letters(distinct)
