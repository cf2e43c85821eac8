"""Plain text: a sequence per line, of characters, of tokens, or of phones with word tags."""

import re
from dataclasses import replace
from itertools import groupby

import numpy as np

from hcm.core.errors import InputError, as_list
from hcm.data.files.ambiguity import check_plain
from hcm.data.files.cells import check_labels, tokens
from hcm.data.files.events import Events
from hcm.data.files.formats import register
from hcm.data.files.options import Options
from hcm.data.files.remarks import note, warn
from hcm.data.files.text import File

_WORD_TAG, _SYLLABLE_TAG = ";eword", ";esyll"
_OPTIONS = ("unit", "token_separator", "join_lines", "word_tag", "encoding")


def _separators(file: File, text: str, separator: object) -> list[str]:
    """A list holds whole separators. A string is a set of characters, unless it is a tag."""
    whole = list(map(str, as_list(separator)))
    if len(whole) == 1 and len(given := whole[0]) > 1 and not isinstance(separator, list | tuple):
        has_letters = any(map(str.isalnum, given))
        stands_alone = re.search(rf"(?<!\S){re.escape(given)}(?!\S)", text)
        is_tag = has_letters and (stands_alone or not given.isalnum())
        if not (given in text and (is_tag or len(set(given)) < len(given))):
            whole = list(given)
            if has_letters:
                raise InputError(
                    f"data.separator={given} could be one word or several characters: give it as "
                    f"[{given}] or as [{','.join(given)}]"
                )
    if whole and not any(each in text for each in whole):
        warn(file, f"data.separator={separator} is nowhere in the text")
    return whole


def _cut(separators: list[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(re.escape, sorted(separators, key=len)[::-1])) or "\n")


def _lines(file: File, options: Options) -> list[str]:
    """Stripped. Lines that start with # are comments, unless # is also used as a symbol."""
    lines = list(map(str.strip, file.text.split("\n")))
    if options.format != "auto" or "#" not in file.text or "#" in str(options.separator):
        return lines
    others = [line for line in lines if line[:1] != "#"]
    text = "\n".join(others)
    spaced = " " in text
    if (
        len(others) == len(lines)
        or not text.strip()
        or re.search(r"(?<!\S)#" if spaced else "#", text)
    ):
        return lines if spaced else [line for line in lines if not re.match(r"# \w+ \w", line)]
    note(file, "lines that start with # were left out as comments")
    return others


def _unit(lines: list[str], options: Options) -> str:
    if options.token_separator is not None:
        return "tokens"
    if options.unit != "auto":
        return options.unit
    if (
        len(lines) > 1
        and max(map(len, lines)) == 1
        and not (options.join_lines or options.separator)
    ):
        return "whole"
    spaced = sum(len(line) for line in lines if len(line.split(None, 1)) > 1)
    return "tokens" if spaced > sum(map(len, lines)) / 2 else "characters"


def _settle_unit(files: list[File], options: Options) -> Options:
    """All files of a glob have one unit: a file with the one line "groom" cannot tell it."""
    cut = _cut(list(map(str, as_list(options.separator))))
    lines = {file: list(filter(None, _lines(file, options))) for file in files}
    lines = {file: own for file, own in lines.items() if own}
    units = {
        file: _unit([p for line in own for p in cut.split(line)], options)
        for file, own in lines.items()
    }
    unit = next((u for u in ("tokens", "characters") if u in units.values()), "whole")
    if len(set(units.values())) > 1 and unit == "tokens":
        known = {t for f in lines if units[f] == unit for line in lines[f] for t in line.split()}
        for file in (file for file in lines if units[file] == "characters"):
            if known.isdisjoint(lines[file]):
                raise InputError(
                    f"{file} has no spaces between its symbols, but other files have: set "
                    "data.unit=tokens or data.unit=characters, or read them apart"
                )
    check_plain({file: own for file, own in lines.items() if units[file] == unit}, unit, options)
    return replace(options, unit=unit)


@register("text", options=_OPTIONS, settle=_settle_unit)
def read_plain(file: File, options: Options) -> list[Events]:
    lines, between = _lines(file, options), options.token_separator
    if options.unit == "whole":  # a blank line ends a sequence, unless every other line is blank
        runs = [list(run) for filled, run in groupby(lines, bool) if filled]
        joined = options.join_lines or all(len(run) == 1 for run in runs)
        events = Events.of("lines", [list(filter(None, lines))] if joined else runs)
        check_labels(events.symbols, len(events.codes), str(file))
        return [events]
    lines = list(filter(None, lines))
    if between is not None and between not in file.text:
        warn(file, f"data.token_separator={between!r} is nowhere in the text")
    if options.join_lines:
        prose = options.unit == "tokens" or any(" " in line for line in lines)
        lines = [line.removesuffix(between or "") for line in lines]
        lines = [(between or (" " if prose else "")).join(lines)]
    cut = _cut(_separators(file, file.text, options.separator))
    pieces = [piece for line in lines for piece in cut.split(line)]
    if options.unit == "characters":
        return [replace(Events.of("characters", list(map(str.strip, pieces))), separated=True)]
    if between is not None and options.separator is not None:
        pieces = [piece.strip().removeprefix(between) for piece in pieces]
    events = Events.of("tokens", [tokens(piece, between) for piece in pieces])
    check_labels(events.symbols, len(events.codes), str(file))
    return [replace(events, separated=True)]


@register("tagged", options=_OPTIONS, looks_like=lambda file: _WORD_TAG in file.start)
def read_tagged(file: File, options: Options) -> list[Events]:
    """Phones, with a tag after each word. Tags of syllables are passed over."""
    text, tag = file.text, str(options.word_tag or _WORD_TAG)
    if tag not in text:
        raise InputError(
            f"{file} has no {tag!r} after its words: name their tag with data.word_tag"
        )
    cut = _cut(_separators(file, text, options.separator))
    if _SYLLABLE_TAG not in (tag, options.separator):
        text = text.replace(_SYLLABLE_TAG, options.token_separator or " ")
    lines = [text.replace("\n", tag)] if options.join_lines else text.split("\n")
    utterances = [
        [phones for word in piece.split(tag) if (phones := _phones(word, options))]
        for line in lines
        for piece in cut.split(line)
    ]
    sizes = [len(word) for words in utterances for word in words]
    events = Events.of("phones", [[p for word in words for p in word] for words in utterances])
    return [replace(events, word=np.repeat(np.arange(len(sizes)), sizes), separated=True)]


def _phones(word: str, options: Options) -> list[str]:
    if options.unit == "characters":
        return list("".join(word.split()))
    return list(filter(None, tokens(word, options.token_separator)))
