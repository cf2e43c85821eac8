"""What `segment` and `boundary_proba` promise."""

import json
import random
from itertools import accumulate, chain
from pathlib import Path

import numpy as np
import pytest

import hcm
from hcm.chunking.compressive.segmentation.segmenter import restore_segmenter
from hcm.chunking.compressive.segmentation.word_model import Trust
from hcm.chunking.lexicon import Lexicon
from hcm.core.alphabet import Alphabet
from hcm.core.storage import pack_array, unpack_array
from hcm.data.catalogue.entries import ORIGINS
from hcm.data.catalogue.source import known_units
from hcm.studies.recordings.words.scoring import score_words

FIXTURES = Path(__file__).parents[2] / "fixtures"
LETTERS = "abcdefghijklmnopqrst"
SYLLABLES = [consonant + vowel for consonant in "ptkmnsl" for vowel in "aiu"]


def language(words, sizes, utterances, pieces=LETTERS):
    """Utterances of random words, whose frequencies follow Zipf's law."""
    rng = random.Random(0)
    vocabulary = ["".join(rng.choices(pieces, k=rng.choice(sizes))) for _ in range(words)]
    weights = [1 / rank for rank in range(1, words + 1)]
    return [rng.choices(vocabulary, weights, k=rng.randint(1, 7)) for _ in range(utterances)]


def unspaced(true):
    return [list(chain.from_iterable(words)) for words in true]


def fitted(true):
    return hcm.CompressiveHCM(context=False).fit(unspaced(true))


def mean_length(segmented):
    return np.mean([len(word) for words in segmented for word in words])


def ends(words):
    return set(accumulate(map(len, words)))


def token_f(model, true, **options):
    return score_words(model.segment(unspaced(true), **options), true)["token_f"]


SPEECH = language(200, range(2, 9), 900)
TRAIN, NEW = SPEECH[:700], unspaced(SPEECH[700:])


@pytest.fixture(scope="module")
def model():
    return fitted(TRAIN)


def test_it_finds_the_words_of_new_utterances(model):
    assert token_f(model, SPEECH[700:]) > 0.9


def test_stock_phrases_put_the_cues_in_the_lead():
    chances, joints = np.tile([0.9, 0.5, 0.1, 0.1], 50), np.tile([False, True, False, False], 50)
    phrases, pieces = (Trust.of(chances, joints, stock) for stock in (1, 0))
    assert phrases.bias > 0 > pieces.bias and phrases.weight > 1 > pieces.weight


def test_long_words_stay_whole():
    true = language(12, range(30, 50), 150)
    assert token_f(fitted(true), true) > 0.95


def test_a_length_lifts_it_from_syllables_to_words():
    true = language(60, range(2, 5), 400, SYLLABLES)
    assert token_f(fitted(true), true, length=mean_length(true)) > 0.9


@pytest.mark.parametrize("length", [1, 1.5, 3, 5, 8, 14])
def test_units_have_about_the_length_that_is_asked_for(model, length):
    assert mean_length(model.segment(NEW, length=length)) == pytest.approx(length, rel=0.1)


def test_longer_units_are_made_of_the_shorter_ones(model):
    text = "".join(chain.from_iterable(NEW))
    fine, middle, coarse = (ends(model.segment(text, length=length)) for length in (2, 5, 12))
    assert fine > middle > coarse


@pytest.mark.parametrize("length", [None, 4])
def test_an_utterance_is_cut_the_same_alone_and_among_others(model, length):
    together = model.segment(NEW[:30], length=length)
    assert together == [model.segment("".join(text), length=length) for text in NEW[:30]]


def test_the_default_cuts_where_a_boundary_is_likelier_than_not(model):
    for text, chances in zip(NEW, model.boundary_proba(NEW), strict=True):
        assert chances.shape == (len(text) - 1,) and ((chances >= 0) & (chances <= 1)).all()
        assert {*(np.flatnonzero(chances > 0.5) + 1), len(text)} == ends(model.segment(text))


@pytest.mark.parametrize("length", [None, 1000])
def test_an_unknown_symbol_stands_alone(model, length):
    word = tuple(TRAIN[0][0])
    found = model.segment([*word, "?", "?", *word], length=length)
    assert found == [word, ("?",), ("?",), word]


def test_sequences_without_a_place_to_cut(model):
    assert model.segment("", length=3) == [] and model.segment("a", length=3) == [("a",)]
    assert len(model.boundary_proba("")) == len(model.boundary_proba("a")) == 0


@pytest.mark.parametrize("data", ["a", "a" * 99, [[1, 2, 3]] * 40, [[1], [2]] * 9, range(300)])
def test_degenerate_data_keep_their_symbols_at_any_length(data):
    model = hcm.CompressiveHCM(context=False).fit(data)
    seq = list(data[0] if isinstance(data, list) else data) * 2
    assert list(chain.from_iterable(model.segment(seq, length=2.5))) == seq
    assert np.isfinite(model.boundary_proba(seq)).all()


@pytest.mark.parametrize("length", [0, 0.5, -3, float("nan"), float("inf"), "4", True])
def test_an_impossible_length_is_refused(model, length):
    with pytest.raises(hcm.InputError, match="length must be a number"):
        model.segment("abc", length=length)


def test_a_model_that_is_saved_before_its_first_cut_cuts_the_same(model, tmp_path):
    fitted(TRAIN).save(tmp_path / "model.json")
    loaded, text = hcm.load(tmp_path / "model.json"), list(chain.from_iterable(NEW))
    assert np.array_equal(loaded.boundary_proba(text), model.boundary_proba(text))
    assert loaded.segment(text, length=9) == model.segment(text, length=9)


def test_a_model_of_version_1_is_saved_again_and_says_what_it_lacks(tmp_path):
    hcm.load(FIXTURES / "compressive" / "v1.json").save(tmp_path / "again.json")
    old = hcm.load(tmp_path / "again.json")
    assert old.segment("ABC?D") == [("A", "B", "C"), ("?",), ("D",)]
    with pytest.raises(hcm.InputError, match="without length=: fit it again"):
        old.segment("ABCD", length=2)
    with pytest.raises(hcm.InputError, match="without boundary_proba: fit it again"):
        old.boundary_proba("ABCD")


@pytest.fixture
def stored():
    return json.loads((FIXTURES / "segmenter" / "v2.json").read_text())


def restored(stored):
    return restore_segmenter(stored["state"], Lexicon(len(stored["alphabet"]), stored["chunks"]))


def test_a_state_of_version_2_cuts_as_it_did(stored):
    segmenter, alphabet, text = restored(stored), Alphabet(stored["alphabet"]), stored["text"]
    assert segmenter.boundary_proba(alphabet, text) == pytest.approx(stored["boundary_proba"])
    for length, words in stored["cuts"]:
        assert list(map("".join, segmenter.segment(alphabet, text, length))) == words


@pytest.mark.parametrize(
    ("find", "key", "damage"),
    [
        (lambda state: state["vocabulary"], "words", lambda words: words + 50),
        (lambda state: state["vocabulary"], "counts", lambda counts: -counts),
        (lambda state: state["cues"][0], "odds", lambda odds: odds[1:]),
        (lambda state: state["cues"][1], "contexts", lambda contexts: contexts[:, 0]),
        (lambda state: state, "thresholds", lambda thresholds: thresholds * np.nan),
    ],
)
def test_an_inconsistent_state_is_refused(stored, find, key, damage):
    part = find(stored["state"]["segmenter"])
    part[key] = pack_array(damage(unpack_array(part[key])))
    with pytest.raises(ValueError, match=r"word|context"):
        restored(stored)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "least"), [("brent", 0.87), ("sesotho", 0.54), ("turkish", 0.5)])
def test_real_speech_and_text(public_data, name, least):
    public_data(ORIGINS[name].name(*ORIGINS[name].sha256))
    true = known_units(name)
    assert token_f(fitted(true), true) >= least


@pytest.mark.slow
def test_english_in_its_ordinary_spelling(public_data):
    """The joints of its chunks alone lead to a token F of 0.70."""
    public_data("moby_dick/2701.txt")
    true = known_units("moby_dick")[:5000]
    assert token_f(fitted(true), true) >= 0.73
