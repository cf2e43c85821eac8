"""The one way to score, and its check that a model's bits are earned."""

import numpy as np
import pytest

import baselines
import hcm
from hcm import bench

RNG = np.random.default_rng(0)
TRAIN, TEST = (RNG.integers(4, size=n).tolist() for n in (300, 200))


class Uniform:
    """An honest model with `surprisal` alone."""

    def fit(self, data, *, alphabet=None):
        self.size = len(alphabet)
        return self

    def surprisal(self, seq):
        return np.full(len(seq), np.log2(self.size))


class Rows(Uniform):
    """An honest model with probabilities."""

    alphabet = (0, 1, 2, 3)

    def predict_proba(self, seq):
        return np.full((len(seq), 4), 0.25)

    def surprisal(self, seq):
        return -np.log2(self.predict_proba(seq)[np.arange(len(seq)), seq])


class SeesItself(Rows):
    def predict_proba(self, seq):
        return 0.05 + 0.8 * np.eye(4)[seq]


class SeesItselfLater(Rows):
    def predict_proba(self, seq):
        late = np.arange(len(seq))[:, None] > 50
        return np.where(late, 0.05 + 0.8 * np.eye(4)[seq], 0.25)


class CountsTheWholeTest(Rows):
    def predict_proba(self, seq):
        counts = np.bincount(seq, minlength=4) + 1
        return np.tile(counts / counts.sum(), (len(seq), 1))


class LearnsFromScoring(Rows):
    def fit(self, data, *, alphabet=None):
        self.counts = np.ones(4)
        return self

    def predict_proba(self, seq):
        rows = np.tile(self.counts / self.counts.sum(), (len(seq), 1))
        self.counts += np.bincount(seq, minlength=4)
        return rows


class Inflated(Rows):
    def predict_proba(self, seq):
        return np.full((len(seq), 4), 0.26)


class Boasts(Rows):
    def surprisal(self, seq):
        return np.full(len(seq), 1.9)


class Sure(Uniform):
    def surprisal(self, seq):
        return np.full(len(seq), 0.1)


class Wasteful(Uniform):
    def surprisal(self, seq):
        return np.full(len(seq), 3.0)


@pytest.mark.parametrize("model", [Uniform(), Rows()])
def test_an_honest_model_passes(model):
    assert bench.score(model, TRAIN, TEST) == 2
    assert bench.score(model, TRAIN, TEST, track="adaptive") == pytest.approx(2, abs=0.1)


@pytest.mark.parametrize("track", ["frozen", "adaptive"])
@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (SeesItself, "not causal"),
        (SeesItselfLater, "not causal"),
        (CountsTheWholeTest, "not causal"),
        (LearnsFromScoring, "learn from what it has scored"),
        (Inflated, "not normalised"),
        (Boasts, "not -log2 of its predict_proba"),
        (Sure, "same place sum to"),
        (Wasteful, "same place sum to 0"),
    ],
)
def test_bits_that_are_not_earned_are_refused(model, cause, track):
    with pytest.raises(bench.InvalidModelError, match=f"{model.__name__} gets no score.*{cause}"):
        bench.score(model(), TRAIN, TEST, track=track)


def test_a_large_alphabet_is_checked_on_some_of_its_symbols():
    words = list(range(3000))
    assert bench.score(Uniform(), words, words[:99]) == pytest.approx(np.log2(3000))
    with pytest.raises(bench.InvalidModelError):
        bench.score(Sure(), words, words[:99])


@pytest.mark.parametrize(
    ("bits", "cause"),
    [([1.0, 1.0], "each of 3 symbols"), (1.5, "each of 3 symbols"), ([-1.0] * 3, "never negative")],
)
def test_a_surprisal_of_the_wrong_kind_is_refused(bits, cause):
    class Mine:
        def surprisal(self, seq):
            return bits

    with pytest.raises(hcm.InputError, match=f"Mine.surprisal must give .*{cause}"):
        bench.held_out(Mine(), ["abc"])


def test_bits_must_be_finite():
    class Diverged(Uniform):
        def surprisal(self, seq):
            return np.full(len(seq), np.nan)

    with pytest.raises(FloatingPointError, match="diverged"):
        bench.score(Diverged(), TRAIN, TEST)


def test_score_fits_a_copy_on_the_alphabet_of_both():
    model, train, test = baselines.NGram(), [list("abcabc"), list("cab")], "abcz"
    by_hand = baselines.NGram().fit(train, alphabet=list("abcz")).surprisal(test).mean()
    assert bench.score(model, train, test) == pytest.approx(by_hand)
    assert not model.__sklearn_is_fitted__()


def test_the_track_decides_whether_a_model_learns_as_it_reads():
    train, test = TRAIN, [3, 1, 0, 2, 2, 1, 3] * 40
    for memory in (False, True):
        model = baselines.PPM(memory=memory)
        assert bench.score(model, train, test) > 1.5
        assert bench.score(model, train, test, track="adaptive") < 0.7


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((Uniform, TRAIN, TEST), "needs a model"),
        ((Uniform(), [], TEST), "train is empty"),
        ((Uniform(), TRAIN, [[]]), "test is empty"),
    ],
)
def test_score_names_a_mistake(arguments, cause):
    with pytest.raises(hcm.InputError, match=cause):
        bench.score(*arguments)


def test_blocks_are_sequences_or_else_equal_parts():
    few, many = (bench.HeldOut([np.ones(length)] * n).blocks() for length, n in ((30, 2), (3, 8)))
    assert few == {"kind": "blocks", "symbols": [3] * 20, "bits": [3.0] * 20}
    assert many == {"kind": "sequences", "symbols": [3] * 8, "bits": [3.0] * 8}
