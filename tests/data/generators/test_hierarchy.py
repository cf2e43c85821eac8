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


def test_joining_atoms_gives_flat_pairs_that_are_drawn_independently():
    truth = hcm.Hierarchy.random(8, joins="atoms", seed=0)
    assert [len(chunk) for chunk in set(truth.chunks) if 0 not in chunk.symbols].count(2) == 8
    _, index, offset = truth.sample_labelled(100_000, seed=0)
    p, drawn = np.array([chunk.probability for chunk in truth.chunks]), index[offset == 0]
    pairs = np.bincount(drawn[:-1] * len(p) + drawn[1:], minlength=len(p) ** 2) / len(drawn)
    assert pairs == pytest.approx(np.outer(p, p).ravel(), abs=0.003)
    with pytest.raises(hcm.InputError, match="from 0 to 16, not 17"):
        hcm.Hierarchy.random(17, joins="atoms")


def test_the_default_draws_what_it_always_has():
    assert (
        "".join(map(str, hcm.Hierarchy.random(8, seed=1).sample(30, seed=2)))
        == "224231111011434231100234231111"
    )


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
