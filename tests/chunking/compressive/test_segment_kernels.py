"""The segmenter's kernels and tables, beside naive twins."""

import math
from collections import Counter
from itertools import pairwise, product

import numpy as np
import pytest

from hcm.chunking.compressive.segmentation import vocabulary as vocabularies
from hcm.chunking.compressive.segmentation.contexts import DEPTH, EMPTY, UNKNOWN, Contexts
from hcm.chunking.compressive.segmentation.spelling import ORDER
from hcm.chunking.compressive.segmentation.vocabulary import Vocabulary
from hcm.core.alphabet import END

ATOMS, DISCOUNT = 3, 2


def random_text(rng, size):
    return rng.choice([END, 0, 1, 2], size, p=[0.1, 0.45, 0.3, 0.15]).astype(np.int32)


def strings_ending(text, t):
    """Of 1 to DEPTH symbols, up to the start of the sequence."""
    for k in range(1, DEPTH + 1):
        string = tuple([END, *text][t + 2 - k : t + 2])
        yield string
        if string[0] == END:
            return


@pytest.mark.parametrize("seed", range(5))
def test_contexts_number_the_strings_that_recur(seed):
    rng = np.random.default_rng(seed)
    text, other = random_text(rng, 150), random_text(rng, 60)
    contexts, names = Contexts.of(text), [None, ()]
    for first, rest in contexts.strings.tolist():
        names.append((first, *names[rest]))
    counts = Counter(s for t in range(len(text)) for s in strings_ending(text.tolist(), t))
    assert sorted(names[2:]) == sorted(string for string, count in counts.items() if count > 1)
    for t, numbers in enumerate(contexts.ending(other).T.tolist()):
        known = [names.index(s) for s in strings_ending(other.tolist(), t) if s in names]
        assert numbers == [EMPTY, *known, *[UNKNOWN] * (DEPTH - len(known))]


def spelling(counts, word):
    """The probability of a word, by the formula in segmentation/spelling.py."""
    followers = {}
    for known, count in counts.items():
        padded = (END, *known, END)
        for t in range(1, len(padded)):
            for k in range(min(t, ORDER) + 1):
                followers.setdefault(padded[t - k : t], Counter())[padded[t]] += count**-0.5
    total, padded = 1.0, (END, *word, END)
    for t in range(1, len(padded)):
        chance = 1 / (ATOMS + 1)
        for k in range(min(t, ORDER) + 1):
            seen = followers.get(padded[t - k : t], Counter())
            kept = Counter({symbol: max(n - 1, 0) for symbol, n in seen.items()})
            spare = seen.total() + 1 - kept.total()
            chance = (kept[padded[t]] + spare * chance) / (seen.total() + 1)
        total *= chance
    return total


def weight(counts, word):
    if END in word:
        return float(len(word) == 1)
    spare = sum(min(count, DISCOUNT) for count in counts.values())
    return (max(counts[word] - DISCOUNT, 0) + spare * spelling(counts, word)) / counts.total()


def words_of(text, cuts):
    ends = [0, *(np.flatnonzero(cuts) + 1), len(text)]
    return [tuple(text[start:stop].tolist()) for start, stop in pairwise(ends)]


@pytest.mark.parametrize("seed", range(8))
def test_probabilities_sum_over_every_way_to_cut(seed):
    rng = np.random.default_rng(seed)
    text, cuts = np.append(random_text(rng, 300), np.int32(END)), rng.random(300) < 0.2
    edges = (text[:-1] == END) | (text[1:] == END)
    counts = Counter(word for word in words_of(text, cuts | edges) if word != (END,))
    query, prior = random_text(rng, 9), rng.normal(size=8)
    spans = {tuple(query[a:b].tolist()) for a in range(9) for b in range(a + 1, 10)}
    weights = {word: weight(counts, word) for word in spans}
    ways = np.array(list(product([False, True], repeat=8)))
    mass = np.exp(ways @ prior) * [math.prod(map(weights.get, words_of(query, w))) for w in ways]
    found = Vocabulary.count(ATOMS, text, cuts).probabilities(query, prior)
    assert found == pytest.approx(mass @ ways / mass.sum(), abs=1e-9)


def test_reading_in_blocks_changes_nothing(monkeypatch):
    rng = np.random.default_rng(0)
    text, prior = np.append(random_text(rng, 999), np.int32(END)), rng.normal(size=999)
    vocabulary = Vocabulary.count(ATOMS, text, prior > 0.5)
    whole = vocabulary.probabilities(text, prior)
    monkeypatch.setattr(vocabularies, "_BLOCK", 170)
    monkeypatch.setattr(vocabularies, "_MARGIN", 80)
    assert vocabulary.probabilities(text, prior) == pytest.approx(whole, abs=1e-8)
