import dataclasses
import json
from functools import partial

import numpy as np
import pytest

import hcm


class Unigram:
    """A streaming model that owes nothing to hcm."""

    counts = None

    def fit(self, data, *, alphabet):
        self.alphabet, self.counts = list(alphabet), np.ones(len(alphabet))
        for seq in data if isinstance(data[0], list) else [data]:
            self.partial_fit(seq)
        return self

    def partial_fit(self, seq):
        self.counts += np.bincount(seq, minlength=len(self.alphabet))
        return self

    def observe(self, seq, *, alphabet):
        if self.counts is None:
            self.alphabet, self.counts = list(alphabet), np.ones(len(alphabet))
        return [self.step(symbol) for symbol in seq]

    def step(self, symbol):
        bits = -np.log2(self.counts[symbol] / self.counts.sum())
        self.counts[symbol] += 1
        return bits

    def predict_proba(self, seq):
        return np.tile(self.counts / self.counts.sum(), (len(seq), 1))

    def surprisal(self, seq):
        columns = [self.alphabet.index(symbol) for symbol in seq]
        return -np.log2(self.predict_proba(seq)[np.arange(len(seq)), columns])

    def sample(self, n, *, seed=None):
        p = self.counts / self.counts.sum()
        return np.random.default_rng(seed).choice(self.alphabet, size=n, p=p)

    def save(self, path):
        path.write_text(json.dumps([self.alphabet, self.counts.tolist()]))

    @classmethod
    def load(cls, path):
        model = cls()
        model.alphabet, counts = json.loads(path.read_text())
        model.counts = np.array(counts)
        return model


def broken(base=Unigram, **members):
    return type("Broken", (base,), members)


def changing(method, change, base=Unigram):
    """A model whose `method` passes its result and its first argument through `change`."""

    def changed(self, first, **options):
        return change(getattr(base, method)(self, first, **options), first)

    return broken(base, **{method: changed})


def with_chunks(change):
    chunks = property(lambda self: change(hcm.RationalHCM.chunks.fget(self)))
    return broken(hcm.RationalHCM, chunks=chunks)


def each_chunk(**fields):
    return with_chunks(lambda chunks: [dataclasses.replace(chunk, **fields) for chunk in chunks])


def raising(error):
    def surprisal(self, seq):
        if max(seq) > 4:
            raise error
        return Unigram.surprisal(self, seq)

    return broken(surprisal=surprisal)


def remembering(self, data, *, alphabet):
    before = 0 if self.counts is None else self.counts
    Unigram.fit(self, data, alphabet=alphabet).counts += before
    return self


def unseeded(self, data, *, alphabet):
    return Unigram.fit(self, data, alphabet=alphabet).partial_fit(NOISE.integers(5, size=50))


def learning_first(self, symbol):
    self.counts[symbol] += 1
    return -np.log2(self.counts[symbol] / self.counts.sum())


def fading_per_call(self, seq, *, alphabet):
    bits = Unigram.observe(self, seq, alphabet=alphabet)
    self.counts *= 0.9
    return bits


def losing_the_scale(self, path):
    path.write_text(json.dumps([self.alphabet, (self.counts / self.counts.sum()).tolist()]))


NOISE = np.random.default_rng(0)
rows = partial(changing, "predict_proba")
FAULTS = [
    ("fit", "return the model", changing("fit", lambda model, _: None)),
    ("fit", "alphabet is", broken(fit=lambda s, d, alphabet: Unigram.fit(s, d, alphabet=range(4)))),
    ("fit", "TypeError", broken(fit=lambda self, data: self)),
    ("normalised", "shape", rows(lambda p, _: p[1:])),
    ("normalised", "sums to 0.99", rows(lambda p, _: 0.99 * p)),
    ("normalised", "sums to nan", rows(lambda p, _: np.nan * p)),
    ("normalised", "exceed 0", rows(lambda p, _: 0 * p + [0.25, 0.25, 0.25, 0.25, 0])),
    ("seeded", "two calls", rows(lambda p, _: NOISE.dirichlet([1] * 5, size=len(p)))),
    ("seeded", "two fits", broken(fit=unseeded)),
    ("seeded", "from scratch", broken(fit=remembering)),
    ("causal", "position 0", rows(lambda p, seq: 0.99 * p + 0.01 * np.eye(5)[seq])),
    ("causal", "depend", rows(lambda p, seq: (p + 0.2 / len(seq)) / (1 + 1 / len(seq)))),
    ("surprisal", "log2", changing("surprisal", lambda bits, _: bits * np.log(2))),
    ("unknown symbol", "KeyError", raising(KeyError(987))),
    ("unknown symbol", "bad input", raising(ValueError("bad input"))),
    ("unknown symbol", "nothing", broken(
        surprisal=lambda self, seq: Unigram.surprisal(self, np.minimum(seq, 4)))),
    ("sample", "gave 6 symbols", changing("sample", lambda drawn, _: drawn[:6])),
    ("sample", "outside", changing("sample", lambda drawn, _: drawn + 5)),
    ("sample", "seed=0 differ", changing("sample", lambda drawn, _: NOISE.permutation(drawn))),
    ("sample", "the same", broken(sample=lambda self, n, seed: Unigram.sample(self, n, seed=0))),
    ("chunks", "twice", with_chunks(lambda chunks: chunks * 2)),
    ("chunks", "every atom", with_chunks(lambda chunks: chunks[1:])),
    ("chunks", "sum to 1", each_chunk(probability=0.5)),
    ("chunks", "its parts", each_chunk(parts=())),
    ("chunks", "count -1", each_chunk(count=-1)),
    ("chunks", "not the input", changing("parse", lambda parse, _: parse[1:], hcm.RationalHCM)),
    ("chunks", "encode", changing("encode", lambda codes, _: codes[::-1], hcm.RationalHCM)),
    ("chunks", "node per chunk", broken(hcm.RationalHCM, to_networkx=lambda self: [])),
    ("reloadable", "differ", broken(load=lambda _, path: Unigram.load(path).partial_fit([4]))),
    ("reloadable", "pass load=", broken(load=None)),
    ("no look-ahead", "shape", changing("observe", lambda bits, _: bits[1:])),
    ("no look-ahead", "later", changing("observe", lambda bits, seq: np.add(bits, seq[-1] / 9))),
    ("no look-ahead", "before scoring", broken(step=learning_first)),
    ("cuts", "with observe", broken(observe=fading_per_call)),
    ("cuts", "with partial_fit", broken(partial_fit=lambda s, x: Unigram.partial_fit(s, x * 2))),
    ("cuts", "with save and load", broken(save=losing_the_scale)),
]  # fmt: skip


@pytest.mark.parametrize(("check", "reason", "make_model"), FAULTS)
def test_each_fault_is_found_and_explained(check, reason, make_model):
    with pytest.raises(AssertionError, match=f"fails the '{check}' check: .*{reason}"):
        hcm.check_model(make_model)


@pytest.mark.parametrize(
    "make_model", [Unigram, hcm.RationalHCM, hcm.Hierarchy, lambda: hcm.Hierarchy.random(seed=0)]
)
def test_sound_models_pass_in_silence(make_model, capsys):
    hcm.check_model(make_model)
    assert capsys.readouterr() == ("", "")


def test_a_loader_can_be_given():
    paths = []
    hcm.check_model(broken(load=None), load=lambda path: paths.append(path) or Unigram.load(path))
    assert paths
    assert not any(path.exists() for path in paths)


@pytest.mark.parametrize("mistake", [Unigram(), "hcm.RationalHCM"])
def test_a_model_is_not_a_factory(mistake):
    with pytest.raises(hcm.InputError, match="a class or a function"):
        hcm.check_model(mistake)
