"""Plain text: a sequence per line, of characters, of tokens, or of phones with word tags."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from hcm.core.errors import InputError
from hcm.data.files.cells import as_list, check_labels
from hcm.data.files.doubts import doubt
from hcm.data.files.events import Events
from hcm.data.files.formats.suspicions import suspicion
from hcm.data.files.options import Options

WORD_TAG, _SYLLABLE_TAG = ";eword", ";esyll"


def _separators(path: Path, text: str, separator: object) -> list[str]:
    """A list holds whole separators. A string is a set of characters, unless it is a tag."""
    whole = list(map(str, as_list(separator)))
    if len(whole) == 1 and len(given := whole[0]) > 1 and not isinstance(separator, list | tuple):
        has_letters = any(map(str.isalnum, given))
        stands_alone = re.search(rf"(?<!\S){re.escape(given)}(?!\S)", text)
        is_tag = has_letters and (stands_alone or not given.isalnum())
        if not (given in text and (is_tag or len(set(given)) < len(given))):
            whole = list(given)
            if has_letters:
                doubt(
                    path,
                    f"each character of data.separator={given} parts sequences, as "
                    f"[{','.join(given)}] would say; for the whole word, give it as [{given}]",
                )
    if whole and not any(each in text for each in whole):
        doubt(path, f"data.separator={separator} is nowhere in the text")
    return whole


def _cut(separators: list[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(re.escape, sorted(separators, key=len)[::-1])) or "\n")


def tokens(piece: str, token_separator: str | None) -> list[str]:
    """Nothing between two separators is a missing value, but a line may end with them."""
    if token_separator in (None, " "):
        return piece.split()
    found = [token.strip() for token in piece.split(token_separator)]
    while found and not found[-1]:
        found.pop()
    return found


def _unit(pieces: list[str], options: Options) -> str:
    if options.token_separator is not None:
        return "tokens"
    if options.unit != "auto":
        return options.unit
    spaced = sum(len(piece) for piece in pieces if len(piece.split(None, 1)) > 1)
    return "tokens" if spaced > sum(map(len, pieces)) / 2 else "characters"


def read_plain(path: Path, text: str, options: Options) -> Events:
    lines = [line for line in map(str.strip, text.split("\n")) if line]
    cut, between = _cut(_separators(path, text, options.separator)), options.token_separator
    pieces = [piece for line in lines for piece in cut.split(line)]
    unit = _unit(pieces, options)
    if message := suspicion(path, lines, unit, options):
        doubt(path, message)
    if between is not None and between not in text:
        doubt(path, f"data.token_separator={between!r} is nowhere in the text")
    if options.join_lines:
        if between is not None:
            lines = [line.removesuffix(between) for line in lines]
        prose = unit == "tokens" or any(" " in line for line in lines)
        pieces = cut.split((between or (" " if prose else "")).join(lines))
    if unit == "characters":
        return replace(Events.of(unit, [piece.strip() for piece in pieces]), separated=True)
    if between is not None and options.separator is not None:
        pieces = [piece.strip().removeprefix(between) for piece in pieces]
    events = Events.of(unit, [tokens(piece, between) for piece in pieces])
    check_labels(events.symbols, len(events.codes), str(path))
    return replace(events, separated=True)


def read_tagged(path: Path, text: str, options: Options) -> Events:
    """Phones, with a tag after each word. Tags of syllables are passed over."""
    tag = str(options.word_tag or WORD_TAG)
    if tag not in text:
        raise InputError(
            f"{path} has no {tag!r} after its words: name their tag with data.word_tag"
        )
    cut = _cut(_separators(path, text, options.separator))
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
    return replace(events, word=np.repeat(np.arange(len(sizes)), sizes), separated=True)


def _phones(word: str, options: Options) -> list[str]:
    if options.unit == "characters":
        return list("".join(word.split()))
    return list(filter(None, tokens(word, options.token_separator)))
