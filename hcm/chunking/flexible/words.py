"""Word-like units, for `segment`.

Long chunks, such as motifs and routines, are the units themselves. Short ones, as in speech, are a
mix of words, phrases and pieces. There the boundaries come from `CompressiveHCM`, and are corrected
in two ways.

- All occurrences of a template vote on whether a word ends at each of its places.
- In speech and in alphabetic text, two classes of symbols alternate, and nearly every word has a
  vowel. Where the data show that, no unit is left without one (the possible-word constraint).
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import logit

from hcm.chunking.chunk_model import inventory_of, spans_of
from hcm.chunking.compressive.model import CompressiveHCM
from hcm.chunking.compressive.segmentation.cues import unfold
from hcm.chunking.compressive.segmentation.vocabulary import Vocabulary
from hcm.chunking.compressive.segmentation.word_model import WordModel
from hcm.chunking.flexible.alignment import BACKGROUND, Alignment
from hcm.chunking.flexible.parser import Parser
from hcm.chunking.flexible.templates import probabilities
from hcm.chunking.lexicon import Lexicon
from hcm.core.alphabet import END, Alphabet, Corpus
from hcm.core.storage import pack_array, unpack_array

MOST_SYMBOLS = 500_000  # that it learns from
_LONG = 4.5  # the mean length of occurrences from which they are the units
_COVERED, _GAPLESS = 0.3, 0.9  # shares of the text in them: the least for that, and nearly all
_VOTE = 0.4  # the weight of the other occurrences
_RECOUNTS = 2
_RARELY = 0.4  # how often units may lack a vowel, as a share of how often they would by chance


@dataclass(frozen=True)
class Phrases:
    """The units are those of the parse."""

    parser: Parser
    is_gapless: bool  # then a stretch of background is one unit, of a kind too rare to learn

    def cuts(self, codes: np.ndarray) -> np.ndarray:
        """Whether to cut between each symbol and the next. END is cut off on both sides."""
        alignment = self.parser.align(codes)
        goes_on = alignment.in_background & np.roll(alignment.in_background, 1) & self.is_gapless
        return (alignment.first | ((alignment.place == BACKGROUND) & ~goes_on))[1:-1]

    def state(self) -> dict[str, Any]:
        return {"is_gapless": self.is_gapless}


@dataclass(frozen=True)
class Words:
    """The units are cut where a word is likely to end."""

    parser: Parser
    model: WordModel
    votes: np.ndarray  # [place, whether it repeats now]: the mean chance that a word ends there
    vowels: np.ndarray  # whether each of the parser's atoms is one; all are, if words need none

    @classmethod
    def learn(cls, parser: Parser, text: np.ndarray, alignment: Alignment) -> "Words":
        """The vocabulary is counted again in the corrected cuts, and so learns from them."""
        size = parser.coding.size
        exact = CompressiveHCM(context=False).fit(Corpus(Alphabet(range(size)), text))
        lexicon, parse = inventory_of(exact).lexicon, spans_of(exact, text).chunk
        model = WordModel.learn(lexicon, *unfold(lexicon, parse, MOST_SYMBOLS))
        chances = model.probabilities(text)
        vowels = _vowels(alignment.text, chances > 0.5, parser.coding.atoms)
        for _ in range(_RECOUNTS):
            words = cls(parser, model, _votes(alignment, chances), vowels)
            vocabulary = Vocabulary.count(size, text, words._corrected(alignment, chances))
            model = replace(model, vocabulary=vocabulary)
            chances = model.probabilities(text)
        return cls(parser, model, _votes(alignment, chances), vowels)

    def cuts(self, codes: np.ndarray) -> np.ndarray:
        """Whether to cut between each symbol and the next. END is cut off on both sides."""
        chances = self.model.probabilities(np.append(codes, np.int32(END)))
        return self._corrected(self.parser.align(codes), chances)[:-1]

    def _corrected(self, alignment: Alignment, chances: np.ndarray) -> np.ndarray:
        odds, (at, seat) = _odds(chances), _seats(alignment)
        odds[at] += _VOTE * (_odds(self.votes.ravel()[seat]) - odds[at])

        # Between two vowels there is one cut at most, and before the first there is none.
        text = alignment.text
        anchors = np.flatnonzero(self.vowels[text] | (text == END))
        gap = np.searchsorted(anchors, np.arange(len(odds)), side="right")
        is_vowel = np.concatenate([[False], text[anchors] != END, [False]])
        order = np.lexsort((-odds, gap))
        best = order[np.diff(gap[order], prepend=-1) != 0]
        cuts = (text[:-1] == END) | (text[1:] == END)
        cuts[best] |= (odds[best] > 0) & is_vowel[gap[best]] & is_vowel[gap[best] + 1]
        return cuts

    def state(self) -> dict[str, Any]:
        arrays = {"votes": pack_array(self.votes), "vowels": pack_array(self.vowels)}
        return self.model.state() | arrays

    @classmethod
    def restored(cls, state: dict[str, Any], parser: Parser) -> "Words":
        votes = probabilities(state["votes"], (len(parser.templates.repeats), 2), least=0)
        vowels = unpack_array(state["vowels"]) != 0
        if vowels.shape != (parser.coding.atoms,):
            raise ValueError("the vowels do not match the symbols")
        return cls(parser, WordModel.restore(state, Lexicon(parser.coding.size)), votes, vowels)


def learn_units(parser: Parser, text: np.ndarray) -> Phrases | Words:
    """`text` is in the codes of the model's alphabet."""
    alignment = parser.align(text[:-1])
    if alignment.coverage > _COVERED and np.mean(alignment.stops - alignment.starts) >= _LONG:
        return Phrases(parser, alignment.coverage > _GAPLESS)
    return Words.learn(parser, text, alignment)


def restore_units(state: dict[str, Any], parser: Parser) -> Phrases | Words:
    if "is_gapless" in state:
        return Phrases(parser, bool(state["is_gapless"]))
    return Words.restored(state, parser)


def _odds(chances: np.ndarray) -> np.ndarray:
    return logit(chances.clip(1e-4, 1 - 1e-4))


def _votes(alignment: Alignment, chances: np.ndarray) -> np.ndarray:
    (at, seat), seats = _seats(alignment), 2 * len(alignment.repeats)
    ends, places = np.bincount(seat, chances[at], seats), np.bincount(seat, None, seats)
    return ((ends + 0.05) / (places + 0.1)).reshape(-1, 2)


def _seats(alignment: Alignment) -> tuple[np.ndarray, np.ndarray]:
    """The symbols of occurrences that another symbol follows, and the entry of `votes` for each."""
    place = alignment.place.copy()
    place[alignment.stops - 1] = alignment.offsets[alignment.templates + 1] - 1
    at = np.flatnonzero((place[:-1] != BACKGROUND) & (alignment.text[1:] != END))
    return at, 2 * place[at] + (alignment.stayed | alignment.inserted)[at + 1]


def _vowels(text: np.ndarray, cuts: np.ndarray, atoms: int) -> np.ndarray:
    """The class of symbols that units hardly ever lack, or all symbols if there is none.

    The two classes that alternate most are the signs of the last eigenvector of the table of
    neighbours (Moler and Morrison, 1983).
    """
    left, right = text[:-1], text[1:]
    inner = (left != END) & (right != END)
    pairs = (left * atoms + right)[inner & (left != right)]
    table = np.bincount(pairs, minlength=atoms**2).reshape(atoms, atoms)
    table = table + table.T
    scale = 1 / np.sqrt(table.sum(axis=1) + 10)
    signs = np.linalg.eigh(table * np.outer(scale, scale))[1][:, 0]
    symbols, begins = text[text != END], np.append(True, cuts | ~inner)[text != END]
    starts = np.flatnonzero(begins)
    lengths, best, least = np.diff(starts, append=len(symbols)), np.ones(atoms, dtype=bool), _RARELY
    for vowels in (signs >= 0, signs <= 0):
        lacking = np.count_nonzero(~np.logical_or.reduceat(vowels[symbols], starts))
        by_chance = ((1 - vowels[symbols].mean()) ** lengths).sum()
        if (ratio := (lacking + 10) / (by_chance + 10)) < least:
            best, least = vowels, ratio
    return best
