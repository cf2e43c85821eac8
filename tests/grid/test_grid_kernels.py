"""Each compiled kernel of the grid learners against a naive twin."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chi2_contingency

from hcm import GridHCM
from hcm.grid.bit_sets import totals
from hcm.grid.description import rival_parts
from hcm.grid.pair_counts import ANYWHERE, Reach, Threshold, count_pairs, strengths
from hcm.grid.pairs import candidates_of

seeds = st.integers(0, 10_000)
quick = settings(max_examples=25, deadline=None, derandomize=True)
SHAPE = (3, 4)


def frames_of(seed, values=(-2, 1, 7)):
    """Moving patterns and noise, over lengths on both sides of a word's 64 frames."""
    rng = np.random.default_rng(seed)
    x = np.zeros((rng.choice([40, 63, 64, 65, 128, 150]), *SHAPE), int)
    for _ in range(3):
        pattern = rng.choice(values, (3, *SHAPE)) * (rng.random((3, *SHAPE)) < 0.12)
        for t in rng.integers(len(x) - 2, size=len(x) // 4):
            x[t : t + 3] = np.where(pattern, pattern, x[t : t + 3])
    return np.where(rng.random(x.shape) < 0.03, rng.choice(values, x.shape), x)


def eager(seed):
    """A model that joins readily, so that its chunks overlap and compete."""
    options = {"alpha": 0.2, "correction": None, "compressive": False, "min_count": 2}
    return GridHCM(max_lag=seed % 3, max_duration=6, **options).fit(frames_of(seed))


def placed(chunk, t):
    return {(t + dt, *rest) for dt, *rest in chunk.cells}


def by_size(chunks):
    return sorted(chunks, key=lambda chunk: -len(chunk))


def cells_of(x):
    return {(*map(int, place), int(x[tuple(place)])) for place in np.argwhere(x)}


def naive_parse(chunks, free, frames):
    found = []
    for chunk in by_size(chunks):
        for t in range(frames):
            if placed(chunk, t) <= free:
                free = free - placed(chunk, t)
                found.append((t, chunk))
    return sorted(found, key=lambda pair: pair[0])


def naive_decisions(chunks, frames, answer):
    """Yield (frame, chunk's number, busy, answer), and after each frame (frame, None, covered)."""
    covered, number = set(), {chunk: i for i, chunk in enumerate(chunks)}
    for t in range(frames):
        for chunk in by_size(chunks):
            places = {cell[:-1] for cell in placed(chunk, t)}
            if t + chunk.duration <= frames and not places & covered:
                busy = int(any(place[0] == t for place in covered))
                yes = int(answer(t, chunk, number[chunk], busy))
                covered |= places if yes else set()
                yield t, number[chunk], busy, yes


@quick
@given(seeds)
def test_parse_is_largest_first_and_lossless(seed):
    model = eager(seed)
    for x in (frames_of(seed), frames_of(seed + 1)):
        pairs = model.parse(x)
        known = [(t, chunk) for t, chunk in pairs if chunk in set(model.chunks)]
        assert known == naive_parse(model.chunks, cells_of(x), len(x))
        assert sum(len(chunk) for _, chunk in pairs) == np.count_nonzero(x)
        assert np.array_equal(model.render(pairs, x.shape), x)


@settings(quick, max_examples=15)
@given(seeds, st.sampled_from([ANYWHERE, 0, 1, 2]), st.integers(0, 2))
def test_pair_counts(seed, radius, max_lag):
    model, x = eager(seed), frames_of(seed)
    lexicon, starts = model._starts(x.reshape(len(x), -1).astype(np.int32))
    chunks, counts = model.chunks, totals(starts)
    times = [
        {t for t, c in model.parse(x) if c == chunk} if chunk.count else () for chunk in chunks
    ]
    # Without a radius, the lag of a stage is never shorter than the gaps within its chunks.
    max_lag = max(max_lag, model.max_lag) if radius == ANYWHERE else max_lag
    expected, tests = set(), 0
    for a, b, lag in itertools.product(np.flatnonzero(counts), np.flatnonzero(counts), range(6)):
        close = any(
            abs(p[0] - q[0] - lag) <= max_lag
            and (radius == ANYWHERE or max(abs(p[1] - q[1]), abs(p[2] - q[2])) <= radius)
            for p in chunks[a].cells
            for q in chunks[b].cells
        )
        if close and (lag or a < b) and lag + chunks[b].duration <= 6:
            tests += 1
            if n := sum(t + lag in times[b] for t in times[a]):
                expected.add((a, b, lag, n))
    candidates = candidates_of(lexicon, 12, (starts, starts), counts, len(x), counts > 0)
    arguments = (
        lexicon.layout,
        candidates,
        Reach(*SHAPE, radius, max_lag, 6),
        Threshold(0.0, -1.0, 0.0),
    )
    pairs, scores, tested = count_pairs(*arguments, 10_000)
    assert (set(map(tuple, pairs.tolist())), tested) == (expected, tests)

    few, best, _ = count_pairs(*arguments, 2)
    for first in np.unique(pairs[:, 0]):
        assert sorted(best[few[:, 0] == first]) == sorted(scores[pairs[:, 0] == first])[-2:]


@quick
@given(st.lists(st.integers(1, 60), min_size=4, max_size=4))
def test_strength_is_chi_squared_and_its_gate_is_the_g_statistic(cells):
    a, b, c, d = cells
    table, counts = np.array([[a, a + b, a + c, a + b + c + d]], float), [[a, b], [c, d]]
    if a * d <= b * c:
        assert strengths(table, Threshold(0.0, 0.0, 0.0))[0] == -1
        return
    chi_squared = chi2_contingency(counts, correction=False).statistic
    bits = chi2_contingency(counts, correction=False, lambda_=0).statistic / 2 / math.log(2)
    assert strengths(table, Threshold(0.0, 0.0, 0.999 * bits))[0] == pytest.approx(chi_squared)
    assert strengths(table, Threshold(0.0, 0.0, 1.001 * bits))[0] == -1
    assert strengths(table, Threshold(float(a), 0.0, 0.0))[0] == -1


@settings(quick, max_examples=10)
@given(seeds)
def test_tally_and_bits(seed):
    model, x = eager(seed), frames_of(seed)
    book, pairs = model._codebook(), set(model.parse(x))
    tally, chances, bits = np.zeros_like(book.tally), book.chances(), np.zeros(len(x))
    for t, i, busy, yes in naive_decisions(model.chunks, len(x), lambda t, c, *_: (t, c) in pairs):
        tally[i, busy, yes] += 1
        bits[t] -= math.log2(chances[i, busy] if yes else 1 - chances[i, busy])
    assert np.array_equal(tally, book.tally)
    blanks = (x == 0).sum(axis=(1, 2))
    once = sum(len(chunk) == 1 and chunk.count == 1 for chunk in model.chunks)
    escape = (once + 0.5) / (blanks.sum() + once + 1)
    assert model.surprisal(x) == pytest.approx(bits - blanks * math.log2(1 - escape))


@settings(quick, max_examples=10)
@given(seeds)
def test_sampling(seed):
    model, rng = eager(seed), np.random.default_rng(seed)
    chunks, chances = model.chunks, model._codebook().chances()
    roll = naive_decisions(chunks, 30, lambda t, chunk, i, busy: rng.random() < chances[i, busy])
    expected = model.render([(t, chunks[i]) for t, i, _, yes in roll if yes], (30, *SHAPE))
    assert np.array_equal(model.sample(30, seed=seed), expected)


@settings(quick, max_examples=10)
@given(seeds)
def test_a_chunk_is_parsed_by_the_others(seed):
    model = eager(seed)
    chunks, lexicon = model.chunks, model._codebook().lexicon
    used = np.array([chunk.count > 0 for chunk in chunks])
    found = rival_parts(lexicon, np.flatnonzero(lexicon.sizes > 1), used, model.max_lag)
    assert len(found) == sum(len(chunk) > 1 for chunk in chunks) > 0
    for i, parts in found.items():
        others = [c for c in chunks if c != chunks[i] and (c.count or len(c) == 1)]
        expected = naive_parse(others, set(chunks[i].cells), chunks[i].duration)
        assert [(lag, chunks[part]) for part, lag in parts] == expected
