"""Running text for a language model: a user's file, or else Moby Dick."""

import re
from pathlib import Path

import numpy as np

from hcm.core.errors import InputError
from hcm.data.catalogue.public import fetch
from hcm.data.files.text import read_text
from hcm.interpret import LanguageModel

WIDTH = 64  # tokens in a window
_NOVEL = "moby_dick/2701.txt"
_FIRST_WORDS, _AFTER_THE_END = "Call me Ishmael", "End of Project Gutenberg"


def text_file(path: str | None) -> Path:
    return fetch(_NOVEL) if path is None else Path(str(path)).expanduser()


def prose(path: str | None) -> str:
    """The text on one line, as line breaks in a book are the printer's and not the writer's."""
    text = read_text(text_file(path))
    if path is None:
        text = text[text.index(_FIRST_WORDS) : text.index(_AFTER_THE_END)]
    return re.sub(r"\s+", " ", text).strip()


def windows(model: LanguageModel, path: str | None, tokens: int, *, spread: bool) -> np.ndarray:
    """About so many tokens as (windows, WIDTH), in order: the text's first, or `spread` over it."""
    every, count = np.array(model.encode(prose(path))), -(-tokens // WIDTH)
    if len(every) < count * WIDTH:
        raise InputError(
            f"{text_file(path)} has {len(every):,} tokens, but {count * WIDTH:,} are needed: "
            "give a longer study.text, or lower study.tokens"
        )
    rows = every[: len(every) // WIDTH * WIDTH].reshape(-1, WIDTH)
    return rows[np.arange(count) * len(rows) // count] if spread else rows[:count]
