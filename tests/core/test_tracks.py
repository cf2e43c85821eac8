from functools import cache
from pathlib import Path

import hydra
import numpy as np
import pytest

import baselines
import hcm
from hcm.core.tracks import TRACKS, WRAPPER, adaptation, for_track, reader, track_options

CONF = Path(__file__).parents[2] / "conf"
ALPHABET = list("abcde")
# They read frames or text, only cut, only stream, or are the generator's truth.
NO_PREDICTORS = {"hcm_grid", "hcm_grid_online", "rnn_frames", "gpt2", "pythia", "smollm2"}
NO_PREDICTORS |= {"morfessor", "sentencepiece", "bigram_additive", "oracle", "pretrained"}
NAMES = sorted({path.stem for path in (CONF / "model").glob("*.yaml")} - NO_PREDICTORS)
SMALL = {"units": 12, "max_steps": 6, "effort": 0.01, "restarts": 1}


def words(n, seed, vocabulary=("a", "bc", "dbc", "cd")):
    return list("".join(np.random.default_rng(seed).choice(vocabulary, n))[:n])


TRAIN = [words(100, seed) for seed in range(4)]
TEST = [words(40, 9) + list("eaed") * 12, words(70, 10), ["e"], words(9, 11)]


def small(model):
    options = {name: value for name, value in SMALL.items() if name in model.get_params()}
    if getattr(model, "budget", None):
        options["budget"] = 0.05
    if hasattr(model, "models"):
        options["models"] = list(map(small, model.models))
    return model.set_params(**options)


@cache
def fitted(name, options):
    with hydra.initialize_config_dir(str(CONF), version_base=None):
        own = ["model.architecture=examples.my_network.Convolutions"] if name == "torch" else []
        config = hydra.compose("train", [f"model={name}", *own])
    model = small(hydra.utils.instantiate(config.model, _convert_="all"))
    return model.set_params(**dict(options)).fit(TRAIN, alphabet=ALPHABET)


@pytest.mark.parametrize("track", TRACKS)
@pytest.mark.parametrize("name", NAMES)
def test_a_symbol_is_scored_before_it_is_learned_and_nothing_carries_over(name, track):
    model = fitted(name, ())
    if options := track_options(model, track):
        model = fitted(name, tuple(options.items()))
    before = model.surprisal(TEST[0])
    reading = reader(model, track, TRAIN)
    bits, seq = reading.surprisal(TEST), TEST[0]

    for t in (0, 1, 33, 70):  # whichever symbol comes, it is scored by one distribution
        endings = np.array([reading.surprisal([*seq[:t], symbol]) for symbol in ALPHABET])
        assert np.exp2(-endings[:, t]).sum() == pytest.approx(1, abs=1e-5)
        assert np.allclose(endings[:, :t], bits[0][:t], atol=1e-4)
    rows, columns = reading.predict_proba(seq), list(map(reading.alphabet.index, seq))
    assert np.allclose(rows.sum(axis=1), 1) and rows.min() > 0
    assert np.allclose(-np.log2(rows[np.arange(len(seq)), columns]), bits[0], atol=1e-4)

    backwards, anew = reading.surprisal(TEST[::-1])[::-1], reader(model, track, TRAIN)
    for one, first, again in zip(TEST, bits, backwards, strict=True):
        assert np.array_equal(first, again)
        assert np.allclose(first, anew.surprisal(one), atol=1e-4)
    assert np.array_equal(model.surprisal(seq), before)

    if track == "adaptive":  # the phrase is new, and has come ten times before its last two
        frozen = fitted(name, tuple(track_options(model, "frozen").items()))
        assert bits[0][-8:].sum() < max(0.75 * frozen.surprisal(seq)[-8:].sum(), 1)


class Uniform:
    """The least that a user's model has."""

    def fit(self, data, *, alphabet=None):
        return self

    def surprisal(self, seq):
        return np.full(len(seq), np.log2(len(ALPHABET)))


def test_a_model_with_surprisal_alone_gets_the_wrapper():
    reading = reader(for_track(Uniform(), "adaptive"), "adaptive", TRAIN)
    assert adaptation(Uniform(), "adaptive") == WRAPPER
    assert not hasattr(reading, "predict_proba")
    assert reading.surprisal(words(2000, 20)).mean() < 1.2  # the entropy is 1 bit
    assert [len(bits) for bits in reading.surprisal([[], ["a"]])] == [0, 1]


def test_the_wrapper_is_tuned_to_do_no_harm_where_there_is_nothing_to_learn():
    noise = np.random.default_rng(0).choice(ALPHABET, (400, 30)).tolist()
    tuned, usual = (reader(Uniform(), "adaptive", train) for train in (noise[:200], None))
    tuned, usual = (np.mean(each.surprisal(noise[200:])) / np.log2(5) for each in (tuned, usual))
    assert 0.999 < tuned < 1.001 < usual


def test_a_model_that_learns_as_it_reads_is_not_scored_frozen():
    model = baselines.PPM().fit(TRAIN)
    with pytest.raises(hcm.InputError, match="memory=False"):
        reader(model, "frozen")
    assert not for_track(model, "frozen").memory and model.memory


def test_an_unknown_track_is_refused():
    with pytest.raises(hcm.InputError, match="'frozen', 'adaptive'"):
        reader(Uniform(), "online")
