import re
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import baselines
from baselines import PARSER

ADULTS = "babupu bupada dutaba patubi pidabu tutibu"  # Saffran, Newport and Aslin 1996
INFANTS = "tupiro golabu bidaku padoti"  # Saffran, Aslin and Newport 1996


def language(text, n, seed):
    """The words as tuples of syllables, and a stream of n of them in which none comes twice."""
    words = [tuple(re.findall("..", word)) for word in text.split()]
    steps = np.random.default_rng(seed).integers(1, len(words), size=n)
    return set(words), [syllable for i in steps.cumsum() % len(words) for syllable in words[i]]


def naive(sequences, seed):
    """The weights in thousandths, from a reader that sees each sequence whole."""
    rng, weights = np.random.default_rng(seed), {}
    for rest in sequences:
        while rest:
            shaping, percept = {unit for unit in weights if weights[unit] > 1000}, []
            for _ in range(1 + int(rng.random() * 3)):
                if rest:
                    percept.append(max(filter(rest.startswith, [rest[0], *shaping]), key=len))
                    rest = rest[len(percept[-1]) :]
            for unit in percept:
                weights[unit] = weights.get(unit, 0) + (500 if unit in shaping else 1000)
            for unit in filter(shaping.__contains__, percept):
                for other in weights.keys() - {unit}:
                    weights[other] -= 5 * sum(a == b for a in unit for b in other)
            if len(percept) > 1:
                weights["".join(percept)] = weights.get("".join(percept), 0) + 1000
            weights = {unit: weight - 50 for unit, weight in weights.items() if weight > 50}
    return weights


streams = st.lists(st.sampled_from(["a", "bc", "abd", "dd"]), min_size=1, max_size=80).map("".join)


@settings(max_examples=50, deadline=None)
@given(st.lists(streams, min_size=1, max_size=3), st.integers(0, 100))
def test_agrees_with_the_naive_model(sequences, seed):
    # The last sequence stays open, so z is learned only if it fills a percept.
    model = PARSER(seed=seed, max_length=1000).fit([*map(list, sequences), ["z"]])
    found = {"".join(unit): round(1000 * weight) for unit, weight in model.weights.items()}
    assert found == naive([*sequences, "z"] if "z" in found else sequences, seed)


def test_finds_the_six_words_of_the_adults_stream():
    for seed in range(10):
        words, stream = language(ADULTS, 1512, seed)
        model = PARSER(seed=seed).fit(stream)
        assert set([unit for unit in model.weights if len(unit) > 1][:6]) == words
        assert words <= {chunk.symbols for chunk in model.chunks}


def test_finds_most_words_of_the_infants_stream():
    # With so few words, pairs of them become units too, and now and then crowd a word out.
    found = 0
    for seed in range(20):
        words, stream = language(INFANTS, 600, seed)
        found += len(words & {chunk.symbols for chunk in PARSER(seed=seed).fit(stream).chunks})
    assert found > 0.8 * 20 * 4


@pytest.mark.parametrize("declared", [False, True])
def test_cuts_and_reloads_change_nothing(declared, tmp_path):
    stream = language(ADULTS, 300, 0)[1]
    alphabet = sorted(set(stream)) if declared else None
    whole, model = PARSER(), PARSER()
    bits = whole.observe(stream, alphabet=alphabet)
    for start, stop in pairwise([0, 1, *range(5, 900, 37), 900]):
        assert np.array_equal(
            model.observe(stream[start:stop], alphabet=alphabet), bits[start:stop]
        )
        model.save(tmp_path / "model.json")
        model = baselines.load(tmp_path / "model.json")
    assert model.weights == whole.weights == PARSER().fit(stream).weights


def test_a_saved_fit_does_not_spell_the_end_of_its_data(tmp_path):
    stream, secret = language(ADULTS, 300, 0)[1], list("0123456789")
    model = PARSER().fit([stream, secret])
    model.save(tmp_path / "model.json")
    loaded = baselines.load(tmp_path / "model.json")
    assert any(set(unit) & set(secret) for unit in model.weights)
    assert not any(set(unit) & set(secret) for unit in loaded.weights)
    assert np.array_equal(loaded.surprisal([*stream, *secret]), model.surprisal([*stream, *secret]))


def test_observe_learns_to_expect_the_rest_of_a_word():
    first, second, third = PARSER().observe(language(ADULTS, 1500, 0)[1])[-600:].reshape(-1, 3).T
    assert third.mean() < 0.1 < second.mean() < 1 < first.mean()


@pytest.mark.parametrize(
    "stream", ["a" * 20_000, np.arange(20_000), np.random.default_rng(0).integers(4, size=20_000)],
    ids=["one symbol", "all different", "noise"],
)  # fmt: skip
def test_memory_is_bounded(stream):
    model = PARSER().partial_fit(stream)
    assert len(model.weights) < 200
    assert max(map(len, model.weights)) <= model.max_length
