"""Whether a string (a line, a cell or a JSON value) is one symbol or a whole sequence of them."""

from collections.abc import Collection, Sequence
from itertools import pairwise
from statistics import mean

from hcm.data.files.options import Options

_PUNCTUATION = ",;|"  # which parts symbols even if few of them recur
_JOINTS = ("->", "=>", "→", ">", "-", "/", "_", ":")  # which are symbols themselves in many files
_FEW_LETTERS, _FEW_PAIRS = 12, 150


def tokens(piece: str, token_separator: str | None) -> list[str]:
    """Nothing between two separators is a missing value, but a line may end with them."""
    if token_separator in (None, " "):
        return piece.split()
    found = [token.strip() for token in piece.split(token_separator)]
    while found and not found[-1]:
        found.pop()
    return found


def symbols_in(text: str, options: Options) -> Sequence[str]:
    """Of a string that holds a whole sequence."""
    spaced = options.unit == "auto" and len(text.split(None, 1)) > 1
    if spaced or options.unit == "tokens" or options.token_separator is not None:
        return tokens(text, options.token_separator)
    return text


def parting_mark(strings: Sequence[str], *, joints: bool = True, besides: str = "") -> str | None:
    """A mark that stands between single words, or between labels that recur, unlike in prose."""
    for mark in (*_PUNCTUATION, *(_JOINTS if joints else ())):
        if mark in besides or sum(mark in text for text in strings) < len(strings) / 2:
            continue
        pieces = [piece.strip() for text in strings for piece in text.split(mark)]
        single = mean(" " not in piece for piece in pieces)
        recur = len(set(pieces)) <= len(pieces) / 2
        if mark in _PUNCTUATION and (single >= 0.8 or recur):
            return mark
        if mark in _JOINTS and all(pieces) and len(pieces) >= 2.2 * len(strings):
            short = single == 1 and max(map(len, pieces)) <= 12
            if short or (recur and single > 0.6):
                return mark
    return None


def share_letters(distinct: Collection[str]) -> bool:
    """Whether strings are spelled from a few pairs of letters, as songs are and words are not."""
    if any(not text.isalpha() and any(map(str.isalnum, text)) for text in distinct):
        return False
    pairs = [pair for text in distinct for pair in pairwise(text)]
    if not pairs:
        return False
    letters, new_pairs = len(set("".join(distinct))), len(set(pairs)) / len(pairs)
    new_letters = letters / sum(map(len, distinct))
    if _are_alphabetical(distinct):
        return True
    if letters <= _FEW_LETTERS:
        return new_letters <= 0.3 or new_pairs <= (0.85 if new_letters <= 0.6 else 0.7)
    return (new_pairs < 0.35 and len(set(pairs)) <= _FEW_PAIRS) or mean(map(len, distinct)) > 40


def _are_alphabetical(distinct: Collection[str]) -> bool:
    """The syllables of a song's motif are named a, b, c in their order."""
    steps = [ord(b) - ord(a) for text in distinct for a, b in pairwise(text)]
    return steps.count(1) > len(steps) / 2


def share_words(distinct: Collection[str]) -> bool:
    """Whether strings are made of a few words, as sequences are and most labels are not."""
    words = [word for text in distinct for word in text.split()]
    several = len(words) > 2.2 * len(distinct)
    return (several and len(set(words)) <= 0.6 * len(words)) or mean(map(len, words)) < 2.5


def hidden_sequences(distinct: Sequence[str], count: int) -> str | None:
    """If `count` cells with these values look like whole sequences: the option that cuts them."""
    distinct, seldom_recur = distinct[:300], len(distinct) > count / 2
    if len(distinct) < 2:
        return None
    for mark in (*_PUNCTUATION, *_JOINTS, " "):
        pieces = [[piece.strip() for piece in text.split(mark)] for text in distinct]
        every = [piece for own in pieces for piece in own]
        repeats = mean(len(set(own)) < len(own) for own in pieces) >= 1 / 3
        reused = len(set(every)) <= len(every) / 2
        many_of_few = len(every) >= 2.5 * len(distinct) and len(set(every)) <= 2 * len(every) / 3
        if many_of_few and (repeats or max(map(len, every)) == 1 or (seldom_recur and reused)):
            return "data.unit=tokens" if mark == " " else f'''"data.token_separator='{mark}'"'''
    lengths = list(map(len, distinct))
    if seldom_recur:
        like_songs = mean(lengths) >= (5 if len(set(lengths)) > 1 else 10)
    else:
        like_songs = mean(lengths) >= 8 and len(set(lengths)) > 3
    like_songs |= mean(lengths) >= 4 and _are_alphabetical(distinct)
    few_keys = all(map(str.isdecimal, distinct)) and len(set("".join(distinct))) <= 4
    if like_songs and (few_keys or share_letters(distinct)):
        return "data.unit=characters"
    return None
