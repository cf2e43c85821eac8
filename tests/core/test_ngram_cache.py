import numpy as np
import pytest

from hcm.core.ngram_cache import DECAYS, LENGTHS, with_cache


def naive_cache(codes, bits, length, decay):
    """The distribution and the first six cues at each place, from a search of the past."""
    rows, cues = np.zeros((len(codes), max(codes) + 1)), np.zeros((len(codes), 6))
    for t in range(length, len(codes)):
        context = codes[t - length : t]
        if places := [i for i in range(length, t) if codes[i - length : i] == context]:
            votes = decay ** np.arange(len(places))[::-1]
            np.add.at(rows[t], np.take(codes, places), votes / votes.sum())
            cues[t] = [
                1,
                np.log(votes.sum()) / 2,
                rows[t] @ rows[t],
                np.log(0.1 + np.average(bits[places], weights=votes)) / 2,
                np.log1p(bits[t - max(length, 1) : t].sum()) / 2,
                np.log(t - places[-1]) / 4,
            ]
    return rows, cues


@pytest.mark.parametrize("seed", range(5))
def test_agrees_with_a_search_of_the_past(seed):
    rng = np.random.default_rng(seed)
    phrase = rng.integers(1 + seed, size=20).tolist()
    codes = ([*phrase, seed, *phrase, *rng.integers(3, size=30).tolist()])[: 1 + 20 * seed]
    bits, weights = 4 * rng.random(len(codes)), rng.random((len(codes), 1 + len(LENGTHS)))
    found, mixed = with_cache(np.array(codes, np.int32), bits), 0
    for k, (length, decay) in enumerate(zip(LENGTHS, DECAYS, strict=True), 1):
        rows, cues = naive_cache(codes, bits, length, decay)
        assert np.allclose(found.chances[:, k], rows[np.arange(len(codes)), codes])
        assert np.allclose(found.cues[:, k, :6], cues, atol=1e-5)
        mixed = mixed + weights[:, k, None] * rows
    assert np.allclose(found.mix_rows(weights), mixed)
