"""Signs that a text is not a sequence per line in the way that it is being read."""

import re
from itertools import pairwise
from pathlib import Path
from statistics import median

from hcm.data.files.cells import is_number
from hcm.data.files.options import Options

_SAMPLE = 300  # lines
_SHORT = 4  # digits: a longer line of them is more likely a sequence than a number
_STRUCTURED_SUFFIXES = re.compile(
    r"\.(abc|pgn|conllu?|cha|eaf|xes|xml|musicxml|html?|krn|fastq|fq|gbk?|sto|aln|srt|vtt|ya?ml"
    r"|toml|ini|rtf|arff)"
)
_MARKUP = re.compile(
    r"""<[?!/]?\w[^>]*[>"]$ | [{}\[\]],?$ | \{" | \[\w+\ "  # XML, JSON and PGN
      | "?[A-Za-z_][\w-]*"?(:|\ ?=\ ?\S)                  # keys and values
      | [@%*][A-Za-z]{3,}[:\ ]? | \#+\ \w+\ = | >\w | LOCUS\ | \+$ | \d+\t\S+\t.*\t.*\t""",
    re.VERBOSE,
)
_OPENING = re.compile(
    r"<\?xml|<!DOCTYPE|<html|X: ?\d+$|@UTF8|@Begin|LOCUS {2,}|\*\*kern|WEBVTT"
    r"""|[\[{]+\s*["'\d]"""
)


def suspicion(path: Path, lines: list[str], unit: str, options: Options) -> str | None:
    """What to warn of, unless an option has settled it."""
    lines = [line[:2000] for line in lines[:_SAMPLE]]
    if options.format == "auto":
        if _is_table(lines):
            return (
                f"it looks like a table, but was read as text, in {unit}; for "
                "a table, name the column of symbols with data.column"
            )
        if _is_structured(path, lines):
            return (
                f"it looks like a structured format that is not known, and was read as plain text, "
                f"in {unit}, markup and all; take the symbols out first, or confirm with "
                "data.format=text"
            )
    settled = options.token_separator or options.format != "auto" or options.unit == "characters"
    if not settled and (mark := _parting_mark(lines, str(options.separator or ""))):
        return (
            f"its lines were read as {unit} with their {mark!r} left in; "
            f"""if these part the symbols, set "data.token_separator='{mark}'\""""
        )
    if options.unit == "auto" and unit == "characters" and _has_a_symbol_per_line(lines):
        advice = "data.unit=tokens data.join_lines=true"
        if is_number(lines[-1]) != is_number(lines[0]) or any(" " in line for line in lines):
            advice = "data.format=table"  # which knows a header, and labels with spaces
        return (
            f"lines such as {max(lines, key=len)!r} were read as characters"
            f"; if each line is one symbol, set {advice}"
        )
    return None


def _is_structured(path: Path, lines: list[str]) -> bool:
    if _STRUCTURED_SUFFIXES.fullmatch(path.suffix.lower()) or _OPENING.match(lines[0]):
        return True
    marked = sum(_MARKUP.match(line) is not None for line in lines)
    return marked >= max(2, len(lines) / 8)


def _is_table(lines: list[str]) -> bool:
    """Whether the lines have the same cells, and a column of numbers has a name, or only rises."""
    for mark in ("\t", ";", ",", "|", None):
        rows = [[cell.strip() for cell in line.split(mark)] for line in lines]
        if len(rows) > 3 and len(rows[0]) > 1 and len(set(map(len, rows))) == 1:
            columns = list(zip(*rows, strict=True))
            for name, *cells in columns:
                if all(re.fullmatch(r"-?\d+(\.\d*)?", cell) for cell in cells):
                    rising = all(float(a) < float(b) for a, b in pairwise(cells))
                    if not is_number(name) or (rising and len(cells) > 4):
                        return True
            return False
    return False


def _parting_mark(lines: list[str], separator: str) -> str | None:
    """A mark that stands between single words, or between labels that recur, unlike in prose."""
    for mark in ",;|":
        if mark in separator or sum(mark in line for line in lines) < len(lines) / 2:
            continue
        pieces = [piece.strip() for line in lines for piece in line.split(mark)]
        single = sum(" " not in piece for piece in pieces)
        if single >= 0.8 * len(pieces) or len(set(pieces)) <= len(pieces) / 2:
            return mark
    return None


def _has_a_symbol_per_line(lines: list[str]) -> bool:
    """Whether lines are numbers, or a few short labels over and over."""
    if len(lines) < 2 or max(map(len, lines)) == 1:
        return False
    if all(map(is_number, lines[1:])):
        return median(map(len, lines)) <= _SHORT or not all(map(str.isdigit, lines[1:]))
    return len(set(lines)) <= 0.6 * len(lines) and max(map(len, lines)) <= 20
