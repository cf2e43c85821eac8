import subprocess
import sys
from collections import defaultdict
from itertools import groupby, pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import baselines
import hcm
from baselines import NGram
from baselines.ngram import counts as ngram_counts
from baselines.ngram import kneser_ney
from hcm.core.storage import unpack_array

texts = st.text("abc", min_size=1, max_size=25)
options = st.fixed_dictionaries(
    {
        "order": st.integers(1, 5),
        "discount": st.sampled_from([0.3, 1.0]),
        "strength": st.sampled_from([0.0, 2.0]),
        "decay": st.sampled_from([1.0, 0.8]),
    }
)


def naive(sequences, history, alphabet, *, order, discount, strength, decay):
    """Interpolated Kneser-Ney from its definition, with ^ before each sequence."""
    counts, seen, age = defaultdict(float), {}, sum(map(len, sequences))
    for seq in sequences:
        for end in range(2, len(seq) + 2):
            for start in range(max(end - order, 0), end):
                gram = ("^" + seq)[start:end]
                counts[gram] += decay**age
                seen[gram] = decay**age
            age -= 1
    p, history = np.full(len(alphabet), 1 / len(alphabet)), "^" + history
    for length in range(min(order - 1, len(history)) + 1):
        grams = [history[len(history) - length :] + symbol for symbol in alphabet]
        if length == order - 1 or length == len(history):
            c = np.array([counts[gram] for gram in grams])
        else:
            c = np.array([sum(seen.get(s + gram, 0) for s in "^" + alphabet) for gram in grams])
        cut = discount * np.array([seen.get(gram, 0) for gram in grams])
        if c.sum():
            p = (c - cut + (strength + cut.sum()) * p) / (c.sum() + strength)
    return p


def test_worked_example():
    # In ^abracadabra, a follows 4 different symbols, and b, c, d and r follow 1 each. After a come
    # b twice, c once and d once. So P(b | a) = (2 - 0.75 + 0.75 · 3 · 1/8) / 4.
    model = NGram(order=2, discount=0.75, strength=0).fit("abracadabra")
    expected = np.array([1.125, 1.53125, 0.53125, 0.53125, 0.28125]) / 4
    assert model.predict_proba("ab")[1] == pytest.approx(expected)
    assert model.n_parameters == 5 + 8


@settings(max_examples=60, deadline=None)
@given(st.lists(texts, min_size=1, max_size=3), st.text("abcd", min_size=1, max_size=12), options)
def test_agrees_with_the_definition(sequences, test, options):
    model = NGram(**options).fit([list(seq) for seq in sequences], alphabet="abcd")
    rows = np.array([naive(sequences, test[:t], "abcd", **options) for t in range(len(test))])
    assert model.predict_proba(test) == pytest.approx(rows, abs=1e-9)
    came = rows[np.arange(len(test)), ["abcd".index(symbol) for symbol in test]]
    assert 2 ** -model.surprisal(test) == pytest.approx(came, abs=1e-9)


@settings(max_examples=40, deadline=None)
@given(texts, options)
def test_observe_scores_each_symbol_by_the_past(text, options):
    expected = [
        naive([text[:t]], text[:t], "abc", **options)["abc".index(symbol)]
        for t, symbol in enumerate(text)
    ]
    assert 2 ** -NGram(**options).observe(text, alphabet="abc") == pytest.approx(expected, abs=1e-9)


@settings(max_examples=60, deadline=None)
@given(st.lists(texts, min_size=1, max_size=3), st.integers(1, 12))
def test_folded_ngrams_act_as_nodes_do(sequences, order):
    model = NGram(order=order, discount=0.4, strength=0.5).fit([list(seq) for seq in sequences])
    test = "".join(sequences)[1:] + sequences[0]

    def behaviour():
        return model.predict_proba(test).tolist(), model.sample(50, seed=0), model.n_parameters

    folded = behaviour()
    model._counts, model._frozen = model._counts.unfolded(), None
    assert behaviour() == folded


def test_ngrams_that_occur_once_take_few_nodes():
    model = NGram(order=32).fit(np.random.default_rng(0).integers(4, size=2000))
    assert model.n_parameters > 50_000 and len(model._counts) < 4000


def test_samples_follow_the_predictions():
    model = NGram(order=3, discount=0.5, strength=3).fit("abcabbacabcc", alphabet="abcd")
    drawn = model.sample(40_000, seed=0)
    rows, came = model.predict_proba(drawn), np.array(drawn)[:, None] == np.array(model.alphabet)
    for context in ("ab", "cc", "dd", "da"):
        after = np.flatnonzero([a + b == context for a, b in pairwise(drawn[:-1])]) + 2
        assert np.abs(came[after].mean(0) - rows[after[0]]).max() < 2 / np.sqrt(len(after))


def test_tuning_finds_the_least_loss():
    codes = np.array(hcm.Hierarchy.random(5, seed=0).sample(400, seed=0), dtype=np.int32)
    before = np.zeros((400, 3, 6))
    ngram_counts.Counts(3, 1.0).add(codes, before)
    loss, best = kneser_ney.tune(before, 5, None, None)

    def naive_loss(smoothing):
        discount, strength = smoothing.T
        prior = np.log(discount / (1 - discount) / 3) ** 2 + np.log(strength) ** 2
        return prior.sum() / 18 - np.log(kneser_ney.by_order(before, smoothing, 0.2)[:, 2]).sum()

    assert loss == pytest.approx(naive_loss(best))
    for nudge in np.random.default_rng(0).uniform(0.8, 1.2, size=(20, 3, 2)):
        assert naive_loss(best**nudge) > loss - 0.01


@pytest.mark.parametrize("learn", [NGram.fit, NGram.partial_fit])
def test_the_order_follows_the_data(learn):
    noise = np.random.default_rng(0).integers(4, size=2000)
    assert learn(NGram(), noise).chosen_order == 1
    assert learn(NGram(), "aaab" * 300).chosen_order >= 4


@pytest.mark.parametrize("options", [{}, {"order": 3, "decay": 0.9}])
@pytest.mark.parametrize("alphabet", [None, range(5)])
def test_cuts_and_reloads_change_nothing(options, alphabet, tmp_path):
    seq = hcm.Hierarchy.random(5, seed=0).sample(9000, seed=0)
    whole, model = NGram(**options).observe(seq, alphabet=alphabet), NGram(**options)
    for start, stop in pairwise([0, 1, 3, 500, 9000]):
        assert np.array_equal(model.observe(seq[start:stop], alphabet=alphabet), whole[start:stop])
        model.save(tmp_path / "model.json")
        model = baselines.load(tmp_path / "model.json")


def test_a_saved_file_does_not_spell_the_text(tmp_path):
    line = np.random.default_rng(0).integers(8, size=60)
    model = NGram(order=5).fit([np.tile(np.arange(8), 20), line])
    model.save(tmp_path / "ngram.json")
    symbols = unpack_array(model._state()["columns"][ngram_counts.SYMBOL])
    stored, secret = (bytes(int(s) for s, _ in groupby(each[2:])) for each in (symbols, line))
    assert not any(secret[at : at + 10] in stored for at in range(len(secret) - 10))
    assert hcm.load(tmp_path / "ngram.json").sample(200, seed=0) == model.sample(200, seed=0)


def test_decay_follows_a_change():
    stream = "ab" * 500 + "aabb" * 15
    fading = NGram(order=2, decay=0.95).observe(stream)[-20:].mean()
    assert fading < 1.2 < 2 < NGram(order=2).observe(stream)[-20:].mean()


def test_too_many_ngrams_are_refused(monkeypatch):
    monkeypatch.setattr(ngram_counts, "MAX_NODES", 2048)
    model = NGram(order=8).fit("abc")
    with pytest.raises(hcm.InputError, match="lower order"):
        model.fit(np.arange(1000))
    assert model.alphabet == ("a", "b", "c")


def test_needs_no_torch_and_leaves_no_trace(tmp_path):
    script = (
        "import random, sys, numpy, baselines\n"
        "state = lambda: (random.getstate(), numpy.random.get_state()[1].tolist())\n"
        "before = state()\n"
        "for name in ('NGram', 'PPM', 'HMM', 'BPE', 'PARSER'):\n"
        "    getattr(baselines, name)().fit('ABCABD' * 9).sample(5)\n"
        "assert 'torch' not in sys.modules and state() == before"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    said = [line for line in done.stderr.splitlines() if not line.startswith(b"Compiling for")]
    assert (done.returncode, done.stdout, said) == (0, b"", [])
    assert not list(tmp_path.iterdir())
