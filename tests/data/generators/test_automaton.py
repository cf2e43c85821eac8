from collections import Counter
from itertools import product

import numpy as np
import pytest

import hcm
from hcm.data.generators.automaton import random_hmm
from hcm.data.generators.slots import MAX_PLACES, Slot, _places, as_automaton, random_slots
from hcm.data.generators.source import RandomHMMData, SlotData


def spellings(part):
    """Each string that a part can give, with its probability."""
    if isinstance(part, int):
        return [((part,), 1.0)]
    if isinstance(part, Slot):
        options = zip(part.chunks, part.chances, strict=True)
        return [(string, p * chance) for chunk, chance in options for string, p in spellings(chunk)]
    return [
        (sum((string for string, _ in each), ()), np.prod([p for _, p in each]))
        for each in product(*map(spellings, part))
    ]


@pytest.mark.parametrize("seed", range(5))
def test_slots_predict_as_the_list_of_all_their_strings_does(seed):
    top, weights = random_slots(2, 3, np.random.default_rng(seed)), Counter()
    for string, p in spellings(top):
        weights[string] += p
    truth, listed = as_automaton(top, 3), hcm.Hierarchy.from_chunks(weights, alphabet=range(3))
    seq = truth.sample(200, seed=seed)
    assert truth.predict_proba(seq) == pytest.approx(listed.predict_proba(seq), abs=1e-6)
    assert truth.surprisal(seq) == pytest.approx(listed.surprisal(seq), abs=1e-6)


@pytest.mark.parametrize(("states", "symbols"), [(2, 2), (5, 5), (13, 4)])
def test_an_hmm_predicts_as_the_forward_algorithm_does(states, symbols):
    truth = random_hmm(states, symbols, np.random.default_rng(states))
    onward = np.array([[row.get(state, 0) for state in range(states)] for row in truth.moves])
    seq, belief = truth.sample(300, seed=0), np.full(states, 1 / states)
    assert set(seq) == set(range(symbols))
    for symbol, row, bits in zip(seq, truth.predict_proba(seq), truth.surprisal(seq), strict=True):
        assert row == pytest.approx(belief @ truth.emission, abs=1e-8)
        assert 2**-bits == pytest.approx(row[symbol])
        belief = (belief * truth.emission[:, symbol]) @ onward
        belief /= belief.sum()


@pytest.mark.parametrize("source", [RandomHMMData, SlotData])
def test_samples_follow_the_oracle(source):
    truth = source().truth(5, seed=0)
    seq = np.array(truth.sample(60_000, seed=1))
    errors = np.eye(5)[seq] - truth.predict_proba(seq)
    contexts = 5 * seq[:-2] + seq[1:-1]
    for context in np.unique(contexts):
        after = errors[2:][contexts == context]
        assert np.abs(after.sum(axis=0)).max() < 2 * np.sqrt(len(after))
    assert np.isfinite(truth.surprisal(np.random.default_rng(0).integers(5, size=500))).all()


@pytest.mark.parametrize("source", [RandomHMMData, SlotData])
def test_shorter_data_are_a_prefix_with_the_same_test(source):
    short, long, other = (
        source().split({"depth": 3, "length": length, "graph": graph}, 0)
        for length, graph in [(50, 0), (90, 0), (50, 1)]
    )
    assert long.train[0][:50] == short.train[0] != other.train[0]
    assert long.test == short.test
    with pytest.raises(hcm.InputError, match="symbol 9"):
        short.truth.fit([0, 9])


@pytest.mark.parametrize("depth", [1, 8, 60])
def test_chunks_and_slots_have_two_to_five_parts(depth):
    chunks = random_slots(depth, 5, np.random.default_rng(depth)).chunks
    assert len(set(chunks)) == 5 + depth and any(isinstance(part, Slot) for part in chunks[5])
    for i, chunk in enumerate(chunks[5:], start=5):
        assert 2 <= len(chunk) <= 5 and _places(chunk) <= MAX_PLACES
        for part in chunk:
            members = part.chunks if isinstance(part, Slot) else [part]
            assert set(members) <= set(chunks[1:i])
            assert not isinstance(part, Slot) or 2 <= len(set(members)) <= 5


@pytest.mark.parametrize(
    ("source", "options"),
    [(SlotData, {"atoms": 2}), (SlotData, {"joins": "atoms"}), (RandomHMMData, {"joins": "atoms"})],
)
def test_options_that_cannot_apply_are_refused(source, options):
    with pytest.raises(hcm.InputError, match=f"data.{min(options)}"):
        source(**options)
