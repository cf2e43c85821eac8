"""Where words end: the hierarchy's cues, joined with a vocabulary that is learned from them.

The cues know what a word's edge looks like, but take the pieces of long words for words. A
vocabulary keeps long words whole, but takes common phrases for words. Each corrects the other.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import entr, expit, logit

from hcm.chunking.compressive.segmentation.cues import JOINT, Cues, inner_places
from hcm.chunking.compressive.segmentation.vocabulary import Vocabulary
from hcm.chunking.lattice import Lattice
from hcm.chunking.lexicon import Lexicon
from hcm.chunking.matcher import Matcher
from hcm.core.alphabet import END
from hcm.core.storage import pack_array, unpack_array

_ROUNDS, _TRIAL_ROUNDS = 8, 2
_MOST_ODDS = 8.0  # that the cues may give to a place
_PIECES_TO_PHRASES = 0.55, 0.7  # the range of the joints' mean chance of being a word's end
_WEIGHT_FOR_PIECES, _WEIGHT_FOR_PHRASES, _BIAS_FOR_PHRASES = 0.65, 1.5, 3.0
_TRIALS = (_WEIGHT_FOR_PIECES, -1.5), (1.0, 0.0), (_WEIGHT_FOR_PHRASES, _BIAS_FOR_PHRASES)
_FIRST_GROWTH, _SECOND_GROWTH = (1.1, 1.18), (1.2, 1.34)  # each from little to much
_MOST_FOR_STOCK_PHRASES = 0.7  # of the way from the trust for pieces to that for phrases
_LITTLE_DOUBT = 0.2  # as a share of the entropy of a place without cues


class Trust(NamedTuple):
    """How the cues' log odds become the log prior of a cut."""

    weight: float
    bias: float

    @classmethod
    def of(cls, chances: np.ndarray, joints: np.ndarray, stock_phrases: float) -> "Trust":
        """From the cues' probability of each place, and whether it is a joint within a chunk.

        If the joints look like words' ends, the chunks are phrases, and the vocabulary's words
        would be too: the cues then lead, with a bias for cuts. If they do not, the chunks are
        pieces of words: the vocabulary then leads, and a cut costs the log of its frequency,
        unless the cues leave little doubt.

        In ordinary spelling, phrases and pieces mix, and the joints decide little. So
        `stock_phrases` also put the cues in the lead. The numbers were chosen on the development
        corpora of docs/words.md, and on Brent's corpus in English spelling.
        """
        like_ends = chances[joints].sum() / (joints.sum() + len(joints) / 100 + 1)
        phrases = max(
            np.interp(like_ends, _PIECES_TO_PHRASES, [0, 1]),
            _MOST_FOR_STOCK_PHRASES * stock_phrases,
        )
        frequency = (chances.sum() + 1) / (len(chances) + 2)
        doubt = _entropy(chances).sum() / (_entropy(frequency) * (len(chances) + 1))
        cost = np.log(frequency) * min(doubt / _LITTLE_DOUBT, 1)
        for_pieces = np.array([_WEIGHT_FOR_PIECES, cost])
        for_phrases = np.array([_WEIGHT_FOR_PHRASES, _BIAS_FOR_PHRASES])
        return cls(*((1 - phrases) * for_pieces + phrases * for_phrases).tolist())

    def prior(self, odds: np.ndarray) -> np.ndarray:
        return self.weight * odds.clip(-_MOST_ODDS, _MOST_ODDS) + self.bias


@dataclass(frozen=True)
class WordModel:
    """Cutting the training text at strengths from `thresholds[i]` up gave `lengths[i]`."""

    chunks: Matcher
    cues: Cues
    trust: Trust
    vocabulary: Vocabulary
    lengths: np.ndarray
    thresholds: np.ndarray

    @classmethod
    def learn(cls, chunks: Lexicon, text: np.ndarray, follows: np.ndarray) -> "WordModel":
        """Learn the cues, decide how far to trust them, and learn a vocabulary from them."""
        cues, inner = Cues.learn(text, follows), inner_places(text)
        odds = cues.log_odds(text)
        trust = Trust.of(
            expit(odds[inner]),
            follows[:-1][inner] == JOINT,
            _stock_phrases(chunks.atoms, text, odds),
        )
        vocabulary, chances = _learn_vocabulary(chunks.atoms, text, odds, trust, _ROUNDS)
        matcher = Matcher(chunks)
        strengths = _strengths(chances, odds, Lattice.of(matcher, text))
        return cls(matcher, cues, trust, vocabulary, *_calibrate(text, strengths[inner]))

    def probabilities(self, codes: np.ndarray) -> np.ndarray:
        """That a word ends between each symbol and the next."""
        return self.vocabulary.probabilities(codes, self.trust.prior(self.cues.log_odds(codes)))

    def cuts(self, codes: np.ndarray, length: float | None) -> np.ndarray:
        """Whether to cut between each symbol and the next."""
        if length is None:
            return self.probabilities(codes) > 0.5
        odds = self.cues.log_odds(codes)
        chances = self.vocabulary.probabilities(codes, self.trust.prior(odds))
        strengths = _strengths(chances, odds, Lattice.of(self.chunks, codes))
        threshold = np.interp(length, self.lengths, self.thresholds, left=-np.inf)
        return (strengths >= threshold) | ~inner_places(codes)

    def state(self) -> dict[str, Any]:
        model = {
            "cues": self.cues.state(),
            "trust": self.trust._asdict(),
            "vocabulary": self.vocabulary.state(),
            "lengths": pack_array(self.lengths),
            "thresholds": pack_array(self.thresholds),
        }
        return {"segmenter": model}

    @classmethod
    def restore(cls, state: dict[str, Any], chunks: Lexicon) -> "WordModel":
        model = state["segmenter"]
        trust = Trust(float(model["trust"]["weight"]), float(model["trust"]["bias"]))
        lengths, thresholds = unpack_array(model["lengths"]), unpack_array(model["thresholds"])
        if not (len(lengths) and np.isfinite([lengths, thresholds]).all()):
            raise ValueError("the lengths of words and their thresholds are not numbers")
        cues = Cues.restore(model["cues"])
        vocabulary = Vocabulary.restore(model["vocabulary"], chunks.atoms)
        return cls(Matcher(chunks), cues, trust, vocabulary, lengths, thresholds)


def _learn_vocabulary(
    atoms: int, text: np.ndarray, odds: np.ndarray, trust: Trust, rounds: int
) -> tuple[Vocabulary, np.ndarray]:
    """Stochastic EM from the cues: draw cuts, count their words, and judge each place anew."""
    prior, rng = trust.prior(odds), np.random.default_rng(0)
    chances = expit(prior / trust.weight)
    for _ in range(rounds):
        vocabulary = Vocabulary.count(atoms, text, rng.random(len(chances)) < chances)
        chances = vocabulary.probabilities(text, prior)
    return vocabulary, chances


def _stock_phrases(atoms: int, text: np.ndarray, odds: np.ndarray) -> float:
    """From 0 to 1: how clearly the units that a vocabulary finds by itself are phrases of words.

    The number of units is counted as the bias for cuts rises in two steps. Phrases fall apart at
    the first, and their words withstand the second. Words in random order withstand both, and long
    words go on falling into pieces.
    """
    inner, sequences = inner_places(text), np.count_nonzero(text == END)
    few, more, most = (
        _learn_vocabulary(atoms, text, odds, Trust(*trial), _TRIAL_ROUNDS)[1][inner].sum()
        + sequences
        for trial in _TRIALS
    )
    fall_apart = np.interp(more / few, _FIRST_GROWTH, [0, 1])
    return float(fall_apart * np.interp(most / more, _SECOND_GROWTH, [1, 0]))


def cuts_of_parse(lattice: Lattice, costs: np.ndarray) -> np.ndarray:
    """Whether the cheapest parse has a cut between each symbol and the next."""
    cuts = np.zeros(len(lattice.longest) - 1, dtype=bool)
    cuts[lattice.lengths[lattice.best_parse(costs)[:-1]].cumsum() - 1] = True
    return cuts


def _entropy(chances: np.ndarray) -> np.ndarray:
    return entr(chances) + entr(1 - chances)


def _strengths(chances: np.ndarray, odds: np.ndarray, chunks: Lattice) -> np.ndarray:
    """Ranks places by their probability.

    Among those that are all but certain, the cuts of the parse into the fewest chunks come first,
    and then the cues decide. So units that are longer than words follow the hierarchy.
    """
    between_chunks = cuts_of_parse(chunks, np.ones(len(chunks.lengths) - 1))
    return logit(chances.clip(1e-300, 0.999)) + between_chunks / 10 + odds / 1000


def _calibrate(text: np.ndarray, strengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Mean lengths, from the shortest up, and the least strength of the cuts that give each."""
    weakest_cut = np.append(strengths.max(initial=0) + 1, np.sort(strengths)[::-1])  # of 0, 1, ...
    steps = np.geomspace(1, len(weakest_cut), 400, endpoint=False)
    cuts = np.unique(steps.astype(int))[::-1] - 1
    sequences = np.sum((text[:-1] != END) & (text[1:] == END))
    return np.sum(text != END) / (sequences + cuts), weakest_cut[cuts]
