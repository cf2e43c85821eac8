from collections import Counter
from itertools import islice, permutations

import numpy as np
import pytest
from analysis.simulated import MOTIF, holds_motif, random_chain, walk
from scipy import stats

import hcm
from hcm import analysis
from hcm.analysis.markov import against_markov
from hcm.analysis.shuffles import shuffles
from hcm.analysis.timeline import Timeline


def runs(texts, order, placed):
    """The counts that a shuffle must keep: of runs of symbols, by position if `placed`."""
    padded = ["^" * order + text + "$" for text in texts]
    return Counter(
        (i * placed, t[i : i + order + 1]) for t in padded for i in range(len(t) - order)
    )


@pytest.mark.parametrize(
    ("texts", "order"),
    [(["abacabca"], 1), (["aabaabba"], 2), (["abc", "cba", "bb", "ab"], 1)],
)
def test_shuffles_are_uniform_over_all_with_the_same_counts(texts, order):
    placed, timeline = len(texts) > 1, Timeline.of([list(text) for text in texts])
    if placed:  # all of these pass through b, where they may exchange their ends
        ends = permutations(text[2:] for text in texts)
        candidates = [[t[:2] + end for t, end in zip(texts, each, strict=True)] for each in ends]
    else:
        candidates = [["".join(each)] for each in set(permutations(texts[0]))]
    kept = runs(texts, order, placed)
    expected = Counter(tuple(sorted(c)) for c in candidates if runs(c, order, placed) == kept)
    letters = np.array([*timeline.alphabet.symbols, " "])
    owners = np.zeros(len(texts), dtype=int)
    drawn = islice(
        shuffles(timeline, order, owners, np.random.default_rng(0)), 100 * expected.total()
    )
    seen = Counter(tuple(sorted("".join(letters[text]).split())) for text in drawn)
    assert set(seen) == set(expected) and len(seen) > 1
    assert (
        stats.chisquare([seen[k] for k in expected], [100 * n for n in expected.values()])[1] > 0.01
    )


@pytest.mark.parametrize(("count", "length"), [(1, 3000), (100, 40)])
def test_a_planted_motif_exceeds_the_chain(count, length):
    rng = np.random.default_rng(0)
    chain = random_chain(rng)
    data = [walk(chain, length, rng, motif=0.02) for _ in range(count)]
    best = analysis.beyond_markov(data, model=hcm.RationalHCM()).iloc[0]
    assert holds_motif(best.chunk) and best.q < 0.001 and best.observed > 3 * best.expected


def test_subjects_may_have_chains_of_their_own():
    rng, learner = np.random.default_rng(0), hcm.RationalHCM(max_chunks=60)
    data = [
        walk(own, 10, rng) for own in [random_chain(rng, 0.2) for _ in "AB"] for _ in range(200)
    ]
    pooled, apart = (
        analysis.beyond_markov(data, model=learner, subjects=subjects).q.min()
        for subjects in (None, "A" * 200 + "B" * 200)
    )
    assert pooled < 0.05 < apart


def test_a_higher_order_explains_more():
    rng = np.random.default_rng(0)
    data = list("".join(rng.choice(["axb", "cxd"], 300)))
    chunks = [tuple("axb"), tuple("axbc"), MOTIF]
    assert (against_markov(chunks, data).q < 0.05).tolist() == [True, True, False]
    second = against_markov(chunks, data, order=2)
    assert second.chunk.map(len).tolist() == [4, 6] and (second.q == 1).all()


def test_a_fitted_model_is_learned_anew_and_left_as_it_was():
    rng = np.random.default_rng(0)
    data = walk(random_chain(rng), 2000, rng)
    model = hcm.RationalHCM(max_chunks=60).fit(data)
    before = model.chunks
    tested = analysis.beyond_markov(data, model=model)
    assert tested.equals(analysis.beyond_markov(data, model=hcm.RationalHCM(max_chunks=60)))
    assert len(tested) and model.chunks == before
