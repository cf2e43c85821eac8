"""How well found words match the true ones, and how well chance does."""

from collections.abc import Sequence
from itertools import accumulate, chain, pairwise
from typing import Any, TypedDict, cast

import numpy as np

from hcm.core.alphabet import Symbol
from hcm.data.catalogue.formats import Segmented


class Scores(TypedDict):
    token_precision: float
    token_recall: float
    token_f: float
    boundary_precision: float
    boundary_recall: float
    boundary_f: float
    lexicon_precision: float
    lexicon_recall: float
    lexicon_f: float


def joined(words: Sequence[Sequence[Symbol]]) -> Sequence[Symbol]:
    """An utterance without its spaces: a string if its words are, and otherwise a tuple."""
    if all(isinstance(word, str) for word in words):
        return "".join(map(str, words))
    return tuple(chain.from_iterable(words))


def score_words(found: Segmented, true: Segmented) -> Scores:
    """Precision, recall and F of tokens, boundaries and the lexicon, as Brent (1999) has them."""
    scores, wanted = {}, _items(true)
    for level, items in _items(found).items():
        hits = len(items & wanted[level])
        scores[f"{level}_precision"] = hits / max(len(items), 1)
        scores[f"{level}_recall"] = hits / max(len(wanted[level]), 1)
        scores[f"{level}_f"] = 2 * hits / max(len(items) + len(wanted[level]), 1)
    return cast(Scores, scores)


def cut_at_random(true: Segmented, rng: np.random.Generator) -> Segmented:
    """Cut each place with the same chance, which gives the true number of words on average."""
    texts = list(map(joined, true))
    chance = (sum(map(len, true)) - len(true)) / max(sum(map(len, texts)) - len(true), 1)
    cuts = (np.flatnonzero(rng.random(len(text) - 1) < chance) + 1 for text in texts)
    return [
        [text[start:stop] for start, stop in pairwise([0, *inner, len(text)])]
        for text, inner in zip(texts, cuts, strict=True)
    ]


def _items(utterances: Segmented) -> dict[str, set[Any]]:
    """An utterance's own start and end are given, so they are no boundaries to be found."""
    items: dict[str, set[Any]] = {"token": set(), "boundary": set()}
    for number, words in enumerate(utterances):
        cuts = [0, *accumulate(map(len, words))]
        items["token"].update((number, *span) for span in pairwise(cuts))
        items["boundary"].update((number, cut) for cut in cuts[1:-1])
    return items | {"lexicon": set(map(tuple, chain.from_iterable(utterances)))}
