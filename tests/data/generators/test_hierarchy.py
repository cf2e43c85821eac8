from itertools import pairwise

import numpy as np
import pytest
from scipy.stats import ks_2samp

import hcm
from hcm.data.generators.hierarchy import _constrained_dirichlet


@pytest.mark.parametrize("depth", [0, 1, 8, 50])
def test_follows_the_rules_of_the_paper(depth):
    truth = hcm.Hierarchy.random(depth, seed=depth)
    chunks = truth.chunks
    assert len(set(chunks)) == 5 + depth
    assert chunks[0].probability == max(chunk.probability for chunk in chunks)
    _, index, offset = truth.sample_labelled(20_000, seed=0)
    neighbours = set(pairwise(chunks[i] for i in index[offset == 0]))
    for chunk in chunks[5:]:
        left, right = chunk.parts
        assert 0 not in chunk.symbols
        assert chunk.probability > left.probability * right.probability + 0.003
        assert (left, right) not in neighbours


def test_probabilities_are_distributed_as_by_rejection():
    rng, joins = np.random.default_rng(0), [(1, 2), (3, 3)]
    p = rng.dirichlet(np.ones(5), size=20_000)
    fits = (p[:, 3] > p[:, 1] * p[:, 2] + 0.003) & (p[:, 4] > p[:, 3] ** 2 + 0.003)
    rejected = p[fits & (p.argmax(axis=1) == 0)]
    walked = np.array([_constrained_dirichlet(3, joins, rng) for _ in range(300)])
    assert ks_2samp(rejected, walked).pvalue.min() > 0.005


def test_labels_describe_the_sample():
    truth = hcm.Hierarchy.random(5, seed=0)
    symbols, index, offset = truth.sample_labelled(501, seed=3)
    assert symbols == truth.sample(501, seed=3)
    assert symbols == [truth.chunks[i].symbols[k] for i, k in zip(index, offset, strict=True)]


def test_surprisal_of_a_worked_example():
    truth = hcm.Hierarchy.from_chunks({"ABC": 3, "D": 1})
    assert truth.surprisal("ABCD") == pytest.approx([np.log2(4 / 3), 0, 0, 2], abs=1e-9)
    impossible, *after = truth.surprisal("CDD")
    assert 30 < impossible < np.inf
    assert after == pytest.approx([2, 2])
