import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hcm import FlexibleHCM
from hcm.chunking.chunk_model import Chunk, finder_of
from hcm.chunking.occurrences import ExactFinder, Finder
from hcm.core.alphabet import END

strings = st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=4).map(tuple), unique=True)


def naive_occurrences(chunks, text):
    """Every (chunk, first, last), and the two rows of `totals`."""
    letters = "".join("abc|"[code] for code in text)
    words = ["".join("abc"[code] for code in chunk) for chunk in chunks]
    spans = [
        (i, first, first + len(word) - 1)
        for i, word in enumerate(words)
        for first in range(len(letters))
        if letters.startswith(word, first)
    ]
    every = [sum(span[0] == i for span in spans) for i in range(len(words))]
    return spans, [every, list(map(letters.count, words))]


@given(strings, st.lists(st.sampled_from([END, 0, 1, 2])))
def test_the_finder_agrees_with_string_search(chunks, text):
    finder, codes = ExactFinder(chunks, 3), np.array(text, dtype=np.int32)
    spans, totals = naive_occurrences(chunks, text)
    assert sorted(zip(*finder.find(codes), strict=True)) == spans
    assert finder.totals(codes).tolist() == Finder.totals(finder, codes).tolist() == totals


def test_texts_that_are_searched_in_one_go_do_not_touch():
    rng, motifs = np.random.default_rng(0), [[0, 1, 2, 3], [4, 4, 4, 2, 0], [3]]
    model = FlexibleHCM(context=False).fit(
        [s for i in rng.integers(3, size=300) for s in motifs[i]]
    )
    long = np.array([s for i in rng.integers(3, size=300) for s in motifs[i]], dtype=np.int32)
    texts = long[:700].reshape(100, 7)  # cut in the midst of motifs
    for finder in (finder_of(model), ExactFinder([(0, 1), (4, 4), (2, 0, 0)], 5)):
        counts = [np.bincount(finder.find(text).chunk, minlength=finder.size) for text in texts]
        assert (finder.totals(texts)[:, 0] == counts).all() and np.sum(counts, axis=0)[-1] > 0
        assert (finder.totals(texts) == list(map(finder.totals, texts))).all()


def test_a_chunk_that_never_varies_has_one_form():
    chunk = Chunk(("up", 2), 7)
    assert (chunk.pattern, chunk.forms, chunk.form) == ("up 2", {("up", 2): 7}, ("up", 2))
    varied = Chunk(("up", 2), form=("up", 2, 2))
    assert varied == chunk and len(varied) == 3
