"""Refusing text that can be read in two ways. These checks never choose a reading themselves."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import pairwise
from statistics import mean, median

from hcm.core.errors import InputError
from hcm.data.files.cells import is_number
from hcm.data.files.options import Options
from hcm.data.files.text import File

_SAMPLE = 300  # lines or cells
_PUNCTUATION = ",;|"  # which parts symbols even if few of them recur
_JOINTS = ("->", "=>", "→", ">", "-", "/", "_", ":")  # which are symbols themselves in many files
_WORD = re.compile(r"(?!.*[^aeiouy]{4})(?=.*[aeiouy]).{3,}", re.IGNORECASE)  # one can say it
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
    """Refuse these files, with their lines, if each line may not be a sequence of `unit`."""
    if not files or options.format != "auto" or options.token_separator is not None:
        return
    samples = {file: [line[:2000] for line in own[:_SAMPLE]] for file, own in files.items()}
    for file, own in samples.items():
        if doubt := _other_structure(file, own, options):
            raise InputError(f"{file} {doubt}; data.format=text reads it as it stands")
    file, lines = next(iter(files)), [line for own in samples.values() for line in own][:2000]
    if options.unit in ("auto", "tokens") and (mark := _parting_mark(lines, options)):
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


def check_cells(
    distinct: list[str], count: int, source: object, *, may_be_short: bool = False
) -> None:
    """Refuse `count` cells or strings, with these values, if each may be a whole sequence."""
    seldom_recur, distinct = len(distinct) > count / 2, distinct[:_SAMPLE]
    if len(distinct) < 2:
        return
    marks = (
        m for m in (*_PUNCTUATION, *_JOINTS, " ") if _cuts_into_symbols(distinct, m, seldom_recur)
    )
    lengths = list(map(len, distinct))
    varied = mean(lengths) >= (5 if seldom_recur else 8) and len(set(lengths)) > (
        1 if seldom_recur else 3
    )
    long = varied or (seldom_recur and mean(lengths) >= 10)
    short = max(lengths) > 3 and (may_be_short or _are_alphabetical(distinct))
    if mark := next(marks, None):
        cut = "data.unit=tokens" if mark == " " else f'''"data.token_separator='{mark}'"'''
    elif (long or short) and _share_letters(distinct):
        cut = "data.unit=characters"
    else:
        return
    raise InputError(
        f"{source} has values such as {max(distinct, key=len)[:40]!r}: if each is a whole "
        f"sequence, set {cut}; if each is one symbol, set data.unit=whole"
    )


def _other_structure(file: File, lines: list[str], options: Options) -> str | None:
    start = "\n".join(lines[:3])
    for name, (suffixes, opening) in _MARKUP.items():
        if re.fullmatch(rf"\.({suffixes})", file.suffix) or re.match(opening, start, re.MULTILINE):
            return f"looks like {name}, a format that is not read: take the symbols out first"
    if sum(_MARKED_LINE.match(line) is not None for line in lines) >= max(2, len(lines) / 8):
        return "looks like markup, a format that is not read: take the symbols out first"
    if _is_table(lines):
        return "looks like a table: name the column of symbols with data.column"
    first, *others = map(str.split, lines)
    unspaced = len(others) > 1 and all(
        len(words) == 1 and words[0] not in first for words in others
    )
    if options.unit == "auto" and unspaced and len(first) > 2:
        return "has spaces in its first line only: start a title with #, or set data.unit"
    return None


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


def _parting_mark(lines: list[str], options: Options) -> str | None:
    """A mark that stands between single words, or between labels that recur, unlike in prose."""
    for mark in (*_PUNCTUATION, *((*_JOINTS, "\t") if options.unit == "auto" else ())):
        if mark in str(options.separator or "") or mean(mark in line for line in lines) < 0.5:
            continue
        pieces = [piece.strip() for line in lines for piece in line.split(mark)]
        single = mean(" " not in piece for piece in pieces)
        recur = len(set(pieces)) <= len(pieces) / 2
        if mark in _JOINTS:
            many = all(pieces) and len(pieces) >= 2.2 * len(lines)
            parts = many and (
                single > 0.6 if recur else single == 1 and max(map(len, pieces)) <= 12
            )
        else:
            parts = single < 1 and recur if mark == "\t" else single >= 0.8 or recur
        if parts:
            return mark
    return None


def _has_a_symbol_per_line(lines: list[str], unit: str) -> bool:
    """Whether lines are numbers, or a few short labels over and over."""
    if len(distinct := set(lines)) < 2:
        return False
    recur = len(distinct) <= (0.9 if all(map(_WORD.fullmatch, distinct)) else 0.6) * len(lines)
    if all(map(is_number, lines[1:])):
        digits = 8 if recur and not _share_letters(distinct) else 4  # more are a sequence
        return median(map(len, lines)) <= digits or not all(map(str.isdigit, lines[1:]))
    if unit == "characters":
        return recur and max(map(len, distinct)) <= 30 and not _share_letters(distinct)
    words = [word for line in distinct for word in line.split()]
    own_words = len(words) <= 2.2 * len(distinct) or len(set(words)) > 0.6 * len(words)
    short = len(words) <= 5 * len(distinct) and mean(map(len, words)) >= 2.5
    return len(distinct) <= 0.6 * len(lines) and own_words and short


def _cuts_into_symbols(distinct: Sequence[str], mark: str, seldom_recur: bool) -> bool:
    """Whether `mark` cuts each value into several pieces, of which few are different."""
    pieces = [[piece.strip() for piece in text.split(mark)] for text in distinct]
    every = [piece for own in pieces for piece in own]
    repeats = mean(len(set(own)) < len(own) for own in pieces) >= 1 / 3
    most = 2 / 3 if repeats or max(map(len, every)) == 1 else 1 / 2 if seldom_recur else 0
    return len(every) >= 2.5 * len(distinct) and len(set(every)) <= most * len(every)


def _share_letters(distinct: Collection[str]) -> bool:
    """Whether strings are spelled from a few pairs of letters, as songs are and words are not."""
    text, pairs = "".join(distinct), [pair for each in distinct for pair in pairwise(each)]
    if text.isdecimal():
        return len(set(text)) <= 4  # presses of a few keys
    if not pairs or (not text.isalpha() and any(map(str.isalnum, text))):
        return False
    new_letters, new_pairs = len(set(text)) / len(text), len(set(pairs)) / len(pairs)
    if len(set(text)) <= 12:
        few = new_letters <= 0.3 or new_pairs <= (0.85 if new_letters <= 0.6 else 0.7)
    else:
        few = (new_pairs < 0.35 and len(set(pairs)) <= 150) or len(text) > 40 * len(distinct)
    return few or _are_alphabetical(distinct)


def _are_alphabetical(distinct: Collection[str]) -> bool:
    """The syllables of a song's motif are named a, b, c in their order."""
    steps = [ord(b) - ord(a) for text in distinct if text.isalpha() for a, b in pairwise(text)]
    return steps.count(1) > len(steps) / 2
