import json
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import baselines
import hcm
from baselines import PPM, NGram
from baselines.ppm import blend as ppm_blend
from baselines.ppm import counts as ppm_counts
from baselines.ppm import model as ppm
from baselines.ppm import reader as ppm_reader
from hcm.core.alphabet import Corpus
from hcm.core.storage import pack_array, seal, unpack_array

FIXTURES = Path(__file__).parents[1] / "fixtures" / "ppm"
codes = st.lists(st.integers(0, 2), min_size=1, max_size=30)


class NaiveCounts:
    """For each context, as a tuple that may begin with ^: counts, fresh counts, favoured symbol."""

    def __init__(self, order, growth, private):
        self.order, self.growth, self.private = order, growth, private
        self.count, self.fresh, self.favoured = defaultdict(Counter), defaultdict(Counter), {}
        self.begin()

    def begin(self):
        self.path = [(), ("^",)][: self.order]

    def visible(self, context):
        count = +self.count[context]
        is_hidden = self.private and context and list(count.values()).count(1) == 1
        return Counter({symbol: n for symbol, n in count.items() if n > 1 or not is_hidden})

    def known(self):
        return [context for context in self.path if self.visible(context)]

    def follow(self, symbol):
        onward = [(*context, symbol) for context in self.path if self.count[context][symbol]]
        self.path = [(), *onward][: self.order]

    def add(self, symbol):
        old = [context for context in self.path if self.count[context][symbol]]
        new = [context for context in self.path if context not in old][: self.growth]
        for context in old + new:
            self.count[context][symbol] += 1
            commonest = max(sorted(self.count[context]), key=self.count[context].get)
            self.favoured[context] = commonest if self.private else symbol
        for context in old[-1:] + new:
            self.fresh[context][symbol] += 1
        self.path = [(), *((*context, symbol) for context in old + new)][: self.order]

    def tallies(self, level):
        """[kind, symbol]"""
        if level >= len(self.known()):
            return np.zeros((4, 4))
        context = self.path[level]
        count, fresh = (
            np.array([c[context][x] for x in range(4)]) for c in (self.count, self.fresh)
        )
        seen, favoured = count > 0, np.arange(4) == self.favoured[context]
        shown = np.isin(range(4), list(self.visible(context)))
        return np.array([count - seen, fresh - seen, shown, favoured])

    def kinds(self, level):
        return len(self.count[self.path[level]]) if level < len(self.known()) else 0


def naive_features(sources, level, t, previous, fit, streak, hits):
    favoured = [s.favoured[s.path[level]] if level < len(s.known()) else None for s in sources]
    features = [1, np.log1p(level) - 1, np.log1p(t) / 3 - 1.5, favoured[0] == favoured[1]]
    for i, source in enumerate(sources):
        depth = len(source.known())
        features += [np.log1p(streak[i]), 4 * hits[i] - 1, np.log1p(depth) - 1.5, level >= depth]
        if level >= depth:
            features += [0] * 10
            continue
        count, fresh = source.count[source.path[level]], source.fresh[source.path[level]]
        features += [np.log(count.total()) / 2, np.log(fresh.total()) / 2, np.log(len(count))]
        features += [len(count) == 1, np.log(depth - level), level == depth - 1, 4 * fit[i, level]]
        features += [
            count[favoured[i]] / count.total(),
            favoured[i] == source.favoured[source.known()[-1]],
        ]
        features += [favoured[i] == previous]
    return np.array(features, dtype=float)


def naive_rows(train, test, weights, order, growth, memory):
    sources = trained, own = NaiveCounts(order, growth, True), NaiveCounts(order, growth, False)
    for seq in train:
        for symbol in seq:
            trained.add(symbol)
        trained.begin()
    fit, streak, hits = np.zeros((2, order)), np.zeros(2), np.zeros(2)
    for t, (previous, symbol) in enumerate(zip([None, *test], test, strict=False)):
        p = np.full(4, 1 / 4)
        for level in range(max(len(source.known()) for source in sources)):
            features = naive_features(sources, level, t, previous, fit, streak, hits)
            tallies = np.vstack([source.tallies(level) for source in sources])
            w = ppm_blend.USUAL * np.exp(weights.coefficients @ features + weights.offsets[level])
            p = w @ tallies + (1 + 0.75 * (trained.kinds(level) + own.kinds(level))) * p
            p /= p.sum()
        yield p
        for i, source in enumerate(sources):
            for level, context in enumerate(known := source.known()):
                share = source.visible(context)[symbol] / source.count[context].total()
                fit[i, level] += 0.15 * (share - 0.5 - fit[i, level])
            hit = bool(known) and source.favoured[known[-1]] == symbol
            streak[i], hits[i] = (streak[i] + 1) * hit, hits[i] + 0.03 * (hit - hits[i])
        trained.follow(symbol)
        if memory:
            own.add(symbol)


def random_weights(order, seed):
    rng = np.random.default_rng(seed)
    usual = ppm_blend.Weights.usual(order)
    return ppm_blend.Weights(*(rng.normal(0, 0.3, w.shape).astype(np.float32) for w in usual))


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.lists(codes, min_size=1, max_size=3),
    st.lists(st.integers(0, 3), min_size=1, max_size=12),
    st.integers(1, 7),
    st.sampled_from([2, 12]),
    st.booleans(),
)
def test_agrees_with_the_definition(train, test, order, growth, memory):
    test = [*train[0][:6], *test, *test]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ppm_counts, "MOST_GROWTH", growth)
        model = PPM(order=order, memory=memory).fit(train, alphabet=range(4))
        model._weights = random_weights(order, len(test))
        rows = np.array(list(naive_rows(train, test, model._weights, order, growth, memory)))
        assert model.predict_proba(test) == pytest.approx(rows, abs=1e-5)
        assert 2 ** -model.surprisal(test) == pytest.approx(rows[range(len(test)), test], abs=1e-5)


def test_rehearsal_sees_what_the_pruned_counts_will_show():
    train, test = np.random.default_rng(0).integers(3, size=(2, 200), dtype=np.int32)
    full = ppm_counts.training_trie(8, 200)
    ppm_counts.count_all(full, train)
    found = []
    for trie in (full, ppm_counts.trie_of(8, ppm_counts.visible(full))):
        rows, ends = ppm_blend.Rows.empty(1600), np.zeros(201, np.int64)
        ppm_blend.collect(ppm_reader.new_reader(trie, 200, True), test, rows, ends)
        found.append(np.hstack(rows)[: ends[-1]])
    assert np.array_equal(*found)


def test_a_step_of_learning_follows_the_gradient():
    model, test = PPM(order=4).fit("abcabbacabcc" * 2), Corpus.of("abcabca").sequences()[0]
    start, rows, ends = random_weights(4, 0), ppm_blend.Rows.empty(28), np.zeros(8, np.int64)
    ppm_blend.collect(ppm_reader.new_reader(model._trie, 7, True), test, rows, ends)
    model._weights, after = start, random_weights(4, 0)
    ppm_blend.learn(after, rows, ends, np.array([6]), 3)
    rates = ppm_blend._RATE, ppm_blend._OFFSET_RATE
    for array, learned, rate in zip(start, after, rates, strict=True):
        step, slope = (learned - array) / rate, np.zeros(array.shape)
        for place in np.ndindex(array.shape):
            for sign in (1, -1):
                array[place] += sign * 0.01
                slope[place] -= sign * np.log(2) * model.surprisal("abcabca")[6] / 0.02
                array[place] -= sign * 0.01
        assert np.abs(slope).max() > 0.01
        assert step == pytest.approx(slope, abs=3e-4)


def test_a_sample_inverts_the_predictions():
    model = PPM().fit("abcabbacabcc", alphabet="abcd")
    drawn, uniform = model.sample(300, seed=3), np.random.default_rng(3).random((300, 1))
    expected = (model.predict_proba(drawn).cumsum(axis=1) <= uniform).sum(axis=1)
    assert drawn == [model.alphabet[code] for code in expected]


def test_it_learns_a_new_phrase_within_a_sequence_and_forgets_it_after():
    rng = np.random.default_rng(0)
    *train, test = (np.tile(rng.integers(8, size=20), 4) for _ in range(30))
    first, again = PPM().fit(train).surprisal([test, test])
    assert first[40:].mean() < 0.2 and first[:20].mean() > 2.5
    assert np.array_equal(first, again)
    assert PPM(memory=False).fit(train).surprisal(test)[40:].mean() > 2.5
    assert NGram().fit(train).surprisal(test)[40:].mean() > 2.5


def test_noise_costs_little_more_than_its_entropy():
    train, test = np.random.default_rng(0).integers(4, size=(2, 3000))
    assert 1.99 < -PPM().fit(train).score(test) < 2.02


def test_full_counts_of_a_sequence_start_again_whatever_follows(monkeypatch):
    model, test = PPM().fit("abc" * 9), np.random.default_rng(0).choice(list("abc"), 200).tolist()
    roomy = model.surprisal(test)
    monkeypatch.setattr(ppm_counts, "ROOM", 300)
    bits = model.surprisal(test)
    assert np.array_equal(bits[:25], roomy[:25]) and not np.allclose(bits, roomy)
    assert all(np.array_equal(model.surprisal(test[:n]), bits[:n]) for n in (10, 26, 90))
    assert model.predict_proba(test).sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("train", ["a", "aaaa", [["a"], ["b"], ["a"]]])
def test_the_smallest_data(train):
    model = PPM().fit(train)
    assert model.predict_proba("aaa").sum(axis=1) == pytest.approx(1)
    assert len(model.sample(5, seed=0)) == 5


def test_too_much_training_data_is_refused(monkeypatch):
    monkeypatch.setattr(ppm, "MAX_TRAINING", 5)
    with pytest.raises(hcm.InputError, match="6 symbols are more than"):
        PPM().fit("abcabc")


def test_a_file_of_version_1_predicts_as_it_did_and_after_saving_again(tmp_path):
    model = baselines.load(FIXTURES / "v1" / "model.json")
    with pytest.warns(match="held its training data"):
        model.save(tmp_path / "again.json")
    for loaded in (model, baselines.load(tmp_path / "again.json")):
        assert loaded.score("abcabdabcadd") == pytest.approx(-1.556845, rel=1e-5)


def test_a_file_of_version_2_predicts_as_it_did():
    model = baselines.load(FIXTURES / "v2" / "model.json")
    assert model.score("abcabdabcadd") == pytest.approx(-0.713550, rel=1e-5)


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("symbols", 9, "outside the alphabet"),
        ("parents", 9, "impossible"),
        ("hidden", 1, "impossible"),
    ],
)
def test_impossible_counts_are_refused(name, value, cause, tmp_path):
    body = json.loads((FIXTURES / "v2" / "model.json").read_text())
    kind, version, _ = (body.pop(key) for key in ("format", "version", "checksum"))
    array = unpack_array(body["state"]["ngrams"][name])
    array[0] = value
    body["state"]["ngrams"][name] = pack_array(array)
    (tmp_path / "model.json").write_text(json.dumps(seal(kind, version, body)))
    with pytest.raises(hcm.InputError, match=cause):
        hcm.load(tmp_path / "model.json")
